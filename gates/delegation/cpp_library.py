"""What a call does when its body is not in the bundle: ATen, ACL, the standard library."""

import re
from collections.abc import Collection, Sequence

from gates.delegation import names
from gates.delegation.charges import Charges
from gates.delegation.cpp_cells import Cell, Kind, joined, reaches, tensor_memory
from gates.delegation.names import words
from kernelsrc.findings import Place

INTEGERS = re.compile(r"\b(u?int(32|64)_t|int|long|size_t)\b")

_ATEN = re.compile(r"(at|torch)::(\w+::)*(?P<last>[a-z_]\w*)")
_ATEN_PLUMBING = words("""
    device dtype layout requires_grad pinned_memory device_of nullopt make_optional elementSize toString
    typeMetaToScalarType promote_types result_type isFloatingType isIntegralType dispatch schema
""")
_ATEN_FAMILIAR = words("""
    add softmax log_softmax exp log sqrt rsqrt tanh sigmoid relu gelu silu sum mean max min amax cumsum sort topk cat
    stack linear einsum conv1d conv2d layer_norm rms_norm scaled_dot_product_attention
""")
_ATEN_OPERATORS = re.compile(r".*::(functional|native|_ops|linalg|special|fft)::.*")
_PASSES_ON = words("""
    move forward ref cref as_const addressof bit_cast static_cast reinterpret_cast const_cast dynamic_cast
    make_optional begin end cbegin cend data next prev
""")
_ALGORITHMS = words("""
    transform transform_reduce accumulate reduce inner_product partial_sum inclusive_scan exclusive_scan for_each
    for_each_n adjacent_difference max_element min_element minmax_element sort stable_sort partial_sort nth_element
    qsort count count_if reverse reverse_copy rotate replace replace_if copy_if unique generate
""")
_REPORTS = re.compile(r"\w*printf|isnan|isinf|isfinite|to_string|assert|\w*(CHECK|LOG|ASSERT)\w*")
_COPIES = re.compile(r"(acl)?rtMemcpy\w*|(__builtin_)?mem(cpy|move)(_s)?")
_SYMBOL_LOOKUPS = {"dlsym": 1, "dlvsym": 1, "GetOpApiFuncAddr": 0}


def is_operator(name: str) -> bool:
    """Whether naming this function is delegation, whatever it is given."""
    if aten := _ATEN.fullmatch(name):
        return bool(_ATEN_OPERATORS.fullmatch(name)) and not _computes_nothing(aten["last"])
    return names.is_ready_made(name)


def is_aten(name: str, opened: Collection[str]) -> bool:
    """Whether an unqualified name, called on a tensor, is ATen's. Argument-dependent lookup needs no `using`."""
    if name in names.ARITHMETIC | names.VIEWS | names.ALLOCATIONS | _ATEN_FAMILIAR:
        return True
    return name.islower() and name not in _PASSES_ON | {"make_tuple", "make_pair"} and bool({"at", "torch"} & {*opened})


def _computes_nothing(function: str) -> bool:
    honest = (names.VIEWS, names.SPLITS, names.ALLOCATIONS, names.CONSTANTS, _ATEN_PLUMBING)
    return names.tells_about(function) or any(function in group for group in honest)


def call_function(name: str, arguments: Sequence[Cell], place: Place, charges: Charges) -> Cell:
    last = name.rpartition("::")[2]
    given = joined(arguments)
    if names.is_ready_made(name):
        charges.accuse(place, f"Host code calls the ready-made operator {name}")
    elif _ATEN.fullmatch(name) or last in names.ALLOCATIONS | {"npu_format_cast"}:
        return _aten(name, arguments, place, charges)
    elif last in _SYMBOL_LOOKUPS or last == "dlopen":
        texts = joined(arguments[_SYMBOL_LOOKUPS.get(last, 0) :][:1]).texts
        for symbol in sorted(filter(names.is_ready_made, texts)):
            charges.accuse(place, f"Host code loads the ready-made operator {symbol}")
        if not texts and last != "dlopen":
            charges.cannot_check(place, f"the name given to {last} is not known before the run")
    elif last in ("findSchemaOrThrow", "findOp") and any(text.startswith(("aten::", "npu::")) for text in given.texts):
        charges.accuse(place, "Host code looks up a ready-made operator in torch's dispatcher")
    elif _COPIES.fullmatch(last) and len(arguments) >= 3:
        source = arguments[1 if len(arguments) == 3 else 2]
        _copy(arguments[0], source, from_device="ACL_MEMCPY_DEVICE_TO_HOST" in given.callees)
    elif last in ("copy", "copy_n") and len(arguments) == 3:
        _copy(arguments[2], arguments[0], from_device=False)
    elif last in _PASSES_ON or last.endswith(("Ref", "span", "string")):
        return given
    elif last in ("make_tuple", "make_pair", "tie"):
        return Cell(members={str(index): argument for index, argument in enumerate(arguments)})
    elif last == "get":
        return joined(given.members.values())
    elif reaches(given, Kind.ELEMENT, 2 if last in _ALGORITHMS else 0) and not _REPORTS.fullmatch(last):
        charges.accuse(place, f"Host code computes on tensor data with {name}")
        return Cell(Kind.ELEMENT)
    elif last[:1].isupper() and _ATEN.match(name.lower()):
        # A constructor: Tensor, TensorOptions, Device, Scalar.
        return given
    return Cell(targets=[Cell()])


