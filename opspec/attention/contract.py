"""What `flash_attention_score` takes, and what it refuses."""

import math
from typing import Any

import numpy as np

from opspec.attention.geometry import (
    BOTTOM_RIGHT,
    HEAD_SIZES,
    LAYOUTS,
    MASK_SHAPE,
    NO_MASK,
    TOP_LEFT,
    Geometry,
    measure,
)
from opspec.binding import Bound, bind
from opspec.call import Array, Attribute
from opspec.cases import Case, TensorInput
from opspec.dtypes import finite_range
from opspec.npy import load_npy
from opspec.spec import Contract, ContractInput, ContractOutput
from portio.errors import InputError

DTYPES = ("float16", "bfloat16")
# From the constraints in the vendor's README for this operator.
MAX_BATCH, MAX_HEADS, MAX_LENGTH = 2 << 20, 256, 1 << 20
# What a CPU can check in minutes, with each tensor also held in fp64.
MAX_ELEMENTS, MAX_MACS = 1 << 26, 1 << 40

CONTRACT = Contract(
    inputs=(
        ContractInput(name="query", kind="tensor", description="fp16 or bf16; N heads of size 64 or 128, Sq tokens"),
        ContractInput(name="key", kind="tensor", description="query's dtype; Skv tokens; its heads divide N"),
        ContractInput(name="value", kind="tensor", description="key's dtype and shape"),
        ContractInput(name="head_num", kind="int", description="N, the number of query heads"),
        ContractInput(name="input_layout", kind="str", description="BNSD, BSND, BSH or SBH"),
        ContractInput(name="scale", kind="float", required=False, default=1.0, description="multiplies the scores"),
        ContractInput(
            name="atten_mask",
            kind="tensor",
            required=False,
            description="the compressed causal mask: bool or uint8 [2048, 2048], true above the diagonal",
        ),
        ContractInput(
            name="sparse_mode",
            kind="int",
            required=False,
            default=NO_MASK,
            description="with a mask, causal from the top left (2) or the bottom right (3)",
        ),
    ),
    outputs=(
        ContractOutput(name="attention_out", description="query's dtype and shape"),
        ContractOutput(name="softmax_max", description="fp32 [B, N, Sq, 8]: each row's largest scaled score"),
        ContractOutput(name="softmax_sum", description="fp32 [B, N, Sq, 8]: each row's sum of exp(score - max)"),
    ),
)

# The other arguments of torch_npu.npu_fusion_attention, and the operator's own drop_mask.
_ONLY_AT_DEFAULT: dict[str, Attribute | None] = {
    "pse": None,
    "padding_mask": None,
    "drop_mask": None,
    "keep_prob": 1.0,
    "pre_tockens": 2147483647,
    "next_tockens": 2147483647,
    "inner_precise": 0,
    "prefix": None,
    "actual_seq_qlen": None,
    "actual_seq_kvlen": None,
    "gen_mask_parallel": True,
    "sync": False,
    "softmax_layout": "",
    "sink": None,
}


def compressed_mask(dtype: str) -> Array:
    return (~np.tri(*MASK_SHAPE, dtype=np.bool_)).view(dtype)


def admit(case: Case) -> tuple[Bound, Geometry]:
    """The case's inputs and sizes, if the contract covers it."""
    bound = bind(CONTRACT, case, _ONLY_AT_DEFAULT)
    given: dict[str, Any] = bound.attributes
    layout = given["input_layout"] = given["input_layout"].strip().upper()
    if layout not in LAYOUTS:
        raise InputError(f"input_layout {layout!r} is not supported; use one of {', '.join(LAYOUTS)}")
    if not 1 <= given["head_num"] <= MAX_HEADS:
        raise InputError(f"head_num must be from 1 to {MAX_HEADS}, not {given['head_num']}")
    if not abs(given["scale"]) <= finite_range("float32")[1]:
        raise InputError(f"scale must be a finite fp32 number, not {given['scale']}")
    query, key, value = (bound.tensors[name] for name in ("query", "key", "value"))
    for name in ("query", "key", "value"):
        _check_operand(name, bound.tensors[name], query.dtype)
    mask = bound.tensors.get("atten_mask")
    if mask is not None:
        _check_mask(mask, given["sparse_mode"])
    mode = NO_MASK if mask is None else given["sparse_mode"]
    geometry = measure(layout, given["head_num"], query.shape, key.shape, mode)
    _check_sizes(geometry)
    if value.shape != key.shape:
        shapes = f"value is {list(value.shape)} and key is {list(key.shape)}"
        if value.shape[:-1] == key.shape[:-1]:
            raise InputError(f"a value head size that differs from key's is not supported: {shapes}")
        raise InputError(f"value must have key's shape: {shapes}")
    return bound, geometry


def _check_operand(name: str, tensor: TensorInput, query_dtype: str) -> None:
    if tensor.dtype not in DTYPES:
        raise InputError(f"{name} has dtype {tensor.dtype}, which is not supported; use {' or '.join(DTYPES)}")
    if tensor.dtype != query_dtype:
        raise InputError(f"{name} has dtype {tensor.dtype}, but query has {query_dtype}")
    if 0 in tensor.shape:
        raise InputError(f"{name} has shape {list(tensor.shape)}, and empty tensors are not supported")
    if math.prod(tensor.shape) > MAX_ELEMENTS:
        raise InputError(f"{name} {list(tensor.shape)} is beyond the limit of {MAX_ELEMENTS:,} elements for a check")


def _check_mask(mask: TensorInput, mode: int) -> None:
    if mode not in (TOP_LEFT, BOTTOM_RIGHT):
        raise InputError(f"atten_mask with sparse_mode {mode} is not supported; use sparse_mode 2 or 3, or no mask")
    if mask.dtype not in ("bool", "uint8"):
        raise InputError(f"atten_mask must be bool or uint8, not {mask.dtype}")
    if mask.shape != MASK_SHAPE:
        raise InputError(f"sparse_mode {mode} needs the compressed atten_mask, [2048, 2048], not {list(mask.shape)}")
    if mask.file and not np.array_equal(load_npy(mask.file, mask.dtype, mask.sha256), compressed_mask(mask.dtype)):
        raise InputError(
            f"atten_mask {mask.file} is not the compressed causal mask, which is true exactly above the diagonal;"
            " other masks are not supported"
        )


def _check_sizes(geometry: Geometry) -> None:
    if geometry.head_size not in HEAD_SIZES:
        raise InputError(f"head size {geometry.head_size} is not supported; use 64 or 128")
    for what, size, limit in (
        ("batch size", geometry.batch, MAX_BATCH),
        ("query length", geometry.queries, MAX_LENGTH),
        ("key length", geometry.keys, MAX_LENGTH),
        ("number of multiply-accumulates", geometry.visible_pairs * 2 * geometry.head_size, MAX_MACS),
    ):
        if size > limit:
            raise InputError(f"the {what}, {size:,}, is beyond the limit of {limit:,}")
