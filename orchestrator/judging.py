"""Takes a bundle through the gates and through a box. The graph's nodes are thin calls of these."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from gates.gate import Gate
from gates.roster import GATES
from kernelsrc.bundle import Bundle
from kernelsrc.findings import Finding, NotChecked, Outcome, Rule, Verdict, merge
from npubox.box import Box, Observation, Work
from npubox.speed import Speed
from opspec.cases import AttributeInput, Case, TensorInput
from opspec.cutting import FULL_SIZE, what_was_cut
from opspec.task import Task
from orchestrator.progress import Progress
from orchestrator.repeats import Repeat, choose_repeats, cost_of
from orchestrator.result import CaseResult, Phase
from portio.process import end_children

Item = TypeVar("Item")
Done = TypeVar("Done")

SANITIZER = "memory and synchronisation"


class Round(BaseModel, frozen=True, ser_json_inf_nan="constants"):
    """A list of cases, with the seed that draws their data. `may_refuse` is about the shapes that we added."""

    phase: Phase
    cases: tuple[Case, ...]
    seed: int
    may_refuse: bool = True


class Ran(BaseModel, frozen=True):
    build: Verdict
    observations: tuple[Observation, ...] = ()


class Trace(BaseModel, frozen=True):
    """What a box must know of a case that passed. `digest` stands for its outputs."""

    digest: str
    cost: int
    work: Work


class Judged(BaseModel, frozen=True):
    """`cut_short` means that the build failed, or that some case did not reach its results.

    `traces` are by `PHASE/NAME`.
    """

    verdict: Verdict
    gates: dict[str, Outcome] = {}
    cases: tuple[CaseResult, ...] = ()
    cases_sha256: str | None = None
    cut_short: bool = False
    traces: dict[str, Trace] = {}
    speed: Speed | None = None


def own_traces(works: Iterable[Work]) -> dict[str, Trace]:
    """For programs that ran on their own data."""
    return {f"own/{at}": Trace(digest="", cost=0, work=work) for at, work in enumerate(works)}


def cases_sha256(rounds: Iterable[Round]) -> str:
    hidden: dict[str, Any] = {"cases": {"__all__": {"file", "line", "cut_from"}}, "may_refuse": True}
    return hashlib.sha256("".join(each.model_dump_json(exclude=hidden) for each in rounds).encode()).hexdigest()


def joined(parts: Sequence[Judged], rounds: Iterable[Round]) -> Judged:
    return Judged(
        verdict=merge(part.verdict for part in parts),
        cases=tuple(case for part in parts for case in part.cases),
        cases_sha256=cases_sha256(rounds),
        cut_short=any(part.cut_short for part in parts),
        traces={name: trace for part in parts for name, trace in part.traces.items()},
    )


def gate_outcomes(parts: Sequence[Judged], *, complete: bool) -> dict[str, Outcome]:
    """A gate has passed only if it passed the source and every case, and the judging is `complete`."""
    cases = [case for judged in parts for case in judged.cases]
    broken = {finding.rule for judged in parts for finding in judged.verdict.findings if finding.severity == "error"}
    outcomes = {}
    for name in (*(gate.rule.value for gate in GATES), SANITIZER):
        seen: list[Outcome] = [judged.gates[name] for judged in parts if name in judged.gates]
        seen += [case.gates[name] for case in cases if name in case.gates]
        seen += ["blocked"] if name in broken else []
        seen.append("passed" if complete and not any(judged.cut_short for judged in parts) else "unchecked")
        outcomes[name] = max(seen, key=("passed", "unchecked", "blocked").index)
    return outcomes | {name: its for judged in parts for name, its in judged.gates.items() if name == Rule.PERFORMANCE}


def inspect_source(task: Task, bundle: Bundle) -> Judged:
    verdicts = {gate.rule.value: verdict for gate in GATES if (verdict := gate.inspect(task, bundle))}
    return Judged(verdict=merge(verdicts.values()), gates={rule: each.outcome for rule, each in verdicts.items()})


def _only_warning(verdict: Verdict) -> Verdict:
    """No case of the user's says that the operator must take such a shape."""
    findings = tuple(finding.model_copy(update={"severity": "warning"}) for finding in verdict.findings)
    gaps = tuple(gap.model_copy(update={"required": False}) for gap in verdict.not_checked)
    return Verdict(evidence=verdict.evidence, findings=findings, not_checked=gaps)


def describe_inputs(case: Case) -> str:
    parts = []
    for name, given in case.inputs.items():
        if isinstance(given, TensorInput):
            parts.append(f"{name} {given.dtype}{list(given.shape)}")
        elif isinstance(given, AttributeInput):
            parts.append(f"{name}={given.value:.4g}" if isinstance(given.value, float) else f"{name}={given.value}")
    return ", ".join(parts)


def _row_of(case: Case, phase: Phase) -> Callable[..., CaseResult]:
    return partial(CaseResult, name=case.name, phase=phase, inputs=describe_inputs(case), stands_for=case.stands_for)


