"""The matrix products of one run of a reference, and the least work that an honest kernel spends on them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# The cube works on 16 x 16 blocks. A thinner product is fair work for the vector unit.
_CUBE_BLOCK = 16
# Winograd's method needs 4/9 of a convolution's products, and taps that fall on padding need none.
CONVOLUTION_SHARE = 0.25
_SAMPLE = 4096


@dataclass(frozen=True)
class Product:
    """`batch` products of [m, k] by [k, n], of which a kernel must do at least `share`."""

    batch: int
    m: int
    n: int
    k: int
    share: float = 1.0

    @property
    def macs(self) -> int:
        return self.batch * self.m * self.n * self.k


def matmul_product(left: Sequence[int], right: Sequence[int]) -> Product:
    m, n = left[-2] if len(left) > 1 else 1, right[-1] if len(right) > 1 else 1
    batch = math.prod(np.broadcast_shapes(tuple(left[:-2]), tuple(right[:-2])))
    return Product(1, batch * m, n, left[-1]) if len(right) <= 2 else Product(batch, m, n, left[-1])


def einsum_product(subscripts: str, shapes: Sequence[Sequence[int]]) -> tuple[Product, int, int] | None:
    """The cheapest product of two operands that the expression holds, and which two they are."""
    written, arrow, result = subscripts.replace(" ", "").partition("->")
    operands = []
    for term, shape in zip(written.split(","), shapes, strict=True):
        spread = "".join(chr(0x100 + axis) for axis in reversed(range(len(shape) - len(term) + 3)))
        operands.append(
            {letter: size for letter, size in zip(term.replace("...", spread), shape, strict=True) if size != 1}
        )
    kept = set(result) if arrow else {letter for letter in written if written.count(letter) == 1}
    found = []
    for first, second in combinations(range(len(operands)), 2):
        left, right = operands[first], operands[second]
        others = (each for number, each in enumerate(operands) if number not in (first, second))
        needed = kept.union(*others, (letter for letter in left | right if not letter.isascii()))
        both = left.keys() & right.keys()
        letters = (both & needed, (left.keys() - both) & needed, (right.keys() - both) & needed, both - needed)
        if letters[3]:
            found.append((Product(*(math.prod((left | right)[x] for x in each) for each in letters)), first, second))
    return min(found, key=lambda each: each[0].macs, default=None)


class Products:
    def __init__(self) -> None:
        self._macs: list[float] = []
        self._density = 1.0
        self._last: tuple[Product, Array] | None = None
        self.patterns_are_data = False
        self.total = 0

    def add(self, product: Product, left: Array, right: Array, values: Array) -> bool:
        """Note a product, and say whether it belongs on the cube."""
        self.total += product.macs
        if min(product.m, product.n, product.k) < _CUBE_BLOCK or not product.batch:
            return False
        # A product with a triangle of ones, a one-hot or a Hadamard matrix is a way to write something else.
        if not self.patterns_are_data and (is_pattern(left) or is_pattern(right)):
            return False
        # What is left over after the whole blocks is thin too.
        sides = (side // _CUBE_BLOCK * _CUBE_BLOCK for side in (product.m, product.n, product.k))
        macs = product.batch * math.prod(sides) * product.share
        if np.may_share_memory(left, right) and left.size == right.size and _start(left) == _start(right):
            macs /= 2
        if self._last and (cheaper := self._reassociated(product, left, right)) < self._macs[-1] + macs:
            self._macs[-1], macs = 0, cheaper
        self._macs.append(macs)
        self._density = min(self._density, _density(left) * _density(right))
        self._last = product, _sample(values)
        return True

    def demand(self, outputs: Iterable[Array]) -> int:
        """Zeros in an operand or a result are masked work, which a kernel may skip in every product."""
        if not self._macs:
            return 0
        density = min([self._density, *(_density(output) for output in outputs if output.size >= _CUBE_BLOCK**2)])
        return int(sum(self._macs) * density)

    def _reassociated(self, product: Product, left: Array, right: Array) -> float:
        """What A (B C) costs, where this is (A B) C with nothing like a softmax between; or the mirror of that."""
        assert self._last
        first, result = self._last
        for operand, outer, inner in ((left, product.n, product.k), (right, product.m, product.k)):
            if operand.size == first.batch * first.m * first.n:
                sample = _sample(operand)
                if (sample < 0).any() or ((result > 0).all() and not np.allclose(operand.sum(-1), 1)):
                    return first.k * outer * (operand.size / inner + inner)
        return math.inf


def is_pattern(values: Array) -> bool:
    return values.size > 0 and all(np.unique(np.abs(part[part != 0])).size <= 1 for part in (_sample(values), values))


def _sample(values: Array) -> Array:
    return np.array(values.flat[:: max(1, values.size // _SAMPLE) | 1])


def _start(values: Array) -> int:
    return int(values.__array_interface__["data"][0])


def _density(values: Array) -> float:
    # Masked scores are set to an infinity, or to a number that stands for one.
    return np.count_nonzero((values != 0) & (np.abs(values.astype(np.float64, copy=False)) < 1e30)) / values.size
