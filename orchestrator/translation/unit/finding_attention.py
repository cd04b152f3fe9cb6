"""Guesses the attention that a launch's buffers and scalars allow, and measures each against a few rows."""

import itertools
import math
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from opspec.call import Array
from opspec.dtypes import is_float
from opspec.spec import CUBE_BLOCK
from orchestrator.translation.unit.attention import Attention, Causal
from orchestrator.translation.unit.form import likeness
from orchestrator.translation.unit.operand import Operand
from orchestrator.translation.unit.sample import BLOCK, GRID, Sample

_LIKELY, _ROWS, _FINALISTS, _MOST_GUESSES = 0.6, 12, 4, 20_000
_HEAD_SIZES = (16, 32, 64, 128)
_LAYOUTS = (("bgrqd", "bgkd"), ("bqgrd", "bkgd"))
_PACKINGS = (("bq3grd", "bk3gd", "bqgrd"), ("bqgr3d", "bkg3d", "bqgrd"), ("3bgrqd", "3bgkd", "bgrqd"))


def _divisors(count: int) -> list[int]:
    small = [each for each in range(1, math.isqrt(count) + 1) if count % each == 0]
    return sorted({*small, *(count // each for each in small)})


def _sizes(queries: int, keys: int, given: set[int], hinted: set[int]) -> Iterator[dict[str, int]]:
    """For tensors of so many elements. `given` are the scalars, and `hinted` the other numbers of the launch."""
    quotients = {one // other for one, other in itertools.permutations(given, 2) if one % other == 0}
    for d in sorted(size for size in {*given, *hinted, *quotients, *_HEAD_SIZES} if CUBE_BLOCK <= size <= 1024):
        lengths = _divisors(keys // d) if not (queries % d or keys % d) else []
        for k in (each for each in lengths if each >= CUBE_BLOCK and (each in given | hinted or each == keys // d)):
            for q in sorted({k, 1, *given}):
                r, rest = divmod(queries * k, keys * q)
                for g in _divisors(keys // (d * k)) if r and not rest and r <= 64 else ():
                    yield {"b": keys // (d * k * g), "g": g, "r": r, "q": q, "k": k, "d": d}


def guesses(sample: Sample, outputs: Collection[str], constants: Collection[int]) -> Iterator[Attention]:
    given = {value for value in sample.scalars.values() if value > 0}
    pairs = [(sample.knobs[blocks], sample.knobs[threads]) for blocks, threads in zip(GRID, BLOCK, strict=True)]
    hinted = {*constants, *(each for blocks, threads in pairs for each in (blocks, threads, blocks * threads))}
    size = {name: data.size for name, data in sample.before.items() if is_float(data.dtype.name)}
    inputs = [name for name in size if name not in outputs]
    for out in (name for name in outputs if name in size):
        for query, key, value in itertools.permutations(inputs, 3):
            if size[query] == size[out] and size[key] == size[value]:
                for sizes, (rows, keys) in itertools.product(_sizes(size[out], size[key], given, hinted), _LAYOUTS):
                    if (rows, keys) == _LAYOUTS[0] or sizes["g"] * sizes["r"] > 1:
                        operands = Operand(query, rows), Operand(key, keys), Operand(value, keys), Operand(out, rows)
                        yield Attention(sizes, *operands)
        for name in (name for name in inputs if size[name] == 3 * size[out]):
            for sizes, (rows, keys, own) in itertools.product(_sizes(size[out], size[out], given, hinted), _PACKINGS):
                parts = Operand(name, rows), Operand(name, keys, part=1), Operand(name, keys, part=2)
                yield from [Attention(sizes, *parts, Operand(out, own))] * (sizes["r"] == 1)


def _row(form: Attention, sample: Sample, place: dict[str, int]) -> tuple[Array, Array]:
    """What the kernel made of one query, and what this form does."""
    sizes = form.sizes
    seen = place["q"] + 1 + (sizes["k"] - sizes["q"]) * (form.causal == "BOTTOM_RIGHT")
    keys = np.arange(sizes["k"] if form.causal == "NONE" else min(max(seen, 1), sizes["k"]))[:, None]
    whole: dict[str, Array | int] = {**place, "k": keys, "d": np.arange(sizes["d"])}
    query, key, value = (sample.before[each.name][each.at(sizes, whole)].astype(np.float32) for each in form.inputs)
    scores = key @ query * form.scale_in(sample)
    weights = np.exp(scores - scores.max())
    return sample.result(form.out.name)[form.out.at(sizes, whole)].astype(np.float32), weights @ value / weights.sum()


def _likeness(form: Attention, sample: Sample, shares: Array) -> float:
    places = ({axis: int(share * form.sizes[axis]) for axis, share in zip("bgrq", row, strict=True)} for row in shares)
    return float(np.mean([likeness(*_row(form, sample, place)) for place in places]))


def _last_row(form: Attention) -> tuple[object, ...]:
    """Forms that are alike in this compute the same last row."""
    names = tuple((each.name, each.axes * ("3" in each.axes)) for each in (*form.inputs, form.out))
    return names, form.sizes["k"], form.sizes["d"], form.key.strides(form.sizes)["k"]


def best_attention(sample: Sample, outputs: Collection[str], constants: Collection[int]) -> Attention | None:
    """The data must be random. The last query sees every key, whatever the mask, so its row sorts the guesses out."""
    groups: dict[tuple[object, ...], list[Attention]] = {}
    for form in itertools.islice(guesses(sample, outputs, constants), _MOST_GUESSES):
        groups.setdefault(_last_row(form), []).append(form)
    scales = [*(name for name, value in sample.reals.items() if 0 < value < np.inf), None, 1.0]
    given, last = list(sample.scalars.values()), np.full((1, 4), 1 - 1e-9)
    shares = np.random.default_rng(0).random((_ROWS, 4))
    shares[0] = 1 - 1e-9

    def rank(form: Attention) -> tuple[float, bool, int, int]:
        """Heads and batches can be split in many ways that compute the same. The kernel's own has its numbers."""
        b, g, r = (form.sizes[axis] for axis in "bgr")
        numbers = [*given, *(sample.knobs[axis] for axis in GRID)]
        named = numbers.count(b) * (b > 1) + numbers.count(g * r) * (g * r > 1) + (g * r in given) + (g in given)
        return round(_likeness(form, sample, shares), 6), form.sizes["q"] in (form.sizes["k"], *given), named, -r

    with np.errstate(all="ignore"):
        scaled = [(forms, scale) for forms in groups.values() for scale in scales]
        scaled.sort(key=lambda each: -_likeness(replace(each[0][0], scale=each[1]), sample, last))
        masks: tuple[Causal, ...] = ("NONE", "TOP_LEFT", "BOTTOM_RIGHT")
        finalists = (
            replace(form, scale=scale, causal=causal)
            for forms, scale in scaled[:_FINALISTS]
            for form in forms
            for causal in masks[: 2 + (form.sizes["q"] < form.sizes["k"])]
        )
        best = max(finalists, key=rank, default=None)
        return best if best and rank(best)[0] > _LIKELY else None
