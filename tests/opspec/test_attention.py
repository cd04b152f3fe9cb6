import math
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opspec.attention.contract import admit
from opspec.attention.geometry import Geometry
from opspec.cases import TensorInput
from opspec.dtypes import numpy_dtype
from opspec.precision import Plain, compare
from portio.errors import InputError
from tests.opspec.flash import FLT_MAX, SPEC, attention_case, flash


def tensor(*shape, dtype="float16", **others):
    return TensorInput(dtype=dtype, shape=shape, **others)


def failed_outputs(call, *results):
    golden, plain = SPEC.golden(call), SPEC.plain(call)

    def passes(name, values):
        return compare(values, golden[name], lambda: Plain.measured(plain[name], golden[name])).passed

    return [{name for name, values in result.items() if not passes(name, values)} for result in results]


@pytest.mark.parametrize(
    ("mode", "out", "maximum", "total"),
    [
        (0, [25, 25, 25], [2, 2, 2], [4 / 3] * 3),
        (2, [10, 25, 25], [2 - math.log(3), 2, 2], [1, 4 / 3, 4 / 3]),
        (3, [0, 10, 25], [-FLT_MAX, 2 - math.log(3), 2], [FLT_MAX, 1, 4 / 3]),
    ],
)
def test_the_golden_on_a_case_worked_by_hand(mode, out, maximum, total):
    call = SPEC.draw(attention_case(3, 2, heads=1, mode=mode, scale=1 / 32), 0)
    # The second key's score is log 3 above the first's, so it gets three quarters of the weight.
    rows = {"query": [1.0, 1, 1], "key": [1 - math.log(3) / 2, 1], "value": [10.0, 30]}
    call.arguments.update({name: np.repeat(values, 64).reshape(1, 1, -1, 64) for name, values in rows.items()})
    golden = SPEC.golden(call)
    for name, expected in (("attention_out", out), ("softmax_max", maximum), ("softmax_sum", total)):
        assert golden[name][0, 0, :, 7] == pytest.approx(expected, rel=1e-13)


def test_draw_fills_defaults_and_depends_only_on_case_and_seed():
    case = attention_case(scale=None, input_layout="bnsd", keep_prob=1, pse=None, next_tockens=2147483647)
    assert SPEC.check(case) == []
    first, again, other = (SPEC.draw(case, seed).arguments for seed in (1, 1, 2))
    assert [first[name] for name in ("input_layout", "scale", "atten_mask", "sparse_mode")] == ["BNSD", 1.0, None, 0]
    assert np.array_equal(first["key"], again["key"])
    assert not np.array_equal(first["key"], other["key"])
    assert not np.array_equal(first["key"], first["value"])


def test_a_named_mask_is_the_compressed_one_and_no_other_is_accepted(tmp_path):
    causal = np.triu(np.ones((2048, 2048), np.uint8), 1)
    mask = SPEC.draw(attention_case(mode=2, atten_mask=tensor(2048, 2048, dtype="uint8")), 0).arguments["atten_mask"]
    assert mask.dtype == np.uint8
    assert np.array_equal(mask, causal)

    case = attention_case(mode=3, atten_mask=tensor(2048, 2048, dtype="bool", file=tmp_path / "mask.npy"))
    np.save(tmp_path / "mask.npy", causal)
    assert SPEC.check(case) == []
    np.save(tmp_path / "mask.npy", causal.T)
    with pytest.raises(InputError, match="not the compressed causal mask"):
        SPEC.check(case)


