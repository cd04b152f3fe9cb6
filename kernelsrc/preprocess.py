"""Translation units: includes followed within a tree, macros expanded, dead `#if` branches removed."""

import json
import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from kernelsrc.constants import constant
from kernelsrc.findings import Place
from kernelsrc.macros import Expander, Macro, MacroError, define
from kernelsrc.syntax import COMMENT, LITERAL, parse, walk

MAX_CONFIGURATIONS = 64
MAX_INCLUDE_DEPTH = 40
MAX_LINES = 1_000_000

_COMMENT_OR_LITERAL = re.compile(rf"(?P<comment>{COMMENT})|{LITERAL}|\w+", re.DOTALL)
_DIRECTIVE = re.compile(r"(?<!\\\n)^(?:[ \t]|\\\n)*#[ \t]*(\w*)((?:\\\n|[^\n])*)", re.MULTILINE)
_DEFINED = re.compile(r"\bdefined\s*(?:\(\s*(\w+)\s*\)|(\w+))")


class Unreadable(Exception):
    """Source that cannot be turned into a syntax tree. `header` is the include, if the cause is a missing one."""

    def __init__(self, place: Place, cause: str, header: str | None = None) -> None:
        super().__init__(f"{place.file}:{place.line}: {cause}")
        self.place = place
        self.cause = cause
        self.header = header


@dataclass
class Expansion:
    """One configuration of one unit. `origins` gives the file and line of each line of `lines`."""

    lines: list[str] = field(default_factory=list)
    origins: list[tuple[str, int]] = field(default_factory=list)
    includes: list[tuple[Place, str]] = field(default_factory=list)
    # Live includes that name no file of the tree, as they are spelled after macros.
    unresolved: list[tuple[Place, str]] = field(default_factory=list)


def expansions(
    file: str, files: Collection[str], read: Callable[[str], str], predefined: Mapping[str, str | None]
) -> Iterator[Expansion]:
    """Preprocess `file`, often enough to enter each branch that a build flag or an outside header could choose.

    `files` are the tree's files, and `read` gives the text of one. In `predefined`, None is an undefined macro.
    """
    pending: list[dict[str, bool]] = [{}]
    tried: set[str] = set()
    for assumed in pending:
        if len(pending) > MAX_CONFIGURATIONS:
            raise Unreadable(Place(file=file, line=1), f"more than {MAX_CONFIGURATIONS} build configurations")
        run = _Pass(files, read, predefined, assumed)
        run.include(file, 0)
        pending += [assumed | {test: not taken} for test, taken in run.open_tests.items() if test not in tried]
        tried |= run.open_tests.keys()
        if not (assumed and run.refused):
            yield run.result


@cache
def _toolkit_macros() -> dict[str, Macro]:
    header = Path(__file__).with_name("toolkit_macros.h").read_text("utf-8")
    return dict(define(match[2].strip()) for match in _DIRECTIVE.finditer(header))


def _strip(match: re.Match[str]) -> str:
    """Remove a comment or flatten a raw string, so that neither can look like a directive."""
    splices = "\\\n" * match[0].count("\n")
    if match["comment"]:
        return " " + splices
    if (fence := match["fence"]) is not None:
        return json.dumps(match[0].partition("(")[2][: -len(fence) - 2]) + splices
    return match[0]


@dataclass
class _Branch:
    live: bool
    settled: bool


