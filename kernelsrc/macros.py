"""Macro expansion that keeps every line where it was."""

import re
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from kernelsrc.syntax import LITERAL

MAX_EXPANDED_TOKENS = 1_000_000

_TOKEN = re.compile(rf"{LITERAL}|\w+|##|\\\n|[ \t]+|.", re.DOTALL)
_DEFINITION = re.compile(r"(\w+)(?:\(([^)]*)\))?(.*)", re.DOTALL)

# A token, and the macros that produced it and so may not expand it again.
Token = tuple[str, frozenset[str]]


class MacroError(Exception):
    pass


@dataclass(frozen=True)
class Macro:
    body: tuple[str, ...]
    parameters: tuple[str, ...] | None = None
    variadic: bool = False


def split_tokens(source: str) -> list[str]:
    return [match[0] for match in _TOKEN.finditer(source)]


def define(definition: str) -> tuple[str, Macro]:
    """Read what follows `#define`."""
    match = _DEFINITION.match(definition)
    if match is None:
        raise MacroError("#define has no name")
    name, listed, body = match.groups()
    tokens = split_tokens(body.strip())
    tight = tuple(
        token
        for index, token in enumerate(tokens)
        if not (token.isspace() and (tokens[index - 1] in ("#", "##") or tokens[index + 1] == "##"))
    )
    if listed is None:
        return name, Macro(tight)
    parameters = tuple(part.strip(" \t.") or "__VA_ARGS__" for part in listed.split(",") if part.strip())
    return name, Macro(tight, parameters, listed.rstrip().endswith("..."))


class Expander:
    """Expands with the macros as they stand at each call. None stands for a macro known to be undefined."""

    def __init__(self, macros: Mapping[str, Macro | None]) -> None:
        self._macros = macros
        self._produced = 0

    def expand(self, source: str) -> str:
        if not any(self._macros.get(word) for word in set(re.findall(r"\w+", source))):
            return source
        return "".join(word for word, _ in self._rescan((word, frozenset()) for word in split_tokens(source)))

    def _rescan(self, tokens: Iterable[Token]) -> list[Token]:
        pending, done = deque(tokens), []
        while pending:
            word, hidden = token = pending.popleft()
            macro = None if word in hidden else self._macros.get(word)
            if macro is None:
                done.append(token)
                continue
            arguments, newlines = ([], 0) if macro.parameters is None else _take_arguments(pending, macro)
            if arguments is None:
                done.append(token)
                continue
            body = [(part, inner | hidden | {word}) for part, inner in self._substitute(macro, arguments)]
            self._produced += len(body) + 1
            if self._produced > MAX_EXPANDED_TOKENS:
                raise MacroError(f"macros expand to more than {MAX_EXPANDED_TOKENS:,} tokens")
            pending.extendleft(reversed([*body, *[("\n", hidden)] * newlines]))
        return done

    def _substitute(self, macro: Macro, arguments: list[list[Token]]) -> list[Token]:
        bound = {name: arguments[i] if i < len(arguments) else [] for i, name in enumerate(macro.parameters or ())}
        result: list[Token] = []
        for before, word, after in zip(("", *macro.body), macro.body, (*macro.body[1:], ""), strict=False):
            if word == "##" or (word == "#" and after in bound):
                continue
            piece = bound.get(word, [(word, frozenset())])
            if before == "#" and word in bound:
                spelled = "".join(part for part, _ in piece).replace("\\", "\\\\").replace('"', '\\"')
                piece = [(f'"{spelled}"', frozenset())]
            elif before == "##" and result and result[-1][0] == ",":
                # GNU C drops the comma before an empty `##__VA_ARGS__`.
                result = result if piece else result[:-1]
            elif before == "##" and result and piece:
                piece = [(result.pop()[0].strip() + piece[0][0], frozenset()), *piece[1:]]
            elif word in bound and after != "##":
                piece = self._rescan(piece)
            result += piece
        return result


def _take_arguments(pending: deque[Token], macro: Macro) -> tuple[list[list[Token]] | None, int]:
    """Remove a call's arguments from `pending`, and count the lines that they spanned."""
    if next((word for word, _ in pending if word.strip("\\ \t\n")), "") != "(":
        return None, 0
    arguments: list[list[Token]] = [[]]
    depth = newlines = 0
    while pending:
        word, hidden = pending.popleft()
        newlines += word.count("\n")
        word = word.replace("\\\n", "").replace("\n", " ")
        depth -= word == ")"
        if depth == 0 and word == ")":
            for argument in arguments:
                while argument and not argument[-1][0].strip():
                    argument.pop()
            return arguments, newlines
        in_tail = macro.variadic and len(arguments) == len(macro.parameters or ())
        if depth == 1 and word == "," and not in_tail:
            arguments.append([])
        elif depth and (arguments[-1] or word.strip()):
            arguments[-1].append((word, hidden))
        depth += word == "("
    raise MacroError("a macro's arguments are not closed")
