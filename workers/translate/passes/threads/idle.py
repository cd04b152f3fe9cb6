"""Makes one statement safe for idle threads: those that have left in the original, and only follow the barriers."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from kernelsrc.syntax import declarators, name_of, text
from workers.translate.passes.threads.device import VOTES
from workers.translate.passes.threads.effects import Effects
from workers.translate.passes.threads.flow import Flow
from workers.translate.passes.threads.nodes import (
    ancestors,
    arguments,
    bare,
    callee,
    field,
    is_cast,
    operand,
    operator,
    receiver,
    root_of,
)
from workers.translate.passes.threads.splices import Splices

Change = tuple[int, str]
_SUMS = ("Sum", "InclusiveSum", "ExclusiveSum")
_BUILT_IN = ("primitive_type", "sized_type_specifier")
_LISTS = ("initializer_list", "argument_list", "parameter_list")


class Unsound(Exception):
    """The function cannot be rewritten. `reason` completes "because ..."."""

    def __init__(self, node: Node, reason: str) -> None:
        self.node, self.reason = node, reason


class Idle:
    """`flagged` gathers the calls whose callee must take the caller's flag."""

    def __init__(self, flow: Flow, splices: Splices, closed: dict[str, str]) -> None:
        self.flow, self.scope, self.splices, self.closed = flow, flow.scope, splices, closed
        self.effects = Effects(flow.device, flow.scope, flow.meetings)
        self.flagged: list[Node] = []

    def _or_zero(self, node: Node, flag: str) -> list[Change]:
        if self.effects.is_harmless(node):
            return []
        if node.type in _LISTS:
            return [change for each in node.named_children for change in self._or_zero(each, flag)]
        code = " ".join(self.splices.text(node).split())
        if re.search(r"coalesced_threads|_partition|//|\]\s*\(.*\{", code):
            raise Unsound(node, "an idle thread has no value to put in this one's place")
        return _around(node, f"{flag} ? ", f" : A5Port::ValueOf<decltype({code})>{{}}")

    def _constructors(self, declaration: Node) -> list[tuple[list[Node], str]]:
        name = name_of(field(declaration, "type")).rpartition("::")[2]
        found = (each for each in self.scope.program.functions if each.name == name)
        return [(each.parameters.named_children, text(each.node).partition(")")[2]) for each in found]

    def _initialiser(self, declaration: Node, declarator: Node, flag: str) -> list[Change]:
        shape, kind = {each.type for each in declarators(declarator)}, field(declaration, "type")
        value = field(declarator, "value") or field(declarator, "parameters")
        is_object = shape.isdisjoint(("pointer_declarator", "reference_declarator"))
        made = self._constructors(declaration) if is_object else []
        count = 0 if value is None or value.type not in _LISTS else value.named_child_count
        if any(len(taken) == count and re.search(r"\[|->|[(=]\s*\*", body) for taken, body in made):
            raise Unsound(declaration, "this constructor may touch memory")
        if value is None or self.effects.is_harmless(value):
            return []
        if "reference_declarator" in shape:
            if self.effects.has_harmless_address(value, value.start_byte):
                return []
            if not text(declaration).startswith("const") or "auto" not in text(kind):
                raise Unsound(declaration, "this reference is bound by way of memory")
        if made and value.type not in _LISTS and all(taken and "=" not in text(taken[0]) for taken, _ in made):
            raise Unsound(declaration, "this type has no default constructor")
        if "pointer_declarator" in shape and value.type not in _LISTS:
            # A call may make an object that only converts to a pointer.
            if value.type == "call_expression" and not is_cast(value) and "auto" not in text(kind):
                own = text(declarators(declarator)[-1])
                return _around(value, f"{flag} ? static_cast<decltype({own})>(", ") : nullptr")
            return _around(value, f"{flag} ? ", " : nullptr")
        if (
            kind is None
            or value.type in _LISTS
            or kind.type == "placeholder_type_specifier"
            or "coalesced" in text(kind)
        ):
            return self._or_zero(value, flag)
        return self._as_type(value, kind, flag)

    def _as_type(self, value: Node, kind: Node, flag: str) -> list[Change]:
        name = text(kind).removeprefix("struct ")
        zero = "0" if kind.type in _BUILT_IN else f"{name}{{}}"
        if self._has_type(value, name) or (kind.type in _BUILT_IN and self._is_built_in(value)):
            return _around(value, f"{flag} ? ", f" : {zero}")
        return _around(value, f"{flag} ? static_cast<{name}>(", f") : {zero}")

    def _has_type(self, value: Node, name: str) -> bool:
        if value.type == "cast_expression":
            return text(field(value, "type")) == name
        variable = self.scope.holder(value, value.start_byte) or self.scope.named(root_of(value))
        is_element = value.type == "subscript_expression" and field(value, "argument") == root_of(value)
        return is_element and variable is not None and text(field(variable.declaration, "type")) == name

    def _is_built_in(self, value: Node) -> bool:
        """A choice between a half and 0 would be ambiguous."""
        if value.type in ("binary_expression", "unary_expression", "parenthesized_expression"):
            return all(map(self._is_built_in, value.named_children))
        variable = self.scope.named(root_of(value)) if value.type != "field_expression" else None
        kind = field(value, "type") or (field(variable.declaration, "type") if variable else None)
        return value.type == "number_literal" or (kind is not None and kind.type in _BUILT_IN)

    def _changes(self, declaration: Node, flag: str) -> Iterator[Change]:
        if declaration.type == "declaration" and not re.search(r"\b(constexpr|static|__shared__)\b", text(declaration)):
            for declarator in declaration.children_by_field_name("declarator"):
                yield from self._initialiser(declaration, declarator, flag)

    def is_harmless_declaration(self, statement: Node) -> bool:
        try:
            return is_declaration(statement) and not list(self._changes(statement, ""))
        except Unsound:
            return False

    def declare(self, declaration: Node, flag: str) -> None:
        """Keeps its names in scope for all, and its loads for the active."""
        self.apply(list(self._changes(declaration, flag)))

    def apply(self, changes: list[Change]) -> None:
        for start, code in changes:
            self.splices.insert(start, code)

    def joined(self, call: Node, flag: str, *, is_final: bool) -> list[Change]:
        """The insertions with which idle threads make a call too. With `is_final`, they never become active again."""
        name, given, device = callee(call), arguments(call), self.flow.device
        for outer in ancestors(call, self.scope.body):
            is_choice = outer.type == "conditional_expression" or operator(outer) in ("&&", "||")
            if outer.type == "lambda_expression" or (is_choice and call.start_byte >= outer.named_children[0].end_byte):
                raise Unsound(call, "this barrier is inside a lambda or a conditional expression")
        for each in given:
            if self.flow.meetings_in(each) and (name in VOTES or not self.effects.is_harmless(each)):
                raise Unsound(call, "one barrier is an argument of another")
        if name in VOTES and given:
            opening, closing = operand("\0", given[0]).split("\0")
            return _around(given[0], (f"!{flag} || " if name.endswith("and") else f"{flag} && ") + opening, closing)
        if device.is_barrier(self.scope, call):
            return []
        if device.is_collective(self.scope, call):
            return self._collective(call, flag, is_final=is_final)
        return self._flagged(call, flag)

    def _collective(self, call: Node, flag: str, *, is_final: bool) -> list[Change]:
        name, given = callee(call), arguments(call)
        items = self.scope.named(given[0]) if given else None
        outputs = [self.scope.named(each) for each in given[1:]] if "clusive" in name else []
        is_neutral = name in _SUMS or (name == "Reduce" and len(given) == 3)
        if not given or not is_neutral or (items and items.is_array):
            raise Unsound(call, "an idle thread has no neutral value to give this collective")
        if not all(each and not each.is_memory and is_final for each in outputs):
            raise Unsound(call, "this collective would write an idle thread's result")
        if not outputs and not all(
            replace(self.effects, allows=lambda each: not each.writes).is_harmless(each) for each in given[1:]
        ):
            raise Unsound(call, "an idle thread does not know this collective's count")
        code = " ".join(self.splices.text(given[0]).split())
        return _around(given[0], f"{flag} ? ", f" : A5Port::ValueOf<decltype({code})>{{}}")

    def _flagged(self, call: Node, flag: str) -> list[Change]:
        name, given, owner = callee(call), arguments(call), receiver(call)
        if name in self.closed or name not in self.flow.device.waiting:
            raise Unsound(call, self.closed.get(name, "this barrier is inside a lambda"))
        if owner and not self.effects.has_harmless_address(bare(owner), owner.start_byte):
            raise Unsound(call, "this object is found by way of memory")
        lists = [each.parameters.named_children for each in self.scope.program.functions if each.name == name]
        changes = []
        for index, each in enumerate(given):
            is_lent = all("&" in text(taken[index]) for taken in lists if index < len(taken))
            if is_lent and self.effects.has_harmless_address(each, each.start_byte):
                continue
            if self.scope.is_output(name, index):
                raise Unsound(each, "this reference is bound by way of memory")
            kinds = [field(taken[index], "type") for taken in lists if index < len(taken)]
            is_number = all(re.fullmatch(r"[\w\s]+(=.*)?", text(taken[index])) for taken in lists if index < len(taken))
            kind = kinds[0] if is_number and len(set(map(text, kinds))) == 1 else None
            if kind and kind.type in _BUILT_IN and not self.effects.is_harmless(each):
                changes += self._as_type(each, kind, flag)
            else:
                changes += self._or_zero(each, flag)
        rests = ([text(field(each, "default_value")) for each in taken[len(given) :]] for taken in lists)
        omitted = max((rest for rest in rests if all(rest)), key=len, default=[])
        if omitted and len({len(taken) for taken in lists}) > 1:
            raise Unsound(call, f"`{name}` has both overloads and default arguments")
        self.flagged.append(call)
        return [*changes, (call.end_byte - 1, ", " * bool(given) + ", ".join([*omitted, flag]))]


def _around(node: Node, opening: str, closing: str) -> list[Change]:
    return [(node.start_byte, opening), (node.end_byte, closing)]


def is_declaration(statement: Node) -> bool:
    return not statement.type.endswith(("_statement", "_loop", "function_definition", "ERROR"))
