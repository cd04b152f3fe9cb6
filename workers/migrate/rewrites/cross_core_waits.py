"""A3 ignores the mode and the pipe of a CrossCoreWaitFlag, and stops the whole core. A5 stops only that pipe."""

from collections.abc import Iterator

from workers.migrate.rewrite import Answer, Operator, Rewrite, on_a5

_CALLS = ("CrossCoreSetFlag", "CrossCoreWaitFlag")


def _find(operator: Operator) -> Iterator[Answer]:
    setters = [call for call, _ in operator.calls(["CrossCoreSetFlag"]) if call.template_arguments]
    for call, _ in operator.calls(["CrossCoreWaitFlag"]):
        # An author who has A5 in mind chose the pipe for it.
        if call.template_list is None or not call.template_arguments or call.source.knows_a5:
            continue
        alike = [each for each in setters if each.written == call.written] or setters
        modes = {each.template_arguments[0] for each in alike}
        mode = call.template_arguments[0]
        # Another file's name for the mode may mean nothing here.
        if len(modes) == 1 and (min(modes)[0].isdigit() or all(each.source is call.source for each in alike)):
            mode = modes.pop()
        if call.template_arguments not in ([mode], [mode, "PIPE_S"]):
            yield on_a5(call, call.template_list, f"<{mode}, PIPE_S>")


REWRITE = Rewrite(
    "cross-core waits", "waits in the setter's mode, on every pipe", "cross-core-wait-arguments", _find, _CALLS
)
