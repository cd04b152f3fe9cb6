"""What the advanced API's reference forbids gives a finding, at the line that makes the call."""

from pathlib import Path

import numpy as np
import pytest

from tests.npuemu.api.advanced import image, on_both, run

pytestmark = pytest.mark.xdist_group("advanced")

LINES = Path(__file__).with_name("advanced.asc").read_text().splitlines()
PLANTED = {
    "kept_in_scratch": ("UNINITIALIZED", "Tanh uses memory as scratch"),
    "kept_on_stack": ("UNINITIALIZED", "SoftMax uses memory as scratch"),
    "kept_in_sort": ("UNINITIALIZED", "Sort uses memory as scratch"),
    "reused_source": ("UNINITIALIZED", "Sin uses memory as scratch"),
    "unwritten_row": ("UNINITIALIZED", "Sum reads memory that nothing has written"),
    "in_place": ("RACE", "dst overlaps src"),
    "scratch_on_source": ("RACE", "sharedTmpBuffer overlaps src"),
    "race": ("RACE", "MTE2_V"),
    "full_ub": ("CAPACITY", "the stack buffer has 32"),
    "past_the_end": ("OUT_OF_BOUNDS", "of a tensor of 8192 bytes"),
    "off_its_block": ("MISALIGNED", "multiple of 32"),
    "wrong_type": ("UNSUPPORTED_ON_TARGET", "int32_t"),
}
FORBIDDEN = [
    ("LogSoftMax", (4, 20, 20), "a5", "MISALIGNED", "padded length of a row is 20"),
    ("LogSoftMax", (4, 24, 25), "a5", "OUT_OF_BOUNDS", "length of a row is 25"),
    ("SoftMaxBasic", (8, 96, 96), "a3", "MISALIGNED", "isBasicBlock"),
    ("SoftMaxNZ", (16, 24, 24), "a3", "MISALIGNED", "NZ"),
    ("DeepNorm", (1, 2048, 2048), "a3", "OUT_OF_BOUNDS", "the host did not fill it in"),
    ("GroupNorm", (1, 7, 2, 4, 2), "a5", "MISALIGNED", "number of channels is 7"),
    ("Welford", (2, 20), "a5", "MISALIGNED", "is 20"),
    ("ReduceMax", (4, 16, 1, 1), "a3", "UNSUPPORTED_ON_TARGET", "srcInnerPad"),
    ("ReduceAny", (4, 16, 1), "a3", "OUT_OF_BOUNDS", "only 0 and 1"),
    ("Mean", (2, 16, 17), "a5", "OUT_OF_BOUNDS", "is 17"),
    ("CumSum", (2, 12, 1), "a5", "MISALIGNED", "is 12"),
    ("TopK", (2, 40, 40, 3), "a5", "MISALIGNED", "inner is 40"),
    ("TopK", (2, 32, 20, 21), "a3", "OUT_OF_BOUNDS", "k is 21"),
    ("Quantize", (2, 64, 16), "a5", "MISALIGNED", "groupSize"),
    ("AscendDequant", (2, 12, 12), "a3", "MISALIGNED", "is 12"),
    ("Broadcast", (4, 16, 4, 2, 1), "a5", "OUT_OF_BOUNDS", "only an axis of 1 can grow"),
    ("Broadcast", (4, 16, 4, 1, 0), "a3", "OUT_OF_BOUNDS", "axis is 0"),
    ("Broadcast", (4, 12, 1, 12, 0), "a3", "MISALIGNED", "srcShape[1]"),
    ("Pad", (8, 13, 13, 2, 2), "a5", "OUT_OF_BOUNDS", "leftPad + rightPad"),
    ("UnPad", (2, 16, 8), "a3", "OUT_OF_BOUNDS", "rightPad"),
    ("Transpose", (16, 24, 0, 0, 7), "a3", "MISALIGNED", "the width"),
    ("Select", (2, 16, 24), "a5", "MISALIGNED", "maskLastAxis"),
    ("DropOut", (2, 16, 2, 1), "a3", "OUT_OF_BOUNDS", "keepProb"),
    ("Arange", (8, 1), "a5", "OUT_OF_BOUNDS", "diffValue"),
]


def first_finding(outcome):
    assert outcome.verdict.findings, outcome.output
    return outcome.verdict.findings[0]


@pytest.mark.parametrize(
    ("name", "target"), [*((name, "a3") for name in PLANTED), ("kept_in_scratch", "a5"), ("kept_on_stack", "a5")]
)
def test_a_planted_fault_is_found_and_its_twin_is_clean(kernels, name, target):
    assert run(kernels, name, image(), target=target)["ub"].size
    found = first_finding(run(kernels, name, image(), 1, target=target))
    rule, words = PLANTED[name]
    assert (found.rule, found.severity) == (rule, "error")
    assert words in found.message
    assert LINES[found.line - 1].endswith(f"// {name}")


@pytest.mark.parametrize(("name", "numbers", "target", "rule", "words"), FORBIDDEN)
def test_a_forbidden_shape_or_parameter_is_an_error(kernels, name, numbers, target, rule, words):
    found = first_finding(run(kernels, name, image(), *numbers, target=target))
    assert (found.rule, found.severity) == (rule, "error")
    assert words in found.message


@pytest.mark.parametrize(
    ("name", "numbers", "target", "least"),
    [
        ("Atan", (512,), "a3", 1280),
        ("LogSoftMax", (4, 64, 64), "a3", 544),
        ("LogSoftMax", (4, 64, 64), "a5", 2208),
        ("LayerNorm", (4, 64, 64), "a3", 832),
        ("TopK", (2, 64, 64, 3), "a5", 1280),
    ],
)
def test_a_block_less_than_the_least_scratch_is_too_little(kernels, name, numbers, target, least):
    outcome = run(kernels, name, image(), *numbers, target=target, room=least - 32)
    assert outcome.output.split()[0] == str(least)
    assert first_finding(outcome).rule == "CAPACITY"


def test_a5_needs_no_scratch_for_what_it_keeps_in_registers(kernels):
    ub = image(np.float16)
    np.testing.assert_allclose(run(kernels, "Tanh", ub, 512, room=0)["ub"][0, :512], np.tanh(ub[1, :512]), 1e-3)


@on_both
def test_a_sine_of_what_the_card_cannot_reduce_is_a_warning(kernels, target):
    found = first_finding(run(kernels, "Sin", image() * 1e5, 64, target=target))
    assert (found.rule, found.severity) == ("OUT_OF_BOUNDS", "warning")


def test_in_place_is_only_a_warning_where_the_library_bears_it(kernels):
    found = first_finding(run(kernels, "in_place", image(), 1, target="a5"))
    assert (found.rule, found.severity) == ("RACE", "warning")
    assert "computes it right" in found.message


def test_the_transposition_that_is_left_out_is_named(kernels):
    verdict = run(kernels, "Transpose", image(), 16, 32, 1, 0, 16).verdict
    assert verdict.findings == ()
    assert "TRANSPOSE_ND2NZ_WITH_INTLV" in verdict.not_checked[0].reason
