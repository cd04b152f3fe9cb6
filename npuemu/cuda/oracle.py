"""Builds a CUDA program as it was written, and runs it on the CPU."""

import tempfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

from kb.platform import Platform
from npuemu.cuda.build import build_original
from npuemu.cuda.original import PREDEFINED, NotBuilt, Original
from npuemu.cuda.records import read_trace
from npuemu.cuda.trace import Trace
from npuemu.places import Tree
from npuemu.toolchain import Toolchain
from portio.process import run_child
from portio.sandbox import clean_environment

__all__ = ["PREDEFINED", "NotBuilt", "Original", "build_original", "run_original"]


def run_original(
    program: Path,
    original: Original,
    toolchain: Toolchain,
    platform: Platform,
    *,
    folder: Path,
    cwd: Path,
    arguments: Sequence[str] = (),
    seconds: float,
    capture: Collection[str] = (),
    results: Mapping[int, Mapping[int, Path]] = MappingProxyType({}),
    reverse: bool = False,
    dry: bool = False,
    eager: bool = False,
    environment: Mapping[str, str] = MappingProxyType({}),
) -> Trace:
    """Data files go in a new folder inside `folder`.

    The first 24 launches of each kernel in `capture` get their `before` and `after` files.
    `results[launch][buffer]` takes the place of what that launch wrote. `reverse` runs blocks, and threads between
    their meetings, in the opposite order. `dry` only lists launches, up to the first copy to the host after one.
    `eager` runs all work as it is issued, that of a benchmark too.
    """
    folder.mkdir(parents=True, exist_ok=True)
    data, cwd = Path(tempfile.mkdtemp(prefix="trace-", dir=folder.absolute())), cwd.absolute()
    given = {
        f"{launch}-{buffer}": file.resolve() for launch, files in results.items() for buffer, file in files.items()
    }
    for name, file in given.items():
        (data / f"result-{name}").symlink_to(file)
    plan = {
        "CUDA_ORACLE_FOLDER": str(data),
        "CUDA_ORACLE_DEVICE": f"{platform.vector_cores} {platform.l2_bytes or 0}",
        "CUDA_ORACLE_CAPTURE": f" {' '.join(name.rpartition('::')[2] for name in capture)} ",
        "CUDA_ORACLE_RESULTS": f" {' '.join(given)} ",
        "CUDA_ORACLE_MODE": f" {'reverse' * reverse} {'dry' * dry} {'eager' * eager} ",
    }
    sandbox = toolchain.confine((program.absolute(), *original.visible, *given.values()), (data, cwd))
    command = [str(program.absolute()), *arguments]
    process = run_child(
        command, cwd=cwd, env={**clean_environment(), **environment, **plan}, seconds=seconds, sandbox=sandbox
    )
    tree = Tree(original.path(Path()), (toolchain.home.parent.parent / "oracle", toolchain.home))
    return read_trace(data, process, tree, seconds)
