"""Names from cooperative groups, CUB and the standard library."""

import re
from collections.abc import Iterator

from kernelsrc.findings import Rule
from workers.translate.passes.spelling import tables, typed
from workers.translate.passes.spelling.renaming import renamed
from workers.translate.passes.spelling.survey import Side, Survey, Word
from workers.translate.step import Edit, Remark

GROUPS, CUB, STANDARD, LIBCUDA, CUDA_STANDARD = "cooperative_groups", "cub", "std", "cuda", "cuda::std"
_MEMBERS = {
    GROUPS: {*tables.GROUPS, *tables.GROUP_MEMBERS},
    CUB: set(tables.CUB),
    STANDARD: {"clamp", "swap", "numeric_limits"},
}
# What the compiler works out needs no library on the device.
TRAITS = re.compile(
    r"is_\w+|\w+_[tv]|(remove|add|make)_(cv|const|volatile|reference|pointer|signed|unsigned|extent|lvalue_reference)"
    r"|(integral|bool)_constant|(true|false|common|underlying)_type|conditional|enable_if|decay|declval|forward|move"
    r"|(make_)?(index|integer)_sequence|(con|dis)junction|negation|aligned_storage|alignment_of|byte"
)
_OTHER_ORDER = re.compile(r"BLOCK_REDUCE_RAKING\w*")


class Libraries:
    def __init__(self, survey: Survey) -> None:
        self.survey, find = survey, survey.program.find
        self.aliases = {name: name for name in (GROUPS, CUB, STANDARD, LIBCUDA, "thrust", "nvcuda", "wmma")}
        self.aliases |= {each[1]: each[2] for _, each in find(r"\bnamespace\s+(\w+)\s*=\s*(?:::)?([\w:]+)")}
        self.opened = {self._resolved(each[1]) for _, each in find(r"\busing\s+namespace\s+(?:::)?([\w:]+)")}
        self.has_groups = any(find(rf"\b{GROUPS}\b"))
        self.names = {name for library in self.opened for name in _MEMBERS.get(library, ())}
        self.names |= set(tables.GROUP_SHUFFLES) if self.has_groups else set()

    def _resolved(self, scope: str) -> str:
        first, *rest = scope.removesuffix("::").split("::")
        return "::".join([self.aliases.get(first, ""), *rest]) if first in self.aliases else ""

    def of(self, word: Word) -> str | None:
        """The library that the name is from."""
        if word.scope:
            return self._resolved(word.scope) or None
        library = next((each for each in self.opened if word.name in _MEMBERS.get(each, ())), None)
        is_used = word.name.startswith("BLOCK_") or re.compile(r"\s*[(<{]").match(word.file.code, word.end)
        # `typedef BlockReduce<float, 128> BlockReduce` is how CUB's own pages name it.
        is_template = (
            library == CUB and word.file.code.startswith("<", word.end) and word.name not in self.survey.functions
        )
        return library if library and is_used and (is_template or not self.survey.is_own(word)) else None

    def has_form(self, word: Word, library: str) -> bool:
        name = word.name
        if library in (STANDARD, CUDA_STANDARD):
            return name in tables.STANDARD or bool(TRAITS.fullmatch(name))
        if library == GROUPS:
            return name in tables.GROUPS_KEPT or name in _MEMBERS[GROUPS]
        return name in {CUB: tables.CUB, LIBCUDA: {*tables.LIBCUDA, STANDARD}}.get(library, ())

    def rename(self, word: Word, library: str) -> Iterator[Edit | Remark]:
        name = word.name
        if library == GROUPS and name in tables.GROUP_MEMBERS:
            yield from _as_member(word)
        elif library in (STANDARD, CUDA_STANDARD):
            yield from self._standard(word, library)
        elif target := {GROUPS: tables.GROUPS, CUB: tables.CUB, LIBCUDA: tables.LIBCUDA}.get(library, {}).get(name):
            yield from renamed(word, target)
            if _OTHER_ORDER.fullmatch(name):
                message = f"`{name}` becomes a reduction by warps, so a sum of floats may round differently"
                yield Remark(word.file, word.start, message, rule=Rule.PRECISION)

    def _standard(self, word: Word, library: str) -> Iterator[Edit | Remark]:
        name = word.name
        is_device = word.side & Side.DEVICE and not re.search(
            r"\busing\s*$", word.file.code[max(word.first - 9, 0) : word.first]
        )
        if is_device and name in ("min", "max"):
            yield from renamed(word, typed.extreme(self.survey, word, tables.STANDARD[name]))
        elif is_device and name in tables.MATHS:
            yield from typed.maths(self.survey, word)
        elif name in tables.STANDARD and (is_device or (name == "plus" and library == CUDA_STANDARD)):
            yield from renamed(word, tables.STANDARD[name])
        elif library == CUDA_STANDARD:
            yield from renamed(word, f"std::{name}")

    def member(self, word: Word) -> Iterator[Edit]:
        """A5's groups shuffle fewer types than CUDA's."""
        is_shuffle = self.has_groups and word.name in tables.GROUP_SHUFFLES and word.name not in self.survey.functions
        if is_shuffle and word.brackets and typed.value_of(self.survey, word, 0) not in typed.SHUFFLED:
            group = re.compile(r"(?<![\w.>])(\w+)\s*\.\s*$").search(word.file.code, max(word.start - 80, 0), word.start)
            if group:
                call = f"{tables.GROUP_SHUFFLES[word.name]}({group[1]}, "
                yield Edit(word.file, group.start(), word.brackets[0] + 1, call)

    def drop_namespaces(self) -> Iterator[Edit]:
        """A5 has none of these, so a line that only names one goes."""
        pattern = (
            r"[ \t]*\b(?:using\s+namespace|namespace\s+\w+\s*=)\s*(?:::)?(?:cub|nvcuda|cuda)\b[\w:]*\s*;(?:[ \t]*\n)?"
        )
        for file, found in self.survey.program.find(pattern, everywhere=True):
            yield Edit(file, *found.span(), "")


def _as_member(word: Word) -> Iterator[Edit | Remark]:
    """`sync(group)` becomes `group.sync()`."""
    member = tables.GROUP_MEMBERS[word.name]
    if len(word.arguments) == 1:
        is_simple = re.fullmatch(r"[\w:.]+(\(\))?", word.file.code[slice(*word.arguments[0])])
        yield from renamed(word, f"{{}}.{member}()" if is_simple else f"({{}}).{member}()")
