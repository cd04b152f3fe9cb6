"""The ways in which double reaches device code without being named there."""

import re
from collections.abc import Iterator

from workers.translate.passes.spelling.survey import Side, Survey, Word
from workers.translate.program import WORD, Function
from workers.translate.step import Remark

REASON = "is double precision, which A5's threads lack; use float"
_TYPES = frozenset(("double", "double1", "double2", "double3", "double4"))
_ALIAS = re.compile(r"\btypedef\b([^;{}()]+?)\b(\w+)\s*(?:\[[^;]*\])?;|\busing\s+(\w+)\s*=([^;{}]+);")
_FOR_DOUBLE = re.compile(r"\b(?:struct|class)\s+\w+\s*<[^;{}]*\bdouble[^;{}]*\{")


def type_names(survey: Survey) -> set[str]:
    """Also an alias that is only sometimes double, unless that is when it is given double."""
    program, aliases = survey.program, []
    given = [(file, each.start(), file.closer(each.end() - 1)) for file, each in program.find(_FOR_DOUBLE)]
    for file, each in program.find(_ALIAS):
        meaning, at = each[1] or each[4], each.start()
        is_given = "is_same" in meaning or any(file is own and start < at < end for own, start, end in given)
        if not is_given and survey.side(file, at) != Side.HOST:
            aliases.append((each[2] or each[3], set(WORD.findall(meaning))))
    aliases += [(name, set(survey.kinds.aliases.get(name, ()))) for name in survey.macro_names]
    names = set(_TYPES)
    while new := {name for name, used in aliases if name not in names and used & names}:
        names |= new
    return names


def is_member(survey: Survey, name: str, doubles: set[str]) -> bool:
    kinds = (survey.kinds.written(*each) for each in survey.kinds.members[name])
    return any(kind and kind.base in doubles for kind in kinds)


def reads_member(survey: Survey, word: Word, doubles: set[str]) -> bool:
    node = survey.node(word.file, (word.start, word.end))
    if node and word.is_member:
        kind = survey.kinds.of(node.parent)
    elif node and (found := survey.kinds.declaration_of(node)) and found[0].type == "field_declaration":
        kind = survey.kinds.written(*found)
    else:
        kind = survey.kinds.member(word.name) if word.is_member and len(word.name) > 1 else None
    return bool(kind and kind.base in doubles)


def is_only_asked_about(word: Word) -> bool:
    before = word.file.code[word.file.line_start(word.start) : word.start]
    return bool(re.search(r"(\bis_same(_v)?\s*<[^<>;]*|\b(sizeof|alignof|alignas)\s*\(\s*)$", before))


def _is_template(function: Function) -> bool:
    return function.file.code.startswith("template", function.start)


def in_templates(survey: Survey, doubles: set[str]) -> Iterator[Remark]:
    """A template of device code that is given double, by name or by a pointer."""
    program, kinds = survey.program, survey.kinds
    templates = {each.name for each in program.functions if _is_template(each) and each.space in ("kernel", "device")}
    if not templates:
        return
    templates |= {name for name in program.users(templates) if any(map(_is_template, survey.functions.get(name, ())))}
    pattern = rf"\b({'|'.join(map(re.escape, templates))})\b\s*(<(?!<)[^;(){{}}]*?>)?\s*(?:<<<[^;]*?>>>)?\s*(\()?"
    for file, found in program.find(pattern):
        is_double = not doubles.isdisjoint(WORD.findall(found[2] or ""))
        if found[3] and not found[2]:
            spans = file.split(found.end(), file.closer(found.end() - 1))
            given = (kinds.of(survey.node(file, span)) for span in spans)
            is_double = any(kind and kind.depth and kind.base in doubles for kind in given)
        if is_double and not survey.side(file, found.start()) & Side.DEVICE:
            yield Remark(file, found.start(), f"this use of `{found[1]}` {REASON}", stops=True)