def _copy(destination: Cell, source: Cell, *, from_device: bool) -> None:
    if from_device or reaches(source, Kind.ELEMENT, 1):
        for target in destination.contents():
            if not target.integers:
                target.kind |= Kind.ELEMENT


def _aten(name: str, arguments: Sequence[Cell], place: Place, charges: Charges) -> Cell:
    last = name.rpartition("::")[2]
    given = joined(arguments)
    data = reaches(given, Kind.TENSOR | Kind.ELEMENT)
    if last in names.ALLOCATIONS:
        on_device = (data or _names_device(given)) and Kind.ON_HOST not in given.kind
        return Cell(Kind.TENSOR if on_device else Kind.CARRIER)
    if last in names.CONSTANTS:
        return Cell(Kind.TENSOR if reaches(given, Kind.ELEMENT) else Kind.CARRIER)
    if last in names.VIEWS | names.SPLITS:
        return Cell(given.kind & (Kind.TENSOR | Kind.CARRIER))
    if _computes_nothing(last):
        return Cell(given.kind & (Kind.ON_HOST | Kind.ON_DEVICE), texts=given.texts)
    if not data and reaches(given, Kind.CARRIER):
        return Cell(Kind.CARRIER)
    charges.accuse(place, f"Host code calls the ready-made operator {name}")
    return Cell(Kind.TENSOR)


def _names_device(given: Cell) -> bool:
    return Kind.ON_DEVICE in given.kind or any(text.startswith("npu") for text in given.texts)


def call_method(
    receiver: Cell, method: str, type_arguments: str, arguments: Sequence[Cell], place: Place, charges: Charges
) -> list[Cell]:
    given = joined(arguments)
    if receiver.kind & (Kind.TENSOR | Kind.CARRIER):
        return [_tensor_method(receiver, method, type_arguments, given, place, charges)]
    if method in ("at", "front", "back", "value", "value_or"):
        return [*receiver.contents(), *(arguments if method == "value_or" else ())]
    if method in _PASSES_ON or method in ("get", "c_str", "release", "vec", "subspan"):
        return [Cell(targets=list(receiver.contents()), texts=set(receiver.texts))]
    if method in ("push_back", "emplace_back", "emplace"):
        for target in receiver.contents():
            target.absorb(arguments)
    elif method in ("assign", "insert", "reset"):
        receiver.absorb(arguments)
    elif method in ("findSchemaOrThrow", "findOp"):
        return [call_function(method, arguments, place, charges)]
    elif method in ("GetData", "GetAddr"):
        return [Cell() if INTEGERS.search(type_arguments) else tensor_memory()]
    return [Cell((receiver.kind | given.kind) & (Kind.ON_HOST | Kind.ON_DEVICE) | receiver.kind & Kind.ELEMENT)]


def _tensor_method(tensor: Cell, method: str, type_arguments: str, given: Cell, place: Place, charges: Charges) -> Cell:
    data = Kind.TENSOR in tensor.kind
    if names.tells_about(method) or method in ("has_value", "push_back"):
        return Cell()
    if method in names.PLACEMENT:
        return Cell(Kind.ON_DEVICE if data else Kind.NONE)
    if method in names.ADDRESSES or method == "item":
        if not data or INTEGERS.search(type_arguments):
            return Cell(targets=[Cell()])
        return Cell(Kind.ELEMENT) if method == "item" else tensor_memory()
    if method in names.ALLOCATIONS | names.CONSTANTS:
        return _aten(method, [tensor, given], place, charges)
    if method in names.VIEWS | names.SPLITS | {"at", "value"}:
        return Cell(tensor.kind)
    takes_data = reaches(given, Kind.TENSOR | Kind.ELEMENT)
    if not takes_data and (not data or method in names.FILLS or method == "index"):
        return Cell(tensor.kind)
    charges.accuse(place, f"Host code computes on a tensor with {method}()")
    return Cell(Kind.TENSOR)
