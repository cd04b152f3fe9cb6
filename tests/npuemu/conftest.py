"""Builds a test kernel once, and runs it on NumPy arrays."""

import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from kb.platform import find_platform
from kernelsrc.findings import Verdict
from npuemu.build import Builder, BuildFailed
from npuemu.places import Tree
from npuemu.program import run_program

HERE = Path(__file__).parent


@dataclass
class Outcome:
    verdict: Verdict
    arrays: dict
    output: str = ""
    status: int | None = None

    def __getitem__(self, name):
        """An array after a run that had no finding."""
        assert (self.verdict.findings, self.verdict.not_checked, self.status) == ((), (), 0), self.output
        return self.arrays[name]


class Kernels:
    def __init__(self, toolchain, folder):
        self.toolchain, self.folder = toolchain, folder
        self.tree = Tree(HERE, (toolchain.home,))
        self.build = cache(self._build)

    def _build(self, source, target, defines):
        builder = Builder(self.toolchain, find_platform(target), self.tree, Path(tempfile.mkdtemp(dir=self.folder)))
        return builder.source_file(HERE / source, dict(defines))

    def __call__(self, source, *arguments, target="a5", defines=(), seconds=120, **arrays):
        """`source` is named from this folder. Each array goes to the file of its name, and is read back from it."""
        try:
            program = self.build(source, target, tuple(dict(defines).items()))
        except BuildFailed as failure:
            return Outcome(failure.verdict, {}, failure.output)
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            for name, array in arrays.items():
                np.ascontiguousarray(array).tofile(Path(folder, name))
            command = [program, *map(str, arguments)]
            run = run_program(
                command, self.toolchain, find_platform(target), self.tree, cwd=Path(folder), seconds=seconds
            )
            after = {
                name: np.fromfile(Path(folder, name), array.dtype).reshape(array.shape)
                for name, array in arrays.items()
            }
        return Outcome(run.verdict, after, run.process.output, run.process.status)


@pytest.fixture(scope="session")
def kernels(toolchain, tmp_path_factory):
    return Kernels(toolchain, tmp_path_factory.mktemp("kernels"))


@pytest.fixture(scope="session")
def each_compilers_kernels(each_toolchain, tmp_path_factory):
    return Kernels(each_toolchain, tmp_path_factory.mktemp("kernels"))
