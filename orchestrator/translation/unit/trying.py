"""Runs a kernel on fresh data, at any sizes, and asks whether it computed a form."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from opspec.call import Array
from opspec.dtypes import is_float
from orchestrator.translation.unit.form import Form
from orchestrator.translation.unit.operand import Sizes
from orchestrator.translation.unit.sample import Sample, differ

# The sample with its `after`, or None if the kernel faulted.
Play = Callable[[Sample], Sample | None]

_MARGIN = 64  # Elements after the output, which must stay as they are.
_MOST_SHARED = 200 << 10


def with_random_data(seen: Sample) -> Sample:
    """Indices keep their values, and so do several outputs, which may be the kernel's state."""
    random, outputs = np.random.default_rng(0), seen.after

    def fresh(name: str, data: Array) -> Array:
        if name in outputs and len(outputs) > 1:
            return data
        if is_float(data.dtype.name):
            return (random.standard_normal(data.size) / (16 if name in outputs else 1)).astype(data.dtype)
        is_operand = data.dtype.name == "int8" or name in outputs
        return random.integers(-100, 100, data.size).astype(data.dtype) if is_operand else data

    return replace(seen, before={name: fresh(name, data) for name, data in seen.before.items()}, after={})


@dataclass
class Trier:
    """`spent` counts the multiply-accumulates of all its runs. The data depends on nothing but their order."""

    form: Form
    seen: Sample
    play: Play
    runs: int = 0
    spent: int = 0
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(1))

    def _shared(self, sizes: Sizes) -> int:
        """Enough, however it depends on the sizes."""
        growth = math.prod(max(size / self.form.sizes[axis], 1) for axis, size in sizes.items() if axis not in "bgr")
        return max(self.seen.shared, min(math.ceil(self.seen.shared * growth / 16) * 16, _MOST_SHARED))

    def holds(
        self,
        sizes: Sizes | None = None,
        knobs: Mapping[str, int] | None = None,
        *,
        kind: str | None = None,
        reals: Mapping[str, float] | None = None,
    ) -> bool:
        form, kind = self.form.resized(sizes or {}), kind or next(iter(self.form.trials))
        self.runs, self.spent = self.runs + 1, self.spent + form.work
        like = replace(self.seen, reals={**self.seen.reals, **(reals or {})}, knobs=knobs or self.seen.knobs, after={})
        out, length = form.out.name, form.out.length(form.sizes)
        with np.errstate(all="ignore"):
            # No result is a quarter, so one that is not written shows, as does one that is added to.
            held = (self.random.integers(3, 9, length + _MARGIN) + 0.25).astype(like.before[out].dtype)
            before = form.drawn(like, kind, self.random) | {out: held}
            played = self.play(replace(like, before=before, shared=self._shared(form.sizes)))
            if played is None or played.after.keys() != {out} or differ(played.after[out], held)[length:].any():
                return False
            return form.agrees(played, kind)
