"""Marks where a SIMT thread is in the source, so that the runtime can tell which lanes of a warp are together.

A card runs a warp in step: lanes part at a branch, and join again after it. The emulator runs one lane at a time, up to
its next shuffle, vote or wait. To join them as the card would, it compares their statements and loop turns.
Only statements that can reach such a call are marked. See `Level` in include/npuemu/simt/machine.h.
"""

import re

from npuemu.statements import StatementWalker
from npuemu.tokens import Body, Source

_TOGETHER = re.compile(
    r"asc_(shfl\w*|all|any|ballot|activemask|reduce_\w+|syncthreads|threadfence\w*|atomic_\w+|ldcg|dcci_\w+)"
    r"|Warp\w+Sync|WarpActiveMask|Uni|ThreadBarrier|ThreadFence|Atomic[A-Z][a-z]+"
)
_IN_GROUPS = re.compile(r"shfl\w*|all|any|ballot|sync|coalesced_threads|binary_partition")
_SIMT = "::npuemu::simt::"


class _Marker(StatementWalker):
    def __init__(self, source: Source, names: set[str] | None) -> None:
        """With no `names`, every statement is marked."""
        super().__init__(source)
        self.names = names

    def is_marked(self, first: int, last: int) -> bool:
        return self.names is None or not self.names.isdisjoint(self.source.words[first : last + 1])

    def visit(self, first: int, *, in_block: bool) -> int:
        source, word = self.source, self.source.word(first)
        if word in ("for", "while", "do"):
            last = self.loop(first)
        elif word in ("if", "switch"):
            last = self.branches(first)
        else:
            last = source.end_of_simple(first)
        if last < len(source.words) and self.is_marked(first, last):
            self.put(f"{_SIMT}at_statement({first});", first, last, in_block=in_block)
        return last

    def loop(self, first: int) -> int:
        is_do = self.source.words[first] == "do"
        body = first + 1 if is_do else self.source.after_condition(first)
        end = self.statement(body)
        last = self.source.end_of_simple(end + 1) if is_do else end
        if last < len(self.source.words) and self.is_marked(first, last):
            self.put(f"{_SIMT}Turn __npuemu_turn;", body, end)
            self.put(f"{_SIMT}Level __npuemu_loop;", first, last)
        return last


def _volatile_names(source: Source, bodies: list[Body]) -> set[str]:
    """The qualifier, and the types and members that are declared with it."""
    names = {"volatile"}
    for at, word in enumerate(source.words):
        if word == "volatile" and not any(body.parameters < at < body.last for body in bodies):
            is_alias = source.word(at - 1) == "=" or source.word(at - 2) == "="
            equals = at - 1 if source.word(at - 1) == "=" else at - 2
            names.add(source.word((equals if is_alias else source.find(at, ";", "[", "=", ")")) - 1))
    return {name for name in names if name.isidentifier()}


def is_constexpr(source: Source, body: Body) -> bool:
    at = body.parameters
    while at > 0 and source.words[at] not in (";", "{", "}", "constexpr", "consteval"):
        at -= 1
    return source.words[at] in ("constexpr", "consteval")


def _fencing(used: dict[Body, set[str]]) -> set[str]:
    """The functions that can reach a fence between blocks."""
    names = {"asc_threadfence", "ThreadFence"}
    while found := {body.name for body, words in used.items() if not names.isdisjoint(words)} - names:
        names |= found
    return names


def mark_places(source: Source, entries: set[str]) -> None:
    """`entries` are the functions that start threads. Their callers are not SIMT code."""
    words, bodies = set(source.words), [body for body in source.bodies() if not is_constexpr(source, body)]
    has_groups = "cooperative_groups" in words
    names = {word for word in words if _TOGETHER.fullmatch(word) or (has_groups and _IN_GROUPS.fullmatch(word))}
    volatile = _volatile_names(source, bodies)
    used = {body: set(source.words[body.parameters : body.last]) for body in bodies}
    marked: set[Body] = set()
    while found := {body for body in bodies if body not in marked and used[body] & (names | volatile)}:
        marked |= found
        names |= {body.name for body in found if body.name.isidentifier()} - entries
    watched = entries & _fencing(used)
    for body in sorted(marked, key=lambda body: -body.first):
        _Marker(source, None if used[body] & volatile else names).block(body.first)
        source.edited[body.first] += f" {_SIMT}Level __npuemu_function;"
        if body.name in watched:
            source.edited[body.first] += f" {_SIMT}watch_caches();"
