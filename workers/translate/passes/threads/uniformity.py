"""Whether a value is the same for a whole block, for a whole warp, or for neither.

The answer holds among the threads that have not returned. A load from one address counts as one value, since the source
is taken to be free of races. Blocks are taken to be made of whole warps along x.
"""

import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cached_property, lru_cache

from tree_sitter import Node

from kernelsrc.syntax import text
from workers.translate.passes.threads.device import VOTES, Device
from workers.translate.passes.threads.nodes import (
    BREAKABLE,
    ancestors,
    arguments,
    bare,
    callee,
    condition,
    field,
    holds,
    operator,
    receiver,
    target,
)
from workers.translate.passes.threads.scope import Scope, Variable

LANES = 32
GROUP_FIGURES = ("size", "num_threads", "meta_group_size", "group_index", "group_dim", "dim_threads")
_PER_THREAD = re.compile(
    r"threadIdx|thread_(rank|index)|meta_group_rank|(unsafeA|a)tomic[A-Z]\w*|__(shfl|match|reduce|ballot|any|all)\w*"
    r"|__activemask|clock(64)?|curand\w*|coalesced_threads|\w+_partition|asm|__asm__|LaneId|this"
)
_PER_WARP = re.compile(r"__(ballot|any|all)(_sync)?|__activemask")
_OPAQUE = ("sizeof_expression", "alignof_expression", "qualified_identifier", "type_descriptor")


class Spread(IntEnum):
    BLOCK = 0
    WARP = 1
    THREAD = 2


_Source = Spread | tuple[Scope, Variable]


