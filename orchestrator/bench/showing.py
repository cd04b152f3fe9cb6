"""A comparison as a person reads it, and its files."""

from functools import partial
from importlib.metadata import version
from pathlib import Path

from kb.platform import Platform
from kernelsrc.bundle import ASSETS, MANIFEST, REPORT
from npubox.speed import microseconds
from npuemu.timing.trace import chrome_trace
from orchestrator.bench.benching import Estimates
from orchestrator.bench.contender import OUTPUTS
from orchestrator.bench.result import BenchResult
from orchestrator.display import MOST_FINDINGS, finding_lines, near, quoted_place
from orchestrator.report import report_template
from orchestrator.speed.pictures import roofline_picture, timeline_picture
from orchestrator.speed.showing import ROOFLINE, TRACE, speed_lines, summary
from portio.atomic import check_writable, write_atomically
from portio.errors import InputError
from portio.text import harmless

_MARK = b"<!-- port bench -->\n"
_CHECKED = {"yes": "outputs checked", "at reduced size": "outputs checked at reduced size", "no": "outputs NOT checked"}
# Beyond this many cases, a line for each is all that is printed.
_MOST_PROFILED = 3


def _titled(label: str, text: str) -> str:
    return f"{label}: {text}" if label else text


def describe(result: BenchResult) -> str:
    findings = sorted(result.findings, key=lambda finding: finding.severity)[:MOST_FINDINGS]
    lines = [line for finding in findings for line in finding_lines(finding, Path.cwd())]
    gaps = (gap for gap in result.not_checked if gap.required or gap.check == OUTPUTS or result.box)
    lines += [f"not checked: {gap.check}: {gap.reason}" for gap in gaps]
    for case in result.cases:
        lines += [f"case {case.name}: {case.a.inputs}"] * (result.a.form != "program")
        for label, speed in result.speeds(case).items():
            lines.append("  " + _titled(label, summary(speed)))
            details = speed_lines(speed, partial(quoted_place, Path.cwd()), most_stalls=3 if result.b else 8)
            lines += [f"    {line}" for line in details] * (len(result.cases) <= _MOST_PROFILED)
        if case.difference and len(result.cases) > 1:
            lines.append(f"  {case.difference.conclusion}")
    conclusion = result.difference.conclusion if result.difference else f"the time is {result.basis}"
    lines.append(f"{result.verdict}: {conclusion if result.a_us is not None else 'no verdict on speed'}")
    rows = []
    for (label, side), us in zip(result.sides.items(), (result.a_us, result.b_us), strict=False):
        about = [side.verdict] if us is None else [f"{microseconds(us)} {result.basis}", _CHECKED[side.outputs_checked]]
        rows.append((label or "kernel", f"{near(side.path)}: {', '.join(about)}"))
        rows += [("", f"ran {', '.join(side.kernels)}")] * bool(side.kernels) + [("", note) for note in side.notes]
    if result.difference:
        pairs = ", ".join(f"{pair:.3f}" for pair in result.difference.pairs)
        rows.append(("A / B", f"{result.difference.ratio:.3f}" + f"; pair by pair, {pairs}" * bool(pairs)))
    if result.cases and result.model_error:
        rows.append(("basis", f"no card measured this; {result.model_error.as_text()}"))
    rows += [(name, near(path)) for name, path in (("trace", result.trace), ("report", result.report)) if path]
    return harmless("\n".join([*lines, *(f"  {label:<8} {text}" for label, text in rows)]))


def check_destinations(trace: Path | None, out: Path | None) -> None:
    for flag, folder in (("--trace", trace and trace.absolute().parent), ("--out", out)):
        try:
            check_writable(folder) if folder else None
        except OSError as error:
            raise InputError(f"{flag} cannot be written: {error.strerror}", folder) from error
    if trace and trace.is_dir():
        raise InputError("is a folder, and --trace takes a file", trace)
    is_ours = out and (out / REPORT).is_file() and (out / REPORT).read_bytes().startswith(_MARK)
    if out and any((out / name).exists() for name in (MANIFEST, *[REPORT, TRACE, ASSETS] * (not is_ours))):
        raise InputError("--out holds a bundle, or another report or trace. Name a new folder", out)


def write_files(
    result: BenchResult, estimates: Estimates, platform: Platform, trace: Path | None, out: Path | None
) -> BenchResult:
    if out:
        (out / TRACE).unlink(missing_ok=True)
    if estimates and (trace := trace or (out and out / TRACE)):
        write_atomically(trace, chrome_trace({_titled(*key): estimate for key, estimate in estimates.items()}))
        result = result.model_copy(update={"trace": str(trace.resolve())})
    if out is None:
        return result
    is_one_chip = result.b is None or result.a.soc == result.b.soc
    for earlier in (out / ASSETS).glob("*.svg"):
        earlier.unlink()
    pictures: list[list[str]] = []
    for number, case in enumerate(result.cases, 1):
        speeds = {label or case.name: its for label, its in result.speeds(case).items()}
        # One roof cannot stand for two chips.
        drawn = {ROOFLINE: roofline_picture(speeds, platform) if is_one_chip else None}
        for label, speed in result.speeds(case).items():
            if estimate := estimates.get((label, speed.case)):
                name = f"timeline{'-' * bool(label)}{label.lower()}.svg"
                drawn[name] = timeline_picture(estimate, _titled(label, ""))
        pictures.append([])
        for name, picture in drawn.items():
            if picture:
                pictures[-1].append(f"{ASSETS}/{number}-{name}")
                write_atomically(out / pictures[-1][-1], picture)
    values = {
        "result": result,
        "platform": platform,
        "is_one_chip": is_one_chip,
        "drawn": pictures,
        "checked": _CHECKED,
    }
    report = report_template("bench/REPORT.md.j2").render(values, version=version("ascendc-port"))
    write_atomically(out / REPORT, _MARK + report.encode(errors="replace"))
    return result.model_copy(update={"report": str((out / REPORT).resolve())})
