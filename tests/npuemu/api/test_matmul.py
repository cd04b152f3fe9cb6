"""High-level Matmul against NumPy. Inputs are small whole numbers, so every sum is exact."""

import json
import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from tests.orchestrator.command import Port

pytestmark = pytest.mark.xdist_group("matmul")
both_targets = pytest.mark.parametrize("target", ["a5", "a3"])
HERE = Path(__file__).parent

ALL, BY_BLOCK, IN_SEQUENCE, TWICE, ATOMIC, BATCH, IN_L0C = range(7)
REQUEST = dict.fromkeys(("m", "n", "k", "trans_a", "trans_b", "bias", "factors", "how"), 0)
REQUEST |= {"cores": 1, "base_m": 32, "base_n": 32, "order": 0, "hf32": 0, "batch_a": 1, "batch_b": 1}
FIELDS = {"baseM": 8, "baseN": 9, "baseK": 10, "depthA1": 11, "depthB1": 12, "stepM": 13, "stepN": 14, "isBias": 15}
FIELDS |= {"iterateOrder": 17, "stepKa": 26, "stepKb": 27, "dbL0C": 32, "mxTypePara": 49}
HOST_TYPES = {
    "float32": 0,
    "float16": 1,
    "bfloat16": 27,
    "int8": 2,
    "int4": 29,
    "float8_e4m3fn": 35,
    "float4_e2m1fn": 37,
}
SHORT_K = {"baseK": 32, "stepKa": 2, "stepKb": 2, "depthA1": 4, "depthB1": 4}
HALF, BF16 = np.float16, ml_dtypes.bfloat16


def whole(shape, dtype, seed=0):
    return np.random.default_rng([seed, *shape]).integers(-3, 4, shape).astype(np.float32).astype(dtype)


def pair(m, n, k, dtype=HALF):
    a, b = whole((m, k), dtype), whole((k, n), dtype, 1)
    return a, b, a.astype(np.float64) @ b.astype(np.float64)


def packed(array):
    array = np.ascontiguousarray(array)
    if array.dtype.name not in ("int4", "float4_e2m1fn"):
        return array
    nibbles = array.view(np.uint8).reshape(-1, 2) & 15
    return nibbles[:, 0] | nibbles[:, 1] << 4


def as_nz(matrix, width=16):
    return matrix.reshape(len(matrix), -1, width).transpose(1, 0, 2)


@pytest.fixture
def multiply(kernels):
    """A and B are given as they are stored, unless the request transposes them. Other arrays are files of that name."""

    def run(name, a, b, c, target="a5", tiling=None, shape=None, **given):
        request = REQUEST | {key: value for key, value in given.items() if isinstance(value, int)}
        request["m"], request["k"], request["n"] = shape or (*a.shape[-2:], b.shape[-1])
        files = dict.fromkeys(("bias", "factors", "scale_a", "scale_b"), np.zeros(1))
        files |= {key: value for key, value in given.items() if isinstance(value, np.ndarray)}
        request["bias"] = "bias" in given
        request["factors"] = min(given["factors"].size, 2) if "factors" in given else 0
        files["a"] = packed(a.swapaxes(-1, -2) if request["trans_a"] else a)
        files["b"] = packed(b.swapaxes(-1, -2) if request["trans_b"] else b)
        files["request"] = np.array(list(request.values()), np.int32)
        files["edits"] = np.array([(FIELDS[key], value) for key, value in (tiling or {}).items()], np.int32)
        return kernels("api/matmul.asc", name, HOST_TYPES[a.dtype.name], target=target, c=c, **files)

    return run


@both_targets
@pytest.mark.parametrize(("trans_a", "trans_b"), [(0, 0), (0, 1), (1, 0), (1, 1)])
@pytest.mark.parametrize(
    ("name", "dtype", "bias_type", "c_type"),
    [
        ("half", HALF, np.float32, np.float32),
        ("mdl", BF16, HALF, HALF),
        ("float", np.float32, np.float32, np.float32),
        ("int8", np.int8, np.int32, np.int32),
    ],
)
def test_ragged_products_with_a_bias(multiply, target, trans_a, trans_b, name, dtype, bias_type, c_type):
    a, b, product = pair(45, 77, 150, dtype)
    bias, c = whole((77,), bias_type), np.zeros((45, 77), c_type)
    outcome = multiply(name, a, b, c, target, SHORT_K, bias=bias, trans_a=trans_a, trans_b=trans_b, how=trans_a)
    np.testing.assert_array_equal(outcome["c"], product + bias)


