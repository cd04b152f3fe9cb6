"""Turns links into formulas for the knobs, and finds by running how far each size may go from what was seen."""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

from opspec.spec import CUBE_BLOCK
from orchestrator.translation.unit.attention import Attention
from orchestrator.translation.unit.linking import COUNTS, Link
from orchestrator.translation.unit.operand import Sizes
from orchestrator.translation.unit.sample import BLOCK, GRID
from orchestrator.translation.unit.trying import Trier
from workers.translate.cube.swap import Size, Tie

_WORK_FOR_A_RUN = 1 << 25
_LARGE, _LARGEST, _MANY, _WIDEST_HEAD = 1100, 40_000, 70, 256


@dataclass(frozen=True)
class Numbers:
    """The whole numbers in a kernel's code, at which it could change what it does. It tests for the `singled`."""

    constants: Collection[int] = ()
    singled: Collection[int] = ()


def _solved(links: Sequence[Link], ties: Mapping[str, Tie]) -> dict[str, Tie]:
    """For each size that the knobs tell, the tie that does, once those before it are known. Scalars are preferred."""
    solved: dict[str, Tie] = {}
    for _ in links:
        for tie in sorted(ties.values(), key=lambda tie: ("." in tie.knob, len(tie.sizes), tie.times)):
            if len(unknown := [axis for axis in tie.sizes if axis not in solved]) == 1:
                solved[unknown[0]] = tie
                break
    return solved


def _exact_ties(trier: Trier, links: Sequence[Link]) -> dict[str, Tie]:
    ties = {}
    for knob, value in trier.seen.knobs.items():
        sizes = tuple(link.sizes[0] for link in links for _ in range(link.powers.get(knob, 0)))
        ratio = Fraction(value, math.prod(trier.form.sizes[axis] for axis in sizes))
        ties[knob] = Tie(knob, ratio.numerator, sizes, ratio.denominator)
    return ties


def _tiled(tie: Tie, trier: Trier, fixed: Sequence[int], numbers: Numbers) -> Tie:
    """The likeliest rounding up that gives the extent that was seen, or one block less."""
    knobs, sizes = trier.seen.knobs, trier.form.sizes
    threads = math.prod(knobs[each] for each in BLOCK)
    tiles = [knobs[tie.knob.replace("grid", "block")], *(knobs[each] for each in BLOCK), threads]
    tiles += [*(1 << power for power in range(13)), *sorted(numbers.constants), tie.over * (tie.times == 1)]
    factors = [math.prod(some) for count in range(len(fixed) + 1) for some in itertools.combinations(fixed, count)]
    for spare, times, tile in itertools.product((0, 1), factors, filter(None, tiles)):
        ratio = Fraction(times, tile)
        guess = Tie(tie.knob, ratio.numerator, tie.sizes, ratio.denominator, "covers")
        if guess.value(sizes) == knobs[tie.knob] - spare:
            return guess
    return tie


