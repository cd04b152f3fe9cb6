"""A family in a user's own folder: `family.toml`, a `bundle/` of templates, and for a new operator its reference."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import jinja2
from jinja2.sandbox import SandboxedEnvironment
from pydantic import BaseModel, Field, ValidationError, create_model

from kb.platform import Platform, find_platform
from opspec.operators import built_in
from opspec.spec import Contract
from portio.errors import InputError, unknown_name
from templates.family import Rendered, apply_settings, manifest_of, render_folder, require_fit
from templates.family_file import FamilyFile, InputTable, ParameterTable

FILE_NAME = "family.toml"

_DEFAULT_TYPES = {"int": (int,), "float": (float, int), "bool": (bool,), "str": (str,), "ints": (list,)}
_GIVEN_TO_TEMPLATES = ("platform", "manifest", "sources")


class UserFamily:
    """With no `contract`, it is another kernel for a built-in operator, and that operator's spec judges it."""

    def __init__(self, folder: Path) -> None:
        self.folder, file = folder, FamilyFile(_file_in(folder) or folder / FILE_NAME)
        self._table = table = file.table
        self._fault = file.fault
        self.summary, self.shapes = table.summary, table.shapes
        self.reference, self.cases = folder / table.reference, folder / table.cases
        self.contract = self._contract() if table.inputs or table.outputs else None
        spec = None if self.contract else built_in(table.op)
        if not (self.contract or spec):
            raise self._fault(("op",), f"{table.op} is not built in, so it needs [[inputs]] and [[outputs]]")
        self.op = spec.name if spec else table.op
        try:
            self.targets = tuple(find_platform(target).target for target in table.targets)
        except InputError as error:
            raise self._fault(("targets",), error.cause) from error
        fields: dict[str, Any] = {name: self._field(name, each) for name, each in table.parameters.items()}
        self.parameters: type[BaseModel] = create_model("Parameters", **fields)

    def configure(self, platform: Platform, settings: Mapping[str, str]) -> BaseModel:
        parameters = apply_settings(self.parameters, settings)
        for name, value in parameters:
            if (choices := self._table.parameters[name].choices) and value not in choices:
                raise InputError(f"--set {name}={value}: it must be one of {', '.join(map(str, choices))}")
        needs = {memory: self._need(memory, platform, parameters) for memory in self._table.needs}
        try:
            require_fit(platform, needs, parameters)
        except InputError as error:
            if settings:
                raise
            memory = next(name for name, size in needs.items() if size > platform.memories[name].size)
            raise self._fault(("needs", memory), error.cause.replace("--set:", "the defaults do not fit:")) from error
        return parameters

    def render(self, platform: Platform, settings: Mapping[str, str]) -> Rendered:
        values, bundle = self.configure(platform, settings).model_dump(), self.folder / "bundle"
        if not bundle.is_dir():
            raise InputError("is missing. It holds the family's kernel and host templates", bundle)
        names = [file.relative_to(bundle).as_posix().removesuffix(".j2") for file in sorted(bundle.rglob("*"))]
        manifest = manifest_of(self.op, platform, workspace=self._table.workspace, contract=self.contract).model_copy(
            update={
                "binding": tuple(name for name in names if re.fullmatch(r"python/[^/]+\.py", name)),
                "tests": tuple(name for name in names if re.fullmatch(r"tests/[^/]+\.cpp", name)),
            }
        )
        return Rendered(manifest, render_folder(bundle, **values, platform=platform, manifest=manifest))

    def _contract(self) -> Contract:
        table = self._table
        taken = dict.fromkeys(("stream", *("workspace", "bytes") * table.workspace), "a parameter of the entry point")
        for key, members in (("inputs", table.inputs), ("outputs", table.outputs)):
            for index, each in enumerate(members):
                if each.name in taken:
                    raise self._fault((key, index, "name"), f"{each.name} is already the name of {taken[each.name]}")
                taken[each.name] = f"an {key.removesuffix('s')}"
        for index, each in enumerate(table.inputs):
            if not _default_suits(each):
                cause = f"the kind of {each.name} is {each.kind}, so its default cannot be {each.default!r}"
                raise self._fault(("inputs", index, "default"), cause)
        if not table.outputs:
            raise self._fault(("inputs",), "the operator has no [[outputs]]")
        inputs = (
            each.model_dump() | {"required": each.default is None if each.required is None else each.required}
            for each in table.inputs
        )
        return Contract.model_validate({"inputs": tuple(inputs), "outputs": [dict(each) for each in table.outputs]})

    def _field(self, name: str, given: ParameterTable) -> tuple[type, Any]:
        place, kind = ("parameters", name), type(given.default)
        if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or name in _GIVEN_TO_TEMPLATES or hasattr(BaseModel, name):
            raise self._fault(place, f"a parameter cannot be named {name}. Use lower case, and a name of its own")
        limits: dict[str, Any] = {"ge": given.min, "le": given.max, "multiple_of": given.multiple_of}
        if kind in (bool, str) and any(limit is not None for limit in limits.values()):
            raise self._fault(place, f"{name} is not a number, so it takes no min, max or multiple_of")
        for key, limit in (("min", given.min), ("max", given.max)):
            if kind is int and isinstance(limit, float) and not limit.is_integer():
                raise self._fault((*place, key), f"the default of {name} is an integer, so its {key} must be one too")
        default = f"the default of {name} is {given.default!r}"
        try:
            create_model("Default", value=(kind, Field(**limits)))(value=given.default)
        except ValidationError as error:
            raise self._fault((*place, "default"), f"{default}: {error.errors()[0]['msg'].lower()}") from error
        if given.choices and given.default not in given.choices:
            raise self._fault((*place, "default"), f"{default}, which is not among its choices")
        listed: dict[str, Any] = {"enum": list(given.choices)} if given.choices else {}
        return kind, Field(given.default, description=given.description, json_schema_extra=listed, **limits)

    def _need(self, memory: str, platform: Platform, parameters: BaseModel) -> int:
        place = ("needs", memory)
        if memory not in platform.memories:
            raise self._fault(place, unknown_name("memory", memory, platform.memories))
        environment = SandboxedEnvironment(undefined=jinja2.StrictUndefined)
        try:
            expression = environment.compile_expression(self._table.needs[memory], undefined_to_none=False)
            size: Any = expression(**dict(parameters), platform=platform)
            if isinstance(size, bool) or int(size) < 0:
                raise ValueError(f"it is {size}")
            return int(size)
        except (jinja2.TemplateError, ArithmeticError, TypeError, ValueError) as error:
            raise self._fault(place, f"needs.{memory} is not a number of bytes: {error}") from error


def _default_suits(given: InputTable) -> bool:
    if isinstance(given.default, list) and any(type(each) is not int for each in given.default):
        return False
    return given.default is None or type(given.default) in _DEFAULT_TYPES.get(given.kind, ())


def _file_in(folder: Path) -> Path | None:
    """Its `family.toml`, in any letter case."""
    return max((file for file in folder.glob("*") if file.name.lower() == FILE_NAME and file.is_file()), default=None)


def family_folders(places: Iterable[Path]) -> list[Path]:
    """Each place is a family, or a folder of them."""
    folders = (folder for place in places for folder in (place, *sorted(place.glob("*/"))))
    return list(dict.fromkeys(filter(_file_in, folders)))
