"""Host code that asks for the chip, and knows only A2 and A3."""

from collections.abc import Iterator

from workers.migrate.rewrite import Answer, Edit, Operator, Rewrite
from workers.migrate.source import field

# The platform reports A3 as ASCEND910B too, so that name goes first.
_NAMES = {"ASCEND910B": "ASCEND950", "ASCEND910_93": "ASCEND950", "DAV_2201": "DAV_3510"}


def _find(operator: Operator) -> Iterator[Answer]:
    for source in (each for each in operator.sources if not each.says(r"\b(ASCEND950|ASCEND910_95|DAV_3510)\b")):
        for old, new in _NAMES.items():
            edits = []
            for name in source.nodes([old]):
                while name.parent and name.parent.type == "qualified_identifier":
                    name = name.parent
                user = name.parent
                if user and (sign := source.text(field(user, "operator"))) in ("==", "!="):
                    test = source.text(user)
                    both = f"{test} {'||' if sign == '==' else '&&'} {test.replace(old, new)}"
                    is_enclosed = user.parent and user.parent.type in ("parenthesized_expression", "condition_clause")
                    edits.append(Edit(source, user.start_byte, user.end_byte, both if is_enclosed else f"({both})"))
                elif user and user.type == "case_statement":
                    indent = source.indent_at(user.start_byte).decode()
                    label = f"case {source.text(name).replace(old, new)}:\n{indent}"
                    edits.append(Edit(source, user.start_byte, user.start_byte, label))
            yield from edits
            if edits:
                break


REWRITE = Rewrite("chip checks", "lets host code treat A5 as it treats A3", "architecture-guards", _find)
