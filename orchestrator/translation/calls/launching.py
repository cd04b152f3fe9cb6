"""Judges a kernel with its launcher."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from kernelsrc.findings import Finding, Rule, Verdict, merge, optional
from npuemu.build import BuildFailed
from npuemu.cuda.oracle import NotBuilt
from opspec.task import Task
from orchestrator.judging import Judged
from orchestrator.translation.calls.asked import asked_task, unjudged_op
from orchestrator.translation.calls.bundling import write_launcher_bundle
from orchestrator.translation.calls.choosing import choose_launcher
from orchestrator.translation.calls.choosing_a_unit import judge_on_the_right_unit
from orchestrator.translation.calls.contracts import adapted, as_built_in, interface_for
from orchestrator.translation.calls.fitting import Fitted, Fitter
from orchestrator.translation.calls.inventing import invent, invented_interface
from orchestrator.translation.calls.launched import Launched
from orchestrator.translation.calls.original import RunOriginal
from orchestrator.translation.calls.pairing import Pairing
from orchestrator.translation.calls.signature import Launcher
from orchestrator.translation.job import Job, Outcome, unchecked
from orchestrator.translation.port import Port
from orchestrator.translation.unit.watching import Watch
from portio.errors import Unavailable
from workers.translate.step import Plan


def _only_built(job: Job, port: Port, gap: Unavailable) -> Outcome:
    parts = [unchecked(gap.check, gap.reason)]
    if port.translated.verdict.outcome == "passed":
        job.progress.tell("building")
        builder = job.box.workshop(port.subject(job.request.source).bundle, job.folder())
        try:
            builder.configure(builder.tree.root, {})
            builder.make(builder.tree.root, ["all"])
        except BuildFailed as failure:
            parts.insert(0, Judged(verdict=port.located(failure.verdict)))
    return Outcome(port, tuple(parts))


def _fit(job: Job, overloads: list[Launcher], task: Task) -> tuple[Launched, Fitted, list[str]]:
    seed, warnings = job.request.source.seed, list[str]()
    if by_spec := as_built_in(job.program, overloads, task):
        interface, task = by_spec
    elif task.cases:
        interface, warnings = interface_for(job.program, overloads, task)
        task = task.model_copy(update={"contract": interface.contract})
    elif task.reference:
        raise Unavailable("run", "the reference has no cases. Give --cases")
    else:
        interface = invented_interface(job.program, overloads)
    launched = Launched.of(job, interface.variants)
    fitted = (
        Fitter(launched, interface, task, seed, partial(adapted, interface, task)).fit()
        if task.cases
        else invent(launched, interface, task, seed)
    )
    return launched, fitted, warnings


def judge(job: Job) -> Outcome:
    task, kernels = asked_task(job), {each.name for each in job.program.kernels}
    try:
        overloads = choose_launcher(job, task.cases)
    except Unavailable as gap:
        return _only_built(job, job.write(Plan(job.platform, job.chosen)), gap)
    function = overloads[0].function
    reached = frozenset(job.program.reach([function.name]) & kernels)
    port = job.write(plan := Plan(job.platform, job.chosen and reached))
    if port.translated.verdict.outcome != "passed":
        return Outcome(port)
    job.progress.stage("run")
    try:
        launched, fitted, warnings = _fit(job, overloads, task)
    except NotBuilt as failure:
        return Outcome(port, (Judged(verdict=failure.verdict, cut_short=True),))
    except Unavailable as gap:
        return _only_built(job, port, gap)
    interface, place = fitted.interface, function.file.place(function.start)

    def original(watch: Watch) -> RunOriginal:
        return lambda call, varied: launched.run(interface, call, varied=varied, watch=watch)

    def judged(job: Job, run: RunOriginal, shared: Mapping[str, int]) -> Outcome:
        port = job.write(replace(plan, shared_bytes=shared))
        bundle = write_launcher_bundle(job, port, interface, fitted.task)
        return Pairing(job, port, fitted.task, bundle, run, place, partial(adapted, interface, fitted.task)).judge()

    outcome = judge_on_the_right_unit(job, fitted.task, original, judged)
    findings = (
        Finding(rule=Rule.PRECISION, severity="warning", file=place.file, line=place.line, message=each)
        for each in warnings
    )
    usage = f"`{interface.launcher.qualified}` keeps its own interface. `include/{job.name}.h` declares a C entry point"
    usage += " over it, and `README.md` says how to build and call that."
    notes = [usage, *fitted.notes, *outcome.notes]
    if any(each.on_host for each in interface.launcher.tensors):
        notes.append(
            "The launcher takes host memory, so the entry point copies tensors there and back."
            " `port review` reports those copies as DELEGATION."
        )
    left_out = {"other kernels": f"they are ported, and were not run: {', '.join(sorted(kernels - reached))}"}
    beyond = optional(left_out if kernels - reached and not job.chosen else {})
    extra = Judged(verdict=merge([Verdict(findings=tuple(findings)), beyond, unjudged_op(fitted.task)]))
    return replace(outcome, parts=(*outcome.parts, extra), kernels=tuple(sorted(reached)), notes=tuple(notes))
