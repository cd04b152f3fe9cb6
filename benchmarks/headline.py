"""The main job from a cold and a warm cache, start-up time, and the rate at which attention is emulated."""

import json
import os
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Row, time_port
from kb.platform import find_platform
from kernelsrc.bundle import load_bundle
from npubox.emulator import EmulatorBox
from npubox.harness.harness import stage_call
from npuemu.places import Tree
from npuemu.program import run_program
from npuemu.toolchain import open_toolchain
from opspec.cases import AttributeInput, Case, TensorInput
from opspec.operators import find_operator

OP = "flash_attention_score"


def _attention_rates(bundle: Path, folder: Path, dtype: str, head_size: int) -> tuple[float, float]:
    """GFLOP/s of the two products over the whole life of one process: with every check on, and with only bounds."""
    heads, tokens = 8, 2048
    tensor = TensorInput(dtype=dtype, shape=(1, heads, tokens, head_size))
    attributes = {
        "head_num": AttributeInput(value=heads),
        "input_layout": AttributeInput(value="BNSD"),
        "scale": AttributeInput(value=head_size**-0.5),
    }
    case = Case(name="rate", inputs={"query": tensor, "key": tensor, "value": tensor, **attributes})
    box = EmulatorBox(find_platform("a5"), folder / "cache", os.environ.get("PORT_CXX"))
    build, call = box.build(load_bundle(bundle)), find_operator(OP).draw(case, 0)
    runs = [box.run(build, call, folder / "case") for _ in range(3)]
    if not all(run.finished and run.verdict.outcome == "passed" for run in runs):
        raise SystemExit(f"the attention case did not run clean: {runs[0].verdict}")
    toolchain, platform = open_toolchain(folder / "cache", os.environ.get("PORT_CXX")), find_platform("a5")
    command = [str(build.program), *map(str, stage_call(build.bundle, call, folder / "case"))]
    env, tree = toolchain.environment() | {"NPUEMU_CHECKS": "0"}, Tree(bundle, (toolchain.home,))
    bare = [run_program(command, toolchain, platform, tree, cwd=folder / "case", seconds=600, env=env) for _ in runs]
    if any(run.process.status for run in bare):
        raise SystemExit(f"the attention case failed with the checks off: {bare[0].process.output}")
    work = 4 * heads * tokens * tokens * head_size / 1e9
    checked = statistics.median(run.wall_seconds for run in runs)
    return work / checked, work / statistics.median(run.seconds for run in bare)


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        env = {"PORT_CACHE": str(folder / "cache"), "PORT_HOME": str(folder / "home")}
        cold, warm = (time_port(folder, "run", "--op", OP, "--target", "a5", "--json", env=env) for _ in range(2))
        result = json.loads(warm.output)
        yield "main job, cases passed", str(sum(case["verdict"] == "passed" for case in result["cases"])), "24 or more"
        yield "main job, cold cache", f"{cold.seconds:.1f} s", "90 s"
        yield "main job, warm cache", f"{warm.seconds:.1f} s", "30 s"
        yield (
            "main job, peak memory of all its processes",
            f"{max(cold.peak_bytes, warm.peak_bytes) / 1e9:.2f} GB",
            "2 GB",
        )
        starts = [time_port(folder, "--help").seconds for _ in range(9)]
        yield "port --help, median of 9", f"{statistics.median(starts):.2f} s", "0.4 s"
        for dtype, head_size in (("bfloat16", 128), ("float16", 128), ("float16", 64)):
            rate, bare_rate = _attention_rates(Path(result["bundle"]), folder, dtype, head_size)
            yield (
                f"attention on one core, checks on, {dtype}, head size {head_size}",
                f"{rate:.1f} GFLOP/s",
                "15 GFLOP/s",
            )
            yield "  time with checks over time without", f"{bare_rate / rate:.2f}", "2"
