"""Small edits that put statements around others, so that each line keeps its comment and its place in the original."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tree_sitter import Node

from workers.translate.file import File
from workers.translate.step import Edit

_LEADS = re.compile(r"\s*(#\s*pragma\b.*|_Pragma\b.*)?")
_REST = re.compile(r"\s*(//.*)?")


class Splices:
    """Call in the order of the source, since insertions at one place come out as they were made."""

    def __init__(self, file: File, body: Node) -> None:
        self.file = file
        self._in_macro = file.in_directive(body.start_byte)
        inner = file.indent(body.named_children[0].start_byte) if body.named_children else ""
        self._unit = inner.removeprefix(file.indent(body.end_byte - 1)) or "    "
        self._lines: dict[int, str] = defaultdict(str)
        self._inserted: dict[int, str] = defaultdict(str)
        self._replaced: list[tuple[int, int, str]] = []
        self._deeper: Counter[int] = Counter()
        self._depth = 0

    def insert(self, at: int, code: str) -> None:
        self._inserted[at] += code

    def replace(self, start: int, end: int, code: str) -> None:
        self._replaced.append((start, end, code))

    def surround(self, node: Node, opening: str, closing: str) -> None:
        self.insert(node.start_byte, opening)
        self.insert(node.end_byte, closing)

    def text(self, node: Node) -> str:
        """Its source, with the replacements so far."""
        code = self.file.text[node.start_byte : node.end_byte]
        for start, end, new in sorted(self._replaced, reverse=True):
            if node.start_byte <= start and end <= node.end_byte:
                code = code[: start - node.start_byte] + new + code[end - node.start_byte :]
        return code

    def _begins_line(self, at: int) -> bool:
        return not self._in_macro and not self.file.text[self.file.line_start(at) : at].strip()

    def line_break(self, node: Node) -> str:
        """What separates two statements that stand where `node` does."""
        if not self._begins_line(node.start_byte):
            return " "
        return "\n" + self.file.indent(node.start_byte) + self._unit * self._depth

    def _top(self, node: Node) -> int:
        """The start of the comments and pragmas that lead up to a statement."""
        file = self.file
        top = at = file.line_start(node.start_byte)
        while at and _LEADS.fullmatch(file.code, file.line_start(at - 1), at - 1):
            at = file.line_start(at - 1)
            top = at if file.text[at : file.line_end(at)].lstrip().startswith(("//", "/*", "#", "_Pragma")) else top
        return top

    def before(self, node: Node, code: str) -> None:
        if self._begins_line(node.start_byte):
            self._lines[self._top(node)] += self.line_break(node)[1:] + code + "\n"
        else:
            self.insert(node.start_byte, code + " ")

    def after(self, node: Node, code: str, *, like: Node | None = None) -> None:
        at = node.end_byte
        end, gap = self.file.line_end(at), self.line_break(like or node)
        if self._in_macro or not (rest := _REST.fullmatch(self.file.text, at, end)):
            self.insert(at, " " + code)
        else:
            is_tight = gap == " " and not rest[1] and "\n" not in self._inserted[end]
            self.insert(end, (gap if is_tight or gap != " " else "\n" + self.file.indent(at)) + code)

    def _past_conditionals(self, first: Node, last: Node) -> int:
        """The end of `last`, or of the `#endif` that closes what opens among these statements."""
        depth = 0
        for each in self.file.directives:
            if each.start > first.start_byte:
                if each.start > last.end_byte and depth <= 0:
                    break
                depth += each.word.startswith("if") - (each.word == "endif")
                if each.start > last.end_byte and not depth:
                    return self.file.line_end(each.end) + 1
        return last.end_byte

    @contextmanager
    def wrapped(self, run: Sequence[Node], opening: str) -> Iterator[None]:
        first, last = run[0], run[-1]
        self.before(first, opening)
        is_indented = self._begins_line(first.start_byte)
        if is_indented:
            self._deeper.update(range(self.file.row(self._top(first)), self.file.row(last.end_byte) + 1))
        self._depth += is_indented
        yield
        self._depth -= is_indented
        if (end := self._past_conditionals(first, last)) == last.end_byte:
            self.after(last, "}", like=first)
        else:
            self._lines[end] = self.line_break(first)[1:] + "}\n" + self._lines[end]

    @contextmanager
    def braced(self, body: Node) -> Iterator[None]:
        """Makes room for more statements beside the body of a branch or a loop."""
        is_bare = body.type != "compound_statement"
        if is_bare and body.prev_sibling:
            self.insert(body.prev_sibling.end_byte, " {")
        yield
        if is_bare:
            self.after(body, "}", like=body.parent if self._begins_line(body.start_byte) else body)

    def edits(self) -> Iterator[Edit]:
        file = self.file
        leading = defaultdict(str, self._lines)
        for line in re.finditer(r"(?m)^[^#\r\n]", file.text) if self._deeper else ():
            at = line.start()
            if (depth := self._deeper[file.row(at)]) and not any(start < at < end for start, end, _ in self._replaced):
                leading[at] += self._unit * depth
        for at in sorted({*leading, *self._inserted}):
            if code := leading[at] + self._inserted[at]:
                yield Edit(file, at, at, code)
        yield from (Edit(file, *each) for each in self._replaced)
