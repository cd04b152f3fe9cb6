"""Names that CANN 9 has replaced. The old ones still build, so these are rewritten only on request.

From asc-devkit: the API reference's appendix on changed interfaces. The reductions have their new names since 9.1.
"""

from collections.abc import Iterator

from workers.migrate.rewrite import Answer, Operator, Rewrite, call_instead, on_a5
from workers.migrate.source import Call

_NAMES = {
    "ScalarGetCountOfValue": "GetBitCount",
    "ScalarCountLeadingZero": "CountLeadingZero",
    "ScalarGetSFFValue": "GetSFFValue",
    "ScalarCast": "Cast",
    "FusedMulAddRelu": "MulAddRelu",
    "CastDeq": "CastDequant",
    "CompareScalar": "Compares",
    "GetAccVal": "GetReduceRepeatSumSpr",
    "SetAtomicNone": "DisableDmaAtomic",
    "InitConstValue": "Fill",
}
# The new name, the kind of reduction, and whether mask and repeatTime change places.
_REDUCTIONS = {
    **{f"BlockReduce{kind}": ("ReduceDataBlock", kind.upper(), True) for kind in ("Sum", "Max", "Min")},
    **{f"WholeReduce{kind}": ("ReduceRepeat", kind.upper(), False) for kind in ("Sum", "Max", "Min")},
    "PairReduceSum": ("ReducePairElem", "SUM", True),
}
_CALLS = (*_NAMES, *_REDUCTIONS)


def _reduction(call: Call) -> Answer:
    name, kind, swaps = _REDUCTIONS[call.name]
    given, types = call.written, call.template_arguments
    if swaps:
        given[2:4] = given[3], given[2]
    listed = ", ".join([f"AscendC::ReduceType::{kind}", *types[:1], *types])
    return on_a5(call, call.node, f"AscendC::{name}<{listed}>({', '.join(given)})")


def _find(operator: Operator) -> Iterator[Answer]:
    for call, _ in operator.calls(_CALLS) if operator.choices.renames else ():
        if call.name in _NAMES:
            yield call_instead(call, f"AscendC::{_NAMES[call.name]}")
        elif len(call.arguments) >= 7:
            yield _reduction(call)


REWRITE = Rewrite("renamed calls", "uses CANN 9.1's names", "target-differences", _find, _CALLS)
