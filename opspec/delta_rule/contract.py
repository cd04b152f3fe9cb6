"""What the delta rule's two operators take, and what they refuse."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from opspec.binding import bind
from opspec.call import Attribute
from opspec.cases import AttributeInput, Case, TensorInput
from opspec.delta_rule.data import GATES, KEYS
from opspec.delta_rule.geometry import HEAD_SIZES, Geometry
from opspec.dtypes import finite_range
from opspec.npy import load_npy
from opspec.spec import Contract, ContractInput, ContractOutput
from portio.errors import InputError, unknown_name

DTYPES = ("float16", "bfloat16")
# What a CPU can check in minutes. Every token touches every element of its states.
MAX_ELEMENTS, MAX_STATE_UPDATES = 1 << 26, 1 << 34

_TOKENS = (
    ContractInput(name="q", kind="tensor", description="fp16 or bf16 [B, T, H, K]; K is 64 or 128"),
    ContractInput(name="k", kind="tensor", description="q's dtype and shape"),
    ContractInput(name="v", kind="tensor", description="q's dtype, [B, T, HV, V]; H divides HV; V is 64 or 128"),
    ContractInput(name="g", kind="tensor", description="fp32 or q's dtype, [B, T, HV]: the log decay, not yet summed"),
    ContractInput(name="beta", kind="tensor", description="fp32 or q's dtype, [B, T, HV]: how much a token writes"),
)
_START = (
    ContractInput(name="scale", kind="float", required=False, description="multiplies q; 1 / sqrt(K) by default"),
    ContractInput(
        name="initial_state", kind="tensor", required=False, description="fp32 or q's dtype, [N, HV, K, V]; else zeros"
    ),
)
_PACKING = (
    ContractInput(
        name="cu_seqlens",
        kind="tensor",
        required=False,
        description="int32 or int64 [N + 1], rising from 0 to T: the bounds of N sequences in a batch of one",
    ),
    ContractInput(
        name="use_qk_l2norm_in_kernel",
        kind="bool",
        required=False,
        default=False,
        description="first divide each row of q and k by sqrt(its sum of squares + 1e-6)",
    ),
)


def _final_state_switch(description: str) -> ContractInput:
    return ContractInput(name="output_final_state", kind="bool", required=False, default=False, description=description)


FORWARD = Contract(
    inputs=(*_TOKENS, *_START, _final_state_switch("whether final_state is written"), *_PACKING),
    outputs=(
        ContractOutput(name="o", description="v's dtype and shape"),
        ContractOutput(name="final_state", required=False, description="fp32 [N, HV, K, V], with output_final_state"),
    ),
)
BACKWARD = Contract(
    inputs=(
        *_TOKENS,
        ContractInput(name="do", kind="tensor", description="v's dtype and shape: the gradient of o"),
        *_START,
        ContractInput(
            name="dht",
            kind="tensor",
            required=False,
            description="fp32 or q's dtype, [N, HV, K, V]: the gradient of final_state; else zeros",
        ),
        _final_state_switch("has no effect"),
        *_PACKING,
    ),
    outputs=(
        *(ContractOutput(name=f"d{each.name}", description=f"{each.name}'s dtype and shape") for each in _TOKENS),
        ContractOutput(name="dh0", required=False, description="fp32 [N, HV, K, V], with initial_state"),
    ),
)

# The other arguments of the library's chunk_gated_delta_rule.
_ONLY_AT_DEFAULT: dict[str, Attribute | None] = {
    **dict.fromkeys(("use_gate_in_kernel", "use_beta_sigmoid_in_kernel", "allow_neg_eigval"), False),
    **dict.fromkeys(("head_first", "state_v_first", "transpose_state_layout"), False),
    **dict.fromkeys(("A_log", "dt_bias", "cu_seqlens_cpu", "chunk_indices", "cp_context")),
    "chunk_size": 64,
}
# A range cannot describe these data, so a case names them. The operator never sees the names.
_RECIPES = {"draw_gates": tuple(GATES), "draw_keys": tuple(KEYS)}
_LAYOUTS = {
    **{"k": "q's shape", "v": "[B, T, HV, V]", "do": "v's shape", "g": "[B, T, HV]", "beta": "[B, T, HV]"},
    **dict.fromkeys(("initial_state", "dht"), "one state for each sequence, [N, HV, K, V]"),
}


@dataclass(frozen=True)
class Admitted:
    """`bounds` holds the values of `cu_seqlens`, if the case gives them. `gates` and `keys` say how to draw data."""

    tensors: dict[str, TensorInput]
    attributes: dict[str, Any]
    sizes: Geometry
    bounds: list[int] | None
    gates: str
    keys: str


def admit(contract: Contract, case: Case) -> Admitted:
    """The case's inputs and sizes, if the contract covers it."""
    inputs = dict(case.inputs)
    gates, keys = (_recipe(name, inputs.pop(name, None)) for name in _RECIPES)
    bounds = None
    if isinstance(listed := inputs.get("cu_seqlens"), AttributeInput):
        if not isinstance(listed.value, list) or any(type(each) is not int for each in listed.value):
            raise InputError(f"cu_seqlens must be a tensor or a list of integers, not {repr(listed.value)[:60]}")
        bounds = listed.value
        inputs["cu_seqlens"] = TensorInput(dtype="int64", shape=(len(bounds),))
    bound = bind(contract, case.model_copy(update={"inputs": inputs}), _ONLY_AT_DEFAULT)
    tensors = bound.tensors
    _check_dtypes(tensors)
    sizes = _measure(tensors)
    if not case.is_only_timed:
        _check_cost(sizes)
    if (packing := tensors.get("cu_seqlens")) and packing.file:
        bounds = load_npy(packing.file, packing.dtype, packing.sha256).tolist()
    if bounds is not None:
        _check_bounds(bounds, sizes.tokens)
    attributes: dict[str, Any] = bound.attributes
    if attributes["scale"] is None:
        attributes["scale"] = sizes.key_size**-0.5
    if not abs(attributes["scale"]) <= finite_range("float32")[1]:
        raise InputError(f"scale must be a finite fp32 number, not {attributes['scale']}")
    return Admitted(tensors, attributes, sizes, bounds, gates, keys)


