"""The contract that a launcher has on the user's cases."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from opspec.cases import AttributeInput, Case, TensorInput
from opspec.cutting import checkable
from opspec.dtypes import is_float
from opspec.operators import built_in
from opspec.spec import Contract, ContractInput, ContractOutput, OperatorSpec
from opspec.task import Task
from opspec.user.implied import implied_contract
from opspec.user.names import pair_names, sounds_like_output
from opspec.user.reference import open_reference
from orchestrator.translation.calls.interface import Interface
from orchestrator.translation.calls.matching import dtypes_of, entry_name, match, variant_for
from orchestrator.translation.calls.signature import RETURNED, Formal, Launcher
from portio.errors import InputError
from workers.translate.program import Program

_BLOCK_SIZE = re.compile(r"block_?(size|dim)|(num_?|n_?)?threads(_?per_?block)?", re.IGNORECASE)
_USUAL_BLOCK = 256


def usual_value(formal: Formal) -> Any:
    return _USUAL_BLOCK if formal.default is None and _BLOCK_SIZE.fullmatch(formal.name) else formal.default


def _scalar(formal: Formal, name: str, is_given: bool, defaults: Mapping[str, Any]) -> ContractInput | None:
    """None for a size, which no case gives and which has no default."""
    default = next((defaults[own] for own in pair_names([name], defaults).values()), usual_value(formal))
    if default is None and not is_given and formal.kind == "int":
        return None
    return ContractInput.model_validate(
        {"name": name, "kind": formal.kind, "required": default is None, "default": default}
    )


def interface_for(program: Program, overloads: Sequence[Launcher], task: Task) -> tuple[Interface, list[str]]:
    """With no sizes yet, and with every input that is not const as writable. Also returns warnings."""
    launcher, cases = overloads[0], task.cases
    pairs, warnings = match(launcher, cases)
    variants = []
    for case in cases:
        with case.located():
            variants.append(variant_for(overloads, dtypes_of(case, pairs)))
    names = {each.name: entry_name(pairs.get(each.name, each.name), program) for each in launcher.formals}
    if len(set(names.values())) < len(names):
        names = {each.name: entry_name(each.name, program) for each in launcher.formals}
    reference = open_reference(task.reference) if task.reference else None
    described = reference.description if reference else None
    inputs, outputs = [], []
    for formal in (each for each in launcher.formals if each.kind != "stream"):
        name, own = names[formal.name], pairs.get(formal.name)
        if formal.kind != "tensor":
            scalar = _scalar(formal, name, own is not None, described.parameters.defaults if described else {})
            inputs += [scalar] if scalar else []
        elif not formal.type.is_const and (own is None or not _is_read(task, own)):
            outputs.append(ContractOutput(name=name))
        elif own is None and not formal.may_be_null and not (described and described.is_model):
            with cases[0].located():
                advice = 'Give it, or list it with "required": false for a null pointer'
                raise InputError(
                    f"the case has no tensor for {formal.name}, which {launcher.qualified} reads. {advice}"
                )
        else:
            required = all(case.inputs.get(own) for case in cases) if own else not formal.may_be_null
            inputs.append(ContractInput(name=name, kind="tensor", required=required, mutable=not formal.type.is_const))
    # A reference that returns fewer results than there are outputs means the main one.
    if reference and _count_results(task) < len(outputs):
        outputs.sort(key=lambda each: not (sounds_like_output(each.name) or each.name in ("y", RETURNED)))
    contract = Contract(inputs=tuple(inputs), outputs=tuple(outputs))
    return Interface(tuple(dict.fromkeys(variants)), names, contract), warnings


def _smallest(cases: Sequence[Case]) -> Case:
    return min(cases, key=lambda case: case.elements)


def _count_results(task: Task) -> int:
    assert task.reference is not None
    return len(implied_contract(task.reference, [_smallest(task.cases)]).outputs)


def _is_read(task: Task, name: str) -> bool:
    """A tensor that the reference does not take only declares an output's dtype and shape."""
    if task.reference is None:
        return not sounds_like_output(name)
    reference = open_reference(task.reference)
    case = next((each for each in task.cases if each.inputs.get(name)), task.cases[0])
    with reference.during(case.name):
        return name in reference.route(case.inputs).taken


def writing(interface: Interface, changed: Collection[str]) -> Interface:
    inputs = (each.model_copy(update={"mutable": each.name in changed}) for each in interface.contract.inputs)
    return replace(interface, contract=interface.contract.model_copy(update={"inputs": tuple(inputs)}))


def _adapted(overloads: Sequence[Launcher], spec: OperatorSpec, case: Case) -> Case | None:
    """A built-in case with the launcher's float dtypes, and without the optional tensors that it does not take."""
    launcher, options = overloads[0], {each.name: each.default for each in spec.contract.inputs if not each.required}
    # Only its name shows that a parameter is one of the operator's options.
    named = pair_names((each.name for each in launcher.formals), options).values()
    lacked = {name: given for name, given in case.inputs.items() if name in options and name not in named}
    if any(isinstance(given, AttributeInput) and given.value != options[name] for name, given in lacked.items()):
        return None
    inputs = {name: given for name, given in case.inputs.items() if name not in lacked}
    pairs = match(launcher, [case.model_copy(update={"inputs": inputs})])[0]
    for formal in launcher.tensors if len(overloads) == 1 else ():
        given, element = inputs.get(pairs.get(formal.name, "")), formal.type.element or ""
        if isinstance(given, TensorInput) and is_float(given.dtype) and is_float(element):
            inputs[pairs[formal.name]] = given.model_copy(update={"dtype": element})
    case = case.model_copy(update={"inputs": inputs})
    try:
        spec.check(case)
        variant_for(overloads, dtypes_of(case, pairs))
    except InputError:
        return None
    return case if all(name in pairs.values() for name, given in inputs.items() if given) else None


def adapted(interface: Interface, task: Task, case: Case) -> Case | None:
    """An added case as the launcher can be given it. Only a built-in operator's has another form than the user's."""
    return case if task.contract else _adapted(interface.variants, task.spec, case)


def as_built_in(program: Program, overloads: Sequence[Launcher], task: Task) -> tuple[Interface, Task] | None:
    """If `--op` names a built-in operator whose reference can judge the launcher."""
    spec = built_in(task.named_op)
    if spec is None or task.reference:
        return None
    # Few launchers take an empty tensor, and only the user can say that this one must.
    usual = (case for case in spec.practice_cases() if all(all(each.shape) for each in case.tensors().values()))
    cases = list(filter(None, (_adapted(overloads, spec, case) for case in task.cases or usual)))
    if not cases or (task.cases and [each.tensors() for each in cases] != [each.tensors() for each in task.cases]):
        return None
    task = task.model_copy(update={"cases": checkable(spec, cases)})
    interface = interface_for(program, overloads, task)[0]
    own, wanted = [each.name for each in interface.contract.outputs], [each.name for each in spec.contract.outputs]
    if not 0 < len(own) <= len(wanted):
        return None
    renamed = dict(zip(own, wanted, strict=False))
    contract = interface.contract.model_copy(update={"outputs": spec.contract.outputs[: len(own)]})
    names = {formal: renamed.get(name, name) for formal, name in interface.names.items()}
    return replace(interface, names=names, contract=contract), task
