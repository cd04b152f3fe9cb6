"""Data that one block hands to another. On A5 a plain load can come from a stale line of the core's data cache.

The read of the flag empties that cache, so every load after it is fresh, whatever its type and in whichever function.
"""

import re
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from kernelsrc.findings import Rule
from kernelsrc.syntax import text, walk
from workers.translate.passes.threads.device import Device, device_of
from workers.translate.passes.threads.locks import SWAPS, spins
from workers.translate.passes.threads.nodes import (
    LOOPS,
    WORD,
    ancestors,
    arguments,
    bare,
    callee,
    condition,
    field,
    holds,
    is_load,
    operator,
    root_of,
    words,
)
from workers.translate.passes.threads.scope import Scope
from workers.translate.passes.threads.splices import Splices
from workers.translate.program import Program
from workers.translate.step import Answers, Pass, Plan, Remark

_FENCES = {"__threadfence", "__threadfence_system"}
_COUNTS = {f"atomic{name}{scope}" for name in ("Add", "Sub", "Inc", "Dec") for scope in ("", "_system")}
_READS = re.compile(r"atomic[A-Z][a-zA-Z]+(_system)?|__ldc[gv]")
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_WAITS = re.compile(r"(?:[\s{};]|__threadfence\w*\s*\(\s*\))*+")


def _statement(node: Node) -> Node:
    return next(
        each
        for each in ancestors(node)
        if each.type.endswith(("_statement", "_loop"))
        or (each.type == "declaration" and each.parent and each.parent.type == "compound_statement")
    )


def _is_read(node: Node) -> bool:
    """Whether the value of a variable or an element is used whole: not its address, a part of it, or a new value."""
    parent = node.parent
    if parent is None or (parent.type.endswith("declarator") and field(parent, "value") != node):
        return False
    if parent.type == "parenthesized_expression":
        return _is_read(parent)
    is_part = field(parent, "argument") == node and parent.type != "unary_expression"
    return (
        not is_part
        and parent.type != "declaration"
        and not (parent.type == "assignment_expression" and field(parent, "left") == node)
    )


