"""What names and types mean: aliases, enumerators, template parameters, and the members of classes."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tree_sitter import Node

from kernelsrc.device import templates, toolkit
from kernelsrc.device.declared import Entry, Parts, parts_of
from kernelsrc.device.symbols import Symbols
from kernelsrc.device.templates import Evaluate
from kernelsrc.device.values import Bindings, Frame, Instance, Named, Value, agreed
from kernelsrc.pieces import Class

MAX_BASES = 32
_PRIMARY = 1000


class Names(ABC):
    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.steps = 0
        self._instances: dict[Named, list[Instance]] = {}
        self._families: dict[Instance, list[Instance]] = {}
        self._globals: dict[object, tuple[bool, Value]] = {}
        self._members: dict[object, tuple[bool, Value]] = {}
        self._frames: dict[object, Frame] = {}

    @abstractmethod
    def value(self, node: Node | None, frame: Frame) -> Value: ...

    @abstractmethod
    def variable(self, entry: Entry, frame: Frame, index: int | None = None) -> Value: ...

    def values(self, listed: Node | None, frame: Frame) -> tuple[Value, ...]:
        if listed is None:
            return ()
        nodes = listed.named_children
        return tuple(self.value(node, frame) for node in nodes if node.type != "parameter_pack_expansion")

    def evaluator(self, frame: Frame) -> Evaluate:
        return lambda node, bindings: self.value(node, frame.binding(bindings))

    def inside(self, instance: Instance) -> Frame:
        if instance not in self._frames:
            self._frames[instance] = Frame(instance.found.piece, instance.found.path, instance.bindings, instance)
        return self._frames[instance]

    def name(self, parts: Parts, offset: int, frame: Frame, index: int | None = None) -> Value:
        """`index` says which element is meant, if the name is an array's."""
        holder: Value = None
        qualifiers: list[str] = []
        for at, (name, listed) in enumerate(parts):
            arguments, last = self.values(listed, frame), at == len(parts) - 1
            if isinstance(holder, Named):
                declared, value = self.member(holder, name, arguments, index)
                if not declared and not last and not listed:
                    qualifiers.append(name)  # an enumeration in a class
                    continue
                value = value if declared else toolkit.trait(holder, name)
            else:
                declared, value = self._look_up(name, arguments, qualifiers, offset, frame, index)
                if not declared and not last and not listed:
                    qualifiers.append(name)
                    continue
                value = value if declared else toolkit.named(name, arguments, "".join(qualifiers[-1:]))
            if last:
                return value
            if not isinstance(value, Named):
                return None
            # An alias of an enumeration is as good as its name.
            holder = value if value.path or value.arguments else None
            qualifiers = [] if holder else [value.name]
        return None

    def local(self, name: str, offset: int, frame: Frame) -> Entry | None:
        return self.symbols.declarations.local(frame.definition, name, offset) if frame.definition else None

    def declares(self, name: str, qualifiers: Sequence[str], offset: int, frame: Frame) -> bool:
        """Whether `name` is one of the user's variables, types or constants."""
        return self._look_up(name, (), qualifiers, offset, frame, None)[0]

    def _look_up(
        self,
        name: str,
        arguments: tuple[Value, ...],
        qualifiers: Sequence[str],
        offset: int,
        frame: Frame,
        index: int | None,
    ) -> tuple[bool, Value]:
        symbols = self.symbols
        if not qualifiers:
            if entry := self.local(name, offset, frame):
                return True, self.entry(entry, arguments, frame, index)
            if name in frame.bindings:
                bound = frame.bindings[name]
                return True, replace(bound, arguments=arguments) if arguments and isinstance(bound, Named) else bound
        owner = frame.owner.type if frame.owner else None
        while owner:
            if not qualifiers and name == owner.name and not arguments:
                return True, owner
            declared, value = self.member(owner, name, arguments, index, qualifiers, frame.owner)
            if declared:
                return True, value
            owner = owner.outer
        if not symbols.entries(name) and not symbols.classes.get(name):
            return False, None
        if (key := (name, arguments, *qualifiers, frame.scope, index)) not in self._globals:
            self._globals[key] = self._global(name, arguments, qualifiers, frame.scope, index)
        return self._globals[key]

    def _global(
        self,
        name: str,
        arguments: tuple[Value, ...],
        qualifiers: Sequence[str],
        scope: tuple[str, ...],
        index: int | None,
    ) -> tuple[bool, Value]:
        symbols = self.symbols
        homes = ((entry.scope, entry) for entry in symbols.entries(name))
        if not qualifiers:
            homes = ((home[:-1] if _is_unscoped(entry) else home, entry) for home, entry in homes)
        if entries := symbols.visible(homes, qualifiers, scope):
            return True, agreed([self.entry(entry, arguments, self._around(entry), index) for entry in entries])
        classes = ((found.path[:-1], found) for found in symbols.classes.get(name, ()) if not found.outer)
        if found := symbols.visible(classes, qualifiers, scope):
            return True, self._class_type(found, arguments, None)
        return False, None

    def _around(self, entry: Entry) -> Frame:
        if (key := (entry.piece, entry.scope)) not in self._frames:
            self._frames[key] = Frame(*key)
        return self._frames[key]

    def entry(self, entry: Entry, arguments: tuple[Value, ...], frame: Frame, index: int | None = None) -> Value:
        if entry.template:
            bound = templates.bind(entry.template, arguments, self.evaluator(frame))
            frame = frame.binding(bound)
        if entry.kind == "alias":
            return self.value(entry.part, frame)
        if entry.kind != "enumerator":
            return self.variable(entry, frame, index)
        steps, node = 0, entry.part
        while node and not node.child_by_field_name("value"):
            steps, node = steps + 1, node.prev_named_sibling
        start = self.value(node.child_by_field_name("value"), frame) if node else -1
        return start + steps if isinstance(start, int) else None

    def member(
        self,
        kind: Named,
        name: str,
        arguments: tuple[Value, ...] = (),
        index: int | None = None,
        qualifiers: Sequence[str] = (),
        known: Instance | None = None,
    ) -> tuple[bool, Value]:
        if (key := (known, kind, name, arguments, index, *qualifiers)) in self._members:
            return self._members[key]
        found: list[Value] = []
        word = name.encode()
        for instance in [known] if known and known.type == kind else self.instances(kind):
            for each in (each for each in self.family(instance) if word in each.found.piece.words):
                entries = self.symbols.declarations.within(each.found).get(name, ())
                if entries := [entry for entry in entries if not qualifiers or qualifiers[-1] == entry.scope[-1]]:
                    found.append(self.entry(entries[0], arguments, self.inside(each), index))
                    break
                if nested := [inner for inner in self.symbols.classes.get(name, ()) if inner.outer is each.found]:
                    found.append(self._class_type(nested, arguments, each.type))
                    break
        answer = bool(found), agreed(found)
        # An answer with no value may come from a look-up that is still under way.
        if answer[1] is not None or (known and not found):
            self._members[key] = answer
        return answer

    def _class_type(self, classes: Sequence[Class], arguments: tuple[Value, ...], outer: Named | None) -> Named:
        primary = next((found for found in classes if found.templates and not _pattern(found)), None)
        if primary and arguments:
            around = Frame(primary.piece, primary.path[:-1])
            defaults = templates.bind(primary.templates[-1], arguments, self.evaluator(around)).values()
            arguments += tuple(defaults)[len(arguments) :]
        return Named(classes[0].path[-1], arguments, classes[0].path, outer, settled=True)

    def instances(self, kind: Named) -> list[Instance]:
        """The definitions that a type may mean: more than one if its arguments do not settle which."""
        if kind not in self._instances:
            self._instances[kind] = []
            choices = []
            around = next(iter(self.instances(kind.outer)), None) if kind.outer else None
            for found in (found for found in self.symbols.classes.get(kind.name, ()) if found.path == kind.path):
                if around and found.outer is not around.found:
                    continue
                evaluate = self.evaluator(Frame(found.piece, found.path[:-1]))
                if pattern := _pattern(found):
                    bindings: Bindings = templates.unbound(found.templates)
                    fits, left = templates.match(pattern, kind.arguments, bindings, evaluate), len(bindings)
                else:
                    bindings = templates.bind(next(reversed(found.templates), None), kind.arguments, evaluate)
                    fits, left = True, _PRIMARY
                choices.append((Instance(kind, found, (around.bindings if around else {}) | bindings), fits, left))
            chosen = self._instances[kind] = templates.most_special(choices)
            for instance in chosen:
                instance.sure = len(chosen) == 1
        return self._instances[kind]

    def family(self, instance: Instance) -> list[Instance]:
        """A class, then its bases."""
        if instance not in self._families:
            family = self._families[instance] = [instance]
            for base in self.bases(instance):
                family += [each for own in self.instances(base) for each in self.family(own)[:MAX_BASES]]
        return self._families[instance]

    def bases(self, instance: Instance) -> Iterator[Named]:
        found = instance.found
        around = Frame(found.piece, found.path[:-1], instance.bindings)
        for clause in (child for child in found.node.named_children if child.type == "base_class_clause"):
            for node in (node for node in clause.named_children if node.type != "access_specifier"):
                if isinstance(base := self.value(node, around), Named):
                    yield base


def _pattern(found: Class) -> Node | None:
    name = found.node.child_by_field_name("name")
    return parts_of(name)[-1][1] if name else None


def _is_unscoped(entry: Entry) -> bool:
    enumeration = entry.node.parent if entry.kind == "enumerator" else None
    return enumeration is not None and enumeration.children[1].type not in ("class", "struct")
