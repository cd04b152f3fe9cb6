"""The default box: this machine, with the emulator as its toolchain and its chip."""

import copy
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path

from kb.platform import Platform
from kernelsrc.bundle import Bundle
from kernelsrc.findings import Finding, NotChecked, Rule, Verdict, merge
from npubox.box import Build, HostTransfer, Observation, Output, Variation, Work
from npubox.harness import HARNESSES
from npubox.harness.harness import BOX_FAILED, FOLDER, REFUSED, read_description, source_files
from npubox.harness.program import run_own_check
from npubox.harness.program_pairs import ProgramRuns, run_programs
from npubox.harness.program_timing import ReadyProgram, get_ready
from npuemu.build import Builder, BuildFailed, Confinement
from npuemu.declarations import read_declarations
from npuemu.emulate import DEFAULT_SECONDS
from npuemu.places import Tree
from npuemu.program import Run, run_program
from npuemu.timing.estimate import Estimate
from npuemu.timing.running import read_estimate, timing_environment
from npuemu.toolchain import Toolchain, open_toolchain
from opspec.call import Call
from opspec.cases import Case
from opspec.sketch import as_given
from opspec.spec import OperatorSpec
from portio.atomic import locked, write_atomically
from portio.errors import Unavailable
from portio.sandbox import Sandbox

PROBE = "probe.asc"
_SOURCE, _BUILD, _BUILT = "source", "build", "program"
# What the emulator computes in some tens of seconds.
_MOST_WET_BYTES, _MOST_WET_MACS = 1 << 28, 1 << 35


class _WentAstray(Unavailable):
    """A timed run stopped. If it was dry, the values that it lacked may be the cause."""


@cache
def _harness_sha256() -> str:
    files = sorted(file for file in FOLDER.rglob("*") if file.is_file() and file.suffix != ".pyc")
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


