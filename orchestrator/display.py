"""Results as a person reads them. Findings look like a compiler's, with the source line."""

from pathlib import Path

from kernelsrc.bundle import REPORT
from kernelsrc.findings import Finding
from orchestrator.result import Result
from portio.errors import InputError
from portio.text import read_text

MOST_FINDINGS = 12


def near(path: str | Path) -> str:
    """A path from the working folder, where it lies below that."""
    here = Path.cwd()
    return str(Path(path).relative_to(here) if Path(path).is_relative_to(here) else path)


def _located(root: Path, file: str | None, line: int | None, text: str) -> list[str]:
    if file is None:
        return [text]
    if line is None:
        return [f"{near(root / file)}: {text}"]
    try:
        quoted = read_text(root / file).split("\n")[line - 1 : line]
    except InputError:
        quoted = []
    return [f"{near(root / file)}:{line}: {text}", *(f"{line:>6} | {source.strip()[:200]}" for source in quoted)]


def _finding(finding: Finding, root: Path) -> list[str]:
    case = f" (case {finding.case})" if finding.case else ""
    lines = _located(root, finding.file, finding.line, f"{finding.severity}: {finding.rule}: {finding.message}{case}")
    for place in finding.related:
        lines += _located(root, place.file, place.line, f"note: {place.note or 'related'}")
    return lines


def describe(result: Result, root: Path | None = None) -> str:
    """`root` is the folder that the findings' files are named from. By default it is the bundle."""
    findings = sorted(result.findings, key=lambda finding: finding.severity)
    lines = [
        line for finding in findings[:MOST_FINDINGS] for line in _finding(finding, root or Path(result.bundle or ""))
    ]
    if len(findings) > MOST_FINDINGS:
        lines.append(f"... and {len(findings) - MOST_FINDINGS} more findings, which --json lists")
    lines += [f"not checked: {gap.check}: {gap.reason}" for gap in result.not_checked if gap.required]
    subject = f"{result.op} on {result.target}, " if result.op else ""
    lines.append(f"{result.verdict}: {subject}evidence {result.evidence}")
    rows = {}
    for phase in ("practice", "final"):
        if cases := [case for case in result.cases if case.phase == phase]:
            rows[f"{phase} cases"] = f"{sum(case.verdict == 'passed' for case in cases)} of {len(cases)} passed"
    if result.gates:
        rows["gates"] = "; ".join(f"{gate} {outcome}" for gate, outcome in result.gates.items())
    if optional := [gap for gap in result.not_checked if not gap.required]:
        rows["not checked"] = (
            ", ".join(gap.check for gap in optional) if result.op else "; ".join(gap.reason for gap in optional)
        )
    if result.bundle:
        rows["bundle" if result.verdict == "passed" else "not delivered"] = near(result.bundle)
        rows["report"] = near(Path(result.bundle, REPORT))
    if result.run:
        rows["run"] = result.run
    return "\n".join([*lines, *(f"  {label:<15}{text}" for label, text in rows.items())])
