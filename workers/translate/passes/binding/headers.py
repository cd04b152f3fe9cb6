"""torch's headers for CUDA."""

import re
from collections.abc import Iterator

from workers.translate.branches import included_name
from workers.translate.file import Directive, File
from workers.translate.program import Program
from workers.translate.step import Answers, Edit

_TORCH = re.compile(r"(torch|ATen|c10|THC)/.*")
_FOR_CUDA = re.compile(r"(ATen(/native)?|c10)/cuda/.*|THC/.*|torch/cuda\.h|ATen/(AccumulateType|OpMathType)\.h")
_GUARDS = "c10/core/DeviceGuard.h"


def _torch_includes(program: Program) -> Iterator[tuple[File, Directive, str]]:
    for file in program.files.values():
        for each in file.directives:
            name = included_name(file, each)
            if name and _TORCH.fullmatch(name) and not program.branches.resolve(name, file.name):
                yield file, each, name


def uses_torch(program: Program) -> bool:
    return any(program.live(file)[each.start : each.end].strip() for file, each, _ in _torch_includes(program))


def replace_headers(program: Program) -> Answers:
    """Each gives way to ATen's main header, unless the file has one that brings it."""
    includes = list(_torch_includes(program))
    served = {file for file, _, name in includes if re.fullmatch(r"ATen/ATen\.h|torch/(extension|all|torch)\.h", name)}
    for file, each, name in includes:
        if _FOR_CUDA.fullmatch(name):
            wanted = ["ATen/ATen.h"] * (file not in served) + [_GUARDS] * ("Guard" in name)
            served.add(file)
            lines = "".join(f"#include <{header}>\n" for header in wanted)
            yield Edit(file, each.start, min(each.end + 1, len(file.text)), lines)
