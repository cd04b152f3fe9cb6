"""Matches the cases' inputs to a launcher's parameters: by name, and then by order."""

import keyword
import re
from collections.abc import Mapping, Sequence

from opspec.cases import AttributeInput, Case, TensorInput
from opspec.user.names import by_order_warning, pair_names, sounds_like_output
from orchestrator.translation.calls.signature import RETURNED, Formal, Launcher
from portio.errors import InputError
from workers.translate.program import Program

# What the generated entry point, its test and its binding use themselves, and the keywords of C++ that Python lacks.
_TAKEN = re.compile(
    r"stream|status|device|torch|ctypes|min|max|len|tuple|auto|bool|case|char|const|default|delete|do|double|float"
    r"|half|int|long|new|operator|register|short|signed|static|struct|switch|template|this|union|unsigned|void"
)


def entry_name(name: str, program: Program) -> str:
    """Names pair without regard to underscores, so the changed one still finds its value."""
    name = re.sub(r"^(?=\d)|\W", "_", name, flags=re.ASCII)
    is_taken = keyword.iskeyword(name) or _TAKEN.fullmatch(name) or name.encode() in program.branches.macros
    return name + "_" * bool(is_taken)


def _by_order(free: Sequence[Formal], spare: Sequence[str], *choices: Sequence[Formal]) -> dict[str, str]:
    chosen = next((each for each in (*choices, free) if len(each) == len(spare)), ())
    return {formal.name: name for formal, name in zip(chosen, spare, strict=False)}


def match(launcher: Launcher, cases: Sequence[Case]) -> tuple[dict[str, str], list[str]]:
    """The cases' name for each parameter that they give, and warnings."""
    given = {name: each for case in cases for name, each in case.inputs.items()}
    given |= {name: each for case in cases for name, each in case.inputs.items() if each}
    values = {name: each.value for name, each in given.items() if isinstance(each, AttributeInput)}
    tensors = [name for name in given if name not in values]
    pointers = [each for each in launcher.tensors if each.name != RETURNED]
    pairs = pair_names((each.name for each in pointers), tensors)
    pairs |= pair_names((each.name for each in launcher.scalars), values)

    free = [each for each in pointers if each.name not in pairs]
    spare = [name for name in tensors if name not in pairs.values() and given[name]]
    inputs = [each for each in free if not sounds_like_output(each.name)]
    ordered = _by_order(free, spare, [each for each in free if each.type.is_const], inputs[: len(spare)])
    for kind in ("float", "int", "bool"):
        free = [each for each in launcher.scalars if each.name not in pairs and each.kind == kind]
        spare = [name for name, value in values.items() if name not in pairs.values() and type(value).__name__ == kind]
        ordered |= _by_order(free, spare, [each for each in free if each.default is None])
    return pairs | ordered, by_order_warning(ordered, "the launcher")


def variant_for(overloads: Sequence[Launcher], dtypes: Mapping[str, str]) -> Launcher:
    """The overload or instance that takes tensors of these dtypes. Raises InputError."""
    faults = []
    for variant in (each.on(dtypes) for each in overloads):
        wrong = [
            each
            for each in variant.tensors
            if each.name in dtypes and each.type.element and not _holds(each.type.element, dtypes[each.name])
        ]
        if not wrong:
            return variant
        name = wrong[0].name
        faults.append(f"{variant.qualified} takes {name} as {wrong[0].type.element}, and the case gives {dtypes[name]}")
    raise InputError(faults[0])


def _holds(element: str, dtype: str) -> bool:
    """A mask is often passed as bytes, and few references have unsigned integers."""
    return len({each.replace("bool", "int8").removeprefix("u") for each in (element, dtype)}) == 1


def dtypes_of(case: Case, pairs: Mapping[str, str]) -> dict[str, str]:
    return {name: given.dtype for name, own in pairs.items() if isinstance(given := case.inputs.get(own), TensorInput)}
