"""Builds a `.asc` file or a CMake project with the emulator's toolchain."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from kb.platform import Platform
from kernelsrc.bundle import Layout
from kernelsrc.findings import NotChecked, Verdict
from npuemu.compiler import find_program, was_killed
from npuemu.diagnostics import read_failure
from npuemu.libraries import PACKAGE, runtime_parts
from npuemu.on_demand import parts_lacked
from npuemu.places import GENERATED_ALIAS, TREE_ALIAS, Tree
from npuemu.toolchain import SHARED_CACHES, Toolchain
from portio.errors import KILLED, InputError, unknown_name
from portio.process import Finished, cpu_count, run_child

BUILD_SECONDS = 900


class BuildFailed(Exception):
    def __init__(self, verdict: Verdict, output: str) -> None:
        super().__init__(output)
        self.verdict = verdict
        self.output = output


@dataclass(frozen=True)
class Source:
    """One translation unit. `options` are the compiler's, such as -I and -D."""

    path: Path
    is_kernel: bool
    options: tuple[str, ...] = ()


@dataclass(frozen=True)
class Confinement:
    """`readable` are folders of headers outside the tree. `cache` keeps the objects of the tree's own CMake build."""

    readable: tuple[Path, ...]
    cache: Path


@dataclass(frozen=True)
class Builder:
    """Builds in `folder`, which is empty. Reuse comes from the driver's cache, never from what a folder holds.

    With `confinement`, the tree is a copy whose parent folder is the build's own, and no more than that is writable.
    """

    toolchain: Toolchain
    platform: Platform
    tree: Tree
    folder: Path
    confinement: Confinement | None = None

    def source_file(self, source: Path, defines: Mapping[str, str]) -> Path:
        options = tuple(f"-D{name}={value}" for name, value in defines.items())
        return self.link(self.compile([Source(source, is_kernel=True, options=options)]), source.stem)

    def options_for(self, layout: Layout) -> tuple[str, ...]:
        """The include path and the macros of a tree that is built without its own build files."""
        return (
            *(f"-I{self.tree.root / folder}" for folder in layout.include_folders),
            *(f"-D{name}={value}" for name, value in layout.defines.items()),
        )

    def compile(self, sources: Iterable[Source]) -> list[Path]:
        def compile_one(source: Source) -> Path:
            compiled = self.folder / f"{hashlib.sha256(os.fsencode(repr(source))).hexdigest()[:16]}.o"
            kind = [f"--npu-arch=dav-{self.platform.npu_arch}", "-xasc"] if source.is_kernel else []
            self._run([self.toolchain.driver, *kind, *source.options, "-c", source.path, "-o", compiled])
            return compiled

        with ThreadPoolExecutor(cpu_count()) as pool:
            return list(pool.map(compile_one, sources))

    def preprocess(self, source: Source) -> str:
        expanded = self.folder / f"{os.urandom(8).hex()}.ii"
        kind = [f"--npu-arch=dav-{self.platform.npu_arch}", "-xasc"] if source.is_kernel else []
        self._run([self.toolchain.driver, *kind, *source.options, "-E", source.path, "-o", expanded])
        text = os.fsdecode(expanded.read_bytes())
        expanded.unlink()
        return text

    def link(self, objects: Iterable[Path], name: str, options: Sequence[str] = ()) -> Path:
        self._run([self.toolchain.driver, *objects, *options, "-o", self.folder / name])
        return self.folder / name

    def project(self, project: Path, defines: Mapping[str, str], program: str | None = None) -> Path:
        programs = self.configure(project, defines)
        name = _choose_program(programs, program, project)
        self.make(project, [name])
        return programs[name]

    def configure(self, project: Path, defines: Mapping[str, str]) -> dict[str, Path]:
        """Returns the project's programs by their targets' names."""
        if awkward := next((path for path in (project, self.folder) if "$(" in str(path)), None):
            gap = NotChecked(check="build", reason=f"CMake cannot build with '$(' in a path. Rename {awkward}")
            raise BuildFailed(Verdict(not_checked=(gap,)), "")
        cmake = find_program("cmake")
        if self.confinement:
            # A tree's own build cannot fill the shared cache, so the usual header is precompiled for it.
            self.compile([Source(PACKAGE / "probe.asc", is_kernel=True)])
        query = self.folder / ".cmake" / "api" / "v1" / "query" / "codemodel-v2"
        query.parent.mkdir(parents=True, exist_ok=True)
        query.touch()
        arch = f"dav-{self.platform.npu_arch}"
        variables = {
            "CMAKE_MAKE_PROGRAM": str(find_program("ninja")),
            "CMAKE_CXX_COMPILER": str(self.toolchain.compiler.path),
            "CMAKE_CXX_COMPILER_LAUNCHER": f"{self.toolchain.driver};--in-place-of",
            "CMAKE_CXX_SCAN_FOR_MODULES": "OFF",
            "CMAKE_POLICY_VERSION_MINIMUM": "3.5",
            "CMAKE_ASC_ARCHITECTURES": arch,
            "NPU_ARCH": arch,
            **defines,
        }
        settings = [f"-D{name}={value}" for name, value in variables.items()]
        self._run([cmake, "-G", "Ninja", "-S", project, "-B", self.folder, "--no-warn-unused-cli", *settings], project)
        replies = (self.folder / ".cmake" / "api" / "v1" / "reply").glob("target-*.json")
        targets = [json.loads(reply.read_bytes()) for reply in sorted(replies)]
        return {
            target["name"]: self.folder / target["artifacts"][0]["path"]
            for target in targets
            if target["type"] == "EXECUTABLE" and not target.get("imported")
        }

    def make(self, project: Path, targets: Sequence[str]) -> None:
        options = ["--target", *targets, "--parallel", str(cpu_count())]
        self._run([find_program("cmake"), "--build", self.folder, *options], project)

    def _run(self, command: list[str | Path], project: Path | None = None) -> None:
        environment = self.toolchain.environment(confined=bool(self.confinement))
        environment |= {"LC_ALL": "C", "NPUEMU_ARCH": str(self.platform.npu_arch)}
        sandbox = None
        if self.confinement:
            around, caches = self.tree.root.parent, [self.toolchain.home / name for name in SHARED_CACHES]
            environment["NPUEMU_ALIASES"] = json.dumps({str(self.tree.root): TREE_ALIAS, str(around): GENERATED_ALIAS})
            if project:
                caches = [self.confinement.cache / name for name in SHARED_CACHES]
                environment["NPUEMU_OWN_CACHE"] = str(self.confinement.cache)
            for cache in caches:
                cache.mkdir(parents=True, exist_ok=True)
            tools = ("cmake", "ninja") if project else ()
            sandbox = self.toolchain.confine(
                (*self.confinement.readable, self.tree.root), (around, self.folder, *caches), tools
            )
        added: set[str] = set()
        while True:
            done = run_child(command, cwd=self.folder, env=environment, seconds=BUILD_SECONDS, sandbox=sandbox)
            lacked = set(parts_lacked(done.output)).intersection(runtime_parts()) - added
            if done.status == 0 or not lacked:
                break
            self.toolchain.add_parts(lacked)
            added |= lacked
        if reason := _why_cut_short(done):
            raise BuildFailed(Verdict(not_checked=(NotChecked(check="build", reason=reason),)), done.output)
        if done.status != 0:
            raise BuildFailed(read_failure(done.output, self.tree, self.platform.target, project), done.output)


def _why_cut_short(done: Finished) -> str | None:
    """A cause that says nothing of the source."""
    if done.timed_out:
        return f"the build did not end in {BUILD_SECONDS} s"
    if done.out_of_memory:
        return "the build took over half of this machine's memory"
    if was_killed(done):
        return f"a process of the build {KILLED}"
    if done.status != 0 and done.output.startswith("bwrap: "):
        return f"the sandbox could not start it: {done.output.strip()}"
    return None


def _choose_program(programs: Mapping[str, Path], wanted: str | None, project: Path) -> str:
    if wanted is not None and wanted not in programs:
        raise InputError(unknown_name("program", wanted, programs), project)
    if wanted is None and len(programs) > 1:
        raise InputError(f"builds several programs. Choose one with --program: {', '.join(programs)}", project)
    if not programs:
        gap = NotChecked(check="emulation", reason=f"{project} builds no program with a `main` to run")
        raise BuildFailed(Verdict(not_checked=(gap,)), "")
    return wanted or next(iter(programs))
