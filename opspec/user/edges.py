"""The shapes that break kernels, made from the user's cases."""

import math
import random
from collections.abc import Iterator, Sequence
from itertools import cycle

from opspec.cases import MAX_NAME, Case
from opspec.user.process import TooCostly
from opspec.user.resizing import Knob, Layout, Resizer

# Three tiles of 4,096 elements for each of 64 cores.
_LARGE = 3 * 4096 * 64
# Longer than UB holds in fp32, and than 16 bits count.
_LONG_ROW = 66_000
_MANY_ROWS = 64 * 48
_AS_GIVEN = 0
_MOST_BASES = 6
_SHORT_NAMES = {"float16": "fp16", "bfloat16": "bf16", "float32": "fp32", "float64": "fp64"}

Plan = tuple[str, int, int]
"""A label, a number of rows, and their length, which may be left as the user gave it."""


def edge_cases(resizer: Resizer, seed: int) -> tuple[Case, ...]:
    chance = random.Random(seed)
    layouts = [layout for base in _bases(resizer.cases) if (layout := resizer.layout(base)).knobs]
    if not layouts:
        return ()
    layouts = chance.sample(layouts, len(layouts))
    # Whether a tail is handled depends on the dtype's width, so each gets one.
    tails = _tails(chance)[: max(2, len(layouts))]
    work = [*zip(tails, cycle(layouts)), *zip(_plans(chance), cycle(layouts[::-1]))]
    taken, added = {case.name.casefold() for case in resizer.cases}, []
    seen = [case.inputs for case in resizer.cases]
    for plan, layout in work:
        case = _realised(resizer, layout, plan)
        if case is None or case.inputs in seen:
            continue
        largest = max(case.tensors().values(), key=lambda tensor: (math.prod(tensor.shape), len(tensor.shape)))
        words = (plan[0], _SHORT_NAMES.get(largest.dtype, largest.dtype), "x".join(map(str, largest.shape)))
        name = "-".join(words)[: MAX_NAME - 4].strip("-")
        while name.casefold() in taken:
            name = f"{name[: MAX_NAME - 4]}-{len(taken)}"
        taken.add(name.casefold())
        seen.append(case.inputs)
        is_empty = any(0 in tensor.shape for tensor in case.tensors().values())
        added.append(
            case.model_copy(update={"name": name, "derived": "empty" if is_empty else "edge", "stands_for": None})
        )
    return tuple(added)


def _tails(chance: random.Random) -> list[Plan]:
    return [
        ("tail", chance.choice((33, 49, 65)), chance.choice((127, 129, 255, 257))),
        ("tail", chance.randint(16, 30) | 1, chance.choice((7, 13, 15))),
        *(("tail", chance.choice((3, 5, 7)), 32 * chance.randint(1, 3) + chance.choice((1, 3, 7))) for _ in range(4)),
    ]


