"""Puts a file's edits into its text: as branches beside the A3 code, or in its place in an `arch35` copy."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from workers.migrate.branches import OFF_A5, ON_A5
from workers.migrate.rewrite import Edit
from workers.migrate.source import Source, stands_in_a_block
from workers.migrate.text import Splice, Text

_BEFORE_CODE = re.compile(rb"\S")


def _span(source: Source, statement: Node) -> tuple[int, int]:
    """A qualifier such as __ubuf__ stands before its statement's node."""
    before = source.shared[source.start_of_line(statement.start_byte) : statement.start_byte]
    qualifiers = re.search(rb"(?:__\w+__\s+)+$", before)
    return statement.start_byte - (len(qualifiers[0]) if qualifiers else 0), statement.end_byte


def _rewritten(source: Source, statement: Node, edits: Sequence[Edit]) -> bytes:
    (done, end), parts = _span(source, statement), []
    for edit in sorted(edits, key=lambda edit: edit.start):
        parts += [source.data[done : edit.start], edit.text.encode()]
        done = edit.end
    text = b"".join([*parts, source.data[done:end]])
    return text if text or stands_in_a_block(statement) else b"{}"


def _branch(source: Source, statement: Node, new: bytes) -> Iterator[Splice]:
    """Directives need lines of their own. The A3 statement keeps its bytes, and the comment after it."""
    (start, end), indent = _span(source, statement), source.indent_at(statement.start_byte)
    opening = b"#if %s\n%s%s\n#else\n" % (ON_A5.encode(), indent, new) if new else b"#if %s\n" % OFF_A5.encode()
    if source.data[source.start_of_line(start) : start].strip():
        yield start, start, b"\n" + opening + indent
    else:
        yield source.start_of_line(start), source.start_of_line(start), opening
    rest = source.data[end : source.end_of_line(end)].strip()
    if not rest or (rest.startswith(b"//") and not rest.endswith(b"\\")):
        yield source.end_of_line(end), source.end_of_line(end), b"\n#endif"
    else:
        yield end, end, b"\n#endif\n" + indent


def _includes(source: Source, headers: Sequence[str]) -> Splice:
    """After the last include that comes before any code, and under no condition but the file's guard."""
    code = _BEFORE_CODE.search(source.shared)
    head = [each for each in source.directives if code is None or each.start < code.start()]
    keywords = [each.keyword for each in source.directives[:2]]
    depth = int(keywords == ["ifndef", "define"] and all(each.depth for each in source.directives[1:-1]))
    outermost = [each for each in head if each.depth == depth and not each.keyword.startswith(("if", "el"))]
    last = ([each for each in outermost if each.keyword == "include"] or outermost)[-1:]
    lines = "\n".join(f'#include "{header}"' for header in headers).encode()
    if last:
        return source.end_of_line(last[0].end), source.end_of_line(last[0].end), b"\n" + lines
    first = _BEFORE_CODE.search(source.code)
    start = source.start_of_line(first.start()) if first else 0
    return start, start, lines + b"\n"


def edited(file: Text, edits: Sequence[Edit], support: str, *, is_a5_alone: bool = False) -> bytes:
    """`support` is the folder of the headers that the edits need."""
    splices: list[Splice] = [(each.start, each.end, each.text.encode()) for each in edits if each.statement is None]
    if isinstance(file, Source):
        by_statement = defaultdict(list)
        for edit in edits:
            if edit.statement is not None:
                by_statement[edit.statement].append(edit)
        for statement, inside in by_statement.items():
            new = _rewritten(file, statement, inside)
            splices += [(*_span(file, statement), new)] if is_a5_alone else _branch(file, statement, new)
        folder = posixpath.dirname(file.name)
        needed = sorted({posixpath.relpath(f"{support}/{each.needs}.h", folder) for each in edits if each.needs})
        if headers := [header for header in needed if f'"{header}"'.encode() not in file.code]:
            splices.insert(0, _includes(file, headers))
    return file.spliced(splices)
