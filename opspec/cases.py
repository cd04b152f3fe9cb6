"""Cases, and NPUKernelBench's JSON Lines format for them."""

import json
import math
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from opspec.call import Attribute
from opspec.dtypes import dtype_named, finite_range, is_float
from opspec.jsonl import read_values
from opspec.npy import file_sha256, open_npy, stored_dtype
from portio.atomic import write_atomically
from portio.errors import InputError, unknown_name

MAX_CASES = 10_000
MAX_INPUTS = 256
MAX_RANK = 8
MAX_ELEMENTS = 1 << 32
MAX_NAME = 48

_DATA_KEYS = ("file", "path", "npy", "data", "value")
_OWN_KEYS = {"group": "input_group", "special": "special_values"}
_TENSOR_KEYS = ("name", "type", "required", "dtype", "shape", "range", *_DATA_KEYS)


class TensorInput(BaseModel, frozen=True):
    """Its data comes from `file`, or is uniform over `range`, or else is the dtype's default draw.

    With `group`, it comes from that group of the reference's own inputs, and `range` only describes it. With
    `special`, some of its values are replaced by NaN or by infinities. One that `is_blank` gets no data.
    """

    type: Literal["tensor"] = "tensor"
    dtype: str
    shape: tuple[int, ...]
    range: tuple[int | float, int | float] | None = None
    file: Path | None = None
    sha256: str | None = None
    group: int | None = None
    special: Literal["nan", "inf", "+inf", "-inf"] | None = None
    is_blank: bool = Field(default=False, exclude=True)


class TensorListInput(BaseModel, frozen=True):
    type: Literal["tensor_list"] = "tensor_list"
    tensors: tuple[TensorInput, ...]


class AttributeInput(BaseModel, frozen=True, ser_json_inf_nan="constants"):
    type: Literal["attr"] = "attr"
    value: Attribute


Input = Annotated[TensorInput | TensorListInput | AttributeInput, Field(discriminator="type")]


class Case(BaseModel, frozen=True, ser_json_inf_nan="constants"):
    """An input that is named but left empty is None. A built-in case has no file and no line.

    `derived` marks a shape that we added to the user's: `edge`, or `empty` where a tensor has no elements.
    `stands_for` describes a case that is too large to emulate, of which this one is a smaller copy, and `cut_from` is
    that case. One that `is_only_timed` gets no golden, so it may be larger than a CPU can check.
    """

    name: str
    inputs: dict[str, Input | None]
    file: Path | None = None
    line: int | None = None
    derived: Literal["edge", "empty"] | None = None
    stands_for: str | None = None
    cut_from: "Case | None" = None
    is_only_timed: bool = Field(default=False, exclude=True)

    def tensors(self) -> dict[str, TensorInput]:
        """Every tensor that is present. A member of a list is named as `x.0`."""
        found = {}
        for name, given in self.inputs.items():
            if isinstance(given, TensorInput):
                found[name] = given
            elif isinstance(given, TensorListInput):
                found |= {f"{name}.{number}": member for number, member in enumerate(given.tensors)}
        return found

    @property
    def elements(self) -> int:
        return sum(math.prod(tensor.shape) for tensor in self.tensors().values())

    @property
    def is_doubtful(self) -> bool:
        """Whether an added shape may lie outside the contract: it is empty, or stored integers may encode its sizes."""
        has_stored_integers = any(each.file and not is_float(each.dtype) for each in self.tensors().values())
        return self.derived == "empty" or (self.derived is not None and has_stored_integers)

    @contextmanager
    def located(self) -> Iterator[None]:
        """Give this case's file and line to any InputError raised inside."""
        try:
            yield
        except InputError as error:
            cause = error.cause if self.file else f"case {self.name}: {error.cause}"
            raise InputError(cause, self.file, self.line) from error


def read_cases(path: Path) -> tuple[Case, ...]:
    """JSON Lines, or a CANN Bench cases.yaml; or the cases that a task folder or a Model's file brings with it."""
    path = Path(path)
    # Both build on this module.
    if path.suffix.casefold() in (".yaml", ".yml"):
        from opspec.user.bench import read_bench_cases

        return read_bench_cases(path)
    if path.suffix.casefold() == ".py" or (path / "proto.yaml").is_file():
        from opspec.user.own_cases import own_cases

        return own_cases(path)
    cases: dict[str, Case] = {}
    for line, value in read_values(path):
        # One JSON array of cases is what json.dump gives for a list of them.
        for number, entry in enumerate(value if isinstance(value, list) else [value], 1):
            place = f"line-{line}-{number}" if isinstance(value, list) else f"line-{line}"
            try:
                if len(cases) == MAX_CASES:
                    raise InputError(f"there are more cases than the limit of {MAX_CASES:,}")
                inputs = parse_inputs(entry, path.absolute().parent)
            except InputError as error:
                cause = f"case {number} of the array: {error.cause}" if isinstance(value, list) else error.cause
                raise InputError(cause, path, line) from error
            name = case_name(entry) or place
            while name.casefold() in cases:
                name = f"{name}-{place}" if name.endswith(place) else f"{name[: MAX_NAME - 1 - len(place)]}-{place}"
            cases[name.casefold()] = Case(name=name, inputs=inputs, file=path.absolute(), line=line)
    if not cases:
        raise InputError('holds no cases; write one {"inputs": [...]} object on each line', path, 1)
    return tuple(cases.values())


