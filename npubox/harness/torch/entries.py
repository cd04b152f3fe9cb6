"""Finds the functions through which torch calls an operator: those that are registered, or else the outermost."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from tree_sitter import Node

from kernelsrc.bundle import Entry, Parameter
from kernelsrc.syntax import declarators, name_of, text, walk
from kernelsrc.unit import Function, Unit, parameters_of
from npubox.harness.torch.calls import Functions, is_kernel
from npubox.harness.torch.schema import Schema, operator_name, read_schema
from npubox.harness.torch.signature import count_results, declared_parameters, literal, read_parameter, returned

_BLOCKS = ("TORCH_LIBRARY", "TORCH_LIBRARY_FRAGMENT", "TORCH_LIBRARY_IMPL", "PYBIND11_MODULE")
_WRAPPERS = re.compile(r"TORCH_FN|.*\b(dispatch|static_cast|overload_cast|wrap_pybind_function|makeFromUnboxed\w+)")
# The dispatch keys that serve a tensor on the NPU, in the order in which one is preferred. "" is for every key.
_KEYS = ("PrivateUse1", "NPU", "XLA", "Composite", "CatchAll", "", "Autograd")
CUDA_KEYS = ("CUDA", *_KEYS[3:])
_NOT_FOR_THE_NPU = re.compile(r"meta|fake|abstract|cpu|reference|golden", re.IGNORECASE)


@dataclass(frozen=True)
class Callee:
    """A function, with any template arguments that it is named with, or else a lambda in the block `function`."""

    function: Function
    arguments: str = ""
    lambda_: Node | None = None

    @property
    def node(self) -> Node:
        return self.lambda_ or self.function.node


@dataclass(frozen=True)
class Binding:
    entry: Entry
    callee: Callee
    reached: tuple[Function, ...]


@dataclass(frozen=True)
class _Registration:
    name: str
    callee: Callee
    key: str | None  # None for pybind11.
    extras: Sequence[Node] = ()


def is_own(file: str, folder: str) -> bool:
    return not file.startswith("/") and (folder == "." or file.startswith(f"{folder}/"))


def find_bindings(functions: Functions, folder: str, keys: Sequence[str] = _KEYS) -> list[Binding]:
    """`folder` is the operator's own. A file that it shares with others may register theirs too."""
    own = [each for each in functions.all if is_own(each.unit.place(each.node).file, folder)]
    schemas: dict[str, Schema] = {}
    blocks = (function for function in functions.all if function.name in _BLOCKS)
    registrations = [each for block in blocks for each in _registrations(block, functions, schemas)]
    ranked = [(rank, each) for each in registrations if (rank := _rank(each, keys)) is not None]
    found: dict[str, Binding] = {}
    for _, registration in sorted(ranked, key=lambda pair: pair[0]):
        binding = None if registration.name in found else _bind(registration, schemas, functions)
        if binding and not {binding.callee.function, *binding.reached}.isdisjoint(own):
            found[registration.name] = binding
    for_others = {each.callee.function.path for each in registrations}
    return _named_apart([*found.values()] or _outermost([f for f in own if f.path not in for_others], functions))


def _named_apart(bindings: Sequence[Binding]) -> list[Binding]:
    """A function that is registered twice is one entry, and no alias is another entry's name."""
    twins: dict[object, list[Binding]] = {}
    for binding in bindings:
        callee = binding.callee
        place = callee.function.unit.place(callee.node)
        twins.setdefault((place.file, place.line, text(callee.node), callee.arguments), []).append(binding)
    names = {binding.entry.name for binding in bindings}
    merged = []
    for first, *others in twins.values():
        aliases = (*(each.entry.name for each in others), *(name for name in first.entry.aliases if name not in names))
        merged.append(replace(first, entry=first.entry.model_copy(update={"aliases": aliases})))
    return merged


def _rank(registration: _Registration, keys: Sequence[str]) -> int | None:
    if registration.key is None:
        return len(keys)
    key = registration.key.removeprefix("k")
    return next((at for at, known in enumerate(keys) if (key.startswith(known) if known else not key)), None)


