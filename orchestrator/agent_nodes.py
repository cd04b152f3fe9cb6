"""The graph's nodes that ask a model. One that is repeated finds its replies in the transcript."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field

from kb.library import Library
from kernelsrc.bundle import MANIFEST, Bundle, load_bundle
from kernelsrc.findings import Verdict
from npubox.emulator import EmulatorBox
from orchestrator.judging import Judge
from orchestrator.lab import Memo, PracticeLab
from orchestrator.runs import Run
from orchestrator.state import Record, State, from_state, to_state
from orchestrator.tuning.clock import Clock
from portio.errors import Unavailable
from workers.agents.draft import Versions, contents
from workers.agents.effort import Effort, Round
from workers.agents.lab import Tried
from workers.agents.optimiser import Optimiser
from workers.agents.team import Team
from workers.model.client import Client, LimitReached
from workers.model.settings import Limits
from workers.roster import MODEL

AGENTS = ("analyst", "author", "debugger", "researcher")


def next_agent(record: Record) -> str:
    effort = record.effort or Effort()
    if record.source_sha256 is None:
        return "author" if effort.is_analysed else "analyst"
    return "researcher" if effort.needs_research else "debugger"


def restore_bundle(run: Run, sha256: str) -> None:
    if (run.bundle / MANIFEST).exists() and load_bundle(run.bundle).sha256 == sha256:
        return
    draft = run.folder / "draft"
    shutil.rmtree(draft, ignore_errors=True)
    shutil.copytree(Versions(run.versions).get(sha256).root, draft)
    shutil.rmtree(run.bundle, ignore_errors=True)
    draft.rename(run.bundle)


@dataclass(frozen=True)
class AgentNodes:
    stored: Run
    judge: Judge
    emulator: EmulatorBox
    connect: Callable[[], Client]
    library: Callable[[], Library]
    limits: Limits
    most_idle: int
    memo: Memo = field(default_factory=dict)

    def _lab(self, record: Record) -> PracticeLab:
        assert record.plan is not None
        return PracticeLab(self.judge, self.emulator, record.plan.practice, self.memo)

    def _inherit(self, record: Record, effort: Effort, versions: Versions) -> Record:
        """A bundle that refused no added shape before the agents had it may refuse none after."""
        assert record.plan and record.source_sha256
        if not versions.has(record.source_sha256):
            versions.keep(contents(load_bundle(self.stored.bundle)))
        tried = self._lab(record).trial(versions.get(record.source_sha256))
        effort.inherited, effort.latest = Round(sha256=record.source_sha256, note="", tried=tried), record.source_sha256
        has_refused = any(gap.check == "added shapes" for gap in tried.verdict.not_checked)
        practice = record.plan.practice.model_copy(update={"may_refuse": has_refused})
        return record.model_copy(update={"plan": record.plan.model_copy(update={"practice": practice})})

    def optimise(self, record: Record, start: Bundle, clock: Clock) -> tuple[list[Bundle], str | None]:
        """The versions that the optimiser kept, and why it stopped early. It practises on added shapes too."""
        assert record.plan is not None
        task, practice = self.judge.task, record.plan.practice
        if task.contract and record.plan.route != MODEL:
            practice = practice.model_copy(update={"cases": task.spec.final_cases(practice.seed, practice.cases)})
        lab = PracticeLab(self.judge, self.emulator, practice, self.memo)
        parts = task, self.connect(), self.library(), lab, Versions(self.stored.versions)
        team = Team(*parts, self.limits, self.most_idle, self.judge.progress.tell)
        rounds = self.limits.rounds - len(record.effort.rounds if record.effort else ())
        optimiser = Optimiser(team, start, clock.profile, rounds)
        try:
            if rounds > 0:
                optimiser.work()
        except LimitReached as error:
            return optimiser.kept, str(error)
        except Unavailable as error:
            return optimiser.kept, error.reason
        return optimiser.kept, None if rounds > 0 else "no build round was left"

    def visit(self, agent: str, state: State) -> State:
        record, versions = from_state(state), Versions(self.stored.versions)
        effort = record.effort or Effort()
        if record.source_sha256 and not effort.round_of(record.source_sha256):
            record = self._inherit(record, effort, versions)
        if record.on_box:
            _hear_the_box(effort, record)
        client, paused = self.connect(), None
        parts = self.judge.task, client, self.library(), self._lab(record), versions
        try:
            getattr(Team(*parts, self.limits, self.most_idle, self.judge.progress.tell), agent)(effort)
        except (LimitReached, Unavailable) as error:
            if isinstance(error, Unavailable) and error.check != "model":
                raise
            effort.stopped, paused = error.reason if isinstance(error, Unavailable) else str(error), state["record"]
            effort.server_failed = isinstance(error, Unavailable)
        if effort.stopped and effort.best:
            effort.latest = effort.best.sha256
        if effort.latest:
            restore_bundle(self.stored, effort.latest)
            record = record if effort.latest == record.source_sha256 else record.about(effort.latest)
        return to_state(record, effort=effort, paused=paused)


def _hear_the_box(effort: Effort, record: Record) -> None:
    """The emulator passed this source, and a card did not. The graph comes here only if no final case showed that."""
    assert record.on_box is not None
    errors = tuple(each for each in record.on_box.verdict.findings if each.severity == "error")
    rows = [row for row in record.on_box.result.cases if row.phase == "practice"]
    tried = Tried(
        verdict=Verdict(evidence=record.on_box.verdict.evidence, findings=errors),
        passed=tuple(row.name for row in rows if row.verdict == "passed"),
        failed={row.name: row.inputs for row in rows if row.verdict == "blocked"},
    )

    def heard(round_: Round) -> Round:
        return round_.model_copy(update={"tried": tried}) if round_.sha256 == record.source_sha256 else round_

    effort.rounds, effort.inherited = list(map(heard, effort.rounds)), effort.inherited and heard(effort.inherited)
