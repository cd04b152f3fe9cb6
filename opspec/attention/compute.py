"""Attention in NumPy: the fp64 golden, and the plain computation in the operator's dtypes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opspec.attention.geometry import geometry_of
from opspec.call import Array, Call
from opspec.dtypes import finite_range

_BLOCK_SCORES = 1 << 19
_BLOCK_ROWS = 128

# (query, key, value, scale, hidden) -> (output, maximum, sum) for rows that each see at least one key.
Rows = Callable[[Array, Array, Array, float, Array | None], tuple[Array, Array, Array]]


def golden(call: Call) -> dict[str, Array]:
    return _in_blocks(call, np.float64, np.float64, _exact_rows)


def plain(call: Call) -> dict[str, Array]:
    given: dict[str, Any] = call.arguments
    dtype = given["query"].dtype

    def rows(query: Array, key: Array, value: Array, scale: float, hidden: Array | None) -> tuple[Array, Array, Array]:
        scores = _scores(query, key, scale, hidden)
        # BLAS picks its order of summation by shape and CPU. A maximum near zero shows that order, and its bar
        # should not depend on the machine, so the reported one is summed term by term.
        reported = np.cumsum(query * key[scores.argmax(-1)], axis=-1)[..., -1] * scale
        weights = np.exp(scores - scores.max(-1, keepdims=True))
        total = weights.sum(-1)
        return weights.astype(dtype).astype(np.float32) @ value / total[..., None], reported, total

    return _in_blocks(call, np.float32, dtype, rows)


def _exact_rows(
    query: Array, key: Array, value: Array, scale: float, hidden: Array | None
) -> tuple[Array, Array, Array]:
    scores = _scores(query, key, scale, hidden)
    maximum = scores.max(-1)
    scores -= maximum[..., None]
    weights = np.exp(scores, out=scores)
    total = weights.sum(-1)
    return weights @ value / total[..., None], maximum, total


def _scores(query: Array, key: Array, scale: float, hidden: Array | None) -> Array:
    scores: Array = query @ key.T
    scores *= scale
    if hidden is not None:
        np.copyto(scores, -np.inf, where=hidden)
    return scores


def _in_blocks(call: Call, working: Any, result: Any, compute: Rows) -> dict[str, Array]:
    """Work through the query rows of one key head at a time, so that no full score matrix is ever held."""
    given: dict[str, Any] = call.arguments
    sizes = geometry_of(call)
    query, key, value = (sizes.as_bnsd(given[name]) for name in ("query", "key", "value"))
    lowest, highest = finite_range("float32")
    # Wholly masked rows are never visited, and keep these values.
    output = np.zeros(sizes.query_shape, result)
    maximum = np.full(sizes.statistic_shape, lowest, working)
    total = np.full(sizes.statistic_shape, highest, working)
    group = sizes.heads // sizes.key_heads
    step = min(max(_BLOCK_SCORES // (group * sizes.keys), 1), _BLOCK_ROWS)
    for batch, key_head in np.ndindex(sizes.batch, sizes.key_heads):
        keys, values = key[batch, key_head].astype(working), value[batch, key_head].astype(working)
        for start in range(max(0, -sizes.diagonal), sizes.queries, step):
            stop = min(start + step, sizes.queries)
            seen = min(sizes.keys, stop + sizes.diagonal)
            all_visible = seen - 1 <= start + sizes.diagonal
            hidden = None if all_visible else ~np.tri(stop - start, seen, start + sizes.diagonal, dtype=np.bool_)
            block = (batch, slice(key_head * group, (key_head + 1) * group), slice(start, stop))
            with np.errstate(all="ignore"):  # NaN and infinity in real data are results, matched by position.
                rows = compute(query[block].astype(working), keys[:seen], values[:seen], given["scale"], hidden)
                sizes.as_bnsd(output)[block] = rows[0]
            maximum[block], total[block] = rows[1][..., None], rows[2][..., None]
    return {"attention_out": output, "softmax_max": maximum, "softmax_sum": total}