@both_targets
@pytest.mark.parametrize(("m", "n", "k", "cores"), [(1, 1, 1, 4), (700, 530, 90, 24), (17, 1100, 600, 7)])
def test_the_hosts_own_tiling_covers_the_matrix(multiply, target, m, n, k, cores):
    a, b, product = pair(m, n, k, BF16)
    outcome = multiply("mdl", a, b, np.zeros((m, n), HALF), target, cores=cores, base_m=-1, base_n=-1)
    np.testing.assert_array_equal(outcome["c"], product)


def test_a_base_block_that_l0c_cannot_hold_has_no_tiling(multiply):
    a, b, _ = pair(512, 256, 16)
    assert multiply("half", a, b, np.zeros(1), base_m=512, base_n=256).status == 7


@pytest.mark.parametrize(
    ("order", "tiling", "blocks"),
    [
        (0, {}, [(0, 0), (1, 0), (0, 1), (1, 1), (0, 2), (1, 2)]),
        (1, {}, [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2)]),
        (0, {"stepN": 2, "dbL0C": 2}, [(0, 0), (0, 1), (1, 0), (1, 1), (0, 2), (1, 2)]),
    ],
)
def test_blocks_come_in_the_tilings_order(multiply, order, tiling, blocks):
    a, b, product = pair(64, 96, 16)
    outcome = multiply("half", a, b, np.zeros((6, 32, 32), np.float32), "a3", tiling, order=order, how=IN_SEQUENCE)
    np.testing.assert_array_equal(outcome["c"], [product.reshape(2, 32, 3, 32)[row, :, at] for row, at in blocks])


@both_targets
def test_formats(multiply, target):
    a, b, product = pair(48, 80, 64)
    c, shape = np.zeros(48 * 80, np.float32), (48, 64, 80)
    outcome = multiply("nz", as_nz(a), as_nz(b), c, target, SHORT_K, shape)
    np.testing.assert_array_equal(outcome["c"], as_nz(product).ravel())
    np.testing.assert_array_equal(multiply("split", a, b, c, target)["c"], as_nz(product, 8).ravel())
    row = multiply("aligned", a[:1], b[:, :77], np.ones(80, np.float32), target)["c"]
    np.testing.assert_array_equal(row, [*product[0, :77], 0, 0, 0])
    np.testing.assert_array_equal(multiply("scalar", a[:1], b, c[:80], target)["c"], 2 * b.sum(0))


def test_column_major_is_for_a5(multiply):
    a, b, product = pair(45, 77, 50)
    arguments = ("columns", a.T, b.T, np.zeros((77, 45), np.float32))
    np.testing.assert_array_equal(multiply(*arguments, shape=(45, 50, 77))["c"], product.T)
    assert multiply(*arguments, "a3", shape=(45, 50, 77)).verdict.findings[0].rule == "UNSUPPORTED_ON_TARGET"


@both_targets
@pytest.mark.parametrize("count", [1, 40])
def test_factors_dequantise(multiply, target, count):
    a, b, product = pair(20, 40, 70, np.int8)
    factors = (2.0 ** whole((count,), np.float32)).astype(np.float32)
    words = factors.view(np.uint32).astype(np.uint64)
    outcome = multiply("dequantised", a, b, np.zeros((20, 40), HALF), target, factors=words)
    np.testing.assert_array_equal(outcome["c"], product * factors)


def test_sums_across_calls(multiply):
    a, b, product = pair(32, 32, 96)
    ones = np.ones((32, 32), np.float32)
    np.testing.assert_array_equal(multiply("half", a, b, ones, how=ATOMIC)["c"], product + 1)
    np.testing.assert_array_equal(multiply("half", a, b, ones, how=TWICE)["c"], 2 * product)
    np.testing.assert_array_equal(multiply("l0c", a, b, ones, "a3", how=IN_L0C)["c"], product)
    parts = multiply("partial", a, b, np.zeros((3, 32, 32), np.float32), "a5", SHORT_K, how=IN_SEQUENCE)["c"]
    np.testing.assert_array_equal(parts, [a[:, k : k + 32] @ b[k : k + 32] for k in (0, 32, 64)])


def test_hf32_drops_low_bits(multiply):
    a, b, c = np.full((16, 16), 1 + 2**-14, np.float32), np.eye(16, dtype=np.float32), np.zeros((16, 16), np.float32)
    assert [multiply("float", a, b, c, hf32=on)["c"][0, 0] for on in (0, 1)] == [1 + 2**-14, 1]


def test_constants_policies_and_callbacks(multiply):
    a, b, product = pair(40, 72, 200)
    c = np.zeros((40, 72), np.float32)
    np.testing.assert_array_equal(multiply("constant", a, b, c, tiling={"baseK": 0})["c"], product)
    rows, columns = np.indices(c.shape) // 32
    np.testing.assert_array_equal(multiply("upper", a, b, c)["c"], product * (rows <= columns))
    outcome = multiply("callbacks", a[:, :48], b[:32], c, shape=(40, 32, 72), base_m=16)
    np.testing.assert_array_equal(outcome["c"], np.maximum(a[:, :32] @ b[:32], 0))


