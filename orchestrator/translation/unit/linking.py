"""Finds which of a launch's knobs stand for each size: those that must double with it for the kernel to stay right.

Names decide only the order in which knobs are tried.
"""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from orchestrator.translation.unit.attention import Attention
from orchestrator.translation.unit.sample import BLOCK, GRID
from orchestrator.translation.unit.shrinking import shrunk
from orchestrator.translation.unit.trying import Trier

COUNTS = "bgr"  # Sizes that count whole problems.
_LENGTH = r"seq|len|tok|ctx|^[nstl]$"
_HINTS = {
    "product": {
        "b": r"batch|^b$|^bs",
        "m": r"^m$|_m$|rows|^h|^bt$|tokens",
        "n": r"^n$|_n$|col|^w_?[bc]|^oc$|out",
        "k": r"^k$|_k$|inner|^w_?a|depth|^c$|^in",
    },
    "attention": {
        "b": r"batch|^b$|^bs",
        "g": r"heads|n_?head|^n?h",
        "r": r"heads|group|rep|^n?h",
        "q": rf"q|^m$|{_LENGTH}",
        "k": rf"k|{_LENGTH}",
        "d": r"dim|^d$|^hs$|^c$|head_?size",
    },
}
_MOST_TRIES, _FEWEST_TRIES, _WORK_FOR_A_SIZE = 48, 6, 1 << 27
_CHEAP = 1 << 20


@dataclass(frozen=True)
class Link:
    """These sizes are always equal. `powers` has the knobs that grow with them."""

    sizes: str
    powers: Mapping[str, int]


