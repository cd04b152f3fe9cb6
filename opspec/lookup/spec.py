"""The lookup in one shard of a vocabulary. The results of all the shards add up to the whole table's."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from opspec.call import Array, Call, TensorSpec
from opspec.cases import Case
from opspec.lookup import cases
from opspec.lookup.contract import CONTRACT, admit
from opspec.lookup.data import draw_ids, draw_weight
from opspec.sketch import Demand, Sketch, blanked, bytes_of


class EmbeddingLookup:
    name = "embedding_lookup"
    aliases: tuple[str, ...] = ()
    summary = "the rows of one shard of an embedding table, bit for bit, with zeros for ids outside it"
    contract = CONTRACT
    matrix_outputs: tuple[str, ...] = ()

    def check(self, case: Case) -> list[str]:
        with case.located():
            admit(case)
        return []

    def practice_cases(self) -> tuple[Case, ...]:
        return cases.practice_cases()

    def final_cases(self, seed: int, like: Sequence[Case] = ()) -> tuple[Case, ...]:
        return tuple(like) or cases.final_cases(seed)

    def timed_cases(self) -> tuple[Case, ...]:
        return cases.timed_cases()

    def reduced(self, case: Case) -> Case:
        return cases.reduced(case)

    def smaller(self, case: Case) -> Iterable[Case]:
        return cases.smaller(case)

    def draw(self, case: Case, seed: int) -> Call:
        with case.located():
            admitted = admit(case)
            return Call(
                case=case.name,
                arguments={
                    "input_ids": draw_ids(admitted, seed, f"{case.name}/input_ids"),
                    "weight": draw_weight(admitted, seed, f"{case.name}/weight"),
                    "vocab_start_index": admitted.start,
                    "vocab_end_index": admitted.end,
                },
                outputs={"out": TensorSpec(dtype=admitted.weight.dtype, shape=admitted.out_shape)},
            )

    def sketch(self, case: Case, seed: int) -> Sketch:
        """Only the rows that are asked for need be read, and each only once."""
        call = self.draw(blanked(case), seed)
        given: dict[str, Any] = call.arguments
        ids, weight = given["input_ids"].astype(np.int64), given["weight"]
        rows = np.unique(ids[(ids >= given["vocab_start_index"]) & (ids < given["vocab_end_index"])]).size
        return Sketch(call, Demand(bytes_of(call, unread=("weight",)) + rows * weight.shape[1] * weight.itemsize, {}))

    def golden(self, call: Call) -> dict[str, Array]:
        with np.errstate(invalid="ignore"):  # Widening a signalling NaN sets this flag.
            return {"out": self.plain(call)["out"].astype(np.float64)}

    def plain(self, call: Call) -> dict[str, Array]:
        given: dict[str, Any] = call.arguments
        ids, weight, start = (
            given["input_ids"].reshape(-1).astype(np.int64),
            given["weight"],
            given["vocab_start_index"],
        )
        hit = (ids >= start) & (ids < given["vocab_end_index"])
        out = np.zeros((ids.size, weight.shape[1]), weight.dtype)
        out[hit] = weight[ids[hit] - start]
        return {"out": out.reshape(call.outputs["out"].shape)}

    def matrix_work(self, call: Call) -> int:
        return 0

    def matrix_elements(self, call: Call, name: str) -> Array:
        return np.zeros(call.outputs[name].shape, bool)
