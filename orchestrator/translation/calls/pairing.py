"""Takes a port through the gates, and each of its cases through the original too."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from gates.gate import Gate
from gates.precision import PrecisionGate
from kernelsrc.bundle import Bundle
from kernelsrc.findings import Finding, Place, Rule, Verdict, merge, optional
from npubox.box import Observation
from npubox.remote.box import RemoteBox
from npuemu.program import Record
from opspec.cases import Case
from opspec.task import Task
from orchestrator.box_cases import Visit
from orchestrator.judging import Judge, Judged, Round, joined
from orchestrator.migration.blame import errors
from orchestrator.translation.calls.asked import added_cases, has_reference
from orchestrator.translation.calls.excusing import Excusing
from orchestrator.translation.calls.original import RunOriginal
from orchestrator.translation.calls.precisions import INHERITED, BothPrecisions
from orchestrator.translation.job import ORACLE, REFERENCE, Job, Outcome
from orchestrator.translation.port import Port
from orchestrator.translation.rows import COLUMN, why_not


@dataclass(frozen=True)
class _PairedJudge(Judge):
    """`originals` are by the cases' names."""

    run_original: RunOriginal
    originals: dict[str, Observation] = field(default_factory=dict)
    work: list[Record] = field(default_factory=list)

    def weigh(self, case: Case, observation: Observation, round_: Round, gates: Sequence[Gate]) -> Judged:
        self.work.extend(each.model_dump() for each in filter(None, [observation.work]))
        both = BothPrecisions(self.originals[case.name], self.run_original)
        own: list[Gate] = [both if gate.rule == Rule.PRECISION else Excusing(gate, gate.rule) for gate in gates]
        judged = super().weigh(case, observation, round_, own)
        # A gate whose fault is only excused has not passed.
        excused = {gate.rule.value: "unchecked" for gate in own if isinstance(gate, Excusing) and gate.has_excused}
        (row,) = judged.cases
        return judged.model_copy(update={"cases": (row.model_copy(update={"gates": row.gates | excused}),)})


@dataclass(frozen=True)
class Pairing:
    """A finding with no line is put at `place`. `adapt` gives an added case as the source takes it, if it does."""

    job: Job
    port: Port
    task: Task
    bundle: Bundle
    run_original: RunOriginal
    place: Place
    adapt: Callable[[Case], Case | None]

    def _originals(self, judge: _PairedJudge, round_: Round) -> None:
        def run(case: Case) -> Observation:
            return self.run_original(self.task.spec.draw(case, round_.seed), False)

        judge.originals.update((each.case, each) for each in judge.each("run on the oracle", run, round_.cases))

    def _of_the_original(self, judge: _PairedJudge, cases: Sequence[Case], port: Verdict) -> Verdict:
        """Its faults on the user's cases block, and are marked where the port has them too."""
        theirs = merge(judge.originals[case.name].verdict for case in cases)
        faults = {(each.rule, each.case) for each in errors(theirs)}
        shared = {(each.rule, each.case) for each in errors(port)} & faults
        findings = [
            each.model_copy(update={"message": INHERITED + each.message})
            if each.severity == "error" and (each.rule, each.case) in shared
            else each
            for each in port.findings
        ]
        alone = (each for each in errors(theirs) if (each.rule, each.case) not in shared)
        findings += [each.model_copy(update={"message": f"In the original, {each.message}"}) for each in alone]
        is_needed = not has_reference(self.task)
        gaps = (gap.model_copy(update={"required": gap.required and is_needed}) for gap in theirs.not_checked)
        return Verdict(evidence=port.evidence, findings=tuple(findings), not_checked=(*port.not_checked, *gaps))

    def _in_the_contract(self, judge: _PairedJudge, round_: Round) -> tuple[Round, Verdict]:
        """An added shape that the original fails is no part of it."""

        def fault(case: Case) -> str | None:
            seen = judge.originals[case.name]
            verdict = (
                PrecisionGate().judge(self.task, self.task.spec.draw(case, round_.seed), seen).verdict
                if seen.finished
                else seen.verdict
            )
            return (
                why_not(Verdict(findings=verdict.findings) if seen.finished else verdict)
                if errors(verdict) or not seen.finished
                else None
            )

        faults = dict(zip((case.name for case in round_.cases), judge.each("judged", fault, round_.cases), strict=True))
        failed = [case.name for case in round_.cases if faults[case.name]]
        told = [case.name for case in round_.cases if faults[case.name] and not case.is_doubtful]
        reasons = (
            {"added shapes": f"the original fails these, so the port was not run on them: {', '.join(failed)}"}
            if failed
            else {}
        )
        findings = (
            Finding(
                rule=Rule.PRECISION,
                severity="warning",
                case=name,
                message=f"The original does not take every shape: {faults[name]}",
            )
            for name in told[:1]
        )
        kept = tuple(case for case in round_.cases if not faults[case.name])
        return round_.model_copy(update={"cases": kept}), merge([optional(reasons), Verdict(findings=tuple(findings))])

    def _round(self, judge: _PairedJudge, round_: Round) -> Judged:
        judged = judge.judge(judge.run(self.bundle, round_), round_)
        return judged.model_copy(
            update={"verdict": self._of_the_original(judge, round_.cases, self.port.located(judged.verdict))}
        )

    def _placed(self, judged: Judged) -> Judged:
        place = self.place.model_dump(include={"file", "line"})
        findings = tuple(each if each.file else each.model_copy(update=place) for each in judged.verdict.findings)
        return judged.model_copy(update={"verdict": merge([judged.verdict.model_copy(update={"findings": findings})])})

    def judge(self) -> Outcome:
        job, task, seed = self.job, self.task, self.job.request.source.seed
        judge = _PairedJudge(task, job.box, job.run.cases, job.settings.jobs, job.progress, self.run_original)
        rounds = [Round(phase="given", cases=task.cases, seed=seed)]
        warnings = judge.check_cases(task.cases)
        self._originals(judge, rounds[0])
        parts = [Judged(verdict=warnings), self._round(judge, rounds[0])]
        if parts[-1].verdict.outcome == "passed" and has_reference(task) and task.shapes.edges:
            due = Round(phase="added", cases=tuple(filter(None, map(self.adapt, added_cases(task, seed)))), seed=seed)
            self._originals(judge, due)
            kept, left_out = self._in_the_contract(judge, due)
            rounds.append(kept)
            parts += [Judged(verdict=left_out), self._round(judge, kept)]
        elif parts[-1].verdict.outcome == "passed":
            why = "they are switched off" if has_reference(task) else "only a reference says which shapes are valid"
            parts.append(Judged(verdict=optional({"added shapes": why})))
        judged, on_box = self._placed(joined(parts, rounds)), None
        if job.site and judged.verdict.outcome == "passed":
            job.progress.stage("on_box")
            visit = Visit(judge, RemoteBox(job.site, job.box), self.bundle)
            on_box = visit.carry_out([(round_, judged) for round_ in rounds])
        if not (on_box and on_box.verdict.outcome == "blocked"):
            judge.discard_outputs()
        is_compared = all(COLUMN in case.measures for case in judged.cases if case.phase == "given")
        against = (*[ORACLE] * is_compared, *[REFERENCE] * has_reference(task))
        return Outcome(self.port, (judged,), against, on_box=on_box, work=tuple(judge.work))
