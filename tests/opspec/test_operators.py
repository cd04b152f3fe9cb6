import subprocess
import sys

import pytest

from opspec.operators import find_operator, operators
from portio.errors import InputError


@pytest.mark.parametrize("name", ["FLASH_ATTENTION_SCORE", "FlashAttentionScore", "npu_fusion_attention"])
def test_other_spellings_find_the_operator(name):
    assert find_operator(name).name == "flash_attention_score"


def test_an_unknown_operator_gets_the_nearest_name():
    with pytest.raises(InputError, match="Did you mean 'flash_attention_score'"):
        find_operator("flash_atention")


@pytest.mark.parametrize("spec", operators(), ids=lambda spec: spec.name)
def test_calls_and_results_follow_the_contract(spec):
    call = spec.draw(spec.practice_cases()[0], 0)
    assert list(call.arguments) == [each.name for each in spec.contract.inputs]
    assert list(call.outputs) == [each.name for each in spec.contract.outputs]
    golden, plain = spec.golden(call), spec.plain(call)
    for name, tensor in call.outputs.items():
        assert (golden[name].dtype.name, golden[name].shape) == ("float64", tensor.shape)
        assert (plain[name].dtype.name, plain[name].shape) == (tensor.dtype, tensor.shape)


def test_checking_cases_does_not_pay_for_ml_dtypes():
    script = "import sys; from opspec.operators import operators; spec = operators()[0];"
    script += "[spec.check(case) for case in spec.practice_cases()]; print('ml_dtypes' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
