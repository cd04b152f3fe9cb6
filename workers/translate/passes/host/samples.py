"""Replaces `helper_cuda.h`, the header of NVIDIA's samples, which knows the error codes of every library."""

import posixpath

from workers.translate.branches import included_name
from workers.translate.file import File
from workers.translate.passes.host.erasing import erasures
from workers.translate.passes.host.scopes import call_opener, names_of
from workers.translate.program import Program
from workers.translate.step import Answers, Edit, Plan

_HEADER = "helper_cuda.h"
_NAMES = {
    "checkCudaErrors": "A5_PORT_CHECK",
    "getLastCudaError": "A5_PORT_CHECK_LAST",
    "findCudaDevice": "A5Port::ChooseDevice",
    "gpuGetMaxGflopsDeviceId": "A5Port::ChooseDevice",
    "_ConvertSMVer2Cores": "A5Port::LanesPerCore",
    "_cudaGetErrorEnum": "A5Port::GetErrorName",
}


def _is_nvidias(file: File) -> bool:
    return posixpath.basename(file.name) == _HEADER and "_cudaGetErrorEnum" in file.code


def _includes(program: Program, file: File) -> str:
    """Those that are compiled. The source may rely on them."""
    kept = (
        each for each in file.directives if each.word == "include" and program.live(file)[each.start : each.end].strip()
    )
    return "".join(file.text[each.start : each.end] + "\n" for each in kept)


def replace_sample_header(program: Program, _: Plan) -> Answers:
    names, is_used = names_of(program), False
    for file in program.files.values():
        for each in file.directives:
            wanted = included_name(file, each) or ""
            found = program.branches.resolve(wanted, file.name)
            if posixpath.basename(wanted) == _HEADER and (not found or _is_nvidias(program.files[found])):
                is_used = True
                yield from erasures(file, [(each.start, each.end)]) if not found else ()
            elif wanted == "mpi.h" and not found:
                yield from erasures(file, [(each.start, each.end)])
    copies = [file for file in program.files.values() if _is_nvidias(file)]
    yield from (Edit(file, 0, len(file.text), f"#pragma once\n\n{_includes(program, file)}") for file in copies)
    for word, new in _NAMES.items() if is_used else ():
        if all(file in copies for file, _ in program.definitions.get(word, ())):
            uses = (
                (file, at) for file, at in names.of(word) if file not in copies and call_opener(file, at + len(word))
            )
            yield from (Edit(file, at, at + len(word), new) for file, at in uses)
