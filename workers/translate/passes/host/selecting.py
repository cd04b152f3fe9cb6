"""Keeps the chosen kernels with what they need, and removes the rest."""

import re
from collections import defaultdict
from collections.abc import Iterable

from workers.translate.file import File, Span
from workers.translate.passes.host.erasing import erasures
from workers.translate.passes.host.items import Item
from workers.translate.passes.host.needs import LIBRARY, Mention, Needs, kernel_key
from workers.translate.passes.host.scopes import next_sign, skip_space, within
from workers.translate.passes.host.sites import is_replay
from workers.translate.program import Program
from workers.translate.step import Answers, Edit, Plan, Remark

_DEVICE_DATA = re.compile(r"\b(__(device|constant|shared|managed)__|texture\s*<|surface\s*<|wmma|cub|cuda\s*::)")
_BODY = re.compile(r"\)[\s\w]*[{:]")


def _is_main(item: Item) -> bool:
    return item.kind == "function" and item.names == ("main",)


def _is_host_code(item: Item) -> bool:
    return item.kind == "macro" or (item.function is not None and item.function.space == "host")


def _is_implicit(item: Item) -> bool:
    """Whether it can be used without being named."""
    name = item.names[0] if item.names else "operator"
    is_special = item.kind == "class" and bool(re.match(r"template\s*<\s*>", item.file.code[item.start : item.end]))
    return is_special or bool(re.match(r"operator\b|(begin|end|swap)$", name))


def _registers(item: Item) -> bool:
    """A block after a macro, as in `PYBIND11_MODULE(name, m) { ... }`, is run with no call."""
    function = item.function
    return bool(function and function.name.isupper() and not function.node.child_by_field_name("type"))


