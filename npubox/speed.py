"""One case's time, set against the roofline, with where the time goes."""

from collections.abc import Callable
from typing import Literal, Self

from pydantic import BaseModel

from kb.platform import Platform
from kernelsrc.findings import Place
from npubox.cann.timing import Timing
from npuemu.timing.estimate import Estimate, KernelTime, Stall
from npuemu.timing.roofline import Roofline, bound_of, roofline
from opspec.sketch import Demand

Basis = Literal["modelled", "measured"]


class ModelError(BaseModel, frozen=True):
    """Relative errors on `timings` published times that took no part in fitting."""

    median: float
    nine_in_ten: float
    timings: int

    @classmethod
    def on(cls, platform: Platform) -> Self | None:
        figures = platform.timing.get("error")
        return cls.model_validate(figures) if figures else None

    def as_text(self) -> str:
        figures = f"{self.median:.0%} in the median, and within {self.nine_in_ten:.0%} nine times in ten"
        return f"on {self.timings} published timings that it was not fitted to, the model's error is {figures}"


class KernelSpeed(BaseModel, frozen=True):
    """One launch, as the model times it. `busy` has the share of the time in which each pipe works."""

    name: str
    place: Place | None
    us: float
    blocks: int
    bound: str
    busy: dict[str, float]
    gm_bytes: int
    hbm_bytes: int
    stalls: tuple[Stall, ...]
    extrapolated: str | None


class Speed(BaseModel, frozen=True):
    """`us` is a card's time if there is a `measured` one, and else `modelled_us`. `kernels` are always modelled.

    `share` is the roofline's time over `us`. `trace` is a file that Perfetto opens.
    """

    case: str
    inputs: str = ""
    basis: Basis
    us: float
    roofline: Roofline | None = None
    share: float | None = None
    modelled_us: float | None = None
    model_error: ModelError | None = None
    kernels: tuple[KernelSpeed, ...] = ()
    blind: tuple[str, ...] = ()
    measured: Timing | None = None
    trace: str | None = None

    @property
    def longest(self) -> KernelSpeed | None:
        return max(self.kernels, key=lambda kernel: kernel.us, default=None)

    def relocated(self, move: Callable[[Place], Place | None]) -> Self:
        def moved(part: KernelSpeed | Stall) -> dict[str, object]:
            return {"place": part.place and move(part.place)}

        kernels = tuple(
            kernel.model_copy(
                update=moved(kernel) | {"stalls": tuple(each.model_copy(update=moved(each)) for each in kernel.stalls)}
            )
            for kernel in self.kernels
        )
        return self.model_copy(update={"kernels": kernels})


def speed_of(
    case: str,
    inputs: str,
    platform: Platform,
    demand: Demand | None,
    estimate: Estimate | None,
    measured: Timing | None = None,
) -> Speed:
    """At least one of `estimate` and `measured` is given."""
    us = measured.median_us if measured else round(estimate.us, 3) if estimate else 0.0
    is_known = platform.clock_mhz and platform.hbm_gb_per_s and (demand or estimate)
    limit = roofline(platform, demand, estimate) if is_known else None
    return Speed(
        case=case,
        inputs=inputs,
        basis="measured" if measured else "modelled",
        us=us,
        roofline=limit,
        share=limit and round(limit.share(us), 4),
        modelled_us=estimate and round(estimate.us, 3),
        model_error=estimate and ModelError.on(platform),
        kernels=tuple(_summary(kernel, platform) for kernel in estimate.kernels) if estimate else (),
        blind=estimate.blind if estimate else (),
        measured=measured,
    )


def _summary(kernel: KernelTime, platform: Platform) -> KernelSpeed:
    busy = {f"{unit} {pipe}": round(share, 4) for unit, pipes in kernel.busy.items() for pipe, share in pipes.items()}
    return KernelSpeed.model_validate(
        dict(kernel)
        | {
            "us": round(kernel.us, 3),
            "bound": bound_of(kernel, platform),
            "busy": {pipe: share for pipe, share in busy.items() if share},
            "stalls": [stall.model_copy(update={"us": round(stall.us, 3)}) for stall in kernel.stalls],
        }
    )


def microseconds(us: float) -> str:
    return f"{us:,.{0 if us >= 1000 else 1 if us >= 10 else 2}f} µs"


def percent(share: float | None) -> str:
    return f"{100 * (share or 0):.2g}%" if (share or 0) < 0.1 else f"{share:.0%}"