def test_a_sparse_mode_without_a_mask_is_ignored_with_a_warning():
    case = attention_case(sparse_mode=3)
    assert "sparse_mode 3 is ignored" in SPEC.check(case)[0]
    ignored, unmasked = (SPEC.golden(SPEC.draw(each, 0)) for each in (case, attention_case()))
    assert np.array_equal(ignored["attention_out"], unmasked["attention_out"])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"input_layout": "NTD"}, "input_layout 'NTD' is not supported"),
        ({"padding_mask": tensor(40, 150)}, "padding_mask is not supported"),
        ({"keep_prob": 0.9}, "keep_prob 0.9 needs a drop_mask"),
        ({"size": 257}, "head size 257"),
        ({"value": tensor(1, 1, 150, 128)}, "value head size"),
        ({"value": tensor(1, 1, 149, 64)}, "value must have key's shape"),
        ({"dtype": "float32"}, "float32, which is not supported"),
        ({"key": tensor(1, 1, 150, 64, dtype="bfloat16")}, "but query has float16"),
        ({"keys": 0}, "empty tensors"),
        ({"mode": 2, "sparse_mode": 0}, "sparse_mode 0 needs an explicit atten_mask"),
        ({"mode": 1}, "sparse_mode 1"),
        ({"mode": 8}, "sparse_mode 8"),
        ({"mode": 2, "atten_mask": tensor(40, 150, dtype="bool")}, "[2048, 2048], not [40, 150]"),
        ({"mode": 2, "atten_mask": tensor(2048, 2048)}, "bool or uint8"),
        ({"heads": 3, "key_heads": 2}, "not a multiple of key's 2 heads"),
        ({"head_num": 4}, "has 2 heads"),
        ({"head_num": 0}, "head_num must be from 1"),
        ({"head_num": True}, "head_num must be an attribute of type int"),
        ({"head_num": None}, "'head_num' is missing"),
        ({"query": 1}, "query must be a tensor"),
        ({"scale": math.nan}, "finite"),
        ({"scal": 1.0}, "Did you mean 'scale'"),
        ({"input_layout": "BSH"}, "needs 3 axes"),
        (
            {"input_layout": "BSH", "query": tensor(1, 4, 129), **dict.fromkeys(("key", "value"), tensor(1, 4, 64))},
            "hidden size 129",
        ),
        (
            {"input_layout": "SBH", "query": tensor(4, 1, 128), **dict.fromkeys(("key", "value"), tensor(4, 1, 96))},
            "hidden size 96",
        ),
        ({"key": tensor(2, 1, 150, 64)}, "batch size"),
        ({"queries": 1 << 22}, "query length"),
        ({"queries": 1 << 18, "keys": 1 << 18}, "multiply-accumulates"),
    ],
)
def test_what_is_not_covered_is_refused_by_name_at_its_line(changes, cause):
    with pytest.raises(InputError) as caught:
        SPEC.check(attention_case(**changes))
    assert str(caught.value).startswith("cases.jsonl:7: ")
    assert cause in caught.value.cause


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from([0, 2, 3]))
def test_visible_pairs_are_counted_exactly(queries, keys, mode):
    visible = np.tri(queries, keys, {0: keys, 2: 0, 3: keys - queries}[mode]).sum()
    assert Geometry("BSH", 2, 3, 1, queries, keys, 64, mode).visible_pairs == 6 * visible


@pytest.mark.parametrize(
    ("queries", "keys", "mode", "pairs"), [(16, 20, 0, 320), (16, 20, 2, 136), (1, 900, 0, 0), (900, 1, 0, 0)]
)
def test_matrix_work_spares_gemv_shapes(queries, keys, mode, pairs):
    assert SPEC.matrix_work(SPEC.draw(attention_case(queries, keys, heads=1, mode=mode), 0)) == pairs * 2 * 64


