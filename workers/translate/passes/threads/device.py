"""The functions that threads run, and which of their calls hold a barrier."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache

from tree_sitter import Node

from kernelsrc.syntax import text
from workers.translate.passes.threads.nodes import WORD, arguments, bare, callee, receiver, words
from workers.translate.passes.threads.scope import Scope
from workers.translate.program import Program

VOTES = ("__syncthreads_or", "__syncthreads_and", "__syncthreads_count")
_BARRIERS = ("__syncthreads", "__barrier_sync", *VOTES)
_BLOCK = re.compile(r"\bthread_block\b|=\s*[\w:]*this_thread_block|^[\w:]*this_thread_block")
_COLLECTIVE = r"\bBlock(?:Reduce|Scan|Load|Store|Exchange|RadixSort|MergeSort|Histogram|Discontinuity|Shuffle)\b"
_ALIAS = re.compile(
    rf"\busing\s+(\w+)\s*=[^;]*{_COLLECTIVE}\s*<[^;]*>\s*;|\btypedef[^;]*{_COLLECTIVE}\s*<[^;]*>\s*(\w+)"
)
_GLOBAL = re.compile(r"\b__(?:device|constant|shared|managed)__\s[^;(){}=]*?(\w+)\s*(?:\[[^;=]*)?[;=]")


class Device:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.scopes = [
            Scope(program, each, each.body) for each in program.functions if each.body and each.space != "host"
        ]

    def mentioning(self, names: set[str]) -> Iterator[Scope]:
        return (scope for scope in self.scopes if not names.isdisjoint(self.program.uses[scope.function.name]))

    def callers(self, name: str) -> list[tuple[Scope, Node]]:
        return [(scope, call) for scope in self.mentioning({name}) for call in scope.calls if callee(call) == name]

    @cached_property
    def globals(self) -> dict[str, str]:
        """The variables in device memory that no function declares, each with its declaration."""
        found = {}
        for file, match in self.program.find(_GLOBAL):
            if not self.program.function_at(file, match.start()):
                found[match[1]] = file.code[file.line_start(match.start()) : match.end()]
        return found

    @cached_property
    def _collectives(self) -> set[str]:
        names = {match[0] for _, match in self.program.find(_COLLECTIVE)} - set(self.program.definitions)
        return names and names | {match[1] or match[2] for _, match in self.program.find(_ALIAS)}

    def is_collective(self, scope: Scope, call: Node) -> bool:
        """Whether it is a method of one of CUB's block-wide classes."""
        if not self._collectives or not (owner := receiver(call)):
            return False
        variable = scope.named(owner)
        head = variable.qualifiers if variable else set(WORD.findall(text(owner).partition("(")[0]))
        if variable and "auto" in head:
            head = words(variable.value)
        return not self._collectives.isdisjoint(head) and callee(call) != "Alias"

    def is_barrier(self, scope: Scope, call: Node) -> bool:
        name = callee(call)
        if name != "sync":
            return name in _BARRIERS
        group = receiver(call) or next(iter(arguments(call)), None)
        return self._is_block(scope, group or call)

    def _is_block(self, scope: Scope, group: Node, depth: int = 0) -> bool:
        """A group whose type is open counts as a block if any caller gives one."""
        variable = scope.named(bare(group))
        if _BLOCK.search(text(variable.declaration if variable else group)):
            return True
        if variable is None or (at := variable.position) is None or depth > 4:
            return False
        calls = self.callers(scope.function.name)
        return any(
            self._is_block(caller, each, depth + 1) for caller, call in calls for each in arguments(call)[at : at + 1]
        )

    @cached_property
    def waiting(self) -> set[str]:
        """The device functions and kernels that can reach a barrier."""
        found = {
            scope.function.name
            for scope in self.mentioning({*_BARRIERS, "sync", *self._collectives})
            if any(self.is_barrier(scope, call) or self.is_collective(scope, call) for call in scope.calls)
        }
        pending = list(found)
        for name in pending:
            new = {scope.function.name for scope, _ in self.callers(name)} - found
            found |= new
            pending += new
        return found

    def meetings(self, scope: Scope) -> list[Node]:
        """The calls that every thread of the block must make."""
        return [
            call
            for call in scope.calls
            if self.is_barrier(scope, call) or self.is_collective(scope, call) or self.is_waiting(scope, call)
        ]

    def is_waiting(self, scope: Scope, call: Node) -> bool:
        name = callee(call)
        if variable := scope.lookup(name, call.start_byte) if name in scope.variables else None:
            is_lambda = variable.value is not None and variable.value.type == "lambda_expression"
            return is_lambda and not words(variable.value).isdisjoint({*_BARRIERS, "sync", *self.waiting})
        return name in self.waiting


@lru_cache(maxsize=2)
def device_of(program: Program) -> Device:
    """Passes that change nothing hand on the same program, and so share the analysis."""
    return Device(program)
