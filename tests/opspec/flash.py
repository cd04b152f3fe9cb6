"""An independent flash attention, rounding as a kernel does, and cases to give it."""

import numpy as np

from opspec.cases import AttributeInput, Case, TensorInput
from opspec.operators import find_operator

SPEC = find_operator("flash_attention_score")
FLT_MAX = float(np.finfo(np.float32).max)


def attention_case(queries=40, keys=150, *, size=64, heads=2, key_heads=1, dtype="float16", mode=0, **others):
    """A BNSD case of one batch. `others` replace its inputs, and plain values become attributes."""
    inputs = {
        "query": TensorInput(dtype=dtype, shape=(1, heads, queries, size)),
        "key": TensorInput(dtype=dtype, shape=(1, key_heads, keys, size)),
        "value": TensorInput(dtype=dtype, shape=(1, key_heads, keys, size)),
        "head_num": heads,
        "input_layout": "BNSD",
        "scale": size**-0.5,
        **({"atten_mask": TensorInput(dtype="bool", shape=(2048, 2048)), "sparse_mode": mode} if mode else {}),
        **others,
    }
    wrapped = {k: v if v is None or isinstance(v, TensorInput) else AttributeInput(value=v) for k, v in inputs.items()}
    return Case(name="sample", inputs=wrapped, file="cases.jsonl", line=7)


def by_head(tensor, layout, size):
    if layout == "BNSD":
        return tensor
    if layout == "SBH":
        tensor = tensor.swapaxes(0, 1)
    return tensor.reshape(*tensor.shape[:2], -1, size).swapaxes(1, 2)


def flash(call, *, scale_by=1.0, dropped_key=None, product=np.matmul):
    """Key tiles of 128, online softmax, probabilities rounded to the dtype and sums in fp32."""
    given = call.arguments
    layout, heads, dtype = given["input_layout"], given["head_num"], given["query"].dtype
    size = given["query"].shape[-1] // (1 if "D" in layout else heads)
    q, k, v = (by_head(given[name], layout, size).astype(np.float32) for name in ("query", "key", "value"))
    k, v = (np.repeat(each, heads // each.shape[1], axis=1) for each in (k, v))
    queries, keys = q.shape[2], k.shape[2]
    hidden = np.zeros((queries, keys), bool)
    if given["atten_mask"] is not None:
        shift = keys - queries if given["sparse_mode"] == 3 else 0
        hidden = np.arange(keys) > np.arange(queries)[:, None] + shift
    if dropped_key is not None:
        hidden[:, dropped_key] = True

    maximum = np.full((*q.shape[:3], 1), -FLT_MAX, np.float32)
    total, out = np.zeros_like(maximum), np.zeros_like(q)
    for start in range(0, keys, 128):
        tile = slice(start, start + 128)
        scores = product(q, k[:, :, tile].swapaxes(2, 3)) * np.float32(given["scale"] * scale_by)
        scores = np.where(hidden[:, tile], np.float32(-np.inf), scores)
        raised = np.maximum(maximum, scores.max(-1, keepdims=True))
        weights, decay = np.exp(scores - raised), np.exp(maximum - raised)
        total = total * decay + weights.sum(-1, keepdims=True)
        out = out * decay + product(weights.astype(dtype).astype(np.float32), v[:, :, tile])
        maximum = raised
    total[total == 0] = FLT_MAX
    out = (out / total).astype(dtype)
    out = {"BNSD": out, "SBH": out.transpose(2, 0, 1, 3)}.get(layout, out.swapaxes(1, 2))
    return {
        "attention_out": np.ascontiguousarray(out).reshape(given["query"].shape),
        "softmax_max": np.repeat(maximum, 8, axis=-1),
        "softmax_sum": np.repeat(total, 8, axis=-1),
    }
