"""What is noted and what is disturbed while a reference runs in fp64. NumPy's and torch's steps both report here."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opspec.child.products import Product, Products
from opspec.child.rankings import Ranking
from opspec.child.wire import named_dtype

Array = NDArray[Any]

# The RMS of one fp32 rounding, relative to the value.
_FP32_ROUNDING = 0.42 * 2.0**-24
_FP16_BITS = 11
_SHAKE = 0.3
# An operation costs as much time as this many elements.
_STEP = 2048


class NeedsItsDtypes(BaseException):
    """The reference reads the bits of a float, so fp64 cannot stand in for it."""


class OverBudget(BaseException):
    """A shape that we added makes the reference do too much work."""


@dataclass
class Tracer:
    """`widened` names the dtypes that fp64 replaces. At most one of the next five fields is set.

    With `bits`, each step gets the error of a float with that many significant bits, and each sum that of fp32.
    With `shaken`, every computed value changes, and with `scrambled` every matrix product does.
    `tilt` moves values that are about to be rounded, by this share of their size. `ranks` keeps what was sorted.
    """

    path: str
    widened: list[str]
    bits: int = 0
    shaken: bool = False
    scrambled: bool = False
    tilt: float = 0.0
    ranks: bool = False
    seed: int = 0
    budget: int | None = None

    work: int = 0
    rounds: bool = False
    casts: dict[str, int | None] = field(default_factory=dict)
    unseen_casts: dict[str, int | None] = field(default_factory=dict)
    products: Products = field(default_factory=Products)
    rankings: list[Ranking] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._chance = np.random.default_rng(self.seed)

    def spend(self, elements: int, steps: float = 1) -> None:
        self.work += elements + int(steps * _STEP)
        if self.budget is not None and self.work > self.budget:
            raise OverBudget

    def widens(self, dtype: str, *, cast: bool) -> bool:
        """Whether fp64 replaces `dtype`. With `cast`, fp64 data was about to become that."""
        if cast and dtype in ("float32", "float16", "bfloat16") and dtype not in self.casts:
            self.casts[dtype] = self._line()
        return dtype in self.widened

    def met(self, operands: Iterable[object]) -> None:
        """Note an operand that was narrowed out of our sight, as by `np.float32(x)`."""
        for operand in operands:
            if isinstance(operand, np.ndarray) and operand.dtype.char in "ef" and operand.size > 1 and self.widened:
                self.unseen_casts.setdefault(operand.dtype.name, self._line())

    def computed(self, values: Array, roundings: float = 1) -> None:
        """Disturb a step's result in place. `roundings` is its error, in errors of one rounding."""
        if not (self.bits or self.shaken) or values.dtype != np.float64 or not values.flags.writeable:
            return
        if self.shaken:
            values += (np.abs(values) + 1) * np.where(np.isfinite(values), _SHAKE, np.sign(values))
            return
        fraction, exponent = np.frexp(values)
        scaled = fraction * 2.0**self.bits
        error = np.ldexp((self._chance.random(values.shape) - 0.5) * roundings, exponent - self.bits)
        np.add(values, error, out=values, where=scaled != np.rint(scaled))

    def summed(self, values: Array, terms: int, squares: Callable[[], Array], *, on_cube: bool = False) -> None:
        """Disturb sums as adding term by term in fp32 would. `squares` gives the sums of the terms' squares."""
        if self.bits and terms > 2 and values.dtype == np.float64 and values.flags.writeable:
            # Each partial sum is rounded. They wander by the terms' size, and drift towards the total.
            wander = np.abs(squares())
            variance = terms * (wander / 2 + np.square(values) / 3)
            if self.bits == _FP16_BITS and not on_cube:
                # The vector unit's own fp16 reduction adds in pairs, and rounds each level.
                variance += 4.0 ** (24 - self.bits) * np.log2(terms) * wander
            spread = _FP32_ROUNDING * np.sqrt(variance)
            error = spread * self._chance.standard_normal(values.shape)
            np.add(values, error, out=values, where=np.isfinite(error) & (values != np.rint(values)))
        self.computed(values)

    def scattered(self, values: Array, before: Array | None, updates: int) -> None:
        """Disturb sums that were built in memory, as by atomics, which round every time."""
        targets = np.count_nonzero(values != before) if before is not None else updates
        self.computed(values, max(1, float(np.sqrt(updates / max(targets, 1)))))

    def multiplied(self, product: Product, left: Array, right: Array, values: Array) -> None:
        self.spend(product.macs // 16)
        if self.products.add(product, left, right, values) and self.scrambled and values.flags.writeable:
            values[...] = values * self._chance.uniform(0.25, 0.75, values.shape) + 1

    def blurred(self, values: Array) -> Array:
        """An input of a fused operation, with the error of the steps that are hidden inside it."""
        if not self.bits or values.dtype != np.float64:
            return values
        return values * (1 + (self._chance.random(values.shape) - 0.5) * 2.0 ** -max(self.bits, 21))

    def normalised(self, values: Array, source: Array, terms: int, *, centred: bool) -> None:
        """Disturb a fused operation's result as its hidden sums would, each of which a whole row shares."""
        if self.bits and values.dtype == np.float64 and values.size and source.size and values.flags.writeable:
            offset = values.std() * abs(source.mean()) / source.std() if centred else 0
            shared = self._chance.standard_normal((*values.shape[:-1], 1)[-values.ndim :] if values.ndim else ())
            error = _FP32_ROUNDING * np.sqrt(terms / 3) * shared * (np.abs(values) + offset)
            np.add(values, error, out=values, where=np.isfinite(error))

    def before_rounding(self, values: Array, *, to_nearest: bool) -> Array:
        self.rounds = True
        if not self.tilt or values.dtype != np.float64:
            return values
        finite = values[np.isfinite(values)]
        narrowest = (np.float16, named_dtype("bfloat16")) if "float16" in self.widened else (np.float32,)
        # An input that is truncated as it came has no error that could carry it over a whole number.
        if not to_nearest and any(np.array_equal(finite, finite.astype(dtype).astype(float)) for dtype in narrowest):
            return values
        # Cancellation leaves a small value with the error of a typical one.
        size = np.abs(values) + (np.abs(finite).mean() / 4 if finite.size else 0)
        return np.asarray(values + np.clip(self.tilt * size, -0.49, 0.49))

    def ranked(self, source: Array, axis: int | None, indices: Array, *, stable: bool, running: bool = False) -> None:
        if self.ranks:
            self.rankings.append(Ranking.of(source, axis, indices, stable, running))

    def _line(self) -> int | None:
        frame: Any = sys._getframe()
        while frame and frame.f_code.co_filename != self.path:
            frame = frame.f_back
        return frame.f_lineno if frame else None
