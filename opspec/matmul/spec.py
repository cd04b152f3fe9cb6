"""The product of two matrices, with an optional bias."""

from collections.abc import Iterable, Sequence

import numpy as np

from opspec.call import Array, Attribute, Call, TensorSpec
from opspec.cases import Case
from opspec.draw import draw_tensor
from opspec.matmul import cases, compute, resizing
from opspec.matmul.contract import CONTRACT, RESULT_DTYPES, admit, spellings
from opspec.matmul.geometry import geometry_of
from opspec.sketch import Demand, Sketch, blanked, bytes_of
from opspec.spec import CUBE_BLOCK

# For integers that come with no range: both signs, and a bias that a float would round.
_RANGES = {"int8": (-128, 127), "int32": (-(1 << 26), 1 << 26)}


class Matmul:
    name = "matmul"
    aliases: tuple[str, ...] = ("torch.matmul", "aclnnMatmul")
    summary = "A B + bias in fp16, bf16 or int8, with either operand transposed and a streaming path for GEMV"
    contract = CONTRACT
    matrix_outputs: tuple[str, ...] = ("c",)

    def check(self, case: Case) -> list[str]:
        with case.located():
            admit(case)
        return []

    def practice_cases(self) -> tuple[Case, ...]:
        return cases.practice_cases()

    def final_cases(self, seed: int, like: Sequence[Case] = ()) -> tuple[Case, ...]:
        return tuple(like) or cases.final_cases(seed)

    def timed_cases(self) -> tuple[Case, ...]:
        return cases.timed_cases()

    def reduced(self, case: Case) -> Case:
        return self.cut(case) or case

    def smaller(self, case: Case) -> Iterable[Case]:
        return resizing.smaller(case)

    def cut(self, case: Case) -> Case | None:
        with case.located():
            return resizing.cut(case)

    def draw(self, case: Case, seed: int) -> Call:
        with case.located():
            bound, sizes = admit(case)
            values: dict[str, Array | Attribute | None] = {"bias": None, **bound.attributes}
            for name, tensor in bound.tensors.items():
                ranged = tensor.model_copy(update={"range": tensor.range or _RANGES.get(tensor.dtype)})
                values[name] = draw_tensor(ranged, seed, f"{case.name}/{name}")
            result = TensorSpec(dtype=RESULT_DTYPES[bound.tensors["a"].dtype], shape=(sizes.m, sizes.n))
            arguments = {parameter.name: values[parameter.name] for parameter in CONTRACT.inputs}
            call = Call(case=case.name, arguments=arguments, outputs={"c": result}, spellings=spellings(case))
            if result.dtype == "int32" and not case.is_only_timed:
                compute.require_int32(call, sizes.k)
        return call

    def sketch(self, case: Case, seed: int) -> Sketch:
        call = self.draw(blanked(case), seed)
        return Sketch(
            call, Demand(bytes_of(call), {np.asarray(call.arguments["a"]).dtype.name: self.matrix_work(call)})
        )

    def golden(self, call: Call) -> dict[str, Array]:
        return compute.golden(call)

    def plain(self, call: Call) -> dict[str, Array]:
        return compute.plain(call)

    def matrix_work(self, call: Call) -> int:
        sizes = geometry_of(call)
        return 0 if min(sizes.m, sizes.n, sizes.k) < CUBE_BLOCK else sizes.m * sizes.n * sizes.k

    def matrix_elements(self, call: Call, name: str) -> Array:
        """NaN or an infinity stays what it is, whatever the other terms are."""
        finite: Array = np.isfinite(self.plain(call)[name])
        return finite
