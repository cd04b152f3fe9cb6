"""Carries a stored run to its result: the graph, then the report, then the delivery."""

from kernelsrc.bundle import Bundle
from kernelsrc.findings import NotChecked, Verdict, merge, optional
from npubox.emulator import EmulatorBox
from npubox.remote.box import RemoteBox
from npubox.remote.site import Site
from orchestrator.delivery import deliver, write_report
from orchestrator.graph import drive
from orchestrator.judging import Judge, Judged, cases_sha256, gate_outcomes
from orchestrator.modelling import account, agents_of, why_it_stopped
from orchestrator.nodes import PRACTICE_SEED, Nodes
from orchestrator.on_box import BINDING, NO_BOX, NOT_TIMED, OnBox, not_sent, with_the_way_on
from orchestrator.progress import Progress
from orchestrator.report import render_report
from orchestrator.result import Result
from orchestrator.runs import Run
from orchestrator.settings import Settings
from orchestrator.speed.judging import Stopwatch
from orchestrator.speed.showing import kept_pictures
from orchestrator.state import Record
from orchestrator.tuning.node import TuneNode
from portio.errors import InputError, Unavailable
from portio.sandbox import why_unconfined
from workers.model.budget import Purse


def _beyond_the_run(bundle: Bundle, on_box: OnBox | None, record: Record) -> Verdict:
    reasons = {} if on_box else dict(NO_BOX)
    if not (on_box and on_box.result.checked == "run" and on_box.verdict.outcome == "passed"):
        reasons["speed"] = NOT_TIMED if not on_box else "only a kernel that has passed on a card is timed"
        if bundle.manifest.binding and not (on_box and on_box.result.binding_cases):
            reasons[BINDING] = "it was read by the static gates, and not run: that needs torch_npu and a card"
    if bundle.manifest.tests:
        reasons["the bundle's own test"] = (
            "it is not part of this run; 'port emulate' on this folder builds and runs it"
        )
    if (record.effort or (record.tuned and record.tuned.edited_by_a_model)) and (why := why_unconfined()):
        reasons["containment"] = f"code that a model wrote ran with your rights, since {why}"
    return optional(reasons)


def carry_out(
    run: Run, settings: Settings, progress: Progress, site: Site | None = None, purse: Purse | None = None
) -> Result:
    request = run.request()
    assert request.task is not None
    task = request.task
    box = EmulatorBox(task.platform, settings.cache, settings.cxx, settings.timeout, progress.tell)
    judge = Judge(task, box, run.cases, settings.jobs, progress)
    about = {"run": run.name, "op": task.op, "target": task.platform.target, "soc": task.platform.soc}
    # `port resume` knows nothing of a batch's budget.
    way_on = "`port queue retry`" if purse else f"`port resume {run.name}`"
    run.store(None)
    try:
        with agents_of(run, settings, judge, box, purse) as agents:
            remote = RemoteBox(site, box) if site else None
            tuner = TuneNode(run, judge, box, settings.cache, remote, agents) if request.tune else None
            record = drive(nodes := Nodes(run, judge, remote, agents, tuner))
    except Unavailable as error:
        reason = f"{error.reason}. Then go on with {way_on}"
        result = Result.of(
            Verdict(not_checked=(NotChecked(check=error.check, reason=reason),)), **about, model=account(run, None)
        )
        run.store(result)
        return result
    model, stopped = account(run, record), why_it_stopped(record, None if purse else way_on)
    if record.plan is None or record.source_sha256 is None:
        result = Result.of(
            merge([record.verdict, stopped]), **about, route=record.plan and record.plan.route, model=model
        )
        run.store(result)
        return result

    bundle = nodes.frozen_bundle(record)
    on_box = record.on_box or (not_sent(site.link.name) if site else None)
    verdict = merge(
        [record.verdict, *([on_box.verdict] if on_box else []), stopped, _beyond_the_run(bundle, on_box, record)]
    )
    timed = Judged(verdict=Verdict())
    if verdict.outcome == "passed":
        progress.name_stage("performance")
        stopwatch = Stopwatch(box, run.speed, settings.min_roofline, progress, site)
        timed = stopwatch.judge_operator(task, bundle, PRACTICE_SEED, record.judged, on_box)
    verdict = with_the_way_on(merge([verdict, timed.verdict]), run.name)
    out = request.out if verdict.outcome == "passed" else None
    result = Result.of(
        verdict,
        **about,
        route=record.plan.route,
        bundle=str(out or bundle.root),
        source_sha256=bundle.sha256,
        cases_sha256=cases_sha256(each for each in (record.plan.practice, record.final_round) if each),
        gates=gate_outcomes(
            [*record.judged, timed, *([on_box.judged] if on_box else [])],
            complete=bool(record.final and record.final.cases),
        ),
        cases=tuple(case for judged in record.judged for case in judged.cases),
        box=on_box and on_box.result,
        speed=timed.speed,
        model=model,
        tuned=None if record.edited else record.tuned,
    )
    progress.stage("report")
    write_report(bundle, render_report(result, task, bundle, record), kept_pictures(timed.speed))
    if out is not None:
        try:
            deliver(bundle, out, request.replaceable, settings.home)
        except InputError as error:
            run.store(result.model_copy(update={"bundle": str(bundle.root)}))
            raise InputError(f"{error.cause}. The bundle passed, and is in {bundle.root}", error.file) from error
    if verdict.outcome == "passed":
        nodes.judge.discard_outputs()
    run.store(result)
    return result
