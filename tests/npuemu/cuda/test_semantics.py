"""The oracle gives what CUDA defines. `benchmarks/cuda_oracle.py` runs the same programs on a GPU."""

from functools import cache

import ml_dtypes
import numpy as np
import pytest

pytestmark = pytest.mark.xdist_group("oracle")

LANES, THREADS = range(32), range(64)


@cache
def rows(oracle, source, reverse=False):
    trace = oracle(source, reverse=reverse)
    assert (trace.process.status, trace.verdict.outcome) == (0, "passed"), trace.verdict
    return {name: list(map(int, values)) for name, *values in map(str.split, trace.process.output.splitlines())}


def float_orders():
    values = (np.arange(128, dtype=np.uint32) * np.uint32(2654435761)).astype(np.float32)
    by_tile, by_block = values[:32], np.where(np.arange(128) < 100, values, 0)
    for _ in range(5):
        by_tile, by_block = np.add(*np.split(by_tile, 2)), by_block[::2] + by_block[1::2]
    return [int(by_tile[0]), int(by_block[0] + by_block[1] + by_block[2] + by_block[3])]


def thirds(rank):
    peers = [each for each in THREADS if each // 32 == rank // 32 and each % 3 == rank % 3]
    return max(peers) + 1000 * peers.index(rank)


MEETINGS = {
    "indices": [int(f"{by}{bx}{z}{y}{x}") for by, bx, z, y, x in np.ndindex(2, 2, 2, 3, 2)],
    "early_return": [100 * block + 39 - thread for block, thread in np.ndindex(2, 40)],
    "block_votes": [24, 0, 1],
    "shuffles": [
        *(lane // 8 * 8 + 3 for lane in LANES),
        *(lane - 3 * (lane % 16 >= 3) for lane in LANES),
        *(lane + 3 * (lane % 16 < 13) for lane in LANES),
        *(lane & ~8 for lane in LANES),  # A lane may read an earlier group, and not a later one.
    ],
    "divergence": [10 - 256, 256 + 10] * 16,
    "warp_votes": [0xAAAAA, 0xF0, 1, 0],
    "active": [0, 0x22, 0, 0] * 2,
    "lockstep<int>": [sum(thread**2 for thread in THREADS)],
    "leader_only": [32, *LANES],
    "locking": [120],
    "waiting": [70, 77, 84],
    "last_block": [15, 1, 2, 3, 4, 5],
    "atomics": [64 << 40, 32, -60, 64, 6],
    "tiles": [
        *(sum(range(rank & ~7, (rank | 7) + 1)) + 1000 * (rank // 8) for rank in THREADS),
        *(sum(range(rank & ~7, rank)) for rank in THREADS),
        *map(thirds, THREADS),
    ],
    "whole_grid": [1, 2, 3, 4, 12, 23, 34, 41],
    "float_orders": float_orders(),
    "block_scan": [0, *np.cumsum([(thread, 1) for thread in THREADS]), *range(2, 130, 2)],
}


@pytest.mark.parametrize("name", MEETINGS)
def test_threads_meet_in_either_order(oracle, name):
    assert rows(oracle, "threads.cu")[name] == rows(oracle, "threads.cu", reverse=True)[name] == MEETINGS[name]


MOST, LEAST = 2**31 - 1, -(2**31)
NUMBERS = {
    "to_integers": [
        *(2, 2, 3, 2, 2),
        *(-2, -2, -2, -3, 0),
        *(4, 3, 4, 3, 4),
        *(*[MOST] * 4, 3_000_000_000),
        *(*[LEAST] * 4, 0),
        *[0] * 5,
    ],
    "rounding": [1, -1, 16777218, 16777220, 2**32 - 1, 3, 0x04010700, 0x60000000, 32, -768],
    "narrow_arithmetic": [2048, 290, 288, 11, 14, 0],
    "refused": [1, 1, 0, 1, 1, 1, 0, 0, 1],
    "layouts": [
        *(each for size in (1, 2, 4, 4, 8, 8) for each in np.array([1, 1, 2, 2, 3, 1, 4, min(4, 16 // size)]) * size),
        *(12, 4, 2, 2, 4, 4, 2, 2, 4, 4),
    ],
}


@pytest.mark.parametrize("name", NUMBERS)
def test_numbers(oracle, name):
    assert rows(oracle, "numbers.cu")[name] == NUMBERS[name]


@pytest.mark.parametrize(("name", "dtype"), [("half", np.float16), ("bfloat16", ml_dtypes.bfloat16)])
def test_narrowing_rounds_each_way(oracle, name, dtype):
    tails = np.array([0, 0x1000, 0x3000, 0x1001, 0x8000, 0x18000, 0x7FEFFF, 0x7FFFFF], np.uint32)
    samples = (np.arange(512, dtype=np.uint32)[:, None] << 23 | tails).ravel().view(np.float32)

    def printed(suffix):
        return np.array(rows(oracle, "numbers.cu")[name + suffix], np.uint16).view(dtype).astype(np.float32)

    with np.errstate(all="ignore"):
        nearest = samples.astype(dtype)
        down = np.where(nearest > samples, np.nextafter(nearest, dtype(-np.inf)), nearest)
        up = np.where(nearest < samples, np.nextafter(nearest, dtype(np.inf)), nearest)
        expected = {"": nearest, "_down": down, "_up": up, "_inwards": np.where(samples > 0, down, up)}
        for suffix, values in expected.items():
            np.testing.assert_array_equal(printed(suffix), values.astype(np.float32), suffix)
        # Just beyond a tie, which rounding through a float would lose.
        assert (abs(printed("_of_double")) > abs(printed(""))).any()
