"""Sets what a port computed against what the oracle computed from the original."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from opspec.call import Array
from opspec.dtypes import is_float, numpy_dtype
from opspec.precision import STANDARDS, Comparison, Plain, compare, compare_exactly

UNSET = "that the original stores from unset variables"
SAME = Comparison("exact", "the same bytes")
# What 32 roundings of fp32 leave of a sum that cancels, as a share of the data's usual size.
_CANCELLED = 2.0**-19
# An original that differs from itself by more than this share of its size vouches for nothing.
_WIDEST_SPREAD = 2.0**-4
_TINY = 2.0**-16

Again = Callable[[], Array | None]


def as_array(data: bytes, dtype: str | None) -> Array:
    """Bytes of no known type are taken as fp32. An integer is then a tiny float, which `_only_rounding` rules out."""
    kind = numpy_dtype(dtype or "float32")
    return np.frombuffer(data, np.uint8 if len(data) % kind.itemsize else kind)


def _size(values: Array) -> float:
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return float(np.median(sizes)) if sizes.size else 0.0


def _only_rounding(port: Array, golden: Array) -> bool:
    """Each element is within 2 T, or what is left where terms of the data's usual size cancel."""
    got = port.astype(np.float64)
    allowed = 2 * STANDARDS[port.dtype.name].threshold * np.abs(golden) + _CANCELLED * _size(golden)
    is_close = np.isfinite(golden) & (np.abs(got - golden) <= allowed)
    return bool((is_close | (got == golden) | (np.isnan(got) & np.isnan(golden))).all())


def _floats(port: Array, original: Array, again: Again) -> Comparison:
    golden = original.astype(np.float64)

    def spread() -> Plain:
        other = again()
        measured = Plain.measured(original if other is None else other, golden)
        return measured if measured.rms <= _WIDEST_SPREAD * _size(golden) else Plain(0, 0)

    if _only_rounding(port, golden):
        largest = np.nan_to_num(np.abs(port.astype(np.float64) - golden)).max(initial=0.0)
        return Comparison("bar 1", f"within rounding: at most {largest:.1e}")
    # No miss near zero is excused: the rule above has done that, by the data's own size.
    # The first bar adds 1e-7 to each size, and so says nothing of tiny data.
    threshold = None if _size(golden) > _TINY else 2.0**-200
    return compare(port, golden, lambda: replace(spread(), ceiling=0.0), threshold)


def _unset(original: Array, other: Array) -> Array:
    """Where the other run has the pattern that its compiler gives to a variable with no value."""
    first, second = (np.ascontiguousarray(each).view(f"u{each.itemsize}") for each in (original, other))
    patterns = [int.from_bytes(bytes([byte]) * other.itemsize) for byte in (0xAA, 0xFE, 0xFF)]
    found: Array = np.isin(second, np.array(patterns, second.dtype)) & (first != second)
    return found & is_float(other.dtype.name)


def against_the_oracle(port: Array, original: Array, again: Again = lambda: None, *, typed: bool = True) -> Comparison:
    """`again` gives the original's result under another legal schedule, and is called only if it is needed.

    The port may differ from the original as the original differs from itself: by the second bar, or in order alone.
    """
    if port.shape != original.shape or port.dtype != original.dtype:
        return Comparison(None, "another size", "it has another dtype or shape")
    if port.tobytes() == original.tobytes():
        return SAME
    with np.errstate(all="ignore"):
        if not is_float(port.dtype.name):
            comparison = compare_exactly(port, original)
        else:
            differing = original[port != original]
            if not typed and ((differing != 0) & (np.abs(differing) < np.finfo(np.float32).tiny)).any():
                return compare_exactly(port.view(np.int32), original.view(np.int32))
            comparison = _floats(port, original, again)
    if comparison.passed or (other := again()) is None or other.tobytes() == original.tobytes():
        return comparison
    if 0 < (unset := _unset(original, other)).sum() <= unset.size // 4:
        rest = against_the_oracle(port[~unset], original[~unset], lambda: other[~unset], typed=typed)
        if rest.passed:
            return Comparison("bar 2", f"{rest.summary}, but for {unset.sum():,} elements {UNSET}")
    ordered = (np.sort(each.reshape(-1).view(f"u{each.itemsize}")) for each in (port, original, other))
    is_reordered = len({each.tobytes() for each in ordered}) == 1
    return Comparison("bar 1", "the same values, in an order that varies") if is_reordered else comparison


def what_differs(name: str, comparison: Comparison) -> str:
    worst = comparison.worst
    where = (
        f" At {list(worst.index)} it is {worst.got:.8g}, and the original's is {worst.expected:.8g}" if worst else ""
    )
    return f"{name} differs from the CUDA original's: {comparison.reason}.{where}"
