"""Sorts a repository's operators by what their port takes. Nothing is built or run."""

import json
import os
import re
import tempfile
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from gates.target import TargetGate
from kernelsrc.findings import NotChecked, Verdict
from orchestrator.migration.asking import originals
from orchestrator.migration.tree import PortedTree, write_port
from orchestrator.progress import Progress
from orchestrator.result import Result, Surveyed
from orchestrator.review.reading import each_operator
from orchestrator.review.request import Review
from orchestrator.review.subjects import Subject
from orchestrator.runs import Run
from portio.atomic import write_atomically
from portio.errors import InputError
from workers.migrate.choices import Choices

BATCH_FILE = "port-to-a5.yaml"
_MOST_REASONS = 8


@dataclass(frozen=True)
class Survey:
    review: Review
    choices: Choices
    operators: tuple[Surveyed, ...]


def _reasons(tree: PortedTree, verdict: Verdict, port: Subject) -> tuple[str, list[str]]:
    def shown(file: str | None, line: int | None) -> str:
        """A ported line by the original's, or by the nearest above it."""
        name = tree.ported.copies.get(file or "", file or "")
        count = tree.before.get(name, b"").count(b"\n") + 1
        first = max((at for at in range(1, count + 1) if tree.place_of(name, at)[1] <= (line or 0)), default=line)
        return f"{tree.in_the_patch(name)}:{first}"

    faults = [f"{shown(each.file, each.line)}: {each.message} (card {each.card})" for each in port.faults(verdict)]
    faults += [
        f"{tree.in_the_patch(each.file or '')}:{each.line}: {each.message} (card {each.card})"
        for each in tree.ported.left
        if each.card != "capacity"
    ]
    if gaps := [gap.reason for gap in verdict.not_checked if gap.required]:
        return "not readable", [*gaps, *faults]
    if faults:
        return "redesign", faults
    counts = Counter(change.rewrite for change in tree.ported.changes)
    return "mechanical" if counts else "ready", [
        f"{name}: {count} place{'s' * (count > 1)}" for name, count in counts.items()
    ]


def _one(review: Review, choices: Choices, original: Subject) -> Surveyed:
    about = {"name": original.folder.name, "folder": os.path.relpath(original.folder, review.base)}
    try:
        with tempfile.TemporaryDirectory() as scratch:
            tree = write_port(original, review.platform, choices, Path(scratch, "port", "tree").resolve())
            port = tree.subject(review.platform)
            state, reasons = _reasons(tree, TargetGate().inspect(port.static_task, port.bundle), port)
    except InputError as error:
        state, reasons = "not readable", [str(error)]
    more = [f"and {len(reasons) - _MOST_REASONS} more"] * (len(reasons) > _MOST_REASONS)
    can_run = bool(original.cases) or original.bundle.layout.form == "program"
    return Surveyed.model_validate(
        about | {"state": state, "reasons": (*reasons[:_MOST_REASONS], *more), "has_cases": can_run}
    )


def survey(review: Review, choices: Choices, jobs: int, progress: Progress) -> Survey:
    progress.name_stage("surveying")
    return Survey(
        review, choices, tuple(each_operator(partial(_one, review, choices), originals(review), jobs, progress))
    )


def _quoted(value: object) -> str:
    """JSON is YAML too."""
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()


def batch_text(found: Survey, folder: Path) -> str:
    """A batch file that is to lie in `folder`. The jobs that rewrites cannot finish are comments."""
    review = found.review
    defaults = {"target": review.platform.target, "soc": review.platform.soc, "defines": review.defines}
    given = {"include": [os.path.relpath(each, folder) for each in review.include]}
    given_choices = {
        "set": {key: "on" if on else "off" for key, on in found.choices.model_dump(exclude_defaults=True).items()}
    }
    lines = [
        "defaults:",
        *(f"  {key}: {_quoted(value)}" for key, value in (defaults | given | given_choices).items() if value),
        "jobs:",
    ]
    names = Counter(each.name for each in found.operators)
    for each in found.operators:
        name = re.sub(r"[^\w.-]+", "-", each.name if names[each.name] == 1 else each.folder)
        job = {"name": name, "source": os.path.relpath(review.base / each.folder, folder), "out": f"a5/{name}"}
        is_due = each.state in ("ready", "mechanical")
        remark = each.state + "; give it `cases`, or it ends unchecked" * (is_due and not each.has_cases)
        lines += [f"  # {remark}", f"  {'' if is_due else '# '}- {_quoted(job)}"]
    return "\n".join([*lines, ""])


def as_result(found: Survey, run: Run) -> Result:
    """What `port run` makes of a source that is not one operator."""
    batch = run.folder / BATCH_FILE
    reason = f"{found.review.path} holds no AscendC kernel"
    if found.operators:
        write_atomically(batch, batch_text(found, batch.parent.resolve()))
        way_on = f"Name one's folder, or run `port batch {batch}`"
        reason = f"the source holds {len(found.operators)} operators, and none was ported. {way_on}"
    verdict = Verdict(not_checked=(NotChecked(check="port", reason=reason),))
    platform = found.review.platform
    return Result.of(
        verdict, run=run.name, route="migrate", target=platform.target, soc=platform.soc, survey=found.operators
    )
