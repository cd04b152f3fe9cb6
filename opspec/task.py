"""What the user asked for."""

from pathlib import Path

from pydantic import BaseModel

from kb.platform import Platform
from opspec.cases import Case
from opspec.operators import find_operator
from opspec.spec import OperatorSpec


class Task(BaseModel, frozen=True, ser_json_inf_nan="constants"):
    """`cases` are the user's; without any, the operator's built-in ones apply. `parameters` come from `--set`."""

    op: str
    platform: Platform
    cases: tuple[Case, ...] = ()
    reference: Path | None = None
    parameters: dict[str, str] = {}

    @property
    def spec(self) -> OperatorSpec:
        return find_operator(self.op)
