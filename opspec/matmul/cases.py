"""The built-in products: a fixed list to practise on, and fresh ones to be judged on."""

import random
from collections.abc import Iterator
from functools import cache
from itertools import cycle, product
from typing import Literal

from opspec.cases import AttributeInput, Case, Input, TensorInput
from opspec.matmul.contract import BIAS_DTYPES, RESULT_DTYPES
from opspec.matmul.geometry import MAX_ND_STRIDE, Geometry
from opspec.sketch import as_given

Data = Literal["plain", "positive", "infinite", "nan", "overflow"]
Span = tuple[int, int]

FP16, BF16, INT8 = RESULT_DTYPES
FP32, INT32 = "float32", "int32"
_SHORT = {FP16: "fp16", BF16: "bf16", INT8: "int8"}
# A letter for each operand, as in BLAS: n is as it is, and t is transposed.
FORMS = ("nn", "nt", "tn", "tt")

# Purpose, dtype, form, M, N, K, the bias's dtype, data.
_PRACTICE: tuple[tuple[str, str, str, int, int, int, str | None, Data], ...] = (
    ("aligned", FP16, "nn", 256, 256, 256, None, "plain"),
    ("tail", FP16, "nn", 17, 33, 15, FP16, "plain"),
    ("tail", FP16, "nt", 130, 75, 1100, FP32, "positive"),
    ("tail", FP16, "tn", 47, 300, 129, None, "plain"),
    ("tail", FP16, "tt", 2, 3, 1, FP16, "plain"),
    ("tail", BF16, "nn", 257, 31, 530, FP32, "plain"),
    ("tail", BF16, "nt", 5, 700, 333, BF16, "plain"),
    ("tail", BF16, "tn", 333, 9, 70, BF16, "positive"),
    ("tail", BF16, "tt", 100, 113, 2100, None, "plain"),
    ("tail", INT8, "nn", 70, 41, 97, INT32, "plain"),
    ("tail", INT8, "nt", 33, 65, 2500, None, "positive"),
    ("tail", INT8, "tn", 399, 431, 150, INT32, "plain"),
    ("tail", INT8, "tt", 7, 50, 1111, INT32, "plain"),
    ("many-tiles", FP16, "nt", 1790, 2045, 520, None, "plain"),
    ("many-tiles", BF16, "tn", 20, 9000, 90, BF16, "plain"),
    ("long-rows", FP16, "nt", 3, 18, 65600, None, "plain"),
    ("long-rows", INT8, "nn", 5, 65570, 20, INT32, "plain"),
    ("special", FP16, "nn", 40, 50, 9, FP16, "infinite"),
    ("special", BF16, "tt", 35, 20, 11, None, "nan"),
    ("special", FP16, "nt", 30, 40, 7, None, "overflow"),
    ("column", BF16, "nn", 1500, 1, 700, BF16, "plain"),
    ("column", FP16, "tn", 333, 1, 2500, FP32, "positive"),
    ("column", INT8, "nt", 37, 1, 30001, INT32, "positive"),
    ("row", FP16, "nt", 1, 1301, 2200, FP16, "positive"),
    ("row", BF16, "nn", 1, 2000, 900, FP32, "plain"),
    ("row", INT8, "tn", 1, 777, 130, INT32, "plain"),
    ("row", FP16, "nn", 1, 150001, 3, FP16, "plain"),
    ("dot", BF16, "tt", 1, 1, 200003, None, "positive"),
    ("special-row", FP16, "nt", 1, 90, 13, None, "infinite"),
    ("special-column", FP16, "tn", 70, 1, 30, None, "overflow"),
    ("no-depth", BF16, "nn", 5, 70, 0, FP32, "plain"),
    ("no-rows", FP16, "nn", 0, 8, 8, None, "plain"),
)
# The GEMVs are one decoding step's projections in a model of width 5,120.
_TIMED = (
    ("square", FP16, "nn", 4096, 4096, 4096),
    ("square", FP16, "nn", 8192, 8192, 8192),
    ("square", FP16, "nt", 8192, 8192, 8192),
    ("square", INT8, "nt", 4096, 4096, 4096),
    ("few-rows", BF16, "nt", 64, 5120, 17408),
    ("mlp-down", BF16, "nn", 5120, 1, 17408),
    ("gdn-out", BF16, "nn", 5120, 1, 6144),
    ("attention-out", BF16, "nn", 5120, 1, 5120),
    ("lm-head", BF16, "nn", 248320, 1, 5120),
    ("row", BF16, "nn", 1, 5120, 17408),
)


