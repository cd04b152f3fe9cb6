"""Takes a port through the gates, and each of its cases through the original too."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from gates.gate import Gate, Judgement
from gates.precision import PrecisionGate
from kernelsrc.bundle import Bundle
from kernelsrc.findings import Finding, NotChecked, Place, Rule, Verdict, merge, optional
from npubox.box import Observation
from npubox.remote.box import RemoteBox
from npuemu.program import Record
from opspec.call import Array, Call
from opspec.cases import Case
from opspec.dtypes import numpy_dtype
from opspec.task import Task
from orchestrator.box_cases import Visit
from orchestrator.judging import Judge, Judged, Round, joined
from orchestrator.translation.calls.asked import has_reference
from orchestrator.translation.calls.original import RunOriginal
from orchestrator.translation.comparing import SAME, against_the_oracle, what_differs
from orchestrator.translation.job import ORACLE, REFERENCE, Job, Outcome
from orchestrator.translation.port import Port
from orchestrator.translation.rows import COLUMN, why_not

INHERITED = "The original has this fault too: "
_AS_THE_ORIGINAL = "As in the original: "
_NOT_ON_THE_CUBE = "The matrix products run on threads, as in the original, and the cube would be many times faster"


def _errors(verdict: Verdict) -> list[Finding]:
    return [each for each in verdict.findings if each.severity == "error"]


def _array(call: Call, observation: Observation, name: str) -> Array | None:
    output = observation.outputs.get(name)
    tensor, data = output and (output.chosen or call.outputs.get(name)), output and output.read()
    if tensor is None or data is None or len(data) != math.prod(tensor.shape) * numpy_dtype(tensor.dtype).itemsize:
        return None
    return np.frombuffer(data, numpy_dtype(tensor.dtype)).reshape(tensor.shape)


def as_translated(verdict: Verdict, *, has_atomics: bool = False) -> Verdict:
    """A translation keeps the original's host code, its unit and its atomics, so none of those is its fault."""

    def excused(finding: Finding) -> Finding:
        if finding.severity == "error" and finding.rule == Rule.ARCHITECTURAL_HACK:
            return finding.model_copy(
                update={"rule": Rule.PERFORMANCE, "severity": "warning", "message": _NOT_ON_THE_CUBE, "card": None}
            )
        if finding.severity == "error" and (
            finding.rule == Rule.DELEGATION or (finding.rule == Rule.NONDETERMINISM and has_atomics)
        ):
            said = finding.message.partition(". Compute the result")[0]
            return finding.model_copy(update={"severity": "warning", "message": _AS_THE_ORIGINAL + said})
        return finding

    # Our entry point copies only for a launcher that takes host memory, and the report says so.
    findings = (
        each for each in verdict.findings if each.rule != Rule.DELEGATION or "_entry.asc" not in (each.file or "")
    )
    excusable = (Rule.DELEGATION, Rule.ARCHITECTURAL_HACK)
    gaps = (
        gap.model_copy(update={"required": False}) if gap.check.upper() in excusable else gap
        for gap in verdict.not_checked
    )
    return Verdict(evidence=verdict.evidence, findings=tuple(map(excused, findings)), not_checked=tuple(gaps))


@dataclass(frozen=True)
class _Excusing:
    gate: Gate
    rule: Rule
    requirement: str = ""

    def inspect(self, task: Task, bundle: Bundle) -> Verdict | None:
        return None

    def judge(self, task: Task, call: Call, observation: Observation) -> Judgement:
        judgement = self.gate.judge(task, call, observation)
        has_atomics = bool(observation.work and observation.work.atomic_bytes)
        return judgement.model_copy(update={"verdict": as_translated(judgement.verdict, has_atomics=has_atomics)})


