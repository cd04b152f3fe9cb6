"""The vendor lets host code only name its 16-bit floats, so the host converts them by their bits."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from kernelsrc.syntax import name_of, text, walk
from workers.translate.file import File
from workers.translate.passes.spelling.kinds import INTEGERS, NARROW, Kinds
from workers.translate.passes.spelling.survey import Side, survey_of
from workers.translate.program import WORD, Function, Program
from workers.translate.step import Answers, Edit, Plan

_NUMBERS = ("float", "double", *INTEGERS)
_TYPE_PARAMETER = re.compile(r"\b(?:class|typename)\s+(\w+)\s*[,>=]")


class _Converter:
    def __init__(self, kinds: Kinds, function: Function, narrow: set[str]) -> None:
        self.kinds, self.file, self.narrow = kinds, function.file, narrow
        head = function.file.code[function.start : function.parameters.start_byte]
        self.may_be_narrow = narrow | set(_TYPE_PARAMETER.findall(head))

    def value(self, node: Node | None) -> str | None:
        kind = self.kinds.of(node)
        return kind.base if kind and not kind.depth else None

    def converts(self, to: str, operand: Node) -> bool:
        return to in self.may_be_narrow or (to in _NUMBERS and self.value(operand) in self.may_be_narrow)

    def cast(self, node: Node) -> Iterator[Edit]:
        spelled, operand = node.child_by_field_name("type"), node.child_by_field_name("value")
        if operand and self.converts(text(spelled), operand):
            yield from _around(self.file, node.start_byte, operand, text(spelled))

    def call(self, node: Node) -> Iterator[Edit]:
        callee, listed = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        if callee and listed and len(listed.named_children) == 1:
            types = callee.child_by_field_name("arguments") if name_of(callee) == "static_cast" else None
            to = text(types or callee).strip("<>() ")
            if self.converts(to, listed.named_children[0]):
                yield Edit(self.file, callee.start_byte, callee.end_byte, f"A5Port::Convert<{to}>")

    def implicit(self, to: str | None, operand: Node | None) -> Iterator[Edit]:
        found = self.value(operand)
        is_crossing = (to in self.narrow and found in _NUMBERS) or (to in _NUMBERS and found in self.narrow)
        if operand and to and is_crossing:
            yield Edit(self.file, operand.start_byte, operand.start_byte, f"A5Port::Convert<{to}>(")
            yield Edit(self.file, operand.end_byte, operand.end_byte, ")")

    def edits(self, node: Node) -> Iterator[Edit]:
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        if node.type == "cast_expression":
            yield from self.cast(node)
        elif node.type == "call_expression":
            yield from self.call(node)
        elif node.type == "init_declarator" and (kind := self.kinds.written(node.parent, node)) and not kind.depth:
            yield from self.implicit(kind.base, node.child_by_field_name("value"))
        elif node.type == "assignment_expression":
            if text(node.child_by_field_name("operator")) == "=" or self.value(left) in _NUMBERS:
                yield from self.implicit(self.value(left), right)
        elif node.type == "binary_expression":
            for operand, other in ((left, right), (right, left)):
                if self.value(operand) in self.narrow and self.value(other) in ("float", "double"):
                    yield from self.implicit("float", operand)


def _around(file: File, start: int, operand: Node, to: str) -> Iterator[Edit]:
    is_bracketed = operand.type == "parenthesized_expression"
    yield Edit(file, start, operand.start_byte, f"A5Port::Convert<{to}>" + "(" * (not is_bracketed))
    if not is_bracketed:
        yield Edit(file, operand.end_byte, operand.end_byte, ")")


def convert_on_host(program: Program, _: Plan) -> Answers:
    survey = survey_of(program)
    narrow = survey.kinds.names_for(NARROW) - (survey.kinds.types & NARROW)
    if not any(program.find(rf"\b(?:{'|'.join(narrow)})\b")):
        return
    # Equal edits count as one, so the brackets that close at one place are joined.
    closers: dict[tuple[File, int], int] = {}
    for function in program.functions:
        if function.body and survey.side_of(function) == Side.HOST:
            converter = _Converter(survey.kinds, function, narrow)
            if converter.may_be_narrow.isdisjoint(WORD.findall(function.file.code, function.start, function.end)):
                continue
            for edit in (edit for node in walk(function.body) for edit in converter.edits(node)):
                if edit.text == ")":
                    closers[edit.file, edit.start] = closers.get((edit.file, edit.start), 0) + 1
                else:
                    yield edit
    yield from (Edit(file, at, at, ")" * count) for (file, at), count in closers.items())
