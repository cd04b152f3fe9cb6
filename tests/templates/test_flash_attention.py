"""The attention template, run on the emulator against fp64."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelsrc.findings import Verdict
from npuemu.emulate import Emulation, emulate
from npuemu.timing.roofline import roofline
from opspec.sketch import as_given
from templates.flash_attention import Parameters
from tests.templates.attention import Bench, case, output

PASSED = Verdict(evidence="emulated")
FLOAT = np.finfo(np.float32)

lengths = st.one_of(
    st.integers(1, 400), st.builds(int.__add__, st.sampled_from([16, 32, 64, 128, 256]), st.integers(-1, 1))
)


@settings(max_examples=50)
@given(
    dtype=st.sampled_from(["float16", "bfloat16"]),
    size=st.sampled_from([64, 128]),
    layout=st.sampled_from(["BNSD", "BSND", "BSH", "SBH"]),
    mode=st.sampled_from([0, 2, 3]),
    batch=st.integers(1, 2),
    key_heads=st.integers(1, 2),
    group=st.integers(1, 3),
    queries=lengths,
    keys=lengths,
)
def test_one_build_serves_every_shape(bench, key_heads, group, **shape):
    assert bench.run(case(heads=key_heads * group, key_heads=key_heads, **shape))[0] == PASSED


@pytest.mark.parametrize("mode", [0, 2, 3])
@pytest.mark.parametrize("scale", [0.0, -0.125, 4.0])
def test_any_finite_scale(bench, scale, mode):
    verdict, observation = bench.run(case(scale=scale, mode=mode, queries=70, keys=131), repeats=scale == 0)
    assert verdict == PASSED
    if scale == 0:
        seen = {0: np.full(70, 131), 2: np.arange(1, 71), 3: np.arange(62, 132)}[mode]
        np.testing.assert_array_equal(output(observation, "softmax_sum", np.float32), seen.repeat(8))


def test_sparse_mode_without_a_mask_changes_nothing(bench):
    (_, unmasked), (verdict, ignored) = bench.run(case()), bench.run(case(mode=2, masked=False))
    assert verdict == PASSED
    assert ignored.outputs["attention_out"].path.read_bytes() == unmasked.outputs["attention_out"].path.read_bytes()


def test_wholly_masked_rows(bench):
    verdict, observation = bench.run(case(queries=300, keys=20, mode=3), repeats=True)
    assert verdict == PASSED
    out = output(observation, "attention_out", np.float16).reshape(300, 64)
    assert not out[:280].any() and out[280:].any(axis=1).all()
    assert set(output(observation, "softmax_max", np.float32)[: 280 * 8]) == {FLOAT.min}
    assert set(output(observation, "softmax_sum", np.float32)[: 280 * 8]) == {FLOAT.max}


def test_wholly_masked_rows_are_zero_whatever_the_values_hold(bench, tmp_path):
    values = np.ones((1, 1, 20, 64), np.float16)
    values[0, 0, 0, :2] = np.nan, np.inf
    np.save(tmp_path / "value.npy", values)
    verdict, observation = bench.run(case(queries=200, keys=20, mode=3, files={"value": tmp_path / "value.npy"}))
    assert verdict == PASSED
    assert not output(observation, "attention_out", np.uint16)[: 180 * 64].any()


def test_a_row_stride_beyond_what_one_copy_takes(bench):
    # In SBH a row of one head is batch * heads * size = 65,536 elements from the next.
    assert bench.run(case(layout="SBH", batch=16, heads=32, size=128, queries=3, keys=5))[0] == PASSED


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("name", ["query", "key", "value"])
def test_nan_and_infinity_stay_in_their_own_head(bench, tmp_path, name, special, dtype):
    data = np.random.default_rng(0).standard_normal((1, 40, 20 if name == "query" else 150, 64)).astype(np.float32)
    data[0, 0, 7, 5] = special  # With 40 heads on 32 cores, another head follows this one through the same buffers.
    data[0, 31, 7, 5] = special
    np.save(tmp_path / "data.npy", data)
    spoiled = case(heads=40, queries=20, dtype=dtype, files={name: tmp_path / "data.npy"})
    verdict, observation = bench.run(spoiled, repeats=dtype == "float16" and np.isnan(special))
    assert verdict == PASSED
    out = output(observation, "attention_out", np.dtype(getattr(ml_dtypes, dtype, dtype))).astype(np.float32)
    assert np.flatnonzero(~np.isfinite(out.reshape(40, -1)).all(axis=1)).tolist() == [0, 31]


def test_28_cores_give_the_same_bytes_as_32_from_the_same_source(bench, tmp_path):
    fewer = Bench(tmp_path / "28", bench.cache, bench.compiler, soc="950pr-28")
    assert fewer.files == bench.files
    results = [each.run(case(heads=30, key_heads=3, queries=140, keys=200, mode=3)) for each in (bench, fewer)]
    assert [verdict for verdict, _ in results] == [PASSED, PASSED]
    on_32, on_28 = (observation.outputs["attention_out"].path.read_bytes() for _, observation in results)
    assert on_32 == on_28


@pytest.mark.parametrize(
    "values", [(32, 16, 2, 8, 3, 1), (96, 48, 7, 2, 1, 3), (128, 128, 6, 5, 8, 64), (64, 128, 3, 4, 2, 2)], ids=str
)
def test_other_parameters(bench, values):
    chosen = dict(zip(Parameters.model_fields, map(str, values), strict=True))
    other = Bench(bench.folder, bench.cache, bench.compiler, settings=chosen)
    verdict = other.trial(
        case("long", queries=150, keys=1100, size=128),
        case("causal", queries=301, keys=270, mode=3, dtype="bfloat16", layout="BSH", heads=2),
        case("many", queries=33, keys=50, mode=2, heads=100, key_heads=4, size=128),
        case("one", queries=1, keys=1),
    )
    names = ("explicit-fp16", "band", "split-keys", "packed-fp16-tnd-216")
    featured = [each for each in other.task.spec.practice_cases() if each.name.startswith(names)]
    assert [other.run(each)[0] for each in featured] == [PASSED] * 4
    assert (verdict.evidence, verdict.findings) == ("emulated", ())
    assert [gap.check for gap in verdict.not_checked] == ["copies of the vendor's A5 operators"]


def test_masked_tiles_are_skipped(bench):
    def tiles(mode, queries, keys):
        return bench.run(case(queries=queries, keys=keys, mode=mode))[1].work.cube_macs / (2 * 128 * 128 * 64)

    assert tiles(0, 512, 512) == 16
    assert tiles(2, 512, 512) == 1 + 2 + 3 + 4
    assert tiles(2, 256, 1024) == 1 + 2
    assert tiles(3, 256, 1024) == 7 + 8


@pytest.mark.parametrize(
    ("shape", "most"),
    [
        ({"heads": 8, "queries": 2048, "keys": 2048}, 1.15),
        ({"heads": 12, "queries": 3000, "keys": 3000, "mode": 2}, 1.25),
    ],
    ids=["cold-keys", "uneven-causal"],
)
def test_the_modelled_time_is_near_the_cubes_peak(bench, shape, most):
    """The first is slower if all cores miss L2 together, and the second if tasks are dealt a head at a time."""
    (timed,) = bench.round(case(size=128, **shape)).cases
    box, spec = bench.judge.box, bench.task.spec
    estimate = box.estimate(box.build(bench.bundle()), spec, timed, bench.folder)
    assert estimate.us <= most * roofline(bench.task.platform, spec.sketch(as_given(timed), 0).demand, estimate).us


def test_only_inputs_and_outputs_cross_global_memory(bench):
    work = bench.run(case(queries=256, keys=500, size=128))[1].work
    row = 128 * 2
    assert work.launches == 1
    assert work.gm_written_bytes == 256 * (row + 2 * 8 * 4)
    assert work.gm_read_bytes == 256 * row + 2 * (2 * 500 * row)  # Each of two query tiles reads keys and values.


def test_the_bundles_own_test_passes_and_leaves_the_source_alone(bench, each_toolchain):
    bundle = bench.bundle()
    before = sorted(bundle.root.rglob("*"))
    emulated = emulate(Emulation(bundle.root, bench.task.platform), each_toolchain)
    assert (emulated.verdict.outcome, emulated.verdict.findings) == ("passed", ())
    assert emulated.run.process.output.count(": 0 wrong values") == 6
    assert sorted(bundle.root.rglob("*")) == before
