"""What a template lacks, when it stands in for the user's own operator."""

from kb.operators import folded
from kb.platform import find_platform
from kernelsrc.findings import NotChecked
from kernelsrc.tree import project_top
from opspec.task import Task
from orchestrator.migration.asking import holds_ascendc
from orchestrator.review.entries import entries_of
from orchestrator.review.request import Review
from orchestrator.review.subjects import find_subjects
from portio.errors import InputError, Unavailable

_REPLACED = "this is our template in place of the source, and no port of it"


def _lacking(task: Task) -> list[str] | None:
    """None if the source's signature cannot be read."""
    assert task.source is not None
    path = task.source.resolve()
    review = Review(path=path, top=project_top(path if path.is_dir() else path.parent), platform=find_platform("a3"))
    try:
        entries = [entry for subject in find_subjects(review) for entry in entries_of(subject) if entry.parameters]
    except (InputError, Unavailable):
        return None
    named = [entry for entry in entries if folded(entry.name) == folded(task.kernel or task.op)] or entries
    contract = task.spec.contract
    ours = {
        folded(name) for name in (*(each.name for each in contract.inputs), *(each.name for each in contract.outputs))
    }
    return [each.name for each in named[0].parameters if folded(each.name) not in ours] if len(named) == 1 else None


def replacement(task: Task) -> NotChecked:
    if task.source is None or not holds_ascendc(task.source):
        reason = "it was not read, since a template writes this operator. --route model ports the source itself"
    elif (lacking := _lacking(task)) is None:
        reason = f"{_REPLACED}. The source's signature could not be read, so compare it with `port ops {task.op}`"
    else:
        parts = (
            f"It lacks these parts of the source's contract: {', '.join(lacking)}"
            if lacking
            else "It has each of the source's parameters"
        )
        reason = f"{_REPLACED}. {parts}. `port ops {task.op}` gives the dtypes and values that it takes"
    return NotChecked(check="the source", reason=reason, required=False)