class _Selection:
    def __init__(self, program: Program, plan: Plan, kernels: Iterable[str]) -> None:
        self.needs = needs = Needs(program)
        self.kept = {kernel_key(name) for name in kernels}
        self.entries = {
            item
            for item in needs.items
            if is_replay(item.file) or _registers(item) or (plan.keeps_main and _is_main(item))
        }
        self.dropped = {item for item in needs.items if _is_main(item)} - self.entries
        self.leading = needs.users(self.kept, set(needs.items) - self.dropped)
        self.leading_keys = self.kept | {key for item in self.leading for key in needs.keys[item]}
        host = {item for item in needs.items if _is_host_code(item) and not self._is_member(item)} - self.entries
        host -= self._needed() if plan.keeps_main else set()
        self.left = {key for key in needs.by_key if key.endswith("<<<")} - self.kept
        self.doomed = needs.users([*self.left, LIBRARY], host) - self.dropped
        self.with_library = {key for item in needs.users([LIBRARY], host) for key in needs.keys[item]}
        self.alive: set[Item] = set()
        self.replaced: dict[File, dict[Span, str]] = defaultdict(dict)
        self.erased: dict[File, list[Span]] = defaultdict(list)
        self.remarks: list[Remark] = []

    def _is_member(self, item: Item) -> bool:
        return any(each.kind == "class" for key in self.needs.keys[item] for each in self.needs.by_key[key])

    def _always_calls_a_library(self) -> set[str]:
        needs, found = self.needs, {LIBRARY}
        rest = {item for item in needs.users([LIBRARY], needs.items) - self.leading if _is_host_code(item)}
        while new := {i for i in rest if any(m.key in found and needs.is_certain(m) for m in needs.mentions[i])}:
            rest -= new
            found.update(key for item in new for key in needs.keys[item])
        return found

    def _needed(self) -> set[Item]:
        """What leads to a chosen kernel, and what is sure to run with it. The kernels among that are kept too."""
        needs, barred = self.needs, self._always_calls_a_library()
        needed = list(self.leading | self.entries)
        for item in (each for each in needed if _is_host_code(each)):
            leads = [each.at for each in needs.mentions[item] if each.key in self.leading_keys]
            for each in needs.mentions[item]:
                is_macro = each.key in needs.names.macro_names
                is_run = each.opener is not None or is_macro or self._is_launched_by_macro(each)
                if is_run and each.key not in barred and needs.is_certain(each, leads):
                    self.kept |= {each.key} if each.key.endswith("<<<") else set()
                    needed += [other for other in needs.by_key[each.key] if other not in needed]
        return set(needed)

    def _is_launched_by_macro(self, mention: Mention) -> bool:
        return mention.key.endswith("<<<") and self._statement(mention) is not None

    def _statement(self, mention: Mention) -> Span | None:
        """The expression statement around it, without its semicolon."""
        file = mention.file
        node = self.needs.names.enclosing(file, mention.at, "expression_statement", "compound_statement", "declaration")
        if not node or node.type != "expression_statement" or node.has_error or not node.named_children:
            return None
        return node.named_children[0].byte_range

    def _is_gone(self, key: str) -> bool:
        defined = [item for item in self.needs.by_key.get(key, ()) if not item.function or item.function.body]
        return key in self.left or key == LIBRARY or (bool(defined) and self.doomed.issuperset(defined))

    def _left_out(self, key: str, name: str | None = None) -> str:
        is_library = key == LIBRARY or key in self.with_library
        return f'A5Port::LeftOut{"UnlessTimed" * is_library}("{name or key.removesuffix("<<<")}")'

    def _span_to_replace(self, mention: Mention, others: list[Mention]) -> Span | None:
        if mention.launch:
            return mention.launch.start, mention.launch.end
        is_function = mention.key not in (*self.left, LIBRARY) and mention.key not in self.needs.names.macro_names
        span = self._statement(mention)
        if span and any(
            within([span], each.at) and each.key in self.leading_keys for each in others if not self._is_gone(each.key)
        ):
            span = None
        if library := mention.library:
            return (span or (library.start, library.end)) if library.is_call else None
        # A function that is only passed on may never be called.
        return None if is_function and mention.opener is None else span

    def _follow(self, mentions: list[Mention], is_host: bool) -> list[Item]:
        """Replaces the uses of what is gone, and gives what the others need."""
        for each in sorted(mentions, key=lambda each: each.at):
            file = each.file
            if not is_host or not self._is_gone(each.key) or within(list(self.replaced[file]), each.at):
                continue
            if span := self._span_to_replace(each, mentions):
                name = each.library.spelled if each.library else each.key.removesuffix("<<<")
                self.replaced[file] = {
                    old: new for old, new in self.replaced[file].items() if not within([span], old[0])
                }
                self.replaced[file][span] = self._left_out(each.key, name)
                if each.key == LIBRARY or each.key in self.with_library:
                    message = f"{name} needs a library that A5 lacks, and is left out. A check that needs it fails."
                    self.remarks.append(Remark(file, each.at, message))
        live = (each for each in mentions if not within([*self.replaced[each.file], *self.erased[each.file]], each.at))
        return [item for each in live for item in self.needs.by_key.get(each.key, ())]

    def _keep(self, pending: list[Item]) -> None:
        for item in pending:
            if item in self.alive or item in self.dropped:
                continue
            self.alive.add(item)
            function = item.function
            if item in self.doomed and function and function.body:
                self.replaced[item.file][function.body.byte_range] = f'{{ A5Port::LeftOut("{function.name}"); }}'
            pending += self._follow(self.needs.mentions[item], _is_host_code(item) or item.kind == "class")

    def _erase_loose_macros(self) -> None:
        """Such as those that instantiate a launcher."""
        for each in self.needs.loose:
            file = each.file
            begins_line = not file.code[file.line_start(each.at) : each.at].strip()
            if each.key in self.needs.names.macro_names and self._is_gone(each.key) and each.opener and begins_line:
                end = file.closer(each.opener) + 1
                self.erased[file].append((each.at, skip_space(file, end) + 1 if next_sign(file, end) == ";" else end))

    def _goes_if_unused(self, item: Item) -> bool:
        """Plain types, constants and macros stay. What holds code or device memory does not."""
        code = item.file.code[item.start : item.end]
        if item.kind == "macro":
            has_code = bool(re.match(r"\s*#\s*define\s+\w+\(", code)) and bool(re.search(r"[;{]|\basm\b", code))
            return item in self.doomed or (has_code and len(self.needs.names.of(item.names[0])) > 1)
        return item.kind == "function" or bool((_BODY if item.kind == "class" else _DEVICE_DATA).search(code))

    def removed(self) -> set[Item]:
        needs = self.needs
        self._erase_loose_macros()
        kernels = [item for key in self.kept for item in needs.by_key.get(key, ())]
        launchers = [item for item in self.leading - self.doomed if item.kind != "macro"]
        self._keep([*kernels, *self.entries, *launchers, *self._follow(needs.loose, is_host=False)])
        while implicit := [
            item for item in set(needs.items) - self.alive if _is_implicit(item) and self._applies(item)
        ]:
            self._keep(implicit)
        rest = set(needs.items) - self.alive
        gone = {item for item in rest if self._goes_if_unused(item)}
        keys = {key for item in gone for key in needs.keys[item] if self.alive.isdisjoint(needs.by_key[key])}
        keys.add(LIBRARY)
        gone |= needs.users(keys, rest)
        return gone | {item for item in rest if keys.intersection(needs.keys[item])} | self.dropped

    def _applies(self, item: Item) -> bool:
        """An operator stays unless it is for a class that goes."""
        head = item.function.parameters.end_byte if item.function else item.file.code.find("{", item.start)
        named = (
            other
            for each in self.needs.mentions[item]
            if each.at < head
            for other in self.needs.by_key.get(each.key, ())
        )
        return all(other in self.alive or not self._goes_if_unused(other) for other in named)


def select(program: Program, plan: Plan) -> Answers:
    if plan.kernels is None:
        mains = [] if plan.keeps_main else [item for item in Needs(program).items if _is_main(item)]
        for item in (each for each in mains if not is_replay(each.file)):
            yield from erasures(item.file, [(item.start, item.end)])
        return
    selection = _Selection(program, plan, plan.kernels)
    erased = selection.erased
    for item in selection.removed():
        erased[item.file].append((item.start, item.end))
    for file, spans in erased.items():
        yield from erasures(file, spans)
    for file, replaced in selection.replaced.items():
        yield from (
            Edit(file, *span, new) for span, new in replaced.items() if not within(erased.get(file, []), span[0])
        )
    yield from selection.remarks
