"""Gives variables that a kernel declares in a core's memory, such as `__ubuf__ float tile[32]`, their storage there.

The declaration becomes a typedef, and the name a reference to what the runtime sets aside.
"""

import re

from npuemu.tokens import Body, Source

# What dialect.h turns each address-space qualifier into. The name is one of `npuemu::Space`.
_SPACE = re.compile(r"__npuemu_in_(\w+)__")
_WITH_ARGUMENTS = ("alignas", "__attribute__", "decltype", "__align__")
_NOT_A_VARIABLE = ("*", "&", "(", ")", "=", "{", "}", "typedef", "using", "return")


def without_spaces(text: str) -> str:
    """On a pointer the qualifier means nothing here, since the machine tells memories apart by address."""
    return _SPACE.sub("", text)


def _statement(source: Source, inside: int) -> range:
    first = inside
    while first > 0 and source.words[first - 1] not in (";", "{", "}"):
        first -= 1
    return range(first, source.find(inside, ";", "{"))


def _outside_brackets(source: Source, tokens: range) -> list[int]:
    """Leaves out extents, attributes and template arguments."""
    kept, at, angles = [], tokens.start, 0
    while at < tokens.stop:
        word = source.words[at]
        if word in _WITH_ARGUMENTS and source.word(at + 1) == "(":
            at = source.closer(at + 1)
        elif word == "[":
            at = source.closer(at)
        elif word in ("<", ">"):
            angles += 1 if word == "<" else -1
        elif not angles:
            kept.append(at)
        at += 1
    return kept


def _names(source: Source, statement: range) -> list[int]:
    parts = [_outside_brackets(source, part) for part in source.split(statement.start, statement.stop)]
    return [next((at - 1 for at in part if source.words[at] == "="), part[-1]) for part in parts if part]


def _place(source: Source, qualifier: int, space: str, bodies: list[Body]) -> None:
    statement = _statement(source, qualifier)
    plain = _outside_brackets(source, statement)
    words = [source.words[at] for at in plain]
    if qualifier not in plain or source.word(statement.stop) != ";" or set(words) & set(_NOT_A_VARIABLE):
        return
    for at in statement:
        if source.words[at] in ("extern", "static"):
            source.take(at, at)
        elif source.words[at] in ("alignas", "__attribute__", "__align__"):
            source.take(at, source.closer(at + 1))
    source.edited[qualifier] = "typedef"
    is_local = any(body.first < qualifier < body.last for body in bodies)
    for at in _names(source, statement):
        name = source.words[at]
        source.edited[at] = kind = f"__npuemu_{name}"
        if "extern" in words:
            address = f"::npuemu::dynamic_storage(::npuemu::Space::{space})"
        else:
            source.edited[statement.stop] += f" static char {kind}_key;"
            address = f"::npuemu::static_storage(::npuemu::Space::{space}, &{kind}_key, sizeof({kind}))"
        reference = f" {kind}& {name} = *static_cast<{kind}*>({address});"
        if is_local:
            source.edited[statement.stop] += reference
            continue
        done = qualifier
        for body in bodies:
            is_used = name in source.words[body.first : body.last]
            if body.first > done and is_used and name not in source.words[body.parameters : body.first]:
                source.edited[body.first] += reference + " {"
                source.edited[body.last] = "}" + source.edited[body.last]
                done = body.last


def _keep_for_each_core(source: Source, attribute: int) -> None:
    statement = _statement(source, attribute)
    source.take(attribute - 2, attribute + 2)
    end = source.find(attribute, ";")
    if end < len(source.words) and "extern" not in source.words[statement.start : end]:
        for name in (source.words[at] for at in _names(source, statement)):
            source.edited[end] += f" static ::npuemu::BlockLocal __npuemu_{name}(&{name}, sizeof({name}));"


def place_variables(source: Source) -> None:
    bodies = source.bodies()
    for at, word in enumerate(source.words):
        if word.startswith("__npuemu_in_") and (space := _SPACE.fullmatch(word)):
            _place(source, at, space[1], bodies)
        elif word == "block_local" and source.words[at - 2 : at + 3] == ["[", "[", word, "]", "]"]:
            _keep_for_each_core(source, at)
