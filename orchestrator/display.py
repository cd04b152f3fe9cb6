"""Results as a person reads them. Findings look like a compiler's, with the source line."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from kernelsrc.bundle import REPORT
from kernelsrc.findings import Finding, Place
from opspec.cutting import FULL_SIZE
from orchestrator.result import BoxResult, MigrationResult, Result, Surveyed, tally
from orchestrator.speed.showing import speed_lines, summary
from portio.errors import InputError
from portio.text import harmless, read_text

MOST_FINDINGS, MOST_IN_A_REVIEW = 12, 200
# What a reader could otherwise take a pass to cover.
_SPELLED_OUT = (
    "containment",
    "other Python",
    "Python bindings",
    "host code on the box",
    "the source",
    "model",
    "other entry points",
    "tuning",
)
_CALLED = {"speed": "speed on a card"}


def near(path: str | Path) -> str:
    """A path from the working folder, where it lies below that."""
    here, path = Path.cwd(), os.path.normpath(path)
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


def quoted_place(root: Path, place: Place) -> str:
    where, *source = _located(root, place.file, place.line, "")
    return (where + "".join(line.partition("| ")[2][:80] for line in source)).rstrip(": ")


def finding_lines(finding: Finding, root: Path) -> list[str]:
    case = f" (case {finding.case})" if finding.case else ""
    lines = _located(root, finding.file, finding.line, f"{finding.severity}: {finding.rule}: {finding.message}{case}")
    for place in finding.related:
        lines += _located(root, place.file, place.line, f"note: {place.note or 'related'}")
    if finding.reproduce:
        lines += [f"note: the smallest case found is {finding.smallest}. To see it again:", f"  {finding.reproduce}"]
    return lines


def _operators(result: Result) -> list[str]:
    if len(result.operators) < 2:
        return []
    shown = [each for each in result.operators if each.verdict != "passed" or each.evidence != "static"]
    counts = Counter(each.verdict for each in result.operators)
    return [
        *(
            f"  {each.verdict:<11}{each.evidence:<10}{each.folder}" + (f"; {summary(each.speed)}" if each.speed else "")
            for each in shown
        ),
        f"{len(result.operators)} operators: {', '.join(f'{count} {verdict}' for verdict, count in counts.items())}",
    ]


def survey_lines(operators: Sequence[Surveyed]) -> list[str]:
    lines = [
        line
        for each in operators
        for line in (f"{each.state:<14}{each.folder}", *(f"{'':<16}{why}" for why in each.reasons))
    ]
    counts = ", ".join(f"{count} {state}" for state, count in Counter(each.state for each in operators).items())
    return [*map(harmless, lines), f"{len(operators)} operators: {counts}"] if operators else []


def _migration(migration: MigrationResult, bundle: str) -> dict[str, str]:
    counts = Counter(change.rewrite for change in migration.changes)
    rows = {"rewrites": ", ".join(f"{name} ({count})" for name, count in counts.items()) or "none was needed"}
    rows |= {"compared with": "; ".join(migration.compared_with)} if migration.compared_with else {}
    rows |= {"on A3": migration.on_a3} if migration.on_a3 and migration.files else {}
    if migration.files:
        folder = "this folder" if str(near(migration.applies_in)) == "." else near(migration.applies_in)
        how = "applied to your files" if migration.applied else f"`git apply` takes it in {folder}"
        rows["patch"] = f"{near(Path(bundle, migration.patch))}; {how}"
    return rows


def _on_the_box(boxes: list[BoxResult]) -> dict[str, str]:
    first = boxes[0]
    assert first.facts is not None
    found = first.facts.rows()
    rows = {"box": f"{first.name}: " + "; ".join(found[key] for key in ("toolkit", "chip") if key in found)}
    if not first.facts.can_run:
        rows["on the box"] = "it has no card to use, so only the build was checked there"
    for label, field in (("on the box", "cases"), ("by the binding", "binding_cases")):
        if cases := [case for box in boxes for case in getattr(box, field)]:
            rows[label] = tally(cases, "cases passed")
    if timings := [timing for box in boxes for timing in box.timings]:
        rows["measured"] = "; ".join(f"{timing.case} {timing.median_us:,.1f} µs" for timing in timings)
    sent, builds = sum(box.source_bytes for box in boxes), sum(box.builds for box in boxes)
    data = sum(box.data_bytes for box in boxes)
    return rows | {"sent": f"{sent:,} bytes of source and {data:,} of data; {builds} built"}


def describe(result: Result, root: Path | None = None) -> str:
    """`root` is the folder that the findings' files are named from. By default it is the bundle."""
    findings = sorted(result.findings, key=lambda finding: (finding.severity, finding.line is None))
    root = Path(result.translation.source) if result.translation else root
    root, most = root or Path(result.bundle or ""), MOST_IN_A_REVIEW if result.path else MOST_FINDINGS
    lines = [line for finding in findings[:most] for line in finding_lines(finding, root)]
    if len(findings) > most:
        lines.append(f"... and {len(findings) - most} more findings, which --json lists")
    added = {case.name for each in result.operators for case in each.cases if case.phase == "added"}
    if any(finding.case in added for finding in findings):
        lines.append(
            "note: if an added shape lies outside the operator's contract, refuse it in the host code, limit the shapes"
            " under [review.shapes] in port.toml, or give --no-edge-shapes"
        )
    for waived in result.waived:
        finding, waiver = waived.finding, waived.waiver
        lines += _located(root, finding.file, finding.line, f"waived: {finding.rule}: {finding.message}")
        lines.append(f"{near(root / waiver.file)}:{waiver.line}: note: the reason is: {waived.reason}")
    lines += [f"not checked: {gap.check}: {gap.reason}" for gap in result.not_checked if gap.required]
    cuts = [f"not checked: {gap.reason}" for gap in result.not_checked if gap.check == FULL_SIZE]
    lines += cuts[:most]
    if len(cuts) > most:
        lines.append(f"... and {len(cuts) - most} more cases were cut, which --json lists")
    lines += [f"note: {note}" for note in result.translation.notes] if result.translation else []
    lines += _operators(result) + survey_lines(result.survey)
    subject = f"{result.op} on {result.target}, " if result.op else ""
    lines.append(f"{result.verdict}: {subject}evidence {result.evidence}")
    rows = {}
    for phase in ("practice", "final", "given", "added"):
        if cases := [case for case in result.cases if case.phase == phase]:
            rows[f"{phase} cases"] = tally(cases)
    if boxes := [each.box for each in result.operators or (result,) if each.box and each.box.facts]:
        rows |= _on_the_box(boxes)
    if result.speed:
        rows["time"] = f"{result.speed.case}: {summary(result.speed)}"
        rows |= {"trace": near(result.speed.trace)} if result.speed.trace else {}
    for outcome in ("blocked", "unchecked", "passed"):
        if gates := [gate for gate, its in result.gates.items() if its == outcome]:
            rows["gates waived" if outcome == "blocked" != result.verdict else f"gates {outcome}"] = ", ".join(gates)
    if optional := [gap for gap in result.not_checked if not gap.required]:
        rows["not checked"] = (
            ", ".join(dict.fromkeys(_CALLED.get(gap.check, gap.check) for gap in optional if gap.check != "model"))
            if result.op or result.path
            else "; ".join(gap.reason for gap in optional)
        )
    if result.waived:
        rows["waived"] = f"{len(result.waived)} finding{'s' * (len(result.waived) > 1)}"
    rows |= {gap.check: gap.reason for gap in optional if gap.check in _SPELLED_OUT}
    if model := result.model:
        rows["model's work"] = f"{model.as_text()}; {model.rounds} build round{'s' * (model.rounds != 1)}"
        if model.candidate:
            rows["candidate card"] = f"{near(model.candidate)}; `port kb add {result.run}` accepts it"
    rows |= {"tuning": result.tuned.summary()} if result.tuned else {}
    if result.migration and result.bundle:
        rows |= _migration(result.migration, result.bundle)
    if translation := result.translation:
        rows |= {"kernels run": ", ".join(translation.kernels)} if translation.kernels else {}
        rows |= {"agrees with": "; ".join(translation.compared_with)} if translation.compared_with else {}
    if result.bundle:
        rows["bundle" if result.verdict == "passed" else "not delivered"] = near(result.bundle)
        rows["report"] = near(Path(result.bundle, REPORT))
    if result.run:
        rows["run"] = result.run
    lines += [f"  {label:<16} {text}" for label, text in rows.items()]
    if result.speed:
        lines += speed_lines(result.speed, lambda place: quoted_place(root, place), most_stalls=3)
    return harmless("\n".join(lines))
