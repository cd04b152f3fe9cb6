"""Runs of the original that serve the choice of a unit."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from npuemu.cuda.trace import Trace
from orchestrator.translation.job import Job
from portio.atomic import write_atomically


def plain_results(job: Job, trace: Trace) -> dict[int, dict[int, Path]]:
    """For each captured launch that `job` hands to the cube, what our family's plain computation leaves."""
    folder, files = job.folder(), dict[int, dict[int, Path]]()
    for launch in trace.launches:
        for number, data in job.choice.plain(launch).items():
            files[launch.number] = {number: folder / str(launch.number)}
            write_atomically(folder / str(launch.number), data)
    return files


@dataclass(frozen=True)
class Watch:
    """The launches of `kernels` are captured, and kept in `traces`."""

    job: Job
    kernels: frozenset[str] = frozenset()
    traces: list[Trace] = field(default_factory=list)

    def run(self, run: Callable[..., Trace], varied: bool) -> Trace:
        """`run` takes whether to vary, and the oracle's options. The cube's variation is the plain computation."""
        if varied and (handed := {swap.kernel for swap in self.job.choice.swaps}):
            results = plain_results(self.job, run(False, capture=handed))
            return run(not results, results=results)
        trace = run(varied, capture=self.kernels)
        self.traces.extend([trace] * bool(self.kernels))
        return trace
