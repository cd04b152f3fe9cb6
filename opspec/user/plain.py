"""The plain computation of a user's reference: how much error its own dtypes explain.

Running the reference as written is not enough. It may compute in fp64 whatever it is given, round a fused function
once, or sum pairwise, and no kernel does as well. It may also sum in bf16 or overflow in fp16, and any kernel does
better. So that run is held between two models, in which the fp64 run gets a rounding error at each step.
"""

import math
from collections.abc import Callable
from dataclasses import astuple, replace

import numpy as np

from opspec.call import Array
from opspec.dtypes import numpy_dtype
from opspec.precision import STANDARDS, Plain
from opspec.user.evaluation import Evaluation, Results, Slot
from portio.errors import InputError

# fp32 has 24 bits. The three left over cover another formula, and a polynomial for exp, erf or tanh.
_FP32_BITS = 21
_BITS = {"float16": 11, "bfloat16": 8}
# Where the reference computes in fp32 and a kernel in 16 bits, the kernel may have this many times the error.
_HALF_STEPS = 3
# No plain computation counts for more than this many T, relative to the golden's own size.
_MOST_THRESHOLDS = 4
# Below this many elements, the golden's own size says little of what was cancelled to reach it.
_FEW = 256
_POOLED_ELEMENTS, _MOST_RUNS, _POOLED_WORK = 2048, 32, 1 << 26


def plain_error(evaluation: Evaluation, slot: Slot, dtype: str, pick: Callable[[Array], Array]) -> Plain:
    """`dtype` is the output's, and `pick` selects the elements that are judged."""
    whole = evaluation.golden.values[slot]
    golden = pick(whole).astype(np.float64)

    def taken(results: Results) -> Array:
        values = results.values.get(slot)
        return pick(values).astype(np.float64) if values is not None and values.shape == whole.shape else golden

    def rounded(values: Array) -> Array:
        with np.errstate(all="ignore"):
            return values.astype(numpy_dtype(dtype))

    def modelled(bits: int, least_bits: int) -> tuple[Plain, bool]:
        """The error with steps of `bits` and a last one of `least_bits`, and whether the model reached the result."""
        work = evaluation.golden.notes.get("work", 1)
        count = min(_MOST_RUNS, max(4, _POOLED_WORK // max(work, 1)), -(-_POOLED_ELEMENTS // max(golden.size, 1)))
        runs = []
        for seed in range(count):
            try:
                runs.append(taken(evaluation.disturbed(bits=bits, seed=seed)) if evaluation.is_traced else golden)
            except InputError:
                runs.append(golden)  # The reference may assert what only exact steps give.
        reached = not all(np.array_equal(run, golden, equal_nan=True) for run in runs)
        return _pooled(np.stack(runs), golden, dtype, least_bits), reached

    floor = _larger(modelled(_FP32_BITS, _BITS.get(dtype, _FP32_BITS))[0], Plain.measured(rounded(golden), golden))
    written = Plain.measured(rounded(taken(evaluation.written)), golden)
    halves = [values.dtype.name for values in evaluation.feed.floats() if values.itemsize == 2]
    if not halves:
        return _larger(floor, written)
    half = min(halves, key=_BITS.__getitem__)
    stepwise, reached = modelled(_BITS[half], _BITS.get(dtype, _FP32_BITS))
    if reached:
        written = _capped(written, 1.5 * stepwise.rms, 1.5 * stepwise.largest)
    if golden.size >= _FEW:
        finite = np.abs(golden[np.isfinite(rounded(golden).astype(np.float64))])
        most = _MOST_THRESHOLDS * STANDARDS[half].threshold
        written = _capped(written, most * _rms(finite), most * float(finite.max(initial=0)))
        stepwise = _capped(stepwise, _HALF_STEPS * floor.rms, _HALF_STEPS * floor.largest)
    return _larger(floor, written, stepwise)


def _pooled(runs: Array, golden: Array, dtype: str, least_bits: int) -> Plain:
    """The error of several runs, widened by how far the RMS of one run strays when few elements carry it."""
    with np.errstate(all="ignore"):
        last = np.ldexp(np.random.default_rng(0).random(runs.shape) - 0.5, np.frexp(golden)[1] - least_bits)
        errors = np.where(np.abs(runs - golden) > np.abs(last), runs - golden, np.where(golden == 0, 0, last))
        is_finite = np.isfinite(runs) & np.isfinite(golden.astype(numpy_dtype(dtype)).astype(np.float64))
        errors = np.where(is_finite, errors, 0)
        plain = Plain.measured(golden + errors, np.broadcast_to(golden, runs.shape), dtype)
    if not plain.largest:
        return plain
    squares = np.square(errors / plain.largest).mean(0)
    carrying = float(squares.sum() ** 2 / np.square(squares).sum())
    return replace(
        plain,
        rms=plain.rms * (1 + 3 / math.sqrt(carrying)),
        small_misses=-(-plain.small_misses // len(runs)),
        cancellation_misses=-(-plain.cancellation_misses // len(runs)),
    )


def _rms(values: Array) -> float:
    return math.sqrt(float(np.square(values).mean())) if values.size else 0.0


def _capped(plain: Plain, rms: float, largest: float) -> Plain:
    return (
        replace(plain, largest=min(plain.largest, largest))
        if plain.rms <= rms
        else Plain(rms, min(plain.largest, largest))
    )


def _larger(*plains: Plain) -> Plain:
    return Plain(*(max(figures) for figures in zip(*map(astuple, plains), strict=True)))
