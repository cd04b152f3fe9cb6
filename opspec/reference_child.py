"""The process in which a user's reference runs: `python reference_child.py FOLDER`.

FOLDER holds request.json and an N.npy for each tensor. The answer is reply.json and an out-N.npy for each result.
It imports nothing of this project, so it starts quickly and the user's modules cannot collide with ours.
"""

import copy
import inspect
import json
import os
import sys
import traceback
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

# fp64 resolves the fine nudge, and fp32 does not.
_FINE, _COARSE = 2.0**-40, 2.0**-8


class Refusal(Exception):
    """The file runs, but is not a reference that can be used."""


def load(path: str, source: str) -> Callable[..., Any]:
    module = sys.modules["__reference__"] = types.ModuleType("__reference__")
    module.__file__ = path
    sys.argv = [path]
    sys.path.insert(0, str(Path(path).parent))
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    function: Callable[..., Any] | None = getattr(module, "reference", None)
    if not callable(function):
        raise Refusal("defines no function named reference; write `def reference(...)`, taking the inputs by name")
    return function


def call(function: Callable[..., Any], folder: Path, request: dict[str, Any], nudge: tuple[str, float] | None) -> Any:
    arguments = copy.deepcopy(request["values"])
    for number, name in enumerate(request["tensors"]):
        arguments[name] = tensor = np.load(folder / f"{number}.npy")
        if nudge and nudge[0] == name:
            tensor *= 1 + nudge[1] * np.random.default_rng(0).standard_normal(tensor.shape)
    try:
        inspect.signature(function).bind(**arguments)
    except TypeError as error:
        raise Refusal(f"reference() does not fit the case's inputs ({', '.join(arguments)}): {error}") from error
    return function(**arguments)


def by_name(result: Any, names: list[str]) -> dict[str, Any]:
    if isinstance(result, tuple | list):
        if len(result) > len(names):
            raise Refusal(f"reference() returned {len(result)} values, but the outputs are {', '.join(names)}")
        result = dict(zip(names, result, strict=False))
    elif not isinstance(result, dict):
        result = {names[0]: result}
    arrays = {}
    for name, value in result.items():
        if name not in names:
            raise Refusal(f"reference() returned {name!r}, but the outputs are {', '.join(names)}")
        if value is not None:
            arrays[name] = np.array(value)
            if arrays[name].dtype.kind not in "biuf" and arrays[name].dtype.name != "bfloat16":
                kind = arrays[name].dtype if isinstance(value, np.ndarray) else type(value).__name__
                raise Refusal(f"reference() returned {kind} for {name}, not an array of real numbers")
    if not arrays:
        raise Refusal("reference() returned nothing; return an array, a tuple in output order or a dict by name")
    return arrays


def casts_down(run: Callable[[tuple[str, float]], dict[str, Any]], base: dict[str, Any], floats: list[str]) -> bool:
    """Whether a result that follows a coarse change of some input mostly fails to follow a fine one."""
    for name in floats:
        fine, coarse = run((name, _FINE)), run((name, _COARSE))
        for output, values in base.items():
            if values.dtype == np.float64:
                with np.errstate(all="ignore"):
                    follows = np.abs(coarse[output] - values) > np.abs(values) * _COARSE / 64
                if 2 * np.count_nonzero(follows & (fine[output] == values)) > np.count_nonzero(follows):
                    return True
    return False


def answer(function: Callable[..., Any], folder: Path, request: dict[str, Any]) -> dict[str, Any]:
    def run(nudge: tuple[str, float] | None) -> dict[str, Any]:
        return by_name(call(function, folder, request, nudge), request["outputs"])

    results = run(None)
    for number, values in enumerate(results.values()):
        np.save(folder / f"out-{number}.npy", values.astype(np.float32) if values.dtype.name == "bfloat16" else values)
    dtypes = {name: values.dtype.name for name, values in results.items()}
    return {"dtypes": dtypes, "casts_down": casts_down(run, results, request["probe"])}


def failure(error: BaseException, path: str) -> dict[str, Any]:
    if isinstance(error, Refusal):
        return {"error": str(error)}
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
    is_exit = isinstance(error, SystemExit)
    cause = f"called sys.exit({error})" if is_exit else f"raised {type(error).__name__}: {error}"
    return {"error": f"the reference {cause}", **({"line": lines[-1]} if lines else {})}


def main(folder: Path) -> None:
    request = json.loads((folder / "request.json").read_text())
    reply: dict[str, Any] = {}
    try:
        function = load(request["path"], request["source"])
        code = getattr(inspect.unwrap(function), "__code__", None)
        reply["line"] = code.co_firstlineno if code and code.co_filename == request["path"] else None
        if "outputs" in request:
            reply |= answer(function, folder, request)
    except BaseException as error:
        reply |= failure(error, request["path"])
    (folder / "reply.json").write_text(json.dumps(reply))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
    os._exit(0)  # A thread that the reference left running must not hold up the answer.
