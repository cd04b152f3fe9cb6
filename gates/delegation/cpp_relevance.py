"""Which host code could do something with data of its own accord. Most of it, such as tiling, could not.

This reads words and not syntax, since it only decides what is followed.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import cache

from tree_sitter import Node

from gates.delegation import names
from gates.delegation.cpp_names import Linked
from kernelsrc.pieces import Definition

_OF_NOTE = re.compile(
    r"(Op)?Tensor(List)?|at|torch|c10|GetData|GetAddr|dlv?sym|GetOpApiFuncAddr|(acl)?rtMemcpy\w*|OpCommand|l0op|atb"
    r"|aclrtlaunch_\w+|ACLRT_LAUNCH_KERNEL|aclrtLaunch\w+|AsdSip|op_api|acl_op|op_plugin|at_npu|Eigen|arma|dnnl|xt|cv|<<<"
    r"|static|thread_local"
)
# What would only look like one of those words comes first.
_WORD = re.compile(r"(?:\.|->)at\b|\bstatic\s+const\w*|\d\w*|(\w+|<<<)")
_LOOKUPS = names.words("dlsym dlvsym GetOpApiFuncAddr findSchemaOrThrow findOp getOperatorForLiteral")
_DECLARED = re.compile(r"(\w+)\s*(?:\[[^]]*\]\s*)*[=;({]")


@cache
def _is_of_note(word: str) -> bool:
    return bool(_OF_NOTE.fullmatch(word)) or names.is_ready_made(word)


class Relevance:
    """`host` holds the functions that are not a device's alone."""

    def __init__(self, linked: Linked, host: Collection[Definition]) -> None:
        self._words: dict[Node, frozenset[str]] = {}
        self._names = {found.name for found in linked.definitions if "__global__" in found.qualifiers}
        self._all = False
        bodies = {found: self._words_of_function(found) for found in host}
        # Strings matter only to code that finds a function or an operator by its name.
        self.looks_up_names = any(not _LOOKUPS.isdisjoint(words) for words in bodies.values())
        self._users: dict[str, set[str]] = defaultdict(set)
        for found, words in bodies.items():
            for word in words:
                self._users[word].add(found.name)
        self._leads: dict[str, set[str]] = {}
        for piece in {piece: None for source in linked.sources for piece in source.pieces}:
            for statement in piece.outside_functions:
                self._note_declaration((statement.text or b"").decode(errors="replace"))
        self.functions = {found for found, words in bodies.items() if self._all or any(map(_is_of_note, words))}
        while True:
            self._names |= {found.name for found in self.functions}
            more = {found for found, words in bodies.items() if not self._names.isdisjoint(words)} - self.functions
            if not more:
                break
            self.functions |= more

    def words(self, node: Node) -> frozenset[str]:
        if (found := self._words.get(node)) is None:
            found = self._words[node] = frozenset(_WORD.findall((node.text or b"").decode(errors="replace")))
        return found

    def is_named_in(self, node: Node) -> bool:
        words = self.words(node)
        return self._all or not self._names.isdisjoint(words) or any(map(_is_of_note, words))

    def reaches(self, node: Node, name: str) -> bool:
        """Whether this code, or a function that it may call, mentions `name`."""
        if name not in self._leads:
            leads = self._leads[name] = {name}
            pending = [name]
            for word in pending:
                more = self._users.get(word, set()) - leads
                leads |= more
                pending += more
        return not self._leads[name].isdisjoint(self.words(node))

    def is_function(self, name: str) -> bool:
        """Whether it names one of the functions that matter, or may name one of torch's."""
        return name.rpartition("::")[2] in self._names or _is_of_note(name.partition("::")[0])

    def _words_of_function(self, function: Definition) -> frozenset[str]:
        parts = (part for part in function.node.named_children if part.type != "storage_class_specifier")
        return frozenset[str]().union(*map(self.words, parts))

    def _note_declaration(self, code: str) -> None:
        """An alias stands for what it names, and a variable may keep something from call to call."""
        if code.startswith("using namespace"):
            self._all |= any(map(_is_of_note, _WORD.findall(code)))
        elif declared := _DECLARED.search(code):
            head = code[: declared.start()].split()
            varies = declared[0][-1] != "(" and not {"const", "constexpr", "using", "typedef", "enum", "struct"} & {
                *head
            }
            if (
                varies
                or (self.looks_up_names and '"' in code)
                or any(_is_of_note(word) for word in _WORD.findall(code) if word != "static")
            ):
                self._names.add(declared[1])
