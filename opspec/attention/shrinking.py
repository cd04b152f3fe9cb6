"""Smaller copies of a case, in which to look for the same fault."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from opspec.attention.contract import admit
from opspec.attention.dropout import drop_mask_bytes
from opspec.attention.geometry import Geometry
from opspec.attention.masks import mask_shapes
from opspec.attention.pse import pse_form, pse_shapes
from opspec.cases import AttributeInput, Case
from portio.errors import InputError

# What the emulator and the golden take a few seconds over.
_QUICK_ELEMENTS, _QUICK_MACS = 1 << 23, 1 << 31


def load(case: Case) -> float:
    sizes = admit(case)[1]
    elements = math.prod(sizes.query_shape) + 2 * math.prod(sizes.key_shape)
    return max(elements / _QUICK_ELEMENTS, sizes.pairs * (sizes.head_size + sizes.value_size) / _QUICK_MACS)


def smaller(case: Case) -> Iterator[Case]:
    bound, sizes = admit(case)
    stored = {name for name, tensor in bound.tensors.items() if tensor.file}
    for variant in dict.fromkeys(_with_prefix(each) for each in _variants(sizes)):
        shapes = {"query": variant.query_shape, "key": variant.key_shape, "value": variant.value_shape}
        if mask := bound.tensors.get("atten_mask"):
            form = next(form for form, shape in mask_shapes(sizes).items() if shape == mask.shape)
            shapes["atten_mask"] = mask_shapes(variant)[form]
        if pse := bound.tensors.get("pse"):
            form = pse_form(pse.shape, sizes)
            shapes["pse"] = pse_shapes(variant).get(form) or pse_shapes(variant)[form.replace("H", "S")]
        if "drop_mask" in bound.tensors:
            shapes["drop_mask"] = (drop_mask_bytes(variant),)
        if any(shapes[name] != bound.tensors[name].shape for name in stored):
            continue
        tensors = {name: bound.tensors[name].model_copy(update={"shape": shape}) for name, shape in shapes.items()}
        attributes = {name: AttributeInput(value=each) for name, each in variant.attributes().items()}
        del attributes["sparse_mode"]
        shrunk = case.model_copy(update={"inputs": case.inputs | tensors | attributes})
        with suppress(InputError):  # A cut may break a rule that ties sizes together, as a compressed pse has.
            admit(shrunk)
            if shrunk.elements < case.elements:
                yield shrunk


def _variants(sizes: Geometry) -> Iterator[Geometry]:
    alone = _with_lengths(sizes, [max(sizes.lengths, key=min)]) if sizes.lengths else replace(sizes, batch=1)
    one_head = replace(alone, heads=1, key_heads=1)
    yield _with_lengths(one_head, [(1, 1)])
    yield from (one_head, alone, replace(sizes, heads=sizes.heads // sizes.key_heads, key_heads=1))
    lengths = sizes.lengths or [(sizes.queries, sizes.keys)]
    # What is left past the last whole tile is what a tail's fault needs.
    for cut in (lambda size: 1, lambda size: (size - 1) % 128 + 1, lambda size: (size + 1) // 2):
        yield _with_lengths(sizes, [(queries and cut(queries), keys) for queries, keys in lengths])
        yield _with_lengths(sizes, [(queries, keys and cut(keys)) for queries, keys in lengths])


def _with_lengths(sizes: Geometry, lengths: list[tuple[int, int]]) -> Geometry:
    queries, keys = map(sum, zip(*lengths, strict=True))
    resized = replace(sizes, queries=queries, keys=keys)
    return replace(resized, batch=len(lengths), lengths=tuple(lengths)) if sizes.lengths else resized


def _with_prefix(sizes: Geometry) -> Geometry:
    """With the nearest prefix that suits the new lengths."""
    if not sizes.prefix:
        return sizes
    nearest = (min(max(each.prefix, each.keys - each.queries), each.keys) for each in sizes.sequences())
    return replace(sizes, prefix=tuple(nearest))
