"""Reports each step of a NumPy reference to the tracer, through a subclass of ndarray."""

import functools
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from opspec.child.products import Product, einsum_product, matmul_product
from opspec.child.tracer import NeedsItsDtypes, Tracer

_EXACT_UFUNCS = {"maximum", "minimum", "fmax", "fmin", "clip", "negative", "positive", "absolute", "fabs", "sign"}
_EXACT_UFUNCS |= {"copysign", "conjugate", "heaviside"}
_ROUNDING_UFUNCS = {"rint", "floor", "ceil", "trunc"}
_BASIC_UFUNCS = {"add", "subtract", "multiply", "divide", "square", "sqrt", "reciprocal"}
# Functions that return a bare array, and only move data.
_MOVES = {"where", "select", "concatenate", "stack", "hstack", "vstack", "dstack", "column_stack", "block", "append"}
_MOVES |= {"pad", "copy", "tril", "triu", "diag", "broadcast_to", "broadcast_arrays", "sliding_window_view", "insert"}
_MOVES |= {"delete", "unique", "choose", "resize", "meshgrid", "zeros_like", "ones_like", "full_like", "empty_like"}
_PRODUCTS = {"dot", "vdot", "inner", "tensordot", "einsum"}
# These take no array of ours, or drop its class. Each has the position of its dtype argument.
_MAKERS = {"array": 1, "asarray": 1, "ascontiguousarray": 1, "asfortranarray": 1, "zeros": 1, "ones": 1, "empty": 1}
_MAKERS |= {"full": 2, "arange": 3, "eye": 3, "identity": 1, "tri": 3, "linspace": 5}

_tracer: Tracer | None = None


@contextmanager
def tracing(tracer: Tracer | None) -> Iterator[None]:
    global _tracer
    before, _tracer = _tracer, tracer
    try:
        yield
    finally:
        _tracer = before


