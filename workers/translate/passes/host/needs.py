"""Who needs whom among a program's declarations."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from workers.translate.file import File
from workers.translate.passes.host.items import Item, items_of
from workers.translate.passes.host.libraries import LibraryName, library_names
from workers.translate.passes.host.scopes import ancestors, call_opener, macro_parameters, names_of
from workers.translate.passes.host.sites import Launch, launches_of
from workers.translate.program import Function, Program

LIBRARY = "a library"
_ARMS = ("if_statement", "conditional_expression")


def kernel_key(name: str) -> str:
    """A kernel and its launcher may share a name."""
    return f"{name}<<<"


@dataclass(frozen=True)
class Mention:
    """`key` is what the word at `at` stands for. `opener` is the parenthesis, if it is called."""

    file: File
    at: int
    key: str
    opener: int | None = None
    launch: Launch | None = None
    library: LibraryName | None = None


class Needs:
    """`mentions` has those of each item. `loose` are those outside every item."""

    def __init__(self, program: Program) -> None:
        self.program, self.names = program, names_of(program)
        self.items = items_of(program)
        self._classes = {name for item in self.items if item.kind == "class" for name in item.names}
        self._launches = launches_of(program)
        self.keys = {item: self._keys(item) for item in self.items}
        self.by_key: dict[str, list[Item]] = defaultdict(list)
        for item, keys in self.keys.items():
            for key in keys:
                self.by_key[key].append(item)
        self._ordered: dict[tuple[File, bool], list[Item]] = defaultdict(list)
        for item in sorted(self.items, key=lambda each: each.start):
            self._ordered[item.file, item.kind == "macro"].append(item)
        self.mentions: dict[Item, list[Mention]] = {item: [] for item in self.items}
        self.loose: list[Mention] = []
        for mention in self._mentions():
            owner = self._item_at(mention.file, mention.at)
            if not owner or mention.key not in self.keys[owner]:
                (self.mentions[owner] if owner else self.loose).append(mention)

    def _keys(self, item: Item) -> tuple[str, ...]:
        if item.kind == "macro":
            return item.names
        paths = [name.split("::") for name in item.names]
        if item.function and item.function.space == "kernel":
            return tuple(kernel_key(path[-1]) for path in paths)
        # A member that is defined outside its class lives and goes with it.
        return tuple(next((part for part in path[:-1] if part in self._classes), path[-1]) for path in paths)

    def _item_at(self, file: File, at: int) -> Item | None:
        for is_macro in (True, False):
            items = self._ordered[file, is_macro]
            index = bisect_right(items, at, key=lambda each: each.start) - 1
            if index >= 0 and at < items[index].end:
                return items[index]
        return None

    def _mentions(self) -> Iterator[Mention]:
        launched = {(each.file, each.name_at): each for each in self._launches.all}
        for name in {key.removesuffix("<<<") for key in self.by_key}:
            is_kernel, is_other = kernel_key(name) in self.by_key, name in self.by_key
            for file, at in self.names.of(name):
                launch, opener = launched.get((file, at)), call_opener(file, at + len(name))
                if name not in self.names.macro_names and not self.names.means_global(name, file, at):
                    continue
                owner = self._item_at(file, at)
                if (
                    owner
                    and owner.function
                    and owner.function.name == name
                    and at < owner.function.parameters.start_byte
                ):
                    continue
                if is_kernel and (launch or not is_other):
                    yield Mention(file, at, kernel_key(name), launch.opener if launch else None, launch)
                else:
                    yield Mention(file, at, name, opener)
        yield from self._pasted()
        for each in library_names(self.program):
            yield from [Mention(each.file, each.at, LIBRARY, library=each)] * each.computes

    def _pasted(self) -> Iterator[Mention]:
        """`##` may make any name that has the fixed parts."""
        for macro in self.program.macros:
            for pasted in re.compile(r"\w+(?:\s*##\s*\w+)+").finditer(macro.file.code, macro.start, macro.end):
                parts = re.split(r"\s*##\s*", pasted[0])
                pattern = "".join(r"\w*" if part in macro_parameters(macro) else part for part in parts) + "(<<<)?"
                yield from (
                    Mention(macro.file, pasted.start(), key) for key in self.by_key if re.fullmatch(pattern, key)
                )

    def users(self, keys: Iterable[str], among: Iterable[Item]) -> set[Item]:
        """Those that mention any of the keys, or one another, at any depth."""
        wanted, found, rest = set(keys), set[Item](), set(among)
        while new := {item for item in rest - found if any(each.key in wanted for each in self.mentions[item])}:
            found |= new
            wanted.update(key for item in new for key in self.keys[item])
        return found

    def is_certain(self, mention: Mention, leads: Iterable[int] = ()) -> bool:
        """Whether every branch around it also holds one of these offsets."""
        leads = list(leads)
        for node in ancestors(self.names.node_at(mention.file, mention.at)):
            parent = node.parent
            is_arm = parent is not None and parent.type in _ARMS and node != parent.child_by_field_name("condition")
            if (is_arm or node.type == "case_statement") and not any(
                node.start_byte <= at < node.end_byte for at in leads
            ):
                return False
        return True


def launchers_of(program: Program, kernel: str) -> tuple[Function, ...]:
    """The host functions that launch the kernel themselves, or through a macro."""
    needs = Needs(program)
    macros = needs.users([kernel_key(kernel)], (item for item in needs.items if item.kind == "macro"))
    wanted = {kernel_key(kernel), *(name for item in macros for name in item.names)}
    sites = [each for mentions in needs.mentions.values() for each in mentions if each.key in wanted]
    found = {program.function_at(each.file, each.at) for each in sites}
    return tuple(each for each in program.functions if each in found and each.space == "host" and each.body)


def kernels_of(program: Program, function: str) -> frozenset[str]:
    """The kernels that a call of the host function may launch."""
    needs, reached = Needs(program), [function]
    for key in reached:
        used = {each.key for item in needs.by_key.get(key, ()) for each in needs.mentions[item]}
        reached += used - set(reached)
    return frozenset(key.removesuffix("<<<") for key in reached if key.endswith("<<<"))
