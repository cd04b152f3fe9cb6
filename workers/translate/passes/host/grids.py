"""Gives a kernel that may be launched in parts its index and its grid as CUDA would."""

import re
from collections import defaultdict
from collections.abc import Iterator

from workers.translate.file import File
from workers.translate.passes.host.carrying import Cargo, Carrier
from workers.translate.passes.host.launching import PART, SLICES
from workers.translate.passes.host.scopes import names_of, qualified_start
from workers.translate.passes.host.sites import launches_of, simt_of
from workers.translate.program import Program
from workers.translate.step import Answers, Edit, Plan, Remark

_MEMBERS = {"blockIdx": "BlockIdx", "gridDim": "GridDim"}
_GROUP_INDEX = re.compile(r"(?:\b\w+(?:\s*\(\s*\))?\s*(?:\.|->|::)\s*)+group_index\s*\(\s*\)")


def _reads(program: Program) -> Iterator[tuple[File, int, int, str]]:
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


def place_blocks(program: Program, plan: Plan) -> Answers:
    launches, simt = launches_of(program), simt_of(plan)
    split = {
        name
        for name in launches.kernels
        for each in launches.of(name)
        if not each.is_small(program, simt) or SLICES in each.file.code[each.opener : each.end]
    }
    if not split:
        return
    carrier, by_owner = Carrier(program), defaultdict(list)
    for read in _reads(program):
        if not carrier.reach.is_hosts(*read[:2]):
            by_owner[carrier.reach.owner(*read[:2])].append(read)
    reads = [
        read for group in by_owner.values() if carrier.reach.kernels_over([group[0][:2]]) & split for read in group
    ]
    cargo = Cargo(names_of(program).fresh("part", "gridPart"), "A5Port::GridPart {}", PART)
    carrier.carry(cargo, [read[:2] for read in reads])
    yield from carrier.edits()
    for file, start, end, member in reads:
        yield Edit(file, start, end, f"{carrier.value_at(cargo, file, start)}.{member}()")
    for file, at in names_of(program).of("group_index") if "group_index" not in program.definitions else ():
        is_known = any(
            home is file and start <= at < end for group in by_owner.values() for home, start, end, _ in group
        )
        if not is_known and not names_of(program).declarations("group_index"):
            yield Remark(
                file, at, "This group's index cannot follow a grid that is launched in parts. Use blockIdx.", stops=True
            )
