"""A user's reference in any of its forms, and what it is fed for a case."""

import ast
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from opspec.call import Array
from opspec.cases import AttributeInput, Case, TensorInput, TensorListInput
from opspec.child.forms import POSITIONAL
from opspec.draw import draw_tensor
from opspec.dtypes import is_float, numpy_dtype
from opspec.user.bench import GOLDEN, PROTO, BenchTask, read_task
from opspec.user.names import by_order_warning, pair_names
from opspec.user.process import ReferenceProcess
from portio.errors import InputError
from portio.text import read_text

_MOST_ALIVE = 3


class Parameters(BaseModel, frozen=True):
    names: list[str]
    required: list[str]
    any_name: bool
    any_count: bool
    defaults: dict[str, bool | int | float | str] = {}


class Description(BaseModel, frozen=True):
    """`settings` are the parameters of a Model's constructor. A task `prepares` its inputs with `get_input`."""

    line: int | None
    parameters: Parameters
    settings: list[str]
    is_model: bool
    prepares: bool


@dataclass(frozen=True)
class Routing:
    """Where a case's inputs go: its name for each parameter, for each of a Model's settings, and for `*args`."""

    parameters: dict[str, str]
    settings: dict[str, str]
    positional: list[str]
    warnings: list[str]

    @property
    def taken(self) -> set[str]:
        return {*self.parameters.values(), *self.settings.values(), *self.positional}


@dataclass(frozen=True)
class Feed:
    """One call's data. `state` holds a Model's tensors, and `made_with` everything that its constructor got."""

    arguments: dict[str, Any]
    seed: int
    settings: dict[str, Any] = field(default_factory=dict)
    state: dict[str, Array] = field(default_factory=dict)
    made_with: dict[str, Any] = field(default_factory=dict)

    def arrays(self) -> list[Array]:
        values = (*self.arguments.values(), *self.state.values())
        members = (member for value in values for member in (value if isinstance(value, list) else [value]))
        return [member for member in members if isinstance(member, np.ndarray)]

    def floats(self) -> list[Array]:
        return [values for values in self.arrays() if is_float(values.dtype.name)]


