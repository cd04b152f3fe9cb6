"""The built-in lookup cases: a fixed list to practise on, and fresh ones to be judged on."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from typing import Literal

from opspec.cases import AttributeInput, Case, Input, TensorInput
from opspec.lookup.contract import DTYPES, ID_DTYPES, admit
from opspec.sketch import as_given

FP16, BF16, FP32 = DTYPES
I32, I64 = ID_DTYPES
_SHORT = {FP16: "fp16", BF16: "bf16", FP32: "fp32"}


@dataclass(frozen=True)
class _Row:
    label: str
    id_dtype: str
    ids: tuple[int, ...]
    dtype: str
    rows: int
    width: int
    start: int
    lands: Literal["both", "inside", "outside", "anywhere"] = "both"
    special: Literal["nan", "inf"] = "nan"


_PRACTICE = (
    _Row("aligned", I64, (4, 32), BF16, 200, 1024, 200),
    _Row("aligned", I32, (300,), FP32, 64, 128, 0, special="inf"),
    _Row("all-hit", I32, (2, 3, 50), FP16, 500, 512, 0, "inside"),
    _Row("all-miss", I64, (90,), BF16, 30, 400, 60, "outside"),
    _Row("all-miss", I32, (700,), FP32, 30, 5, 60, "outside"),
    _Row("scalar", I64, (), FP32, 9, 301, 18, "inside"),
    _Row("scalar-miss", I32, (), FP16, 9, 7, 18, "outside"),
    _Row("no-ids", I64, (3, 0), FP16, 9, 64, 0),
    _Row("no-width", I32, (6,), BF16, 9, 0, 0),
    _Row("no-rows", I32, (40,), FP32, 0, 200, 7),
    _Row("one-row", I64, (2, 1, 2, 1, 3, 1, 5), BF16, 1, 33, 5),
    _Row("one-element", I32, (20001,), FP16, 1000, 1, 1000),
    _Row("one-element", I64, (3001,), FP32, 77, 1, 0),
    _Row("narrow", I64, (7, 601), BF16, 300, 3, 900),
    _Row("narrow", I32, (2501,), FP16, 300, 16, 300, special="inf"),
    _Row("narrow", I64, (1201,), FP32, 300, 31, 0),
    _Row("unaligned", I32, (333,), FP16, 50, 255, 50),
    _Row("unaligned", I64, (1301,), BF16, 50, 257, 100),
    _Row("unaligned", I32, (5, 13), FP32, 20, 1999, 40),
    _Row("far-shard", I64, (200,), FP16, 40, 24, 2**40 + 3),
    _Row("far-shard", I64, (70,), FP32, 40, 160, 2**31 - 20),
    _Row("far-shard", I32, (70,), BF16, 40, 264, 2**32 + 5),
    _Row("few-wide", I64, (3,), BF16, 6, 28672, 6),
    _Row("beyond-ub", I32, (9,), FP32, 4, 70001, 4),
    _Row("many-tiles", I64, (1501,), FP32, 60, 1801, 120),
)
_QUICK_ELEMENTS = 1 << 22
_VOCABULARY = 129280
# The whole table, and one shard of eight.
_TIMED = (
    _Row("whole", I64, (32768,), BF16, _VOCABULARY, 7168, 0, "anywhere"),
    _Row("whole", I64, (32768,), BF16, _VOCABULARY, 4096, 0, "anywhere"),
    _Row("shard", I64, (8192,), BF16, _VOCABULARY // 8, 4096, 0, "anywhere"),
    _Row("shard", I64, (2048,), BF16, _VOCABULARY // 8, 7168, 0, "anywhere"),
    _Row("shard", I64, (8192,), FP16, _VOCABULARY // 8, 7168, 0, "anywhere"),
)


@cache
def timed_cases() -> tuple[Case, ...]:
    return tuple(as_given(_case(row)) for row in _TIMED)


@cache
def practice_cases() -> tuple[Case, ...]:
    return tuple(map(_case, _PRACTICE))


def final_cases(seed: int) -> tuple[Case, ...]:
    """The practice rows at other sizes. A width keeps its remainder modulo 32 bytes."""
    chance, cases = random.Random(seed), []
    taken = {case.name for case in practice_cases()}
    for row in _PRACTICE:
        for attempt in count():
            ids = (*row.ids[:-1], _grown(chance, row.ids[-1], attempt)) if row.ids else ()
            step = 16 if row.width >= 16 else 2
            width = row.width + step * chance.randint(0, 3) * (row.width > 1)
            dtype = row.dtype if row.dtype == FP32 else chance.choice((FP16, BF16))
            rows, start = _grown(chance, row.rows, 0), row.start and row.start + chance.randint(0, 9)
            case = _case(replace(row, ids=ids, dtype=dtype, rows=rows, width=width, start=start))
            if case.name not in taken:
                break
        taken.add(case.name)
        cases.append(case)
    return tuple(cases)


def _grown(chance: random.Random, size: int, more: int) -> int:
    return size + chance.randint(0, size // 8 + 1 + more) if size > 1 else size


def reduced(case: Case) -> Case:
    """Fewer ids and fewer rows, of the same width. Ids that were drawn from a range hit as often as before."""
    admitted = admit(case)
    ids, weight, start = admitted.ids, admitted.weight, admitted.start
    rows, width = weight.shape
    most = max(_QUICK_ELEMENTS // max(width, 1), 1)
    if math.prod(ids.shape) > most and (not ids.file or len(ids.shape) == 1):
        ids = ids.model_copy(update={"shape": (most,)})
    if rows > most:
        span = ids.range and tuple(start + (int(end) - start) * most // rows for end in ids.range)
        ids, weight = ids.model_copy(update={"range": span}), weight.model_copy(update={"shape": (most, width)})
    if (ids, weight) == (admitted.ids, admitted.weight):
        return case
    inputs = {name: given for name, given in case.inputs.items() if name != "out"}
    changed = {"input_ids": ids, "weight": weight, "vocab_end_index": AttributeInput(value=start + weight.shape[0])}
    return case.model_copy(update={"inputs": inputs | changed})


def smaller(case: Case) -> Iterator[Case]:
    admitted = admit(case)
    ids, weight = admitted.ids, admitted.weight
    tokens, (rows, width) = math.prod(ids.shape), weight.shape
    sizes = [(1, 1), (1, width), (tokens, 1), ((tokens + 1) // 2, width), (tokens, (width + 1) // 2)]
    for fewer, narrower in dict.fromkeys(sizes):
        changed: dict[str, Input | None] = {}
        if fewer < tokens and not ids.file:
            changed["input_ids"] = ids.model_copy(update={"shape": (fewer,)})
        if rows and narrower < width and not weight.file:
            changed["weight"] = weight.model_copy(update={"shape": (rows, narrower)})
        if changed:
            inputs = {name: given for name, given in case.inputs.items() if name != "out"}
            yield case.model_copy(update={"inputs": inputs | changed})


def _case(row: _Row) -> Case:
    end = row.start + row.rows
    spans = {"inside": (row.start, end - 1), "outside": (-row.start, row.start - 1), "anywhere": (0, _VOCABULARY - 1)}
    inputs: dict[str, Input | None] = {
        "input_ids": TensorInput(dtype=row.id_dtype, shape=row.ids, range=spans.get(row.lands)),
        "weight": TensorInput(dtype=row.dtype, shape=(row.rows, row.width), special=row.special),
        "vocab_start_index": AttributeInput(value=row.start),
        "vocab_end_index": AttributeInput(value=end),
    }
    return Case(name=f"{row.label}-{row.id_dtype}-{_SHORT[row.dtype]}-{math.prod(row.ids)}x{row.width}", inputs=inputs)
