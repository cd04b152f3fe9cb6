"""From demangled names to what CUDA source can say."""

import re

_TAG = "::CudaOracleTag"


def source_type(demangled: str) -> str:
    return re.sub(r"\(anonymous namespace\)::|\[abi:\w+\]", "", demangled)


def _opener(text: str, closer: int) -> int:
    depth = 0
    for at in range(closer, -1, -1):
        depth += (text[at] == ")") - (text[at] == "(")
        if not depth:
            return at
    return 0


def source_kernel(tag: str, name: str) -> str:
    """`tag` is a class that is local to the kernel, such as `f<float, &(g(float))>(float*)::CudaOracleTag`."""
    if not tag.endswith(_TAG):
        return name
    text = source_type(tag.removesuffix(_TAG))
    if text.endswith(")"):
        text = text[: _opener(text, len(text) - 1)]
    # A function as a template's argument comes with its parameters, and with its result if it is a template too.
    while (start := text.rfind("&(")) >= 0:
        end = next(at for at in range(start, len(text)) if text[at] == ")" and _opener(text, at) == start + 1)
        function = text[start + 2 : _opener(text, end - 1) if text[end - 1] == ")" else end]
        text = f"{text[:start]}&{_without_result(function)}{text[end + 1 :]}"
    return re.sub(r", (?=[,>])", "", _without_result(text))


def _without_result(function: str) -> str:
    depth = 0
    for at in range(len(function) - 1, -1, -1):
        depth += (function[at] in ">)") - (function[at] in "<(")
        if not depth and function[at] == " ":
            return function[at + 1 :]
    return function
