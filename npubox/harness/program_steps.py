"""What a program with its own `main` does to the device, step by step, as `observers/survey.cpp` records it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from npuemu.program import Run


class Argument(BaseModel, frozen=True):
    """A kernel's parameter: a buffer or a number."""

    name: str
    buffer: int | None = None
    capacity: int = 0
    offset: int = 0
    value: str | None = None


class Step(BaseModel, frozen=True):
    """A transfer touches `buffer` up to the offset `end`. `derived` data depends on a kernel's result."""

    does: Literal["launch", "upload", "fill", "read"]
    buffer: int | None = None
    capacity: int = 0
    end: int = 0
    content: int = 0
    kernel: str = ""
    arguments: tuple[Argument, ...] = ()
    reads: frozenset[int] = frozenset()
    writes: frozenset[int] = frozenset()
    derived: bool = False

    @property
    def buffers(self) -> list[int]:
        """In the order of a kernel's parameters."""
        named = (self.buffer, *(argument.buffer for argument in self.arguments))
        return list(dict.fromkeys([*(each for each in named if each is not None), *sorted(self.reads | self.writes)]))


@dataclass(frozen=True)
class Round:
    """The launches that compute one result. Other rounds warm up, time, or try other sizes or other kernels.

    The steps from `start` to `stop` reach from the previous round's last launch to the next round's first.
    """

    launches: tuple[int, ...]
    start: int
    stop: int


def steps_of(run: Run) -> list[Step]:
    return [Step.model_validate(record) for record in run.all("step")]


def first_readback(steps: Sequence[Step]) -> int:
    """The first step at which the host reads what a kernel wrote."""
    written: set[int] = set()
    for at, step in enumerate(steps):
        written |= step.writes
        if step.does == "read" and step.buffer in written:
            return at
    return len(steps)


def goes_on_after_readback(steps: Sequence[Step]) -> bool:
    return any(step.does != "read" for step in steps[first_readback(steps) :])


def mark_derived(steps: Sequence[Step], spoiled: Sequence[Step]) -> list[Step]:
    """A derived step changes when the host reads back nonsense. Data that is never the same shows nothing."""
    marked, readback = list(steps), first_readback(steps)
    for at, (step, other) in enumerate(zip(steps, spoiled, strict=False)):
        if (step.does, step.kernel) != (other.does, other.kernel):
            break
        if (step.content, step.end, step.arguments) != (other.content, other.end, other.arguments):
            if at < readback:
                break
            marked[at] = step.model_copy(update={"derived": step.does != "read"})
    return marked


def rounds_of(steps: Sequence[Step]) -> list[Round]:
    groups: list[list[int]] = []
    used: set[int] = set()
    results: set[int] = set()
    was_read = derived = False
    for at, step in enumerate(steps):
        derived |= step.derived
        was_read |= step.does == "read" and step.buffer in results
        if step.does in ("upload", "fill"):
            results -= {step.buffer}
        if step.does != "launch":
            continue
        again = bool(groups) and step.kernel == steps[groups[-1][0]].kernel
        apart = (was_read and (again or not step.reads & results)) or (again and used.isdisjoint(step.buffers))
        if not groups or (apart and not derived):
            groups.append([])
            used, results = set(), set()
        groups[-1].append(at)
        used |= set(step.buffers)
        results |= step.writes
        was_read = derived = False
    starts = [0, *(group[-1] + 1 for group in groups)]
    stops = [*(group[0] for group in groups[1:]), len(steps)]
    return [Round(tuple(group), start, stop) for group, start, stop in zip(groups, starts, stops, strict=False)]
