"""Carries a stored run to its result: the graph, then the report, then the delivery."""

from kernelsrc.bundle import Bundle
from kernelsrc.findings import NotChecked, Verdict, merge
from npubox.emulator import EmulatorBox
from orchestrator.delivery import deliver, write_report
from orchestrator.graph import drive
from orchestrator.judging import Judge, cases_sha256, gate_outcomes
from orchestrator.nodes import Nodes
from orchestrator.progress import Progress
from orchestrator.report import render_report
from orchestrator.result import Result
from orchestrator.runs import Run
from orchestrator.settings import Settings
from portio.errors import InputError, Unavailable


def _beyond_the_emulator(bundle: Bundle) -> Verdict:
    reasons = {
        "device build": "no box is configured",
        "device run": "no box is configured",
        "speed": "an emulated run says nothing about time on a card",
    }
    if bundle.manifest.binding:
        reasons["torch_npu binding"] = "it was read by the static gates, and not run: that needs torch_npu and a card"
    if bundle.manifest.tests:
        reasons["the bundle's own test"] = (
            "it is not part of this run; 'port emulate' on this folder builds and runs it"
        )
    return Verdict(
        not_checked=tuple(NotChecked(check=check, reason=why, required=False) for check, why in reasons.items())
    )


def carry_out(run: Run, settings: Settings, progress: Progress) -> Result:
    request = run.request()
    assert request.task is not None
    task = request.task
    box = EmulatorBox(task.platform, settings.cache, settings.cxx, settings.timeout, progress.tell)
    nodes = Nodes(run, Judge(task, box, run.cases, settings.jobs, progress))
    about = {"run": run.name, "op": task.op, "target": task.platform.target, "soc": task.platform.soc}
    run.store(None)
    try:
        record = drive(nodes)
    except Unavailable as error:
        reason = f"{error.reason}. Then go on with `port resume {run.name}`"
        result = Result.of(Verdict(not_checked=(NotChecked(check=error.check, reason=reason),)), **about)
        run.store(result)
        return result
    if record.plan is None or record.source_sha256 is None:
        result = Result.of(record.verdict, **about)
        run.store(result)
        return result

    bundle = nodes.frozen_bundle(record)
    verdict = merge([record.verdict, _beyond_the_emulator(bundle)])
    out = request.out if verdict.outcome == "passed" else None
    result = Result.of(
        verdict,
        **about,
        route=record.plan.route,
        bundle=str(out or bundle.root),
        source_sha256=bundle.sha256,
        cases_sha256=cases_sha256(each for each in (record.plan.practice, record.final_round) if each),
        gates=gate_outcomes(record.judged, complete=bool(record.final and record.final.cases)),
        cases=tuple(case for judged in record.judged for case in judged.cases),
    )
    progress.stage("report")
    write_report(bundle, render_report(result, task, bundle, record))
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
