"""Puts the port's one header in the place of CUDA's."""

import posixpath
import re

from workers.translate.branches import INCLUDED, included_name
from workers.translate.file import Directive, File
from workers.translate.layout import UMBRELLA, ported_name
from workers.translate.program import Program
from workers.translate.step import Answers, Edit, Plan

CUDA_HEADER = re.compile(
    r"(cuda|cub|thrust|cooperative_groups|crt|nvtx3|cutlass|cute)/.*"
    r"|(cuda|cuda_\w+|cudaProfiler|cooperative_groups|mma|nccl|nvml|nvrtc|nvToolsExt\w*|cuComplex|npp\w*"
    r"|cu(blas|dnn|rand|fft|sparse|solver|tensor|pti)\w*|device_\w+|driver_(types|functions)|sm_\d+_\w+"
    r"|vector_(types|functions)|math_(constants|functions)|(builtin|library|texture|surface)_types|host_defines"
    r"|common_functions|channel_descriptor)\.h(pp)?"
)
_NEEDS_SUPPORT = re.compile(
    r"\b(A5Port|A5_PORT_\w+|acl[A-Z]\w*|aclrt\w+|ACL_\w+|asc_\w+|ASCRT_\w+|__NPU_ARCH__|__aicore__|__global__|__ubuf__|dim3"
    r"|half2?|bfloat16(x2)?_t|(u?(char|short|int|longlong)|float)[24]|cooperative_groups|__host__)\b"
)
_LINE = f'#include "{UMBRELLA}"'


def _is_cudas(program: Program, file: File, directive: Directive) -> bool:
    name = included_name(file, directive)
    return bool(name and CUDA_HEADER.fullmatch(name) and not program.branches.resolve(name, file.name))


def _unconditional(file: File) -> list[Directive]:
    """The includes that no `#if` but the file's guard is around."""
    depth, found = -_has_guard(file), []
    for each in file.directives:
        depth += each.word.startswith("if") - (each.word == "endif")
        found += [each] * (each.word == "include" and depth <= 0)
    return found


def _has_guard(file: File) -> bool:
    words = [each.word for each in file.directives]
    if words[:2] != ["ifndef", "define"] or words[-1] != "endif":
        return False
    return not file.code[: file.directives[0].start].strip() and not file.code[file.directives[-1].end :].strip()


def _top(file: File) -> int:
    """After the opening comment, and the guard."""
    if _has_guard(file):
        return min(file.directives[1].end + 1, len(file.text))
    if once := re.match(r"\s*#\s*pragma\s+once.*\n", file.code):
        return once.end()
    first = len(file.code) - len(file.code.lstrip())
    # A comment that touches the first line of code is about that line.
    gap = max((each.end() for each in re.finditer(r"\n[ \t]*\n", file.text[:first])), default=0)
    at = file.line_start(first) if file.in_directive(first) else gap
    return at if file.text.count("/*", 0, at) == file.text.count("*/", 0, at) else 0


def _comes_first(file: File, directive: Directive) -> bool:
    """Whether no code, no macro and no other file of the program, stands before it."""
    before = [each for each in file.directives if each.start < directive.start]
    if any(each.word == "define" for each in before[2 * _has_guard(file) :]):
        return False
    if any(each.word == "include" and '"' in file.text[each.rest : each.end] for each in before):
        return False
    edges = [0, *(edge for each in before for edge in (each.start, each.end)), directive.start]
    return not any(file.code[start:end].strip() for start, end in zip(edges[::2], edges[1::2], strict=True))


def _without_openmp(program: Program, file: File) -> Answers:
    """The vendor's compiler may lack the header, and a source with only pragmas does not need it."""
    for each in file.directives:
        if included_name(file, each) == "omp.h" and not any(program.find(r"\bomp_\w+")):
            yield Edit(file, each.start, min(each.end + 1, len(file.text)), "")


def replace_includes(program: Program, _: Plan) -> Answers:
    for file in program.files.values():
        cudas = [each for each in file.directives if _is_cudas(program, file, each)]
        is_needed = bool(cudas or file.name.lower().endswith(".cu") or _NEEDS_SUPPORT.search(file.code))
        is_needed &= _LINE not in file.text
        place = next((each for each in _unconditional(file) if each in cudas and _comes_first(file, each)), None)
        if is_needed and not place:
            yield Edit(file, _top(file), _top(file), _LINE + "\n")
        yield from _without_openmp(program, file)
        for each in cudas:
            yield Edit(
                file, each.start, min(each.end + 1, len(file.text)), (_LINE + "\n") * (is_needed and each is place)
            )
        for each in file.directives:
            name, found = included_name(file, each), INCLUDED.match(file.text, each.rest)
            if name and found and name.lower().endswith(".cu"):
                suffix = posixpath.splitext(ported_name(name))[1]
                yield Edit(file, found.end(1) - len(".cu"), found.end(1), suffix)
