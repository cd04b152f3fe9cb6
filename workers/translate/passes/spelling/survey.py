"""Which code runs on the device, and which names are the source's own."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntFlag
from functools import cached_property, lru_cache

from tree_sitter import Node

from kernelsrc.syntax import text
from workers.translate.file import File, Span
from workers.translate.passes.spelling.kinds import Kinds
from workers.translate.program import WORD, Function, MacroBody, Program

_AFTER_HEAD = re.compile(r"[({;=]")
_SCOPE = re.compile(r"(?:(?:\b\w+\s*)?::\s*)+$")
_NOT_A_SCOPE = re.compile(r"(return|else|case|const|typename|using|typedef|do)\b\s*")
_NOT_CODE = re.compile(r"[ \t]*#\s*(include|error|warning|pragma)")
_CALL = re.compile(r"[\s\\]*(<[^;(){}]*>)?\s*\(")


class Side(IntFlag):
    """`NEITHER` is what stands outside functions, and macros that nothing uses."""

    NEITHER = 0
    DEVICE = 1
    HOST = 2
    BOTH = 3


@dataclass(frozen=True)
class Word:
    """A name in the code. `scope` is what is written before it from `first`, such as `cuda::std::`."""

    file: File
    name: str
    start: int
    side: Side
    is_live: bool

    @property
    def end(self) -> int:
        return self.start + len(self.name)

    @cached_property
    def first(self) -> int:
        code = self.file.code
        found = _SCOPE.search(code, max(self.start - 80, 0), self.start) if self._before(self.start) == ":" else None
        if not found:
            return self.start
        keyword = _NOT_A_SCOPE.match(code, found.start())
        return keyword.end() if keyword else found.start()

    @property
    def scope(self) -> str:
        written = "".join(self.file.code[self.first : self.start].split())
        is_of_template = written.startswith("::") and self.file.code[self.first - 1 : self.first] == ">"
        return ">" + written if is_of_template else written.removeprefix("::")

    def _before(self, offset: int, count: int = 1) -> str:
        return self.file.code[max(offset - 80, 0) : offset].rstrip()[-count:]

    @property
    def is_member(self) -> bool:
        return self._before(self.first) == "." or self._before(self.first, 2) == "->"

    @property
    def follows_type(self) -> bool:
        """Whether it is being declared."""
        line = self.file.code[self.file.line_start(self.first) : self.first]
        found = re.search(r"\b(\w+)\s+$", line)
        is_body = re.fullmatch(r"\s*#\s*define\s+\w+\s+", line)
        return bool(found and not is_body and found[1] not in ("return", "else", "do", "case"))

    @cached_property
    def brackets(self) -> Span | None:
        """Those of its call."""
        found = _CALL.match(self.file.code, self.end)
        return (found.end() - 1, self.file.closer(found.end() - 1)) if found else None

    @cached_property
    def arguments(self) -> list[Span]:
        return self.file.split(self.brackets[0] + 1, self.brackets[1]) if self.brackets else []

    @property
    def is_called(self) -> bool:
        """Also when it is the whole of a macro, which is then called in its place."""
        line = self.file.code[self.file.line_start(self.start) : self.file.line_end(self.start)]
        return bool(self.brackets or re.fullmatch(rf"\s*#\s*define\s+\w+\s+[\w:]*\b{self.name}\s*", line))


class Survey:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.kinds = Kinds(program)
        self.macro_names = {macro.name for macro in program.macros}

    @cached_property
    def functions(self) -> dict[str, list[Function]]:
        found = defaultdict(list)
        for function in self.program.functions:
            found[function.name].append(function)
        return dict(found)

    @cached_property
    def unparsed(self) -> list[tuple[File, Span]]:
        """Device code that is no function of the syntax tree's: lambdas in host code, and what the grammar missed."""
        heads = [(each.file, each.start, each.parameters.start_byte) for each in self.program.functions]
        found = []
        for file, qualifier in self.program.find(r"\b__(device|global)__\b"):
            at = qualifier.end()
            if file.in_directive(at) or any(file is own and start <= at <= end for own, start, end in heads):
                continue
            while (sign := _AFTER_HEAD.search(file.code, at)) and sign[0] == "(":
                at = file.closer(sign.start())
            if sign and sign[0] == "{":
                found.append((file, (qualifier.start(), file.closer(sign.start()) + 1)))
        return found

    @cached_property
    def on_device(self) -> set[str]:
        """The words that kernels reach."""
        program = self.program
        seeds = {word for file, span in self.unparsed for word in WORD.findall(program.live(file), *span)}
        for each in program.functions:
            # What has no name at its call cannot be followed, and a library of device functions has no kernel.
            is_unnamed = each.name.startswith(("operator", "~")) or not each.node.child_by_field_name("type")
            if each.space == "kernel" or (each.space != "host" and (is_unnamed or not program.kernels)):
                seeds |= {each.name}
        return self._reach(seeds, Side.DEVICE)

    def _reach(self, seeds: set[str], side: Side) -> set[str]:
        """A name may be that of a function on each side, and only one of them is followed."""
        reached, pending = set(seeds), list(seeds)
        for name in pending:
            spans = [(each.file, each.start, each.end) for each in self._macros.get(name, ())]
            if side == Side.DEVICE:
                functions = self.functions.get(name, ())
                spans += [(each.file, each.start, each.end) for each in functions if _may_be_on_device(each)]
            new = {word for file, *span in spans for word in WORD.findall(self.program.live(file), *span)} - reached
            reached |= new
            pending += new
        return reached

    @cached_property
    def _macros(self) -> dict[str, list[MacroBody]]:
        found = defaultdict(list)
        for macro in self.program.macros:
            found[macro.name].append(macro)
        return dict(found)

    def side_of(self, function: Function) -> Side:
        if function.space in ("kernel", "device"):
            return Side.DEVICE
        is_borrowed = _may_be_on_device(function) and function.name in self.on_device
        return Side.BOTH if function.space == "both" or is_borrowed else Side.HOST

    @cached_property
    def _sides(self) -> dict[File, bytearray]:
        program = self.program
        spans = [(each.file, each.start, each.end, self.side_of(each)) for each in program.functions]
        spans += [(file, *span, Side.DEVICE) for file, span in self.unparsed]
        reached = {}
        for side in (Side.DEVICE, Side.HOST):
            texts = (program.live(file)[start:end] for file, start, end, own in spans if own & side)
            reached[side] = self._reach(self.macro_names.intersection(WORD.findall(" ".join(texts))), Side.NEITHER)
        macros = [
            (each.file, each.start, each.end, Side(sum(side for side in reached if each.name in reached[side])))
            for each in program.macros
        ]
        sides = {file: bytearray(len(file.code) + 1) for file in program.files.values()}
        for file, start, end, side in (*macros, *spans):
            end = min(end, len(file.code))
            sides[file][start:end] = bytes([side]) * (end - start)
        return sides

    def side(self, file: File, offset: int) -> Side:
        return Side(self._sides[file][offset])

    def words(self, is_wanted: Callable[[str, str], bool]) -> Iterator[Word]:
        """Also in branches that are not compiled. `is_wanted` is given a name, and the character before it."""
        for file, found in self.program.find(WORD, everywhere=True):
            at = found.start()
            if is_wanted(found[0], file.code[at - 1]) and not _NOT_CODE.match(file.code, file.line_start(at)):
                yield Word(file, found[0], at, self.side(file, at), self.program.live(file)[at] != " ")

    def node(self, file: File, span: Span) -> Node | None:
        """The expression that is exactly this span. There is none in a macro, where a name may stand for anything."""
        if file.in_directive(span[0]):
            return None
        node = self.program.root(file).named_descendant_for_byte_range(*span)
        return node if node and (node.start_byte, node.end_byte) == span else None

    def is_own(self, word: Word) -> bool:
        """Whether the source's own definition of the name may be what is meant."""
        if word.name in self.macro_names or word.name in self.kinds.types:
            return True
        if (node := self.node(word.file, (word.start, word.end))) and self.kinds.is_variable(node):
            return True
        count = len(word.arguments) if word.brackets else None
        return any(count is None or _takes(each, count) for each in self.functions.get(word.name, ()))


def _may_be_on_device(function: Function) -> bool:
    """nvcc can be told to let device code call a constexpr function of the host's."""
    head = function.file.code[function.start : function.parameters.start_byte]
    return function.space != "host" or "constexpr" in head


def _takes(function: Function, count: int) -> bool:
    kinds = [each.type for each in function.parameters.named_children if text(each) != "void"]
    is_variadic = "..." in text(function.parameters)
    return kinds.count("parameter_declaration") <= count and (is_variadic or count <= len(kinds))


@lru_cache(maxsize=2)
def survey_of(program: Program) -> Survey:
    return Survey(program)
