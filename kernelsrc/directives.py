"""A source file as its directives, and the runs of code between them."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from kernelsrc.findings import Place
from kernelsrc.macros import Macro, MacroError, define
from kernelsrc.shield import SPLICE, NotText, count_lines, join_splices, shield, unshield, words

MAX_SOURCE_CHARACTERS = 8 << 20

_DIRECTIVE = re.compile(rb"\n[ \t\f\x01]*#[ \t\x01]*(\w*)([^\n]*)")
_SPELLED = re.compile(r'#\s*\w+\s*(["<][^">]*[">])')
_OPENERS = ("if", "ifdef", "ifndef")
_ARMS = ("elif", "elifdef", "elifndef", "else", "endif")


class Unreadable(Exception):
    """Source that cannot be turned into a syntax tree."""

    def __init__(self, place: Place, cause: str) -> None:
        super().__init__(f"{place.file}:{place.line}: {cause}")
        self.place = place
        self.cause = cause


@dataclass(eq=False)
class Run:
    """Shielded code, and the line on which it begins."""

    file: str
    line: int
    code: bytes

    @cached_property
    def opened(self) -> int:
        """How many brackets it opens, less those that it closes."""
        count = self.code.count
        return count(b"{") + count(b"(") - count(b"}") - count(b")")


@dataclass(eq=False)
class Directive:
    """`next_arm` is the index of the `#elif`, `#else` or `#endif` that ends this arm of a conditional."""

    file: str
    line: int
    keyword: str
    rest: bytes
    next_arm: int = -1
    macro: tuple[bytes, Macro] | None = field(default=None, repr=False)

    @cached_property
    def place(self) -> Place:
        return Place(file=self.file, line=self.line)

    @cached_property
    def words(self) -> frozenset[bytes]:
        return words(self.rest)


def scan(file: str, source: str) -> list[Run | Directive]:
    """Raises Unreadable."""
    if len(source) > MAX_SOURCE_CHARACTERS:
        cause = f"this file is larger than the limit of {MAX_SOURCE_CHARACTERS >> 20} MiB for a source"
        raise Unreadable(Place(file=file, line=1), cause)
    try:
        code = b"\n" + shield(source)
    except NotText as error:
        raise Unreadable(Place(file=file, line=error.line), str(error)) from error
    items: list[Run | Directive] = []
    arms: list[Directive] = []
    at = line = 0

    def add_run(between: bytes) -> None:
        if between.strip(b" \t\n\x01"):
            items.append(Run(file, line + 1, join_splices(between[1:]) + b"\n"))

    for match in _DIRECTIVE.finditer(code):
        add_run(between := code[at : match.start()])
        line += count_lines(between)
        first = line + 1 + code.count(SPLICE, match.start(), match.start(1))
        directive = Directive(file, first, match[1].decode(), match[2].replace(SPLICE, b"").strip())
        at, line = match.end(), line + count_lines(match[0])
        if directive.keyword in _ARMS:
            if not arms:
                raise Unreadable(directive.place, f"#{directive.keyword} has no #if")
            arms.pop().next_arm = len(items)
        if directive.keyword in (*_OPENERS, *_ARMS[:-1]):
            arms.append(directive)
        _complete(directive, source)
        items.append(directive)
    if arms:
        raise Unreadable(arms[-1].place, "#if has no #endif")
    add_run(code[at:])
    return items


def _complete(directive: Directive, source: str) -> None:
    if directive.keyword == "define":
        try:
            directive.macro = define(directive.rest)
        except MacroError as error:
            raise Unreadable(directive.place, str(error)) from error
    elif directive.keyword in ("include", "include_next", "import"):
        directive.keyword = "include"
        if directive.rest.startswith((b'"', b"<")):
            directive.rest = unshield(directive.rest)
            # Shielding respells what is not ASCII, and a file's name must stay as it is.
            respelled = b"\\" in directive.rest or b"_u0" in directive.rest or b"@" in directive.rest
            if respelled and (spelled := _SPELLED.search(source.split("\n")[directive.line - 1])):
                directive.rest = spelled[1].encode(errors="surrogateescape")
