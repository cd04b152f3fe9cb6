"""A small kernel's turnaround, what the checks cost, and how time and memory grow with the data."""

import os
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Row, time_port
from kb.platform import find_platform
from npuemu.build import Builder
from npuemu.places import Tree
from npuemu.program import run_program
from npuemu.toolchain import Toolchain, open_toolchain

KERNELS = Path(__file__).parent / "kernels"
MILLION = 1 << 20

# Runs a program as its only child, and prints that child's peak memory in KiB.
_METER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss)
sys.exit(status != 0)
"""


def _runs(toolchain: Toolchain, folder: Path, kernel: str, count: int, *, checks: bool = True) -> tuple[float, int]:
    """The median seconds of five runs, and the peak bytes of one more."""
    platform, tree = find_platform("a5"), Tree(KERNELS, (toolchain.home,))
    program = Builder(toolchain, platform, tree, folder).source_file(KERNELS / kernel, {})
    env = toolchain.environment() | {"NPUEMU_CHECKS": str(int(checks))}
    commands = [[str(program), str(count)]] * 5 + [[sys.executable, "-S", "-c", _METER, str(program), str(count)]]
    runs = [run_program(command, toolchain, platform, tree, cwd=folder, seconds=600, env=env) for command in commands]
    if failed := next((run for run in runs if run.process.status or run.verdict.outcome != "passed"), None):
        raise SystemExit(f"{kernel} did not run clean: {failed.verdict} {failed.process.output}")
    return statistics.median(run.seconds for run in runs[:-1]), int(runs[-1].process.output) << 10


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        toolchain = open_toolchain(folder / "cache", os.environ.get("PORT_CXX"))
        # Each tile size is new source, so only the headers are warm after the first.
        turns = []
        for tile in (32, 64, 128, 256):
            (folder / "small.asc").write_text(
                (KERNELS / "add.asc").read_text().replace("TILE = 2048", f"TILE = {tile}")
            )
            turns.append(
                time_port(
                    folder, "emulate", "small.asc", "--", "16384", env={"PORT_CACHE": str(folder / "cache")}
                ).seconds
            )
        yield "port emulate, a new small kernel with warm headers", f"{statistics.median(turns[1:]):.1f} s", "3 s"

        for label, kernel, count in (("queued add", "add.asc", 4 * MILLION), ("SIMT add", "simt_add.asc", 4 * MILLION)):
            seconds, memory = _runs(toolchain, folder, kernel, count)
            unchecked, _ = _runs(toolchain, folder, kernel, count, checks=False)
            more_seconds, more_memory = _runs(toolchain, folder, kernel, 10 * count)
            yield f"{label} of 4 Mi floats", f"{seconds:.2f} s", "10 s" if "SIMT" in label else "none"
            yield f"{label}, time with checks over time without", f"{seconds / unchecked:.2f}", "2"
            yield f"{label}, time for ten times the data", f"{more_seconds / seconds:.1f}", "12"
            yield f"{label}, memory for ten times the data", f"{more_memory / memory:.1f}", "12"
