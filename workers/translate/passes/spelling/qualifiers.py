"""Gives functions, lambdas and types A5's qualifiers."""

import re
from collections.abc import Iterator

from workers.translate.file import File
from workers.translate.passes.spelling import shared
from workers.translate.passes.spelling.survey import Side, Survey, survey_of
from workers.translate.program import Function, Program
from workers.translate.step import Answers, Edit, Plan, Remark

_QUALIFIER = re.compile(
    r"\b(?:__device__\s+__host__|__(?:device|forceinline|noinline|grid_constant|align|constant|managed)__)(?!\w)"
)
_INLINE = re.compile(r"\b(inline|__inline__|__inline)\b")
_HEAD_END = re.compile(r"[;{}()]|(?<!\\)\n")
_VARIABLE = re.compile(r"(?:[^;{}()=]|\b(?:__align__|alignas)\s*\([^()]*\))*[;=]")
_LAMBDA = re.compile(r"(?:[=(,{]|\breturn)\s*(\[[\w\s&=,*.]*\])\s*(__device__\s*)?(?=[({]|mutable)")
# The one lambda in the vendor's device code has this.
_ON_DEVICE = "__attribute__((cce_aicore))"


def _gone(file: File, found: re.Match[str]) -> Edit:
    return Edit(file, found.start(), found.end() + file.code.startswith(" ", found.end()), "")


def _head_around(file: File, found: re.Match[str]) -> str:
    start = max(file.line_start(found.start()), *(file.code.rfind(sign, 0, found.start()) for sign in ";{}"))
    end = _HEAD_END.search(file.code, found.end())
    return file.code[start : end.start() if end else None]


def _alignment(file: File, found: re.Match[str]) -> Iterator[Edit]:
    """The vendor documents `__align__` only for shared memory."""
    opener = file.code.find("(", found.end())
    if re.search(r"\b(struct|class|union)\s+$", file.code[max(found.start() - 20, 0) : found.start()]):
        yield Edit(file, *found.span(), "alignas")
    elif opener > 0 and not shared.is_shared(file, found.start()):
        yield Edit(file, *found.span(), "__attribute__((aligned")
        yield Edit(file, after := min(file.closer(opener) + 1, len(file.code)), after, "))")


def _device(survey: Survey, file: File, found: re.Match[str]) -> Iterator[Edit | Remark]:
    at, new = found.start(), "__aicore__" if found[0] == "__device__" else "__host__ __aicore__"
    is_live = survey.program.live(file)[at] != " " and not file.in_directive(at)
    function = survey.program.function_at(file, at)
    if re.search(r"\]\s*(__host__\s*)?$", file.code[max(at - 30, 0) : at].replace("]]", "")):
        if is_live and not (function and survey.side_of(function) & Side.DEVICE):
            message = "the host hands this lambda to a kernel, and A5's kernels take only plain data; use a struct"
            yield Remark(file, at, message, stops=True)
        yield _gone(file, found)
    elif is_live and not function and _VARIABLE.match(file.code, at) and "operator" not in _head_around(file, found):
        yield Remark(file, at, "A5 has no form of this variable in device memory", stops=True)
    elif function and (kind := function.node.child_by_field_name("type")) and kind.start_byte < at and is_live:
        # The vendor's qualifier is a pair of brackets, which its samples never put after the type.
        yield Edit(file, kind.start_byte, kind.start_byte, f"{new} ")
        yield _gone(file, found)
    else:
        yield Edit(file, *found.span(), new)


def _qualifier(survey: Survey, file: File, found: re.Match[str]) -> Iterator[Edit | Remark]:
    word, at = found[0], found.start()
    if re.search(r"#\s*(define|undef|ifn?def)\s+$", file.code[file.line_start(at) : at]):
        return
    if word.startswith("__device__"):
        yield from _device(survey, file, found)
    elif word == "__forceinline__":
        yield _gone(file, found) if _INLINE.search(_head_around(file, found)) else Edit(file, *found.span(), "inline")
    elif word == "__noinline__":
        if not file.code[:at].rstrip().endswith("("):
            yield Edit(file, *found.span(), "__attribute__((noinline))")
    elif word == "__grid_constant__":
        yield _gone(file, found)
    elif word == "__align__":
        yield from _alignment(file, found)
    elif survey.program.live(file)[at] != " " and not file.in_directive(at):
        yield Remark(file, at, f"A5 has no form of this `{word}` variable", stops=True)


def _lambdas(program: Program, function: Function) -> Iterator[Edit]:
    file = function.file
    for found in _LAMBDA.finditer(program.live(file), function.start, function.end):
        has_parameters = file.code[found.end()] == "("
        at = min(file.closer(found.end()) + 1, len(file.code)) if has_parameters else found.end(1)
        yield Edit(file, at, at, f"{'()' * (not has_parameters)} {_ON_DEVICE}")


def qualify(program: Program, _: Plan) -> Answers:
    survey = survey_of(program)
    for file, found in program.find(_QUALIFIER, everywhere=True):
        yield from _qualifier(survey, file, found)
    for function in program.functions:
        side = survey.side_of(function)
        if side == Side.DEVICE:
            yield from _lambdas(program, function)
        elif side == Side.BOTH and function.space == "host":
            at = function.node.start_byte
            yield Edit(function.file, at, at, "__host__ __aicore__ ")
    yield from shared.place(program)
