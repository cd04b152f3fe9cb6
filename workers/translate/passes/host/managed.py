"""Stands in for managed memory, which A5's runtime lacks, by copies around each launch."""

import re

from kernelsrc.findings import Rule
from kernelsrc.syntax import text
from workers.translate.passes.host.constants import size_of
from workers.translate.passes.host.scopes import names_of
from workers.translate.passes.host.sites import Launch, launches_of
from workers.translate.program import Program
from workers.translate.step import Answers, Edit, Plan, Remark

_NAMES = {
    "cudaMallocManaged": "A5Port::MallocManaged",
    "cudaFree": "A5Port::FreeManaged",
    "cudaMemAttachGlobal": "A5Port::MEM_ATTACH_GLOBAL",
    "cudaMemAttachHost": "A5Port::MEM_ATTACH_GLOBAL",
}
_NO_ADDRESS = re.compile(r"NULL|nullptr|true|false|-?[\d.][\w.+-]*|[{\[].*", re.DOTALL)
_WARNING = (
    "A5 has no managed memory. Each launch copies the managed buffers among its arguments to the device and back, and"
    " a kernel cannot follow a pointer that is stored inside one. Allocate on the device, and copy only what changes."
)


def _takes_a_number(program: Program, launch: Launch, position: int) -> bool:
    lists = [
        each.parameters.named_children[position : position + 1] for each in program.kernels if each.name == launch.name
    ]
    kinds = [
        text(each[0]).rpartition(" ")[0] if each and not re.search(r"[*\[]", text(each[0])) else "" for each in lists
    ]
    return bool(kinds) and all(kind and size_of(names_of(program), kind, launch.file, launch.start) for kind in kinds)


def lend_managed(program: Program, _: Plan) -> Answers:
    names = names_of(program)
    if not names.of("cudaMallocManaged"):
        return
    yield Remark(*names.of("cudaMallocManaged")[0], _WARNING, rule=Rule.PERFORMANCE)
    for word, new in _NAMES.items():
        yield from (Edit(file, at, at + len(word), new) for file, at in names.of(word))
    for launch in launches_of(program).all:
        file = launch.file
        for position, (start, end) in enumerate(launch.arguments):
            code = file.code[start:end]
            if "__VA_ARGS__" in code:
                message = "Managed memory cannot be found among a macro's variable arguments. Name each argument."
                yield Remark(file, start, message, stops=True)
            elif code.endswith("...") or not (
                _NO_ADDRESS.fullmatch(code) or _takes_a_number(program, launch, position)
            ):
                last = end - 3 * code.endswith("...")
                yield Edit(file, start, start, "A5Port::Reachable(")
                yield Edit(file, last, last, ")")
