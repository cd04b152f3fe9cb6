"""One call of an operator, with its data."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray
from pydantic import BaseModel

Array = NDArray[Any]
Attribute = int | float | bool | str | list[Any]


class TensorSpec(BaseModel, frozen=True):
    dtype: str
    shape: tuple[int, ...]


@dataclass(frozen=True)
class Call:
    """A case with its data drawn. `arguments` has every input of the contract: defaults are filled in,
    an absent tensor is None, and each tensor is contiguous and already rounded to its dtype.

    A name in both `arguments` and `outputs` is updated in place. `earlier` holds other data of the same shapes, on
    which the operator is called first, in the same process."""

    case: str
    arguments: dict[str, Array | Attribute | None]
    outputs: dict[str, TensorSpec]
    earlier: dict[str, Array | Attribute | None] | None = None
