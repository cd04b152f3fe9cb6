"""The wall time of a command, and the most memory that it and its children held at once."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

# What is measured, the figure, and its target.
Row = tuple[str, str, str]


@dataclass(frozen=True)
class Timed:
    seconds: float
    peak_bytes: int
    output: str


def _resident(pid: str) -> int:
    total = 0
    with suppress(OSError):  # The process may end at any moment.
        total = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(map(_resident, children.read_text().split()))
    return total


def time_port(folder: Path, *arguments: str, env: Mapping[str, str] | None = None) -> Timed:
    """Memory is sampled every 20 ms, and summed over the process tree."""
    output, peak = folder / "stdout", 0
    with output.open("w") as stream:
        start = time.perf_counter()
        command = [str(Path(sys.executable).with_name("port")), *arguments]
        child = subprocess.Popen(
            command, cwd=folder, env={**os.environ, **(env or {})}, stdout=stream, stderr=subprocess.DEVNULL
        )
        while child.poll() is None:
            peak = max(peak, _resident(str(child.pid)))
            time.sleep(0.02)
    if child.returncode != 0:
        raise SystemExit(f"port {' '.join(arguments)} exited {child.returncode}:\n{output.read_text()}")
    return Timed(time.perf_counter() - start, peak, output.read_text())
