"""`python -m benchmarks.cuda_oracle` builds the oracle's test programs with nvcc too, and compares what they print.

Without a GPU it compares only what the host computes: the types' layouts, and conversions of 16-bit floats.
"""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from kb.platform import find_platform
from npuemu.cuda.oracle import Original, build_original, run_original
from npuemu.toolchain import Toolchain, open_toolchain
from portio.process import run_child

PROGRAMS = Path(__file__).parents[1] / "tests" / "npuemu" / "cuda"
_SECONDS = 600


def _has_gpu() -> bool:
    return shutil.which("nvidia-smi") is not None and run_child(["nvidia-smi", "-L"], seconds=60).status == 0


def _rows(output: str) -> dict[str, list[str]]:
    return {name: values for name, *values in map(str.split, filter(None, output.splitlines()))}


def _compare(name: str, arguments: list[str] | None, toolchain: Toolchain, folder: Path) -> Iterator[tuple[str, bool]]:
    """Each row's name, and whether it agrees. Without `arguments` the program is only compiled."""
    source, real = PROGRAMS / name, folder / "real"
    built = run_child(["nvcc", "-std=c++17", "-arch=sm_80", "-w", source, "-o", real], seconds=_SECONDS)
    if built.status:
        sys.exit(f"nvcc cannot build {name}:\n{built.output}")
    if arguments is None:
        print(f"{name} compiles with nvcc, and was not run: there is no GPU")
        return
    original = Original(PROGRAMS, (source,))
    program, platform = build_original(original, toolchain, folder), find_platform("a5")
    trace = run_original(
        program, original, toolchain, platform, folder=folder, cwd=folder, arguments=arguments, seconds=_SECONDS
    )
    ours, theirs = _rows(trace.process.output), _rows(run_child([real, *arguments], seconds=_SECONDS).output)
    for row in ours | theirs:
        yield f"{name}: {row}", ours.get(row) == theirs.get(row)


def main() -> int:
    if shutil.which("nvcc") is None:
        sys.exit("nvcc was not found. Put the CUDA toolkit's bin folder on PATH")
    runs: dict[str, list[str] | None] = {"numbers.cu": ["host"], "threads.cu": None}
    if _has_gpu():
        runs = {name: [] for name in runs}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        toolchain = open_toolchain(folder / "cache")
        rows = [row for name, arguments in runs.items() for row in _compare(name, arguments, toolchain, folder)]
    for name, agrees in rows:
        print(f"{name:<48}{'agrees' if agrees else 'DIFFERS'}")
    return int(not rows or not all(agrees for _, agrees in rows))


if __name__ == "__main__":
    sys.exit(main())
