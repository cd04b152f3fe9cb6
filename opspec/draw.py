"""The data of a case's tensors."""

import hashlib

import numpy as np

from opspec.call import Array
from opspec.cases import TensorInput
from opspec.dtypes import is_float, numpy_dtype
from opspec.npy import load_npy

_SPECIAL_SHARE = 0.05


def generator_for(seed: int, label: str) -> np.random.Generator:
    return np.random.default_rng(int.from_bytes(hashlib.sha256(f"{seed}/{label}".encode()).digest()))


def blank(dtype: str, shape: tuple[int, ...]) -> Array:
    """Zeros that take no memory."""
    return np.broadcast_to(np.zeros((), numpy_dtype(dtype)), shape)


def is_blank(values: Array) -> bool:
    return values.size > 1 and not any(values.strides)


def draw_tensor(tensor: TensorInput, seed: int, label: str) -> Array:
    """Data that depends only on the arguments. Tensors with different labels are independent."""
    if tensor.is_blank:
        return blank(tensor.dtype, tensor.shape)
    if tensor.file is not None:
        return load_npy(tensor.file, tensor.dtype, tensor.sha256, tensor.shape)
    generator = generator_for(seed, label)
    values: Array
    if not is_float(tensor.dtype):
        low, high = tensor.range or (0, 1 if tensor.dtype == "bool" else 9)
        values = generator.integers(int(low), int(high), tensor.shape, endpoint=True)
    elif tensor.range is None:
        values = generator.standard_normal(tensor.shape)
    else:
        # Blending the ends cannot overflow, as their difference can.
        share = generator.random(tensor.shape)
        values = tensor.range[0] * (1 - share) + tensor.range[1] * share
    if tensor.special:
        specials = [np.inf, -np.inf] if tensor.special == "inf" else [float(tensor.special)]
        # The first element always is one, however small the tensor.
        chosen = (generator.random(tensor.shape) < _SPECIAL_SHARE) | (np.arange(np.size(values)) == 0).reshape(
            tensor.shape
        )
        values = np.where(chosen, generator.choice(specials, tensor.shape), values)
    return np.asarray(values).astype(numpy_dtype(tensor.dtype))
