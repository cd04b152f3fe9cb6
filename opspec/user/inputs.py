"""Matches a case's inputs to an operator's own signature."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from opspec.cases import AttributeInput, Case, Input, TensorInput, TensorListInput
from opspec.spec import Contract, ContractInput
from opspec.user.names import by_order_warning, pair_names, sounds_like_output
from portio.errors import InputError

_SCALARS: dict[str, type] = {"int": int, "float": float, "bool": bool, "str": str}
_TENSOR_KINDS = ("tensor", "tensors")


def match_inputs(
    contract: Contract, case: Case, reserved: Collection[str] = (), *, has_weights: bool = False
) -> tuple[dict[str, str], list[str]]:
    """The case's name for each parameter, and warnings. Names in `reserved` are never matched by order."""
    parameters = {parameter.name: parameter for parameter in contract.inputs}

    def fits(parameter: str, name: str) -> bool:
        return _fits(parameters[parameter], case.inputs[name])

    pairs = pair_names(parameters, case.inputs, fits)
    for parameter, name in pairs.items():
        if not fits(parameter, name):
            kind = parameters[parameter].kind
            raise InputError(
                f"the operator takes {parameter} as {kind}, but the case gives {_shown(case.inputs[name])}"
            )
    spare = [name for name, given in case.inputs.items() if given and name not in (*pairs.values(), *reserved)]
    free = [each for each in contract.inputs if each.name not in pairs]
    by_order: dict[str, str] = {}
    for tensors in (True, False):
        names = [name for name in spare if isinstance(case.inputs[name], AttributeInput) != tensors]
        alike = [each for each in free if (each.kind in _TENSOR_KINDS) == tensors]
        alike = [each for each in alike if not (tensors and sounds_like_output(each.name))]
        required = [each for each in alike if each.required]
        choices = [alike, required, [each for each in required if not each.mutable]]
        # The last tensors may be a Model's weights, or where an operator with no results writes.
        choices += [alike[: len(names)]] if not pairs or (tensors and (has_weights or not contract.outputs)) else []
        for choice in choices:
            found = {each.name: name for each, name in zip(choice, names, strict=False)}
            if len(choice) == len(names) and all(fits(*pair) for pair in found.items()):
                by_order |= found
                break
    return pairs | by_order, by_order_warning(by_order, "the operator")


def match_state(
    contract: Contract, pairs: Mapping[str, str], case: Case, state: Collection[str]
) -> tuple[dict[str, str], dict[str, str]]:
    """For a Model's tensors: the one that each parameter of the operator takes, and the case's input for each."""
    short = {name: name.rpartition(".")[2] for name in state}
    unique = {last: name for name, last in short.items() if list(short.values()).count(last) == 1}

    def matched(names: list[str]) -> dict[str, str]:
        found = pair_names(names, state)
        rest = [last for last, name in unique.items() if name not in found.values()]
        return {name: unique[last] for name, last in pair_names(names, rest).items()} | found

    tensors = [each for each in contract.inputs if each.kind == "tensor"]
    taken = matched([each.name for each in tensors if each.name not in pairs])
    given = matched([name for name, each in case.inputs.items() if isinstance(each, TensorInput)])
    left = [each.name for each in tensors if each.required and not each.mutable and each.name not in (*pairs, *taken)]
    left = [name for name in left if not sounds_like_output(name)]
    unused = [name for name in state if name not in (*taken.values(), *given.values())]
    if len(left) == len(unused):
        taken |= dict(zip(left, unused, strict=True))
    return taken, {tensor: name for name, tensor in given.items()}


def as_argument(parameter: ContractInput, value: Any) -> Any:
    """The value in the type that the operator declares."""
    if value is None:
        return parameter.default
    if parameter.kind in _TENSOR_KINDS:
        return [value] if parameter.kind == "tensors" and isinstance(value, np.ndarray) else value
    if parameter.kind in _SCALARS:
        return _SCALARS[parameter.kind](value)
    return [_SCALARS[parameter.kind[:-1]](member) for member in (value if isinstance(value, list) else [value])]


def holds(kind: str, value: Any) -> bool:
    """Whether an attribute of this kind can take the value with no loss."""
    if kind in ("ints", "floats"):
        return all(holds(kind[:-1], member) for member in (value if isinstance(value, list) else [value]))
    if kind == "str" or not isinstance(value, int | float):
        return kind == "str" and isinstance(value, str)
    return {"float": True, "int": float(value).is_integer(), "bool": value in (0, 1)}.get(kind, False)


def _fits(parameter: ContractInput, given: Input | None) -> bool:
    if isinstance(given, AttributeInput):
        return holds(parameter.kind, given.value)
    if isinstance(given, TensorListInput):
        return parameter.kind == "tensors"
    return given is None or parameter.kind in _TENSOR_KINDS


def _shown(given: Input | None) -> str:
    if isinstance(given, AttributeInput):
        return repr(given.value)[:60]
    return "a list of tensors" if isinstance(given, TensorListInput) else "a tensor"
