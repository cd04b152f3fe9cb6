"""The roofline and the timeline, as SVG."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, product
from pathlib import Path

import jinja2

from kb.platform import Platform
from npubox.speed import Speed, microseconds, percent
from npuemu.timing.estimate import Estimate, Span
from npuemu.timing.roofline import copies

_WIDTH, _PLOT_LEFT, _PLOT_RIGHT, _PLOT_TOP, _PLOT_BOTTOM = 880, 70, 860, 44, 330
_LANES_LEFT, _LANE_HEIGHT = 130, 16
# More operations than this in a pipe would be too thin to tell apart.
_MOST_IN_A_LANE = 64


def _render(name: str, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        autoescape=True,
        trim_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: f"{value:.1f}" if isinstance(value, float) else value,
    )
    return environment.get_template(name).render(values, width=_WIDTH)


@dataclass(frozen=True)
class _LogAxis:
    """From 10^low at the pixel `start` to 10^high at `end`."""

    low: int
    high: int
    start: float
    end: float

    @classmethod
    def around(cls, values: Sequence[float], start: float, end: float) -> "_LogAxis":
        return cls(math.floor(math.log10(min(values) / 2)), math.ceil(math.log10(max(values) * 1.5)), start, end)

    def at(self, value: float) -> float:
        return self.start + (math.log10(value) - self.low) / (self.high - self.low) * (self.end - self.start)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return [(self.at(10**power), f"{10**power:,}") for power in range(self.low, self.high + 1)]


def roofline_picture(speeds: Mapping[str, Speed], platform: Platform) -> str | None:
    """Arithmetic against intensity. Where nothing is a matrix product, it is bandwidth against size."""
    known = [
        (name, each, each.roofline)
        for name, each in speeds.items()
        if each.roofline and each.roofline.bytes and each.us
    ]
    if not known or not platform.hbm_gb_per_s:
        return None
    hbm, first = platform.hbm_gb_per_s, known[0][2]
    if all(limit.cube_macs for _, _, limit in known):
        peak = 2 * first.cube_macs / first.cube_us / 1e6
        points = [(2 * limit.cube_macs / limit.bytes, 2 * limit.cube_macs / each.us / 1e6) for _, each, limit in known]
        knee, titles = 1e3 * peak / hbm, ("FLOP for each byte", "TFLOP/s")
        caption = f"HBM {hbm:,} GB/s, cube {peak:,.0f} TFLOP/s"

        def roof(x: float) -> float:
            return min(peak, x * hbm / 1e3)
    else:
        peak = hbm
        points = [(limit.bytes / 1e6, limit.bytes / each.us / 1e3) for _, each, limit in known]
        knee, titles = max(first.launch_us, 0.1) * hbm / 1e3, ("MB that must be moved", "GB/s")
        caption = f"HBM {hbm:,} GB/s, after a launch of {microseconds(first.launch_us)}"

        def roof(x: float) -> float:
            return 1e3 * x / (first.launch_us + 1e3 * x / hbm)

    across = _LogAxis.around([knee / 4, knee * 4, *(x for x, _ in points)], _PLOT_LEFT, _PLOT_RIGHT)
    up = _LogAxis.around([peak, peak / 5, *(y for _, y in points)], _PLOT_BOTTOM, _PLOT_TOP)
    xs = sorted([knee, *(10 ** (across.low + (across.high - across.low) * step / 120) for step in range(121))])
    marks = [
        (
            across.at(x),
            up.at(y),
            up.at(roof(x)),
            f"{name}: {microseconds(each.us)} {each.basis}, {percent(each.share)} of the roofline",
        )
        for (name, each, _), (x, y) in zip(known, points, strict=True)
    ]
    line = " ".join(f"{across.at(x):.1f},{up.at(roof(x)):.1f}" for x in xs if roof(x) >= 10**up.low)
    title = f"Roofline of the {platform.title}: {caption}"
    return _render("roofline.svg.j2", across=across, up=up, titles=titles, title=title, line=line, marks=marks)


def _stretches(spans: Sequence[Span], whole: float) -> list[tuple[float, float]]:
    """The times for which one core's operations were kept. A long launch has none between its start and its middle."""
    work = sorted((span for span in spans if not span.is_wait), key=lambda span: span.start_us)
    if len(work) <= _MOST_IN_A_LANE:
        return [(0.0, whole)]
    stretches = [(0.0, work[0].start_us)]
    for span in work:
        start, end = stretches.pop()
        is_apart = span.start_us - end > whole / 10
        stretches += [(start, end)] * is_apart
        stretches.append((span.start_us if is_apart else start, max(end, span.start_us + span.us)))
    return stretches


