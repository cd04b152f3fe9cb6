"""What a reference would give for a large case, worked out from its runs on a few small copies."""

import math
from collections.abc import Callable, Hashable, Mapping
from typing import TypeVar

from opspec.cases import Case
from opspec.user.axes import size_of
from opspec.user.resizing import Layout

Key = TypeVar("Key", bound=Hashable)

_SMALL = 16


def shrunk(layout: Layout) -> Case:
    return layout.at({knob: _SMALL for knob in layout.knobs if knob.size > 2 * _SMALL})


def at_full_size(layout: Layout, measure: Callable[[Case], Mapping[Key, int]]) -> dict[Key, int | None]:
    """Each figure follows one size along a line, or is a product of several sizes. One that does neither is None."""
    small = {knob: _SMALL for knob in layout.knobs if knob.size > 2 * _SMALL}
    base = layout.at(small)
    figures = measure(base)
    steps: dict[Key, list[tuple[int, int, int, int | None]]] = {key: [] for key in figures}
    for knob in small:
        low = size_of(base, knob.axes[0]) or 0
        grown = layout.at(small | {knob: min(2 * low, knob.size)})
        high = size_of(grown, knob.axes[0]) or 0
        if low == knob.size:
            continue
        if high == low:
            return dict.fromkeys(figures)
        changed = measure(grown)
        for key, figure in figures.items():
            if changed.get(key) != figure:
                steps[key].append((low, high, knob.size, changed.get(key)))
    return {key: _extended(figure, steps[key]) for key, figure in figures.items()}


def _extended(figure: int, steps: list[tuple[int, int, int, int | None]]) -> int | None:
    """A step has one size's small, larger and full values, and the figure at the larger."""
    product = float(figure)
    for low, high, full, changed in steps:
        if changed is None:
            return None
        power = math.log(changed / figure, high / low) if figure and changed else math.inf
        if math.isfinite(power) and math.isclose(power, round(power)):
            product *= (full / low) ** round(power)
        elif len(steps) == 1 and (changed - figure) * (full - low) % (high - low) == 0:
            return figure + (changed - figure) * (full - low) // (high - low)
        else:
            return None
    return round(product)
