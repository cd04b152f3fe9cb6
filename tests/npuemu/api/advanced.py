"""Runs one call of `advanced.asc` on an image of UB in eight parts. The first is dst, and the second the source."""

import numpy as np
import pytest

PART, PARTS = 8192, 8
on_both = pytest.mark.parametrize("target", ["a3", "a5"])


def image(dtype=np.float32, low=-2, high=2):
    return np.random.default_rng(9).uniform(low, high, (PARTS, PART // np.dtype(dtype).itemsize)).astype(dtype)


def run(kernels, name, ub, *numbers, target="a5", room=None):
    given = [*numbers, *[0] * (6 - len(numbers)), *([] if room is None else [room])]
    return kernels("api/advanced.asc", name, int(ub.dtype == np.float16), *given, target=target, ub=ub)


def first(part, *shape):
    return part[: np.prod(shape)].reshape(shape)
