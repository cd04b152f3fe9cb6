"""A kernel as `matmul`. It is tried on data whose sums are exact, so that their order and their type cannot matter."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from opspec.call import Array, Call, TensorSpec
from opspec.dtypes import finite_range
from opspec.matmul import compute
from orchestrator.translation.unit.form import ACL_TYPES, SHORT, SIXTEEN_BITS
from orchestrator.translation.unit.operand import PACKED, Operand, Sizes
from orchestrator.translation.unit.sample import Sample

_TRIALS = {
    "whole": "small whole numbers",
    "fine a": "values that use every bit",
    "fine b": "values that use every bit",
    "fine bias": "a bias that uses every bit",
    "large a": "large values",
    "large b": "large values",
    "small a": "small values",
    "small b": "small values",
    "nan": "a NaN",
}


@dataclass(frozen=True)
class Product:
    """The sizes are b (batch), h (heads), m, n and k."""

    sizes: Sizes
    a: Operand
    b: Operand
    out: Operand
    bias: Operand | None = None
    is_whole: bool = False

    @property
    def inputs(self) -> tuple[Operand, ...]:
        return (self.a, self.b, *filter(None, [self.bias]))

    @property
    def trials(self) -> Mapping[str, str]:
        kinds = ["whole"] if self.is_whole else [kind for kind in _TRIALS if self.bias or kind != "fine bias"]
        return {kind: _TRIALS[kind] for kind in kinds}

    @property
    def fields(self) -> Mapping[str, str]:
        return {"b": "batch", "k": "k", "m": "m", "n": "n"}

    @property
    def work(self) -> int:
        return math.prod(self.sizes.values())

    @property
    def is_vector(self) -> bool:
        return 1 in (self.sizes["m"], self.sizes["n"])

    def resized(self, sizes: Sizes) -> "Product":
        return replace(self, sizes={**self.sizes, **sizes})

    def described(self) -> str:
        m, n, k, count = *(self.sizes[axis] for axis in "mnk"), self.sizes["b"] * self.sizes["h"]
        what = f"{count:,} matrix products" if count > 1 else "a matrix product"
        what = what.replace("matrix", "matrix-vector") if self.is_vector else what
        operands = " and ".join(dict.fromkeys(f"`{each.name.partition('.')[0]}`" for each in (self.a, self.b)))
        return f"{what} of {operands} (M × N × K = {m} × {n} × {k})"

    def misfit(self, sample: Sample) -> str | None:
        a, b, out = (sample.before[each.name].dtype.name for each in (self.a, self.b, self.out))
        wide = "int32" if a == "int8" else "float32"
        results = (wide,) if a == "int8" else (a, wide)
        if a != b or a not in (*SIXTEEN_BITS, "int8"):
            named = " and ".join(dict.fromkeys(SHORT.get(each, each) for each in (a, b)))
            return f"its operands are {named}. Ours takes two of fp16, bf16 or int8, and no dtype is narrowed"
        if out not in results or (self.bias and sample.before[self.bias.name].dtype.name not in results):
            return f"its result or its bias is neither {' nor '.join(SHORT.get(each, each) for each in results)}"
        if any(each.pitch or PACKED in each.axes for each in (self.a, self.b, self.out)):
            return "its matrices are not contiguous"
        if self.bias and self.bias.axes != "n":
            return "its bias goes down the columns of the result, and ours along the rows"
        return "it is a batch of matrix-vector products" if self.is_vector and self.sizes["b"] > 1 else None

    def _values(self, like: Sample, kind: str, random: np.random.Generator) -> tuple[Array, Array, Array]:
        batch, m, n, k = (self.sizes[axis] for axis in "bmnk")
        if self.is_whole:
            drawn = (random.integers(-128, 128, shape) for shape in ((batch, m, k), (batch, k, n)))
            return next(drawn), next(drawn), random.integers(-(1 << 20), 1 << 20, n)

        def whole(*shape: int) -> Array:
            # Sparse enough that every partial sum is below 256, up to which bf16 has all whole numbers.
            return np.where(random.random(shape) < 12 / math.sqrt(k), random.choice([-2.0, -1.0, 1.0, 2.0], shape), 0)

        def picks(count: int) -> Array:
            picked: Array = 1.0 * (random.integers(0, k, (batch, count, 1)) == np.arange(k))
            return picked

        a, b, bias = whole(batch, m, k), whole(batch, k, n), random.integers(-8, 9, n) * 1.0
        if kind == "fine a":
            return random.standard_normal(a.shape), picks(n).swapaxes(1, 2), 0 * bias
        if kind == "fine b":
            return picks(m), random.standard_normal(b.shape), 0 * bias
        if kind == "fine bias":
            return 0 * a, b, random.standard_normal(n) * 2.0 ** random.integers(-4, 13, n)
        if kind == "nan":
            a, b = (np.where(each == 0, 2.0**-3, each / 8) for each in (a, b))
            a[..., 1:], b[:, 1:] = 0, 0
            a[0, 0, 0] = np.nan
        if kind.startswith(("large", "small")):
            limits = (finite_range(like.before[each.name].dtype.name)[1] for each in (self.a, self.out))
            operand, result = (min(int(math.log2(limit)), 60) for limit in limits)
            own = operand - 1 if "large" in kind else 3 - operand
            other = min(result - math.ceil(math.log2(np.abs(a @ b).max() + 1)) - own, own) if "large" in kind else 0
            first, second = (own, other) if kind.endswith("a") else (other, own)
            return a * 2.0**first, b * 2.0**second, 0 * bias
        return a, b, bias

    def drawn(self, like: Sample, kind: str, random: np.random.Generator) -> dict[str, Array]:
        values = zip(self.inputs, ("bmk", "bkn", "n"), self._values(like, kind, random), strict=False)
        return {
            each.name: each.stored(self.sizes, order, data, like.before[each.name].dtype)
            for each, order, data in values
        }

    def _by(self, reference: Callable[[Call], dict[str, Array]], sample: Sample) -> Array:
        a, b = (sample.before[each.name][each.index(self.sizes, o)] for each, o in ((self.a, "bmk"), (self.b, "bkn")))
        bias = sample.before[self.bias.name][: self.sizes["n"]] if self.bias else None
        c = TensorSpec(dtype=sample.before[self.out.name].dtype.name, shape=(self.sizes["m"], self.sizes["n"]))
        flags = {"transpose_a": False, "transpose_b": False}
        calls = (
            Call("", {"a": one, "b": other, "bias": bias, **flags}, {"c": c}) for one, other in zip(a, b, strict=True)
        )
        return np.stack([reference(call)["c"] for call in calls])

    def plain(self, sample: Sample) -> Array:
        whole = sample.before[self.out.name].copy()
        whole[self.out.index(self.sizes, "bmn")] = self._by(compute.plain, sample)
        return whole

    def agrees(self, sample: Sample, kind: str) -> bool:
        got = sample.result(self.out.name)[self.out.index(self.sizes, "bmn")]
        expected, got = self._by(compute.golden, sample).astype(got.dtype).astype(np.float64), got.astype(np.float64)
        # A kernel that sums in fp16 may overflow on its way to a result that fits.
        excused = ~np.isfinite(got) if kind.startswith("large") else np.isnan(got) & np.isnan(expected)
        return bool(((got == expected) | excused).all())

    def call(self, sample: Sample) -> tuple[str, dict[str, str]]:
        dtype, out = (sample.before[each.name].dtype.name for each in (self.a, self.out))
        fields = {"dtype": ACL_TYPES[dtype], "a": self.a.name, "b": self.b.name, "c": self.out.name}
        if self.bias:
            fields |= {"bias": self.bias.name, "biasDtype": ACL_TYPES[sample.before[self.bias.name].dtype.name]}
        fields |= {"transposeA": "true"} if self.a.axes.endswith("km") else {}
        fields |= {"transposeB": "true"} if self.b.axes.endswith("nk") else {}
        return "CubeWideProduct" if out == "float32" else "CubeProduct", fields
