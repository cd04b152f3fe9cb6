"""Counts the operators in each statement of SIMT code, for the timing model, which cannot see arithmetic otherwise.

The counts come from the source's tokens, so they are the same under any host compiler. Types are told from the
declarations of names. See `Statement` in include/npuemu/simt/machine.h.
"""

import re
from collections import Counter

from npuemu.convergence import is_constexpr
from npuemu.statements import StatementWalker
from npuemu.tokens import Body, Source

_FIELDS = ("plain", "special", "quotients", "long_quotients", "series", "far_angles")
_WAITS, _CHAINS, _DISCARDS, _STREAMS = (1 << 8 * len(_FIELDS) + bit for bit in range(4))

# Which functions are one instruction is from the API reference's appendix on emulated SIMT functions.
_FUNCTIONS = {
    "series": re.compile(
        r"(h2?)?(a?(sin|cos)h|atanh|atan2|(a?sin|a?cos|a?tan|sincos)(pi)?|erf\w*|[lt]gamma|r?cbrt|expm1|log1p|r?hypot"
        r"|normcdf\w*|r?norm[34]d|fmod|remainder|cyl_bessel_i[01])f?|npuemu_(remquo|sincos)f|[jy][01n]f"
        r"|Sin|Cos|Tan|Sincos|Erf\w*|Mod"
    ),
    "special": re.compile(
        r"(h2?)?(exp|log|tanh)(2|10)?f?|Tanh|(h2?)?r?sqrtf?|h2?rcp|powf|_*fdividef|__hdiv\w*|Exp|Log|R?[sS]qrt"
    ),
    "plain": re.compile(r"__\w+|f?(min|max|abs|ma)f?|u(min|max)|(floor|ceil|rint|round|trunc)f|Min|Max|Abs|Fma"),
}
_OF_ANGLE = ("sinf", "cosf", "tanf", "npuemu_sincosf")
_FLOATS = re.compile(r"(float|half|bfloat16|bfloat16x2)[234]?(_t)?|_Float16")
_LONGS = re.compile(r"u?int64_t|size_t|long")
_CAST = re.compile(r"\w+ ?<[\w:, *]*> ?(?=\()")
_OPERATOR = re.compile(r"->|\+\+|--|<<=?|>>=?|&&|\|\||[<>=!]=|[-+*&|^~<>?\[]")
_ASSIGNMENT = re.compile(r"(?<![=!<>])=(?!=)")
_LOAD = re.compile(r"\[|->|(?:^|[-+*/=(,] ?)\*|\basc_(?:ld|atomic)")
_NESTED_LOAD = re.compile(r"\[[^\]]*\[")
_DISCARDED = re.compile(r"(\(void\) ?)?(\w*::)*(asc_atomic_|Atomic)")
_NO_CODE = ("constexpr", "using", "typedef", "static_assert", "struct", "extern", ";")


def _declared(source: Source, kind: re.Pattern[str]) -> set[str]:
    """The types that match, and the names that are declared with them."""
    types = {word for word in set(source.words) if kind.fullmatch(word)}
    names = set(types)
    for at in (at for at, word in enumerate(source.words) if word in types):
        while source.word(at := at + 1) in ("*", "&", "const", "__restrict__"):
            pass
        names.add(source.word(at))
    return {name for name in names if name.isidentifier()}


def _constants(source: Source) -> set[str]:
    named = (source.find(at, "=", "(", ";") - 1 for at, word in enumerate(source.words) if word == "constexpr")
    return {"warpSize", "sizeof", *map(source.word, named)}


