"""A5 drops a LoadDataWithTranspose into L0A."""

from collections.abc import Iterator

from workers.migrate.rewrite import Answer, Operator, Rewrite
from workers.migrate.tiles import load_tile

_CALLS = ("LoadDataWithTranspose",)


def _find(operator: Operator) -> Iterator[Answer]:
    for call, operands in operator.calls(_CALLS):
        if operands.dst == "L0A" and operands.element != "int4b_t" and len(call.arguments) == 3:
            yield from load_tile(call, "LoadTransposedTileA", "l0a", is_needed_anyway=True)


REWRITE = Rewrite("transposed load", "transposes A with 2D loads, into NZ order", "transposed-load", _find, _CALLS)
