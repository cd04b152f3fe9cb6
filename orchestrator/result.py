"""The result of a run, as `--json` prints it and as a run's folder keeps it."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import BaseModel, Field

from kernelsrc.findings import Evidence, Finding, NotChecked, Outcome, Place, Verdict
from npubox.cann.timing import Timing
from npubox.remote.facts import Facts
from npubox.speed import Speed
from orchestrator.tuning.outcome import Tuned
from workers.migrate.choices import Change
from workers.model.transcript import Usage

EXIT_CODES: dict[Outcome, int] = {"passed": 0, "blocked": 1, "unchecked": 3}


Phase = Literal["practice", "final", "given", "added"]


class CaseResult(BaseModel, frozen=True):
    """`stands_for` is the case that was too large to run, if this one is its smaller copy."""

    name: str
    phase: Phase
    inputs: str
    verdict: Outcome
    measures: dict[str, str]
    gates: dict[str, Outcome]
    stands_for: str | None = None


def tally(cases: Sequence[CaseResult], what: str = "passed") -> str:
    passed = [case for case in cases if case.verdict == "passed"]
    reduced = sum(case.stands_for is not None for case in passed)
    refused = sum("refused" in case.measures for case in cases)
    remarks = [f", {reduced} of them only at reduced size"] * (reduced > 0)
    remarks += [f", and the operator refuses {refused}"] * (refused > 0)
    return f"{len(passed)} of {len(cases)} {what}" + "".join(remarks)


class BoxResult(BaseModel, frozen=True):
    """What was `checked` on a box, on which `card`, and what had to be built there and sent."""

    name: str
    checked: Literal["nothing", "build", "run"] = "nothing"
    facts: Facts | None = None
    card: int | None = None
    builds: int = 0
    source_bytes: int = 0
    data_bytes: int = 0
    cases: tuple[CaseResult, ...] = ()
    binding_cases: tuple[CaseResult, ...] = ()
    timings: tuple[Timing, ...] = ()


class ModelResult(Usage, frozen=True):
    """`stopped` says why the agents ended without a pass. `candidate` is the file of the card that a repair left."""

    rounds: int = 0
    analysis: dict[str, str | float | None] | None = None
    stopped: str | None = None
    server_failed: bool = False
    candidate: str | None = None


class OperatorResult(BaseModel, frozen=True):
    """One operator of a review. `gates` gives each gate's outcome before waivers."""

    name: str
    folder: str
    form: str
    verdict: Outcome
    evidence: Evidence
    source_sha256: str
    cases_sha256: str | None = None
    reference: str | None = None
    gates: dict[str, Outcome] = {}
    cases: tuple[CaseResult, ...] = ()
    box: BoxResult | None = None
    speed: Speed | None = None


class Waived(BaseModel, frozen=True):
    finding: Finding
    reason: str
    waiver: Place


class MigrationResult(BaseModel, frozen=True):
    """`patch` lies in the bundle. It changes `files`, which are named from the folder that it `applies_in`.

    `on_a3` says how it is known that A3 behaves as before, if it is.
    """

    patch: str
    applies_in: str
    files: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()
    compared_with: tuple[str, ...] = ()
    on_a3: str | None = None
    applied: bool = False


class TranslationResult(BaseModel, frozen=True):
    """Findings and `changes` name their files from the folder `source`. `kernels` are those that ran."""

    source: str
    kernels: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()
    compared_with: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


class Surveyed(BaseModel, frozen=True):
    """One operator of a survey. `has_cases` means that its tree says what to run it on."""

    name: str
    folder: str
    state: Literal["ready", "mechanical", "redesign", "not readable"]
    reasons: tuple[str, ...] = ()
    has_cases: bool = False


class Result(BaseModel, frozen=True, serialize_by_alias=True, validate_by_name=True):
    version: Literal[1] = Field(1, alias="schema")
    verdict: Outcome
    evidence: Evidence
    route: str | None = None
    bundle: str | None = None
    findings: tuple[Finding, ...] = ()
    not_checked: tuple[NotChecked, ...] = ()

    run: str | None = None
    op: str | None = None
    target: str | None = None
    soc: str | None = None
    source_sha256: str | None = None
    cases_sha256: str | None = None
    gates: dict[str, Outcome] = {}
    cases: tuple[CaseResult, ...] = ()
    box: BoxResult | None = None
    speed: Speed | None = None
    model: ModelResult | None = None
    migration: MigrationResult | None = None
    translation: TranslationResult | None = None
    tuned: Tuned | None = None
    survey: tuple[Surveyed, ...] = ()

    path: str | None = None
    seed: int | None = None
    operators: tuple[OperatorResult, ...] = ()
    waived: tuple[Waived, ...] = ()

    @classmethod
    def of(cls, verdict: Verdict, **fields: object) -> Self:
        return cls.model_validate({**dict(verdict), "verdict": verdict.outcome, **fields})

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]
