"""Turns preprocessed AscendC into plain C++, keeping every line where it was.

A launch becomes a call, and a kernel's body becomes a function that the emulator runs once on each core.
This module is loaded for each compilation, so it imports little.
"""

import re
from dataclasses import dataclass
from typing import Literal

from npuemu.arguments import note_arguments
from npuemu.convergence import mark_places
from npuemu.loop_turns import pass_loop_turns
from npuemu.operations import count_operations
from npuemu.storage import place_variables, without_spaces
from npuemu.tokens import MARKER, Source
from npuemu.vector_functions import mark_vector_loops, scope_vector_functions

_QUALIFIERS = ("__global__", "__mix__", "__cube__", "__vector__")
_BOUNDS = ("__launch_bounds__", "__maxnreg__")
_UNROLL = re.compile(r"^#pragma (nounroll|unroll|GCC unroll|clang loop).*", re.MULTILINE)
# `[aicore]`, `[host]` or both, which some sources define `__aicore__` to be. A declaration follows, unlike a subscript
# or a lambda's capture. The macro then reaches our own headers too.
_PLACE_ATTRIBUTE = re.compile(
    r"\[ *(?:aicore|host)(?: *, *(?:aicore|host))? *\](?=(?:\s|(?<=\n)#.*)*(?!mutable\b|and\b|or\b)[A-Za-z_~])"
)
_TYPE_MACRO = "__npuemu_kernel_type__"
# `ascendc_library` with HAVE_WORKSPACE. Its argument counts from a kernel's last parameter to the workspace.
_WORKSPACE_MARK = "__npuemu_workspace__"
_WORKSPACE_QUALIFIER = "__kfc_workspace__"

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
_CUBE_WORDS = {"Mmad", "LoadData", "Fixpipe", "A1", "B1", "CO1", "Matmul", "MatmulImpl"}
# What REGIST_MATMUL_OBJ declares unless ASCENDC_CUBE_ONLY is defined.
_MATMUL_SESSION = "npuemu_session"
_VECTOR_WORDS = {"VECIN", "VECOUT", "VECCALC", "asc_vf_call", "VF_CALL", "UB", "__npuemu_in_UB__"}


@dataclass(frozen=True)
class Options:
    arch: int
    auto_sync: bool
    simt: bool = False
    unmodelled: str | None = None  # What keeps this source's kernels from running.
    twin: Literal["cube", "vector"] | None = None  # Which half this is of a source that is compiled twice.
    fuses: bool = True  # Whether the vendor's compiler may join neighbouring vector functions.


@dataclass(frozen=True)
class Rewritten:
    """`cores` has, for each kernel, whether it runs on cube cores and whether on vector cores."""

    text: str
    has_simt: bool
    cores: frozenset[tuple[bool, bool]]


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


def _launches(source: Source) -> list[range]:
    """The tokens between each `<<<` and its `>>>`."""
    found = []
    for launch in (at for at, word in enumerate(source.words) if word == "<<<" and source.word(at - 1) != "operator"):
        end = launch
        while source.word(end := source.find(end + 1, ">", ";")) == ">":
            if source.words[end : end + 4] == [">", ">", ">", "("]:
                found.append(range(launch + 1, end))
                break
    return found


def _has_four_arguments(source: Source, launch: range) -> bool:
    return len(source.split(launch.start, launch.stop)) == 4


def _rewrite_launch(source: Source, launch: range, is_simt: bool) -> None:
    scope = "::npuemu::simt" if is_simt else "::npuemu"
    source.take(launch.stop, launch.stop + 2)
    source.take(launch.start - 1, launch.start - 1)
    configuration = source.take(launch.start, launch.stop - 1) if launch else ""
    name = _kernel_name_start(source, launch.start - 1)
    source.edited[name] = f"({scope}::configure({configuration}), {source.edited[name]}"
    source.edited[source.closer(launch.stop + 3)] += ")"


