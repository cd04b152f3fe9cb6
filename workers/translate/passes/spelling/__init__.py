"""Gives device code A5's names, types and headers, and says what has none."""

from workers.translate.passes.spelling import includes, names
from workers.translate.step import Pass

PASSES: tuple[Pass, ...] = (
    Pass("names", "Qualifiers, types and intrinsics have A5's names.", names.rename),
    Pass("includes", "One header of the port stands for CUDA's.", includes.replace_includes),
)
