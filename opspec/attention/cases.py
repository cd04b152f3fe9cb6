"""The built-in attention cases: a fixed list to practise on, and fresh ones to be judged on."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import Any, Literal, TypeVar

from opspec.attention.contract import DTYPES
from opspec.attention.dropout import drop_mask_bytes
from opspec.attention.geometry import (
    ALL_MASK,
    BAND,
    BOTTOM_RIGHT,
    COMPRESSED_PREFIX,
    DEFAULT_MASK,
    LAYOUTS,
    NO_MASK,
    PREFIX,
    TOP_LEFT,
    Geometry,
)
from opspec.attention.masks import mask_shapes
from opspec.attention.pse import pse_shapes
from opspec.cases import AttributeInput, Case, Input, TensorInput
from opspec.sketch import as_given

T = TypeVar("T")
Data = Literal["normal", "uniform", "negative", "unscaled"]
Span = tuple[int, int]

FP16, BF16 = DTYPES
_BATCHED = tuple(layout for layout in LAYOUTS if layout != "TND")

# The ranges of query, key and value. "negative" puts every score well below zero, where a padded key of zeros or a
# maximum that starts at zero takes over the row. "unscaled" keeps scale 1.0, so exp overflows unless it is shifted.
_RANGES: dict[Data, tuple[Span | None, Span | None, Span | None]] = {
    "normal": (None, None, None),
    "uniform": ((-2, 2), (-2, 2), (-1, 3)),
    "negative": ((0, 2), (-2, 0), None),
    "unscaled": ((-3, 3), (-3, 3), None),
}


@dataclass(frozen=True)
class Extras:
    """`mask` and `pse` name shapes. A `coin` mask hides half the keys, and so some whole rows of a narrow band."""

    mask: str | None = None
    pse: str | None = None
    keep_prob: float = 1.0
    coin: bool = False


def packed(lengths: Sequence[Span], heads: int, key_heads: int, head_size: int, mode: int, **others: Any) -> Geometry:
    """A TND geometry, from each sequence's queries and keys."""
    queries, keys = map(sum, zip(*lengths, strict=True))
    return Geometry(
        "TND", len(lengths), heads, key_heads, queries, keys, head_size, mode, lengths=(*lengths,), **others
    )


