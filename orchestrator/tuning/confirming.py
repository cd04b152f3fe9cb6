"""Times the best few candidates on a card, which has the last word."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from kernelsrc.bundle import Bundle
from npubox.box import Work
from npubox.cann.msprof import FailedWhenRepeated
from npubox.cann.timing import Timing
from npubox.remote.box import RemoteBox
from orchestrator.tuning.clock import Clock


def can_confirm(box: RemoteBox | None) -> bool:
    """Raises Unavailable if the box is down."""
    return bool(box and (facts := box.site.facts()).runtime == "card" and facts.has_msprof)


def fastest_on(box: RemoteBox, clock: Clock, candidates: Sequence[Bundle]) -> tuple[Bundle, tuple[float, float]]:
    """With the start's time and its own. A gain within the noise is none. Raises Unavailable."""
    spec = clock.task.spec
    call = spec.draw(min(clock.cases, key=lambda case: case.elements), 0)
    timings: list[tuple[Timing, Bundle]] = []
    try:
        clock.folder.mkdir(parents=True, exist_ok=True)
        box.site.admit(cann=clock.start.manifest.cann)
        with tempfile.TemporaryDirectory(dir=clock.folder, ignore_cleanup_errors=True) as folder:
            # The start goes last too, so that a card which warms up or slows down favours nobody.
            for at, bundle in enumerate((clock.start, *candidates, clock.start)):
                try:
                    timings.append((box.time(box.build(bundle), call, Work(), 0, Path(folder, str(at))), bundle))
                except FailedWhenRepeated:
                    if bundle is clock.start:
                        return clock.start, (0.0, 0.0)
    finally:
        box.site.workshop.release()
    before = min(timings[0][0], timings[-1][0], key=lambda each: each.median_us)
    timing, best = min(timings, key=lambda each: each[0].median_us)
    is_clear = timing.median_us * (1 + timing.spread + before.spread) < before.median_us
    return (best, (before.median_us, timing.median_us)) if is_clear else (clock.start, (before.median_us,) * 2)
