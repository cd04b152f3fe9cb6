"""INPUT_MUTATION: an input keeps its value, unless the reference updates it too."""

from gates.gate import Judgement
from kernelsrc.bundle import Bundle
from kernelsrc.findings import Finding, Rule, Verdict
from npubox.box import Observation
from opspec.call import Call
from opspec.task import Task


class MutationGate:
    rule = Rule.INPUT_MUTATION
    requirement = "no input changes, unless it is declared as updated in place"

    def inspect(self, task: Task, bundle: Bundle) -> Verdict | None:
        return None

    def judge(self, task: Task, call: Call, observation: Observation) -> Judgement:
        # A box that watches each write has named the line, which says more than the changed bytes do.
        seen = [finding for finding in observation.verdict.findings if finding.rule == self.rule]
        launch = observation.work.first_launch if observation.work else None
        findings = seen or [
            Finding(
                rule=self.rule,
                file=launch.file if launch else None,
                line=launch.line if launch else None,
                message=f"the input {name} changed, and the reference leaves it alone. Write to an output instead; or,"
                f" if it is state, have the reference return it under the name {name!r}",
                case=call.case,
            )
            for name in observation.changed_inputs
            if name not in call.outputs
        ]
        return Judgement(verdict=Verdict(evidence=observation.verdict.evidence, findings=tuple(findings)))
