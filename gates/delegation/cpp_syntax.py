"""What is read from the syntax of host C++. A function is followed many times, and operators share headers."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple, TypeVar

from tree_sitter import Node

from kernelsrc import syntax, unit

Fact = TypeVar("Fact")

# A kept node keeps its tree, so there is a limit.
NODES_KEPT = 1 << 15


def per_node(read: Callable[[Node], Fact]) -> Callable[[Node], Fact]:
    """Keeps the answers of a function that depends on nothing but the node."""
    return lru_cache(NODES_KEPT)(read)


text = lru_cache(NODES_KEPT)(syntax.text)
name_of = lru_cache(NODES_KEPT)(syntax.name_of)
parameters_of = per_node(unit.parameters_of)


class Declarator(NamedTuple):
    """`shapes` are the kinds of its parts, such as a pointer's, and `last` is the part that holds the `name`."""

    name: str
    last: Node
    shapes: frozenset[str]


@per_node
def read_declarator(node: Node) -> Declarator:
    chain = syntax.declarators(node)
    return Declarator(syntax.text(chain[-1]), chain[-1], frozenset(part.type for part in chain))


@per_node
def specifiers_of(declaration: Node) -> frozenset[str]:
    parts = (child for child in declaration.children if child.type.endswith(("_specifier", "_qualifier")))
    return frozenset(map(syntax.text, parts))


@per_node
def string_in(literal: Node) -> frozenset[str]:
    return frozenset(["".join(re.findall(r'"((?:\\.|[^"\\])*)"', syntax.text(literal)))])
