"""The value of an expression, and whether a place in a function can run. Nothing is computed until it is asked for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from tree_sitter import Node

from kernelsrc.constants import BINARY, UNARY, small_integer
from kernelsrc.device import toolkit
from kernelsrc.device.calls import Call, Calls
from kernelsrc.device.declared import Entry, declared_name, parts_of
from kernelsrc.device.guards import Guard, Guards
from kernelsrc.device.symbols import Symbols
from kernelsrc.device.values import Core, Frame, Memory, Named, Object, Running, Value, agreed, same
from kernelsrc.pieces import Definition, Piece
from kernelsrc.shield import words
from kernelsrc.syntax import text

MAX_DEPTH = 60
MAX_OVERLOADS = 4

NAMES = (
    *("identifier", "type_identifier", "field_identifier", "namespace_identifier", "qualified_identifier"),
    *("template_type", "template_function", "dependent_type", "dependent_name"),
)
_WRAPPERS = ("parenthesized_expression", "condition_clause", "decltype")
_READS = ("condition_clause", "binary_expression", "unary_expression", "conditional_expression", "for_statement")
_LISTS = ("argument_list", "initializer_list", "parameter_list")
# The vendor's ASCEND_IS_AIC and its kin, as the dialect's blanking respells them.
_CORES: dict[str, Core] = {"AIC": "cube", "NOT_AIV": "cube", "AIV": "vector", "NOT_AIC": "vector"}
_CORE_TESTS = {
    f"{prefix}_{test}": core for prefix in ("ASCEND", "ASC", "ASCEND_IS", "ASC_IS") for test, core in _CORES.items()
}
_CLASSES = ("TBuf", "TPipe", "LocalMemAllocator", "Hccl", *toolkit.TENSORS)
_OTHER: dict[Core, Core] = {"cube": "vector", "vector": "cube"}


class Evaluator(Calls):
    """`visited` holds the frames in which each function is known to run, and `read` the pieces that were asked."""

    def __init__(self, symbols: Symbols, guards: Guards) -> None:
        super().__init__(symbols)
        self.guards = guards
        self.visited: dict[Definition, list[Frame]] = defaultdict(list)
        self._results: dict[object, Value] = {}
        self.read: set[Piece] = set()
        self._depth = 0

    def value(self, node: Node | None, frame: Frame) -> Value:
        if node is None or self._depth > MAX_DEPTH:
            return None
        if node.id not in frame.known:
            frame.known[node.id] = None
            self._depth += 1
            self.steps += 1
            self.read.add(frame.piece)
            try:
                frame.known[node.id] = self._compute(node, frame)
            finally:
                self._depth -= 1
        return frame.known[node.id]

    def runs(self, guards: Sequence[Guard], frame: Frame) -> Running | None:
        """None if a place with these guards never runs."""
        core, doubt = frame.core, frame.doubt
        for condition, outcome in guards:
            if condition is None:
                return None
            if tested := _core_test(condition):
                needed = tested if outcome else _OTHER[tested]
                if core not in (None, needed):
                    return None
                core = needed
            elif isinstance(value := self.value(condition, frame), int) and bool(value) != outcome:
                return None
            elif flag := toolkit.build_flag(value):
                doubt = doubt or f"the build's {flag.name} leads here"
        return Running(core, doubt)

    def live(self, name: str, frame: Frame) -> Iterator[list[Node]]:
        """The path to each mention of `name` that can run."""
        if definition := frame.definition:
            for path in self.symbols.declarations.mentions(definition, name):
                if self.runs(self.guards.along(definition, path), frame):
                    yield path

    def receiver(self, field: Node, frame: Frame) -> Value:
        return self.value(field.child_by_field_name("argument"), frame)

    def _compute(self, node: Node, frame: Frame) -> Value:
        kind, part = node.type, node.child_by_field_name
        if kind in NAMES:
            parts = parts_of(node)
            if core := _CORE_TESTS.get(parts[0][0]):
                return None if frame.core is None else frame.core == core
            return self.name(parts, node.start_byte, frame)
        match kind:
            case "number_literal":
                return small_integer(text(node))
            case "true" | "false":
                return kind == "true"
            case "primitive_type" | "sized_type_specifier":
                return self.name([("".join(text(node).split()), None)], node.start_byte, frame)
            case "type_descriptor" | "parameter_declaration":
                return self.value(part("type"), frame)
            case "struct_specifier" | "class_specifier":
                return self.value(part("name"), frame)
            case _ if kind in _WRAPPERS and node.named_child_count:
                inner = self.value(node.named_children[-1], frame)
                return inner if kind != "decltype" else inner.type if isinstance(inner, Object) else None
            case "this":
                return Object(frame.owner.type) if frame.owner else None
            case "pointer_expression":
                return found if isinstance(found := self.value(part("argument"), frame), Object) else None
            case "unary_expression":
                operand, sign = self.value(part("argument"), frame), node.children[0].type
                return (
                    UNARY[sign](operand) if isinstance(operand, int) and sign in UNARY else toolkit.build_flag(operand)
                )
            case "binary_expression":
                return self._binary(node.children[1].type, part("left"), part("right"), frame)
            case "conditional_expression":
                condition, arms = self.value(part("condition"), frame), (part("alternative"), part("consequence"))
                taken = [arms[bool(condition)]] if isinstance(condition, int) else arms
                return agreed([self.value(arm, frame) for arm in taken])
            case "sizeof_expression":
                measured = self.value(part("type") or part("value"), frame)
                return (
                    toolkit.SIZES.get(measured.name) if isinstance(measured, Named) and "*" not in text(node) else None
                )
            case "cast_expression":
                return self._cast(node, self.value(part("type"), frame), part("value"), frame)
            case "compound_literal_expression":
                return self._construct(self.value(part("type"), frame), part("value"), frame)
            case "call_expression":
                return self._call(node, frame)
            case "field_expression":
                return self._field(node, frame, None)
            case "subscript_expression":
                return self._element(node, frame)
            case "for_statement":
                return self._first_round(node, frame)
        return None

    def _binary(self, sign: str, first: Node | None, second: Node | None, frame: Frame) -> Value:
        left = self.value(first, frame)
        if sign in ("&&", "||"):
            decisive = sign == "||"
            if isinstance(left, int) and bool(left) == decisive:
                return decisive
            if isinstance(right := self.value(second, frame), int) and bool(right) == decisive:
                return decisive
            if flag := toolkit.build_flag(left) or toolkit.build_flag(right):
                return flag
        if left is None or isinstance(left, Object):
            return left if left and sign == "+" else None
        right = self.value(second, frame)
        if flag := toolkit.build_flag(left) or toolkit.build_flag(right):
            return flag  # What depends on a flag stands for it.
        if sign in ("==", "!="):
            return None if (equal := same(left, right)) is None else equal == (sign == "==")
        return (
            BINARY[sign](left, right) if isinstance(left, int) and isinstance(right, int) and sign in BINARY else None
        )

    def _first_round(self, loop: Node, frame: Frame) -> Value:
        """The condition of a `for` loop, as it stands before the first round."""
        condition, start = loop.child_by_field_name("condition"), loop.child_by_field_name("initializer")
        counter = start.child_by_field_name("declarator") if start else None
        if condition and counter and condition.type == "binary_expression":
            left, sign, right = condition.children
            if text(left) == declared_name(counter) and sign.type in BINARY:
                first, limit = self.value(counter.child_by_field_name("value"), frame), self.value(right, frame)
                return BINARY[sign.type](first, limit) if isinstance(first, int) and isinstance(limit, int) else None
        return self.value(condition, frame)

    def _cast(self, node: Node, kind: Value, operand: Node | None, frame: Frame) -> Value:
        spelled = frame.piece.code[node.start_byte : operand.start_byte if operand else node.end_byte]
        if memory := _address_space(spelled):
            return Object(None, memory)
        if isinstance(kind, Named) and kind.path:
            return Object(kind)
        value = self.value(operand, frame)
        if isinstance(value, int) and isinstance(kind, Named) and kind.name == "bool":
            return bool(value)
        # A narrow type would wrap it.
        size = toolkit.SIZES.get(kind.name, 4) if isinstance(kind, Named) else 4
        return None if isinstance(value, int) and not 0 <= value < 1 << (8 * size - 1) else value

    def _construct(self, kind: Value, listed: Node | None, frame: Frame) -> Value:
        if not isinstance(kind, Named):
            return None
        first = listed.named_children[:1] if listed and kind.name == "LocalTensor" else []
        return toolkit.made(kind, [self.value(node, frame) for node in first])

    def _call(self, node: Node, frame: Frame) -> Value:
        callee, listed = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        if callee is None or listed is None:
            return None
        arguments = listed.named_children
        field = callee.child_by_field_name("field")
        name, written = parts_of(field or callee)[-1]
        if name in toolkit.CASTS or (name in toolkit.SIZES and not field):
            kind = self.values(written, frame)[:1] if written else (self.value(callee, frame),)
            return self._cast(node, kind[0], arguments[0], frame) if arguments and kind else None
        if name in ("likely", "unlikely", "move", "forward", "__builtin_expect") and arguments:
            return self.value(arguments[0], frame)
        if own := self.symbols.functions.get(name):
            if not any(map(_may_be_known, own)) and name not in toolkit.plain_names():
                return None
            is_on_types = not field and any(isinstance(self.value(each, frame), Object) for each in arguments[:1])
            if (is_on_types or len(own) > MAX_OVERLOADS) and not any(b"LocalTensor" in each.words for each in own):
                return None
        if own and (callees := self.callees(callee, arguments, frame, guess=False)):
            return agreed([self._result(each) for each in callees])
        if field:
            receiver = self.receiver(callee, frame)
            return toolkit.method(receiver, name, self.values(written, frame)) if isinstance(receiver, Object) else None
        made = self.value(callee, frame)
        if isinstance(made, Named) and (made.path or made.name in toolkit.TENSORS or "Param" in made.name):
            return self._construct(made, listed, frame)
        if isinstance(made, Object) and made.memory:
            return made  # A tensor's () is its [].
        return toolkit.called(name, self.values(written, frame))

    def _result(self, frame: Frame) -> Value:
        if (key := frame.key) not in self._results and frame.definition:
            self._results[key] = None
            declared = self.value(frame.definition.node.child_by_field_name("type"), frame)
            is_object = isinstance(declared, Named) and (declared.path or declared.name in toolkit.TENSORS)
            if _may_be_known(frame.definition):
                returns = (path for path in self.live("return", frame) if not _in_lambda(path))
                given = agreed([self.value(next(iter(path[-2].named_children), None), frame) for path in returns])
                self._results[key] = _as(declared, given) if is_object else given
        return self._results.get(key)

    def _field(self, node: Node, frame: Frame, index: int | None) -> Value:
        receiver, name = self.receiver(node, frame), text(node.child_by_field_name("field"))
        if not isinstance(receiver, Object) or not receiver.type:
            return None
        value = self.member(receiver.type, name, (), index)[1]
        if isinstance(value, Object) and _is_local_tensor(value.type) and node.children[0].type != "this":
            # The object's user may have set the member, and not its class.
            here = self._assigned(name, frame, index)
            return _as(value.type, agreed([*here, *[value] * bool(value.memory)])) if here else value
        return value

    def _element(self, node: Node, frame: Frame) -> Value:
        array, listed = node.child_by_field_name("argument"), node.child_by_field_name("indices")
        whole = self.value(array, frame)
        if not isinstance(whole, Object):
            return None
        if whole.memory is None and _is_local_tensor(whole.type) and array and listed:
            index = self.value(listed.named_child(0), frame) if listed.named_child_count else None
            if isinstance(index, int) and array.type == "identifier":
                return self.name(parts_of(array), array.start_byte, frame, index)
            if isinstance(index, int) and array.type == "field_expression":
                return self._field(array, frame, index)
        return whole

    # Variables

    def variable(self, entry: Entry, frame: Frame, index: int | None = None) -> Value:
        if (key := (entry, frame, index)) not in self._results:
            self._results[key] = None
            self._results[key] = self._variable(entry, frame, index)
        return self._results[key]

    def _variable(self, entry: Entry, frame: Frame, index: int | None) -> Value:
        name, head = declared_name(entry.part), entry.head
        specifiers, given = words(head), entry.initialiser
        if memory := _address_space(head):
            declared = self.value(entry.node.child_by_field_name("type"), frame)
            return Object(declared if isinstance(declared, Named) and declared.path else None, memory)
        kind = self.value(entry.node.child_by_field_name("type"), frame)
        passed = frame.arguments.get(name) if entry.kind == "parameter" else None
        sole = given.named_child(0) if given and given.type in _LISTS and given.named_child_count == 1 else given
        is_class = isinstance(kind, Named) and (
            kind.path or kind.arguments or kind.name in _CLASSES or "Param" in kind.name
        )
        if not is_class or not isinstance(kind, Named):
            fixed = not specifiers.isdisjoint((b"const", b"constexpr")) and b"volatile" not in specifiers
            if entry.node.type == "field_declaration" and b"static" not in specifiers:
                return None  # A constructor may give it another value.
            local = frame.definition is not None and not entry.scope and b"volatile" not in specifiers
            plain = fixed or (local and (passed is not None or (sole is not None and sole.named_child_count == 0)))
            if isinstance(kind, Named) and kind.name in toolkit.SIZES and not plain:
                return None
            value = passed if entry.kind == "parameter" else self.value(sole, frame)
            if not isinstance(value, Object):
                is_array = entry.part is not None and b"[" in (entry.part.text or b"").partition(b"=")[0]
                return value if not is_array and (fixed or (local and self._is_only_read(name, frame))) else None
            if not _is_local_tensor(value.type):
                return value
            return _as(value.type, agreed([value, *self._assigned(name, frame, index, entry)]))
        if not _is_local_tensor(kind):
            return toolkit.made(kind, [])
        sources: list[Value] = [passed] if entry.kind == "parameter" else []
        if given and given.type in _LISTS and entry.part and b"[" in (entry.part.text or b"").partition(b"=")[0][:80]:
            sources += self.values(given, frame)
        elif given and given.named_child_count + (given.type not in _LISTS):
            sources.append(self._construct(kind, given, frame) if given.type in _LISTS else self.value(given, frame))
        for each in self._writers(entry, name, frame):
            sources += self._assigned(name, each, index, entry)
        return _as(kind, agreed(sources))

    def _writers(self, entry: Entry, name: str, frame: Frame) -> list[Frame]:
        """The frames that may assign to a variable: its own, or for a member those of its class's methods."""
        if entry.node.type != "field_declaration" or not frame.owner:
            return [frame]
        found, word, owner = [], name.encode(), frame.owner
        for definition in self.symbols.definitions:
            if word in definition.words and self.symbols.is_method(definition):
                seen = [
                    each for each in self.visited.get(definition, ()) if each.owner and owner in self.family(each.owner)
                ]
                if not seen and definition in self.definitions_in(owner, definition.name):
                    seen = self.frames_of(definition, Call(frame, definition.name), owner)
                found += seen
        return found

    def _assigned(self, name: str, frame: Frame, index: int | None, entry: Entry | None = None) -> list[Value]:
        """What a function puts into the tensor `name`, or into its element `index`."""
        found: list[Value] = []
        if not (definition := frame.definition):
            return found
        for path in self.symbols.declarations.mentions(definition, name):
            local = self.symbols.declarations.local(definition, name, path[-1].start_byte)
            is_member = path[-1].type == "field_identifier"
            if entry and (entry.node.type != "field_declaration" if is_member else local not in (None, entry)):
                continue
            source = self._written(path, frame, index)
            if source is not None and self.runs(self.guards.along(definition, path), frame):
                found += source
        return found

    def _written(self, path: Sequence[Node], frame: Frame, index: int | None) -> list[Value] | None:
        at, member = len(path) - 2, ""
        if path[at].type == "field_initializer":
            given = path[at].named_children[-1]
            return [self._construct(Named("LocalTensor"), given, frame)] if given.named_child_count else None
        at -= path[-1].type == "field_identifier"
        while path[at].type in ("subscript_expression", "field_expression") and path[at].children[0] == path[at + 1]:
            if listed := path[at].child_by_field_name("indices"):
                written = self.values(listed, frame)[:1] if index is not None and not member else ()
                if written and isinstance(written[0], int) and written[0] != index:
                    return None
            member = text(path[at].child_by_field_name("field")) or member
            at -= 1
        user = path[at]
        if user.type == "assignment_expression" and user.children[0] == path[at + 1] and member in ("", "logicPos"):
            value = self.value(user.child_by_field_name("right"), frame)
            if member:
                return [Object(None, toolkit.memory_named(value))]
            # `x = x[n]` leaves it where it was.
            return None if text(user.children[2]).partition("[")[0] == text(path[-1]) else [value]
        if user.type == "argument_list" and (callee := path[at - 1].child_by_field_name("function")) and not member:
            field = callee.child_by_field_name("field")
            if field and parts_of(field)[-1][0] in ("AllocTensor", "DeQue"):
                return [Object(None, toolkit.memory_named(self.receiver(callee, frame)))]
        return None

    def _is_only_read(self, name: str, frame: Frame) -> bool:
        assert frame.definition
        uses = self.symbols.declarations.mentions(frame.definition, name)[1:]
        return all(
            next(n for n in reversed(path[:-1]) if n.type != "parenthesized_expression").type in _READS for path in uses
        )


