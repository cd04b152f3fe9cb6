"""The precision rule for users' references: honest kernels pass, and planted errors do not."""

import numpy as np
import pytest

from opspec.user.judging import judge_output
from tests.opspec.kernels import F32, NUMPY, SIGNATURE, TORCH, in_lanes, in_turn, kernel, sample
from tests.opspec.own import case, task, tensor

OPERATORS = ("softmax", "rms_norm", "layer_norm", "gelu", "tanh", "axpy", "row_sum", "column_sum", "matmul")
STYLES = ((NUMPY, "bare"), (NUMPY, "float64"), (TORCH, "float32"))
pytestmark = pytest.mark.xdist_group("references")

EXACT = """
import numpy as np
def reference(x, op):
    if op == "flip":
        return np.concatenate([x[::-1], x.T.reshape(x.shape)])
    if op == "halve":
        return (x / 3).astype(np.float16)
    if op == "quantise":
        return np.clip(np.round(x / np.abs(x).max(-1, keepdims=True) * 127), -127, 127).astype(np.int8)
    if op == "floor":
        return np.floor(x).astype(np.int32)
    if op == "triple":
        return x * 3
    if op == "argmax":
        return x.argmax(-1)
    if op == "top":
        return np.argsort(-x)[:, :4]
    if op == "square":
        return x / np.sqrt((x * x).mean(-1, keepdims=True))
    if op == "bits":
        return (x.view(np.uint32) & 0xFFFF0000).view(np.float32)
    if op == "segments":
        y = np.zeros((4, x.shape[1]), x.dtype)
        np.add.at(y, np.arange(len(x)) % 4, x)
        return y
    if op == "share":
        return np.array([value / sum(x.tolist()) for value in x.tolist()])
    if op == "infinite":
        return np.where(np.isinf(x), np.nan if x.itemsize == 8 else np.inf, x * 3).astype(x.dtype)
    x[0] *= 3
"""


@pytest.fixture(scope="module")
def specs(tmp_path_factory):
    signatures = {NUMPY: SIGNATURE, TORCH: SIGNATURE, EXACT: "x!, op:str -> y"}
    return {source: task(tmp_path_factory.mktemp("plain"), source, each).spec for source, each in signatures.items()}


def judge(spec, call, output):
    drawn = spec.drawn(call)
    ((name, slot),) = drawn.slots.items()
    assert output.dtype.name == call.outputs[name].dtype
    return judge_output(drawn.evaluation, slot, output, call.arguments.get(name))


@pytest.mark.parametrize("op", OPERATORS)
def test_honest_kernels_pass_and_planted_errors_do_not(specs, op):
    for turn, (source, style) in enumerate(STYLES):
        dtype = ("fp16", "bf16", "fp32")[(turn + OPERATORS.index(op)) % 3]
        for shape in (((1, 1), (2, 3), (3, 100))[turn], (40, 1000)):
            call = specs[source].draw(sample(op, style, dtype, *shape), 0)
            half = call.arguments["x"].dtype.type
            for steps in (F32, half) if dtype == "fp16" else (F32,):
                right = kernel(call, in_turn, steps)
                assert judge(specs[source], call, right).passed, call.case
        planted = [(right.astype(F32) * 1.01).astype(half), np.where(right == right.max(), half(0), right)]
        if op in ("row_sum", "column_sum", "matmul"):
            planted.append(kernel(call, lambda terms: in_lanes(terms[..., :-1])))
            planted.append(kernel(call, sums=np.float16 if dtype == "fp32" else half))
        assert [judge(specs[source], call, wrong).passed for wrong in planted] == [False] * len(planted), call.case


def exact_call(specs, op, given):
    call = specs[EXACT].draw(case(op, x=given, op=op), 0)
    return call.arguments["x"], lambda output: judge(specs[EXACT], call, output)


def test_moved_data_is_exact_and_a_cast_is_not(specs):
    x, verdict = exact_call(specs, "flip", tensor("fp32", 8, 9))
    moved = np.concatenate([x[::-1], x.T.reshape(x.shape)])
    assert verdict(moved).bar == "exact"
    assert "only moved" in verdict(np.nextafter(moved, F32(9))).reason
    x, verdict = exact_call(specs, "share", tensor("fp32", 1))
    assert verdict(np.nextafter(np.ones_like(x), F32(0))).bar == "bar 1"
    x, verdict = exact_call(specs, "halve", tensor("fp32", 64, 64))
    assert verdict((x * F32(0.33334)).astype(np.float16)).bar == "bar 1"


