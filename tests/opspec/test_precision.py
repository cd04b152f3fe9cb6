import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opspec.precision import Element, Plain, compare

FLT_MAX = float(np.finfo(np.float32).max)


def judge(output, golden, plain=None, dtype=np.float32):
    """Without `plain`, the plain computation is the golden, rounded."""
    golden = np.array(golden, float)
    with np.errstate(over="ignore"):
        output, plain = (np.array(each).astype(dtype) for each in (output, golden if plain is None else plain))
    return compare(output, golden, lambda: Plain.measured(plain, golden))


@pytest.mark.parametrize(
    ("dtype", "threshold"), [(np.float32, 2**-13), (np.float16, 2**-10), (ml_dtypes.bfloat16, 2**-7)]
)
def test_bar_1_limits_the_mean_and_the_maximum(dtype, threshold):
    def bar(errors):
        return judge(1 + np.array(errors) * threshold, np.ones(20), dtype=dtype).bar

    assert bar([1] * 19 + [0]) == bar([9] + [0] * 19) == "bar 1"
    assert bar([2] * 11 + [0] * 9) is bar([11] + [0] * 19) is None


@pytest.mark.parametrize("value", [1e-6, 1e-3], ids=["small", "cancelled"])
@pytest.mark.parametrize(
    ("misses", "plain_misses", "passes"), [(2, 0, True), (3, 0, False), (6, 3, True), (7, 3, False)]
)
def test_misses_near_zero_may_be_twice_the_plain_computations(value, misses, plain_misses, passes):
    golden = np.array([value] * 10 + [1.0] * 10)
    output, plain = golden.copy(), golden.copy()
    output[:misses] *= 2
    plain[:plain_misses] *= 1.01
    assert judge(output, golden, plain).bar == ("bar 1" if passes else None)


def test_a_small_golden_does_not_excuse_a_large_output():
    assert judge([500, 1, 1], [0, 1, 1]).worst == Element((0,), 500, 0)


@pytest.mark.parametrize(
    ("errors", "bar"),
    [([1.4] * 100, "bar 2"), ([1.6] * 100, None), ([2.9] + [1] * 99, "bar 2"), ([3.1] + [1] * 99, None)],
)
def test_bar_2_limits_the_rms_and_the_largest_error(errors, bar):
    assert judge(1 + 0.01 * np.array(errors), np.ones(100), np.full(100, 1.01)).bar == bar


@pytest.mark.parametrize("golden", [1.0, 1e-3], ids=["bar 2", "cancellation"])
def test_a_wrong_reference_cannot_widen_a_bar(golden):
    right = np.full(100, golden)
    output = (right * (1 + 1e-6)).astype(np.float32)
    assert not compare(output, right * 1.05, lambda: Plain.measured(output, right)).passed


def test_an_overflow_in_the_plain_computation_cannot_widen_a_bar():
    assert not judge([1, 2], [1, 1], [np.inf, 1]).passed


def test_special_values_match_by_position_after_rounding():
    golden = [np.nan, np.inf, -1e6, 1.0]
    assert judge([np.nan, np.inf, -np.inf, 1], golden, dtype=np.float16).bar == "exact"
    for position, wrong in enumerate([0, -np.inf, -65504, np.nan]):
        output = [np.nan, np.inf, -np.inf, 1]
        output[position] = wrong
        assert judge(output, golden, dtype=np.float16).worst.index == (position,)


@pytest.mark.filterwarnings("error")
def test_masked_rows_neither_overflow_nor_hide_errors():
    golden = [FLT_MAX] * 999 + [1.0]
    assert judge(golden, golden).passed
    assert judge([FLT_MAX] * 999 + [1.0005], golden).worst.index == (999,)
    assert judge([-FLT_MAX, *golden[1:]], golden).worst.index == (0,)
    assert judge([FLT_MAX * (1 - 1e-6), *golden[1:]], golden).worst.index == (0,)
    assert judge([FLT_MAX] * 1000, golden).worst.index == (999,)


def test_integers_are_exact():
    golden = np.array([[5, 2**60]])
    assert compare(golden.copy(), golden, None).bar == "exact"
    assert compare(golden + np.array([0, 1]), golden, None).worst == Element((0, 1), 2**60 + 1, 2**60)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    st.sampled_from([np.float16, ml_dtypes.bfloat16, np.float32]), st.integers(1, 50_000), st.integers(-6, 3), st.data()
)
def test_rounding_passes_and_one_wrong_element_is_found(dtype, rows, exponent, data):
    golden = np.random.default_rng(rows).standard_normal((rows, 3)) * 10.0**exponent
    assert judge(golden, golden, dtype=dtype).passed
    index = (data.draw(st.integers(0, rows - 1)), data.draw(st.integers(0, 2)))
    output = golden.copy()
    output[index] += 1 + 10.0**exponent
    assert judge(output, golden, dtype=dtype).worst.index == index
