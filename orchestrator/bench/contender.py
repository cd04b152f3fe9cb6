"""The Contender interface: one side of a comparison, whether an operator on cases or a program on its own data."""

from dataclasses import dataclass, field
from typing import Literal, Protocol

from kernelsrc.findings import Verdict
from npubox.cann.msprof import Measured
from npubox.remote.box import RemoteBox
from npuemu.timing.estimate import Estimate
from opspec.sketch import Demand

OUTPUTS = "outputs"
# How far the outputs were checked, from the least.
Checked = Literal["no", "at reduced size", "yes"]


@dataclass(frozen=True)
class Load:
    """What one side is timed on. `tensors` has a case's dtypes and shapes. `estimate` is None with no model."""

    name: str
    inputs: str
    input_bytes: int
    demand: Demand | None
    estimate: Estimate | None
    tensors: tuple[tuple[str, tuple[int, ...]], ...] | None = None


@dataclass(frozen=True)
class Examined:
    """What the emulator showed. There are no `loads` unless `verdict` passes."""

    verdict: Verdict
    checked: Checked = "no"
    loads: list[Load] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Contender(Protocol):
    """Each method raises Unavailable or BuildFailed where it can do nothing."""

    def examine(self, *, needs_model: bool) -> Examined:
        """Check the outputs, and model the time."""

    def check_on(self, box: RemoteBox) -> Verdict: ...

    def measure(self, box: RemoteBox, load: int) -> Measured:
        """One turn on the card. Raises FailedWhenRepeated too."""
