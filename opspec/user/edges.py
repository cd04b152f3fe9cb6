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
_MOST_BASES = 6
_SHORT_NAMES = {"float16": "fp16", "bfloat16": "bf16", "float32": "fp32", "float64": "fp64"}

Plan = tuple[str, int, int]
"""A label, a number of rows, and their length."""


def edge_cases(resizer: Resizer, seed: int) -> tuple[Case, ...]:
    chance = random.Random(seed)
    layouts = [layout for base in _bases(resizer.cases) if (layout := resizer.layout(base)).knobs]
    if not layouts:
        return ()
    dealt = cycle(chance.sample(layouts, len(layouts)))
    # Whether a tail is handled depends on the dtype's width, so each gets one.
    work = [
        (("tail", chance.choice((3, 5, 7)), 32 * chance.randint(1, 3) + chance.choice((1, 3, 7))), each)
        for each in layouts
    ]
    work = [(plan, next(dealt)) for plan in _plans(chance)] + work[:4]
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


def _plans(chance: random.Random) -> list[Plan]:
    def odd(low: int, high: int) -> int:
        return chance.randint(low, high) | 1

    width = 512 * chance.randint(1, 3) + odd(1, 30)
    return [
        ("one-element", 1, 1),
        ("tail", odd(16, 30), chance.choice((7, 13, 15))),
        ("tail", chance.choice((33, 49, 65)), chance.choice((127, 129, 255, 257))),
        ("tile-edge", chance.choice((2, 3)), chance.choice((2048, 4096, 8192)) + 1),
        ("tile-edge", chance.choice((127, 129, 257)), chance.choice((16, 32, 64))),
        ("tile-edge", 1, chance.choice((1024, 2048, 4096)) - 1),
        ("few-rows", chance.choice((3, 5, 7)), 0),
        ("two-short-rows", 2, chance.choice((96, 192))),
        ("short-rows", odd(66, 200), chance.choice((1, 2, 3))),
        ("empty", 0, 0),
        ("large", _LARGE // width + odd(1, 60), width),
        ("long-row", 1, _LONG_ROW + odd(1, 4000)),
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
    for sizes in _attempts(layout.knobs, plan):
        for _ in range(8):
            case = layout.at(sizes)
            refusal = resizer.refusal(case, layout.case)
            if refusal is None:
                return case
            if not isinstance(refusal, TooCostly):
                break
            largest = max(sizes, key=sizes.__getitem__)
            sizes = sizes | {largest: sizes[largest] // 2 | 1}
    return None


def _attempts(knobs: Sequence[Knob], plan: Plan) -> Iterator[dict[Knob, int]]:
    """The plan's sizes, then with the inner one as the user gave it, then with the others so."""
    label, rows, length = plan
    inner, *outer = knobs
    is_row = any(at == -1 for _, at in inner.axes)
    if not outer and is_row and all(at == -1 for _, at in inner.axes):
        yield {inner: rows * (length or 64) if label != "few-rows" else rows}
        return
    if not is_row or not outer:
        # The rows' length is fixed, or the rows are as many as they are long.
        outer = list(knobs)
        rows = max(rows, length) if label in ("long-row", "tile-edge") else rows
    # One outer axis takes the rows. The others are small, unless they are rows' lengths of other tensors.
    main = max(outer, key=lambda knob: (not any(at == -1 for _, at in knob.axes), knob.size))
    sizes = {}
    for number, knob in enumerate(outer):
        is_length = any(at == -1 for _, at in knob.axes)
        sizes[knob] = min(length or knob.size, 130) + 2 * number if is_length else min(max(rows, 1), 2 + number % 2)
    if label == "one-element":
        sizes = dict.fromkeys(outer, 1)
    elif label == "large" and len(outer) > 1:
        rows = max(rows // math.prod(size for knob, size in sizes.items() if knob is not main and size < 4), 1) | 1
    sizes[main] = rows
    if inner not in sizes and length:
        yield sizes | {inner: length}
    if label != "long-row" or inner in sizes:
        yield sizes
        yield {main: rows}
    if inner not in sizes and length:
        yield {inner: length}
