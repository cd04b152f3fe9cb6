"""Calls that A5 has for fewer types than CUDA get the vendor's name where the type is plain, and otherwise ours."""

import re
from collections.abc import Iterator

from kernelsrc.findings import Rule
from kernelsrc.syntax import walk
from workers.translate.passes.spelling import tables
from workers.translate.passes.spelling.kinds import INTEGERS, NARROW, Kind
from workers.translate.passes.spelling.renaming import renamed, stop, without_mask
from workers.translate.passes.spelling.survey import Side, Survey, Word
from workers.translate.step import Edit, Remark

NAMES = frozenset((*tables.SHUFFLES, *tables.ATOMICS, *tables.HINTS, *tables.BIT_COUNTS, "min", "max", "abs"))
_WORDS = tables.words("int unsigned")
_PAIRS = tables.words("half2 bfloat16x2_t")
SHUFFLED = frozenset((*_WORDS, *NARROW, *_PAIRS, "float", "long", "unsigned long"))
_HINTED = SHUFFLED | {"long long", "unsigned long long"}


def kind_of(survey: Survey, word: Word, index: int) -> Kind | None:
    has_it = word.is_live and index < len(word.arguments)
    return survey.kinds.of(survey.node(word.file, word.arguments[index])) if has_it else None


def value_of(survey: Survey, word: Word, index: int) -> str | None:
    kind = kind_of(survey, word, index)
    return kind.base if kind and not kind.depth else None


def _pointee(survey: Survey, word: Word) -> str | None:
    """What the first argument points to, if it may be written."""
    kind = kind_of(survey, word, 0)
    return kind.base if kind and kind.depth == 1 and kind.qualifiers.isdisjoint(("const", "volatile")) else None


def _is_statement(survey: Survey, word: Word) -> bool:
    """Whether the call's result is dropped."""
    if not word.brackets:
        return False
    if call := survey.node(word.file, (word.first, word.brackets[1] + 1)):
        return call.parent is not None and call.parent.type == "expression_statement"
    before, after = word.file.code[: word.first].rstrip("\\ \t\n"), word.file.code[word.brackets[1] + 1 :]
    return before.endswith((";", "{", "}")) and after.lstrip().startswith(";")


def _is_shared(survey: Survey, word: Word) -> bool:
    node = survey.node(word.file, word.arguments[0])
    name = next((each for each in walk(node) if each.type == "identifier"), None) if node else None
    found = survey.kinds.declaration_of(name) if name else None
    return bool(found and re.search(rb"\b__shared__\b", found[0].text or b""))


def _atomic(survey: Survey, word: Word) -> Iterator[Edit | Remark]:
    vendors, ours = tables.ATOMICS[word.name]
    pointee, is_add = _pointee(survey, word), vendors == "asc_atomic_add"
    if pointee and "long" in pointee and _is_shared(survey, word):
        yield stop(word, f"`{word.name}` of 64 bits is in shared memory, and A5 has it only in global memory")
    if pointee in ("float2", "float4"):
        yield stop(word, f"A5 has no `{word.name}` of `{pointee}`; update each element")
    is_dropped = is_add and _is_statement(survey, word)
    is_plain = pointee in (*_WORDS, "float", *_PAIRS) or (is_dropped and pointee in NARROW)
    yield from renamed(word, vendors if is_plain else "A5Port::AtomicAccumulate" if is_dropped else ours)


def extreme(survey: Survey, word: Word, ours: str) -> str:
    """A5's `min` and `max` take two integers of one type, on the device."""
    left, right = value_of(survey, word, 0), value_of(survey, word, 1)
    is_plain = word.side == Side.DEVICE and left == right and left in INTEGERS[3:] and not _is_constant(word)
    return word.name if is_plain and word.file.code[word.end] != "<" else ours


def _is_constant(word: Word) -> bool:
    return "constexpr" in word.file.code[word.file.line_start(word.start) : word.start]


def _arithmetic(survey: Survey, word: Word) -> str:
    name = word.name
    are_floats = {value_of(survey, word, index) for index in range(len(word.arguments))} == {"float"}
    if word.side & Side.DEVICE and are_floats and not _is_constant(word):
        return f"f{name}f"
    if name == "abs":
        return "A5Port::Abs" if word.side & Side.DEVICE else name
    # With `using namespace std`, other forms are the standard library's.
    if word.brackets and (len(word.arguments) != 2 or word.file.code[word.end] == "<"):
        return tables.STANDARD[name] if word.side & Side.DEVICE and len(word.arguments) == 2 else name
    return extreme(survey, word, f"A5Port::{name.title()}")


def maths(survey: Survey, word: Word) -> Iterator[Edit | Remark]:
    arguments = [value_of(survey, word, index) for index in range(len(word.arguments))]
    if word.name in tables.MATHS and arguments and all(each in INTEGERS for each in arguments):
        message = f"`{word.name}` of an integer is worked out in double, which A5 lacks; the port uses float"
        yield Remark(word.file, word.start, message, rule=Rule.PRECISION)
    elif word.name in tables.MATHS and word.side == Side.BOTH and "float" not in arguments:
        message = f"`{word.name}` becomes `{word.name}f` for the host too, which may have given it a double"
        yield Remark(word.file, word.start, message, rule=Rule.PRECISION)
    yield from renamed(word, tables.ON_DEVICE[word.name])


def rename(survey: Survey, word: Word) -> Iterator[Edit | Remark]:
    name = word.name
    if name in tables.SHUFFLES:
        is_masked = name.endswith("_sync")
        target = tables.SHUFFLES[name][value_of(survey, word, is_masked) not in SHUFFLED]
        yield from without_mask(word, target) if is_masked else renamed(word, target)
    elif name in tables.ATOMICS:
        yield from _atomic(survey, word)
    elif name in tables.HINTS:
        yield from renamed(word, tables.HINTS[name][_pointee(survey, word) not in _HINTED])
    elif name in tables.BIT_COUNTS:
        if value_of(survey, word, 0) != (wanted := tables.BIT_COUNTS[name]):
            yield from renamed(word, f"{name}(static_cast<{wanted}>({{}}))")
    else:
        yield from renamed(word, _arithmetic(survey, word))
