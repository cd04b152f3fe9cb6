"""The speed of `port review --static` on the tree that PORT_BENCH_TREE names, or else on the tests' corpus."""

import os
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Row, time_port
from kernelsrc.tree import is_cpp
from orchestrator.review.asking import ask
from orchestrator.review.subjects import find_subjects

_ANY_VERDICT = (0, 1, 3)


def _seconds(path: Path, runs: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        timed = [time_port(Path(folder), "review", str(path), "--static", statuses=_ANY_VERDICT) for _ in range(runs)]
    return statistics.median(each.seconds for each in timed)


def measure() -> Iterator[Row]:
    tree = Path(os.environ.get("PORT_BENCH_TREE") or Path(__file__).parents[1] / "tests" / "corpus").resolve()
    subjects = find_subjects(ask(tree, {}, static=True)[0])
    # A header that several operators share counts once.
    files = {
        each.locate(file) for each in subjects for file in each.bundle.files if is_cpp(file) or file.endswith(".py")
    }
    lines, seconds = sum(file.read_bytes().count(b"\n") for file in files), _seconds(tree, 3)
    what = f"static review of {len(subjects)} operators, {lines:,} lines in {seconds:.1f} s"
    yield what, f"{lines / seconds:,.0f} lines/s", "50,000 lines/s"
    times = sorted((_seconds(subject.folder, 1), subject.folder.name) for subject in subjects)
    yield "one operator, the median", f"{statistics.median(seconds for seconds, _ in times):.2f} s", "2 s"
    yield f"one operator, the slowest ({times[-1][1]})", f"{times[-1][0]:.2f} s", "2 s"
