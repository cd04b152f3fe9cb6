"""Spin locks. A5 runs a warp in step, so the lane that wins a lock waits for those that still spin on it."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from kernelsrc.findings import Rule
from kernelsrc.syntax import text
from workers.translate.passes.threads.device import Device, device_of
from workers.translate.passes.threads.nodes import (
    LOOPS,
    ancestors,
    arguments,
    bare,
    branches,
    callee,
    calls_in,
    condition,
    field,
    holds,
    operator,
    root_of,
    statements,
    target,
    words,
)
from workers.translate.passes.threads.scope import Scope
from workers.translate.passes.threads.splices import Splices
from workers.translate.passes.threads.uniformity import LANES, Spread, uniformity_of
from workers.translate.program import Program
from workers.translate.step import Answers, Pass, Plan, Remark

SWAPS = {f"atomic{name}{scope}" for name in ("CAS", "Exch") for scope in ("", "_block", "_system")}
_PAUSE = re.compile(r"(?:[\s{};]|continue|(?:__nanosleep|__threadfence\w*)\s*\([^;]*|\w+\s*(?:[*+]|<<)=[^;]*)*+")
_HANG = (
    "several lanes of a warp may spin on this lock, which can hang on A5, and {}. "
    "Let one lane of each warp take it, or use an atomic update"
)


def spins(scope: Scope) -> Iterator[tuple[Node, Node]]:
    """The loops that do nothing but try for a lock, each with its atomic call."""
    for call in (each for each in scope.calls if callee(each) in SWAPS):
        loop = next((each for each in ancestors(call, scope.body) if each.type in LOOPS), None)
        if loop is None or not all(scope.constant(each, each.start_byte) is not None for each in arguments(call)[1:2]):
            continue
        inside = statements(field(loop, "body") or loop)
        is_trial = len(inside) == 1 and holds(inside[0], call) and inside[0].type == "expression_statement"
        if (holds(condition(loop), call) and _PAUSE.fullmatch(text(field(loop, "body")))) or (
            is_trial and loop.type != "for_statement"
        ):
            yield loop, call


class _Locks:
    def __init__(self, device: Device) -> None:
        self.device, self.uniformity = device, uniformity_of(device)
        self.releasing = device.program.users(SWAPS) | SWAPS
        self.splices: dict[Scope, Splices] = {}
        self._seen: set[Node] = set()

    def _is_lane(self, scope: Scope, node: Node, at: int) -> bool:
        """Whether no two lanes of a warp have the same value."""
        variable = scope.named(bare(node), at)
        node = bare(variable.only_value if variable and variable.only_value else node)
        if (operator(node), scope.constant(field(node, "right"), at)) in (("%", LANES), ("&", LANES - 1)):
            node = node.named_children[0]
        return self.uniformity.is_rank(scope, node, at)

    def _picks_lane(self, scope: Scope, test: Node | None, sign: str, joiner: str) -> bool:
        if test is None or (test := bare(test)).type != "binary_expression":
            return False
        if operator(test) == joiner:
            return any(self._picks_lane(scope, each, sign, joiner) for each in test.named_children)
        return operator(test) == sign and any(
            self._is_lane(scope, one, one.start_byte) and self.uniformity.of(scope, other) < Spread.THREAD
            for one, other in (test.named_children, test.named_children[::-1])
        )

    def _has_one_lane(self, scope: Scope, node: Node) -> bool:
        for outer in ancestors(node, scope.body):
            if (
                outer.type == "if_statement"
                and holds(branches(outer)[0], node)
                and self._picks_lane(scope, condition(outer), "==", "&&")
            ):
                return True
        exits = (
            each
            for each in scope.body.named_children
            if each.type == "if_statement" and each.end_byte <= node.start_byte
        )
        return any(
            text(branches(each)[0]).strip("{} \n") == "return;" and self._picks_lane(scope, condition(each), "!=", "||")
            for each in exits
        )

    def _releases(self, statement: Node, lock: str) -> bool:
        stores = re.search(rf"\b{re.escape(lock)}\b[^;=]*=\s*(0|false)\b", text(statement))
        named = (
            call for call in calls_in(statement) if callee(call) in self.releasing or "unlock" in callee(call).lower()
        )
        return bool(stores or any(named))

    def take_turns(self, scope: Scope, taking: Node, lock: str) -> Iterator[Remark]:
        """`taking` is the statement that gets the lock."""
        if taking in self._seen or self._has_one_lane(scope, taking):
            return
        self._seen.add(taking)
        block = (
            taking.parent.named_children if taking.parent and taking.parent.type == "compound_statement" else [taking]
        )
        rest = block[block.index(taking) :]
        count = next((index for index, each in enumerate(rest) if index and self._releases(each, lock)), 0)
        if not count and scope.function.space != "kernel":
            for caller, call in self.device.callers(scope.function.name):
                statement = next(each for each in ancestors(call) if each.type.endswith(("_statement", "declaration")))
                yield from self.take_turns(caller, statement, lock)
        elif reason := self._obstacle(scope, rest[: count + 1], rest[count + 1 :]):
            yield Remark(
                scope.function.file, taking.start_byte, _HANG.format(reason), True, Rule.DEADLOCK, "cuda-traps"
            )
        else:
            self._seen.update(rest[: count + 1])
            splices = self.splices.setdefault(scope, Splices(scope.function.file, scope.body))
            loop = "for (A5Port::LaneTurns lane_turns; lane_turns.Next();) {"
            with splices.wrapped(rest[: count + 1], loop):
                splices.before(taking, "if (!lane_turns.IsOwn()) continue;")

    def _obstacle(self, scope: Scope, held: list[Node], later: list[Node]) -> str | None:
        if len(held) < 2:
            return "its release is not in the same block"
        for statement in held:
            if any(holds(statement, jump) and not holds(statement, target(jump) or scope.body) for jump in scope.jumps):
                return "a jump leaves the code that holds it"
            if any(holds(statement, each) for each in self.device.meetings(scope)):
                return "a barrier is met while it is held"
        declared = (each for name in set().union(*map(words, later)) for each in scope.variables.get(name, ()))
        name = next((each.name for each in declared if each.declaration in held), None)
        return name and f"`{name}` is declared while it is held, and used after"


def _rewrite(program: Program, _: Plan) -> Answers:
    device = device_of(program)
    found = [(scope, *each) for scope in device.mentioning(SWAPS) for each in spins(scope)]
    if not found:
        return
    locks = _Locks(device)
    for scope, loop, call in found:
        yield from locks.take_turns(scope, loop, text(root_of(arguments(call)[0])))
    for splices in locks.splices.values():
        yield from splices.edits()


LOCKS = Pass("spin locks", "The lanes of a warp take a spin lock one after the other.", _rewrite)
