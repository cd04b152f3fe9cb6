"""How a kernel's threads reach global memory, as far as its syntax tree tells. It serves advice, not a verdict."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from kernelsrc.syntax import declarators, text, walk
from workers.translate.program import WORD, Function

_LANE = re.compile(r"threadIdx\s*\.\s*x|.*\bthread_rank\s*\(\s*\)")
_PACK = re.compile(r"[1-8]|16|.*::size|\w*(?i:pack|vec|unroll|per_?thread)\w*")
_WRAPPERS = ("parenthesized_expression", "cast_expression", "pointer_expression", "subscript_argument_list")


@dataclass(frozen=True)
class Access:
    """With `is_dense`, neighbouring threads or turns of a loop reach neighbouring elements."""

    tensor: str
    is_dense: bool
    is_indexed: bool
    is_store: bool


def _inner(node: Node) -> Node:
    while True:
        is_cast = node.type == "call_expression" and "_cast" in text(node.child_by_field_name("function"))
        if not (is_cast or node.type in (*_WRAPPERS, "argument_list")) or not node.named_children:
            return node
        node = node.named_children[-1]


def _sides(node: Node) -> tuple[Node, str, Node] | None:
    left, operator, right = (node.child_by_field_name(each) for each in ("left", "operator", "right"))
    return (left, text(operator), right) if left and right else None


@dataclass(frozen=True)
class Accesses:
    """`tensors` are the kernel's pointer parameters."""

    kernel: Function
    tensors: Collection[str]

    @cached_property
    def nodes(self) -> list[Node]:
        return list(walk(self.kernel.body)) if self.kernel.body else []

    @cached_property
    def _values(self) -> dict[str, list[Node]]:
        """All that each variable is given."""
        values: dict[str, list[Node]] = {}
        for node in self.nodes:
            if node.type == "init_declarator" and (value := node.child_by_field_name("value")):
                values.setdefault(text(declarators(node)[-1]), []).append(value)
            elif node.type == "assignment_expression" and (sides := _sides(node)):
                values.setdefault(text(sides[0]), []).append(sides[2])
        return values

    @cached_property
    def _counters(self) -> set[str]:
        updates = (text(node.child_by_field_name("update")) for node in self.nodes if node.type == "for_statement")
        return {WORD.findall(each)[0] for each in updates if re.search(r"\w\s*(\+\+|\+=\s*[1248]$)|\+\+\w", each)}

    def _through(self, node: Node, seen: frozenset[str]) -> Iterator[tuple[Node, frozenset[str]]]:
        name = text(node)
        if node.type == "identifier" and name not in seen and len(seen) < 8:
            yield from ((value, seen | {name}) for value in self._values.get(name, ())[:3])

    def tensor_of(self, node: Node, seen: frozenset[str] = frozenset()) -> str | None:
        """The parameter into which an address points."""
        is_address = "&" in text(node).partition("[")[0]
        node = _inner(node)
        if node.type == "subscript_expression" and is_address:
            return self.tensor_of(node.named_children[0], seen)
        if node.type == "binary_expression" and (sides := _sides(node)):
            return self.tensor_of(sides[0], seen) if sides[1] in "+-" else None
        if node.type == "identifier" and text(node) in self.tensors:
            return text(node)
        return next(filter(None, (self.tensor_of(*each) for each in self._through(node, seen))), None)

    def _is_dense(self, node: Node, seen: frozenset[str] = frozenset()) -> bool:
        node = _inner(node)
        if _LANE.fullmatch(text(node)) or text(node) in self._counters:
            return True
        if node.type == "subscript_expression" and node.parent and text(node.parent).startswith("&"):
            return any(self._is_dense(each, seen) for each in node.named_children)
        if node.type == "binary_expression" and (sides := _sides(node)):
            left, operator, right = sides
            if operator == "*":
                pairs = ((left, right), (right, left))
                return any(_PACK.fullmatch(text(_inner(one))) and self._is_dense(other, seen) for one, other in pairs)
            if operator in ("+", "-", "%", "&"):
                return self._is_dense(left, seen) or (operator == "+" and self._is_dense(right, seen))
        return any(self._is_dense(*each) for each in self._through(node, seen))

    def _reads(self, node: Node, loaded: Collection[str]) -> bool:
        for each in walk(node):
            is_read = each.type == "subscript_expression" and not (each.parent and text(each.parent).startswith("&"))
            if (is_read and self.tensor_of(each.named_children[0])) or (
                each.type == "identifier" and text(each) in loaded
            ):
                return True
        return False

    @cached_property
    def _loaded(self) -> set[str]:
        loaded: set[str] = set()
        while new := {
            name
            for name, values in self._values.items()
            if name not in loaded and any(self._reads(value, loaded) for value in values)
        }:
            loaded |= new
        return loaded

    def is_loaded(self, node: Node) -> bool:
        """Whether its value depends on a tensor's data."""
        return self._reads(node, self._loaded)

    def _is_address(self, node: Node) -> bool:
        """One that is worked out, here or where its variable is given its value."""
        return bool(_sides(inner := _inner(node))) or (inner.type == "identifier" and text(inner) in self._values)

    def __iter__(self) -> Iterator[Access]:
        for node in self.nodes:
            parent = node.parent
            if node.type == "subscript_expression":
                parts = node.named_children
            elif parent and parent.type in ("argument_list", "pointer_expression") and self._is_address(node):
                parts = [node]
            else:
                continue
            if parent and (tensor := self.tensor_of(parts[0])):
                is_assigned = parent.type == "assignment_expression" and parent.child_by_field_name("left") == node
                yield Access(tensor, any(map(self._is_dense, parts)), any(map(self.is_loaded, parts)), is_assigned)
