"""The time of SIMT code."""

import pytest

from kb.platform import find_platform
from npuemu.dialect import Options, rewrite
from npuemu.program import run_program
from npuemu.timing.running import read_estimate, timing_environment

A5 = find_platform("a5")
SIMT = A5.timing["simt"]


@pytest.fixture(scope="module")
def timed(kernels):
    program = kernels.build("timing/threads.asc", "a5", ())

    def kernel(*arguments, dry=True):
        env = kernels.toolchain.environment() | timing_environment(A5, dry=dry)
        command = [program, *map(str, arguments)]
        run = run_program(command, kernels.toolchain, A5, kernels.tree, cwd=program.parent, seconds=60, env=env)
        assert (run.verdict.findings, run.process.status) == ((), 0), run.process.output
        return read_estimate(run).kernels[0]

    return kernel


def cycles(kernel):
    return kernel.us * A5.clock_mhz


def gather(timed, *, threads=32, stride=1, turns=100, onwards=0, ub=0):
    return timed("gather", threads, stride, turns, onwards, ub)


def test_a_warp_fetches_whole_lines(timed):
    dense, sparse = (gather(timed, stride=stride, turns=1).gm_bytes for stride in (1, 32))
    assert (dense, sparse) == (2 * 128, 33 * 128)


def test_warps_hide_each_others_latency(timed):
    one, many = (cycles(gather(timed, threads=threads, onwards=1024)) for threads in (32, 512))
    assert 100 * SIMT["load_latency"] < one < many < 1.2 * one


def test_the_data_cache_has_what_is_left_of_ub(timed):
    roomy, tight = (gather(timed, threads=512, stride=32, turns=10, ub=ub).gm_bytes for ub in (0, 216 << 10))
    assert roomy == (512 + 16) * 128
    assert tight > 5 * roomy


def test_lanes_in_one_sub_bank_take_turns(timed):
    padded, conflicting = (cycles(timed("columns", stride)) for stride in (34, 64))
    assert conflicting - padded == pytest.approx(100 * 31 * SIMT["pass"], rel=0.01)


def test_a_warp_that_diverges_runs_both_branches(timed):
    together, apart = (cycles(timed("branches", lanes)) for lanes in (32, 1))
    assert apart - together == pytest.approx(50 * 8 * (SIMT["quotient"] + 1) * SIMT["issue"], rel=0.1)


def test_a_very_large_angle_takes_the_slow_path(timed):
    near, far = (cycles(timed("sine", angle)) for angle in (71000, 72000))
    assert far - near == pytest.approx(SIMT["far_angle"] * SIMT["dependent_issue"])


def test_cores_queue_for_the_line_that_they_update(timed):
    few, many = (cycles(timed("counters", blocks, 1, 1)) for blocks in (2, 6))
    assert many - few == pytest.approx(4 * 32 * SIMT["atomic"], rel=0.01)


def test_updates_are_quick_if_their_results_are_unused_and_their_addresses_differ(timed):
    posted, same_address, returned = (cycles(timed("counters", 16, *how)) for how in ((1, 0), (0, 0), (1, 1)))
    assert 5 * posted < same_address < returned / 2


def test_a_sample_of_the_blocks_gives_the_time_of_all(timed):
    sampled, whole = (timed("copy", 1500, dry=dry) for dry in (True, False))
    assert (bool(sampled.extrapolated), whole.extrapolated) == (True, None)
    assert sampled.us == pytest.approx(whole.us, rel=0.01)
    assert sampled.touched_bytes == whole.touched_bytes == 2 * 1500 * 4096


@pytest.mark.parametrize("times", [4, 40], ids=["every warp runs", "one warp runs on alone"])
def test_a_long_thread_goes_on_at_its_first_rate(timed, times):
    short, long = (gather(timed, threads=1024, turns=turns) for turns in (600, 600 * times))
    assert (short.extrapolated, bool(long.extrapolated)) == (None, True)
    assert long.us == pytest.approx(times * short.us, rel=0.15)


@pytest.mark.parametrize(
    ("statement", "counts"),
    [
        ("i = i * n + 1;", "0x1"),
        ("f = expf(f) / f;", "0x200"),
        ("i = i / n + i % 8;", "0x10002"),
        ("i = big % n;", "0x1000000"),
        ("f = asinf(erff(f));", "0x200000000"),
    ],
)
def test_operators_are_counted_by_kind(statement, counts):
    text = f'# 1 "k.asc"\n__simt_vf__ void k(int i, int n, float f, uint64_t big) {{ {statement} }}'
    assert f", {counts}); {statement}" in rewrite(text, Options(3510, auto_sync=True)).text