def write_cases(path: Path, cases: Iterable[Case]) -> None:
    """JSON Lines that draw the same data from the same seed."""
    lines = []
    for case in cases:
        inputs = [{"name": name, **_written(given)} for name, given in case.inputs.items()]
        lines.append(json.dumps({"name": case.name, "inputs": inputs}, ensure_ascii=False) + "\n")
    write_atomically(path, "".join(lines))


def _written(given: Input | None) -> dict[str, Any]:
    if given is None:
        return {"required": False, "shape": None}
    if isinstance(given, TensorListInput):
        return {"type": given.type, "tensors": [_written(member) for member in given.tensors]}
    if isinstance(given, AttributeInput):
        return {"type": given.type, "value": given.value}
    written = given.model_dump(mode="json", exclude={"sha256"}, exclude_none=True)
    return {_OWN_KEYS.get(key, key): value for key, value in written.items()}


def case_name(entry: dict[str, Any]) -> str:
    given = next((entry[key] for key in ("name", "case_name", "case_id", "id") if entry.get(key) is not None), "")
    # The name labels a folder and a cell of a Markdown table.
    return re.sub(r"[^\w.=+]+", "-", unicodedata.normalize("NFC", str(given)))[:MAX_NAME].strip("-.")


def parse_inputs(entry: Any, folder: Path) -> dict[str, Input | None]:
    if not isinstance(entry, dict) or not isinstance(entry.get("inputs"), list):
        raise InputError(f'a case is an object with a list "inputs", not {_shown(entry)}')
    if not 0 < len(entry["inputs"]) <= MAX_INPUTS:
        raise InputError(f"a case has from 1 to {MAX_INPUTS} inputs, not {len(entry['inputs'])}")
    inputs: dict[str, Input | None] = {}
    for number, item in enumerate(entry["inputs"], 1):
        if item is None:
            continue
        if not isinstance(item, dict) or not isinstance(item.get("name"), str) or not item["name"].strip():
            raise InputError(f'input {number} must be an object with a "name", not {_shown(item)}')
        name = item["name"].strip()
        if name in inputs:
            raise InputError(f"input {name!r} is given twice")
        try:
            inputs[name] = _input(item, folder)
        except InputError as error:
            raise InputError(f"input {name!r}: {error.cause}") from error
    return inputs


def _input(item: dict[str, Any], folder: Path) -> Input | None:
    optional = not _boolean(item.get("required", True), '"required"')
    kind = item.get("type") or ("attr" if "value" in item and "shape" not in item else "tensor")
    match str(kind).strip().casefold():
        case "attr" | "attribute" | "scalar":
            return _attribute(item)
        case "tensor":
            _refuse_misspelt_keys(item)
            described = any(item.get(key) is not None for key in ("shape", *_DATA_KEYS))
            stated_null = "shape" in item and "required" not in item
            return None if not described and (optional or stated_null) else _tensor(item, folder)
        case "tensor_list":
            described = item.get("shapes") is not None or item.get("tensors") is not None
            return None if optional and not described else _tensor_list(item, folder)
    raise InputError(unknown_name("type", str(kind)[:MAX_NAME], ("tensor", "tensor_list", "attr")))


def _refuse_misspelt_keys(item: dict[str, Any]) -> None:
    """Unknown keys are accepted, but a misspelt "range" would silently change the data."""
    missing = [key for key in _TENSOR_KEYS if key not in item]
    for key in item:
        if key not in _TENSOR_KEYS and (meant := get_close_matches(key, missing, n=1, cutoff=0.8)):
            raise InputError(f"unknown key {key!r}. Did you mean {meant[0]!r}?")


def _tensor(item: dict[str, Any], folder: Path) -> TensorInput:
    dtype = None if item.get("dtype") is None else dtype_named(str(item["dtype"])[:MAX_NAME])
    shape = None if item.get("shape") is None else _shape(item["shape"])
    sources = [key for key in (*_DATA_KEYS, "range") if item.get(key) is not None]
    if len(sources) > 1:
        raise InputError(f'"{sources[0]}" and "{sources[1]}" both give the data; keep one')
    if sources and sources[0] != "range":
        return _stored_tensor(item[sources[0]], folder, dtype, shape)
    if dtype is None or shape is None:
        raise InputError(f'a tensor needs a "{"dtype" if dtype is None else "shape"}", or a .npy "file"')
    group, special = (item.get(key) for key in _OWN_KEYS.values())
    if special is not None and (special not in ("nan", "inf", "+inf", "-inf") or not is_float(dtype)):
        raise InputError(f'"special_values" is "nan", "inf", "+inf" or "-inf", for floats, not {_shown(special)}')
    return TensorInput(
        dtype=dtype,
        shape=shape,
        range=_range(item["range"], dtype) if sources else None,
        group=None if group is None else _integer(group, '"input_group"'),
        special=special,
    )


