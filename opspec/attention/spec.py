"""The vendor's `flash_attention_score`, with the names and defaults of `torch_npu.npu_fusion_attention`."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from opspec.attention import cases, compute
from opspec.attention.contract import CONTRACT, admit, warnings_for
from opspec.attention.dropout import draw_drop_mask
from opspec.attention.geometry import geometry_of
from opspec.attention.masks import EXPLICIT_MODES, draw_mask
from opspec.attention.pse import draw_pse
from opspec.attention.shrinking import load, smaller
from opspec.call import Array, Call, TensorSpec
from opspec.cases import Case
from opspec.cutting import by_halves
from opspec.draw import draw_tensor
from opspec.sketch import Demand, Sketch, blanked, bytes_of


class FlashAttentionScore:
    name = "flash_attention_score"
    aliases: tuple[str, ...] = ("npu_fusion_attention", "torch_npu.npu_fusion_attention", "aclnnFlashAttentionScore")
    summary = "softmax(scale * (Q K^T + pse)) V, with masks, dropout, grouped heads and the softmax statistics"
    contract = CONTRACT
    matrix_outputs: tuple[str, ...] = ("attention_out",)

    def check(self, case: Case) -> list[str]:
        with case.located():
            return warnings_for(case)

    def practice_cases(self) -> tuple[Case, ...]:
        return cases.practice_cases()

    def final_cases(self, seed: int, like: Sequence[Case] = ()) -> tuple[Case, ...]:
        return tuple(like) or cases.final_cases(seed)

    def timed_cases(self) -> tuple[Case, ...]:
        return cases.timed_cases()

    def reduced(self, case: Case) -> Case:
        return by_halves(case, smaller, load)

    def smaller(self, case: Case) -> Iterable[Case]:
        return smaller(case)

    def draw(self, case: Case, seed: int) -> Call:
        with case.located():
            bound, sizes = admit(case)
            values: dict[str, Any] = dict(bound.attributes)
            for name, tensor in bound.tensors.items():
                label = f"{case.name}/{name}"
                if tensor.is_blank:
                    values[name] = draw_tensor(tensor, seed, label)
                elif name == "atten_mask":
                    values[name] = draw_mask(tensor, sizes, seed, label)
                elif name == "pse":
                    values[name] = draw_pse(tensor, sizes, seed, label)
                elif name == "drop_mask":
                    values[name] = draw_drop_mask(tensor, values["keep_prob"], seed, label)
                else:
                    values[name] = draw_tensor(tensor, seed, label)
        statistic = TensorSpec(dtype="float32", shape=sizes.statistic_shape)
        return Call(
            case=case.name,
            arguments={parameter.name: values.get(parameter.name) for parameter in CONTRACT.inputs},
            outputs={
                "attention_out": TensorSpec(dtype=bound.tensors["query"].dtype, shape=sizes.output_shape),
                "softmax_max": statistic,
                "softmax_sum": statistic,
            },
        )

    def sketch(self, case: Case, seed: int) -> Sketch:
        call = self.draw(blanked(case), seed)
        sizes = geometry_of(call)
        macs = {call.outputs["attention_out"].dtype: sizes.visible_pairs * (sizes.head_size + sizes.value_size)}
        return Sketch(
            call, Demand(bytes_of(call, unread=() if sizes.mode in EXPLICIT_MODES else ("atten_mask",)), macs)
        )

    def golden(self, call: Call) -> dict[str, Array]:
        return compute.golden(call)

    def plain(self, call: Call) -> dict[str, Array]:
        return compute.plain(call)

    def matrix_work(self, call: Call) -> int:
        return compute.matrix_work(call)

    def matrix_elements(self, call: Call, name: str) -> Array:
        return np.ones(call.outputs[name].shape, bool)
