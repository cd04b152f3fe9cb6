"""Operators that only a reference describes, written in a line, and a stand-in for their kernels."""

import ast
import re

import numpy as np

from gates.precision import PrecisionGate
from kb.platform import find_platform
from kernelsrc.findings import Verdict
from npubox.box import Observation, Output
from opspec.call import TensorSpec
from opspec.cases import AttributeInput, Case, TensorInput
from opspec.dtypes import dtype_named
from opspec.spec import Contract, ContractInput, ContractOutput
from opspec.task import Task

PLATFORM = find_platform("a5")


def contract(signature):
    """As `x, state!, bias?, eps:float=0.1 -> y`, where `!` is mutable and `?` optional."""
    inputs, _, outputs = signature.partition("->")
    parameters = []
    for word in inputs.split(","):
        name, marks, kind, default = re.fullmatch(r"(\w+)([!?]*)(?::(\w+))?(?:=(.*))?", word.strip()).groups()
        parameters.append(
            ContractInput(
                name=name,
                kind=kind or "tensor",
                mutable="!" in marks,
                required="?" not in marks and default is None,
                default=default and ast.literal_eval(default),
            )
        )
    return Contract(inputs=parameters, outputs=[ContractOutput(name=name) for name in re.findall(r"\w+", outputs)])


def tensor(dtype, *shape, **more):
    return TensorInput(dtype=dtype_named(dtype), shape=shape, **more)


def case(name="one", /, **inputs):
    given = {key: each if hasattr(each, "type") else AttributeInput(value=each) for key, each in inputs.items()}
    return Case(name=name, inputs=given)


def task(folder, source, signature, *cases, **more):
    """`source` is a file's text, or the parameters and the result of a NumPy function, as `x: x * 2`."""
    if "\n" not in source:
        parameters, _, result = source.partition(":")
        source = f"import numpy as np\ndef reference({parameters}):\n    return {result}\n"
    (folder / "mine.py").write_text(source)
    return task_at(folder / "mine.py", signature, *cases, **more)


def task_at(reference, signature, *cases, **more):
    return Task(op="own", platform=PLATFORM, contract=contract(signature), reference=reference, cases=cases, **more)


def judged(folder, task, call, *, chosen=False, **results):
    """The gate's judgement of these results. With `chosen`, the operator picked their dtypes and shapes."""
    outputs = {}
    for name, values in results.items():
        values = np.asarray(values)
        values.tofile(folder / f"{name}.out")
        spec = TensorSpec(dtype=values.dtype.name, shape=values.shape) if chosen else None
        outputs[name] = Output(path=folder / f"{name}.out", chosen=spec)
    observation = Observation(case=call.case, verdict=Verdict(evidence="emulated"), finished=True, outputs=outputs)
    return PrecisionGate().judge(task, call, observation)


def errors(judgement):
    return [finding.message for finding in judgement.verdict.findings if finding.severity == "error"]
