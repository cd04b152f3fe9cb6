"""A5's 3D load needs the pitch of its result, which A3 worked out itself."""

import re
from collections.abc import Iterator

from workers.migrate.rewrite import Answer, Edit, Operator, Rewrite, call_instead, leave
from workers.migrate.source import Call, statement_of
from workers.migrate.values import holds

_CALLS = ("LoadData", "SetLoadDataRepeat")
_FORMS = ("LoadData3DParamsV2", "LoadData3DParamsV2Pro")
_LITERAL = re.compile(r"([\w:]+ ?)?[({][\d, ]*[)}]")


def _repeat(load: Call, setters: list[Call]) -> str | None:
    """What SetLoadDataRepeat was last given: nothing if it is never called, and None if that cannot be told."""
    before = [
        call
        for call in setters
        if call.source is load.source and call.node.end_byte < load.node.start_byte
        if (statement := statement_of(call.node)) and statement.parent and holds(statement.parent, load.node)
    ]
    given = {call.written[0] for call in before[-1:] or setters}
    if before or (len(given) == 1 and _LITERAL.fullmatch(min(given))):
        return given.pop()
    return None if given else ""


def _find(operator: Operator) -> Iterator[Answer]:
    setters = [call for call, _ in operator.calls(["SetLoadDataRepeat"]) if call.arguments]
    for call, operands in operator.calls(["LoadData"]):
        if operands.form not in _FORMS or operands.element == "int4b_t":
            continue
        if (repeat := _repeat(call, setters)) is None:
            yield leave(
                call, "This 3D load was left alone, since it could not be shown which SetLoadDataRepeat it has."
            )
            continue
        yield (edit := call_instead(call, "A5Port::Load3D", "load_3d"))
        if repeat and isinstance(edit, Edit):
            end = call.arguments[-1].end_byte
            yield Edit(call.source, end, end, f", {repeat}", edit.statement)


REWRITE = Rewrite("3D loads", "gives each 3D load the pitch of its result", "convolution-loads", _find, _CALLS)
