import math

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

pytestmark = pytest.mark.xdist_group("simt")

LANES = np.arange(32)
VALUES = np.random.default_rng(0).integers(-999, 999, (4, 32), dtype=np.int32)


def run(kernels, name, x, results, blocks=1):
    """Give each element of `x` a thread, and return its `results` values."""
    y = np.zeros((results, *x.shape), x.dtype).reshape(*x.shape, results)
    return np.moveaxis(kernels("api/simt.asc", name, blocks, x.size // blocks, x=x, y=y)["y"], -1, 0)


def test_four_million_threads_each_add_their_element(kernels):
    x = np.arange(1 << 22, dtype=np.float32)
    y = kernels("api/simt.asc", "add", 2048, 2048, x=x, y=np.ones_like(x))["y"]
    np.testing.assert_array_equal(y, x + 1)


def test_indices_run_fastest_along_x(kernels):
    expected = np.moveaxis(np.indices((2, 3, 2, 3, 4, 5), np.int32), 0, -1)
    y = kernels("api/simt.asc", "indices", x=VALUES, y=np.zeros(expected.shape, np.int32))["y"]
    np.testing.assert_array_equal(y, expected)


def test_shuffles_votes_and_reductions(kernels):
    sources = (LANES // 8 * 8 + 3, LANES - 3 * (LANES % 16 >= 3), LANES + 5 * (LANES < 27), LANES ^ 6)
    votes = ((VALUES > 0) << LANES).sum(1).astype(np.int32)
    whole = (VALUES.sum(1), VALUES.min(1), votes, (VALUES > -990).all(1))
    expected = [*(VALUES[:, lanes] for lanes in sources), *(np.repeat(each[:, None], 32, 1) for each in whole)]
    np.testing.assert_array_equal(run(kernels, "shuffles", VALUES, 8, blocks=2), expected)


def test_a_warp_adds_neighbours_first(kernels):
    sums = x = np.random.default_rng(1).standard_normal((8, 32), np.float32)
    while sums.shape[1] > 1:
        sums = sums[:, ::2] + sums[:, 1::2]
    np.testing.assert_array_equal(run(kernels, "tree_sum", x, 1)[0], np.repeat(sums, 32, 1))


@settings(max_examples=10)
@given(arrays(np.int32, 32, elements=st.integers(0, 6), fill=st.nothing()))
def test_lanes_join_after_branches_and_loops(kernels, x):
    odd = x % 2 == 1
    inner = [(x + turn) % 3 != 0 for turn in range(3)]
    expected = [
        odd * odd.sum(),
        sum((x > turn) * (x > turn).sum() for turn in range(6)),
        np.full(32, 32),
        96 + 100 * sum(lanes * lanes.sum() for lanes in inner),
        np.where(odd, -odd.sum(), (~odd).sum()),
    ]
    np.testing.assert_array_equal(run(kernels, "joins", x, 5), expected)


def test_volatile_accesses_keep_a_warp_in_step(kernels):
    np.testing.assert_array_equal(run(kernels, "scan_in_step", VALUES, 1, blocks=4)[0], VALUES.cumsum(1))


def test_a_thread_that_polls_lets_other_warps_and_blocks_run(kernels):
    y = kernels("api/simt.asc", "chain", 3, 128, x=np.zeros(12, np.int32), y=np.zeros(12, np.int32))["y"]
    np.testing.assert_array_equal(y, np.arange(12)[::-1])


def test_atomics(kernels):
    y = kernels("api/simt.asc", "atomics", 2, 64, x=VALUES, y=np.zeros(8, np.int32))["y"]
    total, parity = VALUES.sum(), np.bitwise_xor.reduce(VALUES, None)
    assert list(y[:7]) == [total, -total, VALUES.max(), VALUES.min(), parity, 128 % 10, 256]
    assert list(y[7:].view(np.float16)) == [128, -256]


def test_cooperative_groups(kernels):
    tiles = VALUES.reshape(16, 8)
    alike = (tiles[:, :, None] > 0) == (tiles[:, None, :] > 0)
    expected = np.broadcast_arrays(
        tiles[:, 2:3],
        tiles[:, [1, 2, 3, 4, 5, 6, 7, 7]],
        ((tiles > 0) << np.arange(8)).sum(1, keepdims=True),
        np.arange(16)[:, None],
        alike.sum(2),
        np.take_along_axis(tiles, alike.argmax(2), 1),
    )
    np.testing.assert_array_equal(run(kernels, "groups", tiles, 6), expected)


def test_maths(kernels):
    x = np.linspace(-0.999, 0.999, 201, dtype=np.float32)
    wide, erfc = x.astype(np.float64), np.vectorize(math.erfc)
    angles = [np.sin(wide), np.cos(wide), np.sin(np.pi * wide), np.cos(np.pi * wide)]
    expected = [*angles, wide, np.exp(wide**2) * erfc(wide), np.i0(wide), erfc(-wide / math.sqrt(2)) / 2]
    np.testing.assert_allclose(run(kernels, "maths", x, 8), expected, rtol=3e-7, atol=1e-12)


@settings(max_examples=10)
@given(arrays(np.float32, 64, elements=st.floats(-20000, 20000, width=32), fill=st.nothing()))
def test_conversions(kernels, x):
    nearest = x.astype(np.float16)
    truncated = np.where(abs(nearest) > abs(x), np.nextafter(nearest, np.float16(0)), nearest)
    fused = (nearest.astype(np.float64) * 3 + 1).astype(np.float16)
    expected = [np.floor(x), np.rint(x), nearest, truncated, x.astype(ml_dtypes.bfloat16).astype(np.float32), fused]
    np.testing.assert_array_equal(run(kernels, "conversions", x, 6), expected)