def assert_full_coverage(cases):
    assert len({case.name for case in cases}) == len(cases) >= 24
    bounds, sizes = zip(*map(admit, cases), strict=True)
    assert {each.tensors["query"].dtype for each in bounds} == {"float16", "bfloat16"}
    assert 1.0 in {each.attributes["scale"] for each in bounds}
    assert {each.layout for each in sizes} == {"BNSD", "BSND", "BSH", "SBH", "TND"}
    head_sizes = {each.head_size for each in sizes}
    assert {64, 128, 256} <= head_sizes and min(head_sizes) < 16 and any(128 < each < 256 for each in head_sizes)
    assert any(each.value_size < each.head_size for each in sizes)
    assert {each.mode for each in sizes} == set(range(7))
    assert {name for each in bounds for name in each.tensors} >= {"atten_mask", "pse", "drop_mask"}
    assert {0} <= {queries for each in sizes for queries, _ in each.lengths} & {
        keys for each in sizes for _, keys in each.lengths
    }
    assert any(1 < each.key_heads < each.heads for each in sizes)
    assert any(1 == each.key_heads < each.heads for each in sizes)
    assert any(each.mode == 3 and each.queries - each.keys >= 128 for each in sizes)
    assert any(each.mode == 3 and each.keys >= 1000 > each.queries for each in sizes)
    for lengths in ({each.queries for each in sizes}, {each.keys for each in sizes}):
        assert 1 in lengths
        for edge in (16, 32, 64, 128):
            assert lengths & set(range(edge - 3, edge)) and lengths & set(range(edge + 1, edge + 4))
    assert sum(each.batch * each.heads * math.ceil(each.queries / 128) > 100 for each in sizes) >= 2
    assert sum(each.visible_pairs * 4 * each.head_size for each in sizes) < 25e9


def test_practice_cases_cover_the_contract():
    assert_full_coverage(SPEC.practice_cases())


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 2**64))
def test_final_cases_are_new_and_cover_the_contract_for_any_seed(seed):
    cases = SPEC.final_cases(seed)
    assert_full_coverage(cases)
    assert cases == SPEC.final_cases(seed) != SPEC.final_cases(seed + 1)
    assert not {case.name for case in cases} & {case.name for case in SPEC.practice_cases()}


def test_the_users_cases_are_their_own_final_cases():
    assert SPEC.final_cases(5, like=[attention_case()]) == (attention_case(),)


def stand_in(call, scale_by=1.0):
    """`flash` where it covers the case. Otherwise the golden, rounded: the template's tests run a kernel on those."""
    given = call.arguments
    is_plain = given["input_layout"] != "TND" and given["pse"] is None and given["value"].shape == given["key"].shape
    if is_plain and (given["atten_mask"] is None or given["sparse_mode"] in (2, 3)):
        return flash(call, scale_by=scale_by)
    golden = SPEC.golden(replace(call, arguments=given | {"scale": given["scale"] * scale_by}))
    return {name: values.astype(numpy_dtype(call.outputs[name].dtype)) for name, values in golden.items()}


@pytest.mark.parametrize("case", SPEC.practice_cases() + SPEC.final_cases(3), ids=lambda case: case.name)
def test_each_built_in_case_passes_flash_attention_and_catches_a_scale_off_by_1_percent(case):
    call = SPEC.draw(case, 3)
    correct, planted = failed_outputs(call, stand_in(call), stand_in(call, scale_by=1.01))
    assert correct == set()
    assert "softmax_max" in planted


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 200), st.integers(1, 300), st.sampled_from([0, 2, 3]), st.sampled_from(["float16", "bfloat16"]))
def test_flash_attention_passes_on_any_shape(queries, keys, mode, dtype):
    call = SPEC.draw(attention_case(queries, keys, heads=4, key_heads=2, mode=mode, dtype=dtype), 0)
    assert failed_outputs(call, flash(call)) == [set()]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("keys", [200, 2048])
def test_planted_errors_show_in_attention_out_itself(dtype, keys):
    call = SPEC.draw(attention_case(64, keys, dtype=dtype), 0)
    results = [flash(call, scale_by=1.01), flash(call, dropped_key=keys - 1)]
    for wrong in (np.nan, 0.5):
        results.append(flash(call))
        results[-1]["attention_out"][0, 1, 5, 9] += wrong
    assert all("attention_out" in failed for failed in failed_outputs(call, *results))


def test_the_golden_never_holds_a_whole_score_matrix():
    call = SPEC.draw(attention_case(3000, 3000, heads=1, mode=2), 0)
    tracemalloc.start()
    SPEC.golden(call)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000 * 3000 * 8 / 4
