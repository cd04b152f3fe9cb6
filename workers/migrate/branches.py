"""A file's directives, and which of its branches A3 and A5 can take."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, product

from kernelsrc.compilers import Side, is_the_compilers, predefined
from kernelsrc.conditions import BadTest, read_test

A3, A5 = 2201, 3510
ON_A5 = f"defined(__NPU_ARCH__) && __NPU_ARCH__ == {A5}"
OFF_A5 = f"!defined(__NPU_ARCH__) || __NPU_ARCH__ != {A5}"

_DIRECTIVE = re.compile(rb"^[ \t]*(#[ \t]*(\w*)((?:\\\r?\n|[^\n])*))", re.MULTILINE)
_NAME = re.compile(r"\bdefined\s*(?:\(\s*(\w+)\s*\)|(\w+))|\b([A-Za-z_]\w*)")
_NAMES_A5 = re.compile(r"\b3510\b|__DAV_C310|__CCE_AICORE__\s*[=!><]=?\s*310\b")
_SIDES: tuple[Side, ...] = ("vector", "cube")
_MOST_TRIALS = 512


@dataclass(frozen=True)
class Directive:
    """`rest` follows the keyword, and begins at `rest_start`. `depth` counts the conditions around it."""

    start: int
    end: int
    keyword: str
    rest: str
    rest_start: int
    depth: int

    @property
    def test(self) -> str | None:
        prefixes = {"if": "", "elif": "", "ifdef": "defined ", "ifndef": "!defined "}
        return prefixes[self.keyword] + self.rest.strip() if self.keyword in prefixes else None

    @property
    def names_a5(self) -> bool:
        return bool(self.test and _NAMES_A5.search(self.test))


def directives(code: bytes) -> list[Directive]:
    """`code` has no comments."""
    found, depth = [], 0
    for match in _DIRECTIVE.finditer(code):
        keyword, rest = match[2].decode(), match[3].rstrip()
        inside = max(depth - (keyword in ("elif", "else", "endif")), 0)
        depth = inside + keyword.startswith(("if", "el"))
        found.append(
            Directive(match.start(1), match.start(3) + len(rest), keyword, rest.decode(), match.start(3), inside)
        )
    return found


def outcomes(test: str, npu_arch: int, side: Side) -> set[bool]:
    """How a test can come out in one of the compiler's passes, whatever flags the build gives."""
    known = predefined(npu_arch, side)

    def settled(match: re.Match[str]) -> str:
        name = match[1] or match[2] or match[3]
        if name in known:
            return known[name] if match[3] else "1"
        return "0" if is_the_compilers(name.encode(), npu_arch, side) else name if match[3] else f"defined {name}"

    try:
        read = read_test(_NAME.sub(settled, re.sub(r"\\\r?\n", " ", test)))
    except (BadTest, RecursionError):
        return {False, True}
    trials = list(islice(product(*read.choices.values()), _MOST_TRIALS))
    if len(trials) == _MOST_TRIALS:
        return {False, True}
    return {bool(read.value(dict(zip(read.choices, trial, strict=True)))) for trial in trials}


def can_hold(test: str, npu_arch: int) -> bool:
    return any(True in outcomes(test, npu_arch, side) for side in _SIDES)


def unshared(found: list[Directive], size: int, test_of: Callable[[Directive], str]) -> Iterator[tuple[int, int]]:
    """The spans that one of the two chips never compiles. `test_of` gives a test as it will be in the port."""
    everyone = {(chip, side) for chip in (A3, A5) for side in _SIDES}
    live = everyone
    # For each open condition: who came to it, and who has not yet taken one of its branches for certain.
    stack: list[tuple[set[tuple[int, Side]], set[tuple[int, Side]]]] = []
    for directive, following in zip(found, [*(each.start for each in found[1:]), size], strict=False):
        if directive.keyword.startswith("if"):
            stack.append((live, live))
        if stack and directive.keyword.startswith(("if", "el")):
            came, waiting = stack.pop()
            results = {each: outcomes(test_of(directive), *each) if directive.test else {True} for each in waiting}
            live = {each for each in waiting if True in results[each]}
            stack.append((came, {each for each in waiting if False in results[each]}))
        elif stack and directive.keyword == "endif":
            live = stack.pop()[0]
        if {chip for chip, _ in live} != {A3, A5}:
            yield directive.end, following
