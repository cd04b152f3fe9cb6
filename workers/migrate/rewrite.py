"""The Rewrite interface: what one is given, and what it answers."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from tree_sitter import Node

from kb.platform import Platform
from workers.migrate.choices import Choices
from workers.migrate.operands import Operands
from workers.migrate.source import Call, Source, statement_of
from workers.migrate.text import Text


@dataclass(frozen=True)
class Edit:
    """`text` takes the place of a span. Within a `statement`, it does so for A5 alone.

    `needs` is the header in `a5_port/` that the new text calls.
    """

    file: Text
    start: int
    end: int
    text: str
    statement: Node | None = None
    needs: str | None = None


@dataclass(frozen=True)
class Remark:
    """A place that was left alone, or else what an edit there takes for granted."""

    file: str
    line: int
    message: str
    is_left: bool = True


Answer = Edit | Remark


@dataclass(frozen=True)
class Operator:
    """`sources` are the C++ files that may be edited, and `scripts` the build files. Those in `folder` are its own."""

    sources: tuple[Source, ...]
    scripts: tuple[Text, ...]
    folder: str
    operands: Mapping[tuple[str, int, str], Operands]
    platform: Platform
    choices: Choices

    def calls(self, names: Collection[str]) -> Iterator[tuple[Call, Operands]]:
        """The toolkit's calls that both chips compile, and that a kernel can reach."""
        for source in self.sources:
            for call in source.calls(names):
                if (operands := self.operands.get((source.name, call.line, call.name))) is not None:
                    yield call, operands

    def owns(self, file: Text) -> bool:
        return self.folder == "." or file.name.startswith(f"{self.folder}/")

    def says(self, pattern: str) -> bool:
        return any(source.says(pattern) for source in self.sources)


@dataclass(frozen=True)
class Rewrite:
    """`calls` are the toolkit's names that `find` asks the operator for. `card` explains the difference."""

    name: str
    does: str
    card: str
    find: Callable[[Operator], Iterable[Answer]]
    calls: Collection[str] = ()


def leave(call: Call, why: str) -> Remark:
    return Remark(call.source.name, call.line, why)


def on_a5(call: Call, node: Node, text: str, needs: str | None = None) -> Answer:
    """Replace a part of the call's statement, for A5 alone."""
    if (statement := statement_of(call.node)) is None:
        return leave(call, f"This {call.name} is not in a statement of its own, so it cannot be given a branch.")
    return Edit(call.source, node.start_byte, node.end_byte, text, statement, needs)


def call_instead(call: Call, name: str, needs: str | None = None) -> Answer:
    """The same arguments and template arguments go to another function."""
    return on_a5(call, call.callee, name + call.source.text(call.template_list), needs)


def drop(call: Call) -> Answer:
    statement = statement_of(call.node)
    if statement is None or statement.named_children != [call.node]:
        return leave(call, f"This {call.name} is not a statement of its own, so it cannot be left out.")
    return on_a5(call, statement, "")
