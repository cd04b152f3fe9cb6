"""One call of a reference: as it is written, or in fp64 under a tracer."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np

from opspec.child import numpy_steps
from opspec.child.forms import Lacking, Loaded, Refusal, as_arrays, as_tensors, call_by_name, seed_everything
from opspec.child.products import is_pattern
from opspec.child.tracer import Tracer


def run(loaded: Loaded, request: dict[str, Any]) -> dict[str, Any]:
    try:
        reply = _run(loaded, request, loaded.takes_tensors)
    except (Lacking, MemoryError):
        raise
    except Exception as error:
        if not loaded.may_take_either:
            raise
        try:
            reply = _run(loaded, request, not loaded.takes_tensors)
        except Exception:
            raise error from None
        loaded.takes_tensors = not loaded.takes_tensors
    loaded.may_take_either = False
    return reply


def _run(loaded: Loaded, request: dict[str, Any], takes_tensors: bool) -> dict[str, Any]:
    floats, before = request["floats"], request["arguments"]
    arguments = {name: _cast(value, floats) for name, value in before.items()}
    state = {name: _cast(value, floats) for name, value in request["state"].items()}
    function = loaded.function(request["settings"], state, request["seed"], exact=floats == "float64")
    tracer = None if request["trace"] is None else Tracer(loaded.path, **request["trace"])
    wrap = as_tensors if takes_tensors else numpy_steps.traced if tracer else numpy_steps.bare
    given = {name: wrap(value) for name, value in arguments.items()}
    if tracer:
        matrices = (values for values in _arrays([*arguments.values(), *state.values()]) if values.ndim > 1)
        tracer.products.patterns_are_data = all(is_pattern(values) for values in matrices)
    seed_everything(request["seed"])
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        stack.enter_context(np.errstate(all="ignore"))
        stack.enter_context(numpy_steps.tracing(tracer))
        if tracer and "torch" in sys.modules:
            from opspec.child import torch_steps

            stack.enter_context(torch_steps.tracing(tracer))
        returned = call_by_name(function, given)

    keys = [str(key) for key in returned] if isinstance(returned, dict) else None
    members = list(returned.values() if isinstance(returned, dict) else _flattened(returned))
    results = [] if returned is None else [_result(member) for member in members]
    after = {name: as_arrays(given[name]) for name, value in before.items() if isinstance(value, np.ndarray)}
    with np.errstate(all="ignore"):
        updated = {name: now for name, now in after.items() if not _same(now, before[name])}
    reply: dict[str, Any] = {"results": results, "keys": keys, "updated": updated}
    reply["stated"] = [takes_tensors or numpy_steps.is_stated(member) for member in members]
    reply["in_torch"] = takes_tensors
    reply["has_lists"] = list in map(type, returned if isinstance(returned, tuple) else [returned])
    if tracer:
        arrays = [values for values in (*results, *updated.values()) if values is not None]
        reply |= {"casts": tracer.casts, "rounds": tracer.rounds, "work": tracer.work, "macs": tracer.products.total}
        reply["unseen_casts"] = tracer.unseen_casts
        reply["demand"] = tracer.products.demand(arrays)
        reply["rankings"] = [_ranking(tracer, values) for values in results]
    return reply


def _cast(value: Any, floats: str | None) -> Any:
    """A copy, with its floats in the dtype `floats`."""
    if isinstance(value, list):
        return [_cast(member, floats) for member in value]
    if not isinstance(value, np.ndarray):
        return value
    is_float = value.dtype.kind == "f" or value.dtype.name == "bfloat16"
    return value.astype(floats if floats and is_float else value.dtype)


def _arrays(values: list[Any]) -> Iterator[Any]:
    return (value for value in _flattened(values) if isinstance(value, np.ndarray))


def _flattened(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for member in value:
            yield from _flattened(member)
    else:
        yield value


def _result(member: Any) -> Any:
    if member is None:
        return None
    values = np.asarray(member) if isinstance(member, int | float | np.generic) else member
    if not isinstance(values := as_arrays(values), np.ndarray):
        raise Refusal(f"the reference returned {type(member).__name__}, not an array of real numbers")
    return values


def _same(now: Any, before: Any) -> bool:
    before = before.astype(now.dtype)
    return now.shape == before.shape and bool(((now == before) | ((now != now) & (before != before))).all())


def _ranking(tracer: Tracer, values: Any) -> dict[str, Any] | None:
    if values is not None and values.dtype.kind in "iu":
        for ranking in reversed(tracer.rankings):
            if ranking.gave(values):
                return vars(ranking) | {"indices": None}
    return None
