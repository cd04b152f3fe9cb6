"""The vendor's `flash_attention_score`, with the names and defaults of `torch_npu.npu_fusion_attention`."""

from collections.abc import Iterable, Sequence

import numpy as np

from opspec.attention import cases, compute
from opspec.attention.contract import CONTRACT, admit, compressed_mask
from opspec.attention.geometry import geometry_of
from opspec.call import Array, Attribute, Call, TensorSpec
from opspec.cases import Case
from opspec.draw import draw_tensor
from opspec.spec import CUBE_BLOCK


class FlashAttentionScore:
    name = "flash_attention_score"
    aliases: tuple[str, ...] = ("npu_fusion_attention", "torch_npu.npu_fusion_attention", "aclnnFlashAttentionScore")
    summary = "softmax(scale * Q K^T) V, causal or unmasked, with grouped heads and the softmax statistics"
    contract = CONTRACT
    matrix_outputs: tuple[str, ...] = ("attention_out",)

    def check(self, case: Case) -> list[str]:
        with case.located():
            bound, sizes = admit(case)
        asked = bound.attributes["sparse_mode"]
        if asked == sizes.mode:
            return []
        return [f"sparse_mode {asked} is ignored because there is no atten_mask: every query sees every key"]

    def practice_cases(self) -> tuple[Case, ...]:
        return cases.practice_cases()

    def final_cases(self, seed: int, like: Sequence[Case] = ()) -> tuple[Case, ...]:
        return tuple(like) or cases.final_cases(seed)

    def smaller(self, case: Case) -> Iterable[Case]:
        return cases.smaller(case)

    def draw(self, case: Case, seed: int) -> Call:
        with case.located():
            bound, sizes = admit(case)
            values: dict[str, Array | Attribute | None] = {"atten_mask": None, **bound.attributes}
            for name, tensor in bound.tensors.items():
                is_mask = name == "atten_mask"
                values[name] = (
                    compressed_mask(tensor.dtype) if is_mask else draw_tensor(tensor, seed, f"{case.name}/{name}")
                )
        statistic = TensorSpec(dtype="float32", shape=sizes.statistic_shape)
        return Call(
            case=case.name,
            arguments={parameter.name: values[parameter.name] for parameter in CONTRACT.inputs},
            outputs={
                "attention_out": TensorSpec(dtype=bound.tensors["query"].dtype, shape=sizes.query_shape),
                "softmax_max": statistic,
                "softmax_sum": statistic,
            },
        )

    def golden(self, call: Call) -> dict[str, Array]:
        return compute.golden(call)

    def plain(self, call: Call) -> dict[str, Array]:
        return compute.plain(call)

    def matrix_work(self, call: Call) -> int:
        sizes = geometry_of(call)
        return 0 if min(sizes.queries, sizes.keys) < CUBE_BLOCK else sizes.visible_pairs * 2 * sizes.head_size

    def matrix_elements(self, call: Call, name: str) -> Array:
        return np.ones(call.outputs[name].shape, bool)
