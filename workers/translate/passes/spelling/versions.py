"""Tests of CUDA's own macros choose on A5 the branches that were read."""

import re

from workers.translate.branches import PREDEFINED
from workers.translate.passes.spelling.survey import Side, survey_of
from workers.translate.program import Program
from workers.translate.step import Answers, Edit, Plan

# The port's header defines each of these that is used.
STAND_INS = {name: f"A5_PORT_{name.strip('_')}" for name in PREDEFINED if re.search("CUDA|NVCC", name)}
_NAME = re.compile(rf"\b(?:{'|'.join(STAND_INS)})\b")
_ONLY_ASKS_FOR_DEVICE = re.compile(r"\s*#\s*(ifn?def\s+__CUDA_ARCH__|if\s*!?\s*defined\s*\(?\s*__CUDA_ARCH__\s*\)?)\s*")


def keep_branches(program: Program, _: Plan) -> Answers:
    survey = survey_of(program)
    for file, found in program.find(_NAME, everywhere=True):
        at = found.start()
        # A function for both sides asks which it is on, and the vendor's compiler has a macro for that.
        asks_side = _ONLY_ASKS_FOR_DEVICE.fullmatch(file.code, file.line_start(at), file.line_end(at))
        is_for_both = asks_side and survey.side(file, at) == Side.BOTH
        yield Edit(file, *found.span(), "__NPU_ARCH__" if is_for_both else STAND_INS[found[0]])
