"""The precision gate of a port, which has its original to agree with beside any reference."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from gates.gate import Judgement
from gates.precision import PrecisionGate
from kernelsrc.bundle import Bundle
from kernelsrc.findings import Finding, NotChecked, Rule, Verdict, merge
from npubox.box import Observation
from opspec.call import Array, Call
from opspec.dtypes import numpy_dtype
from opspec.task import Task
from orchestrator.migration.blame import errors
from orchestrator.translation.calls.asked import has_reference
from orchestrator.translation.calls.original import RunOriginal
from orchestrator.translation.comparing import SAME, against_the_oracle, what_differs
from orchestrator.translation.rows import COLUMN

INHERITED = "The original has this fault too: "


def _array(call: Call, observation: Observation, name: str) -> Array | None:
    if (output := observation.outputs.get(name)) is None:
        return None
    tensor, data = output.chosen or call.outputs.get(name), output.read()
    if tensor is None or data is None or len(data) != math.prod(tensor.shape) * numpy_dtype(tensor.dtype).itemsize:
        return None
    return np.frombuffer(data, numpy_dtype(tensor.dtype)).reshape(tensor.shape)


@dataclass
class BothPrecisions:
    """The reference decides for the outputs that it gives, and the original for the rest."""

    original: Observation
    run_original: RunOriginal
    rule: Rule = Rule.PRECISION
    requirement: str = ""

    def inspect(self, task: Task, bundle: Bundle) -> Verdict | None:
        return None

    def _by_reference(self, task: Task, call: Call, observation: Observation) -> Judgement:
        if not has_reference(task):
            return Judgement(verdict=Verdict(evidence=observation.verdict.evidence))
        judgement = PrecisionGate().judge(task, call, observation)
        verdict = judgement.verdict
        if not self.original.finished:
            return judgement
        findings = verdict.findings
        if errors(verdict) and errors(PrecisionGate().judge(task, call, self.original).verdict):
            findings = tuple(
                each.model_copy(update={"message": INHERITED * (each.severity == "error") + each.message})
                for each in findings
            )
        gaps = tuple(gap.model_copy(update={"required": False}) for gap in verdict.not_checked)
        return judgement.model_copy(
            update={"verdict": verdict.model_copy(update={"findings": findings, "not_checked": gaps})}
        )

    def judge(self, task: Task, call: Call, observation: Observation) -> Judgement:
        first = self._by_reference(task, call, observation)
        if not self.original.finished:
            return first
        varied, findings, shown = cache(lambda: self.run_original(call, True)), [], []
        for name in self.original.outputs:
            ours, theirs = _array(call, observation, name), _array(call, self.original, name)
            if theirs is None:
                continue

            def again(name: str = name) -> Array | None:
                return _array(call, varied(), name) if varied().finished else None

            comparison = against_the_oracle(np.empty(0, bool) if ours is None else ours, theirs, again)
            shown.append(comparison)
            if not comparison.passed:
                finding = Finding(rule=self.rule, message=what_differs(name, comparison), case=call.case)
                findings.append(
                    finding.model_copy(update={"severity": "warning"}) if name in first.measures else finding
                )
        worst = max(shown, key=lambda each: (not each.passed, each != SAME), default=None)
        gaps = [NotChecked(check="oracle", reason="the original gives no result to compare")] * (not shown)
        verdict = merge([first.verdict, Verdict(findings=tuple(findings), not_checked=tuple(gaps))])
        return Judgement(verdict=verdict, measures=first.measures | ({COLUMN: worst.summary} if worst else {}))