def _plans(chance: random.Random) -> list[Plan]:
    """About half keep the rows aligned, or an operator that insists on that would refuse them all."""
    width = 512 * chance.randint(1, 3) + (chance.randint(1, 30) | 1)
    return [
        ("one-element", 1, 1),
        ("one-row", 1, _AS_GIVEN),
        ("few-rows", chance.choice((3, 5, 7)), _AS_GIVEN),
        ("two-short-rows", 2, 192),
        ("short-rows", chance.randint(66, 200) | 1, chance.choice((1, 2, 3))),
        ("tile-edge", chance.choice((2, 3)), chance.choice((2048, 4096, 8192)) + chance.choice((1, 1, -1))),
        ("row-tail", chance.choice((127, 129, 257)), _AS_GIVEN),
        ("whole-tiles", chance.choice((128, 384)), 64 * chance.choice((5, 7, 9))),
        ("empty", 0, _AS_GIVEN),
        ("many-rows", _MANY_ROWS + (chance.randint(1, 60) | 1), _AS_GIVEN),
        ("large", _LARGE // width + chance.randint(1, 60) | 1, width),
        ("long-row", 1, 128 * (_LONG_ROW // 128 + chance.randint(1, 30) | 1)),
    ]


def _bases(cases: Sequence[Case]) -> list[Case]:
    """One case for each set of dtypes, then others that differ in their form. Ordinary data comes first."""

    def merit(case: Case) -> tuple[object, ...]:
        tensors = case.tensors().values()
        sizes = {size for tensor in tensors for size in tensor.shape}
        is_odd = any(
            each.special or 0 in each.shape or (each.range and each.range[0] == each.range[1]) for each in tensors
        )
        has_ones = any(1 in tensor.shape for tensor in tensors)
        return is_odd, sum(bool(tensor.file) for tensor in tensors), has_ones, -min(len(sizes), 2), case.elements

    by_dtypes: dict[object, Case] = {}
    by_form: dict[object, Case] = {}
    for case in sorted((case for case in cases if case.tensors()), key=merit):
        tensors = case.tensors()
        by_dtypes.setdefault(frozenset(tensor.dtype for tensor in tensors.values()), case)
        switches = [
            each.value
            for each in case.inputs.values()
            if each and each.type == "attr" and isinstance(each.value, str | bool)
        ]
        by_form.setdefault((*((name, len(each.shape)) for name, each in tensors.items()), *switches), case)
    others = [case for case in by_form.values() if case not in by_dtypes.values() and not merit(case)[0]]
    return [*by_dtypes.values(), *others[: max(0, 4 - len(by_dtypes))]][:_MOST_BASES]


def _realised(resizer: Resizer, layout: Layout, plan: Plan) -> Case | None:
    for sizes in _attempts(layout, plan):
        for _ in range(8):
            case = layout.at(sizes)
            refusal = resizer.refusal(case, layout.case)
            if refusal is None:
                return case
            if not isinstance(refusal, TooCostly):
                break
            largest = max(sizes, key=sizes.__getitem__)
            half = sizes[largest] // 2
            sizes = sizes | {largest: half | 1 if sizes[largest] % 64 else max(half // 64 * 64, 64)}
    return None


def _attempts(layout: Layout, plan: Plan) -> Iterator[dict[Knob, int]]:
    """The plan's sizes, then with the inner one as the user gave it, then with the others so."""
    label, rows, length = plan
    inner, *outer = layout.knobs
    if not outer and all(at == -1 for _, at in inner.axes):
        yield {inner: rows if label == "few-rows" else rows * (length or 64)}
        return
    if not outer or not inner.is_length:
        # The rows' length is fixed, or the rows are as many as they are long.
        outer = list(layout.knobs)
        rows = max(rows, length) if label in ("long-row", "tile-edge") else rows
    # One outer axis takes the rows. The others are small, unless they are the lengths of other tensors' rows.
    main = max(outer, key=lambda knob: (not knob.is_length, knob.size))
    sizes = {}
    for number, knob in enumerate(each for each in outer if each is not main):
        if label == "one-element":
            sizes[knob] = 1
        elif knob.is_length:
            sizes[knob] = min(length, 130) + 2 * number + 2 if length % 64 else knob.size
        else:
            sizes[knob] = 1 if rows < 3 else 2 + number % 2
    if label in ("large", "many-rows"):
        rows //= math.prod(size for knob, size in sizes.items() if not knob.is_length)
        each_row = layout.at(sizes | {main: 129}).elements - layout.at(sizes | {main: 1}).elements
        rows = min(rows, max(2 * _LARGE * 128 // max(each_row, 1), 193) if length == _AS_GIVEN else rows) | 1
    sizes[main] = rows
    changes_length = inner not in sizes and length != _AS_GIVEN
    if changes_length:
        yield sizes | {inner: length}
    if label != "long-row" or inner in sizes:
        yield sizes
        yield {main: rows}
    if changes_length:
        yield {inner: length}
