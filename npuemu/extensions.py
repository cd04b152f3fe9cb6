"""What production kernels and template libraries take from the vendor's compiler, beyond the dialect's launches.

Each rewrite keeps every line where it was. This module is loaded for each compilation, so it imports little.
"""

import re

from npuemu.members import rewrite_members
from npuemu.tokens import Source, user_regions

# An index is never followed by a name.
_SIDES = re.compile(r"\[ *(?:host *, *aicore|aicore *, *host|aicore|host) *\](?=\s*[A-Za-z_~#])")
_ADDRESS_FIELD = re.compile(r"(?<=[.>])address_(?=\s*\.\s*(?:logicPos|bufferAddr|dataLen|bufferHandle)\b)")
_WHOLE_ADDRESS = re.compile(r"(\bSetAddr\s*\([^;]*[.>])address_(?=\s*\))")
_CORES = re.compile(r"__attribute__ *\( *\( *(aic|aiv) *\) *\)")
_QUALIFIERS = {"aic": "__cube__", "aiv": "__vector__"}
_BF16 = re.compile(r"\b__bf16\b")
_FOR_CLANG = re.compile(r"\btemplate\s*<\s*>|\)\s*=\s*default\b")
_SPACE = re.compile(r"__npuemu_in_(\w+)__")
_TAKES_OFFSETS = '/npuemu/builtins/operands.h"'
_NOT_AN_OPERAND = {"const", "noexcept", "override", "final", "requires", "__attribute__"}


def _cast_offsets(source: Source) -> None:
    """`(__ubuf__ half*)1024` points into the running core's UB. A second cast keeps the first one's precedence."""
    for at, word in enumerate(source.words):
        if not (word.startswith("__npuemu_in_") and (space := _SPACE.fullmatch(word))):
            continue
        pointer = f"(::npuemu::raw::Pointer<::npuemu::Space::{space[1]}>)"
        opening = at - 1 - (source.word(at - 1) in ("const", "volatile"))
        if source.word(opening) == "(":
            end = source.closer(opening)
            is_declaration = source.word(opening - 1).isidentifier() and source.word(opening - 1) != "return"
            is_operand = re.match(r"[\w(]", source.word(end + 1)) and source.word(end + 1) not in _NOT_AN_OPERAND
            if source.words[end - 1] == "*" and is_operand and not is_declaration:
                source.edited[end] += pointer
        elif source.words[opening - 1 : opening + 1] == ["reinterpret_cast", "<"]:
            operand = source.find(at, ";", "{", "*")
            if source.words[operand : operand + 3] == ["*", ">", "("]:
                source.edited[opening - 1] = "static_cast"
                source.edited[operand + 2] += f"{pointer}("
                source.edited[source.closer(operand + 2)] += ")"


def accept_extensions(preprocessed: str, *, is_clang: bool) -> str:
    parts, done, needs_clang = [], 0, False
    for start, end in user_regions(preprocessed):
        own = _BF16.sub("bfloat16_t", _SIDES.sub(" ", preprocessed[start:end]))
        own = _CORES.sub(lambda attribute: _QUALIFIERS[attribute[1]], own)
        own = _WHOLE_ADDRESS.sub(r"\1address_view_()", _ADDRESS_FIELD.sub("address_view_()", own))
        needs_clang |= not is_clang and bool(_FOR_CLANG.search(own))
        parts += [preprocessed[done:start], own]
        done = end
    text = "".join([*parts, preprocessed[done:]])
    if not needs_clang and _TAKES_OFFSETS not in text:
        return text
    source = Source(text)
    if _TAKES_OFFSETS in text:
        _cast_offsets(source)
    if needs_clang:
        rewrite_members(source)
    return source.render()
