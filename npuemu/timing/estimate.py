"""What the timing model says of one run."""

from typing import Literal

from pydantic import BaseModel

from kernelsrc.findings import Place

Unit = Literal["cube", "vector"]


class Stall(BaseModel, frozen=True):
    """The time for which one core's `pipe` stood at a wait, over all its `turns`. `cause` is what it waited for."""

    place: Place | None
    unit: Unit
    pipe: str
    cause: str
    us: float
    turns: int


class Span(BaseModel, frozen=True):
    """One operation, or one wait. `core` counts within its unit, and times are from the launch."""

    unit: Unit
    core: int
    pipe: str
    name: str
    place: Place | None
    start_us: float
    us: float
    is_wait: bool = False


class KernelTime(BaseModel, frozen=True):
    """One launch. `busy` has each pipe's share of the time, by unit, on the core of that unit that ends last.

    `gm_bytes` are all that cores moved, and `hbm_bytes` those that L2 did not serve. `touched_bytes` counts each byte
    that was read, and each that was written, once. `cube_macs` is by the operands' dtype. `spans` are the first
    cores', from the start and from the middle. `extrapolated` says what was not followed to its end, if anything.
    """

    name: str
    place: Place | None = None
    us: float
    blocks: int
    busy: dict[Unit, dict[str, float]] = {}
    gm_bytes: int = 0
    hbm_bytes: int = 0
    touched_bytes: int = 0
    cube_macs: dict[str, int] = {}
    stalls: tuple[Stall, ...] = ()
    spans: tuple[Span, ...] = ()
    extrapolated: str | None = None


class Estimate(BaseModel, frozen=True):
    """`blind` names what the run did that the model does not time well."""

    kernels: tuple[KernelTime, ...]
    blind: tuple[str, ...] = ()

    @property
    def needs_values(self) -> bool:
        """Whether a dry run's course hung on results that it did not compute."""
        return any(what.startswith("values") for what in self.blind)

    @property
    def us(self) -> float:
        """As a profiler sums its tasks: with no host time, and no gaps between launches."""
        return sum(kernel.us for kernel in self.kernels)
