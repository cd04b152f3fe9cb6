"""Barriers and flags that A5 rejects, drops, or reads more strictly than A3.

From asc-devkit: impl/basic_api/kernel_event.h, kernel_reg.h and dav_3510/kernel_operator_sync_impl.h.
"""

from collections.abc import Sequence
from dataclasses import replace

from gates.target.check import Check, each_call
from gates.target.report import Report
from kernelsrc.device.sites import Site
from kernelsrc.device.survey import Survey
from kernelsrc.device.uses import Use
from kernelsrc.device.values import Named, Value

# Modes 0 to 2 share their counters and their wait. This one has its own.
_ONE_PEER = 4
_IDS = 16
_CUBE = frozenset((b"Mmad", b"Fixpipe", b"LoadData", b"ASCEND_IS_AIC", b"ASC_IS_AIC", b"ASCEND_IS_NOT_AIV"))
_RAW_SETTERS = (
    "ffts_cross_core_sync",
    "set_intra_block",
    "NotifyEvent",
    "asc_sync_block_arrive",
    "asc_sync_intra_arrive",
)


def _name(value: Value) -> str:
    return value.name if isinstance(value, Named) else ""


def _barrier(use: Use, report: Report) -> None:
    if (pipe := _name(use.argument(0))) == "PIPE_V":
        # The compiler checks the call when it reads a template, and so in the branches for other types too.
        use = replace(use, site=replace(use.site, types_decide=False))
        report.fault(use, "A5's compiler rejects pipe_barrier(PIPE_V). Use AscendC::PipeBarrier<PIPE_V>().")
    elif not pipe:
        report.defer(use)


def _scalar_barrier(use: Use, report: Report) -> None:
    if "PIPE_S" in map(_name, use.types):
        report.fault(use, "PipeBarrier<PIPE_S> does not build for A5. Delete it: scalar work is in order already.")


def _on_cube(use: Use, report: Report) -> None:
    if report.first_look:
        if use.running and use.running.core != "vector":
            report.defer(use)
    elif use.running and use.running.core == "cube":
        message = (
            f"A5's cube core has no MTE3 pipe, and drops this {use.word}. Results leave it through Fixpipe, so put the"
            " flag on FIX."
        )
        if use.word.startswith("CrossCore"):
            report.fault(use, message)
        else:
            # With no work on that pipe, such a flag orders nothing. The copy that it guarded is the error.
            report.caution(use, "MTE3", message)


def _may_be_on_cube(site: Site, survey: Survey) -> bool:
    if b"MTE3" not in site.spelled[0]:
        return False
    return "__cube__" in site.definition.qualifiers or survey.only_cube or not _CUBE.isdisjoint(site.definition.words)


def _modes(uses: Sequence[Use], report: Report) -> None:
    if len({use.site.spelled[0].partition(b",")[0].strip() for use in uses}) == 1:
        return
    calls = [use for use in uses if use.site.arguments and not use.site.is_member]
    setters = [(use, next(iter(use.types), None)) for use in calls if use.word == "CrossCoreSetFlag"]
    if not all(isinstance(kind, int) for _, kind in setters):
        return
    for use in (use for use in calls if use.word == "CrossCoreWaitFlag"):
        mode = next(iter(use.types), 0)
        if not isinstance(mode, int) or all(
            kind == mode or (not use.types and kind != _ONE_PEER) for _, kind in setters
        ):
            continue
        if any(kind == mode and other.site.spelled[1] == use.site.spelled[1] for other, kind in setters):
            continue
        may_set = [
            (other, kind) for other, kind in setters if _may_meet(use.argument(0), other.argument(0)) and other.running
        ]
        if not may_set:
            continue
        setter, kind = may_set[0]
        if all((each == _ONE_PEER) != (mode == _ONE_PEER) for _, each in may_set):
            if not any(use.unit_says(word) for word in _RAW_SETTERS):
                report.fault(
                    use,
                    f"This waits in mode {mode} for a flag that is set in mode {kind}. A5 honours the mode, so the wait"
                    f" never ends. Use CrossCoreWaitFlag<{kind}, PIPE>, with the pipe that needs the data.",
                    related=(setter.place.model_copy(update={"note": "the flag is set here"}),),
                )
        elif use.types and all(each != mode for _, each in may_set):
            report.caution(
                use,
                "mode",
                f"This waits in mode {mode} for a flag that is set in mode {kind}. A3 ignores the template arguments,"
                " and A5 stops only the pipe that they name. Match the setter's mode, and cover each pipe that needs"
                " the data.",
            )


def _may_meet(waited: Value, given: Value) -> bool:
    return not isinstance(waited, int) or not isinstance(given, int) or waited % _IDS == given % _IDS


CHECKS = (
    Check(
        ("pipe_barrier",),
        each_call(_barrier),
        needs=("PIPE_V",),
        screen=lambda site, _: b"PIPE_ALL" not in site.spelled[1],
    ),
    Check(
        ("PipeBarrier",),
        each_call(_scalar_barrier),
        needs=("PIPE_S",),
        screen=lambda site, _: b"PIPE_S" in site.spelled[0],
    ),
    Check(
        ("SetFlag", "WaitFlag", "CrossCoreSetFlag", "CrossCoreWaitFlag"), each_call(_on_cube), screen=_may_be_on_cube
    ),
    Check(("CrossCoreSetFlag", "CrossCoreWaitFlag"), _modes, together=True),
)
