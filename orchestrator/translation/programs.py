"""Ports a CUDA program that has its own `main`, and judges it by the oracle and by its own check."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from kernelsrc.findings import Verdict, merge, optional
from kernelsrc.ported import PortedRecord
from npubox.harness.program_run import judge_own_check
from npuemu.build import BuildFailed
from npuemu.cuda.oracle import NotBuilt
from npuemu.cuda.trace import Contents, Trace
from opspec.call import Array
from opspec.precision import Comparison
from orchestrator.judging import Judged
from orchestrator.result import CaseResult
from orchestrator.review.running import Runner, has_cases
from orchestrator.translation import alone
from orchestrator.translation.comparing import against_the_oracle, as_array
from orchestrator.translation.emulated import Emulated, set_up
from orchestrator.translation.job import ORACLE, OWN_CHECK, REFERENCE, Job, Outcome, unchecked
from orchestrator.translation.original import Arguments, OriginalProgram, kernels_of, read_back, shared_bytes
from orchestrator.translation.port import Port
from orchestrator.translation.rows import buffer_name, judged_case, why_not
from orchestrator.translation.unit.choosing import choose, on_the_right_unit
from workers.translate.step import Plan

Runs = Sequence[tuple[Arguments, Trace]]


def _comparisons(
    ours: Emulated, trace: Trace, again: Callable[[], Trace], *, copies: bool
) -> Iterator[tuple[int, str, Comparison]]:
    """Each copy to the host, and each buffer that kernels changed."""

    def compared(data: bytes, contents: Contents, other: Callable[[], Sequence[Contents]]) -> Comparison:
        dtype, expected = trace.buffers[contents.buffer].dtype, contents.file.read_bytes()

        def varied() -> Array | None:
            found = [each.file.read_bytes() for each in other()]
            return as_array(found[0], dtype) if found and len(found[0]) == len(expected) else None

        return against_the_oracle(as_array(data, dtype), as_array(expected, dtype), varied, typed=dtype is not None)

    stream, at = ours.read_back(), 0
    for number, each in enumerate(trace.readbacks if copies else ()):
        data = stream[at : (at := at + each.file.stat().st_size)]
        comparison = compared(data, each, lambda number=number: again().readbacks[number : number + 1])  # type: ignore[misc]
        yield each.buffer, f"in copy {number + 1} to the host", comparison
    # The port skips a benchmark's library calls, which may write to any buffer.
    finals = {} if trace.library_calls else ours.finals(trace)
    for each in (each for each in trace.finals if each.buffer in finals):
        others = lambda each=each: [final for final in again().finals if final.buffer == each.buffer]  # noqa: E731
        yield each.buffer, "at the end", compared(finals[each.buffer], each, others)


def _is_managed(job: Job) -> bool:
    """A5 has no managed memory, so such a port makes copies to the host that the original does not."""
    return any(job.program.find(r"\bcudaMallocManaged\b"))


def _own_check(job: Job, ours: Emulated, trace: Trace) -> tuple[Verdict, bool]:
    """Its verdict, and whether it judges the results at all."""
    verdict = judge_own_check(ours.bench, ours.attempt, job.request.source.check)
    if trace.process.status:
        prefix = "The original fails too, on the oracle: "
        findings = (each.model_copy(update={"message": prefix + each.message}) for each in verdict.findings)
        verdict = verdict.model_copy(update={"findings": tuple(findings)})
    if any(gap.check == "results" for gap in verdict.not_checked):
        return optional({OWN_CHECK: "the program ends in the same way when its results are nonsense"}), False
    return verdict, verdict.outcome == "passed" and not ours.attempt.run.stopped and ours.faults.outcome == "passed"


def _judge_run(job: Job, original: OriginalProgram, port: Port, ours: Emulated, trace: Trace) -> tuple[Judged, bool]:
    arguments = ours.bench.arguments
    own, is_judged = _own_check(job, ours, trace)
    name, inputs = shlex.join(("main", *arguments)), ", ".join(kernels_of(trace))
    faults, results = port.located(ours.faults), None
    if not ours.attempt.run.stopped and own.outcome != "blocked":
        again = cache(lambda: original.again(job, arguments, trace))
        compared = _comparisons(ours, trace, again, copies=not _is_managed(job))
        results = [(f"{buffer_name(job, trace, buffer)}, {when},", each) for buffer, when, each in compared]
        if not all(each.passed for _, each in results) and original.draws_new_data(arguments, trace):
            launches = alone.play(job, original, arguments, trace, frozenset(kernels_of(trace)), delivers=False)
            row = CaseResult(name=name, phase="given", inputs=inputs, verdict=own.outcome, measures={}, gates={})
            verdict = merge([faults, own, *(each.verdict for each in launches.parts)])
            cases = (case for each in launches.parts for case in each.cases)
            return Judged(
                verdict=verdict, cases=(row.model_copy(update={"verdict": verdict.outcome}), *cases)
            ), is_judged
    place = next((each.file.place(each.start) for each in job.program.kernels if each.name in (job.chosen or ())), None)
    return judged_case(name, inputs, faults, results, own, place), is_judged


def _record(runs: Runs) -> PortedRecord:
    counts = {shlex.join(arguments): len(read_back(trace)) for arguments, trace in runs if trace.unread}
    first = shlex.join(runs[0][0])
    return PortedRecord(last_readback=counts | ({"": counts[first]} if first in counts else {}))


def _with_main(job: Job, original: OriginalProgram, runs: Runs) -> Outcome:
    traces = [trace for _, trace in runs]
    ran = tuple(dict.fromkeys(kernel for trace in traces for kernel in kernels_of(trace)))
    plan = Plan(job.platform, frozenset(ran) if job.chosen else None, True, shared_bytes(traces), runs[0][0])
    job.progress.stage("write")
    port = job.write(plan, record=None if _is_managed(job) else _record(runs))
    if port.translated.verdict.outcome != "passed":
        return Outcome(port)
    job.progress.stage("run")
    subject = port.subject(job.request.source)
    try:
        bench = set_up(job, subject.bundle, original.data)
    except BuildFailed as failure:
        return Outcome(port, (Judged(verdict=port.located(failure.verdict), cut_short=True),))
    parts, judges, work = [], [], []
    for arguments, trace in runs:
        job.progress.tell(f"running the port{''.join(f' with {each}' for each in arguments)}")
        ours = Emulated.run(bench, arguments)
        judged, is_judged = _judge_run(job, original, port, ours, trace)
        work += ours.attempt.run.all("work")
        parts.append(judged)
        judges.append(is_judged)
    met = [ORACLE, *[OWN_CHECK] * all(judges)]
    if unrun := [name for name in dict.fromkeys(k.name for k in port.translated.program.kernels) if name not in ran]:
        reason = f"they are ported and built, and no run of `main` launched them: {', '.join(unrun)}"
        parts.append(Judged(verdict=optional({"other entry points": reason})))
    if merge(part.verdict for part in parts).outcome != "passed":
        return Outcome(port, tuple(parts), kernels=ran)
    runner = Runner(job.box, job.run.cases, job.settings.jobs, job.progress)
    by_reference = runner.run(subject) if has_cases(subject) else None
    if by_reference:
        parts.append(by_reference.model_copy(update={"verdict": port.located(by_reference.verdict)}))
        met += [REFERENCE] * (by_reference.verdict.outcome == "passed")
    on_box = runner.run_on(job.site, subject, by_reference or Judged(verdict=Verdict())) if job.site else None
    notes = [f"`main` is kept. Given no arguments, it takes `{shlex.join(runs[0][0])}`."] * bool(runs[0][0])
    return Outcome(port, tuple(parts), tuple(met), ran, tuple(notes), on_box, work=tuple(work))


def _only_translated(job: Job, why: Verdict) -> Outcome:
    """Its translation says what has no A5 form, which is then often the cause on the oracle's side too."""
    port = job.write(Plan(job.platform, job.chosen))
    if port.translated.verdict.outcome == "passed":
        return Outcome(port, (Judged(verdict=why.model_copy(update={"evidence": "static"}), cut_short=True),))
    return Outcome(port)


