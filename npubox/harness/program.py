"""Runs a tree that has its own `main`: by its own check, or with a case's data in place of its own."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from kb.platform import Platform
from kernelsrc.bundle import Bundle, Entry
from kernelsrc.findings import Finding, NotChecked, Rule, Verdict, merge
from npubox.box import Work
from npubox.harness.compilation import Compilation
from npubox.harness.harness import describe_tensor
from npubox.harness.program_build import build_programs
from npubox.harness.program_plan import Misfit, plan_case
from npubox.harness.program_run import RUN_FOLDER, Attempt, Bench, copy_folder, judge_own_check, missing_data, no_launch
from npubox.harness.program_scripts import DATA_SCRIPT
from npubox.harness.program_steps import Step, goes_on_after_readback, mark_derived, rounds_of, steps_of
from npuemu.build import Builder, BuildFailed
from npuemu.emulate import DEFAULT_SECONDS, failure_of, script_environment
from opspec.call import Call
from portio.atomic import write_atomically

_ADVICE = f"With a reference, only scripts/{DATA_SCRIPT} is run to make a program's files"


def run_own_check(
    bundle: Bundle,
    builder: Builder,
    seconds: float = DEFAULT_SECONDS,
    before: str | None = None,
    check: str | None = None,
    program: str | None = None,
    watch: Callable[[Work], None] = lambda _: None,
) -> Verdict:
    """Build and run each of the tree's programs, or the one named. `before` and `check` are the user's commands."""
    try:
        programs = build_programs(bundle, builder, program)
    except BuildFailed as failure:
        return failure.verdict
    verdicts = [Verdict(not_checked=programs.gaps)]
    for path in programs.paths:
        bench = Bench.set_up(builder, builder.tree.root / bundle.layout.folder, path, programs.variables, seconds)
        if gap := bench.make_data(before):
            verdict = Verdict(not_checked=(gap,))
        else:
            attempt = bench.attempt()
            verdict = merge([attempt.faults, judge_own_check(bench, attempt, check)])
            for work in attempt.run.all("work"):
                watch(Work.model_validate(work))
        verdicts.append(of_program(verdict, path.stem) if len(programs.paths) > 1 else verdict)
    return merge(verdicts)


def of_program(verdict: Verdict, name: str) -> Verdict:
    findings = tuple(
        each if each.file else each.model_copy(update={"message": f"{name}: {each.message}"})
        for each in verdict.findings
    )
    gaps = tuple(gap.model_copy(update={"reason": f"{name}: {gap.reason}"}) for gap in verdict.not_checked)
    return verdict.model_copy(update={"findings": findings, "not_checked": gaps})


class Survey(BaseModel, frozen=True):
    """What a run on the program's own data showed. `bench` is the folder beside this file that holds the program."""

    bench: str
    program: str
    steps: list[Step]
    starved: NotChecked | None
    parts: tuple[Compilation, ...]


class ProgramHarness:
    """`main` fixes the shapes. An entry has no parameters: a case's tensors are found among the program's buffers."""

    def entries(self, bundle: Bundle, platform: Platform) -> tuple[Entry, ...]:
        return (Entry(name=bundle.manifest.entry, parameters=()),)

    def build(self, bundle: Bundle, builder: Builder) -> Path:
        programs = build_programs(bundle, builder)
        named = [path for path in programs.paths if re.sub(r"\W", "_", path.stem) == bundle.manifest.entry]
        if len(paths := named or programs.paths) > 1:
            names = ", ".join(path.stem for path in paths)
            raise _unchecked(f"the tree builds several programs. Name one as `entry` in port.toml: {names}")
        project = builder.tree.root / bundle.layout.folder
        bench = Bench.set_up(builder, project, paths[0], programs.variables, DEFAULT_SECONDS)
        # The case brings the data, so a script that fails matters only if the program will not run without it.
        bench.make_data(None)
        attempt = bench.attempt()
        starved = missing_data(attempt, _ADVICE) if attempt.starved else None
        steps, parts = _survey(bench, attempt), programs.parts[paths[0]]
        survey = Survey(bench=bench.place.name, program=bench.name, steps=steps, starved=starved, parts=parts)
        built = builder.folder.parent / "survey.json"
        write_atomically(built, survey.model_dump_json())
        return built

    def stage(self, bundle: Bundle, builder: Builder, built: Path, call: Call, folder: Path) -> list[str]:
        survey = Survey.model_validate_json(built.read_bytes())
        tensors = {name: value for name, value in call.arguments.items() if isinstance(value, np.ndarray)}
        # A missing file is harmless only if the case replaces all that is uploaded. Tiling data may come from one too.
        if survey.starved and len({step.buffer for step in survey.steps if step.does == "upload"}) != len(tensors):
            raise _unchecked(survey.starved.reason)
        try:
            plan, outputs = plan_case(survey.steps, call)
        except Misfit as misfit:
            raise _unchecked(f"case {call.case} is not what `main` runs: {misfit}") from misfit
        write_atomically(folder / "plan", plan)
        for name, spec in outputs.items():
            if spec != call.outputs[name]:
                write_atomically(folder / f"{name}.shape", describe_tensor(spec.dtype, spec.shape))
        for name, value in tensors.items():
            value.tofile(folder / f"{name}.in")
        place = copy_folder(built.with_name(survey.bench), folder / "project") / RUN_FOLDER
        settings = [
            f"NPUEMU_CASE={folder.absolute()}",
            f"PATH={script_environment(builder.toolchain, confined=True)['PATH']}",
        ]
        start = ["/bin/sh", "-c", 'cd "$0" && exec "./$1"', str(place.absolute()), survey.program]
        return ["/usr/bin/env", *settings, *start]


def _survey(bench: Bench, attempt: Attempt) -> list[Step]:
    """Raises BuildFailed with whatever keeps a case from being run, or is a fault whichever cases are run."""
    run, faults = attempt.run, attempt.faults
    if attempt.absent and (run.stopped or not attempt.launched):
        gap = missing_data(attempt, _ADVICE)
        raise BuildFailed(merge([faults, Verdict(not_checked=(gap,))]), "")
    if run.stopped or faults.outcome == "blocked":
        raise BuildFailed(faults, "")
    if not attempt.launched:
        if failure_of(run) or "usage" in run.process.output.lower():
            raise _unchecked(no_launch(attempt).reason)
        finding = Finding(rule=Rule.DELEGATION, message="the program runs to its end, and launches no kernel")
        raise BuildFailed(Verdict(evidence="emulated", findings=(finding,)), "")
    steps = steps_of(run)
    if goes_on_after_readback(steps):
        steps = mark_derived(steps, steps_of(bench.attempt(spoiled=True).run))
    # A case stands in for one round. The others have only the program's own check.
    if len(rounds_of(steps)) > 1 and (own := judge_own_check(bench, attempt, None)).outcome == "blocked":
        raise BuildFailed(merge([faults, own]), "")
    return steps


def _unchecked(reason: str) -> BuildFailed:
    return BuildFailed(Verdict(not_checked=(NotChecked(check="results", reason=reason),)), "")
