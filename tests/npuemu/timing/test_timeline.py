"""The timeline, on kernels whose times can be worked out by hand, and on twins that differ in one thing."""

from functools import cache
from pathlib import Path

import pytest

from kb.platform import find_platform
from npuemu.program import run_program
from npuemu.timing.running import read_estimate, timing_environment
from portio.errors import Unavailable

A5 = find_platform("a5")
SOURCE = Path(__file__).with_name("timeline.asc")
TILE = 32768


@pytest.fixture(scope="module")
def estimate(kernels, tmp_path_factory):
    program = kernels.build("timing/timeline.asc", "a5", ())

    @cache
    def run(*arguments, dry=True, spans=False, launches=None, **figures):
        platform = A5.model_copy(update={"timing": A5.timing | figures})
        env = kernels.toolchain.environment() | timing_environment(platform, dry=dry, spans=spans, launches=launches)
        command, folder = [program, *map(str, arguments)], tmp_path_factory.mktemp("run")
        done = run_program(command, kernels.toolchain, platform, kernels.tree, cwd=folder, seconds=120, env=env)
        assert (done.process.status, done.verdict.not_checked) == (0, ()), done.verdict
        assert not dry or not done.verdict.findings
        return read_estimate(done)

    return run


@pytest.fixture(scope="module")
def first(estimate):
    return lambda *arguments, **options: estimate(*arguments, launches=1, **options).kernels[0]


@pytest.mark.parametrize(
    ("kernel", "rows", "cycles", "dtype"),
    [("halves", 128, 512, "float16"), ("halves", 113, 512, "float16"), ("floats", 16, 1024, "float32")],
)
def test_a_product_takes_its_whole_fractals_at_the_cubes_rate(first, kernel, rows, cycles, dtype):
    short, long = first(kernel, 1, 100, rows), first(kernel, 1, 200, rows)
    assert (long.us - short.us) * A5.clock_mhz == pytest.approx(100 * (cycles + A5.timing["mmad_setup"]))
    assert long.cube_macs == {dtype: 200 * rows * 128 * 128}
    assert long.busy["cube"]["M"] > 0.95


def test_unit_flags_overlap_a_product_with_its_fixpipe(first):
    assert first("halves", 1, 50, 128, 1, 3).us < 0.8 * first("halves", 1, 50, 128, 1, 0).us


def test_a_second_buffer_overlaps_the_copies_in_and_out(first):
    single, double = first("copy", 1, 64, 1), first("copy", 1, 64, 2)
    assert sum(single.busy["vector"][pipe] for pipe in ("MTE2", "MTE3")) < 1 < sum(double.busy["vector"].values())
    assert double.us < 0.7 * single.us


def test_a_stall_names_its_line_and_its_cause(first):
    kernel = first("copy", 1, 64, 1)
    stall = next(stall for stall in kernel.stalls if stall.pipe == "MTE3")
    assert "MTE3 waits here" in SOURCE.read_text().splitlines()[stall.place.line - 1]
    assert (stall.cause, stall.turns) == ("MTE2", 64)
    assert stall.us == pytest.approx(kernel.us * kernel.busy["vector"]["MTE2"], rel=0.1)


def test_spans_come_from_the_start_and_the_middle(first):
    kernel = first("copy", 1, 1000, 2, spans=True)
    starts = [span.start_us / kernel.us for span in kernel.spans]
    assert len(starts) == 500
    assert min(starts) < 0.02
    assert 0.3 < max(starts) < 0.8
    assert {span.name for span in kernel.spans if not span.is_wait} == {"DataCopy"}


def test_all_cores_share_the_bandwidth_of_hbm(first):
    kernel = first("reread", 64, 128, 1)
    assert kernel.gm_bytes == kernel.hbm_bytes == kernel.touched_bytes == 64 * 128 * TILE
    assert kernel.gm_bytes / kernel.us / 1e3 == pytest.approx(A5.hbm_gb_per_s, rel=0.03)
    assert first("reread", 1, 128, 1).us < kernel.us / 2


