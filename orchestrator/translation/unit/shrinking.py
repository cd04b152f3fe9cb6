"""Makes a large launch small before anything is known of its knobs, since each later run doubles a size."""

import itertools
import math
from collections.abc import Iterator, Mapping

from orchestrator.translation.unit.sample import GRID
from orchestrator.translation.unit.trying import Trier

_LARGE = 1 << 24  # Multiply-accumulates.
_LENGTHS = "mnkq"
_LEAST_LENGTHS = (64, 256)  # The second is for kernels with large tiles.
_MOST_GRIDS = 9


def _scalar(value: int, seen: Mapping[str, int], small: Mapping[str, int]) -> int:
    """One that is a size, or a product of sizes, shrinks with them."""
    axes = [axis for axis, size in seen.items() if size > 1]
    for some in (some for count in (1, 2, 3) for some in itertools.combinations(axes, count)):
        if math.prod(seen[axis] for axis in some) == value:
            return math.prod(small[axis] for axis in some)
    return value


def _grids(knobs: Mapping[str, int], over: int) -> Iterator[dict[str, int]]:
    """The smallest first, since one that is too large may pass too."""
    options = ({-(-knobs[axis] // over**power) for power in range(3)} for axis in GRID)
    for extents in sorted(itertools.product(*options), key=lambda extents: (math.prod(extents), extents)):
        yield dict(zip(GRID, extents, strict=True))


def shrunk(trier: Trier) -> tuple[dict[str, int], dict[str, int]]:
    """Sizes and knobs at which the kernel agrees. They are those that were seen if nothing smaller is found."""
    sizes, knobs = dict(trier.form.sizes), dict(trier.seen.knobs)
    for least in _LEAST_LENGTHS if trier.form.work > _LARGE else ():
        long = [axis for axis in sizes if axis in _LENGTHS and sizes[axis] >= 2 * least]
        over = 1 << (min((sizes[axis] for axis in long), default=least) // least).bit_length() - 1
        small = sizes | {axis: sizes[axis] // over for axis in long}
        scalars = {name: _scalar(value, sizes, small) for name, value in trier.seen.scalars.items()}
        for grid in itertools.islice(_grids(knobs, over), _MOST_GRIDS * bool(long)):
            if trier.holds(small, knobs | scalars | grid):
                return small, knobs | scalars | grid
    return sizes, knobs
