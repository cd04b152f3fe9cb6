"""Where a name is written, and which declaration it means there."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from tree_sitter import Node

from workers.translate.file import File, Span, blanked
from workers.translate.program import WORD, MacroBody, Program

Site = tuple[File, int]

_DECLARING = re.compile(r"(\w+_)?declaration|type_definition|for_range_loop|function_definition")
_BLOCKS = ("compound_statement", "for_statement", "if_statement", "while_statement", "switch_statement")
_OWNERS = ("function_definition", "lambda_expression", "template_declaration", "catch_clause")
_NAMED_TYPES = ("struct_specifier", "class_specifier", "union_specifier", "enum_specifier")
_TEMPLATE_ARGUMENTS = re.compile(r"\s*<(?:[^<>;{}]|<(?:[^<>;{}]|<[^<>;{}]*>)*>)*>")
_GAP = re.compile(r"[\s\\]*")


@dataclass(frozen=True, eq=False)
class Declared:
    """`declarator` holds the name with its extents and its first value. With no `scope` it is a namespace's."""

    file: File
    name: Node
    declarator: Node
    declaration: Node
    scope: Span | None

    @property
    def type(self) -> str:
        node = self.declaration.child_by_field_name("type")
        return self.file.code[node.start_byte : node.end_byte] if node else ""

    @property
    def is_parameter(self) -> bool:
        return "parameter" in self.declaration.type


def ancestors(node: Node | None) -> Iterator[Node]:
    """The node first."""
    while node is not None:
        yield node
        node = node.parent


def _scope(declaration: Node) -> Span | None:
    if declaration.type == "for_range_loop":
        return declaration.byte_range
    if "parameter" in declaration.type:
        stops = (*_OWNERS, "declaration", "field_declaration", "type_definition", "parameter_declaration")
        owner = next((each for each in ancestors(declaration.parent) if each.type in stops), declaration)
        return declaration.start_byte, owner.end_byte
    for each in ancestors(declaration.parent):
        if each.type == "field_declaration_list":
            return each.byte_range
        if each.type in _BLOCKS:
            return declaration.start_byte, each.end_byte
    return None


class Names:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._declared: dict[str, list[Declared]] = {}
        self._code: dict[str, str] = {}

    def code(self, file: File) -> str:
        """The compiled code, with blanks for `#include` and `#pragma`, and for all of a file that is never read."""
        if file.name not in self._code:
            spans = [(each.start, each.end) for each in file.directives if each.word in ("include", "pragma", "error")]
            is_read = file.name in self.program.branches.dead
            self._code[file.name] = blanked(self.program.live(file), spans if is_read else None)
        return self._code[file.name]

    @cached_property
    def sites(self) -> dict[str, list[Site]]:
        found = defaultdict(list)
        for file in self.program.files.values():
            for word in WORD.finditer(self.code(file)):
                found[word[0]].append((file, word.start()))
        return dict(found)

    def of(self, name: str) -> list[Site]:
        return self.sites.get(name, [])

    @cached_property
    def macro_names(self) -> frozenset[str]:
        return frozenset(macro.name for macro in self.program.macros)

    def macro_at(self, file: File, offset: int) -> MacroBody | None:
        if not file.in_directive(offset):
            return None
        return next((m for m in self.program.macros if m.file is file and m.start <= offset <= m.end), None)

    def node_at(self, file: File, offset: int) -> Node:
        macro = self.macro_at(file, offset)
        root = macro.root if macro else self.program.root(file)
        return root.named_descendant_for_byte_range(offset, offset + 1) or root

    def enclosing(self, file: File, offset: int, *types: str) -> Node | None:
        return next((each for each in ancestors(self.node_at(file, offset)) if each.type in types), None)

    def declarations(self, name: str) -> list[Declared]:
        """Of variables, parameters, functions and types."""
        if name not in self._declared:
            self._declared[name] = [found for site in self.of(name) if (found := self.declared_at(*site))]
        return self._declared[name]

    def declared_at(self, file: File, offset: int) -> Declared | None:
        node = name = self.node_at(file, offset)
        if not name.type.endswith("identifier") or name.start_byte != offset:
            return None
        while (parent := node.parent) and parent.type.endswith("declarator"):
            if parent.child_by_field_name("declarator") not in (None, node):
                return None
            node = parent
        if parent is None:
            return None
        if node == parent.child_by_field_name("name"):
            is_type = parent.type in _NAMED_TYPES and parent.child_by_field_name("body")
            is_declared = is_type or parent.type in ("alias_declaration", "enumerator")
        else:
            is_declared = bool(_DECLARING.fullmatch(parent.type)) and node in parent.children_by_field_name(
                "declarator"
            )
        return Declared(file, name, node, parent, _scope(parent)) if is_declared else None

    def local(self, name: str, file: File, offset: int) -> Declared | None:
        """The innermost declaration in a function or a class that is in scope there."""
        near = [
            (each.scope, each)
            for each in self.declarations(name)
            if each.file is file and each.scope and each.scope[0] <= offset < each.scope[1]
        ]
        return max(near, key=lambda pair: pair[0][0])[1] if near else None

    def means_global(self, name: str, file: File, offset: int) -> bool:
        """Whether the word there is no member, no local and no parameter of a macro."""
        before = preceding(file, offset)
        if before.endswith((".", "->")) and not before.endswith("..."):
            return False
        if name in macro_parameters(self.macro_at(file, offset)):
            return False
        return before.endswith("::") or not self.local(name, file, offset)

    def fresh(self, *wishes: str) -> str:
        """The first that the program does not use."""
        numbered = (f"{wishes[-1]}{number}" for number in range(2, len(self.sites) + 3))
        return next(name for names in (wishes, numbered) for name in names if name not in self.sites)


@lru_cache(maxsize=2)
def names_of(program: Program) -> Names:
    return Names(program)


def macro_start(macro: MacroBody) -> int:
    return max(each.start for each in macro.file.directives if each.start <= macro.start)


def macro_parameters(macro: MacroBody | None) -> list[str]:
    if macro is None or macro.file.code[macro.start - 1] != ")":
        return []
    listed = macro.file.code[macro.file.code.rfind("(", 0, macro.start) : macro.start]
    return WORD.findall(listed) + ["__VA_ARGS__"] * ("..." in listed)


def preceding(file: File, offset: int) -> str:
    """The last of the code before a place."""
    return file.code[max(offset - 400, 0) : offset].rstrip(" \t\r\n\\")


def skip_space(file: File, offset: int) -> int:
    gap = _GAP.match(file.code, offset)
    return gap.end() if gap else offset


def next_sign(file: File, offset: int) -> str:
    at = skip_space(file, offset)
    return file.code[at : at + 1]


def qualified_start(file: File, offset: int) -> int:
    """Where `a::b::name` begins."""
    scopes = re.search(r"(?:::)?(?:\b\w+\s*::\s*)*$", file.code[max(offset - 120, 0) : offset])
    return offset - len(scopes[0]) if scopes else offset


def call_opener(file: File, name_end: int) -> int | None:
    """The parenthesis after a name and its template arguments."""
    angled = _TEMPLATE_ARGUMENTS.match(file.code, name_end)
    at = skip_space(file, angled.end() if angled else name_end)
    return at if file.code[at : at + 1] == "(" else None


def within(spans: list[Span], offset: int) -> bool:
    return any(start <= offset < end for start, end in spans)
