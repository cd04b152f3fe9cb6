"""Gives device code A5's names, types and headers, and says what has none."""

from workers.translate.passes.spelling import (
    collisions,
    host_values,
    includes,
    limits,
    names,
    narrowing,
    qualifiers,
    versions,
)
from workers.translate.program import Program
from workers.translate.step import Answers, Pass, Plan


def _qualify(program: Program, plan: Plan) -> Answers:
    """One pass, since either half would hide from the other which code is the device's."""
    return (*qualifiers.qualify(program, plan), *versions.keep_branches(program, plan))


PASSES: tuple[Pass, ...] = (
    Pass(
        "unused",
        "Device functions that have no A5 form, and that no kernel uses, are left out.",
        limits.leave_out_unused,
    ),
    Pass("limits", "What has no A5 form is named.", limits.say_limits),
    Pass("collisions", "A name that A5's headers have too ends in an underscore.", collisions.avoid_collisions),
    Pass("narrowing", "Double constants in device code are floats.", narrowing.narrow_constants),
    Pass("host-halves", "Host code converts 16-bit floats by their bits.", host_values.convert_on_host),
    Pass("names", "Types, intrinsics and library calls have A5's names.", names.rename),
    Pass("qualifiers", "Functions and shared memory have A5's qualifiers.", _qualify),
    Pass("includes", "One header of the port stands for CUDA's.", includes.replace_includes),
)
