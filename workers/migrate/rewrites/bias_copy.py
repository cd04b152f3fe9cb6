"""A copy into the bias table counts in 64 bytes on A3, and in 32 on A5."""

from collections.abc import Iterator

from workers.migrate.rewrite import Answer, Operator, Rewrite, on_a5

_CALLS = ("DataCopy",)


def _find(operator: Operator) -> Iterator[Answer]:
    for call, operands in operator.calls(_CALLS):
        last = call.arguments[2].type if len(call.arguments) == 3 else None
        if operands.dst == "Bias" and last and (operands.form == "DataCopyParams" or last == "initializer_list"):
            yield on_a5(call, call.callee, "A5Port::CopyBias", "bias")


REWRITE = Rewrite("bias copy", "counts a copy into the bias table in A5's blocks", "cube-matmul", _find, _CALLS)
