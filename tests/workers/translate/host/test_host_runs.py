"""Ports that run on the emulator, beside plain renamings that fail there."""

import os
import subprocess
from pathlib import Path

import pytest

import npuemu
import workers.translate
from kb.platform import find_platform
from npuemu.build import Builder, BuildFailed, Source
from npuemu.places import Tree
from npuemu.program import run_program
from workers.translate.file import File
from workers.translate.layout import FOLDER, lay_out, ported_name
from workers.translate.passes import PASSES, host
from workers.translate.program import Program
from workers.translate.step import Plan
from workers.translate.translating import translate

HERE = Path(__file__).parent
A5 = find_platform("a5")
RENAMING = [each for each in PASSES if each not in host.LAUNCHING or each.name == "runtime"]


@pytest.fixture(scope="module")
def build(toolchain, tmp_path_factory):
    def built(text, kernels=None, passes=PASSES):
        program = Program({"k.cu": File.of("k.cu", text)}, ("k.cu",))
        translated = translate(program, Plan(A5, kernels), passes)
        assert passes is not PASSES or not translated.verdict.not_checked
        root = tmp_path_factory.mktemp("port")
        for name, contents in lay_out(translated.program, A5, "k").items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(contents)
        tree = Tree(root, (toolchain.home,))
        builder = Builder(toolchain, A5, tree, tmp_path_factory.mktemp("build"))
        source = Source(root / ported_name("k.cu"), True, (f"-I{root / FOLDER}", "--enable-simt"))
        path = builder.link(builder.compile([source]), "k")
        return lambda *words: run_program([path, *words], toolchain, A5, tree, cwd=root, seconds=120)

    return built


def passes(run):
    return run.process.status == 0 and run.verdict.outcome == "passed"


def told(run):
    return run.process.output, [each.message for each in run.verdict.findings]


def test_launches_that_a5_refuses_are_ported(build):
    text = (HERE / "traps.cu").read_text()
    ported, renamed = build(text), build(text, passes=RENAMING)
    for case in ("wide", "deep", "afar", "empty", "registers", "shared"):
        assert passes(run := ported(case)), (case, told(run))
        assert not passes(renamed(case)), case


def test_the_runtime_and_device_variables(build):
    ported = build((HERE / "calls.cu").read_text())
    for case in ("symbols", "copies", "managed", "device"):
        assert passes(run := ported(case)), (case, told(run))
    assert f"{A5.vector_cores} cores, 221184 bytes, {16 * A5.vector_cores} blocks of 128" in run.process.output


@pytest.mark.parametrize(
    "text",
    [
        "__constant__ float weights[4];\n__global__ void weigh(float* out) { *out = weights[0]; }",
        "__global__ void __launch_bounds__(128, 2) weigh(float* out) { *out = threadIdx.x; }",
    ],
)
def test_plain_renaming_does_not_build(build, text):
    with pytest.raises(BuildFailed, match=r"__constant__|require_at_most"):
        build(text + "\nint main() {}\n", passes=RENAMING)


def test_what_is_left_out_fails_unless_it_is_only_timed(build):
    ported = build((HERE / "choices.cu").read_text(), frozenset({"multiply"}))
    assert passes(run := ported("1")), told(run)
    assert run.process.output.count("with_blas is left out of this port, and is skipped") == 1
    for words, name in ((["2"], "add"), (["3"], "with_blas"), (["1", "and read again"], "with_blas")):
        process = ported(*words).process
        assert process.status == 1
        assert f"{name} is left out of this port.\n" in process.output


def test_blocking_calls_and_the_default_stream_wait(tmp_path):
    folders = (Path(npuemu.__file__).parent / "include", Path(workers.translate.__file__).parent / "a5_port")
    options = ["-std=c++17", "-Wall", "-Wextra", "-Werror", *(f"-I{folder}" for folder in folders)]
    subprocess.run([os.environ["PORT_CXX"], *options, HERE / "order.cpp", "-o", tmp_path / "order"], check=True)
    calls = subprocess.run([tmp_path / "order"], check=True, capture_output=True, text=True).stdout
    assert calls == "init device A A wait B B wait A wait copy wait set wait free "
