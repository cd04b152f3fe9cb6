"""Takes a program through the passes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from kernelsrc.findings import Finding, NotChecked, Place, Verdict, merge
from workers.translate.passes import PASSES
from workers.translate.program import Program
from workers.translate.shape import misshapen
from workers.translate.step import Edit, Pass, Plan, Remark

CHECK = "translation"
MISREAD = "the translator could not follow this source"
_MOST_ROUNDS = 200


@dataclass(frozen=True)
class Translated:
    """`changes` has the original's places that each pass edited. `verdict` is unchecked if a part has no A5 form."""

    program: Program
    changes: dict[str, tuple[Place, ...]]
    verdict: Verdict


def _said(remark: Remark) -> Verdict:
    place = remark.file.place(remark.at)
    about = {"file": place.file, "line": place.line, "message": remark.message, "card": remark.card}
    gap = NotChecked(check=CHECK, reason=f"{place.file}:{place.line}: {remark.message}")
    finding = Finding.model_validate({"rule": remark.rule, "severity": "warning", **about})
    return Verdict(findings=(finding,), not_checked=(gap,) * remark.stops)


def _applied(step: Pass, program: Program, plan: Plan) -> tuple[Program, list[Place], list[Remark]]:
    answers, edits = list(dict.fromkeys(step.apply(program, plan))), defaultdict(list)
    for edit in (each for each in answers if isinstance(each, Edit)):
        edits[edit.file].append((edit.start, edit.end, edit.text))
    places = [file.place(start) for file, splices in edits.items() for start, _, _ in splices]
    edited = program.with_files(file.edited(splices) for file, splices in edits.items()) if edits else program
    return edited, places, [each for each in answers if isinstance(each, Remark)]


def translate(program: Program, plan: Plan, passes: Sequence[Pass] = PASSES) -> Translated:
    if remark := misshapen(program):
        return Translated(program, {}, _said(remark))
    changes: dict[str, list[Place]] = {}
    verdicts: list[Verdict] = []
    for step in passes:
        for _ in range(_MOST_ROUNDS if step.repeats else 1):
            try:
                program, places, remarks = _applied(step, program, plan)
            except (ValueError, LookupError, RecursionError) as error:
                # Macros can make any text of C++. What was not understood is unchecked, and the rest is still of use.
                gap = NotChecked(check=CHECK, reason=f"{MISREAD} in its pass for {step.name}: {error}")
                verdicts.append(Verdict(not_checked=(gap,)))
                break
            verdicts += map(_said, remarks)
            if not places:
                break
            changes.setdefault(step.name, []).extend(places)
    return Translated(program, {name: tuple(dict.fromkeys(its)) for name, its in changes.items()}, merge(verdicts))
