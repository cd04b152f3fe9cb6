"""Brings a value from the host to the device code that needs it.

A kernel gets one more parameter, and so does a plain function that it calls. Code that cannot get one, such as an
operator or a function whose address is taken, reads a copy that the kernel keeps in shared memory.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from kernelsrc.syntax import name_of
from workers.translate.file import File
from workers.translate.passes.host.scopes import Site, ancestors, call_opener, names_of, preceding
from workers.translate.passes.host.sites import Launch, launches_of
from workers.translate.program import WORD, Function, Program
from workers.translate.step import Edit

# A call of one of these may mean CUDA's own overload.
_BUILT_IN = re.compile(r"__\w+|atomic\w+|f?(min|max|abs|exp|log|sqrt|pow|sin|cos|tanh)f?")


@dataclass(frozen=True)
class Cargo:
    """`declarator` declares `{}` with the value's type. `argument` is what a launch passes."""

    name: str
    declarator: str
    argument: str
    slot: int = 0

    @property
    def kept(self) -> str:
        kind = self.declarator.replace("{}", "").strip()
        return f"A5Port::Kept<{kind}{f', {self.slot}' * bool(self.slot)}>()"


class Reach:
    """How device code is reached from kernels."""

    def __init__(self, program: Program) -> None:
        self.program, self.names = program, names_of(program)
        self.functions: dict[str, list[Function]] = defaultdict(list)
        for each in program.functions:
            self.functions[each.name].append(each)
        self.uses, self.can_be_given = cache(self._uses), cache(self._can_be_given)

    def _uses(self, name: str) -> list[Site]:
        """Of a function or a macro, without the places that declare it."""
        heads = self.functions.get(name, ())
        return [
            (file, at)
            for file, at in self.names.of(name)
            if not any(each.file is file and each.start <= at < each.parameters.start_byte for each in heads)
            and (self.names.macro_at(file, at) or not file.in_directive(at))
        ]

    def owner(self, file: File, at: int) -> Function | str | None:
        """The function around a place, or the macro's name."""
        function, macro = self.program.function_at(file, at), self.names.macro_at(file, at)
        return macro.name if macro and not (function and function.start >= macro.start) else function

    def is_hosts(self, file: File, at: int) -> bool:
        owner = self.owner(file, at)
        if not isinstance(owner, Function) or owner.space != "host":
            return False
        around = (each for each in ancestors(self.names.node_at(file, at)) if each.type == "lambda_expression")
        heads = (file.code[each.start_byte : file.code.find("{", each.start_byte)] for each in around)
        return not any("__device__" in self.program.branches.expand(head) for head in heads)

    def _can_be_given(self, name: str) -> bool:
        """Whether every use of the name is a call of a free device function."""
        if not name.isidentifier() or name in self.names.macro_names or _BUILT_IN.fullmatch(name):
            return False
        for each in self.functions[name]:
            head = each.file.code[each.start : each.parameters.start_byte]
            is_member = any(node.type == "field_declaration_list" for node in ancestors(each.node))
            if (
                each.space != "device"
                or is_member
                or re.search(rf"::\s*{name}\b", head)
                or each.file.in_directive(each.start)
            ):
                return False
        if sum(len(re.findall(rf"\b{name}\b", file.code)) for file in self.program.files.values()) > len(
            self.names.of(name)
        ):
            return False
        return all(self._is_call(name, *site) and self.names.means_global(name, *site) for site in self.uses(name))

    def _is_call(self, name: str, file: File, at: int) -> bool:
        return call_opener(file, at + len(name)) is not None and self.owner(file, at) is not None

    def is_direct(self, file: File, at: int, seen: frozenset[str] = frozenset()) -> bool:
        """Whether a parameter can be in scope there."""
        for node in ancestors(self.names.node_at(file, at)):
            is_closed = node.type == "lambda_expression" and not re.match(
                r"\[\s*[&=]\s*[,\]]", file.code[node.start_byte : at]
            )
            if is_closed or node.type == "field_declaration_list":
                return False
        owner = self.owner(file, at)
        if isinstance(owner, str):
            return owner in seen or all(self.is_direct(*site, seen | {owner}) for site in self.uses(owner))
        if owner is None or not owner.body or at < owner.body.start_byte:
            return False
        return owner.space == "kernel" or self.can_be_given(owner.name)

    def kernels_over(self, sites: Iterable[Site]) -> set[str]:
        """Those that may run the code at these places."""
        every = self.program.kernels
        kernels, seen, pending = set(), set(), [site for site in sites if not self.is_hosts(*site)]
        for file, at in pending:
            owner = self.owner(file, at)
            if isinstance(owner, Function) and owner.space == "kernel":
                kernels.add(owner.name)
            elif isinstance(owner, Function) and owner.space == "host":
                # Host code hands a type, a function or a lambda to a kernel as a template's argument.
                kernels |= {each.name for each in every if each.file.code.startswith("template", each.start)}
            elif (name := self._reached_by(owner, file, at)) is None:
                return {each.name for each in every}
            elif name not in seen:
                seen.add(name)
                is_called = isinstance(owner, str) or (
                    owner is not None and owner.name == name and not self._is_type(name)
                )
                pending += [site for site in self.uses(name) if not self._is_idle(name, site, is_called)]
        return kernels

    def _is_type(self, name: str) -> bool:
        return any(each.declaration.type.endswith("_specifier") for each in self.names.declarations(name))

    def _is_idle(self, name: str, site: Site, is_called: bool) -> bool:
        """Whether this use of a name brings no kernel to it."""
        if not is_called:
            return any((each.file, each.name.start_byte) == site for each in self.names.declarations(name))
        return self.is_hosts(*site) and (name in self.names.macro_names or self._is_call(name, *site))

    def _reached_by(self, owner: Function | str | None, file: File, at: int) -> str | None:
        """The name that other code must write to reach a place. An operator or a constructor has its class's."""
        if isinstance(owner, str):
            return owner
        is_named = (
            owner and owner.node.child_by_field_name("type") and not re.match(r"operator\b|(begin|end)$", owner.name)
        )
        if owner and is_named:
            return owner.name
        around = self.names.enclosing(file, at, "struct_specifier", "class_specifier", "alias_declaration")
        return name_of(around.child_by_field_name("name")) or None if around else None