class Traced(np.ndarray[Any, Any]):
    stated = False
    """Whether the reference itself named this array's dtype."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        given = options.get("out")
        inputs, options = bare(inputs), bare(options)
        if _tracer is None:
            result = getattr(ufunc, method)(*inputs, **options)
        else:
            result = _ufunc(_tracer, ufunc, method, inputs, _with_dtype(_tracer, options))
        return given[0] if given and len(given) == 1 else traced(result)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if _tracer is None:
            return function(*bare(arguments), **bare(options))
        name, options = function.__name__, _with_dtype(_tracer, options)
        if name in _PRODUCTS:
            return traced(_product(_tracer, function, bare(arguments), bare(options)))
        result = super().__array_function__(function, types, arguments, options)
        if type(result) is np.ndarray:
            _tracer.spend(result.size)
            if name not in _MOVES and result.flags.owndata:
                _tracer.computed(result, 2)
        return traced(result)

    def __getitem__(self, index: Any) -> Any:
        if _tracer:
            _tracer.spend(0, 0.25)
        return super().__getitem__(index)

    def __setitem__(self, index: Any, value: Any) -> None:
        if _tracer and self.dtype.kind in "iu" and isinstance(value, Traced) and value.dtype.kind == "f":
            value = _tracer.before_rounding(bare(value), to_nearest=False)
        super().__setitem__(index, value)

    def astype(self, dtype: Any, *arguments: Any, **options: Any) -> Any:
        values = bare(self)
        if _tracer and self.dtype.kind == "f" and np.dtype(dtype).kind in "iu":
            values = _tracer.before_rounding(values, to_nearest=False)
        if _tracer and _tracer.widens(np.dtype(dtype).name, cast=self.dtype == np.float64):
            dtype = np.float64
        return _stated(values.astype(dtype, *arguments, **options))

    def view(self, *arguments: Any, **options: Any) -> Any:
        result = super().view(*arguments, **options)
        reads_bits = self.dtype == np.float64 and result.dtype != self.dtype
        if _tracer and reads_bits and (_tracer.widened or result.itemsize != self.itemsize):
            raise NeedsItsDtypes
        return result

    def dot(self, other: Any, out: Any = None) -> Any:
        return np.dot(self, other, out)

    def argmax(self, axis: Any = None, *arguments: Any, **options: Any) -> Any:
        return self._ranked(bare(self).argmax(axis, *arguments, **options), axis, stable=True)

    def argmin(self, axis: Any = None, *arguments: Any, **options: Any) -> Any:
        return self._ranked(bare(self).argmin(axis, *arguments, **options), axis, stable=True)

    def argsort(self, axis: Any = -1, kind: Any = None, *arguments: Any, **options: Any) -> Any:
        stable = kind in ("stable", "mergesort") or bool(options.get("stable"))
        return self._ranked(bare(self).argsort(axis, kind, *arguments, **options), axis, stable=stable)

    def _ranked(self, indices: Any, axis: int | None, *, stable: bool) -> Any:
        if _tracer:
            _tracer.ranked(bare(self), axis, np.asarray(indices), stable=stable)
        return traced(indices)


def traced(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(traced, value))
    return value.view(Traced) if type(value) is np.ndarray else value


def bare(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(bare, value))
    if type(value) is dict:
        return {key: bare(member) for key, member in value.items()}
    return np.ndarray.view(value, np.ndarray) if isinstance(value, Traced) else value


def is_stated(value: Any) -> bool:
    return isinstance(value, Traced) and (value.stated or getattr(value.base, "stated", False))


def follow_new_arrays() -> None:
    """Call this before the reference is imported, as it may import these functions by name."""
    for name, position in _MAKERS.items():
        setattr(np, name, _maker(getattr(np, name), position))


def _maker(make: Callable[..., Any], position: int) -> Callable[..., Any]:
    @functools.wraps(make)
    def made(*arguments: Any, **options: Any) -> Any:
        if _tracer is None or sys._getframe(1).f_globals.get("__name__", "").startswith(("numpy", "opspec", "torch")):
            return make(*arguments, **options)
        if len(arguments) == position + 1:
            arguments, options = arguments[:-1], options | {"dtype": arguments[-1]}
        is_data = bool(arguments) and isinstance(arguments[0], Traced) and arguments[0].dtype == np.float64
        result = make(*arguments, **_with_dtype(_tracer, options, cast=is_data))
        _tracer.spend(result.size if isinstance(result, np.ndarray) else 0)
        return _stated(result) if options.get("dtype") is not None else traced(result)

    return made


def _stated(values: Any) -> Any:
    result = traced(values)
    if isinstance(result, Traced):
        result.stated = True
    return result


def _with_dtype(tracer: Tracer, options: dict[str, Any], *, cast: bool = True) -> dict[str, Any]:
    if options.get("dtype") is not None and tracer.widens(np.dtype(options["dtype"]).name, cast=cast):
        return options | {"dtype": np.float64}
    return options


def _ufunc(tracer: Tracer, ufunc: np.ufunc, method: str, inputs: Any, options: dict[str, Any]) -> Any:
    name, apply = ufunc.__name__, getattr(ufunc, method)
    tracer.met(inputs)
    if name == "matmul":
        return _product(tracer, ufunc, inputs, options)
    if name in _ROUNDING_UFUNCS and method == "__call__":
        inputs = (tracer.before_rounding(np.asarray(inputs[0]), to_nearest=name == "rint"),)
    if method == "at":
        before = inputs[0].copy() if tracer.bits else None
        apply(*inputs, **options)
        tracer.spend(updates := np.size(inputs[0][inputs[1]]))
        if name not in _EXACT_UFUNCS:
            tracer.scattered(inputs[0], before, updates)
        return None
    result = apply(*inputs, **options)
    if isinstance(result, tuple):
        return result
    values = np.asarray(result)
    tracer.spend(max(values.size, np.size(inputs[0])))
    if name == "add" and method in ("reduce", "accumulate"):
        source = np.asarray(inputs[0])
        terms = source.size // max(values.size, 1) if method == "reduce" else source.shape[options.get("axis", 0)]
        tracer.summed(values, terms, lambda: apply(np.square(source), **options | {"out": None}))
    elif name not in _EXACT_UFUNCS and name not in _ROUNDING_UFUNCS:
        tracer.computed(values, 1 if name in _BASIC_UFUNCS else 2)
    return values[()] if isinstance(result, np.generic) else result


def _product(tracer: Tracer, function: Any, arguments: Any, options: dict[str, Any]) -> Any:
    name = function.__name__
    if name == "einsum" and not isinstance(arguments[0], str):
        return function(*arguments, **options)
    first, last = (1, len(arguments)) if name == "einsum" else (0, 2)
    operands = [np.asarray(operand) for operand in arguments[first:last]]
    tracer.met(operands)
    result = function(*arguments, **options)
    values = np.asarray(result)
    if name == "einsum":
        found = einsum_product(arguments[0], [operand.shape for operand in operands])
    elif len(operands) < 2 or not (operands[0].ndim and operands[1].ndim):
        found = None
    elif name == "matmul":
        found = matmul_product(operands[0].shape, operands[1].shape), 0, 1
    else:
        terms = math.isqrt(operands[0].size * operands[1].size // max(values.size, 1)) or 1
        found = Product(1, operands[0].size // terms, operands[1].size // terms, terms), 0, 1
    if found:
        tracer.multiplied(found[0], operands[found[1]], operands[found[2]], values)
    if values.flags.owndata:
        rest = {key: value for key, value in options.items() if key != "out"}
        tail = arguments[last:] if name == "tensordot" else ()
        terms = found[0].k if found else max(operand.size for operand in operands) // max(values.size, 1)
        tracer.summed(
            values, terms, lambda: function(*arguments[:first], *map(np.square, operands), *tail, **rest), on_cube=True
        )
    return values[()] if isinstance(result, np.generic) else result
