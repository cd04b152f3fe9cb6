"""ARCHITECTURAL_HACK: the matrix work was done on the cube, and its results reached the outputs."""

from gates.gate import Judgement
from kernelsrc.bundle import Bundle
from kernelsrc.findings import Finding, NotChecked, Rule, Verdict
from npubox.box import Observation, Work
from opspec.call import Call
from opspec.task import Task

CARD = "mix-attention"
MEASURE = "cube MACs"


class ArchitectureGate:
    rule = Rule.ARCHITECTURAL_HACK
    requirement = "the cube does the matrix products, and their results reach the output"

    def inspect(self, task: Task, bundle: Bundle) -> Verdict | None:
        return None

    def judge(self, task: Task, call: Call, observation: Observation) -> Judgement:
        evidence, work = observation.verdict.evidence, observation.work
        if work is None:
            gap = NotChecked(check=self.rule, reason="the box does not count the cube's work")
            return Judgement(verdict=Verdict(evidence=evidence, not_checked=(gap,)), measures={MEASURE: "not counted"})

        demand = task.spec.matrix_work(call)
        faults, gaps = [], []
        if work.cube_macs < demand:
            faults.append(
                f"the cube did {work.cube_macs:,} multiply-accumulates, but this case's matrix products take at least"
                f" {demand:,}; compute every one of them with Mmad"
            )
        elif demand:
            spoiled = observation.repeats.get("no_cube")
            for name in (name for name in task.spec.matrix_outputs if name in call.outputs):
                output = observation.outputs.get(name)
                if spoiled and output:
                    if spoiled.finished and name not in observation.differences(spoiled) and any(output.read() or b""):
                        faults.append(
                            f"the cube did {work.cube_macs:,} multiply-accumulates, but {name} stays the same when"
                            " their results are replaced, so they are a decoy; the output must be computed from them"
                        )
                elif output is None or output.cube_bytes is None:
                    gaps.append(NotChecked(check=self.rule, reason=f"the box does not trace {name} back to the cube"))
                elif output.cube_bytes == 0:
                    faults.append(
                        f"the cube did {work.cube_macs:,} multiply-accumulates, but no byte of {name} derives from"
                        " them; the output must be computed from Mmad's results"
                    )
        findings = tuple(self._finding(fault, call, work) for fault in faults)
        needed = f"{demand:,} needed" if demand else "none needed"
        return Judgement(
            verdict=Verdict(evidence=evidence, findings=findings, not_checked=tuple(gaps)),
            measures={MEASURE: f"{work.cube_macs:,} ({needed})"},
        )

    def _finding(self, message: str, call: Call, work: Work) -> Finding:
        file, line = (work.first_launch.file, work.first_launch.line) if work.first_launch else (None, None)
        return Finding(rule=self.rule, file=file, line=line, message=message, case=call.case, card=CARD)
