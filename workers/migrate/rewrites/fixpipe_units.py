"""A5 takes A3's Fixpipe parameters, but counts an NZ result's pitch and a batch's distance in other units."""

from collections.abc import Iterator

from workers.migrate.operands import Operands
from workers.migrate.rewrite import Answer, Operator, Rewrite, call_instead, leave
from workers.migrate.source import Call
from workers.migrate.values import Members

_CALLS = ("Fixpipe",)
_ORDER = ("nSize", "mSize", "srcStride", "dstStride", "reluEn", "quantPre", "deqScalar", "ndNum", "srcNdStride")


def _is_one_matrix_of_rows(call: Call, operands: Operands) -> bool:
    members = Members(call, call.arguments[-1], _ORDER)
    in_rows = operands.dst != "L1" and all(each.endswith("CFG_ROW_MAJOR") for each in call.template_arguments[2:3])
    return in_rows and (members.number("ndNum") == 1 or members.number("srcNdStride") == 0)


def _find(operator: Operator) -> Iterator[Answer]:
    for call, operands in operator.calls(_CALLS):
        is_of_a3 = len(call.arguments) == 4 or operands.form in ("FixpipeParamsV220", None)
        if len(call.arguments) not in (3, 4) or not is_of_a3 or _is_one_matrix_of_rows(call, operands):
            continue
        if call.source.knows_a5:
            yield leave(call, "This Fixpipe was left alone, since its file tests for A5 and may give it A5's units.")
        else:
            yield call_instead(call, "A5Port::StoreResult", "fixpipe")


REWRITE = Rewrite("Fixpipe units", "counts the strides of a Fixpipe in A5's units", "cube-matmul", _find, _CALLS)
