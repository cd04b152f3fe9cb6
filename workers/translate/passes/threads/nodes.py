"""The shapes of statements and calls in a syntax tree."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from kernelsrc.syntax import name_of, text, walk

LOOPS = ("for_statement", "while_statement", "do_statement", "for_range_loop")
BREAKABLE = (*LOOPS, "switch_statement")
JUMPS = ("return_statement", "break_statement", "continue_statement")
WORD = re.compile(r"\b[A-Za-z_]\w*")


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def operator(node: Node | None) -> str:
    return text(field(node, "operator"))


def words(node: Node | None) -> set[str]:
    return set(WORD.findall(text(node)))


def holds(outer: Node | None, inner: Node) -> bool:
    return outer is not None and outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte


def ancestors(node: Node, within: Node | None = None) -> Iterator[Node]:
    """From the parent outwards, as far as the last below `within`."""
    while (parent := node.parent) and parent != within:
        yield parent
        node = parent


def statements(body: Node) -> list[Node]:
    return body.named_children if body.type == "compound_statement" else [body]


def bare(node: Node) -> Node:
    """Without its parentheses and casts."""
    while True:
        if node.type in ("parenthesized_expression", "condition_clause") and node.named_child_count == 1:
            node = node.named_children[0]
        elif node.type == "cast_expression" and (value := field(node, "value")):
            node = value
        elif is_cast(node) and len(arguments(node)) == 1:
            node = arguments(node)[0]
        else:
            return node


def is_cast(node: Node) -> bool:
    function = field(node, "function")
    return function is not None and (function.type == "primitive_type" or callee(node).endswith("_cast"))


def condition(statement: Node) -> Node | None:
    """What a branch or a loop tests. A clause that declares something comes whole."""
    found = field(statement, "right" if statement.type == "for_range_loop" else "condition")
    if found and statement.type != "for_statement" and found.named_child_count == 1:
        is_clause = found.type == "condition_clause" or statement.type == "do_statement"
        return found.named_children[0] if is_clause else found
    return found


def branches(statement: Node) -> list[Node]:
    otherwise = field(statement, "alternative")
    return [each for each in (field(statement, "consequence"), otherwise and otherwise.named_children[-1]) if each]


def callee(call: Node) -> str:
    """The last part of the name that is called, for a member too."""
    function = field(call, "function")
    if function and function.type == "field_expression":
        function = field(function, "field")
    return name_of(function).rpartition("::")[2]


def receiver(call: Node) -> Node | None:
    function = field(call, "function")
    return field(function, "argument") if function and function.type == "field_expression" else None


def arguments(call: Node) -> list[Node]:
    found = field(call, "arguments")
    return found.named_children if found else []


def calls_in(node: Node) -> list[Node]:
    return [each for each in walk(node) if each.type == "call_expression"]


def target(jump: Node) -> Node | None:
    """The loop, switch or lambda that a jump leaves, or None for the function."""
    kinds = {"break_statement": BREAKABLE, "continue_statement": LOOPS}.get(jump.type, ("lambda_expression",))
    return next((each for each in ancestors(jump) if each.type in kinds), None)


def is_load(node: Node) -> bool:
    return node.type == "subscript_expression" or (
        node.type in ("pointer_expression", "field_expression") and operator(node) in ("*", "->")
    )


def root_of(node: Node) -> Node:
    """The name at the bottom of an address or an element: `p` in `&((T*)p + i)[j].x`."""
    while True:
        node = bare(node)
        inner = field(node, "left" if node.type == "binary_expression" else "argument")
        if inner is None:
            return node
        node = inner


def operand(code: str, node: Node) -> str:
    """`code`, which stands for `node`, as an operand of `&&`."""
    is_loose = node.type in ("conditional_expression", "comma_expression", "assignment_expression")
    return (
        f"({code})"
        if is_loose or operator(node) in ("||", "or") or (node.type == "identifier" and code.isupper())
        else code
    )
