"""A name of the source's own that A5's headers have too gets an underscore after it."""

import re

from workers.translate.layout import provided_names
from workers.translate.passes.spelling.survey import Survey, Word, survey_of
from workers.translate.program import Program
from workers.translate.step import Answers, Edit, Plan

# A5's compiler knows these types by itself, so not even a local variable can be trusted to hide one.
_TYPES = re.compile(r"half2?|bfloat16(x2)?_t|hifloat8_t|float8_e\dm\d_t|fp8_e\w+_t")
_GLOBALS = re.compile(
    r"laneid|lanemask_(eq|l[te]|g[te])|(pipe|event)_t|block_(idx|num)|asc_\w+|ASC_UB_SIZE|PIPE_[A-Z\d]+"
)
# These are written into the port, where a macro of the same name would replace them.
_WRITTEN = frozenset(("Make", "Plus", "CudaOverloads"))


def _is_renamed(survey: Survey, word: Word) -> bool:
    name, kinds = word.name, survey.kinds
    if name in survey.macro_names:
        return not word.scope.startswith("A5Port::")
    if not _TYPES.fullmatch(name):
        is_global = name in survey.functions or name in kinds.types or name in kinds.variables
        return bool(_GLOBALS.fullmatch(name)) and is_global
    if name in survey.functions or name in kinds.types:
        return True
    if word.is_member:
        return name in kinds.members
    if node := survey.node(word.file, (word.start, word.end)):
        return kinds.is_variable(node)
    # In a macro, or a branch that is not compiled, it is a variable if an operator stands beside it.
    before, after = word.file.code[max(word.start - 20, 0) : word.start], word.file.code[word.end : word.end + 20]
    return bool(re.match(r"\s*([-+/%=\]]|[<>]=)", after) or re.search(r"([-+/%\[]|\bint|\bunsigned)\s*$", before))


def avoid_collisions(program: Program, _: Plan) -> Answers:
    survey = survey_of(program)
    macros = survey.macro_names & (provided_names() | _WRITTEN)

    def is_wanted(name: str, _: str) -> bool:
        return name in macros or (name[0] in "hbflpeaAP" and bool(_TYPES.fullmatch(name) or _GLOBALS.fullmatch(name)))

    for word in survey.words(is_wanted):
        if _is_renamed(survey, word):
            yield Edit(word.file, word.end, word.end, "_")
