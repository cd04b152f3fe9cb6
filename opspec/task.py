"""What the user asked for."""

from pathlib import Path

from pydantic import BaseModel, PositiveInt

from kb.platform import Platform
from opspec.cases import Case
from opspec.operators import find_operator
from opspec.spec import Contract, OperatorSpec


class ShapeRules(BaseModel, frozen=True, extra="forbid"):
    """Keys are axes, such as `x[0]` or `x[-1]`."""

    edges: bool = True
    fixed: tuple[str, ...] = ()
    multiple_of: dict[str, PositiveInt] = {}
    at_most: dict[str, PositiveInt] = {}


class Task(BaseModel, frozen=True, ser_json_inf_nan="constants"):
    """`cases` are the user's; without any, the operator's built-in ones apply. `parameters` come from `--set`.

    The rest serve a review. `contract` is the operator's own signature, where no built-in spec stands behind `op`.
    `named_op` is what the user says that it computes. `shapes` limits the shapes that are added to the user's cases.
    """

    op: str
    platform: Platform
    cases: tuple[Case, ...] = ()
    reference: Path | None = None
    parameters: dict[str, str] = {}
    contract: Contract | None = None
    named_op: str | None = None
    shapes: ShapeRules = ShapeRules()
    vendor_tree: Path | None = None
    deterministic: bool = True

    @property
    def spec(self) -> OperatorSpec:
        return find_operator(self.op)
