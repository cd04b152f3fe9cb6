"""Reads what a kernel tells its build, from its preprocessed text: its entry, keys, tiling structs and kernel types."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from npuemu.tokens import MARKER, Source

_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|\d+)[ul]*", re.IGNORECASE)
_CONDITION = re.compile(r"[\w ()&|~^<>+\-*/%=!]+")


def integer(words: list[str]) -> int | None:
    """The value of a literal, which may stand in parentheses."""
    inner = [word for word in words if word not in ("(", ")")]
    if inner in (["true"], ["false"]):
        return int(inner == ["true"])
    if len(inner) != 1 or not (match := _INTEGER.fullmatch(inner[0].replace("'", ""))):
        return None
    return int(match[1], 8 if re.fullmatch(r"0[0-7]+", match[1]) else 10 if match[1].isdigit() else 0)


@dataclass(frozen=True)
class KernelEntry:
    """`file` is spelled as in a line marker."""

    name: str
    parameters: int
    is_template: bool
    file: str
    line: int


@dataclass(frozen=True)
class Use:
    """A macro that the survey left unexpanded. `at` is the number of its first token."""

    name: str
    at: int
    arguments: list[range]


class Survey:
    def __init__(self, preprocessed: str) -> None:
        self._source = Source(preprocessed)

    def words(self, tokens: range) -> list[str]:
        return self._source.words[tokens.start : tokens.stop]

    def uses(self, name: str, within: range | None = None) -> Iterator[Use]:
        """`name` is a pattern."""
        source, pattern = self._source, re.compile(name)
        for at in within or range(len(source.words)):
            if source.word(at + 1) == "(" and pattern.fullmatch(source.words[at]):
                yield Use(source.words[at], at, [part for part in source.split(at + 2, source.closer(at + 1)) if part])

    def entries(self) -> list[KernelEntry]:
        source, found = self._source, []
        for start in (at for at, word in enumerate(source.words) if word == "__global__"):
            body = source.find(start, "{", ";")
            if source.word(body) == "{" and (use := next(self.uses(r"(?!__)\w+", range(start, body)), None)):
                head = next((at for at in range(start, 0, -1) if source.words[at] in (";", "{", "}")), 0)
                is_template = "template" in source.words[head:start]
                name = "::".join([*self._namespaces(start), use.name])
                found.append(KernelEntry(name, len(use.arguments), is_template, *self._position(use.at)))
        return found

    def has_branch_for(self, key: int) -> bool:
        """True also if the kernel tests no key, or tests one that is not a literal."""
        source = self._source
        marks = (at for at, word in enumerate(source.words) if word == "__npuemu_key__")
        named = [range(at + 3, source.closer(at + 3) + 1) for at in marks]
        named += [part for use in self.uses("__npuemu_keys__") for part in use.arguments]
        keys = {integer(self.words(tokens)) for tokens in named}
        return not keys or not keys.isdisjoint({key, None})

    def default_struct(self) -> str | None:
        uses = self.uses("REGISTER_TILING_DEFAULT")
        return next((" ".join(self.words(use.arguments[0])) for use in uses if use.arguments), None)

    def conditional_structs(self) -> list[tuple[str, str]]:
        """Each is a condition on TILING_KEY_VAR, for the preprocessor, and a struct."""
        found = []
        for use in (use for use in self.uses("REGISTER_TILING_FOR_TILINGKEY") if len(use.arguments) == 2):
            condition = "".join(word.strip('"') for word in self.words(use.arguments[0]))
            if _CONDITION.fullmatch(condition) and "/*" not in condition:
                found.append((condition, " ".join(self.words(use.arguments[1]))))
        return found

    def kernel_type(self, key: int) -> str | None:
        """That of the key, or else the default."""
        own = [
            use
            for use in self.uses("KERNEL_TASK_TYPE")
            if use.arguments and integer(self.words(use.arguments[0])) == key
        ]
        uses = (*own, *self.uses("__npuemu_kernel_type__"))
        return next((self.words(use.arguments[-1])[-1] for use in uses if use.arguments), None)

    def defines_struct(self, name: str) -> bool:
        source = self._source
        return any(
            word == name and source.word(at + 1) in ("{", ":") and source.word(at - 1) in ("struct", "class", ")")
            for at, word in enumerate(source.words)
        )

    def _namespaces(self, token: int) -> list[str]:
        source, names = self._source, []
        for at in (at for at in range(token) if source.words[at] == "namespace"):
            brace = source.find(at, "{", ";")
            if source.word(brace) == "{" and brace > at + 1 and source.closer(brace) > token:
                names.append("".join(source.words[at + 1 : brace]))
        return names

    def _position(self, token: int) -> tuple[str, int]:
        before = self._source.text[: self._source.spans[token][0]]
        *_, marker = re.finditer(rf"^{MARKER.pattern}\n", before, re.MULTILINE)
        return marker[1], int(marker[0].split()[1]) + before.count("\n", marker.end())
