"""What is known of a C++ value while data is followed through host code."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum

from tree_sitter import Node

from gates.delegation.cpp_names import Source
from gates.delegation.data import NO_DATA, Data, Grade
from gates.delegation.ledger import Shortcut
from kernelsrc.findings import Place


class Mark(IntEnum):
    """The bits of `Cell.marks`."""

    DESCRIPTOR = 1  # an OpTensor
    ON_DEVICE = 2  # a device, or tensor options that name one
    ON_HOST = 4
    INTEGER_TYPE = 8  # a torch type of 32- or 64-bit integers, or tensor options that name one
    COMMAND = 16  # torch_npu's OpCommand, which runs a registered operator by its name
    SCALAR = 32  # a pointer to an input that may be a single number


@dataclass(eq=False)
class Lasting:
    """A global or a static variable. `written` holds the calls that changed it."""

    written: set[int] = field(default_factory=set)


@dataclass(eq=False, slots=True)
class Cell:
    """A variable, a member, or all the elements of an array. `targets` is what it points to or contains."""

    data: Data = NO_DATA
    marks: int = 0
    targets: list["Cell"] = field(default_factory=list)
    members: dict[str, "Cell"] = field(default_factory=dict)
    callees: frozenset["str | Closure"] = frozenset()
    texts: frozenset[str] = frozenset()
    constant: int | None = None
    # Memory of 32- or 64-bit integers. Only the run can tell lengths, read for tiling, from data.
    integers: bool = False
    # A vector, whose elements are copied and not shared.
    is_vector: bool = False
    # The tensor whose memory this is.
    owner: Data = NO_DATA
    # The variable that this is a part of, and those that its value was taken from.
    lasting: Lasting | None = None
    recalls: frozenset[Lasting] = frozenset()
    # In a program: the buffers that its value came from, and where it was last computed.
    is_buffer: bool = False
    sources: frozenset["Cell"] = frozenset()
    computed: Place | None = None

    def absorb(self, others: Iterable["Cell"], depth: int = 0) -> "Cell":
        """Take on all that `others` may be."""
        for other in others:
            if other is self:
                continue
            if other.data is not NO_DATA:
                self.data |= other.data
            self.marks |= other.marks
            if other.targets:
                self.targets += [target for target in other.targets if target not in self.targets]
            if other.callees or other.texts or other.recalls:
                self.callees |= other.callees
                self.texts |= other.texts
                self.recalls |= other.recalls
            if other.is_buffer or other.sources:
                self.sources |= other.origins()
                self.computed = other.computed or self.computed
            if depth < 4 and other.members:
                for name, member in list(other.members.items()):
                    self.members.setdefault(name, Cell()).absorb([member], depth + 1)
        return self

    def origins(self) -> frozenset["Cell"]:
        return self.sources | {self} if self.is_buffer else self.sources

    def member(self, name: str) -> "Cell":
        if name == "data" and self.marks & Mark.DESCRIPTOR:
            return memory_of(self.data)
        if name not in self.members:
            if name == "second" and not self.members.keys() & {"0", "1"}:
                return self  # A map's elements are its values.
            self.members[name] = self.members.get(_PAIR.get(name, "")) or self._inner(is_buffer=False)
        return self.members[name]

    def contents(self) -> list["Cell"]:
        if self.is_tensor and not self.targets:
            return [self]  # An optional tensor.
        if not self.targets:
            self.targets.append(self._inner(is_buffer=True))
        return self.targets

    def _inner(self, *, is_buffer: bool) -> "Cell":
        data = NO_DATA if self.data.is_tensor else self.data
        sources = frozenset() if is_buffer else self.origins()
        return Cell(data, lasting=self.lasting, recalls=self.recalls, is_buffer=is_buffer, sources=sources)

    @property
    def is_tensor(self) -> bool:
        """Whether it is an at::Tensor."""
        return self.data.is_tensor and not self.marks & Mark.DESCRIPTOR

    @property
    def operand(self) -> Data:
        """The data that an operator would see. An OpTensor is only compared, never computed with."""
        return NO_DATA if self.marks & Mark.DESCRIPTOR else self.data


_PAIR = {"first": "0", "second": "1"}


@dataclass(eq=False)
class Frame:
    """One call that is being followed. `scopes` holds its blocks, from the outermost to the innermost."""

    source: Source
    scopes: list[dict[str, Cell]]
    owner: str = ""
    this: Cell | None = None
    result: Cell = field(default_factory=Cell)
    returned: list[Cell] = field(default_factory=list)
    # Early returns that were chosen by what an earlier call left.
    shortcuts: list[Shortcut] = field(default_factory=list)


@dataclass(frozen=True)
class Closure:
    node: Node
    frame: Frame


def memory_of(tensor: Data, *, integers: bool = False) -> Cell:
    """A pointer to a tensor's elements."""
    grade = min(tensor.grade, Grade.INDEX) if integers else tensor.grade
    elements = Data(grade, steps=tensor.steps) if grade > Grade.MADE else NO_DATA
    return Cell(targets=[Cell(elements, owner=tensor, integers=integers, is_buffer=True)])


def joined(cells: Iterable[Cell]) -> Cell:
    return Cell().absorb(cells)


def contents(cells: Iterable[Cell]) -> list[Cell]:
    return [target for cell in cells for target in cell.contents()]


def within(cell: Cell, depth: int = 3) -> list[Cell]:
    """The cell, and what it points to or contains."""
    found, layer = {cell: None}, [cell]
    for _ in range(depth):
        layer = [inner for outer in layer for inner in (*outer.targets, *outer.members.values()) if inner not in found]
        found |= dict.fromkeys(layer)
    return list(found)


def data_in(cell: Cell) -> Data:
    data = NO_DATA
    for inner in within(cell) if cell.targets or cell.members else (cell,):
        data |= inner.owner | inner.operand
    return data


def tensors_in(cell: Cell) -> Data:
    data = NO_DATA
    for inner in within(cell):
        data |= inner.data if inner.is_tensor else NO_DATA
    return data
