"""The top-level declarations and the macros of a program."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from tree_sitter import Node

from kernelsrc.syntax import declarators, name_of
from workers.translate.file import File, blanked
from workers.translate.passes.host.scopes import macro_start, names_of
from workers.translate.program import Function, Program

Kind = Literal["function", "class", "variable", "alias", "macro"]

_CLASSES = ("struct_specifier", "class_specifier", "union_specifier")
_NESTING = ("namespace_definition", "linkage_specification", "declaration_list")
_CODE = re.compile(r"\S")
_LONE_USE = re.compile(r"\s*\w+(\([^;{}\n]*\))?[ \t]*\n")
_SEMICOLON = re.compile(r"[ \t]*;")


@dataclass(frozen=True, eq=False)
class Item:
    """A name keeps its scopes."""

    file: File
    start: int
    end: int
    kind: Kind
    names: tuple[str, ...]
    node: Node | None = None
    function: Function | None = None


def _declared(node: Node) -> tuple[str, ...]:
    return tuple(name_of(declarators(each)[-1]) for each in node.children_by_field_name("declarator"))


def _described(node: Node, function: Function | None) -> tuple[Kind, tuple[str, ...]] | None:
    kind = node.child_by_field_name("type")
    if node.type in _CLASSES:
        return "class", (name_of(node.child_by_field_name("name")),)
    if node.type == "alias_declaration":
        return "alias", (name_of(node.child_by_field_name("name")),)
    if function:
        return "function", _declared(node)[:1]
    if node.type not in ("declaration", "type_definition"):
        return None
    if kind and kind.type in _CLASSES and kind.child_by_field_name("body") and node.type == "type_definition":
        return "class", (*_declared(node), name_of(kind.child_by_field_name("name")))
    return "alias" if node.type == "type_definition" else "variable", _declared(node)


def _items_in(program: Program, file: File) -> Iterator[Item]:
    code = blanked(names_of(program).code(file), [(each.start, each.end) for each in file.directives])
    functions = {each.node.id: each for each in program.functions if each.file is file}
    macros = names_of(program).macro_names

    def inside(scope: Node, first: int) -> Iterator[Item]:
        for child in scope.children:
            node = child
            while node.type == "template_declaration" or (node.type == "linkage_specification" and _is_single(node)):
                node = node.named_children[-1]
            function = functions.get(node.id)
            described = _described(node, function) if function or not node.has_error else None
            # A macro's use looks like a declaration with no type.
            is_use = (
                described and described[1][:1] and described[1][0] in macros and not node.child_by_field_name("type")
            )
            if node.type in _NESTING:
                yield from inside(node, first)
            elif described and not is_use:
                end = tail.end() if (tail := _SEMICOLON.match(code, child.end_byte)) else child.end_byte
                names = tuple(filter(None, described[1]))
                yield Item(file, _start(program, code, first), end, described[0], names, node, function)
            first = child.end_byte

    return inside(program.root(file), 0)


def _start(program: Program, code: str, after: int) -> int:
    """Macros that stand for whole declarations, or open a namespace, may have been read as a part of what follows."""
    while (use := _LONE_USE.match(code, after)) and re.search(r"[;{}]", program.branches.expand(use[0])):
        after = use.end()
    found = _CODE.search(code, after)
    return found.start() if found else after


def _is_single(linkage: Node) -> bool:
    return linkage.named_children[-1].type != "declaration_list"


@lru_cache(maxsize=2)
def items_of(program: Program) -> tuple[Item, ...]:
    macros = (Item(each.file, macro_start(each), each.end, "macro", (each.name,)) for each in program.macros)
    return (*(item for file in program.files.values() for item in _items_in(program, file)), *macros)
