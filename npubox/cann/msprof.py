"""Times a case's kernels on the card, with CANN's profiler.

Plain `msprof` lists every launch in order, so a call of several kernels is timed as it really runs. `msprof op` would
replay each kernel alone.
"""

import csv
import io
import math
import shlex
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from kb.platform import profiles
from kernelsrc.findings import NotChecked, Verdict
from npubox.cann.errors import read_run_failure
from npubox.harness.harness import CALLING, RETURNED, is_inside_a_call
from npubox.job import BUILD, PROGRAM, PROJECT, Ended, Job, Workshop
from portio.errors import Unavailable
from portio.text import decode

CHECK = "speed"
WARM_UPS, ROUNDS = 5, 20
OPTIONS = ("--task-time=on", "--ai-core=on", "--aic-mode=task-based", "--aic-metrics=PipeUtilization")

# Each pipe's column holds the share of its core's cycles in which it was busy.
PIPES = {
    "cube MAC": "aic_mac_ratio",
    "cube MTE1": "aic_mte1_ratio",
    "cube MTE2": "aic_mte2_ratio",
    "cube Fixpipe": "aic_fixpipe_ratio",
    "cube scalar": "aic_scalar_ratio",
    "vector VEC": "aiv_vec_ratio",
    "vector MTE2": "aiv_mte2_ratio",
    "vector MTE3": "aiv_mte3_ratio",
    "vector scalar": "aiv_scalar_ratio",
}
_NAME, _START, _DURATION = "Op Name", "Task Start Time(us)", "Task Duration(us)"
_SUMMARIES, _RECEIPT = "port-msprof", "timed"


class FailedWhenRepeated(Exception):
    """Only timing calls an operator many times in one process, so a flag that it leaves set may show only here."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__()
        self.verdict = verdict


@dataclass(frozen=True)
class Launch:
    """`pipes` lacks those that msprof did not count, and those of a kind of core that the kernel does not use."""

    kernel: str
    start_us: float
    us: float
    pipes: dict[str, float]


@dataclass(frozen=True)
class Measured:
    """`rounds` has each timed call's launches. `flushed_bytes` is 0 where there is no L2 to flush.

    `command` is what a person would type in the case's folder, where `case.sh` is a script that runs `program`.
    """

    rounds: tuple[tuple[Launch, ...], ...]
    warm_ups: int
    flushed_bytes: int
    command: str
    program: str


def measure(workshop: Workshop, job: Job, warm_ups: int = WARM_UPS, rounds: int = ROUNDS) -> Measured:
    """The job's program keeps to `harness/case.h`. No output comes back. Raises Unavailable or FailedWhenRepeated."""
    calls, folder = warm_ups + rounds, job.folder / job.cwd
    # Which chip the box has does not matter, if the buffers would fill the largest.
    flushed = max(soc.l2_bytes or 0 for profile in profiles() for soc in profile.socs.values())
    (folder / _RECEIPT).unlink(missing_ok=True)
    variables = {**job.variables, "PORT_TIMED": f"{calls} {flushed}"}
    ended = _profile(workshop, replace(job, variables=variables))
    flushes = _flushes(ended, folder / _RECEIPT, calls)
    settings = [f"{name}={shlex.quote(_shown(value, job))}" for name, value in variables.items()]
    return Measured(
        rounds=in_calls(_launches(job, ended), calls)[warm_ups:],
        warm_ups=warm_ups,
        flushed_bytes=flushed if flushes == calls else 0,
        command=" ".join([*settings, "msprof", "--output=profile", *OPTIONS, "./case.sh"]),
        program=shlex.join(_shown(word, job) for word in job.command),
    )


def measure_program(workshop: Workshop, job: Job) -> Measured:
    """One run of a program that has its own `main`, as one round. Raises Unavailable."""
    ended = _profile(workshop, job)
    if ended.timed_out or ended.status:
        how = "did not end in the time limit" if ended.timed_out else f"failed with status {ended.status}"
        raise Unavailable(CHECK, f"the program under msprof {how}. {_last_words(ended)}")
    if error := read_run_failure(ended.output, 0):
        raise Unavailable(CHECK, f"the program failed under msprof: {error.message}")
    command = " ".join(["msprof", "--output=profile", *OPTIONS, "./PROGRAM"])
    return Measured(in_calls(_launches(job, ended), 1), warm_ups=0, flushed_bytes=0, command=command, program="")


def _profile(workshop: Workshop, job: Job) -> Ended:
    shutil.rmtree(job.folder / job.cwd / _SUMMARIES, ignore_errors=True)
    script = (Path(__file__).parent / "msprof.sh").read_text("utf-8")
    command = ("bash", "-c", script, "msprof.sh", _SUMMARIES, *OPTIONS, "--", *job.command)
    return workshop.run(replace(job, command=command, wanted=(f"*{_SUMMARIES}/*.csv", _RECEIPT, f"*/{_RECEIPT}")))


