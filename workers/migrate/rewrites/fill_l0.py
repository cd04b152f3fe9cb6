"""A5 cannot fill L0A or L0B."""

from collections.abc import Iterator

from workers.migrate.rewrite import Answer, Operator, Rewrite, on_a5
from workers.migrate.rewrites.gm_to_l0 import through_l1

_CALLS = ("Fill", "InitConstValue")


def _find(operator: Operator) -> Iterator[Answer]:
    for call, operands in operator.calls(_CALLS):
        if operands.dst in ("L0A", "L0B") and len(call.arguments) == 2:
            yield on_a5(call, call.callee, "A5Port::FillL0", "through_l1")
            yield through_l1(call)


REWRITE = Rewrite("fills", "fills L1, and loads L0 from there", "fill-l0", _find, _CALLS)