def _recipe(name: str, given: object) -> str:
    choices = _RECIPES[name]
    if given is None:
        return choices[0]
    if not isinstance(given, AttributeInput) or not isinstance(given.value, str):
        raise InputError(f"{name} must be an attribute, and one of {', '.join(choices)}")
    if (choice := given.value.strip().casefold()) not in choices:
        raise InputError(unknown_name(f"{name} value", given.value, choices))
    return choice


def _check_dtypes(tensors: dict[str, TensorInput]) -> None:
    dtype = tensors["q"].dtype
    for name, tensor in tensors.items():
        allowed: tuple[str, ...]
        if name in ("k", "v", "do"):
            if tensor.dtype != dtype:
                raise InputError(f"{name} has dtype {tensor.dtype}, but q has {dtype}")
            continue
        allowed = {"q": DTYPES, "cu_seqlens": ("int32", "int64")}.get(name, ("float32", dtype))
        if tensor.dtype not in allowed:
            raise InputError(f"{name} has dtype {tensor.dtype}, which is not supported; use {' or '.join(allowed)}")


def _measure(tensors: dict[str, TensorInput]) -> Geometry:
    for name, layout in (("q", "[B, T, H, K]"), ("v", _LAYOUTS["v"])):
        shape = tensors[name].shape
        if len(shape) != 4:
            raise InputError(f"{name} has shape {list(shape)}, but must be {layout}")
        if 0 in shape:
            raise InputError(f"{name} has shape {list(shape)}, and empty tensors are not supported")
        if shape[3] not in HEAD_SIZES:
            raise InputError(f"{name}'s head size {shape[3]} is not supported; use 64 or 128")
    batch, tokens, key_heads, key_size = tensors["q"].shape
    heads, value_size = tensors["v"].shape[2:]
    sequences = batch
    if packing := tensors.get("cu_seqlens"):
        if len(packing.shape) != 1 or packing.shape[0] < 2:
            raise InputError(f"cu_seqlens has shape {list(packing.shape)}, but must be [N + 1], with N at least 1")
        if batch != 1:
            raise InputError(f"with cu_seqlens the batch size must be 1, not {batch}; join the sequences along T")
        sequences = packing.shape[0] - 1
    sizes = Geometry(batch, tokens, key_heads, heads, key_size, value_size, sequences)
    for name, tensor in tensors.items():
        if tensor.shape != (expected := sizes.shapes[name]):
            raise InputError(f"{name} has shape {list(tensor.shape)}, but must be {list(expected)}: {_LAYOUTS[name]}")
    if heads % key_heads:
        raise InputError(f"v's {heads} heads are not a multiple of q's {key_heads}")
    return sizes


def _check_cost(sizes: Geometry) -> None:
    updates = sizes.batch * sizes.tokens * sizes.heads * sizes.key_size * sizes.value_size
    for what, size, limit in (
        *((f"size of {name}", math.prod(sizes.shapes[name]), MAX_ELEMENTS) for name in ("q", "v")),
        ("size of the states", math.prod(sizes.shapes["initial_state"]), MAX_ELEMENTS),
        ("product B * T * HV * K * V", updates, MAX_STATE_UPDATES),
    ):
        if size > limit:
            raise InputError(f"the {what}, {size:,}, is beyond the limit of {limit:,} for a check")


def _check_bounds(bounds: list[int], tokens: int) -> None:
    if (bounds[0], bounds[-1]) != (0, tokens):
        raise InputError(f"cu_seqlens must run from 0 to T = {tokens}, not from {bounds[0]} to {bounds[-1]}")
    for place, (start, stop) in enumerate(pairwise(bounds), 1):
        if stop < start:
            raise InputError(f"cu_seqlens[{place}] is {stop}, after {start}; give running totals, which never fall")
