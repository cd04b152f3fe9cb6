"""What a kernel may turn out to compute."""

from collections.abc import Mapping
from typing import Protocol, Self

import numpy as np

from opspec.call import Array
from orchestrator.translation.unit.operand import Operand, Sizes
from orchestrator.translation.unit.sample import Sample

SIXTEEN_BITS = ("float16", "bfloat16")
ACL_TYPES = {
    "float16": "ACL_FLOAT16",
    "bfloat16": "ACL_BF16",
    "float32": "ACL_FLOAT",
    "int8": "ACL_INT8",
    "int32": "ACL_INT32",
}
SHORT = {"float16": "fp16", "bfloat16": "bf16", "float32": "fp32", "float64": "fp64"}


class Form(Protocol):
    """An operator of our families, with the parameters that hold its tensors. `sizes` go by a letter each."""

    @property
    def sizes(self) -> Sizes: ...

    @property
    def out(self) -> Operand: ...

    @property
    def inputs(self) -> tuple[Operand, ...]: ...

    @property
    def trials(self) -> Mapping[str, str]:
        """The kinds of data that it is tried on, each with what a message calls it. The first serves other sizes."""

    @property
    def fields(self) -> Mapping[str, str]:
        """The name of each size in a5_port/cube.h, in the order in which their knobs are sought."""

    @property
    def work(self) -> int:
        """Multiply-accumulates."""

    def resized(self, sizes: Sizes) -> Self: ...

    def described(self) -> str: ...

    def misfit(self, sample: Sample) -> str | None:
        """Why our template does not take these dtypes and layouts."""

    def drawn(self, like: Sample, kind: str, random: np.random.Generator) -> dict[str, Array]:
        """Inputs of that kind, with the dtypes and the scalars of `like`."""

    def plain(self, sample: Sample) -> Array:
        """The whole output tensor, as the family's plain computation leaves it."""

    def agrees(self, sample: Sample, kind: str) -> bool:
        """Whether the kernel's output is the family's reference, on data of that kind."""

    def call(self, sample: Sample) -> tuple[str, dict[str, str]]:
        """The type of a5_port/cube.h that calls the template, and source text for its fields other than sizes."""


def likeness(got: Array, expected: Array) -> float:
    """Their correlation, or zero if either is constant."""
    got, expected = got - got.mean(), expected - expected.mean()
    size = float(np.sqrt(np.square(got).sum() * np.square(expected).sum()))
    return float((got * expected).sum()) / size if 0 < size < np.inf else 0.0


def rms(values: Array) -> float:
    return float(np.sqrt(np.square(values).mean())) if values.size else 0.0
