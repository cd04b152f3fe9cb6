"""Keeps what threads see of each other, where A5's rules differ from CUDA's."""

from workers.translate.passes.threads import barriers, handoffs, locks, unset, warps
from workers.translate.step import Pass

# Warp calls come before barriers, while a lane's exit is still a `return`.
PASSES: tuple[Pass, ...] = (
    unset.UNSET,
    unset.RETURNS,
    handoffs.HANDOFFS,
    locks.LOCKS,
    warps.WARPS,
    barriers.MACROS,
    barriers.BARRIERS,
)
