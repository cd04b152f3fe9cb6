"""What `embedding_lookup` takes, and what it refuses."""

import math
from dataclasses import dataclass
from typing import Any

from opspec.binding import bind
from opspec.cases import MAX_RANK, Case, TensorInput
from opspec.dtypes import finite_range
from opspec.spec import Contract, ContractInput, ContractOutput
from portio.errors import InputError

ID_DTYPES = ("int32", "int64")
DTYPES = ("float16", "bfloat16", "float32")
# What a CPU can check in minutes. Only the output is also held in fp64.
MAX_WEIGHT_ELEMENTS, MAX_ELEMENTS = 1 << 28, 1 << 26

CONTRACT = Contract(
    inputs=(
        ContractInput(name="input_ids", kind="tensor", description="int32 or int64, of any shape"),
        ContractInput(name="weight", kind="tensor", description="fp16, bf16 or fp32 [end - start, H]: this shard"),
        ContractInput(name="vocab_start_index", kind="int", description="the id of weight's first row; at least 0"),
        ContractInput(name="vocab_end_index", kind="int", description="one more than the id of weight's last row"),
    ),
    outputs=(
        ContractOutput(
            name="out",
            description="weight's dtype, [*input_ids.shape, H]: each id's row, or +0.0 outside the shard",
            bit_exact=True,
        ),
    ),
)


@dataclass(frozen=True)
class Admitted:
    ids: TensorInput
    weight: TensorInput
    start: int
    end: int

    @property
    def out_shape(self) -> tuple[int, ...]:
        return (*self.ids.shape, self.weight.shape[1])


def admit(case: Case) -> Admitted:
    """The case's inputs, if the contract covers it. It may also name `out`, to state its dtype and shape."""
    inputs = dict(case.inputs)
    out = inputs.pop("out", None)
    bound = bind(CONTRACT, case.model_copy(update={"inputs": inputs}), {})
    given: dict[str, Any] = bound.attributes
    ids, weight = bound.tensors["input_ids"], bound.tensors["weight"]
    start, end = given["vocab_start_index"], given["vocab_end_index"]
    for name, tensor, allowed in (("input_ids", ids, ID_DTYPES), ("weight", weight, DTYPES)):
        if tensor.dtype not in allowed:
            raise InputError(f"{name} has dtype {tensor.dtype}, which is not supported; use {' or '.join(allowed)}")
    if len(weight.shape) != 2:
        raise InputError(f"weight has shape {list(weight.shape)}, but must be [rows, H]")
    if len(ids.shape) >= MAX_RANK:
        raise InputError(f"input_ids has rank {len(ids.shape)}, and out may have {MAX_RANK} axes at most; join two")
    if not 0 <= start <= end <= finite_range("int64")[1]:
        raise InputError(f"0 <= vocab_start_index <= vocab_end_index < 2^63 must hold, but they are {start} and {end}")
    if end - start != weight.shape[0]:
        raise InputError(
            f"vocab_end_index - vocab_start_index is {end - start}, but weight has {weight.shape[0]} rows;"
            " give only this shard's rows"
        )
    admitted = Admitted(ids, weight, start, end)
    for name, shape, limit in (
        ("input_ids", ids.shape, MAX_ELEMENTS),
        ("weight", weight.shape, MAX_WEIGHT_ELEMENTS),
        ("out", admitted.out_shape, MAX_ELEMENTS),
    ):
        if math.prod(shape) > limit and not case.is_only_timed:
            raise InputError(f"{name} {list(shape)} is beyond the limit of {limit:,} elements for a check")
    if out and not (isinstance(out, TensorInput) and (out.dtype, out.shape) == (weight.dtype, admitted.out_shape)):
        raise InputError(f"out must be a {weight.dtype} tensor of shape {list(admitted.out_shape)}, or be left out")
    return admitted
