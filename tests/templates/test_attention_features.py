"""The attention template with masks, pse, dropout, packed sequences, other head sizes and split keys."""

from zlib import crc32

import numpy as np
import pytest
from hypothesis import given, settings

from kernelsrc.findings import Verdict
from opspec.attention.cases import Extras, case_of, packed
from opspec.attention.geometry import Geometry
from opspec.cases import AttributeInput, TensorInput
from tests.opspec.attention_features import featured_cases
from tests.templates.attention import case, output

PASSED = Verdict(evidence="emulated")
FLOAT = np.finfo(np.float32)


def featured(sizes, *extras, **inputs):
    plain = case_of("sample", "float16", "normal", sizes, Extras(*extras))
    given = {k: v if isinstance(v, TensorInput) else AttributeInput(value=v) for k, v in inputs.items()}
    return plain.model_copy(update={"inputs": plain.inputs | given})


def stored(path, values):
    np.save(path, values)
    return TensorInput(dtype=values.dtype.name, shape=values.shape, file=path)


@settings(max_examples=50)
@given(drawn=featured_cases())
def test_features_combine(bench, drawn):
    """A third of the cases also run again in the three other ways."""
    assert bench.run(drawn, repeats=crc32(drawn.model_dump_json().encode()) % 3 == 0)[0] == PASSED


@settings(max_examples=15)
@given(drawn=featured_cases(most_queries=40, most_keys=1500))
def test_features_combine_with_few_queries(bench, drawn):
    assert bench.run(drawn, repeats=True)[0] == PASSED


@pytest.mark.parametrize("scale", [0.0, -0.25])
def test_hidden_keys_stay_hidden_at_any_scale(bench, scale):
    sizes = Geometry("BNSD", 1, 1, 1, 150, 140, 24, 0, band=(70, 5))
    assert bench.run(featured(sizes, "SS", "BNSS", scale=scale))[0] == PASSED


@pytest.mark.parametrize("keys", [130, 1100], ids=["whole", "split"])
def test_rows_that_a_mask_or_pse_hides_wholly(bench, tmp_path, keys):
    mask, pse = np.zeros((5, keys), np.uint8), np.zeros((1, 1, 5, keys), np.float16)
    mask[1], mask[2, :-1], pse[0, 0, 3] = 255, 2, -np.inf
    pse[0, 0, mask != 0] = np.nan
    inputs = {"atten_mask": stored(tmp_path / "mask.npy", mask), "pse": stored(tmp_path / "pse.npy", pse)}
    verdict, observation = bench.run(featured(Geometry("BNSD", 1, 1, 1, 5, keys, 64, 1), "SS", **inputs), repeats=True)
    assert verdict == PASSED
    assert output(observation, "softmax_sum", np.float32)[8:32:8].tolist() == [FLOAT.max, 1, FLOAT.max]


def test_a_compressed_pse_over_packed_sequences(bench):
    sizes = packed([(200, 200), (0, 0), (77, 77), (1, 1)], 2, 1, 48, 2)
    assert bench.run(featured(sizes, None, "BNHS"))[0] == PASSED


def test_tokens_after_the_last_sequence_get_zeros(bench):
    sizes = packed([(30, 50), (140, 9), (5, 5)], 2, 1, 64, 0)
    verdict, observation = bench.run(
        featured(sizes, actual_seq_qlen=[30, 0, 0], actual_seq_kvlen=[50, 0, 0]), repeats=True
    )
    assert verdict == PASSED
    assert not output(observation, "attention_out", np.uint16)[30 * 2 * 64 :].any()


def test_more_sequences_than_cores(bench):
    sizes = packed([(index % 5, index % 7 * 3) for index in range(150)], 1, 1, 20, 3)
    assert bench.run(featured(sizes, None, "keys", 0.5))[0] == PASSED


def test_few_queries_share_their_keys_and_only_totals_cross_global_memory(bench):
    verdict, observation = bench.run(case(queries=8, keys=8192, size=128))
    work, parts = observation.work, 32
    assert (verdict, work.launches) == (PASSED, 2)
    results = parts * 8 * (128 + 2) * 4
    assert work.gm_written_bytes == results + 8 * (128 * 2 + 2 * 8 * 4)
    assert work.gm_read_bytes == results + (parts * 8 + 2 * 8192) * 128 * 2


@pytest.mark.parametrize(
    ("layout", "mode", "extras"),
    [("BNSD", 3, ()), ("SBH", 1, ("B1SS", "BNSS", 0.5)), ("BSND", 1, ("BNSS", "BN1S"))],
)
def test_heads_of_one_query_read_their_shared_keys_once(bench, layout, mode, extras):
    verdict, observation = bench.run(featured(Geometry(layout, 2, 40, 2, 1, 203, 64, mode), *extras))
    assert verdict == PASSED
    keys_and_values = 2 * 2 * 2 * 203 * 64 * 2
    assert observation.work.gm_read_bytes < 1.5 * keys_and_values


def test_heads_of_one_query_keep_their_band(bench):
    assert bench.run(featured(Geometry("BNSD", 1, 6, 2, 1, 203, 64, 4, band=(50, 0))))[0] == PASSED


def test_parts_that_see_no_key(bench):
    sizes = packed([(3, 3000), (2, 10), (4, 0)], 2, 1, 64, 3)
    verdict, observation = bench.run(featured(sizes), repeats=True)
    assert (verdict, observation.work.launches) == (PASSED, 2)


def test_no_score_crosses_global_memory_with_every_input(bench):
    work = bench.run(featured(Geometry("BNSD", 1, 1, 1, 128, 384, 64, 1), "SS", "BNSS", 0.5))[1].work
    assert work.gm_written_bytes == 128 * (64 * 2 + 2 * 8 * 4)
    assert work.gm_read_bytes == (128 + 2 * 384) * 64 * 2 + 128 * 384 * (1 + 2 + 1 / 8)


def test_causal_attention_at_4096_tokens_does_at_most_56_percent_of_the_cube_work(bench):
    unmasked, causal = (bench.run(case(queries=4096, keys=4096, mode=mode)) for mode in (0, 2))
    assert (unmasked[0], causal[0]) == (PASSED, PASSED)
    assert causal[1].work.cube_macs <= 0.56 * unmasked[1].work.cube_macs
    assert causal[1].work.gm_written_bytes == 4096 * (64 * 2 + 2 * 8 * 4)


@pytest.mark.parametrize(
    ("mode", "bounds", "mask", "tiles"),
    [
        (4, {"band": (128, 0)}, None, 1 + 2 + 2 + 2),
        (0, {"band": (0, 128)}, "SS", 2 + 2 + 2 + 1),
        (5, {"prefix": (256,)}, "B1SS", 2 + 2 + 3 + 4),
        (6, {"prefix": (384,)}, None, 3 + 3 + 3 + 4),
    ],
)
def test_tiles_outside_a_band_or_a_prefix_are_skipped(bench, mode, bounds, mask, tiles):
    verdict, observation = bench.run(featured(Geometry("BNSD", 1, 1, 1, 512, 512, 64, mode, **bounds), mask))
    assert (verdict, observation.work.cube_macs) == (PASSED, tiles * 2 * 128 * 128 * 64)
