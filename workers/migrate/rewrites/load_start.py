"""A5's headers turn a LoadData2DParams into a grid, which reads its startIndex and its stride in another way.

From asc-devkit: impl/basic_api/dav_3510/kernel_operator_mm_impl.h.
"""

from collections.abc import Iterator

from workers.migrate.rewrite import Answer, Operator, Rewrite, on_a5
from workers.migrate.tiles import RUN, is_a_run
from workers.migrate.values import Members

_CALLS = ("LoadData",)


def _find(operator: Operator) -> Iterator[Answer]:
    for call, operands in operator.calls(_CALLS):
        if operands.dst in ("L0B", "L1") and is_a_run(call, operands.form):
            members = Members(call, call.arguments[2], RUN)
            if operands.dst == "L1":
                is_same = members.number("srcStride") == 1
            else:
                is_same = members.number("startIndex") == 0 or operands.src == "GM"
            if not is_same:
                yield on_a5(call, call.callee, "A5Port::LoadRun", "runs")


REWRITE = Rewrite("load offsets", "gives a 2D load's start and stride A3's meaning", "l0a-layout", _find, _CALLS)
