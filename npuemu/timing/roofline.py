"""The least time that a chip could take over a case, and what holds a kernel back from it."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel

from kb.platform import Platform
from npuemu.timing.estimate import Estimate, KernelTime
from opspec.sketch import Demand
from portio.errors import Unavailable

# A resource that is in use for this share of the time sets the pace.
_SATURATED = 0.75
_NEAR = 0.1


class Roofline(BaseModel, frozen=True):
    """`us` is a launch, and then the longer of `bytes` at HBM's rate and `cube_macs` at the cube's peak.

    The work is the least that the `case` needs, so that wasted work earns nothing. Where nothing says what that is, it
    is what the `run` did, with each byte counted once.
    """

    us: float
    bound: Literal["memory", "cube", "launch"]
    memory_us: float
    cube_us: float
    launch_us: float
    bytes: int
    cube_macs: int
    counted_from: Literal["case", "run"]

    def share(self, us: float) -> float:
        """1 is the limit. Results that stay in L2 can take a small case beyond it."""
        return self.us / us if us else 0.0


def roofline(platform: Platform, demand: Demand | None, estimate: Estimate | None = None) -> Roofline:
    """An operator need not read all of a table, so no more bytes count than the `estimate` shows it to touch."""
    if not (platform.clock_mhz and platform.hbm_gb_per_s):
        raise Unavailable("timing", f"the clock or the memory's rate of the {platform.title} is not known")
    kernels = estimate.kernels if estimate else ()
    sizes = [demand.bytes] if demand else []
    sizes += [touched] if (touched := sum(kernel.touched_bytes for kernel in kernels)) else []
    needed = demand.cube_macs if demand else None
    macs: Mapping[str, int] = (
        sum((Counter(each.cube_macs) for each in kernels), Counter()) if needed is None else needed
    )
    # A type that the profile lacks may be one of the narrowest.
    fastest = max(platform.cube_macs.values(), default=1)
    cycles = sum(count / platform.cube_macs.get(dtype, fastest) for dtype, count in macs.items())
    times: dict[Literal["memory", "cube", "launch"], float] = {
        "memory": min(sizes, default=0) / platform.hbm_gb_per_s / 1e3,
        "cube": cycles / platform.cube_cores / platform.clock_mhz,
        "launch": launch_us(platform),
    }
    return Roofline(
        us=times["launch"] + max(times["memory"], times["cube"]),
        bound=max(times, key=times.__getitem__),
        memory_us=times["memory"],
        cube_us=times["cube"],
        launch_us=times["launch"],
        bytes=min(sizes, default=0),
        cube_macs=sum(macs.values()),
        counted_from="run" if needed is None else "case",
    )


def launch_us(platform: Platform) -> float:
    cycles = platform.timing.get("launch")
    return cycles / platform.clock_mhz if isinstance(cycles, int | float) and platform.clock_mhz else 0.0


def copies(pipe: str) -> bool:
    return "MTE" in pipe or "FIX" in pipe


def bound_of(kernel: KernelTime, platform: Platform) -> str:
    """In a few words, such as `HBM, at 93% of its rate`."""
    hbm = kernel.hbm_bytes / 1e3 / kernel.us / platform.hbm_gb_per_s if kernel.us and platform.hbm_gb_per_s else 0.0
    shares = {f"{unit} {pipe}": share for unit, pipes in kernel.busy.items() for pipe, share in pipes.items()}
    # A pipe that copies is busy while it waits for memory, so it outranks neither the memory nor a pipe near it.
    pipe, busy = max(shares.items(), key=lambda pair: pair[1] - _NEAR * copies(pair[0]), default=("", 0.0))
    if hbm >= _SATURATED and (hbm >= busy or copies(pipe)):
        return f"HBM, at {hbm:.0%} of its rate"
    if launch_us(platform) > kernel.us / 2:
        return "the fixed cost of a launch"
    cores = platform.cube_cores if "cube" in kernel.busy else platform.vector_cores
    few = f", on {kernel.blocks} of {cores} cores" if kernel.blocks < cores else ""
    if busy >= _SATURATED:
        return f"{pipe}, busy {busy:.0%} of the time{few}"
    return f"waits between pipes: the busiest, {pipe}, works {busy:.0%} of the time{few}" if pipe else "nothing known"
