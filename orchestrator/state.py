"""What the graph keeps in a checkpoint: paths, hashes and verdicts, and no tensors."""

import json
from typing import Any, TypedDict

from pydantic import BaseModel

from kernelsrc.findings import Verdict, merge
from orchestrator.judging import Judged, Ran, Round
from orchestrator.on_box import OnBox
from orchestrator.tuning.outcome import Tuned
from workers.agents.effort import Effort


class Plan(BaseModel, frozen=True):
    """`route` is None when no worker fits. A run that `adopts` starts from the user's own bundle."""

    route: str | None
    cards: tuple[str, ...]
    practice: Round
    verdict: Verdict
    adopts: bool = False


class Record(BaseModel, frozen=True, ser_json_inf_nan="constants"):
    """Everything after `source_sha256` is evidence about that source, and goes when the source changes.

    `paused` is the record from before the agent that a limit or a server's failure stopped. A resumed run starts there.
    """

    plan: Plan | None = None
    attempts: int = 0
    gave_up: bool = False
    edited: bool = False
    effort: Effort | None = None
    paused: str | None = None
    tuned: Tuned | None = None
    untuned_sha256: str | None = None
    source_sha256: str | None = None
    box: str | None = None
    inspected: Judged | None = None
    ran: Ran | None = None
    practised: Judged | None = None
    final_round: Round | None = None
    final: Judged | None = None
    on_box: OnBox | None = None

    def about(self, source_sha256: str, *, edited: bool = False) -> "Record":
        kept = Record(plan=self.plan, effort=self.effort, tuned=self.tuned, attempts=self.attempts + 1, edited=edited)
        return kept.model_copy(update={"source_sha256": source_sha256, "untuned_sha256": self.untuned_sha256})

    @property
    def judged(self) -> list[Judged]:
        return [each for each in (self.inspected, self.practised, self.final) if each]

    @property
    def verdict(self) -> Verdict:
        return merge(each.verdict for each in (self.plan, *self.judged, self.on_box) if each)

    @property
    def passed_the_emulator(self) -> bool:
        return self.final is not None and self.model_copy(update={"on_box": None}).verdict.outcome == "passed"


class State(TypedDict):
    """Plain JSON, so that a checkpoint names none of our classes and opens in any later version."""

    record: str


def to_state(record: Record, **changes: Any) -> State:
    return {"record": record.model_copy(update=changes).model_dump_json()}


def from_state(state: State) -> Record:
    return Record.model_validate(json.loads(state["record"]))
