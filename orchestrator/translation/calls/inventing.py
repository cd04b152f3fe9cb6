"""Makes up inputs from a launcher's signature, where the user gave no cases."""

import math
import re
from collections.abc import Iterator, Sequence

from opspec.cases import AttributeInput, Case, Input, TensorInput
from opspec.dtypes import is_float
from opspec.spec import Contract, ContractInput
from opspec.task import Task
from orchestrator.translation.calls.asked import completed
from orchestrator.translation.calls.contracts import usual_value, writing
from orchestrator.translation.calls.fitting import Fitted, typed
from orchestrator.translation.calls.interface import Interface
from orchestrator.translation.calls.launched import Launched
from orchestrator.translation.calls.matching import entry_name
from orchestrator.translation.calls.signature import RETURNED, Formal, Launcher
from orchestrator.translation.rows import why_not
from portio.errors import Unavailable
from workers.translate.program import Program

# By the number of sizes. The last of them is taken to be the length of a row.
_SIZES = {
    "tails": ((1031,), (37, 301), (19, 35, 67), (3, 5, 9, 13)),
    "whole-tiles": ((4096,), (32, 512), (32, 64, 128), (2, 4, 32, 64)),
    "falling": ((77,), (67, 33), (64, 32, 16), (2, 16, 8, 4)),
    "equal": ((1024,), (64, 64), (32, 32, 32), (8, 8, 8, 8)),
}
_SMALL = re.compile(r"stride\w*|pad\w*|dilation\w*|groups?|axis|mode|kernel_?(num|id)|version|offset", re.IGNORECASE)
_WINDOW = re.compile(
    r"(kernel|filter|window|pool|mask)_?(size|width|height|rows|cols|[hw])|k[hw]|ksize|radius|top_?k", re.IGNORECASE
)
_GROWTHS, _MOST_ELEMENTS = (1, 4, 32), 1 << 21
_ADVICE = "Give --cases, with each tensor's shape and the launcher's other arguments as attributes"
NOTE = (
    "No cases were given, so the inputs are made up from the launcher's signature, and the port is compared with its"
    " original alone. Each buffer is flat, and large enough for the original to stay inside it."
)


def invented_interface(program: Program, overloads: Sequence[Launcher]) -> Interface:
    """Every pointer is an input, since nothing says which of them the launcher reads."""
    launcher = overloads[0].on({})
    names = {each.name: entry_name(each.name, program) for each in launcher.formals}
    inputs = (
        ContractInput.model_validate(
            {"name": names[each.name], "kind": each.kind, "mutable": each.kind == "tensor" and not each.type.is_const}
        )
        for each in launcher.formals
        if each.kind != "stream"
    )
    return Interface((launcher,), names, Contract(inputs=tuple(inputs), outputs=()))


def _setting(formal: Formal, number: int) -> float | int | bool | None:
    """None for a size."""
    if formal.kind == "bool":
        return number % 2 == 0
    if (usual := usual_value(formal)) is not None:
        return float(usual) if formal.kind == "float" else int(usual)
    if formal.kind == "float":
        return 1e-5 if "eps" in formal.name.lower() else (0.75, 0.375)[number % 2]
    if not formal.type.scalar:
        return 0
    return 1 if _SMALL.fullmatch(formal.name) else 3 if _WINDOW.fullmatch(formal.name) else None


def _cases(interface: Interface, name: str, number: int) -> Iterator[Case]:
    """The same case with ever larger buffers."""
    launcher = interface.launcher
    values = {each.name: _setting(each, number) for each in launcher.scalars}
    unknown = [each for each, value in values.items() if value is None]
    sizes = (*[2] * (len(unknown) - 4), *_SIZES[name][min(len(unknown), 4) - 1])[: len(unknown)]
    values |= zip(unknown, sizes, strict=True)
    length = math.prod(sorted(sizes)[1:] if len(sizes) == 3 else sizes) if sizes else 1 << 12
    for growth in (each for each in _GROWTHS if each * length <= _MOST_ELEMENTS):
        inputs: dict[str, Input | None] = {}
        for formal in launcher.tensors:
            dtype = formal.type.element or "float32"
            # Integers may be indices. Some cases have no negative floats, whose roots would hide every result.
            bounds = (
                ((-1, 1), (0.1, 2))[number % 2]
                if is_float(dtype)
                else (0, 1 if dtype == "bool" else min(*sizes, 100, 100) - 1)
            )
            shape = (1,) if formal.name == RETURNED else (growth * length,)
            inputs[interface.names[formal.name]] = TensorInput(dtype=dtype, shape=shape, range=bounds)
        inputs |= {
            interface.names[each]: AttributeInput(value=value) for each, value in values.items() if value is not None
        }
        yield Case(name=f"made-up-{name}", inputs=inputs)


def invent(launched: Launched, interface: Interface, task: Task, seed: int) -> Fitted:
    task = task.model_copy(update={"contract": interface.contract, "reference": None})
    cases, changed, failure = [], set[str](), "it changes none of its buffers"
    for number, name in enumerate(_SIZES):
        for case in _cases(interface, name, number):
            seen = launched.run(interface, task.spec.draw(case, seed))
            if seen.verdict.outcome == "unchecked":
                raise Unavailable("oracle", why_not(seen.verdict))
            if seen.finished:
                cases += [case] * bool(seen.changed_inputs)
                changed |= set(seen.changed_inputs)
                break
            failure = why_not(seen.verdict)
    if not cases:
        raise Unavailable(
            "run", f"there are no cases, and the original fails on inputs that were made up: {failure}. {_ADVICE}"
        )
    written = writing(interface, changed)
    task = task.model_copy(update={"contract": written.contract, "cases": tuple(cases)})
    return Fitted(written, completed(task, lambda call: typed(written, call)), (NOTE,))
