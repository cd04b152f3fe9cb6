"""The Gate interface."""

from typing import Protocol

from pydantic import BaseModel

from kernelsrc.bundle import Bundle
from kernelsrc.findings import Rule, Verdict
from npubox.box import Observation
from opspec.call import Call
from opspec.task import Task


class Judgement(BaseModel, frozen=True):
    """One gate's view of one case. `measures` holds what the report shows, by column, in a few words each."""

    verdict: Verdict
    measures: dict[str, str] = {}


class Gate(Protocol):
    rule: Rule
    requirement: str
    """What a bundle must do to pass, in a line for the report."""

    def inspect(self, task: Task, bundle: Bundle) -> Verdict | None:
        """Judge the source without running it. None means that this gate has no static part."""

    def judge(self, task: Task, call: Call, observation: Observation) -> Judgement:
        """Judge one case that ran to its end. Several threads may call this at once."""
