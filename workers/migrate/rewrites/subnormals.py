"""A5 takes a subnormal number for zero in six calls, unless their config says otherwise. A3 computed with it."""

from collections.abc import Iterator

from workers.migrate.rewrite import Answer, Operator, Rewrite, call_instead

# How many arguments each has in its form with a count. The form with a mask has two more.
_COUNTED = {"Exp": 3, "Ln": 3, "Sqrt": 3, "Rsqrt": 3, "Reciprocal": 3, "Div": 4}


def _find(operator: Operator) -> Iterator[Answer]:
    for call, operands in operator.calls(_COUNTED) if operator.choices.subnormals else ():
        extra = len(call.arguments) - _COUNTED[call.name]
        # With more template arguments, it is the advanced API's call of that name.
        is_basic = extra in (0, 2) and len(call.template_arguments) <= 1 + bool(extra)
        if is_basic and "int" not in (operands.element or "") and not call.source.knows_a5:
            yield call_instead(call, f"A5Port::{call.name}", "subnormals")


REWRITE = Rewrite("subnormals", "keeps subnormal numbers, at some cost in speed", "subnormals", _find, _COUNTED)
