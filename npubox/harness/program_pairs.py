"""Runs the programs of two trees on the same data, so that their results can be compared."""

import glob
from dataclasses import dataclass, replace

from kernelsrc.bundle import Bundle
from kernelsrc.findings import Verdict, merge
from npubox.harness.program_build import build_programs
from npubox.harness.program_run import RUN_FOLDER, Bench, copy_folder, judge_own_check
from npubox.harness.program_steps import Step, first_readback, steps_of
from npuemu.build import Builder, BuildFailed


@dataclass(frozen=True)
class ProgramRun:
    """`built` are the files in the bench's folder that were there before its data. `steps` are those of a whole run."""

    name: str
    verdict: Verdict
    bench: Bench | None = None
    built: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()

    def _read_back(self) -> list[tuple[int, int]]:
        return [(step.end, step.content) for step in self.steps if step.does == "read"]

    def _uploaded(self) -> list[tuple[int, int]]:
        return [(step.end, step.content) for step in self.steps[: first_readback(self.steps)] if step.does == "upload"]

    def agrees_with(self, other: "ProgramRun | None") -> bool | None:
        """Whether both read the same bytes back. None if that says nothing, as when `main` draws new data each time."""
        if other is None or not other._read_back() or first_readback(self.steps) == len(self.steps):
            return None
        if self._read_back() == other._read_back():
            return True
        # Tiling data may differ from chip to chip. The largest upload is an input.
        return False if max(self._uploaded(), default=None) == max(other._uploaded(), default=None) else None


@dataclass(frozen=True)
class ProgramRuns:
    """`verdict` is the build's."""

    verdict: Verdict
    runs: tuple[ProgramRun, ...] = ()

    def named(self, name: str) -> ProgramRun | None:
        return next((run for run in self.runs if run.name == name), None)


def _run(bench: Bench, before: str | None, check: str | None, like: ProgramRun | None) -> ProgramRun:
    built = tuple(entry.name for entry in (bench.place / RUN_FOLDER).iterdir())
    if like and like.bench:
        copy_folder(
            like.bench.place / RUN_FOLDER,
            bench.place / RUN_FOLDER,
            [glob.escape(name) for name in (*like.built, *built)],
        )
        # Its check is told what the script that made the data was told.
        bench = replace(bench, variables=like.bench.variables)
    elif gap := bench.make_data(before):
        return ProgramRun(bench.name, Verdict(not_checked=(gap,)))
    attempt = bench.attempt()
    verdict = merge([attempt.faults, judge_own_check(bench, attempt, check)])
    is_whole = not attempt.run.stopped and not attempt.starved
    return ProgramRun(bench.name, verdict, bench, built, tuple(steps_of(attempt.run)) if is_whole else ())


def run_programs(
    bundle: Bundle,
    builder: Builder,
    seconds: float,
    options: tuple[str | None, str | None, str | None],
    like: ProgramRuns | None = None,
) -> ProgramRuns:
    """`options` are the user's `before`, `check` and program. Each program gets the data of its namesake in `like`."""
    before, check, program = options
    try:
        programs = build_programs(bundle, builder, program)
    except BuildFailed as failure:
        return ProgramRuns(failure.verdict)
    project = builder.tree.root / bundle.layout.folder
    benches = (Bench.set_up(builder, project, path, programs.variables, seconds) for path in programs.paths)
    runs = (_run(bench, before, check, like.named(bench.name) if like else None) for bench in benches)
    return ProgramRuns(Verdict(not_checked=programs.gaps), tuple(runs))
