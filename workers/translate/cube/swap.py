"""The launches of a kernel for which a cube template was shown to stand in.

A knob is a whole number that a launch is given: a parameter, by its name, or an extent such as `grid.x`.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Tie:
    """The knob is `times` the product of `sizes`, divided by `over`: exactly, rounded up, or at least."""

    knob: str
    times: int
    sizes: tuple[str, ...] = ()
    over: int = 1
    fit: Literal["exact", "rounded", "covers"] = "exact"

    def value(self, sizes: Mapping[str, int]) -> int | None:
        whole, rest = divmod(self.times * math.prod(sizes[name] for name in self.sizes), self.over)
        return None if rest and self.fit == "exact" else whole + bool(rest)

    def holds(self, knobs: Mapping[str, int], sizes: Mapping[str, int]) -> bool:
        needed = self.value(sizes)
        return knobs[self.knob] == needed or (self.fit == "covers" and knobs[self.knob] > (needed or 0))


@dataclass(frozen=True)
class Size:
    """`source` is the tie that gives it, or the size that it equals. With none, it is always `least`."""

    name: str
    least: int
    most: int | None = None
    step: int = 1
    source: Tie | str | None = None


@dataclass(frozen=True)
class Swap:
    """`call` is a type of a5_port/cube.h. `fields` has source text for those of its fields that are not sizes.

    Each size is found from those before it. `reals` are the other scalars as they were seen, `present` the pointers
    that must not be null, and `conditions` further tests, in which `{0}` stands for the call. `types` has each
    parameter's type.
    """

    kernel: str
    spelled: str
    call: str
    fields: tuple[tuple[str, str], ...]
    sizes: tuple[Size, ...]
    ties: tuple[Tie, ...]
    reals: tuple[tuple[str, float], ...] = ()
    nulls: tuple[str, ...] = ()
    present: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
    types: tuple[tuple[str, str], ...] = ()
