"""Messages between the judge and a reference: a line of JSON, then the bytes of its arrays. Nothing is unpickled."""

import json
import math
from typing import IO, Any

import numpy as np

_ARRAY = "\0array"
_LONGEST_LINE = 1 << 26
_LARGEST_ARRAY = 1 << 35


def named_dtype(name: str) -> np.dtype[Any]:
    if name == "bfloat16":
        import ml_dtypes  # noqa: F401  (It teaches NumPy the name, and takes a second to import.)
    return np.dtype(name)


def is_real(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biuf" or dtype.name == "bfloat16"


def send(stream: IO[bytes], message: dict[str, Any]) -> None:
    arrays = []

    def described(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"a {type(value).__name__} is neither a tensor nor an attribute")
        arrays.append(np.ascontiguousarray(value, value.dtype.newbyteorder("=")))
        return {_ARRAY: [value.dtype.name, value.shape]}

    stream.write(json.dumps(message, default=described).encode() + b"\n")
    for array in arrays:
        stream.write(array.reshape(-1).view(np.uint8).data)
    stream.flush()


def receive(stream: IO[bytes]) -> dict[str, Any]:
    """Raises EOFError when the other side has gone, and ValueError when it sent something else."""

    def filled(value: dict[str, Any]) -> Any:
        if _ARRAY not in value:
            return value
        name, shape = value[_ARRAY]
        dtype = named_dtype(name)
        size = math.prod(shape) * dtype.itemsize
        if not is_real(dtype) or not 0 <= size <= _LARGEST_ARRAY:
            raise ValueError(f"an array of {name} {shape}")
        data = np.empty(size, np.uint8)
        if size and stream.readinto(data.data) != size:  # type: ignore[attr-defined]
            raise EOFError
        return data.view(dtype).reshape(shape)

    line = stream.readline(_LONGEST_LINE)
    if not line.endswith(b"\n"):
        raise EOFError
    try:
        return dict(json.loads(line, object_hook=filled))
    except TypeError as error:
        raise ValueError(str(error)) from error