@pytest.mark.parametrize(("tiles", "past_l2", "fetches"), [(16, 0, 1), (16, 1, 3), (128, 0, 3)])
def test_l2_serves_again_what_fits_and_is_let_in(first, tiles, past_l2, fetches):
    kernel = first("reread", 64, tiles, 3, past_l2)
    assert kernel.hbm_bytes == fetches * kernel.touched_bytes == fetches * 64 * tiles * TILE


def test_l2_keeps_what_an_earlier_launch_left(estimate):
    cold, warm = estimate("reread", 64, 16, 1).kernels
    assert (warm.hbm_bytes, warm.touched_bytes) == (0, cold.hbm_bytes)
    assert warm.us < cold.us / 2


def test_writes_reach_hbm_only_when_they_are_evicted(first):
    small, large = first("copy", 64, 16, 2), first("copy", 64, 128, 2)
    assert small.hbm_bytes == small.gm_bytes / 2
    assert large.hbm_bytes == pytest.approx(large.gm_bytes - A5.l2_bytes / 2, rel=0.02)


def test_short_bursts_are_slow(first):
    assert first("bursts", 1, 32).us > 1.5 * first("bursts", 1, 1024).us


def test_cores_wait_for_each_other_at_sync_all(first):
    assert first("in_turn", 2, 1).us == pytest.approx(2 * first("in_turn", 2, 0).us, rel=0.1)


def test_blocks_beyond_the_cores_run_afterwards(first):
    assert first("halves", 33, 200, 128).us == pytest.approx(2 * first("halves", 32, 200, 128).us, rel=0.03)


def test_short_blocks_wait_for_the_dispatcher(first):
    few, many = first("scalars", 1000, 0, 1), first("scalars", 2000, 0, 1)
    assert (many.us - few.us) * A5.clock_mhz == pytest.approx(1000 * A5.timing["dispatch"])


def test_scalar_loads_are_quick_if_they_walk_through_an_array(first):
    walking, leaping = first("scalars", 1, 101, 1), first("scalars", 1, 101, 7)
    assert (leaping.us - walking.us) * A5.clock_mhz == pytest.approx(100 * A5.timing["scalar_lookup"])


@pytest.mark.parametrize("arguments", [("copy", 8, 8, 2), ("halves", 2, 4, 128, 1, 3), ("reread", 4, 1, 2, 0, 1)])
def test_a_dry_run_gives_the_same_time(estimate, arguments):
    assert estimate(*arguments) == estimate(*arguments, dry=False)


@pytest.mark.parametrize(("change", "tiles"), [(0, 7), (1, 7), (2, 11), (3, 11)])
def test_a_dry_run_follows_values_that_were_copied(estimate, change, tiles):
    dry = estimate("steered", 1, change)
    assert dry == estimate("steered", 1, change, dry=False)
    before = (2 * TILE, 3 * TILE, 2 * TILE + 4096, 4 * TILE)[change]
    assert dry.kernels[0].gm_bytes == pytest.approx(before + tiles * TILE, abs=8)


def test_a_dry_run_says_when_it_lacks_a_value(estimate):
    assert estimate("steered_by_product", 1, 0).blind[0].startswith("values")


@pytest.mark.parametrize("arguments", [("reread", 64, 16, 64, 0, 1), ("copy", 64, 1024, 2), ("halves", 4000, 50, 128)])
def test_a_long_launch_is_extrapolated(first, arguments):
    whole, partial = first(*arguments), first(*arguments, followed_steps=100_000)
    assert not whole.extrapolated
    assert "stand for all" in partial.extrapolated
    assert partial.us == pytest.approx(whole.us, rel=0.08)
    assert partial.gm_bytes == pytest.approx(whole.gm_bytes, rel=0.05)


@pytest.mark.parametrize(("target", "reason"), [("a3", "no timing model"), ("950pr-36", "lacks hbm_gb_per_s")])
def test_a_chip_without_figures_gets_no_time(target, reason):
    with pytest.raises(Unavailable, match=reason):
        timing_environment(find_platform(target), dry=True)


def test_a_launch_does_not_wait_for_the_queues_of_the_last(estimate):
    long, short = estimate("copy", 1, 64, 2).kernels
    assert short.us < long.us / 4
