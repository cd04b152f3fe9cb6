"""A5's compiler rejects pipe_barrier(PIPE_V) and a barrier on the scalar pipe."""

from collections.abc import Iterator

from workers.migrate.rewrite import Answer, Edit, Operator, Rewrite, drop


def _find(operator: Operator) -> Iterator[Answer]:
    # The compiler checks these even where no kernel calls them.
    for source in operator.sources:
        for call in source.calls(["pipe_barrier", "PipeBarrier"]):
            if call.name == "pipe_barrier" and call.written == ["PIPE_V"]:
                # On A3 the one is the other, so both chips share the line.
                yield Edit(source, call.node.start_byte, call.node.end_byte, "AscendC::PipeBarrier<PIPE_V>()")
            elif "PIPE_S" in (*call.written, *call.template_arguments):
                yield drop(call)


REWRITE = Rewrite("barriers", "replaces the barriers that A5's compiler rejects", "pipe-barrier", _find)
