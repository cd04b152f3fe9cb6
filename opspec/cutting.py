"""Smaller copies in place of cases that are too large to emulate, and how a result owns up to them."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from opspec.cases import Case
from opspec.spec import OperatorSpec

FULL_SIZE = "full-size cases"


@runtime_checkable
class Cutter(Protocol):
    """An OperatorSpec that has this method too takes cases of any size."""

    def cut(self, case: Case) -> Case | None:
        """A valid copy that a CPU can check, or None if the case itself is one. Draws no data.

        It keeps the case's path through a kernel, its dtypes, its flags and the remainders of its sizes. A tensor that
        keeps its `file` with a smaller shape gets the file's leading corner.
        """


def checkable(spec: OperatorSpec, cases: Sequence[Case]) -> tuple[Case, ...]:
    if not isinstance(spec, Cutter):
        return tuple(cases)
    taken, kept = {case.name.casefold() for case in cases}, []
    for case in cases:
        if copy := spec.cut(case):
            copy = standing_for(copy, case)
            while copy.name.casefold() in taken:
                copy = copy.model_copy(update={"name": f"{copy.name}-cut"})
            taken.add(copy.name.casefold())
        kept.append(copy or case)
    return tuple(kept)


def halved(size: int, tile: int, least: int) -> int:
    """About half of `size`, with the same remainder by `tile`. `least` is a multiple of `tile`."""
    return min(size, max(size // 2 // tile * tile, least) + size % tile)


def standing_for(copy: Case, case: Case) -> Case:
    stands_for = f"{case.name} ({_shapes(case)})"
    return copy.model_copy(update={"name": f"{case.name}-cut", "stands_for": stands_for, "cut_from": case})


def what_was_cut(copy: Case) -> str:
    return (
        f"{copy.stands_for} is too large to emulate, and was not run. It was cut to {copy.name} ({_shapes(copy)}),"
        " and only that copy was checked"
    )


def _shapes(case: Case) -> str:
    return ", ".join(f"{name} {list(tensor.shape)}" for name, tensor in case.tensors().items())
