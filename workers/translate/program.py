"""CUDA source as a pass sees it: its files, their compiled branches, and their functions."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

from tree_sitter import Node

from kernelsrc.syntax import blank_dialect, declarators, name_of, parse_plain
from workers.translate.branches import PREDEFINED, Branches
from workers.translate.file import File, Span, blanked

WORD = re.compile(r"\b[A-Za-z_]\w*")
_DEFINITION = re.compile(r"\s*(\w+)(\([^()]*\))?")
_SCOPES = re.compile(
    r"translation_unit|(namespace|type)_definition|linkage_specification|ERROR|(field_)?declaration(_list)?"
    r"|(template|friend)_declaration|(struct|class|union)_specifier"
)

Space = Literal["kernel", "device", "both", "host"]


@dataclass(frozen=True, eq=False)
class Function:
    """A definition, or with no `body` a declaration. `name` has no scope.

    From `start` come its template head and its qualifiers, which the syntax tree does not show.
    """

    file: File
    node: Node
    name: str
    space: Space
    start: int
    parameters: Node
    body: Node | None

    @property
    def end(self) -> int:
        return self.node.end_byte


@dataclass(frozen=True, eq=False)
class MacroBody:
    """`root` is the body's syntax tree, with the file's offsets. It has errors unless the body is whole code."""

    file: File
    name: str
    start: int
    end: int

    @cached_property
    def root(self) -> Node:
        return _parse(" " * self.start + self.file.code[self.start : self.end].replace("\\\n", " \n") + ";")


@lru_cache(maxsize=256)
def _parse(code: str) -> Node:
    # The grammar does not know every place where these may stand.
    plain = re.sub(r"\b__align__\s*\([^()]*\)|\b__grid_constant__\b", lambda found: blanked(found[0]), code).encode()
    return parse_plain(blank_dialect(plain, plain)[0])


@dataclass(frozen=True, eq=False)
class Program:
    """`sources` are the files that are compiled. `folders` is the include path. All are named from one root."""

    files: Mapping[str, File]
    sources: tuple[str, ...]
    folders: tuple[str, ...] = ()
    defines: tuple[tuple[str, str], ...] = ()

    def with_files(self, files: Iterable[File]) -> "Program":
        return replace(self, files={**self.files, **{file.name: file for file in files}})

    @cached_property
    def branches(self) -> Branches:
        branches = Branches(self.files, self.folders)
        branches.define(PREDEFINED | dict(self.defines))
        for name in self.sources:
            branches.read(name)
        return branches

    @cached_property
    def _live(self) -> dict[str, str]:
        dead = self.branches.dead
        return {name: blanked(file.code, dead.get(name)) for name, file in self.files.items()}

    def live(self, file: File) -> str:
        """`file.code`, with blanks for the branches that are not compiled."""
        return self._live[file.name]

    @cached_property
    def _roots(self) -> dict[str, Node]:
        spans = {name: [(each.start, each.end) for each in file.directives] for name, file in self.files.items()}
        # The use of a macro that defines functions has no semicolon, and would hide the functions after it.
        whole = (each for each in self._declaring if each.file.code[each.start : each.end].rstrip().endswith("}"))
        names = "|".join(macro.name for macro in whole)
        for file, use in self.find(rf"(?m)^[ \t]*(?:{names})\s*\(") if names else ():
            spans[file.name].append((use.start(), min(file.closer(use.end() - 1) + 1, len(file.code))))
        return {name: _parse(blanked(live, spans[name])) for name, live in self._live.items()}

    def root(self, file: File) -> Node:
        """The syntax tree of the compiled branches. Directives and function qualifiers are blank in it."""
        return self._roots[file.name]

    def find(self, pattern: str | re.Pattern[str], *, everywhere: bool = False) -> Iterator[tuple[File, re.Match[str]]]:
        """Matches in code, and in macros. With `everywhere`, also in the branches that are not compiled."""
        for file in self.files.values():
            for match in re.finditer(pattern, file.code if everywhere else self.live(file)):
                yield file, match

    @cached_property
    def macros(self) -> tuple[MacroBody, ...]:
        return tuple(
            MacroBody(file, head[1], head.end(), each.end)
            for file in self.files.values()
            for each in file.directives
            if each.word == "define" and (head := _DEFINITION.match(self.live(file), each.rest, each.end))
        )

    @cached_property
    def _declaring(self) -> list[MacroBody]:
        head = re.compile(r"__(global|device)__[^;]*\(")
        return [macro for macro in self.macros if head.search(macro.file.code, macro.start, macro.end)]

    @cached_property
    def functions(self) -> tuple[Function, ...]:
        """Members too, and those that a macro defines. A lambda is a part of the function around it."""
        roots = [(file, self.root(file), 0) for file in self.files.values()]
        roots += [(macro.file, macro.root, macro.start) for macro in self._declaring]
        return tuple(each for file, root, first in roots for each in self._functions_in(file, root, first))

    def _functions_in(self, file: File, scope: Node, first: int) -> Iterator[Function]:
        for node in scope.children:
            chain = declarators(node.child_by_field_name("declarator"))
            head = next((each for each in chain if each.type == "function_declarator"), None)
            inner = head and head.child_by_field_name("declarator")
            if head and inner and inner.type != "parenthesized_declarator" and node.type != "type_definition":
                if parameters := head.child_by_field_name("parameters"):
                    name, start = name_of(inner).rpartition("::")[2], self._start(file, first)
                    space = self._space(file.code[start : parameters.start_byte])
                    yield Function(file, node, name, space, start, parameters, node.child_by_field_name("body"))
            elif _SCOPES.fullmatch(node.type):
                yield from self._functions_in(file, node, first)
            if scope.type != "template_declaration":
                first = node.end_byte

    def _start(self, file: File, after: int) -> int:
        """The first code from `after` that is compiled, and is not another directive's."""
        in_macro = file.in_directive(after) and file.line_start(after) != after and after > 0
        for match in re.compile(r"[^\s\\]+").finditer(self.live(file), after):
            if in_macro or not file.in_directive(match.start()):
                return match.start()
        return after

    def _space(self, head: str) -> Space:
        words = set(WORD.findall(self.branches.expand(head)))
        if "__global__" in words:
            return "kernel"
        return "host" if "__device__" not in words else "both" if "__host__" in words else "device"

    @cached_property
    def kernels(self) -> tuple[Function, ...]:
        return tuple(each for each in self.functions if each.space == "kernel" and each.body)

    def function_at(self, file: File, offset: int) -> Function | None:
        return next((each for each in self.functions if each.file is file and each.start <= offset < each.end), None)

    @cached_property
    def definitions(self) -> Mapping[str, list[tuple[File, Span]]]:
        """Where each function and macro is defined, by name."""
        found: dict[str, list[tuple[File, Span]]] = defaultdict(list)
        for function in self.functions:
            found[function.name] += [(function.file, (function.start, function.end))] * bool(function.body)
        for macro in self.macros:
            found[macro.name].append((macro.file, (macro.start, macro.end)))
        return dict(found)

    @cached_property
    def uses(self) -> Mapping[str, frozenset[str]]:
        """The words in each function and macro. Overloads count as one."""
        return {
            name: frozenset(word for file, span in places for word in WORD.findall(self.live(file), *span))
            for name, places in self.definitions.items()
        }

    def reach(self, names: Iterable[str]) -> set[str]:
        """These words, and all that they use at any depth."""
        reached = set(names)
        pending = list(reached)
        for name in pending:
            new = self.uses.get(name, frozenset()) - reached
            reached |= new
            pending += new
        return reached

    def users(self, names: Iterable[str]) -> set[str]:
        """The functions and macros that use any of these words, at any depth."""
        wanted, found = set(names), set[str]()
        while new := {name for name, used in self.uses.items() if name not in found and not used.isdisjoint(wanted)}:
            found |= new
            wanted |= new
        return found
