"""One file of CUDA source. Every view of it has the same offsets as its text."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from kernelsrc.findings import Place
from kernelsrc.syntax import COMMENT, LITERAL

Span = tuple[int, int]

_NOT_CODE = re.compile(f"{COMMENT}|{LITERAL}", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w*)((?:\\\n|[^\n])*)", re.MULTILINE)
_PAIRS = {"(": ")", "[": "]", "{": "}"}
_BRACKET = re.compile(r"[()\[\]{}]")


def blanked(text: str, spans: Iterable[Span] | None = None) -> str:
    """With spaces in the spans, or everywhere. Lines keep their ends."""
    if spans is None:
        return "\n".join(" " * len(line) for line in text.split("\n"))
    parts, done = [], 0
    for start, end in sorted(spans):
        if end > done:
            parts += [text[done:start], blanked(text[max(start, done) : end])]
            done = end
    return "".join([*parts, text[done:]])


def _hidden(match: re.Match[str]) -> str:
    found = match[0]
    if found[0].isdigit():
        return found
    # A line that a comment or a literal runs on from does not end a directive.
    inside = re.sub(r" \n", "\\\\\n", blanked(found)) if "\\\n" in found else blanked(found)
    if found[0] == "/" or len(found) < 2:
        return inside
    sign = "'" if found[0] == "'" else '"'
    return "0" + inside[1:] if "\n" in found else sign + "_" * (len(found) - 2) + sign


@dataclass(frozen=True)
class Directive:
    """`rest` is where its text begins, after its `word`."""

    word: str
    start: int
    rest: int
    end: int


@dataclass(frozen=True, eq=False)
class File:
    """`origins` has the original's line for each line of `text`."""

    name: str
    text: str
    origins: tuple[int, ...]

    @classmethod
    def of(cls, name: str, text: str) -> "File":
        return cls(name, text, tuple(range(1, text.count("\n") + 2)))

    @cached_property
    def code(self) -> str:
        """ASCII, with blanks for comments and underscores inside literals. A search of it finds only code."""
        return _NOT_CODE.sub(_hidden, self.text).encode("ascii", "replace").decode()

    @cached_property
    def directives(self) -> tuple[Directive, ...]:
        return tuple(Directive(each[1], each.start(), *each.span(2)) for each in _DIRECTIVE.finditer(self.code))

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def row(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1

    def place(self, offset: int) -> Place:
        return Place(file=self.name, line=self.origins[self.row(offset)])

    def line_start(self, offset: int) -> int:
        return self._starts[self.row(offset)]

    def line_end(self, offset: int) -> int:
        return end if (end := self.text.find("\n", offset)) >= 0 else len(self.text)

    def indent(self, offset: int) -> str:
        line = self.text[self.line_start(offset) : self.line_end(offset)]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def in_directive(self, offset: int) -> bool:
        at = bisect_right(self.directives, offset, key=lambda each: each.start) - 1
        return at >= 0 and offset <= self.directives[at].end

    def closer(self, opener: int) -> int:
        """Where the bracket at `opener` closes, or the file's end."""
        depth = 0
        for match in _BRACKET.finditer(self.code, opener):
            depth += 1 if match[0] in _PAIRS else -1
            if not depth:
                return match.start()
        return len(self.code)

    def split(self, start: int, end: int) -> list[Span]:
        """The items of a list, without the space around them. `a<b, c>(d)` is one."""
        items, first, at = [], start, start
        while at <= end:
            sign = self.code[at] if at < end else ","
            if sign in _PAIRS:
                at = min(self.closer(at), end - 1)
            elif sign == "<" and (angled := _ANGLED.match(self.code, at, end)):
                at = angled.end() - 1
            elif sign == ",":
                item = self.code[first:at].replace("\\", " ")
                items.append((at - len(item.lstrip()), first + len(item.rstrip())) if item.strip() else (at, at))
                first = at + 1
            at += 1
        return [] if len(items) == 1 and items[0][0] == items[0][1] else items

    def edited(self, splices: Iterable[tuple[int, int, str]]) -> "File":
        """Insertions at one place keep their order. A new line inside a directive gets its backslash."""
        parts: list[str] = []
        origins, done = [self.origins[0]], 0
        for start, end, new in [*sorted(splices, key=lambda each: each[:2]), (len(self.text), len(self.text), "")]:
            if start < done:
                raise ValueError(f"two edits overlap at {self.name}:{self.place(start).line}")
            is_inside = self.in_directive(start) and self.line_start(start) != start and self.in_directive(end)
            new = re.sub(r"(?<!\\)\n", " \\\\\n", new) if is_inside else new
            parts += [self.text[done:start], new]
            first, last = self.row(start), self.row(end)
            origins += self.origins[self.row(done) + 1 : first + 1]
            origins += [self.origins[min(first + 1 + row, last)] for row in range(new.count("\n"))]
            if last > first and (new.endswith("\n") or (not new and self.line_start(start) == start)):
                origins[-1] = self.origins[last]
            done = end
        return File(self.name, "".join(parts), tuple(origins))


_ANGLED = re.compile(r"(?<=\w)<(?:[\w\s,:*]|<[\w\s,:*]*>)*>(?=\s*[({]|::)")
