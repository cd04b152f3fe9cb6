"""The default box: this machine, with the emulator as its toolchain and its chip."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from kb.platform import Platform
from kernelsrc.bundle import Bundle
from kernelsrc.findings import Finding, NotChecked, Rule, Verdict, merge
from npubox import runner
from npubox.box import Build, HostTransfer, Observation, Output, Work
from npuemu.build import Builder, BuildFailed
from npuemu.emulate import DEFAULT_SECONDS
from npuemu.places import Tree
from npuemu.program import Run, run_program
from npuemu.toolchain import Toolchain, open_toolchain
from opspec.call import Call
from portio.atomic import locked, write_atomically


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

    @cached_property
    def _toolchain(self) -> Toolchain:
        return open_toolchain(self._cache, self._compiler, self._tell)

    def describe(self) -> str:
        return f"CPU emulator of {self._platform.title}, built with {self._toolchain.compiler}"

    def _tree(self, program: Path) -> Tree:
        return Tree(program.parent.parent / runner.BUNDLE_FOLDER, (self._toolchain.home,))

    def build(self, bundle: Bundle) -> Build:
        key = hashlib.sha256(repr((bundle.sha256, self._platform.target, runner.project_files(bundle))).encode())
        builds = self._toolchain.home / "bundles" / key.hexdigest()[:16]
        with locked(builds.with_suffix(".lock")):
            if (builds / "program").exists():
                return Build(bundle=bundle, program=builds / (builds / "program").read_text(), verdict=Verdict())
            # A killed run's compiler may still be writing in the folder that it had, so each try gets a new one.
            shutil.rmtree(builds, ignore_errors=True)
            builds.mkdir(exist_ok=True)
            project = Path(tempfile.mkdtemp(dir=builds))
            runner.write_project(bundle, project)
            program = project / "build" / runner.PROGRAM
            program.parent.mkdir()
            self._tell("building the bundle")
            try:
                Builder(self._toolchain, self._platform, self._tree(program), program.parent).project(
                    project, {}, runner.PROGRAM
                )
            except BuildFailed as failure:
                return Build(bundle=bundle, program=None, verdict=failure.verdict)
            write_atomically(builds / "program", str(program.relative_to(builds)))
            return Build(bundle=bundle, program=program, verdict=Verdict())

    def run(self, build: Build, call: Call, folder: Path) -> Observation:
        assert build.program is not None
        folder.mkdir(parents=True, exist_ok=True)
        command = [build.program, *runner.stage_call(build.bundle, call, folder)]
        run = run_program(
            [str(word) for word in command],
            self._toolchain,
            self._platform,
            self._tree(build.program),
            cwd=folder,
            seconds=self._seconds,
        )
        for staged in folder.glob("*.in"):
            staged.unlink()
        verdict = merge([run.verdict, _runner_verdict(run)])
        findings = tuple(finding.model_copy(update={"case": call.case}) for finding in verdict.findings)
        counts = {record["tensor"]: record for record in run.all("output")}
        return Observation(
            case=call.case,
            verdict=verdict.model_copy(update={"findings": findings}),
            finished=not run.stopped and run.process.status == 0,
            outputs={
                name: Output.model_validate(counts.get(name, {}) | {"path": folder / f"{name}.out"})
                for name in call.outputs
            },
            changed_inputs=tuple(sorted(changed.stem for changed in folder.glob("*.changed"))),
            work=next(
                (
                    Work.model_validate(work | {"first_launch": next(iter(work["site"]), None)})
                    for work in run.all("work")
                ),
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


def _runner_verdict(run: Run) -> Verdict:
    if run.stopped or run.process.status == 0:
        return Verdict()
    said = "".join(run.process.output.strip().splitlines()[-1:]) or f"the run ended with status {run.process.status}"
    if run.process.status == runner.BOX_FAILED:
        return Verdict(not_checked=(NotChecked(check="emulation", reason=said),))
    return Verdict(findings=(Finding(rule=Rule.PRECISION, message=f"this case has no result: {said}"),))
