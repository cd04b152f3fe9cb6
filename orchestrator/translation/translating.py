"""Carries a port from CUDA to its result: the translation, its judging, the report, then the delivery."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from kernelsrc.findings import NotChecked, Outcome, Place, Verdict, merge, optional
from kernelsrc.ported import load_delivery
from orchestrator.delivery import deliver, write_report
from orchestrator.judging import Judged
from orchestrator.on_box import NO_BOX, NOT_TIMED, NOT_TUNED, not_sent, with_the_way_on
from orchestrator.progress import Progress
from orchestrator.result import Result, TranslationResult
from orchestrator.review.reading import read_one
from orchestrator.runs import Run
from orchestrator.settings import Settings
from orchestrator.speed.judging import Stopwatch
from orchestrator.speed.showing import kept_pictures
from orchestrator.translation import calls, programs
from orchestrator.translation import job as jobs
from orchestrator.translation.calls.excusing import as_translated
from orchestrator.translation.continuing import hand_on, needs_a_model, rework
from orchestrator.translation.job import REFERENCE, Job, unchecked
from orchestrator.translation.mending import mended
from orchestrator.translation.report import render_report
from orchestrator.translation.request import Translation
from portio.errors import InputError, Unavailable
from portio.sandbox import why_unconfined
from workers.migrate.choices import Change
from workers.model.budget import Purse
from workers.translate.reading import read_program
from workers.translate.step import Plan

if TYPE_CHECKING:
    from npubox.remote.site import Site

_ORDER: tuple[Outcome, ...] = ("passed", "unchecked", "blocked")


def _judge(job: Job) -> jobs.Outcome:
    if not job.program.kernels or job.chosen == frozenset():
        name = job.request.source.kernel
        what = f"{name} is no kernel that is compiled, and launches none" if name else "there is no CUDA kernel here"
        reason = f"{what}. If one lies under an #if, give its macro with -D"
        return jobs.Outcome(
            job.write(Plan(job.platform, frozenset(), keeps_main=False)), (unchecked("translation", reason),)
        )
    try:
        return programs.judge(job) if "main" in job.program.definitions else calls.judge(job)
    except Unavailable as gap:
        return jobs.Outcome(job.write(Plan(job.platform, job.chosen)), (unchecked(gap.check, gap.reason),))


def _read(job: Job, outcome: jobs.Outcome) -> Judged:
    """The static gates, on a port that has been built."""
    if not any(part.cases for part in outcome.parts):
        return Judged(verdict=Verdict())
    job.progress.stage("static_gates")
    read = read_one(outcome.port.subject(job.request.source))
    verdict = as_translated(read.verdict)
    excused = {each.rule.value for each in read.verdict.findings} - {
        each.rule.value for each in verdict.findings if each.severity == "error"
    }
    gates = {name: "unchecked" if name in excused and its == "blocked" else its for name, its in read.gates.items()}
    return Judged(verdict=outcome.port.located(verdict), gates=gates)


def _timed(job: Job, outcome: jobs.Outcome, parts: list[Judged]) -> list[Judged]:
    if merge(part.verdict for part in parts).outcome != "passed":
        return []
    port, stopwatch = outcome.port, Stopwatch(job.box, job.run.speed, job.settings.min_roofline, job.progress, job.site)

    def origin(place: Place) -> Place | None:
        return port.origin(place.file, place.line)

    return [
        part.model_copy(
            update={"verdict": port.located(part.verdict), "speed": part.speed and part.speed.relocated(origin)}
        )
        for part in stopwatch.if_passed(port.subject(job.request.source), parts, outcome.on_box)
    ]


def _gates(parts: list[Judged]) -> dict[str, Outcome]:
    gates: dict[str, Outcome] = {}
    for seen in (*(part.gates for part in parts), *(case.gates for part in parts for case in part.cases)):
        gates |= {name: max(its, gates.get(name, "passed"), key=_ORDER.index) for name, its in seen.items()}
    errors = (each for part in parts for each in part.verdict.findings if each.severity == "error")
    return gates | {each.rule.value: "blocked" for each in errors if each.rule.value in gates}


def _beyond(job: Job, outcome: jobs.Outcome, verdict: Verdict) -> Verdict:
    reasons = {} if job.site else NO_BOX | {"speed": NOT_TIMED}
    if verdict.outcome == "passed" and REFERENCE not in outcome.compared_with:
        reasons["precision against fp64"] = "there is no reference, so the port is only as right as its original"
    reasons |= NOT_TUNED if job.run.request().tune else {}
    if why := why_unconfined():
        reasons["containment"] = f"the source's code ran outside a sandbox, since {why}"
    said = {gap.check for gap in verdict.not_checked}
    gaps = optional({check: why for check, why in reasons.items() if check not in said})
    is_stopped = outcome.port.translated.verdict.outcome == "unchecked"
    if is_stopped and not job.chosen and len({each.name for each in job.program.kernels}) > 1:
        reason = "none was run. `--kernel NAME` ports one, and is not stopped by what only the others use"
        return merge([gaps, Verdict(not_checked=(NotChecked(check="the kernels", reason=reason),))])
    return gaps


def _conclude(job: Job, outcome: jobs.Outcome) -> Result:
    port, asked = outcome.port, job.request.source
    on_box = outcome.on_box or (job.site and not_sent(job.site.link.name))
    parts = [Judged(verdict=port.translated.verdict), _read(job, outcome), *outcome.parts]
    parts += [Judged(verdict=port.located(with_the_way_on(on_box.verdict, job.run.name)))] if on_box else []
    parts += _timed(job, outcome, parts)
    verdict = merge(part.verdict for part in parts)
    changes = (
        Change(rewrite=name, file=place.file, line=place.line)
        for name, places in port.translated.changes.items()
        for place in places
        if place.file in port.originals
    )
    return Result.of(
        merge([verdict, _beyond(job, outcome, verdict)]),
        **{"route": outcome.route, "bundle": str(port.root), "run": job.run.name, "op": job.name, "seed": asked.seed},
        **{"target": job.platform.target, "soc": job.platform.soc, "box": on_box.result if on_box else None},
        source_sha256=load_delivery(port.root).sha256,
        cases_sha256=next((part.cases_sha256 for part in parts if part.cases_sha256), None),
        gates=_gates(parts),
        speed=parts[-1].speed,
        cases=tuple(case for part in parts for case in part.cases),
        translation=TranslationResult(
            source=str(job.root),
            kernels=outcome.kernels,
            changes=tuple(changes),
            compared_with=outcome.compared_with if verdict.outcome == "passed" else (),
            notes=outcome.notes,
        ),
    )


def _deliver(run: Run, result: Result, settings: Settings) -> Result:
    request = run.request()
    if not request.out:
        return result
    try:
        deliver(load_delivery(run.bundle), request.out, request.replaceable, settings.home)
    except InputError as error:
        raise InputError(f"{error.cause}. The port passed, and is in {run.bundle}", error.file) from error
    run.store(result := result.model_copy(update={"bundle": str(request.out)}))
    return result


def port_cuda(
    run: Run, request: Translation, settings: Settings, progress: Progress, site: "Site | None", purse: Purse | None
) -> Result | None:
    """None means that the run has been handed to the agents."""
    run.store(None)
    root, program = read_program(request.files, request.source.include, request.source.defines)
    with tempfile.TemporaryDirectory(dir=run.folder, ignore_cleanup_errors=True) as scratch:
        job = Job(run, request, root, program, settings, progress, Path(scratch).resolve(), site)
        outcome, model = mended(job, _judge(job), _judge), None
        if needs_a_model(job, outcome):
            if hand_on(job):
                return None
            outcome, model = rework(job, outcome, _judge, purse)
        result = _conclude(job, outcome).model_copy(update={"model": model})
    progress.stage("report")
    write_report(load_delivery(run.bundle), render_report(result, request), kept_pictures(result.speed))
    run.store(result)
    return _deliver(run, result, settings) if result.verdict == "passed" else result
