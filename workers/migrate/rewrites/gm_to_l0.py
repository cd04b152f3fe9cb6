"""A5 has no path from global memory to L0A or L0B."""

from collections.abc import Iterator

from workers.migrate.rewrite import Answer, Operator, Remark, Rewrite, on_a5
from workers.migrate.source import Call
from workers.migrate.tiles import is_a_run, load_tile

_CALLS = ("LoadData",)


def through_l1(call: Call) -> Remark:
    message = (
        "The A5 branch goes through the end of L1, between full barriers. It takes that room to be free, which only the"
        " cases that ran show. Where it is hot, give it a buffer and flags of its own."
    )
    return Remark(call.source.name, call.line, message, is_left=False)


def _find(operator: Operator) -> Iterator[Answer]:
    for call, operands in operator.calls(_CALLS):
        if operands.src == "GM" and operands.dst in ("L0A", "L0B") and is_a_run(call, operands.form):
            if operands.dst == "L0A":
                yield from load_tile(call, "LoadTileAFromGm", "through_l1", is_needed_anyway=True)
            else:
                yield on_a5(call, call.callee, "A5Port::LoadFromGm", "through_l1")
            yield through_l1(call)


REWRITE = Rewrite("staging", "stages loads from global memory in L1", "gm-to-l0", _find, _CALLS)
