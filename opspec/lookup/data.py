"""Ids on both sides of the shard's edges, and tables that arithmetic would not leave as they are."""

import math

import numpy as np

from opspec.call import Array
from opspec.draw import draw_tensor, generator_for
from opspec.dtypes import numpy_dtype
from opspec.lookup.contract import Admitted

_HIT_SHARE = 0.6
_SLAB = 1 << 22
_ODD_PERIOD = 16
_FRACTION_BITS = {"float16": 10, "bfloat16": 7, "float32": 23}


def draw_ids(admitted: Admitted, seed: int, label: str) -> Array:
    tensor, start, end = admitted.ids, admitted.start, admitted.end
    if tensor.file or tensor.range:
        return draw_tensor(tensor, seed, label)
    chance, count, limits = generator_for(seed, label), math.prod(tensor.shape), np.iinfo(tensor.dtype)
    # The last three would hit if only 32 bits were compared.
    outside = (start - 1, end, -1, 2 * end + 1, limits.min, limits.max, start + 2**32, start - 2**32, start % 2**32)
    misses = [each for each in outside if limits.min <= each <= limits.max and not start <= each < end]
    ids = chance.choice(np.array(misses, tensor.dtype), count)
    edges = misses
    if start <= (last := min(end - 1, limits.max)):
        hits = chance.integers(start, last, count, dtype=ids.dtype, endpoint=True)
        ids = np.where(chance.random(count) < _HIT_SHARE, hits, ids)
        edges = [last, misses[0], start, *misses[1:]]
    # Even two ids get a hit and a miss, and a lone one hits.
    planted = edges[: max(count // 2, min(count, 3))]
    ids[chance.choice(count, len(planted), replace=False)] = planted
    return ids.reshape(tensor.shape)


def draw_weight(admitted: Admitted, seed: int, label: str) -> Array:
    tensor = admitted.weight
    if tensor.file or tensor.is_blank:
        return draw_tensor(tensor, seed, label)
    weight = np.empty(math.prod(tensor.shape), numpy_dtype(tensor.dtype))
    for first in range(0, weight.size, _SLAB):  # A real table would take gigabytes in fp64.
        slab, name = weight[first : first + _SLAB], f"{label}/{first}"
        slab[:] = draw_tensor(tensor.model_copy(update={"shape": slab.shape}), seed, name)
        chance, bits = generator_for(seed, f"{name}/bits"), slab.view(f"u{slab.itemsize}")
        sign, fractions = 1 << (8 * slab.itemsize - 1), 1 << _FRACTION_BITS[tensor.dtype]
        if tensor.special == "nan":
            places = np.flatnonzero(np.isnan(slab))
            exponent = chance.choice((sign - fractions, 2 * sign - fractions), places.size)
            bits[places] = exponent | chance.integers(1, fractions, places.size)
        if tensor.range is None:
            zeros, subnormals = chance.integers(0, slab.size, (2, slab.size // _ODD_PERIOD))
            bits[zeros] = sign
            bits[subnormals] = chance.choice((0, sign), zeros.size) | chance.integers(1, fractions, zeros.size)
    return weight.reshape(tensor.shape)
