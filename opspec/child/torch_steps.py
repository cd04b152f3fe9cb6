"""Reports each step of a torch reference to the tracer, from below autograd."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from opspec.child.products import CONVOLUTION_SHARE, Product, matmul_product
from opspec.child.tracer import Array, NeedsItsDtypes, Tracer
from opspec.child.wire import named_dtype

_MOVES = {"_to_copy", "copy", "clone", "cat", "stack", "where", "index", "index_select", "gather", "scatter", "take"}
_MOVES |= {"index_put", "_index_put_impl", "index_copy", "index_fill", "masked_fill", "masked_select", "masked_scatter"}
_MOVES |= {"embedding", "flip", "roll", "repeat", "repeat_interleave", "tril", "triu", "constant_pad_nd", "im2col"}
_MOVES |= {"_unsafe_view", "slice_scatter", "select_scatter", "diag_embed", "pixel_shuffle", "pixel_unshuffle", "fill"}
_MOVES |= {"zero", "max", "min", "amax", "amin", "aminmax", "maximum", "minimum", "clamp", "clamp_min", "clamp_max"}
_MOVES |= {"relu", "hardtanh", "neg", "abs", "sign", "sort", "topk", "kthvalue", "cummax", "cummin", "_unique2"}
_MOVE_FAMILIES = ("empty", "zeros", "ones", "full", "new_", "max_pool", "reflection_pad", "replication_pad", "lift")
_ROUNDINGS = {"round", "floor", "ceil", "trunc"}
_BASIC = {"add", "sub", "rsub", "mul", "div", "sqrt", "reciprocal", "arange", "scalar_tensor"}
# Each has the position of its first matrix.
_PRODUCTS = {"mm": 0, "bmm": 0, "mv": 0, "dot": 0, "_int_mm": 0, "addmm": 1, "baddbmm": 1, "addbmm": 1, "addmv": 1}
_RANKINGS = {"argmax", "argmin", "max", "min", "sort", "topk", "cummax", "cummin"}
_SCATTERS = {"index_add", "scatter_add", "scatter_reduce", "index_reduce"}
_SUMS = {"sum", "mean", "cumsum"}
_STATISTICS = ("norm", "softmax", "var", "std", "avg_pool")


def to_tensor(values: Array) -> torch.Tensor:
    if values.dtype.name == "bfloat16":
        return torch.from_numpy(values.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(values)


def to_array(tensor: torch.Tensor) -> Array:
    """It shares the tensor's memory."""
    tensor = tensor.detach().resolve_neg()
    if tensor.dtype == torch.bfloat16:
        return np.asarray(tensor.view(torch.int16).numpy().view(named_dtype("bfloat16")))
    return tensor.numpy()


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


@contextmanager
def tracing(tracer: Tracer) -> Iterator[None]:
    # The fused attention hides its two products.
    torch.backends.cuda.enable_flash_sdp(False)
    torch.set_default_dtype(torch.float64 if "float32" in tracer.widened else torch.float32)
    try:
        with _Steps(tracer):
            yield
    finally:
        torch.set_default_dtype(torch.float32)
        torch.backends.cuda.enable_flash_sdp(True)


