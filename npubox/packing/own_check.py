"""Runs a program with its own `main` on a box. Its data is made here, and its results are judged here."""

import os
import posixpath
import re
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from kernelsrc.bundle import Bundle
from kernelsrc.findings import NotChecked, Verdict, merge
from kernelsrc.tree import SourceTree, is_cpp
from npubox.emulator import EmulatorBox
from npubox.harness.compilation import Compilation
from npubox.harness.harness import PROGRAM as RUNNER
from npubox.harness.program import of_program
from npubox.harness.program_build import Programs, build_programs
from npubox.harness.program_run import RUN_FOLDER, Attempt, Bench, judge_own_check
from npubox.job import PROGRAM, Job, Project, Workshop
from npubox.packing.project import (
    FOLDER,
    SOURCE,
    as_simt,
    code_of,
    files_of,
    render,
    shipped_folders,
    with_build_files,
    wrap,
)
from npubox.remote.outcome import judge_ending
from npuemu.build import Builder, BuildFailed
from npuemu.emulate import LOG_FILE, keep_output
from npuemu.places import TREE_ALIAS
from portio.atomic import write_atomically
from portio.process import Finished

_HEADERS, _STARTER = "port_headers.cmake", "in_place.sh"
# A job's folder travels as its files, so an empty one needs a file.
_KEEPER = ".port-keep"
_DATA = (".bin", ".npy", ".npz", ".pt", ".pth", ".raw", ".dat")
_STARTS_PROGRAMS = re.compile(r"(?<![\w.>])(system|popen|exec[lv]p?e?|posix_spawnp?)\s*\(")
_LACKS_TOOL = re.compile(r".*(No module named|python[\d.]*\W+(command )?(not found|No such file)).*")


def run_own_check(
    emulator: EmulatorBox,
    workshop: Workshop,
    bundle: Bundle,
    before: str | None,
    check: str | None,
    program: str | None,
) -> Verdict:
    """The emulator must have passed the same. Raises Unavailable when the box has been given up."""
    with tempfile.TemporaryDirectory(prefix="port-", ignore_cleanup_errors=True) as scratch:
        builder = emulator.workshop(bundle, Path(scratch).resolve())
        try:
            programs = build_programs(bundle, builder, program)
        except BuildFailed as failure:
            return failure.verdict
        verdicts = [Verdict(not_checked=programs.gaps)]
        for path in programs.paths:
            folder = builder.tree.root / bundle.layout.folder
            bench = Bench.set_up(builder, folder, path, programs.variables, emulator.seconds)
            try:
                gap = bench.make_data(before)
                verdict = Verdict(not_checked=(gap,)) if gap else _run(workshop, bundle, programs, path, bench, check)
            except BuildFailed as failure:
                verdict = failure.verdict
            verdicts.append(of_program(verdict, path.stem) if len(programs.paths) > 1 else verdict)
        return merge(verdicts)


def _run(
    workshop: Workshop, bundle: Bundle, programs: Programs, path: Path, bench: Bench, check: str | None
) -> Verdict:
    # The data is new, so the emulator goes first again. That also shows what the program opens and launches.
    local = bench.attempt(NPUEMU_RECORDING=os.devnull)
    if local.run.stopped or local.faults.outcome != "passed":
        return merge([local.faults, judge_own_check(bench, local, check)])
    job = job_of(bundle, programs, path, bench, local)
    return run_there(workshop, job, bundle, bench, local, lambda there: judge_own_check(bench, there, check, local))


def _starts_others(bundle: Bundle) -> bool:
    tree = SourceTree(bundle.root)
    return any(_STARTS_PROGRAMS.search(tree.code(str(bundle.root / name))) for name in filter(is_cpp, bundle.files))


def job_of(bundle: Bundle, programs: Programs, path: Path, bench: Bench, local: Attempt) -> Job:
    """`local` is a run on the emulator, with a recording."""
    opened = {Path(os.path.normpath(local.place / RUN_FOLDER / each["path"])) for each in local.run.all("found")}
    folder = Path(tempfile.mkdtemp(prefix="job-", dir=bench.place.parent))
    used = {file.relative_to(local.place) for file in opened if file.is_relative_to(local.place)}
    _lay_out(bench, folder, None if _starts_others(bundle) else used)
    if path in programs.targets:
        project = _own_project(bundle, bench.builder, programs, path, opened)
    else:
        project = _generated_project(bundle, programs.parts[path], local)
    command = ("bash", "-c", (FOLDER / _STARTER).read_text("utf-8"), _STARTER, PROGRAM, bench.name, *bench.arguments)
    return Job(project, folder, command, cwd=RUN_FOLDER)


