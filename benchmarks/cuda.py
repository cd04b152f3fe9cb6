"""How long the CUDA examples take to translate, and to pass every gate."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Row, time_port
from kb.platform import find_platform
from workers.translate.reading import read_program
from workers.translate.step import Plan
from workers.translate.translating import translate

EXAMPLES = Path(__file__).parents[1] / "examples" / "cuda"


def measure() -> Iterator[Row]:
    """The first port builds the emulator and the oracle. The others build only their own source."""
    start = time.perf_counter()
    translate(read_program([EXAMPLES / "softmax.cu"])[1], Plan(find_platform("a5")))
    yield "translating softmax.cu", f"{time.perf_counter() - start:.2f} s", "2 s"
    ports = {
        "one kernel, with an empty cache": ("softmax.cu", "--kernel", "softmax_by_thread"),
        "another kernel": ("softmax.cu", "--kernel", "softmax_by_warp"),
        "a launcher, with a reference": ("add_rms_norm",),
    }
    with tempfile.TemporaryDirectory() as name:
        env = {"PORT_CACHE": f"{name}/cache", "PORT_HOME": f"{name}/home"}
        for what, (source, *options) in ports.items():
            timed = time_port(Path(name), "run", "--source", str(EXAMPLES / source), *options, env=env)
            yield f"a gated port of {what}", f"{timed.seconds:.0f} s", "30 s"
