"""Runs a program on its own data, each time in a fresh copy of its folder, and judges it by its own check."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from kernelsrc.findings import Finding, NotChecked, Rule, Verdict
from kernelsrc.ported import read_ported
from npubox.harness.printed import is_verdict, says_failed, says_passed, wordings
from npubox.harness.program_scripts import CHECK_SCRIPT, DATA_SCRIPT, check_command, data_command
from npuemu.build import Builder
from npuemu.emulate import LOG_FILE, failure_of, keep_output, link_entries, script_environment
from npuemu.program import Run, run_program
from portio.sandbox import Sandbox

# A program runs in this folder, inside a copy of its project, as it does where it is built by hand.
RUN_FOLDER = "build"

_BUILD_FILES = ("CMakeFiles", "CMakeCache.txt", "*.o", "*.a", "*.ninja", ".*", "cmake_install.cmake")
_ADVICE = "Give the command that makes its inputs with --before, and one that judges its outputs with --check"
_SYSTEM_FILE = re.compile(r"/(dev|etc|proc|sys|usr)/")
_MISUSED = re.compile(r"usage:|No module named|list index out of range|No such file|SyntaxError", re.IGNORECASE)


def copy_folder(source: Path, destination: Path, leave_out: Sequence[str] = ()) -> Path:
    """Links are copied and never followed, since the tree's own code may have made them."""

    def skipped(folder: str, names: list[str]) -> set[str]:
        paths = (Path(folder, name) for name in names)
        special = {path.name for path in paths if not (path.is_symlink() or path.is_file() or path.is_dir())}
        return special | shutil.ignore_patterns(*leave_out)(folder, names)

    return Path(shutil.copytree(source, destination, symlinks=True, ignore=skipped, dirs_exist_ok=True))


@dataclass(frozen=True)
class Attempt:
    """One run. `absent` are the files that it looked for in vain, and `starved` means before any result."""

    run: Run
    place: Path
    absent: tuple[str, ...]
    starved: bool

    @property
    def launched(self) -> bool:
        return any(work["launches"] for work in self.run.all("work"))

    @property
    def faults(self) -> Verdict:
        """What the emulator found. On data that was never read, it may be no fault of the kernel's."""
        verdict = self.run.verdict
        if not self.starved and not (self.absent and self.run.stopped):
            return verdict
        findings = (
            each if each.rule == Rule.UNSUPPORTED_ON_TARGET else each.model_copy(update={"severity": "warning"})
            for each in verdict.findings
        )
        return verdict.model_copy(update={"findings": tuple(findings)})


@dataclass(frozen=True)
class Bench:
    """A built program, and `place`: a copy of its project that holds it and its data."""

    builder: Builder
    name: str
    place: Path
    variables: Mapping[str, str]
    seconds: float
    arguments: tuple[str, ...] = ()

    @classmethod
    def set_up(
        cls, builder: Builder, project: Path, program: Path, variables: Mapping[str, str], seconds: float
    ) -> "Bench":
        place = Path(tempfile.mkdtemp(prefix="bench-", dir=builder.folder.parent))
        if program.resolve().is_relative_to(builder.folder.parent.resolve()):
            copy_folder(program.parent, place / RUN_FOLDER, _BUILD_FILES)
        (place / RUN_FOLDER).mkdir(exist_ok=True)
        if not project.is_symlink():
            copy_folder(project, place, (RUN_FOLDER,))
        link_entries(place, place / RUN_FOLDER, relative=True)
        return cls(builder, program.name, place, variables, seconds)

    def make_data(self, before: str | None) -> NotChecked | None:
        command = ["/bin/sh", "-c", before] if before else data_command(self.place, self.variables)
        if not command or not (failure := failure_of(self._run(command, self.place))):
            return None
        if before:
            return NotChecked(check="emulation", reason=f"the --before command {failure}")
        advice = "Give the command that makes the program's inputs with --before"
        return NotChecked(check="emulation", reason=f"{DATA_SCRIPT} {failure}. {advice}")

    def fresh_place(self) -> Path:
        return copy_folder(self.place, Path(tempfile.mkdtemp(prefix="run-", dir=self.place.parent)))

    def attempt(self, *, spoiled: bool = False, **settings: str) -> Attempt:
        """With `spoiled`, the program reads back nonsense in place of its kernels' results."""
        place = self.fresh_place()
        folder = place / RUN_FOLDER
        settings |= ported.environment(self.arguments) if (ported := read_ported(self.place)) else {}
        command: list[str | Path] = [folder / self.name, *self.arguments]
        run = self._run(command, place, NPUEMU_SURVEY="spoiled" if spoiled else "plain", **settings)
        keep_output(run, folder / LOG_FILE)
        readback = next((at for at, record in enumerate(run.records) if record.get("does") == "read"), len(run.records))
        absent = {
            record["path"]: at < readback
            for at, record in reversed(list(enumerate(run.records)))
            if record["kind"] == "absent"
            and not _SYSTEM_FILE.match(record["path"])
            and not os.path.lexists(folder / record["path"])
        }
        return Attempt(run, place, tuple(reversed(absent)), any(absent.values()))

    def check(self, attempt: Attempt, check: str | None) -> Run | None:
        inferred = None if check else check_command(self.place, attempt.place / RUN_FOLDER, self.variables)
        command = ["/bin/sh", "-c", check] if check else inferred
        return self._run(command, attempt.place) if command else None

    def _run(self, command: Sequence[str | Path], place: Path, **settings: str) -> Run:
        builder = self.builder
        return run_program(
            command,
            builder.toolchain,
            builder.platform,
            builder.tree,
            cwd=place / RUN_FOLDER,
            seconds=self.seconds,
            env=script_environment(builder.toolchain, confined=True) | settings,
            sandbox=Sandbox(readable=(builder.folder, builder.tree.root), writable=(place,)),
        )


