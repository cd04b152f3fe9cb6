"""Follows calls from each kernel entry, with their template arguments and tensors, to the places that a gate names.

Only functions that may lead to such a place are entered, and only the places that name them are looked at.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from tree_sitter import Node

from kernelsrc.device import templates
from kernelsrc.device.calls import Call
from kernelsrc.device.expressions import Evaluator
from kernelsrc.device.leads import Leads, is_implicit
from kernelsrc.device.sites import Program, Site
from kernelsrc.device.symbols import Symbols
from kernelsrc.device.uses import Use
from kernelsrc.device.values import Core, Frame, Named, Running
from kernelsrc.pieces import Definition
from kernelsrc.shield import words
from kernelsrc.syntax import text

MAX_FRAMES_OF_A_FUNCTION = 48
MAX_NESTED_MEMBERS = 8

_MAKERS = ("declaration", "compound_literal_expression", "call_expression")


class Walk:
    """Iterating gives each way in which one of `sites` runs. It ends early, with `steps` below 0, if those run out."""

    def __init__(
        self,
        program: Program,
        symbols: Symbols,
        functions: Sequence[Definition],
        roots: Sequence[Definition],
        sites: Collection[Site],
        steps: int,
    ) -> None:
        self._program, self._symbols, self._roots, self._allowed = program, symbols, roots, steps
        self._evaluator = Evaluator(symbols, program.guards)
        self._sites: dict[Definition, list[Site]] = defaultdict(list)
        for site in sites:
            self._sites[site.definition].append(site)
        self._leads = Leads(program, symbols, functions, self._sites)
        self._entered = self._leads.entered
        self._seen: set[object] = set()
        self._counts: Counter[Definition] = Counter()

    @property
    def steps(self) -> int:
        return self._allowed - self._evaluator.steps

    def __iter__(self) -> Iterator[Use]:
        sides = self._symbols.unit.sides - {"host"}
        only: Core | None = None if len(sides) > 1 else "cube" if "cube" in sides else "vector"
        for root in self._roots:
            core = core_of(root)
            if root in self._entered and (core is None or core in sides):
                for frame in self._launches(root):
                    yield from self._visit(frame, Running(core or only, frame.doubt))

    def holds_for(self, other: "Walk") -> bool:
        """Whether a walk of another build would go as this one did: they differ in nothing that it read."""
        ours, theirs = self._symbols, other._symbols
        if (self._sites, self._entered, self._roots) != (other._sites, other._entered, other._roots):
            return False
        differing = set(ours.unit.pieces).symmetric_difference(theirs.unit.pieces)
        read = self._evaluator.read | {each.piece for each in self._entered}
        declared = {name.encode() for piece in differing for name in ours.declared_by(piece)}
        return (
            ours.unit.sides == theirs.unit.sides
            and read.isdisjoint(differing)
            and all(declared.isdisjoint(piece.words) for piece in read)
            and ours.opened == theirs.opened
            and all(theirs.says(word) == answer for word, answer in ours.said.items())
        )

    def _launches(self, root: Definition) -> list[Frame]:
        """The launches in a kernel's own unit give its template arguments, and may depend on a flag of the build."""
        evaluator, word = self._evaluator, root.name.encode()
        frames = []
        for host in (each for each in self._symbols.definitions if each is not root and word in each.words):
            around = Frame(host.piece, host.path[:-1], templates.unbound(host.templates), definition=host)
            for site in self._program.sites(host, word):
                if site.is_sound and (running := evaluator.runs(site.guards, around)):
                    call = Call(around, root.name, evaluator.values(site.parts[-1][1], around))
                    frames += [replace(frame, doubt=running.doubt) for frame in evaluator.frames_of(root, call)]
        return frames or [evaluator.unknown(root)]

    def _visit(self, frame: Frame, running: Running) -> Iterator[Use]:
        definition = frame.definition
        if definition is None or definition not in self._entered:
            return
        frame = replace(frame, core=running.core, doubt=frame.doubt or running.doubt, known={})
        if self._counts[definition] >= MAX_FRAMES_OF_A_FUNCTION and frame.key not in self._seen:
            doubt = frame.doubt or "a template argument leads here"
            frame = replace(self._evaluator.unknown(definition), core=frame.core, doubt=doubt)
        if (key := frame.key) in self._seen:
            return
        self._seen.add(key)
        self._counts[definition] += 1
        self._evaluator.visited[definition].append(frame)
        calls = (site for word in self._leads.within(definition) for site in self._program.sites(definition, word))
        for site in sorted(calls, key=lambda site: site.offset):
            if self.steps < 0:
                return
            if site.is_sound and (inner := self._evaluator.runs(site.guards, frame)):
                for callee in self._callees(site, frame):
                    yield from self._visit(callee, inner)
        uses = (Use(site, frame, self._evaluator) for site in self._sites.get(definition, ()))
        yield from (use for use in uses if use.running and use.is_toolkits)

    def _callees(self, site: Site, frame: Frame) -> list[Frame]:
        evaluator = self._evaluator
        evaluator.steps += 1
        found: list[Frame] = []
        if site.arguments is not None or (
            site.is_last and not site.is_member and self._symbols.functions.get(site.word)
        ):
            found = evaluator.callees(site.name, site.arguments, frame)
        elif site.user.type == "subscript_expression" and (call := site.user.parent) and call.type == "call_expression":
            listed = call.child_by_field_name("arguments")
            found = evaluator.callees(site.user, listed.named_children if listed else [], frame)
        is_type = site.word.encode() in self._leads.types
        if is_type and not found and site.user.type in _MAKERS and site.is_last and not site.is_member:
            found = [*self._made(site, frame)]
        return [each for each in found if each.definition in self._entered]

    def _made(self, site: Site, frame: Frame) -> Iterator[Frame]:
        """What runs because an object is made here."""
        user = site.user
        kind = (
            self._evaluator.value(site.name, frame)
            if site.name == user.named_children[0] or user.type == "declaration"
            else None
        )
        if not isinstance(kind, Named) or not kind.path:
            return
        lists = [user.child_by_field_name("arguments") or user.child_by_field_name("value")]
        if user.type == "declaration":
            parts = [
                part for part in user.children_by_field_name("declarator") if not text(part).startswith(("*", "&"))
            ]
            lists = [part.child_by_field_name("value") or part.child_by_field_name("parameters") for part in parts]
        for listed in lists:
            if listed is None or listed.type.endswith("_list"):
                yield from self._life(kind, listed.named_children if listed else [], frame, 0)

    def _life(self, kind: Named, arguments: Sequence[Node] | None, frame: Frame, depth: int) -> Iterator[Frame]:
        """An object's constructor, destructor and operators, and those of its bases and members."""
        evaluator = self._evaluator
        for instance in evaluator.instances(kind) if depth < MAX_NESTED_MEMBERS else ():
            for each in (each for each in self._entered_implicitly if each.path[-2] == kind.name):
                given = arguments if each.name == kind.name else None
                yield from evaluator.methods([instance], Call(frame, each.name, (), given))
            inside, table = evaluator.inside(instance), self._program.declarations.within(instance.found)
            held = [entry for found in list(table.values()) for entry in found if entry.kind == "variable"]
            held = [entry for entry in held if not self._leads.types.isdisjoint(words(entry.node.text or b""))]
            members = (
                evaluator.value(e.node.child_by_field_name("type"), inside) for e in held if text(e.part)[0] not in "*&"
            )
            for part in (*evaluator.bases(instance), *members):
                if isinstance(part, Named) and part.path and part.name.encode() in self._leads.types:
                    yield from self._life(part, None, frame, depth + 1)

    @cached_property
    def _entered_implicitly(self) -> list[Definition]:
        found = {each.path: each for each in self._symbols.definitions if each in self._entered and is_implicit(each)}
        return list(found.values())


def core_of(entry: Definition) -> Core | None:
    kinds = {word for word in entry.words if word.startswith(b"KERNEL_TYPE_")}
    if "__cube__" in entry.qualifiers or kinds == {b"KERNEL_TYPE_AIC_ONLY"}:
        return "cube"
    return "vector" if "__vector__" in entry.qualifiers or kinds == {b"KERNEL_TYPE_AIV_ONLY"} else None
