"""Gives a kernel that may be launched in parts its index and its grid as CUDA would."""

import re
from collections import defaultdict
from collections.abc import Iterator

from workers.translate.file import File
from workers.translate.passes.host.carrying import Cargo, Carrier, Reach
from workers.translate.passes.host.launching import PART, SLICES
from workers.translate.passes.host.scopes import names_of, qualified_start
from workers.translate.passes.host.sites import launches_of, simt_of
from workers.translate.program import Program
from workers.translate.step import Answers, Edit, Plan, Remark

_Read = tuple[File, int, int, str]

_MEMBERS = {"blockIdx": "BlockIdx", "gridDim": "GridDim"}
_GROUP_INDEX = re.compile(r"(?:\b\w+(?:\s*\(\s*\))?\s*(?:\.|->|::)\s*)+group_index\s*\(\s*\)")


def _reads(program: Program) -> Iterator[_Read]:
    """Also in the branches of a function that are not compiled, which must stay right."""
    names = names_of(program)
    for file, found in program.find(r"\b(blockIdx|gridDim)\b", everywhere=True):
        at = found.start()
        is_read = names.code(file)[at] != " " or program.function_at(file, at)
        is_head = file.in_directive(at) and not names.macro_at(file, at)
        if is_read and not is_head and names.means_global(found[0], file, at):
            yield file, qualified_start(file, at), found.end(), _MEMBERS[found[0]]
    if "group_index" in names.sites and "group_index" not in program.definitions:
        for file, found in program.find(_GROUP_INDEX):
            yield file, *found.span(), "BlockIdx"


def _unread(program: Program, reach: Reach, reads: list[_Read]) -> Iterator[Remark]:
    """Code that would go on reading the index within a part."""
    names = names_of(program)
    for file, at in names.of("__global__"):
        function, macro = program.function_at(file, at), names.macro_at(file, at)
        is_spelling = macro and "{" not in file.code[macro.start : macro.end]
        if not is_spelling and (macro or not file.in_directive(at)) and not (function and function.space == "kernel"):
            yield Remark(file, at, "This kernel's head cannot be read. Write it without macros.", stops=True)
    for file, start, _, member in reads:
        if reach.is_hosts(file, start) and member == "BlockIdx":
            yield Remark(file, start, "blockIdx is read where no __device__ can be seen. Add that.", stops=True)
    for file, at in names.of("group_index") if not names.declarations("group_index") else ():
        if not any(home is file and start <= at < end for home, start, end, _ in reads):
            yield Remark(file, at, "This index cannot follow a grid that is split. Use blockIdx.", stops=True)


def place_blocks(program: Program, plan: Plan) -> Answers:
    launches, simt = launches_of(program), simt_of(plan)
    large = [
        each
        for each in launches.all
        if not each.is_small(program, simt) or SLICES in each.file.code[each.opener : each.end]
    ]
    if not large:
        return
    split = {name for name in launches.kernels if any(each in large for each in launches.of(name))}
    carrier, by_owner, every = Carrier(program), defaultdict(list), list(_reads(program))
    reach = carrier.reach
    yield from _unread(program, reach, every)
    for read in (each for each in every if not reach.is_hosts(*each[:2])):
        by_owner[reach.owner(*read[:2]) or read].append(read)
    reads = [read for group in by_owner.values() if reach.kernels_over([group[0][:2]]) & split for read in group]
    cargo = Cargo(names_of(program).fresh("part", "gridPart"), "A5Port::GridPart {}", PART)
    carrier.carry(cargo, [read[:2] for read in reads])
    yield from carrier.edits()
    for file, start, end, member in reads:
        yield Edit(file, start, end, f"{carrier.value_at(cargo, file, start)}.{member}()")
