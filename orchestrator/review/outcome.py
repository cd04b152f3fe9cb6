"""Joins the judgements of a review's operators into one result."""

import os
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from pathlib import Path

from kernelsrc.findings import Finding, NotChecked, Outcome, Place, Verdict, merge, weakest
from orchestrator.judging import Judged, gate_outcomes
from orchestrator.result import BoxResult, OperatorResult, Result, Waived
from orchestrator.review.request import Review
from orchestrator.review.subjects import Subject
from orchestrator.review.waivers import Waiver


def _named(review: Review, path: Path) -> str:
    return os.path.relpath(path, review.base)


def _rebased(subject: Subject, finding: Finding) -> Finding:
    """The finding with its files named from the reviewed folder. One about a whole run is given the kernel's file."""

    def rebase(file: str | None) -> str:
        return file if file and Path(file).is_absolute() else _named(subject.review, subject.locate(file))

    related = tuple(place.model_copy(update={"file": rebase(place.file)}) for place in finding.related)
    kernels = subject.bundle.layout.kernels
    file = rebase(finding.file or (kernels[0] if len(kernels) == 1 else None))
    return finding.model_copy(update={"file": file, "related": related})


def _rebased_place(subject: Subject, place: Place) -> Place:
    is_outside = Path(place.file).is_absolute()
    return (
        place if is_outside else place.model_copy(update={"file": _named(subject.review, subject.locate(place.file))})
    )


def _place(review: Review, waiver: Waiver) -> Place:
    return Place(file=_named(review, waiver.file), line=waiver.line)


def _standing(subject: Subject, parts: Sequence[Judged], *, has_company: bool) -> tuple[Verdict, list[Waived]]:
    """An operator's verdict without what is waived."""
    verdict = merge(part.verdict for part in parts)
    findings, waived, gaps = [], [], list(verdict.not_checked)
    read = {(finding.rule, finding.severity, finding.file, finding.line) for finding in parts[0].verdict.findings}
    for finding in verdict.findings:
        if finding.case and (finding.rule, finding.severity, finding.file, finding.line) in read:
            continue  # The run only says again what the source showed.
        shown = _rebased(subject, finding)
        if waiver := subject.waiver_for(finding):
            waived.append(Waived(finding=shown, reason=waiver.reason, waiver=_place(subject.review, waiver)))
        else:
            findings.append(shown)
    if waived and any(part.cut_short for part in parts):
        gaps.append(NotChecked(check="run", reason="a waived fault stops the build or the run before its results"))
    if has_company:
        name = _named(subject.review, subject.folder)
        gaps = [gap.model_copy(update={"reason": f"{name}: {gap.reason}"}) if gap.required else gap for gap in gaps]
    return Verdict(evidence=verdict.evidence, findings=tuple(findings), not_checked=tuple(gaps)), waived


def _gates(parts: Sequence[Judged]) -> dict[str, Outcome]:
    """A static review and a program's own run list only the gates that they have."""
    if all(part.gates for part in parts[:2]):
        gates = {name: outcome for part in parts for name, outcome in part.gates.items()}
        is_blocked = any(part.verdict.outcome == "blocked" for part in parts[2:] if not part.gates)
        return gates | ({"the program on the box": "blocked"} if is_blocked else {})
    return gate_outcomes(parts, complete=any(part.cases for part in parts))


def conclude(
    review: Review,
    judged: Sequence[tuple[Subject, Sequence[Judged]]],
    beyond: Verdict,
    boxes: Sequence[BoxResult | None] = (),
) -> Result:
    """An operator's parts are its reading, its emulation, its run on a box and its time. `beyond` holds for all."""
    operators, verdicts, waived = [], [beyond], []
    for (subject, parts), box in zip_longest(judged, boxes):
        verdict, excused = _standing(subject, parts, has_company=len(judged) > 1)
        verdicts.append(verdict)
        waived += excused
        cases = tuple(case for part in parts for case in part.cases)
        operators.append(
            OperatorResult(
                name=subject.bundle.manifest.op,
                folder=_named(review, subject.folder),
                form=subject.bundle.layout.form,
                verdict=verdict.outcome,
                evidence=verdict.evidence,
                source_sha256=subject.bundle.sha256,
                cases_sha256=parts[:2][-1].cases_sha256,
                reference=str(subject.reference) if cases and subject.reference else None,
                gates=_gates(parts),
                cases=cases,
                box=box,
                speed=next(
                    (part.speed.relocated(partial(_rebased_place, subject)) for part in parts if part.speed), None
                ),
            )
        )
    # One operator that ran says nothing for another that did not.
    evidence = weakest(operator.evidence for operator in operators)
    only = operators[0] if len(operators) == 1 else None
    return Result.of(
        merge(verdicts).model_copy(update={"evidence": evidence}),
        target=review.platform.target,
        soc=review.platform.soc,
        path=str(review.path),
        seed=None if review.static else review.seed,
        operators=tuple(operators),
        waived=tuple(dict.fromkeys(waived)),
        **(
            only.model_dump(include={"source_sha256", "cases_sha256", "gates", "cases", "box", "speed"}) if only else {}
        ),
        op=only and only.name,
    )
