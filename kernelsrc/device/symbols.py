"""A unit's functions, classes and other declarations, by name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import TypeVar

from kernelsrc.device.declared import Declarations, Entry
from kernelsrc.pieces import Class, Definition, Piece
from kernelsrc.shield import offsets, spaced
from kernelsrc.unit import Unit

_Found = TypeVar("_Found")
_USING = re.compile(rb"using\s+(?:namespace\s+)?([\w:\s]+);|namespace\s+\w+\s*=([\w:\s]+);")


class Symbols:
    def __init__(self, unit: Unit, declarations: Declarations) -> None:
        self.unit, self.declarations = unit, declarations
        self.definitions = [definition for piece in dict.fromkeys(unit.pieces) for definition in piece.definitions]
        self.functions: dict[str, list[Definition]] = defaultdict(list)
        self.classes: dict[str, list[Class]] = defaultdict(list)
        for definition in self.definitions:
            self.functions[definition.name].append(definition)
        for found in (found for piece in dict.fromkeys(unit.pieces) for found in piece.classes):
            self.classes[found.path[-1]].append(found)
        self._entries: dict[str, list[Entry]] = {}
        self.said: dict[str, bool] = {}

    def entries(self, name: str) -> list[Entry]:
        """What namespaces declare under `name`."""
        if name not in self._entries:
            word = name.encode()
            pieces = [piece for piece, said in self._declaring if word in said]
            self._entries[name] = [entry for piece in pieces for entry in self.declarations.within(piece).get(name, ())]
        return self._entries[name]

    @cached_property
    def _declaring(self) -> list[tuple[Piece, frozenset[bytes]]]:
        return [(piece, piece.stated) for piece in dict.fromkeys(self.unit.pieces) if piece.statements]

    def says(self, word: str) -> bool:
        if word not in self.said:
            spelled = word.encode()
            self.said[word] = any(spelled in piece.words for piece in self.unit.pieces)
        return self.said[word]

    def declared_by(self, piece: Piece) -> list[str]:
        """The names that a piece adds to its namespace, and the classes whose methods it defines."""
        functions = (each.path[len(piece.scope)] for each in piece.definitions)
        return [*functions, *(each.path[-1] for each in piece.classes), *self.declarations.within(piece)]

    def is_method(self, definition: Definition) -> bool:
        return bool(definition.inside) or (len(definition.path) > 1 and bool(self.classes.get(definition.path[-2])))

    def is_used(self, found: Class) -> bool:
        """Whether anything names a class, apart from its own definition and those of its methods."""
        word, own = found.path[-1].encode(), found.node.text or b""
        for piece in (piece for piece in self.unit.pieces if word in piece.words):
            methods = sum(not each.inside and each.path[-2:-1] == found.path[-1:] for each in piece.definitions)
            inner = len(offsets(word, spaced(own))) if piece is found.piece else 0
            if len(offsets(word, piece.spaced)) > methods + inner:
                return True
        return False

    @cached_property
    def opened(self) -> set[str]:
        """The namespaces that a `using` or an alias names, anywhere in the unit."""
        pieces = (piece for piece in self.unit.pieces if b"namespace" in piece.code or b"using" in piece.code)
        named = (b"".join(names) for piece in pieces for names in _USING.findall(piece.code))
        return {part.strip().decode() for name in named for part in name.split(b"::")}

    def visible(
        self, found: Iterable[tuple[tuple[str, ...], _Found]], qualifiers: Sequence[str], scope: tuple[str, ...]
    ) -> list[_Found]:
        """Of things that are each given with their scope, those that a name so qualified means within `scope`."""
        ranked: dict[int, list[_Found]] = defaultdict(list)
        for home, thing in found:
            if qualifiers and qualifiers[-1] not in home and qualifiers[-1] not in self._aliases:
                continue
            shared = _shared(home, scope)
            hidden = shared < len(home) and not self.opened.issuperset(set(home[shared:]).difference(qualifiers))
            if qualifiers or not hidden:
                ranked[shared - 100 * hidden].append(thing)
        return ranked[max(ranked)] if ranked else []

    @cached_property
    def _aliases(self) -> set[str]:
        """Short names for the user's own namespaces."""
        own = {name for piece in self.unit.pieces for name in piece.scope} - {"AscendC"}
        nodes = (node for piece in self.unit.pieces if b"namespace" in piece.code for node in piece.statements)
        pairs = (re.findall(r"\w+", (node.text or b"").decode()) for node in nodes if "namespace_alias" in node.type)
        return {names[1] for names in pairs if names[-1] in own}


@lru_cache(maxsize=1 << 12)
def _shared(home: tuple[str, ...], scope: tuple[str, ...]) -> int:
    """How many scopes two paths have in common."""
    return next((at for at, name in enumerate(home) if scope[at : at + 1] != (name,)), len(home))
