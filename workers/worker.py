"""The Worker interface."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from kernelsrc.bundle import Bundle
from kernelsrc.findings import Finding, Verdict
from opspec.task import Task

# Judges a candidate on the practice cases. A worker never sees the gates, or the final cases.
Trial = Callable[[Bundle], Verdict]


class Worker(Protocol):
    route: str

    def fits(self, task: Task) -> bool:
        """Raises InputError when it would fit but for a mistake in the task's parameters."""

    def propose(self, task: Task, folder: Path, findings: Sequence[Finding], trial: Trial) -> Bundle | None:
        """Write a bundle in the empty `folder`. None means that it has no answer to `findings` on its last one."""
