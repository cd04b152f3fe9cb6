"""The value of a constant integer expression, which decides whether a branch is dead."""

import operator
import re
from collections.abc import Callable

from tree_sitter import Node

from kernelsrc.syntax import name_of, text

UNARY: dict[str, Callable[[int], int]] = {"!": operator.not_, "-": operator.neg, "+": operator.pos, "~": operator.inv}
BINARY: dict[str, Callable[[int, int], int | None]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "&&": lambda a, b: bool(a and b),
    "||": lambda a, b: bool(a or b),
    "/": lambda a, b: a // b if a >= 0 and b > 0 else None,
    "%": lambda a, b: a % b if a >= 0 and b > 0 else None,
    "<<": lambda a, b: a << b if 0 <= b < 64 else None,
    ">>": lambda a, b: a >> b if 0 <= b < 64 else None,
}


def constant(node: Node | None, lookup: Callable[[str], int | None] = lambda name: None) -> int | None:
    """None when the value is not known. `lookup` gives the value of a name."""
    if node is None:
        return None
    sign = text(node.child_by_field_name("operator"))
    match node.type:
        case "true" | "false":
            return int(node.type == "true")
        case "number_literal":
            return small_integer(text(node))
        case "identifier" | "qualified_identifier":
            return lookup(name_of(node))
        case "parenthesized_expression" | "condition_clause" if node.named_child_count == 1:
            return constant(node.named_children[0], lookup)
        case "unary_expression" if sign in UNARY:
            value = constant(node.child_by_field_name("argument"), lookup)
            return None if value is None else UNARY[sign](value)
        case "binary_expression" if sign in BINARY:
            left, right = (constant(node.child_by_field_name(side), lookup) for side in ("left", "right"))
            if left is not None and right is not None:
                return BINARY[sign](left, right)
            if sign == "&&" and 0 in (left, right):
                return 0
            if sign == "||" and (left or right):
                return 1
    return None


def integer(literal: str) -> int | None:
    digits = literal.replace("'", "").rstrip("uUlL")
    try:
        return int(digits, 8 if re.fullmatch(r"0\d+", digits) else 0)
    except ValueError:
        return None


def small_integer(literal: str) -> int | None:
    """Arithmetic on unsigned and 64-bit literals wraps, which Python's does not."""
    value = integer(literal)
    return value if value is not None and abs(value) < 1 << 31 else None
