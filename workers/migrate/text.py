"""A user's file as UTF-8 that can be edited and saved again, with every other byte as it was."""

import codecs
import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
LINE_END = re.compile(rb"\r\n|\r|\n")

# The bytes from a start to an end, and what takes their place. Its lines end in a newline alone.
Splice = tuple[int, int, bytes]


def _encoding_of(saved: bytes) -> tuple[bytes, str]:
    """The mark and the first encoding that gives the same bytes back."""
    marked = [(mark, encoding) for mark, encoding in _MARKS if saved.startswith(mark)]
    for mark, encoding in (*marked[:1], (b"", "utf-8"), (b"", "gb18030")):
        try:
            if saved[len(mark) :].decode(encoding).encode(encoding) == saved[len(mark) :]:
                return mark, encoding
        except UnicodeError:
            continue
    return codecs.BOM_UTF8 * saved.startswith(codecs.BOM_UTF8), "latin-1"


class Text:
    def __init__(self, name: str, saved: bytes) -> None:
        self.name, self.saved = name, saved
        self._mark, self._encoding = _encoding_of(saved)
        self.data = saved[len(self._mark) :].decode(self._encoding).encode()

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(match.end() for match in LINE_END.finditer(self.data))]

    def line_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def start_of_line(self, offset: int) -> int:
        return self._starts[self.line_at(offset) - 1]

    def end_of_line(self, offset: int) -> int:
        """Where the line's ending begins."""
        found = LINE_END.search(self.data, offset)
        return found.start() if found else len(self.data)

    def indent_at(self, offset: int) -> bytes:
        line = self.data[self.start_of_line(offset) : offset]
        return line[: len(line) - len(line.lstrip(b" \t"))]

    def ending_at(self, offset: int) -> bytes:
        found = LINE_END.search(self.data, offset) or LINE_END.search(self.data)
        return found[0] if found else b"\n"

    def spliced(self, splices: Iterable[Splice]) -> bytes:
        """The file as it is to be saved. The splices do not overlap."""
        parts, done = [], 0
        for start, end, new in sorted(splices, key=lambda splice: splice[:2]):
            parts += [self.data[done:start], LINE_END.sub(self.ending_at(start), new)]
            done = end
        return self._mark + b"".join([*parts, self.data[done:]]).decode().encode(self._encoding)