class Reference:
    def __init__(self, file: Path, source: str, bench: BenchTask | None) -> None:
        self.file, self.source, self.bench = file, source, bench
        self.process = ReferenceProcess(file, source, bench.function if bench else None)
        self.description = Description.model_validate(self.process.describe())

    def mistake(self, cause: str) -> InputError:
        return InputError(cause, self.file, self.description.line)

    @contextmanager
    def during(self, case: str) -> Iterator[None]:
        """Name the case in an error that points into the reference."""
        try:
            yield
        except InputError as error:
            if error.file != self.file:
                raise
            raise type(error)(f"{error.cause} (case {case})", error.file, error.line) from error

    def route(self, names: Collection[str], supplied: Collection[str] = ()) -> Routing:
        """`supplied` are parameters that have a value even if the case gives none."""
        wanted = self.description.parameters
        parameters = pair_names(wanted.names, names)
        settings = pair_names(self.description.settings, [name for name in names if name not in parameters.values()])
        settings |= {name: name for name in self.description.settings if name in names}
        spare = [name for name in names if name not in (*parameters.values(), *settings.values())]
        free = [name for name in wanted.names if name not in parameters]
        needed = [name for name in free if name in wanted.required and name not in supplied]
        by_order = {}
        if needed and len(needed) <= len(spare) <= len(free):
            by_order = dict(zip(needed if len(needed) == len(spare) else free, spare, strict=False))
        elif needed and wanted.any_count and len(spare) > len(free):
            by_order = dict(zip(free, spare, strict=False))
        elif needed:
            raise self.mistake(
                f"the reference does not fit the case's inputs ({', '.join(names)}): missing a required argument:"
                f" {needed[0]!r}"
            )
        spare = spare[len(by_order) :]
        parameters |= by_order | ({name: name for name in spare} if wanted.any_name else {})
        positional = spare if wanted.any_count and not wanted.any_name else []
        return Routing(parameters, settings, positional, by_order_warning(by_order, "the reference"))

    def draw(self, case: Case, seed: int) -> dict[str, Any]:
        """The case's values, by its own names."""

        @cache
        def group(number: int, seed: int) -> dict[str, Any]:
            return dict(self.process.ask({"do": "group", "number": number, "seed": seed})["inputs"])

        def data(tensor: TensorInput, name: str, member: int | None = None) -> Array:
            if tensor.group is None or tensor.is_blank:
                return draw_tensor(tensor, seed, f"{case.name}/{name}" + ("" if member is None else f".{member}"))
            # A file that draws its shapes too gives the listed ones only for the seed that listed them.
            for each in (seed, 0):
                made = group(tensor.group, each).get(name)
                made = made[member] if member is not None and isinstance(made, list) and member < len(made) else made
                if isinstance(made, np.ndarray) and made.shape == tensor.shape:
                    return made.astype(numpy_dtype(tensor.dtype))
            raise self.mistake(f"the inputs that the file makes no longer hold {name} as {list(tensor.shape)}")

        values: dict[str, Any] = {}
        for name, given in case.inputs.items():
            if isinstance(given, TensorInput):
                values[name] = data(given, name)
            elif isinstance(given, TensorListInput):
                values[name] = [data(member, name, number) for number, member in enumerate(given.tensors)]
            else:
                values[name] = given.value if isinstance(given, AttributeInput) else None
        if self.description.prepares:
            names = pair_names(self.description.parameters.names, values)
            given_now = {parameter: values[name] for parameter, name in names.items() if values[name] is not None}
            prepared = self.process.ask({"do": "prepare", "arguments": given_now, "seed": seed})["inputs"]
            values |= {names[parameter]: value for parameter, value in prepared.items() if parameter in names}
        return values

    def feed(
        self,
        routing: Routing,
        values: Mapping[str, Any],
        seed: int,
        supplied: Mapping[str, Any],
        shared: Callable[[Collection[str]], Mapping[str, Array | None]] = lambda names: {},
    ) -> Feed:
        """`shared` picks the Model's tensors that the operator gets too, each with the case's data for it, if any."""
        required = self.description.parameters.required
        arguments = {name: supplied[name] for name in required if name in supplied}
        for parameter, name in routing.parameters.items():
            has_default = parameter in self.description.parameters.names and parameter not in required
            if values[name] is not None or not (has_default or parameter in arguments):
                arguments[parameter] = values[name]
        if routing.positional:
            arguments[POSITIONAL] = [values[name] for name in routing.positional]
        if not self.description.is_model:
            return Feed(arguments, seed)

        settings = {setting: values[name] for setting, name in routing.settings.items() if values[name] is not None}
        made = self.process.ask({"do": "state", "settings": settings, "seed": seed})
        state: dict[str, Array] = made["weights"] | made["buffers"]
        dtype = next((each.dtype for each in Feed(arguments, seed).floats()), None)
        chosen, chance = shared(state), np.random.default_rng(seed % 2**63)
        for name, tensor in state.items():
            if (given := chosen.get(name)) is not None:
                state[name] = given
            elif name in made["weights"] and is_float(tensor.dtype.name):
                # A norm starts with weights of one and biases of zero, which a kernel could ignore unseen.
                if name in chosen and np.unique(tensor).size == 1:
                    tensor = (tensor + chance.uniform(-0.5, 0.5, tensor.shape)).astype(tensor.dtype)
                state[name] = tensor.astype(dtype if dtype and tensor.dtype == np.float32 else tensor.dtype)
        return Feed(arguments, seed, settings, state, made["settings"])


def python_source(file: Path) -> tuple[str, ast.Module]:
    source = read_text(file)
    try:
        return source, ast.parse(source, str(file))
    except SyntaxError as error:
        raise InputError(f"is not valid Python: {error.msg}", file, error.lineno) from error
    except (ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"is not valid Python: {str(error) or 'it nests too deeply'}", file) from error


def task_folder(path: Path) -> Path | None:
    """The CANN Bench task that `path` is, or is a file of."""
    folder = path.parent if path.name in (GOLDEN, PROTO) else path
    return folder if (folder / PROTO).is_file() else None


_opened: list[Reference] = []
_opening = threading.Lock()


def open_reference(path: Path) -> Reference:
    """The same object while the file stays the same, since torch takes seconds to import."""
    folder = task_folder(path)
    if folder is None and path.is_dir():
        raise InputError(f"is a folder with no {PROTO}; give a Python file, or a CANN Bench task's folder", path)
    file, bench = (folder / GOLDEN, read_task(folder)) if folder else (path, None)
    source = python_source(file)[0]
    with _opening:
        found = next((each for each in _opened if (each.file, each.source, each.bench) == (file, source, bench)), None)
        found = found or Reference(file, source, bench)
        _opened[:] = [found, *(each for each in _opened if each is not found)]
        while len(_opened) > _MOST_ALIVE:
            _opened.pop().process.close()
        return found
