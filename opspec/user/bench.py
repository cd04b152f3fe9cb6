"""CANN Bench task folders: `proto.yaml`, `golden.py` and `cases.yaml`."""

import math
import re
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, NonNegativeFloat, ValidationError

from opspec.cases import MAX_CASES, Case, case_name, parse_inputs
from opspec.dtypes import dtype_named, finite_range, is_float
from opspec.jsonl import MAX_FILE_BYTES, MAX_NESTING
from portio.errors import InputError
from portio.text import read_text

PROTO, GOLDEN, CASES = "proto.yaml", "golden.py", "cases.yaml"
_MOST_VALUES = 1 << 20
# YAML 1.1 reads 1e-6, which has no point, as a string.
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*[eE][-+]?\d+|inf|nan)")


class Declared(BaseModel, frozen=True):
    """An input, an attribute or an output. `index_gather` marks indices that may be any among equal values."""

    name: str
    type: str = ""
    optional: bool = False
    compare: bool = True
    index_gather: dict[str, Any] | None = None


class BenchTask(BaseModel, frozen=True):
    name: str
    schema_text: str = ""
    inputs: list[Declared]
    attrs: list[Declared] = []
    outputs: list[Declared] = []
    precision_thresholds: dict[str, NonNegativeFloat] = {}

    @property
    def function(self) -> str:
        return self.schema_text.partition("(")[0].strip() or self.name


def read_task(folder: Path) -> BenchTask:
    path = folder / PROTO
    document = _read_yaml(path)[0]
    operator = document.get("operator") if isinstance(document, dict) else None
    if not isinstance(operator, dict):
        raise InputError("needs a mapping under `operator:`", path, 1)
    fields = {key: value for key, value in operator.items() if value is not None}
    try:
        return BenchTask.model_validate(fields | {"schema_text": fields.get("schema", "")})
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"operator.{'.'.join(map(str, first['loc']))}: {first['msg']}", path) from error


def read_bench_cases(path: Path) -> tuple[Case, ...]:
    document, root = _read_yaml(path)
    if not (path.parent / PROTO).is_file():
        raise InputError(f"is read as a CANN Bench task's cases, which need the {PROTO} beside them", path)
    task = read_task(path.parent)
    entries = document.get("cases") if isinstance(document, dict) else None
    if not isinstance(entries, list) or not 0 < len(entries) <= MAX_CASES:
        raise InputError(f"needs a list of 1 to {MAX_CASES:,} cases under `cases:`", path, 1)
    nodes = next(value for key, value in reversed(root.value) if key.value == "cases").value
    cases: dict[str, Case] = {}
    for entry, node in zip(entries, nodes, strict=True):
        line = node.start_mark.line + 1
        try:
            if not isinstance(entry, dict):
                raise InputError("a case is a mapping with input_shape, dtype, attrs and value_range")
            inputs = parse_inputs({"inputs": [*_tensors(task, entry), *_attributes(task, entry)]}, path.parent)
        except InputError as error:
            raise InputError(error.cause, path, line) from error
        name = case_name({"id": f"case-{entry.get('case_id', len(cases) + 1)}"})
        name = f"{name[:32]}-line-{line}" if name.casefold() in cases else name
        cases[name.casefold()] = Case(name=name, inputs=inputs, file=path.absolute(), line=line)
    return tuple(cases.values())


def _read_yaml(path: Path) -> tuple[Any, Any]:
    """The document, and its nodes, which know their lines."""
    text = read_text(path)
    if len(text) > MAX_FILE_BYTES:
        raise InputError(f"is larger than the limit of {MAX_FILE_BYTES >> 20} MiB", path)
    try:
        loader = yaml.SafeLoader(text)
        root = loader.get_single_node()
        _check_size(root)
        return root and loader.construct_document(root), root
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise InputError(f"is not valid YAML: {error.problem}", path, line) from error
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"is not valid YAML: {error}", path) from error
    except RecursionError as error:
        raise InputError(f"has more than {MAX_NESTING} levels or {_MOST_VALUES:,} values", path) from error


