"""The precision rule for one output of a user's reference."""

from dataclasses import replace
from functools import partial

import numpy as np

from opspec.call import Array
from opspec.dtypes import is_float
from opspec.precision import Comparison, Element, compare, compare_exactly
from opspec.user.evaluation import Evaluation, Slot
from opspec.user.plain import plain_error
from portio.errors import InputError

# How far a value may be off before it is rounded or ranked, relative to its size, by the narrowest input.
_NEAR = {"bfloat16": 2.0**-7, "float16": 2.0**-9, "float32": 2.0**-18, "float64": 2.0**-18}
# AscendC casts fp32 to 8 bits by way of fp16.
_NEAR_IN_8_BITS = 2.0**-10


def judge_output(evaluation: Evaluation, slot: Slot, output: Array, before: Array | None = None) -> Comparison:
    """`output` has the golden's shape. `before` is what an in-place tensor held."""
    golden, dtype = evaluation.golden.values[slot], output.dtype.name
    golden = golden.astype(np.float64) if is_float(golden.dtype.name) else golden
    if not is_float(dtype):
        return _judge_integers(evaluation, slot, output, golden)
    exact = compare_exactly(output, golden)
    if exact.passed:
        return exact
    bench = evaluation.reference.bench
    threshold = bench.precision_thresholds.get(dtype) if bench else None
    if not is_float(golden.dtype.name) or (not bench and _is_moved(evaluation, slot, output.dtype)):
        reason = exact.reason.replace("this output", "data that is only moved or counted")
        return replace(exact, reason=reason)

    # What the update leaves alone would dilute the mean of what it changes.
    with np.errstate(all="ignore"):
        judged = None if before is None else (golden != before.astype(np.float64)) | (output != before)

    def pick(values: Array) -> Array:
        return values if judged is None else values[judged]

    plain = partial(plain_error, evaluation, slot, dtype, pick)
    if evaluation.golden.notes.get("rounds"):
        golden = _nearest(output, golden, _past_ties(evaluation, slot, _NEAR_IN_8_BITS))
    if not all(np.isfinite(values).all() for values in evaluation.feed.floats()):
        golden = _either_special(output, golden, evaluation.written.values.get(slot, golden))
    comparison = compare(pick(output), pick(golden), plain, threshold)
    if judged is not None and (worst := comparison.worst):
        index = tuple(int(axis) for axis in np.argwhere(judged)[worst.index[0]])
        return replace(comparison, worst=replace(worst, index=index))
    return comparison


def _judge_integers(evaluation: Evaluation, slot: Slot, output: Array, golden: Array) -> Comparison:
    bench = evaluation.reference.bench
    slack = int(bench.precision_thresholds.get(output.dtype.name, 0)) if bench else 0
    comparison = compare_exactly(output, golden, slack)
    if comparison.passed or not evaluation.is_traced:
        return comparison
    if evaluation.golden.notes["rounds"]:
        others = _past_ties(evaluation, slot, _NEAR_IN_8_BITS if output.itemsize == 1 else 0)
        with np.errstate(all="ignore"):
            by_one = np.abs(output.astype(np.float64) - golden) <= 1
        tied = by_one & np.any([output == other for other in others], axis=0)
        rest = compare_exactly(output, np.where(tied, output, golden), slack)
        if rest.passed:
            return Comparison("exact", f"exact, but for {np.count_nonzero(output != golden):,} near a tie")
        comparison = replace(rest, reason=f"{rest.reason} unless they are off by one near a tie")
    if isinstance(slot, int) and (ranked := _judge_indices(evaluation, slot, output, golden)):
        return ranked
    return comparison


def _near(evaluation: Evaluation) -> float:
    return max((_NEAR[values.dtype.name] for values in evaluation.feed.floats()), default=_NEAR["float32"])


