"""Whether two times differ, and whether they are times of the same work."""

from collections.abc import Sequence
from statistics import median
from typing import Literal

from pydantic import BaseModel

from npubox.speed import Basis, ModelError
from orchestrator.bench.contender import Load

# A profiler's own resolution, and what placing the same data at another address changes.
_LEAST_NOISE = 0.01
# Programs upload tiling data too, and may pad.
_SLACK, _SLACK_BYTES = 0.05, 4096


class Difference(BaseModel, frozen=True):
    """`ratio` is A's time over B's. No side is `faster` unless it is so by more than `noise`.

    On a card, `pairs` has that ratio for each pair of turns.
    """

    ratio: float
    noise: float
    faster: Literal["a", "b"] | None
    conclusion: str
    pairs: tuple[float, ...] = ()


def modelled(a_us: float, b_us: float, error: ModelError | None) -> Difference:
    return _difference(a_us / b_us, error.median if error else 0.0, "modelled")


def measured(a_turns: Sequence[float], b_turns: Sequence[float], spread: float) -> Difference:
    """The noise is the most that a side differs from itself: from turn to turn, or by `spread` from call to call."""
    pairs = tuple(round(a / b, 4) for a, b in zip(a_turns, b_turns, strict=True))
    ranges = ((max(turns) - min(turns)) / median(turns) for turns in (a_turns, b_turns))
    return _difference(median(pairs), max(_LEAST_NOISE, spread, *ranges), "measured", pairs)


def _difference(ratio: float, noise: float, basis: Basis, pairs: tuple[float, ...] = ()) -> Difference:
    factor = max(ratio, 1 / ratio)
    is_steady = all((pair > 1) == (ratio > 1) and pair != 1 for pair in pairs)
    faster: Literal["a", "b"] | None = None
    if factor - 1 > noise and is_steady:
        faster = "a" if ratio < 1 else "b"
        conclusion = f"{faster.upper()} is faster, by {factor:.2f} times, {'on the card' if pairs else 'in the model'}"
    elif basis == "measured":
        conclusion = f"no difference: the times are {factor - 1:.1%} apart, and the noise is {noise:.1%}"
    else:
        conclusion = (
            f"no clear difference: the times are {factor - 1:.1%} apart, within the model's error of {noise:.0%}"
        )
    return Difference(ratio=round(ratio, 4), noise=round(noise, 4), faster=faster, conclusion=conclusion, pairs=pairs)


def withheld(difference: Difference) -> Difference:
    return difference.model_copy(
        update={"faster": None, "conclusion": "no verdict on speed: A and B do different work"}
    )


def qualified(difference: Difference, unchecked: Sequence[str]) -> Difference:
    """A side may be faster by leaving work out. `unchecked` are the labels of those whose outputs nothing judged."""
    if not difference.faster or difference.faster.upper() not in unchecked:
        return difference
    return difference.model_copy(update={"conclusion": f"{difference.conclusion}, but its outputs were not checked"})


def inequality(a: Load, b: Load) -> str | None:
    """What shows that the two do not work on the same sizes and types. Equal bytes do not show that they do."""
    if a.tensors and b.tensors:
        return None if a.tensors == b.tensors else f"A is given {a.inputs}, and B {b.inputs}"
    sizes, what = (a.input_bytes, b.input_bytes), "are given"
    if not all(sizes) and a.estimate and b.estimate:
        sizes, what = (_touched(a), _touched(b)), "touch"
    if all(sizes) and max(sizes) > (1 + _SLACK) * min(sizes) + _SLACK_BYTES:
        return f"A and B {what} {sizes[0]:,} and {sizes[1]:,} bytes"
    types = [_operands(each) for each in (a, b)]
    if all(types) and types[0] != types[1]:
        return f"A multiplies {types[0]} on the cube, and B {types[1]}"
    return None


def _touched(load: Load) -> int:
    return sum(kernel.touched_bytes for kernel in load.estimate.kernels) if load.estimate else 0


def _operands(load: Load) -> str | None:
    """The dtype that does most of the work."""
    counts = [pair for kernel in (load.estimate.kernels if load.estimate else ()) for pair in kernel.cube_macs.items()]
    return max(counts, key=lambda pair: pair[1], default=(None, 0))[0]
