"""Turns `return`, `break` and `continue` into the clearing of flags."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from tree_sitter import Node

from workers.translate.passes.threads.idle import Unsound
from workers.translate.passes.threads.nodes import BREAKABLE, branches, condition, field, holds, statements, target
from workers.translate.passes.threads.splices import Splices


@dataclass(frozen=True)
class Flag:
    """True for the threads that are in a branch, a loop or one turn of it, or with neither, still in the function."""

    name: str
    loop_or_branch: Node | None = None
    is_turn: bool = False


# From the outermost in. Each implies those before it, so only the last is tested.
Flags = tuple[Flag, ...]


class Leaving:
    def __init__(self, jumps: Sequence[Node], splices: Splices) -> None:
        self.jumps, self.splices = jumps, splices

    def is_left(self, statement: Node) -> bool:
        return any(holds(statement, jump) for jump in self.jumps)

    def simple_test(self, statement: Node) -> str | None:
        """The condition of `if (condition) jump;`, where no comment would be lost with the rest."""
        sides, test, file = branches(statement), condition(statement), self.splices.file
        if len(sides) != 1 or test is None or test.type in ("condition_clause", "declaration"):
            return None
        inside, span = statements(sides[0]), slice(statement.start_byte, statement.end_byte)
        is_simple = len(inside) == 1 and inside[0] in self.jumps and not inside[0].named_children
        return self.splices.text(test) if is_simple and file.text[span] == file.code[span] else None

    def _cleared(self, jump: Node, flags: Flags) -> list[str]:
        if jump.named_children:
            raise Unsound(jump, "only some threads return this value before a barrier")
        wanted = (target(jump), jump.type == "continue_statement")
        first = next(index for index, flag in enumerate(flags) if (flag.loop_or_branch, flag.is_turn) == wanted)
        return [flag.name for flag in flags[first:]]

    def lower_simply(self, statement: Node, flags: Flags) -> bool:
        if not (test := self.simple_test(statement)):
            return False
        *outer, own = self._cleared(statements(branches(statement)[0])[0], flags)
        code = (
            f"if ({own} && ({test})) {' = '.join([*outer, own])} = false;" if outer else f"{own} = {own} && !({test});"
        )
        self.splices.replace(statement.start_byte, statement.end_byte, code)
        return True

    def lower(self, statement: Node, flags: Flags, *, can_break: bool = False) -> bool:
        """For a statement with no barrier. Says whether a thread may come out of it idle, and must yet break."""
        if statement in self.jumps:
            code = " = ".join([*self._cleared(statement, flags), "false;"])
            is_bare = statement.parent and not statement.parent.type.startswith(("compound", "case"))
            code += f"{self.splices.line_break(statement)}break;" * can_break
            self.splices.replace(
                statement.start_byte, statement.end_byte, f"{{ {code} }}" if is_bare and can_break else code
            )
        elif not self.is_left(statement):
            return False
        elif statement.type in ("compound_statement", "case_statement"):
            self._lower_all(statement.named_children, flags, can_break=can_break)
        elif statement.type in BREAKABLE and (body := field(statement, "body")):
            is_nested = body.type in BREAKABLE or (body.type == "if_statement" and not self.simple_test(body))
            with self.splices.braced(body) if is_nested else nullcontext():
                self._lower_all(statements(body), flags, can_break=True)
            return True
        else:
            pending = [self.lower(each, flags, can_break=can_break) for each in statement.named_children]
            return any(pending)
        return False

    def _lower_all(self, block: Sequence[Node], flags: Flags, *, can_break: bool) -> None:
        for index, statement in enumerate(block):
            is_pending, rest = self.lower(statement, flags, can_break=can_break), block[index + 1 :]
            if can_break and is_pending:
                self.splices.after(statement, f"if (!{flags[-1].name}) break;")
            elif not can_break and rest and self.is_left(statement):
                with self.splices.wrapped(rest, f"if ({flags[-1].name}) {{"):
                    self._lower_all(rest, flags, can_break=False)
                return
