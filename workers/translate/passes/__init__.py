"""The passes, in order. Those that need structure come first, and read and write CUDA's spelling."""

from workers.translate.passes import arguments, host, spelling, threads
from workers.translate.step import Pass

PASSES: tuple[Pass, ...] = (*host.SELECTING, arguments.PASS, *threads.PASSES, *host.LAUNCHING, *spelling.PASSES)
