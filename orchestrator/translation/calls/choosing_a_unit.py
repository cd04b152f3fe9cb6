"""Chooses the unit for the kernels behind a launcher or a binding, from the launches that its cases make."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from opspec.task import Task
from orchestrator.judging import Judged
from orchestrator.translation.calls.excusing import NOT_ON_THE_CUBE
from orchestrator.translation.calls.original import RunOriginal
from orchestrator.translation.job import Job, Outcome
from orchestrator.translation.original import shared_bytes
from orchestrator.translation.unit.choosing import choose, on_the_right_unit
from orchestrator.translation.unit.code import Code
from orchestrator.translation.unit.watching import Watch

_MOST_CASES, _MOST_ELEMENTS = 8, 1 << 22


def judge_on_the_right_unit(
    job: Job,
    task: Task,
    original: Callable[[Watch], RunOriginal],
    port: Callable[[Job, RunOriginal, Mapping[str, int]], Outcome],
) -> Outcome:
    """`port` writes the port of its job, for that much shared memory, and judges it against that original."""
    kernels = job.chosen or frozenset(each.name for each in job.program.kernels)
    cases = sorted(task.cases, key=lambda case: case.elements)
    cases = [case for case in cases if case.elements <= _MOST_ELEMENTS] or cases[:1]
    is_suspect = any(Code(job.program, kernel).sums_products for kernel in kernels)
    watch = Watch(job, kernels)
    # The largest come first, since a small case may fit in one block and so hide how the grid grows.
    for case in reversed(cases[:: -(-len(cases) // _MOST_CASES) or 1] if is_suspect else cases[-1:]):
        original(watch)(task.spec.draw(case, job.request.source.seed), False)
    traces = [each for each in watch.traces if each.verdict.outcome == "passed" and not each.process.status]
    launches = tuple(launch for each in traces for launch in each.launches)
    choice = choose(job, [replace(each, launches=launches) for each in traces[:1]])
    outcome = on_the_right_unit(job, choice, lambda job: port(job, original(Watch(job)), shared_bytes(traces)))
    return replace(outcome, parts=tuple(map(_without_the_gates_word, outcome.parts))) if choice.findings else outcome


def _without_the_gates_word(judged: Judged) -> Judged:
    """The choice of a unit says the same, and why."""
    findings = tuple(each for each in judged.verdict.findings if each.message != NOT_ON_THE_CUBE)
    return judged.model_copy(update={"verdict": judged.verdict.model_copy(update={"findings": findings})})
