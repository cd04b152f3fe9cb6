"""Times a program that has its own `main`. A launch that it repeats, to warm up or to take a mean, counts once."""

import os
import time
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from kernelsrc.bundle import Bundle
from kernelsrc.findings import Verdict
from npubox.harness.program_build import Programs, build_programs
from npubox.harness.program_run import Attempt, Bench
from npubox.harness.program_steps import steps_of
from npuemu.build import Builder, BuildFailed
from npuemu.emulate import PROJECT_FILE
from npuemu.timing.estimate import Estimate
from npuemu.timing.running import read_estimate, timing_environment
from portio.errors import InputError

# After this long, a program that has begun to repeat its launches is not followed further.
_PATIENCE_SECONDS = 30.0


@dataclass(frozen=True)
class TimedRun:
    """With `counts_repeats`, every launch is taken for a part of the work. `like` is a longer run of the program."""

    attempt: Attempt
    counts_repeats: bool = False
    like: "TimedRun | None" = None

    @cached_property
    def every(self) -> Estimate:
        return read_estimate(self.attempt.run)

    @cached_property
    def firsts(self) -> list[int]:
        """For each launch, the first that has the same kernel, arguments and traffic."""
        if self.like:
            return self.like.firsts[: len(self.every.kernels)]
        steps = [step for step in steps_of(self.attempt.run) if step.does == "launch"]
        first: dict[object, int] = {}
        keys = [(each.name, each.blocks, each.gm_bytes) for each in self.every.kernels]
        found = [
            first.setdefault((key, step.arguments), at) for at, (key, step) in enumerate(zip(keys, steps, strict=False))
        ]
        # A run that is killed may not have recorded the arguments of its last launch.
        found += [keys.index(key) for key in keys[len(found) :]]
        return list(range(len(found))) if self.counts_repeats else found

    @property
    def counted(self) -> Estimate:
        kernels = tuple(self.every.kernels[at] for at in dict.fromkeys(self.firsts))
        return self.every.model_copy(update={"kernels": kernels})

    @property
    def repeats(self) -> int:
        return len(self.firsts) - len(set(self.firsts))

    @property
    def uploaded_bytes(self) -> int:
        """Each buffer counts once."""
        ends: dict[int | None, int] = {}
        for step in (step for step in steps_of(self.attempt.run) if step.does == "upload"):
            ends[step.buffer] = max(step.end, ends.get(step.buffer, 0))
        return sum(ends.values())


@dataclass(frozen=True)
class ReadyProgram:
    """A built program, with its data. It lasts as long as its builder's folder."""

    bundle: Bundle
    programs: Programs
    path: Path
    bench: Bench
    data_seconds: float = 0.0
    counts_repeats: bool = False

    def variables(self, *, dry: bool, spans: bool = False, launches: int | None = None) -> dict[str, str]:
        return timing_environment(self.bench.builder.platform, dry=dry, spans=spans, launches=launches)

    def timed(
        self, *, dry: bool, spans: bool = False, launches: int | None = None, seconds: float | None = None
    ) -> TimedRun:
        variables = self.variables(dry=dry, spans=spans, launches=launches)
        bench = replace(self.bench, seconds=min(seconds or self.bench.seconds, self.bench.seconds))
        return TimedRun(bench.attempt(spoiled=False, **variables), self.counts_repeats)

    def again(self, run: TimedRun, *, dry: bool, spans: bool = False) -> TimedRun:
        """Only as far as the last launch that counts."""
        return replace(self.timed(dry=dry, spans=spans, launches=max(run.firsts) + 1), like=run)

    def with_spans(self, run: TimedRun, *, dry: bool) -> Estimate:
        spanned = self.again(run, dry=dry, spans=True).counted
        return spanned if len(spanned.kernels) == len(run.counted.kernels) else run.counted

    def dry_run(self, launches: int | None = None) -> TimedRun:
        run = self.timed(dry=True, launches=launches, seconds=_PATIENCE_SECONDS)
        is_cut_short = run.attempt.run.process.timed_out and not run.repeats
        return (
            self.timed(dry=True, launches=launches) if is_cut_short and self.bench.seconds > _PATIENCE_SECONDS else run
        )


def get_ready(
    bundle: Bundle, builder: Builder, seconds: float, wanted: str | None, before: str | None, arguments: tuple[str, ...]
) -> ReadyProgram:
    """Raises BuildFailed."""
    programs = build_programs(bundle, builder, wanted)
    if len(programs.paths) > 1:
        names = ", ".join(programs.targets.get(path, path.stem) for path in programs.paths)
        raise InputError(
            f"builds several programs. Name one with --program: {names}", bundle.root / bundle.layout.folder
        )
    path, project = programs.paths[0], builder.tree.root / bundle.layout.folder
    # CMake's build folder mirrors the source. In a project of many programs, each has its scripts in its own folder.
    own = project / os.path.relpath(path.parent, builder.folder)
    is_apart = not bundle.layout.kernels and path.is_relative_to(builder.folder) and (own / PROJECT_FILE).is_file()
    bench = Bench.set_up(builder, own if is_apart else project, path, programs.variables, seconds)
    start = time.monotonic()
    if gap := bench.make_data(before):
        raise BuildFailed(Verdict(not_checked=(gap,)), "")
    return ReadyProgram(bundle, programs, path, replace(bench, arguments=arguments), time.monotonic() - start)
