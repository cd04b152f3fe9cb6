"""The user's NumPy reference. It runs in a child process, which cannot touch our arrays or our standard output."""

import ast
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from opspec.call import Array, Call
from opspec.cases import AttributeInput, Case
from opspec.dtypes import is_float
from portio.errors import InputError
from portio.text import read_text

TIME_LIMIT_SECONDS = 600.0

_CHILD = Path(__file__).with_name("reference_child.py")
_STANDARD_ERROR = 2


@dataclass(frozen=True)
class ReferenceResult:
    """The goldens that the reference gave, by output name. `line` is where its function is defined."""

    outputs: dict[str, Array]
    line: int | None
    warnings: tuple[str, ...]


def check_reference(path: Path) -> None:
    """Raise InputError unless the file imports and defines `reference`."""
    with _scratch() as folder:
        _ask(path, folder, {})


def default_cases(reference: Path) -> Path | None:
    if not reference.name:
        return None
    beside = (reference.with_suffix(suffix) for suffix in (".jsonl", ".json"))
    return next((path for path in beside if path.is_file()), None)


def run_reference(path: Path, call: Call, case: Case | None, built_in: Mapping[str, Array]) -> ReferenceResult:
    """`case` is the user's case behind the call; with None, the reference gets every argument that is present."""
    arguments = _arguments(call, case)
    tensors = {name: value for name, value in arguments.items() if isinstance(value, np.ndarray)}
    floats = [name for name, tensor in tensors.items() if is_float(tensor.dtype.name)]
    request = {
        "tensors": list(tensors),
        "values": {name: value for name, value in arguments.items() if name not in tensors},
        "outputs": list(call.outputs),
        "probe": [],
    }
    with _scratch() as folder:
        for number, (name, tensor) in enumerate(tensors.items()):
            np.save(folder / f"{number}.npy", tensor.astype(np.float64) if name in floats else tensor)
        reply = _ask(path, folder, request, call.case)
        outputs = {name: np.load(folder / f"out-{number}.npy") for number, name in enumerate(reply["dtypes"])}
        for name, values in outputs.items():
            if values.shape != (shape := call.outputs[name].shape):
                cause = f"reference() returned shape {list(values.shape)} for {name}, which is {list(shape)}"
                raise InputError(f"{cause} (case {call.case})", path, reply["line"])
        narrow = any(is_float(dtype) and dtype != "float64" for dtype in reply["dtypes"].values())
        # Probing takes two more calls for each input, and agreement with the built-in golden already rules a cast out.
        if not narrow and not all(_agree(values, built_in[name]) for name, values in outputs.items()):
            narrow = _ask(path, folder, request | {"probe": floats}, call.case)["casts_down"]
    warning = (
        "the reference casts down from the fp64 in which its inputs arrive, so its own rounding counts against"
        " the kernel; remove the casts"
    )
    return ReferenceResult(outputs, reply["line"], (warning,) if narrow else ())


def _arguments(call: Call, case: Case | None) -> dict[str, Any]:
    if case is None:
        return {name: value for name, value in call.arguments.items() if value is not None}
    arguments: dict[str, Any] = {}
    for name, given in case.inputs.items():
        # A case may name an argument outside the contract, at its default; the call does not hold those.
        arguments[name] = call.arguments.get(name, given.value if isinstance(given, AttributeInput) else None)
    return arguments


def _agree(values: Array, golden: Array) -> bool:
    return bool(np.allclose(values, golden, rtol=1e-11, atol=1e-13, equal_nan=True))


def _source(path: Path) -> str:
    if path.is_dir():
        what = "a CANN Bench task, which is not supported" if (path / "proto.yaml").exists() else "a folder"
        raise InputError(f"is {what}; give a Python file that defines reference(...) over NumPy arrays", path)
    source = read_text(path)
    try:
        tree = ast.parse(source, str(path))
    except SyntaxError as error:
        raise InputError(f"is not valid Python: {error.msg}", path, error.lineno) from error
    except (ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"is not valid Python: {str(error) or 'it nests too deeply'}", path) from error
    defined = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    if "Model" in defined and "reference" not in defined:
        cause = "a torch Model is not supported as a reference; define reference(...) over NumPy arrays"
        raise InputError(cause, path, defined["Model"].lineno)
    return source


@contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="port-reference-") as name:
        yield Path(name)


def _ask(path: Path, folder: Path, request: Mapping[str, Any], case: str | None = None) -> dict[str, Any]:
    during = f" (case {case})" if case else ""
    (folder / "request.json").write_text(json.dumps({**request, "path": str(path.absolute()), "source": _source(path)}))
    answer = folder / "reply.json"
    answer.unlink(missing_ok=True)
    # -B writes no __pycache__, -P keeps our own folder off the module path, and -u loses nothing that is printed.
    command = [sys.executable, "-B", "-P", "-u", str(_CHILD), str(folder)]
    try:
        ended = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=_STANDARD_ERROR, timeout=TIME_LIMIT_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise InputError(f"the reference did not return within {TIME_LIMIT_SECONDS:g} s{during}", path) from error
    if not answer.exists():
        how = f"signal {-ended.returncode}" if ended.returncode < 0 else f"status {ended.returncode}"
        raise InputError(f"the reference's process ended with {how} before it returned{during}", path)
    reply: dict[str, Any] = json.loads(answer.read_text())
    if "error" in reply:
        raise InputError(reply["error"] + during, path, reply.get("line"))
    return reply
