"""Takes a bundle through the gates and through a box. The graph's nodes are thin calls of these."""

import shutil
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel

from kernelsrc.bundle import Bundle
from kernelsrc.findings import Outcome, Verdict, merge
from npubox.box import Box, Observation
from opspec.cases import AttributeInput, Case, TensorInput
from opspec.task import Task
from orchestrator.progress import Progress
from orchestrator.result import CaseResult
from orchestrator.roster import GATES
from portio.process import end_children

Item = TypeVar("Item")
Done = TypeVar("Done")

SANITIZER = "memory and synchronisation"


class Round(BaseModel, frozen=True, ser_json_inf_nan="constants"):
    """A list of cases, with the seed that draws their data."""

    phase: Literal["practice", "final"]
    cases: tuple[Case, ...]
    seed: int


class Ran(BaseModel, frozen=True):
    build: Verdict
    observations: tuple[Observation, ...] = ()


class Judged(BaseModel, frozen=True):
    verdict: Verdict
    gates: dict[str, Outcome] = {}
    cases: tuple[CaseResult, ...] = ()


def describe_inputs(case: Case) -> str:
    parts = []
    for name, given in case.inputs.items():
        if isinstance(given, TensorInput):
            parts.append(f"{name} {given.dtype}{list(given.shape)}")
        elif isinstance(given, AttributeInput):
            parts.append(f"{name}={given.value:.4g}" if isinstance(given.value, float) else f"{name}={given.value}")
    return ", ".join(parts)


@dataclass(frozen=True)
class Judge:
    task: Task
    box: Box
    folder: Path
    jobs: int
    progress: Progress

    def inspect(self, bundle: Bundle) -> Judged:
        verdicts = {gate.rule.value: verdict for gate in GATES if (verdict := gate.inspect(self.task, bundle))}
        return Judged(verdict=merge(verdicts.values()), gates={rule: each.outcome for rule, each in verdicts.items()})

    def run(self, bundle: Bundle, round_: Round) -> Ran:
        build = self.box.build(bundle)
        if build.program is None:
            return Ran(build=build.verdict)
        # A killed run's kernel may still be writing in the folder that it had.
        self.folder.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=f"{round_.phase}-", dir=self.folder))

        def run_case(case: Case) -> Observation:
            return self.box.run(build, self.task.spec.draw(case, round_.seed), folder / case.name)

        return Ran(build=build.verdict, observations=tuple(self._each("run", run_case, round_.cases)))

    def judge(self, ran: Ran, round_: Round) -> Judged:
        def judge_case(pair: tuple[Case, Observation]) -> tuple[Verdict, CaseResult]:
            case, observation = pair
            call = self.task.spec.draw(case, round_.seed)
            gates = GATES if observation.finished else ()
            judgements = {gate.rule.value: gate.judge(self.task, call, observation) for gate in gates}
            verdicts = {SANITIZER: observation.verdict} | {rule: each.verdict for rule, each in judgements.items()}
            verdict = merge(verdicts.values())
            return verdict, CaseResult(
                name=case.name,
                phase=round_.phase,
                inputs=describe_inputs(case),
                verdict=verdict.outcome,
                measures={column: text for each in judgements.values() for column, text in each.measures.items()},
                gates={rule: each.outcome for rule, each in verdicts.items()},
            )

        judged = self._each("judged", judge_case, list(zip(round_.cases, ran.observations, strict=False)))
        return Judged(
            verdict=merge([ran.build, *(verdict for verdict, _ in judged)]), cases=tuple(row for _, row in judged)
        )

    def trial(self, bundle: Bundle, round_: Round) -> Verdict:
        inspected = self.inspect(bundle).verdict
        if inspected.outcome == "blocked":
            return inspected
        return merge([inspected, self.judge(self.run(bundle, round_), round_).verdict])

    def discard_outputs(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _each(self, verb: str, work: Callable[[Item], Done], items: Sequence[Item]) -> list[Done]:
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
