"""The basic vector calls against NumPy. Each runs on an image of UB in four parts: dst, two sources and a spare."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from kb.platform import find_platform
from npuemu.program import run_program
from portio.process import run_child

pytestmark = pytest.mark.xdist_group("vector")

PART = 4096
TYPES = [np.float32, np.float16, np.int16]
on_both = pytest.mark.parametrize("target", ["a3", "a5"])
on_floats = pytest.mark.parametrize("dtype", TYPES[:2])


def image(dtype):
    """Small multiples of a quarter, so that sums and products are exact in every type."""
    steps = np.random.default_rng(7).integers(-20, 21, (4, PART // np.dtype(dtype).itemsize))
    return (np.where(steps == 0, 21, steps) / (1 if dtype == np.int16 else 4)).astype(dtype)


def noise(dtype):
    return np.random.default_rng(8).standard_normal((4, PART // np.dtype(dtype).itemsize)).astype(dtype)


@pytest.fixture(scope="module")
def call(kernels):
    def run(name, ub, *numbers, target="a5"):
        return kernels("api/vector.asc", name, TYPES.index(ub.dtype), *numbers, target=target, ub=ub)["ub"]

    return run


# ---- Lane by lane ----

FORMULAS = {
    "Add": lambda d, a, b: a + b,
    "Sub": lambda d, a, b: a - b,
    "Mul": lambda d, a, b: a * b,
    "Div": lambda d, a, b: a / b,
    "Max": lambda d, a, b: np.maximum(a, b),
    "AddRelu": lambda d, a, b: np.maximum(a + b, 0),
    "SubRelu": lambda d, a, b: np.maximum(a - b, 0),
    "MulAddDst": lambda d, a, b: a * b + d,
    "FusedMulAdd": lambda d, a, b: a * d + b,
    "MulAddRelu": lambda d, a, b: np.maximum(a * d + b, 0),
    "Adds": lambda d, a, b: a + 3,
    "Muls": lambda d, a, b: a * 3,
    "Mins": lambda d, a, b: np.minimum(a, 3),
    "LeakyRelu": lambda d, a, b: np.where(a < 0, a * 3, a),
    "Axpy": lambda d, a, b: a * 3 + d,
    "Abs": lambda d, a, b: abs(a),
    "Relu": lambda d, a, b: np.maximum(a, 0),
    "Reciprocal": lambda d, a, b: 1 / a,
    "Duplicate": lambda d, a, b: np.full_like(d, 3),
    "CreateVecIndex": lambda d, a, b: 3 + np.arange(len(d)),
    "Neg": lambda d, a, b: -a,
    "AbsSub": lambda d, a, b: abs(a - b),
    "Subs": lambda d, a, b: 3 - a,
    "Subs from an element": lambda d, a, b: b[5] - a,
}
ON_INTEGERS = {"And": lambda d, a, b: a & b, "ShiftRight": lambda d, a, b: a >> 3, "Mul": FORMULAS["Mul"]}


@pytest.mark.parametrize(
    ("name", "dtype"), [(name, dtype) for dtype in TYPES for name in (ON_INTEGERS if dtype == np.int16 else FORMULAS)]
)
def test_a_count_changes_exactly_that_many_elements(call, name, dtype):
    ub = image(dtype)
    expected = ub.copy()
    expected[0, :301] = (FORMULAS | ON_INTEGERS)[name](*ub[:3])[:301]
    assert_array_equal(call(name, ub, 301), expected)


@on_both
def test_a_source_may_be_the_destination(call, target):
    ub = image(np.float32)
    assert_array_equal(call("Add in place", ub, 1024, target=target)[1], ub[1] + ub[2])


@pytest.mark.parametrize(
    ("name", "target", "keeps"), [("Exp", "a5", False), ("Exp with subnormals", "a5", True), ("Exp", "a3", True)]
)
def test_only_a5_flushes_subnormals_and_only_by_default(call, name, target, keeps):
    ub = image(np.float32)
    ub[1, 0] = -90
    expected = np.exp(ub[1, :64].astype(np.float64))
    expected[0] *= keeps
    assert_allclose(call(name, ub, 64, target=target)[0, :64], expected, rtol=1e-5)


def test_complex_numbers_multiply(call):
    ub = image(np.float32)
    _, a, b, _ = ub.view(np.complex64)
    assert_array_equal(call("complex product", ub, 50).view(np.complex64)[0, :50], (a * b)[:50])


def test_mull_gives_both_halves(call):
    ub = noise(np.float32)
    product = (ub[1].view(np.int32).astype(np.int64) * ub[2].view(np.int32))[:70]
    after = call("Mull", ub, 70).view(np.int32)
    assert_array_equal(np.stack([after[0, :70], after[3, :70]], 1), product.view(np.int32).reshape(70, 2))


# ---- Masks and strides ----


@pytest.mark.parametrize("form", ["lanes", "bits", "kept bits", "counter"])
@settings(max_examples=12)
@given(
    target=st.sampled_from(["a3", "a5"]),
    dtype=st.sampled_from(TYPES),
    bits=st.integers(1, 2**128 - 1),
    repeats=st.integers(1, 4),
    block_strides=st.tuples(st.integers(1, 3), st.integers(0, 3), st.integers(0, 3)),
    repeat_strides=st.tuples(*[st.integers(0, 30)] * 3),
)
def test_masks_and_strides_pick_the_same_elements(
    call, form, target, dtype, bits, repeats, block_strides, repeat_strides
):
    ub = image(dtype)
    block = 32 // ub.itemsize
    lanes = np.arange(8 * block)
    mask = {"lanes": bits % len(lanes) + 1, "counter": bits % (repeats * len(lanes)) + 1}.get(form, bits)
    expected = ub.copy()
    for repeat in range(repeats):
        if form in ("lanes", "counter"):
            active = lanes[lanes < mask - (form == "counter") * repeat * len(lanes)]
        else:
            active = lanes[[bool(mask >> int(lane) & 1) for lane in lanes]]
        dst, a, b = (
            (repeat * across + active // block * within) * block + active % block
            for within, across in zip(block_strides, repeat_strides, strict=True)
        )
        expected[0, dst] = ub[1, a] - ub[2, b]
    numbers = (mask % 2**64, mask >> 64, 1 if form == "counter" else repeats, *block_strides, *repeat_strides)
    assert_array_equal(call(form, ub, *numbers, target=target), expected)


@pytest.mark.parametrize(("target", "written"), [("a3", 64), ("a5", 4)])
def test_a_call_with_a_count_resets_the_mask_only_on_a3(call, target, written):
    ub = image(np.float32)
    after = call("after a count", ub, 0b1111, 0, 1, 1, 1, 1, 8, 8, 8, target=target)
    assert_array_equal(after[0], np.r_[(ub[1] - ub[2])[:written], ub[0, written:]])


# ---- Conversions ----

ROUNDINGS = {1: np.rint, 2: np.floor, 3: np.ceil, 4: lambda x: np.trunc(x + np.copysign(0.5, x)), 5: np.trunc}


@pytest.mark.parametrize("mode", ROUNDINGS)
def test_each_rounding_mode(call, mode):
    ub = image(np.float32)
    expected = ROUNDINGS[mode](ub[1, :200])
    assert_array_equal(call("float to int32", ub, 200, mode)[0].view(np.int32)[:200], expected)
    assert_array_equal(call("float to float", ub, 200, mode)[0, :200], expected)


@on_both
def test_narrowing_rounds_to_even_and_saturates(call, target):
    ub = noise(np.float32)
    after = call("float to half", ub, 999, 0, target=target)
    assert_array_equal(after[0].view(np.float16)[:999], ub[1, :999].astype(np.float16))
    ub = image(np.float16) * 50
    after = call("half to int8", ub, 300, 1, target=target)
    assert_array_equal(after[0].view(np.int8)[:300], np.rint(ub[1, :300]).clip(-128, 127))


def test_four_bit_results_share_bytes(call):
    ub = image(np.float16) * 2
    nibbles = np.floor(ub[1, :260]).clip(-8, 7).astype(np.int8) & 15
    expected = ub.copy()
    expected[0].view(np.int8)[:130] = nibbles[::2] | nibbles[1::2] << 4
    assert_array_equal(call("half to int4", ub, 260, 2).view(np.uint8), expected.view(np.uint8))


def test_the_wider_type_sets_the_lanes_of_a_repeat(call):
    ub = image(np.float16)
    expected = ub[0].view(np.float32)[:192].reshape(3, 64).copy()
    expected[:, :40] = ub[1, :192].reshape(3, 64)[:, :40]
    assert_array_equal(call("half to float, strided", ub)[0].view(np.float32)[:192], expected.ravel())


def test_fused_and_scaled_conversions(call):
    ub = image(np.float16)
    assert_array_equal(call("AddReluCast", ub, 99)[0].view(np.int8)[:99], np.rint(ub[1] + ub[2]).clip(0)[:99])
    ub = image(np.int16) * 20
    halves = call("CastDequant", ub, 48)[0].view(np.int8)[:96].reshape(3, 2, 16)
    assert_array_equal(halves[:, 1].ravel(), (ub[1, :48] // 2 - 3).clip(-128, 127))
    assert_array_equal(halves[:, 0], ub[0].view(np.int8)[:96].reshape(3, 2, 16)[:, 0])
    ub[1].view(np.int32)[:80] = whole = np.arange(80) * 3001
    assert_array_equal(call("int32 to half", ub, 80)[0].view(np.float16)[:80], (whole / 4).astype(np.float16))


# ---- Comparison and selection ----


@on_both
@pytest.mark.parametrize(
    ("mode", "holds"), list(enumerate([np.less, np.greater, np.equal, np.less_equal, np.greater_equal, np.not_equal]))
)
def test_compare_gives_a_bit_for_each_element(call, target, mode, holds):
    ub = image(np.float32)
    expected = ub.view(np.uint8).copy()
    expected[0, :24] = np.packbits(holds(ub[1], ub[2])[:192], bitorder="little")
    assert_array_equal(call("Compare", ub, 192, mode, target=target).view(np.uint8), expected)


@on_floats
@pytest.mark.parametrize("mode", [0, 2])
def test_select_reuses_its_bits_only_in_mode_0(call, dtype, mode):
    ub = noise(dtype)
    bits = np.unpackbits(ub[3].view(np.uint8), bitorder="little")
    bits = np.resize(bits if mode else bits[: 256 // ub.itemsize], 300)
    assert_array_equal(call("Select", ub, 300, mode)[0, :300], np.where(bits, ub[1, :300], ub[2, :300]))


@on_both
def test_select_reads_what_compare_left_in_the_register(call, target):
    ub = image(np.float16)
    after = call("through the register", ub, 0, 0, 0, 1, 1, 1, 8, 8, 8, target=target)
    assert_array_equal(after[0, :128], np.maximum(ub[1], ub[2])[:128])


@pytest.mark.parametrize("pattern", [0, 2, 5])
def test_gather_mask_packs_what_it_keeps(call, pattern):
    ub = noise(np.float32)
    bits = np.unpackbits(ub[2].view(np.uint8), bitorder="little").astype(bool)
    by_bits = np.r_[ub[1, :70][bits[:70]], ub[1, 128:198][bits[256:326]]]
    kept = {0: by_bits, 2: ub[1, 1:128:2], 5: ub[1, 2:128:4]}[pattern]
    after = call("GatherMask", ub, pattern)
    assert after[3].view(np.uint32)[0] == len(kept)
    assert_array_equal(after[0], np.r_[kept, ub[0, len(kept) :]])


# ---- Reductions ----


def tree(values):
    """Adds neighbours along the last axis, rounding each sum."""
    while values.shape[-1] > 1:
        values = values[..., ::2] + values[..., 1::2]
    return values[..., 0]


def rows(values, lanes):
    return np.pad(values, (0, -len(values) % lanes)).reshape(-1, lanes)


@on_both
@on_floats
@settings(max_examples=6)
@given(count=st.integers(1, 1024))
def test_a_sum_adds_in_the_order_of_its_chip(call, target, dtype, count):
    ub = noise(dtype)
    lanes = 256 // ub.itemsize
    repeats = rows(ub[1, :count], lanes)
    if target == "a3":
        expected = sum(tree(repeats))
    elif len(repeats) <= 4:
        expected = tree(sum(repeats))
    else:
        expected = tree(rows(tree(repeats), lanes))[0]
    assert call("ReduceSum", ub, count, target=target)[0, 0] == expected


@on_both
@on_floats
@pytest.mark.parametrize(("name", "find"), [("ReduceMax", np.argmax), ("ReduceMin", np.argmin)])
def test_an_extreme_comes_with_its_first_index(call, target, dtype, name, find):
    ub = image(dtype)
    ub[1, :400] /= 2
    after = call(name, ub, 900, target=target)[0]
    index = find(ub[1, :900])
    assert (after[0], after.view(f"u{ub.itemsize}")[1]) == (ub[1, index], index)


def test_sums_of_repeats_and_of_pairs(call):
    ub = noise(np.float16)
    masked = ub[1, :384].reshape(3, 128) * (np.arange(128) < 77)
    assert_array_equal(call("WholeReduceSum", ub, 77, 3)[0, :4], [*tree(masked), ub[0, 3]])
    assert_array_equal(call("PairReduceSum", ub, 77, 3)[0, :192], tree(masked.reshape(-1, 2)))


@pytest.mark.parametrize("order", range(4))
def test_each_order_of_value_and_index(call, order):
    ub = noise(np.float32)
    masked = ub[1, :192].reshape(3, 64)[:, :50]
    value, index = masked.max(1).view(np.uint32), masked.argmax(1)
    expected = np.stack([(value, index), (index, value), (value,), (index,)][order], 1).ravel()
    assert_array_equal(call("WholeReduceMax", ub, 50, 3, order)[0].view(np.uint32)[: len(expected)], expected)


@on_both
def test_a_block_with_no_active_lane_is_written_only_on_a5(call, target):
    ub = noise(np.float32)
    rest = np.full(4, -np.inf) if target == "a5" else ub[0, 4:8]
    after = call("BlockReduceMax", ub, 32, 1, target=target)
    assert_array_equal(after[0, :8], np.r_[ub[1, :32].reshape(4, 8).max(1), rest])


# ---- Layouts ----


@on_floats
def test_gather_and_scatter_take_byte_offsets(call, dtype):
    ub = noise(dtype)
    places = np.random.default_rng(1).permutation(900)[:300]
    ub[2].view(np.uint32)[:300] = places * ub.itemsize
    assert_array_equal(call("Gather", ub, 300, 3 * ub.itemsize)[0, :300], ub[1, places + 3])
    expected = ub[0].copy()
    expected[places + 3] = ub[1, :300]
    assert_array_equal(call("Scatter", ub, 300, 3 * ub.itemsize)[0], expected)


@pytest.mark.parametrize("by_block", [0, 1])
def test_blocks_are_gathered_and_weighed(call, by_block):
    ub = image(np.float16)
    places = np.random.default_rng(2).permutation(128)[:32]
    ub[2].view(np.uint32)[:32] = places * 32
    blocks = ub[1].reshape(-1, 16)[places]
    assert_array_equal(call("Gatherb", ub, 4)[0, :512], blocks.ravel())
    weights = ub[3, :32] if by_block else ub[3, :4].repeat(8)
    expected = (blocks * weights[:, None]).reshape(2, 2, 128).sum(1)
    assert_array_equal(call("BilinearInterpolation", ub, by_block)[0, :256], expected.ravel())


@on_both
@on_floats
def test_broadcasts_and_transposes(call, target, dtype):
    ub = noise(dtype)
    block = 32 // ub.itemsize
    assert_array_equal(call("Brcb", ub, 3, target=target)[0, : 24 * block], ub[1, :24].repeat(block))
    after = call("TransDataTo5HD", ub, target=target)
    assert_array_equal(after[0, : 32 * block], ub[1, : 32 * block].reshape(16, -1).T.ravel())


@on_floats
def test_channels_move_last(call, dtype):
    ub = noise(dtype)
    assert_array_equal(call("to NHWC", ub)[0, :192], ub[1, :192].reshape(2, 3, 32).transpose(0, 2, 1).ravel())


def test_a_square_is_transposed(call):
    ub = image(np.int16)
    assert_array_equal(call("Transpose", ub)[0, :256], ub[1, :256].reshape(16, 16).T.ravel())


def test_interleaving_and_its_inverse(call):
    ub = noise(np.float32)
    assert_array_equal(call("Interleave", ub, 70)[[0, 3], :70].ravel(), ub[1:3, :70].T.ravel())
    assert_array_equal(call("DeInterleave", ub, 70)[[0, 3], :70].T.ravel(), ub[1:3, :70].ravel())


# ---- Sorting ----


@on_floats
def test_sort32_keeps_equal_scores_in_order(call, dtype):
    ub = image(dtype)
    ub[2].view(np.uint32)[:64] = np.arange(64)
    order = (np.argsort(-ub[1, :64].reshape(2, 32), kind="stable") + np.array([[0], [32]])).ravel()
    records = call("Sort32", ub, 2)[0]
    assert_array_equal(records.view(np.uint32)[1:128:2], order)
    assert_array_equal(records[:: 8 // ub.itemsize][:64], ub[1, order])


@pytest.mark.parametrize("stops", [0, 1])
def test_a_merge_may_stop_when_a_list_runs_out(call, stops):
    ub = image(np.float32)
    lists = ub[1, :192].reshape(3, 32, 2)
    lists[..., 0] = -np.sort(-lists[..., 0])
    lists[..., 1] = np.arange(3)[:, None]
    records = np.concatenate([lists[0, :5], lists[1], lists[2, :9]])
    merged = records[np.argsort(-records[:, 0], kind="stable")]
    if stops:
        merged = merged[: min(np.flatnonzero(merged[:, 1] == each)[-1] for each in range(3)) + 1]
    after = call("MrgSort", ub, stops)
    assert_array_equal(after[0], np.r_[merged.ravel(), ub[0, merged.size :]])
    assert_array_equal(after[3].view(np.uint32)[:4], np.bincount(merged[:, 1].astype(int), minlength=4))


# ---- Order on pipe V ----


@pytest.mark.parametrize(("target", "races"), [("a3", ["no_barrier"]), ("a5", [])])
def test_without_auto_sync_a3_needs_a_barrier_between_dependent_calls(kernels, tmp_path, target, races):
    platform, program = find_platform(target), tmp_path / "chain"
    options = [f"--npu-arch=dav-{platform.npu_arch}", "--cce-auto-sync=off"]
    built = run_child(
        [kernels.toolchain.driver, *options, Path(__file__).with_name("vector_chain.asc"), "-o", program], seconds=120
    )
    assert built.status == 0, built.output
    for choice in ("barrier", "no_barrier"):
        run = run_program([program, choice], kernels.toolchain, platform, kernels.tree, cwd=tmp_path, seconds=60)
        found = [(each.rule, "PipeBarrier<PIPE_V>" in each.message) for each in run.verdict.findings]
        assert (found, run.verdict.not_checked) == ([("RACE", True)] * (choice in races), ())
