"""The wall time of a command, and the most memory that it and its children held at once."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from portio.process import resident_bytes

# What is measured, the figure, and its target.
Row = tuple[str, str, str]


@dataclass(frozen=True)
class Timed:
    seconds: float
    peak_bytes: int
    output: str


def time_port(
    folder: Path, *arguments: str, env: Mapping[str, str] | None = None, statuses: tuple[int, ...] = (0,)
) -> Timed:
    """Memory is sampled every 20 ms, and summed over the process tree."""
    output, peak = folder / "stdout", 0
    with output.open("w") as stream:
        start = time.perf_counter()
        command = [str(Path(sys.executable).with_name("port")), *arguments]
        child = subprocess.Popen(
            command, cwd=folder, env={**os.environ, **(env or {})}, stdout=stream, stderr=subprocess.DEVNULL
        )
        while child.poll() is None:
            peak = max(peak, resident_bytes(child.pid))
            time.sleep(0.02)
    if child.returncode not in statuses:
        raise SystemExit(f"port {' '.join(arguments)} exited {child.returncode}:\n{output.read_text()}")
    return Timed(time.perf_counter() - start, peak, output.read_text())
