"""Says which kernel parameters and launches the vendor's compiler does not allow."""

import re

from tree_sitter import Node

from kernelsrc.syntax import declarators, name_of, text
from workers.translate.passes.host.scopes import Names, macro_parameters, names_of
from workers.translate.passes.host.sites import launches_of
from workers.translate.program import WORD, Program
from workers.translate.step import Answers, Plan, Remark

_LIBRARY_TYPE = re.compile(r"\b(nv)?std\s*::\s*(function|vector|string|tuple|pair|optional|\w+_ptr|map)\b")


def _of_type(names: Names, kind: str) -> str | None:
    for each in (each for word in WORD.findall(kind) for each in names.declarations(word) if not each.scope):
        code, name = text(each.declaration), text(each.name)
        is_alias = each.declaration.type in ("type_definition", "alias_declaration")
        if is_alias and "{" not in code and re.search(r"\(\s*\*\s*\w*\s*\)\s*\(", code):
            return "a pointer to a function"
        if each.declaration.type.endswith("_specifier") and re.search(
            rf"\bvirtual\b|~\s*{name}\s*\(\s*\)(?!\s*=)", code
        ):
            return "a class with virtual functions or a destructor"
    return None


def _refused(names: Names, parameter: Node) -> str | None:
    kinds = {each.type.removeprefix("abstract_") for each in declarators(parameter.child_by_field_name("declarator"))}
    kind = parameter.child_by_field_name("type")
    if "reference_declarator" in kinds:
        return "a reference"
    if "function_declarator" in kinds:
        return "a pointer to a function"
    if kinds & {"pointer_declarator", "array_declarator"}:
        return None
    return f"a {name_of(kind)}" if _LIBRARY_TYPE.search(text(kind)) else _of_type(names, name_of(kind))


def check_parameters(program: Program, _: Plan) -> Answers:
    names = names_of(program)
    for kernel in program.kernels:
        for parameter in kernel.parameters.named_children:
            if what := _refused(names, parameter):
                message = (
                    f"{kernel.name} takes {what}. An A5 kernel takes only numbers, pointers to data and plain structs."
                )
                yield Remark(kernel.file, parameter.start_byte, message, stops=True)
    for launch in launches_of(program).others:
        is_spelled = "##" in launch.name or launch.name in macro_parameters(names.macro_at(launch.file, launch.start))
        if not is_spelled and names.declarations(launch.name):
            message = "The vendor shows no launch through a pointer, so CANN may refuse this one. Name the kernel here."
            yield Remark(launch.file, launch.start, message)