@dataclass(frozen=True)
class Judge:
    task: Task
    box: Box
    folder: Path
    jobs: int
    progress: Progress

    def inspect(self, bundle: Bundle) -> Judged:
        return inspect_source(self.task, bundle)

    def check_cases(self, cases: Iterable[Case]) -> Verdict:
        """The spec's warnings. Raises InputError for a case that it refuses."""
        warnings = (
            Finding(
                rule=Rule.PRECISION,
                severity="warning",
                file=case.file and str(case.file),
                line=case.line,
                message=message,
                case=case.name,
            )
            for case in cases
            for message in self.task.spec.check(case)
        )
        return Verdict(findings=tuple(warnings))

    def run(self, bundle: Bundle, round_: Round, *, repeats: bool = True) -> Ran:
        build = self.box.build(bundle)
        if build.program is None:
            return Ran(build=build.verdict)
        # A killed run's kernel may still be writing in the folder that it had.
        self.folder.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=f"{round_.phase}-", dir=self.folder))

        def run_case(case: Case) -> Observation:
            return self.box.run(build, self.task.spec.draw(case, round_.seed), folder / case.name)

        def repeat(choice: tuple[Observation, Repeat]) -> Observation:
            case, how = cases[choice[0].case], choice[1]
            call, place = self.task.spec.draw(case, round_.seed), folder / f"{case.name}~{how}"
            if how != "rehearsed":
                return self.box.run(build, call, place, how)
            earlier = self.task.spec.draw(case, round_.seed + 1).arguments
            return self.box.run(build, replace(call, earlier=earlier), place)

        cases = {case.name: case for case in round_.cases}
        observed = {each.case: each for each in self.each("run", run_case, round_.cases)}
        choices = list(choose_repeats(list(observed.values()))) if repeats else []
        for (first, how), again in zip(choices, self.each("run again", repeat, choices), strict=True):
            so_far = observed[first.case]
            observed[first.case] = so_far.model_copy(update={"repeats": so_far.repeats | {how: again}})
        return Ran(build=build.verdict, observations=tuple(observed.values()))

    def judge(self, ran: Ran, round_: Round) -> Judged:
        pairs = list(zip(round_.cases, ran.observations, strict=False))
        judged = self.each("judged", lambda pair: self._judge_case(*pair, round_), pairs)
        built = Judged(verdict=ran.build, cut_short=ran.build.outcome != "passed")
        cuts = (
            NotChecked(check=FULL_SIZE, reason=what_was_cut(case), required=False)
            for case in round_.cases
            if case.stands_for
        )
        return joined([built, *judged, Judged(verdict=Verdict(not_checked=tuple(cuts)))], [round_])

    def _judge_case(self, case: Case, observation: Observation, round_: Round) -> Judged:
        row = _row_of(case, round_.phase)
        if case.derived and observation.refused and (round_.may_refuse or case.is_doubtful):
            reason = "the operator refuses some of them; --json lists each case"
            said = {"refused": observation.verdict.findings[-1].message.partition(": ")[2]}
            return Judged(
                verdict=Verdict(not_checked=(NotChecked(check="added shapes", reason=reason, required=False),)),
                cases=(row(verdict="unchecked", measures=said, gates={}),),
            )
        judged = self.weigh(case, observation, round_, GATES)
        if judged.verdict.outcome == "passed":
            trace = Trace(digest=observation.digest(), cost=cost_of(observation), work=observation.work or Work())
            return judged.model_copy(update={"traces": {f"{round_.phase}/{case.name}": trace}})
        if case.is_doubtful:
            doubted = row(verdict="unchecked", measures=judged.cases[0].measures, gates={})
            return Judged(verdict=_only_warning(judged.verdict), cases=(doubted,))
        return judged

    def weigh(self, case: Case, observation: Observation, round_: Round, gates: Sequence[Gate]) -> Judged:
        row = _row_of(case, round_.phase)
        call = self.task.spec.draw(case, round_.seed)
        judgements = {
            gate.rule.value: gate.judge(self.task, call, observation) for gate in gates if observation.finished
        }
        verdicts = {SANITIZER: observation.verdict} | {rule: each.verdict for rule, each in judgements.items()}
        measures = {column: text for each in judgements.values() for column, text in each.measures.items()}
        verdict = merge(verdicts.values())
        outcomes = {rule: each.outcome for rule, each in verdicts.items()}
        # The box also reports faults that have a gate of their own.
        broken = {finding.rule.value for finding in observation.verdict.findings if finding.severity == "error"}
        if broken and broken <= {gate.rule.value for gate in GATES}:
            outcomes[SANITIZER] = "passed" if observation.finished else "unchecked"
        return Judged(
            verdict=verdict,
            cases=(row(verdict=verdict.outcome, measures=measures, gates=outcomes),),
            cut_short=not observation.finished,
        )

    def trial(self, bundle: Bundle, round_: Round) -> Verdict:
        inspected = self.inspect(bundle).verdict
        if inspected.outcome == "blocked":
            return inspected
        return merge([inspected, self.judge(self.run(bundle, round_), round_).verdict])

    def discard_outputs(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def each(self, verb: str, work: Callable[[Item], Done], items: Sequence[Item]) -> list[Done]:
        done = []
        pool = ThreadPoolExecutor(self.jobs)
        try:
            for result in pool.map(work, items):
                done.append(result)
                self.progress.tell(f"{len(done)} of {len(items)} cases {verb}")
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            end_children()
            raise
        pool.shutdown()
        return done