class _Handoffs:
    def __init__(self, device: Device, scope: Scope, *, is_fenced: bool, has_locks: bool) -> None:
        self.device, self.scope, self.is_fenced, self.has_locks = device, scope, is_fenced, has_locks
        self.splices = Splices(scope.function.file, scope.body)
        self.remarks: list[Remark] = []
        self._refreshed: set[Node] = set()
        self._fences = [call.start_byte for call in scope.calls if callee(call) in _FENCES]

    @cached_property
    def _tests(self) -> list[Node]:
        tests = (
            condition(node) if field(node, "condition") else node
            for node in self.scope.nodes
            if field(node, "condition") or operator(node) in _COMPARISONS
        )
        return [each for each in tests if each]

    def _deciding(self, read: Node) -> list[Node]:
        """The conditions and comparisons that a value reaches, itself or through the variable that it is given to."""
        found = [test for test in self._tests if holds(test, read)]
        for outer in ancestors(read, _statement(read)):
            if outer.type in ("subscript_argument_list", "lambda_expression"):
                return []
            if outer.type == "init_declarator" or (outer.type == "assignment_expression" and operator(outer) == "="):
                name = WORD.findall(text(field(outer, "declarator") or root_of(outer.named_children[0])))[-1:]
                return found + [test for test in self._tests if not words(test).isdisjoint(name)]
        return found

    def _is_global(self, address: Node) -> bool:
        root = root_of(address)
        variable = self.scope.named(root)
        is_private = variable is not None and not (
            variable.is_pointer
            or variable.is_reference
            or variable.position is not None
            or "auto" in variable.qualifiers
        )
        return (
            not is_private
            and not self.scope.is_shared(variable)
            and "__shared__" not in self.device.globals.get(text(root), "")
        )

    def _is_volatile(self, node: Node) -> bool:
        if node.type == "identifier":
            declaration = self.device.globals.get(text(node), "")
            return (
                "volatile" in declaration
                and "[" not in declaration
                and "*" not in declaration
                and not self.scope.named(node)
            )
        variable = self.scope.named(root_of(node))
        declared = variable.qualifiers if variable else WORD.findall(self.device.globals.get(text(root_of(node)), ""))
        return is_load(node) and ("volatile" in declared or "volatile" in words(field(node, "argument")))

    def _is_ticket(self, call: Node) -> bool:
        """Whether it counts the blocks that have finished, for the last to find that it is."""
        for test in (each for each in self._deciding(call) if operator(bare(each)) in ("==", "!=")):
            named = (self.scope.lookup(word, test.start_byte) for word in words(test))
            if any("gridDim" in words(each) for each in (call, test, *(each.only_value for each in named if each))):
                return True
            if re.search(r"(?i)(block|tile|split|cta|part)\w*\s*-\s*1\b", text(test)):
                return True
        return False

    def _is_retry(self, call: Node) -> bool:
        """Whether it is a compare-and-swap that builds an atomic update of its own."""
        given = arguments(call)
        is_looped = any(each.type in LOOPS for each in ancestors(call, self.scope.body))
        return (
            "CAS" in callee(call)
            and is_looped
            and len(given) == 3
            and self.scope.constant(given[1], call.start_byte) is None
        )

    def _acquire(self, read: Node, address: Node, prefix: str = "") -> None:
        code = " ".join(self.scope.function.file.code[address.start_byte : address.end_byte].replace("\\", " ").split())
        if any(
            each.type in ("update_expression", "assignment_expression") or _READS.fullmatch(text(each))
            for each in walk(address)
        ):
            message = "this flag's address has a side effect, so it is left, and loads after it may be stale on A5"
            self.remarks.append(
                Remark(self.scope.function.file, read.start_byte, message, rule=Rule.RACE, card="cuda-traps")
            )
        else:
            self.splices.surround(read, f"A5Port::Acquire({prefix}{code}, ", ")")

    def _release(self, call: Node) -> None:
        """CUDA programs often get away without the fence that puts their stores ahead of the flag."""
        statement = _statement(call)
        if not any(at < call.start_byte for at in self._fences):
            if statement.parent and statement.parent.type == "compound_statement":
                self.splices.before(statement, "__threadfence();")
            else:
                self.splices.surround(call, "(__threadfence(), ", ")")

    def rewrite(self) -> None:
        locking = [call for _, call in spins(self.scope)]
        for node in self.scope.nodes:
            given = arguments(node) if node.type == "call_expression" else []
            if given and _READS.fullmatch(name := callee(node)) and self._is_global(given[0]):
                is_used = node.parent is not None and node.parent.type != "expression_statement"
                is_ticket = name in _COUNTS and self._is_ticket(node)
                if is_ticket or (self.has_locks and name in SWAPS and not is_used):
                    self._release(node)
                is_flag = (
                    self.is_fenced
                    and not self._is_retry(node)
                    and (self._deciding(node) or _statement(node).type == "return_statement")
                )
                if is_ticket or is_flag or node in locking:
                    self._acquire(node, given[0])
            elif self.is_fenced and (node.type == "identifier" or is_load(node)) and _is_read(node):
                self._poll(node)
        for call in filter(self._is_retry, self.scope.calls):
            self._refresh_guesses(call)

    def _poll(self, read: Node) -> None:
        statement = _statement(read)
        if self._is_volatile(read):
            if self._is_global(read) and (self._deciding(read) or statement.type == "return_statement"):
                self._acquire(read, read, "&")
        elif statement.type == "while_statement" and is_load(read) and _WAITS.fullmatch(text(field(statement, "body"))):
            is_index = any(
                each.type in ("subscript_argument_list", "argument_list") for each in ancestors(read, statement)
            )
            if self._is_global(read) and not is_index and not re.search(r"\+\+|--", text(statement)):
                self._acquire(read, read, "&")
                self.splices.surround(read, "A5Port::Latest(", ")")

    def _aliases(self, address: Node) -> set[str]:
        root = root_of(address)
        variable = self.scope.named(root)
        return {text(root)} | (
            self._aliases(variable.only_value)
            if variable and variable.only_value and variable.only_value.end_byte <= root.start_byte
            else set()
        )

    def _refresh_guesses(self, swap: Node) -> None:
        """The plain load that such a loop starts from meets other threads' swaps."""
        aliases = self._aliases(arguments(swap)[0])
        loop = next(each for each in ancestors(swap) if each.type in LOOPS)
        for node in walk(loop.parent or loop):
            is_guess = is_load(node) and node.start_byte < loop.end_byte and text(root_of(node)) in aliases
            is_plain = is_guess and not self._is_volatile(node) and not holds(arguments(swap)[0], node)
            if is_plain and _is_read(node) and node not in self._refreshed:
                self._refreshed.add(node)
                self.splices.surround(node, "A5Port::Latest(", ")")


def _scopes(program: Program) -> Iterator[_Handoffs]:
    device = device_of(program)
    kernels = {each.name for each in program.kernels}
    fencing = program.users(_FENCES)
    fenced = program.reach(fencing & kernels) | fencing
    has_locks = any(any(spins(scope)) for scope in device.mentioning(SWAPS))
    for scope in device.scopes:
        name = scope.function.name
        if name in fenced or not program.uses[name].isdisjoint(_COUNTS | SWAPS):
            yield _Handoffs(device, scope, is_fenced=name in fenced, has_locks=has_locks)


def _rewrite(program: Program, _: Plan) -> Answers:
    for each in _scopes(program):
        each.rewrite()
        yield from each.splices.edits()
        yield from each.remarks


HANDOFFS = Pass("hand-offs", "A block empties its core's data cache once it has seen another block's flag.", _rewrite)
