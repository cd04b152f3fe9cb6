"""A side that has its own `main`, and so its own sizes, data and check."""

import os
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from statistics import median

from kernelsrc.findings import Finding, Rule, Verdict, merge, optional
from npubox.cann.msprof import Launch, Measured, measure_program
from npubox.emulator import EmulatorBox, first_reason, without_the_time_limit
from npubox.harness.program_run import Attempt, judge_own_check, missing_data, no_launch
from npubox.harness.program_timing import ReadyProgram, TimedRun
from npubox.job import Job
from npubox.packing.own_check import job_of, run_there
from npubox.remote.box import RemoteBox
from npuemu.emulate import failure_of
from orchestrator.bench.asking import Plan, Side
from orchestrator.bench.contender import OUTPUTS, Checked, Examined, Load
from orchestrator.bench.project import ProjectSubject
from orchestrator.on_box import as_found_there
from orchestrator.progress import Progress
from orchestrator.review.running import Runner
from portio.errors import Unavailable

# What the emulator checks in some tens of seconds: the bytes that cores move, and the cube's work.
_MOST_BYTES, _MOST_MACS = 1 << 28, 1 << 35
_LONG_SECONDS = 10
_TOO_LARGE = "the program is too large to emulate in full. Check it at a smaller size, or give --full-check"


def _is_small(run: TimedRun, *, with_repeats: bool) -> bool:
    kernels = (run.every if with_repeats else run.counted).kernels
    is_whole = not with_repeats or not run.attempt.run.process.timed_out
    moved, macs = sum(each.gm_bytes for each in kernels), sum(sum(each.cube_macs.values()) for each in kernels)
    return is_whole and moved <= _MOST_BYTES and macs <= _MOST_MACS


def _as_optional(verdict: Verdict) -> Verdict:
    """Many programs that are written to be timed judge nothing."""
    gaps = (
        gap.model_copy(update={"check": OUTPUTS, "required": False}) if gap.check == "results" else gap
        for gap in verdict.not_checked
    )
    return verdict.model_copy(update={"not_checked": tuple(gaps)})


