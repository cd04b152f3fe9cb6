"""Judges kernels without their program: each captured launch is played on the emulator, on the original's inputs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from kernelsrc.findings import Finding, NotChecked, Rule, Verdict, merge, optional
from npubox.harness.printed import complaint_in
from npuemu.build import BuildFailed
from npuemu.cuda.trace import Launch, Trace
from opspec.call import Array
from opspec.precision import Comparison
from orchestrator.judging import Judged
from orchestrator.on_box import not_sent
from orchestrator.translation.comparing import against_the_oracle, as_array
from orchestrator.translation.emulated import Emulated, set_up
from orchestrator.translation.job import ORACLE, OWN_CHECK, Job, Outcome, unchecked
from orchestrator.translation.original import Arguments, OriginalProgram, shared_bytes
from orchestrator.translation.port import Port
from orchestrator.translation.replay import Replay
from orchestrator.translation.rows import buffer_name, judged_case
from portio.atomic import write_atomically
from workers.translate.layout import lay_out, ported_name
from workers.translate.step import Plan
from workers.translate.translating import translate

Results = Mapping[int, Mapping[int, bytes]]
# Large and finite in every float type, since NaN slips through `fabs(a - b) > tolerance`.
_NONSENSE = b"\x57"


def _compared(
    job: Job, trace: Trace, launch: Launch, ours: Mapping[int, bytes], again: Callable[[], Trace]
) -> list[tuple[str, Comparison]]:
    """What it must leave alone is compared too."""
    results, plain = [], cache(lambda: job.choice.plain(launch))
    for number, data in ours.items():
        dtype = trace.buffers[number].dtype

        def left_by(its: Launch, number: int = number, dtype: str | None = dtype) -> Array:
            return as_array(its.after.get(number, its.before[number]).read_bytes(), dtype)

        def varied(number: int = number, left_by: Callable[[Launch], Array] = left_by) -> Array | None:
            if number in plain():
                return as_array(plain()[number], trace.buffers[number].dtype)
            same = (each for each in again().launches if each.number == launch.number and number in each.before)
            return next(map(left_by, same), None)

        comparison = against_the_oracle(as_array(data, dtype), left_by(launch), varied, typed=dtype is not None)
        results.append((buffer_name(job, replace(trace, launches=(launch,)), number), comparison))
    return results


def _own_check(job: Job, original: OriginalProgram, arguments: Arguments, results: Results) -> tuple[Verdict, bool]:
    """The original goes on from the port's results. Returns its verdict, and whether it judges them at all."""

    def run(change: Callable[[bytes], bytes]) -> tuple[str | None, str]:
        folder, cwd, check = job.folder(), job.folder(), job.request.source.check
        files: dict[int, dict[int, Path]] = {launch: {} for launch in results}
        for launch, buffers in results.items():
            for number, data in buffers.items():
                files[launch][number] = folder / f"{launch}-{number}"
                write_atomically(files[launch][number], change(data))
        ended = original.run(arguments, cwd=cwd, results=files).process
        last = "".join(f": {line.strip()[:300]}" for line in ended.output.strip().splitlines()[-1:])
        if ended.status:
            return f"the program exited with status {ended.status}{last}", ended.output
        return check and (how := original.shell(check, cwd)) and f"the --check command {how}", ended.output

    job.progress.tell("running the program's own check on the port's results")
    failure, said = run(lambda data: data)
    spoiled, said_of_nonsense = (None, "") if failure else run(lambda data: _NONSENSE * len(data))
    if failure := failure or complaint_in(said, said_of_nonsense):
        return Verdict(findings=(Finding(rule=Rule.PRECISION, message=f"On the port's results, {failure}"),)), True
    if spoiled or complaint_in(said_of_nonsense, said_of_nonsense):
        return Verdict(), True
    return optional({OWN_CHECK: "the program ends in the same way when this kernel's results are nonsense"}), False


def _described(launch: Launch) -> str:
    blocks, threads = (
        "×".join(str(each) for each in extents if each > 1) or "1" for extents in (launch.grid, launch.block)
    )
    return f"{launch.spelled}, {blocks} blocks of {threads} threads"


