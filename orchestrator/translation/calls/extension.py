"""Judges a torch extension."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from kernelsrc.bundle import Bundle, Entry, Layout, Manifest, content_sha256
from kernelsrc.findings import merge, optional
from npubox.box import Observation
from npubox.harness.torch import for_cuda
from npubox.harness.torch.harness import stage_binding
from npuemu.cuda.oracle import NotBuilt
from opspec.call import Call, TensorSpec
from opspec.cases import Case
from opspec.operators import built_in
from opspec.task import Task
from orchestrator.judging import Judged
from orchestrator.review.entries import can_be_given, choose_entry, contract_of, entries_of, join
from orchestrator.review.subjects import Subject
from orchestrator.translation.calls.asked import as_reviewed, asked_task, completed, has_reference, unjudged_op
from orchestrator.translation.calls.building import build_values
from orchestrator.translation.calls.choosing_a_unit import judge_on_the_right_unit
from orchestrator.translation.calls.original import Driven, RunOriginal
from orchestrator.translation.calls.pairing import Pairing
from orchestrator.translation.calls.rendering import render
from orchestrator.translation.job import Job, Outcome, unchecked
from orchestrator.translation.port import Port
from orchestrator.translation.unit.watching import Watch
from portio.atomic import write_atomically
from portio.errors import Unavailable
from workers.translate.branches import PREDEFINED, included_name
from workers.translate.step import Plan

_NO_CASES = "there are no cases to run the original and the port on. Give --cases; a --reference is optional"
_MOST_PROBED = 4
# Its `case` labels are not C++ until it is expanded, and only signatures are read.
_UNREAD = {"AT_DISPATCH_SWITCH(...)": "0"}


def _kernels(job: Job) -> frozenset[str] | None:
    """Those of the operators that launch the chosen ones."""
    program, kernels = job.program, {each.name for each in job.program.kernels}
    if job.chosen is None or job.request.source.kernel not in kernels:
        return job.chosen
    operators = (name for name in program.users(job.chosen) if not name.startswith(("PYBIND11_", "TORCH_LIBRARY")))
    return frozenset(program.reach(operators) & kernels | job.chosen)


def _write(job: Job, shared: Mapping[str, int]) -> tuple[Port, str]:
    """Also returns how it is used."""
    port = job.write(Plan(job.platform, _kernels(job), shared_bytes=shared))
    module = next((found[1] for _, found in job.program.find(r"\bPYBIND11_MODULE\s*\(\s*(\w+)")), None)
    target = job.name if module in (None, "TORCH_EXTENSION_NAME") else module
    build = render("extension.cmake.j2", target=target, is_module=bool(module), **build_values(job, port))
    write_atomically(port.root / "CMakeLists.txt", build)
    loading = f"`import {target}`" if module else f'`torch.ops.load_library("lib{target}.so")`'
    return port, f"`CMakeLists.txt` builds the extension. After `import torch_npu`, load it with {loading}."


def _subject(job: Job, port: Port) -> Subject:
    original, asked = as_reviewed(job), job.request.source
    given = {"reference": original.reference, "cases": original.cases, "op": asked.op or original.config.op}
    subject = port.subject(asked.model_copy(update=given))
    return replace(subject, review=subject.review.model_copy(update={"kernel": asked.kernel or original.config.entry}))


def _task(job: Job, subject: Subject, entry: Entry) -> tuple[Task, Bundle]:
    task, bundle = asked_task(job), subject.bundle.entered_at(entry)
    if task.reference or built_in(task.named_op):
        try:
            joined, bundle = join(subject, entry)
            spec, parameters = joined.spec, bundle.manifest.parameters
            cases = joined.cases or tuple(
                each for each in spec.practice_cases() if can_be_given(each, spec, parameters)
            )
            return task.model_copy(update={"contract": joined.contract, "cases": cases}), bundle
        except Unavailable:
            if task.reference:
                raise
    return task.model_copy(update={"contract": contract_of(entry)}), bundle


def _original(job: Job, bundle: Bundle) -> Callable[[Watch], RunOriginal]:
    program, files = job.program, tuple(job.program.files)
    layout = Layout(
        form="torch",
        kernels=program.sources,
        include_folders=program.folders,
        defines=PREDEFINED | _UNREAD | dict(program.defines),
    )
    manifest = Manifest(op=job.name, target="cuda", cann="", library=job.name, entry=job.name, parameters=())
    original = Bundle(
        root=job.root, manifest=manifest, files=files, sha256=content_sha256(job.root, files), layout=layout
    )
    if (found := for_cuda.calling_unit(original, bundle.manifest.entry, job.platform)) is None:
        raise Unavailable("oracle", f"the original registers no {bundle.manifest.entry} for CUDA")
    included = filter(None, (included_name(file, each) for file in program.files.values() for each in file.directives))
    folders = for_cuda.include_folders(included, job.folder())
    driven = Driven(job, found[0].relative_to(job.root).as_posix(), found[1], (for_cuda.PROGRAM,), folders)

    def run(watch: Watch, call: Call, varied: bool) -> Observation:
        folder = job.folder()
        return driven.run(call, stage_binding(bundle, call, folder), folder, varied=varied, watch=watch)

    return lambda watch: partial(run, watch)


def _with_what_changes(task: Task, run: RunOriginal, seed: int) -> Task:
    """A binding often writes a tensor that it takes by value. With no reference, only a run shows what it returns."""
    small = sorted(task.cases, key=lambda case: (not case.elements, case.elements))[:_MOST_PROBED]
    changed = {name for case in small for name in run(task.spec.draw(case, seed), False).changed_inputs}

    def complete(call: Call) -> Call:
        arrays = {name: each for name, each in call.arguments.items() if isinstance(each, np.ndarray)}
        own = {
            name: TensorSpec(dtype=arrays[name].dtype.name, shape=arrays[name].shape) for name in changed & {*arrays}
        }
        if not has_reference(task):
            own |= {name: each.chosen for name, each in run(call, False).outputs.items() if each.chosen}
        return replace(call, outputs=dict(sorted(own.items())) | call.outputs)

    return completed(task, complete)


def _judge(job: Job, port: Port) -> Outcome:
    subject = _subject(job, port)
    entry = choose_entry([subject])[1]
    task, bundle = _task(job, subject, entry)
    built = job.box.build(bundle).verdict
    if built.outcome != "passed":
        return Outcome(port, (Judged(verdict=port.located(built), cut_short=True),))
    if not task.cases:
        raise Unavailable("run", _NO_CASES)
    original, kernels = _original(job, bundle), [each for each in job.program.kernels if each.name in entry.aliases]
    task = _with_what_changes(task, original(Watch(job)), job.request.source.seed)
    first = (kernels or job.program.kernels)[0]

    def adapt(case: Case) -> Case | None:
        return case if task.contract or can_be_given(case, task.spec, bundle.manifest.parameters) else None

    def judged(job: Job, run: RunOriginal, shared: Mapping[str, int]) -> Outcome:
        port = _write(job, shared)[0]
        written = _task(job, _subject(job, port), entry)[1]
        return Pairing(job, port, task, written, run, first.file.place(first.start), adapt).judge()

    outcome = judge_on_the_right_unit(job, task, original, judged)
    unrun = [each.name for each in entries_of(subject) if each.name != entry.name]
    reasons = {"other entry points": f"they are ported, and were not run: {', '.join(unrun)}"} if unrun else {}
    reasons["build with torch_npu"] = (
        "the binding ran against our stand-ins for ATen and torch_npu, and its CMake build did not run"
    )
    beyond = Judged(verdict=merge([optional(reasons), unjudged_op(task)]))
    return replace(outcome, parts=(*outcome.parts, beyond), kernels=tuple(dict.fromkeys(each.name for each in kernels)))


def judge(job: Job) -> Outcome:
    port, usage = _write(job, {})
    if port.translated.verdict.outcome != "passed":
        return Outcome(port)
    job.progress.stage("run")
    try:
        outcome = _judge(job, port)
        return replace(outcome, notes=(usage, *outcome.notes))
    except NotBuilt as failure:
        return Outcome(port, (Judged(verdict=failure.verdict, cut_short=True),), notes=(usage,))
    except Unavailable as gap:
        return Outcome(port, (unchecked(gap.check, gap.reason),), notes=(usage,))
