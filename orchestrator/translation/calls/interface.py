"""How a case becomes a call of the launcher."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from opspec.call import Call
from opspec.spec import Contract
from orchestrator.translation.calls.matching import variant_for
from orchestrator.translation.calls.signature import Launcher
from orchestrator.translation.calls.sizes import Extent, Shapes


def shapes_of(call: Call) -> Shapes:
    arrays = {name: each.shape for name, each in call.arguments.items() if isinstance(each, np.ndarray)}
    return arrays | {name: each.shape for name, each in call.outputs.items() if name not in arrays}


@dataclass(frozen=True)
class Interface:
    """`variants` are the launcher's forms for the cases' dtypes, and `names` the contract's name for each parameter.

    The parameters in `sizes` follow from the shapes. The outputs in `zeroed` are cleared before the launcher runs.
    """

    variants: tuple[Launcher, ...]
    names: Mapping[str, str]
    contract: Contract
    sizes: Mapping[str, Extent] = field(default_factory=dict)
    zeroed: frozenset[str] = frozenset()

    @property
    def launcher(self) -> Launcher:
        return self.variants[0]

    def variant(self, call: Call) -> Launcher:
        values = ((formal, call.arguments.get(name)) for formal, name in self.names.items())
        return variant_for(
            self.variants, {formal: each.dtype.name for formal, each in values if isinstance(each, np.ndarray)}
        )

    def scalars(self, call: Call) -> dict[str, Any]:
        shapes = shapes_of(call)
        return {
            each.name: self.sizes[each.name].of(shapes)
            if each.name in self.sizes
            else call.arguments[self.names[each.name]]
            for each in self.launcher.scalars
        }
