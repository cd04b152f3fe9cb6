"""Element types: their spellings, their ranges and their NumPy types."""

import sys
from typing import Any

import numpy as np

from portio.errors import InputError, unknown_name

_SPELLINGS = {
    "float16": ("fp16", "f16", "half"),
    "bfloat16": ("bf16",),
    "float32": ("fp32", "f32", "float"),
    "float64": ("fp64", "f64", "double"),
    "int8": ("i8",),
    "int16": ("i16", "short"),
    "int32": ("i32", "int"),
    "int64": ("i64", "long"),
    "uint8": ("u8",),
    "uint16": ("u16",),
    "uint32": ("u32",),
    "uint64": ("u64",),
    "bool": ("bool_", "boolean"),
}
_NAMES = {spelling: name for name, others in _SPELLINGS.items() for spelling in (name, *others)}

_LARGEST_FLOAT = {
    "float16": 65504.0,
    "bfloat16": (2 - 2.0**-7) * 2.0**127,
    "float32": (2 - 2.0**-23) * 2.0**127,
    "float64": sys.float_info.max,
}


def dtype_named(spelling: str) -> str:
    """The NumPy name of a dtype as torch, CANN, C++ or a person writes it."""
    name = spelling.strip().casefold()
    for prefix in ("torch.", "numpy.", "np.", "ge::", "dt_", "acl_"):
        name = name.removeprefix(prefix)
    name = name.removesuffix("_t")
    if name not in _NAMES:
        raise InputError(unknown_name("dtype", spelling, _SPELLINGS))
    return _NAMES[name]


def is_float(dtype: str) -> bool:
    return dtype in _LARGEST_FLOAT


def finite_range(dtype: str) -> tuple[float, float]:
    if is_float(dtype):
        return -_LARGEST_FLOAT[dtype], _LARGEST_FLOAT[dtype]
    if dtype == "bool":
        return 0, 1
    limits = np.iinfo(dtype)
    return int(limits.min), int(limits.max)


def numpy_dtype(dtype: str) -> np.dtype[Any]:
    if dtype == "bfloat16":
        import ml_dtypes  # Slow to import, and only bf16 data needs it.

        bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
        return bfloat16
    return np.dtype(dtype)