def _windows(spans: Sequence[Span], whole: float) -> Iterator[tuple[float, float]]:
    """The times that every core shows, so that none looks idle when it is not. Each is cut to what can be read."""
    cores = [_stretches([span for span in spans if span.unit == unit], whole) for unit in {span.unit for span in spans}]
    shared = ((max(start for start, _ in each), min(end for _, end in each)) for each in product(*cores))
    for start, end in sorted(window for window in shared if window[0] < window[1])[:2]:
        work = sorted((span for span in spans if not span.is_wait and span.start_us >= start), key=_lane)
        lanes = (sorted(span.start_us for span in its) for _, its in groupby(work, _lane))
        yield start, min([end, *(starts[_MOST_IN_A_LANE] for starts in lanes if len(starts) > _MOST_IN_A_LANE)])


def _ticks(start: float, end: float) -> list[tuple[float, str]]:
    power = math.floor(math.log10((end - start) / 4))
    step = max(each * 10.0**power for each in (1, 2, 5) if each * 10.0**power <= (end - start) / 4 * 1.001)
    times = (step * number for number in range(math.ceil(start / step), math.floor(end / step) + 1))
    scale = (_PLOT_RIGHT - _LANES_LEFT) / (end - start)
    return [(_LANES_LEFT + scale * (us - start), f"{us:,.{max(-power, 0)}f}") for us in times]


def _lane(span: Span) -> tuple[str, int, str]:
    return span.unit, span.core, span.pipe


def _bars(spans: Sequence[Span], start: float, end: float) -> list[tuple[float, float, str, str]]:
    """Each with its left end, its width, its class and its hint. Those that share a pixel are joined."""
    scale, bars = (_PLOT_RIGHT - _LANES_LEFT) / (end - start), list[tuple[float, float, str, str]]()
    for span in sorted(spans, key=lambda span: (not span.is_wait, span.start_us)):
        left, right = (
            _LANES_LEFT + scale * (min(max(us, start), end) - start) for us in (span.start_us, span.start_us + span.us)
        )
        kind = "wait" if span.is_wait else "copy" if copies(span.pipe) else "work"
        if right <= left:
            continue
        if bars and bars[-1][2] == kind and right - bars[-1][0] < 3:
            bars[-1] = (bars[-1][0], max(right - bars[-1][0], bars[-1][1]), *bars[-1][2:])
        else:
            where = f", {Path(span.place.file).name}:{span.place.line}" if span.place else ""
            bars.append((left, max(right - left, 0.5), kind, span.name + where))
    return bars


def timeline_picture(estimate: Estimate, label: str = "") -> str | None:
    """The first core of each kind, in the longest launch."""
    kernel = max(estimate.kernels, key=lambda kernel: kernel.us, default=None)
    firsts = {span.unit: span.core for span in sorted(kernel.spans if kernel else (), key=lambda span: -span.core)}
    spans = [span for span in kernel.spans if span.core == firsts[span.unit]] if kernel else []
    if kernel is None or all(span.is_wait or not span.us for span in spans):
        return None
    lanes = [(f"{unit} {pipe}", list(its)) for (unit, _, pipe), its in groupby(sorted(spans, key=_lane), _lane)]
    windows = [window for window in _windows(spans, kernel.us) if window[1] > window[0]]
    lanes = [(name, its) for name, its in lanes if any(_bars(its, *window) for window in windows)]
    panels, top = [], 52
    for start, end in windows:
        rows = [(top + _LANE_HEIGHT * at, name, _bars(its, start, end)) for at, (name, its) in enumerate(lanes)]
        bottom = top + _LANE_HEIGHT * len(lanes)
        panels.append({"top": top, "bottom": bottom, "rows": rows, "ticks": _ticks(start, end)})
        top = bottom + 40
    shown = (
        "Part of the first core's work"
        if sum(end - start for start, end in windows) < 0.9 * kernel.us
        else "The first core's work"
    )
    title = f"{label}{kernel.name[:60]}: {microseconds(kernel.us)}, modelled. {shown}, in µs from the launch"
    return _render("timeline.svg.j2", title=title, panels=panels, height=top - 10, left=_LANES_LEFT)