def _launches(job: Job, ended: Ended) -> list[Launch]:
    tables = [decode(file.read_bytes()) for file in (job.folder / job.cwd / _SUMMARIES).glob("*.csv")]
    if not tables:
        hint = "It needs Python 3.7.5 or later on the box to write one"
        raise Unavailable(CHECK, f"msprof wrote no table of kernels. {hint}. {_last_words(ended)}")
    return read_summaries(tables)


def read_summaries(tables: Iterable[str]) -> list[Launch]:
    """The launches in the parts of an op_summary table, in the order in which they began."""
    launches: list[Launch] = []
    for table in tables:
        try:
            rows = list(csv.DictReader(io.StringIO(table.lstrip("\ufeff\r\n")), skipinitialspace=True))
        except csv.Error as error:
            raise Unavailable(CHECK, f"msprof's table of kernels cannot be read: {error}") from error
        launches += map(_launch, rows)
    return sorted(launches, key=lambda launch: launch.start_us)


def in_calls(launches: list[Launch], calls: int) -> tuple[tuple[Launch, ...], ...]:
    """The table does not say where a call ends. A launch that is lost must not make a call look faster."""
    each, left = divmod(len(launches), calls)
    if not launches:
        raise Unavailable(CHECK, "msprof saw no kernel run")
    groups = tuple(tuple(launches[index * each : (index + 1) * each]) for index in range(calls))
    if left or len({tuple(sorted(launch.kernel for launch in group)) for group in groups}) > 1:
        raise Unavailable(
            CHECK, f"msprof lists {len(launches)} launches for {calls} calls, and not the same kernels for each call"
        )
    return groups


def _launch(row: dict[str, str | None]) -> Launch:
    start, us = _number(row.get(_START)), _number(row.get(_DURATION))
    if start is None or not us or not row.get(_NAME) or None in row.values():
        shown = ", ".join(f"{column} is {row.get(column)!r}" for column in (_NAME, _START, _DURATION))
        raise Unavailable(CHECK, f"a row of msprof's table is cut short, or has no time: {shown}")
    shares = {pipe: share for pipe, column in PIPES.items() if (share := _number(row.get(column))) is not None}
    used = {pipe.split()[0] for pipe, share in shares.items() if share}
    pipes = {pipe: share for pipe, share in shares.items() if pipe.split()[0] in used}
    return Launch((row[_NAME] or "").strip(), start, us, pipes)


def _number(cell: str | None) -> float | None:
    """A figure that was not collected is N/A."""
    try:
        value = float(cell or "")
    except ValueError:
        return None
    return value if math.isfinite(value) and value >= 0 else None


def _flushes(ended: Ended, receipt: Path, calls: int) -> int:
    """Raises unless both msprof and the program got to their ends."""
    if "port: no msprof" in ended.output:
        raise Unavailable(CHECK, "the box has no msprof. It comes with CANN's toolkit, in tools/profiler/bin")
    counts = receipt.read_bytes().split() if receipt.is_file() else []
    error = None if counts else read_run_failure(ended.output, ended.status or 1)
    if error and error.finding:
        raise FailedWhenRepeated(Verdict(findings=(error.finding,)))
    if error:
        raise Unavailable(CHECK, f"the case failed under msprof: {error.message}")
    if not counts and is_inside_a_call(ended.output):
        how = "hung" if ended.timed_out else "ended the program"
        reason = f"one of {calls} calls in a row {how} under msprof. If msprof is at fault, set `timed_cases = 0`"
        raise FailedWhenRepeated(Verdict(not_checked=(NotChecked(check="repeated calls", reason=reason),)))
    if ended.timed_out:
        raise Unavailable(CHECK, f"{calls} calls under msprof did not end in the time limit")
    if ended.status:
        raise Unavailable(CHECK, f"msprof failed with status {ended.status}. {_last_words(ended)}")
    if len(counts) != 2 or counts[0] != b"%d" % calls or not counts[1].isdigit():
        raise Unavailable(CHECK, f"the case did not finish its {calls} calls under msprof. {_last_words(ended)}")
    return int(counts[1])


def _last_words(ended: Ended) -> str:
    rows = [row for row in ended.output.splitlines() if not row.startswith((CALLING, RETURNED))]
    return "It printed: " + (" ".join(" ".join(rows).split())[-400:] or "nothing")


def _shown(word: str, job: Job) -> str:
    for mark, path in {PROGRAM: f"build/{job.project.program}", BUILD: "build", PROJECT: "project"}.items():
        word = word.replace(mark, path)
    return word