@dataclass
class Program:
    """Its files last as long as `stack`. `run` is the longest that was timed, and `passed` was judged right."""

    side: Side
    box: EmulatorBox
    plan: Plan
    folder: Path
    progress: Progress
    stack: ExitStack
    run: TimedRun | None = field(default=None, init=False)
    passed: Attempt | None = field(default=None, init=False)

    @cached_property
    def _ready(self) -> ReadyProgram:
        subject = self.side.subject
        name, before = subject.review.kernel or subject.config.entry, subject.review.before
        ready = self.stack.enter_context(
            self.box.ready_program(
                subject.bundle, before, name, self.side.arguments, in_place=isinstance(subject, ProjectSubject)
            )
        )
        return replace(ready, counts_repeats=self.plan.counts_repeats)

    def examine(self, *, needs_model: bool) -> Examined:
        ready = self._ready
        self.progress.tell("timing the program")
        try:
            dry = ready.dry_run(self.plan.launches)
        except Unavailable:
            if needs_model:
                raise
            verdict, checked = self._judged(ready.bench.attempt())
            return Examined(verdict, checked, [Load(Path(ready.bench.name).stem, "", 0, None, None)])
        if dry.attempt.starved:
            raise Unavailable("emulation", missing_data(dry.attempt).reason)
        run, is_dry, verdict, checked = self._checked(dry)
        if verdict.outcome != "passed":
            return Examined(verdict)
        self.run, estimate = run.like or run, run.counted
        if not run.firsts or (run.attempt.run.stopped and not (run.repeats or len(run.firsts) == self.plan.launches)):
            why = (
                first_reason(without_the_time_limit(run.attempt.run))
                if run.attempt.run.stopped
                else no_launch(run.attempt).reason
            )
            raise Unavailable("timing", why)
        if self.plan.spans:
            estimate = ready.with_spans(run, dry=is_dry)
        load = Load(Path(ready.bench.name).stem, " ".join(self.side.arguments), run.uploaded_bytes, None, estimate)
        return Examined(
            merge([Verdict(evidence="emulated", not_checked=ready.programs.gaps), verdict]),
            checked,
            [load],
            self._notes(self.run),
        )

    def _checked(self, dry: TimedRun) -> tuple[TimedRun, bool, Verdict, Checked]:
        """The run to take the time from, whether it is dry, and what is known of the outputs."""
        is_sound = not dry.every.needs_values and not (dry.attempt.run.stopped and not dry.firsts)
        if self.plan.full_check or (_is_small(dry, with_repeats=True) and not self.plan.launches):
            self.progress.tell("checking the program")
            wet = self._ready.timed(dry=False)
            if not wet.attempt.run.process.timed_out or wet.attempt.run.verdict.findings[:-1]:
                return wet, False, *self._judged(wet.attempt)
            return dry, True, optional({OUTPUTS: first_reason(without_the_time_limit(wet.attempt.run))}), "no"
        if not (dry.firsts and _is_small(dry, with_repeats=False)):
            return (
                dry,
                True,
                merge([self._faults_of(dry) if is_sound else Verdict(), optional({OUTPUTS: _TOO_LARGE})]),
                "no",
            )
        self.progress.tell("checking the program's first launches")
        first = self._ready.again(dry, dry=False)
        gap = optional(
            {OUTPUTS: "races and bounds were checked in its first launches, and not the results. Give --full-check"}
        )
        faults = merge([without_the_time_limit(first.attempt.run), gap])
        return dry if is_sound else first, is_sound, faults, "no"

    def _faults_of(self, dry: TimedRun) -> Verdict:
        """A dry run still finds a kernel that hangs."""
        return Verdict() if dry.attempt.run.process.timed_out else Verdict(findings=dry.attempt.faults.findings)

    def _judged(self, attempt: Attempt) -> tuple[Verdict, Checked]:
        subject = self.side.subject
        own = judge_own_check(self._ready.bench, attempt, subject.review.check)
        verdict = merge([attempt.faults, _as_optional(own)])
        self.passed = attempt if own.outcome == verdict.outcome == "passed" else None
        if subject.review.reference and not self.side.arguments and verdict.outcome == "passed":
            by_reference = Runner(self.box, self.folder, 1, self.progress).run(subject).verdict
            return merge([attempt.faults, by_reference]), "yes"
        return verdict, "yes" if self.passed else "no"

    def _notes(self, run: TimedRun) -> list[str]:
        notes, ending = [], run.attempt.run
        if run.repeats:
            notes.append(f"{run.repeats} of its {len(run.firsts)} launches repeat an earlier one, and are not counted")
        if ending.process.timed_out or len(run.firsts) == self.plan.launches:
            notes.append(f"it was ended after {len(run.firsts)} launches, so any later kernel is not counted")
        if (seconds := self._ready.data_seconds) > _LONG_SECONDS:
            notes.append(f"its own script took {seconds:.0f} s to make its data. --before gives another command")
        return notes

    @cached_property
    def _job(self) -> tuple[Job, Attempt]:
        """A run shows which files the program opens, and how its kernels must be built."""
        ready, variables = self._ready, {"NPUEMU_RECORDING": os.devnull}
        if self.passed is None and self.run:
            is_endless = self.run.attempt.run.process.timed_out
            variables |= ready.variables(dry=True, launches=len(self.run.firsts) if is_endless else self.plan.launches)
        local = ready.bench.attempt(spoiled=False, **variables)
        return job_of(ready.bundle, ready.programs, ready.path, ready.bench, local), local

    def check_on(self, box: RemoteBox) -> Verdict:
        """A card checks any size, though without the emulator's run nothing shows that the check could fail."""
        (job, local), bench, check = self._job, self._ready.bench, self.side.subject.review.check

        def judge(attempt: Attempt) -> Verdict:
            if self.passed:
                return judge_own_check(bench, attempt, check, local)
            failure = failure_of(attempt.run) or failure_of(bench.check(attempt, check) or attempt.run)
            wrong = Finding(rule=Rule.PRECISION, message=f"the program or its check {failure}")
            return Verdict(findings=(wrong,) if failure else ())

        verdict = run_there(box.site.workshop, job, self._ready.bundle, bench, local, judge)
        return as_found_there(verdict.model_copy(update={"evidence": box.site.facts().evidence}))

    def measure(self, box: RemoteBox, load: int) -> Measured:
        workshop = box.site.workshop
        measured = measure_program(workshop, replace(self._job[0], seconds=3 * workshop.seconds, wanted=()))
        (launches,) = measured.rounds
        firsts = self.run.firsts if self.run else []
        # Where the emulator did not follow every launch, only their names tell them apart.
        by_name = len(firsts) != len(launches) and not self.plan.counts_repeats
        keys = (
            [each.kernel for each in launches]
            if by_name
            else range(len(launches))
            if self.plan.counts_repeats
            else firsts
        )
        alike: dict[object, list[Launch]] = {}
        for key, launch in zip(keys, launches, strict=True):
            alike.setdefault(key, []).append(launch)
        # The first of several has warmed up for the others.
        counted = tuple(replace(same[-1], us=median(each.us for each in same[1:] or same)) for same in alike.values())
        return replace(measured, rounds=(counted,))
