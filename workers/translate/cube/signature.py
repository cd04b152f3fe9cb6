"""A kernel's parameters, as a function that stands in for its launch must repeat them."""

import re
from dataclasses import dataclass

from tree_sitter import Node

from kernelsrc.syntax import declarators, text
from workers.translate.program import Function, Program

_TYPES = ("type_parameter_declaration", "optional_type_parameter_declaration")
_VALUES = ("parameter_declaration", "optional_parameter_declaration")


@dataclass(frozen=True)
class Signature:
    """`generics` are the template's parameters, each with whether it is a type. `first` is the first declaration."""

    kernel: Function
    first: Function
    head: str
    generics: tuple[tuple[str, bool], ...]
    declarations: tuple[str, ...]
    names: tuple[str, ...]


def _items(listed: Node | None) -> list[Node]:
    return [each for each in listed.named_children if each.type != "comment"] if listed else []


def _name(item: Node) -> str:
    if item.type in _TYPES:
        return next((text(each) for each in item.named_children if each.type == "type_identifier"), "")
    chain = declarators(item.child_by_field_name("declarator")) if item.type in _VALUES else []
    return text(chain[-1]) if chain and chain[-1].type == "identifier" else ""


def _generics(function: Function) -> Node | None:
    parent = function.node.parent
    return parent.child_by_field_name("parameters") if parent and parent.type == "template_declaration" else None


def _source(function: Function, node: Node) -> str:
    code = function.file.code[node.start_byte : node.end_byte]
    return re.sub(r"\s+", " ", code.replace("__grid_constant__", "")).strip()


def signature_of(program: Program, name: str) -> Signature | str:
    """Or else why no function can stand in for the kernel's launches."""
    declared = [each for each in program.functions if each.name == name and each.space == "kernel"]
    defined = [each for each in declared if each.body]
    if not defined or defined[0].file.in_directive(defined[0].end - 1):
        return "a macro defines it"
    if len(defined) > 1:
        return "it is overloaded or specialised"
    kernel, first = defined[0], next((each for each in declared if not each.body and _is_like(each, defined[0])), None)
    parameters, generics = _items(kernel.parameters), _generics(kernel)
    names = [_name(each) for each in (*parameters, *_items(generics))]
    if not all(names) or kernel.parameters.has_error or (generics and generics.has_error):
        return "its parameters are not all plain and named"
    if first and first.file is kernel.file and first.start > kernel.start:
        first = None
    declarations = [_source(kernel, each) for each in parameters]
    for at, each in enumerate(_items(first.parameters) if first else ()):
        if first and (default := each.child_by_field_name("default_value")):
            declarations[at] += f" = {_source(first, default)}"
    return Signature(
        kernel,
        first or kernel,
        f"template {_source(kernel, generics)}" if generics else "",
        tuple((_name(each), each.type in _TYPES) for each in _items(generics)),
        tuple(declarations),
        tuple(names[: len(parameters)]),
    )


def _is_like(declaration: Function, kernel: Function) -> bool:
    """An explicit instantiation is not."""
    same_count = len(_items(declaration.parameters)) == len(_items(kernel.parameters))
    return same_count and (_generics(declaration) is None) == (_generics(kernel) is None)