class Carrier:
    """Collects the parameters and arguments that several values need."""

    def __init__(self, program: Program) -> None:
        self.program, self.reach, self.launches = program, Reach(program), launches_of(program)
        self._items: dict[Site, list[str]] = defaultdict(list)
        self._statements: dict[Function, list[str]] = defaultdict(list)

    def value_at(self, cargo: Cargo, file: File, at: int) -> str:
        return cargo.name if self.reach.is_direct(file, at) else cargo.kept

    def carry(self, cargo: Cargo, sites: Iterable[Site]) -> set[str]:
        """Makes `value_at` valid at these places. Gives the kernels that now take the value."""
        reach, pending = self.reach, list(sites)
        kernels, keepers, given = set[str](), set[str](), set[str]()
        parameter = cargo.declarator.replace("{}", cargo.name)
        for file, at in pending:
            owner = reach.owner(file, at)
            if not reach.is_direct(file, at):
                keepers |= reach.kernels_over([(file, at)])
            elif isinstance(owner, Function) and owner.space == "kernel":
                kernels.add(owner.name)
            elif owner and (name := owner if isinstance(owner, str) else owner.name) not in given:
                given.add(name)
                pending += reach.uses(name)
                if not isinstance(owner, str):
                    self._give(name, parameter, cargo)
        kernels = self.launches.with_peers(kernels | keepers)
        for function in (each for each in self.program.functions if each.space == "kernel" and each.name in kernels):
            self._items[function.file, function.parameters.start_byte].append(parameter)
            if function.name in keepers and function.body:
                self._statements[function].append(f"A5Port::Keep{f'<{cargo.slot}>' * bool(cargo.slot)}({cargo.name});")
        launches = dict.fromkeys(each for name in sorted(kernels) for each in self.launches.of(name))
        pointers = {site for each in launches if each in self.launches.others for site in self._pointer_types(each)}
        for site in pointers:
            self._items[site].append(cargo.declarator.replace("{}", "").strip())
        for launch in launches:
            self._items[launch.file, launch.opener].append(cargo.argument)
        return kernels

    def _give(self, name: str, parameter: str, cargo: Cargo) -> None:
        for function in self.reach.functions[name]:
            self._items[function.file, function.parameters.start_byte].append(parameter)
        for file, at in self.reach.uses(name):
            self._items[file, call_opener(file, at + len(name)) or at].append(self.value_at(cargo, file, at))

    def _pointer_types(self, launch: Launch) -> Iterator[Site]:
        """The parameter lists in the type of a pointer that is launched."""
        names, pending = self.reach.names, [launch.name]
        for name in pending:
            for each in names.declarations(name):
                start = each.declarator.start_byte
                end = (
                    each.declaration.end_byte
                    if each.declaration.type == "alias_declaration"
                    else each.declarator.end_byte
                )
                if listed := re.compile(r"[^=]*?(=\s*void\s*)?\(\s*\*[^()]*\)\s*\(").match(each.file.code, start, end):
                    yield each.file, listed.end() - 1
                elif each.declaration.type != "function_definition":
                    pending += [word for word in WORD.findall(each.type) if word not in pending]

    def edits(self) -> Iterator[Edit]:
        for (file, opener), items in self._items.items():
            inside = file.code[opener + 1 : file.closer(opener)]
            if inside.strip() in ("", "void"):
                yield Edit(file, opener + 1, opener + 1 + len(inside.rstrip()), ", ".join(items))
            elif broken := re.match(r"[ \t\\]*\n[ \t]*", file.text[opener + 1 : opener + 200]):
                yield Edit(file, opener + 1, opener + 1, broken[0] + ", ".join(items) + ",")
            else:
                is_function = not preceding(file, opener).endswith(">>>") and "\n" in inside
                gap = "\n" + file.indent(opener + 1 + inside.index("\n") + 1) if is_function else " "
                yield Edit(file, opener + 1, opener + 1, ", ".join(items) + "," + (gap if len(gap) > 16 else " "))
        for function, statements in self._statements.items():
            at = (function.body or function.node).start_byte + 1
            indent = function.file.indent(function.start) + "    "
            yield Edit(function.file, at, at, "".join(f"\n{indent}{each}" for each in statements))
