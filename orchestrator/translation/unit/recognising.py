"""Says what a kernel computes, by running it, and whether our template may stand in for it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from orchestrator.translation.unit.attention import Attention
from orchestrator.translation.unit.bounding import Shown, find_bounds
from orchestrator.translation.unit.code import Code
from orchestrator.translation.unit.finding_attention import best_attention, guesses
from orchestrator.translation.unit.finding_products import best_product
from orchestrator.translation.unit.form import Form
from orchestrator.translation.unit.linking import find_links
from orchestrator.translation.unit.sample import Sample
from orchestrator.translation.unit.trying import Play, Trier, with_random_data

_CHEAP = 1 << 22


@dataclass(frozen=True)
class Recognised:
    """It has either `shown`, after so many `runs`, or `why_not`. Unless `is_exact`, it only resembles `form`."""

    form: Form
    why_not: str | None = None
    is_exact: bool = True
    shown: Shown | None = None
    runs: int = 0


def _unexplained(form: Form, sample: Sample) -> str | None:
    used = {each.name for each in (*form.inputs, form.out)}
    if written := [name for name in sample.after if name != form.out.name]:
        return f"it also writes `{written[0]}`"
    if sample.opaque:
        return f"its parameter `{sample.opaque[0]}` is neither a scalar nor a pointer to scalars"
    if not all(map(math.isfinite, sample.reals.values())):
        return "one of its scalars is not finite"
    return next((f"it also takes `{name}`" for name in sample.before if name not in used), None)


def _with_its_scale(trier: Trier) -> Trier:
    """A parameter may equal the scale by chance."""
    form = trier.form
    if not isinstance(form, Attention) or not isinstance(form.scale, str):
        return trier
    value = trier.seen.reals[form.scale]
    if all(trier.holds(reals={form.scale: other}) for other in (value * 0.375, 2.0)):
        return trier
    return replace(trier, form=replace(form, scale=None if np.isclose(value, form.sizes["d"] ** -0.5) else value))


def _confirmed(form: Form, seen: Sample, code: Code, play: Play) -> Recognised:
    trier = _with_its_scale(Trier(form, seen, play))
    first, *others = form.trials
    if not trier.holds(kind=first):
        return Recognised(form, f"it differs from our reference on {form.trials[first]}", False)
    # A large launch is made small first.
    small = find_links(trier) if form.work > _CHEAP else None
    for kind in others:
        if not (trier.holds(small.sizes, small.knobs, kind=kind) if small else trier.holds(kind=kind)):
            return Recognised(form, f"it differs from our reference on {form.trials[kind]}", False)
    small = small or find_links(trier)
    shown = find_bounds(trier, small.links, small.sizes, code.numbers)
    return Recognised(trier.form, shown=shown, runs=trier.runs)


def recognise(seen: Sample, writable: Sequence[str], code: Code, play: Play, veto: str | None) -> Recognised | None:
    """`writable` are the tensors that are not const. With a `veto`, nothing is replaced, for that reason.

    `play` needs a build, so it is not called for a kernel that its own data and shapes rule out.
    """
    outputs = list(seen.after or writable)
    constants = code.numbers.constants
    may_attend = code.has_exponentials and any(any(guesses(seen, [out], constants)) for out in outputs)
    own = best_product(seen, outputs)
    if not (own or may_attend):
        return None
    if own and own.is_close and not may_attend and (why := own.product.misfit(seen)):
        values = seen.before[own.product.a.name][:4096].astype(np.float32), seen.before[own.product.b.name][:4096]
        if all(len(np.unique(each.astype(np.float32))) > min(each.size // 2, 64) for each in values):
            return Recognised(own.product, why, not own.beyond)
    if not (fresh := play(with_random_data(seen))):
        why = "it could not be run alone, on other data"
        return (
            Recognised(own.product, own.product.misfit(seen) or why, not own.beyond) if own and own.is_close else None
        )
    outputs = list(fresh.after)
    form: Form | None = best_attention(fresh, outputs, constants) if may_attend else None
    beyond = None
    if form is None:
        if not (fit := best_product(fresh, outputs)) or fit.is_blind:
            return None
        form, beyond = fit.product, fit.beyond
    if why := form.misfit(fresh) or _unexplained(form, fresh) or veto:
        return Recognised(form, why, not beyond)
    # Coarse sums can look like something more, so the exact trials decide.
    found = _confirmed(form, seen, code, play)
    return replace(found, why_not=beyond) if beyond and found.why_not else found
