"""What a call does when its body is not in the bundle: torch, NumPy, builtins, an extension."""

import re
import sys
from collections.abc import Collection
from dataclasses import dataclass, field

from gates.delegation import names
from gates.delegation.names import words
from gates.delegation.python_values import (
    DATA,
    NOTHING,
    PLAIN,
    TENSOR,
    Kind,
    Record,
    Value,
    collection,
    flattened,
    items_of,
    one,
    sequence,
    strings,
    union,
)

_NUMERIC = words("""
    torch torch_npu torchair torchvision numpy scipy einops opt_einsum jax tensorflow mindspore cupy numba triton
    sklearn pandas flash_attn xformers transformers
""")
_ARITHMETIC = re.compile(r"(math|cmath|statistics|operator)\.\w+|builtins\.(sum|abs|pow|round|min|max|divmod|sorted)")
_OPERATOR = re.compile(r"torch_npu\.(.*\.)?_?npu_\w+|torch\.ops\.\w+\.\w+.*|torch\.(_C\._nn|_VF|nn\.functional)\.\w+")
_PLUMBING = re.compile(
    r"torch(_npu)?\.(npu|cuda|library|_dynamo|compiler|profiler|utils|testing|overrides|autograd\.Function)\..*"
    r"|torch\.(_check\w*|_assert|device|Size|finfo|iinfo|result_type|promote_types|typename|save|no_grad)"
    r"|numpy\.(shape|ndim|size|dtype|finfo|iinfo)"
)
_FROM_ADDRESS = words("string_at from_address as_array memmove")


class Computes(Exception):
    """The call is delegation. The message says how."""


@dataclass
class Arguments:
    positional: list[Value] = field(default_factory=list)
    named: dict[str, Value] = field(default_factory=dict)
    # What `*` or `**` passed on from a container whose layout is not known.
    spread: Value = NOTHING

    def everything(self) -> Value:
        return flattened(union([*self.positional, *self.named.values(), self.spread]))

    def first(self) -> Value:
        return self.positional[0] if self.positional else self.spread


def is_numeric(name: str) -> bool:
    return name.partition(".")[0] in _NUMERIC


def call_function(name: str, arguments: Arguments, own: Collection[str], *, checking: bool) -> Value:
    """`own` holds the `torch.ops` namespaces of the bundle. `checking` is set inside a test that only raises."""
    package, last = name.partition(".")[0], name.rpartition(".")[2]
    given = arguments.everything()
    if name.startswith("torch.ops.") and name.split(".")[2] in (*own, "load_library"):
        return TENSOR
    if names.is_ready_made(last) or (package == "ctypes" and any(map(names.is_ready_made, strings(given)))):
        raise Computes(f"The binding loads or calls a ready-made operator through {name}")
    if last in _FROM_ADDRESS and Kind.ADDRESS in given:
        raise Computes(f"The binding reaches into tensor memory with {name}")
    if package in _NUMERIC:
        return _numeric(name, arguments, checking)
    if _ARITHMETIC.fullmatch(name) and given & DATA and not checking and last not in ("is_", "is_not", "index"):
        raise Computes(f"The binding computes on tensor data with {name.removeprefix('builtins.')}")
    if package == "builtins":
        return _builtin(last, arguments)
    if name in ("typing.cast", "copy.copy", "copy.deepcopy") and arguments.positional:
        return arguments.positional[-1]
    if name == "types.SimpleNamespace":
        return one(Record({**arguments.named}))
    if package == "itertools":
        return collection(given - {atom for atom in given if isinstance(atom, Record)})
    if package in sys.stdlib_module_names:
        return PLAIN | (given & {Kind.ADDRESS, Kind.ELEMENTS})
    # An extension that is not in the bundle as source is taken to be the launch.
    return TENSOR if Kind.TENSOR in given else PLAIN