@dataclass
class Linker:
    """`sizes` and `knobs` are a launch that is known to agree. It shrinks as links are found, to make runs cheap."""

    trier: Trier
    sizes: dict[str, int]
    knobs: dict[str, int]
    links: list[Link] = field(default_factory=list)

    @property
    def _is_attention(self) -> bool:
        return isinstance(self.trier.form, Attention)

    def _scaled(self, link: Link, times: int, over: int = 1) -> tuple[dict[str, int], dict[str, int]]:
        sizes = self.sizes | {axis: self.sizes[axis] * times // over for axis in link.sizes}
        return sizes, self.knobs | {name: self.knobs[name] * times**n // over**n for name, n in link.powers.items()}

    def _is_explained(self, knob: str) -> bool:
        factors = [self.sizes[link.sizes[0]] ** link.powers[knob] for link in self.links if knob in link.powers]
        return bool(factors) and math.prod(factors) == self.knobs[knob]

    def _affinity(self, knob: str, group: str) -> float:
        form, hints = self.trier.form, _HINTS["attention" if self._is_attention else "product"]
        named = {axis for axis, pattern in hints.items() if re.search(pattern, knob.lower())}
        if pitch := re.fullmatch(r"ld_?([abc])", knob.lower()):
            named = {(*form.inputs[:2], form.out)["abc".index(pitch[1])].axes[-1]}
        is_equal = self.knobs[knob] == self.sizes[group[0]]
        affinity = 1.0 if is_equal else 1.5 if "stride" in knob.lower() else -0.5
        return affinity + (1.5 if named & set(group) else -1.0 if named else 0.0)

    def _candidates(self, group: str) -> list[tuple[str, int]]:
        """The scalars that are this size, or its product with others."""
        size, others = self.sizes[group[0]], [size for axis, size in self.sizes.items() if axis not in group]
        times = {
            math.prod(some) for count in range(4 if size > 1 else 1) for some in itertools.combinations(others, count)
        }
        found = [
            (knob, power)
            for knob in self.trier.seen.scalars
            for power in range(1, min(len(group), 2) + 1)
            if not self._is_explained(knob) and any(self.knobs[knob] == size**power * each for each in times)
        ]
        return sorted(found, key=lambda each: -self._affinity(each[0], group))[:6]

    def _scalars(self, group: str) -> Iterator[tuple[float, dict[str, int]]]:
        candidates = self._candidates(group)
        for some in (
            some for count in range(len(candidates) + 1) for some in itertools.combinations(candidates, count)
        ):
            if len(dict(some)) == len(some):
                yield (
                    sum(power - 1 - self._affinity(knob, group) for knob, power in some) + 1.2 * max(len(some) - 1, 0),
                    dict(some),
                )

    def _axis_cost(self, axis: str, knob: str | None) -> float:
        is_summed, size = axis in "kd", self.sizes[axis]
        if knob is None:
            return 0.0 if is_summed else 1.5
        extent = self.knobs[knob]
        tiles = {-(-size // self.knobs[each]) for each in BLOCK}
        if extent == size > 1:
            cost = -0.5
        elif extent == 1:
            cost = 1.0 + (knob == "grid.z" and axis != "b") + 2 * (size > 256)
        else:
            cost = 0.0 if extent in tiles or not (size % extent and extent % size) else 1.0
        return cost + 3 * is_summed + 0.5 * any(knob in link.powers for link in self.links)

    def _extents(self, group: str) -> Iterator[tuple[float, Counter[str]]]:
        size = self.sizes[group[0]]
        blocks = [None, *(knob for knob in BLOCK if self.knobs[knob] == size > 1)]
        for grids, block in itertools.product(itertools.product((None, *GRID), repeat=len(group)), blocks):
            cost = sum(map(self._axis_cost, group, grids)) + 1.5 * bool(block)
            yield cost, Counter(filter(None, (*grids, block)))

    def _plans(self, axis: str, left: str) -> list[Link]:
        """The likeliest first."""
        may_tie = "qk" if self._is_attention else "mnk"
        peers = [each for each in left if {axis, each} <= set(may_tie) and self.sizes[each] == self.sizes[axis]]
        equal = [knob for knob, _ in self._candidates(axis) if self.knobs[knob] == self.sizes[axis]]
        plans: dict[object, tuple[float, Link]] = {}
        for tied in (some for count in range(len(peers) + 1) for some in itertools.combinations(peers, count)):
            group = axis + "".join(tied)
            tying = 0.0 if not tied else 12.0 if len(equal) > len(peers) else 1.0 + (len(tied) < len(peers))
            for (one, scalars), (other, extents) in itertools.product(self._scalars(group), list(self._extents(group))):
                key, cost = (group, *sorted((scalars | extents).items())), tying + one + other
                if (scalars or extents) and cost < plans.get(key, (math.inf,))[0]:
                    plans[key] = cost, Link(group, scalars | extents)
        return [link for _, link in sorted(plans.values(), key=lambda each: each[0])]

    def _doubles(self, link: Link) -> bool:
        sizes, knobs = self._scaled(link, 2)
        return math.prod(knobs[each] for each in BLOCK) <= 1024 and self.trier.holds(sizes, knobs)

    def _shrink(self, link: Link) -> None:
        least = 2 if link.sizes[0] in COUNTS else 32
        for over in (64, 16, 8, 4, 2) if self.trier.form.resized(self.sizes).work > _CHEAP else ():
            divides = all(self.knobs[name] % over**power == 0 for name, power in link.powers.items())
            size, rest = divmod(self.sizes[link.sizes[0]], over)
            if divides and not rest and size >= least and self.trier.holds(*(smaller := self._scaled(link, 1, over))):
                self.sizes, self.knobs = smaller
                return

    def find(self, axis: str, left: str) -> None:
        """`left` are the sizes that come later."""
        keys = next((link for link in self.links if link.sizes == "k"), None)
        if axis == "q" and keys and self.sizes["q"] <= self.sizes["k"] < 2 * self.sizes["q"]:
            self.sizes, self.knobs = self._scaled(keys, 2)  # A causal mask may need as many keys as queries.
        tries = min(max(_WORK_FOR_A_SIZE // self.trier.form.resized(self.sizes).work, _FEWEST_TRIES), _MOST_TRIES)
        plans = self._plans(axis, left)
        has_scalar = any(name in self.trier.seen.scalars for link in plans for name in link.powers)
        link = next(filter(self._doubles, plans[: tries if has_scalar and self.sizes[axis] > 1 else 4]), None)
        if link is None:
            return
        # A grid or a bound that is too large may do no harm, so the kernel may be right without one of these.
        failed = plans[: plans.index(link)]
        for knob in list(link.powers):
            lean = Link(link.sizes, {name: power for name, power in link.powers.items() if name != knob})
            is_doubtful = knob in GRID or len(link.powers.keys() - GRID) > 1
            if is_doubtful and lean.powers and lean not in failed and self._doubles(lean):
                link = lean
        self.links.append(link)
        self._shrink(link)


def find_links(trier: Trier) -> Linker:
    """A size with no link stays as it was seen."""
    linker, order = Linker(trier, *shrunk(trier)), "".join(trier.form.fields)
    # A count of one is seldom a size of the kernel's, so it waits until runs are cheap.
    order = "".join(sorted(order, key=lambda axis: linker.sizes[axis] == 1))
    for at, axis in enumerate(order):
        is_found = any(axis in link.sizes for link in linker.links)
        if not is_found and (linker.sizes[axis] > 1 or axis in "bg"):
            linker.find(axis, order[at + 1 :])
    return linker
