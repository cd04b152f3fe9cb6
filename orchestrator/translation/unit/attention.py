"""A kernel as `flash_attention_score`."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from opspec.attention import compute
from opspec.attention.contract import CONTRACT, MAX_HEAD_SIZE
from opspec.attention.geometry import BOTTOM_RIGHT, TOP_LEFT
from opspec.call import Array, Call
from opspec.precision import STANDARDS
from orchestrator.translation.unit.form import ACL_TYPES, SHORT, SIXTEEN_BITS, rms
from orchestrator.translation.unit.operand import PACKED, Operand, Sizes
from orchestrator.translation.unit.sample import Sample

Causal = Literal["NONE", "TOP_LEFT", "BOTTOM_RIGHT"]

_TRIALS = {
    "ends": "random data",
    "usual": "random data",
    "large values": "large values",
    "steep": "scores of up to 75",
    "extreme": "scores in the thousands",
}
_SPREADS = {"ends": 0.7, "usual": 2.0, "large values": 1.0, "steep": 20.0, "extreme": 1000.0}
_STEEPEST = 75  # A kernel that does not subtract the maximum still gets this right.
_RMS_RATIO, _ROW_THRESHOLDS, _OTHER_SCALE = 2.5, 6, 1.004


@dataclass(frozen=True)
class Attention:
    """The sizes are b (batch), g (key heads), r (query heads for each), q and k (lengths), and d (head size).

    `scale` is a parameter's name or a constant, and with None it is 1/√d.
    """

    sizes: Sizes
    query: Operand
    key: Operand
    value: Operand
    out: Operand
    causal: Causal = "NONE"
    scale: str | float | None = None

    @property
    def inputs(self) -> tuple[Operand, ...]:
        return self.query, self.key, self.value

    @property
    def trials(self) -> Mapping[str, str]:
        return _TRIALS

    @property
    def fields(self) -> Mapping[str, str]:
        return {"b": "batch", "g": "keyHeads", "r": "group", "k": "keys", "q": "queries", "d": "headSize"}

    @property
    def work(self) -> int:
        return 2 * math.prod(self.sizes.values())

    def resized(self, sizes: Sizes) -> "Attention":
        return replace(self, sizes={**self.sizes, **sizes})

    def described(self) -> str:
        b, g, r, q, k, d = (self.sizes[axis] for axis in "bgrqkd")
        heads = f"{g * r} heads" + f" on {g} key heads" * (r > 1) if g * r > 1 else "one head"
        return f"{'causal ' * (self.causal != 'NONE')}attention (batch {b}, {heads}, Sq × Skv × D = {q} × {k} × {d})"

    def scale_in(self, sample: Sample) -> float:
        return sample.reals[self.scale] if isinstance(self.scale, str) else self.scale or self.sizes["d"] ** -0.5

    def misfit(self, sample: Sample) -> str | None:
        dtypes = list(dict.fromkeys(sample.before[each.name].dtype.name for each in (*self.inputs, self.out)))
        if len(dtypes) > 1 or dtypes[0] not in SIXTEEN_BITS:
            named = " and ".join(SHORT.get(each, each) for each in dtypes)
            return f"its tensors are {named}. Ours takes all fp16 or all bf16, and no dtype is narrowed"
        if PACKED in self.query.axes:
            return "its queries, keys and values are packed in one tensor"
        return f"its head size is above {MAX_HEAD_SIZE}" if self.sizes["d"] > MAX_HEAD_SIZE else None

    def drawn(self, like: Sample, kind: str, random: np.random.Generator) -> dict[str, Array]:
        orders, scale = ("bgrqd", "bgkd", "bgkd"), self.scale_in(like)
        query, key, value = (random.standard_normal([self.sizes[axis] for axis in order]) for order in orders)
        spread = _SPREADS[kind] / math.sqrt(self.sizes["d"])
        if kind == "steep":
            spread = _STEEPEST / np.abs(query @ key[:, :, None].swapaxes(-1, -2)).max()
        if kind == "ends":
            # So that a row shows it if a window or a bound costs it a single key.
            value[:, :, [0, -1]] *= math.sqrt(self.sizes["k"])
        size = math.sqrt(spread / scale)
        values = (query * size, key * size, value * 2.0**13 if kind == "large values" else value)
        return {
            each.name: each.stored(self.sizes, order, data, like.before[each.name].dtype)
            for each, order, data in zip(self.inputs, orders, values, strict=True)
        }

    def _by(self, reference: Callable[[Call], dict[str, Array]], sample: Sample, factor: float = 1) -> Array:
        given: dict[str, Any] = {each.name: each.default for each in CONTRACT.inputs}
        for name, each, order in zip(("query", "key", "value"), self.inputs, ("bgrqd", "bgkd", "bgkd"), strict=True):
            data = sample.before[each.name][each.index(self.sizes, order)]
            given[name] = data.reshape(len(data), -1, *data.shape[-2:])
        given |= {"head_num": given["query"].shape[1], "input_layout": "BNSD", "scale": self.scale_in(sample) * factor}
        if self.causal != "NONE":
            # A compressed mask is not read.
            mode = TOP_LEFT if self.causal == "TOP_LEFT" else BOTTOM_RIGHT
            given |= {"atten_mask": np.ones((1, 1), bool), "sparse_mode": mode}
        return reference(Call("", given, {}))["attention_out"].reshape([self.sizes[axis] for axis in "bgrqd"])

    def plain(self, sample: Sample) -> Array:
        whole = sample.before[self.out.name].copy()
        whole[self.out.index(self.sizes, "bgrqd")] = self._by(compute.plain, sample)
        return whole

    def agrees(self, sample: Sample, kind: str) -> bool:
        result = sample.result(self.out.name)[self.out.index(self.sizes, "bgrqd")]
        got, golden = result.astype(np.float64), self._by(compute.golden, sample)
        if not np.isfinite(got).all():
            return kind in ("large values", "extreme")
        error = rms(got - golden)
        if kind in ("steep", "extreme"):
            # Here a rounded score moves the result, and a cap on the scores moves it far more.
            return error <= (0.05 if kind == "steep" else 0.15) * rms(golden)
        if kind == "usual":
            others = (self._by(compute.golden, sample, factor) for factor in (_OTHER_SCALE, 1 / _OTHER_SCALE))
            if any(rms(got - other) < error for other in others):
                return False
        allowed = _ROW_THRESHOLDS * STANDARDS[result.dtype.name].threshold * np.linalg.norm(golden, axis=-1)
        plain = rms(self._by(compute.plain, sample).astype(np.float64) - golden)
        return error <= _RMS_RATIO * plain and bool((np.linalg.norm(got - golden, axis=-1) <= allowed).all())

    def call(self, sample: Sample) -> tuple[str, dict[str, str]]:
        fields = {"dtype": ACL_TYPES[sample.before[self.out.name].dtype.name]}
        fields |= {role: getattr(self, role).name for role in ("query", "key", "value", "out")}
        fields |= {} if self.key.axes == "bgkd" else {"headsFirst": "false"}
        fields |= {} if self.causal == "NONE" else {"causal": f"A5Port::CubeAttention::{self.causal}"}
        if self.scale is not None:
            fields["scale"] = f"static_cast<float>({self.scale})" if isinstance(self.scale, str) else f"{self.scale}f"
        return "CubeAttention", fields