def test_a_rounded_integer_may_be_off_by_one_only_near_a_tie(specs):
    x, verdict = exact_call(specs, "quantise", tensor("fp16", 64, 512))
    scaled = x.astype(F32) * (127 / np.abs(x.astype(F32)).max(-1, keepdims=True))
    assert "near a tie" in verdict(np.rint(scaled.astype(np.float16)).astype(np.int8)).summary
    assert not verdict(scaled.astype(np.int8)).passed
    one_off = np.rint(scaled).astype(np.int8)
    one_off.flat[np.abs(scaled - one_off - 0.25).argmin()] += 1
    assert verdict(one_off).summary == "failed: 1 of 32,768 elements differ"


def test_integers_that_need_no_rounding_are_exact(specs):
    x, verdict = exact_call(specs, "floor", tensor("fp16", 4000, range=(0, 100)))
    assert not verdict(np.ceil(x - 1).astype(np.int32)).passed
    x, verdict = exact_call(specs, "triple", tensor("int32", 100, range=(1 << 24, 1 << 25)))
    assert verdict(x * 3).passed
    assert not verdict((x.astype(F32) * 3).astype(np.int32)).passed


def test_equal_values_may_be_taken_in_any_order_unless_the_reference_promises_one(specs):
    given = tensor("fp16", 50, 64, range=(1000, 1008))
    x, verdict = exact_call(specs, "top", given)
    last_first = (63 - np.argsort(-x[:, ::-1], kind="stable")).astype(np.int32)
    assert "among equal values" in verdict(last_first[:, :4]).summary
    assert not verdict(last_first[:, 1:5]).passed
    assert not verdict(last_first[:, [0, 0, 2, 3]]).passed
    x, verdict = exact_call(specs, "argmax", given)
    assert "takes the first" in verdict((63 - x[:, ::-1].argmax(-1)).astype(np.int32)).reason


def test_an_overflow_in_the_references_own_dtypes_excuses_nothing(specs):
    x, verdict = exact_call(specs, "square", tensor("fp16", 2, 30, range=(300, 400)))
    assert not verdict(np.zeros_like(x)).passed


def test_a_reference_that_reads_bits_runs_in_its_own_dtypes(specs):
    x, verdict = exact_call(specs, "bits", tensor("fp32", 6, 8))
    assert verdict((x.view(np.uint32) & 0xFFFF0000).view(F32)).bar == "exact"
    assert not verdict(x).passed


def test_sums_in_memory_may_round_each_time_if_the_reference_does(specs):
    x, verdict = exact_call(specs, "segments", tensor("fp16", 256, 64))
    assert verdict(np.cumsum(x.reshape(-1, 4, 64)[::-1], 0)[-1]).bar == "bar 2"
    assert not verdict(np.cumsum(x.reshape(-1, 4, 64)[1:], 0)[-1]).passed


def test_untouched_state_does_not_dilute_an_error(specs):
    x, verdict = exact_call(specs, "state", tensor("bf16", 200, 64))
    scaled = [np.concatenate([(x[:1].astype(F32) * factor).astype(x.dtype), x[1:]]) for factor in (3, 3.06)]
    assert [verdict(each).passed for each in scaled] == [True, False]


def test_an_infinite_input_may_give_what_either_run_of_the_reference_gives(specs):
    x, verdict = exact_call(specs, "infinite", tensor("fp32", 100, special="inf"))
    results = [np.where(np.isinf(x), F32(special), x * 3) for special in (np.nan, np.inf, -np.inf, 0)]
    assert [verdict(each).passed for each in results] == [True, True, False, False]


def test_an_output_that_is_small_throughout_is_still_judged(specs):
    call = specs[NUMPY].draw(sample("softmax", "bare", "bf16", 4, 1000, (0, 1)), 0)
    right = kernel(call)
    scaled = (right.astype(F32) * 1.01).astype(right.dtype)
    assert [judge(specs[NUMPY], call, each).passed for each in (right, scaled)] == [True, False]
