"""`port emulate`: build a program that has its own `main`, run it with every check on, and judge the run."""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from kb.platform import Platform
from kernelsrc.findings import Finding, NotChecked, Rule, Verdict, merge
from npuemu.build import Builder, BuildFailed, Source
from npuemu.places import Tree
from npuemu.program import Run, run_program
from npuemu.toolchain import Toolchain
from portio.atomic import locked, write_atomically
from portio.errors import InputError
from portio.process import run_child

DEFAULT_SECONDS = 600.0
PROJECT_FILE = "CMakeLists.txt"
LOG_FILE = "run.log"
_SOURCE_SUFFIXES = (".asc", ".cpp", ".cc", ".cxx")


@dataclass(frozen=True)
class Emulation:
    path: Path
    platform: Platform
    defines: Mapping[str, str] = field(default_factory=dict)
    program: str | None = None
    before: str | None = None
    check: str | None = None
    arguments: tuple[str, ...] = ()
    seconds: float = DEFAULT_SECONDS
    include_folders: tuple[Path, ...] = ()
    environment: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Emulated:
    """`folder` is where the program ran. It keeps the program's files until the same program is run again."""

    verdict: Verdict
    folder: Path
    run: Run | None = None


def locate_source(path: Path) -> Path:
    """The source file or the project folder that `path` means."""
    if not path.exists():
        raise InputError("no such file or folder", path)
    path = path.resolve()
    if path.is_file():
        if path.name != PROJECT_FILE and path.suffix.lower() not in _SOURCE_SUFFIXES:
            raise InputError(f"is neither a .asc or .cpp file nor a {PROJECT_FILE}", path)
        return path.parent if path.name == PROJECT_FILE else path
    if (path / PROJECT_FILE).is_file():
        return path
    sources = sorted(file for file in path.iterdir() if file.suffix.lower() == ".asc")
    if len(sources) != 1:
        raise InputError(f"has no {PROJECT_FILE}, and {len(sources)} .asc files. Name the file or project to run", path)
    return sources[0]


def _include_options(folders: tuple[Path, ...], source: Path) -> list[str]:
    if folders and source.is_dir():
        raise InputError(
            f"-I is for one source file. A project names its include folders in its {PROJECT_FILE}", source
        )
    if missing := next((folder for folder in folders if not folder.is_dir()), None):
        raise InputError("no such include folder", missing)
    return [f"-I{folder.resolve()}" for folder in folders]


def link_entries(root: Path, folder: Path, *, relative: bool = False) -> None:
    """Let a command name the source folder's files from `folder`, while new files stay out of the source."""
    for entry in root.iterdir():
        if not entry.name.startswith(".") and entry.name != "build" and not os.path.lexists(folder / entry.name):
            (folder / entry.name).symlink_to(os.path.relpath(entry, folder) if relative else entry)


def script_environment(toolchain: Toolchain, *, confined: bool = False) -> dict[str, str]:
    """A program's data scripts need NumPy and ml_dtypes. Where the user's `python3` lacks them, ours stands in.

    A sandbox shows only ours.
    """
    environment = toolchain.environment(confined=confined)
    probe = "import importlib.util as u, sys; sys.exit(not (u.find_spec('numpy') and u.find_spec('ml_dtypes')))"
    if confined or run_child(["/usr/bin/env", "python3", "-c", probe], env=environment, seconds=30).status != 0:
        environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), environment["PATH"]])
    return environment


def emulate(
    request: Emulation,
    toolchain: Toolchain,
    *,
    echo: int | None = None,
    tell: Callable[[str], None] = lambda _: None,
) -> Emulated:
    source = locate_source(request.path)
    root = source if source.is_dir() else source.parent
    includes = _include_options(request.include_folders, source)
    identity = repr((source, request.platform.target, sorted(request.defines.items()), request.program))
    workspace = toolchain.home / "programs" / hashlib.sha256(os.fsencode(identity)).hexdigest()[:16]
    tree = Tree(root, (toolchain.home,))
    with locked(workspace.with_suffix(".lock")):
        # A fresh folder, so that an earlier run's output can never pass this run's check.
        shutil.rmtree(workspace, ignore_errors=True)
        builder = Builder(toolchain, request.platform, tree, workspace / "build")
        builder.folder.mkdir(parents=True)
        tell(f"building {source.name}")
        try:
            if source.is_dir():
                program = builder.project(source, request.defines, request.program)
            else:
                options = (*includes, *(f"-D{name}={value}" for name, value in request.defines.items()))
                program = builder.link(builder.compile([Source(source, is_kernel=True, options=options)]), source.stem)
        except BuildFailed as failure:
            return Emulated(failure.verdict, builder.folder)
        link_entries(root, workspace)
        link_entries(root, program.parent)
        tell(f"running {program.name} in {program.parent}")
        env = script_environment(toolchain) | dict(request.environment)

        def run(*command: str | Path) -> Run:
            return run_program(
                command,
                toolchain,
                request.platform,
                tree,
                cwd=program.parent,
                seconds=request.seconds,
                echo=echo,
                env=env,
            )

        return _run_and_judge(request, program, run)


def failure_of(run: Run) -> str | None:
    if run.process.timed_out:
        return "ran past the time limit"
    last = "".join(f": {line.strip()[:300]}" for line in run.process.output.strip().splitlines()[-1:])
    return f"exited with status {run.process.status}{last}" if run.process.status else None


def keep_output(run: Run, log: Path) -> None:
    """A log that the program wrote itself stays. One that is linked from the source folder is an earlier run's."""
    if log.is_symlink():
        log.unlink()
    if not log.exists():
        write_atomically(log, run.process.output)


def _run_and_judge(request: Emulation, program: Path, run: Callable[..., Run]) -> Emulated:
    if request.before and (failure := failure_of(run("/bin/sh", "-c", request.before))):
        gap = NotChecked(check="emulation", reason=f"the --before command {failure}")
        return Emulated(Verdict(not_checked=(gap,)), program.parent)
    main = run(program, *request.arguments)
    keep_output(main, program.parent / LOG_FILE)
    findings, gaps = [], []
    if not main.stopped:
        if failure := failure_of(main):
            findings.append(Finding(rule=Rule.PRECISION, message=f"the program {failure}"))
        elif request.check and (failure := failure_of(run("/bin/sh", "-c", request.check))):
            findings.append(Finding(rule=Rule.PRECISION, message=f"the --check command {failure}"))
        elif not any(work["launches"] for work in main.all("work")):
            gaps.append(NotChecked(check="emulation", reason="the program ended without launching a kernel"))
    if not request.check:
        reason = "no --check command was given, so only the program's exit status speaks for its results"
        gaps.append(NotChecked(check="results", reason=reason, required=False))
    return Emulated(
        merge([main.verdict, Verdict(findings=tuple(findings), not_checked=tuple(gaps))]), program.parent, main
    )