@dataclass(frozen=True)
class _BothPrecisions:
    """The reference decides for the outputs that it gives, and the original for the rest."""

    original: Observation
    run_original: RunOriginal
    rule: Rule = Rule.PRECISION
    requirement: str = ""

    def inspect(self, task: Task, bundle: Bundle) -> Verdict | None:
        return None

    def _by_reference(self, task: Task, call: Call, observation: Observation) -> Judgement:
        if not has_reference(task):
            return Judgement(verdict=Verdict(evidence=observation.verdict.evidence))
        judgement = PrecisionGate().judge(task, call, observation)
        verdict = judgement.verdict
        if not self.original.finished:
            return judgement
        findings = verdict.findings
        if _errors(verdict) and _errors(PrecisionGate().judge(task, call, self.original).verdict):
            findings = tuple(
                each.model_copy(update={"message": INHERITED * (each.severity == "error") + each.message})
                for each in findings
            )
        gaps = tuple(gap.model_copy(update={"required": False}) for gap in verdict.not_checked)
        return judgement.model_copy(
            update={"verdict": verdict.model_copy(update={"findings": findings, "not_checked": gaps})}
        )

    def judge(self, task: Task, call: Call, observation: Observation) -> Judgement:
        first = self._by_reference(task, call, observation)
        if not self.original.finished:
            return first
        varied, findings, shown = cache(lambda: self.run_original(call, True)), [], []
        for name in self.original.outputs:
            ours, theirs = _array(call, observation, name), _array(call, self.original, name)
            if theirs is None:
                continue

            def again(name: str = name) -> Array | None:
                return _array(call, varied(), name) if varied().finished else None

            comparison = against_the_oracle(np.empty(0, bool) if ours is None else ours, theirs, again)
            shown.append(comparison)
            if not comparison.passed:
                finding = Finding(rule=self.rule, message=what_differs(name, comparison), case=call.case)
                findings.append(
                    finding.model_copy(update={"severity": "warning"}) if name in first.measures else finding
                )
        worst = max(shown, key=lambda each: (not each.passed, each != SAME), default=None)
        gaps = [NotChecked(check="oracle", reason="the original gives no result to compare")] * (not shown)
        verdict = merge([first.verdict, Verdict(findings=tuple(findings), not_checked=tuple(gaps))])
        return Judgement(verdict=verdict, measures=first.measures | ({COLUMN: worst.summary} if worst else {}))


@dataclass(frozen=True)
class _PairedJudge(Judge):
    """`originals` are by the cases' names."""

    run_original: RunOriginal
    originals: dict[str, Observation] = field(default_factory=dict)
    work: list[Record] = field(default_factory=list)

    def weigh(self, case: Case, observation: Observation, round_: Round, gates: Sequence[Gate]) -> Judged:
        self.work.extend(each.model_dump() for each in filter(None, [observation.work]))
        both = _BothPrecisions(self.originals[case.name], self.run_original)
        own: list[Gate] = [both if gate.rule == Rule.PRECISION else _Excusing(gate, gate.rule) for gate in gates]
        return super().weigh(case, observation, round_, own)


@dataclass(frozen=True)
class Pairing:
    """A finding with no line is put at `place`. Only the added shapes that `fit` are run."""

    job: Job
    port: Port
    task: Task
    bundle: Bundle
    run_original: RunOriginal
    place: Place
    fit: Callable[[Case], bool] = lambda _: True

    def _originals(self, judge: _PairedJudge, round_: Round) -> None:
        def run(case: Case) -> Observation:
            return self.run_original(self.task.spec.draw(case, round_.seed), False)

        judge.originals.update((each.case, each) for each in judge.each("run on the oracle", run, round_.cases))

    def _of_the_original(self, judge: _PairedJudge, cases: Sequence[Case], port: Verdict) -> Verdict:
        """Its faults on the user's cases block, and are marked where the port has them too."""
        theirs = merge(judge.originals[case.name].verdict for case in cases)
        faults = {(each.rule, each.case) for each in _errors(theirs)}
        shared = {(each.rule, each.case) for each in _errors(port)} & faults
        findings = [
            each.model_copy(update={"message": INHERITED + each.message})
            if each.severity == "error" and (each.rule, each.case) in shared
            else each
            for each in port.findings
        ]
        alone = (each for each in _errors(theirs) if (each.rule, each.case) not in shared)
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
                if _errors(verdict) or not seen.finished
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
            added = (case for case in task.spec.final_cases(seed, task.cases) if case not in task.cases)
            due = Round(phase="added", cases=tuple(filter(self.fit, added)), seed=seed)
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
