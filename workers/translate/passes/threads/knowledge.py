"""What idle threads still know, and so which branches and loops they can follow without being told."""

from collections.abc import Collection
from functools import cached_property

from tree_sitter import Node

from kernelsrc.syntax import text
from workers.translate.passes.threads.device import VOTES
from workers.translate.passes.threads.effects import Effects
from workers.translate.passes.threads.flow import Flow
from workers.translate.passes.threads.nodes import BREAKABLE, ancestors, callee, condition, field, holds, target, words
from workers.translate.passes.threads.scope import Variable


class Knowledge:
    """Threads can be idle from the offset `start`. `lost` are the parameters that an idle caller cannot give."""

    def __init__(self, flow: Flow, start: int, lost: Collection[int]) -> None:
        self.flow, self.scope, self.start, self.lost = flow, flow.scope, start, lost
        votes = [each for each in flow.meetings if callee(each) in VOTES]
        self._known = Effects(flow.device, flow.scope, votes, self._is_kept)
        self._harmless = Effects(flow.device, flow.scope)
        self._kept: dict[Variable, bool] = {}

    def knows(self, node: Node | None) -> bool:
        return self._known.is_harmless(node)

    def _is_kept(self, variable: Variable) -> bool:
        if variable not in self._kept:
            self._kept[variable] = False
            late = [site for site, write in variable.writes if write is None or site.start_byte >= self.start]
            update = field(variable.owner, "update")
            self._kept[variable] = (
                variable.position not in self.lost
                and (variable.declarator.start_byte < self.start or self.knows(variable.value))
                and (not late or (all(holds(update, site) for site in late) and self._is_steady(variable.owner)))
            )
        return self._kept[variable]

    def _steps(self, loop: Node) -> list[Node]:
        steps, rest = [], field(loop, "update")
        while rest and rest.type == "comma_expression":
            steps.append(rest.named_children[0])
            rest = field(rest, "right")
        return [*steps, rest] if rest else steps

    def steps_own_counters(self, loop: Node) -> bool:
        """Whether a `for` loop's update is harmless, and changes only what the loop declares."""
        for step in self._steps(loop):
            counter = self.scope.named(field(step, "left") or field(step, "argument"))
            right = field(step, "right")
            if counter is None or counter.owner != loop or counter.is_memory or not self._harmless.is_harmless(right):
                return False
            if text(field(step, "operator")) in ("/=", "%=") and not self._harmless.is_fixed(right, step.start_byte):
                return False
        return True

    def _is_steady(self, loop: Node) -> bool:
        """A step that an argument sets may be zero when every thread has left."""
        rights = [right for step in self._steps(loop) if (right := field(step, "right"))]
        return self.steps_own_counters(loop) and all(self._harmless.is_fixed(each, each.start_byte) for each in rights)

    def follows_branch(self, statement: Node) -> bool:
        if any(each.type == "constexpr" for each in statement.children):
            return True
        return self.knows(condition(statement)) and self.flow.is_uniform(statement)

    def counts_turns(self, loop: Node) -> bool:
        test = condition(loop)
        if test is None or not self.knows(test) or self.flow.uniformity.of(self.scope, test):
            return False
        if loop.type == "do_statement":
            return text(test) in ("0", "false")
        counters = (self.scope.lookup(word, test.start_byte) for word in words(test))
        return loop.type == "for_statement" and any(each and each.owner == loop and each.writes for each in counters)

    def is_taken_by_all(self, jump: Node) -> bool:
        """Whether idle threads come to it exactly when the active do."""
        around = list(ancestors(jump, target(jump) or self.scope.body))
        branches = (each for each in around if each.type == "if_statement")
        return not any(each.type in BREAKABLE for each in around) and all(map(self.follows_branch, branches))

    @cached_property
    def skipping(self) -> list[Node]:
        """The jumps, from `start` on, that pass a meeting by."""
        return [jump for jump in self.scope.jumps if jump.start_byte >= self.start and self.flow.skips_meeting(jump)]

    @cached_property
    def lowered(self) -> list[Node]:
        """Those of them that must clear a flag instead."""
        apart = [jump for jump in self.skipping if not self.is_taken_by_all(jump)]
        # A thread that sits out a turn must not be taken along by that turn's other jumps.
        sat_out = [target(jump) for jump in apart if jump.type == "continue_statement"]
        return [jump for jump in self.skipping if jump in apart or target(jump) in sat_out]
