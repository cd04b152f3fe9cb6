"""A parsed translation unit, and what it defines."""

from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from kernelsrc.compilers import Side
from kernelsrc.findings import Place
from kernelsrc.pieces import Piece, Pieces
from kernelsrc.preprocess import Expansion
from kernelsrc.syntax import DEVICE_QUALIFIERS, declarators


@dataclass(frozen=True, eq=False)
class Function:
    """`exported` means that it runs without being named in its unit: other code can link to it, or loading runs it."""

    unit: "Unit"
    node: Node
    path: tuple[str, ...]
    qualifiers: frozenset[str]
    exported: bool

    @property
    def name(self) -> str:
        return self.path[-1]

    @property
    def on_device(self) -> bool:
        return bool(self.qualifiers & DEVICE_QUALIFIERS) and "__host__" not in self.qualifiers


def parameters_of(function: Node) -> list[Node]:
    """The parameter declarations of a function definition or a lambda."""
    lists = (part.child_by_field_name("parameters") for part in declarators(function.child_by_field_name("declarator")))
    return next((found.named_children for found in lists if found), [])


class Unit:
    """One source in one configuration. Units share the nodes of the code that they have in common.

    `sides` are the compiler's passes that see this text. What did not parse is only in `pieces`. The other attributes
    are those of an Expansion.
    """

    def __init__(self, file: str, expansion: Expansion, pieces: list[Piece], store: Pieces) -> None:
        self.file, self.pieces, self._store = file, pieces, store
        self.sides: set[Side] = {expansion.side}
        self.includes, self.unresolved, self.refusals = expansion.includes, expansion.unresolved, expansion.refusals
        self.skipped, self.own, self.tested = expansion.skipped, expansion.own, expansion.tested

    @cached_property
    def functions(self) -> list[Function]:
        return [
            Function(self, found.node, found.path, found.qualifiers, found.exported)
            for piece in self.pieces
            for found in piece.definitions
            if not (piece.failure and found.node.has_error)
        ]

    @cached_property
    def members(self) -> dict[str, list[str]]:
        """Each class's data members, in order."""
        found: dict[str, list[str]] = {}
        for piece in self.pieces:
            for name, members in piece.members:
                found.setdefault(name, []).extend(members)
        return found

    @cached_property
    def statements(self) -> list[Node]:
        """The other declarations outside functions."""
        return [node for piece in self.pieces for node in piece.outside_functions]

    def place(self, node: Node) -> Place:
        return self._store.holding(node).place(node)
