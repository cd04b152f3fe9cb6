"""Runs the original as A3 and the port as A5 on the same inputs."""

import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel

from kernelsrc.bundle import Bundle
from kernelsrc.findings import Finding, NotChecked, Rule, Verdict, merge, optional
from npubox.box import Work
from npubox.emulator import EmulatorBox
from npubox.harness.program_pairs import ProgramRun
from opspec.task import Task
from orchestrator.judging import Judge, Judged, Ran, Round, joined, own_traces
from orchestrator.migration.blame import attributed, errors
from orchestrator.migration.outputs import SAME, against_the_original
from orchestrator.migration.tree import PortedTree
from orchestrator.progress import Progress
from orchestrator.review.entries import choose_entry, contract_of, entries_of, join
from orchestrator.review.running import has_cases, rounds
from orchestrator.review.subjects import Subject
from orchestrator.settings import Settings
from portio.errors import Unavailable

ORIGINAL, REFERENCE, OWN_CHECK = "the original on A3", "the fp64 reference", "the program's own check"
_COLUMN = "against the original"
_NO_CASES = "there are no cases to run the original and the port on. Give --cases; a --reference is optional"


class Compared(BaseModel, frozen=True):
    """`against` is what the port's results met. `on_a3` says how it is known that A3 behaves as before."""

    judged: Judged
    against: tuple[str, ...] = ()
    on_a3: str | None = None


def _joined(subject: Subject) -> tuple[Task, Bundle]:
    if has_cases(subject):
        return join(*choose_entry([subject]))
    if not subject.task.cases:
        raise Unavailable("run", _NO_CASES)
    entry = choose_entry([subject])[1]
    return subject.task.model_copy(update={"contract": contract_of(entry)}), subject.bundle.entered_at(entry)


def _gap(reason: str, *, required: bool = True) -> Verdict:
    return Verdict(not_checked=(NotChecked(check=ORIGINAL, reason=reason, required=required),))


def _why_not(verdict: Verdict) -> str:
    causes = [f"{each.file}:{each.line}: {each.message}" if each.line else each.message for each in errors(verdict)]
    return next(iter([*causes, *(gap.reason for gap in verdict.not_checked)]), "it gave no results")


def _changed_on_a3(what: str) -> Verdict:
    message = f"On A3, the ported tree no longer gives what the original gives: {what}"
    return Verdict(findings=(Finding(rule=Rule.PRECISION, message=message),))


