"""The result of a run, as `--json` prints it and as a run's folder keeps it."""

from typing import Literal, Self

from pydantic import BaseModel, Field

from kernelsrc.findings import Evidence, Finding, NotChecked, Outcome, Verdict

EXIT_CODES: dict[Outcome, int] = {"passed": 0, "blocked": 1, "unchecked": 3}


class CaseResult(BaseModel, frozen=True):
    name: str
    phase: Literal["practice", "final"]
    inputs: str
    verdict: Outcome
    measures: dict[str, str]
    gates: dict[str, Outcome]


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

    @classmethod
    def of(cls, verdict: Verdict, **fields: object) -> Self:
        return cls.model_validate({**dict(verdict), "verdict": verdict.outcome, **fields})

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]
