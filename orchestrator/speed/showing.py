"""Where the time goes: as lines for a terminal, and as files."""

from collections.abc import Callable, Iterator
from pathlib import Path

from kb.platform import Platform
from kernelsrc.findings import Place
from npubox.speed import KernelSpeed, Speed, microseconds, percent
from npuemu.timing.estimate import Estimate
from npuemu.timing.trace import chrome_trace
from portio.atomic import write_atomically

TRACE, ROOFLINE, TIMELINE = "trace.json", "roofline.svg", "timeline.svg"
MOST_KERNELS, MOST_STALLS = 6, 5
_LIMITS = {"memory": "bytes at HBM's rate", "cube": "products at the cube's peak", "launch": "mostly the launch"}


def keep_files(speed: Speed, estimate: Estimate | None, platform: Platform, folder: Path) -> Speed:
    from orchestrator.speed.pictures import roofline_picture, timeline_picture

    if picture := roofline_picture({speed.case: speed}, platform):
        write_atomically(folder / ROOFLINE, picture)
    if estimate is None:
        return speed
    if picture := timeline_picture(estimate):
        write_atomically(folder / TIMELINE, picture)
    write_atomically(folder / TRACE, chrome_trace({speed.case: estimate}))
    return speed.model_copy(update={"trace": str(folder / TRACE)})


def kept_pictures(speed: Speed | None) -> dict[str, bytes]:
    files = (Path(speed.trace).with_name(name) for name in (ROOFLINE, TIMELINE)) if speed and speed.trace else ()
    return {file.name: file.read_bytes() for file in files if file.is_file()}


def summary(speed: Speed) -> str:
    spread = f" ± {speed.measured.spread / 2:.1%}" if speed.measured else ""
    text = f"{microseconds(speed.us)}{spread} {speed.basis}"
    if limit := speed.roofline:
        text += f", {percent(speed.share)} of the roofline ({microseconds(limit.us)}: {_LIMITS[limit.bound]})"
        text += ", which it can pass since L2 keeps some results" * (limit.us > speed.us)
    return text


def longest_kernels(speed: Speed) -> list[KernelSpeed]:
    """In the order in which they run."""
    kept = sorted(range(len(speed.kernels)), key=lambda at: -speed.kernels[at].us)[:MOST_KERNELS]
    return [speed.kernels[at] for at in sorted(kept)]


def shares(busy: dict[str, float]) -> str:
    return ", ".join(f"{pipe} {share:.0%}" for pipe, share in busy.items() if share >= 0.005) or "all idle"


def speed_lines(speed: Speed, at: Callable[[Place], str], most_stalls: int = MOST_STALLS) -> Iterator[str]:
    """`at` gives a place as the reader should see it."""
    if measured := speed.measured:
        yield f"on the card: {', '.join(dict.fromkeys(measured.kernels))}"
        yield from [f"  busy   {shares(measured.pipes)}"] * bool(measured.pipes)
    for kernel in longest_kernels(speed):
        blocks = f"{kernel.blocks} block{'s' * (kernel.blocks != 1)}"
        yield f"{kernel.name}: {microseconds(kernel.us)} modelled, {blocks}"
        yield f"  bound  {kernel.bound}"
        yield f"  busy   {shares(kernel.busy)}"
        for stall in kernel.stalls[: most_stalls if kernel is speed.longest else 0]:
            where = f" at {at(stall.place)}" if stall.place else ""
            yield f"  stall  {microseconds(stall.us)}: {stall.unit} {stall.pipe} waits for {stall.cause}{where}"
        yield from [f"  note   extrapolated: {kernel.extrapolated}"] * bool(kernel.extrapolated)
    if (more := len(speed.kernels) - MOST_KERNELS) > 0:
        yield f"... and {more} shorter launches, which --json lists"
    yield from (f"the model is blind to {what}" for what in speed.blind)
