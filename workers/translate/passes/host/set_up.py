"""Removes what only sets a library up, and names each call that computes with one."""

import re
from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from kernelsrc.syntax import declarators, name_of, text, walk
from workers.translate.file import File, Span
from workers.translate.passes.host.erasing import erasures
from workers.translate.passes.host.items import Item, items_of
from workers.translate.passes.host.libraries import LibraryName, library_names
from workers.translate.passes.host.scopes import names_of, within
from workers.translate.program import WORD, Program
from workers.translate.step import Answers, Edit, Plan, Remark

_CHECKER = re.compile(r"check|assert|call|try|verify|safe|err", re.IGNORECASE)
_STATUS = re.compile(r"\w+(Status_t|Result(_t)?)")
_SUCCESS = re.compile(r"\w+_SUCCESS|ncclSuccess")
_HANDLE = re.compile(
    r"\w*(Handle|Status|Result|Desc|Descriptor|Generator|Comm|Layout|Preference|RangeId|UniqueId)(_t)?"
)
_STAND_IN = "A5Port::NoLibrary"
_WRAPPERS = ("parenthesized_expression", "condition_clause", "expression_statement", "cast_expression")


class _Removal:
    def __init__(self, program: Program) -> None:
        self.program, self.names = program, names_of(program)
        self.uses = library_names(program)
        self.set_up = {each.word for each in self.uses if each.sets_up}
        self.tainted = {each.word for each in self.uses}
        self.gone: dict[File, list[Span]] = defaultdict(list)
        self.emptied: dict[File, list[Span]] = defaultdict(list)
        named = [item for item in items_of(program) if item.kind in ("macro", "alias")]
        while (
            new := {name for item in named if self._mentions(item.file, item.start, item.end) for name in item.names}
            - self.tainted
        ):
            self.tainted |= new

    def _mentions(self, file: File, start: int, end: int) -> bool:
        return not self.tainted.isdisjoint(WORD.findall(self.names.code(file), start, end))

    def is_gone(self, file: File, at: int) -> bool:
        return within(self.gone[file], at) or within(self.emptied[file], at)

    def _is_librarys(self, file: File, node: Node) -> bool:
        """Whether it is a variable of a library's type."""
        if node.type != "identifier":
            return False
        local = self.names.local(text(node), file, node.start_byte)
        found = [local] if local else [each for each in self.names.declarations(text(node)) if not each.scope]
        return any(each.type in self.tainted and each.declaration.type != "function_definition" for each in found)

    def _calls_only_set_up(self, node: Node) -> bool:
        calls = (each.child_by_field_name("function") for each in walk(node) if each.type == "call_expression")
        return all(name_of(each) in self.set_up for each in calls)

    def _checks(self, name: str) -> bool:
        heads = (text(each.parameters) for each in self.program.functions if each.name == name)
        is_tainted_macro = name in self.names.macro_names and name in self.tainted
        return bool(_CHECKER.search(name)) or is_tainted_macro or any(_STATUS.search(head) for head in heads)

    def _is_idle(self, file: File, node: Node | None) -> bool:
        """Whether an expression does nothing but set a library up, or look at how that went."""
        if node is None or not node.named_children:
            return node is not None and self._is_librarys(file, node)
        first, last = node.named_children[0], node.named_children[-1]
        if node.type in _WRAPPERS:
            return self._is_idle(file, last)
        if node.type == "assignment_expression":
            return self._is_librarys(file, first) and self._calls_only_set_up(last)
        if node.type == "binary_expression":
            return any(
                self._is_idle(file, a) and _SUCCESS.fullmatch(text(b)) for a, b in ((first, last), (last, first))
            )
        if node.type != "call_expression":
            return False
        if name_of(first) in self.set_up:
            return True
        if not last.named_children:
            return False
        checked, *rest = last.named_children
        is_status = checked.type != "identifier" or self._is_status(file, checked)
        is_plain = all(self._calls_only_set_up(each) for each in rest)
        return self._checks(name_of(first)) and is_status and is_plain and self._is_idle(file, checked)

    def _is_status(self, file: File, node: Node) -> bool:
        local = self.names.local(text(node), file, node.start_byte)
        return bool(local and _STATUS.fullmatch(local.type))

    def _is_idle_statement(self, file: File, node: Node) -> bool:
        if node.type != "if_statement":
            return self._is_idle(file, node)
        test = node.child_by_field_name("condition")
        return "!=" in text(test) and not node.child_by_field_name("alternative") and self._is_idle(file, test)

    def _variables(self) -> set[str]:
        sites = [site for word in self.tainted for site in self.names.of(word)]
        nodes = {node for site in sites if (node := self.names.enclosing(*site, "declaration"))}
        return {name_of(declarators(each)[-1]) for node in nodes for each in node.children_by_field_name("declarator")}

    def remove_statements(self) -> None:
        for file, at in (site for word in self.tainted | self._variables() for site in self.names.of(word)):
            node = self.names.enclosing(file, at, "expression_statement", "if_statement", "compound_statement")
            if file.in_directive(at) or not node or self.is_gone(file, at) or not self._is_idle_statement(file, node):
                continue
            is_listed = node.parent and node.parent.type in ("compound_statement", "case_statement")
            (self.gone if is_listed else self.emptied)[file].append(node.byte_range)

    def _is_unused(self, name: str, own: list[tuple[File, Span]], scope: tuple[File, Span] | None = None) -> bool:
        return all(
            self.is_gone(file, at) or any(file is home and start <= at < end for home, (start, end) in own)
            for file, at in self.names.of(name)
            if not scope or (file is scope[0] and scope[1][0] <= at < scope[1][1])
        )

    def _is_about_a_library(self, item: Item) -> bool:
        if function := item.function:
            launches = not self.program.reach([function.name]).isdisjoint(each.name for each in self.program.kernels)
            return self._mentions(item.file, item.start, function.parameters.end_byte) and not launches
        return item.kind != "class" and self._mentions(item.file, item.start, item.end)

    def _unused(self) -> Iterator[tuple[File, Span]]:
        about = {name for item in items_of(self.program) if self._is_about_a_library(item) for name in item.names}
        # A checker often has a macro of its own name.
        items = [
            item
            for item in items_of(self.program)
            if self._is_about_a_library(item) or (item.kind == "macro" and item.names[0] in about)
        ]
        for item in items:
            own = [(each.file, (each.start, each.end)) for each in items if set(each.names) & set(item.names)]
            if item.names and all(self._is_unused(name, own) for name in item.names):
                yield item.file, (item.start, item.end)
        for file, at in (site for word in self.tainted for site in self.names.of(word)):
            node = self.names.enclosing(file, at, "declaration", "compound_statement")
            if not node or node.type != "declaration" or not node.parent or node.parent.type != "compound_statement":
                continue
            declared = [name_of(declarators(each)[-1]) for each in node.children_by_field_name("declarator")]
            own, scope = [(file, node.byte_range)], (file, (node.start_byte, node.parent.end_byte))
            is_plain = not file.in_directive(at) and self._calls_only_set_up(node)
            if is_plain and all(self._is_unused(name, own, scope) for name in declared):
                yield file, node.byte_range

    def remove_declarations(self) -> None:
        while new := {(file, span) for file, span in self._unused() if not self.is_gone(file, span[0])}:
            for file, span in new:
                self.gone[file].append(span)


