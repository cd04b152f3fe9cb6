"""Each family's modelled time on its timed cases, against the roofline and, where it only streams, against a copy."""

import os
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.emulator import KERNELS
from benchmarks.timing import Row
from kb.platform import Platform, find_platform
from kernelsrc.bundle import write_bundle
from npubox.emulator import EmulatorBox
from npuemu.build import Builder
from npuemu.places import Tree
from npuemu.program import Run, run_program
from npuemu.timing.estimate import Estimate
from npuemu.timing.roofline import bound_of, roofline
from npuemu.timing.running import read_estimate, timing_environment
from npuemu.toolchain import Toolchain, open_toolchain
from opspec.call import Call
from opspec.operators import find_operator
from opspec.sketch import bytes_of
from templates import lookup, matmul
from templates.families import FAMILIES

_TILES_KIB, _BYPASS, _ZEROS_KIB, _LEADS = (8, 16, 32, 64), (0, 1), (16, 32, 48), (0, 3)


class Copy:
    """kernels/copy.asc, in whichever of its forms is fastest for the sizes."""

    def __init__(self, toolchain: Toolchain, platform: Platform, folder: Path) -> None:
        self._toolchain, self._platform, self._folder = toolchain, platform, folder
        self._tree = Tree(KERNELS, (toolchain.home,))
        self._program = Builder(toolchain, platform, self._tree, folder).source_file(KERNELS / "copy.asc", {})

    def run(self, *arguments: object, env: dict[str, str]) -> Run:
        command = [str(each) for each in (self._program, *arguments)]
        env = self._toolchain.environment() | env
        run = run_program(command, self._toolchain, self._platform, self._tree, cwd=self._folder, seconds=600, env=env)
        if run.process.status or run.verdict.outcome != "passed":
            raise SystemExit(f"{' '.join(command)} did not run clean: {run.verdict} {run.process.output}")
        return run

    def fastest(self, read: int, written: int) -> Estimate:
        env = timing_environment(self._platform, dry=True)
        zeros = (_ZEROS_KIB, _LEADS) if written > read else (_ZEROS_KIB[:1], _LEADS[:1])
        runs = (self.run(read, written, *form, env=env) for form in product(_TILES_KIB, _BYPASS, *zeros))
        return min(map(read_estimate, runs), key=lambda estimate: estimate.us)


def streamed_bytes(op: str, call: Call) -> tuple[int, int] | None:
    """What a lookup or a GEMV must read, and write. A lookup reads its ids, and one row for each id that hits."""
    if op == lookup.OP:
        ids, weight, start, end = map(np.asarray, call.arguments.values())
        read = ids.nbytes + int(np.count_nonzero((ids >= start) & (ids < end))) * weight[0].nbytes
    elif op == matmul.OP and 1 in call.outputs["c"].shape:
        read = sum(each.nbytes for each in call.arguments.values() if isinstance(each, np.ndarray))
    else:
        return None
    return read, bytes_of(call, unread=tuple(call.arguments))


def measure() -> Iterator[Row]:
    platform, compiler = find_platform("a5"), os.environ.get("PORT_CXX")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        box = EmulatorBox(platform, folder / "cache", compiler, seconds=600)
        copy = Copy(open_toolchain(folder / "cache", compiler), platform, folder)
        for family in FAMILIES:
            spec, rendered = find_operator(family.op), family.render(platform, {})
            build = box.build(write_bundle(folder / family.op, rendered.manifest, rendered.files))
            for case in spec.timed_cases():
                estimate, sketch = box.estimate(build, spec, case, folder), spec.sketch(case, 0)
                limit, what = roofline(platform, sketch.demand, estimate), f"{family.op}, {case.name}"
                bound = bound_of(max(estimate.kernels, key=lambda kernel: kernel.us), platform)
                yield f"{what}: modelled", f"{estimate.us:,.1f} us", f"none; bound by {bound}"
                yield f"{what}: over the roofline", f"{estimate.us / limit.us:.3f}", f"none; it is {limit.us:,.1f} us"
                if sizes := streamed_bytes(family.op, sketch.call):
                    us = copy.fastest(*sizes).us
                    yield f"{what}: over a pure copy", f"{estimate.us / us:.3f}", f"1.05 of {us:,.1f} us"
