"""The original on the oracle, behind a program of ours that takes one case through it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from kernelsrc.findings import Finding, NotChecked, Rule, Verdict, merge
from npubox.box import Observation, Output
from npubox.harness.harness import BOX_FAILED, REFUSED, read_description
from npubox.harness.harness import FOLDER as HARNESS
from npuemu.cuda.oracle import Original, build_original, run_original
from npuemu.cuda.trace import Trace
from opspec.call import Call
from orchestrator.translation.job import Job
from orchestrator.translation.unit.watching import Watch
from portio.atomic import write_atomically

RunOriginal = Callable[[Call, bool], Observation]
"""With True, it takes another legal schedule, and fuses multiply-adds as nvcc does."""


@dataclass(frozen=True)
class Driven:
    """`driver` is CUDA that includes the source `around`. `extra` are more sources, and `include` more folders."""

    job: Job
    around: str
    driver: str
    extra: tuple[Path, ...] = ()
    include: tuple[Path, ...] = ()

    @cached_property
    def _source(self) -> Original:
        job = self.job
        write_atomically(driver := job.folder() / "port_driver.cu", self.driver)
        others = (file for file in job.request.files if file != job.root / self.around)
        include = (*self.include, *(job.root / folder for folder in job.program.folders))
        sources, defines = (driver, *others, *self.extra), job.request.source.defines
        # An extension's other operators are dropped, and need not link.
        return Original(
            job.root,
            sources,
            include,
            defines,
            ("-ffunction-sections",),
            ("-Wl,--gc-sections", "-Wl,-Ttext-segment=0x10000000"),
            (HARNESS,),
        )

    @cached_property
    def built(self) -> Path:
        """Raises NotBuilt."""
        self.job.progress.tell("building the original")
        return build_original(self._source, self.job.toolchain, self.job.folder())

    @cached_property
    def _contracted(self) -> Path:
        return build_original(self._source, self.job.toolchain, self.job.folder(), contracted=True)

    def run(
        self, call: Call, arguments: Sequence[str], folder: Path, *, varied: bool = False, watch: Watch | None = None
    ) -> Observation:
        """The program leaves its files in `folder` as the harness's own does."""
        job = self.job

        def once(varied: bool, **options: Any) -> Trace:
            return run_original(
                self._contracted if varied else self.built,
                self._source,
                job.toolchain,
                job.platform,
                folder=job.folder(),
                cwd=folder,
                arguments=tuple(arguments),
                seconds=job.settings.timeout,
                reverse=varied,
                **options,
            )

        trace = watch.run(once, varied) if watch else once(varied)
        for staged in folder.glob("*.in"):
            staged.unlink()
        process, verdict = trace.process, trace.verdict
        is_refused = verdict.outcome == "passed" and process.status == REFUSED
        if verdict.outcome == "passed" and process.status:
            verdict = merge([verdict, _ending(process.status, process.output)])
        elsewhere = {"file": None, "line": None}
        findings = tuple(
            each.model_copy(update={"case": call.case, **({} if each.file in job.program.files else elsewhere)})
            for each in verdict.findings
        )
        return Observation(
            case=call.case,
            verdict=verdict.model_copy(update={"findings": findings}),
            finished=not process.status and verdict.outcome == "passed",
            refused=is_refused,
            outputs={
                path.stem: Output(path=path, chosen=read_description(path.with_suffix(".shape")))
                for path in sorted(folder.glob("*.out"))
            },
            changed_inputs=tuple(sorted(path.stem for path in folder.glob("*.changed"))),
        )


def _ending(status: int, output: str) -> Verdict:
    said = "".join(output.strip().splitlines()[-1:]) or f"the run ended with status {status}"
    if status == BOX_FAILED:
        return Verdict(not_checked=(NotChecked(check="oracle", reason=said),))
    return Verdict(findings=(Finding(rule=Rule.PRECISION, message=f"this case has no result: {said}"),))
