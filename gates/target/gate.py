"""The gate. Its run part is the emulator's own checks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from gates.gate import Judgement
from gates.target import absent, cautions, flags, left_out, loops, paths, project, removed
from gates.target.check import Check
from gates.target.report import Report
from kernelsrc.bundle import Bundle
from kernelsrc.device.missing import first_foreign_name, missing_headers
from kernelsrc.device.sites import Program, Site
from kernelsrc.device.survey import Survey, entries
from kernelsrc.device.walk import Walk
from kernelsrc.findings import NotChecked, Rule, Verdict
from kernelsrc.parsed import parse_bundle
from kernelsrc.pieces import Definition
from kernelsrc.unit import Unit
from npubox.box import Observation
from opspec.call import Call
from opspec.task import Task

SOURCE, HEADER, PATHS = "source", "header", "data paths"
# After this many looks, a place that is clean in one build of a large operator is not looked at in the others.
LOOKS_IN_EACH_BUILD = 60
# Each step works out one name or tries one function, in about 50 microseconds.
STEPS_TO_CONFIRM = STEPS_TO_DECIDE = 200_000
_REMEDY = "Name its folder with --include, or as `include` in port.toml"


class TargetGate:
    rule = Rule.UNSUPPORTED_ON_TARGET
    requirement = "device code uses nothing that the target drops, rejects or reads differently"

    def inspect(self, task: Task, bundle: Bundle) -> Verdict:
        parsed, target = parse_bundle(bundle, task.platform.npu_arch), task.platform.target
        tests = set(bundle.manifest.tests) - set(bundle.manifest.binding)
        units = [unit for unit in parsed.units if unit.file not in tests]
        gaps = [NotChecked(check=SOURCE, reason=str(why)) for file, why in parsed.failures.items() if file not in tests]
        roots = _roots([unit for unit in units if unit.sides != {"host"}])
        review = _Review(target, Program.of(parsed))
        for unit, own in roots.items():
            try:
                review.judge(unit, own)
                if target == "a5":
                    review.judge_left_out(unit, roots, is_whole=not gaps)
            except RecursionError:
                gaps.append(
                    NotChecked(check=SOURCE, reason=f"{unit.file}:1: its calls are nested too deeply to follow")
                )
        if target == "a5":
            project.judge_registration(units, review.report)
        if not gaps and not any(map(entries, roots)):
            gaps.append(NotChecked(check="kernel", reason=f"there is no AscendC kernel for {target} here"))
        return Verdict(
            findings=review.report.findings(), not_checked=(*gaps, *review.gaps.values(), *_missing(units, roots))
        )

    def judge(self, task: Task, call: Call, observation: Observation) -> Judgement:
        return Judgement(verdict=Verdict(evidence=observation.verdict.evidence))


def _roots(units: Sequence[Unit]) -> dict[Unit, list[Definition]]:
    """Each unit's kernel entries, and the device functions that it defines for another unit to call.

    With no entry anywhere, all device code is judged.
    """
    found = {unit: entries(unit) for unit in units}
    code = [piece for unit, own in found.items() if own for piece in unit.pieces]
    for unit, own in found.items():
        if not own:
            device = (each for piece in unit.pieces for each in piece.definitions if each.on_device)
            own += [
                each
                for each in device
                if not code or (each.exported and any(each.name.encode() in piece.words for piece in code))
            ]
    return found


@cache
def _checks(target: str) -> tuple[tuple[Check, ...], tuple[Check, ...]]:
    """Those for all code, and those for code that was not written for the target."""
    if target != "a5":
        return (absent.check(target),), ()
    return (*removed.CHECKS, *paths.CHECKS, *flags.CHECKS, *loops.CHECKS, absent.check(target)), cautions.checks()


class _Review:
    """Suspects are found in a first look at each function. Only the calls that lead to one are followed."""

    def __init__(self, target: str, program: Program) -> None:
        self._target, self._program = target, program
        self.report = Report()
        self.gaps: dict[str, NotChecked] = {}
        self._settled: set[object] = set()
        self._walks: list[tuple[dict[Site, list[Check]], Walk]] = []
        self._looks = 0
        self._to_confirm, self._to_decide = STEPS_TO_CONFIRM, STEPS_TO_DECIDE

    def judge(self, unit: Unit, roots: Sequence[Definition]) -> None:
        for place, why in unit.refusals:
            self.report.error(place, f"The build for {self._target.upper()} stops at this #error: {why}")
        survey = Survey(self._program, unit, roots)
        checks, for_older = _checks(self._target)
        files = (unit.file, *(file for _, file in unit.includes))
        is_older = survey.said.isdisjoint(cautions.WRITTEN_FOR_A5) and not any("arch35/" in file for file in files)
        if self._target == "a5" and is_older:
            checks += for_older
            project.judge_device(unit, survey.said, self.report)
        self.report.first_look = True
        self.report.suspected.clear()
        deferred: dict[Site, list[Check]] = defaultdict(list)
        for check in checks:
            self.report.undecided.clear()
            self._look(check, survey)
            if check.on_cube and "cube" not in unit.sides:
                continue
            for site in self.report.undecided - self.report.suspected.keys():
                deferred[site].append(check)
        self.report.first_look = False
        self._confirm(survey)
        self._decide(survey, deferred)

    def judge_left_out(self, unit: Unit, roots: dict[Unit, list[Definition]], *, is_whole: bool) -> None:
        left_out.warn(unit, self.report)
        if is_whole and unit.skipped:
            builds = [other for other in roots if other.file == unit.file]
            if not left_out.judge(self._program, unit, builds, self.report):
                reason = f"{unit.file}:1: the calls around its code for A3 alone are too many to follow"
                self.gaps.setdefault(SOURCE, NotChecked(check=SOURCE, reason=reason))

    def _look(self, check: Check, survey: Survey) -> None:
        if not check.uncalled_too and survey.said.isdisjoint(check.spellings):
            return
        if check.needs and not any(map(survey.symbols.says, check.needs)):
            return
        sites = survey.sites(check.spellings, uncalled_too=check.uncalled_too)
        if check.together:
            check.judge([survey.use(site) for site in sites if site.is_sound], self.report)
            return
        for site in sites:
            key = (check, frozenset(site.definition.piece.files) if check.once else site)
            if key in self._settled or self.report.blocks(site) or not check.screen(site, survey) or not site.is_sound:
                continue
            warnings, remarks = self.report.warnings_given, self.report.remarks
            check.judge([survey.use(site)], self.report)
            self._looks += 1
            is_clean = self.report.remarks == remarks and self._looks > LOOKS_IN_EACH_BUILD
            if self.report.warnings_given > warnings if check.once else is_clean:
                self._settled.add(key)

    def _confirm(self, survey: Survey) -> None:
        if suspected := self.report.suspected:
            walk, left = survey.walk(suspected, self._to_confirm), set(suspected)
            for use in walk:
                for fault in suspected[use.site]:
                    self.report.confirm(use, fault)
                left -= set() if use.running and use.running.doubt else {use.site}
                if not left:
                    break
            self._to_confirm = walk.steps
            if left and walk.steps < 0:
                place = next(iter(suspected.values()))[0].place
                reason = f"{place.file}:{place.line}: the calls that may lead to a fault here are too many to follow"
                self.gaps.setdefault(SOURCE, NotChecked(check=SOURCE, reason=reason))

    def _decide(self, survey: Survey, deferred: dict[Site, list[Check]]) -> None:
        if deferred and self._to_decide >= 0:
            walk = survey.walk(deferred, self._to_decide)
            if any(checks == deferred and earlier.holds_for(walk) for checks, earlier in self._walks):
                return
            self._walks.append((deferred, walk))
            for use in walk:
                for check in deferred[use.site]:
                    check.judge([use], self.report)
            self._to_decide = walk.steps
        if deferred and self._to_decide < 0:
            reason = f"{survey.symbols.unit.file}:1: tensors pass through too many calls to follow them all"
            self.gaps.setdefault(PATHS, NotChecked(check=PATHS, reason=reason))


def _missing(units: Sequence[Unit], roots: dict[Unit, list[Definition]]) -> Iterator[NotChecked]:
    """A header that was not found is required if kernels use a name that nothing else declares."""
    found: dict[str, NotChecked] = {}
    for unit in units:
        missing = [
            (place, name) for place, name in missing_headers(unit) if not (name in found and found[name].required)
        ]
        foreign = first_foreign_name(unit, roots.get(unit, ())) if missing else None
        for place, name in missing:
            needs = (
                f", and {foreign[0].file}:{foreign[0].line} uses {foreign[1]}, which nothing declares"
                if foreign
                else ""
            )
            required = bool(foreign) or name.startswith(("/", "../"))
            if required or name not in found:
                reason = f"{place.file}:{place.line}: {name} was not found{needs}. {_REMEDY}"
                found[name] = NotChecked(check=HEADER, reason=reason, required=required)
    # One line is enough for all the headers of one library.
    by_library: dict[tuple[str, bool], NotChecked] = {}
    for name, gap in found.items():
        by_library.setdefault((name if name.startswith((".", "/")) else name.partition("/")[0], gap.required), gap)
    yield from by_library.values()