def _stand_in(use: LibraryName) -> Edit | Remark:
    if use.sets_up:
        return Edit(use.file, use.start, use.end, '""' if re.search("String|Name$", use.word) else f"{_STAND_IN}()")
    word = (use.at, use.at + len(use.word))
    if _SUCCESS.fullmatch(use.word):
        return Edit(use.file, *word, f"{_STAND_IN}()")
    if _HANDLE.fullmatch(use.word):
        return Edit(use.file, *word, _STAND_IN)
    return _stop(use)


def _stop(use: LibraryName) -> Remark:
    advice = "Choose a kernel that does not need it with --kernel, or write this step as a kernel"
    return Remark(use.file, use.at, f"{use.spelled} is a part of {use.library}, which A5 lacks. {advice}.", stops=True)


def remove_set_up(program: Program, _: Plan) -> Answers:
    if computing := [each for each in library_names(program) if each.computes]:
        yield from {(each.file, each.file.row(each.at)): _stop(each) for each in reversed(computing)}.values()
        return
    removal = _Removal(program)
    removal.remove_statements()
    removal.remove_declarations()
    for file, spans in list(removal.gone.items()):
        yield from erasures(file, spans)
    for file, spans in list(removal.emptied.items()):
        outermost = [span for span in spans if not within([each for each in spans if each != span], span[0])]
        yield from (Edit(file, *span, "{}") for span in outermost if not within(removal.gone[file], span[0]))
    for use in removal.uses:
        if not removal.is_gone(use.file, use.at):
            yield _stand_in(use)
            removal.emptied[use.file].append((use.start, use.end))
