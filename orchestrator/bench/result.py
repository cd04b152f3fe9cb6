"""The result of `port bench`, as `--json` prints it."""

from typing import Literal

from pydantic import BaseModel, Field

from kernelsrc.findings import Evidence, Finding, NotChecked, Outcome
from npubox.speed import Basis, ModelError, Speed
from orchestrator.bench.comparing import Difference
from orchestrator.bench.contender import Checked
from orchestrator.result import EXIT_CODES


class SideResult(BaseModel, frozen=True):
    """`kernels` are those that ran, by the card's names if one timed them."""

    path: str
    form: str
    soc: str
    source_sha256: str
    verdict: Outcome
    outputs_checked: Checked
    kernels: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


class CaseTimes(BaseModel, frozen=True):
    name: str
    a: Speed
    b: Speed | None = None
    difference: Difference | None = None


class BenchResult(BaseModel, frozen=True, serialize_by_alias=True, validate_by_name=True):
    """`a_us` and `b_us` are sums over the cases, and None unless both sides have passed. Paths in it are absolute."""

    version: Literal[1] = Field(1, alias="schema")
    verdict: Outcome
    evidence: Evidence
    basis: Basis = "modelled"
    a_us: float | None = None
    b_us: float | None = None
    difference: Difference | None = None
    model_error: ModelError | None = None
    findings: tuple[Finding, ...] = ()
    not_checked: tuple[NotChecked, ...] = ()

    a: SideResult
    b: SideResult | None = None
    cases: tuple[CaseTimes, ...] = ()
    box: str | None = None
    trace: str | None = None
    report: str | None = None

    @property
    def sides(self) -> dict[str, SideResult]:
        return {"A": self.a, "B": self.b} if self.b else {"": self.a}

    def speeds(self, case: CaseTimes) -> dict[str, Speed]:
        return {"A": case.a, "B": case.b} if case.b else {"": case.a}

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]