@both_targets
def test_batches_broadcast(multiply, target):
    a, b, bias = whole((4, 20, 24), HALF), whole((2, 24, 40), HALF), whole((4, 40), np.float32)
    outcome = multiply(
        "normal", a, b, np.zeros((4, 20, 40), np.float32), target, how=BATCH, batch_a=4, batch_b=2, bias=bias
    )
    np.testing.assert_array_equal(outcome["c"], a @ b.repeat(2, 0) + bias[:, None])
    c = np.zeros((20, 4, 40), np.float32)
    outcome = multiply("bsngd", a.swapaxes(0, 1), b[0], c, target, None, (20, 24, 40), how=BATCH, batch_a=4, trans_b=1)
    np.testing.assert_array_equal(outcome["c"], (a @ b[0]).swapaxes(0, 1))


@pytest.mark.parametrize("transposed", [0, 1])
@pytest.mark.parametrize(
    ("name", "dtype", "chunks"),
    [
        ("mx8", ml_dtypes.float8_e4m3fn, {}),
        (
            "mx8",
            ml_dtypes.float8_e4m3fn,
            {"stepKa": 1, "stepKb": 1, "depthA1": 2, "depthB1": 2, "mxTypePara": 0x01010302},
        ),
        ("mx4", ml_dtypes.float4_e2m1fn, {}),
    ],
)
def test_mx_scales(multiply, name, dtype, chunks, transposed):
    a, b, _ = pair(70, 130, 170, dtype)
    powers = whole((70, 3, 2), np.int64), whole((130, 3, 2), np.int64)
    of_a, of_b = (2.0 ** each.reshape(-1, 6).repeat(32, 1)[:, :170] for each in powers)
    scale_a, scale_b = ((each + 127).astype(np.uint8) for each in powers)
    scales = {"scale_a": scale_a.swapaxes(0, transposed), "scale_b": scale_b.swapaxes(0, 1 - transposed)}
    c, short = np.zeros((70, 130), np.float32), SHORT_K | {"baseK": 64} | chunks
    outcome = multiply(
        name, a, b, c, "a5", short, trans_a=transposed, trans_b=transposed, base_m=64, base_n=64, **scales
    )
    np.testing.assert_array_equal(outcome["c"], (a.astype(float) * of_a) @ (b.astype(float) * of_b.T))


@pytest.mark.parametrize("trans_b", [0, 1])
def test_a3_multiplies_int4(multiply, trans_b):
    a, b, product = pair(20, 70, 130, ml_dtypes.int4)
    outcome = multiply("int4", a, b, np.zeros((20, 70), np.int32), "a3", trans_b=trans_b, base_n=64)
    np.testing.assert_array_equal(outcome["c"], product)


def test_a3_multiplies_by_a_sparse_b(multiply):
    a, kept = whole((20, 128), np.int8), whole((64, 48), np.int8)
    # Of each four values the first kept one is number 0, and the second number 3.
    dense = np.zeros((32, 4, 48))
    dense[:, 0], dense[:, 3] = kept[::2], kept[1::2]
    index, c = np.full(48 * 16, 0b10001000, np.uint8), np.zeros((20, 48), np.int32)
    outcome = multiply("sparse", a, kept, c, "a3", shape=(20, 128, 48), trans_b=1, scale_b=index)
    np.testing.assert_array_equal(outcome["c"], a @ dense.reshape(128, 48))


