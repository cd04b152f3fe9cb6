"""Which host code could do something with data of its own accord. Most of it, such as tiling, could not.

This reads words and not syntax, since it only decides what is followed.
"""

import re
import string
from collections import defaultdict
from collections.abc import Collection
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from tree_sitter import Node

from gates.delegation import names
from gates.delegation.cpp_names import Linked
from gates.delegation.cpp_syntax import NODES_KEPT, per_node
from kernelsrc.pieces import Definition
from kernelsrc.syntax import text

_OF_NOTE = re.compile(
    r"(Op)?Tensor(List)?|at|torch|c10|GetData|GetAddr|dlv?sym|GetOpApiFuncAddr|(acl)?rtMemcpy\w*|OpCommand|l0op|atb"
    r"|aclrtlaunch_\w+|ACLRT_LAUNCH_KERNEL|aclrtLaunch\w+|AsdSip|op_api|acl_op|op_plugin|at_npu|Eigen|arma|dnnl|xt|cv|<<<"
    r"|static|thread_local"
)
# These only look like those words. Each begins with fixed text, which makes the search for it fast.
_LOOKALIKES = (
    re.compile(rb"at(?:(?<=\.at)|(?<=->at))\b"),
    re.compile(rb"static(?<!\wstatic)\s+const\w*"),
    re.compile(rb"Tensor(?<=\bgert::Tensor)\b"),
)
# In a character or a raw string a quote may open nothing, so the rest of such a line is kept.
_STRING = re.compile(rb""""(?<!R")(?:[^"\\\n]++|\\.)*+"|(['"].*)""")
_LOOKUPS = names.words("dlsym dlvsym GetOpApiFuncAddr findSchemaOrThrow findOp getOperatorForLiteral")
_ONLY_WORDS = bytes(byte if chr(byte) in f"{string.ascii_letters}{string.digits}_" else 0x20 for byte in range(256))
_DECLARED = re.compile(r"\b(\w++)\s*(?:\[[^]]*\]\s*)*[=;({]")
_FIXED = names.words("const constexpr using typedef enum struct")


@cache
def _is_of_note(word: str) -> bool:
    return bool(_OF_NOTE.fullmatch(word)) or names.is_ready_made(word)


class _Words(NamedTuple):
    every: frozenset[str]
    any_of_note: bool


def _words_in(code: bytes, *, with_strings: bool) -> _Words:
    if not with_strings and b'"' in code:
        code = b" ".join(filter(None, _STRING.split(code)))
    launch = " <<<" if b"<<<" in code else ""
    for lookalike in _LOOKALIKES:
        code = lookalike.sub(b" ", code)
    found = frozenset((code.translate(_ONLY_WORDS).decode() + launch).split())
    return _Words(found, any(map(_is_of_note, found)))


@per_node
def _words_of_code(node: Node) -> _Words:
    return _words_in(node.text or b"", with_strings=False)


@per_node
def _words_with_strings(node: Node) -> _Words:
    return _words_in(node.text or b"", with_strings=True)


@lru_cache(NODES_KEPT)
def _words_of_function(node: Node, *, with_strings: bool) -> _Words:
    parts = (part.text or b"" for part in node.named_children if part.type != "storage_class_specifier")
    return _words_in(b"\n".join(parts), with_strings=with_strings)


class _Declared(NamedTuple):
    name: str
    matters: bool
    has_string: bool


@per_node
def _declared(statement: Node) -> _Declared | None:
    """An alias stands for what it names, and a variable may keep something from call to call.

    A using-directive declares every name, which is given as "".
    """
    code = text(statement)
    found = _words_of_code(statement)
    if code.startswith("using namespace"):
        return _Declared("", found.any_of_note, False)
    if not (declared := _DECLARED.search(code)):
        return None
    varies = declared[0][-1] != "(" and _FIXED.isdisjoint(code[: declared.start()].split())
    return _Declared(declared[1], varies or any(map(_is_of_note, found.every - {"static"})), '"' in code)


class Relevance:
    """`host` holds the functions that are not a device's alone."""

    def __init__(self, linked: Linked, host: Collection[Definition]) -> None:
        statements = [statement for piece in linked.pieces for statement in piece.outside_functions]
        self._bodies = {found: _words_of_function(found.node, with_strings=False) for found in host}
        # Strings matter only to code that finds a function or an operator by its name.
        self.looks_up_names = any(
            not _LOOKUPS.isdisjoint(words.every) for words in (*self._bodies.values(), *map(_words_of_code, statements))
        )
        if self.looks_up_names:
            self._bodies = {found: _words_of_function(found.node, with_strings=True) for found in host}
        self._words = _words_with_strings if self.looks_up_names else _words_of_code
        self._leads: dict[str, set[str]] = {}
        self._names = {found.name for found in linked.definitions if "__global__" in found.qualifiers}
        for declared in filter(None, map(_declared, statements)):
            if declared.matters or (self.looks_up_names and declared.has_string):
                self._names.add(declared.name)
        self._all = "" in self._names
        self._names |= {found.name for found, body in self._bodies.items() if self._all or body.any_of_note}
        self.functions: set[Definition] = set()
        while more := [found for found in self._bodies.keys() - self.functions if self._matters(self._bodies[found])]:
            self.functions.update(more)
            self._names.update(found.name for found in more)

    def words(self, node: Node) -> frozenset[str]:
        return self._words(node).every

    def is_named_in(self, node: Node) -> bool:
        return self._matters(self._words(node))

    def reaches(self, node: Node, name: str) -> bool:
        """Whether this code, or a function that it may call, mentions `name`."""
        if name not in self._leads:
            leads = self._leads[name] = {name}
            pending = [name]
            for word in pending:
                more = self._users.get(word, set()) - leads
                leads |= more
                pending += more
        return not self._leads[name].isdisjoint(self._words(node).every)

    def is_function(self, name: str) -> bool:
        """Whether it names one of the functions that matter, or may name one of torch's."""
        return name.rpartition("::")[2] in self._names or _is_of_note(name.partition("::")[0])

    def _matters(self, words: _Words) -> bool:
        return self._all or words.any_of_note or not self._names.isdisjoint(words.every)

    @cached_property
    def _users(self) -> dict[str, set[str]]:
        users = defaultdict(set)
        for found, body in self._bodies.items():
            name = found.name
            for word in body.every:
                users[word].add(name)
        return users
