"""Measures the sides on one card, in turns, so that a drift in its clock or its heat falls on both alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median

from kb.platform import Platform
from npubox.cann.msprof import Measured
from npubox.cann.timing import Timing, timing_of
from npubox.remote.box import RemoteBox
from orchestrator.bench.contender import Contender, Load
from orchestrator.progress import Progress


@dataclass(frozen=True)
class Turns:
    """One side's turns on one case."""

    turns: tuple[Measured, ...]

    @property
    def medians(self) -> list[float]:
        return [median(sum(launch.us for launch in call) for call in turn.rounds) for turn in self.turns]

    def timing(self, load: Load, platform: Platform) -> Timing:
        pooled = replace(self.turns[0], rounds=tuple(call for turn in self.turns for call in turn.rounds))
        dtype, macs = next(iter((load.demand.cube_macs or {}).items()), (None, 0)) if load.demand else (None, 0)
        timing = timing_of(load.name, pooled, load.demand.bytes if load.demand else None, macs, dtype, platform)
        if load.demand is None:
            method = (
                "Device-side task time from msprof, summed over the program's kernels. A launch that it repeats counts"
                " once, at the median of its repeats. L2 is not flushed."
            )
            return timing.model_copy(update={"method": method})
        return timing


def take_turns(
    box: RemoteBox, contenders: Sequence[Contender], load: int, pairs: int, progress: Progress
) -> list[Turns]:
    """The order is A B, B A, A B, and so on."""
    workshop, turns = box.site.workshop, [list[Measured]() for _ in contenders]
    workshop.require_idle("before")
    for pair in range(pairs):
        progress.tell(f"measuring, turn {pair + 1} of {pairs}")
        for at in sorted(range(len(contenders)), reverse=pair % 2 == 1):
            turns[at].append(contenders[at].measure(box, load))
    workshop.require_idle("after")
    return [Turns(tuple(each)) for each in turns]
