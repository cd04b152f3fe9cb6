"""An operator's parameters, from its OpDef. Without one they come from its prototype, its JSON or its kernel."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from tree_sitter import Node

from kernelsrc.bundle import Bundle, Entry, Parameter
from kernelsrc.constants import constant
from kernelsrc.parsed import parse_bundle
from kernelsrc.syntax import declarators, name_of, text, walk
from kernelsrc.unit import Function, Unit, parameters_of
from npubox.harness.registered.names import folded, snake_case
from portio.errors import InputError, Unavailable
from portio.text import read_text

# By their names in an OpDef, a prototype or a JSON file, folded.
_ATTRIBUTES = {
    **{"int": "int", "float": "float", "bool": "bool", "string": "str", "str": "str", "type": "int"},
    **{"listint": "ints", "listfloat": "floats", "listbool": "ints"},
}
_TILED = re.compile(r"\bIMPL_OP(?:_OPTILING)?\s*\(\s*(\w+)\s*\)")
_OUTPUT_NAME = re.compile(r"out|^dst|^res", re.IGNORECASE)

# A method's name, and its arguments.
Step = tuple[str, list[Node]]


def read_entries(bundle: Bundle, npu_arch: int) -> tuple[Entry, ...]:
    """Raises Unavailable if there is a tiling function, and nothing says what it is given."""
    units = [
        unit for unit in parse_bundle(bundle, npu_arch).units if Path(unit.file).is_relative_to(bundle.layout.folder)
    ]
    found: dict[str, list[Parameter]] = {}
    for unit in (unit for unit in units if unit.file in bundle.layout.host):
        for name, constructors in _definitions(unit).items():
            found.setdefault(name, _of_op_def(unit, constructors))
    if not found:
        host = "\n".join(text(node) for unit in units for node in unit.statements)
        found = {name: _without_op_def(bundle, units, name) for name in dict.fromkeys(_TILED.findall(host))}
    return tuple(
        Entry(name=name, parameters=_in_place(parameters), aliases=(snake_case(name), f"aclnn{name}"))
        for name, parameters in found.items()
        if name.isascii()
    )


def _in_place(parameters: list[Parameter]) -> tuple[Parameter, ...]:
    """An output that has an input's name is that input."""
    inputs = {each.name for each in parameters if each.kind in ("input", "inputs")}
    updated = inputs & {each.name for each in parameters if each.kind == "output"}
    kept = (each for each in parameters if each.kind != "output" or each.name not in updated)
    return tuple(each.model_copy(update={"mutable": each.name in updated}) for each in kept)


def _parameter(**fields: Any) -> list[Parameter]:
    """A name that is no identifier is left out, and the run then says that it lacks that parameter."""
    try:
        return [Parameter(**fields)]
    except ValidationError:
        return []


def _bases(constructor: Function) -> list[str]:
    initialisers = (each for each in constructor.node.children if each.type == "field_initializer_list")
    return [
        name_of(base.named_children[0]).rpartition("::")[2] for each in initialisers for base in each.named_children
    ]


def _definitions(unit: Unit) -> dict[str, list[Function]]:
    """The constructors that make each operator, from the one that calls OpDef's to the operator's own."""
    constructors = {each.name: each for each in unit.functions if each.path[-2:] == (each.name, each.name)}
    chains: dict[str, list[Function]] = {"OpDef": []}
    for name, constructor in constructors.items():
        if base := next((base for base in _bases(constructor) if base in chains), None):
            chains[name] = [*chains[base], constructor]
    shared = {"OpDef", *(each.name for chain in chains.values() for each in chain[:-1])}
    return {name: chain for name, chain in chains.items() if name not in shared}


def _steps(node: Node | None) -> tuple[str, list[Step]]:
    """`a.f(1).g()` is `a`, and the steps f and g. The object is empty for `this`."""
    steps: list[Step] = []
    while node is not None and node.type == "call_expression":
        callee, arguments = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        is_method = callee is not None and callee.type == "field_expression"
        name = name_of(callee.child_by_field_name("field") if callee and is_method else callee)
        steps.insert(0, (name.rpartition("::")[2], arguments.named_children if arguments else []))
        node = callee.child_by_field_name("argument") if callee and is_method else None
    return "" if text(node).strip("(*)") == "this" else text(node), steps


