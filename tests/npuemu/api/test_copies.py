"""Each copy instruction against NumPy indexing, over the whole destination."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

pytestmark = pytest.mark.xdist_group("copies")

SIZE = 4096
SRC, BEFORE = np.arange(100, 100 + SIZE), np.arange(10_000, 10_000 + SIZE)

both_targets = pytest.mark.parametrize("target", ["a3", "a5"])
sampled = settings(max_examples=12, deadline=None, derandomize=True, database=None)
widths, counts, gaps = st.sampled_from([2, 4]), st.integers(1, 4), st.integers(0, 3)


def check(kernels, form, width, numbers, expected, target="a5"):
    dtype = f"u{width}"
    arrays = {"src": SRC.astype(dtype), "dst": BEFORE.astype(dtype)}
    outcome = kernels("api/copies.asc", form, width, *numbers, target=target, **arrays)
    np.testing.assert_array_equal(outcome["dst"], expected)


def gathered(shape, to, source):
    """The destination after element `source(*index)` goes to `to(*index)`, for each index of `shape`."""
    expected, index = BEFORE.copy(), np.indices(shape)
    expected[to(*index)] = SRC[source(*index)]
    return expected


@both_targets
@pytest.mark.parametrize("form", ["in_blocks", "in_local", "out_blocks"])
@settings(sampled, max_examples=5)
@given(width=widths, bursts=counts, blocks=counts, src_gap=gaps, dst_gap=gaps)
def test_lengths_and_gaps_count_blocks(kernels, target, form, width, bursts, blocks, src_gap, dst_gap):
    c0 = 32 // width
    expected = gathered(
        (bursts, blocks * c0),
        lambda burst, at: burst * (blocks + dst_gap) * c0 + at,
        lambda burst, at: burst * (blocks + src_gap) * c0 + at,
    )
    check(kernels, form, width, (bursts, blocks, src_gap, dst_gap), expected, target)


@both_targets
@pytest.mark.parametrize("form", ["in_pad", "in_pad_register"])
@sampled
@given(width=widths, bursts=counts, length=st.integers(1, 40), src_gap=gaps, dst_gap=gaps, left=gaps, right=counts)
def test_padding_fills_each_burst_out_to_a_block(
    kernels, target, form, width, bursts, length, src_gap, dst_gap, left, right
):
    c0, expected = 32 // width, BEFORE.copy()
    whole = -(-(left + length + right) // c0) * c0
    for burst in range(bursts):
        row = SRC[burst * (length + src_gap) :][:length]
        expected[burst * (whole + dst_gap * c0) :][:whole] = np.pad(
            row, (left, whole - left - length), constant_values=7
        )
    check(kernels, form, width, (bursts, length * width, src_gap * width, dst_gap, 1, left, right, 7), expected, target)


@both_targets
def test_without_padding_the_first_element_fills_the_block(kernels, target):
    expected = BEFORE.copy()
    expected[:16] = SRC[[0, 1, 2, 0, 0, 0, 0, 0, 3, 4, 5, 3, 3, 3, 3, 3]]
    check(kernels, "in_pad", 4, (2, 12, 0, 0), expected, target)


def test_a_negative_gap_repeats_a_burst(kernels):
    expected = gathered((3, 8), lambda burst, at: burst * 8 + at, lambda _, at: at)
    check(kernels, "in_pad", 4, (3, 32, -32, 0), expected)


def test_compact_mode_pads_once_in_each_loop(kernels):
    expected = BEFORE.copy()
    for outer, inner in product(range(2), range(3)):
        bursts = SRC[outer * 100 + inner * 20 :][[0, 1, 2, 3, 4, 6, 7, 8, 9, 10]]
        expected[outer * 96 + inner * 24 :][:16] = np.pad(bursts, (0, 6), constant_values=7)
    check(kernels, "in_compact", 4, (2, 20, 4, 0, 3, 2, 80, 96, 400, 384), expected)


@both_targets
@sampled
@given(width=widths, bursts=counts, length=st.integers(1, 40), src_gap=gaps, dst_gap=gaps)
def test_a_padded_store_writes_only_its_bytes(kernels, target, width, bursts, length, src_gap, dst_gap):
    c0 = 32 // width
    expected = gathered(
        (bursts, length),
        lambda burst, at: burst * (length + dst_gap) + at,
        lambda burst, at: burst * (-(-length // c0) + src_gap) * c0 + at,
    )
    check(kernels, "out_pad", width, (bursts, length * width, src_gap, dst_gap * width), expected, target)


@pytest.mark.parametrize(("form", "target"), [*product(["in_nz", "l1_nz"], ["a3", "a5"]), ("l1_dn", "a5")])
@sampled
@given(
    width=widths,
    matrices=st.integers(1, 2),
    rows=st.integers(1, 9),
    columns=st.integers(1, 40),
    spacing=st.integers(1, 2),
)
def test_rows_become_fractals_with_zeros_in_the_last(kernels, target, form, width, matrices, rows, columns, spacing):
    c0, line, expected = 32 // width, 43, BEFORE.copy()
    for matrix in range(matrices):
        stored = SRC[matrix * 1800 :][: line * line].reshape(line, line)
        values = np.pad((stored.T if form == "l1_dn" else stored)[:rows, :columns], ((0, 0), (0, -columns % c0)))
        row, column = np.indices(values.shape)
        expected[matrix * 1024 + (column // c0 * 19 + row * spacing) * c0 + column % c0] = values
    check(kernels, form, width, (matrices, rows, columns, 1800, line, 19, spacing, 1024), expected, target)


def test_small_c0_packs_four_columns_to_a_row(kernels):
    expected = BEFORE.copy()
    expected[:32] = np.pad(SRC[:25].reshape(5, 5)[:, :3], ((0, 3), (0, 1))).ravel()
    check(kernels, "l1_small", 2, (1, 5, 3, 0, 5, 1, 1, 0), expected)


@both_targets
@sampled
@given(width=widths, matrices=st.integers(1, 2), rows=st.integers(1, 17), columns=st.integers(1, 40))
def test_fractals_become_rows(kernels, target, width, matrices, rows, columns):
    expected = gathered(
        (matrices, rows, columns),
        lambda matrix, row, column: matrix * 1000 + row * 41 + column,
        lambda matrix, row, column: matrix * 1024 + (column // 16 * 18 + row) * 16 + column % 16,
    )
    check(kernels, "out_nd", width, (matrices, rows, columns, 4, 18, 41, 1000), expected, target)


@both_targets
def test_slices_are_packed(kernels, target):
    expected = BEFORE.copy()
    expected[:64] = SRC[:240].reshape(4, 60)[1::2, np.r_[5:21, 24:40]].ravel()
    check(kernels, "in_slices", 4, (5, 39, 3, 2, 60, 32), expected, target)


@pytest.mark.parametrize("mode", ["constant", "edge"])
@sampled
@given(
    width=widths,
    sizes=st.tuples(counts, counts, counts),
    strides=st.permutations([1, 0, 5, 31]),
    margins=st.tuples(*[st.tuples(gaps, gaps)] * 3),
)
def test_nddma_is_a_strided_view_with_margins(kernels, mode, width, sizes, strides, margins):
    view = SRC[np.tensordot(strides[:3], np.indices(sizes), 1)]
    padded = np.pad(view, margins, mode, **({"constant_values": 7} if mode == "constant" else {}))
    expected = BEFORE.copy()
    expected[np.tensordot([1, 11, 128], np.indices(padded.shape), 1)] = padded
    left, right = zip(*margins, strict=True)
    check(kernels, f"in_{mode}", width, (*strides[:3], 1, 11, 128, *sizes, *left, *right), expected)


def lanes_copied(width, lanes, repeats, src_block, src_repeat):
    c0, lanes = 32 // width, np.asarray(lanes)
    return gathered(
        (repeats, len(lanes)),
        lambda repeat, at: (repeat * 40 + lanes[at] // c0 * 2) * c0 + lanes[at] % c0,
        lambda repeat, at: (repeat * src_repeat + lanes[at] // c0 * src_block) * c0 + lanes[at] % c0,
    )


@both_targets
@sampled
@given(width=widths, bits=st.integers(1, 2**31 - 1), repeats=counts, src_block=gaps, src_repeat=gaps)
def test_copy_moves_the_lanes_of_its_mask(kernels, target, width, bits, repeats, src_block, src_repeat):
    lanes = [lane for lane in range(256 // width) if (bits << 20 | bits << 64) >> lane & 1]
    expected = lanes_copied(width, lanes, repeats, src_block, src_repeat)
    check(kernels, "in_mask", width, (bits, repeats, 2, src_block, 40, src_repeat), expected, target)


@both_targets
def test_in_counter_mode_copy_counts_each_repeat(kernels, target):
    check(kernels, "in_counter", 4, (75, 3, 2, 1, 40, 11), lanes_copied(4, range(75), 3, 1, 11), target)


@both_targets
@pytest.mark.parametrize("count", [5, 3001])
def test_fill_writes_exactly_its_count(kernels, target, count):
    expected = BEFORE.copy()
    expected[3 : 3 + count] = 9
    check(kernels, "out_fill", 4, (3, count, 9), expected, target)


@both_targets
@pytest.mark.parametrize(("form", "reduction"), [("add", np.add), ("max", np.maximum), ("min", np.minimum)])
@pytest.mark.parametrize(("number", "dtype"), list(enumerate(["f4", "f2", "i1", "i4"])))
def test_atomic_copies_combine_until_they_are_switched_off(kernels, target, form, reduction, number, dtype):
    values = np.random.default_rng(number).integers(-30, 30, (7, 64)).astype(dtype)
    src, dst = values[:3], values[3:]
    after = kernels("api/copies.asc", form, number, target=target, src=src, dst=dst)["dst"]
    np.testing.assert_array_equal(after, [reduction.reduce([dst[0], *src]), *src])
