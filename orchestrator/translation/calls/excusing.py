"""What the gates hold against any author, and a translation only has from its original."""

from dataclasses import dataclass

from gates.gate import Gate, Judgement
from kernelsrc.bundle import Bundle
from kernelsrc.findings import Finding, Rule, Verdict
from npubox.box import Observation
from opspec.call import Call
from opspec.task import Task

_AS_THE_ORIGINAL = "As in the original: "
NOT_ON_THE_CUBE = "The matrix products run on threads, as in the original, and the cube would be many times faster"


def as_translated(verdict: Verdict, *, has_atomics: bool = False) -> Verdict:
    """A translation keeps the original's host code, its unit and its atomics, so none of those is its fault."""

    def excused(finding: Finding) -> Finding:
        if finding.severity == "error" and finding.rule == Rule.ARCHITECTURAL_HACK:
            return finding.model_copy(
                update={"rule": Rule.PERFORMANCE, "severity": "warning", "message": NOT_ON_THE_CUBE, "card": None}
            )
        if finding.severity == "error" and (
            finding.rule == Rule.DELEGATION or (finding.rule == Rule.NONDETERMINISM and has_atomics)
        ):
            said = finding.message.partition(". Compute the result")[0]
            return finding.model_copy(update={"severity": "warning", "message": _AS_THE_ORIGINAL + said})
        return finding

    # Our entry point copies only for a launcher that takes host memory, and the report says so.
    findings = (
        each for each in verdict.findings if each.rule != Rule.DELEGATION or "_entry.asc" not in (each.file or "")
    )
    excusable = (Rule.DELEGATION, Rule.ARCHITECTURAL_HACK)
    gaps = (
        gap.model_copy(update={"required": False}) if gap.check.upper() in excusable else gap
        for gap in verdict.not_checked
    )
    return Verdict(evidence=verdict.evidence, findings=tuple(map(excused, findings)), not_checked=tuple(gaps))


@dataclass
class Excusing:
    gate: Gate
    rule: Rule
    requirement: str = ""
    has_excused: bool = False

    def inspect(self, task: Task, bundle: Bundle) -> Verdict | None:
        return None

    def judge(self, task: Task, call: Call, observation: Observation) -> Judgement:
        judgement = self.gate.judge(task, call, observation)
        has_atomics = bool(observation.work and observation.work.atomic_bytes)
        verdict = as_translated(judgement.verdict, has_atomics=has_atomics)
        self.has_excused = judgement.verdict.outcome != verdict.outcome
        return judgement.model_copy(update={"verdict": verdict})