class _Reader:
    """Follows a constructor, with the functions of its unit that it calls, and its loops over lists of names."""

    def __init__(self, unit: Unit) -> None:
        self.declared: dict[tuple[str, str], list[Step]] = {}
        self.for_a_chip: dict[tuple[str, str], list[Step]] = {}
        self._unit = unit
        self._entered: list[Function] = []
        self._globals = {
            text(declarators(node)[-1]): value
            for statement in unit.statements
            for node in walk(statement)
            if node.type == "init_declarator" and (value := node.child_by_field_name("value"))
        }

    def value(self, node: Node | None, names: dict[str, Any], depth: int = 0) -> Any:
        """None if it is not known."""
        if node is None or depth > 20:
            return None
        spelled, last = text(node), name_of(node).rpartition("::")[2]
        if node.type in ("identifier", "qualified_identifier"):
            known = names.get(last, self.value(self._globals.get(last), {}, depth + 1))
            return last if known is None and last in ("REQUIRED", "OPTIONAL", "DYNAMIC") else known
        if node.type == "string_literal":
            return spelled.partition('"')[2][:-1]
        if node.type == "initializer_list":
            return [self.value(each, names, depth + 1) for each in node.named_children]
        if node.type in ("compound_literal_expression", "cast_expression"):
            return self.value(node.child_by_field_name("value"), names, depth + 1)
        if node.type == "call_expression" and re.match(r"static_cast|(std::)?vector|u?int\d+_t|float", spelled):
            return self.value(next(iter(_steps(node)[1][-1][1]), None), names, depth + 1)
        for parse, suffixes in ((int, "uUlL"), (float, "fFlL")):
            with suppress(ValueError):
                return parse(spelled.replace(" ", "").rstrip(suffixes))
        return constant(node, lambda name: each if isinstance(each := names.get(name), int) else None)

    def enter(self, function: Function, arguments: list[Any], owners: set[str]) -> None:
        if function in self._entered or not (body := function.node.child_by_field_name("body")):
            return
        parameters = parameters_of(function.node)
        formal = [text((declarators(each.child_by_field_name("declarator")) or [each])[-1]) for each in parameters]
        defaults = [self.value(each.child_by_field_name("default_value"), {}) for each in parameters]
        given = {name for name, each in zip(formal, parameters, strict=True) if "OpDef" in text(each)}
        self._entered.append(function)
        self._follow(body, dict(zip(formal, [*arguments, *defaults[len(arguments) :]], strict=False)), owners | given)
        self._entered.pop()

    def _follow(self, node: Node, names: dict[str, Any], owners: set[str]) -> None:
        if node.type == "for_range_loop" and (body := node.child_by_field_name("body")):
            variable, members = (
                declarators(node.child_by_field_name("declarator"))[-1],
                node.child_by_field_name("right"),
            )
            for member in listed if isinstance(listed := self.value(members, names), list) else ():
                self._follow(body, names | {text(variable): member}, owners)
        elif node.type == "call_expression":
            self._call(node, names, owners)
        else:
            if node.type == "init_declarator":
                names[text(declarators(node)[-1])] = self.value(node.child_by_field_name("value"), names)
            for child in node.named_children:
                self._follow(child, names, owners)

    def _call(self, node: Node, names: dict[str, Any], owners: set[str]) -> None:
        owner, steps = _steps(node)
        values = [(method, [self.value(each, names) for each in arguments]) for method, arguments in steps]
        method, arguments = values[0]
        if method in ("Input", "Output", "Attr") and arguments and isinstance(arguments[0], str):
            declared = self.declared if owner in owners else self.for_a_chip
            declared.setdefault((method, arguments[0]), []).extend(values[1:])
            return
        for inner in steps[0][1]:
            self._follow(inner, names, owners)
        called = (each for each in self._unit.functions if each.name == method and owner in owners)
        if function := next(called, None):
            self.enter(function, arguments, {""})


def _of_op_def(unit: Unit, constructors: list[Function]) -> list[Parameter]:
    reader = _Reader(unit)
    for constructor in constructors:
        reader.enter(constructor, [], {""})
    parameters = []
    # Some name their tensors only in a chip's configuration.
    for (role, each), steps in (reader.declared or reader.for_a_chip).items():
        settings: dict[str, Any] = {method: next(iter(arguments), None) for method, arguments in steps}
        option = settings.get("AttrType" if role == "Attr" else "ParamType")
        if role != "Attr":
            parameters += _tensor(role.lower(), each, option or "")
        elif method := next((method for method in settings if folded(method) in _ATTRIBUTES), None):
            parameters += _attribute(each, method, option != "OPTIONAL", settings[method])
    return parameters


