"""A parsed translation unit, and what it defines."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from tree_sitter import Node

from kernelsrc.findings import Place
from kernelsrc.preprocess import Expansion, Unreadable, expansions
from kernelsrc.syntax import DEVICE_QUALIFIERS, declarators, line_of, name_of, parse, text

_CLASSES = ("struct_specifier", "class_specifier", "union_specifier")
_ENCLOSING = ("translation_unit", "declaration_list", "field_declaration_list", "linkage_specification")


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
    """`members` gives each class's data members in order. `statements` are the other declarations outside functions."""

    def __init__(self, file: str, expansion: Expansion) -> None:
        self.file = file
        self.includes = expansion.includes
        self.unresolved = expansion.unresolved
        self._origins = expansion.origins
        self._syntax = parse("\n".join(expansion.lines) + "\n")
        if error := self._syntax.first_error():
            raise Unreadable(self.place(error), "this is not C++ that can be parsed")
        self.functions: list[Function] = []
        self.members: dict[str, list[str]] = {}
        self.statements: list[Node] = []
        self._collect(self._syntax.root, (), hidden=False, start=0)

    def place(self, node: Node) -> Place:
        file, line = self._origins[min(line_of(node), len(self._origins)) - 1]
        return Place(file=file, line=line)

    def _collect(self, node: Node, scope: tuple[str, ...], *, hidden: bool, start: int) -> None:
        """`start` is where the previous declaration ended: blanked qualifiers lie between there and the node."""
        body = node.child_by_field_name("body")
        name = name_of(node.child_by_field_name("name"))
        if node.type in _ENCLOSING:
            for child in node.named_children:
                self._collect(child, scope, hidden=hidden, start=start)
                start = start if child.type == "string_literal" else child.end_byte
        elif node.type in ("template_declaration", "friend_declaration"):
            self._collect(node.named_children[-1], scope, hidden=True, start=start)
        elif node.type == "namespace_definition" and body:
            inner = (*scope, *name.split("::")) if name else scope
            self._collect(body, inner, hidden=hidden or not name, start=body.start_byte)
        elif node.type in _CLASSES and body:
            self.members.setdefault(name.rpartition("::")[2], [])
            self._collect(body, (*scope, name.rpartition("::")[2]), hidden=True, start=body.start_byte)
        elif node.type == "function_definition":
            if body:
                self.functions.append(self._function(node, scope, hidden, range(start, body.start_byte)))
        else:
            if (kind := node.child_by_field_name("type")) and kind.type in _CLASSES:
                self._collect(kind, scope, hidden=hidden, start=start)
            if node.type == "field_declaration":
                chains = map(declarators, node.children_by_field_name("declarator"))
                data = (chain for chain in chains if all(part.type != "function_declarator" for part in chain))
                self.members[scope[-1]] += [text(chain[-1]) for chain in data]
            else:
                self.statements.append(node)

    def _function(self, node: Node, scope: tuple[str, ...], hidden: bool, head: range) -> Function:
        blanked = self._syntax.qualifiers
        first, last = (bisect_left(blanked, (offset, "")) for offset in (head.start, head.stop))
        qualifiers = frozenset(word for _, word in blanked[first:last])
        words = {text(child) for child in node.children if child.type.endswith(("_specifier", "_qualifier"))}
        local = hidden or bool(words & {"static", "inline", "constexpr"})
        at_load = any(word.startswith("__attribute__") and "structor" in word for word in qualifiers)
        path = (*scope, *name_of(declarators(node.child_by_field_name("declarator"))[-1]).split("::"))
        return Function(self, node, path, qualifiers, at_load or not local)


def read_units(file: str, files: Collection[str], read: Callable[[str], str], npu_arch: int) -> list[Unit]:
    """Parse `file` in each configuration that differs, as the device and the host compiler see it.

    Raises Unreadable.
    """
    units: dict[tuple[str, ...], Unit] = {}
    passes: tuple[Mapping[str, str | None], ...] = ({"__NPU_ARCH__": str(npu_arch)}, {"__NPU_ARCH__": None})
    try:
        for predefined in passes:
            for expansion in expansions(file, files, read, predefined):
                if (key := tuple(expansion.lines)) not in units:
                    units[key] = Unit(file, expansion)
                else:
                    units[key].unresolved += expansion.unresolved
    except RecursionError as error:
        raise Unreadable(Place(file=file, line=1), "the source is nested too deeply") from error
    return list(units.values())
