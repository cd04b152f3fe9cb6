"""The static part of a review, spread over the machine's cores."""

import multiprocessing
import signal
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from kernelsrc.findings import NotChecked, Verdict, merge
from kernelsrc.parsed import parse_bundle
from orchestrator.judging import Judged, inspect_source
from orchestrator.progress import Progress
from orchestrator.review.subjects import Subject
from portio.errors import KILLED, Unavailable

# What the forked workers read, so that a tree's caches are not pickled for each operator.
_inherited: list[Callable[[], object]] = []
Done = TypeVar("Done")


def read_one(subject: Subject) -> Judged:
    judged = inspect_source(subject.static_task, subject.bundle)
    parsed = parse_bundle(subject.bundle, subject.review.platform.npu_arch)
    if parsed.failures or any(function.on_device for unit in parsed.units for function in unit.functions):
        return judged
    gap = NotChecked(check="kernel", reason=f"there is no AscendC kernel for {subject.review.platform.target} here")
    return Judged(
        verdict=merge([judged.verdict, Verdict(not_checked=(gap,))]),
        gates={name: "unchecked" if outcome == "passed" else outcome for name, outcome in judged.gates.items()},
    )


def _do_inherited(index: int) -> Any:
    return _inherited[index]()


def _bytes(subject: Subject) -> int:
    return sum(Path(subject.bundle.root, file).stat().st_size for file in subject.bundle.files)


def read_all(subjects: Sequence[Subject], jobs: int, progress: Progress) -> list[Judged]:
    return each_operator(read_one, subjects, jobs, progress)


def each_operator(
    work: Callable[[Subject], Done], subjects: Sequence[Subject], jobs: int, progress: Progress
) -> list[Done]:
    if min(jobs, len(subjects)) <= 1:
        return [work(subject) for subject in subjects]
    _inherited[:] = [partial(work, subject) for subject in subjects]
    largest_first = sorted(range(len(subjects)), key=lambda index: -_bytes(subjects[index]))
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(min(jobs, len(subjects)), context, signal.signal, (signal.SIGINT, signal.SIG_DFL))
    try:
        futures = {index: pool.submit(_do_inherited, index) for index in largest_first}
        for count, _ in enumerate(as_completed(futures.values()), 1):
            progress.tell(f"{count} of {len(subjects)} operators")
        return [futures[index].result() for index in range(len(subjects))]
    except BrokenProcessPool as error:
        raise Unavailable("static review", f"a worker {KILLED}. Try --jobs 1") from error
    finally:
        for worker in multiprocessing.active_children():
            worker.kill()
        pool.shutdown(cancel_futures=True)
        _inherited.clear()
