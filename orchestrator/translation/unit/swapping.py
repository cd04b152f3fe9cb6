"""Puts what was shown of a kernel in the terms that the translator takes, and in words."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from npuemu.cuda.trace import Launch
from orchestrator.translation.unit.attention import Attention
from orchestrator.translation.unit.bounding import Shown
from orchestrator.translation.unit.form import Form
from orchestrator.translation.unit.sample import Sample
from workers.translate.cube.swap import Size, Swap, Tie

_ORDER = ("batch", "m", "n", "k", "keyHeads", "group", "queries", "keys", "headSize")
_LETTERS = {"keyHeads": "key heads", "headSize": "the head size", "group": "the heads for each key head"}


def _renamed(tie: Tie, names: Mapping[str, str]) -> Tie:
    return replace(tie, sizes=tuple(names[axis] for axis in tie.sizes))


def _size(size: Size, names: Mapping[str, str]) -> Size:
    source = _renamed(size.source, names) if isinstance(size.source, Tie) else size.source and names[size.source]
    return replace(size, name=names[size.name], source=source)


def _scale_of(form: Form) -> str | None:
    return form.scale if isinstance(form, Attention) and isinstance(form.scale, str) else None


def swap_for(launch: Launch, names: Sequence[str], seen: Sample, form: Form, shown: Shown) -> Swap:
    call, fields = form.call(seen)
    conditions = ["{0}.queries <= {0}.keys"] * shown.is_ordered + ["{0}.scale > 0"] * bool(_scale_of(form))
    sizes = (each for each in shown.sizes if each.source or each.name not in "bgr" or each.least > 1)
    return Swap(
        launch.kernel,
        launch.spelled,
        call,
        tuple(fields.items()),
        tuple(_size(each, form.fields) for each in sizes),
        tuple(_renamed(each, form.fields) for each in shown.ties),
        reals=tuple((name, value) for name, value in seen.reals.items() if name != _scale_of(form)),
        nulls=seen.nulls,
        present=(fields["bias"],) if "bias" in fields else (),
        conditions=tuple(conditions),
        types=tuple((name, argument.type) for name, argument in zip(names, launch.arguments, strict=True)),
    )


def admitted(form: Form, shown: Shown, seen: Sample, other: Sample) -> Form | None:
    """The form at the sizes of another launch of the same kernel, if the port's guard passes that."""
    sizes: dict[str, int] = {}
    for size in shown.sizes:
        if not isinstance(tie := size.source, Tie):
            sizes[size.name] = sizes[tie] if tie else size.least
            continue
        divisor = replace(tie, over=1).value(sizes | {size.name: 1}) or 1
        sizes[size.name] = value = other.knobs[tie.knob] * tie.over // divisor
        if value < size.least or value > (size.most or value) or value % size.step:
            return None
    free = _scale_of(form)
    is_same = all(
        other.reals[name] > 0 if name == free else other.reals[name] == seen.reals[name] for name in seen.reals
    )
    is_same &= other.nulls == seen.nulls and not (shown.is_ordered and sizes["q"] > sizes["k"])
    return form.resized(sizes) if is_same and all(tie.holds(other.knobs, sizes) for tie in shown.ties) else None


def limits_of(swap: Swap) -> str:
    limits = []
    for size in sorted(swap.sizes, key=lambda each: _ORDER.index(each.name)):
        name = _LETTERS.get(size.name, size.name.upper() if len(size.name) == 1 else size.name)
        if isinstance(size.source, Tie):
            span = f"from {size.least:,}" + (f" to {size.most:,}" if size.most else " up")
            limits.append(f"{name} {span}" + f" in multiples of {size.step}" * (size.step > 1))
        else:
            other = size.source and (size.source.upper() if len(size.source) == 1 else size.source)
            limits.append(f"{name} = {other or size.least}")
    return ", ".join(limits)
