"""The modelled time of candidates, on the cases that tuning is for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from kernelsrc.bundle import Bundle
from npubox.emulator import EmulatorBox
from npubox.speed import speed_of
from npuemu.timing.estimate import Estimate
from npuemu.timing.roofline import roofline
from opspec.cases import Case
from opspec.sketch import as_given
from opspec.task import Task
from orchestrator.judging import describe_inputs
from orchestrator.speed.showing import speed_lines, summary
from portio.errors import Unavailable
from workers.agents.optimiser import Profile

MOST_CASES = 4
# One case may lose this much where the others gain more.
_MOST_LOSS = 1.02
_LEAST_WORK = 0.98


@dataclass
class Clock:
    task: Task
    box: EmulatorBox
    folder: Path
    start: Bundle
    _known: dict[str, list[Estimate]] = field(default_factory=dict)

    @cached_property
    def cases(self) -> Sequence[Case]:
        """The user's largest, at the size given, or else a spread of the operator's own."""
        given = sorted(map(as_given, self.task.cases), key=lambda case: -case.elements)
        own = () if given else self.task.spec.timed_cases()
        return given[:MOST_CASES] or own[:: max(math.ceil(len(own) / MOST_CASES), 1)]

    def estimates(self, bundle: Bundle) -> list[Estimate]:
        """Raises Unavailable."""
        if bundle.sha256 not in self._known:
            build = self.box.build(bundle)
            if build.program is None:
                raise Unavailable("timing", "it does not build")
            self._known[bundle.sha256] = [self.box.estimate(build, self.task.spec, c, self.folder) for c in self.cases]
        return self._known[bundle.sha256]

    def _objection(self, bundle: Bundle) -> str | None:
        """No result is checked at these sizes, so a version that leaves work out there must not win by it."""
        for case, before, after in zip(self.cases, self.estimates(self.start), self.estimates(bundle), strict=True):
            demand = self.task.spec.sketch(as_given(case), 0).demand
            least = roofline(self.task.platform, demand, before)
            macs = sum(count for kernel in after.kernels for count in kernel.cube_macs.values())
            touched = sum(kernel.touched_bytes for kernel in after.kernels)
            before_macs = sum(count for kernel in before.kernels for count in kernel.cube_macs.values())
            needed = min(sum((demand.cube_macs or {}).values()), before_macs)
            if touched < _LEAST_WORK * least.bytes or macs < _LEAST_WORK * needed:
                return f"on case {case.name} it does less work than the case needs"
            if after.us > _MOST_LOSS * before.us:
                return f"case {case.name} takes {after.us:,.1f} µs, and took {before.us:,.1f}"
        return None

    def profile(self, bundle: Bundle) -> Profile:
        """Its time is the geometric mean over the cases."""
        try:
            estimates, objection = self.estimates(bundle), self._objection(bundle)
        except Unavailable as error:
            return Profile(None, error.reason)
        lines = [line for pair in zip(self.cases, estimates, strict=True) for line in self._lines(*pair)]
        mean = math.prod(each.us for each in estimates) ** (1 / len(estimates))
        return Profile(None if objection else mean, "\n".join([*filter(None, [objection]), *lines]))

    def _lines(self, case: Case, estimate: Estimate) -> list[str]:
        demand = self.task.spec.sketch(as_given(case), 0).demand
        speed = speed_of(case.name, describe_inputs(case), self.task.platform, demand, estimate)
        return [f"{speed.inputs}: {summary(speed)}", *speed_lines(speed, lambda at: f"{at.file}:{at.line}", 8)]
