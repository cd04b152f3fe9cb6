"""What a name in host C++ may refer to, after aliases and using-declarations."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from tree_sitter import Node

from gates.delegation.cpp_syntax import per_node
from kernelsrc.findings import Place
from kernelsrc.pieces import Definition, Piece
from kernelsrc.syntax import declarators, name_of, text
from kernelsrc.unit import Unit

_ALIASES = ("using_declaration", "namespace_alias_definition", "alias_declaration", "type_definition")
_ALIAS_WORDS = (b"using", b"typedef", b"namespace")
_NAME = re.compile(r"\w+(::\w+)*")


class Source:
    """One source file in all its configurations. Aliases are taken to hold throughout it."""

    def __init__(self, units: Sequence[Unit], linked: "Linked") -> None:
        self.file, self._units, self._linked = units[0].file, units, linked
        self.pieces: dict[Piece, None] = dict.fromkeys(piece for unit in units for piece in unit.pieces)
        self.definitions = [found for piece in self.pieces for found in piece.definitions if not found.node.has_error]
        self._aliases: dict[str, str] = {}
        self._types: dict[str, str] = {}
        self._opened: set[str] = set()
        self._aliases_read = False
        self._places: dict[int, Place] = {}
        self._spelled: dict[Node | None, str] = {}
        self._functions: dict[str, list[tuple[Source, Definition]]] = {}

    def place(self, node: Node) -> Place:
        if (row := node.start_point[0]) not in self._places:
            self._places[row] = self._units[0].place(node)
        return self._places[row]

    @cached_property
    def members(self) -> dict[str, list[str]]:
        """Each class's data members, in order."""
        return {name: members for unit in self._units for name, members in unit.members.items()}

    @property
    def opened(self) -> set[str]:
        self._read_aliases()
        return self._opened

    def resolve(self, name: str) -> str:
        self._read_aliases()
        first, separator, rest = name.partition("::")
        return self._aliases.get(first, first) + separator + rest

    def spell_type(self, node: Node | None) -> str:
        if node not in self._spelled:
            self._spelled[node] = self._spell_type(node)
        return self._spelled[node]

    def _spell_type(self, node: Node | None) -> str:
        self._read_aliases()
        spelled = name_of(node) if node and node.child_by_field_name("body") else text(node)
        if node is None or (node.type == "primitive_type" and spelled not in self._types):
            return spelled
        return _NAME.sub(lambda name: self._types.get(name[0]) or self.resolve(name[0]), spelled)

    def functions(self, name: str) -> list[tuple["Source", Definition]]:
        """The bundle's functions that a call of `name` may mean."""
        if name not in self._functions:
            self._functions[name] = self._find_functions(name)
        return self._functions[name]

    def _find_functions(self, name: str) -> list[tuple["Source", Definition]]:
        *scopes, last = name.split("::")
        fitting = [(source, found) for source, found in self._linked.named(last) if set(scopes) <= set(found.path)]
        own = [(self, found) for _, found in fitting if found.piece in self.pieces]
        return own + [(s, found) for s, found in fitting if found.exported and found.piece not in self.pieces]

    def declarations(self, name: str) -> list[Node]:
        """Those outside functions that declare `name`."""
        return self._declarations.get(name, [])

    @cached_property
    def _declarations(self) -> dict[str, list[Node]]:
        found = defaultdict(list)
        for node in (node for piece in self.pieces for node in piece.outside_functions if node.type == "declaration"):
            for declarator in node.children_by_field_name("declarator"):
                found[text(declarators(declarator)[-1])].append(node)
        return found

    def _read_aliases(self) -> None:
        if self._aliases_read:
            return
        self._aliases_read = True
        for piece in (piece for piece in self.pieces if _may_alias(piece.code)):
            for node in piece.outside_functions:
                self._note(node)
            for found in (found for found in piece.definitions if not found.on_device):
                for node in _aliases_in(found.node):
                    self._note(node)

    def _note(self, node: Node) -> None:
        if node.type == "using_declaration":
            name = name_of(node.named_children[-1])
            if any(child.type == "namespace" for child in node.children):
                self._opened.add(self.resolve(name))
            else:
                self._aliases[name.rpartition("::")[2]] = self.resolve(name)
        elif node.type == "namespace_alias_definition":
            self._aliases[text(node.named_children[0])] = self.resolve(name_of(node.named_children[-1]).lstrip(":"))
        elif node.type == "alias_declaration":
            self._types[text(node.child_by_field_name("name"))] = self._spell_type(node.child_by_field_name("type"))
        elif node.type == "type_definition" and (kind := node.child_by_field_name("type")):
            chain = declarators(node.child_by_field_name("declarator"))
            if chain and kind.child_by_field_name("body") is None:
                self._types[text(chain[-1])] = self._spell_type(kind) + "*" * (len(chain) > 1)


def _may_alias(code: bytes) -> bool:
    return any(word in code for word in _ALIAS_WORDS)


@per_node
def _aliases_in(function: Node) -> list[Node]:
    """It descends only where one of the words stands, since a function may be long."""
    found, pending = [], [function]
    while pending:
        node = pending.pop()
        if node.type in _ALIASES:
            found.append(node)
        if _may_alias(node.text or b""):
            pending += reversed(node.named_children)
    return found


class Linked:
    """All the sources of a bundle. `definitions` has each function once, with the first source that holds it."""

    def __init__(self, units: Iterable[Unit]) -> None:
        by_file = defaultdict(list)
        for unit in units:
            by_file[unit.file].append(unit)
        self.sources = [Source(group, self) for group in by_file.values()]
        self.pieces = dict.fromkeys(piece for source in self.sources for piece in source.pieces)
        self.definitions: dict[Definition, Source] = {}
        self._by_name: dict[str, list[tuple[Source, Definition]]] = defaultdict(list)
        for source in self.sources:
            for found in source.definitions:
                if found not in self.definitions:
                    self.definitions[found] = source
                    self._by_name[found.name].append((source, found))

    def named(self, name: str) -> Sequence[tuple[Source, Definition]]:
        return self._by_name.get(name, ())
