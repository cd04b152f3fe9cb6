"""A first look at a unit: the functions that its kernels may reach by name, each seen with unknown arguments."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from kernelsrc.device.expressions import Evaluator
from kernelsrc.device.leads import is_implicit
from kernelsrc.device.sites import Program, Site
from kernelsrc.device.symbols import Symbols
from kernelsrc.device.uses import Use
from kernelsrc.device.values import Frame
from kernelsrc.device.walk import Walk, core_of
from kernelsrc.pieces import Definition
from kernelsrc.unit import Unit


def entries(unit: Unit) -> list[Definition]:
    return [each for piece in unit.pieces for each in piece.definitions if "__global__" in each.qualifiers]


class Survey:
    def __init__(self, program: Program, unit: Unit, roots: Sequence[Definition]) -> None:
        self._program, self._roots = program, roots
        self.symbols = Symbols(unit, program.declarations)
        self._evaluator = Evaluator(self.symbols, program.guards)
        self._frames: dict[Definition, Frame] = {}
        self._near: dict[frozenset[bytes], tuple[set[Definition], frozenset[bytes]]] = {}

    @cached_property
    def reachable(self) -> list[Definition]:
        """More than can run: a name stands for every function that has it."""
        by_word: dict[bytes, list[Definition]] = {}
        found = list(self._roots)
        for each in self.symbols.definitions:
            if each.qualifiers and (each.name == "operator()" or is_implicit(each)):
                found.append(each)
            elif each not in self._roots and (each.qualifiers or each.is_constexpr):
                by_word.setdefault(each.name.encode(), []).append(each)
        unmet = set(by_word)
        for each in found:
            for word in sorted(each.words & unmet):
                unmet.remove(word)
                found += by_word.pop(word)
        return found

    @cached_property
    def only_cube(self) -> bool:
        return all(core_of(root) == "cube" for root in self._roots)

    @cached_property
    def said(self) -> frozenset[bytes]:
        return frozenset[bytes]().union(*(each.words for each in self.reachable))

    def sites(self, words: Collection[bytes], *, uncalled_too: bool = False) -> Iterator[Site]:
        if uncalled_too:
            for piece in dict.fromkeys(self.symbols.unit.pieces):
                for word in (word for word in words if word in piece.code):
                    yield from (site for each in piece.definitions for site in self._program.sites(each, word))
        elif wanted := self.said.intersection(words):
            for definition in self.reachable:
                for word in sorted(wanted & definition.words):
                    yield from self._program.sites(definition, word)

    def is_near(self, definition: Definition, words: frozenset[bytes]) -> bool:
        """Whether one of `words` is said by a function, by its class, or by what names either of them."""
        if words not in self._near:
            classes = {
                name
                for name, found in self.symbols.classes.items()
                for each in found
                if not words.isdisjoint(each.piece.words)
            }
            first = {each for each in self.reachable if each.words & words or classes.intersection(each.path[-2:-1])}
            self._near[words] = first, frozenset[bytes]().union(*(each.words for each in first))
        first, called = self._near[words]
        return definition in first or any(name.encode() in called for name in definition.path[-2:])

    def use(self, site: Site) -> Use:
        if site.definition not in self._frames:
            self._frames[site.definition] = self._evaluator.unknown(site.definition)
        return Use(site, self._frames[site.definition], self._evaluator)

    def walk(self, sites: Collection[Site], steps: int) -> Walk:
        return Walk(self._program, self.symbols, self.reachable, self._roots, sites, steps)
