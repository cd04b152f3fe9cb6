"""Launches one kernel of the original on the oracle, with arguments and data of our choosing."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from npubox.harness.harness import FOLDER as HARNESS
from npubox.harness.torch import for_cuda
from npuemu.cuda.oracle import NotBuilt, Original, build_original, run_original
from npuemu.cuda.trace import Argument, Buffer, Launch, Pointer
from opspec.dtypes import numpy_dtype
from orchestrator.translation.job import Job
from orchestrator.translation.replay import Replay, parameter_names
from orchestrator.translation.unit.sample import BLOCK, GRID, Sample, differ
from portio.atomic import write_atomically
from workers.translate.branches import included_name

_MOST_SECONDS = 120  # A wrong guess at a knob may make a kernel loop for ever.


def _argument(name: str, seen: Argument, sample: Sample, numbers: dict[str, int]) -> Argument:
    if name in sample.knobs or name in sample.reals:
        value = np.array({**sample.knobs, **sample.reals}[name])
        return replace(seen, data=value.astype(numpy_dtype(seen.dtype or "int32")).tobytes())
    named = ((each.at, name if len(seen.data) == 8 else f"{name}.{each.at}") for each in seen.pointers)
    return replace(seen, pointers=tuple(Pointer(at, numbers[tensor], 0) for at, tensor in named if tensor in numbers))


@dataclass(frozen=True)
class Player:
    """One build serves all of `launches`, and is made when it is first needed."""

    job: Job
    launches: Sequence[Launch]
    buffers: Sequence[Buffer]

    @cached_property
    def _built(self) -> tuple[Original, Path] | None:
        job, root = self.job, self.job.folder()
        job.progress.tell("trying the kernel against our matrix product and attention")
        program = Replay(job.program, self.launches, self.buffers).as_program(hides_main=True)
        for file in program.files.values():
            write_atomically(root / file.name, file.text)
        sources, include = ((root / name for name in names) for names in (program.sources, program.folders))
        included = {included_name(file, each) or "" for file in program.files.values() for each in file.directives}
        is_extension = any(name.startswith(("torch/", "ATen/", "c10/")) for name in included)
        stand_ins = for_cuda.include_folders(included, job.folder()) if is_extension else ()
        # Host code that the replay does not reach need not link.
        options = ("-ffunction-sections",), ("-Wl,--gc-sections", "-Wl,-Ttext-segment=0x10000000"), (HARNESS,)
        source = Original(root, tuple(sources), (*stand_ins, *include), dict(program.defines), *options)
        try:
            return source, build_original(source, job.toolchain, job.folder())
        except NotBuilt:
            return None

    def play(self, seen: Launch, sample: Sample) -> Sample | None:
        """Each tensor gets a buffer of its own."""
        if self._built is None:
            return None
        (source, program), job, folder = self._built, self.job, self.job.folder()
        data, cwd, log = (folder / name for name in ("data", "run", "trace"))
        for each in (data, cwd, log):
            each.mkdir()
        first = 1 + max(each.number for each in self.buffers)
        numbers = {name: number for number, name in enumerate(sample.before, first)}
        symbols = {each.number for each in self.buffers if each.symbol}
        files = {number: file for number, file in seen.before.items() if number in symbols}
        for name, number in numbers.items():
            files[number] = data / str(number)
            files[number].write_bytes(sample.before[name].tobytes())
        given = zip(parameter_names(job.program, seen), seen.arguments, strict=True)
        (x, y, z), (across, down, deep) = ([sample.knobs[axis] for axis in axes] for axes in (GRID, BLOCK))
        arguments = tuple(_argument(name, each, sample, numbers) for name, each in given)
        launch = replace(
            seen, grid=(x, y, z), block=(across, down, deep), shared=sample.shared, arguments=arguments, before=files
        )
        own = (Buffer(number, sample.before[name].nbytes) for name, number in numbers.items())
        replay = Replay(job.program, self.launches, (*self.buffers, *own))
        replay.stage([launch], cwd)
        seconds = min(job.settings.timeout, _MOST_SECONDS)
        trace = run_original(program, source, job.toolchain, job.platform, folder=log, cwd=cwd, seconds=seconds)
        results = replay.results([launch], b"".join(each.file.read_bytes() for each in trace.readbacks))
        shutil.rmtree(folder, ignore_errors=True)
        if trace.process.status or trace.verdict.outcome != "passed" or not results:
            return None
        left = {name: np.frombuffer(results[0][numbers[name]], held.dtype) for name, held in sample.before.items()}
        return replace(
            sample, after={name: now for name, now in left.items() if differ(now, sample.before[name]).any()}
        )