def _past_ties(evaluation: Evaluation, slot: Slot, least: float) -> list[Array]:
    """The results when everything that is rounded is a little lower, and a little higher."""
    golden, tilt, others = evaluation.golden.values[slot], max(_near(evaluation), least), []
    for sign in (-1, 1):
        try:
            other = evaluation.disturbed(tilt=sign * tilt).values.get(slot, golden)
        except InputError:
            other = golden  # A tilted index may be out of range.
        others.append(other if other.shape == golden.shape else golden)
    return others


def _nearest(output: Array, golden: Array, others: list[Array]) -> Array:
    got = output.astype(np.float64)
    with np.errstate(all="ignore"):
        for other in others:
            golden = np.where(np.abs(other - got) < np.abs(golden - got), other, golden)
    return golden


def _either_special(output: Array, golden: Array, written: Array) -> Array:
    """What an infinite input turns into depends on whether zeros are multiplied by it, so both runs are right."""
    if written.shape != golden.shape:
        return golden
    got, written = output.astype(np.float64), written.astype(np.float64)
    agree = (got == written) | (np.isnan(got) & np.isnan(written))
    return np.where(~np.isfinite(golden) & ~np.isfinite(written) & agree, written, golden)


def _is_moved(evaluation: Evaluation, slot: Slot, dtype: np.dtype[np.generic]) -> bool:
    """Whether the output holds only copies of values that it can hold, with no arithmetic on the way."""
    golden = evaluation.golden.values[slot].astype(np.float64)
    if not evaluation.is_traced or evaluation.narrows:
        return False
    with np.errstate(all="ignore"):
        if not np.array_equal(golden.astype(dtype).astype(np.float64), golden, True):
            return False
    # Arithmetic on Python's own floats is not followed. Beside the inputs' values, padding may add one other.
    inputs = [each.astype(np.float64).ravel() for each in evaluation.feed.arrays()]
    is_copy = np.isin(golden, np.concatenate([np.empty(0), *inputs]))
    if not is_copy.any() or np.unique(golden[~is_copy & (golden != 0) & np.isfinite(golden)]).size > 1:
        return False
    try:
        shaken = evaluation.disturbed(shaken=True).values.get(slot)
    except InputError:
        return False
    return shaken is not None and np.array_equal(shaken.astype(np.float64), golden, equal_nan=True)


def _judge_indices(evaluation: Evaluation, slot: int, output: Array, golden: Array) -> Comparison | None:
    """Indices from a sort or a maximum are right if they point at equal values. None if these are not such indices."""
    ranking = evaluation.disturbed(ranks=True).notes["rankings"][slot]
    bench = evaluation.reference.bench
    declared = bench.outputs[slot] if bench and slot < len(bench.outputs) else None
    if ranking is None:
        return None
    source, axis = ranking["source"], ranking["axis"]
    shape = (*source.shape[:axis], -1, *source.shape[axis + 1 :])
    got, expected = output.reshape(shape).astype(np.int64), golden.reshape(shape).astype(np.int64)
    if got.min() < 0 or got.max() >= source.shape[axis]:
        return None
    if not ranking["running"] and (np.diff(np.sort(got, axis), axis=axis) == 0).any():
        return None
    pointed, right = (np.take_along_axis(source, each, axis) for each in (got, expected))
    with np.errstate(all="ignore"):
        is_computed = source.dtype == np.float64 and not np.array_equal(source, source.astype(np.float32), True)
        is_free = not ranking["stable"] or (declared is not None and not declared.compare)
        fine = (got == expected) | (is_free & ((pointed == right) | ((pointed != pointed) & (right != right))))
        if is_computed:
            fine |= (pointed != right) & (np.abs(pointed - right) <= _near(evaluation) * np.abs(right))
    if fine.all():
        return Comparison("exact", f"exact, but for {np.count_nonzero(got != expected):,} among equal values")
    count = f"{np.count_nonzero(~fine):,} of {output.size:,} indices differ"
    index = tuple(int(each) for each in np.unravel_index(int((~fine).argmax()), output.shape))
    first = "" if is_free else ", and among equal values the reference takes the first"
    return Comparison(
        None, f"failed: {count}", count + first, Element(index, output[index].item(), golden[index].item())
    )