def _outermost(own: Sequence[Function], functions: Functions) -> list[Binding]:
    plain = (each for each in own if not is_kernel(each) and each.name not in _BLOCKS and each.name.isidentifier())
    callable_ = (each for each in plain if _is_free_function(each))
    bound = (_bind(_Registration(operator_name(each.name), Callee(each), None), {}, functions) for each in callable_)
    bindings = [binding for binding in bound if binding]
    launching = [binding for binding in bindings if any(map(is_kernel, binding.reached))]
    bindings = launching or [binding for binding in bindings if not _NOT_FOR_THE_NPU.search(binding.entry.name)]
    called = {each.path for binding in bindings for each in binding.reached if each.name != binding.entry.name}
    outermost: dict[str, Binding] = {}
    for binding in bindings:
        if binding.callee.function.path not in called:
            outermost.setdefault(binding.entry.name, binding)
    return list(outermost.values())


def _is_free_function(function: Function) -> bool:
    is_template = function.node.parent is not None and function.node.parent.type == "template_declaration"
    return not is_template and not (len(function.path) > 1 and function.path[-2] in function.unit.members)


def _registrations(block: Function, functions: Functions, schemas: dict[str, Schema]) -> Iterator[_Registration]:
    """Also adds to `schemas`."""
    header = [text(parameter) for parameter in parameters_of(block.node)]
    block_key = header[1] if block.name == "TORCH_LIBRARY_IMPL" and len(header) == 3 else ""
    for code in (block, *_given_the_library(block, functions)):
        for call in (node for node in walk(code.node) if node.type == "call_expression"):
            method = call.child_by_field_name("function")
            arguments = _arguments(call)
            if not method or text(method.child_by_field_name("field")) not in ("def", "impl") or not arguments:
                continue
            title = _string(arguments[0])
            if schema := read_schema(title):
                schemas.setdefault(operator_name(title), schema)
            is_python = block.name == "PYBIND11_MODULE"
            last = len(arguments) - 1 if text(method).endswith("impl") else 1
            if title and 0 < last < len(arguments) and (callee := _callee(arguments[last], code, functions)):
                keys = [*arguments[1:last], *(_arguments(arguments[last])[:-1] if not callee.lambda_ else ())]
                key = text(keys[0]).rpartition("::")[2] if keys else block_key
                yield _Registration(operator_name(title), callee, None if is_python else key, arguments[2:])


def _given_the_library(block: Function, functions: Functions) -> Iterator[Function]:
    for function in functions.reached_from(block.node.child_by_field_name("body"), block.unit):
        if any(re.search(r"\b(Library|module_?)\b", text(parameter)) for parameter in parameters_of(function.node)):
            yield function


def _arguments(call: Node) -> list[Node]:
    return [each for part in call.children_by_field_name("arguments") for each in part.named_children]


def _string(node: Node) -> str:
    parts = (each for each in walk(node) if each.type in ("string_content", "escape_sequence", "raw_string_content"))
    return "".join({"\\n": " ", "\\t": " "}.get(text(part), text(part).removeprefix("\\")) for part in parts)


def _callee(node: Node, block: Function, functions: Functions) -> Callee | None:
    count_wanted = None
    while node.type not in ("identifier", "qualified_identifier", "template_function", "lambda_expression"):
        if node.type == "call_expression" and _WRAPPERS.fullmatch(name_of(node.child_by_field_name("function"))):
            spelled = text(node.child_by_field_name("function"))
            count_wanted = spelled.count(",") + 1 if "cast" in spelled else count_wanted
            inner = _arguments(node)
        elif node.type in ("pointer_expression", "parenthesized_expression", "unary_expression", "cast_expression"):
            inner = node.named_children
        else:
            return None
        if not inner:
            return None
        node = inner[-1]
    if node.type == "lambda_expression":
        return Callee(block, lambda_=node)
    path = tuple(name_of(node).split("::"))
    named = functions.visible(path[-1], block.unit)
    fitting = [each for each in named if each.path[-len(path) :] == path and not is_kernel(each)]
    fitting.sort(key=lambda each: len(declared_parameters(each.node)) != count_wanted)
    arguments = re.search(r"<.*>$", text(node), re.DOTALL)
    return Callee(fitting[0], arguments[0] if arguments else "") if fitting else None


