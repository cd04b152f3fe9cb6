"""Which branches of the source's `#if`s are compiled, and which files it includes."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kernelsrc.conditions import BadTest, read_test
from kernelsrc.macros import Expander, Macro, MacroError, define
from kernelsrc.shield import unshield
from workers.translate.file import Directive, File, Span

# The original is read, and run by the oracle, as for an A100.
PREDEFINED = {
    "__cplusplus": "201703",
    "__linux__": "1",
    "__GNUC__": "12",
    "__CUDACC__": "1",
    "__NVCC__": "1",
    "__CUDA_ARCH__": "800",
    "__CUDACC_VER_MAJOR__": "12",
    "__CUDACC_VER_MINOR__": "4",
    "CUDART_VERSION": "12040",
    "CUDA_VERSION": "12040",
}
INCLUDED = re.compile(r'\s*["<]([^"<>\n]+)[">]')
_DEFINED = re.compile(r"\bdefined\s*(?:\(\s*(\w+)\s*\)|(\w+))")


def included_name(file: File, directive: Directive) -> str | None:
    found = INCLUDED.match(file.text, directive.rest) if directive.word == "include" else None
    return found[1].replace("\\", "/") if found else None


@dataclass
class Branches:
    """`dead` has the spans that are not compiled, for each file that is read. `macros` are as they stand at the end."""

    files: Mapping[str, File]
    folders: Sequence[str]
    macros: dict[bytes, Macro] = field(default_factory=dict)
    dead: dict[str, list[Span]] = field(default_factory=dict)

    def define(self, values: Mapping[str, str]) -> None:
        self.macros |= dict(define(f"{name} {value}".encode()) for name, value in values.items())

    def resolve(self, name: str, includer: str) -> str | None:
        paths = (posixpath.join(folder, name) for folder in (posixpath.dirname(includer), *self.folders))
        return next((path for path in map(posixpath.normpath, paths) if path in self.files), None)

    def expand(self, code: str) -> str:
        try:
            return unshield(Expander(self.macros).expand(code.replace("\\\n", " ").encode())).decode()
        except MacroError:
            return code

    def _holds(self, word: str, test: str) -> bool:
        if word.endswith("def"):
            return (test.strip().encode() in self.macros) != word.endswith("ndef")
        test = _DEFINED.sub(lambda found: str(int((found[1] or found[2]).encode() in self.macros)), test)
        test = re.sub(r"__has_\w+\s*\([^()]*\)", "0", self.expand(test))
        try:
            return bool(read_test(re.sub(r"\b(?!(true|and|or|not)\b)[A-Za-z_]\w*", "0", test)).value({}))
        except (BadTest, RecursionError):
            return False

    def read(self, name: str) -> None:
        """A file is read once, as if it had a guard."""
        if name in self.dead:
            return
        file, dead = self.files[name], self.dead.setdefault(name, [])
        taken: list[bool] = []
        dead_depth, dead_from = 0, 0
        for each in file.directives:
            rest = file.code[each.rest : each.end].replace("\\\n", " ")
            if each.word.startswith("if"):
                taken.append(bool(dead_depth) or self._holds(each.word, rest))
                if not taken[-1]:
                    dead_depth, dead_from = len(taken), each.end
            elif each.word.startswith(("el", "endif")) and taken:
                if dead_depth == len(taken):
                    dead.append((dead_from, each.start))
                    dead_depth = 0
                if each.word == "endif":
                    taken.pop()
                elif not dead_depth and (taken[-1] or (each.word != "else" and not self._holds(each.word, rest))):
                    dead_depth, dead_from = len(taken), each.end
                else:
                    taken[-1] = True
            elif not dead_depth:
                self._obey(file, each, rest)
        dead += [(dead_from, len(file.text))] * bool(dead_depth)

    def _obey(self, file: File, directive: Directive, rest: str) -> None:
        if directive.word == "define":
            try:
                name, macro = define(rest.strip().encode())
            except MacroError:
                return
            self.macros[name] = macro
        elif directive.word == "undef":
            self.macros.pop(rest.strip().encode(), None)
        elif (wanted := included_name(file, directive)) and (found := self.resolve(wanted, file.name)):
            self.read(found)
