"""Gives a case other sizes, as far as the reference accepts them."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from opspec.cases import Case
from opspec.dtypes import is_float, numpy_dtype
from opspec.shape_rules import ShapeRules
from opspec.user.axes import Axis, Group, find_groups, find_mirrors, limited, resized, size_of, whole_attribute
from opspec.user.evaluation import Evaluation
from opspec.user.process import TooCostly
from portio.errors import InputError

# What the emulator does in seconds: elements of the inputs or of the results, multiply-accumulates, and the
# elements that the reference's steps touch.
MOST_ELEMENTS, MOST_MACS, MOST_WORK = 1 << 22, 1 << 29, 1 << 27
_COMPARED_CASES = 200
_STEPS = (1, 2, 8, 32, 128)
_PROBED_ELEMENTS, _PROBED_WORK = 1 << 16, 1 << 24

Trial = Callable[[Case, int | None], Evaluation]
"""Runs the reference on a case within a budget of work, or raises InputError."""


@dataclass(frozen=True)
class Knob:
    """Groups that move together, each at a whole multiple of the first one's size."""

    groups: tuple[Group, ...]
    step: int = 1

    @property
    def size(self) -> int:
        return self.groups[0].size

    @property
    def axes(self) -> list[Axis]:
        return [axis for group in self.groups for axis in group.axes]

    @property
    def is_length(self) -> bool:
        """Whether it is the last axis of some tensor."""
        return any(at == -1 for _, at in self.axes)

    def at(self, size: int) -> dict[Axis, int]:
        """The sizes nearest to `size` that all the groups allow, or nothing."""
        first = self.groups[0].nearest(size, self.step)
        sizes = {group: first * group.size // self.size if self.size else first for group in self.groups}
        if any(group.nearest(each) != each for group, each in sizes.items()):
            return {}
        return {axis: each for group, each in sizes.items() for axis in group.axes}


@dataclass(frozen=True)
class Layout:
    """How one case can be resized. `knobs` starts with the innermost axis of the largest tensor."""

    case: Case
    knobs: list[Knob]
    mirrors: dict[str, tuple[Axis, ...]]

    def at(self, sizes: Mapping[Knob, int]) -> Case:
        moved = {axis: each for knob, size in sizes.items() for axis, each in knob.at(size).items()}
        return resized(self.case, moved, self.mirrors)


@dataclass(frozen=True)
class _Outcome:
    shapes: list[tuple[int, ...]]
    is_finite: bool
    elements: int
    macs: int


@dataclass
class Resizer:
    cases: Sequence[Case]
    rules: ShapeRules
    trial: Trial
    _outcomes: dict[tuple[str, int], _Outcome | InputError] = field(default_factory=dict)

    def layout(self, case: Case) -> Layout:
        others = [other for other in self.cases if other is not case][:_COMPARED_CASES]
        groups = find_groups(case, others)
        # A square matrix ties rows to columns only by chance, unless the user's squares come in several sizes.
        for group in groups:
            is_square = len({name for name, _ in group.axes}) < len(group.axes) and group.size > 1
            if is_square and len({size_of(other, group.axes[0]) for other in others} - {None, group.size}) == 0:
                rest = [each for each in groups if each is not group]
                groups = rest + self._split(case, group)
        return self._probed(case, groups, others)

    def refusal(self, case: Case, like: Case) -> InputError | None:
        """Why a variant of the user's case `like` cannot be used. It is TooCostly if a smaller one may do."""
        if case.elements > MOST_ELEMENTS:
            return TooCostly("it has too many elements")
        outcome = self._outcome(case, MOST_WORK)
        if isinstance(outcome, InputError):
            return outcome
        if outcome.elements > MOST_ELEMENTS or outcome.macs > MOST_MACS:
            return TooCostly("it is too much work")
        usual = self._outcome(like, MOST_WORK) if like.elements <= MOST_ELEMENTS else None
        if not isinstance(usual, _Outcome):
            return None
        if usual.is_finite and not outcome.is_finite:
            return InputError("the reference gives NaN or infinity")
        # Slicing the first k of fewer than k values raises nothing, yet no operator has to take it.
        kept = {value for name in like.inputs if (value := whole_attribute(like, name)) == whole_attribute(case, name)}
        kept -= {None, 1, *(size for tensor in like.tensors().values() for size in tensor.shape)}
        for before, after in zip(usual.shapes, outcome.shapes, strict=False):
            if any(size in kept and size not in after for size in before):
                return InputError("an attribute no longer fits")
        return None

    def _outcome(self, case: Case, budget: int) -> _Outcome | InputError:
        key = case.model_dump_json(include={"inputs"}), budget
        if key not in self._outcomes:
            try:
                self._outcomes[key] = _summary(self.trial(case, budget))
            except InputError as error:
                self._outcomes[key] = type(error)(error.cause)
        return self._outcomes[key]

    def _may_accept(self, case: Case) -> bool:
        """A reference that rejects a shape does so early. Every case that is used gets a whole run later."""
        return case.elements > 4 * MOST_ELEMENTS or isinstance(self._outcome(case, _PROBED_WORK), _Outcome | TooCostly)

    def _probed(self, case: Case, groups: list[Group], others: Sequence[Case]) -> Layout:
        mirrors, doubtful = find_mirrors(case, others)
        groups = [group if set(doubtful).isdisjoint(group.axes) else group.pinned() for group in groups]
        free = [group for group in limited(groups, case, others, self.rules) if group.is_free]
        volumes = {name: math.prod(tensor.shape) for name, tensor in case.tensors().items()}
        order = {name: number for number, name in enumerate(volumes)}
        free.sort(key=lambda group: min((-volumes[name], order[name], -at) for name, at in group.axes))
        knobs: list[Knob] = []
        # Each knob that is found shrinks the case on which the next is tried. Outer axes are the likeliest to be free.
        held: dict[Axis, int] = {}
        waiting = sorted(free, key=lambda group: min((at, -volumes[name]) for name, at in group.axes))
        while waiting:
            group = waiting.pop(0)
            related = [each for each in waiting if _is_ratio(each.size, group.size)]
            companies = [[], *([each] for each in related[:4]), *([related] if len(related) > 1 else [])]
            tries = (
                Knob(tuple(sorted([group, *company], key=lambda each: each.size)), step)
                for step in _STEPS
                for company in companies
            )
            for knob in tries:
                size = 3 * knob.step if knob.size > 3 * knob.step else (knob.size // knob.step + 1 | 1) * knob.step
                moved = knob.at(size)
                if moved.get(knob.axes[0], knob.size) == knob.size:
                    moved = knob.at(1 if size > knob.size else knob.size + knob.step)
                if moved.get(knob.axes[0], knob.size) == knob.size:
                    continue
                tried = resized(case, held | moved, mirrors)
                if self._may_accept(tried):
                    knobs.append(knob)
                    held |= moved if tried.elements < case.elements > _PROBED_ELEMENTS else {}
                    waiting = [each for each in waiting if each not in knob.groups]
                    break
        knobs.sort(key=lambda knob: min(free.index(group) for group in knob.groups))
        return Layout(case, knobs, mirrors)

    def _split(self, case: Case, group: Group) -> list[Group]:
        """The smallest sets of a group's axes that the reference lets move alone."""
        axes, parts = list(group.axes), []
        small = group.size if case.elements <= _PROBED_ELEMENTS else min(group.size, 32)
        for count in range(1, len(group.axes) if len(group.axes) <= 8 else 0):
            for part in combinations(group.axes, count):
                is_left = set(part) < set(axes)
                moved = resized(case, dict.fromkeys(group.axes, small) | dict.fromkeys(part, small + 16), {})
                if (
                    is_left
                    and moved.elements <= MOST_ELEMENTS
                    and isinstance(self._outcome(moved, MOST_WORK), _Outcome)
                ):
                    parts.append(replace(group, axes=part))
                    axes = [axis for axis in axes if axis not in part]
        return [*parts, replace(group, axes=tuple(axes))]


def _is_ratio(size: int, other: int) -> bool:
    low, high = sorted((size, other))
    return low > 1 and high % low == 0 and high // low <= 8


def _summary(evaluation: Evaluation) -> _Outcome:
    golden, inputs = evaluation.golden, evaluation.feed.floats()
    results = list(golden.values.values())
    narrowest = min((values.dtype for values in inputs), key=lambda dtype: dtype.name, default=numpy_dtype("float32"))
    floats = [values for values in results if is_float(values.dtype.name)]
    with np.errstate(all="ignore"):
        is_finite = all(np.isfinite(values.astype(narrowest).astype(np.float32)).all() for values in floats)
    shapes = [values.shape for values in results]
    return _Outcome(shapes, is_finite, sum(values.size for values in results), golden.notes.get("macs", 0))


def smaller_cases(resizer: Resizer, case: Case) -> Iterator[Case]:
    like = next((each for each in resizer.cases if each.name == case.name), None) or _origin(resizer.cases, case)
    if like is None:
        return
    layout = resizer.layout(like)
    now = {knob: size_of(case, knob.axes[0]) or 0 for knob in layout.knobs}
    outer = layout.knobs[1:]
    changes = [dict.fromkeys(now, 1), dict.fromkeys(outer, 1), dict.fromkeys(outer, 2)]
    # What is left past the last whole block or tile is what a tail's fault needs.
    cuts: tuple[Callable[[int], int], ...] = (
        lambda size: 1,
        lambda size: (size - 1) % 64 + 1,
        lambda size: (size + 7) // 8,
        lambda size: (size + 1) // 2,
    )
    changes += [{knob: cut(now[knob])} for cut in cuts for knob in sorted(now, key=lambda knob: -now[knob])]
    seen = [case.inputs]
    for change in changes:
        inputs = layout.at(now | {knob: min(size, now[knob]) for knob, size in change.items()}).inputs
        variant = case.model_copy(update={"inputs": inputs, "stands_for": None, "cut_from": None})
        if inputs not in seen and variant.elements < case.elements:
            seen.append(inputs)
            if resizer.refusal(variant, like) is None:
                yield variant


def _origin(cases: Sequence[Case], added: Case) -> Case | None:
    """The user's case that an added one was made from. It keeps that case's place."""

    def form(case: Case) -> object:
        return [(name, tensor.dtype, len(tensor.shape)) for name, tensor in case.tensors().items()]

    def likeness(case: Case) -> tuple[bool, int]:
        same = sum(case.inputs.get(name) == given for name, given in added.inputs.items())
        return (case.file, case.line) == (added.file, added.line), same

    return max((case for case in cases if form(case) == form(added)), key=likeness, default=None)
