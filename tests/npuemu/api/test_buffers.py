"""Tensors, and the ways in which TPipe hands out buffers."""

import numpy as np
import pytest

pytestmark = [pytest.mark.xdist_group("buffers"), pytest.mark.parametrize("target", ["a3", "a5"])]

SRC = np.arange(1000, 1320, dtype=np.int32)


def run(kernels, way, target):
    return kernels("api/buffers.asc", way, target=target, src=SRC, dst=np.zeros_like(SRC))["dst"]


@pytest.mark.parametrize("way", ["queues", "reset", "pools", "own_pool", "bound", "spill"])
def test_queues_alone_order_a_pipeline(kernels, target, way):
    np.testing.assert_array_equal(run(kernels, way, target), 2 * SRC)


def test_tensors_describe_themselves(kernels, target):
    sizes, nibbles, shapes, events = [16, 8, 96, 24], [128, 32, 0x543210FE], [15, 0], [0, 1, 0]
    layout = [768, 3072, 1 * 8 + 128 + 2 + 256]
    assert run(kernels, "describe", target)[:15].tolist() == sizes + nibbles + shapes + events + layout


def test_a_list_gives_each_tensors_shape_and_data(kernels, target):
    assert run(kernels, "list", target)[:4].tolist() == [2, 5, SRC[7], SRC[0]]