def _tensor(role: str, name: str, option: str) -> list[Parameter]:
    kind = "inputs" if (role, option.lower()) == ("input", "dynamic") else role
    return _parameter(name=name, kind=kind, required=option.lower() != "optional")


def _attribute(name: str, type_name: str, required: bool, default: Any) -> list[Parameter]:
    """A default that cannot be read is None, and the run takes it from the OpDef itself."""
    kind = _ATTRIBUTES.get(folded(type_name))
    if required or (isinstance(default, list) and None in default):
        default = None
    elif kind in ("bool", "float") and isinstance(default, int):
        default = bool(default) if kind == "bool" else float(default)
    return _parameter(name=name, kind=kind, required=required, default=default)


def _without_op_def(bundle: Bundle, units: list[Unit], name: str) -> list[Parameter]:
    if parameters := _of_prototype(bundle, name) or _of_json(bundle, name):
        return parameters
    host = (unit for unit in units if unit.file in bundle.layout.host)
    calls = (text(node) for unit in host for each in unit.functions for node in walk(each.node) if not node.children)
    if "GetAttrs" not in calls and (parameters := _of_kernel(units, name)):
        return parameters
    raise Unavailable(
        "run",
        f"{name} has a tiling function, and nothing that names its inputs, attributes and outputs. Add its OpDef,"
        " its REG_OP prototype, or its JSON with `input_desc`, `attr` and `output_desc`, to its folder",
    )


def _texts(bundle: Bundle, *suffixes: str) -> Iterator[str]:
    for file in bundle.files:
        if file.lower().endswith(suffixes):
            with suppress(InputError):
                yield read_text(bundle.root / file)


def _literal(spelled: Any) -> Any:
    try:
        return json.loads(re.sub(r"(?<=\d)[fF]\b", "", spelled).replace("{", "[").replace("}", "]"))
    except (ValueError, TypeError):
        return spelled


def _of_prototype(bundle: Bundle, name: str) -> list[Parameter]:
    """A prototype is a chain of macros, and not C++ that can be parsed."""
    chains = (
        re.search(rf"^\s*REG_OP\({name}\)(.*?)OP_END_FACTORY_REG", each, re.S | re.M) for each in _texts(bundle, ".h")
    )
    chain = next((match[1] for match in chains if match), "")
    parameters = []
    for option, role, each, rest in re.findall(
        r"^\s*\.(?:(\w+)_)?(INPUT|OUTPUT|ATTR)\(\s*(\w+)\s*,(.*)\)", chain, re.M
    ):
        type_name, _, default = rest.partition(",")
        is_attribute = role == "ATTR"
        parameters += (
            _attribute(each, type_name, bool(option), _literal(default))
            if is_attribute
            else _tensor(role.lower(), each, option)
        )
    return parameters


def _of_json(bundle: Bundle, name: str) -> list[Parameter]:
    for content in _texts(bundle, ".json"):
        with suppress(ValueError, TypeError, KeyError, AttributeError, RecursionError):
            listed = json.loads(content)
            for op in (op for op in (listed if isinstance(listed, list) else [listed]) if op["op"] == name):
                tensors = ((role, each) for role in ("input", "output") for each in op.get(f"{role}_desc", ()))
                parts = [_tensor(role, each["name"], each.get("param_type", "")) for role, each in tensors]
                for each in op.get("attr", ()):
                    default = each.get("default_value")
                    default = default if folded(each["type"]) in ("str", "string") else _literal(default)
                    parts.append(_attribute(each["name"], each["type"], each.get("param_type") != "optional", default))
                return [parameter for part in parts for parameter in part]
    return []


def _of_kernel(units: list[Unit], name: str) -> list[Parameter]:
    """The outputs come last, before the workspace and the tiling data. They begin at the first that is named as one."""
    kernels = [each for unit in units for each in unit.functions if "__global__" in each.qualifiers]
    kernel = next((each for each in kernels if folded(each.name) == folded(name)), None)
    chains = (
        [declarators(each.child_by_field_name("declarator")) for each in parameters_of(kernel.node)] if kernel else []
    )
    names = [text(chain[-1]) for chain in chains[:-2] if chain]
    first = next((at for at, each in enumerate(names) if at and _OUTPUT_NAME.search(each)), len(names) - 1)
    return [part for at, each in enumerate(names) for part in _tensor("input" if at < first else "output", each, "")]
