"""Ports of CUDA programs that check themselves, on the emulator."""

from pathlib import Path

import pytest

from kb.platform import find_platform
from npuemu.build import Builder
from npuemu.places import Tree
from npuemu.program import run_program
from workers.translate.file import File
from workers.translate.layout import lay_out, ported_name
from workers.translate.passes import PASSES, spelling
from workers.translate.program import Program
from workers.translate.step import Plan
from workers.translate.translating import translate

A5 = find_platform("a5")


def built(name, toolchain, folder, passes=PASSES):
    source = File.of(name, Path(__file__).with_name(name).read_text())
    translated = translate(Program({name: source}, (name,)), Plan(A5), passes)
    assert translated.verdict.not_checked == ()
    for path, text in lay_out(translated.program, A5, "port").items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    tree = Tree(folder, (toolchain.home,))
    (folder / "build").mkdir()
    program = Builder(toolchain, A5, tree, folder / "build").source_file(folder / ported_name(name), {})
    return lambda *arguments: run_program([program, *arguments], toolchain, A5, tree, cwd=folder, seconds=60)


@pytest.fixture(scope="module")
def forms(toolchain, tmp_path_factory):
    return built("forms.cu", toolchain, tmp_path_factory.mktemp("forms"))


@pytest.mark.xdist_group("spelling-forms")
@pytest.mark.parametrize(
    "family", ["shuffles", "atomics", "halves", "arithmetic", "memory", "groups", "collectives", "host"]
)
def test_the_port_computes_what_cuda_defines(forms, family):
    run = forms(family)
    assert (run.process.status, run.verdict.findings, run.verdict.not_checked) == (0, (), ()), run.process.output


def test_short_vectors_keep_cudas_bytes(toolchain, tmp_path):
    run = built("layouts.cu", toolchain, tmp_path)()
    assert (run.process.status, run.verdict.findings) == (0, ())


def test_a5s_own_float3_misreads_the_hosts_buffer(toolchain, tmp_path):
    plain = [step for step in PASSES if step not in spelling.PASSES or step.name != "names"]
    run = built("layouts.cu", toolchain, tmp_path, plain)()
    # Whether the overrun or the wrong sums come first depends on how the compiler copies a struct.
    assert run.process.status == 1 or "OUT_OF_BOUNDS" in {finding.rule for finding in run.verdict.findings}
