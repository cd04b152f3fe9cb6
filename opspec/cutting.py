"""Smaller copies in place of cases that are too large to emulate, and how a result owns up to them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol, runtime_checkable

from opspec.cases import Case
from opspec.sketch import as_given
from opspec.spec import OperatorSpec
from portio.errors import InputError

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
    taken, kept = {case.name.casefold() for case in cases}, []
    for case in cases:
        if copy := spec.cut(case) if isinstance(spec, Cutter) else _if_too_large(spec, case):
            copy = standing_for(copy, case)
            while copy.name.casefold() in taken:
                copy = copy.model_copy(update={"name": f"{copy.name}-cut"})
            taken.add(copy.name.casefold())
        kept.append(copy or case)
    return tuple(kept)


def _if_too_large(spec: OperatorSpec, case: Case) -> Case | None:
    """Any other fault of the case is left for `check` to name."""

    def is_taken(case: Case) -> bool:
        try:
            spec.check(case)
        except InputError:
            return False
        return True

    if is_taken(case) or not is_taken(as_given(case)):
        return None
    return copy if is_taken(copy := to_be_checked(spec.reduced(as_given(case)))) else None


def to_be_checked(case: Case) -> Case:
    return case.model_copy(update={"is_only_timed": False})


def by_halves(case: Case, smaller: Callable[[Case], Iterable[Case]], load: Callable[[Case], float]) -> Case:
    """Mild steps until `load` is at most 1. Each sheds the most data, so that no one axis shrinks to nothing."""
    while (now := load(case)) > 1:
        loads = [(load(each), each) for each in smaller(case)]
        mild = [each for its, each in loads if its > now / 2.5]
        if not loads:
            break
        case = min(mild, key=lambda each: each.elements) if mild else max(loads, key=lambda pair: pair[0])[1]
    return case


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
