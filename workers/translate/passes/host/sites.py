"""The launches of a program, and the kernels that each may start."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from math import prod

from kb.platform import Simt
from workers.translate.file import File, Span
from workers.translate.passes.host.constants import Shape, shape_of, value_of
from workers.translate.passes.host.scopes import call_opener, names_of, preceding, qualified_start, skip_space
from workers.translate.program import WORD, Program
from workers.translate.step import Answers, Edit, Plan

_OPENING = re.compile(r"<<\s*<")
_INSIDE = re.compile(r"[(\[{;]|>\s*>\s*>(?=[\s\\]*\()")
_PASTED = re.compile(r"\w+(?:\s*##\s*\w+)*$")
_BACKWARDS = {")": "(", "]": "[", ">": "<"}


@dataclass(frozen=True, eq=False)
class Launch:
    """`name` is the callee's last word, at `name_at`. `opener` is the parenthesis before the arguments."""

    file: File
    start: int
    name: str
    name_at: int
    chevrons: Span
    opener: int
    end: int

    @property
    def configuration(self) -> list[Span]:
        return self.file.split(self.chevrons[0] + 3, self.chevrons[1] - 3)

    @property
    def arguments(self) -> list[Span]:
        return self.file.split(self.opener + 1, self.end - 1)

    @property
    def is_replayed(self) -> bool:
        return is_replay(self.file)

    def shape(self, program: Program, position: int) -> Shape | None:
        """The grid's or the block's, if it is constant."""
        if len(items := self.configuration) < 2:
            return None
        return shape_of(names_of(program), self.file.code[slice(*items[position])], self.file, self.start)

    def shared_bytes(self, program: Program) -> int | None:
        if len(items := self.configuration) < 3:
            return 0 if len(items) == 2 else None
        return value_of(names_of(program), self.file.code[slice(*items[2])], self.file, self.start)

    def is_small(self, program: Program, simt: Simt) -> bool:
        grid = self.shape(program, 0)
        return grid is not None and prod(grid) <= simt.most_blocks


def is_replay(file: File) -> bool:
    return file.name.endswith("replay.cu")


def simt_of(plan: Plan) -> Simt:
    if plan.platform.simt is None:
        raise ValueError(f"{plan.platform.title} has no SIMT mode")
    return plan.platform.simt


def _chevrons(program: Program) -> Iterator[tuple[File, re.Match[str], re.Match[str]]]:
    for file in program.files.values():
        code = names_of(program).code(file)
        for opening in _OPENING.finditer(code):
            at = opening.end()
            while (found := _INSIDE.search(code, at)) and found[0] in "([{":
                at = file.closer(found.start())
            if found and found[0] != ";" and not preceding(file, opening.start()).endswith("operator"):
                yield file, opening, found


def close_chevrons(program: Program, _: Plan) -> Answers:
    """Some editors put spaces between them, which nvcc accepts."""
    for file, *pair in _chevrons(program):
        yield from (Edit(file, *each.span(), each[0][0] * 3) for each in pair if len(each[0]) > 3)


def _opening_of(code: str, closer: int) -> int:
    depth = 0
    for at in range(closer, max(closer - 2000, -1), -1):
        if code[at] == ")" and code[closer] == ">":
            # What stands in parentheses may compare.
            inner = _opening_of(code, at)
            return _opening_of(code[:inner] + " " * (at + 1 - inner) + code[at + 1 : closer + 1], closer)
        depth += (code[at] == code[closer]) - (code[at] == _BACKWARDS[code[closer]])
        if not depth:
            return at
    return closer


def _callee(file: File, end: int) -> tuple[int, str, int]:
    code = file.code
    end = len(code[:end].rstrip(" \t\r\n\\"))
    while end and code[end - 1] in _BACKWARDS:
        opening = _opening_of(code, end - 1)
        if code[end - 1] == ")" and not code[opening - 1 : opening].isidentifier():
            inner = WORD.search(code, opening, end)
            return (opening, inner[0], inner.start()) if inner else (opening, "", opening)
        end = len(code[:opening].rstrip())
    word = _PASTED.search(code, max(end - 200, 0), end)
    name, at = (word[0], word.start()) if word else ("", end)
    start = qualified_start(file, at)
    while member := re.search(r"\w+(\[[^\[\]]*\])?(\.|->)$", code[max(start - 120, 0) : start]):
        start -= len(member[0])
    return start, name, at


class Launches:
    """`named` has the launches that name their kernel. The `others` may start any of the `passed` kernels."""

    def __init__(self, program: Program) -> None:
        names = names_of(program)
        self.all: list[Launch] = []
        for file, opening, closing in _chevrons(program):
            opener = skip_space(file, closing.end())
            end = min(file.closer(opener) + 1, len(file.text))
            self.all.append(
                Launch(file, *_callee(file, opening.start()), (opening.start(), closing.end()), opener, end)
            )
        kernels = [each for each in program.functions if each.space == "kernel"]
        self.kernels = {each.name for each in kernels}
        self.named: dict[str, list[Launch]] = {name: [] for name in self.kernels}
        self.others: list[Launch] = []
        for each in self.all:
            is_named = each.name in self.kernels and names.means_global(each.name, each.file, each.name_at)
            (self.named[each.name] if is_named else self.others).append(each)
        self.passed = {each.name for each in kernels if each.file.in_directive(each.parameters.start_byte)}
        launched = {(each.file, each.name_at) for each in self.all}
        for name in self.kernels:
            heads = [each for each in program.functions if each.name == name]
            for file, at in names.of(name):
                is_head = any(each.file is file and each.start <= at < each.parameters.start_byte for each in heads)
                is_called = (file, at) in launched or call_opener(file, at + len(name))
                if not is_head and not is_called and names.means_global(name, file, at):
                    self.passed.add(name)
        for each in (each for each in self.others if "##" in each.name):
            fixed = [part for part in re.split(r"\s*##\s*", each.name) if any(part in name for name in self.kernels)]
            self.passed |= {name for name in self.kernels if all(part in name for part in fixed)}

    def of(self, kernel: str) -> list[Launch]:
        return self.named.get(kernel, []) + (self.others if kernel in self.passed else [])

    def with_peers(self, kernels: set[str]) -> set[str]:
        """Kernels that one launch may start must take the same parameters."""
        return kernels | self.passed if self.others and kernels & self.passed else kernels


@lru_cache(maxsize=2)
def launches_of(program: Program) -> Launches:
    return Launches(program)
