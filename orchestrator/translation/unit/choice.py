"""What was chosen for the kernels of one port."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from kernelsrc.findings import Finding, NotChecked
from npuemu.cuda.trace import Launch
from workers.translate.cube.swap import Swap


@dataclass(frozen=True)
class Handed:
    """One kernel's hand-over. `work` is the least that the cube must then do, and `what` says what it computes.

    `plain` gives the buffers that a launch leaves when our family's plain computation stands in, or nothing if the
    port's guard would not pass that launch.
    """

    swap: Swap
    what: str
    work: int
    finding: Finding
    note: str
    gap: NotChecked
    plain: Callable[[Launch], Mapping[int, bytes]] = field(compare=False)


@dataclass(frozen=True)
class Choice:
    """`findings` and `notes` are about the kernels that stay threads."""

    handed: tuple[Handed, ...] = ()
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def swaps(self) -> tuple[Swap, ...]:
        return tuple(dict.fromkeys(each.swap for each in self.handed))

    def plain(self, launch: Launch) -> Mapping[int, bytes]:
        """A port may differ from its original as much as this does: the cube sums in fp32, and in another order."""
        return next(filter(None, (each.plain(launch) for each in self.handed)), {})
