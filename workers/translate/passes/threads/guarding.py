"""Rewrites one function so that every thread meets every barrier, and flags say which threads do the work between."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import nullcontext
from itertools import count

from tree_sitter import Node

from kernelsrc.syntax import text
from workers.translate.passes.threads.flow import Flow
from workers.translate.passes.threads.idle import Idle, Unsound, is_declaration
from workers.translate.passes.threads.knowledge import Knowledge
from workers.translate.passes.threads.leaving import Flag, Flags, Leaving
from workers.translate.passes.threads.nodes import (
    JUMPS,
    LOOPS,
    bare,
    branches,
    condition,
    field,
    holds,
    operand,
    statements,
    target,
    words,
)
from workers.translate.passes.threads.splices import Splices


class Guarding:
    """With `lost`, the function takes its caller's flag, and idle callers lack the arguments at those places."""

    def __init__(self, flow: Flow, closed: dict[str, str], lost: Collection[int] | None) -> None:
        self.flow, self.scope, self.is_called = flow, flow.scope, lost is not None
        body, function = flow.scope.body, flow.scope.function
        self.region = [
            each for each in body.named_children if self.is_called or each.end_byte > flow.exits[0].start_byte
        ]
        self.start = self.region[0].start_byte if self.region else body.end_byte
        self.splices = Splices(function.file, body)
        self.idle = Idle(flow, self.splices, closed)
        self.knowledge = Knowledge(flow, self.start, lost or ())
        self.leaving = Leaving(self.knowledge.lowered, self.splices)
        self._taken = flow.scope.program.reach(words(function.node))
        self.root = self._fresh("active")

    def _fresh(self, stem: str) -> str:
        name = next(name for number in count(1) if (name := f"{stem}{number if number > 1 else ''}") not in self._taken)
        self._taken.add(name)
        return name

    def rewrite(self) -> None:
        region, flags = self.region, (Flag(self.root),)
        for node in self.scope.nodes:
            if node.type in ("goto_statement", "function_definition", "ERROR") and node.end_byte > self.start:
                raise Unsound(node, "this is a goto, or syntax that the translator cannot read")
        if self.is_called:
            self._function(region, flags)
        elif not any(target(jump) is None for jump in self.knowledge.lowered):
            self._block(region, ())
        elif not self._is_followed_by_all(region[0]) and (test := self.leaving.simple_test(region[0])):
            self.splices.replace(region[0].start_byte, region[0].end_byte, f"bool {self.root} = !({test});")
            self._function(region[1:], flags)
        else:
            self.splices.before(region[0], f"bool {self.root} = true;")
            if is_first := not self._is_followed_by_all(region[0]):
                self.leaving.lower(region[0], flags)
            self._function(region[is_first:], flags)

    def _no_result(self) -> str:
        function = self.scope.function
        head = function.file.code[function.node.start_byte : function.parameters.start_byte]
        if not any(jump.named_children and target(jump) is None for jump in self.scope.jumps) or re.search(
            r"\bvoid\b[^*]*$", head
        ):
            return "return;"
        if re.search(r"\bauto\b|&", head):
            raise Unsound(function.node, "an idle thread has nothing that this function could return")
        return "return {};"

    def _function(self, region: Sequence[Node], flags: Flags) -> None:
        """Past the last barrier, an idle thread can really leave."""
        last = max((index + 1 for index, each in enumerate(region) if self._is_followed_by_all(each)), default=0)
        tail = region[last:]
        self._block(region[:last], flags, set().union(*map(words, tail)))
        is_harmless = self.idle.is_harmless_declaration
        if not all(is_harmless(each) or self._is_harmless_return(each) for each in tail):
            self.splices.before(tail[0], f"if (!{self.root}) {self._no_result()}")
        elif region and region[-1].type != "return_statement" and self._no_result() != "return;":
            self.splices.after(region[-1], self._no_result())

    def _is_harmless_return(self, statement: Node) -> bool:
        return statement.type == "return_statement" and all(
            map(self.idle.effects.is_harmless, statement.named_children)
        )

    def _is_followed_by_all(self, statement: Node) -> bool:
        """Whether idle threads must enter it, for a barrier or for a jump that they take with the others."""
        kept = (jump for jump in self.knowledge.skipping if jump not in self.knowledge.lowered)
        return bool(self.flow.meetings_in(statement)) or any(holds(statement, jump) for jump in kept)

    def _runs(self, block: Sequence[Node], used_later: set[str]) -> Iterator[list[Node]]:
        """From the last to the first. A run shares one guard, so no name that it declares may be used after it."""
        run: list[Node] = []
        for statement in reversed(block):
            is_open = self._is_followed_by_all(statement)
            if self.leaving.is_left(statement) or is_open or self._declares(statement, used_later):
                used_later = used_later.union(*map(words, run))
                yield run
                run = []
                if is_open or is_declaration(statement) or self.leaving.simple_test(statement):
                    used_later |= words(statement)
                    yield [statement]
                    continue
            run.insert(0, statement)
        yield run

    def _declares(self, statement: Node, names: set[str]) -> bool:
        if statement.type != "declaration":
            return is_declaration(statement) and bool(names)
        declared = (each for name in names & words(statement) for each in self.scope.variables.get(name, ()))
        return any(each.declaration == statement for each in declared)

    def _block(self, block: Sequence[Node], flags: Flags, used_later: set[str] | None = None) -> None:
        for run in reversed(list(self._runs(block, used_later or set()))):
            if run and self._is_followed_by_all(run[0]):
                self._statement(run[0], flags)
            elif not run or not flags or (len(run) == 1 and self.leaving.lower_simply(run[0], flags)):
                continue
            elif len(run) == 1 and is_declaration(run[0]):
                self.idle.declare(run[0], flags[-1].name)
            else:
                self._guard(run, flags)

    def _guard(self, run: list[Node], flags: Flags) -> None:
        while run and self.idle.is_harmless_declaration(run[0]):
            run = run[1:]
        if run:
            with self.splices.wrapped(run, f"if ({flags[-1].name}) {{"):
                self.leaving.lower(run[-1], flags)

    def _body(self, body: Node, flags: Flags, opening: str = "") -> None:
        is_plain = (
            body.type == "if_statement" and self._is_followed_by_all(body) and self.knowledge.follows_branch(body)
        )
        is_plain |= body.type == "expression_statement" and any(
            bare(each) in self.flow.meetings for each in body.named_children
        )
        with nullcontext() if is_plain and not opening else self.splices.braced(body):
            if opening:
                self.splices.before(statements(body)[0], opening)
            self._block(statements(body), flags)

    def _statement(self, statement: Node, flags: Flags) -> None:
        if statement.type == "compound_statement":
            self._block(statement.named_children, flags)
        elif statement.type == "if_statement":
            self._branch(statement, flags)
        elif statement.type in LOOPS[:3]:
            self._loop(statement, flags)
        elif statement.type in (*JUMPS, "expression_statement", "declaration"):
            self._meet(statement, flags)
        elif flags or not self.flow.is_uniform(statement) or any(holds(statement, each) for each in self.flow.exits):
            raise Unsound(statement, "a barrier is inside this kind of statement")

    def _join(self, node: Node | None, flags: Flags) -> None:
        for call in self.flow.meetings_in(node) if flags else ():
            self.idle.apply(self.idle.joined(call, flags[-1].name, is_final=flags[-1].loop_or_branch is None))

    def _meet(self, statement: Node, flags: Flags) -> None:
        if statement in self.knowledge.lowered or (
            flags and statement.type in JUMPS and not self.knowledge.is_taken_by_all(statement)
        ):
            raise Unsound(statement, "only some threads return this barrier's result")
        if not flags or self._is_open(statement, flags):
            self._join(statement, flags)
            return
        flag, calls = flags[-1].name, self.flow.meetings_in(statement)
        for call in calls:
            if any(other != call and holds(call, other) for other in calls):
                raise Unsound(call, "one barrier is an argument of another")
            code, name = self.splices.text(call), self._fresh("block_result")
            for at, added in reversed(self.idle.joined(call, flag, is_final=False)):
                code = code[: at - call.start_byte] + added + code[at - call.start_byte :]
            self.splices.before(statement, f"const auto {name} = {code};")
            self.splices.replace(call.start_byte, call.end_byte, name)
        if statement.type == "declaration":
            self.idle.declare(statement, flag)
        elif statement.type == "return_statement":
            self.splices.before(statement, f"if (!{flag}) {self._no_result()}")
        else:
            self._guard([statement], flags)

    def _is_open(self, statement: Node, flags: Flags) -> bool:
        """Whether idle threads can run all of it."""
        if statement.type == "declaration":
            return self.idle.is_harmless_declaration(statement)
        value = next(iter(statement.named_children), None)
        if value and value.type == "assignment_expression" and flags[-1].loop_or_branch is None:
            variable = self.scope.named(field(value, "left"))
            if variable and not variable.is_memory and text(field(value, "operator")) not in ("/=", "%="):
                value = field(value, "right")
        return self.idle.effects.is_harmless(value)

    def _test(self, statement: Node, flags: Flags, opening: str, closing: str) -> None:
        """Makes the condition false for idle threads."""
        test = condition(statement)
        if test is None or test.type in ("condition_clause", "declaration"):
            raise Unsound(statement, "this condition declares a variable")
        before, after = operand("\0", test).split("\0")
        if not flags:
            before = after = ""
        elif not self.flow.meetings_in(test):
            before = f"{flags[-1].name} && {before}"
        elif self.idle.effects.is_harmless(test):
            after += f" && {flags[-1].name}"
        else:
            raise Unsound(test, "this condition has both a barrier and a load")
        self.splices.insert(test.start_byte, opening + before)
        self._join(test, flags)
        self.splices.insert(test.end_byte, after + closing)

    def _branch(self, statement: Node, flags: Flags) -> None:
        sides = branches(statement)
        if self.knowledge.follows_branch(statement) or (not flags and self.flow.is_uniform(statement)):
            self._join(condition(statement), flags)
            for side in sides:
                self._body(side, flags)
            return
        if not any(map(self._is_followed_by_all, sides)):
            self._test(statement, flags, "", "")
            if len(sides) > 1 and flags:
                self.splices.insert(sides[1].start_byte, f"if ({flags[-1].name}) ")
            self.leaving.lower(statement, flags)
            return
        self._flatten(statement, sides, flags)

    def _flatten(self, statement: Node, sides: list[Node], flags: Flags) -> None:
        """Runs one side after the other, each under a flag of its own."""
        test, taken = condition(statement) or statement, self._fresh("taken")
        kind, gap = "bool" if self.leaving.is_left(statement) else "const bool", self.splices.line_break(statement)
        self.splices.replace(statement.start_byte, test.start_byte, f"{kind} {taken} = ")
        self._test(statement, flags, "", "")
        heads = [(test.end_byte, ";" + gap, taken)]
        if len(sides) > 1 and (keyword := sides[1].prev_sibling):
            between = self.scope.function.file.text[sides[0].end_byte : keyword.start_byte]
            start = keyword.start_byte if between.strip(" ") else sides[0].end_byte
            heads.append(
                (start, "" if "\n" in between else gap, f"{flags[-1].name} && !{taken}" if flags else f"!{taken}")
            )
        for side, (start, opening, chosen) in zip(sides, heads, strict=True):
            end = side.prev_sibling.end_byte if side.prev_sibling else start
            if not self._is_followed_by_all(side):
                self.splices.replace(start, end, f"{opening}if ({chosen})")
                self.leaving.lower(side, flags)
                continue
            name = chosen if chosen == taken else self._fresh("other")
            opening += f"{kind} {name} = {chosen};{gap}" * (name != taken)
            is_tight = side.type == "compound_statement" and side.start_byte == end + 1
            self.splices.replace(start, end + is_tight, opening if is_tight else opening.rstrip())
            self._body(side, (*flags, Flag(name, statement)))

    def _loop(self, loop: Node, flags: Flags) -> None:
        knowledge, body = self.knowledge, field(loop, "body") or loop
        inside = [jump for jump in knowledge.lowered if holds(loop, jump)]
        own = {jump.type for jump in inside if target(jump) == loop}
        is_counted = knowledge.counts_turns(loop) or (
            not flags and not self.flow.uniformity.of(self.scope, condition(loop))
        )
        is_once = loop.type == "do_statement" and knowledge.counts_turns(loop)
        is_left = "break_statement" in own or any(target(jump) is None for jump in inside)
        votes = not is_once and (is_left or not is_counted)
        first, update, inner = field(loop, "initializer"), field(loop, "update"), flags
        if self.flow.meetings_in(first) or self.flow.meetings_in(update):
            raise Unsound(loop, "a barrier is inside this loop's head")
        if votes or "break_statement" in own:
            inner = (*flags, Flag(self._fresh("looping"), loop))
            self.splices.before(loop, f"bool {inner[-1].name} = {flags[-1].name if flags else 'true'};")
        if first and flags and first.type == "declaration":
            self.idle.declare(first, flags[-1].name)
        elif first and flags:
            self.splices.surround(first, f"{flags[-1].name} ? void((", ")) : void()")
        if votes and condition(loop):
            self._test(loop, inner, f"__syncthreads_or({inner[-1].name} = ", ")")
        elif votes:
            ends = [each for each in loop.children if each.type == ";"]
            self.splices.insert(ends[-1].start_byte, f" __syncthreads_or({inner[-1].name})")
        else:
            self._join(condition(loop), inner)
        if update and inner and not knowledge.steps_own_counters(loop):
            self.splices.surround(update, f"{inner[-1].name} ? void((", ")) : void()")
        if "continue_statement" in own:
            turn = Flag(self._fresh("this_turn"), loop, is_turn=True)
            self._body(body, (*inner, turn), f"bool {turn.name} = {inner[-1].name if inner else 'true'};")
        else:
            self._body(body, inner)