def _bind(registration: _Registration, schemas: dict[str, Schema], functions: Functions) -> Binding | None:
    callee, unit = registration.callee, registration.callee.function.unit
    declared = _with_defaults(
        callee, [read_parameter(node, at) for at, node in enumerate(declared_parameters(callee.node))]
    )
    schema = schemas.get(registration.name) if registration.key is not None else None
    if schema and len(schema.parameters) == len(declared):
        parameters = [
            given.model_copy(update={"mutable": given.mutable or bool(own and own.mutable)})
            for given, own in zip(schema.parameters, declared, strict=True)
        ]
    elif all(declared):
        parameters = _with_keywords([each for each in declared if each], registration.extras)
    else:
        return None
    names = schema.results if schema and schema.results is not None else ("",) * _count(callee.node, unit, functions)
    reached = functions.reached_from(callee.node.child_by_field_name("body"), unit)
    takes_tensors = any(parameter.kind in ("input", "inputs") for parameter in parameters)
    if not takes_tensors and not (names and any(map(is_kernel, reached))):
        return None
    aliases = [*([] if callee.lambda_ else [callee.function.name]), *(each.name for each in reached if is_kernel(each))]
    entry = Entry(
        name=registration.name,
        parameters=(*parameters, *_results(names, parameters, callee.node)),
        aliases=tuple(dict.fromkeys(aliases)),
    )
    return Binding(entry, callee, tuple(reached))


def _with_defaults(callee: Callee, own: list[Parameter | None]) -> list[Parameter | None]:
    """Default arguments are often in a header's declaration."""
    for statement in () if callee.lambda_ else callee.function.unit.statements:
        chain = declarators(statement.child_by_field_name("declarator")) if statement.type == "declaration" else []
        if (
            chain
            and text(chain[-1]) == callee.function.name
            and len(nodes := declared_parameters(statement)) == len(own)
        ):
            earlier = (read_parameter(node, at) for at, node in enumerate(nodes))
            own = [
                each.model_copy(update={"required": False, "default": first.default})
                if each and first and first.kind == each.kind and not first.required and each.default is None
                else each
                for each, first in zip(own, earlier, strict=True)
            ]
    return own


def _with_keywords(parameters: list[Parameter], extras: Sequence[Node]) -> list[Parameter]:
    """pybind11 names a parameter, and gives it a default, with `py::arg("alpha") = 1.0`."""
    keywords = [
        (match, node)
        for node in extras
        if (match := re.match(r'(?:[\w:]*arg\s*\(\s*)?"([A-Za-z_]\w*)"\s*(?:\)|_a)', text(node), re.ASCII))
    ]
    if len(keywords) != len(parameters):
        return parameters
    named = []
    for parameter, (match, node) in zip(parameters, keywords, strict=True):
        has_default, default = literal(node.child_by_field_name("right"))
        given = {"required": False, "default": default} if has_default else {}
        named.append(parameter.model_copy(update={"name": match[1], **given}))
    return named


def _count(function: Node, unit: Unit, functions: Functions) -> int:
    if (known := count_results(function)) is not None:
        return known
    names = (name_of(value.child_by_field_name("function")).rpartition("::")[2] for value in returned(function))
    callees = (each for name in names for each in functions.visible(name, unit) if not is_kernel(each))
    return next((known for each in callees if (known := count_results(each.node)) is not None), 1)


def _results(names: Sequence[str], parameters: Sequence[Parameter], function: Node) -> list[Parameter]:
    taken = {parameter.name for parameter in parameters}
    namesake = next((each for each in parameters if len(names) == 1 and each.name == (names[0] or "out")), None)
    if namesake and (namesake.mutable or {text(value) for value in returned(function)} == {namesake.name}):
        # It returns the tensor that it was given to write in, and that has the name already.
        return []
    spare = (name for at in count() if (name := f"out_{at}" if at else "out") not in {*taken, *names})
    return [Parameter(name=name if name and name not in taken else next(spare), kind="result") for name in names]