# Geometry(layout, batch, heads, key heads, queries, keys, head size, mode, value head size if it is smaller)
_PRACTICE: tuple[tuple[str, str, Data, Geometry], ...] = (
    ("one-tile", FP16, "normal", Geometry("BNSD", 1, 1, 1, 128, 128, 128, NO_MASK)),
    ("aligned", BF16, "normal", Geometry("BSND", 2, 2, 2, 256, 384, 64, NO_MASK)),
    ("aligned", FP16, "uniform", Geometry("BSH", 1, 4, 2, 384, 384, 128, TOP_LEFT)),
    ("one-token", FP16, "negative", Geometry("BNSD", 1, 1, 1, 1, 1, 64, NO_MASK)),
    ("one-query", FP16, "normal", Geometry("BSH", 2, 8, 2, 1, 777, 128, NO_MASK)),
    ("one-query", BF16, "uniform", Geometry("SBH", 3, 8, 1, 1, 1025, 64, BOTTOM_RIGHT)),
    ("one-query", BF16, "negative", Geometry("BSND", 2, 4, 4, 1, 200, 128, TOP_LEFT)),
    ("one-key", BF16, "negative", Geometry("BSH", 2, 2, 1, 130, 1, 128, NO_MASK)),
    ("tail", FP16, "negative", Geometry("BSND", 2, 4, 2, 15, 17, 64, NO_MASK)),
    ("tail", BF16, "normal", Geometry("BNSD", 2, 3, 3, 17, 15, 128, TOP_LEFT)),
    ("tail", FP16, "uniform", Geometry("SBH", 2, 4, 1, 31, 33, 128, BOTTOM_RIGHT)),
    ("tail", BF16, "negative", Geometry("BSH", 3, 2, 2, 33, 31, 64, NO_MASK)),
    ("tail", FP16, "normal", Geometry("BNSD", 1, 6, 2, 63, 65, 64, TOP_LEFT)),
    ("tail", BF16, "uniform", Geometry("BSND", 2, 2, 1, 65, 63, 128, NO_MASK)),
    ("tail", FP16, "negative", Geometry("BSH", 1, 3, 3, 127, 129, 128, NO_MASK)),
    ("tail", BF16, "normal", Geometry("SBH", 2, 2, 2, 129, 127, 64, BOTTOM_RIGHT)),
    ("masked-tiles", BF16, "normal", Geometry("BNSD", 2, 2, 2, 500, 190, 128, BOTTOM_RIGHT)),
    ("more-queries", BF16, "uniform", Geometry("SBH", 2, 2, 1, 400, 150, 128, TOP_LEFT)),
    ("more-keys", FP16, "negative", Geometry("BNSD", 1, 4, 2, 200, 590, 128, BOTTOM_RIGHT)),
    ("unscaled", FP16, "unscaled", Geometry("SBH", 2, 2, 2, 100, 300, 64, NO_MASK)),
    ("unscaled", BF16, "unscaled", Geometry("BSND", 1, 4, 1, 260, 260, 128, TOP_LEFT)),
    ("past-mask", FP16, "normal", Geometry("BNSD", 1, 1, 1, 2200, 2300, 64, BOTTOM_RIGHT)),
    ("many-tiles", FP16, "normal", Geometry("BNSD", 3, 12, 4, 300, 330, 128, NO_MASK)),
    ("many-tiles", BF16, "normal", Geometry("BSH", 2, 14, 2, 450, 450, 64, TOP_LEFT)),
)
# Other head sizes come only with further inputs, so that a kernel or a reference that lacks those is spared both.
_PRACTICE_WITH_EXTRAS: tuple[tuple[str, str, Geometry, Extras], ...] = (
    ("explicit", FP16, Geometry("BSH", 2, 4, 2, 150, 203, 80, ALL_MASK), Extras("B1SS", "BNSS")),
    ("explicit", BF16, Geometry("BSND", 2, 2, 1, 270, 300, 128, DEFAULT_MASK, band=(150, -3)), Extras("SS")),
    ("masked-rows", FP16, Geometry("SBH", 2, 2, 2, 140, 130, 7, DEFAULT_MASK, band=(1, 1)), Extras("BNSS", coin=True)),
    ("dropout", BF16, Geometry("BNSD", 2, 3, 1, 133, 197, 64, ALL_MASK), Extras("11SS", "BN1S", 0.8)),
    ("band", BF16, Geometry("BNSD", 1, 2, 1, 300, 500, 256, BAND, band=(130, 20)), Extras()),
    ("prefix", FP16, Geometry("BSND", 2, 2, 2, 200, 260, 129, PREFIX, 17, prefix=(61, 230)), Extras("B1SS", "1NSS")),
    ("prefix", BF16, Geometry("BSH", 3, 2, 1, 290, 200, 192, COMPRESSED_PREFIX, 128, prefix=(0, 70, 199)), Extras()),
    ("compressed-pse", FP16, Geometry("BNSD", 1, 1, 1, 1100, 1100, 32, TOP_LEFT), Extras(pse="1NHS")),
    ("split-keys", FP16, Geometry("BSND", 1, 4, 2, 37, 2001, 72, ALL_MASK, 41), Extras("BNSS", "BNSS", 0.9)),
    ("empty", BF16, packed([(130, 171), (0, 9), (1, 300), (20, 0), (77, 77)], 4, 2, 128, BOTTOM_RIGHT), Extras()),
    ("packed", FP16, packed([(70, 93), (141, 150), (5, 3)], 3, 1, 50, ALL_MASK), Extras("SS", "pairs", 0.7)),
    (
        "packed",
        FP16,
        packed([(150, 160), (33, 20)], 2, 2, 1, COMPRESSED_PREFIX, prefix=(90, 7), statistics_by_token=True),
        Extras(),
    ),
)
_TIMED = (
    ("prefill", FP16, Geometry("BNSD", 1, 16, 16, 2048, 2048, 128, NO_MASK)),
    ("long", BF16, Geometry("BNSD", 1, 1, 1, 131072, 131072, 128, NO_MASK)),
    ("causal", BF16, Geometry("BNSD", 1, 32, 8, 8192, 8192, 128, TOP_LEFT)),
    ("small-heads", FP16, Geometry("BSND", 4, 16, 16, 2048, 2048, 64, NO_MASK)),
    ("decode", BF16, Geometry("BNSD", 32, 32, 8, 1, 4096, 128, NO_MASK)),
)


@cache
def timed_cases() -> tuple[Case, ...]:
    return tuple(as_given(case_of(label, dtype, "normal", sizes)) for label, dtype, sizes in _TIMED)


@cache
def practice_cases() -> tuple[Case, ...]:
    with_extras = (
        case_of(label, dtype, "normal", sizes, extras) for label, dtype, sizes, extras in _PRACTICE_WITH_EXTRAS
    )
    return (*(case_of(*row) for row in _PRACTICE), *with_extras)


def final_cases(seed: int) -> tuple[Case, ...]:
    chance = random.Random(seed)
    return (*_final_plain(chance), *_final_with_extras(chance))