@dataclass(frozen=True)
class Oracle:
    """With `reruns_a3`, the ported tree is run as A3 too."""

    tree: PortedTree
    port: Subject
    settings: Settings
    folder: Path
    progress: Progress
    reruns_a3: bool

    @cached_property
    def a5(self) -> EmulatorBox:
        return self._box(self.port)

    @cached_property
    def a3(self) -> EmulatorBox:
        return self._box(self.tree.original)

    def _box(self, subject: Subject) -> EmulatorBox:
        settings = self.settings
        return EmulatorBox(subject.review.platform, settings.cache, settings.cxx, settings.timeout, self.progress.tell)

    def compare(self) -> Compared:
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            if self.port.bundle.layout.form == "program" and not has_cases(self.port):
                return self._programs()
            with tempfile.TemporaryDirectory(dir=self.folder, ignore_cleanup_errors=True) as scratch:
                return self._cases(Path(scratch))
        except Unavailable as gap:
            return Compared(
                judged=Judged(verdict=Verdict(not_checked=(NotChecked(check=gap.check, reason=gap.reason),)))
            )

    def _programs(self) -> Compared:
        review, original = self.port.review, self.tree.original
        options = review.before, review.check, review.kernel or self.port.config.entry
        with self.a3.program_runs(original.bundle, *options) as theirs:
            with self.a5.program_runs(self.port.bundle, *options, like=theirs) as ours:
                results = [_weigh(each, theirs.named(each.name)) for each in ours.runs]
                verdict = merge([ours.verdict, *(verdict for verdict, _ in results)])
            verdict = attributed(self.tree, verdict, [theirs.verdict, *(each.verdict for each in theirs.runs)])
            on_a3 = None
            if self.reruns_a3 and verdict.outcome == "passed":
                with self.a3.program_runs(
                    self.tree.subject(original.review.platform).bundle, *options, like=theirs
                ) as again:
                    states = [each.agrees_with(again.named(each.name)) for each in theirs.runs]
                    broke = len(again.runs) < len(theirs.runs) or False in states
                    verdict = merge([verdict, _changed_on_a3(_why_not(again.verdict)) if broke else Verdict()])
                    on_a3 = SAME if states and all(states) else None
        against = [each for each in (ORIGINAL, OWN_CHECK) if results and all(each in met for _, met in results)]
        gates = {"the program's own run": verdict.outcome}
        works = (
            Work(gm_read_bytes=sum(step.end for step in each.steps if step.does == "upload")) for each in ours.runs
        )
        judged = Judged(verdict=verdict, gates=gates, cut_short=not results, traces=own_traces(works))
        return Compared(judged=judged, against=tuple(against), on_a3=on_a3)

    def _cases(self, scratch: Path) -> Compared:
        (task, bundle), (old_task, old) = _joined(self.port), _joined(self.tree.original)
        ours = Judge(task, self.a5, scratch / "a5", self.settings.jobs, self.progress)
        theirs = Judge(old_task, self.a3, scratch / "a3", self.settings.jobs, self.progress)
        parts, done, on_a3 = [Judged(verdict=ours.check_cases(task.cases))], [], None
        for round_ in rounds(self.port, task, bundle):
            before = theirs.run(old, round_, repeats=False)
            parts.append(self._round(ours, ours.run(bundle, round_), theirs, before, round_))
            done.append(round_)
            if self.port.faults(parts[-1].verdict) or parts[-1].verdict.outcome == "unchecked":
                break
            if self.reruns_a3 and round_.phase == "given":
                ported = _joined(self.tree.subject(old_task.platform))[1]
                changed = _changes(before, theirs.run(ported, round_, repeats=False))
                parts.append(Judged(verdict=_changed_on_a3(changed) if changed else Verdict()))
                on_a3 = None if changed or not any(each.finished for each in before.observations) else SAME
        unrun = [each.name for each in entries_of(self.port) if each.name != bundle.manifest.entry]
        reasons = {"other entry points": f"they are ported, and were not run: {', '.join(unrun)}"} if unrun else {}
        if not has_cases(self.port):
            reasons["precision against fp64"] = "there is no reference, so the port is only as right as its original"
        judged = joined([*parts, Judged(verdict=optional(reasons))], done)
        given = [case for case in judged.cases if case.phase == "given"]
        against = [ORIGINAL] * bool(given and all(_COLUMN in case.measures for case in given))
        return Compared(
            judged=judged, against=(*against, *[REFERENCE] * bool(given and has_cases(self.port))), on_a3=on_a3
        )

    def _round(self, ours: Judge, ran: Ran, theirs: Judge, before: Ran, round_: Round) -> Judged:
        judged, has_reference = ours.judge(ran, round_), has_cases(self.port)
        gaps = (gap for gap in judged.verdict.not_checked if has_reference or gap.check != Rule.PRECISION)
        verdict = judged.verdict.model_copy(update={"not_checked": tuple(gaps)})
        # An added shape that the original gets wrong too is no part of the operator's contract.
        old = theirs.judge(before, round_) if errors(verdict) else None
        original = (
            [old.verdict] if old else [before.build, *(each.verdict for each in before.observations if each.finished)]
        )
        verdicts = [attributed(self.tree, verdict, original, blocks=round_.phase == "given")]
        oracles = {each.case: each for each in before.observations}
        rows = []
        for row, case, observed in zip(judged.cases, round_.cases, ran.observations, strict=False):
            oracle = oracles.get(case.name)
            is_sound = oracle and oracle.finished and (round_.phase == "given" or not errors(oracle.verdict))
            if oracle and is_sound and oracle.outputs and observed.finished:
                summary, findings = against_the_original(ours.task.spec.draw(case, round_.seed), observed, oracle)
                # Sums in another order may differ by more than the bar, and then the reference decides.
                if findings and has_reference:
                    findings = [each.model_copy(update={"severity": "warning"}) for each in findings]
                verdicts.append(Verdict(findings=tuple(findings)))
                gates = (
                    row.gates
                    if has_reference
                    else row.gates | {Rule.PRECISION.value: "blocked" if findings else "passed"}
                )
                outcome = max(gates.values(), key=("passed", "unchecked", "blocked").index, default=row.verdict)
                row = row.model_copy(
                    update={"measures": row.measures | {_COLUMN: summary}, "gates": gates, "verdict": outcome}
                )
            elif round_.phase == "given" and observed.finished:
                why = _why_not(oracle.verdict if oracle else before.build)
                verdicts.append(_gap(f"it could not be compared with the port: {why}", required=not has_reference))
            rows.append(row)
        return judged.model_copy(update={"verdict": merge(verdicts), "cases": tuple(rows)})


def _changes(before: Ran, after: Ran) -> str | None:
    if before.observations and not after.observations:
        return _why_not(after.build)
    for old, new in zip(before.observations, after.observations, strict=False):
        if old.finished and (not new.finished or old.digest() != new.digest()):
            return f"see case {old.case}"
    return None


def _weigh(ours: ProgramRun, theirs: ProgramRun | None) -> tuple[Verdict, list[str]]:
    """A program's buffers have no dtypes, so where its bytes differ only its own check can judge."""
    agrees, verdict = ours.agrees_with(theirs), ours.verdict
    is_judged = bool(ours.steps) and not any(gap.check == "results" for gap in verdict.not_checked)
    met = [OWN_CHECK] * is_judged
    if agrees:
        gaps = (
            gap.model_copy(update={"required": False}) if gap.check == "results" else gap for gap in verdict.not_checked
        )
        return verdict.model_copy(update={"not_checked": tuple(gaps)}), [ORIGINAL, *met]
    if agrees is None:
        why = "it did not give results on the same inputs" + (
            f": {_why_not(theirs.verdict)}" if theirs and theirs.verdict.outcome != "passed" else ""
        )
        return merge([verdict, _gap(why, required=False)]), met
    message = "The results are not the original's byte for byte" + (", so the program's own check decides" * is_judged)
    finding = Finding(rule=Rule.PRECISION, severity="warning" if is_judged else "error", message=message)
    return merge([verdict, Verdict(findings=(finding,))]), met
