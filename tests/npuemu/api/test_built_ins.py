from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.xdist_group("built_ins")

VECTOR, CUBE = "api/built_ins_vector.asc", "api/built_ins_cube.asc"
RNG = np.random.default_rng(9)
X, Y = IN = (RNG.integers(1, 40, (2, 256)) * RNG.choice([-0.25, 0.25], (2, 256))).astype(np.float32)
A, B = RNG.integers(-4, 5, (2, 32, 48)).astype(np.float16)
BIAS = RNG.integers(-9, 9, 32).astype(np.float32)
TOP = np.argsort(-X[:32], kind="stable")

EXPECTED = {
    "vadd": X + Y,
    "vsub": X - Y,
    "vmul": X * Y,
    "vdiv": X / Y,
    "vmax": np.maximum(X, Y),
    "vmin": np.minimum(X, Y),
    "vmla": X * Y + 0.5,
    "vmadd": X * 0.5 + Y,
    "vsubrelu": np.maximum(X - Y, 0),
    "vabs": abs(X),
    "vexp": np.exp(X),
    "vrelu": np.maximum(X, 0),
    "vrec": 1 / X,
    "vadds": X + 2,
    "vmuls": X * 2,
    "vmins": np.minimum(X, 2),
    "vaxpy": X * 2 + 0.5,
    "vlrelu": np.where(X < 0, 2 * X, X),
    "vconv_f322s32r": np.rint(X).astype(np.int32),
    "vconv_f322s32f": np.floor(X).astype(np.int32),
    "vconv_f322s32c": np.ceil(X).astype(np.int32),
    "vconv_f322s32a": np.trunc(X + np.copysign(0.5, X)).astype(np.int32),
    "vconv_f322s32z": X.astype(np.int32),
    "strides": (X.reshape(2, 16, 8)[:, ::2] - Y[:16].reshape(2, 1, 8)).ravel(),
    "bit_mask": np.where(np.arange(256) % 2, 0.5, abs(X)).astype(np.float32),
    "counter": np.where(np.arange(256) < 70, abs(X), 0.5).astype(np.float32),
    "vcadd": X.reshape(4, 64).sum(1),
    "vcmax": X.reshape(4, 64).max(1),
    "vcgmin": X.reshape(32, 8).min(1),
    "vbrcb": X[:32].repeat(8),
    "vtranspose": X[:128].view(np.uint16).reshape(16, 16).T.ravel(),
    "through_half": X,
    "vsel": np.minimum(X, Y)[:64],
    "vgather": X[3:67][::-1],
    "vbitsort": np.stack([X[TOP].view(np.int32), 4 * (63 - TOP)], 1).astype(np.int32).ravel(),
    "scalars": np.float32([56, 3, 3, abs(X[0])]),
    "by_address": 3 * Y,
    "padded": np.float32([0, *X[:5], 0, 0, 0, *X[6:11], 0, 0]),
    "atomic": np.full(256, 1.5, np.float32),
}


def vector(kernels, choice):
    return kernels(VECTOR, choice, target="a3", out=np.ones(256, np.float32), **{"in": IN})


def cube(kernels, target, choice):
    return kernels(CUBE, choice, target=target, a=A, b=B, bias=BIAS, c=np.zeros((32, 32), np.float32))


def errors(outcome, source):
    """Each error's rule, and the text of its line."""
    lines = (Path(__file__).parents[1] / source).read_text().splitlines()
    return [(each.rule, lines[each.line - 1]) for each in outcome.verdict.findings if each.severity == "error"]


@pytest.mark.parametrize("choice", EXPECTED)
def test_vector_results(kernels, choice):
    expected = EXPECTED[choice]
    np.testing.assert_allclose(vector(kernels, choice)["out"].view(expected.dtype)[: len(expected)], expected, 1e-6)


@pytest.mark.parametrize(
    ("choice", "rule", "text"),
    [
        ("no_flag", "RACE", "vrelu(out, y"),
        ("misaligned", "MISALIGNED", "out + 1"),
        ("past_ub", "OUT_OF_BOUNDS", "192 * 1024"),
        ("unwritten", "UNINITIALIZED", "vabs(out, spare"),
        ("wrong_type", "UNSUPPORTED_ON_TARGET", "vexp(as<int32_t>"),
    ],
)
def test_vector_faults(kernels, choice, rule, text):
    found, line = errors(vector(kernels, choice), VECTOR)[0]
    assert (found, text in line) == (rule, True)


def test_a_mode_that_is_left_out_is_named(kernels):
    verdict = vector(kernels, "accumulator").verdict
    assert (verdict.findings, [gap.check for gap in verdict.not_checked]) == ((), ["vcadd"])


@pytest.mark.parametrize(
    ("target", "choice"),
    [("a3", "plain"), ("a3", "bias"), ("a3", "packed_bias"), ("a3", "bursts"), ("a5", "plain"), ("a5", "bias")],
)
def test_products(kernels, target, choice):
    product = A.astype(np.float32) @ B.T + BIAS * ("bias" in choice)
    np.testing.assert_array_equal(cube(kernels, target, choice)["c"], 2 * product)


@pytest.mark.parametrize(
    ("target", "choice", "rule", "text"),
    [
        ("a3", "no_flag", "RACE", "mad(sums"),
        ("a5", "no_flag", "RACE", "mad(sums"),
        ("a3", "never_set", "DEADLOCK", "wait_flag_dev"),
        ("a3", "a5_mode", "UNSUPPORTED_ON_TARGET", "QF322F32_PRE"),
        ("a5", "in_memory", "UNSUPPORTED_ON_TARGET", "vadd"),
    ],
)
def test_cube_faults(kernels, target, choice, rule, text):
    found, line = errors(cube(kernels, target, choice), CUBE)[0]
    assert (found, text in line) == (rule, True)


def test_a5_copies_by_strides_in_bytes(kernels):
    expected = (A.astype(np.float32) @ B.T) * np.where(np.arange(32) < 5, 2, 1)
    np.testing.assert_array_equal(cube(kernels, "a5", "narrow")["c"], expected)


def test_the_run_goes_on_past_a_result_that_was_never_given_memory(kernels):
    outcome = cube(kernels, "a3", "no_memory")
    assert [rule for rule, _ in errors(outcome, CUBE)] == ["UNINITIALIZED"]
    np.testing.assert_array_equal(outcome.arrays["c"], 2 * (A.astype(np.float32) @ B.T))
