"""The contract that a reference and its cases imply, for a program, which has no signature of its own."""

import re
from collections.abc import Sequence
from pathlib import Path

from opspec.cases import AttributeInput, Case, Input
from opspec.spec import Contract, ContractInput, ContractOutput
from opspec.user.evaluation import Evaluation
from opspec.user.reference import open_reference
from portio.errors import InputError


def _kind(given: Input) -> str:
    if not isinstance(given, AttributeInput):
        return "tensor" if given.type == "tensor" else "tensors"
    if isinstance(given.value, list):
        return "ints" if all(isinstance(member, int) for member in given.value) else "floats"
    return type(given.value).__name__


def implied_contract(path: Path, cases: Sequence[Case]) -> Contract:
    reference, first = open_reference(path), cases[0]
    with reference.during(first.name):
        feed = reference.feed(reference.route(first.inputs), reference.draw(first, 0), 0, {})
        golden = Evaluation(reference, feed, None).golden
    kinds = {name: _kind(given) for case in cases for name, given in case.inputs.items() if given is not None}
    unnamed = [f"out_{number}" if number else "out" for number in range(golden.count)]
    outputs = [name for name in golden.keys or unnamed if name not in kinds]
    # These become the names of files.
    if odd := next((name for name in (*kinds, *outputs) if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)), None):
        raise InputError(f"{odd!r} cannot name a program's tensor; use letters, digits and underscores", path)
    return Contract(
        inputs=tuple(
            ContractInput.model_validate({"name": name, "kind": kind, "required": False})
            for name, kind in kinds.items()
        ),
        outputs=tuple(ContractOutput(name=name) for name in outputs),
    )