@dataclass
class Bounder:
    """Sizes go by the first letter of their link. `shown` are those at which the kernel agreed under these ties."""

    trier: Trier
    links: Sequence[Link]
    ties: dict[str, Tie]
    base: Sizes
    numbers: Numbers
    steps: dict[str, int] = field(default_factory=dict)
    shown: list[Sizes] = field(default_factory=list)

    def _sizes(self, changes: Sizes) -> dict[str, int]:
        sizes = {**self.base, **changes}
        if self.is_ordered and sizes["q"] > sizes["k"]:
            step = self.steps.get("k", self.base["k"])
            sizes["k"] = -(-sizes["q"] // step) * step if any(link.sizes == "k" for link in self.links) else sizes["k"]
        return sizes | {axis: sizes[link.sizes[0]] for link in self.links for axis in link.sizes}

    @property
    def is_ordered(self) -> bool:
        """Whether there must be no more queries than keys. Otherwise some row may see no key."""
        form = self.trier.form
        is_tied = any(len(link.sizes) > 1 for link in self.links)
        return (
            isinstance(form, Attention) and form.causal != "NONE" and not is_tied and form.sizes["q"] <= form.sizes["k"]
        )

    def holds(self, changes: Sizes, spare: str | None = None) -> bool:
        """The grid has two blocks too many along `spare`."""
        sizes, knobs = self._sizes(changes), {}
        for knob, tie in self.ties.items():
            if (value := tie.value(sizes)) is None:
                return False
            knobs[knob] = value + 2 * (knob == spare)
        if math.prod(knobs[each] for each in BLOCK) > 1024 or (self.is_ordered and sizes["q"] > sizes["k"]):
            return False
        agrees = (sizes in self.shown and not spare) or self.trier.holds(sizes, knobs)
        self.shown += [sizes] * agrees
        return agrees

    def _least(self, axis: str) -> int:
        step = self.steps[axis]
        return min(step if axis in COUNTS else -(-CUBE_BLOCK // step) * step, self.base[axis])

    def _find_step(self, axis: str) -> None:
        """A kernel without tests at its edges is right only for multiples of its tile."""
        size = self.base[axis]

        def fits(step: int) -> bool:
            odd = size + step * (1 + size // step % 2)
            return self.holds({axis: odd}) and (axis in COUNTS or self.holds({axis: odd + 6 * step * (step < 8)}))

        steps = [1 << power for power in range(1, size.bit_length()) if size % (1 << power) == 0 and 1 << power < size]
        self.steps[axis] = 1 if fits(1) else size
        while steps and self.steps[axis] > 1:
            middle = len(steps) // 2
            if fits(steps[middle]):
                self.steps[axis], steps = steps[middle], steps[:middle]
            else:
                steps = steps[middle + 1 :]

    def _thresholds(self) -> list[int]:
        fixed = (abs(tie.times) for tie in self.ties.values() if not tie.sizes and tie.knob not in GRID)
        threads = math.prod(self.trier.seen.knobs[each] for each in BLOCK)
        return [each for each in (*self.numbers.constants, *fixed, threads) if each < 1 << 30]

    def _is_affordable(self, changes: Sizes) -> bool:
        return self.trier.form.resized(self._sizes(changes)).work <= _WORK_FOR_A_RUN

    def _is_unbounded(self, axis: str, least: Sizes) -> bool:
        """Whether it agrees well past every number at which its code could change its mind."""
        step, highest = self.steps[axis], max(self._thresholds())
        size = _WIDEST_HEAD if axis == "d" else min(max(_MANY if axis in COUNTS else _LARGE, 2 * highest), _LARGEST)
        while size > step and not self._is_affordable({**least, axis: size}):
            size = size * 7 // 8
        size = max(size // step * step, self.trier.form.sizes[axis])
        if size > self.trier.form.sizes[axis] and not self.holds({**least, axis: size}):
            self.holds({**least, axis: 2 * self.trier.form.sizes[axis]})
            return False
        return axis != "d" and size > highest

    def _whole_tiles(self, least: Sizes) -> Iterator[Sizes]:
        """Sizes at which a grid would fall short if its tile had been guessed too large."""
        for tie in (tie for tie in self.ties.values() if tie.fit == "covers" and tie.over > 1):
            sizes = dict(least)
            for axis in itertools.islice(itertools.cycle(tie.sizes), 64):
                if math.prod(sizes[each] for each in tie.sizes) % tie.over:
                    missing = Fraction(math.prod(sizes[each] for each in tie.sizes), tie.over).denominator
                    sizes[axis] *= 2 if missing % 2 == 0 else missing
            yield sizes

    def bounds(self) -> dict[str, Size] | None:
        """None if the ties do not hold up."""
        axes = [link.sizes[0] for link in self.links]
        self.shown.append(self.trier.form.sizes)
        for axis in axes:
            self._find_step(axis)
        least = {axis: self._least(axis) for axis in axes}
        least = least if self.holds(least) else {axis: self.base[axis] for axis in axes}
        # All sizes differ from each other and from what was seen, so that no two can be taken for one another.
        apart = {
            axis: least[axis]
            + self.steps[axis] * (1 + at % 2 if axis in COUNTS or self.steps[axis] > 8 else 3 + 2 * at)
            for at, axis in enumerate(axes)
        }
        if not all(map(self.holds, (apart, *self._whole_tiles(least)))):
            return None
        for knob, tie in self.ties.items():
            if tie.fit == "covers" and not self.holds(apart, spare=knob):
                self.ties[knob] = replace(tie, fit="rounded")
        for axis, number in itertools.product(axes, sorted(self.numbers.singled)):
            is_admitted = number >= least[axis] and number % self.steps[axis] == 0
            if is_admitted and not (self._is_affordable(at := {**least, axis: number}) and self.holds(at)):
                return None
        unbounded = [axis for axis in axes if self._is_unbounded(axis, least)]
        if not all(tie.holds(self.trier.seen.knobs, self.trier.form.sizes) for tie in self.ties.values()):
            return None
        most = {axis: None if axis in unbounded else max(each[axis] for each in self.shown) for axis in axes}
        return {axis: Size(axis, least[axis], most[axis], self.steps[axis]) for axis in axes}


@dataclass(frozen=True)
class Shown:
    """The launches for which a kernel was shown to compute its form, by the sizes' letters."""

    sizes: tuple[Size, ...]
    ties: tuple[Tie, ...]
    is_ordered: bool = False


def _listed(trier: Trier, links: Sequence[Link], solved: Mapping[str, Tie], found: Mapping[str, Size]) -> list[Size]:
    free = [replace(found[axis], source=tie) for axis, tie in solved.items()]
    same = [Size(axis, 0, source=link.sizes[0]) for link in links for axis in link.sizes[1:]]
    known = {each.name for each in (*free, *same)}
    return [*(Size(axis, trier.form.sizes[axis]) for axis in trier.form.fields if axis not in known), *free, *same]


def find_bounds(trier: Trier, links: Sequence[Link], small: Sizes, numbers: Numbers) -> Shown:
    """Where no formula holds up, only the very launch that was seen is left."""
    while len(solved := _solved(links, exact := _exact_ties(trier, links))) < len(links):
        lost = next(link for link in reversed(links) if link.sizes[0] not in solved)
        links = [link for link in links if link is not lost]
    free = {axis for link in links for axis in link.sizes}
    base = {axis: small[axis] if axis in free else size for axis, size in trier.form.sizes.items()}
    fixed = [size for axis, size in base.items() if axis not in free and size > 1]
    rounded = {
        knob: _tiled(tie, trier, fixed, numbers)
        for knob, tie in exact.items()
        if knob in GRID and tie.sizes and tie not in solved.values()
    }
    for ties in ([exact | rounded] if rounded else []) + [exact] if links else ():
        bounder = Bounder(trier, links, ties, base, numbers)
        if found := bounder.bounds():
            return Shown(tuple(_listed(trier, links, solved, found)), tuple(bounder.ties.values()), bounder.is_ordered)
    return Shown(tuple(_listed(trier, (), {}, {})), tuple(_exact_ties(trier, ()).values()))
