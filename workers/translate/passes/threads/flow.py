"""Where the threads of a block part ways in one function, while some of them still have a barrier to meet."""

from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from workers.translate.passes.threads.device import Device
from workers.translate.passes.threads.nodes import (
    BREAKABLE,
    LOOPS,
    ancestors,
    branches,
    condition,
    holds,
    target,
    words,
)
from workers.translate.passes.threads.scope import Scope
from workers.translate.passes.threads.uniformity import Spread, uniformity_of


class Flow:
    def __init__(self, device: Device, scope: Scope) -> None:
        self.device, self.scope, self.uniformity = device, scope, uniformity_of(device)
        self.meetings = device.meetings(scope)

    def meetings_in(self, node: Node | None) -> list[Node]:
        return [each for each in self.meetings if holds(node, each)]

    def is_uniform(self, statement: Node) -> bool:
        return self.uniformity.of_statement(self.scope, statement) == Spread.BLOCK

    def _following(self, node: Node) -> Iterator[Node]:
        """The statements that come after it, with no loop taken again."""
        for each in (node, *ancestors(node, self.scope.body)):
            later = (
                each.next_named_sibling if each.parent and each.parent.type.startswith(("compound", "case")) else None
            )
            while later:
                yield later
                later = later.next_named_sibling

    def _repeated(self, node: Node) -> list[Node]:
        """The meetings of the loops around it."""
        loops = [each for each in ancestors(node, self.scope.body) if each.type in LOOPS]
        return self.meetings_in(loops[-1]) if loops else []

    def _is_followed(self, node: Node) -> bool:
        return any(self.meetings_in(each) for each in self._following(node))

    def skips_meeting(self, jump: Node) -> bool:
        """Whether a thread that jumps misses a meeting, once both sides of each branch run one after the other."""
        left = target(jump)
        inside = self.meetings_in(left or self.scope.body)
        if jump.type == "break_statement" or (left is None and self._repeated(jump)):
            return bool(inside)
        return any(each.start_byte >= jump.end_byte for each in inside)

    @cached_property
    def _split(self) -> list[Node]:
        """The branches and loops around a meeting that threads may not agree on."""
        around = {outer: each for each in self.meetings for outer in ancestors(each, self.scope.body)}
        return [
            outer
            for outer, meeting in around.items()
            if outer.type in BREAKABLE or (outer.type == "if_statement" and not holds(condition(outer), meeting))
            if not self.is_uniform(outer)
        ]

    def _leads_out(self, statement: Node) -> bool:
        """Whether the threads that skip it go to the function's end, with nothing on the way that others could see."""
        sides = [side for side in branches(statement) if self.meetings_in(side)]
        if len(sides) > 1 or self._is_followed(statement):
            return False
        if not all(holds(statement, each) for each in self._repeated(statement)):
            return False
        # What they do next would now wait for the others' barriers, which is the same only if it is private.
        way_out = [*self._following(statement), *(side for side in branches(statement)[1:] if side not in sides)]
        named = (self.scope.lookup(word, each.end_byte - 1) for each in way_out for word in words(each))
        return not any(map(self.scope.is_shared, named))

    @cached_property
    def exits(self) -> list[Node]:
        """Where some threads leave for good, which CUDA counts as their arrival at every later barrier."""
        returns = [
            jump
            for jump in self.scope.jumps
            if jump.type == "return_statement"
            and target(jump) is None
            and (self._is_followed(jump) or self._repeated(jump))
            if self.uniformity.of_reaching(self.scope, jump) > Spread.BLOCK
        ]
        return sorted([*returns, *filter(self._leads_out, self._split)], key=lambda each: each.start_byte)

    @cached_property
    def doubts(self) -> list[Node]:
        """Where threads that skip a barrier go on to others. CUDA gives that no meaning, so it should never happen."""
        return [each for each in self._split if each not in self.exits]