def run_there(
    workshop: Workshop, job: Job, bundle: Bundle, bench: Bench, local: Attempt, judge: Callable[[Attempt], Verdict]
) -> Verdict:
    folder = job.folder
    sent = {file: _stamp(file) for file in folder.rglob("*") if file.is_file()}
    ended = workshop.run(job)
    if (ended.status or ended.timed_out) and (ending := judge_ending(ended, marks_its_call=False)).findings:
        return ending
    if _starts_others(bundle) and (lack := _LACKS_TOOL.search(ended.output)):
        reason = f"the program starts a script that the box cannot run: {lack[0].strip()[:300]}"
        return Verdict(not_checked=(NotChecked(check="box", reason=reason),))
    place = bench.fresh_place()
    for file in folder.rglob("*"):
        target = (place / file.relative_to(folder)).resolve()
        if file.is_file() and sent.get(file) != _stamp(file) and target.is_relative_to(place):
            write_atomically(target, file.read_bytes())
    run = replace(local.run, process=Finished(ended.status, ended.output, ended.timed_out), verdict=Verdict())
    keep_output(run, place / RUN_FOLDER / LOG_FILE)
    verdict = judge(Attempt(run, place, (), False))
    # A program may print the runtime's error and go on. That says more than its wrong results do.
    if verdict.outcome != "passed" and (ending := judge_ending(ended, marks_its_call=False)).findings:
        return ending
    return verdict


def _stamp(file: Path) -> tuple[int, int, int]:
    status = file.stat()
    return status.st_ino, status.st_mtime_ns, status.st_size


def _is_built(file: Path) -> bool:
    with file.open("rb") as content:
        return content.read(4) == b"\x7fELF"


def _lay_out(bench: Bench, folder: Path, used: set[Path] | None) -> None:
    """Every folder, with links followed. Of the files, `input/` and those in `used` go, or all if that is None."""

    def copy(inside: Path, around: tuple[Path, ...]) -> None:
        real = (bench.place / inside).resolve()
        if not real.is_relative_to(bench.place) or real in around:
            return
        if real.is_dir():
            (folder / inside).mkdir(exist_ok=True)
            for entry in real.iterdir():
                copy(inside / entry.name, (*around, real))
            if not any((folder / inside).iterdir()):
                (folder / inside / _KEEPER).touch()
        elif real.is_file() and not _is_built(real):
            is_input = "input" in inside.parts[:2] and "golden" not in inside.name.lower()
            if used is None or inside in used or is_input:
                shutil.copy(real, folder / inside)

    copy(Path(), ())


def _generated_project(bundle: Bundle, parts: tuple[Compilation, ...], local: Attempt) -> Project:
    simt = {step["unit"] for step in local.run.all("recorded") if step.get("is_simt")}
    units = (wrap(as_simt(part) if f"{TREE_ALIAS}/{part.file}" in simt else part) for part in parts)
    return Project(with_build_files(code_of(bundle), units, "project.cmake.j2"), target=RUNNER, program=RUNNER)


def _own_project(bundle: Bundle, builder: Builder, programs: Programs, path: Path, opened: set[Path]) -> Project:
    top = posixpath.normpath(f"{SOURCE}/{bundle.layout.folder}")
    files = files_of(bundle, _needed(bundle, opened, builder.tree.root))
    variables = {"NPU_ARCH": f"dav-{builder.platform.npu_arch}"} | programs.given
    named = (*bundle.layout.include_folders, *(folder for part in programs.parts[path] for folder in part.folders))
    if outside := shipped_folders(dict.fromkeys(name for name in named if name.startswith("/")), files):
        text = render("headers.cmake.j2", folders=[posixpath.relpath(folder, top) for folder in outside])
        files[f"{top}/{_HEADERS}"] = text.encode(errors="surrogateescape")
        variables["CMAKE_PROJECT_INCLUDE"] = _HEADERS
    program = os.path.relpath(path, builder.folder)
    return Project(files, target=programs.targets[path], program=program, top=top, variables=variables)


def _needed(bundle: Bundle, opened: set[Path], root: Path) -> list[str]:
    """Data that lies in the tree goes only if the program opens it there, or its build names it or its folder."""
    scripts = (name for name in bundle.files if name.endswith((".cmake", "CMakeLists.txt")))
    words = {
        word for name in scripts for word in re.findall(r"[\w.-]+", (bundle.root / name).read_text("utf-8", "replace"))
    }

    def is_data(name: Path) -> bool:
        return name.suffix.lower() in _DATA or ("golden" in name.name.lower() and name.suffix != ".py")

    return [
        name
        for name in bundle.files
        if is_cpp(name) or not is_data(Path(name)) or root / name in opened or not words.isdisjoint(Path(name).parts)
    ]
