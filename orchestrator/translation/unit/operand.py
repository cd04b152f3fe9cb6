"""How a kernel's tensor is stored."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from opspec.call import Array

Sizes = Mapping[str, int]
PACKED = "3"  # The axis along which one tensor holds the queries, the keys and the values.


@dataclass(frozen=True)
class Operand:
    """`axes` has a letter for each size, the outermost first. `pitch` is a row's stride, if that is not its length."""

    name: str
    axes: str
    pitch: int = 0
    part: int = 0

    def strides(self, sizes: Sizes) -> dict[str, int]:
        strides, stride = {}, 1
        for axis in reversed(self.axes):
            strides[axis] = stride
            stride = self.pitch if self.pitch and len(strides) == 1 else stride * sizes.get(axis, 3)
        return strides

    def length(self, sizes: Sizes) -> int:
        """The elements up to its last."""
        if not self.pitch:
            return math.prod(sizes.get(axis, 3) for axis in self.axes)
        return 1 + sum(stride * (sizes[axis] - 1) for axis, stride in self.strides(sizes).items())

    def at(self, sizes: Sizes, place: Mapping[str, Array | int]) -> Array:
        """Positions in the flat tensor. Axes that it lacks are ignored."""
        place = {**place, PACKED: self.part}
        return np.asarray(sum(stride * place[axis] for axis, stride in self.strides(sizes).items()))

    def index(self, sizes: Sizes, order: str) -> Array:
        """The positions of all its elements, with their axes in `order`."""
        shape = [sizes[axis] for axis in order]
        place: dict[str, Array | int] = dict(zip(order, np.indices(shape, sparse=True), strict=True))
        return np.broadcast_to(self.at(sizes, place), shape)

    def stored(self, sizes: Sizes, order: str, values: Array, dtype: np.dtype[np.generic]) -> Array:
        data = np.zeros(self.length(sizes), dtype)
        data[self.index(sizes, order)] = values.astype(dtype)
        return data