@cache
def timed_cases() -> tuple[Case, ...]:
    return tuple(as_given(make_case(*row)) for row in _TIMED)


@cache
def practice_cases() -> tuple[Case, ...]:
    return tuple(make_case(*row) for row in _PRACTICE)


def final_cases(seed: int) -> tuple[Case, ...]:
    return tuple(make_case(*row) for row in _final_rows(random.Random(seed)))


def _final_rows(chance: random.Random) -> Iterator[tuple[str, str, str, int, int, int, str | None, Data]]:
    # Each list is gone through in a new order, so that every choice comes up whatever the seed.
    dtypes, forms = cycle(chance.sample(list(RESULT_DTYPES), 3)), cycle(chance.sample(FORMS, 4))
    biases = {dtype: cycle(chance.sample([None, *kinds], len(kinds) + 1)) for dtype, kinds in BIAS_DTYPES.items()}
    one, small, medium, deep = (1, 1), (2, 40), (41, 450), (1030, 2600)
    beyond = (MAX_ND_STRIDE + 1, MAX_ND_STRIDE + 500)
    spans = [(small, small, small), (medium, medium, medium), (small, medium, deep), (medium, small, medium)]
    tails = zip(product(RESULT_DTYPES, FORMS), chance.sample(spans * 3, 12), strict=True)
    plans: list[tuple[str, str, str, tuple[Span, Span, Span]]] = [("tail", *kind, sizes) for kind, sizes in tails]
    plans += [
        ("many-tiles", next(dtypes), next(forms), ((1700, 1790), (1950, 2040), (260, 400))),
        ("many-tiles", next(dtypes), next(forms), (small, (8500, 9500), (40, 100))),
        ("long-rows", next(dtypes), "nt", ((2, 9), (2, 20), beyond)),
        ("long-rows", next(dtypes), "tn", (beyond, (2, 9), (2, 20))),
        ("row", next(dtypes), "nt", (one, (1300, 2000), medium)),
        ("row", next(dtypes), "tt", (one, small, (20000, 30000))),
        ("row", next(dtypes), "nn", (one, (500, 1000), deep)),
        ("row", next(dtypes), "tn", (one, (140000, 160000), (2, 5))),
        ("column", next(dtypes), "nn", (medium, one, (2100, 4500))),
        ("column", next(dtypes), "tt", ((1300, 2000), one, medium)),
        ("dot", next(dtypes), next(forms), (one, one, (100000, 200000))),
        ("no-depth", next(dtypes), next(forms), (small, medium, (0, 0))),
        ("special", chance.choice((FP16, BF16)), next(forms), (small, medium, (3, 12))),
        ("special-row", chance.choice((FP16, BF16)), next(forms), (one, medium, (3, 12))),
    ]
    for label, dtype, form, sizes in plans:
        m, n, k = (chance.randint(*span) for span in sizes)
        # Cancellation would leave the error of a single sum to chance.
        data: Data = "positive" if label == "dot" else chance.choice(("plain", "positive"))
        yield label, dtype, form, m, n, k, next(biases[dtype]), "infinite" if "special" in label else data


def make_case(
    label: str, dtype: str, form: str, m: int, n: int, k: int, bias: str | None = None, data: Data = "plain"
) -> Case:
    sizes = Geometry(m, n, k, form[0] == "t", form[1] == "t")
    # Positive terms never cancel, so a sum that is kept in too few bits drifts. For int8 it passes 2^24, as a float's.
    positive = ((64, 127) if k < 1 << 17 else (0, 100)) if dtype == INT8 else (0, 1)
    span = {"positive": positive, "overflow": (-250, 250)}.get(data)
    special: Literal["inf", "nan"] | None = "inf" if data == "infinite" else "nan" if data == "nan" else None
    inputs: dict[str, Input | None] = {
        "a": TensorInput(dtype=dtype, shape=sizes.shapes["a"], range=span, special=None if m == 1 else special),
        "b": TensorInput(dtype=dtype, shape=sizes.shapes["b"], range=span, special=special),
        "transpose_a": AttributeInput(value=sizes.transpose_a),
        "transpose_b": AttributeInput(value=sizes.transpose_b),
    }
    if bias:
        inputs["bias"] = TensorInput(dtype=bias, shape=(n,))
    return Case(name=f"{label}-{_SHORT[dtype]}-{form}-{m}x{n}x{k}", inputs=inputs)
