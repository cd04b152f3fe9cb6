"""The C function checks its arguments itself, since its callers do not come through our contract."""

import numpy as np
import pytest

from opspec.call import Call, TensorSpec
from tests.templates.attention import case


def zeros(*shape, dtype=np.float16):
    return np.zeros(shape, dtype)


MASK = zeros(2048, 2048, dtype=np.bool_)


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"query": None}, "only atten_mask may be null or empty"),
        ({"key": zeros(1, 2, 0, 64)}, "only atten_mask may be null or empty"),
        ({"query": zeros(1, 4, 8, 64, dtype=np.float32)}, "must all be fp16, or all bf16"),
        ({"value": zeros(1, 2, 8, 64, dtype=np.int16)}, "must all be fp16, or all bf16"),
        ({"head_num": 0}, "head_num must be positive"),
        ({"head_num": 2}, "head_num must be the number of query heads"),
        ({"key": zeros(1, 3, 8, 64), "value": zeros(1, 3, 8, 64)}, "a multiple of the number of key heads"),
        ({"input_layout": "TND"}, "input_layout must be BNSD, BSND, BSH or SBH"),
        ({"input_layout": "BSH"}, "does not match input_layout"),
        ({"input_layout": "BSH", "query": zeros(1, 8, 257)}, "the head size must be 64 or 128"),
        ({"input_layout": "BSH", "query": zeros(1, 8, 2)}, "the head size must be 64 or 128"),
        ({"query": zeros(1, 4, 8, 96)}, "the head size must be 64 or 128"),
        ({"value": zeros(1, 2, 9, 64)}, "value must have the shape of key"),
        ({"key": zeros(2, 2, 8, 64), "value": zeros(2, 2, 8, 64)}, "key must have the batch size"),
        ({"atten_mask": MASK, "sparse_mode": 0}, "with atten_mask, sparse_mode must be 2 or 3"),
        ({"atten_mask": MASK[:8, :8], "sparse_mode": 2}, "atten_mask must be the compressed mask"),
        ({"scale": 1e39}, "scale must be finite in fp32"),
        ({"scale": float("nan")}, "scale must be finite in fp32"),
        ({"attention_out": TensorSpec(dtype="bfloat16", shape=(1, 4, 8, 64))}, "attention_out must have the dtype"),
        ({"softmax_sum": TensorSpec(dtype="float32", shape=(1, 4, 8, 1))}, "must be fp32 [B, N, Sq, 8]"),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else "",
)
def test_a_bad_call_is_refused_with_its_reason_and_launches_nothing(bench, tmp_path, changes, says):
    good = bench.task.spec.draw(bench.round(case(heads=4, key_heads=2, queries=8, keys=8)).cases[0], 0)
    arguments, outputs = (
        {name: changes.get(name, value) for name, value in part.items()} for part in (good.arguments, good.outputs)
    )
    box = bench.judge.box
    observation = box.run(box.build(bench.bundle()), Call("bad", arguments, outputs), tmp_path / "run")
    (finding,) = observation.verdict.findings
    assert "the entry point failed with 100000: " in finding.message and says in finding.message
    assert (observation.finished, observation.work.launches) == (False, 0)