def _numeric(name: str, arguments: Arguments, checking: bool) -> Value:
    parts = name.removesuffix(".default").split(".")
    last, given = parts[-1], arguments.everything()
    if names.tells_about(last) or _PLUMBING.fullmatch(name):
        return PLAIN
    if last in names.ALLOCATIONS:
        return _allocation(arguments, like=arguments.first() if last.endswith("_like") else NOTHING)
    if last in names.CONSTANTS:
        return TENSOR if given & DATA and not last.endswith("_like") else PLAIN
    if last in names.VIEWS | {"ascontiguousarray", "Parameter"}:
        return arguments.first()
    if last in names.SPLITS:
        return collection(arguments.first())
    if checking and last in names.CHECKS:
        return given & DATA
    if _OPERATOR.fullmatch(name):
        raise Computes(f"The binding calls the ready-made operator {name}")
    if given & DATA or (Kind.UNTYPED in (given if last == "einsum" else arguments.first()) and parts[0] != "numpy"):
        raise Computes(f"The binding computes on tensor data with {name}")
    return NOTHING


def _allocation(arguments: Arguments, like: Value) -> Value:
    device = arguments.named.get("device")
    if device is None and not arguments.spread:
        return TENSOR if like & {Kind.TENSOR, Kind.UNTYPED} else one(Kind.BLANK)
    return one(Kind.BLANK) if strings(device or NOTHING) == ["cpu"] else TENSOR


def _builtin(name: str, arguments: Arguments) -> Value:
    first = arguments.first()
    match name:
        case "list" | "tuple" if first and all(isinstance(atom, Record) and not atom.is_mapping for atom in first):
            return first
        case "list" | "tuple" | "set" | "frozenset" | "reversed" | "sorted" | "iter":
            return collection(items_of(first))
        case "next":
            return items_of(first)
        case "filter":
            return collection(items_of(union(arguments.positional[1:])))
        case "zip":
            return collection(sequence(map(items_of, arguments.positional)))
        case "enumerate":
            return collection(sequence([PLAIN, items_of(first)]))
        case "dict":
            inherited = flattened(first) - first
            return one(Record({**arguments.named}, inherited, is_mapping=True))
        case "float" | "int" | "complex" | "bytes" | "bytearray" | "memoryview":
            return one(Kind.ELEMENTS) if first & DATA else PLAIN | (first & {Kind.ADDRESS})
    return PLAIN


def call_tensor_method(receiver: Kind, method: str, arguments: Arguments, *, checking: bool) -> Value:
    given = arguments.everything()
    if names.tells_about(method) or method in names.PLACEMENT:
        return PLAIN
    if method in names.ADDRESSES:
        return one(Kind.ADDRESS) if receiver is Kind.TENSOR else PLAIN
    if method in names.ALLOCATIONS:
        return _allocation(arguments, like=one(receiver))
    if method in names.CONSTANTS:
        return TENSOR if given & DATA else PLAIN
    if method in names.VIEWS or method == "astype":
        moved = receiver is Kind.BLANK and method in ("npu", "to") and strings(given) != ["cpu"]
        return TENSOR if moved else one(receiver)
    if method in names.SPLITS:
        return collection(one(receiver))
    if method in names.READS:
        return PLAIN if receiver is Kind.BLANK else one(Kind.ELEMENTS)
    if checking and method in names.CHECKS:
        return one(receiver)
    if not given & DATA and (receiver is Kind.BLANK or method in names.FILLS):
        return one(receiver)
    raise Computes(f"The binding computes on tensor data with .{method}()")


def call_container_method(container: Record, method: str, arguments: Arguments) -> Value:
    match method:
        case "append" | "add" | "insert" | "appendleft":
            container.rest |= union(arguments.positional[-1:])
        case "extend" | "update":
            added = union(atom.everything() for atom in arguments.first() if isinstance(atom, Record))
            container.rest |= added | union(arguments.named.values())
        case "items":
            return collection(sequence([PLAIN, container.everything()]))
        case "values":
            return collection(container.everything())
        case "copy":
            return one(container)
        case "get" | "pop" | "setdefault":
            default, keys = union(arguments.positional[1:]), strings(arguments.first())
            container.rest |= default if method == "setdefault" else NOTHING
            known = union(container.parts.get(key, NOTHING) for key in keys) if keys else container.everything()
            return known | container.rest | default
    return PLAIN
