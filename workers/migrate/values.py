"""What a name or a member of a parameter struct holds at a call, as far as the text of its function shows."""

from collections.abc import Iterator, Sequence

from tree_sitter import Node

from kernelsrc.constants import constant
from kernelsrc.syntax import declarators, walk
from workers.migrate.source import Call, Source, ancestors, field, function_of

LOOPS = ("for_statement", "while_statement", "do_statement", "for_range_loop")
_LISTS = ("argument_list", "initializer_list", "parameter_list")
_MOST_DEPTH = 16


def holds(outer: Node, inner: Node) -> bool:
    return outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte


def names_in(source: Source, node: Node) -> set[str]:
    """Variables, and members with their objects. The names of called functions are left out."""
    named = (each for each in walk(node) if each.type in ("identifier", "field_expression", "type_identifier"))
    return {source.text(each).removeprefix("this->") for each in named if field(each.parent, "function") != each}


def writes_in(source: Source, node: Node) -> Iterator[tuple[str, Node]]:
    """Each assignment and increment, with the text of what it changes."""
    for each in walk(node):
        if each.type in ("assignment_expression", "update_expression"):
            yield source.text(field(each, "left") or field(each, "argument")).removeprefix("this->"), each


def declared_in(source: Source, node: Node) -> Iterator[tuple[str, Node]]:
    """Each variable and parameter, with its declarator."""
    for each in walk(node):
        if each.type in ("declaration", "field_declaration") or each.type.endswith("parameter_declaration"):
            for part in each.children_by_field_name("declarator"):
                yield source.text(declarators(part)[-1]), part


def local(source: Source, name: str, at: Node) -> Node | None:
    """The declarator of the variable or parameter that `name` means there, if its function declares one."""
    function = function_of(at)
    found = [part for each, part in declared_in(source, function) if each == name] if function else []
    scopes = ("compound_statement", "function_definition", *LOOPS)
    for part in reversed(found):
        scope = next(each for each in ancestors(part) if each.type in scopes)
        if part.start_byte < at.start_byte and holds(scope, at):
            return part
    return None


def initialiser(declarator: Node) -> Node | None:
    member = declarator.parent if declarator.parent and declarator.parent.type == "field_declaration" else None
    return field(declarator, "value") or field(member, "default_value")


def number(source: Source, node: Node | None, depth: int = 0) -> int | None:
    """Its value, if that follows from the constants that the file declares once."""

    def look_up(name: str) -> int | None:
        found = [
            part
            for word in source.nodes([name.rpartition("::")[2]])
            for part in (word, word.parent)
            if part
            and field(part.parent, "declarator") == part
            and part.parent
            and part.parent.type != "init_declarator"
        ]
        if len(found) != 1 or depth > _MOST_DEPTH or "const" not in source.text(found[0].parent):
            return None
        return number(source, initialiser(found[0]), depth + 1)

    return constant(node, look_up)


def _given(node: Node | None) -> list[Node] | None:
    """The arguments that a struct is made with. None means that it is a copy of something else."""
    if node is None:
        return []
    if node.type in ("compound_literal_expression", "call_expression"):
        is_made = b"Param" in ((field(node, "type") or field(node, "function") or node).text or b"")
        return _given(field(node, "value") or field(node, "arguments")) if is_made else None
    return node.named_children if node.type in _LISTS else None


class Members:
    """A parameter struct at a call. `order` is that of its constructor's parameters."""

    def __init__(self, call: Call, argument: Node, order: Sequence[str]) -> None:
        self._source, self._at = call.source, call.node
        self.name = self._source.text(argument) if argument.type == "identifier" else None
        declarator = local(self._source, self.name, argument) if self.name else None
        is_variable = (
            declarator is not None and declarator.parent is not None and declarator.parent.type == "declaration"
        )
        made = argument if declarator is None else field(declarator, "value") or field(declarator, "parameters")
        given = _given(made) if is_variable or not self.name else None
        self._is_known = given is not None and len(given) != 1 and not self._is_lent(call)
        self.made = dict(zip(order, given or (), strict=False))
        self._since = declarator.end_byte if declarator else 0

    def _is_lent(self, call: Call) -> bool:
        """Whether another function may have filled it."""
        function = function_of(call.node)
        for node in walk(function) if function and self.name else ():
            if node.type == "argument_list" and node.start_byte < call.node.start_byte and node.parent:
                callee = self._source.text(field(node.parent, "function"))
                lent = {self._source.text(each).lstrip("&") for each in node.named_children}
                if call.name not in callee and self.name in lent:
                    return True
        return False

    def assignments(self, member: str) -> list[Node]:
        """Those that can come before the call."""
        function = function_of(self._at)
        loops = [each for each in ancestors(self._at) if each.type in LOOPS and each.start_byte > self._since]
        end = loops[-1].end_byte if loops else self._at.start_byte
        written = writes_in(self._source, function) if function and self.name else ()
        return [
            node for name, node in written if name == f"{self.name}.{member}" and self._since < node.start_byte < end
        ]

    def value(self, member: str) -> Node | None:
        """None if that depends on the way to the call, or if it is the default."""
        if not (assigned := self.assignments(member)):
            return self.made.get(member) if self._is_known else None
        last = assigned[-1]
        block = last.parent.parent if last.parent else None
        is_certain = block is not None and block.type == "compound_statement" and holds(block, self._at)
        is_plain = self._source.text(field(last, "operator")) == "=" and last.start_byte < self._at.start_byte
        return field(last, "right") if is_certain and is_plain else None

    def number(self, member: str) -> int | None:
        """Members default to zero."""
        if self._is_known and member not in self.made and not self.assignments(member):
            return 0
        return number(self._source, self.value(member))
