"""Short vectors keep CUDA's bytes. They become structs of ours where A5's own would differ, or would not serve."""

import re
from collections.abc import Iterator

from workers.translate.passes.spelling.survey import Side, Survey, Word
from workers.translate.program import WORD, Program
from workers.translate.step import Edit

_ELEMENTS = (
    "char",
    "uchar",
    "short",
    "ushort",
    "int",
    "uint",
    "long",
    "ulong",
    "longlong",
    "ulonglong",
    "float",
    "double",
)
TYPES = frozenset(f"{element}{count}" for element in _ELEMENTS for count in range(1, 5))
NAMES = TYPES | {f"make_{name}" for name in TYPES}
ALIKE = frozenset(filter(re.compile(r"(u?(char|short|int)|float)[24]|u?longlong2").fullmatch, TYPES))
_NAME = re.compile(rf"\b(?:make_)?({'|'.join(sorted(ALIKE))})\b")
_ONLY_NAMED = re.compile(r"\s*(const\s*)?[*>,)]")
_ELEMENT_READ = re.compile(r"(\]\s*\.|->)\s*[xyzw]\b")


def kept_as_structs(survey: Survey) -> set[str]:
    """The vendor's are for the device, and nothing shows that they are classes, which an operator needs."""
    program, ours = survey.program, set(TYPES - ALIKE)
    host = [each for each in program.functions if survey.side_of(each) & Side.HOST]
    reads_elements = any(_ELEMENT_READ.search(program.live(each.file), each.start, each.end) for each in host)
    for function in program.functions:
        if function.name.startswith("operator"):
            ours.update(_NAME.findall(function.file.code, function.parameters.start_byte, function.parameters.end_byte))
    for file, found in program.find(_NAME):
        side = survey.side(file, found.start())
        is_member = not side and not re.search(r"\b(typedef|using|define)\b", _line_before(file.code, found.start()))
        is_value = not _ONLY_NAMED.match(file.code, found.end())
        if (side & Side.HOST and (is_value or reads_elements)) or (is_member and is_value and reads_elements):
            ours.add(found[1])
    return ours


def _line_before(code: str, offset: int) -> str:
    return code[code.rfind("\n", 0, offset) + 1 : offset]


def rename(word: Word, ours: set[str]) -> Iterator[Edit]:
    name = word.name.removeprefix("make_")
    if name == "uint3" and re.compile(r"\s+\w+\s*=\s*(thread|block)Idx\s*;").match(word.file.code, word.end):
        yield Edit(word.file, word.first, word.end, "dim3")
    elif name in ours:
        yield Edit(word.file, word.first, word.end, f"A5Port::{name.title()}{'::Make' * (name != word.name)}")


def initialise_dim3(program: Program) -> Iterator[Edit]:
    """The vendor's dim3 has no constructor without arguments."""
    for file, found in program.find(r"(?<!extern )(?<!typedef )\bdim3\s+(\w+(?:\s*,\s*\w+)*)\s*;"):
        for name in WORD.finditer(file.code, *found.span(1)):
            yield Edit(file, name.end(), name.end(), "{1}")
