"""Shows the machine each `__simd_vf__` function with its inputs, and each loop over registers."""

import re
from bisect import bisect_left

from npuemu.loop_turns import end_of_statement
from npuemu.tokens import Source

_MARK = "__npuemu_simd_vf__"
_SCOPE = "npuemu_vector_function"  # What __VEC_SCOPE__ declares.
_UNROLL = re.compile(r"^#pragma unroll[ (]*(\w*)[ )]*$", re.MULTILINE)
_ON_REGISTERS = {"Reg", "MicroAPI", "LoadAlign", "StoreAlign", "asc_loadalign", "asc_storealign"}
_QUALIFIERS = {"const", "volatile", "struct", "class", "enum", "typename", "__npuemu_in_UB__"}
_TYPE_WORDS = {"int", "long", "short", "char", "unsigned", "signed", "const", "__restrict", "__restrict__"}


def _statement_start(source: Source, at: int) -> int:
    while at > 0 and source.words[at - 1] not in (";", "{", "}"):
        at -= 1
    return at


def _is_in_class(source: Source, at: int) -> bool:
    while at >= 0 and source.words[at] != "{":
        at = (source.partners.get(at, at) if source.words[at] == "}" else at) - 1
    return at >= 0 and {"namespace", "extern"}.isdisjoint(source.words[_statement_start(source, at) : at])


def _inputs(source: Source, mark: int, body: int) -> list[str] | None:
    """The names of the parameters. None if the function has a result, or may read members too."""
    opener = source.partners.get(body - 1, 0)
    head = source.words[_statement_start(source, mark) : opener]
    if source.word(body - 1) != ")" or head[-2:-1] not in (["void"], [_MARK], ["inline"]) or "void" not in head:
        return None
    if "static" not in head and _is_in_class(source, mark):
        return None
    names = []
    for part in source.split(opener + 1, body - 1):
        stop = min(source.find(part.start, "=", "["), part.stop)
        words = [word for word in source.words[part.start : stop] if word not in _QUALIFIERS]
        if words[-1:] == [")"]:
            return None
        if len(words) > 1 and words[-1].isidentifier() and words[-1] not in _TYPE_WORDS and words[-2] != "::":
            names.append(words[-1] + "..." * (words[-2] == "."))
    return names


def scope_vector_functions(source: Source) -> None:
    for mark in (at for at, word in enumerate(source.words) if word == _MARK):
        source.take(mark, mark)
        if source.word(body := source.find(mark, "{", ";")) != "{":
            continue
        opening = "{ const ::npuemu::VectorFunction __npuemu_scope;"
        if (names := _inputs(source, mark, body)) is not None:
            arguments = ", ".join(["&__npuemu_site", *names])
            opening += f" static char __npuemu_site; if (__npuemu_scope.is_known({arguments})) return;"
        source.edited[body] = opening + source.edited[body][1:]


def _unroll_factors(source: Source, with_pragmas: str) -> dict[int, str]:
    """By the token that follows each pragma."""
    factors = {}
    for pragma in _UNROLL.finditer(with_pragmas):
        loop, factor = bisect_left(source.spans, (pragma.end(), 0)), pragma[1] or "0"
        is_next = source.word(loop) == "for" and not with_pragmas[pragma.end() : source.spans[loop][0]].strip()
        # The preprocessor leaves a macro in a pragma as it is, and by now nothing defines it.
        if is_next and (factor.isdigit() or factor in source.words[:loop]):
            factors[loop] = factor
    return factors


def _body_after(source: Source, at: int) -> int:
    return source.find(at, "{", ";") if source.words[at] == _MARK else source.find(at, ")") + 1


def mark_vector_loops(source: Source, with_pragmas: str) -> None:
    """`with_pragmas` is the source's text, before the pragmas were blanked out."""
    factors = _unroll_factors(source, with_pragmas)
    function_end = 0
    for at, word in enumerate(source.words):
        if word in (_MARK, _SCOPE) and source.word(body := _body_after(source, at)) == "{":
            function_end = max(function_end, source.closer(body))
        if word != "for" or source.word(at + 1) != "(":
            continue
        head = source.closer(at + 1)
        # A function that a vector function calls has no mark by now.
        if at < function_end or not _ON_REGISTERS.isdisjoint(source.words[head : end_of_statement(source, head + 1)]):
            name = f"__npuemu_loop_{at}"
            opening = f"if (const ::npuemu::VectorLoop {name}({factors.get(at, 1)}); false) {{}} else "
            source.edited[at] = opening + source.edited[at]
            source.edited[head] += f" if ({name}.turn(); false) {{}} else "
