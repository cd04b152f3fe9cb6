"""The declarations of a preprocessed CUDA source, found from its brackets alone."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from npuemu.tokens import Source

ATTRIBUTES = ("__attribute__", "alignas", "__launch_bounds__", "__maxnreg__", "__cluster_dims__", "__declspec")
_NOT_CALLED = (*ATTRIBUTES, "decltype", "noexcept", "sizeof", "alignof", "throw", "typeof", "__typeof__")
_TYPES = ("void", "bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double", "auto")
_QUALIFIERS = ("const", "volatile", "struct", "class", "enum", "typename", "__restrict__", "__restrict")
_MARKER = re.compile(r'^# (\d+) "(.*)".*\n', re.MULTILINE)


@dataclass(frozen=True)
class Declaration:
    """The numbers are those of tokens. A function has `parameters`, and `body` if it is defined here."""

    tokens: range
    scope: tuple[str, ...]
    parameters: int | None = None
    body: int | None = None


class Lines:
    """Where each token was written."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.markers = list(_MARKER.finditer(source.text))
        self.starts = [marker.end() for marker in self.markers]

    def of(self, token: int) -> tuple[str, int]:
        offset = self.source.spans[token][0]
        marker = self.markers[bisect_right(self.starts, offset) - 1]
        return marker[2], int(marker[1]) + self.source.text.count("\n", marker.end(), offset)


def past_angles(source: Source, opener: int) -> int:
    """The token after the `>` that closes a template's `<`."""
    depth, at = 0, opener
    while at < len(source.words) and source.words[at] != ";":
        word = source.words[at]
        depth += (word == "<") - (word == ">")
        at = (source.closer(at) if word in ("(", "[", "{") else at) + 1
        if not depth:
            return at
    return opener + 1


def _opens_parameters(source: Source, at: int) -> bool:
    before = source.word(at - 1)
    if "operator" in source.words[max(at - 4, 0) : at]:
        return True
    return (before.isidentifier() or before == ">") and before not in _NOT_CALLED and source.word(at + 1) != "*"


def declarations(
    source: Source, start: int = 0, end: int | None = None, scope: tuple[str, ...] = ()
) -> Iterator[Declaration]:
    """Those of namespaces and classes too. A class's members come before the class."""
    words, end = source.words, len(source.words) if end is None else end
    at = head = start
    parameters, is_assigned, has_initialisers = None, False, False
    while at < end:
        word, is_over = words[at], False
        if word == "template" and source.word(at + 1) == "<":
            at = head = past_angles(source, at + 1)
            continue
        if word == ";":
            yield Declaration(range(start, at + 1), scope, parameters)
            is_over = True
        elif word == "=" and "operator" not in words[max(at - 3, start) : at]:
            is_assigned = True
        elif word == ":":
            has_initialisers = parameters is not None
            is_over = words[at - 1] in ("public", "private", "protected")
        elif word in ("(", "["):
            if word == "(" and not is_assigned and not has_initialisers and _opens_parameters(source, at):
                parameters = at
            at = source.closer(at)
        elif word == "{":
            brace, at, before = at, source.closer(at), words[head:at]
            if "namespace" in before or (before[:1] == ["extern"] and before[-1].startswith('"')):
                names = (
                    each for each in before if each.isidentifier() and each not in ("namespace", "inline", "extern")
                )
                yield from declarations(source, brace + 1, at, (*scope, *names))
                is_over = True
            elif parameters is not None and not is_assigned:
                if is_over := not has_initialisers or words[brace - 1] in (")", "}", "."):
                    yield Declaration(range(start, at + 1), scope, parameters, brace)
            elif not is_assigned and "enum" not in before and {"struct", "class", "union"} & set(before):
                yield from declarations(source, brace + 1, at, scope)
        at += 1
        if is_over:
            start = head = at
            parameters, is_assigned, has_initialisers = None, False, False


def declarator(source: Source, tokens: range, *, has_type: bool = True) -> tuple[int | None, int]:
    """The name that one declarator or parameter declares, if any, and where its initialiser starts."""
    plain: list[int] = []
    at, inner = tokens.start, None
    while at < tokens.stop and source.words[at] != "=":
        word = source.words[at]
        if word in _NOT_CALLED and source.word(at + 1) == "(":
            plain += [at + 1] * (word not in ATTRIBUTES)
            at = source.closer(at + 1)
        elif word == "<":
            plain.append(at)
            at = past_angles(source, at) - 1
        elif word in ("(", "[", "{"):
            if word == "(" and inner is None and source.word(at + 1) in ("*", "&"):
                inner = declarator(source, range(at + 1, source.closer(at)))[0]
            at = source.closer(at)
        elif word not in (*_QUALIFIERS, "__grid_constant__"):
            plain.append(at)
        at += 1
    if inner is not None or len(plain) <= has_type:
        return inner, at
    last = source.words[plain[-1]]
    is_name = last.isidentifier() and last not in _TYPES and source.word(plain[-1] - 1) != "::"
    return plain[-1] if is_name else None, at


def declared_names(source: Source, statement: range) -> list[int]:
    parts = source.split(statement.start, statement.stop)
    found = (declarator(source, part, has_type=not index)[0] for index, part in enumerate(parts))
    return [name for name in found if name is not None]


def function_name(source: Source, parameters: int) -> str:
    at, depth = parameters - 1, 0
    while at > 0 and (depth or source.words[at] == ">"):
        depth += (source.words[at] == ">") - (source.words[at] == "<")
        at -= 1
    return source.word(at)
