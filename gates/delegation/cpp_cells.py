"""What is known of a C++ value while data is followed through host code."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Flag, auto

from tree_sitter import Node

from kernelsrc.unit import Unit


class Kind(Flag):
    NONE = 0
    DESCRIPTOR = auto()  # an OpTensor
    TENSOR = auto()  # an at::Tensor of the operator, or one that a kernel may fill
    CARRIER = auto()  # an at::Tensor that the host made, for tiling data or constants
    ELEMENT = auto()  # a value read from a tensor
    ON_DEVICE = auto()  # a device, or tensor options that name one
    ON_HOST = auto()


@dataclass(eq=False)
class Cell:
    """A variable, a member, or all the elements of an array. `targets` is what it points to or contains."""

    kind: Kind = Kind.NONE
    targets: list["Cell"] = field(default_factory=list)
    members: dict[str, "Cell"] = field(default_factory=dict)
    callees: set["str | Closure"] = field(default_factory=set)
    texts: set[str] = field(default_factory=set)
    constant: int | None = None
    # Memory of 32- or 64-bit integers. Only the run can tell lengths, read for tiling, from data.
    integers: bool = False
    in_tensor: bool = False

    def absorb(self, sources: Iterable["Cell"], depth: int = 0) -> "Cell":
        """Take on all that `sources` may be."""
        for source in sources:
            if source is self:
                continue
            self.kind |= source.kind
            self.targets += [target for target in source.targets if target not in self.targets]
            self.callees |= source.callees
            self.texts |= source.texts
            if depth < 4:
                for name, member in list(source.members.items()):
                    self.members.setdefault(name, Cell()).absorb([member], depth + 1)
        return self

    def member(self, name: str) -> "Cell":
        if name == "data" and Kind.DESCRIPTOR in self.kind:
            return tensor_memory()
        return self.members.setdefault(name, Cell(self.kind & Kind.ELEMENT))

    def contents(self) -> list["Cell"]:
        if not self.targets:
            self.targets.append(Cell(self.kind & Kind.ELEMENT))
        return self.targets


@dataclass(eq=False)
class Frame:
    """One call that is being followed. `scopes` runs from the outermost block to the innermost."""

    unit: Unit
    scopes: list[dict[str, Cell]]
    owner: str = ""
    this: Cell | None = None
    result: Cell = field(default_factory=Cell)


@dataclass(frozen=True)
class Closure:
    node: Node
    frame: Frame


def tensor_memory() -> Cell:
    return Cell(targets=[Cell(Kind.ELEMENT, in_tensor=True)])


def joined(cells: Iterable[Cell]) -> Cell:
    return Cell().absorb(cells)


def contents(cells: Iterable[Cell]) -> list[Cell]:
    return [target for cell in cells for target in cell.contents()]


def reaches(cell: Cell, kinds: Kind, depth: int = 2) -> bool:
    """Whether the cell is of one of `kinds`, or points to or contains such a value."""
    return bool(cell.kind & kinds) or (depth > 0 and any(reaches(inner, kinds, depth - 1) for inner in cell.targets))
