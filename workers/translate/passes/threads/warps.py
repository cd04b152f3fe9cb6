"""Shuffles, votes and reductions. A5's take no mask, and a shuffle from a lane that is not there gives garbage."""

import re
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from kernelsrc.findings import Rule
from workers.translate.file import File
from workers.translate.passes.threads.device import device_of
from workers.translate.passes.threads.launches import with_short_warps
from workers.translate.passes.threads.nodes import LOOPS, ancestors, branches, holds, target, words
from workers.translate.passes.threads.scope import Scope, evaluate
from workers.translate.passes.threads.uniformity import Spread, uniformity_of
from workers.translate.program import Program
from workers.translate.step import Answers, Edit, Pass, Plan, Remark

_FULL = 0xFFFFFFFF
_CALL = re.compile(
    r"\b__(?:(?P<name>shfl(?:_up|_down|_xor)?|all|any|ballot|match_a(?:ny|ll)|reduce_(?:add|min|max|and|or|xor))"
    r"(?P<sync>_sync)?|syncwarp)\b(?P<open>[\s\\]*\()?"
)
_NOT_ON_A5 = ("match_any", "match_all", "reduce_and", "reduce_or", "reduce_xor")


class _Lanes:
    """Where a warp may be short of lanes: they have returned, taken another branch, or were never launched."""

    def __init__(self, program: Program, calls: set[str]) -> None:
        self.program, self.device = program, device_of(program)
        self.uniformity = uniformity_of(self.device)
        self.shuffling = program.users(calls) | calls

    def _is_split(self, scope: Scope, node: Node) -> bool:
        for jump in scope.jumps:
            loops = (each for each in ancestors(jump, scope.body) if each.type in LOOPS)
            is_earlier = jump.start_byte < node.start_byte or any(holds(each, node) for each in loops)
            is_exit = jump.type == "return_statement" and holds(target(jump) or scope.body, node)
            if is_exit and is_earlier and self.uniformity.of_reaching(scope, jump) == Spread.THREAD:
                return True
        return self.uniformity.of_reaching(scope, node) == Spread.THREAD

    @cached_property
    def _entered_short(self) -> set[str]:
        """The functions and macros that such a warp may enter."""
        names = with_short_warps(self.program)
        for scope in self.device.mentioning(self.shuffling):
            for node in scope.nodes:
                name = (node.text or b"").decode() if node.type.endswith("identifier") else ""
                if name in self.shuffling and name in self.program.definitions and self._is_split(scope, node):
                    names.add(name)
        return self.program.reach(names)

    def scope_at(self, file: File, at: int) -> Scope | None:
        inside = (each for each in self.device.scopes if each.function.file is file)
        return next((each for each in inside if each.body.start_byte <= at < each.body.end_byte), None)

    def may_be_short(self, file: File, at: int) -> bool:
        macro = next((each for each in self.program.macros if each.file is file and each.start <= at < each.end), None)
        scope = self.scope_at(file, at)
        if macro and (macro.name in self._entered_short or re.search(r"\b(if|return)\b", file.code[macro.start : at])):
            return True
        node = scope and scope.body.descendant_for_byte_range(at, at + 1)
        return bool(scope and node and (scope.function.name in self._entered_short or self._is_split(scope, node)))

    def is_full(self, file: File, start: int, end: int) -> bool:
        value = evaluate(self.program, file.code[start:end], self.scope_at(file, start), start)
        return value is not None and value & _FULL == _FULL

    def apart(self, file: File, at: int) -> Iterator[Remark]:
        """CUDA lets lanes meet at calls on both sides of a branch. A5 runs one side, and then the other."""
        scope = self.scope_at(file, at)
        node = scope and scope.body.descendant_for_byte_range(at, at + 1)
        for outer in ancestors(node, scope.body) if scope and node else ():
            name, sides = (node.text or b"").decode() if node else "", branches(outer)
            is_on_both = len(sides) == 2 and all(name in words(side) for side in sides)
            if scope and is_on_both and self.uniformity.of_statement(scope, outer) == Spread.THREAD:
                message = f"both sides of this branch call {name}, and on A5 each side meets only its own lanes"
                yield Remark(file, outer.start_byte, message, rule=Rule.RACE, card="cuda-traps")


def _rewrite(program: Program, _: Plan) -> Answers:
    found = [
        (file, match)
        for file, match in program.find(_CALL, everywhere=True)
        if match[0].rstrip("( ") not in program.definitions
    ]
    lanes = (
        _Lanes(program, {f"__{match['name']}{match['sync'] or ''}" for _, match in found if match["name"]})
        if found
        else None
    )
    for file, match in found:
        name, start, opened = match["name"], match.start(), match["open"] is not None
        end = match.start("open") if opened else match.end()
        given = file.split(match.end(), file.closer(match.end() - 1)) if opened else []
        assert lanes
        is_full = lanes.is_full(file, *given[0]) if given and (match["sync"] or not name) else opened
        if is_full and (match["sync"] or not name):
            yield from lanes.apart(file, start)
        if not name:
            yield Edit(file, start, end, "A5Port::SyncWarp")
            continue
        is_shuffle = name.startswith("shfl")
        is_native = is_full and name not in _NOT_ON_A5 and not (is_shuffle and lanes.may_be_short(file, start))
        masked = "A5Port::Masked" + name.title().replace("_", "")
        if match["sync"]:
            yield from () if is_native else (Edit(file, start, end, masked),)
        elif opened:
            yield Edit(file, start, match.end(), f"{f'__{name}_sync' if is_native else masked}(0xffffffff, ")


WARPS = Pass("warp masks", "Warp calls keep to their masks, and a lane that is not there gives zero.", _rewrite)
