"""States the launch bound that leaves a kernel's threads the most registers."""

import re
from collections.abc import Iterator
from math import prod

from kb.platform import Simt
from kernelsrc.findings import Rule
from workers.translate.file import File, Span
from workers.translate.passes.host.constants import bytes_of, value_of
from workers.translate.passes.host.scopes import Declared, names_of
from workers.translate.passes.host.sites import launches_of, simt_of
from workers.translate.passes.host.variables import is_array
from workers.translate.program import Function, Program
from workers.translate.step import Answers, Edit, Plan, Remark

_ATTRIBUTE = re.compile(r"\b__(launch_bounds|maxnreg)__\s*\(")
_INDEXED = re.compile(r"\b(\w+)\s*\[")
_REGISTER_BYTES = 4


def _registers(simt: Simt, bound: int) -> int:
    return max((count for most, count in simt.registers.items() if bound <= most), default=min(simt.registers.values()))


def written_bound(program: Program, kernel: Function) -> tuple[bool, int | None]:
    """Whether it has a bound, and its value if that is fixed."""
    head = File.of("", program.branches.expand(kernel.file.code[kernel.start : kernel.parameters.start_byte]))
    found = re.search(r"\b__launch_bounds__\s*\(", head.text)
    items = head.split(found.end(), head.closer(found.end() - 1)) if found else []
    if not items:
        return False, None
    return True, value_of(names_of(program), head.text[slice(*items[0])], kernel.file, kernel.parameters.start_byte)


def _largest_block(program: Program, kernel: str) -> int | None:
    """A replay shows only some of the blocks that the kernel's users may choose."""
    launches = launches_of(program)
    sizes = [prod(each.shape(program, 1) or (0,)) for each in launches.of(kernel)]
    is_known = all(sizes) and not all(each.is_replayed for each in launches.of(kernel))
    return max(sizes) if is_known and kernel not in launches.passed else None


def _local_arrays(program: Program, kernel: Function) -> Iterator[Declared]:
    names, file = names_of(program), kernel.file
    for found in _INDEXED.finditer(names.code(file), kernel.parameters.end_byte, kernel.end):
        is_declaration = re.search(r"[\w>,]\s*$", file.code[found.start() - 40 : found.start()])
        each = names.declared_at(file, found.start()) if is_declaration else None
        head = file.code[each.declaration.start_byte : each.name.start_byte] if each else ""
        if each and is_array(each) and not re.search(r"\b(__shared__|static|constexpr|typedef|extern)\b", head):
            yield each


def _array_registers(program: Program, kernel: Function) -> int:
    """The most that are in scope at once."""
    arrays = [(each.scope or (0, 0), bytes_of(names_of(program), each) or 0) for each in _local_arrays(program, kernel)]
    alive = (sum(size for (start, end), size in arrays if start <= at < end) for (at, _), _ in arrays)
    return max(alive, default=0) // _REGISTER_BYTES


def _attributes(program: Program) -> Iterator[tuple[File, re.Match[str], int, list[Span]]]:
    for file, found in program.find(_ATTRIBUTE, everywhere=True):
        closer = file.closer(found.end() - 1)
        if closer < len(file.text) and not file.code[: found.start()].rstrip().endswith("define"):
            yield file, found, closer, file.split(found.end(), closer)


def state_bounds(program: Program, plan: Plan) -> Answers:
    simt, tighter = simt_of(plan), dict[Function | None, int]()
    for name in dict.fromkeys(each.name for each in program.kernels):
        heads = [each for each in program.functions if each.name == name and each.space == "kernel"]
        written = [value for has, value in (written_bound(program, each) for each in heads) if has]
        bound, block = (written[0] if written else simt.default_bound), _largest_block(program, name)
        spelled = [each.file.code[each.start : each.parameters.start_byte] for each in heads]
        is_editable = all("__launch_bounds__" in each or ("__global__" in each and not written) for each in spelled)
        if (
            bound
            and block
            and is_editable
            and len(set(written)) < 2
            and _registers(simt, block) > _registers(simt, bound)
        ):
            bound = block
            tighter |= dict.fromkeys(heads, block)
        for kernel in (each for each in heads if each.body and bound):
            needed, has = _array_registers(program, kernel), _registers(simt, bound or 0)
            if needed > has:
                message = (
                    f"{name}'s local arrays need {needed} registers, and a bound of {bound} threads leaves {has},"
                    " so they spill. Use a smaller block with __launch_bounds__, or smaller arrays."
                )
                yield Remark(kernel.file, kernel.start, message, rule=Rule.PERFORMANCE)
    for kernel in filter(None, tighter):
        head = kernel.file.code[kernel.start : kernel.parameters.start_byte]
        if "__launch_bounds__" not in head:
            at = kernel.start + head.index("__global__") + len("__global__")
            yield Edit(kernel.file, at, at, f" __launch_bounds__({tighter[kernel]})")
    for file, found, closer, items in _attributes(program):
        owner = program.function_at(file, found.start())
        if found[1] == "maxnreg":
            # On A5 it also limits the block, to fewer threads than CUDA would allow.
            yield Edit(file, found.start(), closer + 1 + (file.text[closer + 1 : closer + 2] == " "), "")
        elif owner in tighter:
            yield Edit(file, found.end(), closer, str(tighter[owner]))
        elif len(items) > 1:
            yield Edit(file, items[0][1], closer, "")