def _check_size(root: Any) -> None:
    """Aliases let a short file stand for a huge one."""
    waiting, count = [(root, 0)], 0
    while waiting:
        node, depth = waiting.pop()
        if isinstance(node, yaml.CollectionNode):
            if depth > MAX_NESTING or (count := count + len(node.value)) > _MOST_VALUES:
                raise RecursionError
            waiting += [(each[1] if isinstance(each, tuple) else each, depth + 1) for each in node.value]


def _is_nested(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(member, list) for member in value)


def _nth(values: Any, number: int) -> Any:
    """A list that is too short repeats its last member."""
    return values[min(number, len(values) - 1)] if isinstance(values, list) and values else values


def _tensors(task: BenchTask, entry: dict[str, Any]) -> list[dict[str, Any]]:
    shapes, ranges = entry.get("input_shape"), entry.get("value_range")
    if not isinstance(shapes, list):
        raise InputError("a case needs input_shape, a list with a shape for each input")
    shapes = shapes if _is_nested(shapes) else [shapes]
    if len(shapes) > len(task.inputs):
        raise InputError(f"input_shape has {len(shapes)} shapes, but {PROTO} lists {len(task.inputs)} inputs")
    items: list[dict[str, Any]] = []
    for number, (declared, shape) in enumerate(zip(task.inputs, shapes, strict=False)):
        dtype, ends = _nth(entry.get("dtype"), number), _nth(ranges, number) if _is_nested(ranges) else ranges
        if shape is None or (isinstance(shape, list) and None in shape):
            items.append({"name": declared.name, "required": False})
        elif _is_nested(shape):
            members = [
                _tensor(each, _nth(dtype, at), _nth(ends, at) if _is_nested(ends) else ends)
                for at, each in enumerate(shape)
            ]
            items.append({"name": declared.name, "type": "tensor_list", "tensors": members})
        else:
            items.append({"name": declared.name, **_tensor(shape, dtype, ends)})
    return items


def _tensor(shape: Any, dtype: Any, ends: Any) -> dict[str, Any]:
    dtype = dtype_named(str(dtype)[:40])
    ends = [0, 1 if is_float(dtype) else 100] if ends is None else ends
    try:
        low, high = (_number(_nth(ends, end)) for end in (0, 1))
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"a value_range is [low, high], not {str(ends)[:60]}") from error
    special = None
    if not (math.isfinite(low) and math.isfinite(high)):
        special = "nan" if math.isnan(low) or math.isnan(high) else "inf"
        if math.isfinite(low) or math.isfinite(high):
            special = "+inf" if math.isfinite(low) else "-inf"
        low, high = low if math.isfinite(low) else min(-1, high - 1), high if math.isfinite(high) else max(1, low + 1)
        low, high = (low, high) if math.isfinite(low) and math.isfinite(high) else (-1, 1)
    least, most = finite_range(dtype)
    held = [min(max(end, least), most) for end in (low, high)]
    if not is_float(dtype):
        held, special = [int(end) for end in held], None
    return {"dtype": dtype, "shape": shape, "range": held, "special_values": special}


def _number(value: Any) -> float:
    return value if isinstance(value, int) and abs(value) < 1 << 64 else float(value)


def _attributes(task: BenchTask, entry: dict[str, Any]) -> list[dict[str, Any]]:
    given = entry.get("attrs") or {}
    if not isinstance(given, dict):
        raise InputError("attrs is a mapping from names to values")
    types = {declared.name: declared.type for declared in task.attrs}
    items = []
    for name, value in given.items():
        if value is None and any(declared.name == name for declared in task.inputs):
            continue
        if isinstance(value, str) and not types.get(name, "").startswith("str") and _NUMBER.fullmatch(value):
            value = float(value)
        if not isinstance(value, int | float | str | list | None):
            raise InputError(f"attribute {name!r} must be an int, float, bool, string or list")
        items.append({"name": name, "type": "attr", "value": value})
    return items
