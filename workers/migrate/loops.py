"""A counted loop, and how far an expression moves in each of its rounds."""

import re
from functools import cached_property

from tree_sitter import Node

from kernelsrc.syntax import name_of, walk
from workers.migrate.source import Source, field
from workers.migrate.values import declared_in, holds, initialiser, names_in, writes_in

_ATOM = re.compile(r"[\w:.]+(\([^()]*\))?|\([^()]*\)")


class NotShown(Exception):
    """Says what about the code keeps a rewrite from being sure."""


def enclosed(text: str) -> str:
    return text if _ATOM.fullmatch(text) else f"({text})"


def _times(left: str, right: str) -> str:
    if "0" in (left, right) or "1" in (left, right):
        return "0" if "0" in (left, right) else right if left == "1" else left
    return f"{enclosed(left) if re.search('[-+?<]', left) else left} * {enclosed(right)}"


def _plus(left: str, sign: str, right: str) -> str:
    return left if right == "0" else right if (left, sign) == ("0", "+") else f"{left} {sign} {enclosed(right)}"


class CountedLoop:
    """`for (T i = start; i < limit; i += step)`, whose head does not change as it runs. Raises NotShown."""

    def __init__(self, source: Source, node: Node) -> None:
        self._source, self.node = source, node
        condition = field(node, "condition")
        self.counter = source.text(field(condition, "left"))
        head = field(node, "initializer")
        starts = {name: initialiser(part) for name, part in declared_in(source, head)} if head else {}
        starts |= {name: field(each, "right") for name, each in writes_in(source, head)} if head else {}
        sign, limit = source.text(field(condition, "operator")), field(condition, "right")
        start, step = starts.get(self.counter), self._steps.get(self.counter)
        if node.type != "for_statement" or sign not in ("<", "<=", "!=") or not (start and limit and step):
            raise NotShown("its loop does not count up from a start to a limit")
        if self.moves(limit) or self.moves(start):
            raise NotShown("its loop's limit changes as it runs")
        self.start = source.text(start)
        span = _plus(_plus(source.text(limit), "-", self.start), "+", "1" if sign == "<=" else "0")
        self.count = span if step == "1" else f"({span} + {enclosed(step)} - 1) / {enclosed(step)}"

    @cached_property
    def _writes(self) -> list[tuple[str, Node]]:
        parts = filter(None, (field(self.node, "body"), field(self.node, "update")))
        return [write for part in parts for write in writes_in(self._source, part)]

    @cached_property
    def _declared(self) -> dict[str, Node | None]:
        body = field(self.node, "body") or self.node
        return {name: initialiser(part) or field(part, "parameters") for name, part in declared_in(self._source, body)}

    @cached_property
    def moving(self) -> set[str]:
        """The variables and members that may differ from one round to the next."""
        text = self._source.text
        moving = {name for name, node in self._writes if text(field(node, "operator")) != "="}
        given = [(name, field(node, "right")) for name, node in self._writes] + list(self._declared.items())
        sources = [(name, names_in(self._source, value)) for name, value in given if value]
        moving |= {name for name, used in sources if name in used}
        while more := {name for name, used in sources if name not in moving and used & moving}:
            moving |= more
        return moving

    def moves(self, node: Node) -> bool:
        return not self.moving.isdisjoint(names_in(self._source, node))

    @cached_property
    def _steps(self) -> dict[str, str]:
        """The variables that grow by the same amount once in every round."""
        steps, text = {}, self._source.text
        for name, node in self._writes:
            update, body = field(self.node, "update"), field(self.node, "body")
            is_certain = (update and holds(update, node)) or (node.parent and node.parent.parent == body)
            if is_certain and [each for each, _ in self._writes].count(name) == 1 and name not in self._declared:
                sign, amount = text(field(node, "operator")), field(node, "right")
                if sign == "=" and amount and re.match(rf"{re.escape(name)} ?\+", text(amount)):
                    sign, amount = "+=", field(amount, "right") if text(field(amount, "left")) == name else None
                if sign == "++" or (sign == "+=" and amount and not self.moves(amount)):
                    steps[name] = text(amount) or "1"
        return steps

    def stride(self, node: Node) -> str:
        """C++ for what a round adds to a number, or to a tensor's offset."""
        if not self.moves(node):
            return "0"
        text = self._source.text(node).removeprefix("this->")
        if text in self._steps:
            return self._steps[text]
        given = [field(each, "right") for name, each in self._writes if name == text]
        given += [value] if (value := self._declared.get(text)) else []
        if len(given) == 1 and given[0] and given[0].end_byte <= node.start_byte:
            return self.stride(given[0])
        if (stride := self._stride_of_parts(node)) is None:
            raise NotShown(f"`{text}` does not move by the same amount in each round")
        return stride

    def _stride_of_parts(self, node: Node) -> str | None:
        parts, text = node.named_children, self._source.text
        if node.type in ("parenthesized_expression", "cast_expression", "subscript_argument_list"):
            return self.stride(parts[-1])
        if node.type == "subscript_expression":
            return _plus(self.stride(parts[0]), "+", self.stride(parts[1]))
        if node.type == "call_expression" and re.fullmatch(r"static_cast|u?int\d*(_t)?", name_of(parts[0])):
            return self.stride(parts[1].named_children[0])
        if node.type != "binary_expression":
            return None
        (left, right), sign = parts, text(field(node, "operator"))
        if sign in ("+", "-"):
            return _plus(self.stride(left), sign, self.stride(right))
        if sign == "*" and not (self.moves(left) and self.moves(right)):
            return _times(*(self.stride(each) if self.moves(each) else text(each) for each in parts))
        # An offset into the cube's memories is a whole number of fractals, so the division leaves no remainder.
        if sign in ("/", "<<") and not self.moves(right) and (stride := self.stride(left)) != "1":
            return f"{enclosed(stride) if re.search('[-+?<]', stride) else stride} {sign} {enclosed(text(right))}"
        return f"1 << {enclosed(text(right))}" if sign == "<<" and not self.moves(right) else None


def only_loads(source: Source, loop: Node) -> bool:
    """Whether a loop does nothing but load. One that also waits or multiplies goes over whole tiles."""
    statements = (each.named_children for each in walk(loop) if each.type == "expression_statement")
    calls = (parts[0] for parts in statements if parts and parts[0].type == "call_expression")
    return all(re.search(r"LoadData|PipeBarrier|\.Set", source.text(field(call, "function"))) for call in calls)