def missing_data(attempt: Attempt, advice: str = _ADVICE) -> NotChecked:
    folder = attempt.place / RUN_FOLDER
    named = ", ".join(os.path.relpath(folder / path, folder) for path in attempt.absent[:4])
    return NotChecked(check="emulation", reason=f"the program did not find {named}. {advice}")


def no_launch(attempt: Attempt) -> NotChecked:
    how = "".join(f". It {failure}" for failure in [failure_of(attempt.run)] if failure)
    return NotChecked(check="emulation", reason=f"the program ended without launching a kernel{how}")


def judge_own_check(bench: Bench, attempt: Attempt, check: str | None, passed: Attempt | None = None) -> Verdict:
    """What the program and its check make of its results, and whether they could have failed.

    `passed` is a run on the same data that is known to be right, if there is one.
    """
    if attempt.run.stopped:
        return _unchecked(missing_data(attempt)) if attempt.absent else Verdict()
    if not attempt.launched:
        return _unchecked(missing_data(attempt) if attempt.absent else no_launch(attempt))
    if failure := failure_of(attempt.run):
        return _unchecked(missing_data(attempt)) if attempt.absent else _wrong(f"the program {failure}")
    checked = bench.check(attempt, check)
    if checked and (failure := failure_of(checked)):
        if attempt.absent:
            return _unchecked(missing_data(attempt))
        if check or not (checked.process.timed_out or _MISUSED.search(checked.process.output)):
            return _wrong(f"{'the --check command' if check else CHECK_SCRIPT} {failure}")
        advice = "Give the command that judges the program's outputs with --check"
        return _unchecked(NotChecked(check="results", reason=f"{CHECK_SCRIPT} {failure}. {advice}"))
    if attempt.faults.outcome == "blocked":
        return Verdict()
    return _against_spoiled(bench, attempt, checked, check, passed)


def _against_spoiled(
    bench: Bench, attempt: Attempt, checked: Run | None, check: str | None, passed: Attempt | None
) -> Verdict:
    """Many programs exit with 0 whatever they find. What one says of nonsense shows how it tells of a failure."""
    spoiled = bench.attempt(spoiled=True)
    rechecked = None if failure_of(spoiled.run) else bench.check(spoiled, check)
    real, nonsense = _said(attempt.run, checked), _said(spoiled.run, rechecked)
    complaints = [line for line in nonsense if says_failed(line)]
    approves = any(says_passed(line) for line in real.keys() - nonsense.keys())
    if passed:
        # Wrong results may be told of in other words than nonsense is, and a card's runtime prints lines of its own.
        right = _said(passed.run, bench.check(passed, check))
        approvals = [line for line in right.keys() - nonsense.keys() if says_passed(line)]
        approves = any(line in real for line in approvals)
        complaints += [line for line in real if says_failed(line) and line not in right]
        if approvals and not approves and not any(line in real for line in complaints):
            reason = f"the program did not say `{right[min(approvals)]}`, as it does on the emulator"
            return _unchecked(NotChecked(check="results", reason=reason))
    standing = (line for line in reversed(complaints) if line in real and (is_verdict(line) or not approves))
    if same := next(standing, None):
        return (
            _unchecked(missing_data(attempt)) if attempt.absent else _wrong(f"the program's check says: {real[same]}")
        )
    if attempt.starved:
        return _unchecked(missing_data(attempt))
    fails = failure_of(spoiled.run) or (rechecked and failure_of(rechecked))
    if fails or approves or any(line not in real for line in complaints):
        return Verdict()
    reason = (
        "nothing judges the program's results: it ends in the same way when they are replaced by nonsense."
        " Give --reference and --cases, or a --check command"
    )
    return _unchecked(NotChecked(check="results", reason=reason))


def _said(*runs: Run | None) -> dict[str, str]:
    return wordings("\n".join(run.process.output for run in runs if run))


def _unchecked(gap: NotChecked) -> Verdict:
    return Verdict(not_checked=(gap,))


def _wrong(message: str) -> Verdict:
    return Verdict(findings=(Finding(rule=Rule.PRECISION, message=message),))
