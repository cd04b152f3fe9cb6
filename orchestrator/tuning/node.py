"""The `tune` node. What it keeps goes through the gates again, and then meets the final cases."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kernelsrc.bundle import load_bundle
from npubox.emulator import EmulatorBox
from npubox.remote.box import RemoteBox
from orchestrator.agent_nodes import AgentNodes, restore_bundle
from orchestrator.judging import Judge
from orchestrator.runs import Run
from orchestrator.state import Record
from orchestrator.tuning.clock import Clock
from orchestrator.tuning.tuner import Tuner
from workers.agents.draft import Versions, contents
from workers.template import TemplateWorker, family_of


def is_due(record: Record) -> bool:
    return record.tuned is None and not record.edited


def must_be_undone(record: Record) -> bool:
    """A tuned version that fails later gives way to the one that it came from."""
    is_tuned = record.untuned_sha256 not in (None, record.source_sha256)
    return is_tuned and not record.edited and record.verdict.outcome == "blocked"


@dataclass(frozen=True)
class TuneNode:
    stored: Run
    judge: Judge
    emulator: EmulatorBox
    cache: Path
    box: RemoteBox | None
    agents: AgentNodes | None

    def _undo(self, record: Record) -> Record:
        assert record.tuned and record.untuned_sha256
        restore_bundle(self.stored, record.untuned_sha256)
        rule = next(each.rule for each in record.verdict.findings if each.severity == "error")
        tuned = record.tuned.model_copy(
            update={"settings": {}, "edited_by_a_model": False, "cases": (), "measured_us": None}
            | {"rejected": record.tuned.rejected + 1, "remarks": (f"the fastest was then blocked by {rule}",)}
        )
        return record.about(record.untuned_sha256).model_copy(update={"tuned": tuned, "untuned_sha256": None})

    def __call__(self, record: Record) -> Record:
        assert record.plan is not None
        if must_be_undone(record):
            return self._undo(record)
        versions, task = Versions(self.stored.versions), self.judge.task
        start = versions.keep(contents(load_bundle(self.stored.bundle)))
        best, tuned = Tuner(
            self.judge,
            Clock(task, self.emulator, self.judge.folder.with_name("tuning"), start),
            family_of(task) if record.plan.route == TemplateWorker.route else None,
            versions,
            partial(self.judge.trial, round_=record.plan.practice),
            self.cache,
            self.box,
            partial(self.agents.optimise, record) if self.agents else None,
        ).tune()
        if best.sha256 == start.sha256:
            return record.model_copy(update={"tuned": tuned})
        restore_bundle(self.stored, best.sha256)
        return record.about(best.sha256).model_copy(update={"tuned": tuned, "untuned_sha256": start.sha256})