class _Pass:
    def __init__(
        self,
        files: Collection[str],
        read: Callable[[str], str],
        predefined: Mapping[str, str | None],
        assumed: Mapping[str, bool],
    ) -> None:
        self.files, self.read, self.assumed = files, read, assumed
        known = {"__cplusplus": "201703L", **predefined}
        self.macros = {name: None if body is None else Macro((body,)) for name, body in known.items()}
        self.macros |= _toolkit_macros()
        self.expander = Expander(self.macros)
        self.once: set[str] = set()
        self.open_tests: dict[str, bool] = {}
        self.refused = False
        self.result = Expansion()

    def include(self, file: str, depth: int) -> None:
        source = _COMMENT_OR_LITERAL.sub(_strip, self.read(file))
        branches: list[_Branch] = []
        position, line = 0, 1
        try:
            for match in _DIRECTIVE.finditer(source):
                live = all(branch.live for branch in branches)
                if live:
                    self._emit(source[position : match.start()], file, line)
                line += source.count("\n", position, match.start())
                here = Place(file=file, line=line)
                keyword, rest = match[1], match[2].replace("\\\n", "").strip()
                if keyword.startswith(("if", "el", "endif")):
                    self._branch(branches, keyword, rest, source[match.end() : match.end() + 400], here)
                elif live:
                    self._obey(keyword, rest, here, depth)
                position, line = match.end(), line + match[0].count("\n")
            if branches:
                raise Unreadable(Place(file=file, line=line), "#if has no #endif")
            self._emit(source[position:], file, line)
        except MacroError as error:
            raise Unreadable(Place(file=file, line=line), str(error)) from error

    def _emit(self, source: str, file: str, first: int) -> None:
        for offset, line in enumerate(self.expander.expand(source).split("\n")):
            if line.strip("\\ \t"):
                self.result.lines.append(line)
                self.result.origins.append((file, first + offset))

    def _branch(self, branches: list[_Branch], keyword: str, test: str, following: str, here: Place) -> None:
        if keyword.startswith("if"):
            branches.append(_Branch(live=False, settled=not all(branch.live for branch in branches)))
        if not branches:
            raise Unreadable(here, f"#{keyword} has no #if")
        if keyword == "endif":
            branches.pop()
            return
        branch = branches[-1]
        if branch.settled or keyword == "else":
            branch.live = not branch.settled
        elif keyword == "ifndef" and re.match(rf"[\s\\]*#\s*define\s+{re.escape(test)}\b", following):
            branch.live = not self.macros.get(test)
        elif keyword.endswith("def"):
            branch.live = self._holds(f"defined({test})") != keyword.endswith("ndef")
        else:
            branch.live = self._holds(test)
        branch.settled |= branch.live

    def _holds(self, test: str) -> bool:
        def definedness(match: re.Match[str]) -> str:
            name = match[1] or match[2]
            return str(int(self.macros[name] is not None)) if name in self.macros else f"defined_{name}"

        test = self.expander.expand(_DEFINED.sub(definedness, test))
        syntax = parse(f"int test = ({test});")
        found = (node for node in walk(syntax.root) if node.type == "parenthesized_expression")
        expression = None if syntax.root.has_error else next(found, None)
        value = constant(expression, lambda name: 0 if name in self.macros else None)
        if value is not None:
            return bool(value)
        return self.open_tests.setdefault(test, self.assumed.get(test, bool(constant(expression, lambda name: 0))))

    def _obey(self, keyword: str, rest: str, here: Place, depth: int) -> None:
        if keyword == "define":
            name, macro = define(rest)
            self.macros[name] = macro
        elif keyword == "undef":
            self.macros[rest] = None
        elif keyword == "pragma" and rest == "once":
            self.once.add(here.file)
        elif keyword == "error":
            self.refused = True
        elif keyword in ("include", "include_next", "import"):
            if depth >= MAX_INCLUDE_DEPTH or len(self.result.lines) > MAX_LINES:
                raise Unreadable(here, "includes are nested too deeply")
            for found in self._resolve(rest if rest.startswith(("<", '"')) else self.expander.expand(rest), here):
                self.result.includes.append((here, found))
                if found not in self.once:
                    self.include(found, depth + 1)

    def _resolve(self, spelled: str, here: Place) -> list[str]:
        """The tree's files that an include may mean. None are found for a header of the system or the toolkit."""
        name = spelled.strip()[1:-1]
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(here.file), name))
        if beside in self.files and beside != here.file:
            return [beside]
        # The include path is the build's to set, so any folder of the tree may be on it.
        tail = "/" + re.sub(r"^(\.\./)+", "", posixpath.normpath(name))
        found = [file for file in self.files if f"/{file}".endswith(tail) and file != here.file]
        if not found and name.startswith(("/", "../")):
            raise Unreadable(here, f"the included file {name} is not among the source files", name)
        if not found:
            self.result.unresolved.append((here, name))
        return found
