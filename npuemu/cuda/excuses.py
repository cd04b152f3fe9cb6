"""Leaves out what needs a name that the oracle lacks, so that the rest of a program still builds.

A function that is left out stops the run if it is reached.
"""

import json
import re
from collections.abc import Sequence

from kernelsrc.findings import Place
from npuemu.cuda.declarations import Declaration, Lines, declared_names, function_name
from npuemu.messages import Error
from npuemu.places import Tree
from npuemu.tokens import Source

_UNKNOWN = re.compile(
    r"undeclared identifier|unknown type name|no (?:template|type|member) named|expected namespace name"
    r"|not (?:been )?declared|does not name a|is not a (?:member of|namespace)|no arguments to|declared void"
)


class Excuses:
    """`note` is said after each cause, and names the headers that were not found."""

    def __init__(self, source: Source, found: Sequence[Declaration], tree: Tree, note: str) -> None:
        self.source, self.found, self.tree, self.note = source, found, tree, note
        self.lines = Lines(source)
        self.left_out: dict[Declaration, str] = {}

    def _holder(self, place: Place | None) -> Declaration | None:
        """Members are listed before their class, so the first is the innermost."""
        for each in self.found if place else ():
            first, last = (self.tree.place(*self.lines.of(each.tokens[end])) for end in (0, -1))
            if place and first and last and first.file == place.file and first.line <= place.line <= last.line:
                return each
        return None

    def _names(self, declaration: Declaration) -> set[str]:
        if declaration.parameters is not None:
            return {function_name(self.source, declaration.parameters)}
        return {self.source.words[at] for at in declared_names(self.source, declaration.tokens[:-1])}

    def _is_main(self, declaration: Declaration) -> bool:
        return declaration.body is not None and self._names(declaration) == {"main"}

    def _empty(self, function: Declaration, cause: str) -> None:
        assert function.body is not None
        self.left_out[function] = cause
        for at in range(function.body + 1, function.tokens[-1]):
            self.source.edited[at] = ""
        self.source.edited[function.body] += f" ::cuda_oracle::left_out({json.dumps(cause)});"

    def _remove(self, declaration: Declaration, cause: str) -> Error | None:
        """Its users go too. Otherwise a call could fall to another overload, unseen."""
        self.left_out[declaration] = cause
        self.source.take(declaration.tokens[0], declaration.tokens[-1])
        names = self._names(declaration)
        for each in self.found:
            body = self.source.words[each.body : each.tokens.stop] if each.body else ()
            if each not in self.left_out and names.intersection(body):
                if self._is_main(each):
                    return Error(cause, None)
                self._empty(each, cause)
        return None

    def cause(self, error: Error) -> str:
        where = f"{error.place.file}:{error.place.line}: " if error.place else ""
        if _UNKNOWN.search(error.text):
            return f"{where}the oracle does not know a name here: {error.text}{self.note}"
        return f"{where}the original does not compile: {error.text}{self.note}" if where else error.text

    def excuse(self, errors: Sequence[Error]) -> str | None:
        """Edits the source for another try, or returns why there is no use in one."""
        before, blamed = set(self.left_out), set()
        for error in errors:
            holder = self._holder(error.place)
            is_known_cause = _UNKNOWN.search(error.text) or holder in before or self.note
            if holder is None or holder in blamed or not is_known_cause:
                continue
            blamed.add(holder)
            if self._is_main(holder):
                # What went wrong earlier may have caused this.
                return None if set(self.left_out) != before else self.cause(error)
            if holder.body is not None and holder not in before:
                self._empty(holder, self.cause(error))
            elif any(self.source.edited[at] for at in holder.tokens):
                if fatal := self._remove(holder, self.left_out.get(holder) or self.cause(error)):
                    return fatal.text
                before.discard(holder)
        return None if set(self.left_out) != before else self.cause(errors[0])
