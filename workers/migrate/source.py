"""A C++ file as it is written: no macro is expanded, so what is cut from it means the same where it is pasted."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from kernelsrc.device.declared import path_to
from kernelsrc.syntax import COMMENT, LITERAL, blank, blank_dialect, declarators, name_of, parse_plain
from workers.migrate.branches import Directive, directives, unshared
from workers.migrate.text import Text
from workers.migrate.widening import widened

_NOT_CODE = re.compile(rf"(?P<comment>{COMMENT})|{LITERAL}".encode(), re.DOTALL)
_NAME_PARTS = ("identifier", "field_identifier", "type_identifier", "qualified_identifier", "template_function")
_SIMPLE = ("expression_statement", "declaration", "return_statement", "field_declaration")
_AROUND_A_STATEMENT = ("compound_statement", "translation_unit", "declaration_list", "field_declaration_list")


def ancestors(node: Node) -> Iterator[Node]:
    while (parent := node.parent) is not None:
        yield (node := parent)


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def function_of(node: Node) -> Node | None:
    return next((each for each in ancestors(node) if each.type == "function_definition"), None)


def statement_of(node: Node) -> Node | None:
    """The plain statement that holds the node. There is none for the head of an `if` or a loop."""
    for each in (node, *ancestors(node)):
        if each.type in _SIMPLE:
            parent = each.parent
            in_a_head = parent is not None and parent.type == "for_statement" and field(parent, "body") != each
            return None if in_a_head or each.has_error else each
        if each.type.endswith("_statement") or each.type == "condition_clause":
            break
    return None


def stands_in_a_block(statement: Node) -> bool:
    return statement.parent is not None and statement.parent.type in _AROUND_A_STATEMENT


class Source(Text):
    """Its tree holds only what both chips compile. `knows_a5` means that its author has tested for that chip."""

    def __init__(self, name: str, saved: bytes, *, has_a5_variant: bool = False) -> None:
        super().__init__(name, saved)
        self._has_a5_variant = has_a5_variant

    @cached_property
    def code(self) -> bytes:
        """With its comments blanked."""
        unified = re.sub(rb"\r(?!\n)", b"\n", self.data)
        return _NOT_CODE.sub(lambda match: blank(match[0]) if match["comment"] else match[0], unified)

    @cached_property
    def directives(self) -> list[Directive]:
        return directives(self.code)

    @cached_property
    def knows_a5(self) -> bool:
        return self._has_a5_variant or any(each.names_a5 for each in self.directives)

    def test_in_the_port(self, directive: Directive) -> str:
        return (directive.test or "") if self.knows_a5 else widened(directive)

    @cached_property
    def shared(self) -> bytes:
        kept = bytearray(self.code)
        spans = [(each.start, each.end) for each in self.directives]
        for start, end in (*spans, *unshared(self.directives, len(kept), self.test_in_the_port)):
            kept[start:end] = blank(self.code[start:end])
        return bytes(kept)

    @cached_property
    def root(self) -> Node:
        return parse_plain(blank_dialect(self.shared)[0])

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern.encode(), self.code))

    def text(self, node: Node | None) -> str:
        """On one line."""
        return " ".join(self.shared[node.start_byte : node.end_byte].decode().split()) if node else ""

    def nodes(self, words: Collection[str]) -> Iterator[Node]:
        """The innermost node at each place where one of the words stands."""
        if words:
            for match in re.finditer(rf"\b(?:{'|'.join(words)})\b".encode(), self.shared):
                if (node := path_to(self.root, match.start())[-1]).start_byte == match.start():
                    yield node

    def calls(self, names: Collection[str], *, members: bool = False) -> Iterator["Call"]:
        for word in self.nodes(names):
            name = word
            while name.parent and (name.parent.type in _NAME_PARTS or (members and name.type == "field_identifier")):
                name = name.parent
            node = name.parent
            if node and node.type == "call_expression" and field(node, "function") == name:
                yield Call(self, node, word)

    def class_of(self, function: Node) -> str:
        """The name of the class that a function belongs to, or nothing."""
        scope = name_of(declarators(field(function, "declarator"))[-1]).rpartition("::")[0]
        around = (each for each in ancestors(function) if each.type in ("class_specifier", "struct_specifier"))
        return scope.rpartition("::")[2] or name_of(next(around, None))

    def is_on_device(self, function: Node) -> bool:
        before = function.prev_sibling.end_byte if function.prev_sibling else max(function.start_byte - 80, 0)
        head = self.shared[before : (field(function, "body") or function).start_byte]
        return bool(re.search(rb"__aicore__|__global__|DEVICE\b|AICORE\b", head))


@dataclass(frozen=True)
class Call:
    """`word` is the last part of the callee's name."""

    source: Source
    node: Node
    word: Node

    @property
    def name(self) -> str:
        return self.source.text(self.word)

    @property
    def line(self) -> int:
        return self.source.line_at(self.word.start_byte)

    @property
    def callee(self) -> Node:
        return field(self.node, "function") or self.word

    @property
    def arguments(self) -> list[Node]:
        listed = field(self.node, "arguments")
        return listed.named_children if listed else []

    @property
    def written(self) -> list[str]:
        return [self.source.text(each) for each in self.arguments]

    @property
    def template_list(self) -> Node | None:
        parent = self.word.parent
        return field(parent, "arguments") if parent and parent.type == "template_function" else None

    @property
    def template_arguments(self) -> list[str]:
        return [self.source.text(each) for each in self.template_list.named_children] if self.template_list else []
