"""The gated delta rule and its gradients, with the names and defaults of fla-org/flash-linear-attention."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from opspec.call import Array, Call, TensorSpec
from opspec.cases import Case, TensorInput
from opspec.cutting import by_halves
from opspec.delta_rule import cases, chunked, data, recurrence
from opspec.delta_rule.contract import BACKWARD, FORWARD, Admitted, admit
from opspec.delta_rule.geometry import spans_of
from opspec.delta_rule.strands import exactly, in_own_dtypes
from opspec.draw import draw_tensor, generator_for
from opspec.dtypes import numpy_dtype
from opspec.sketch import Demand, Sketch, blanked, bytes_of
from opspec.spec import CUBE_BLOCK, Contract

# A token that has decayed by this exponent is below every dtype's rounding, so a kernel may skip it.
_FORGOTTEN = 12.0
# The state is multiplied by 1 - beta |k|^2 along each key.
_LARGEST_STABLE_STEP = 2.0
# The elements of v that the emulator and the golden take a few seconds over.
_QUICK_VALUES = 1 << 20


class _DeltaRule:
    aliases: tuple[str, ...] = ()
    contract: Contract
    _is_backward: bool

    def check(self, case: Case) -> list[str]:
        with case.located():
            return list(_warnings(admit(self.contract, case)))

    def practice_cases(self) -> tuple[Case, ...]:
        return cases.practice_cases(self._is_backward)

    def final_cases(self, seed: int, like: Sequence[Case] = ()) -> tuple[Case, ...]:
        return tuple(like) or cases.final_cases(self._is_backward, seed)

    def timed_cases(self) -> tuple[Case, ...]:
        return cases.timed_cases(self._is_backward)

    def reduced(self, case: Case) -> Case:
        return by_halves(case, self.smaller, lambda each: math.prod(each.tensors()["v"].shape) / _QUICK_VALUES)

    def smaller(self, case: Case) -> Iterable[Case]:
        return cases.smaller(self.contract, case)

    def draw(self, case: Case, seed: int) -> Call:
        with case.located():
            admitted = admit(self.contract, case)
            values = {name: _draw(admitted, name, seed, f"{case.name}/{name}") for name in admitted.tensors}
        given = admitted.attributes | values
        arguments = {parameter.name: given.get(parameter.name) for parameter in self.contract.inputs}
        like = {name: TensorSpec(dtype=tensor.dtype, shape=tensor.shape) for name, tensor in admitted.tensors.items()}
        state = TensorSpec(dtype="float32", shape=admitted.sizes.shapes["initial_state"])
        if self._is_backward:
            outputs = {f"d{name}": like[name] for name in ("q", "k", "v", "g", "beta")}
            outputs |= {"dh0": state} if "initial_state" in values else {}
        else:
            outputs = {"o": like["v"]} | ({"final_state": state} if given["output_final_state"] else {})
        return Call(case=case.name, arguments=arguments, outputs=outputs)

    def sketch(self, case: Case, seed: int) -> Sketch:
        """The products are those of `matrix_work` where nothing is forgotten."""
        call = self.draw(blanked(case), seed)
        given: dict[str, Any] = call.arguments
        key_size, (heads, value_size) = given["q"].shape[-1], given["v"].shape[2:]
        lengths = (span.stop - span.start for span in _whole_blocks(call))
        recalled = sum(int(np.minimum(np.arange(1, length + 1), key_size).sum()) for length in lengths)
        macs = recalled * heads * value_size * (2 if self._is_backward else 1)
        return Sketch(call, Demand(bytes_of(call), {given["q"].dtype.name: macs}))

    def golden(self, call: Call) -> dict[str, Array]:
        return exactly(call, recurrence.backward if self._is_backward else recurrence.forward)

    def plain(self, call: Call) -> dict[str, Array]:
        return in_own_dtypes(call, chunked.backward if self._is_backward else chunked.forward)

    def matrix_work(self, call: Call) -> int:
        """Whatever the chunk size, a token takes V products from each token that it recalls, or K x V from a state.

        The gradients of the values and of the scores each take as many.
        """
        given: dict[str, Any] = call.arguments
        gates = given["g"].reshape(-1, given["g"].shape[-1]).astype(np.float64)
        fading = np.fmax(np.fmin(-gates, _FORGOTTEN), 0)
        recalled = 0
        for span in _whole_blocks(call):
            for faded in fading[span].cumsum(0).T:
                oldest = np.searchsorted(faded, faded - _FORGOTTEN, side="right")
                recalled += int(np.minimum(np.arange(1, len(faded) + 1) - oldest, given["q"].shape[-1]).sum())
        return recalled * int(given["v"].shape[-1]) * (2 if self._is_backward else 1)

    def matrix_elements(self, call: Call, name: str) -> Array:
        shape = call.outputs[name].shape
        derived = np.zeros((shape[0] * shape[1], *shape[2:]), bool)
        for span in _whole_blocks(call):
            derived[span] = True
        return derived.reshape(shape)


# The states, dg and dbeta are not matrix outputs: under strong gates they may owe nothing to the cube.
class GatedDeltaRuleForward(_DeltaRule):
    name = "gated_delta_rule_fwd"
    summary = "linear attention whose state decays and is corrected by each token, with packed sequences"
    contract = FORWARD
    matrix_outputs: tuple[str, ...] = ("o",)
    _is_backward = False


class GatedDeltaRuleBackward(_DeltaRule):
    name = "gated_delta_rule_bwd"
    summary = "the gradients of gated_delta_rule_fwd for q, k, v, g, beta and the initial state"
    contract = BACKWARD
    matrix_outputs: tuple[str, ...] = ("dq", "dk", "dv")
    _is_backward = True


def _whole_blocks(call: Call) -> Iterator[slice]:
    """The vector unit may take the tokens of a sequence that fill no block."""
    for span in spans_of(call):
        if whole := (span.stop - span.start) // CUBE_BLOCK * CUBE_BLOCK:
            yield slice(span.start, span.start + whole)


def _draw(admitted: Admitted, name: str, seed: int, label: str) -> Array:
    tensor, sizes, chance = admitted.tensors[name], admitted.sizes, generator_for(seed, f"{label}/layer")
    if name == "cu_seqlens":
        return np.array(admitted.bounds or data.bounds(chance, sizes.sequences, sizes.tokens), tensor.dtype)
    if tensor.is_blank or tensor.file or tensor.range or name not in ("q", "k", "g", "beta"):
        return draw_tensor(tensor, seed, label)
    if name == "g":
        values = data.GATES[admitted.gates](chance, tensor.shape)
    elif name == "beta":
        values = data.betas(chance, tensor.shape, admitted.keys)
    else:
        values = data.unit_keys(chance, tensor.shape, admitted.keys if name == "k" else "random")
        if admitted.attributes["use_qk_l2norm_in_kernel"]:
            values *= chance.uniform(4, 12, (*tensor.shape[:-1], 1))
    if tensor.special:
        marked = draw_tensor(tensor, seed, label).astype(np.float64)
        values = np.where(np.isfinite(marked), values, marked)
    return values.astype(numpy_dtype(tensor.dtype))


def _warnings(admitted: Admitted) -> Iterator[str]:
    k, g, beta = (admitted.tensors[name] for name in ("k", "g", "beta"))
    if (packing := admitted.tensors.get("cu_seqlens")) and packing.range and not packing.file:
        yield "the range of cu_seqlens is ignored, and lengths that add up to T are drawn; give a list to set them"
    if (span := _range(g)) and span[1] > 0:
        yield f"g is the logarithm of a decay, but its range reaches {span[1]:g}; above 0 the state may overflow"
    squared_length = 1.0
    if (span := _range(k)) and not admitted.attributes["use_qk_l2norm_in_kernel"]:
        squared_length = k.shape[-1] * (span[0] * span[0] + span[0] * span[1] + span[1] * span[1]) / 3
    low, high = _range(beta) or (0, 1)
    if low < 0 or (low + high) / 2 * squared_length > _LARGEST_STABLE_STEP:
        yield (
            f"beta runs from {low:g} to {high:g} and |k|^2 is about {squared_length:.3g}. The state may overflow unless"
            " their product is between 0 and 2; leave out the ranges, or set use_qk_l2norm_in_kernel"
        )


def _range(tensor: TensorInput) -> tuple[float, float] | None:
    return None if tensor.file else tensor.range
