"""The passes, in order. Those that need structure come first, and read and write CUDA's spelling."""

from workers.translate.passes import host, spelling, threads
from workers.translate.step import Pass

PASSES: tuple[Pass, ...] = (*host.SELECTING, *threads.PASSES, *host.LAUNCHING, *spelling.PASSES)
