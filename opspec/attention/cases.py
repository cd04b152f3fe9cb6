"""The built-in attention cases: a fixed list to practise on, and fresh ones to be judged on."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import product
from typing import Literal, TypeVar

from opspec.attention.contract import DTYPES, admit
from opspec.attention.geometry import BOTTOM_RIGHT, HEAD_SIZES, LAYOUTS, MASK_SHAPE, NO_MASK, TOP_LEFT, Geometry
from opspec.cases import AttributeInput, Case, Input, TensorInput

T = TypeVar("T")
Data = Literal["normal", "uniform", "negative", "unscaled"]
Span = tuple[int, int]

FP16, BF16 = DTYPES

# The ranges of query, key and value. "negative" puts every score well below zero, where a padded key of zeros or a
# maximum that starts at zero takes over the row. "unscaled" keeps scale 1.0, so exp overflows unless it is shifted.
_RANGES: dict[Data, tuple[Span | None, Span | None, Span | None]] = {
    "normal": (None, None, None),
    "uniform": ((-2, 2), (-2, 2), (-1, 3)),
    "negative": ((0, 2), (-2, 0), None),
    "unscaled": ((-3, 3), (-3, 3), None),
}

# Geometry(layout, batch, heads, key heads, queries, keys, head size, mode)
_PRACTICE: tuple[tuple[str, str, Data, Geometry], ...] = (
    ("one-tile", FP16, "normal", Geometry("BNSD", 1, 1, 1, 128, 128, 128, NO_MASK)),
    ("aligned", BF16, "normal", Geometry("BSND", 2, 2, 2, 256, 384, 64, NO_MASK)),
    ("aligned", FP16, "uniform", Geometry("BSH", 1, 4, 2, 384, 384, 128, TOP_LEFT)),
    ("one-token", FP16, "negative", Geometry("BNSD", 1, 1, 1, 1, 1, 64, NO_MASK)),
    ("one-query", FP16, "normal", Geometry("BSH", 2, 8, 2, 1, 777, 128, NO_MASK)),
    ("one-query", BF16, "uniform", Geometry("SBH", 3, 8, 1, 1, 1025, 64, BOTTOM_RIGHT)),
    ("one-query", BF16, "negative", Geometry("BSND", 2, 4, 4, 1, 200, 128, TOP_LEFT)),
    ("one-key", BF16, "negative", Geometry("BSH", 2, 2, 1, 130, 1, 128, NO_MASK)),
    ("one-key", FP16, "negative", Geometry("SBH", 2, 2, 2, 70, 1, 64, BOTTOM_RIGHT)),
    ("tail", FP16, "negative", Geometry("BSND", 2, 4, 2, 15, 17, 64, NO_MASK)),
    ("tail", BF16, "normal", Geometry("BNSD", 2, 3, 3, 17, 15, 128, TOP_LEFT)),
    ("tail", FP16, "uniform", Geometry("SBH", 2, 4, 1, 31, 33, 128, BOTTOM_RIGHT)),
    ("tail", BF16, "negative", Geometry("BSH", 3, 2, 2, 33, 31, 64, NO_MASK)),
    ("tail", FP16, "normal", Geometry("BNSD", 1, 6, 2, 63, 65, 64, TOP_LEFT)),
    ("tail", BF16, "uniform", Geometry("BSND", 2, 2, 1, 65, 63, 128, NO_MASK)),
    ("tail", FP16, "negative", Geometry("BSH", 1, 3, 3, 127, 129, 128, NO_MASK)),
    ("tail", BF16, "normal", Geometry("SBH", 2, 2, 2, 129, 127, 64, BOTTOM_RIGHT)),
    ("tail", FP16, "normal", Geometry("BSND", 1, 2, 2, 257, 257, 64, BOTTOM_RIGHT)),
    ("masked-rows", FP16, "normal", Geometry("BSH", 2, 2, 1, 150, 100, 64, BOTTOM_RIGHT)),
    ("masked-tiles", BF16, "normal", Geometry("BNSD", 2, 2, 2, 500, 190, 128, BOTTOM_RIGHT)),
    ("more-queries", BF16, "uniform", Geometry("SBH", 2, 2, 1, 400, 150, 128, TOP_LEFT)),
    ("more-keys", FP16, "negative", Geometry("BNSD", 1, 4, 2, 200, 590, 128, BOTTOM_RIGHT)),
    ("more-keys", BF16, "normal", Geometry("BSH", 1, 2, 2, 140, 520, 64, TOP_LEFT)),
    ("unscaled", FP16, "unscaled", Geometry("SBH", 2, 2, 2, 100, 300, 64, NO_MASK)),
    ("unscaled", BF16, "unscaled", Geometry("BSND", 1, 4, 1, 260, 260, 128, TOP_LEFT)),
    ("past-mask", FP16, "normal", Geometry("BNSD", 1, 1, 1, 2200, 2300, 64, BOTTOM_RIGHT)),
    ("many-tiles", FP16, "normal", Geometry("BNSD", 3, 12, 4, 300, 330, 128, NO_MASK)),
    ("many-tiles", BF16, "normal", Geometry("BSH", 2, 14, 2, 450, 450, 64, TOP_LEFT)),
)


@cache
def practice_cases() -> tuple[Case, ...]:
    return tuple(_case(*row) for row in _PRACTICE)


def final_cases(seed: int) -> tuple[Case, ...]:
    chance = random.Random(seed)
    # Dealt like cards, so that every pairing comes up whatever the seed.
    formats = _dealt(chance, list(product(DTYPES, HEAD_SIZES, LAYOUTS)))
    head_counts = _dealt(chance, [(2, 2), (3, 3), (4, 2), (6, 2), (3, 1), (4, 1)])
    ordinary: Iterator[Data] = _dealt(chance, ("normal", "uniform", "negative"))
    modes = _dealt(chance, (NO_MASK, TOP_LEFT, BOTTOM_RIGHT))
    taken = {case.name for case in practice_cases()}
    cases: list[Case] = []

    def add(label: str, queries: Span, keys: Span, mode: int, data: Data | None = None, tiles: int = 0) -> None:
        dtype, head_size, layout = next(formats)
        heads, key_heads = next(head_counts)
        data = data or next(ordinary)
        while True:
            lengths = chance.randint(*queries), chance.randint(*keys)
            least_batch = -(-tiles // (heads * -(-lengths[0] // 128)))
            batch = least_batch or (1 if lengths[0] > 1000 else chance.randint(1, 3))
            case = _case(label, dtype, data, Geometry(layout, batch, heads, key_heads, *lengths, head_size, mode))
            if case.name not in taken:
                break
            dtype, head_size, layout = next(formats)
        taken.add(case.name)
        cases.append(case)

    for mode in (NO_MASK, BOTTOM_RIGHT):
        # A few rows give too few errors for their RMS to be steady, so these cases get many heads.
        add("one-query", (1, 1), (130, 1500), mode, tiles=16)
    add("one-query", (1, 1), (2, 300), TOP_LEFT, "negative", tiles=8)
    add("few-queries", (2, 14), (2, 400), next(modes), tiles=12)
    for mode in (NO_MASK, BOTTOM_RIGHT):
        add("one-key", (2, 200), (1, 1), mode, "negative")
    for edge in (16, 32, 64, 128):
        below, above = (edge - 3, edge - 1), (edge + 1, edge + 3)
        add("tail", below, above, next(modes))
        add("tail", above, below, next(modes))
    for _ in range(2):
        queries, keys = (128 * chance.randint(1, 4) for _ in range(2))
        add("whole-tiles", (queries, queries), (keys, keys), next(modes))
    for mode in (TOP_LEFT, BOTTOM_RIGHT):
        length = chance.randint(130, 500)
        add("square", (length, length), (length, length), mode)
        add("more-keys", (20, 250), (300, 700), mode)
    add("more-queries", (260, 500), (20, 250), TOP_LEFT)
    add("masked-rows", (140, 200), (80, 139), BOTTOM_RIGHT)
    add("masked-tiles", (460, 600), (130, 200), BOTTOM_RIGHT)
    for mode in (NO_MASK, chance.choice((TOP_LEFT, BOTTOM_RIGHT))):
        add("unscaled", (100, 300), (200, 400), mode, "unscaled")
    add("past-mask", (130, 300), (2200, 2600), BOTTOM_RIGHT)
    add("many-tiles", (260, 380), (260, 380), NO_MASK, tiles=101)
    add("many-tiles", (390, 510), (300, 510), chance.choice((TOP_LEFT, BOTTOM_RIGHT)), tiles=101)
    return tuple(cases)


def smaller(case: Case) -> Iterator[Case]:
    bound, sizes = admit(case)
    if any(bound.tensors[name].file for name in ("query", "key", "value")):
        return
    one_head = replace(sizes, batch=1, heads=1, key_heads=1)
    variants = [replace(one_head, queries=1, keys=1), one_head, replace(sizes, batch=1)]
    variants.append(replace(sizes, heads=sizes.heads // sizes.key_heads, key_heads=1))
    # What is left past the last whole tile is what a tail's fault needs.
    for cut in (lambda size: 1, lambda size: (size - 1) % 128 + 1, lambda size: (size + 1) // 2):
        variants += [replace(sizes, queries=cut(sizes.queries)), replace(sizes, keys=cut(sizes.keys))]
    for variant in dict.fromkeys(variant for variant in variants if variant != sizes):
        shapes = {"query": variant.query_shape, "key": variant.key_shape, "value": variant.key_shape}
        tensors = {name: bound.tensors[name].model_copy(update={"shape": shape}) for name, shape in shapes.items()}
        inputs = case.inputs | tensors | {"head_num": AttributeInput(value=variant.heads)}
        yield case.model_copy(update={"inputs": inputs})


def _dealt(chance: random.Random, cards: Sequence[T]) -> Iterator[T]:
    while True:
        yield from chance.sample(cards, len(cards))


def _case(label: str, dtype: str, data: Data, sizes: Geometry) -> Case:
    query_range, key_range, value_range = _RANGES[data]
    inputs: dict[str, Input | None] = {
        "query": TensorInput(dtype=dtype, shape=sizes.query_shape, range=query_range),
        "key": TensorInput(dtype=dtype, shape=sizes.key_shape, range=key_range),
        "value": TensorInput(dtype=dtype, shape=sizes.key_shape, range=value_range),
        "head_num": AttributeInput(value=sizes.heads),
        "input_layout": AttributeInput(value=sizes.layout),
        "scale": AttributeInput(value=1.0 if data == "unscaled" else sizes.head_size**-0.5),
        "sparse_mode": AttributeInput(value=sizes.mode),
    }
    words = [label, "fp16" if dtype == FP16 else "bf16", sizes.layout.lower()]
    words.append(f"{sizes.queries}x{sizes.keys}x{sizes.head_size}")
    if sizes.mode != NO_MASK:
        inputs["atten_mask"] = TensorInput(dtype="bool", shape=MASK_SHAPE)
        words.append(f"mode{sizes.mode}")
    return Case(name="-".join(words), inputs=inputs)