def _is_pure_simt(source: Source, launches: list[range]) -> bool:
    """A lone file comes with no --enable-simt. It is SIMT if it speaks of threads, and starts none from a kernel."""
    words = set(source.words)
    if words & {"__simt_vf__", "__vector__", "__cube__", "__mix__", _TYPE_MACRO}:
        return False
    return bool(words & {"threadIdx", *_BOUNDS}) or any(_has_four_arguments(source, launch) for launch in launches)


def _deduced_type(source: Source, options: Options) -> str:
    """With no qualifier, the vendor's compiler decides from the instructions that the kernel uses."""
    words = set(source.words)
    if options.twin or _MATMUL_SESSION in words:
        return "1, 2, true"
    if not words & _CUBE_WORDS:
        return "0, 1, true"
    return "1, 2, true" if words & _VECTOR_WORDS else "1, 0, true"


@dataclass(frozen=True)
class _Entry:
    """A kernel or a __simt_vf__ function. `body` is its opening brace, or the semicolon of a declaration."""

    name: str
    parameters: int
    body: int
    is_kernel: bool
    kind: str | None
    bound: str | None


def _read_entry(source: Source, first: int) -> _Entry:
    """Take the qualifiers off a function."""
    body = min(source.find(first, "{", ";"), len(source.words))
    name, parameters, kind, bound = "", first, None, None
    attribute_end = first - 1
    for at in range(first, body):
        word = source.words[at]
        if word in ("__mix__", *_BOUNDS) and source.word(at + 1) == "(":
            arguments = source.take(at, source.closer(at + 1)).partition("(")[2][:-1]
            if word == "__mix__":
                kind = arguments + ", true"
            elif word == "__maxnreg__":
                bound = f'::npuemu::simt::threads_for_registers({arguments}), "{word}"'
            else:
                bound = f'{arguments}, "{word}"'
        elif word in (*_QUALIFIERS, "__simt_vf__"):
            kind = _KERNEL_TYPES.get(source.take(at, at), kind)
        elif word == "__attribute__" and source.word(at + 1) == "(":
            attribute_end = source.closer(at + 1)
        elif at > attribute_end and source.word(at + 1) == "(" and source.edited[at] and not word.startswith("__"):
            name, parameters = (name, parameters) if name else (word, at + 1)
    return _Entry(name, parameters, body, "__simt_vf__" not in source.words[first:body], kind, bound)


def _as_twin(source: Source, entry: _Entry, kernel: str, side: str) -> tuple[str, str]:
    """The text around a body that becomes a function of its own, for the other compilation to call. See twins.h."""
    declared, passed = [], []
    for part in source.split(entry.parameters + 1, source.closer(entry.parameters)):
        stop = min(source.find(part.start, "=", "["), part.stop)
        if stop - part.start < 2 or not source.words[stop - 1].isidentifier():
            # It has no name, so no code reads it.
            continue
        name = source.words[stop - 1]
        dots = "..." if source.words[stop - 2] == "." else ""
        declared.append(f"decltype({name}){dots} {name}")
        passed.append(name + dots)
    twin = "__npuemu_twin"
    opening = f"{{ struct {twin} {{ static void run({', '.join(declared)}) "
    if side == "cube":
        return opening, f" }}; (void)::npuemu::CubeTwin<{twin}>::is_enrolled; }}"
    run = f"[=] {{ ::npuemu::own_twin<{twin}>()({', '.join(passed)}); }}"
    return opening, f" }}; ::npuemu::launch({kernel}, {run}); }}"


