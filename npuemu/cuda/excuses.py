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

    def _remove(self, declaration: Declaration, cause: str) -> bool:
        """Its users go too, or a call could fall to another overload, unseen. False if `main` is one of them."""
        self.left_out[declaration] = cause
        self.source.take(declaration.tokens[0], declaration.tokens[-1])
        names = self._names(declaration)
        for each in self.found:
            body = self.source.words[each.body : each.tokens.stop] if each.body else ()
            if each not in self.left_out and names.intersection(body):
                if self._is_main(each):
                    return False
                self._empty(each, cause)
        return True

    def cause(self, error: Error) -> str:
        where = f"{error.place.file}:{error.place.line}: " if error.place else ""
        if _UNKNOWN.search(error.text):
            return f"{where}the oracle does not know a name here: {error.text}{self.note}"
        return f"{where}the original does not compile: {error.text}{self.note}" if where else error.text

    def excuse(self, errors: Sequence[Error]) -> str | None:
        """Edits the source for another try, or returns why there is no use in one."""
        blamed: dict[Declaration, Error] = {}
        for error in errors:
            holder = self._holder(error.place)
            if holder and (_UNKNOWN.search(error.text) or holder in self.left_out or self.note):
                blamed.setdefault(holder, error)
        others = {holder: self.cause(error) for holder, error in blamed.items() if not self._is_main(holder)}
        bodies = [holder for holder in others if holder.body is not None and holder not in self.left_out]
        # An error that outlives a function's body lies in its signature.
        whole = [each for each in others if each not in bodies and any(self.source.edited[at] for at in each.tokens)]
        for holder in bodies:
            self._empty(holder, others[holder])
        for holder in whole:
            if not self._remove(holder, others[holder]):
                return others[holder]
        in_main = (error for holder, error in blamed.items() if holder not in others)
        return None if bodies or whole else self.cause(next(in_main, errors[0]))
