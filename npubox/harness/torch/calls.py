"""Which of a tree's functions some host code may reach. It goes by name, and so errs towards too many."""

import re
from collections import defaultdict
from collections.abc import Iterable

from tree_sitter import Node

from kernelsrc.syntax import text
from kernelsrc.unit import Function, Unit

LAUNCHER = "aclrtlaunch_"
_WORD = re.compile(r'"(?:\\.|[^"\\])*"|(\w+)')


def is_kernel(function: Function) -> bool:
    return "__global__" in function.qualifiers


def words_in(node: Node | None) -> set[str]:
    return set(_WORD.findall(text(node))) - {""}


class Functions:
    """The host functions and the kernels of every configuration."""

    def __init__(self, units: Iterable[Unit]) -> None:
        self.all = [
            function for unit in units for function in unit.functions if is_kernel(function) or not function.on_device
        ]
        self._named: dict[str, list[Function]] = defaultdict(list)
        for function in self.all:
            self._named[function.name].append(function)
            if is_kernel(function):
                self._named[LAUNCHER + function.name].append(function)
            elif function.name == "operator()" or function.path[-2:] == (function.name, function.name):
                self._named[function.path[-2]].append(function)

    def visible(self, name: str, unit: Unit) -> list[Function]:
        """Those of that name which are in `unit`, then those that it can link to."""
        found = self._named.get(name, [])
        own = [function for function in found if function.unit.file == unit.file]
        places = {function.unit.place(function.node) for function in own}
        others = (function for function in found if function.exported or is_kernel(function))
        return own + [function for function in others if function.unit.place(function.node) not in places]

    def called_by(self, code: Node | None, unit: Unit) -> list[Function]:
        return [function for word in sorted(words_in(code)) for function in self.visible(word, unit)]

    def reached_from(self, code: Node | None, unit: Unit) -> list[Function]:
        reached = list(dict.fromkeys(self.called_by(code, unit)))
        seen = set(reached)
        for function in reached:
            body = None if is_kernel(function) else function.node.child_by_field_name("body")
            for callee in self.called_by(body, function.unit):
                reached += [] if callee in seen else [callee]
                seen.add(callee)
        return reached
