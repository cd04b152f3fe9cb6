"""The sizes of one attention call, and how each layout stores them."""

from dataclasses import dataclass
from typing import Any

from opspec.call import Array, Call
from portio.errors import InputError

LAYOUTS = ("BNSD", "BSND", "BSH", "SBH")
HEAD_SIZES = (64, 128)
NO_MASK, TOP_LEFT, BOTTOM_RIGHT = 0, 2, 3
MASK_SHAPE = (2048, 2048)
# The vendor repeats each row's maximum and sum to fill a 32-byte block.
STATISTIC_COPIES = 8

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Geometry:
    """`mode` is the sparse mode in force, so NO_MASK whenever there is no mask."""

    layout: str
    batch: int
    heads: int
    key_heads: int
    queries: int
    keys: int
    head_size: int
    mode: int

    @property
    def query_shape(self) -> Shape:
        return self._shape(self.heads, self.queries)

    @property
    def key_shape(self) -> Shape:
        return self._shape(self.key_heads, self.keys)

    @property
    def statistic_shape(self) -> Shape:
        return (self.batch, self.heads, self.queries, STATISTIC_COPIES)

    @property
    def diagonal(self) -> int:
        """Query i sees key j when j <= i + diagonal."""
        return {NO_MASK: self.keys, TOP_LEFT: 0, BOTTOM_RIGHT: self.keys - self.queries}[self.mode]

    @property
    def visible_pairs(self) -> int:
        first, last = self.diagonal + 1, self.diagonal + self.queries
        rising = range(max(first, 1), min(last, self.keys) + 1)
        full_rows = max(0, last - max(first - 1, self.keys))
        return self.batch * self.heads * (sum(rising) + full_rows * self.keys)

    def as_bnsd(self, tensor: Array) -> Array:
        """A [B, N, S, D] view of a contiguous query, key, value or output."""
        if self.layout == "BNSD":
            return tensor
        split = tensor.reshape(*tensor.shape[:2], -1, self.head_size)
        return split.transpose((1, 2, 0, 3) if self.layout == "SBH" else (0, 2, 1, 3))

    def _shape(self, heads: int, length: int) -> Shape:
        sizes = {"B": self.batch, "N": heads, "S": length, "D": self.head_size, "H": heads * self.head_size}
        return tuple(sizes[axis] for axis in self.layout)


def measure(layout: str, heads: int, query: Shape, key: Shape, mode: int) -> Geometry:
    """Read the sizes off two shapes that are not empty, or say how they disagree."""
    for name, shape in (("query", query), ("key", key)):
        if len(shape) != len(layout):
            raise InputError(f"{name} has shape {list(shape)}, but input_layout {layout} needs {len(layout)} axes")
    q, k = dict(zip(layout, query, strict=True)), dict(zip(layout, key, strict=True))
    if "H" in layout:
        if q["H"] % heads:
            raise InputError(f"query's hidden size {q['H']} is not a multiple of head_num {heads}")
        q["N"], q["D"] = heads, q["H"] // heads
        if k["H"] % q["D"]:
            raise InputError(f"key's hidden size {k['H']} is not a multiple of the head size {q['D']}")
        k["N"], k["D"] = k["H"] // q["D"], q["D"]
    if q["N"] != heads:
        raise InputError(f"head_num is {heads}, but query {list(query)} has {q['N']} heads in layout {layout}")
    for axis, what in (("B", "batch size"), ("D", "head size")):
        if q[axis] != k[axis]:
            raise InputError(f"query's {what} is {q[axis]}, but key's is {k[axis]}")
    if heads % k["N"]:
        raise InputError(f"head_num {heads} is not a multiple of key's {k['N']} heads")
    return Geometry(layout, q["B"], heads, k["N"], q["S"], k["S"], q["D"], mode)


def geometry_of(call: Call) -> Geometry:
    given: dict[str, Any] = call.arguments
    mode = NO_MASK if given["atten_mask"] is None else given["sparse_mode"]
    return measure(given["input_layout"], given["head_num"], given["query"].shape, given["key"].shape, mode)
