"""Takes back the registrations of operators whose kernels were not chosen."""

import re
from collections.abc import Collection

from workers.translate.program import WORD, Program
from workers.translate.step import Answers, Edit

_REGISTRATION = re.compile(r"^[ \t]*\w+\s*\.\s*(def|impl)\s*(?=\()", re.MULTILINE)


def unregister(program: Program, chosen: Collection[str]) -> Answers:
    others = {each.name for each in program.kernels} - set(chosen)
    for file, found in program.find(_REGISTRATION):
        closer = file.closer(found.end())
        rest = re.compile(r"\s*;[ \t]*\n?").match(file.code, closer + 1)
        if rest and not others.isdisjoint(program.reach(WORD.findall(file.code, found.end(), closer))):
            yield Edit(file, found.start(), rest.end(), "")