def _not_launched(job: Job, trace: Trace) -> Verdict:
    what = " or ".join(sorted(job.chosen)) if job.chosen else "a kernel"
    said = "".join(f": {line.strip()[:200]}" for line in trace.process.output.strip().splitlines()[-1:])
    ending = f" It exited with status {trace.process.status}{said}." * bool(trace.process.status)
    reason = f"no run of `main` launched {what}.{ending} Give the arguments that do after `--`"
    return merge(
        [trace.verdict, unchecked("oracle", reason).verdict if trace.verdict.outcome == "passed" else Verdict()]
    )


def _why_alone(job: Job, outcome: Outcome) -> str | None:
    """What keeps `main` from being ported, or another kernel's fault. Neither need stop the chosen kernel."""
    verdict = outcome.verdict
    if any(gap.check == "translation" for gap in verdict.not_checked):
        return why_not(verdict)
    needed, functions = job.program.reach(job.chosen or ()), job.program.functions
    others = {
        (each.file.name, line): each.name
        for each in functions
        if each.space in ("kernel", "device") and each.name not in needed
        for line in range(each.file.place(each.start).line, each.file.place(each.end).line + 1)
    }
    faults = (each for each in verdict.findings if each.severity == "error")
    found = ((others.get((each.file or "", each.line or 0)), each) for each in faults)
    return next((f"{its.file}:{its.line}: {name} is blocked by {its.rule}" for name, its in found if name), None)


