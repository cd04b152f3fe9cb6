"""The places where a function says a word, as text and as syntax."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from tree_sitter import Node

from kernelsrc.device.declared import Declarations, Parts, parts_of, path_to
from kernelsrc.device.expressions import NAMES
from kernelsrc.device.guards import Guard, Guards
from kernelsrc.parsed import Parsed
from kernelsrc.pieces import Definition
from kernelsrc.shield import offsets
from kernelsrc.syntax import text

_CALL = re.compile(rb"\s*(?:<([^;{}]*?)>\s*)?\(")
_PUNCTUATION = re.compile(rb"[][(){},]")
_TYPE_TEST = re.compile(r"is_same|IsSameType")
_SPACE = re.compile(rb"\s*")
_CALLED = re.compile(rb"(?:[^\w\s>]|->|\breturn|\belse)\s*+([A-Za-z_]\w*+)\s*+(?:\[[^\]]*+\]\s*+)?(?=\()")


@dataclass(frozen=True, eq=False)
class Site:
    """Its text is cheap to ask for, and its syntax is not."""

    definition: Definition
    word: str
    offset: int
    _guards: Guards
    types_decide: bool = True

    @cached_property
    def spelled(self) -> tuple[bytes, list[bytes]]:
        """The text of a call's template arguments, and that of each of its arguments, cut at any comma in < and >."""
        code = self.definition.piece.code
        if not (call := _CALL.match(code, self.offset + len(self.word))):
            return b"", []
        found, start, depth = [], call.end(), 0
        for match in _PUNCTUATION.finditer(code, start):
            sign = match[0]
            if sign in b"([{":
                depth += 1
            elif depth:
                depth -= sign != b","
            else:
                found.append(code[start : match.start()].strip())
                start = match.end()
                if sign != b",":
                    break
        return call[1] or b"", found

    @cached_property
    def path(self) -> Sequence[Node]:
        path = path_to(self.definition.node, self.offset)
        if path[-1].start_byte != self.offset:
            # It was blanked, and stands for what follows it.
            gap = _SPACE.match(self.definition.piece.code, self.offset + len(self.word))
            path = path_to(self.definition.node, gap.end() if gap else self.offset)
        return path

    @cached_property
    def is_sound(self) -> bool:
        """Whether it lies in code that was parsed."""
        return len(self.path) > 2 and not (self.definition.piece.failure and any(node.is_error for node in self.path))

    @cached_property
    def _depth(self) -> int:
        path, at = self.path, len(self.path) - 1
        while path[at - 1].type in (*NAMES, "template_method") and path[at].type != "template_argument_list":
            at -= 1
        return at - (path[at - 1].type == "field_expression" and path[at - 1].child_by_field_name("field") == path[at])

    @property
    def name(self) -> Node:
        """The whole name that the word is a part of."""
        return self.path[self._depth]

    @property
    def user(self) -> Node:
        return self.path[self._depth - 1]

    @cached_property
    def guards(self) -> Sequence[Guard]:
        """Unless `types_decide`, a test of whether two types are the same is left out."""
        found = self._guards.along(self.definition, self.path)
        return [guard for guard in found if self.types_decide or not _TYPE_TEST.search(text(guard[0]))]

    @cached_property
    def arguments(self) -> list[Node] | None:
        """None unless the word is what a call calls."""
        if self.user.type != "call_expression" or self.user.children[0] != self.name or not self.is_last:
            return None
        return listed.named_children if (listed := self.user.child_by_field_name("arguments")) else None

    @cached_property
    def parts(self) -> Parts:
        return parts_of(self.name.child_by_field_name("field") or self.name)

    @property
    def is_last(self) -> bool:
        return self.parts[-1][0] == self.word

    @property
    def is_member(self) -> bool:
        return self.name.type == "field_expression"


class Program:
    """What the units of one operator share."""

    def __init__(self) -> None:
        self.declarations = Declarations()
        self.guards = Guards(self.declarations)
        self._sites: dict[tuple[Definition, bytes], list[Site]] = {}
        self._called: dict[Definition, set[bytes]] = {}

    @staticmethod
    @lru_cache(maxsize=1)
    def of(parsed: Parsed) -> "Program":
        """The gates judge one operator after another, and each asks the same of its syntax."""
        return Program()

    def sites(self, definition: Definition, word: bytes) -> list[Site]:
        if (definition, word) not in self._sites:
            node = definition.node
            start = (node.child_by_field_name("declarator") or node).end_byte
            found = offsets(word, definition.piece.spaced, start, node.end_byte)
            self._sites[definition, word] = [Site(definition, word.decode(), at, self.guards) for at in found]
        return self._sites[definition, word]

    def block(self, definition: Definition, offset: int) -> Site | None:
        """The opening brace of the innermost block around `offset`."""
        blocks = [node for node in path_to(definition.node, offset) if node.type == "compound_statement"]
        return Site(definition, "{", blocks[-1].start_byte, self.guards) if blocks else None

    def called(self, definition: Definition) -> set[bytes]:
        """The words that stand before an argument list, and are not being declared."""
        if definition not in self._called:
            node = definition.node.child_by_field_name("body") or definition.node
            self._called[definition] = set(_CALLED.findall(definition.piece.code, node.start_byte, node.end_byte))
        return self._called[definition]
