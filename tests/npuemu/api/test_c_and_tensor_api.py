"""The C API and the tensor API against NumPy, and the faults that they must find."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

pytestmark = pytest.mark.xdist_group("c_api")
each_target = pytest.mark.parametrize("target", ["a3", "a5"])

UNTOUCHED = 0.5
LANES = np.arange(64)


def draw(*shape, seed=0):
    """Quarters, whose sums and products are exact."""
    return np.random.default_rng(seed).integers(-20, 21, shape).astype("f4") / 4


GIVEN = draw(32, 64)
A, B, BIAS, C = draw(30, 80, seed=1), draw(80, 40, seed=2), draw(40, seed=3), draw(30, 40, seed=4)


def run_c(kernels, target, name, given=GIVEN):
    return kernels("api/c_api.asc", name, target=target, given=given, result=np.full_like(GIVEN, UNTOUCHED))


def run_tensor(kernels, name, a=A):
    return kernels("api/tensor_api.asc", name, a=a.astype("f2"), b=B.astype("f2"), bias=BIAS, c=C)


def assert_found(outcome, source, name, rule, words):
    """The first finding is this error, on a line that plants the fault `name`."""
    finding = outcome.verdict.findings[0]
    assert (finding.rule, finding.severity, Path(finding.file).name) == (rule, "error", source)
    assert words in finding.message
    assert f'name == "{name}"' in Path(__file__).with_name(source).read_text().splitlines()[finding.line - 1]


def padded(values, before=0):
    return np.pad(np.atleast_1d(values), (before, 64 - before - np.size(values)), constant_values=UNTOUCHED)


def test_calls_on_memory_with_a_count_and_with_strides(kernels):
    a, b = GIVEN[:2]
    expected = [np.where(LANES < 40, a - b, UNTOUCHED) + 2 * a, padded(a[:40].sum()), np.minimum(a, b)]
    expected += [padded(3 * a.reshape(4, 16)[:, :8].reshape(-1)), a, padded(b[:36])]
    assert_array_equal(run_c(kernels, "a3", "arithmetic")["result"][:6], expected)


def test_calls_on_registers_zero_the_lanes_that_their_mask_leaves_out(kernels):
    a, b = GIVEN[:2]
    difference = np.where(LANES < 40, a - b, 0)
    expected = [difference, np.where(LANES % 3 == 0, difference + 2 * a, UNTOUCHED), np.minimum(a, b)]
    expected += [padded(a[:40].sum()), padded(a[3:13], 1), GIVEN[:2].reshape(-1)[1::2]]
    assert_array_equal(run_c(kernels, "a5", "arithmetic")["result"][:6], expected)


@each_target
def test_a_conversions_name_gives_its_rounding_and_its_place(kernels, target):
    result, a = run_c(kernels, target, "casts")["result"], GIVEN[0]
    assert_array_equal(result[:3].view("i4"), [np.rint(a), np.floor(a), np.trunc(a)])
    halves = result[3].view("f2")
    assert_array_equal(halves[:64] if target == "a3" else halves[1::2], a)


def test_an_address_register_follows_the_loops_around_it(kernels):
    assert_array_equal(run_c(kernels, "a5", "turns")["result"][:6], GIVEN[[0, 3, 1, 4, 2, 5]])


@each_target
def test_padded_bursts_are_spaced_by_gaps_on_a3_and_by_strides_on_a5(kernels, target):
    expected = np.full((4, 16), UNTOUCHED)
    expected[:3, :8] = np.pad(GIVEN[0, :36].reshape(3, 12)[:, :5], ((0, 0), (1, 2)), constant_values=-1)
    assert_array_equal(run_c(kernels, target, "bursts")["result"][0], expected.reshape(-1))


def test_a_gap_in_place_of_a_stride_is_warned_of(kernels):
    outcome = run_c(kernels, "a5", "same_place")
    assert [(each.severity, "start to start" in each.message) for each in outcome.verdict.findings] == [
        ("warning", True)
    ]
    assert_array_equal(outcome.arrays["result"][0], padded(GIVEN[0, 32:40]))


def test_an_atomic_copy(kernels):
    assert_array_equal(run_c(kernels, "a5", "atomic")["result"], np.maximum(GIVEN, UNTOUCHED))


@each_target
def test_a_product_from_loads_to_relu(kernels, target):
    both = draw(2, 32, 48)
    result = run_c(kernels, target, "cube", both.astype("f2"))["result"]
    assert_array_equal(result[:16].reshape(32, 32), np.maximum(both[0] @ both[1].T, 0))


@each_target
@pytest.mark.parametrize(
    ("name", "rule", "words"),
    [
        ("swapped", "UNSUPPORTED_ON_TARGET", "must point into"),
        ("overrun", "OUT_OF_BOUNDS", "asc_copy_gm2ub"),
        ("past_end", "OUT_OF_BOUNDS", "An array of 8192 bytes ends there"),
        ("early", "RACE", "asc_copy_ub2gm"),
        ("off_block", "MISALIGNED", "asc_"),
        ("forbidden", "OUT_OF_BOUNDS", "from 1 to"),
        ("cube_early", "RACE", "asc_copy_l12l0"),
        ("cube_swapped", "UNSUPPORTED_ON_TARGET", "must point into L0"),
        ("cube_flag", "OUT_OF_BOUNDS", "asc_mmad"),
    ],
)
def test_a_fault_in_a_c_call_is_found_at_its_line(kernels, target, name, rule, words):
    assert_found(run_c(kernels, target, name), "c_api.asc", name, rule, words)


def test_a_missing_barrier_in_a_vector_function_is_named_as_the_c_api_names_it(kernels):
    assert_found(run_c(kernels, "a5", "reload"), "c_api.asc", "reload", "RACE", "asc_mem_bar(VST_VLD)")


@pytest.mark.parametrize(("target", "words"), [("a3", "padding on the way out"), ("a5", "ASC_LOCK_NON_BLOCK")])
def test_a_form_that_is_not_modelled_is_unchecked_by_name(kernels, target, words):
    verdict = run_c(kernels, target, "left_out").verdict
    assert verdict.findings == ()
    assert words in verdict.not_checked[0].reason


def test_a_product_of_sliced_tensors_with_a_bias(kernels):
    expected = A @ B + BIAS
    assert_array_equal(run_tensor(kernels, "by_rows")["c"], expected)
    assert_array_equal(run_tensor(kernels, "relu")["c"], np.maximum(expected, 0))
    assert_array_equal(run_tensor(kernels, "by_columns", A.T)["c"].reshape(40, 30), expected.T)


def test_a_slice_ends_at_its_tensors_edge(kernels):
    expected = C.copy()
    expected[1:6, 2:13] = C[-5:, -11:]
    assert_array_equal(run_tensor(kernels, "window")["c"], expected)


def test_an_atomic_call_serves_a_core_and_a_thread(kernels):
    assert_array_equal((run_tensor(kernels, "window")["bias"] - BIAS)[[0, 32]], [2 * 100, 4 * 1 + 4 * 2])


def test_threads_that_wait_for_their_cores_scalar_code_are_unchecked_and_no_deadlock(kernels):
    verdict = run_tensor(kernels, "handshake").verdict
    assert verdict.findings == ()
    assert "scalar code goes on" in verdict.not_checked[0].reason


@pytest.mark.parametrize(
    ("name", "rule", "words"),
    [
        ("path", "UNSUPPORTED_ON_TARGET", "dst must point into L0A"),
        ("pattern", "UNSUPPORTED_ON_TARGET", "does not copy ND into DN"),
        ("c0", "UNSUPPORTED_ON_TARGET", "has a C0 of 16"),
        ("types", "UNSUPPORTED_ON_TARGET", "do not copy float into half"),
        ("operands", "UNSUPPORTED_ON_TARGET", "fm is ZN, and must be NZ"),
        ("early", "RACE", "Te::Copy"),
    ],
)
def test_a_fault_in_a_tensor_call_is_found_at_its_line(kernels, name, rule, words):
    assert_found(run_tensor(kernels, name), "tensor_api.asc", name, rule, words)