class _Counter(StatementWalker):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.floats, self.longs = _declared(source, _FLOATS), _declared(source, _LONGS)
        self.constants = _constants(source)
        self.lambdas = {body.first: body.last for body in source.bodies()}
        self.loaded: set[str] = set()  # The running function's variables whose values come from memory.

    def text(self, first: int, last: int) -> str:
        spans, text = self.source.spans, ""
        while first <= min(last, len(spans) - 1):
            text += " " * (bool(text) and spans[first][0] > spans[first - 1][1]) + self.source.words[first]
            first = self.lambdas.get(first, first) + 1
        return text

    def is_constant(self, name: str) -> bool:
        return name[:1].isdigit() or name.isupper() or name in self.constants

    def kind_of_division(self, text: str, sign: re.Match[str]) -> str:
        operands = [*re.findall(r"\w[\w.]*", text[: sign.start()])[-1:], sign[2]]
        if sign[1] == "/" and any(name in self.floats or re.match(r"\d+\.", name) for name in operands):
            return "special"
        if self.is_constant(sign[2]):
            return "plain"
        return "long_quotients" if self.longs.intersection(operands) else "quotients"

    def work(self, first: int, last: int, branches: int = 0) -> int:
        text = "" if self.source.word(first) in _NO_CODE else self.text(first, last)
        text, casts = _CAST.subn("", text)
        signs = Counter(_OPERATOR.findall(text))
        # A product and a sum make one instruction.
        fused = min(signs["*"], signs["+"] + signs["-"])
        counts = Counter(plain=signs.total() - signs["->"] - fused + casts + branches)
        counts.update(self.kind_of_division(text, sign) for sign in re.finditer(r"([/%])=?[ (]*([\w.]*)", text))
        for name in re.findall(r"(\w+) ?\(", text):
            counts.update([kind for kind, names in _FUNCTIONS.items() if names.fullmatch(name)][:1])
        work = sum(min(counts[field], 255) << 8 * place for place, field in enumerate(_FIELDS))
        *target, value = _ASSIGNMENT.split(text, maxsplit=1)
        waits = not self.loaded.isdisjoint(re.findall(r"\w+", value))
        if target and (waits or _LOAD.search(value)):
            self.loaded.update(re.findall(r"\w+", re.split(r"[\[.]", target[0])[0])[-1:])
        flags = {
            _WAITS: waits,
            _CHAINS: _NESTED_LOAD.search(value),
            _DISCARDS: _DISCARDED.match(text),
            _STREAMS: "asc_stcg" in text,
        }
        return work | sum(flag for flag, holds in flags.items() if holds)

    def mark(self, first: int, last: int, position: int, work: int, *, in_block: bool) -> None:
        self.put(f"::npuemu::simt::count({position}, {work:#x});", first, last, in_block=in_block)

    def visit(self, first: int, *, in_block: bool) -> int:
        source, word = self.source, self.source.word(first)
        if word in ("for", "while", "do"):
            return self.loop(first)
        if word in ("if", "switch"):
            body = source.after_condition(first)
            work = 0 if source.word(first + 1) == "constexpr" else self.work(first + 1, body - 1, branches=1)
            last = self.branches(first)
        else:
            last = source.end_of_simple(first)
            work = self.work(first, last)
        if word not in _NO_CODE and first < len(source.words):
            self.mark(first, last, 2 * first, work, in_block=in_block)
        return last

    def attributed(self, first: int, *, in_block: bool) -> int:
        """An attribute must stay next to its declaration."""
        after = self.source.closer(first) + 1
        is_hint = self.source.word(first + 2) in ("likely", "unlikely")
        return self.statement(after, in_block=in_block) if is_hint else self.source.end_of_simple(after)

    def loop(self, first: int) -> int:
        """A turn's mark has the position of the loop's end, so that lanes join there before they go round."""
        source = self.source
        is_do = source.words[first] == "do"
        body = first + 1 if is_do else source.after_condition(first)
        end = self.statement(body)
        last = source.end_of_simple(end + 1) if is_do else end
        head = (end + 1, last) if is_do else (first + 1, body - 1)
        if source.words[first] == "for":
            head = (min(source.find(first + 2, ";") + 1, body - 1), body - 1)
        # The compiler unrolls a loop of a fixed length, and its loads then overlap.
        bound = re.match(r"\w+ ?<=? ?(\w+) ?;", self.text(*head))
        work = 0 if bound and self.is_constant(bound[1]) else self.work(*head, branches=1) | _WAITS
        self.mark(body, end, 2 * end + 1, work, in_block=False)
        return last


def _reached(source: Source, entries: set[str]) -> list[Body]:
    bodies = [body for body in source.bodies() if not is_constexpr(source, body)]
    names, reached = set(entries), set[Body]()
    while found := {body for body in bodies if body.name in names} - reached:
        reached |= found
        names |= {word for body in found for word in source.words[body.first : body.last] if word.isidentifier()}
    return [body for body in bodies if any(outer.first <= body.first < outer.last for outer in reached)]


def _watch_angles(source: Source, bodies: list[Body]) -> None:
    """What these functions cost depends on their argument, so the runtime is shown it."""
    for at in {at for body in bodies for at in range(body.first, body.last) if source.words[at] in _OF_ANGLE}:
        if source.word(at + 1) == "(" and source.word(at - 1) not in ("float", "void") and source.edited[at]:
            angle = source.split(at + 2, source.closer(at + 1))[0]
            source.edited[at + 1] += f"::npuemu::simt::count_angle({2 * at}, "
            source.edited[angle.stop] = ")" + source.edited[angle.stop]


def count_operations(source: Source, entries: set[str]) -> None:
    """`entries` are the functions that threads start in."""
    counter = _Counter(source)
    bodies = _reached(source, entries)
    _watch_angles(source, bodies)
    for body in bodies:
        counter.loaded.clear()
        counter.block(body.first)
