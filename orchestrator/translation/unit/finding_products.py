"""Guesses the products that a launch's buffers and scalars allow, and measures each against a few of its results."""

import itertools
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from opspec.call import Array
from opspec.dtypes import is_float
from opspec.precision import STANDARDS
from opspec.spec import CUBE_BLOCK
from orchestrator.translation.unit.form import likeness, rms
from orchestrator.translation.unit.operand import Operand
from orchestrator.translation.unit.product import Product
from orchestrator.translation.unit.sample import GRID, Sample, differ

_PLACES, _MOST_GUESSES, _MOST_SIZES = 128, 600, 12
LIKELY = 0.55  # A ReLU of a product is 0.86 like it, and chance reaches about 0.3.


@dataclass(frozen=True)
class Fit:
    """`beyond` says what the kernel does that a plain product does not. With `is_blind`, the data could not tell."""

    product: Product
    likeness: float
    is_close: bool = False
    beyond: str | None = None
    is_blind: bool = False


def _is_worthwhile(m: int, n: int, k: int) -> bool:
    return k >= CUBE_BLOCK and max(m, n) >= CUBE_BLOCK and (min(m, n) >= CUBE_BLOCK or 1 in (m, n))


def _shapes(sample: Sample, names: tuple[str, str, str], pool: list[int], last: int) -> Iterator[tuple[int, ...]]:
    """Batch, M, N, K and the result's pitch. `last` is the position of the last result that changed."""
    a, b, c = (sample.before[name].size for name in names)
    counts = {1, *pool, *(sample.knobs[axis] for axis in GRID), *range(2, 17)}
    for batch in sorted(counts | {one * other for one, other in itertools.combinations(pool, 2)}):
        k = math.isqrt(a * b // (c * batch))
        if k and batch * k * k * c == a * b and not (a % (batch * k) or b % (batch * k)):
            yield batch, a // (batch * k), b // (batch * k), k, 0
    for m, n, k in itertools.product([1, *pool], [1, *pool], pool):
        for pitch in (0, *(each for each in pool if each > n and m > 1)):
            end = (m - 1) * (pitch or n) + n
            if end == c or end - n <= last < end <= c:
                yield 1, m, n, k, pitch


def _stored(name: str, axes: str, sizes: dict[str, int], room: int, pool: list[int]) -> Iterator[Operand]:
    for order in (axes, axes[::-1])[: 1 if 1 in (sizes[axes[0]], sizes[axes[1]]) else 2]:
        rows, length = (sizes[axis] for axis in order)
        pitches = (each for each in pool if each > length and sizes["b"] == 1 and rows > 1)
        for operand in (Operand(name, f"b{order}", pitch) for pitch in (0, *pitches)):
            yield from [operand] * (operand.length(sizes) <= room)


def _of_packed_heads(sample: Sample, out: str, inputs: list[str], pool: list[int]) -> Iterator[Product]:
    """The two products of attention, where one tensor holds the queries, keys and values of each token."""
    for packed, length, heads in itertools.product(inputs, pool, [1, *pool]):
        for scores in (name for name in (out, *inputs) if name != packed):
            batch, rest = divmod(sample.before[scores].size, heads * length * length)
            size, more = divmod(sample.before[packed].size, max(3 * batch * heads * length, 1))
            if not batch or rest or more or min(size, length) < CUBE_BLOCK:
                continue
            sizes = {"b": batch, "h": heads, "m": length}
            if scores == out:
                a, b = Operand(packed, "bm3hk"), Operand(packed, "bn3hk", part=1)
                yield Product(sizes | {"n": length, "k": size}, a, b, Operand(out, "bhmn"))
            elif 3 * sample.before[out].size == sample.before[packed].size:
                a, b = Operand(scores, "bhmk"), Operand(packed, "bk3hn", part=2)
                yield Product(sizes | {"n": size, "k": length}, a, b, Operand(out, "bmhn"))


def _guesses(sample: Sample, out: str) -> Iterator[Product]:
    inputs = [name for name, data in sample.before.items() if name != out and name not in sample.after]
    inputs = [name for name in inputs if is_float(dtype := sample.before[name].dtype.name) or "int" in dtype]
    pool = sorted({value for value in sample.scalars.values() if 1 < value < 1 << 31})[:_MOST_SIZES]
    changed = differ(sample.result(out), sample.before[out])
    last = changed.size - 1 - int(changed[::-1].argmax())
    yield from _of_packed_heads(sample, out, inputs, pool)
    for a, b in itertools.permutations(inputs, 2):
        is_whole = not is_float(sample.before[a].dtype.name)
        for batch, m, n, k, pitch in dict.fromkeys(_shapes(sample, (a, b, out), pool, last)):
            sizes = {"b": batch, "h": 1, "m": m, "n": n, "k": k}
            # A single column is also a single row, with the operands exchanged. That one can have a bias.
            if _is_worthwhile(m, n, k) and n > 1:
                lefts = _stored(a, "mk", sizes, sample.before[a].size, pool)
                rights = _stored(b, "kn", sizes, sample.before[b].size, pool)
                for left, right in itertools.product(lefts, rights):
                    yield Product(sizes, left, right, Operand(out, "bmn", pitch), is_whole=is_whole)


def _regress(got: Array, columns: list[Array]) -> tuple[Array, Array]:
    """The weights of the columns, and what they leave of `got`."""
    matrix = np.stack(columns, axis=1)
    weights = np.linalg.lstsq(matrix, got, rcond=None)[0]
    return weights, got - matrix @ weights


def _terms(product: Product, sample: Sample) -> list[Operand]:
    """What else a result may be made of."""
    used, sizes = {product.a.name, product.b.name, product.out.name, *sample.after}, product.sizes
    terms = (Operand(name, axes) for name in sample.before if name not in used for axes in ("n", "m", "bhmn"))
    return [each for each in terms if 1 < each.length(sizes) == sample.before[each.name].size]


def _coarsest(sample: Sample, product: Product) -> float:
    """The kernel may sum in any of its dtypes."""
    dtypes = (sample.before[each.name].dtype.name for each in (product.a, product.b, product.out))
    return max((STANDARDS[dtype].threshold for dtype in dtypes if dtype in STANDARDS), default=0.0)


def _fit(product: Product, sample: Sample, shares: Array) -> Fit:
    sizes = product.sizes
    place = {axis: (share * sizes[axis]).astype(int)[:, None] for axis, share in zip("bhmn", shares, strict=True)}
    if product.is_vector:
        place["n"] = (np.arange(min(sizes["n"], _PLACES)) * max(sizes["n"] // _PLACES, 1))[:, None]
        place |= {axis: place[axis][: len(place["n"])] for axis in "bhm"}

    def read(operand: Operand, data: Array | None = None) -> Array:
        data = sample.before[operand.name] if data is None else data
        return data[operand.at(sizes, place | {"k": np.arange(sizes["k"])})].astype(np.float64)

    sums, result = (read(product.a) * read(product.b)).sum(axis=1), sample.result(product.out.name)
    got, held = read(product.out, result)[:, 0], read(product.out)[:, 0]
    terms = _terms(product, sample)
    others = [np.nan_to_num(each, nan=0, posinf=0, neginf=0) for each in (held, *(read(term)[:, 0] for term in terms))]
    if not np.isfinite(sums).all() or np.ptp(sums) <= 1e-6 * np.abs(sums).max():
        is_far = np.abs(got - sums) > 0.75 * np.abs(sums) + sum(map(np.abs, others[1:]))
        return Fit(product, 0, is_blind=not is_far.all())
    if np.nan_to_num(np.abs(got)).max() * 2 * sizes["k"] < rms(sums):
        return Fit(product, 0)
    # An earlier kernel may have left the same product there.
    if abs(likeness(held, sums)) > LIKELY and abs(likeness(got, sums)) > LIKELY:
        return Fit(product, 0, is_blind=True)
    kept = np.isfinite(got) & (got != 0) & (got != held) & (np.abs(got) < 1e4 * np.abs(sums).max())
    if kept.sum() < max(len(kept) // 8, len(others) + 6):
        return Fit(product, 0)
    rest = [np.ones(kept.sum()), *(each[kept] for each in others)]
    alike = abs(likeness(_regress(got[kept], rest)[1], _regress(sums[kept], rest)[1]))
    # Few values are alike by chance.
    if alike < max(LIKELY, min(4.5 / math.sqrt(kept.sum()), 0.99)):
        return Fit(product, 0)
    (scale, _, accumulated, *weights), left = _regress(got[kept], [sums[kept], *rest])
    rounding = _coarsest(sample, product) * math.sqrt(sizes["k"])
    is_close = rms(left) <= max(rounding, 1e-6) * rms(got[kept])
    added = [each for each, weight in zip(terms, weights, strict=True) if abs(weight) > 0.5]
    product = replace(product, bias=next((each for each in added if len(each.axes) == 1), None))
    reasons = {
        "its results are not the plain sums": not is_close,
        "it keeps only a part of the product": (~kept & (np.abs(sums) > rms(sums) / 4)).mean() > 0.1,
        f"it scales the product by {scale:.3g}": abs(scale - 1) > 0.01,
        f"it adds to what `{product.out.name}` held": abs(accumulated) * rms(others[0])
        > 3 * rms(left) + 1e-5 * rms(sums),
    }
    return Fit(product, alike, is_close, next((reason for reason, holds in reasons.items() if holds), None))


def best_product(sample: Sample, outputs: Collection[str]) -> Fit | None:
    """None if nothing is like a product, and the data could have shown it."""
    shares, fits = np.random.default_rng(0).random((4, _PLACES)), []
    guesses = (guess for out in outputs for guess in _guesses(sample, out))
    with np.errstate(all="ignore"):
        for guess in itertools.islice(guesses, _MOST_GUESSES):
            fits.append(fit := _fit(guess, sample, shares))
            if fit.is_close and not fit.beyond:
                return fit
    best = max(fits, key=lambda fit: (fit.likeness, fit.is_blind), default=None)
    return best if best and (best.likeness or best.is_blind) else None
