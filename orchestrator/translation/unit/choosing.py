"""Chooses a unit for each kernel from its captured launches, and holds a port on the cube to its promise."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from kernelsrc.findings import Finding, NotChecked, Place, Rule, Verdict
from npuemu.cuda.trace import Buffer, Launch, Trace
from opspec.spec import CUBE_BLOCK
from orchestrator.judging import Judged
from orchestrator.translation.job import Job, Outcome
from orchestrator.translation.replay import parameter_names
from orchestrator.translation.rows import why_not
from orchestrator.translation.unit.attention import Attention
from orchestrator.translation.unit.bounding import Shown
from orchestrator.translation.unit.choice import Choice, Handed
from orchestrator.translation.unit.code import Code
from orchestrator.translation.unit.form import Form
from orchestrator.translation.unit.playing import Player
from orchestrator.translation.unit.product import Product
from orchestrator.translation.unit.recognising import Recognised, recognise
from orchestrator.translation.unit.sample import Sample, extents_of, sample_of, scalars_of
from orchestrator.translation.unit.streaming import advice_for
from orchestrator.translation.unit.swapping import admitted, limits_of, swap_for
from workers.translate.cube.libraries import folder_of
from workers.translate.cube.signature import signature_of

_MOST_KINDS = 4  # Of launch, for each kernel. One that is nothing of ours counts half.


def _is_vector(form: Form) -> bool:
    return isinstance(form, Product) and form.is_vector


def _warning(place: Place, message: str, form: Form) -> Finding:
    card = "flash-attention-template" if isinstance(form, Attention) else "matmul-template"
    about = {"file": place.file, "line": place.line, "message": message, "card": card}
    return Finding.model_validate({"rule": Rule.PERFORMANCE, "severity": "warning", **about})


def _left_as_threads(kernel: str, found: Recognised) -> str:
    what = f"computes {found.form.described()}" if found.is_exact else f"is much like {found.form.described()}"
    unit = "streams faster through SIMD" if _is_vector(found.form) else "belongs on the cube"
    return f"{kernel} {what}, which {unit}. It stays SIMT threads, and no template stands in, since {found.why_not}"


def _veto(job: Job, code: Code, kernel: str, buffers: Sequence[Buffer]) -> str | None:
    if not job.request.choices.cube:
        return "`--set cube=off` was given"
    if isinstance(signature := signature_of(job.program, kernel), str):
        return signature
    symbols = (each.symbol for each in buffers if each.symbol and each.symbol.rpartition("::")[2] in code.reach)
    return code.side_effect or next((f"it uses `{symbol}`, which a launch does not show" for symbol in symbols), None)


def _plain(job: Job, first: Launch, seen: Sample, form: Form, shown: Shown, launch: Launch) -> Mapping[int, bytes]:
    if launch.spelled != first.spelled or not launch.before:
        return {}
    names = parameter_names(job.program, launch)
    if not (sized := admitted(form, shown, seen, scalars_of(launch, names))):
        return {}
    sample, extent = sample_of(launch, names, ()), extents_of(launch, names, ())[form.out.name]
    if any(each.length(sized.sizes) > sample.before[each.name].size for each in (*sized.inputs, sized.out)):
        return {}
    whole, result = launch.before[extent.buffer].read_bytes(), sized.plain(sample).tobytes()
    return {extent.buffer: whole[: extent.start] + result + whole[extent.start + len(result) :]}


def _least_work(form: Form) -> int:
    if not isinstance(form, Attention):
        return 0 if _is_vector(form) else form.work
    return form.work // 2 if form.sizes["q"] >= CUBE_BLOCK else 1  # A causal mask hides nearly half.


def _hand_over(job: Job, launch: Launch, seen: Sample, found: Recognised, shown: Shown, place: Place) -> Handed:
    form, kernel = found.form, launch.kernel
    swap = swap_for(launch, parameter_names(job.program, launch), seen, form, shown)
    where = "as a stream on the vector cores" if _is_vector(form) else "on the cube"
    what = f"{kernel} computes {form.described()}"
    warning = _warning(place, f"{what}. Our template in {folder_of(swap.call)}/ does that {where}, in its place", form)
    note = (
        f"`{launch.spelled}` is replaced by the template in `{folder_of(swap.call)}/`, after {found.runs} runs on the"
        f" oracle against our reference. The template takes launches with {limits_of(swap)}, if the grid matches, and"
        " the block and the other scalars are as they were seen. Any other launch runs the translated kernel."
    )
    reason = f"the threads of {kernel} are built and kept for other launches. `--set cube=off` runs and checks them"
    gap = NotChecked(check="the translated kernel", reason=reason, required=False)
    return Handed(swap, what, _least_work(form), warning, note, gap, partial(_plain, job, launch, seen, form, shown))


def _kinds(job: Job, launches: Sequence[Launch]) -> list[Launch]:
    """The first launch with each set of extents and scalars."""
    kinds: dict[str, Launch] = {}
    for launch in launches:
        kinds.setdefault(repr((launch.spelled, scalars_of(launch, parameter_names(job.program, launch)))), launch)
    return list(kinds.values())


def _for_kernel(player: Player, kinds: Sequence[Launch], place: Place) -> Iterator[Handed | Finding]:
    job, buffers, kernel = player.job, player.buffers, kinds[0].kernel
    replaced: list[tuple[str, Form, Shown, Sample]] = []
    left, is_warned, unfit = float(_MOST_KINDS), False, set()
    for launch in kinds:
        code, names = Code(job.program, launch.spelled), parameter_names(job.program, launch)
        if left <= 0 or launch.spelled in unfit:
            continue
        seen = sample_of(launch, names, buffers)
        if any(its == launch.spelled and admitted(form, shown, first, seen) for its, form, shown, first in replaced):
            continue
        given = zip(names, launch.arguments, strict=True)
        writable = [name for name, each in given if name in seen.before and "const" not in each.type.partition("*")[0]]
        found = recognise(seen, writable, code, partial(player.play, launch), _veto(job, code, kernel, buffers))
        left -= 1 if found else 0.5
        unfit |= {launch.spelled} if found and found.form.misfit(seen) else set()
        if found and found.shown:
            replaced.append((launch.spelled, found.form, found.shown, seen))
            yield _hand_over(job, launch, seen, found, found.shown, place)
        elif found and not is_warned:
            is_warned = True
            yield _warning(place, _left_as_threads(kernel, found), found.form)


def _for_trace(job: Job, launches: Sequence[Launch], buffers: Sequence[Buffer]) -> Iterator[Handed | Finding | str]:
    kinds = _kinds(job, launches)
    suspects = [each for each in kinds if Code(job.program, each.spelled).sums_products]
    player = Player(job, suspects, buffers)
    for kernel in {each.name: each for each in job.program.kernels}.values():
        own = [each for each in suspects if each.kernel == kernel.name]
        answers = list(_for_kernel(player, own, kernel.file.place(kernel.start))) if own else []
        yield from answers
        if not answers and (first := next((each for each in kinds if each.kernel == kernel.name), None)):
            seen = sample_of(first, parameter_names(job.program, first), buffers)
            yield from filter(None, [advice_for(Code(job.program, first.spelled), kernel, seen)])


def choose(job: Job, traces: Sequence[Trace]) -> Choice:
    """Each kernel is judged by the first trace that captured it."""
    answers: list[Handed | Finding | str] = []
    done: set[str] = set()
    for trace in traces:
        captured = [each for each in trace.launches if each.before and each.kernel not in done]
        answers += _for_trace(job, captured, trace.buffers)
        done |= {each.kernel for each in captured}
    notes = [each for each in answers if isinstance(each, str)]
    notes += ["What is said here of SIMD and SIMT rests on published rules of thumb, not on a measurement."] * bool(
        notes
    )
    handed = tuple(each for each in answers if isinstance(each, Handed))
    return Choice(handed, tuple(each for each in answers if isinstance(each, Finding)), tuple(notes))


def _shortfall(choice: Choice, outcome: Outcome) -> str | None:
    verdict = outcome.verdict
    if verdict.outcome != "passed":
        return f"the port with it did not pass: {why_not(verdict)}"
    macs, lanes = (sum(record[name] for record in outcome.work) for name in ("cube_macs", "vector_lanes"))
    is_idle = macs < sum(each.work for each in choice.handed) or not (macs or lanes)
    return "the port's launches did not reach it" if is_idle else None


def on_the_right_unit(job: Job, choice: Choice, port: Callable[[Job], Outcome]) -> Outcome:
    """`port` writes and judges a port, with its job's `choice`. One that fails on the cube is made again without it."""
    outcome = port(replace(job, choice=choice) if choice.handed else job)
    findings, notes, gaps = list(choice.findings), list(choice.notes), []
    if choice.handed and (why := _shortfall(choice, outcome)):
        outcome = port(job)
        tail = f". It stays SIMT threads: our template fits, but {why}"
        findings += [each.finding.model_copy(update={"message": each.what + tail}) for each in choice.handed]
    elif choice.handed:
        outcome = replace(outcome, route="template")
        findings += [each.finding for each in choice.handed]
        notes, gaps = [*(each.note for each in choice.handed), *notes], [each.gap for each in choice.handed]
    said = Judged(verdict=Verdict(findings=tuple(findings), not_checked=tuple(gaps)))
    return replace(outcome, parts=(*outcome.parts, said), notes=(*outcome.notes, *notes))
