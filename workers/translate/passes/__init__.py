"""The passes, in order. Those that need structure come first, and read and write CUDA's spelling."""

from workers.translate.cube.launcher import CUBE
from workers.translate.passes import arguments, binding, host, spelling, threads
from workers.translate.step import Pass

PASSES: tuple[Pass, ...] = (
    *binding.SELECTING,
    *host.SELECTING,
    *binding.PASSES,
    arguments.PASS,
    CUBE,
    *threads.PASSES,
    *host.LAUNCHING,
    *spelling.PASSES,
)