@pytest.mark.parametrize(
    ("name", "dtype", "tiling", "more", "rule", "words"),
    [
        ("half", HALF, {"baseM": 24}, {}, "MISALIGNED", "baseM is 24"),
        ("half", HALF, {"baseK": 2048}, {}, "CAPACITY", "L0A holds"),
        ("half", HALF, {"baseM": 512, "baseN": 256, "baseK": 16}, {}, "CAPACITY", "of L0C"),
        ("half", HALF, {"depthA1": 100}, {}, "CAPACITY", "of L1"),
        ("half", HALF, {"iterateOrder": 2}, {}, "OUT_OF_BOUNDS", "iterateOrder"),
        ("half", HALF, {"isBias": 0}, {"bias": np.zeros(64, np.float32)}, "UNSUPPORTED_ON_TARGET", "isBias"),
        ("half", HALF, {}, {"bias": np.zeros(8, np.float32)}, "OUT_OF_BOUNDS", "global allocation"),
        ("half", HALF, {}, {"how": TWICE}, "OUT_OF_BOUNDS", "enPartialSum"),
        ("half", HALF, {}, {"how": BATCH}, "UNSUPPORTED_ON_TARGET", "LayoutMode"),
        ("normal", HALF, {}, {"how": BATCH, "batch_a": 3, "batch_b": 2}, "OUT_OF_BOUNDS", "must divide"),
        ("normal", HALF, {}, {"how": BATCH, "batch_a": 64}, "CAPACITY", "batchMode"),
        ("mdl", BF16, SHORT_K | {"depthA1": 3}, {}, "OUT_OF_BOUNDS", "depthA1 is 3"),
        ("mdl", BF16, SHORT_K | {"stepM": 2}, {}, "OUT_OF_BOUNDS", "stepM is 2"),
        ("dequantised", np.int8, {}, {}, "UNINITIALIZED", "SetQuantScalar"),
        ("untransposable", np.float32, {}, {"trans_a": 1}, "UNSUPPORTED_ON_TARGET", "ISTRANS"),
        ("int4", ml_dtypes.int4, {}, {}, "UNSUPPORTED_ON_TARGET", "no int4"),
    ],
)
def test_what_the_reference_forbids_is_a_finding(multiply, name, dtype, tiling, more, rule, words):
    a, b, _ = pair(64, 64, 128, dtype)
    finding = multiply(name, a, b, np.zeros((64, 64), np.float32), "a5", tiling, **more).verdict.findings[0]
    assert (finding.rule, finding.file, finding.severity) == (rule, "api/matmul.asc", "error")
    assert words in finding.message


def test_an_option_that_is_not_modelled_is_named(multiply):
    a, b, product = pair(16, 16, 16)
    verdict = multiply("shared_l0c", a, b, product).verdict
    assert verdict.findings == ()
    assert "isCO1Shared" in verdict.not_checked[0].reason


# A5 without an SSBuffer goes through the workspace, as A3 does. The review below takes that way.
CHANNELS = {"workspace": {"target": "a3"}, "ssbuf": {"defines": {"ENABLE_CV_COMM_VIA_SSBUF": "true"}}}


def mixed(kernels, channel, *arguments):
    a, b, product = pair(64, 256, 48)
    c = np.zeros((64, 256), np.float32)
    return kernels("api/matmul_mix.asc", *arguments, a=a, b=b, c=c, **CHANNELS[channel]), 2 * product


@pytest.mark.parametrize("channel", CHANNELS)
@pytest.mark.parametrize("way", ["all", "later", "blocks", "ahead", "ub", "l1", "batches", "shared", "dual"])
def test_vector_cores_have_the_cube_core_multiply(kernels, channel, way):
    outcome, expected = mixed(kernels, channel, way)
    np.testing.assert_array_equal(outcome["c"], expected)


@pytest.mark.parametrize(
    ("channel", "way", "fault"),
    [
        *((channel, "later", fault) for channel in CHANNELS for fault in ("no_wait", "late_input", "unreported")),
        ("workspace", "all", "flag_clash"),
        ("workspace", "all", "late_shape"),
        ("workspace", "all", "no_workspace"),
        ("workspace", "blocks", "whole_pitch"),
        ("workspace", "blocks", "interleaved"),
        ("ssbuf", "l1", "full_l1"),
    ],
)
def test_a_fault_in_a_mix_kernel_is_found_at_its_line(kernels, channel, way, fault):
    lines = enumerate((HERE / "matmul_mix.asc").read_text().splitlines(), 1)
    line, rule = next((number, mark[1]) for number, text in lines if (mark := re.search(rf"// {fault}: (\w+)", text)))
    findings = mixed(kernels, channel, way, fault)[0].verdict.findings
    places = {
        (each.rule, place.line) for each in findings if each.severity == "error" for place in (each, *each.related)
    }
    assert (rule, line) in places, findings


def test_an_operator_built_on_matmul_passes_every_gate(tmp_path):
    shapes = {"x": [256, 128], "w": [128, 64]}
    inputs = [{"name": name, "type": "tensor", "dtype": "float16", "shape": shape} for name, shape in shapes.items()]
    (tmp_path / "cases.jsonl").write_text(json.dumps({"name": "one", "inputs": inputs}))
    (tmp_path / "linear.py").write_text("def reference(x, w):\n    return (x @ w).clip(0)\n")
    flags = ("--op", "matmul", "--reference", "linear.py", "--cases", "cases.jsonl", "--json")
    result = Port(tmp_path)("review", HERE / "linear.asc", *flags).json
    assert (result["verdict"], result["findings"], set(result["gates"].values())) == ("passed", [], {"passed"})