class Uniformity:
    def __init__(self, device: Device) -> None:
        self.device = device
        self._known: dict[Variable, list[_Source]] = {}

    def of(self, scope: Scope, node: Node | None) -> Spread:
        return self._widest(self._sources(scope, node, node.start_byte) if node else ())

    def of_statement(self, scope: Scope, statement: Node) -> Spread:
        """How far threads agree on a branch, or on the number of a loop's turns."""
        return self._widest(self._decisions(scope, statement))

    def of_reaching(self, scope: Scope, node: Node) -> Spread:
        """How far the threads that enter the function agree on whether they come to `node`, returns aside."""
        return self._widest(self._controls(scope, node, scope.body))

    def _widest(self, sources: Iterable[_Source]) -> Spread:
        widest, seen, pending = Spread.BLOCK, set(), list(sources)
        while pending and widest < Spread.THREAD:
            source = pending.pop()
            if isinstance(source, Spread):
                widest = max(widest, source)
            elif source[1] not in seen:
                seen.add(source[1])
                if source[1] not in self._known:
                    self._known[source[1]] = list(self._definitions(*source))
                pending += self._known[source[1]]
        return widest

    def _definitions(self, scope: Scope, variable: Variable) -> Iterator[_Source]:
        if "__shared__" in variable.qualifiers:
            return
        if variable.position is not None and scope.function.space != "kernel":
            for caller, call in self.device.callers(scope.function.name):
                for given in arguments(call)[variable.position : variable.position + 1]:
                    yield from self._sources(caller, given, given.start_byte)
        if variable.value:
            yield from self._sources(scope, variable.value, variable.value.start_byte)
        for site, write in variable.writes:
            yield from self._sources(scope, write, site.start_byte) if write else (Spread.THREAD,)
            yield from self._controls(scope, site, variable.owner)

    def _controls(self, scope: Scope, node: Node, within: Node) -> Iterator[_Source]:
        for outer in ancestors(node, within):
            if outer.type in BREAKABLE or (outer.type == "if_statement" and not holds(condition(outer), node)):
                yield from self._decisions(scope, outer)
            elif outer.type == "conditional_expression" or operator(outer) in ("&&", "||"):
                first = outer.named_children[0]
                yield from () if holds(first, node) else self._sources(scope, first, first.start_byte)

    def _decisions(self, scope: Scope, statement: Node) -> Iterator[_Source]:
        if test := condition(statement):
            yield from self._sources(scope, test, test.start_byte)
        if statement.type in BREAKABLE:
            for jump in scope.jumps:
                if holds(statement, jump) and target(jump) == statement:
                    yield from self._controls(scope, jump, statement)

    @cached_property
    def _varying(self) -> set[str]:
        program = self.device.program
        return program.users(word for word in frozenset().union(*program.uses.values()) if _PER_THREAD.fullmatch(word))

    def _sources(self, scope: Scope, root: Node, at: int) -> Iterator[_Source]:
        pending = [root]
        while pending:
            node = pending.pop()
            if node.type in _OPAQUE:
                continue
            if expansion := scope.expansion(node):
                pending.append(expansion)
            elif variable := scope.named(node, at):
                yield scope, variable
            elif node.type in ("identifier", "this"):
                yield (
                    Spread.THREAD
                    if text(node) in ("threadIdx", "this") or self._is_member(scope, node)
                    else Spread.BLOCK
                )
            elif node.type == "binary_expression" and self._is_by_warps(scope, node, at):
                yield Spread.WARP
            elif node.type == "call_expression":
                spread, inputs = self._result(scope, node, at)
                yield spread
                pending += inputs
            else:
                pending += node.named_children

    def _is_member(self, scope: Scope, name: Node) -> bool:
        around = (each for each in ancestors(scope.function.node) if each.type == "field_declaration_list")
        members = (each for body in around for each in body.named_children if each.type == "field_declaration")
        return any(re.search(rf"\b{text(name)}\b", text(each)) and "static" not in text(each) for each in members)

    def _result(self, scope: Scope, call: Node, at: int) -> tuple[Spread, list[Node]]:
        name, owner, given = callee(call), receiver(call), arguments(call)
        variable = scope.named(owner, at)
        if name in VOTES or name == "this_thread_block" or (name in GROUP_FIGURES and variable and variable.is_group):
            return Spread.BLOCK, []
        if name == "meta_group_rank" and variable and (size := re.search(r"<([^<>,]+)", text(variable.declaration))):
            is_warp = scope.program.branches.expand(size[1]).strip().rstrip("Uu") in ("32", "warpSize")
            return Spread.WARP if is_warp else Spread.THREAD, []
        if _PER_WARP.fullmatch(name):
            return Spread.WARP, given[:1] if name.endswith("_sync") else []
        if name == "__shfl_sync" and len(given) == 3:
            return Spread.WARP, [given[0], given[2]]
        is_builtin = name not in scope.program.definitions
        if name in self._varying or _PER_THREAD.fullmatch(name) or (is_builtin and name in ("reduce", "Sum", "Reduce")):
            return Spread.THREAD, []
        function = field(call, "function")
        return Spread.BLOCK, [
            *given,
            *([owner] if owner else [function] if function and scope.named(function, at) else []),
        ]

    def _is_by_warps(self, scope: Scope, node: Node, at: int) -> bool:
        """`tid / 32`, `tid >> 5` and `tid < 64` are the same for a warp."""
        sign = operator(node)
        if sign not in ("/", ">>", "<", ">=") or not self.is_rank(scope, field(node, "left"), at):
            return False
        value = scope.constant(field(node, "right"), at)
        return value is not None and (value >= 5 if sign == ">>" else value % LANES == 0)

    def is_rank(self, scope: Scope, node: Node | None, at: int, depth: int = 0) -> bool:
        """Whether it counts up lane by lane, from a multiple of 32."""
        if node is None or depth > 8:
            return False
        node = bare(node)
        if inner := scope.expansion(node) or ((variable := scope.named(node, at)) and variable.only_value):
            return self.is_rank(scope, inner, at, depth + 1)
        if node.type == "binary_expression" and operator(node) == "+":
            return any(
                self.is_rank(scope, one, at, depth + 1)
                and operator(bare(other)) == "*"
                and _BLOCK_START.fullmatch(text(bare(other)))
                for one, other in (node.named_children, node.named_children[::-1])
            )
        if node.type == "call_expression" and callee(node) == "thread_rank":
            owner = scope.named(receiver(node), at)
            return not re.search("tile|coalesced|partition", text(owner.declaration if owner else node))
        return "".join(text(node).split()) == "threadIdx.x"


_BLOCK_START = re.compile(r"[^+]*block(Idx|Dim)\.x\W+block(Idx|Dim)\.x")


@lru_cache(maxsize=2)
def uniformity_of(device: Device) -> Uniformity:
    return Uniformity(device)
