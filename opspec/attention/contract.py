"""What `flash_attention_score` takes, and what it refuses."""

import math
from typing import Any

from opspec.attention.dropout import check_dropout
from opspec.attention.geometry import (
    ALL_MASK,
    BAND,
    COMPRESSED_PREFIX,
    DEFAULT_MASK,
    LAYOUTS,
    NO_MASK,
    PREFIX,
    UNLIMITED,
    Geometry,
    measure,
)
from opspec.attention.masks import check_mask
from opspec.attention.pse import check_pse
from opspec.binding import Bound, bind
from opspec.call import Attribute
from opspec.cases import Case, TensorInput
from opspec.dtypes import finite_range
from opspec.spec import Contract, ContractInput, ContractOutput
from portio.errors import InputError

DTYPES = ("float16", "bfloat16")
MAX_HEAD_SIZE = 256
# From the constraints in the vendor's documents for this operator.
MAX_BATCH, MAX_LISTED, MAX_HEADS, MAX_LENGTH = 2 << 20, 2048, 256, 1 << 20
# What a CPU can check in minutes, with each tensor also held in fp64.
MAX_ELEMENTS, MAX_MACS = 1 << 26, 1 << 40


def _optional(name: str, kind: Any, description: str, default: Attribute | None = None) -> ContractInput:
    return ContractInput(name=name, kind=kind, required=False, default=default, description=description)


CONTRACT = Contract(
    inputs=(
        ContractInput(name="query", kind="tensor", description="fp16 or bf16; N heads of size 1 to 256, Sq tokens"),
        ContractInput(name="key", kind="tensor", description="query's dtype; Skv tokens; its heads divide N"),
        ContractInput(name="value", kind="tensor", description="key's dtype and shape, or a smaller head size"),
        ContractInput(name="head_num", kind="int", description="N, the number of query heads"),
        ContractInput(name="input_layout", kind="str", description="BNSD, BSND, BSH, SBH or TND"),
        _optional("scale", "float", "multiplies the scores", 1.0),
        _optional(
            "atten_mask", "tensor", "bool or uint8, true where hidden: explicit, or compressed in modes 2-4 and 6"
        ),
        _optional("sparse_mode", "int", "with a mask: 0, 1 explicit; 2, 3 causal; 4 band; 5, 6 prefix", NO_MASK),
        _optional("pre_tockens", "int", "in modes 0 and 4, how many keys before the diagonal are seen", UNLIMITED),
        _optional("next_tockens", "int", "in modes 0 and 4, how many keys after the diagonal are seen", UNLIMITED),
        _optional("prefix", "ints", "in modes 5 and 6, how many keys of each sequence all its queries see"),
        _optional("pse", "tensor", "query's dtype, [B or 1, N, Sq or 1, Skv]: added to the scores before scaling"),
        _optional("drop_mask", "tensor", "uint8, with a bit for each query-key pair: set to keep it"),
        _optional("keep_prob", "float", "with drop_mask, divides the probabilities that are kept", 1.0),
        _optional("actual_seq_qlen", "ints", "in TND, where each sequence's queries end"),
        _optional("actual_seq_kvlen", "ints", "in TND, where each sequence's keys end"),
        _optional("softmax_layout", "str", "in TND, TND orders the statistics by token and not by head", ""),
        _optional("inner_precise", "int", "0, 1 or 2, to no effect: wholly masked rows are always handled", 0),
    ),
    outputs=(
        ContractOutput(name="attention_out", description="query's dtype and shape, with value's head size"),
        ContractOutput(name="softmax_max", description="fp32 [B, N, Sq, 8] or [T, N, 8]: a row's largest scaled score"),
        ContractOutput(name="softmax_sum", description="likewise, a row's sum of exp(score - max), before dropout"),
    ),
)

# The other arguments of torch_npu.npu_fusion_attention, and of the later versions of the vendor's operator.
_ONLY_AT_DEFAULT: dict[str, Attribute | None] = {
    "padding_mask": None,
    "gen_mask_parallel": True,
    "sync": False,
    "sink": None,
    "pse_type": 1,
    "q_start_idx": None,
    "kv_start_idx": None,
    "query_rope": None,
    "key_rope": None,
}


def admit(case: Case) -> tuple[Bound, Geometry]:
    """The case's inputs and sizes, if the contract covers it."""
    bound, sizes, _ = _examine(case)
    return bound, sizes


def warnings_for(case: Case) -> list[str]:
    return _examine(case)[2]


def _examine(case: Case) -> tuple[Bound, Geometry, list[str]]:
    bound = bind(CONTRACT, case, _ONLY_AT_DEFAULT)
    given: dict[str, Any] = bound.attributes
    for name in ("input_layout", "softmax_layout"):
        given[name] = given[name].strip().upper()
    query, key, value = (bound.tensors[name] for name in ("query", "key", "value"))
    mask, pse = bound.tensors.get("atten_mask"), bound.tensors.get("pse")
    _check_attributes(given)
    for name, tensor in bound.tensors.items():
        _check_tensor(name, tensor, query.dtype)
    sizes = measure(given, query.shape, key.shape, value.shape, mask is not None)
    if mask is not None:
        _check_mode(sizes, given)
    _check_sizes(sizes)
    if not case.is_only_timed:
        _check_cost(bound, sizes)
    warnings = _ignored(given, sizes, mask is not None) + ([] if mask is None else check_mask(mask, sizes))
    if pse is not None:
        check_pse(pse, sizes)
    check_dropout(bound.tensors.get("drop_mask"), given["keep_prob"], sizes)
    return bound, sizes, warnings


