"""The shape of the Mmad that reads a loaded tile, as C++ that holds at the load. NZ offsets depend on its m."""

import re
from dataclasses import dataclass

from tree_sitter import Node

from kernelsrc.syntax import declarators, name_of
from workers.migrate.loops import enclosed
from workers.migrate.source import Call, Source, ancestors, field, function_of
from workers.migrate.values import Members, holds, initialiser, local, names_in, number, writes_in

_ORDER = ("m", "n", "k")
_MOST_DEPTH = 8


@dataclass(frozen=True)
class Product:
    """`m` and `k` are None unless they are the same at the load as at the Mmad. `rows` is m, if it is a known number.

    `names` are the variables that m is made of.
    """

    m: str | None = None
    k: str | None = None
    rows: int | None = None
    names: frozenset[str] = frozenset()


def _is_set_once(source: Source, name: str) -> bool:
    """Whether only a constructor or an Init assigns to it."""
    for written, node in writes_in(source, source.root) if source.says(rf"{re.escape(name)}\s*[-+*/]?=[^=]") else ():
        if written == name or name.startswith(f"{written}."):
            function = function_of(node)
            called = name_of(declarators(field(function, "declarator"))[-1]).rpartition("::")[2] if function else ""
            if not called.startswith("Init") and not (function and called == source.class_of(function)):
                return False
    return True


def _at_load(source: Source, node: Node | None, load: Node, depth: int = 0) -> str | None:
    """The expression, with the constants of its own function written out."""
    if node is None or depth > _MOST_DEPTH:
        return None
    text = source.text(node)
    for name in names_in(source, node):
        declared, there = local(source, name, node), local(source, name, load)
        if declared is not None and declared != there:
            value = _at_load(source, initialiser(declared), load, depth + 1)
            if value is None or not _is_set_once(source, name):
                return None
            text = re.sub(rf"(?<![\w.>]){re.escape(name)}\b", enclosed(value), text)
        elif declared != there or not _is_set_once(source, name):
            return None
    return text


def _condition(call: Call, load: Node) -> str | None:
    """When the call is made, by the `if constexpr` around it. Other conditions do not choose a shape for the tile."""
    tests = []
    for each in ancestors(call.node):
        if each.type == "if_statement" and each.children[1].type == "constexpr" and not holds(each, load):
            test = _at_load(call.source, field(field(each, "condition"), "value"), load)
            if test is None:
                return None
            taken = field(each, "consequence")
            tests.append(test if taken and holds(taken, call.node) else f"!{enclosed(test)}")
    return " && ".join(map(enclosed, reversed(tests))) if len(tests) > 1 else "".join(tests)


def _chosen(cases: list[tuple[str | None, str | None]]) -> str | None:
    """One expression for a size that each condition gives in its own way."""
    cases = list(dict.fromkeys(cases))
    sizes, conditions = [size for _, size in cases], [condition for condition, _ in cases]
    if not cases or None in sizes or len(set(sizes)) == 1:
        return sizes[0] if cases and None not in sizes else None
    if not all(conditions) or len(set(conditions)) < len(cases):
        return None
    return "".join(f"{enclosed(condition or '')} ? {size} : " for condition, size in cases[:-1]) + (sizes[-1] or "")


def product_of(load: Call) -> Product:
    """By every Mmad of the load's class, or of its function if it has no class."""
    source, function = load.source, function_of(load.node)
    owner = source.class_of(function) if function else ""
    near = [
        (call, Members(call, call.arguments[-1], _ORDER))
        for call in source.calls(["Mmad"])
        if call.arguments and (other := function_of(call.node))
        if other == function or (owner and source.class_of(other) == owner)
    ]
    m, k = (
        _chosen([(_condition(call, load.node), _at_load(source, each.value(size), load.node)) for call, each in near])
        for size in ("m", "k")
    )
    values = [each.value("m") for _, each in near]
    numbers = {number(source, value) for value in values}
    names = frozenset(name for value in values if value for name in names_in(source, value))
    return Product(m, k, numbers.pop() if len(numbers) == 1 else None, names)