def _as(kind: Value, value: Value) -> Object:
    """A value as an object of its declared type."""
    made = toolkit.made(kind, []) if isinstance(kind, Named) else Object()
    return Object(made.type, made.memory or (value.memory if isinstance(value, Object) else None))


@lru_cache(maxsize=1 << 12)
def _may_be_known(definition: Definition) -> bool:
    """Whether a function's result is worth working out: it is no number, or it may be a constant."""
    result = text(definition.node.child_by_field_name("type"))
    is_number = result in toolkit.SIZES or result in ("int", "size_t", "void")
    return not is_number or result == "bool" or b"constexpr" in definition.words


def _is_local_tensor(kind: Value) -> bool:
    return isinstance(kind, Named) and kind.name == "LocalTensor" and not kind.path


def _address_space(code: bytes) -> Memory | None:
    return next((memory for word, memory in toolkit.ADDRESS_SPACES.items() if word in code), None)


def _in_lambda(path: Sequence[Node]) -> bool:
    return any(node.type == "lambda_expression" for node in path)


@lru_cache(maxsize=1 << 12)
def _core_test(condition: Node) -> Core | None:
    spelled = condition.text or b""
    if len(spelled) > 60 or b"AI" not in spelled:
        return None
    test = b"".join(spelled.split()).strip(b"()").decode().replace("AscendC::", "")
    return _CORE_TESTS.get(test.replace("g_coreType==", "ASCEND_").replace("g_coreType!=", "ASCEND_NOT_"))