class _Steps(TorchDispatchMode):
    def __init__(self, tracer: Tracer) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._tracer = tracer

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Otherwise the first step imports the compiler, which takes seconds.

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        options, tracer = dict(kwargs or {}), self._tracer
        if torch.is_inference_mode_enabled():
            with self:
                if (whole := func.decompose(*args, **options)) is not NotImplemented:
                    return whole
        written = func.overloadpacket.__name__
        name, in_place = written.removesuffix("_"), written.endswith("_")
        source = args[0] if args and isinstance(args[0], torch.Tensor) else None
        is_wide = source is not None and source.dtype == torch.float64
        if func is torch.ops.aten.view.dtype and is_wide and (tracer.widened or args[1].itemsize != 8):
            raise NeedsItsDtypes
        if func.is_view and name != "lift_fresh":
            tracer.spend(0)
            return func(*args, **options)
        if (dtype := options.get("dtype")) and tracer.widens(dtype_name(dtype), cast=is_wide):
            options["dtype"] = torch.float64
        args = [each if in_place and not number else self._widened(each) for number, each in enumerate(args)]
        to_integer = name == "_to_copy" and dtype and not dtype.is_floating_point and dtype != torch.bool
        if is_wide and (name in _ROUNDINGS or to_integer):
            tilted = to_tensor(tracer.before_rounding(to_array(args[0]), to_nearest=name == "round"))
            args[0] = args[0].copy_(tilted) if in_place else tilted
        elif is_wide and not in_place and any(word in name for word in _STATISTICS):
            args[0] = to_tensor(np.asarray(tracer.blurred(to_array(args[0]))))
        elif is_wide and (name in _SCATTERS or (name == "index_put" and any(args[3:]))):
            before = to_array(args[0]).copy() if tracer.bits else None
            result = func(*args, **options)
            updates = max(each.numel() for each in args[1:] if isinstance(each, torch.Tensor))
            tracer.spend(updates)
            tracer.scattered(to_array(result), before, updates)
            return result
        result = func(*args, **options)
        self._report(name, func, args, options, result)
        return result

    def _widened(self, value: Any) -> Any:
        """A constant that was made before the call."""
        if isinstance(value, list):
            return [self._widened(member) for member in value]
        is_narrow = isinstance(value, torch.Tensor) and dtype_name(value.dtype) in self._tracer.widened
        return value.double() if is_narrow else value

    def _report(self, name: str, func: Any, args: list[Any], options: dict[str, Any], result: Any) -> None:
        tracer = self._tracer
        results = result if isinstance(result, tuple | list) else [result]
        arrays = [to_array(each) for each in results if _is_plain(each)]
        tracer.spend(sum(values.size for values in arrays), 4)
        if not arrays:
            return
        if tracer.ranks and name in _RANKINGS and arrays[-1].dtype.kind == "i":
            named = dict(zip((each.name for each in func._schema.arguments), args, strict=False)) | options
            axis = named.get("dim", -1 if name in ("sort", "topk") else None)
            stable = bool(named.get("stable", name not in ("sort", "topk", "cummax", "cummin")))
            if len(arrays) == 2 or name.startswith("arg"):
                tracer.ranked(to_array(args[0]), axis, arrays[-1], stable=stable, running=name.startswith("cum"))
        if name in _PRODUCTS or name == "convolution":
            self._product(name, args, arrays[0])
        elif name == "convolution_backward" and not args[7]:
            gradient, source, weight, groups = *args[:3], args[9]
            positions = gradient.numel() // max(gradient.shape[1], 1)
            product = Product(groups, positions, len(weight) // groups, math.prod(weight.shape[1:]), CONVOLUTION_SHARE)
            for other, each in zip((weight, source), results, strict=False):
                if each is not None and each.numel():
                    values = to_array(each)
                    tracer.multiplied(product, to_array(gradient), to_array(other), values)
                    typical = partial(np.full, values.shape, np.square(values).mean())
                    tracer.summed(values, product.macs // values.size, typical, on_cube=True)
        elif name in _SUMS and "out" not in options:
            terms = args[0].numel() // max(arrays[0].size, 1)
            terms = args[0].shape[args[1]] if name == "cumsum" and args[0].ndim else terms
            scale = terms if name == "mean" else 1
            tracer.summed(arrays[0], terms, lambda: to_array(func(args[0].square(), *args[1:], **options)) / scale)
        elif "reduce" in options or not (name in _MOVES or name in _ROUNDINGS or name.startswith(_MOVE_FAMILIES)):
            if any(word in name for word in _STATISTICS) and _is_plain(args[0]):
                sums = min(values.size for values in arrays if values.size or values is arrays[0])
                terms = args[0].numel() // sums if 0 < sums < args[0].numel() else max(args[0].shape, default=1)
                tracer.normalised(arrays[0], to_array(args[0]), terms, centred=name.startswith("native_"))
            for values in arrays:
                tracer.computed(values, 1 if name in _BASIC else 2)

    def _product(self, name: str, args: list[Any], values: Array) -> None:
        first = _PRODUCTS.get(name, 0)
        left, right = args[first : first + 2]
        if name == "convolution":
            transposed, groups = args[6], args[8]
            positions = (left.numel() // left.shape[1]) if transposed else values.size // max(values.shape[1], 1)
            across, along = right.shape[0] // groups, math.prod(right.shape[1:])
            n, k = (along, across) if transposed else (across, along)
            product = Product(groups, positions, n, k, CONVOLUTION_SHARE)
        else:
            product = matmul_product(left.shape, right.shape)

        def squares() -> Array:
            if name == "convolution":
                return to_array(torch.convolution(left.square(), right.square(), None, *args[3:]))
            each = left.square() @ right.square()
            return to_array(each.sum(0) if name == "addbmm" else each)

        self._tracer.multiplied(product, to_array(left), to_array(right), values)
        self._tracer.summed(values, product.k, squares, on_cube=True)


def _is_plain(value: Any) -> bool:
    """Whether NumPy can hold it."""
    if not isinstance(value, torch.Tensor) or value.layout != torch.strided or value.device.type != "cpu":
        return False
    return not (value.is_complex() or value.is_quantized or (value.is_floating_point() and value.itemsize == 1))
