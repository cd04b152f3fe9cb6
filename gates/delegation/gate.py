"""The gate: its static part over a bundle's files, and its run part."""

from gates.delegation.charges import Charges
from gates.delegation.cpp_scan import scan_cpp
from gates.delegation.python_scan import scan_python
from gates.delegation.run import judge_run
from gates.gate import Judgement
from kernelsrc.bundle import Bundle
from kernelsrc.findings import Rule, Verdict
from npubox.box import Observation
from opspec.call import Call
from opspec.task import Task


class DelegationGate:
    rule = Rule.DELEGATION
    requirement = "neither host code nor the binding computes, or calls a ready-made operator"

    def inspect(self, task: Task, bundle: Bundle) -> Verdict:
        charges = Charges()
        surface = scan_cpp(bundle, task.platform.npu_arch, charges)
        scan_python(bundle, surface, charges)
        return charges.verdict()

    def judge(self, task: Task, call: Call, observation: Observation) -> Judgement:
        return judge_run(call, observation)
