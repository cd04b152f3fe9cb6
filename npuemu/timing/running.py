"""Turns the runtime's timing model on for a run, and reads what it said."""

from collections import defaultdict
from collections.abc import Iterable

from kb.platform import Platform
from kernelsrc.findings import Place
from npuemu.places import in_library
from npuemu.program import Record, Run
from npuemu.timing.estimate import Estimate, KernelTime, Span, Stall
from portio.errors import Unavailable

_STALLS_KEPT = 12
# Operations and waits, after which a dry launch is extrapolated. So many take a few seconds.
_FOLLOWED_STEPS = 8_000_000


def timing_environment(
    platform: Platform, *, dry: bool, spans: bool = False, launches: int | None = None
) -> dict[str, str]:
    """A `dry` run skips arithmetic, bulk data and checks, so its results are nonsense. It ends after `launches`."""
    if not platform.timing:
        raise Unavailable("timing", f"there is no timing model of {platform.target}")
    chip = {"clock_mhz": platform.clock_mhz, "hbm_gb_per_s": platform.hbm_gb_per_s, "l2_bytes": platform.l2_bytes}
    if unknown := [name for name, value in chip.items() if value is None]:
        reason = f"the profile of the {platform.title} lacks {' and '.join(unknown)}. Choose another chip with --soc"
        raise Unavailable("timing", reason)
    figures: dict[str, object] = {"dry": int(dry), "spans": int(spans), "launches": launches or 0, **chip}
    for name, value in {"followed_steps": _FOLLOWED_STEPS, **platform.timing, "cube_macs": platform.cube_macs}.items():
        figures |= {f"{name}.{key}": each for key, each in value.items()} if isinstance(value, dict) else {name: value}
    described = {"NPUEMU_TIMING": " ".join(f"{name}={value}" for name, value in figures.items())}
    return described | ({"NPUEMU_CHECKS": "0"} if dry else {})


def _place(site: list[Place]) -> Place | None:
    """The user's nearest line, or else a library's."""
    return next((place for place in site if not in_library(place.file)), site[0] if site else None)


def _stalls(records: Iterable[Record], per_us: float) -> tuple[Stall, ...]:
    """The runtime tells call chains apart, and several may end at one line."""
    by_line: dict[tuple[Place | None, str, str, str], list[Record]] = defaultdict(list)
    for record in records:
        by_line[_place(record["site"]), record["unit"], record["pipe"], record["cause"]].append(record)
    stalls = [
        Stall(
            place=place,
            unit=same[0]["unit"],
            pipe=pipe,
            cause=cause,
            us=sum(record["cycles"] for record in same) / per_us,
            turns=sum(record["turns"] for record in same),
        )
        for (place, _, pipe, cause), same in by_line.items()
    ]
    return tuple(sorted(stalls, key=lambda stall: -stall.us)[:_STALLS_KEPT])


def _span(record: Record, per_us: float) -> Span:
    return Span(
        **{name: record[name] for name in ("unit", "core", "pipe", "name", "is_wait")},
        place=_place(record["site"]),
        start_us=record["start"] / per_us,
        us=record["cycles"] / per_us,
    )


def read_estimate(run: Run) -> Estimate:
    """The launches that ended. Whether the program did too is the run's to say."""
    kernels = []
    parts: dict[str, list[Record]] = defaultdict(list)
    for record in run.records:
        if record["kind"] in ("stall", "span"):
            parts[record["kind"]].append(record)
        elif record["kind"] == "timed":
            per_us = record["clock_mhz"]
            plain = ("name", "blocks", "busy", "gm_bytes", "hbm_bytes", "touched_bytes", "cube_macs")
            kernels.append(
                KernelTime(
                    **{name: record[name] for name in plain},
                    place=_place(record["site"]),
                    us=record["cycles"] / per_us,
                    stalls=_stalls(parts.pop("stall", ()), per_us),
                    spans=tuple(_span(span, per_us) for span in parts.pop("span", ())),
                    extrapolated=record["extrapolated"] or None,
                )
            )
    return Estimate(kernels=tuple(kernels), blind=tuple(dict.fromkeys(each["what"] for each in run.all("blind"))))
