"""A case as timing needs it: at the size that the user gave, and without the data that cannot change its time."""

import math
from dataclasses import dataclass

import numpy as np

from opspec.call import Call
from opspec.cases import Case, Input, TensorInput, TensorListInput
from opspec.dtypes import is_float, numpy_dtype

# Small float tensors may be scales or thresholds. So many single bytes are quantised data or a mask, and not indices.
_MOST_FLOATS, _MOST_BYTES = 1 << 16, 1 << 24


@dataclass(frozen=True)
class Demand:
    """The least that a case asks of the chip. `cube_macs` are by the operands' dtype, and None where it is unknown."""

    bytes: int
    cube_macs: dict[str, int] | None


@dataclass(frozen=True)
class Sketch:
    """The large tensors of `call` are blank."""

    call: Call
    demand: Demand


def as_given(case: Case) -> Case:
    """The case itself, or the one that it was cut from."""
    return (case.cut_from or case).model_copy(update={"is_only_timed": True})


def blanked(case: Case) -> Case:
    return case.model_copy(
        update={"inputs": {name: _blanked(given) for name, given in case.inputs.items()}, "is_only_timed": True}
    )


def _blanked(given: Input | None) -> Input | None:
    if isinstance(given, TensorListInput):
        return given.model_copy(update={"tensors": tuple(map(_blanked, given.tensors))})
    if isinstance(given, TensorInput) and is_bulk(given.dtype, given.shape):
        return given.model_copy(update={"is_blank": True})
    return given


def is_bulk(dtype: str, shape: tuple[int, ...]) -> bool:
    elements = math.prod(shape)
    return elements > _MOST_FLOATS if is_float(dtype) else elements > _MOST_BYTES and numpy_dtype(dtype).itemsize == 1


def bytes_of(call: Call, *, unread: tuple[str, ...] = ()) -> int:
    """With each input read once, and each output written once."""
    given = (value for name, value in call.arguments.items() if name not in unread)
    members = (member for value in given for member in (value if isinstance(value, list) else [value]))
    read = sum(member.nbytes for member in members if isinstance(member, np.ndarray))
    return read + sum(math.prod(each.shape) * numpy_dtype(each.dtype).itemsize for each in call.outputs.values())
