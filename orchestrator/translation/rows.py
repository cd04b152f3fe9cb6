"""Turns the comparisons of one run into its findings and its row of the report."""

from collections.abc import Sequence

from kernelsrc.findings import Finding, NotChecked, Place, Rule, Verdict, merge
from npuemu.cuda.trace import Trace
from opspec.precision import Comparison
from orchestrator.judging import SANITIZER, Judged
from orchestrator.result import CaseResult
from orchestrator.translation.comparing import SAME, UNSET, what_differs
from orchestrator.translation.job import Job
from orchestrator.translation.replay import parameter_names

COLUMN = "against the original"


def why_not(verdict: Verdict) -> str:
    errors = (each.message for each in verdict.findings if each.severity == "error")
    return next(iter([*(gap.reason for gap in verdict.not_checked if gap.required), *errors]), "it gave no results")


def buffer_name(job: Job, trace: Trace, buffer: int) -> str:
    """By the last parameter that points to it."""
    for launch in reversed(trace.launches):
        for at, argument in enumerate(launch.arguments):
            if any(pointer.buffer == buffer for pointer in argument.pointers):
                return f"`{parameter_names(job.program, launch)[at]}` of {launch.kernel}"
    return f"`{symbol}`" if (symbol := trace.buffers[buffer].symbol) else f"allocation {buffer + 1}"


def judged_case(
    name: str,
    inputs: str,
    faults: Verdict,
    results: Sequence[tuple[str, Comparison]] | None,
    own_check: Verdict,
    place: Place | None,
) -> Judged:
    """`results` is None where the run did not reach them. A wrong one is reported at `place`."""
    where = place.model_dump(include={"file", "line"}) if place else {}
    wrong = [(what, each) for what, each in results or () if not each.passed]
    findings = [Finding(rule=Rule.PRECISION, message=what_differs(*each), case=name, **where) for each in wrong[:1]]
    unset = [f"{what} has {each.summary}" for what, each in results or () if UNSET in each.summary]
    findings += [Finding(rule=Rule.UNINITIALIZED, severity="warning", message=each, **where) for each in unset[:1]]
    gaps = [NotChecked(check="oracle", reason="the original's kernels change nothing to compare")] * (results == [])
    precision = merge([own_check, Verdict(findings=tuple(findings), not_checked=tuple(gaps))])
    verdict = merge([faults, precision])
    gates = {
        Rule.PRECISION.value: "unchecked" if results is None and precision.outcome == "passed" else precision.outcome,
        SANITIZER: faults.outcome,
    }
    shown = [each for _, each in wrong or results or () if each != SAME] or [SAME] * bool(results)
    worst = max(shown, key=lambda each: each.bar or "", default=None)
    measures = {COLUMN: worst.summary} if worst else {}
    row = CaseResult.model_validate(
        {"name": name, "phase": "given", "inputs": inputs, "verdict": verdict.outcome, "measures": measures}
        | {"gates": gates}
    )
    return Judged(verdict=verdict, cases=(row,), cut_short=results is None)
