"""The functions that may lead to some others, and the words by which they may be called. This reads words alone."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property

from kernelsrc.device import toolkit
from kernelsrc.device.sites import Program
from kernelsrc.device.symbols import Symbols
from kernelsrc.pieces import Definition
from kernelsrc.shield import words

_OPERATOR = re.compile(r"operator\W")
_ALIAS = re.compile(rb"using\s+(\w+)\s*=([^;]*);")
_TYPEDEF = re.compile(rb"typedef\b([^;]*)\b(\w+)\s*;")
_PARAMETER = re.compile(rb"(?:typename|class)\s+(\w+)\s*[,>=]")
# A name that stands as a template argument, or as the default of one.
_ARGUMENT = re.compile(
    rb"(?:[<,]|(?:typename|class)\s+\w+\s*=)\s*(?:typename\s+)?(?:\w+::|template\s+)*(\w+)(?=\s*[<>,])"
)


def is_implicit(definition: Definition) -> bool:
    """Whether it runs with no call that names it."""
    if len(definition.path) < 2:
        return False
    *_, owner, name = definition.path
    return name.lstrip("~") == owner or (name != "operator()" and bool(_OPERATOR.match(name)))


class Leads:
    """`types` are the words whose objects may run one of `entered` by being made."""

    def __init__(
        self, program: Program, symbols: Symbols, functions: Sequence[Definition], ends: Collection[Definition]
    ) -> None:
        self._program, self._symbols = program, symbols
        self.entered: set[Definition] = set()
        self.words: set[bytes] = set()
        self.types: set[bytes] = set()
        self._functors: dict[Definition, set[bytes]] = {}
        new, left = list(ends), list(functions)
        while new:
            self.entered.update(new)
            named = {each.name.encode() for each in new}
            types = self._holding({each.path[-2].encode() for each in new if is_implicit(each)})
            if b"operator()" in named and not self._functors:
                self._functors = {each: self._objects_called(each) for each in functions}
            self.words |= named | types
            left = [each for each in left if each not in self.entered]
            new = [
                each
                for each in left
                if not named.isdisjoint(each.words)
                or self._functors.get(each)
                or not (types.isdisjoint(each.words) or each.is_constexpr)
            ]

    def within(self, definition: Definition) -> set[bytes]:
        return (self.words & definition.words).union(self._functors.get(definition, ()))

    def _objects_called(self, definition: Definition) -> set[bytes]:
        if definition.is_constexpr:
            return set()  # It computes sizes and types.
        symbols = self._symbols
        called = ((word, word.decode()) for word in self._program.called(definition))
        return {
            word
            for word, name in called
            if not symbols.functions.get(name) and name not in toolkit.plain_names()
            if word in self._variables
            or any(entry.kind != "alias" for _, entry in symbols.declarations.locals(definition, name))
        }

    @cached_property
    def _variables(self) -> set[bytes]:
        pieces = self._symbols.unit.pieces
        members = {name.encode() for piece in pieces for _, names in piece.members for name in names}
        return members.union(*(piece.stated for piece in pieces if piece.statements)) - self._aliased

    @cached_property
    def _aliased(self) -> set[bytes]:
        return {name for name, _ in self._made_of}

    def _holding(self, classes: set[bytes]) -> set[bytes]:
        """New words for types that are, hold or derive from one of `classes`."""
        found: set[bytes] = set()
        while fresh := classes - self.types:
            self.types |= fresh
            found |= fresh
            classes = {name for name, parts in self._made_of if not fresh.isdisjoint(parts)}
            near = (piece for piece in self._symbols.unit.pieces if not fresh.isdisjoint(piece.words))
            if any(not fresh.isdisjoint(_ARGUMENT.findall(piece.code)) for piece in near):
                classes |= self._parameters
        return found

    @cached_property
    def _parameters(self) -> set[bytes]:
        return {name for piece in self._symbols.unit.pieces for name in _PARAMETER.findall(piece.code)}

    @cached_property
    def _made_of(self) -> list[tuple[bytes, frozenset[bytes]]]:
        """Each alias and class, with the words of what it stands for, or of its bases and members."""
        found = []
        for piece in dict.fromkeys(self._symbols.unit.pieces):
            found += [(name, words(meant)) for name, meant in _ALIAS.findall(piece.code)]
            found += [(name, words(meant)) for meant, name in _TYPEDEF.findall(piece.code)]
            for each in piece.classes:
                parts = (*each.node.named_children, *each.statements)
                held = (node.text or b"" for node in parts if node.type in ("base_class_clause", "field_declaration"))
                found.append((each.path[-1].encode(), words(b" ".join(held))))
        return found
