"""Renders a kernel family. It needs no model, and gives the same source every time."""

from collections.abc import Sequence
from pathlib import Path

from kernelsrc.bundle import Bundle, write_bundle
from kernelsrc.findings import Finding
from opspec.task import Task
from templates.families import find_family
from templates.family import Family
from templates.user_family import UserFamily
from workers.worker import Trial


def family_of(task: Task) -> Family | None:
    return UserFamily(task.family) if task.family else find_family(task.op, task.platform.target)


class TemplateWorker:
    route = "template"

    def fits(self, task: Task) -> bool:
        family = family_of(task)
        if family is not None:
            family.configure(task.platform, task.parameters)
        return family is not None

    def propose(self, task: Task, folder: Path, findings: Sequence[Finding], trial: Trial) -> Bundle | None:
        family = family_of(task)
        if family is None or findings:
            return None
        rendered = family.render(task.platform, task.parameters)
        return write_bundle(folder, rendered.manifest, rendered.files)