def _final_plain(chance: random.Random) -> list[Case]:
    # Dealt like cards, so that every pairing comes up whatever the seed.
    formats = _dealt(chance, list(product(DTYPES, (64, 128), _BATCHED)))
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
            case = case_of(label, dtype, data, Geometry(layout, batch, heads, key_heads, *lengths, head_size, mode))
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
    add("one-key", (2, 200), (1, 1), chance.choice((NO_MASK, BOTTOM_RIGHT)), "negative")
    for edge in (16, 32, 64, 128):
        below, above = (edge - 3, edge - 1), (edge + 1, edge + 3)
        add("tail", below, above, next(modes))
        add("tail", above, below, next(modes))
    queries, keys = (128 * chance.randint(1, 4) for _ in range(2))
    add("whole-tiles", (queries, queries), (keys, keys), next(modes))
    length = chance.randint(130, 500)
    add("square", (length, length), (length, length), chance.choice((TOP_LEFT, BOTTOM_RIGHT)))
    for mode in (TOP_LEFT, BOTTOM_RIGHT):
        add("more-keys", (20, 250), (300, 700), mode)
    add("more-queries", (260, 500), (20, 250), TOP_LEFT)
    add("masked-tiles", (460, 600), (130, 200), BOTTOM_RIGHT)
    for mode in (NO_MASK, chance.choice((TOP_LEFT, BOTTOM_RIGHT))):
        add("unscaled", (100, 300), (200, 400), mode, "unscaled")
    add("past-mask", (130, 300), (2200, 2600), BOTTOM_RIGHT)
    add("many-tiles", (260, 380), (260, 380), NO_MASK, tiles=101)
    add("many-tiles", (390, 510), (300, 510), chance.choice((TOP_LEFT, BOTTOM_RIGHT)), tiles=101)
    return cases


def _final_with_extras(chance: random.Random) -> Iterator[Case]:
    """Each practice case of this kind again, with other sizes, dtype, layout and shapes of its mask and pse."""
    dtypes, layouts = _dealt(chance, DTYPES), _dealt(chance, _BATCHED)
    head_sizes = _dealt(
        chance, [(1, 15), (17, 63), (64, 64), (65, 127), (128, 128), (129, 192), (193, 255), (256, 256)]
    )
    narrower = _dealt(chance, (False, False, True))

    def longer(length: int, by: int) -> int:
        return length and length + by

    for label, _, like, extras in _PRACTICE_WITH_EXTRAS:
        head_size = chance.randint(*next(head_sizes))
        more_queries, more_keys = chance.randint(1, 40), chance.randint(1, 90)
        if extras.pse == "1NHS":
            more_keys = more_queries
        if like.lengths:
            lengths = [(longer(queries, more_queries), longer(keys, more_keys)) for queries, keys in like.lengths]
            chance.shuffle(lengths)
            sizes = packed(lengths, like.heads, like.key_heads, head_size, like.mode)
            sizes = replace(sizes, statistics_by_token=like.statistics_by_token)
        else:
            sizes = replace(like, layout=next(layouts), queries=like.queries + more_queries, keys=like.keys + more_keys)
        value_size = chance.randint(1, max(head_size - 1, 1)) if next(narrower) else head_size
        sizes = replace(sizes, head_size=head_size, narrower_values=value_size if value_size < head_size else None)
        if like.prefix:
            spans = ((max(each.keys - each.queries, 0), each.keys) for each in sizes.sequences())
            sizes = replace(sizes, prefix=tuple(chance.randint(*span) for span in spans))
        if like.mode == BAND:
            sizes = replace(sizes, band=(chance.randint(30, 200), chance.randint(-20, 60)))
        if extras.mask and not extras.coin:
            extras = replace(extras, mask=chance.choice(list(mask_shapes(sizes))))
        if extras.pse and extras.pse != "1NHS":
            extras = replace(extras, pse=chance.choice([form for form in pse_shapes(sizes) if "H" not in form]))
        yield case_of(label, next(dtypes), chance.choice(("normal", "uniform", "negative")), sizes, extras)


def _dealt(chance: random.Random, cards: Sequence[T]) -> Iterator[T]:
    while True:
        yield from chance.sample(cards, len(cards))


def case_of(label: str, dtype: str, data: Data, sizes: Geometry, extras: Extras | None = None) -> Case:
    extras = extras or Extras()
    query_range, key_range, value_range = _RANGES[data]
    attributes = sizes.attributes() | {"scale": 1.0 if data == "unscaled" else sizes.head_size**-0.5}
    inputs: dict[str, Input | None] = {
        "query": TensorInput(dtype=dtype, shape=sizes.query_shape, range=query_range),
        "key": TensorInput(dtype=dtype, shape=sizes.key_shape, range=key_range),
        "value": TensorInput(dtype=dtype, shape=sizes.value_shape, range=value_range),
    }
    words = [label, "fp16" if dtype == FP16 else "bf16", sizes.layout.lower()]
    words.append(f"{sizes.queries}x{sizes.keys}x{sizes.head_size}")
    if extras.mask or sizes.mode != NO_MASK:
        shape = mask_shapes(sizes)[extras.mask or "compressed"]
        inputs["atten_mask"] = TensorInput(
            dtype="uint8" if extras.coin else "bool", shape=shape, range=(0, 1) if extras.coin else None
        )
        words.append(f"mode{sizes.mode}")
    if extras.pse:
        # As wide as the scores themselves, so that adding it after the scale cannot pass.
        spread = 2 * sizes.head_size**0.5
        inputs["pse"] = TensorInput(dtype=dtype, shape=pse_shapes(sizes)[extras.pse], range=(-spread, spread))
    if extras.keep_prob < 1:
        inputs["drop_mask"] = TensorInput(dtype="uint8", shape=(drop_mask_bytes(sizes),))
        attributes["keep_prob"] = extras.keep_prob
    inputs |= {name: AttributeInput(value=value) for name, value in attributes.items()}
    return Case(name="-".join(words), inputs=inputs)