class EmulatorBox:
    def __init__(
        self,
        platform: Platform,
        cache: Path,
        compiler: str | None = None,
        seconds: float = DEFAULT_SECONDS,
        tell: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._platform = platform
        self._cache = cache
        self._compiler = compiler
        self._seconds = seconds
        self._tell = tell

    @property
    def platform(self) -> Platform:
        return self._platform

    def hurried(self, seconds: float) -> "EmulatorBox":
        """The same box, with a time limit of at most `seconds`."""
        other = copy.copy(self)
        other._seconds = min(seconds, self._seconds)
        return other

    @property
    def seconds(self) -> float:
        return self._seconds

    @cached_property
    def _toolchain(self) -> Toolchain:
        return open_toolchain(self._cache, self._compiler, self._tell)

    def describe(self) -> str:
        return f"CPU emulator of {self._platform.title}, built with {self._toolchain.compiler}"

    def _builder(self, bundle: Bundle, project: Path) -> Builder:
        tree = Tree(project / _SOURCE, (self._toolchain.home, FOLDER, project))
        outside = {Path(name).parent for name in bundle.files if Path(name).is_absolute()}
        own_cache = self._toolchain.home / "trees" / hashlib.sha256(os.fsencode(bundle.root)).hexdigest()[:16]
        confinement = Confinement((FOLDER, *sorted(outside)), own_cache)
        return Builder(self._toolchain, self._platform, tree, project / _BUILD, confinement)

    def builder_of(self, build: Build) -> Builder:
        assert build.folder is not None
        return self._builder(build.bundle, build.folder)

    def workshop(self, bundle: Bundle, project: Path) -> Builder:
        """Copy the bundle into the empty folder `project`, so that what is built is what was hashed."""
        builder = self._builder(bundle, project)
        for name, content in source_files(bundle).items():
            write_atomically(builder.tree.root / name, content)
        builder.folder.mkdir()
        return builder

    def build(self, bundle: Bundle) -> Build:
        identity = repr((bundle.sha256, bundle.manifest, bundle.layout, self._platform.target, _harness_sha256()))
        builds = self._toolchain.home / "bundles" / hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:16]
        with locked(builds.with_suffix(".lock")):
            if not (builds / _BUILT).exists():
                # A killed run's compiler may still be writing in the folder that it had, so each try gets a new one.
                shutil.rmtree(builds, ignore_errors=True)
                builds.mkdir(exist_ok=True)
                builder = self.workshop(bundle, Path(tempfile.mkdtemp(dir=builds)))
                self._tell("building")
                try:
                    program = HARNESSES[bundle.layout.form].build(bundle, builder)
                except BuildFailed as failure:
                    return Build(bundle=bundle, program=None, verdict=failure.verdict)
                write_atomically(builds / _BUILT, str(program.relative_to(builds)))
            built = Path((builds / _BUILT).read_text())
            return Build(bundle=bundle, program=builds / built, folder=builds / built.parts[0], verdict=Verdict())

    def run_own_check(
        self,
        bundle: Bundle,
        before: str | None,
        check: str | None,
        program: str | None,
        watch: Callable[[Work], None] = lambda _: None,
    ) -> Verdict:
        """Run a tree that has its own `main`, on its own data. `watch` is told of each program's work."""
        with tempfile.TemporaryDirectory(dir=self._toolchain.home, ignore_cleanup_errors=True) as project:
            self._tell("building and running the program")
            return run_own_check(
                bundle, self.workshop(bundle, Path(project)), self._seconds, before, check, program, watch
            )

    @contextmanager
    def ready_program(
        self,
        bundle: Bundle,
        before: str | None,
        program: str | None,
        arguments: tuple[str, ...] = (),
        *,
        in_place: bool = False,
    ) -> Iterator[ReadyProgram]:
        """`in_place` builds from the user's own folder, and outside the sandbox. Raises BuildFailed."""
        with tempfile.TemporaryDirectory(dir=self._toolchain.home, ignore_cleanup_errors=True) as project:
            self._tell("building the program, and making its data")
            if in_place:
                tree = Tree(bundle.root, (self._toolchain.home,))
                (builder := Builder(self._toolchain, self._platform, tree, Path(project) / _BUILD)).folder.mkdir()
            else:
                builder = self.workshop(bundle, Path(project))
            yield get_ready(bundle, builder, self._seconds, program, before, arguments)

    @contextmanager
    def program_runs(
        self,
        bundle: Bundle,
        before: str | None,
        check: str | None,
        program: str | None,
        like: ProgramRuns | None = None,
    ) -> Iterator[ProgramRuns]:
        """As `run_own_check`, on the data of `like` if that is given. The programs' files last until the block ends."""
        with tempfile.TemporaryDirectory(dir=self._toolchain.home, ignore_cleanup_errors=True) as project:
            self._tell(f"building and running the program as {self._platform.target.upper()}")
            yield run_programs(
                bundle, self.workshop(bundle, Path(project)), self._seconds, (before, check, program), like
            )

    @contextmanager
    def _scratch(self) -> Iterator[Builder]:
        with tempfile.TemporaryDirectory(dir=self._toolchain.home, ignore_cleanup_errors=True) as name:
            project = Path(name)
            (project / _BUILD).mkdir()
            tree = Tree(project / _SOURCE, (self._toolchain.home, FOLDER, project))
            yield Builder(self._toolchain, self._platform, tree, project / _BUILD, Confinement((), project / "cache"))

    def try_program(self, source: str) -> tuple[Verdict, str]:
        """Build and run one `.asc` text with its own `main`, confined like a bundle. Also returns what it printed."""
        with self._scratch() as builder:
            write_atomically(file := builder.tree.root / PROBE, source)
            try:
                program = builder.source_file(file, {})
            except BuildFailed as failure:
                return failure.verdict, ""
            run = run_program(
                [program],
                self._toolchain,
                self._platform,
                builder.tree,
                cwd=builder.folder,
                seconds=self._seconds,
                sandbox=Sandbox(readable=(builder.tree.root.parent,)),
            )
        ending = f"\n[exit status {run.process.status}]" if run.process.status and not run.stopped else ""
        return without_the_time_limit(run), run.process.output + ending

    @cached_property
    def declarations(self) -> dict[str, list[str]]:
        with self._scratch() as builder:
            return read_declarations(builder)

    def run(self, build: Build, call: Call, folder: Path, variation: Variation | None = None) -> Observation:
        try:
            run = self._run(build, call, folder, {"NPUEMU_VARIATION": variation or ""})
        except BuildFailed as failure:
            return Observation(case=call.case, verdict=_of_case(failure.verdict, call), finished=False)
        made = (each.name for each in build.bundle.manifest.parameters if each.kind in ("output", "result"))
        # With no reference, a call lists only what is updated in place.
        return _observe(run, call, folder, [name for name in made if (folder / f"{name}.shape").exists()])

    def estimate(
        self, build: Build, spec: OperatorSpec, case: Case, folder: Path, *, spans: bool = False, seed: int = 0
    ) -> Estimate:
        """The modelled time of a case of any size, or of the one that it was cut from. Nothing is checked.

        Raises Unavailable if there is none. Several threads may call this at once, and `folder` is left as it was.
        """
        case = as_given(case)
        sketch = spec.sketch(case, seed)
        is_small = (
            sketch.demand.bytes <= _MOST_WET_BYTES and sum((sketch.demand.cube_macs or {}).values()) <= _MOST_WET_MACS
        )
        try:
            estimate = self._estimate(build, sketch.call, folder, dry=True, spans=spans)
            if not (estimate.needs_values and is_small):
                return estimate
        except _WentAstray:
            if not is_small:
                raise
        return self._estimate(build, spec.draw(case, seed), folder, dry=False, spans=spans)

    def _estimate(self, build: Build, call: Call, folder: Path, *, dry: bool, spans: bool) -> Estimate:
        variables = timing_environment(self._platform, dry=dry, spans=spans)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="timed-", dir=folder, ignore_cleanup_errors=True) as own:
            if dry:
                (Path(own) / "dry").touch()
            try:
                run = self._run(build, call, Path(own), variables)
            except BuildFailed as failure:
                raise Unavailable("timing", f"case {call.case}: {first_reason(failure.verdict)}") from failure
        if run.stopped or run.process.status:
            reason = first_reason(merge([without_the_time_limit(run), _runner_verdict(run)]))
            raise (_WentAstray if run.stopped and not run.process.timed_out else Unavailable)(
                "timing", f"case {call.case}: {reason}"
            )
        return read_estimate(run)

    def _run(self, build: Build, call: Call, folder: Path, variables: dict[str, str]) -> Run:
        assert build.program is not None and build.folder is not None
        folder.mkdir(parents=True, exist_ok=True)
        builder = self._builder(build.bundle, build.folder)
        command = HARNESSES[build.bundle.layout.form].stage(build.bundle, builder, build.program, call, folder)
        run = run_program(
            command,
            self._toolchain,
            self._platform,
            builder.tree,
            cwd=folder,
            seconds=self._seconds,
            env=self._toolchain.environment(confined=True) | variables,
            sandbox=Sandbox(readable=(build.folder,)),
        )
        for staged in (*folder.glob("*.in"), *folder.glob("*.first")):
            staged.unlink()
        return run


