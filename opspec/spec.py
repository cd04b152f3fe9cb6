"""The OperatorSpec interface: what an operator computes, and on which cases it is judged."""

from collections.abc import Iterable, Sequence
from typing import Literal, Protocol

from pydantic import BaseModel

from opspec.call import Array, Attribute, Call
from opspec.cases import Case
from opspec.sketch import Sketch

# The cube works on 16 x 16 blocks. A thinner product is GEMV-like, and the vector unit is a fair place for it.
CUBE_BLOCK = 16


class ContractInput(BaseModel, frozen=True):
    """`default` applies only when the input is not required; None is then an absent tensor."""

    name: str
    kind: Literal["tensor", "tensors", "int", "float", "bool", "str", "ints", "floats"]
    description: str = ""
    required: bool = True
    default: Attribute | None = None
    mutable: bool = False


class ContractOutput(BaseModel, frozen=True):
    """One that is not `required` is made only by the calls that ask for it.

    One that is `bit_exact` must have the bits of the plain computation: fp64 would not keep a NaN's payload.
    """

    name: str
    description: str = ""
    required: bool = True
    bit_exact: bool = False


class Contract(BaseModel, frozen=True):
    inputs: tuple[ContractInput, ...]
    outputs: tuple[ContractOutput, ...]


class OperatorSpec(Protocol):
    name: str
    aliases: tuple[str, ...]
    summary: str
    contract: Contract
    matrix_outputs: tuple[str, ...]
    """The outputs whose values come from matrix products."""

    def check(self, case: Case) -> list[str]:
        """Return warnings, or raise InputError at the case's line, naming what is refused. Draws no data."""

    def practice_cases(self) -> tuple[Case, ...]:
        """The fixed cases, which a worker may see."""

    def final_cases(self, seed: int, like: Sequence[Case] = ()) -> tuple[Case, ...]:
        """New shapes with the same coverage. The user's cases in `like` come back as they are, for new data."""

    def timed_cases(self) -> tuple[Case, ...]:
        """Cases of the sizes that models use, which are timed and never checked. The first is the quickest to time."""

    def reduced(self, case: Case) -> Case:
        """A copy that a CPU checks in seconds, or as near to that as can be. It is the case itself if that is one."""

    def smaller(self, case: Case) -> Iterable[Case]:
        """Valid cases of the same name with less data, the boldest first."""

    def draw(self, case: Case, seed: int) -> Call:
        """The same case and seed always give the same data."""

    def sketch(self, case: Case, seed: int) -> Sketch:
        """As `draw`, for a case of any size, with no golden and no bulk data."""

    def golden(self, call: Call) -> dict[str, Array]:
        """Every output, computed in fp64."""

    def plain(self, call: Call) -> dict[str, Array]:
        """Every output, by the published algorithm in the operator's own dtypes."""

    def matrix_work(self, call: Call) -> int:
        """The least multiply-accumulates that belong on the cube; 0 where the shape has no need of it."""

    def matrix_elements(self, call: Call, name: str) -> Array:
        """Which elements of one of `matrix_outputs` depend on those products."""
