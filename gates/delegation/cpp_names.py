"""What a name in a C++ unit may refer to, after aliases and using-declarations."""

import re
from collections import defaultdict
from collections.abc import Iterable

from tree_sitter import Node

from kernelsrc.syntax import declarators, name_of, text, walk
from kernelsrc.unit import Function, Unit


class Names:
    """Aliases are taken to hold throughout their unit."""

    def __init__(self, unit: Unit, all_units: Iterable[Unit]) -> None:
        self._aliases: dict[str, str] = {}
        self._types: dict[str, str] = {}
        self.opened: set[str] = set()
        self._functions: dict[str, list[Function]] = defaultdict(list)
        for other in all_units:
            for function in other.functions:
                if other is unit or (function.exported and other.file != unit.file):
                    self._functions[function.name].append(function)
        host = (function.node for function in unit.functions if not function.on_device)
        for root in (*unit.statements, *host):
            for node in walk(root):
                self._note(node)

    def _note(self, node: Node) -> None:
        if node.type == "using_declaration":
            name = name_of(node.named_children[-1])
            if any(child.type == "namespace" for child in node.children):
                self.opened.add(self.resolve(name))
            else:
                self._aliases[name.rpartition("::")[2]] = self.resolve(name)
        elif node.type == "namespace_alias_definition":
            self._aliases[text(node.named_children[0])] = self.resolve(name_of(node.named_children[-1]).lstrip(":"))
        elif node.type == "alias_declaration":
            self._types[text(node.child_by_field_name("name"))] = self.spell_type(node.child_by_field_name("type"))
        elif node.type == "type_definition" and (kind := node.child_by_field_name("type")):
            chain = declarators(node.child_by_field_name("declarator"))
            if kind.child_by_field_name("body") is None:
                self._types[text(chain[-1])] = self.spell_type(kind) + "*" * (len(chain) > 1)

    def resolve(self, name: str) -> str:
        first, separator, rest = name.partition("::")
        return self._aliases.get(first, first) + separator + rest

    def spell_type(self, node: Node | None) -> str:
        spelled = name_of(node) if node and node.child_by_field_name("body") else text(node)
        return re.sub(r"\w+(::\w+)*", lambda name: self._types.get(name[0]) or self.resolve(name[0]), spelled)

    def functions(self, name: str) -> list[Function]:
        """The bundle's functions that a call of `name` may mean."""
        *scopes, last = name.split("::")
        return [found for found in self._functions.get(last, ()) if set(scopes) <= set(found.path)]