def first_reason(verdict: Verdict) -> str:
    errors = (each for each in verdict.findings if each.severity == "error")
    faults = (f"{each.file}:{each.line}: {each.message}" if each.file else each.message for each in errors)
    return next(iter([*faults, *(gap.reason for gap in verdict.not_checked)]), "the run did not reach its end")


def _of_case(verdict: Verdict, call: Call) -> Verdict:
    findings = tuple(finding.model_copy(update={"case": call.case}) for finding in verdict.findings)
    return verdict.model_copy(update={"findings": findings})


def _observe(run: Run, call: Call, folder: Path, made: list[str]) -> Observation:
    counts = {record["tensor"]: record for record in run.all("output")}
    return Observation(
        case=call.case,
        verdict=_of_case(merge([without_the_time_limit(run), _runner_verdict(run)]), call),
        finished=not run.stopped and run.process.status == 0,
        refused=not run.stopped and run.process.status == REFUSED and run.verdict.outcome == "passed",
        outputs={
            name: Output.model_validate(
                counts.get(name, {})
                | {"path": folder / f"{name}.out", "chosen": read_description(folder / f"{name}.shape")}
            )
            for name in (*call.outputs, *made)
        },
        changed_inputs=tuple(sorted(changed.stem for changed in folder.glob("*.changed"))),
        work=next(
            (Work.model_validate(work | {"first_launch": next(iter(work["site"]), None)}) for work in run.all("work")),
            None,
        ),
        host_transfers=tuple(
            HostTransfer.model_validate(
                record | {"tensor": record["tensor"] or None, "place": next(iter(record["site"]), None)}
            )
            for record in run.all("transfer")
        ),
        wall_seconds=run.seconds,
    )


def without_the_time_limit(run: Run) -> Verdict:
    """A core that is stuck is found long before the limit. One that is still working then may only be slow here."""
    if not run.process.timed_out:
        return run.verdict
    *earlier, last = run.verdict.findings or (None,)
    if last is None or last.rule != Rule.DEADLOCK:
        return run.verdict
    where = f"{last.file}:{last.line}: " if last.file else ""
    gap = NotChecked(check="emulation", reason=f"{where}{last.message}. Raise --timeout, or give a smaller case")
    return Verdict(evidence="emulated", findings=tuple(filter(None, earlier)), not_checked=(gap,))


def _runner_verdict(run: Run) -> Verdict:
    if run.stopped or run.process.status == 0:
        return Verdict()
    said = "".join(run.process.output.strip().splitlines()[-1:]) or f"the run ended with status {run.process.status}"
    if run.process.status == BOX_FAILED or run.process.output.startswith("bwrap: "):
        return Verdict(not_checked=(NotChecked(check="emulation", reason=said),))
    return Verdict(findings=(Finding(rule=Rule.PRECISION, message=f"this case has no result: {said}"),))
