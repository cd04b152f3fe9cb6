"""Turns preprocessed AscendC into plain C++, keeping every line where it was.

A launch becomes a call, and a kernel's body becomes a function that the emulator runs once on each core.
This module is loaded for each compilation, so it imports little.
"""

import re
from dataclasses import dataclass

from npuemu.storage import place_variables, without_spaces
from npuemu.tokens import MARKER, Source

_QUALIFIERS = ("__global__", "__mix__", "__cube__", "__vector__")
_TYPE_MACRO = "__npuemu_kernel_type__"

# Cube cores, vector cores, and whether the type is a MIX one.
_KERNEL_TYPES = {
    "__vector__": "0, 1, false",
    "__cube__": "1, 0, false",
    "KERNEL_TYPE_AIV_ONLY": "0, 1, false",
    "KERNEL_TYPE_AIC_ONLY": "1, 0, false",
    "KERNEL_TYPE_MIX_AIV_1_0": "0, 1, true",
    "KERNEL_TYPE_MIX_AIC_1_0": "1, 0, true",
    "KERNEL_TYPE_MIX_AIC_1_1": "1, 1, true",
    "KERNEL_TYPE_MIX_AIC_1_2": "1, 2, true",
}
_CUBE_WORDS = {"Mmad", "LoadData", "Fixpipe", "A1", "B1", "CO1"}
_VECTOR_WORDS = {"VECIN", "VECOUT", "VECCALC", "asc_vf_call", "UB"}


@dataclass(frozen=True)
class Options:
    arch: int
    auto_sync: bool


def _kernel_name_start(source: Source, launch: int) -> int:
    """Walk back over `ns::kernel<arguments>`."""
    at = launch - 1
    while True:
        depth = parentheses = 0
        while at > 0 and (depth or source.word(at) == ">"):
            parentheses += (source.words[at] == ")") - (source.words[at] == "(")
            depth += 0 if parentheses else (source.words[at] == ">") - (source.words[at] == "<")
            at -= 1
        if source.word(at - 1) != "::":
            return at
        if source.word(at - 2) in ("return", "else", "do") or not re.fullmatch(r"\w+|>", source.word(at - 2)):
            return at - 1
        at -= 2


def _rewrite_launch(source: Source, launch: int) -> None:
    end = launch
    while (end := source.find(end + 1, ">", ";")) < len(source.words):
        if source.words[end] == ";":
            return
        if source.words[end : end + 4] == [">", ">", ">", "("]:
            source.take(end, end + 2)
            source.take(launch, launch)
            configuration = source.take(launch + 1, end - 1) if end > launch + 1 else ""
            name = _kernel_name_start(source, launch)
            source.edited[name] = f"(::npuemu::configure({configuration}), {source.edited[name]}"
            source.edited[source.closer(end + 3)] += ")"
            return


def _deduced_type(source: Source) -> str:
    """With no qualifier, the vendor's compiler decides from the instructions that the kernel uses."""
    words = set(source.words)
    if not words & _CUBE_WORDS:
        return "0, 1, true"
    return "1, 2, true" if words & _VECTOR_WORDS else "1, 0, true"


def _rewrite_kernel(source: Source, first: int, options: Options) -> None:
    body = source.find(first, "{", ";")
    kind = None
    for at in range(first, min(body, len(source.words))):
        if source.words[at] == "__mix__" and source.word(at + 1) == "(":
            kind = source.take(at, source.closer(at + 1)).partition("(")[2][:-1] + ", true"
        elif source.words[at] in _QUALIFIERS:
            kind = _KERNEL_TYPES.get(source.take(at, at), kind)
    if source.word(body) != "{":
        return
    end = source.closer(body)
    for at in range(body, end):
        if source.words[at] == _TYPE_MACRO:
            kind = _KERNEL_TYPES.get(source.word(at + 2), kind)
            source.take(at, source.closer(at + 1))
    kernel = f"__func__, {options.arch}, {kind or _deduced_type(source)}, {str(options.auto_sync).lower()}"
    source.edited[body] += f" ::npuemu::launch(::npuemu::Kernel{{{kernel}}}, [=]() mutable -> void {{"
    source.edited[end] = "}); }"


def to_cpp(preprocessed: str, options: Options) -> str:
    source = Source(preprocessed)
    for at, word in enumerate(source.words):
        if word == "<<<" and source.word(at - 1) != "operator":
            _rewrite_launch(source, at)
        elif word in _QUALIFIERS and source.edited[at] == word:
            _rewrite_kernel(source, at, options)
    place_variables(source)
    return without_spaces(source.render())


def split_prelude(preprocessed: str, headers: tuple[str, ...]) -> tuple[str, str]:
    """Lift out the text that the files in `headers` contributed, so that it can be precompiled."""
    prelude, rest = [], []
    depth = done = 0
    for marker in re.finditer(r"^" + MARKER.pattern + r"\n", preprocessed, re.MULTILINE):
        flags = marker[2].split()
        if depth == 0 and "1" in flags and marker[1].endswith(headers):
            rest.append(preprocessed[done : marker.start()])
            prelude.append(f'# 1 "{marker[1]}" 3\n')
            done, depth = marker.end(), 1
        elif depth:
            depth += ("1" in flags) - ("2" in flags)
            if depth == 0:
                prelude.append(preprocessed[done : marker.start()])
                # The file that included it goes on, though it no longer returns from an include.
                rest.append(marker[0][: marker.start(2) - marker.start()] + " 3" * ("3" in flags) + "\n")
                done = marker.end()
    return without_spaces("".join(prelude)), "".join([*rest, preprocessed[done:]])
