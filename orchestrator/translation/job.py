"""One port from CUDA: what each form of source is given, and what it answers."""

import tempfile
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from kb.platform import Platform
from kernelsrc.bundle import as_identifier
from kernelsrc.findings import NotChecked, Verdict, merge
from kernelsrc.ported import PortedRecord
from npubox.emulator import EmulatorBox
from npuemu.program import Record
from npuemu.toolchain import Toolchain, open_toolchain
from orchestrator.judging import Judged
from orchestrator.on_box import OnBox
from orchestrator.progress import Progress
from orchestrator.runs import Run
from orchestrator.settings import Settings
from orchestrator.translation.port import Port
from orchestrator.translation.request import Translation
from orchestrator.translation.unit.choice import Choice
from workers.translate.layout import lay_out
from workers.translate.passes.host import without_leftovers
from workers.translate.program import Program
from workers.translate.step import Plan
from workers.translate.translating import translate

if TYPE_CHECKING:
    from npubox.remote.site import Site

ORACLE = "the CUDA original, on the CPU"
REFERENCE, OWN_CHECK = "the fp64 reference", "the program's own check"


def unchecked(check: str, reason: str) -> Judged:
    return Judged(verdict=Verdict(not_checked=(NotChecked(check=check, reason=reason),)), cut_short=True)


@dataclass(frozen=True)
class Outcome:
    """`parts` are at the original's lines. The translation's remarks and the static gates are added to them later.

    `kernels` are those that ran, and `notes` are sentences for the report. `work` has the emulator's counts.
    """

    port: Port
    parts: tuple[Judged, ...] = ()
    compared_with: tuple[str, ...] = ()
    kernels: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    on_box: OnBox | None = None
    route: str = "translate"
    work: tuple[Record, ...] = ()

    @property
    def verdict(self) -> Verdict:
        return merge([self.port.translated.verdict, *(part.verdict for part in self.parts)])


@dataclass(frozen=True)
class Job:
    """`program` is the original, whose files are named from `root`. `scratch` lasts as long as the job."""

    run: Run
    request: Translation
    root: Path
    program: Program
    settings: Settings
    progress: Progress
    scratch: Path
    site: "Site | None" = field(default=None)
    choice: Choice = field(default_factory=Choice)

    @property
    def platform(self) -> Platform:
        return self.request.source.platform

    @property
    def name(self) -> str:
        return as_identifier(self.request.source.kernel or self.request.files[0].stem)

    @cached_property
    def toolchain(self) -> Toolchain:
        return open_toolchain(self.settings.cache, self.settings.cxx, self.progress.tell)

    @cached_property
    def box(self) -> EmulatorBox:
        settings = self.settings
        return EmulatorBox(self.platform, settings.cache, settings.cxx, settings.timeout, self.progress.tell)

    @cached_property
    def chosen(self) -> frozenset[str] | None:
        """The kernel that `--kernel` names, or those that the function of that name launches."""
        name, kernels = self.request.source.kernel, {each.name for each in self.program.kernels}
        return None if name is None else frozenset({name} if name in kernels else self.program.reach([name]) & kernels)

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def write(self, plan: Plan, program: Program | None = None, record: PortedRecord | None = None) -> Port:
        """Translate into the run's bundle. `program` is the original with files of ours added."""
        translated = translate(program or self.program, replace(plan, swaps=self.choice.swaps))
        if plan.kernels:
            translated = replace(translated, program=without_leftovers(translated.program))
        port = Port(self.run.bundle.resolve(), translated, frozenset(self.program.files))
        return port.fill(lay_out(translated.program, self.platform, self.name), record)
