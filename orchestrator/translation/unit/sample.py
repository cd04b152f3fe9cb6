"""One launch of a kernel as numbers and arrays, by the names of its parameters."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from npuemu.cuda.trace import Buffer, Launch
from opspec.call import Array
from opspec.dtypes import is_float, numpy_dtype

GRID, BLOCK = ("grid.x", "grid.y", "grid.z"), ("block.x", "block.y", "block.z")


@dataclass(frozen=True)
class Sample:
    """`knobs` are the launch's extents and its whole scalars. `after` has the tensors that it changed.

    A tensor is flat, and runs to the next tensor or to its buffer's end. `opaque` are the parameters that are neither a
    scalar nor a pointer to scalars. What can be made of a struct's members is listed as `name.offset`.
    """

    knobs: Mapping[str, int]
    reals: Mapping[str, float]
    before: Mapping[str, Array]
    after: Mapping[str, Array] = field(default_factory=dict)
    shared: int = 0
    nulls: tuple[str, ...] = ()
    opaque: tuple[str, ...] = ()

    @property
    def scalars(self) -> dict[str, int]:
        return {name: value for name, value in self.knobs.items() if name not in (*GRID, *BLOCK)}

    def result(self, name: str) -> Array:
        return self.after.get(name, self.before[name])


@dataclass(frozen=True)
class Extent:
    """Where a tensor lies. `start` and `end` count bytes."""

    buffer: int
    start: int
    end: int
    dtype: str

    def read(self, file: Path) -> Array:
        kind = numpy_dtype(self.dtype)
        data = np.asarray(np.memmap(file, np.uint8, "r"))[self.start : self.end]
        return data[: data.size - data.size % kind.itemsize].view(kind)


def differ(one: Array, other: Array) -> Array:
    """By their bits, so that a NaN is the same as itself."""
    differing: Array = one.view(f"u{one.itemsize}") != other.view(f"u{one.itemsize}")
    return differing


def extents_of(launch: Launch, names: Sequence[str], buffers: Sequence[Buffer]) -> dict[str, Extent]:
    dtypes = {buffer.number: buffer.dtype for buffer in buffers}
    pointers = [
        (name if len(argument.data) == 8 else f"{name}.{each.at}", each, argument.dtype or dtypes.get(each.buffer))
        for name, argument in zip(names, launch.arguments, strict=True)
        for each in argument.pointers
        if each.buffer in launch.before
    ]
    extents = {}
    for name, pointer, dtype in pointers:
        later = (each.offset for _, each, _ in pointers if each.buffer == pointer.buffer)
        size = launch.before[pointer.buffer].stat().st_size
        end = min((offset for offset in later if offset > pointer.offset), default=size)
        if 0 <= pointer.offset < end:
            extents[name] = Extent(pointer.buffer, pointer.offset, end, dtype or "float32")
    return extents


def _members(name: str, data: bytes, addresses: Sequence[int]) -> Iterator[tuple[str, int]]:
    for at in range(0, len(data) - 3, 4):
        if at - at % 8 not in addresses:
            yield f"{name}.{at}", int.from_bytes(data[at : at + 4], "little", signed=True)


def scalars_of(launch: Launch, names: Sequence[str]) -> Sample:
    """All but the tensors, so that no file is read."""
    knobs = dict(zip((*GRID, *BLOCK), (*launch.grid, *launch.block), strict=True))
    reals, nulls, opaque = {}, [], []
    for name, argument in zip(names, launch.arguments, strict=True):
        dtype, data = argument.dtype, argument.data
        if "*" in argument.type and not any(data):
            nulls.append(name)
        elif "*" in argument.type:
            opaque += [name] * (not argument.pointers or not dtype)
        elif dtype and is_float(dtype) and len(data) == numpy_dtype(dtype).itemsize:
            reals[name] = float(np.frombuffer(data, numpy_dtype(dtype))[0])
        elif dtype and len(data) == numpy_dtype(dtype).itemsize:
            knobs[name] = int(np.frombuffer(data, dtype)[0])
        else:
            opaque.append(name)
            knobs |= _members(name, data, [each.at for each in argument.pointers])
    return Sample(knobs, reals, {}, shared=launch.shared, nulls=tuple(nulls), opaque=tuple(opaque))


def sample_of(launch: Launch, names: Sequence[str], buffers: Sequence[Buffer]) -> Sample:
    scalars, extents = scalars_of(launch, names), extents_of(launch, names, buffers)
    before = {name: extent.read(launch.before[extent.buffer]) for name, extent in extents.items()}
    written = {
        name: each.read(launch.after[each.buffer]) for name, each in extents.items() if each.buffer in launch.after
    }
    after = {name: data for name, data in written.items() if differ(data, before[name]).any()}
    return Sample(scalars.knobs, scalars.reals, before, after, scalars.shared, scalars.nulls, scalars.opaque)
