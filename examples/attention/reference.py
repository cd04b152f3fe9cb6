"""A NumPy reference for flash_attention_score. It returns attention_out; the statistics keep the built-in golden."""

import numpy as np


def reference(query, key, value, head_num, input_layout, scale=1.0, atten_mask=None, sparse_mode=0):
    head_size = query.shape[-1] // (1 if "D" in input_layout else head_num)
    # From the stored axes, with H split into N and D, to [B, N, S, D].
    order = {"BNSD": (0, 1, 2, 3), "BSND": (0, 2, 1, 3), "BSH": (0, 2, 1, 3), "SBH": (1, 2, 0, 3)}[input_layout]
    q, k, v = (x.reshape(*x.shape[:2], -1, head_size).transpose(order) for x in (query, key, value))
    k, v = (np.repeat(x, head_num // x.shape[1], axis=1) for x in (k, v))

    scores = scale * (q @ k.swapaxes(-1, -2))
    queries, keys = scores.shape[-2:]
    visible = np.ones((queries, keys), bool)
    if atten_mask is not None:
        visible = np.tril(visible, keys - queries if sparse_mode == 3 else 0)

    maximum = scores.max(-1, keepdims=True, where=visible, initial=-np.inf)
    weights = np.exp(scores - maximum, where=visible, out=np.zeros_like(scores))
    # A row that sees a key sums to at least 1, and a wholly masked one must give zeros.
    out = weights @ v / np.maximum(weights.sum(-1, keepdims=True), 1)
    return out.transpose(np.argsort(order)).reshape(query.shape)
