"""Runs the user's CUDA program on the oracle, and finds the arguments with which it launches each kernel."""

import re
import shutil
import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from kernelsrc.tree import is_cpp
from npubox.harness.program_run import copy_folder
from npuemu.cuda.oracle import Original, build_original, run_original
from npuemu.cuda.trace import Trace
from npuemu.emulate import script_environment
from orchestrator.translation.job import Job
from orchestrator.translation.unit.watching import plain_results
from portio.errors import Unavailable
from portio.process import run_child

Arguments = tuple[str, ...]

_MOST_TRIES, _MOST_DATA_FILES, _MOST_DATA_BYTES = 40, 2000, 1 << 30
_CHOICE = re.compile(r"\bcase\s+(\d+)\s*:|==\s*(\d+)\b(?!\.)")
_WORD_CHOICE = re.compile(r'(?:\bstrcmp\s*\([^;{"]*|==\s*)"')
_OPENS_FILES = r"\b(fopen|ifstream|fstream|open)\b"


def read_back(trace: Trace) -> bytes:
    return b"".join(each.file.read_bytes() for each in trace.readbacks)


def kernels_of(trace: Trace) -> tuple[str, ...]:
    return tuple(dict.fromkeys(launch.kernel for launch in trace.launches))


@dataclass(frozen=True)
class OriginalProgram:
    """Building it raises NotBuilt."""

    job: Job

    @cached_property
    def source(self) -> Original:
        job = self.job
        include = tuple(job.root / folder for folder in job.program.folders)
        return Original(job.root, job.request.files, include, job.request.source.defines)

    @cached_property
    def _built(self) -> Path:
        self.job.progress.tell("building the original")
        return build_original(self.source, self.job.toolchain, self.job.folder())

    @cached_property
    def _contracted(self) -> Path:
        return build_original(self.source, self.job.toolchain, self.job.folder(), contracted=True)

    @cached_property
    def data(self) -> Path:
        """The files that the program starts among: those beside its source, and what `--before` makes."""
        job, folder, asked = self.job, self.job.folder(), self.job.request.source
        if asked.before or asked.check or any(job.program.find(_OPENS_FILES)):
            near = [path for pattern in ("*", "*/*") for path in asked.base.glob(pattern) if path.is_file()]
            files = [path for path in near if not is_cpp(path.name) and not path.is_symlink()]
            files = [path for path in files if "/." not in f"/{path.relative_to(asked.base)}"][:_MOST_DATA_FILES]
            room = _MOST_DATA_BYTES
            for path in sorted(files, key=lambda path: path.stat().st_size):
                if (room := room - path.stat().st_size) >= 0:
                    (copy := folder / path.relative_to(asked.base)).parent.mkdir(exist_ok=True)
                    shutil.copy(path, copy)
        if asked.before and (failure := self.shell(asked.before, folder)):
            raise Unavailable("emulation", f"the --before command {failure}")
        return folder

    def shell(self, command: str, folder: Path) -> str | None:
        """How one of the user's commands failed, if it did."""
        toolchain = self.job.toolchain
        ended = run_child(
            ["/bin/sh", "-c", command],
            cwd=folder,
            env=script_environment(toolchain, confined=True),
            seconds=self.job.settings.timeout,
            sandbox=toolchain.confine((), (folder,)),
        )
        return f"exited with status {ended.status}" if ended.status else None

    def run(self, arguments: Arguments, *, varied: bool = False, cwd: Path | None = None, **options: Any) -> Trace:
        """`varied` takes another legal schedule, and fuses multiply-adds as nvcc does."""
        job = self.job
        return run_original(
            self._contracted if varied else self._built,
            self.source,
            job.toolchain,
            job.platform,
            folder=job.folder(),
            cwd=copy_folder(self.data, cwd or job.folder()),
            arguments=arguments,
            seconds=job.settings.timeout,
            reverse=varied,
            **options,
        )

    def again(self, job: Job, arguments: Arguments, first: Trace) -> Trace:
        """A run with other legal roundings. Where `job` hands a launch to the cube, the plain computation stands in."""
        results = plain_results(job, first)
        return self.run(arguments, varied=not results, results=results)

    def draws_new_data(self, arguments: Arguments, first: Trace) -> bool:
        """As a program does that seeds its numbers from the clock."""
        time.sleep(1 - time.time() % 1)
        return read_back(self.run(arguments)) != read_back(first)

    def _candidates(self) -> list[Arguments]:
        """None, and each number or word that host code chooses by."""
        program, given = self.job.program, self.job.request.arguments
        mains = [each for each in program.functions if each.name == "main" and each.body]
        if given or not any(each.parameters.named_child_count > 1 for each in mains):
            return [given]
        words = []
        for function in (each for each in program.functions if each.space == "host" and each.body):
            file, span = function.file, (function.start, function.end)
            if function.name == "main" or not program.reach([function.name]).isdisjoint(self._kernels):
                words += [found[1] or found[2] for found in _CHOICE.finditer(program.live(file), *span)]
                starts = (found.end() for found in _WORD_CHOICE.finditer(program.live(file), *span))
                words += [file.text[start : file.code.index('"', start)] for start in starts]
        return [(), *((word,) for word in list(dict.fromkeys(words))[:_MOST_TRIES])]

    @cached_property
    def _kernels(self) -> frozenset[str]:
        return frozenset(each.name for each in self.job.program.kernels)

    def runs(self, wanted: Collection[str]) -> Iterator[tuple[Arguments, Trace]]:
        """Whole runs that between them launch as many of `wanted` as they can. There is at least one."""
        numbers = {number for name in wanted for number in re.findall(r"\d+", name)} if self.job.chosen else set()
        pending = sorted(self._candidates(), key=lambda arguments: numbers.isdisjoint(arguments))
        left, first, found = set(wanted), None, False
        # A quick look ends at the first copy to the host, so a kernel that comes later needs a whole run.
        for is_quick in (True, False) if len(pending) > 1 else (False,):
            for arguments in list(pending):
                if not left or (not is_quick and found and not self.job.chosen):
                    break
                self.job.progress.tell(f"running the original{''.join(f' with {each}' for each in arguments)}")
                if is_quick and left.isdisjoint(kernels_of(self.run(arguments, dry=True))):
                    continue
                pending.remove(arguments)
                trace = self.run(arguments, capture=left)
                first = first or (arguments, trace)
                if not left.isdisjoint(kernels_of(trace)):
                    left, found = left - set(kernels_of(trace)), True
                    yield arguments, trace
        if first and not found:
            yield first


def shared_bytes(traces: Collection[Trace]) -> Mapping[str, int]:
    most: dict[str, int] = {}
    for launch in (launch for trace in traces for launch in trace.launches):
        most[launch.kernel] = max(most.get(launch.kernel, 0), launch.shared + launch.static_shared)
    return most
