"""A word in a function, as one call of that function sees it."""

from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from kernelsrc.device.expressions import Evaluator
from kernelsrc.device.sites import Site
from kernelsrc.device.values import Frame, Running, Value
from kernelsrc.findings import Place


@dataclass(frozen=True, eq=False)
class Use:
    site: Site
    frame: Frame
    evaluator: Evaluator

    @cached_property
    def running(self) -> Running | None:
        """None if it is in a branch that is never taken."""
        return self.evaluator.runs(self.site.guards, self.frame)

    @cached_property
    def is_toolkits(self) -> bool:
        """Whether the word is no name of the user's own here."""
        site, evaluator = self.site, self.evaluator
        is_defined = site.is_last and evaluator.symbols.functions.get(site.word)
        if is_defined and evaluator.callees(site.name, site.arguments, self.frame):
            return False
        names = [name for name, _ in site.parts]
        scopes = names[: names.index(site.word)] if site.word in names else []
        return site.is_member or not evaluator.declares(site.word, scopes, site.offset, self.frame)

    @property
    def word(self) -> str:
        return self.site.word

    @property
    def place(self) -> Place:
        return self.frame.piece.place_at(self.site.offset)

    @property
    def scopes(self) -> list[str]:
        return [name for name, _ in self.site.parts[:-1]]

    @property
    def types(self) -> tuple[Value, ...]:
        return self.evaluator.values(self.site.parts[-1][1], self.frame)

    @property
    def receiver(self) -> Value:
        return self.evaluator.receiver(self.site.name, self.frame) if self.site.is_member else None

    def unit_says(self, word: str) -> bool:
        return self.evaluator.symbols.says(word)

    def argument(self, index: int) -> Value:
        arguments = self.site.arguments or ()
        return self.value(arguments[index]) if index < len(arguments) else None

    def value(self, node: Node | None) -> Value:
        return self.evaluator.value(node, self.frame)
