"""Gives types, intrinsics and library calls their A5 names."""

import re
from collections.abc import Iterator
from functools import cached_property

from workers.translate.file import File
from workers.translate.passes.spelling import tables, typed, vectors
from workers.translate.passes.spelling.libraries import Libraries
from workers.translate.passes.spelling.renaming import renamed, stop, without_mask
from workers.translate.passes.spelling.survey import Side, Survey, Word, survey_of
from workers.translate.program import Program
from workers.translate.step import Answers, Edit, Plan, Remark

KNOWN = frozenset(
    (
        *(*tables.TYPES, "half2", *tables.INTRINSICS, *tables.WITH_OUR_FLOAT2, *tables.ON_HOST, *tables.ON_DEVICE),
        *(*tables.ADVICE, *tables.MASKED, *typed.NAMES, *vectors.NAMES),
    )
)
# These are right on A5 as they are, or fail its build.
MAY_STAY = frozenset(
    (*vectors.ALIKE, *(f"make_{name}" for name in vectors.ALIKE), "half2", *tables.ON_HOST, "min", "max")
)
_ONLY_BY_SIDE = frozenset((*tables.ON_DEVICE, "min", "max", "abs"))


class _Names:
    def __init__(self, survey: Survey) -> None:
        self.survey, self.libraries = survey, Libraries(survey)

    @cached_property
    def our_vectors(self) -> set[str]:
        return vectors.kept_as_structs(self.survey)

    def answers(self, word: Word) -> Iterator[Edit | Remark]:
        if word.is_member:
            yield from self.libraries.member(word)
        elif library := self.libraries.of(word):
            yield from self.libraries.rename(word, library)
        elif word.name in KNOWN and not word.scope:
            if not self.survey.is_own(word):
                yield from self._rename(word)
            elif word.name in tables.OVERLOADED and word.name not in self.survey.macro_names and word.brackets:
                yield from self._overload(word)

    def _overload(self, word: Word) -> Iterator[Edit]:
        """The call may mean CUDA's function or the source's, and the compiler knows which."""
        is_wanted = word.side & Side.DEVICE or (word.side and word.name in ("min", "max"))
        if is_wanted and word.name in self.survey.functions and word.is_live and not word.follows_type:
            macro = next((each for each in word.file.directives if each.start <= word.start <= each.end), None)
            at = macro.start if macro else _outermost_start(self.survey.program, word)
            yield Edit(word.file, at, at, f"using A5Port::CudaOverloads::{word.name};\n")

    def _rename(self, word: Word) -> Iterator[Edit | Remark]:
        name = word.name
        if name in vectors.NAMES:
            yield from vectors.rename(word, self.our_vectors)
        elif name in tables.TYPES or name == "half2":
            yield from _rename_type(word)
        elif word.follows_type and word.brackets:
            return
        elif name in tables.ON_HOST and word.side & Side.HOST:
            yield from renamed(word, tables.ON_HOST[name])
        elif name in _ONLY_BY_SIDE and not word.is_called:
            return
        elif name in tables.ON_DEVICE:
            yield from typed.maths(self.survey, word) if word.side & Side.DEVICE else ()
        elif name in tables.WITH_OUR_FLOAT2 and "float2" in self.our_vectors:
            yield from renamed(word, tables.WITH_OUR_FLOAT2[name])
        elif name in tables.INTRINSICS:
            yield from renamed(word, tables.INTRINSICS[name])
        elif name in tables.ADVICE:
            span = (word.first, word.brackets[1] + 1) if word.brackets else None
            yield Edit(word.file, *span, tables.ADVICE[name]) if span else stop(word, f"`{name}` is not called here")
        elif name in tables.MASKED:
            yield from without_mask(word, tables.MASKED[name])
        elif name in typed.NAMES:
            yield from typed.rename(self.survey, word)


def _outermost_start(program: Program, word: Word) -> int:
    """The line on which the file's top-level declaration around the word begins, with its comment."""
    file, node = word.file, program.root(word.file).descendant_for_byte_range(word.start, word.end)
    while node and node.parent and node.parent.parent:
        node = node.parent
    at = node.start_byte if node else word.start
    function = program.function_at(file, at)
    at = file.line_start(min(at, function.start) if function else at)
    while at and file.text[file.line_start(at - 1) : at].lstrip().startswith("//"):
        at = file.line_start(at - 1)
    return at


def _rename_type(word: Word) -> Iterator[Edit]:
    """A5's pairs have no constructor."""
    file, target = word.file, tables.TYPES.get(word.name, word.name)
    maker = tables.PAIR_MAKERS.get(target)
    if maker and len(word.arguments) == 2 and not file.code[word.end : word.arguments[0][0]].strip("( \t\n"):
        target = maker
    elif maker and word.side and (found := re.compile(r"\s+\w+\s*\(").match(file.code, word.end)):
        items = file.split(found.end(), file.closer(found.end() - 1))
        if len(items) == 2 and not re.search(r"\w[\s*&]+\w+$|\w\s\w", file.code[slice(*items[0])]):
            yield Edit(file, found.end() - 1, found.end() - 1, f" = {maker}")
    if target != word.name:
        yield Edit(file, word.first, word.end, target)


def rename(program: Program, _: Plan) -> Answers:
    survey = survey_of(program)
    names = _Names(survey)
    wanted = KNOWN | names.libraries.names
    answers = [
        answer
        for word in survey.words(lambda name, before: name in wanted or before == ":")
        for answer in names.answers(word)
        if word.is_live or isinstance(answer, Edit)
    ]
    yield from (each for each in answers if isinstance(each, Remark))
    yield from names.libraries.drop_namespaces()
    yield from vectors.initialise_dim3(program)
    yield from _first_of_each(each for each in answers if isinstance(each, Edit))


def _first_of_each(edits: Iterator[Edit]) -> Iterator[Edit]:
    """Leaves out edits inside text that goes, and `using` lines after a file's first."""
    seen: set[tuple[File, str]] = set()
    done: dict[File, int] = {}
    for edit in sorted(edits, key=lambda each: (each.start, each.end > each.start, -each.end)):
        key = (edit.file, edit.text)
        if edit.start >= done.get(edit.file, 0) and key not in seen:
            done[edit.file] = edit.end
            seen |= {key} if edit.text.startswith("using ") else set()
            yield edit
