"""The conditions under which a place in a function runs."""

import re
from collections.abc import Sequence
from itertools import pairwise

from tree_sitter import Node

from kernelsrc.device.declared import Declarations, declared_name
from kernelsrc.pieces import Definition

# A condition and the outcome that it must have. With no condition, the place never runs.
Guard = tuple[Node | None, bool]

_NEVER: Guard = (None, True)
_UNEVALUATED = (
    *("sizeof_expression", "alignof_expression", "decltype", "static_assert_declaration", "noexcept"),
    *("alias_declaration", "type_definition", "using_declaration"),
)
_EXITS = ("return_statement", "break_statement", "continue_statement")
_EXIT = re.compile(rb"return|break|continue")


class Guards:
    def __init__(self, declarations: Declarations) -> None:
        self._declarations = declarations
        self._exits: dict[Node, list[tuple[range, Guard]]] = {}

    def along(self, definition: Definition, path: Sequence[Node]) -> list[Guard]:
        found: list[Guard] = []
        for index, (node, inner) in enumerate(pairwise(path)):
            kind = node.type
            if kind in ("compound_statement", "case_statement"):
                found += [guard for after, guard in self._left_by(node, definition) if inner.start_byte in after]
            elif kind in ("if_statement", "conditional_expression"):
                if inner != (condition := node.child_by_field_name("condition")):
                    found.append((condition, inner == node.child_by_field_name("consequence")))
            elif kind in ("while_statement", "for_statement"):
                if inner == node.child_by_field_name("body") and node.child_by_field_name("condition"):
                    found.append((node if kind == "for_statement" else node.child_by_field_name("condition"), True))
            elif kind == "binary_expression":
                sign = node.children[1].type
                if sign in ("&&", "||") and inner == node.child_by_field_name("right"):
                    found.append((node.children[0], sign == "&&"))
            elif kind in _UNEVALUATED or (kind == "lambda_expression" and self._is_unused(definition, path[index - 1])):
                return [_NEVER]
        return found

    def _is_unused(self, definition: Definition, holder: Node) -> bool:
        """Whether a lambda is given a name that nothing then says, but to cast it to void."""
        if holder.type != "init_declarator":
            return False
        uses = self._declarations.mentions(definition, declared_name(holder))[1:]
        return all(path[-2].type == "cast_expression" and path[-3].type == "expression_statement" for path in uses)

    def _left_by(self, block: Node, definition: Definition) -> list[tuple[range, Guard]]:
        """The stretches of a block that an earlier statement may jump over."""
        if block not in self._exits:
            found = self._exits[block] = []
            if (
                _EXIT.search(definition.piece.code, block.start_byte, block.end_byte)
                and b"goto" not in definition.words
            ):
                for statement in block.named_children:
                    after = range(statement.end_byte, block.end_byte)
                    if _leaves(statement):
                        found.append((after, _NEVER))
                    elif statement.type == "if_statement":
                        for arm, outcome in (("consequence", False), ("alternative", True)):
                            if _leaves(statement.child_by_field_name(arm)):
                                found.append((after, (statement.child_by_field_name("condition"), outcome)))
        return self._exits[block]


def _leaves(statement: Node | None) -> bool:
    while statement and statement.type in ("compound_statement", "else_clause"):
        count = statement.named_child_count
        statement = statement.named_child(count - 1) if count else None
    return statement is not None and statement.type in _EXITS
