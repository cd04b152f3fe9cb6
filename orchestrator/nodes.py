"""The graph's nodes. A node that was interrupted runs again from its start, so each is safe to repeat."""

import secrets
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kb.cards import cards_for
from kernelsrc.bundle import Bundle, load_bundle
from kernelsrc.findings import NotChecked, Verdict
from npubox.remote.box import RemoteBox
from orchestrator.agent_nodes import AgentNodes
from orchestrator.box_cases import Visit
from orchestrator.judging import Judge, Round
from orchestrator.lab import memo_key
from orchestrator.migration.replacement import replacement
from orchestrator.model_task import HOW_TO_CONFIGURE, bundle_to_mend
from orchestrator.runs import Run
from orchestrator.state import Plan, Record, State, from_state, to_state
from orchestrator.tuning.node import TuneNode
from portio.atomic import write_atomically
from portio.errors import InputError, Unavailable
from workers.agents.draft import contents
from workers.roster import MODEL, WORKERS

PRACTICE_SEED = 0


@dataclass(frozen=True)
class Nodes:
    stored: Run
    judge: Judge
    box: RemoteBox | None = None
    agents: AgentNodes | None = None
    tuner: TuneNode | None = None

    def frozen_bundle(self, record: Record) -> Bundle:
        bundle = load_bundle(self.stored.bundle)
        if bundle.sha256 != record.source_sha256:
            raise InputError(
                f"changed while it was being judged. `port resume {self.stored.name}` judges it as it is now",
                bundle.root,
            )
        return bundle

    def _practice(self, route: str | None, *, is_inherited: bool) -> Round:
        """A model practises on added shapes too, and must take them unless the bundle that it mends did not."""
        task = self.judge.task
        cases = task.cases or task.spec.practice_cases()
        if route == MODEL and task.contract:
            cases = task.spec.final_cases(PRACTICE_SEED, cases)
        return Round(phase="practice", cases=cases, seed=PRACTICE_SEED, may_refuse=route != MODEL or is_inherited)

    def plan(self, state: State) -> State:
        task = self.judge.task
        cards = cards_for(task.op, task.platform.target)
        advised = [card.route for card in cards]
        allowed = (worker for worker in WORKERS if task.route in (None, worker.route))
        fitting = sorted((each.route for each in allowed if each.fits(task)), key=lambda route: route not in advised)
        route = fitting[0] if fitting else MODEL if self.agents else None
        gaps = []
        if route is None:
            reason = (
                f"no worker can write {task.op} for {task.platform.target}. `port ops` gives each operator's targets"
            )
            gaps.append(NotChecked(check="route", reason=f"{reason}. {HOW_TO_CONFIGURE}"))
        elif task.source and route != MODEL:
            gaps.append(replacement(task))
        adopts = route == MODEL and bundle_to_mend(task.source, task.platform.target) is not None
        plan = Plan(
            route=route,
            cards=() if route == MODEL else tuple(card.name for card in cards),
            practice=self._practice(route, is_inherited=adopts),
            verdict=Verdict(findings=self.judge.check_cases(task.cases).findings, not_checked=tuple(gaps)),
            adopts=adopts,
        )
        return to_state(Record(plan=plan))

    def _propose(self, record: Record, draft: Path) -> Bundle | None:
        assert record.plan is not None
        task = self.judge.task
        if record.plan.adopts:
            assert task.source is not None
            for name, content in contents(load_bundle(task.source)).items():
                write_atomically(draft / name, content)
            return load_bundle(draft)
        worker = next(worker for worker in WORKERS if worker.route == record.plan.route)
        faults = [finding for finding in record.verdict.findings if finding.severity == "error"]
        return worker.propose(task, draft, faults, partial(self.judge.trial, round_=record.plan.practice))

    def write(self, state: State) -> State:
        record = from_state(state)
        assert record.plan is not None
        draft = self.stored.folder / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        bundle = self._propose(record, draft)
        if bundle is None and self.agents and record.source_sha256:
            handed = {"route": MODEL, "practice": self._practice(MODEL, is_inherited=True)}
            return to_state(record, plan=record.plan.model_copy(update=handed))
        if bundle is None:
            return to_state(record, gave_up=True)
        shutil.rmtree(self.stored.bundle, ignore_errors=True)
        draft.rename(self.stored.bundle)
        return to_state(record.about(bundle.sha256))

    def agent(self, name: str, state: State) -> State:
        if self.agents is None:
            raise Unavailable("model", f"this run needs its model, and none is configured. {HOW_TO_CONFIGURE}")
        return self.agents.visit(name, state)

    def static_gates(self, state: State) -> State:
        record = from_state(state)
        return to_state(record, inspected=self.judge.inspect(self.frozen_bundle(record)))

    def run(self, state: State) -> State:
        record = from_state(state)
        assert record.plan is not None
        bundle, practice = self.frozen_bundle(record), record.plan.practice
        if self.agents and (judged := self.agents.memo.get(memo_key(bundle.sha256, practice))):
            return to_state(record, practised=judged, box=self.judge.box.describe())
        ran = self.judge.run(bundle, practice)
        return to_state(record, ran=ran, box=self.judge.box.describe())

    def run_gates(self, state: State) -> State:
        record = from_state(state)
        assert record.plan is not None
        if record.ran is None:
            return state
        ran, practice = record.ran, record.plan.practice
        if not all(
            output.path.exists() for each in ran.observations if each.finished for output in each.outputs.values()
        ):
            ran = self.judge.run(self.frozen_bundle(record), practice)  # The folder was moved or tidied since.
        return to_state(record, ran=None, practised=self.judge.judge(ran, practice))

    def tune(self, state: State) -> State:
        assert self.tuner is not None
        self.frozen_bundle(record := from_state(state))
        return to_state(self.tuner(record))

    def finalize(self, state: State) -> State:
        """The source is frozen by now, so no worker can have fitted it to these cases."""
        record, task = from_state(state), self.judge.task
        assert record.plan is not None
        seed, may_refuse = secrets.randbits(32), record.plan.practice.may_refuse
        fresh = Round(phase="final", cases=task.spec.final_cases(seed, task.cases), seed=seed, may_refuse=may_refuse)
        final = self.judge.judge(self.judge.run(self.frozen_bundle(record), fresh), fresh)
        return to_state(record, final_round=fresh, final=final)

    def on_box(self, state: State) -> State:
        record = from_state(state)
        assert self.box and record.plan and record.practised and record.final_round and record.final
        emulated = ((record.plan.practice, record.practised), (record.final_round, record.final))
        return to_state(record, on_box=Visit(self.judge, self.box, self.frozen_bundle(record)).carry_out(emulated))
