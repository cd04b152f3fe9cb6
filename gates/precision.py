"""PRECISION: every output agrees with its fp64 golden."""

import math
from functools import cache, partial

import numpy as np

from gates.gate import Judgement
from kernelsrc.bundle import Bundle
from kernelsrc.findings import Finding, Rule, Verdict
from npubox.box import Observation, Output
from opspec.call import Array, Call, TensorSpec
from opspec.dtypes import numpy_dtype
from opspec.precision import Comparison, Plain, compare
from opspec.reference import run_reference
from opspec.task import Task

CARD = "precision-rule"


class PrecisionGate:
    rule = Rule.PRECISION
    requirement = "every output of every case agrees with its fp64 golden"

    def inspect(self, task: Task, bundle: Bundle) -> Verdict | None:
        return None

    def judge(self, task: Task, call: Call, observation: Observation) -> Judgement:
        """Raises InputError when the user's reference fails, which is no fault of the kernel's."""
        built_in = task.spec.golden(call)
        from_user, findings = self._user_goldens(task, call, built_in)
        plain_outputs = cache(partial(task.spec.plain, call))

        def plain(name: str) -> Plain:
            return Plain(plain_outputs()[name], built_in[name])

        measures = {}
        for name, tensor in call.outputs.items():
            output = _read(observation.outputs.get(name), tensor)
            if isinstance(output, str):
                measures[name] = "failed: no result"
                findings.append(Finding(rule=self.rule, message=f"{name} {output}", case=call.case, card=CARD))
                continue
            comparison = compare(output, from_user.get(name, built_in[name]), partial(plain, name))
            measures[name] = comparison.summary
            if comparison.passed:
                continue
            message = _explained(name, comparison, "your reference" if name in from_user else "the golden")
            if name in from_user and compare(output, built_in[name], partial(plain, name)).passed:
                message += ". It passes against the built-in golden, so your reference differs from the contract"
            findings.append(Finding(rule=self.rule, message=message, case=call.case, card=CARD))
        verdict = Verdict(evidence=observation.verdict.evidence, findings=tuple(findings))
        return Judgement(verdict=verdict, measures=measures)

    def _user_goldens(
        self, task: Task, call: Call, built_in: dict[str, Array]
    ) -> tuple[dict[str, Array], list[Finding]]:
        if task.reference is None:
            return {}, []
        case = next((case for case in task.cases if case.name == call.case), None)
        result = run_reference(task.reference, call, case, built_in)
        # These name no case, so that merging the cases' verdicts keeps each once.
        warning = partial(Finding, rule=self.rule, severity="warning", file=str(task.reference), card=CARD)
        return result.outputs, [warning(line=result.line, message=message) for message in result.warnings]


def _read(output: Output | None, tensor: TensorSpec) -> Array | str:
    """The output's values, or what is wrong with its file."""
    if output is None or not output.path.is_file():
        return "was not produced by the run"
    dtype = numpy_dtype(tensor.dtype)
    size, expected = output.path.stat().st_size, math.prod(tensor.shape) * dtype.itemsize
    if size != expected:
        return f"has {size:,} bytes, but {tensor.dtype} {list(tensor.shape)} takes {expected:,}"
    words = np.fromfile(output.path, f"<u{dtype.itemsize}")
    return words.astype(f"=u{dtype.itemsize}", copy=False).view(dtype).reshape(tensor.shape)


def _explained(name: str, comparison: Comparison, golden: str) -> str:
    message = f"{name} differs from {golden}: {comparison.reason}"
    if worst := comparison.worst:
        message += f". The worst element, {list(worst.index)}, is {worst.got:.8g} and should be {worst.expected:.8g}"
    return message
