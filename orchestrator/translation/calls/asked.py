"""The cases and the reference that the user gave, or that lie beside the source."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

from kernelsrc.discovery import Found
from kernelsrc.findings import NotChecked, Verdict
from kernelsrc.tree import SourceTree
from opspec.call import Call
from opspec.cases import Case, read_cases
from opspec.operators import built_in
from opspec.spec import OperatorSpec
from opspec.task import Task
from opspec.user.spec import Drawn, ReferenceSpec
from orchestrator.review.config import read_config
from orchestrator.review.subjects import Subject
from orchestrator.translation.job import Job

Complete = Callable[[Call], Call]


def as_reviewed(job: Job) -> Subject:
    """The original, whose reference and cases are found as in a review."""
    review, files = job.request.source, tuple(str(job.root / name) for name in job.program.files)
    tree = SourceTree(job.root, review.include)
    return Subject(review, tree, Found(str(review.base), files), read_config(review.base, review.top))


def asked_task(job: Job) -> Task:
    """It has no contract yet. Atomics may vary a result, as they do the original's."""
    review, subject = job.request.source, as_reviewed(job)
    shapes, named = subject.config.shapes, review.op or subject.config.op
    return Task(
        op=named or job.name,
        named_op=named,
        platform=job.platform,
        cases=read_cases(subject.cases) if subject.cases else (),
        reference=subject.reference,
        shapes=shapes.model_copy(update={"edges": shapes.edges and review.edges}),
        deterministic=False,
    )


def has_reference(task: Task) -> bool:
    return task.reference is not None or task.contract is None


def added_cases(task: Task, seed: int) -> list[Case]:
    """The user's cases at other sizes, or a built-in operator's own."""
    return [case for case in task.spec.final_cases(seed, task.cases if task.contract else ()) if case not in task.cases]


@dataclass(frozen=True)
class _Calls:
    """Completing a call may run the oracle, so its outputs are kept."""

    complete: Complete
    outputs: dict[tuple[str, int], Any] = field(default_factory=dict)

    def __call__(self, call: Call, case: Case, seed: int) -> Call:
        key = case.model_dump_json(include={"name", "inputs"}), seed
        if key not in self.outputs:
            self.outputs[key] = self.complete(call).outputs
        return replace(call, outputs=self.outputs[key])


class _ByReference(ReferenceSpec):
    def __init__(self, task: Task, calls: _Calls) -> None:
        assert task.contract is not None
        super().__init__(task.op, task.contract, task.reference, task.cases, task.shapes)
        self._inner, self._calls = cast(ReferenceSpec, task.spec), calls

    def final_cases(self, seed: int, like: Sequence[Case] = ()) -> tuple[Case, ...]:
        return self._inner.final_cases(seed, like)

    def draw(self, case: Case, seed: int) -> Call:
        return self._calls(self._inner.draw(case, seed), case, seed)

    def drawn(self, call: Call) -> Drawn:
        return replace(self._inner.drawn(call), call=call, guessed=frozenset())


class _BuiltIn:
    def __init__(self, inner: OperatorSpec, calls: _Calls) -> None:
        self._inner, self._calls = inner, calls

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def draw(self, case: Case, seed: int) -> Call:
        return self._calls(self._inner.draw(case, seed), case, seed)


class _Completed(Task, frozen=True):
    own: Any

    @property
    def spec(self) -> OperatorSpec:
        return cast(OperatorSpec, self.own)


def completed(task: Task, complete: Complete) -> Task:
    """The task, with the outputs of each call as the source has them, and not only as the reference does."""
    calls = _Calls(complete)
    own = _BuiltIn(task.spec, calls) if task.contract is None else _ByReference(task, calls)
    return _Completed(**dict(task), own=own)


def unjudged_op(task: Task) -> Verdict:
    """The user asked for a built-in operator's reference, and did not get it."""
    if has_reference(task) or not built_in(task.named_op):
        return Verdict()
    reason = f"the source does not have the dtypes or the signature that `port ops {task.op}` shows. Give --reference"
    return Verdict(not_checked=(NotChecked(check="precision against fp64", reason=reason),))
