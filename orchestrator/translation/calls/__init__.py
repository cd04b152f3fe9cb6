"""CUDA source with no `main`: a kernel with its launcher, or a torch extension. Each is called on cases."""

from orchestrator.translation.calls import extension, launching
from orchestrator.translation.job import Job, Outcome
from workers.translate.passes.binding import uses_torch


def judge(job: Job) -> Outcome:
    """Raises Unavailable if the source cannot be called."""
    return extension.judge(job) if uses_torch(job.program) else launching.judge(job)
