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
from opspec.precision import LARGEST_RATIO, STANDARDS, Plain
from opspec.user.evaluation import Evaluation, Results, Slot
from portio.errors import InputError

# fp32 has 24 bits. The three left over cover another formula, and a polynomial for exp, erf or tanh.
_FP32_BITS = 21
_BITS = {"float16": 11, "bfloat16": 8}
# Where the reference computes in fp32 and a kernel in 16 bits, the kernel may have this many times the error.
_HALF_STEPS = 3
# A run as written that is off by more than this share of the golden has broken down, and would excuse anything.
_BROKEN = 1 / 8
# Below this many elements, the golden's own size says little of what was cancelled to reach it.
_FEW = 256
# The model is run until its RMS is known to one part in _STEADY, or until the runs have done this much work.
_LEAST_RUNS, _MOST_RUNS, _STEADY, _POOLED_WORK = 3, 32, 30, 1 << 26
# One run's RMS may lie this many of its standard deviations above the mean.
_STRAYS = 4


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

    def modelled(bits: int) -> tuple[Plain, bool]:
        """The error with steps of `bits`, and whether the model reached the result."""
        most = min(_MOST_RUNS, max(2, _POOLED_WORK // max(evaluation.golden.notes.get("work", 1), 1)))
        errors: list[Array] = []
        reached = False
        while len(errors) < most and not _is_steady(errors):
            try:
                run = taken(evaluation.disturbed(bits=bits, seed=len(errors))) if evaluation.is_traced else golden
            except InputError:
                run = golden  # The reference may assert what only exact steps give.
            reached = reached or not np.array_equal(run, golden, equal_nan=True)
            errors.append(_errors(run, golden, dtype, bits, len(errors)))
        return _pooled(errors, golden, dtype), reached

    plain = floor = _larger(modelled(_FP32_BITS)[0], Plain.measured(rounded(golden), golden))
    written = Plain.measured(rounded(taken(evaluation.written)), golden)
    sizes = np.abs(golden[np.isfinite(rounded(golden).astype(np.float64))])
    largest = float(sizes.max(initial=0))
    if halves := [values.dtype.name for values in evaluation.feed.floats() if values.itemsize == 2]:
        half = min(halves, key=_BITS.__getitem__)
        stepwise, reached = modelled(_BITS[half])
        # torch sums in fp32 by itself, and its fused functions hide steps from the model.
        is_faithful = evaluation.golden.notes.get("in_torch") and written.rms < _BROKEN * _rms(sizes)
        if reached and not is_faithful:
            written = _capped(written, stepwise.rms, stepwise.largest)
        if golden.size >= _FEW:
            written = _capped(written, _BROKEN * _rms(sizes), largest)
            stepwise = _capped(stepwise, _HALF_STEPS * floor.rms, _HALF_STEPS * floor.largest)
        plain = _larger(floor, stepwise)
    plain = _larger(plain, written)
    if evaluation.reference.bench:
        return plain
    # In an output such as a softmax's, every element is near zero, and bar 1 would set them all aside.
    standard, size = STANDARDS[dtype], _rms(sizes)
    return replace(
        plain,
        ceiling=max(10 * standard.threshold * largest, LARGEST_RATIO * plain.largest),
        rms_ceiling=standard.threshold * size if size < standard.small_value else math.inf,
    )


def _errors(run: Array, golden: Array, dtype: str, bits: int, seed: int) -> Array:
    """A run's errors, with that of the output's own rounding where the run's last step does not hold it."""
    last_bits = _BITS.get(dtype, _FP32_BITS)
    with np.errstate(all="ignore"):
        last = np.ldexp(np.random.default_rng([seed, 1]).random(golden.shape) - 0.5, np.frexp(golden)[1] - last_bits)
        errors = run - golden + np.where((golden != 0) & ((run == golden) | (last_bits < bits)), last, 0)
        is_finite = np.isfinite(run) & np.isfinite(golden.astype(numpy_dtype(dtype)).astype(np.float64))
    return np.where(is_finite, errors, 0)


def _stray(errors: list[Array]) -> float:
    """How far the RMS of one run strays, as a share of it. Few elements stray, and so do many that share one sum."""
    scale = max(float(np.abs(each).max(initial=0)) for each in errors)
    if not scale:
        return 0
    squares = sum(np.square(each / scale) for each in errors)
    by_elements = math.sqrt(float(np.square(squares).sum()) / 2) / float(np.sum(squares))
    each_run = [_rms(each / scale) for each in errors]
    return max(by_elements, float(np.std(each_run) / np.mean(each_run)))


def _is_steady(errors: list[Array]) -> bool:
    return len(errors) >= _LEAST_RUNS and _stray(errors) * _STEADY < math.sqrt(len(errors))


def _pooled(errors: list[Array], golden: Array, dtype: str) -> Plain:
    runs = [Plain.measured(golden + each, golden, dtype) for each in errors]
    return Plain(
        rms=_rms(np.array([run.rms for run in runs])) * (1 + _STRAYS * _stray(errors)),
        largest=max(run.largest for run in runs),
        small_misses=math.ceil(np.mean([run.small_misses for run in runs])),
        cancellation_misses=math.ceil(np.mean([run.cancellation_misses for run in runs])),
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
