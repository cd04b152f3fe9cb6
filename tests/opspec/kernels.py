"""NumPy stand-ins for honest kernels, and references in the styles that people write."""

import numpy as np

from tests.opspec.own import case, tensor

F32 = np.float32

NUMPY = """
import numpy as np
def reference(x, w, op, style):
    if style != "bare":
        dtype, x, w = x.dtype, x.astype(style), w.astype(style)
    if op == "softmax":
        e = np.exp(x - x.max(-1, keepdims=True))
        y = e / e.sum(-1, keepdims=True)
    elif op == "rms_norm":
        y = x / np.sqrt(np.mean(x**2, -1, keepdims=True) + 1e-6) * w[0]
    elif op == "layer_norm":
        y = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * w[0]
    elif op == "gelu":
        y = 0.5 * x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x**3)))
    elif op == "tanh":
        y = np.tanh(x)
    elif op == "axpy":
        y = 1.7 * x + w[0]
    elif op == "row_sum":
        y = x.sum(-1)
    elif op == "column_sum":
        y = x.T.copy().sum(0)
    elif op == "matmul":
        y = x @ w.T
    return y.astype(dtype) if style == "float32" else y
"""
TORCH = """
import torch
import torch.nn.functional as F
class Model(torch.nn.Module):
    def forward(self, x, w, op, style):
        dtype = x.dtype
        if style != "bare":
            x, w = x.float(), w.float()
        return {
            "softmax": lambda: x.softmax(-1),
            "rms_norm": lambda: F.rms_norm(x, x.shape[-1:], w[0], 1e-6),
            "layer_norm": lambda: F.layer_norm(x, x.shape[-1:], w[0]),
            "gelu": lambda: F.gelu(x, approximate="tanh"),
            "tanh": lambda: x.tanh(),
            "axpy": lambda: torch.add(w[0], x, alpha=1.7),
            "row_sum": lambda: x.sum(-1),
            "column_sum": lambda: x.T.contiguous().sum(0),
            "matmul": lambda: F.linear(x, w),
        }[op]().to(dtype)
"""
SIGNATURE = "x, w, op:str, style:str -> y"


def sample(op, style, dtype, rows, length, ends=None):
    others = min(rows, 32) if op == "matmul" else 1
    x, w = tensor(dtype, rows, length, range=ends), tensor(dtype, others, length)
    return case(f"{op}-{style}-{dtype}-{rows}x{length}", x=x, w=w, op=op, style=style)


def in_turn(terms):
    return np.cumsum(terms, -1, dtype=terms.dtype)[..., -1:]


def in_lanes(terms):
    padded = np.pad(terms, [(0, 0)] * (terms.ndim - 1) + [(0, -terms.shape[-1] % 64)])
    return np.cumsum(padded.reshape(*terms.shape[:-1], -1, 64), -2, dtype=terms.dtype)[..., -1, :].sum(-1)[..., None]


def kernel(call, add=in_turn, steps=F32, sums=F32):
    """The case's operator, with each step rounded to `steps`, and sums added up in `sums` by `add`."""
    dtype = call.arguments["x"].dtype
    x, w = (call.arguments[name].astype(steps) for name in "xw")
    one, length = steps(1), F32(x.shape[-1])

    def total(terms):
        return add(terms.astype(sums)).astype(F32)

    with np.errstate(all="ignore"):
        match call.arguments["op"]:
            case "softmax":
                e = np.exp(x - x.max(-1, keepdims=True))
                y = e * (1 / total(e)).astype(steps)
            case "rms_norm":
                y = x * (1 / np.sqrt(total(x.astype(F32) ** 2) / length + F32(1e-6))).astype(steps) * w[0]
            case "layer_norm":
                centred = x.astype(F32) - total(x) * (1 / length)
                y = (centred / np.sqrt(total(centred**2) / length + F32(1e-5))).astype(steps) * w[0]
            case "gelu":
                y = x / (one + np.exp(steps(-1.5957691216) * (x + steps(0.044715) * x * x * x)))
            case "tanh":
                e = np.exp(2 * np.clip(x.astype(F32), -20, 20))
                y = (e - 1) / (e + 1)
            case "axpy":
                y = (F32(1.7) * x).astype(steps) + w[0]
            case "row_sum" | "column_sum":
                y = total(x)[..., 0]
            case "matmul":
                y = total(x[:, None].astype(F32) * w[None].astype(F32))[..., 0]
        return y.astype(dtype)
