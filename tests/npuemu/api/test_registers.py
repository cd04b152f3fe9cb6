"""The register API against NumPy. registers.asc takes 16 registers' worth of bytes, and gives back as many."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.xdist_group("registers")

UNTOUCHED = 0xA5
seeded = settings(max_examples=8, deadline=None, derandomize=True, database=None)
seeds = st.integers(0, 2**32 - 1)


class Bench:
    def __init__(self, kernels, seed):
        self.kernels, self.random = kernels, np.random.default_rng(seed)
        self.source = self.random.integers(256, size=(16, 256), dtype=np.uint8)
        self.some = bits(self.source[-1, -32:]) == 1

    def view(self, dtype, index=0, registers=1):
        return self.source[index : index + registers].reshape(-1).view(dtype)

    def run(self, name, number=0):
        result = np.full_like(self.source, UNTOUCHED)
        return self.kernels("api/registers.asc", name, number, given=self.source, result=result)["result"]


def bits(values):
    return np.unpackbits(values, bitorder="little")


def check(result, expected):
    """`expected` holds one array for each call, which fills the start of one register or more."""
    row = 0
    for wanted in map(np.ascontiguousarray, expected):
        got = result[row:].reshape(-1)[: wanted.nbytes].view(wanted.dtype)
        assert_array_equal(got, wanted.reshape(-1), f"register {row}")
        row += -(-wanted.nbytes // 256)


def woven(*arrays):
    return np.stack(arrays, 1).reshape(-1)


def test_every_load_mode(kernels):
    bench = Bench(kernels, 0)
    b8, b16, b32 = (bench.view(dtype, 0, 2) for dtype in ("u1", "u2", "u4"))
    repeated = [b8[:1].repeat(256), b16[:1].repeat(128), b32[:1].repeat(64), np.tile(b8[:32], 8)]
    resampled = [b16[:8].repeat(16), b32[:8].repeat(8), b8[:128].repeat(2), b16[:64].repeat(2), b8[::2], b16[::2]]
    unpacked = [b8[:128].astype("u2"), b16[:64].astype("u4"), b32[:32].astype("u8"), b8[:64].astype("u4")]
    check(bench.run("loads"), [*repeated, *resampled, *unpacked, b16[::2], b16[1::2]])


@seeded
@given(seeds, st.none() | st.integers(0, 256))
def test_every_store_mode_writes_only_its_lanes(kernels, seed, leading):
    bench = Bench(kernels, seed)
    if leading is not None:
        bench.some = np.arange(256) < leading
        bench.source[-1, -32:] = np.packbits(bench.some, bitorder="little")

    def stored(width, kept, active):
        values = np.where(active[:, None], bench.source[0].reshape(-1, width)[:, :kept], UNTOUCHED).reshape(-1)
        return np.pad(values, (0, 256 - values.size), constant_values=UNTOUCHED)

    masked = [(1, 1), (2, 2), (4, 4), (2, 1), (4, 2), (8, 4), (4, 1)]
    expected = [stored(width, kept, bench.some[::width]) for width, kept in masked]
    expected += [stored(width, width, np.arange(256 // width) == 0) for width in (1, 2, 4)]
    check(bench.run("stores"), [*expected, woven(bench.view("u4"), bench.view("u4", 1))])


@seeded
@given(seeds, st.integers(1, 12))
def test_block_strides_post_update_and_address_registers(kernels, seed, stride):
    bench = Bench(kernels, seed)
    blocks = bench.view("u2", 0, 16).reshape(-1, 16)
    loads = [np.pad(blocks[turn::stride][:4], ((0, 4), (0, 0))) for turn in range(2)]
    stored = np.full((13 * 8, 16), 0xA5A5, "u2")
    stored[::stride][:8] = np.where(bench.some[::2].reshape(8, 16), blocks[19:27], 0xA5A5)
    check(bench.run("strides", stride), [*loads, blocks[19:27], stored])


@seeded
@given(st.integers(0, 128))
def test_unaligned_runs_join_up(kernels, count):
    bench = Bench(kernels, count)
    expected = np.full(2048, 0xA5A5, "u2")
    expected[5 : 5 + 5 * count] = bench.view("u2", 0, 16)[3 : 3 + 5 * count]
    check(bench.run("unaligned", count), [expected])


def test_squeezed_lanes_are_stored_end_to_end(kernels):
    bench = Bench(kernels, 1)
    active = bench.some[::4]
    kept = bench.view("u4", 0, 2)[np.tile(active, 2)]
    stored = np.pad(kept, (0, 128 - kept.size), constant_values=0xA5A5A5A5)
    check(bench.run("squeezes"), [stored, (active.cumsum() - active).astype("u4")])


def test_gather_and_scatter(kernels):
    bench = Bench(kernels, 2)
    index, blocks, active = bench.view("u4", 8), bench.view("u4", 9), bench.some[::4]
    index[:], blocks[:] = bench.random.permutation(256)[:64], 32 * bench.random.integers(64, size=64)
    words = bench.view("u4", 0, 8)
    scattered = np.full(256, 0xA5A5A5A5, "u4")
    scattered[index[active]] = words[:64][active]
    by_block, wide = words.reshape(-1, 8)[blocks[:8] // 32], words.view("u8")[index] * active
    check(bench.run("indexed"), [words[index] * active, words[index % 64], by_block, wide, scattered])


def test_mask_registers(kernels):
    bench = Bench(kernels, 3)
    long, b, some = bits(bench.source[0]), bits(bench.source[1, :32]), bench.some
    a, none = long[:256], np.zeros(128, "u1")
    expected = [
        *(a & b & some, (1 - a) & some, np.where(some, a, b), np.r_[none, a[::2]], woven(a[128:], none)),
        *(woven(a.view("u2"), b.view("u2"))[128:].view("u1"), np.r_[a, b].view("u4")[1::2].copy().view("u1")),
        *(a[:128].repeat(2), long[:512:2], long[384:512].repeat(2), np.arange(256) % 6 == 0),
        *(np.pad([1, 0, 1, 1], (0, 60)).repeat(4), a[::2]),
    ]
    check(bench.run("masks"), [np.packbits(each, bitorder="little") for each in expected])


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@seeded
@given(seed=seeds)
def test_sums_go_pair_by_pair_and_extremes_give_their_first_index(kernels, dtype, seed):
    bench = Bench(kernels, seed)
    x = bench.view(dtype)
    x[:] = bench.random.integers(-20, 20, x.size) / 7
    active = bench.some[:: x.itemsize]

    def sums(count):
        values = np.where(active, x, 0).astype(dtype)
        while values.size > count:
            values = values[::2] + values[1::2]
        return np.pad(values, (0, x.size - count))

    best = np.where(active, x, -np.inf).argmax()
    extreme = np.array([x.view(f"u{x.itemsize}")[best], best, 0], f"u{x.itemsize}")
    check(bench.run(dtype), [sums(1), extreme, sums(8), x.reshape(8, -1).min(1), sums(x.size // 2)])


@pytest.mark.parametrize("saturating", [0, 1])
def test_integer_arithmetic(kernels, saturating):
    bench = Bench(kernels, 4)
    a, b = bench.view("i4").astype("i8"), bench.view("i4", 1).astype("i8")
    total = (a + b).clip(-(2**31), 2**31 - 1) if saturating else a + b
    borrow = a.astype("u4") < b.astype("u4")
    words = [np.where(bench.some[::4], total, a), a * b >> 32, a >> 40, b - a - borrow, bench.view("i2")[64:]]
    words += [woven(a, b)[64:], np.arange(70, 6, -1)]
    counts = 1 + np.bincount(bench.source[0], minlength=256).cumsum()[128:]
    check(bench.run("integers", saturating), [*(each.astype("i4") for each in words), counts.astype("u2")])


def test_two_registers_hold_long_and_complex_elements(kernels):
    bench = Bench(kernels, 5)
    a, b, p, active = bench.view("i8", 0, 2), bench.view("i8", 2, 2), bench.view("c8", 4, 2), bench.some[::4]
    a[::2] >>= 40
    p[:] = np.arange(64) * (3 - 4j)
    total, narrow = np.pad(a[active].sum(keepdims=True), (0, 63)), a.clip(-(2**31), 2**31 - 1).astype("i4")
    check(bench.run("pairs"), [a * b * active, np.minimum(a, b), total, narrow, np.arange(64, dtype="f4") * 5, p * p])


def test_float_functions_and_subnormals(kernels):
    bench = Bench(kernels, 6)
    x, halves = bench.view("f4"), bench.view("f2", 1, 2)
    x[:], halves[:] = np.linspace(-95, 80, 64), bench.random.normal(size=256)
    exact, odd = np.exp(x.astype("f8")), halves[1::2].astype("f4")
    expected = [exact * (exact >= 2.0**-126), exact, np.where(x > 0, x, x / 4), np.floor(x)]
    expected.append(np.exp((odd[:64] - odd[64:]).astype("f8")) * bench.some[2::4])
    assert_allclose(bench.run("functions")[:5].view("f4"), expected, rtol=2**-23, atol=2.0**-149)


@pytest.mark.parametrize("by_instruction", [0, 1])
def test_casts_place_narrow_values_by_layout_and_saturate_by_ctrl(kernels, by_instruction):
    bench = Bench(kernels, 7)
    floats, halves, some = bench.view("f4"), bench.view("f2", 1), bench.some
    floats[:], halves[:] = bench.random.normal(size=64) * 6e4, bench.random.normal(size=128) * 8

    def limited(values, low, high):
        return values if by_instruction else values.clip(low, high)

    with np.errstate(over="ignore"):
        narrowed = limited(floats, -65504, 65504).astype("f2").view("u2").astype("u4") << 16
    packed = bench.view("i1", 2)[1::4]
    nibbles = limited(np.floor(halves).astype("i4"), -8, 7) & 15
    expected = [
        narrowed * some[::4],
        halves[1::2].astype("f4") * some[2::4],
        bench.view("i1", 2)[2::4].astype("i4") * some[2::4],
        (limited(bench.view("i4", 2), 0, 255) << 24) * some[::4],
        woven(packed << 4 >> 4, packed >> 4).astype("i2") * some[1::4].repeat(2),
        ((nibbles[::2] | nibbles[1::2] << 4) << 16) * some[::4],
    ]
    check(bench.run("casts", by_instruction), expected)
