"""The time of the vector pipe."""

import re
from pathlib import Path

import pytest

from kb.platform import find_platform
from npuemu.dialect import Options, rewrite
from npuemu.program import run_program
from npuemu.timing.running import read_estimate, timing_environment

A5 = find_platform("a5")
VECTOR = A5.timing["vector"]
CASES = re.findall(r"\w+", re.search(r"enum Case {(.*?)}", Path(__file__).with_name("lanes.asc").read_text(), re.S)[1])


@pytest.fixture(scope="module")
def cycles(kernels):
    """Each case is a name and up to two numbers. Gives the pipe's cycles, less those of the kernel's start."""
    program = kernels.build("timing/lanes.asc", "a5", ())

    def of(*cases, dry=True):
        numbers = [number for name, *given in cases for number in (CASES.index(name), *given, 0)[:3]]
        env = kernels.toolchain.environment() | timing_environment(A5, dry=dry)
        command = [program, *map(str, [-1, 0, 0, *numbers])]
        run = run_program(command, kernels.toolchain, A5, kernels.tree, cwd=program.parent, seconds=60, env=env)
        assert (run.verdict.findings, run.process.status) == ((), 0), run.process.output
        start, *rest = (each.busy["vector"]["V"] * each.us * A5.clock_mhz for each in read_estimate(run).kernels)
        return [each - start for each in rest]

    return of


@pytest.mark.parametrize(
    ("fewer", "more", "added"),
    [
        (("Serial", 100), ("Serial", 200), 100 * VECTOR["add"]),
        (("Spread", 400), ("Spread", 800), 400 / 2),
        (("Exps", 1, 64), ("Exps", 1, 128), 64 * 64 / VECTOR["special_lanes"] / 2),
        (("Exps", 64, 1), ("Exps", 128, 1), 64 * VECTOR["loop_gap"]),
        (("Basic", 4096), ("Basic", 8192), 64 * 3 / 2),
        (("Blocks", 9), ("Blocks", 8), 300 * (8 - VECTOR["strided_cycles"])),
        (("Gathered", 1), ("Gathered", 128), 100 * (64 - 2)),
        (("Read", 10, 10), ("Read", 10, 110), 100 * VECTOR["add"]),
        (("Counted", 10, 10), ("Counted", 10, 110), 100 * VECTOR["add"]),
    ],
)
def test_more_work_takes_what_its_bottleneck_allows(cycles, fewer, more, added):
    short, long = cycles(fewer, more)
    assert long - short == pytest.approx(added, rel=0.15)


@pytest.mark.parametrize(
    ("fast", "slow", "factor"),
    [
        (("Unrolled", 32), ("Chained", 32), 1.5),
        (("Held", 1200), ("Spilt", 1200), 2),
        (("Exps", 1, 128), ("Subnormals", 1, 128), 2),
        (("Exps", 32, 4), ("Fenced", 32, 4), 3),
        (("Joined", 8192), ("Apart", 8192), 1.5),
        (("Basic", 8192), ("Advanced", 8192), 2),
    ],
)
def test_a_twin_is_slower_for_the_one_thing_that_it_does_worse(cycles, fast, slow, factor):
    better, worse = cycles(fast, slow)
    assert worse > factor * better


def test_a_dry_run_takes_the_time_of_a_full_one(cycles):
    cases = [(name, 16, 4) for name in CASES] * 2
    assert cycles(*cases) == pytest.approx(cycles(*cases, dry=False))


def test_an_argument_that_seemed_not_to_matter_is_heeded_again(cycles):
    (dry,), (full,) = (cycles(("Recalled", 6000), dry=dry) for dry in (True, False))
    assert 0.9 * full < dry < full


@pytest.mark.parametrize(
    ("text", "inputs"),
    [
        ("MARK void f(const int, T* p, int n = 1, A... more) {}", "p, n, more..."),
        ("struct K { MARK static void f(int n) {} };", "n"),
        ("struct K { MARK void f(int n) {} };", None),
        ("MARK void K::f(int n) {}", None),
        ("MARK int f(int n) {}", None),
    ],
)
def test_only_a_function_whose_inputs_are_all_seen_may_be_skipped(text, inputs):
    rewritten = rewrite(text.replace("MARK", "__npuemu_simd_vf__"), Options(3510, auto_sync=True)).text
    assert re.findall(r"is_known\(&__npuemu_site, (.*?)\)", rewritten) == ([inputs] if inputs else [])


@pytest.mark.parametrize("fuses", [True, False])
def test_a_kernel_knows_that_its_build_forbids_fusion(fuses):
    assert ("forbid_fusion" in rewrite("__global__ void k() {}", Options(3510, True, fuses=fuses)).text) != fuses