def _rewrite_kernel(source: Source, entry: _Entry, options: Options, is_simt: bool) -> tuple[bool, bool]:
    end, kind = source.closer(entry.body), entry.kind
    for at in range(entry.body, end):
        if source.words[at] == _TYPE_MACRO:
            kind = _KERNEL_TYPES.get(source.word(at + 2), kind)
            source.take(at, source.closer(at + 1))
    kind = _KERNEL_TYPES["__vector__"] if is_simt else kind or _deduced_type(source, options)
    cubes, vectors = (count.strip() != "0" for count in kind.split(",")[:2])
    kernel = f"__func__, {options.arch}, {kind}, {str(options.auto_sync).lower()}, {str(is_simt).lower()}"
    if options.unmodelled:
        kernel += f', "{options.unmodelled}"'
    kernel = f"::npuemu::Kernel{{{kernel}}}"
    opening, closing = f"{{ ::npuemu::launch({kernel}, [=]() mutable -> void ", "); }"
    if options.twin:
        opening, closing = _as_twin(source, entry, kernel, options.twin)
    opening = "{" + note_arguments(source, entry.parameters) + opening[1:]
    source.edited[entry.body] = opening + source.edited[entry.body]
    if not options.fuses and not is_simt:
        source.edited[entry.body] += " ::npuemu::forbid_fusion();"
    source.edited[end] += closing
    return cubes, vectors


def _offset_workspaces(source: Source, kernels: list[_Entry]) -> None:
    from_end = 0
    if _WORKSPACE_MARK in source.words:
        mark = source.words.index(_WORKSPACE_MARK)
        from_end = int(source.words[mark + 2])
        source.take(mark, mark + 3)
    for kernel in kernels:
        parts = source.split(kernel.parameters + 1, source.closer(kernel.parameters))
        marked = [part for part in parts if _WORKSPACE_QUALIFIER in source.words[part.start : part.stop]]
        for part in (marked or (parts[-from_end:] if from_end else []))[:1]:
            if len(part) > 1 and source.words[part.stop - 1].isidentifier():
                source.edited[kernel.body] += f" ::npuemu::skip_system_workspace({source.words[part.stop - 1]});"


def rewrite(preprocessed: str, options: Options) -> Rewritten:
    # Unrolling is the vendor compiler's business, and marks may come between the pragma and its loop.
    with_pragmas = _PLACE_ATTRIBUTE.sub("", preprocessed)
    source = Source(_UNROLL.sub(lambda pragma: " " * len(pragma[0]), with_pragmas))
    launches = _launches(source)
    is_pure = options.simt or _is_pure_simt(source, launches)
    has_simt = is_pure or not {"__simt_vf__", "threadIdx"}.isdisjoint(source.words)
    for launch in launches:
        _rewrite_launch(source, launch, is_pure or _has_four_arguments(source, launch))
    starts = (*_QUALIFIERS, *_BOUNDS, "__simt_vf__")
    entries = [_read_entry(source, at) for at, word in enumerate(source.words) if word in starts and source.edited[at]]
    scope_vector_functions(source)
    mark_vector_loops(source, with_pragmas)
    pass_loop_turns(source)
    place_variables(source)
    if has_simt:
        count_operations(source, {entry.name for entry in entries if is_pure or not entry.is_kernel})
        mark_places(source, {entry.name for entry in entries})
    _offset_workspaces(source, [entry for entry in entries if entry.is_kernel and source.word(entry.body) == "{"])
    declared = {entry.name: entry.bound for entry in entries if source.word(entry.body) != "{"}
    cores = set()
    for entry in (entry for entry in entries if source.word(entry.body) == "{"):
        if is_pure or not entry.is_kernel:
            bound = entry.bound or declared.get(entry.name) or '1024, "a function with no __launch_bounds__"'
            source.edited[entry.body] = f"{{ ::npuemu::simt::require_at_most({bound});" + source.edited[entry.body][1:]
        if entry.is_kernel:
            cores.add(_rewrite_kernel(source, entry, options, is_pure))
    builtins = "using namespace ::npuemu::simt::builtins;\n" if has_simt else ""
    text = builtins + without_spaces(source.render()).replace(_WORKSPACE_QUALIFIER, "")
    if options.unmodelled and not cores:
        # Kernels in other files may call this one, so the program stops as it starts.
        text += f'static const int __npuemu_gap = (::npuemu::not_modelled("{options.unmodelled}"), 0);\n'
    return Rewritten(text, has_simt, frozenset(cores))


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
    return _PLACE_ATTRIBUTE.sub("", without_spaces("".join(prelude))), "".join([*rest, preprocessed[done:]])