def _stored_tensor(name: Any, folder: Path, dtype: str | None, shape: tuple[int, ...] | None) -> TensorInput:
    if not isinstance(name, str) or not name.casefold().endswith(".npy") or "\0" in name:
        raise InputError(f'a tensor\'s data is given as "file": "NAME.npy", not as {_shown(name)}')
    path = Path(os.path.realpath(folder / name.replace("\\", "/")))
    stored = open_npy(path)
    held = dtype_named(stored_dtype(stored))
    if shape is not None and shape != stored.shape:
        raise InputError(f"the shape is {list(shape)}, but {path} holds {list(stored.shape)}")
    if dtype and is_float(dtype) and held in ("int16", "uint16"):
        raise InputError(f"{path} holds {held}, which could be numbers or {dtype} bits; save it as float32")
    return TensorInput(dtype=dtype or held, shape=_shape(list(stored.shape)), file=path, sha256=file_sha256(path))


def _tensor_list(item: dict[str, Any], folder: Path) -> TensorListInput:
    members = item.get("tensors")
    if members is None and isinstance(item.get("shapes"), list):
        members = [{"shape": shape} for shape in item["shapes"]]
    if not isinstance(members, list) or not all(isinstance(member, dict) for member in members):
        raise InputError('a tensor list needs "shapes", a list of shapes, or "tensors", a list of objects')
    if len(members) > MAX_INPUTS:
        raise InputError(f"a tensor list holds at most {MAX_INPUTS} tensors, not {len(members)}")
    shared = {key: item.get(key) for key in ("dtype", "range")}
    return TensorListInput(tensors=tuple(_tensor(shared | member, folder) for member in members))


def _shape(value: Any) -> tuple[int, ...]:
    if not isinstance(value, list):
        raise InputError(f"the shape must be a list such as [4, 130], not {_shown(value)}")
    if len(value) > MAX_RANK:
        raise InputError(f"the shape has {len(value)} axes, and the limit is {MAX_RANK}")
    shape = tuple(_integer(size, "a size in the shape") for size in value)
    if any(size < 0 for size in shape):
        raise InputError(f"the shape {list(shape)} has a negative size")
    if math.prod(size or 1 for size in shape) > MAX_ELEMENTS:
        raise InputError(f"the shape {list(shape)} is beyond the limit of {MAX_ELEMENTS:,} elements")
    return shape


def _range(value: Any, dtype: str) -> tuple[float, float]:
    if not isinstance(value, list) or len(value) != 2:
        raise InputError(f"the range must be [low, high], not {_shown(value)}")
    low, high = ((_number if is_float(dtype) else _integer)(end, "an end of the range") for end in value)
    least, most = finite_range(dtype)
    if not (least <= low <= most and least <= high <= most):
        raise InputError(f"the range {_shown(value)} is outside {dtype}'s, {least:g} to {most:g}")
    if low > high:
        raise InputError(f"the range {_shown(value)} has its low end above its high end")
    return low, high


def _attribute(item: dict[str, Any]) -> AttributeInput | None:
    if "value" not in item:
        raise InputError('an attribute needs a "value"; null leaves it at its default')
    value = item["value"]
    if value is None:
        return None
    _check_attribute(value)
    declared = str(item.get("dtype")).strip().casefold()
    # The format labels a list either "list" or by its elements' type, so only single values are converted.
    if not isinstance(value, list):
        if re.fullmatch(r"u?int\d*(_t)?|long", declared):
            value = _integer(value, "the value")
        elif re.fullmatch(r"float\d*|double", declared):
            value = _number(value, "the value")
        elif declared in ("bool", "boolean"):
            value = _boolean(value, "the value")
    return AttributeInput(value=value)


def _check_attribute(value: Any) -> None:
    if isinstance(value, dict):
        raise InputError(f"an attribute is an int, float, bool, str or list, not {_shown(value)}")
    if isinstance(value, list):
        for member in value:
            _check_attribute(member)
    elif type(value) is int:
        _integer(value, "the value")


def _integer(value: Any, what: str) -> int:
    written = isinstance(value, str) and re.fullmatch(r"\s*[-+]?[0-9]{1,20}\s*", value)
    if not (written or type(value) is int or (isinstance(value, float) and value.is_integer())):
        raise InputError(f"{what} must be a whole number, not {_shown(value)}")
    if not -(1 << 63) <= int(value) < 1 << 63:
        raise InputError(f"{what}, {_shown(value)}, does not fit in 64 bits")
    return int(value)


def _number(value: Any, what: str) -> float:
    try:
        if not isinstance(value, bool):
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{what} must be a number, not {_shown(value)}")


def _boolean(value: Any, what: str) -> bool:
    word = str(value).strip().casefold()
    if word not in ("true", "false", "1", "0"):
        raise InputError(f"{what} must be true or false, not {_shown(value)}")
    return word in ("true", "1")


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= 60 else text[:57] + "..."
