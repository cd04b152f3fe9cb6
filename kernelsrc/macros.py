"""Macro expansion, on shielded source, that keeps every line where it was."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from kernelsrc.shield import offsets, quote, spaced, words

MAX_EXPANDED_BYTES = 16 << 20
MAX_EXPANSIONS = 100_000
MAX_DEPTH = 200

_DEFINITION = re.compile(rb"(\w+)(?:\(([^)]*)\))?(.*)", re.DOTALL)
_BODY_PART = re.compile(rb"(\s*##\s*|#\s*\w+|\w+)")
_OPEN = re.compile(rb"\s*\(")
_PUNCTUATION = re.compile(rb"[(),]")
_LAST_WORD = re.compile(rb"\b(\w+)\s*$")
_OPTIONAL = re.compile(rb"__VA_OPT__\s*\(((?:[^()]|\([^()]*\))*)\)")
# Ends a name that its own expansion produced, so that no later scan expands it.
_SPENT = b"_0spent0_"


class MacroError(Exception):
    """`offset` is where the outermost macro stands in the source."""

    offset = 0


class Unclosed(MacroError):
    pass


@dataclass(frozen=True, eq=False)
class Macro:
    body: bytes
    parameters: tuple[bytes, ...] | None = None
    variadic: bool = False

    @cached_property
    def words(self) -> frozenset[bytes]:
        return words(self.body)

    @cached_property
    def parts(self) -> list[bytes]:
        """The body, cut at parameters and at the operators # and ##."""
        parts = [b""]
        for part in _BODY_PART.split(self.body):
            tight = part.replace(b" ", b"").replace(b"\t", b"")
            if tight == b"##" or tight.removeprefix(b"#") in (self.parameters or ()):
                parts += [tight, b""]
            else:
                parts[-1] += part
        return [part for part in parts if part]

    @cached_property
    def with_rest(self) -> "Macro":
        return Macro(_OPTIONAL.sub(rb"\1", self.body), self.parameters, self.variadic)

    @cached_property
    def without_rest(self) -> "Macro":
        return Macro(_OPTIONAL.sub(b"", self.body), self.parameters, self.variadic)


def define(definition: bytes) -> tuple[bytes, Macro]:
    """Read what follows `#define`."""
    match = _DEFINITION.match(definition)
    if match is None:
        raise MacroError("#define has no name")
    name, listed, body = match.groups()
    body = b" ".join(body.split())
    if listed is None:
        return name, Macro(body)
    parameters = tuple(part.strip(b" \t.") or b"__VA_ARGS__" for part in listed.split(b",") if part.strip())
    return name, Macro(body, parameters, listed.rstrip().endswith(b"..."))


class Expander:
    """Expands one text. `seen` gathers every word whose definition, or lack of one, shaped the result."""

    def __init__(self, macros: Mapping[bytes, Macro]) -> None:
        self._macros = macros
        self.seen: set[bytes] = set()
        self._bytes = self._count = self._depth = 0

    def expand(self, code: bytes, active: tuple[bytes, ...] = ()) -> bytes:
        """`active` are the macros whose expansion `code` is a part of."""
        if code.isalnum() and code not in self._macros:
            self.seen.add(code)
            return code
        present = words(code)
        self.seen |= present
        names = self._macros.keys() & present
        if not names:
            return code
        gapped = spaced(code)
        done, at = [], 0
        self._depth += 1
        for start, name in sorted((offset, word) for word in names for offset in offsets(word, gapped)):
            if start < at:
                continue
            try:
                made, end = self._replace(name, code, start + len(name), active)
            except MacroError as error:
                error.offset = start
                raise
            done += [code[at:start], made]
            at = end
        self._depth -= 1
        result = b"".join([*done, code[at:]])
        return result if self._depth else result.replace(_SPENT, b"")

    def _replace(self, name: bytes, code: bytes, at: int, active: tuple[bytes, ...]) -> tuple[bytes, int]:
        """What the name that ends at `at` becomes, and where its arguments end."""
        if name in active:
            return name + _SPENT, at
        macro, end = self._macros[name], at
        arguments: list[bytes] = []
        if macro.parameters is None and self._macros.keys().isdisjoint(macro.words) and b"##" not in macro.body:
            # Most macros are constants and qualifiers.
            self.seen |= macro.words
            self._spend(macro.body)
            return macro.body, at
        if macro.parameters is not None:
            if not (opening := _OPEN.match(code, at)):
                return name, at
            arguments, end = _arguments(code, opening.end(), macro)
            if end < 0:
                if self._depth > 1:
                    return name, at
                raise Unclosed(f"the arguments of {name.decode()} are not closed")
        if self._depth > MAX_DEPTH:
            raise MacroError(f"macros are nested more than {MAX_DEPTH} deep")
        body = self._substitute(macro, arguments, active)
        self._spend(body)
        made = self.expand(body, (*active, name))
        newlines = b"\n" * code.count(b"\n", at, end)
        if _OPEN.match(code, end) and (last := _LAST_WORD.search(made[-200:])) and last[1] in self._macros:
            # The expansion ends in the name of a macro whose arguments follow it.
            self._depth += 1
            rest, end = self._replace(last[1], code, end, active)
            self._depth -= 1
            made = made[: -len(last[0])] + rest
        return made + newlines, end

    def _spend(self, body: bytes) -> None:
        self._count += 1
        self._bytes += len(body)
        if self._bytes > MAX_EXPANDED_BYTES or self._count > MAX_EXPANSIONS:
            raise MacroError(f"macros expand to more than {MAX_EXPANDED_BYTES >> 20} MiB or {MAX_EXPANSIONS:,} times")

    def _substitute(self, macro: Macro, arguments: list[bytes], active: tuple[bytes, ...]) -> bytes:
        parameters = macro.parameters or ()
        bound = dict.fromkeys(parameters, b"") | dict(zip(parameters, arguments, strict=False))
        if macro.variadic and b"__VA_OPT__" in macro.body:
            macro = macro.with_rest if bound[parameters[-1]] else macro.without_rest
        expanded: dict[bytes, bytes] = {}
        made = bytearray()
        parts = macro.parts
        for before, part, after in zip((b"", *parts), parts, (*parts[1:], b""), strict=False):
            if part not in bound:
                if part != b"##":
                    made += quote(bound[part[1:]]) if part[0] == 0x23 and part[1:] in bound else part
            elif before == b"##" and made.endswith(b",") and not bound[part]:
                made.pop()  # GNU C drops the comma before an empty `##__VA_ARGS__`.
            elif b"##" in (before, after):
                made += bound[part].replace(_SPENT, b"")
            else:
                if part not in expanded:
                    expanded[part] = self.expand(bound[part], active)
                # A space keeps two signs, as in `-x` of `-1`, from becoming one.
                made += b" " + expanded[part] if made.endswith((b"-", b"+")) else expanded[part]
        return bytes(made)


def _arguments(code: bytes, start: int, macro: Macro) -> tuple[list[bytes], int]:
    """A call's arguments on one line, and where it ends, or -1 if it does not."""
    found: list[bytes] = []
    depth, last = 0, len(macro.parameters or ()) - 1 if macro.variadic else -1
    for match in _PUNCTUATION.finditer(code, start):
        sign = match[0]
        if sign == b"(":
            depth += 1
        elif depth:
            depth -= sign == b")"
        elif sign == b")" or len(found) != last:
            found.append(b" ".join(code[start : match.start()].split()))
            start = match.end()
            if sign == b")":
                return found, start
    return found, -1
