"""A3 keeps the fractals of L0A row by row (ZZ), and A5 column by column (NZ)."""

from collections.abc import Iterator

from workers.migrate.rewrite import Answer, Operator, Remark, Rewrite, leave
from workers.migrate.tiles import RUN_FORMS, is_a_run, load_tile

_CALLS = ("LoadData",)


def _find(operator: Operator) -> Iterator[Answer]:
    for call, operands in operator.calls(_CALLS):
        if not is_a_run(call, operands.form) or operands.src == "GM":
            continue
        if operands.dst == "L0A":
            yield from load_tile(call, "LoadTileA", "l0a")
        elif operands.dst is None:
            yield leave(call, "This load was left alone, since it could not be shown whether it writes L0A or L0B.")
    in_libraries = (key for key, each in operator.operands.items() if key[0].startswith("/") and each.dst == "L0A")
    for file, line, _ in sorted(key for key in in_libraries if operator.operands[key].form in RUN_FORMS)[:1]:
        yield Remark(file, line, "This library lays L0A out for A3, and is not yours to patch. Use its types for A5.")


REWRITE = Rewrite("L0A layout", "loads each tile of A in NZ order", "l0a-layout", _find, _CALLS)
