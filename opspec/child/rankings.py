"""Finds what an output of indices points into, so that a choice among equal values can be told from a mistake."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Ranking:
    """`indices` has the rank of `source`. A `stable` one promises the first of equal values.

    A `running` one, as of cummax, repeats indices.
    """

    source: NDArray[Any]
    axis: int
    indices: NDArray[Any]
    stable: bool
    running: bool

    @classmethod
    def of(cls, source: NDArray[Any], axis: int | None, indices: NDArray[Any], stable: bool, running: bool) -> Self:
        if axis is None or source.ndim == 0:
            source, indices, axis = source.reshape(-1), indices.reshape(-1), 0
        if indices.ndim < source.ndim:
            indices = np.expand_dims(indices, axis)
        return cls(source.copy(), axis % source.ndim, indices.copy(), stable, running)

    def gave(self, result: NDArray[Any]) -> bool:
        """Whether `result` is either end of these indices, in either direction."""
        length = self.indices.shape[self.axis]
        if not self.indices.size or not result.size:
            return False
        count, rest = divmod(result.size, self.indices.size // length)
        if rest or count > length:
            return False
        ends = (np.arange(count), np.arange(length - count, length))
        taken = (self.indices.take(order, self.axis) for end in ends for order in (end, end[::-1]))
        return any(np.array_equal(part.reshape(-1), result.reshape(-1)) for part in taken)