def _whole(job: Job) -> Outcome | None:
    """None if all of it has an A5 form. A program's only kernel is not stopped by a library in its benchmark."""
    if job.write(Plan(job.platform)).translated.verdict.outcome == "passed":
        return None
    if len(names := {each.name for each in job.program.kernels}) == 1:
        asked = job.request.source.model_copy(update={"kernel": names.pop()})
        as_chosen = replace(job, request=job.request.model_copy(update={"source": asked}))
        is_whole = as_chosen.write(Plan(job.platform, as_chosen.chosen)).translated.verdict.outcome == "passed"
        if is_whole and (outcome := judge(as_chosen, may_drop_main=False)).verdict.outcome != "unchecked":
            return outcome
    return Outcome(job.write(Plan(job.platform)))


def judge(job: Job, *, may_drop_main: bool = True) -> Outcome:
    if not job.chosen and (whole := _whole(job)):
        return whole
    job.progress.stage("oracle")
    original, wanted = OriginalProgram(job), job.chosen or {each.name for each in job.program.kernels}
    try:
        runs = list(original.runs(wanted))
    except NotBuilt as failure:
        return _only_translated(job, failure.verdict)
    arguments, trace = runs[0]
    if (faults := merge(each.verdict for _, each in runs)).outcome != "passed":
        return _only_translated(job, faults)
    if set(wanted).isdisjoint(kernels_of(trace)):
        return _only_translated(job, _not_launched(job, trace))
    choice = choose(job, [each for _, each in runs])
    if not job.chosen:
        return on_the_right_unit(job, choice, lambda job: _with_main(job, original, runs))
    if call := next((call for _, each in runs for call in each.library_calls if call.is_read), None):
        why = "".join(f"{place.file}:{place.line} " for place in filter(None, [call.place])) + f"calls {call.name}"
    else:
        outcome = on_the_right_unit(job, choice, lambda job: _with_main(job, original, runs))
        if (cause := _why_alone(job, outcome)) is None:
            return outcome
        why = cause
    if not may_drop_main:
        return _only_translated(job, unchecked("translation", why).verdict)
    kernels = job.chosen
    outcome = on_the_right_unit(
        job, choice, lambda job: alone.play(job, original, arguments, trace, kernels, delivers=True)
    )
    return replace(
        outcome, notes=(f"`main` is left out, since it cannot be ported: {why.rstrip('.')}.", *outcome.notes)
    )
