"""Builds one operator, and takes it through its cases."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from kernelsrc.bundle import Bundle
from kernelsrc.findings import NotChecked, Verdict, merge
from npubox.box import Work
from npubox.emulator import EmulatorBox
from npubox.remote.box import RemoteBox
from npubox.remote.site import Site
from opspec.cases import Case
from opspec.operators import built_in
from opspec.task import Task
from orchestrator.box_cases import Visit
from orchestrator.judging import Judge, Judged, Round, describe_inputs, joined, own_traces
from orchestrator.on_box import OnBox, as_found_there, not_sent, visit
from orchestrator.progress import Progress
from orchestrator.result import BoxResult
from orchestrator.review.entries import can_be_given, choose_entry, join, no_reference
from orchestrator.review.shrinking import reproduction, shrink
from orchestrator.review.subjects import Subject
from portio.errors import Unavailable

# Shrinking repeats a failure many times, which is too slow for one that is a time limit.
_LONGEST_SHRUNK_SECONDS = 10


def rounds(subject: Subject, task: Task, bundle: Bundle) -> Iterator[Round]:
    def fitting(cases: Iterable[Case]) -> tuple[Case, ...]:
        return tuple(case for case in cases if can_be_given(case, task.spec, bundle.manifest.parameters))

    given, seed = task.cases or fitting(task.spec.practice_cases()), subject.review.seed
    yield Round(phase="given", cases=given, seed=seed)
    if task.shapes.edges and has_cases(subject) and subject.bundle.layout.form != "program":
        added = fitting(case for case in task.spec.final_cases(seed, task.cases) if case not in given)
        yield Round(phase="added", cases=added, seed=seed)


def has_cases(subject: Subject) -> bool:
    """A program has no signature to set against a built-in operator's, so with no reference its own check judges."""
    is_program = subject.bundle.layout.form == "program"
    return bool(subject.reference or (built_in(subject.static_task.named_op) and not is_program))


@dataclass(frozen=True)
class Runner:
    box: EmulatorBox
    folder: Path
    jobs: int
    progress: Progress

    def run(self, subject: Subject) -> Judged:
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            with tempfile.TemporaryDirectory(dir=self.folder, ignore_cleanup_errors=True) as scratch:
                if has_cases(subject):
                    return self._run_cases(subject, Path(scratch))
                if subject.bundle.layout.form != "program":
                    raise no_reference()
                review = subject.review
                program = review.kernel or subject.config.entry
                works: list[Work] = []
                verdict = self.box.run_own_check(subject.bundle, review.before, review.check, program, works.append)
                gates, stopped = {"the program's own run": verdict.outcome}, verdict.outcome == "blocked"
                return Judged(verdict=verdict, gates=gates, cut_short=stopped, traces=own_traces(works))
        except Unavailable as gap:
            return Judged(verdict=Verdict(not_checked=(NotChecked(check=gap.check, reason=gap.reason),)))

    def run_on(self, site: Site, subject: Subject, emulated: Judged) -> OnBox:
        """`emulated` is what `run` gave."""
        if emulated.cut_short or emulated.verdict.outcome == "unchecked" or subject.faults(emulated.verdict):
            return not_sent(site.link.name)
        box = RemoteBox(site, self.box)
        if has_cases(subject):
            task, bundle = join(*choose_entry([subject]))
            judge = Judge(task, self.box, self.folder, self.jobs, self.progress)
            return Visit(judge, box, bundle).carry_out([(round_, emulated) for round_ in rounds(subject, task, bundle)])
        review = subject.review

        def own_check() -> OnBox:
            verdict = box.run_own_check(
                subject.bundle, review.before, review.check, review.kernel or subject.config.entry
            )
            checked = (
                "run" if verdict.evidence != "static" else "nothing" if verdict.outcome == "unchecked" else "build"
            )
            return OnBox(verdict=as_found_there(verdict), result=BoxResult(name=site.link.name, checked=checked))

        return visit(site, subject.bundle, own_check)

    def _run_cases(self, subject: Subject, scratch: Path) -> Judged:
        task, bundle = join(*choose_entry([subject]))
        judge, due = Judge(task, self.box, scratch, self.jobs, self.progress), rounds(subject, task, bundle)
        first = next(due)
        judged = self._round(subject, judge, bundle, first)
        if subject.faults(judged.verdict) or judged.cut_short or judged.verdict.outcome == "unchecked":
            return judged
        if (second := next(due, None)) is None:
            why = "they are switched off" if not task.shapes.edges else "a program's shapes are its own"
            gap = NotChecked(check="added shapes", reason=why, required=False)
            return joined([judged, Judged(verdict=Verdict(not_checked=(gap,)))], [first])
        return joined([judged, self._round(subject, judge, bundle, second)], [first, second])

    def _round(self, subject: Subject, judge: Judge, bundle: Bundle, round_: Round) -> Judged:
        warnings = judge.check_cases(round_.cases)
        ran = judge.run(bundle, round_)
        judged = judge.judge(ran, round_)
        verdict = merge([warnings, judged.verdict])
        quick = {run.case for run in ran.observations if run.wall_seconds < _LONGEST_SHRUNK_SECONDS}
        cases = {case.name: case for case in round_.cases}
        faults = [finding for finding in subject.faults(verdict) if finding.case in cases]
        if faults:
            fault = min(faults, key=lambda finding: cases[finding.case or ""].elements)
            case = cases[fault.case or ""]
            if case.name in quick and bundle.layout.form != "program":
                self.progress.tell(f"shrinking case {case.name}")
                case = shrink(replace(judge, progress=Progress(quiet=True)), bundle, case, fault.rule, round_.seed)
            file = self.folder / f"{bundle.manifest.entry}-{bundle.sha256[:8]}.jsonl"
            command = reproduction(subject, bundle.manifest.entry, case, file)
            shown = fault.model_copy(update={"smallest": describe_inputs(case), "reproduce": command})
            findings = (shown, *(finding for finding in verdict.findings if finding is not fault))
            verdict = verdict.model_copy(update={"findings": findings})
        return judged.model_copy(update={"verdict": verdict})
