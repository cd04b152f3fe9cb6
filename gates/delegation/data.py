"""What is known of tensor data, in either language."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

from kernelsrc.findings import Place


class Grade(IntEnum):
    PLAIN = 0
    MADE = 1  # the host made it from shapes and constants
    INDEX = 2  # lengths, offsets or counts, which tiling may work on
    VALUES = 3


class Origin(NamedTuple):
    """A tensor that the caller has `given`, or an allocation, in one call of the operator."""

    site: Hashable
    call: int
    given: bool = False
    integers: bool = False


class Step(NamedTuple):
    """A computation on the host. Whether it is a fault depends on where its result goes.

    A step `on_indices` is tiling, unless it reaches a result. `extreme` marks a maximum or a minimum.
    """

    place: Place
    cause: str
    on_indices: bool
    on_tensor: bool
    extreme: bool


@dataclass(frozen=True, slots=True)
class Data:
    """A tensor, or numbers that were read from one. `steps` are the computations that led to it."""

    grade: Grade = Grade.PLAIN
    is_tensor: bool = False
    origins: frozenset[Origin] = frozenset()
    steps: frozenset[Step] = frozenset()
    sliced: bool = False

    def __bool__(self) -> bool:
        return self.grade > 0

    def __or__(self, other: "Data") -> "Data":
        if other is self or not other:
            return self
        if not self:
            return other
        return Data(
            max(self.grade, other.grade),
            self.is_tensor or other.is_tensor,
            self.origins | other.origins,
            self.steps | other.steps,
            self.sliced or other.sliced,
        )

    def part(self) -> "Data":
        return replace(self, sliced=True) if self.is_tensor else self

    def as_integer(self) -> "Data":
        """Numbers read as integers, such as the longest of some lengths."""
        steps = frozenset(step for step in self.steps if not step.extreme)
        return Data(min(self.grade, Grade.INDEX), steps=steps) if self.grade > Grade.MADE else NO_DATA


NO_DATA = Data()


def merged(parts: Iterable[Data]) -> Data:
    whole = NO_DATA
    for part in parts:
        whole |= part
    return whole
