"""The ways in which a launcher's sizes could follow from its tensors' shapes, the likeliest first."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

Shapes = Mapping[str, tuple[int, ...]]

_WHOLE, _LAST, _LEADING = (0, None), (-1, None), (0, -1)
_RUNS = (
    *(_LAST, _LEADING, _WHOLE, (0, 1), (-2, -1), (1, 2), (-3, -2), (2, 3), (3, 4)),
    *((1, None), (0, -2), (-2, None), (2, None), (0, 2), (1, -1)),
)
_OUTER = re.compile(r"(num|n)?(rows?|tokens|batch(es)?|samples|vectors)|batchsize|bs?|m|outer(size|dim)?|height")
_INNER = re.compile(
    r"(num|n)?(col(umn)?s|features|classes)|(hidden|emb|embed|embedding|head|inner|row|feature|vocab|model)(size|dim|len)?"
    r"|dmodel|dim|d|width|ld\w?|\w*stride"
)
_ALL = re.compile(r"n|size|numel|count|len(gth)?|total\w*|(num|n)(elem\w*|items|values)")
_BEAM, _MOST_ALIKE = 300, 40


@dataclass(frozen=True)
class Extent:
    """The product of `tensor.shape[start:stop]`."""

    tensor: str
    start: int
    stop: int | None

    def of(self, shapes: Shapes) -> int:
        return math.prod(shapes[self.tensor][self.start : self.stop])

    def axes(self, shapes: Shapes) -> range:
        return range(len(shapes[self.tensor]))[self.start : self.stop]

    @property
    def suits_any_rank(self) -> bool:
        return (self.start, self.stop) in (_WHOLE, _LAST, _LEADING)

    def __str__(self) -> str:
        if (self.start, self.stop) == _WHOLE:
            return f"{self.tensor}.numel()"
        if (self.stop or 0) == self.start + 1:
            return f"{self.tensor}.shape[{self.start}]"
        return f"prod({self.tensor}.shape[{self.start or ''}:{self.stop or ''}])"


@dataclass(frozen=True)
class Assignment:
    """It `explains` an input whose length is a product of the sizes. `named` counts the sizes whose names say so."""

    extents: tuple[Extent, ...] = ()
    explains: int = 0
    named: int = 0
    merit: float = 0


def _hint(name: str, extent: Extent, is_alone: bool) -> int:
    word, run = re.sub(r"_|\d", "", name).lower(), (extent.start, extent.stop)
    if (rest := word.removeprefix(extent.tensor.replace("_", "").lower())) != word and len(rest) > 2:
        return _hint(rest, extent, True) + 1  # As `kernel_rows` does, it names its tensor.
    if is_alone and _ALL.fullmatch(word):
        return run == _WHOLE
    if _OUTER.fullmatch(word):
        return 1 if extent.start == 0 and run != _WHOLE else -1 if run == _LAST else 0
    if _INNER.fullmatch(word):
        return 1 if run == _LAST else -1 if extent.start == 0 else 0
    return 0


def _choices(name: str, samples: Sequence[Shapes], is_alone: bool) -> list[Extent]:
    """Of the extents that are equal in every sample, the one that suits the name."""
    tensors = [tensor for tensor in samples[0] if all(tensor in shapes for shapes in samples)]
    extents = [Extent(tensor, *run) for tensor in tensors for run in _RUNS]
    # A vector is one row. No other run of axes may be empty.
    extents = [
        each
        for each in extents
        if any(each.axes(shapes) for shapes in samples)
        or ((each.start, each.stop) == _LEADING and each.tensor == tensors[0])
    ]
    distinct: dict[tuple[int, ...], Extent] = {}
    for extent in sorted(extents, key=lambda each: -_hint(name, each, is_alone)):
        distinct.setdefault(tuple(extent.of(shapes) for shapes in samples), extent)
    return list(distinct.values())


def _explained(values: Sequence[int], shapes: Shapes) -> int:
    products = {1}
    for value in values:
        products |= {value * each for each in products}
    products |= {value * value for value in values}
    return sum(math.prod(shape) in products for shape in shapes.values())


def _merit(extent: Extent, earlier: Sequence[Extent], samples: Sequence[Shapes]) -> float:
    """Sizes usually come in the order of the axes, and no two of them say the same."""
    shapes = samples[0]
    axes = extent.axes(shapes)
    alike = [each.axes(shapes) for each in earlier if each.tensor == extent.tensor]
    follows = axes.start == (alike[-1].stop if alike else 0)
    repeats = any(all(each.of(its) == extent.of(its) for its in samples) for each in earlier)
    overlaps = any(set(axes) & set(each) for each in alike)
    return 2 * follows + (len(axes) == 1) - 2 * repeats - 2 * overlaps - (extent.of(shapes) == 1)


def assignments(
    names: Sequence[str], samples: Sequence[Shapes], known: Sequence[int] = (), outputs: Collection[str] = ()
) -> list[Assignment]:
    """They are ranked on the first sample. `known` are the integers that its case gives."""
    shapes, found, is_alone = samples[0], [Assignment()], len(names) == 1
    # An output's length may be no product of the sizes, as after a convolution.
    inputs = {name: shape for name, shape in shapes.items() if name not in outputs} or shapes
    for name in names:
        grown = []
        for extent in _choices(name, samples, is_alone):
            hint = _hint(name, extent, is_alone)
            covers = is_alone and extent.of(shapes) == max(map(math.prod, shapes.values()))
            for so_far in found:
                extents, merit = (*so_far.extents, extent), so_far.merit + _merit(extent, so_far.extents, samples)
                values = tuple(each.of(shapes) for each in extents)
                explains = _explained([*values, *known], inputs)
                grown.append(
                    (
                        values,
                        Assignment(
                            extents,
                            explains,
                            so_far.named + (hint > 0),
                            merit + 3 * hint + 2 * covers - (extent.tensor in outputs),
                        ),
                    )
                )
        found, seen = [], Counter[tuple[int, ...]]()
        for values, each in sorted(grown, key=lambda pair: -pair[1].merit - 6 * pair[1].explains):
            seen[values] += 1
            found += [each] * (seen[values] <= _MOST_ALIKE and len(found) < _BEAM)
    return found
