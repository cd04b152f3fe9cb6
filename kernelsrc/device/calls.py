"""Which of the user's functions a call means."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from tree_sitter import Node

from kernelsrc.device import templates, toolkit
from kernelsrc.device.declared import declared_name, parts_of
from kernelsrc.device.names import Names
from kernelsrc.device.symbols import Symbols
from kernelsrc.device.values import Bindings, Frame, Instance, Named, Object, Value, same
from kernelsrc.pieces import Class, Definition
from kernelsrc.syntax import declarators, text
from kernelsrc.unit import parameters_of

# Following the values of these would make a frame for every size, and no gate asks for them.
_SIZES = frozenset(("int", "int32_t", "uint32_t", "int64_t", "uint64_t", "size_t", "float", "GM_ADDR", "uint8_t"))
_PRIMARY = 1000
_OVERLOAD = "this is the overload that is called"


@dataclass(frozen=True)
class Call:
    """`arguments` is None where a function is named and not called, as when it is handed to `asc_vf_call`."""

    frame: Frame
    name: str
    types: tuple[Value, ...] = ()
    arguments: Sequence[Node] | None = None


class Calls(Names):
    def __init__(self, symbols: Symbols) -> None:
        super().__init__(symbols)
        self._unknown: dict[Class, Instance] = {}

    @abstractmethod
    def receiver(self, field: Node, frame: Frame) -> Value: ...

    def callees(self, callee: Node, arguments: Sequence[Node] | None, frame: Frame, guess: bool = True) -> list[Frame]:
        """Empty if the call is not of the user's code. Without `guess`, also if its object's class is not known."""
        if callee.type == "field_expression" and (field := callee.child_by_field_name("field")):
            name, listed = parts_of(field)[-1]
            if not self.symbols.functions.get(name):
                return self._functor(callee, arguments, frame)
            return self._on(
                self.receiver(callee, frame), Call(frame, name, self.values(listed, frame), arguments), guess
            )
        parts = parts_of(callee)
        *scopes, (name, listed) = parts
        offset, qualifiers = callee.start_byte, [scope for scope, _ in scopes]
        if not self.symbols.functions.get(name) or self.declares(name, qualifiers, offset, frame):
            return self._functor(callee, arguments, frame)
        call = Call(frame, name, self.values(listed, frame), arguments)
        if scopes and self.declares(scopes[-1][0], qualifiers[:-1], offset, frame):
            return self._on(self.name(scopes, offset, frame), call, guess)
        owner = frame.owner.type if frame.owner and not scopes else None
        while owner:
            known = [frame.owner] if frame.owner and frame.owner.type == owner else self.instances(owner)
            if found := self.methods(known, call):
                return found
            owner = owner.outer
        free = [each for each in self.symbols.functions[name] if not self.symbols.is_method(each)]
        if name in toolkit.plain_names():
            # A wrapper that has the toolkit's name for a call is not calling itself.
            free = [each for each in free if each is not frame.definition]
        near = self.symbols.visible(((each.path[:-1], each) for each in free), qualifiers, frame.scope)
        found = self._choose([(each, None) for each in near], call)
        if found or scopes or name in toolkit.plain_names():
            return found
        return self._choose([(each, None) for each in free], call)  # by the namespace of an argument

    def _functor(self, callee: Node, arguments: Sequence[Node] | None, frame: Frame) -> list[Frame]:
        if arguments is None or not self.symbols.functions.get("operator()"):
            return []
        target = self.value(callee, frame)
        kind = target.type if isinstance(target, Object) else None
        return self.methods(self.instances(kind), Call(frame, "operator()", (), arguments)) if kind else []

    def _on(self, receiver: Value, call: Call, guess: bool) -> list[Frame]:
        kind = receiver.type if isinstance(receiver, Object) else receiver
        if isinstance(kind, Named) and kind.path:
            return self.methods(self.instances(kind), call)
        if (
            not guess
            or (isinstance(receiver, Object) and receiver.memory)
            or (isinstance(kind, Named) and _is_toolkits(kind))
        ):
            return []
        # Its class is not known, so it may be any that something names.
        classes = {
            found.path: Named(found.path[-1], path=found.path, settled=True)
            for each in self.symbols.functions[call.name]
            for found in self.symbols.classes.get("".join(each.path[-2:-1]), ())
            if self.symbols.is_used(found)
        }
        frames = [frame for each in classes.values() for frame in self.methods(self.instances(each), call)]
        for frame in frames:
            if len(frames) > 1 or call.name in toolkit.plain_names():
                frame.doubt = _OVERLOAD
        return frames

    def methods(self, instances: Sequence[Instance], call: Call) -> list[Frame]:
        found = []
        for instance in instances:
            for each in self.family(instance):
                if own := [(definition, each) for definition in self.definitions_in(each, call.name)]:
                    found += self._choose(own, call)
                    break
        return found

    def definitions_in(self, instance: Instance, name: str) -> Iterator[Definition]:
        for each in self.symbols.functions.get(name, ()):
            outside = not each.inside and each.path[-2:-1] == instance.found.path[-1:]
            homes = (other.path for other in self.symbols.classes.get(instance.type.name, ())) if outside else ()
            ours = outside and (each.path[:-1] == instance.found.path or each.path[:-1] not in homes)
            if each.inside is instance.found or ours:
                yield each

    def frames_of(self, definition: Definition, call: Call, owner: Instance | None = None) -> list[Frame]:
        return self._choose([(definition, owner)], call)

    def unknown(self, definition: Definition) -> Frame:
        """A frame in which no argument is known."""
        frame = Frame(definition.piece, definition.path[:-1], templates.unbound(definition.templates), None, definition)
        if classes := self.symbols.classes.get("".join(definition.path[-2:-1])):
            found = definition.inside or classes[0]
            if found not in self._unknown:
                kind = Named(found.path[-1], path=found.path, settled=True)
                self._unknown[found] = Instance(kind, found, templates.unbound(found.templates))
            frame.owner = self._unknown[found]
            frame.bindings |= frame.owner.bindings
        return frame

    def _choose(self, candidates: Sequence[tuple[Definition, Instance | None]], call: Call) -> list[Frame]:
        fitted = [self._fit(definition, owner, call, len(candidates) > 1) for definition, owner in candidates]
        frames = templates.most_special([each for each in fitted if each])
        if call.arguments is not None:
            exact = [frame for frame in frames if frame.definition and _least(frame.definition) <= len(call.arguments)]
            frames = exact or frames
        for frame in frames if len(frames) > 1 and call.arguments is not None else ():
            frame.doubt = _OVERLOAD
        return frames

    def _fit(
        self, definition: Definition, owner: Instance | None, call: Call, contested: bool
    ) -> tuple[Frame, bool | None, int] | None:
        """The frame of a call, whether its template arguments fit, and how many of them it leaves open."""
        parameters = _parameters(definition)
        if call.arguments is not None:
            variadic = "..." in text(definition.node.child_by_field_name("declarator"))
            too_few = len(call.arguments) < _least(definition) and (definition.inside or _is_shared_name(call, owner))
            if too_few or (len(call.arguments) > len(parameters) and not variadic):
                return None
        self.steps += 1
        doubt = None if owner is None or owner.sure else _OVERLOAD
        bindings = dict(owner.bindings) if owner else {}
        frame = Frame(definition.piece, definition.path[:-1], bindings, owner, definition, {}, call.frame.core, doubt)
        evaluate = self.evaluator(Frame(frame.piece, frame.scope, bindings, owner))
        *scopes, (_, pattern) = parts_of(declarators(definition.node.child_by_field_name("declarator"))[-1])
        lists, left = list(definition.templates), _PRIMARY
        fits: bool | None = True
        if owner and scopes and scopes[-1][1] and lists:
            outer = templates.unbound(lists[:1])
            fits = templates.match(scopes[-1][1], owner.type.arguments, outer, evaluate)
            left, lists = len(outer), lists[1:]
            bindings |= outer
        own = templates.unbound(lists)
        if pattern:
            fits, left = fits and templates.match(pattern, call.types, own, evaluate), 0
        elif lists:
            if len(call.types) > len(own) and b"..." not in (lists[-1].text or b""):
                return None
            own |= dict(zip(own, call.types, strict=False))
        for parameter, argument in zip(parameters, call.arguments or (), strict=False):
            if not self._pass(parameter, argument, own, call, frame, contested or _is_shared_name(call, owner)):
                return None
        if lists and not pattern:
            defaults = templates.bind(lists[-1], call.types, evaluate)
            named = {word for each in parameters for word in (each.text or b"").decode().replace("<", " ").split()}
            own |= {name: value for name, value in defaults.items() if own.get(name) is None and name not in named}
            fits = fits and (None if contested and b"enable_if" in _head(definition) else True)
        bindings |= own
        return frame, fits, left

    def _pass(self, parameter: Node, argument: Node, own: Bindings, call: Call, frame: Frame, check: bool) -> bool:
        """Give an argument to the frame, and deduce what it says of `own`. False if it is of another type."""
        declared = parameter.child_by_field_name("type")
        if declared is None or text(declared) in _SIZES or parameter.type.startswith("variadic"):
            return True
        value = self.value(argument, call.frame)
        if value is None:
            return True
        frame.arguments[declared_name(parameter.child_by_field_name("declarator"))] = value
        if isinstance(value, Object) and value.type:
            evaluate = self.evaluator(Frame(frame.piece, frame.scope, frame.bindings, frame.owner))
            if own:
                templates.unify(declared, value.type, own, evaluate)
            wanted = evaluate(declared, own) if check else None
            if isinstance(wanted, Named) and wanted.settled and value.type.settled:
                return not self._excludes(wanted, value.type)
        return True

    def _excludes(self, wanted: Named, given: Named) -> bool:
        if wanted.name in toolkit.TENSORS or given.name in toolkit.TENSORS:
            elements = same(*(each.arguments[0] if each.arguments else None for each in (wanted, given)))
            return wanted.name != given.name or elements is False
        if wanted.path and given.path and not self.symbols.functions.get(wanted.name):
            return all(each.type.path != wanted.path for own in self.instances(given) for each in self.family(own))
        return False


@lru_cache(maxsize=1 << 12)
def _parameters(definition: Definition) -> list[Node]:
    return [node for node in parameters_of(definition.node) if node.text != b"void"]


def _least(definition: Definition) -> int:
    """How many arguments it needs, unless an earlier declaration has defaults."""
    return sum(node.type == "parameter_declaration" for node in _parameters(definition))


def _head(definition: Definition) -> bytes:
    body = definition.node.child_by_field_name("body") or definition.node
    return definition.piece.code[(*definition.templates, definition.node)[0].start_byte : body.start_byte]


def _is_shared_name(call: Call, owner: Instance | None) -> bool:
    """Whether a function of the toolkit competes for the call."""
    return owner is None and call.name in toolkit.plain_names()


def _is_toolkits(kind: Named) -> bool:
    return kind.settled or kind.name in toolkit.plain_names()
