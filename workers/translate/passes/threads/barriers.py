"""Threads that leave before a barrier. CUDA counts them as arrived, and A5 waits for them for ever."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from kernelsrc.findings import Rule
from kernelsrc.syntax import text
from workers.translate.passes.threads.device import VOTES, Device, device_of
from workers.translate.passes.threads.flow import Flow
from workers.translate.passes.threads.guarding import Guarding
from workers.translate.passes.threads.idle import Unsound
from workers.translate.passes.threads.nodes import WORD, arguments, callee
from workers.translate.passes.threads.scope import Scope
from workers.translate.program import Function, Program
from workers.translate.step import Answers, Edit, Pass, Plan, Remark

_SEEDS = {"__syncthreads", "__barrier_sync", "sync", "BlockReduce", "BlockScan", *VOTES}
_CONTROL = {"return", "break", "continue", "for", "while", "if"}
_HANG = "A5 hangs unless every thread of a block comes to the same barrier"


@dataclass
class _Outcome:
    rewritten: set[str] = field(default_factory=set)
    edits: list[Edit] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)


def _warning(scope: Scope, at: int, message: str) -> Remark:
    return Remark(scope.function.file, at, message, rule=Rule.DEADLOCK, card="cuda-traps")


def _namesakes(program: Program, name: str) -> list[Function]:
    return [each for each in program.functions if each.name == name]


def _why_closed(program: Program, name: str) -> str | None:
    """Why a device function cannot take one more parameter."""
    functions = _namesakes(program, name)
    counts = {each.parameters.named_child_count for each in functions}
    bodies = sum(each.body is not None for each in functions)
    if any(each.space in ("kernel", "host") or "..." in text(each.parameters) for each in functions):
        return f"`{name}` is variadic, or also names a kernel or a host function"
    if any(count + 1 in counts for count in counts) or len(functions) - bodies not in (0, bodies):
        return f"one more parameter would confuse the declarations of `{name}`"
    if any(program.find(rf"[&<=]\s*{name}\s*[,;>)]")):
        return f"the address of `{name}` is taken"
    return None


def _with_flag(function: Function, flag: str, *, has_default: bool) -> Edit:
    parameters, head = function.parameters, function.file.code[function.start : function.parameters.start_byte]
    added = f"bool {flag}{' = true' if has_default and not re.match(r'template *< *>', head) else ''}"
    if text(parameters)[1:-1].strip() in ("", "void"):
        return Edit(function.file, parameters.start_byte + 1, parameters.end_byte - 1, added)
    end = parameters.named_children[-1].end_byte
    return Edit(function.file, end, end, f", {added}")


def _callers_first(device: Device, flows: list[Flow], closed: dict[str, str]) -> list[Flow]:
    callers = {
        name: {scope.function.name for scope, _ in device.callers(name)} - {name} for name in sorted(device.waiting)
    }
    try:
        order = list(TopologicalSorter(callers).static_order())
    except CycleError:
        order = list(callers)
        closed |= dict.fromkeys(order, "functions with barriers call each other in a circle")
    # Of overloads, the later usually calls the earlier.
    return sorted(flows, key=lambda flow: (order.index(flow.scope.function.name), -flow.scope.function.start))


def _attempt(flows: list[Flow], closed: dict[str, str]) -> _Outcome | None:
    """None if a callee turns out not to take a flag. It is then in `closed`, for the next attempt."""
    outcome, lost = _Outcome(), defaultdict[str, set[int]](set)
    for flow in flows:
        scope, function, start = flow.scope, flow.scope.function, flow.scope.body.end_byte
        name, is_called = function.name, function.name in lost
        if is_called or flow.exits:
            guarding = Guarding(flow, closed, set(lost[name]) if is_called else None)
            try:
                guarding.rewrite()
                calls = [(call, callee(call)) for call in guarding.idle.flagged]
                # An overload that was rewritten before this one could not know what this call lacks.
                is_last = all(each.scope.function.name != name for each in flows[flows.index(flow) + 1 :])
                if (is_last or not is_called) and (
                    again := next((call for call, called in calls if called == name), None)
                ):
                    raise Unsound(again, f"`{name}` calls itself, or a later overload")
            except Unsound as refusal:
                place = function.file.place(refusal.node.start_byte)
                reason = (
                    f"{refusal.reason} ({place.file}:{place.line})" if "(" not in refusal.reason else refusal.reason
                )
                if is_called:
                    closed[name] = reason
                    return None
                message = f"threads may leave here before a barrier, and {_HANG}. It is left as it is, because {reason}"
                outcome.remarks.append(_warning(scope, flow.exits[0].start_byte, message))
            else:
                start = guarding.start
                for call, called in calls:
                    lost[called] |= {
                        at for at, each in enumerate(arguments(call)) if not guarding.knowledge.knows(each)
                    }
                outcome.rewritten.add(name)
                outcome.edits += [*guarding.splices.edits(), *_signatures(scope, guarding.root) * is_called]
                outcome.remarks += _unseen(scope, start)
        message = f"threads may disagree on this branch or loop, which holds a barrier. {_HANG}"
        outcome.remarks += [
            _warning(scope, each.start_byte, message) for each in flow.doubts if each.start_byte < start
        ]
    return outcome


def _signatures(scope: Scope, flag: str) -> list[Edit]:
    declared = [each for each in _namesakes(scope.program, scope.function.name) if each.body is None]
    own = _with_flag(scope.function, flag, has_default=not declared)
    return [own, *(_with_flag(each, "active", has_default=True) for each in declared)]


def _unseen(scope: Scope, start: int) -> Iterator[Remark]:
    file = scope.function.file
    for first, end in scope.program.branches.dead.get(file.name, ()):
        if start < first < scope.body.end_byte and file.code[first:end].strip():
            yield _warning(
                scope, first, "this branch is not compiled, and so may not be guarded for threads that have left"
            )


def _rewrite(program: Program) -> _Outcome:
    device = device_of(program)
    closed = {name: reason for name in device.waiting if (reason := _why_closed(program, name))}
    flows = [Flow(device, scope) for scope in device.scopes if scope.function.name in device.waiting]
    flows = _callers_first(device, flows, closed)
    while (outcome := _attempt(flows, closed)) is None:
        continue
    return outcome


def _expansions(program: Program) -> Iterator[tuple[str, Edit]]:
    """The uses of macros that hide a barrier, or a jump or a loop near one, each with its function's name."""
    waiting, macros = program.users(_SEEDS), program.branches.macros
    hiding = {name for name in waiting | program.users(_CONTROL) if name.encode() in macros}
    for scope in device_of(program).mentioning(hiding):
        file, done = scope.function.file, 0
        code, in_macro = program.live(file), file.in_directive(scope.body.start_byte)
        for word in WORD.finditer(code, scope.body.start_byte, scope.body.end_byte):
            if scope.function.name not in waiting or word[0] not in hiding or word.start() < done:
                continue
            opener = re.compile(r"\s*\(").match(code, word.end())
            done = file.closer(opener.end() - 1) + 1 if opener else word.end()
            # The expansion is made from the text, where literals are whole.
            expanded = " ".join(program.branches.expand(file.text[word.start() : done]).split(" "))
            found = set(WORD.findall(expanded))
            is_head = not re.compile(r"\s*[;,)]").match(code, done) and not found.isdisjoint(_CONTROL)
            is_hidden = is_head or not found.isdisjoint(waiting | _SEEDS | {"return", "break", "continue"})
            if is_hidden and (in_macro or not file.in_directive(word.start())):
                yield scope.function.name, Edit(file, word.start(), done, re.sub(r" {2,}", " ", expanded.strip()))


def _expand(program: Program, _: Plan) -> Answers:
    """Only in the functions that will be rewritten, which a trial shows."""
    if not (found := list(_expansions(program))):
        return
    splices = defaultdict(list)
    for _name, edit in found:
        splices[edit.file].append((edit.start, edit.end, edit.text))
    trial = _rewrite(program.with_files(file.edited(each) for file, each in splices.items()))
    yield from (edit for name, edit in found if name in trial.rewritten)
    yield from trial.remarks


def _guard(program: Program, _: Plan) -> Answers:
    outcome = _rewrite(program)
    return [*outcome.edits, *outcome.remarks]


MACROS = Pass(
    "barrier macros", "Macros are written out where they hide a barrier or a return that must change.", _expand
)
BARRIERS = Pass("early exits", "Threads that left before a barrier now meet it, and skip the work in between.", _guard)
