"""Walks the statements of a function, for the passes that put a mark before each."""

from abc import ABC, abstractmethod

from npuemu.tokens import Source


class StatementWalker(ABC):
    """A method that takes a statement's first token marks that statement, and returns its last token.

    A statement that is not `in_block` is the body of a branch or a loop, so a mark before it needs braces.
    """

    def __init__(self, source: Source) -> None:
        self.source = source

    @abstractmethod
    def visit(self, first: int, *, in_block: bool) -> int:
        """A loop, a branch or a simple statement."""

    def attributed(self, first: int, *, in_block: bool) -> int:
        return self.statement(self.source.closer(first) + 1, in_block=in_block)

    def block(self, brace: int) -> int:
        at, end = brace + 1, self.source.closer(brace)
        while at < end:
            at = self.statement(at, in_block=True) + 1
        return end

    def statement(self, first: int, *, in_block: bool = False) -> int:
        source, word = self.source, self.source.word(first)
        if word == "{":
            return self.block(first)
        if word == "[" and source.word(first + 1) == "[":
            return self.attributed(first, in_block=in_block)
        if word == "case" or (word.isidentifier() and source.word(first + 1) == ":"):
            return self.statement(source.find(first, ":") + 1, in_block=in_block)
        if word == "try":
            return source.end_of_try(first)
        return self.visit(first, in_block=in_block)

    def branches(self, first: int) -> int:
        """The bodies of an `if` or a `switch`."""
        last = self.statement(self.source.after_condition(first))
        if self.source.word(first) == "if" and self.source.word(last + 1) == "else":
            last = self.statement(last + 2)
        return last

    def put(self, mark: str, first: int, last: int, *, in_block: bool = False) -> None:
        edited = self.source.edited
        if in_block:
            edited[first] = f"{mark} {edited[first]}"
        elif last < len(edited):
            edited[first] = f"{{ {mark} {edited[first]}"
            edited[last] += " }"
