"""A tensor's elements: the dispatch on their type, the pointers to them, and torch's types in kernels."""

import re

from workers.translate.file import File, Span
from workers.translate.program import Program
from workers.translate.step import Answers, Edit, Remark

_TORCH = r"(?:::)?\b(?:at|c10|torch)::"
_DISPATCHED = re.compile(
    r"SWITCH|CASE|(CASE_)?((REDUCED_)?FLOATING|INTEGRAL|ALL)_TYPES"
    r"|FLOATING_TYPES_AND(2|_HALF)?|INTEGRAL_TYPES_AND|ALL_TYPES_AND[23]?"
)
_DOUBLE = re.compile(r"\b(k?Double|kFloat64|kF64)\b")
_DROPPED = "A5's threads have no double, so the port refuses float64 tensors here"
_ACCESS = re.compile(
    r"(\.|->)\s*(?:template\s+)?((?:const_|mutable_)?data_ptr|data|(?:generic_)?packed_accessor(?:32|64)?)"
    r"\s*<([^;(){}]+)>\s*\(\s*\)"
)
_PLAIN = re.compile(r"(?:(?:const|unsigned|signed|float|double|bool|char|short|int|long|(?:std::)?u?int\d+_t)\b\s*)+")
_ACCESSOR = re.compile(rf"(?:{_TORCH}|(?<![\w:]))(?:Generic)?(?:Packed)?TensorAccessor(32|64)?\s*<([^;(){{}}<>]+)>")
_TYPES = {
    rf"{_TORCH}Half\b": "A5Port::TorchHalf",
    rf"{_TORCH}BFloat16\b": "A5Port::TorchBFloat16",
    rf"(?:{_TORCH}|(?<![\w:]))(?:acc|opmath)_type(?=\s*<)": "A5Port::TorchAccumulator",
    r"\bgpuAtomicAdd(?:NoReturn)?\b": "atomicAdd",
}


def dispatch(program: Program) -> Answers:
    for file, found in program.find(r"\bAT_DISPATCH_(\w+)\s*(?=\()"):
        family, closer = found[1], file.closer(found.end())
        items = file.split(found.end() + 1, closer)
        if family == "INDEX_TYPES":
            continue
        if not _DISPATCHED.fullmatch(family):
            yield Remark(file, found.start(), f"{found[0].strip()} has types that A5's threads lack", stops=True)
        elif family == "CASE" and items and _DOUBLE.search(file.code, *items[0]):
            yield Edit(file, found.start(), closer + 1, "")
            yield Remark(file, found.start(), _DROPPED)
        else:
            yield Edit(file, found.start(), found.start(1), "A5_PORT_DISPATCH_")
            if re.match(r"(CASE_)?(FLOATING|ALL)", family):
                yield Remark(file, found.start(), _DROPPED)
    for file, found in program.find(r"(?<=[.>])type\s*\(\s*\)(\s*\.\s*scalarType\s*\(\s*\)|(?=\s*,\s*\"))"):
        yield Edit(file, *found.span(), "scalar_type()")


def _receiver(file: File, end: int) -> int:
    """Where the expression before a `.` starts, such as `args[0].grad->contiguous()`."""
    code, at = file.code, end
    while True:
        at = len(code[:at].rstrip(" \t\n\\"))
        has_brackets = code[at - 1 : at] in (")", "]")
        while code[at - 1 : at] in (")", "]"):
            depth = 0
            while at and (depth := depth + (code[at - 1] in ")]") - (code[at - 1] in "([")):
                at -= 1
            at = max(at - 1, 0)
        name = re.search(r"\w+(<[\w:, ]*>)?$" if has_brackets else r"\w+$", code[max(at - 200, 0) : at])
        if name is None or name[0] == "return":
            return at
        at -= len(name[0])
        if not (link := re.search(r"(\.|->|(?<=\w)::)\s*$", code[max(at - 200, 0) : at])):
            return at
        at -= len(link[0])


def _first_two(file: File, span: Span) -> str:
    return ", ".join(file.text[start:end] for start, end in file.split(*span)[:2])


def data(program: Program) -> Answers:
    done: dict[File, int] = {}
    for file, found in program.find(_ACCESS):
        method, arguments = found[2], _first_two(file, found.span(3))
        if "packed" not in method and _PLAIN.fullmatch(arguments):
            if method == "data":
                yield Edit(file, *found.span(2), "data_ptr")
        elif (start := _receiver(file, found.start())) >= done.get(file, 0):
            done[file] = found.end()
            function = "DataOf" if "packed" not in method else "Packed32" if "32" in method else "Packed64"
            arguments = f"const {arguments}" if method.startswith("const") and "const" not in arguments else arguments
            tensor = "*" * (found[1] == "->") + file.text[start : found.start()].rstrip()
            yield Edit(file, start, found.end(), f"A5Port::{function}<{arguments}>({tensor})")


def types(program: Program) -> Answers:
    def renamed(code: str) -> str:
        for pattern, name in _TYPES.items():
            code = re.sub(pattern, name, code)
        return code

    taken: list[tuple[File, range]] = []
    for file, found in program.find(_ACCESSOR):
        function = program.function_at(file, found.start())
        if "Packed" in found[0] or (function and function.space != "host"):
            width = found[1] or ("32" if re.search(r"\bint(32_t)?\s*$", found[2]) else "64")
            taken.append((file, range(*found.span())))
            arguments = renamed(_first_two(file, found.span(2)))
            yield Edit(file, *found.span(), f"A5Port::PackedAccessor{width}<{arguments}>")
    for pattern, name in _TYPES.items():
        for file, found in program.find(pattern):
            is_read = re.search(r"\b(item|accessor|to)\s*<\s*$", file.code[max(found.start() - 20, 0) : found.start()])
            is_own = found[0] in program.definitions
            if not (is_read or is_own or any(file is other and found.start() in span for other, span in taken)):
                yield Edit(file, *found.span(), name)
