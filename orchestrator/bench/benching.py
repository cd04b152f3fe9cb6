"""A comparison from start to end: check each side, model it, and measure both on a card if there is one."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from kb.platform import names_a_chip
from kernelsrc.findings import Finding, NotChecked, Place, Rule, Verdict, merge, optional, weakest
from npubox.cann.msprof import FailedWhenRepeated
from npubox.emulator import EmulatorBox
from npubox.remote.box import RemoteBox
from npubox.remote.site import Site
from npubox.speed import ModelError, Speed, speed_of
from npuemu.build import BuildFailed
from npuemu.timing.estimate import Estimate
from orchestrator.bench import comparing
from orchestrator.bench.asking import Plan, Side
from orchestrator.bench.card import Turns, take_turns
from orchestrator.bench.comparing import Difference
from orchestrator.bench.contender import Contender, Examined, Load
from orchestrator.bench.operators import Operator
from orchestrator.bench.programs import Program
from orchestrator.bench.result import BenchResult, CaseTimes, SideResult
from orchestrator.boxes import opening
from orchestrator.on_box import NOT_TIMED, as_found_there
from orchestrator.progress import Progress
from orchestrator.settings import Settings
from portio.errors import InputError, Unavailable

Estimates = dict[tuple[str, str], Estimate]
"""By a side's label and a case's name."""


@dataclass
class _Entrant:
    """`turns` has an item for each load, once a card has measured them all."""

    side: Side
    contender: Contender
    box: EmulatorBox
    examined: Examined = field(default_factory=lambda: Examined(Verdict()))
    turns: list[Turns] = field(default_factory=list)

    def add(self, verdict: Verdict) -> None:
        self.examined = replace(self.examined, verdict=merge([self.examined.verdict, verdict]))

    def absolute(self, place: Place) -> Place:
        return place.model_copy(update={"file": str(self.side.locate(place.file))})

    def verdict(self) -> Verdict:
        """It says whose each fault is."""
        verdict, label = self.examined.verdict, f"{self.side.label}: " * bool(self.side.label)
        findings = tuple(
            each.model_copy(
                update={"message": label + each.message, "file": str(self.side.locate(each.file))}
                | {"related": tuple(map(self.absolute, each.related))}
            )
            for each in verdict.findings
        )
        gaps = tuple(gap.model_copy(update={"reason": label + gap.reason}) for gap in verdict.not_checked)
        return Verdict(evidence=verdict.evidence, findings=findings, not_checked=gaps)

    def speed(self, at: int) -> Speed:
        load, platform = self.examined.loads[at], self.side.platform
        timing = self.turns[at].timing(load, platform) if self.turns else None
        return speed_of(load.name, load.inputs, platform, load.demand, load.estimate, timing).relocated(self.absolute)


def _attempted(work: Callable[[], Verdict]) -> Verdict:
    try:
        return work()
    except Unavailable as gap:
        return Verdict(not_checked=(NotChecked(check=gap.check, reason=gap.reason),))
    except BuildFailed as failure:
        return failure.verdict
    except FailedWhenRepeated as failure:
        return as_found_there(failure.verdict, None, "on the box, when it was called many times to be timed")


def carry_out(
    sides: Sequence[Side], plan: Plan, settings: Settings, progress: Progress
) -> tuple[BenchResult, Estimates]:
    with ExitStack() as stack:
        site = stack.enter_context(opening(settings.box, settings, sides[0].platform, progress))
        beside = Verdict() if site else optional({"speed": NOT_TIMED})
        if site:
            if sides[0].platform != sides[-1].platform:
                raise InputError("a box has one chip, and A and B are given two. Leave out --soc, or --box")
            progress.stage(f"connecting to {site.link.name}")
            stack.callback(site.workshop.release)
            beside = _attempted(partial(_settle, site, settings))
            sides = [side.on(site.platform) for side in sides]
        entrants = [_enter(side, plan, settings, progress, stack) for side in sides]
        if beside.outcome == "passed":
            beside = merge([beside, _contest(entrants, site, plan, progress)])
        return _conclude(entrants, beside, site)


def _settle(site: Site, settings: Settings) -> Verdict:
    site.admit()
    site.settle_platform("chosen" if settings.soc or names_a_chip(settings.target) else "open")
    facts = site.facts()
    if facts.runtime == "emulator":
        return optional({"speed": "the box's toolkit is the emulator, so nothing is measured there"})
    if facts.runtime != "card" or not facts.has_msprof:
        lack = "msprof" if facts.runtime == "card" else "card to use"
        raise Unavailable("speed", f"the box has no {lack}. For modelled times, give --box emulator")
    return Verdict()


def _enter(side: Side, plan: Plan, settings: Settings, progress: Progress, stack: ExitStack) -> _Entrant:
    box = EmulatorBox(side.platform, settings.cache, settings.cxx, settings.timeout, progress.tell)
    folder = Path(
        stack.enter_context(tempfile.TemporaryDirectory(prefix="port-", ignore_cleanup_errors=True))
    ).resolve()
    if side.is_program:
        return _Entrant(side, Program(side, box, plan, folder, progress, stack), box)
    contract = side.family.contract if side.family else None
    return _Entrant(side, Operator(side.subject, box, plan, folder, progress, contract), box)


def _all_pass(entrants: Sequence[_Entrant]) -> bool:
    return all(each.examined.verdict.outcome == "passed" for each in entrants)


def _contest(entrants: Sequence[_Entrant], site: Site | None, plan: Plan, progress: Progress) -> Verdict:
    """Returns what belongs to neither side."""
    has_card = site is not None and site.facts().runtime == "card"

    def examine(entrant: _Entrant) -> Verdict:
        entrant.examined = entrant.contender.examine(needs_model=not has_card)
        return Verdict()

    for entrant in entrants:
        progress.stage(entrant.side.label or str(entrant.side.path))
        entrant.add(_attempted(partial(examine, entrant)))
    if not _all_pass(entrants):
        return Verdict()
    _require_the_same_cases([each.examined.loads for each in entrants])
    if site is None:
        return Verdict()
    progress.stage("on the box")
    for entrant in entrants:
        if _all_pass(entrants):
            entrant.add(_attempted(partial(entrant.contender.check_on, RemoteBox(site, entrant.box))))

    def measure() -> Verdict:
        box, contenders = RemoteBox(site, entrants[0].box), [each.contender for each in entrants]
        loads = [take_turns(box, contenders, at, plan.pairs, progress) for at in range(len(entrants[0].examined.loads))]
        for entrant, turns in zip(entrants, zip(*loads, strict=True), strict=True):
            entrant.turns = list(turns)
        return Verdict()

    return _attempted(measure) if has_card and _all_pass(entrants) else Verdict()


def _require_the_same_cases(loads: Sequence[Sequence[Load]]) -> None:
    if len(loads[0]) != len(loads[-1]):
        raise InputError(f"A has {len(loads[0])} to time, and B has {len(loads[-1])}. Choose one case with --case")
    for a, b in zip(loads[0], loads[-1], strict=True):
        if a.tensors and b.tensors and (why := comparing.inequality(a, b)):
            raise InputError(f"a comparison needs the same shapes and types, but {why}")


def _difference(
    a: _Entrant, b: _Entrant, speeds: Sequence[tuple[Speed, ...]], among: Sequence[int]
) -> Difference | None:
    """Of the sums over the loads `among`."""
    if a.turns:
        turns = ([sum(its) for its in zip(*(side.turns[at].medians for at in among), strict=True)] for side in (a, b))
        spread = max(each.measured.spread for at in among for each in speeds[at] if each.measured)
        return comparing.measured(next(turns), next(turns), spread)
    a_us, b_us = (sum(speeds[at][side].us for at in among) for side in (0, 1))
    return comparing.modelled(a_us, b_us, ModelError.on(a.side.platform)) if a_us and b_us else None


def _side_result(entrant: _Entrant, speeds: Sequence[Speed]) -> SideResult:
    bundle, examined = entrant.side.subject.bundle, entrant.examined
    names = (its.measured.kernels if its.measured else [kernel.name for kernel in its.kernels] for its in speeds)
    return SideResult(
        path=str(entrant.side.path.resolve()),
        form=bundle.layout.form,
        soc=entrant.side.platform.soc,
        source_sha256=bundle.sha256,
        verdict=examined.verdict.outcome if examined.loads or examined.verdict != Verdict() else "unchecked",
        outputs_checked=examined.checked,
        kernels=tuple(dict.fromkeys(name for its in names for name in its)),
        notes=tuple(examined.notes),
    )


def _conclude(entrants: Sequence[_Entrant], beside: Verdict, site: Site | None) -> tuple[BenchResult, Estimates]:
    verdict, (a, b) = merge([*(each.verdict() for each in entrants), beside]), (entrants[0], entrants[-1])
    among = range(len(a.examined.loads) if verdict.outcome == "passed" else 0)
    speeds = [tuple(each.speed(at) for each in entrants) for at in among]
    unequal = [why for at in among if (why := comparing.inequality(a.examined.loads[at], b.examined.loads[at]))]
    doubts = [f"{why}, so their times are not those of the same work" for why in unequal]
    if a.turns and a.side.is_program != b.side.is_program:
        doubts.append("L2 is flushed before each call of an operator, and not in a program, which may gain by that")

    unchecked = [each.side.label for each in entrants if each.examined.checked == "no"]

    def difference(these: Sequence[int]) -> Difference | None:
        found = _difference(a, b, speeds, these) if these and a is not b else None
        return found and (comparing.withheld(found) if unequal else comparing.qualified(found, unchecked))

    sums = [round(sum(its[at].us for its in speeds), 3) if speeds else None for at in range(len(entrants))]
    sides = [_side_result(each, [its[at] for its in speeds]) for at, each in enumerate(entrants)]
    result = BenchResult(
        version=1,
        verdict=verdict.outcome,
        evidence=weakest(each.examined.verdict.evidence for each in entrants),
        basis="measured" if a.turns else "modelled",
        a_us=sums[0],
        b_us=None if a is b else sums[1],
        difference=difference(among),
        model_error=None if a.turns else ModelError.on(a.side.platform),
        findings=(
            *verdict.findings,
            *(Finding(rule=Rule.PERFORMANCE, severity="warning", message=why) for why in doubts),
        ),
        not_checked=verdict.not_checked,
        a=sides[0],
        b=None if a is b else sides[1],
        cases=tuple(
            CaseTimes(name=its[0].case, a=its[0], b=None if a is b else its[1], difference=difference([at]))
            for at, its in enumerate(speeds)
        ),
        box=site and site.link.name,
    )
    estimates = {
        (each.side.label, speed.case): estimate
        for at in among
        for each, speed in zip(entrants, speeds[at], strict=True)
        if (estimate := each.examined.loads[at].estimate)
    }
    return result, estimates
