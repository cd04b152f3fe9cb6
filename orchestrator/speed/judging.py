"""Times what has passed the other gates, on one case that is large enough to mean something."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gates.performance import RULE, judge_speed, not_judged
from kernelsrc.bundle import Bundle
from kernelsrc.findings import Verdict, merge, optional
from npubox.box import Build, Work
from npubox.cann.msprof import FailedWhenRepeated
from npubox.cann.timing import Timing
from npubox.emulator import EmulatorBox, first_reason
from npubox.remote.box import RemoteBox
from npubox.remote.site import Site
from npubox.speed import Speed, speed_of
from npuemu.build import BuildFailed
from opspec.cases import Case
from opspec.sketch import Sketch, as_given
from opspec.task import Task
from orchestrator.judging import Judged, describe_inputs
from orchestrator.on_box import OnBox, as_found_there
from orchestrator.progress import Progress
from orchestrator.review.entries import can_be_given, choose_entry, join
from orchestrator.review.running import has_cases
from orchestrator.review.subjects import Subject
from orchestrator.speed.showing import keep_files
from portio.errors import InputError, Unavailable

# A chip does less than this in a fraction of the time that a launch takes.
_LEAST_BYTES, _LEAST_MACS = 1 << 19, 1 << 26
# Unless a floor asks for it, an estimate is not waited for longer than this.
_PATIENCE_SECONDS = 20.0
_MOST_COMPARED = 8
_ADDED = ("added/", "final/")
_TOO_SMALL = "no case is known to be large enough to time. `port bench` times any, and --min-roofline has one judged"


def _is_large(parts: Sequence[Judged]) -> bool:
    """By what the runs so far have shown, so that finding it out costs nothing."""
    works = [trace.work for part in parts for name, trace in part.traces.items() if not name.startswith(_ADDED)]
    return any(row.stands_for for part in parts for row in part.cases) or any(
        work.gm_read_bytes + work.gm_written_bytes >= _LEAST_BYTES or work.cube_macs >= _LEAST_MACS for work in works
    )


def _size(sketch: Sketch) -> float:
    return max(sketch.demand.bytes / _LEAST_BYTES, sum((sketch.demand.cube_macs or {}).values()) / _LEAST_MACS)


@dataclass(frozen=True)
class Stopwatch:
    """`folder` gets the trace and the pictures. `floor` is the user's least share of the roofline."""

    box: EmulatorBox
    folder: Path
    floor: float | None
    progress: Progress
    site: Site | None = None

    def judge_operator(
        self, task: Task, bundle: Bundle, seed: int, parts: Sequence[Judged], on_box: OnBox | None
    ) -> Judged:
        """`parts` are the judgements that it has passed."""
        is_due = not task.cases or _is_large(parts)
        return self._judged(lambda: self._operator(task, bundle, seed, on_box), is_due=is_due)

    def if_passed(self, subject: Subject, parts: Sequence[Judged], on_box: OnBox | None) -> list[Judged]:
        """Nothing unless `parts` pass, but for what is waived."""
        verdict = merge(part.verdict for part in parts)
        is_waived = verdict.outcome == "blocked" and not (
            subject.faults(verdict) or any(part.cut_short for part in parts)
        )
        if verdict.outcome != "passed" and not is_waived:
            return []

        def timed() -> tuple[Speed, Verdict]:
            if subject.bundle.layout.form == "program":
                return self._program(subject), Verdict()
            return self._operator(*join(*choose_entry([subject])), subject.review.seed, on_box)

        return [self._judged(timed, is_due=_is_large(parts) or (has_cases(subject) and not subject.cases))]

    def _judged(self, timed: Callable[[], tuple[Speed, Verdict]], *, is_due: bool) -> Judged:
        shutil.rmtree(self.folder, ignore_errors=True)
        speed = None
        try:
            if not is_due and self.floor is None:
                raise Unavailable("timing", _TOO_SMALL)
            speed, beside = timed()
            verdict = merge([judge_speed(speed, self.floor), beside])
        except Unavailable as gap:
            verdict = not_judged(gap.reason, self.floor)
        except InputError as error:
            verdict = not_judged(error.cause, self.floor)
        except BuildFailed as failure:
            verdict = not_judged(first_reason(failure.verdict), self.floor)
        is_listed = self.floor is not None or (speed and speed.roofline)
        return Judged(verdict=verdict, gates={RULE.value: verdict.outcome} if is_listed else {}, speed=speed)

    @property
    def _box(self) -> EmulatorBox:
        return self.box.hurried(_PATIENCE_SECONDS) if self.floor is None else self.box

    def _choose(self, task: Task, bundle: Bundle, seed: int) -> tuple[Case, Sketch]:
        spec = task.spec
        given = sorted(map(as_given, task.cases), key=lambda case: -case.elements)[
            : 1 if task.contract else _MOST_COMPARED
        ]
        largest = max(((case, spec.sketch(case, seed)) for case in given), key=lambda its: _size(its[1]), default=None)
        if largest and _size(largest[1]) >= 1:
            return largest
        if largest and self.floor is None:
            raise Unavailable("timing", _TOO_SMALL)
        for case in (each for each in spec.timed_cases() if can_be_given(each, spec, bundle.manifest.parameters)):
            return case, spec.sketch(case, seed)
        if largest is None:
            raise Unavailable("timing", "the operator takes none of the cases that are timed. Give --cases")
        return largest

    def _operator(self, task: Task, bundle: Bundle, seed: int, on_box: OnBox | None) -> tuple[Speed, Verdict]:
        case, sketch = self._choose(task, bundle, seed)
        self.progress.tell(f"timing case {case.name}")
        if (build := self.box.build(bundle)).program is None:
            raise BuildFailed(build.verdict, "")
        measured = next((each for each in (on_box.result.timings if on_box else ()) if each.case == case.name), None)
        estimate, beside = None, Verdict()
        with suppress(*[Unavailable] * bool(measured)):
            estimate = self._box.estimate(build, task.spec, case, self.folder, spans=True, seed=seed)
        # Only a bundle's own host code runs on a box. Any other's is recorded here, which a large case is too slow for.
        if not measured and on_box and on_box.result.timings and bundle.layout.form == "bundle":
            measured, beside = self.on_the_card(build, sketch)
        speed = speed_of(case.name, describe_inputs(case), self.box.platform, sketch.demand, estimate, measured)
        return keep_files(speed, estimate, self.box.platform, self.folder), beside

    def on_the_card(self, build: Build, sketch: Sketch) -> tuple[Timing | None, Verdict]:
        if self.site is None:
            return None, Verdict()
        work = Work(input_bytes=sketch.demand.bytes)
        macs, place = sum((sketch.demand.cube_macs or {}).values()), self.folder / "card"
        try:
            return RemoteBox(self.site, self.box).time(build, sketch.call, work, macs, place), Verdict()
        except FailedWhenRepeated as failure:
            return None, as_found_there(failure.verdict, None, f"on the box, when case {sketch.call.case} was timed")
        except Unavailable as error:
            return None, optional({"speed": f"case {sketch.call.case} was not measured: {error.reason}"})
        finally:
            self.site.workshop.release()

    def _program(self, subject: Subject) -> Speed:
        review, box = subject.review, self._box
        with self.box.ready_program(subject.bundle, review.before, review.kernel or subject.config.entry) as program:
            run = program.timed(dry=True, seconds=box.seconds)
            is_dry = not (run.every.needs_values or (run.attempt.run.stopped and not run.attempt.run.process.timed_out))
            run = run if is_dry else program.timed(dry=False, seconds=box.seconds)
            if (run.attempt.run.stopped and not run.repeats) or not run.firsts:
                raise Unavailable("timing", f"the program gave no time: {first_reason(run.attempt.faults)}")
            with_spans = program.with_spans(run, dry=is_dry)
        speed = speed_of(Path(program.bench.name).stem, "", box.platform, None, run.counted)
        return keep_files(speed, with_spans, box.platform, self.folder)
