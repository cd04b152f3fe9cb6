"""The built-in cases of the delta rule: a fixed list to practise on, and fresh ones to be judged on."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate

from opspec.cases import AttributeInput, Case, Input, TensorInput
from opspec.delta_rule.contract import DTYPES, admit
from opspec.delta_rule.geometry import CHUNK, Geometry
from opspec.sketch import as_given
from opspec.spec import Contract

FP16, BF16 = DTYPES


@dataclass(frozen=True)
class _Row:
    """`lengths` has one length for each sequence: a batch if they are equal, and else packed.

    `options` holds words: `start` for initial_state; `end` for final_state or dht; `norm`; `scale` for one that is
    not the default; `int32` for a cu_seqlens of that type, whose lengths are drawn with the data; and the names
    of the inputs that are in q's dtype rather than fp32.
    """

    label: str
    dtype: str
    lengths: tuple[int, ...]
    heads: tuple[int, int]
    head_sizes: tuple[int, int]
    gates: str
    keys: str
    options: str
    backward_copies: int = 1


# Most of dg's error is shared by all the tokens of a head in a sequence, and a few such errors have no steady RMS.
# So where the state lasts, the backward cases repeat their sequences.
_PRACTICE = (
    _Row("two-chunks", FP16, (128,), (2, 2), (128, 128), "weak", "random", "start end", 8),
    _Row("one-chunk", BF16, (64, 64), (2, 2), (64, 64), "weak", "random", ""),
    _Row("one-token", FP16, (1,) * 12, (4, 8), (64, 64), "ordinary", "random", "start end"),
    _Row("one-token", BF16, (1,) * 8, (4, 12), (64, 64), "weak", "random", "start norm beta"),
    _Row("tail", FP16, (15,) * 4, (2, 4), (64, 128), "weak", "random", "end norm g beta"),
    _Row("tail", BF16, (17,) * 4, (4, 4), (128, 64), "weak", "random", "start end initial_state dht"),
    _Row("tail", BF16, (63, 63), (1, 3), (64, 128), "weak", "random", "start end scale", 2),
    _Row("tail", FP16, (65, 65), (3, 3), (64, 64), "faint", "random", "start end initial_state beta", 2),
    _Row("gates", FP16, (150,), (1, 2), (128, 128), "ordinary", "random", "end"),
    _Row("gates", BF16, (130,), (2, 4), (64, 64), "ordinary", "random", "start norm g"),
    _Row("gates", FP16, (100, 100), (2, 2), (64, 64), "strong", "random", "start end scale dht"),
    _Row("gates", BF16, (140,), (1, 3), (128, 64), "strong", "random", "start end beta"),
    _Row("gates", FP16, (100,), (2, 4), (64, 64), "layer", "random", "start norm", 8),
    _Row("gates", FP16, (100,), (3, 3), (64, 64), "steep", "random", "end norm beta", 8),
    _Row("gates", BF16, (50,), (1, 4), (64, 64), "steep", "random", "end g beta", 8),
    _Row("keys", FP16, (140,), (4, 4), (64, 64), "faint", "cosine-0.3", "end", 2),
    _Row("keys", BF16, (100,), (2, 4), (128, 64), "faint", "cosine-0.5", "start end norm", 3),
    _Row("keys", FP16, (130,), (2, 4), (64, 128), "faint", "cosine-0.9", "start end"),
    _Row("keys", BF16, (110, 110), (4, 4), (64, 64), "faint", "cosine-1", "start end"),
    _Row("keys", FP16, (105,), (4, 4), (64, 64), "faint", "repeated", "end norm", 6),
    _Row("packed", FP16, (70, 0, 1, 64, 15, 0), (2, 4), (128, 128), "weak", "random", "start end", 2),
    _Row("packed", BF16, (0, 33, 129, 16, 5), (2, 4), (64, 64), "weak", "random", "end norm beta", 2),
    _Row("long", BF16, (520,), (2, 4), (64, 64), "faint", "random", "start end norm", 2),
    _Row("many-tasks", FP16, (20, 66, 3, 17, 9, 31), (3, 12), (64, 64), "weak", "random", "start end int32"),
)
_TIMED = (
    _Row("heads", BF16, (2048,), (32, 32), (128, 128), "ordinary", "random", "end"),
    _Row("long", BF16, (65536,) * 32, (1, 1), (128, 128), "ordinary", "random", "end"),
    _Row("grouped", BF16, (8192,) * 2, (16, 32), (128, 128), "ordinary", "random", "start end norm"),
)


@cache
def timed_cases(backward: bool) -> tuple[Case, ...]:
    return tuple(as_given(_case(row, backward)) for row in _TIMED)


@cache
def practice_cases(backward: bool) -> tuple[Case, ...]:
    return tuple(_case(row, backward) for row in _PRACTICE)


def final_cases(backward: bool, seed: int) -> tuple[Case, ...]:
    """The practice rows, with their dtypes and head sizes dealt again, at other lengths."""
    chance = random.Random(seed)
    taken = {case.name for case in practice_cases(backward)}
    swaps = {row.label: chance.random() < 0.5 for row in _PRACTICE}
    cases = []
    for row in _PRACTICE:
        dtype = DTYPES[DTYPES.index(row.dtype) ^ swaps[row.label]]
        head_sizes = chance.choice((row.head_sizes, row.head_sizes[::-1]))
        while True:
            case = _case(replace(row, dtype=dtype, head_sizes=head_sizes, lengths=_varied(row, chance)), backward)
            if case.name not in taken:
                break
        taken.add(case.name)
        cases.append(case)
    return tuple(cases)


def _varied(row: _Row, chance: random.Random) -> tuple[int, ...]:
    def near(length: int) -> int:
        if length <= 1 or length % CHUNK == 0:
            return length
        if row.label == "tail":
            return length + chance.randint(0, 2) * (1 if length % 16 == 1 else -1)
        moved = length + chance.randint(0, length // 5 + 1)
        return moved + (moved % CHUNK == 0)

    if len(set(row.lengths)) > 1:
        return tuple(chance.sample([near(length) for length in row.lengths], len(row.lengths)))
    length = near(row.lengths[0])
    more = chance.randint(1, 2) if length <= 1 or length % CHUNK == 0 else 0
    return (length,) * (len(row.lengths) + more)


def smaller(contract: Contract, case: Case) -> Iterator[Case]:
    admitted = admit(contract, case)
    sizes, tensors = admitted.sizes, admitted.tensors
    if any(tensor.file for name, tensor in tensors.items() if name != "cu_seqlens"):
        return
    is_packed = "cu_seqlens" in tensors
    one_sequence = replace(sizes, batch=1, sequences=1)
    one_head = replace(one_sequence, key_heads=1, heads=1)
    variants = [replace(one_head, tokens=1), one_head, one_sequence]
    variants += [replace(sizes, key_heads=1, heads=heads) for heads in (1, sizes.heads // sizes.key_heads)]
    if not is_packed:
        # What is left past the last whole chunk is what a tail's fault needs.
        variants += [replace(sizes, tokens=size) for size in ((sizes.tokens - 1) % CHUNK + 1, (sizes.tokens + 1) // 2)]
    for variant in dict.fromkeys(variants):
        inputs = case.inputs | {
            name: tensor.model_copy(update={"shape": variant.shapes[name]})
            for name, tensor in tensors.items()
            if name != "cu_seqlens"
        }
        if variant.sequences == 1:
            inputs.pop("cu_seqlens", None)
        if (cut := case.model_copy(update={"inputs": inputs})).elements < case.elements:
            yield cut


def _case(row: _Row, backward: bool) -> Case:
    lengths = row.lengths * (row.backward_copies if backward else 1)
    options, is_packed = row.options.split(), len(set(lengths)) > 1
    batch, tokens = (1, sum(lengths)) if is_packed else (len(lengths), lengths[0])
    sizes = Geometry(batch, tokens, *row.heads, *row.head_sizes, len(lengths))
    names = ["q", "k", "v", "g", "beta"] + ["do"] * backward
    names += ["initial_state"] * ("start" in options) + ["dht"] * (backward and "end" in options)
    narrow = ("q", "k", "v", "do", *options)
    inputs: dict[str, Input | None] = {
        name: TensorInput(dtype=row.dtype if name in narrow else "float32", shape=sizes.shapes[name]) for name in names
    }
    inputs["output_final_state"] = AttributeInput(value="end" in options)
    inputs["use_qk_l2norm_in_kernel"] = AttributeInput(value="norm" in options)
    inputs["draw_gates"], inputs["draw_keys"] = AttributeInput(value=row.gates), AttributeInput(value=row.keys)
    if "scale" in options:
        inputs["scale"] = AttributeInput(value=0.7)
    if "int32" in options:
        inputs["cu_seqlens"] = TensorInput(dtype="int32", shape=sizes.shapes["cu_seqlens"])
    elif is_packed:
        inputs["cu_seqlens"] = AttributeInput(value=[0, *accumulate(lengths)])
    detail = {"gates": [row.gates], "keys": [row.keys]}.get(row.label, [])
    shape = "x".join(map(str, (batch, tokens, sizes.heads, *row.head_sizes)))
    return Case(name="-".join((row.label, *detail, "fp16" if row.dtype == FP16 else "bf16", shape)), inputs=inputs)
