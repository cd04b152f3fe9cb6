"""Answers requests on standard input until it closes. What the reference prints goes to standard error."""

import ctypes
import os
import resource
import signal
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from opspec.child.forms import Lacking, Loaded, Refusal
from opspec.child.numpy_steps import follow_new_arrays
from opspec.child.run import run
from opspec.child.tracer import NeedsItsDtypes, OverBudget
from opspec.child.wire import receive, send

_SET_PARENT_DEATH_SIGNAL = 1
# A shape that we added may take this much more memory. One huge array then fails at once.
_TRIAL_BYTES = 1 << 30


def main(memory_limit: int) -> None:
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    inherited = resource.getrlimit(resource.RLIMIT_DATA)[1]
    limit = memory_limit if inherited == resource.RLIM_INFINITY else min(memory_limit, inherited)
    resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    follow_new_arrays()
    loaded: Any = None
    path = ""
    try:
        while True:
            request = receive(requests)
            try:
                if request["do"] == "load":
                    path = request["path"]
                    loaded = Loaded(path, request["source"], request["golden"])
                reply = _answer(loaded, request)
            except BaseException as error:
                reply = _failure(error, path, limit)
            send(replies, reply)
    except (EOFError, OSError):
        os._exit(0)  # A thread that the reference left running must not keep the process.


def _answer(loaded: Loaded, request: dict[str, Any]) -> dict[str, Any]:
    match request["do"]:
        case "load":
            return loaded.describe()
        case "groups":
            groups = loaded.groups(request["seed"])
            return {"groups": [{name: _summary(value) for name, value in group.items()} for group in groups]}
        case "group":
            return {"inputs": loaded.groups(request["seed"])[request["number"]]}
        case "prepare":
            return {"inputs": loaded.prepared(request["arguments"], request["seed"])}
        case "state":
            return loaded.state(request["settings"], request["seed"])
    with _held_to(_TRIAL_BYTES if (request["trace"] or {}).get("budget") else None):
        return run(loaded, request)


@contextmanager
def _held_to(more_bytes: int | None) -> Iterator[None]:
    limits = resource.getrlimit(resource.RLIMIT_DATA)
    if more_bytes:
        used = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_DATA, (min(used + more_bytes, limits[1]), limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, limits)


def _summary(value: Any) -> Any:
    """A tensor without its data. `range` is None where that looks standard normal."""
    if isinstance(value, list):
        return [_summary(member) for member in value]
    if not isinstance(value, np.ndarray):
        return value
    sample = value.reshape(-1)[: 1 << 20].astype(np.float64)
    sample = sample[np.isfinite(sample)]
    ends = [sample.min(), sample.max()] if sample.size else None
    is_normal = ends and value.dtype.kind not in "biu" and ends[0] < -2 and ends[1] > 2 and abs(sample.std() - 1) < 0.2
    return {"dtype": value.dtype.name, "shape": value.shape, "range": None if is_normal else ends}


def _failure(error: BaseException, path: str, limit: int) -> dict[str, Any]:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
    kind, cause = "mistake", f"the reference raised {type(error).__name__}: {error}"
    if isinstance(error, Refusal):
        cause = str(error)
    elif isinstance(error, Lacking):
        kind, cause = "lacking", str(error)
    elif isinstance(error, ModuleNotFoundError) and error.name == "torch":
        kind, cause = "lacking", "the reference needs torch; install it with `pip install 'ascendc-port[torch]'`"
    elif isinstance(error, MemoryError) or "can't allocate memory" in str(error):
        kind, cause = "costly", f"the reference needs more than the limit of {limit / 2**30:.3g} GiB of memory"
    elif isinstance(error, OverBudget):
        kind, cause = "costly", "the reference does too much work"
    elif isinstance(error, NeedsItsDtypes):
        kind, cause = "bits", "the reference reads the bits of a float"
    elif isinstance(error, ModuleNotFoundError | FileNotFoundError):
        cause += ". Of your files, a reference can count only on those in its own folder"
    elif isinstance(error, SystemExit):
        cause = f"the reference called sys.exit({error})"
    return {"failure": kind, "cause": cause[:2000], "line": lines[-1] if lines else None}
