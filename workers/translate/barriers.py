"""Puts a barrier between two accesses that race, as a GPU's timing often did for the original."""

from tree_sitter import Node

from kernelsrc.findings import Place
from kernelsrc.syntax import walk
from workers.translate.file import File
from workers.translate.program import Program

_BARRIER = "__syncthreads();  // Added by the port: the original has a race here."


def _statement_at(file: File, block: Node, line: int) -> Node | None:
    def holds(node: Node) -> bool:
        return file.place(node.start_byte).line <= line <= file.place(node.end_byte - 1).line

    # An earlier barrier of ours has the line of the statement after it.
    return next((each for each in reversed(block.named_children) if holds(each)), None)


def with_a_barrier(
    program: Program, one: Place, other: Place, *, in_the_next_turn: bool
) -> tuple[Program, Place] | None:
    """It goes before the later of two statements of one block, or for a loop's next turn before the earlier."""
    functions = (each for each in program.functions if each.space in ("kernel", "device") and each.body)
    for function in (each for each in functions if each.file.name == one.file == other.file):
        assert function.body is not None
        file, lines = function.file, sorted((one.line, other.line))
        for block in (node for node in walk(function.body) if node.type == "compound_statement"):
            first, second = (_statement_at(file, block, line) for line in lines)
            if first and second and first != second and not file.in_directive(first.start_byte):
                at = (first if in_the_next_turn else second).start_byte
                # A pragma belongs to the loop after it.
                before = [each for each in file.directives if not file.code[each.end : at].strip() and each.end < at]
                if before and before[-1].word == "pragma":
                    start = before[-1].start
                    return program.with_files(
                        [file.edited([(start, start, f"{file.indent(at)}{_BARRIER}\n")])]
                    ), file.place(at)
                return program.with_files([file.edited([(at, at, f"{_BARRIER}\n{file.indent(at)}")])]), file.place(at)
    return None
