"""Takes a program through the passes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from kernelsrc.findings import Finding, NotChecked, Place, Verdict, merge
from workers.translate.passes import PASSES
from workers.translate.program import Program
from workers.translate.step import Edit, Pass, Plan, Remark

CHECK = "translation"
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


def translate(program: Program, plan: Plan, passes: Sequence[Pass] = PASSES) -> Translated:
    changes: dict[str, dict[Place, None]] = defaultdict(dict)
    remarks = []
    for step in passes:
        for _ in range(_MOST_ROUNDS if step.repeats else 1):
            edits = defaultdict(list)
            for answer in dict.fromkeys(step.apply(program, plan)):
                if isinstance(answer, Edit):
                    edits[answer.file].append((answer.start, answer.end, answer.text))
                    changes[step.name][answer.file.place(answer.start)] = None
                else:
                    remarks.append(_said(answer))
            if not edits:
                break
            program = program.with_files(file.edited(splices) for file, splices in edits.items())
    return Translated(program, {name: tuple(places) for name, places in changes.items()}, merge(remarks))
