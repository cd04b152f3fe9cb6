"""A registered operator is built only for the chips that its OpDef lists."""

import re
from collections.abc import Iterator

from workers.migrate.rewrite import Answer, Edit, Operator, Rewrite, leave
from workers.migrate.source import function_of, stands_in_a_block, statement_of

_A3 = re.compile(r'"ascend910(_93|b)\w*"', re.IGNORECASE)
_A5 = re.compile(r'"ascend(950|910_95)', re.IGNORECASE)


def _find(operator: Operator) -> Iterator[Answer]:
    for source in filter(operator.owns, operator.sources):
        calls = [call for call in source.calls(["AddConfig"], members=True) if call.arguments]
        for function in dict.fromkeys(function_of(call.node) for call in calls):
            listed = [call for call in calls if function_of(call.node) == function]
            older = [call for call in listed if _A3.fullmatch(call.written[0])]
            if not older or any(_A5.match(call.written[0]) for call in listed):
                continue
            model = max(older, key=lambda call: ("_93" in call.written[0], call.line))
            statement = statement_of(model.node)
            if statement is None or not stands_in_a_block(statement):
                yield leave(model, 'Add AddConfig("ascend950") beside this call.')
                continue
            # The call may end a chain that also sets the tiling function, so only its start is repeated.
            owner = re.match(r".*?AICore ?\(\)", source.text(model.callee))
            callee = f"{owner[0]}.AddConfig" if owner else source.text(model.callee)
            arguments = ", ".join(['"ascend950"', *model.written[1:]])
            end = source.end_of_line(statement.end_byte)
            end = statement.end_byte if source.code[statement.end_byte : end].strip() else end
            yield Edit(source, end, end, f"\n{source.indent_at(statement.start_byte).decode()}{callee}({arguments});")


REWRITE = Rewrite("registration", "registers the operator for ascend950", "building-with-cann", _find)
