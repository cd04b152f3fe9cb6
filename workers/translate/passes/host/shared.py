"""Moves shared memory that A5's UB cannot hold to a slice of global memory for each block."""

import re
from dataclasses import dataclass
from functools import cached_property

from kernelsrc.findings import Rule
from kernelsrc.syntax import text
from workers.translate.passes.host.carrying import Cargo, Carrier, Reach
from workers.translate.passes.host.constants import bytes_of
from workers.translate.passes.host.erasing import erasures
from workers.translate.passes.host.launching import SLICES
from workers.translate.passes.host.scopes import Declared, Site, names_of, qualified_start
from workers.translate.passes.host.sites import launches_of, simt_of
from workers.translate.passes.host.variables import declared_in, spelled, uses_of
from workers.translate.program import Program
from workers.translate.step import Answers, Edit, Plan, Remark

_ALIGNMENT = 128


@dataclass(frozen=True, eq=False)
class _Shared:
    """`sites` are where its memory is named. `size` is None where templates or a class decide it."""

    variable: Declared
    is_dynamic: bool
    size: int | None
    sites: list[Site]
    kernels: set[str]


class SharedMemory:
    def __init__(self, program: Program, plan: Plan) -> None:
        self.program, self.plan, self.limit = program, plan, simt_of(plan).shared_bytes
        self.names, self.launches = names_of(program), launches_of(program)

    @cached_property
    def variables(self) -> list[_Shared]:
        reach, found = Reach(self.program), []
        for each in (each for site in self.names.of("__shared__") for each in declared_in(self.names, *site)):
            head = each.file.code[each.declaration.start_byte : each.name.start_byte]
            sites = [(each.file, each.declaration.start_byte)] if each.scope else uses_of(self.names, each)
            is_dynamic = bool(re.search(r"\bextern\b", head))
            found.append(_Shared(each, is_dynamic, bytes_of(self.names, each), sites, reach.kernels_over(sites)))
        return found

    def _of(self, kernel: str, *, dynamic: bool) -> list[_Shared]:
        return [each for each in self.variables if kernel in each.kernels and each.is_dynamic == dynamic]

    def asked(self, kernel: str) -> int:
        """The most that it is known to be launched with."""
        static = sum(each.size or 0 for each in self._of(kernel, dynamic=False))
        dynamic = max((each.shared_bytes(self.program) or 0 for each in self.launches.of(kernel)), default=0)
        return max(static + dynamic, self.plan.shared_bytes.get(kernel, 0))

    def to_move(self, kernel: str) -> list[_Shared]:
        """The dynamic memory first, and then the largest arrays."""
        if self.asked(kernel) <= self.limit:
            return []
        moved, static = self._of(kernel, dynamic=True), self._of(kernel, dynamic=False)
        is_dynamic_asked = any(each.shared_bytes(self.program) != 0 for each in self.launches.of(kernel))
        moved += [each for each in static if each.size is None and not is_dynamic_asked]
        known = sorted((each for each in static if each.size), key=lambda each: each.size or 0)
        while sum(each.size or 0 for each in known) > self.limit:
            moved.append(known.pop())
        return moved

    def closed(self, moved: list[_Shared]) -> list[_Shared]:
        """A kernel that has slices has all its dynamic memory there."""
        for each in moved:
            for kernel in sorted(self.launches.with_peers(each.kernels)):
                moved += [other for other in self._of(kernel, dynamic=True) if other not in moved]
        return moved


def _unused_requests(memory: SharedMemory, sliced: set[str]) -> Answers:
    """A launch may ask for dynamic memory that its kernel never names."""
    for kernel in (each for each in memory.launches.kernels - sliced if memory.asked(each) > memory.limit):
        for launch in (each for each in memory.launches.named[kernel] if len(each.configuration) > 2):
            yield Edit(launch.file, *launch.configuration[2], "0")


def move_shared(program: Program, plan: Plan) -> Answers:
    memory, names = SharedMemory(program, plan), names_of(program)
    large = {each.name: each for each in program.kernels if memory.to_move(each.name)}
    moved = memory.closed(list(dict.fromkeys(each for kernel in large for each in memory.to_move(kernel))))
    calls, offset = {}, 0
    for each in moved:
        if each.is_dynamic:
            calls[each] = f"Dynamic<{spelled(each.variable, '', decays=True)}>()"
        else:
            room = each.size or max(map(memory.asked, each.kernels))
            calls[each] = f"Static<{spelled(each.variable, '')}, {offset}, {room}>()"
            offset += -(-room // _ALIGNMENT) * _ALIGNMENT
    carrier, cargo = (
        Carrier(program),
        Cargo(names.fresh("slices", "blockSlices"), "A5Port::Slices {}", f"{SLICES}{offset}"),
    )
    sliced = carrier.carry(cargo, [site for each in moved for site in each.sites])
    yield from carrier.edits()
    yield from _unused_requests(memory, sliced)
    for declaration, file in {each.variable.declaration: each.variable.file for each in moved}.items():
        statements = []
        for each in (each for each in memory.variables if each.variable.declaration == declaration):
            name = text(each.variable.name)
            if each not in calls:
                statements.append(f"__shared__ {spelled(each.variable, name)};")
            elif each.variable.scope:
                value = carrier.value_at(cargo, *each.sites[0])
                statements.append(f"auto{'*' if each.is_dynamic else '&'} {name} = {value}.{calls[each]};")
            else:
                for home, at in each.sites:
                    yield Edit(
                        home,
                        qualified_start(home, at),
                        at + len(name),
                        f"{carrier.value_at(cargo, home, at)}.{calls[each]}",
                    )
        before = re.search(
            r"((__align__\s*\([^()]*\)|__device__)\s*)*$",
            file.code[file.line_start(declaration.start_byte) : declaration.start_byte],
        )
        start, end = (
            declaration.start_byte - len(before[0] if before else ""),
            min(declaration.end_byte, len(file.text)),
        )
        end = file.code.rfind(";", start, end) + 1 or file.line_end(start)
        yield from (
            [Edit(file, start, end, f"\n{file.indent(start)}".join(statements))]
            if statements
            else erasures(file, [(start, end)])
        )
    for name, kernel in large.items():
        message = (
            f"{name} uses {memory.asked(name):,} bytes of shared memory, and A5 has {memory.limit:,}. What does not fit"
            " now lies in global memory, which is far slower. Use smaller tiles."
        )
        yield Remark(kernel.file, kernel.start, message, rule=Rule.PERFORMANCE)