def _check_attributes(given: dict[str, Any]) -> None:
    if (layout := given["input_layout"]) not in LAYOUTS:
        raise InputError(f"input_layout {layout!r} is not supported; use one of {', '.join(LAYOUTS)}")
    if not 1 <= given["head_num"] <= MAX_HEADS:
        raise InputError(f"head_num must be from 1 to {MAX_HEADS}, not {given['head_num']}")
    if not abs(given["scale"]) <= finite_range("float32")[1]:
        raise InputError(f"scale must be a finite fp32 number, not {given['scale']}")
    if given["inner_precise"] not in (0, 1, 2):
        raise InputError(f"inner_precise must be 0, 1 or 2, not {given['inner_precise']}")
    if given["softmax_layout"] not in ("", "TND") or given["softmax_layout"] not in ("", layout):
        raise InputError(f"softmax_layout must be empty, or TND with input_layout TND, not {given['softmax_layout']!r}")
    for name in ("sparse_mode", "pre_tockens", "next_tockens"):
        if not -(1 << 63) <= given[name] < 1 << 63:
            raise InputError(f"{name} must fit in 64 bits")


def _check_tensor(name: str, tensor: TensorInput, query_dtype: str) -> None:
    if name not in ("atten_mask", "drop_mask"):
        if tensor.dtype not in DTYPES:
            raise InputError(f"{name} has dtype {tensor.dtype}, which is not supported; use {' or '.join(DTYPES)}")
        if tensor.dtype != query_dtype:
            raise InputError(f"{name} has dtype {tensor.dtype}, but query has {query_dtype}")
    if 0 in tensor.shape:
        raise InputError(f"{name} has shape {list(tensor.shape)}, and empty tensors are not supported")


def _check_mode(sizes: Geometry, given: dict[str, Any]) -> None:
    if not DEFAULT_MASK <= sizes.mode <= COMPRESSED_PREFIX:
        raise InputError(f"atten_mask with sparse_mode {sizes.mode} is not supported; use a mode from 0 to 6")
    if sizes.mode == PREFIX and sizes.layout == "TND":
        raise InputError("sparse_mode 5 is not supported with input_layout TND; use sparse_mode 6")
    if sizes.mode in (DEFAULT_MASK, BAND) and given["pre_tockens"] + given["next_tockens"] < 0:
        raise InputError(
            f"pre_tockens {given['pre_tockens']} and next_tockens {given['next_tockens']} leave no key to see;"
            " their sum must not be negative"
        )
    if (sizes.prefix or sizes.mode == COMPRESSED_PREFIX) and len(sizes.prefix) != sizes.batch:
        raise InputError(
            f"sparse_mode {sizes.mode} needs a prefix with a length for each of the {sizes.batch} sequences,"
            f" not {len(sizes.prefix)}"
        )
    for each in sizes.sequences() if sizes.prefix else ():
        if not (least := max(each.keys - each.queries, 0)) <= each.prefix <= each.keys:
            raise InputError(
                f"prefix[{each.index}] must be from {least} to {each.keys} for {each.queries} queries and"
                f" {each.keys} keys, not {each.prefix}"
            )


def _check_sizes(sizes: Geometry) -> None:
    if sizes.head_size > MAX_HEAD_SIZE:
        raise InputError(f"head size {sizes.head_size} is not supported; use one from 1 to {MAX_HEAD_SIZE}")
    _within("batch size", sizes.batch, MAX_LISTED if sizes.lengths or sizes.prefix else MAX_BATCH)
    _within("query length", sizes.queries, MAX_LENGTH)
    _within("key length", sizes.keys, MAX_LENGTH)


def _check_cost(bound: Bound, sizes: Geometry) -> None:
    for name, tensor in bound.tensors.items():
        if math.prod(tensor.shape) > MAX_ELEMENTS:
            raise InputError(
                f"{name} {list(tensor.shape)} is beyond the limit of {MAX_ELEMENTS:,} elements for a check"
            )
    _within("number of multiply-accumulates", sizes.visible_pairs * (sizes.head_size + sizes.value_size), MAX_MACS)


def _within(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"the {what}, {size:,}, is beyond the limit of {limit:,}")


def _ignored(given: dict[str, Any], sizes: Geometry, masked: bool) -> list[str]:
    """What the vendor's operator ignores in silence, where the user may have meant something by it."""
    warnings, (queries, keys) = [], sizes.longest
    narrow = given["pre_tockens"] < queries - 1 or given["next_tockens"] < keys - 1
    unmasked = "because there is no atten_mask: every query sees every key"
    if not masked and given["sparse_mode"] != NO_MASK:
        warnings.append(f"sparse_mode {given['sparse_mode']} is ignored {unmasked}")
    elif not masked and narrow:
        warnings.append(f"pre_tockens and next_tockens are ignored {unmasked}")
    elif given["prefix"] and not sizes.prefix:
        warnings.append("prefix is ignored, because it needs an atten_mask and sparse_mode 5 or 6")
    elif sizes.mode == PREFIX and not sizes.prefix:
        warnings.append(f"sparse_mode 5 has no prefix, so it acts as sparse_mode {ALL_MASK}")
    if not sizes.lengths and (given["actual_seq_qlen"] or given["actual_seq_kvlen"]):
        warnings.append("actual_seq_qlen and actual_seq_kvlen are ignored, because input_layout is not TND")
    return warnings
