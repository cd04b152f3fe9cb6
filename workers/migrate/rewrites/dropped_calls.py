"""Calls that A5 lacks, and that a port can do without."""

from collections.abc import Iterator

from workers.migrate.rewrite import Answer, Operator, Rewrite, drop, leave
from workers.migrate.values import number

_CALLS = ("SetLoadDataBoundary", "CheckLocalMemoryIA")


def _find(operator: Operator) -> Iterator[Answer]:
    for call, _ in operator.calls(_CALLS):
        if call.name == "CheckLocalMemoryIA" or [number(call.source, each) for each in call.arguments] == [0]:
            yield drop(call)
        else:
            yield leave(call, "This boundary is not 0, so the loads after it may wrap. On A5, split each at the wrap.")


REWRITE = Rewrite("dropped calls", "leaves out a boundary of 0, and a watch on memory", "load-boundary", _find, _CALLS)