def _deliver(job: Job, port: Port, replay: Replay, files: Mapping[str, str]) -> Port:
    """The files that ran, without the replay's `main`, and built as a library."""
    program = port.translated.program
    kept = {name: file for name, file in program.files.items() if name != replay.main_file}
    library = replace(program, files=kept, sources=(replay.launchers_file,))
    build = {"CMakeLists.txt": lay_out(library, job.platform, job.name)["CMakeLists.txt"]}
    ran = {name: text for name, text in files.items() if name != ported_name(replay.main_file)}
    return replace(port, root=job.run.bundle.resolve()).fill(ran | build)


def _beyond(job: Job, launches: Sequence[Launch], trace: Trace) -> Verdict:
    kernels = {launch.kernel for launch in launches}
    unplayed = sum(launch.kernel in kernels for launch in trace.launches) - len(launches)
    gaps = optional({"later launches": f"{unplayed:,} launches after these were not played"} if unplayed else {})
    asked = job.request.source
    reason = "the kernel is ported without its `main`, so it has no entry point for cases. Give it with its launcher"
    needs = [NotChecked(check="precision against fp64", reason=reason)] * bool(asked.reference or asked.op)
    reason = "the kernel is ported without its `main`, so there is no program to run there"
    return merge([gaps, Verdict(not_checked=(*needs, *[NotChecked(check="box", reason=reason)] * bool(job.site)))])


def play(
    job: Job, original: OriginalProgram, arguments: Arguments, trace: Trace, kernels: frozenset[str], *, delivers: bool
) -> Outcome:
    """If it `delivers`, the kernels become the run's bundle, each with a launcher."""
    launches = [each for each in trace.launches if each.kernel in kernels and each.before]
    plan = Plan(job.platform, kernels, False, shared_bytes([trace]), swaps=job.choice.swaps)
    if not launches:
        return Outcome(job.write(plan), (unchecked("oracle", "the kernel is given no device memory to compare"),))
    job.progress.stage("run")
    replay, data = Replay(job.program, launches, trace.buffers), job.folder()
    translated = translate(replay.as_program(), plan)
    files = lay_out(translated.program, job.platform, job.name)
    played = Port(job.folder(), translated, frozenset(job.program.files)).fill(files)
    port = _deliver(job, played, replay, files) if delivers else played
    if translated.verdict.outcome != "passed":
        return Outcome(port, () if delivers else (Judged(verdict=translated.verdict),))
    replay.stage(launches, data)
    try:
        ours = Emulated.run(set_up(job, played.subject(job.request.source).bundle, data))
    except BuildFailed as failure:
        return Outcome(port, (Judged(verdict=port.located(failure.verdict), cut_short=True),))
    results, faults = replay.results(launches, ours.read_back()), port.located(ours.faults)
    again = cache(lambda: original.run(arguments, varied=True, capture=kernels))
    parts = []
    for at, launch in enumerate(launches[: len(results) + 1]):
        compared = _compared(job, trace, launch, results[at], again) if at < len(results) else None
        place = next((each.file.place(each.start) for each in job.program.kernels if each.name == launch.kernel), None)
        parts.append(judged_case(f"launch {at + 1}", _described(launch), faults, compared, Verdict(), place))
    if len(results) < len(launches) and faults.outcome == "passed":
        parts.append(unchecked("emulation", f"the replay ended with status {ours.attempt.run.process.status}"))
    if not any(launch.after for launch in launches):
        parts.append(unchecked("oracle", "in the original, the kernel changes nothing to compare"))
    ran = tuple(dict.fromkeys(launch.kernel for launch in launches))
    if not delivers or merge(part.verdict for part in parts).outcome != "passed":
        return Outcome(port, tuple(parts), kernels=ran)
    written = {
        launch.number: {number: data for number, data in found.items() if number in launch.after}
        for launch, found in zip(launches, results, strict=True)
    }
    own, is_judged = _own_check(job, original, arguments, written)
    parts.append(Judged(verdict=merge([own, _beyond(job, launches, trace)])))
    note = f"`{ported_name(replay.launchers_file)}` launches the kernel. Its cases are the original's own launches."
    note += " The program's check ran on the oracle, with the port's results in place of the original's." * is_judged
    on_box, work = not_sent(job.site.link.name) if job.site else None, tuple(ours.attempt.run.all("work"))
    return Outcome(port, tuple(parts), (ORACLE, *[OWN_CHECK] * is_judged), ran, (note,), on_box, work=work)
