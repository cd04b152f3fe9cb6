"""Builds a ported program on the emulator, runs it, and reads what it left."""

from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from pathlib import Path

from kernelsrc.bundle import Bundle
from kernelsrc.findings import Verdict
from npubox.emulator import without_the_time_limit
from npubox.harness.program_build import build_programs
from npubox.harness.program_run import RUN_FOLDER, Attempt, Bench, copy_folder
from npuemu.cuda.trace import Trace
from orchestrator.translation.job import Job

_SAVED = ".readbacks"


def set_up(job: Job, bundle: Bundle, data: Path) -> Bench:
    """The program, among a copy of the files in `data`. Raises BuildFailed."""
    job.progress.tell("building the port")
    builder = job.box.workshop(bundle, job.folder())
    programs = build_programs(bundle, builder)
    bench = Bench.set_up(builder, builder.tree.root, programs.paths[0], programs.variables, job.settings.timeout)
    for link in (bench.place / RUN_FOLDER / entry.name for entry in data.iterdir()):
        link.unlink() if link.is_symlink() else None
    copy_folder(data, bench.place / RUN_FOLDER)
    (bench.place / RUN_FOLDER / _SAVED).mkdir()
    return bench


@dataclass(frozen=True)
class Emulated:
    bench: Bench
    attempt: Attempt

    @classmethod
    def run(cls, bench: Bench, arguments: tuple[str, ...] = ()) -> "Emulated":
        bench = replace(bench, arguments=arguments)
        return cls(bench, bench.attempt(NPUEMU_READBACKS=_SAVED))

    @property
    def faults(self) -> Verdict:
        run = self.attempt.run
        return without_the_time_limit(run) if run.process.timed_out else self.attempt.faults

    def _saved(self, name: str) -> bytes | None:
        file = self.attempt.place / RUN_FOLDER / _SAVED / name
        return file.read_bytes() if file.is_file() and not file.is_symlink() else None

    def read_back(self) -> bytes:
        return self._saved("read") or b""

    def finals(self, original: Trace) -> dict[int, bytes]:
        """By the original's buffers. Either side may allocate some that the other lacks, so sizes pair them."""
        theirs = [buffer for buffer in original.buffers if not buffer.symbol and buffer.size]
        ours = [int(size) for size in (self._saved("sizes") or b"").split() if size.isdigit()]
        blocks = SequenceMatcher(None, [each.size for each in theirs], ours, autojunk=False).get_matching_blocks()
        pairs = ((theirs[one + at].number, other + at) for one, other, count in blocks for at in range(count))
        return {number: data for number, ours in pairs if (data := self._saved(str(ours))) is not None}
