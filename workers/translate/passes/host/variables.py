"""The declarations that carry one of CUDA's memory qualifiers, and their types."""

import re

from kernelsrc.syntax import declarators
from workers.translate.file import File
from workers.translate.passes.host.scopes import Declared, Names, Site

_QUALIFIERS = re.compile(r"\b(?:const|volatile)\b")


def declared_in(names: Names, file: File, at: int) -> list[Declared]:
    """The variables of the declaration around a place."""
    node = names.enclosing(file, at, "declaration")
    chains = map(declarators, node.children_by_field_name("declarator")) if node else ()
    return [found for chain in chains if (found := names.declared_at(file, chain[-1].start_byte))]


def spelled(variable: Declared, name: str, *, decays: bool = False) -> str:
    """Its type around another name. With `decays`, an array has no first extent."""
    file, node = variable.file, variable.declarator
    node = (node.child_by_field_name("declarator") if node.type == "init_declarator" else None) or node
    first = variable.declaration.children_by_field_name("declarator")[0].start_byte
    head = file.code[variable.declaration.start_byte : first].replace(variable.type, "", 1)
    after = variable.name.end_byte
    if decays and is_array(variable):
        after = file.closer(file.code.index("[", after)) + 1
    before, rest = (
        file.code[node.start_byte : variable.name.start_byte].strip(),
        file.code[after : node.end_byte].strip(),
    )
    inner = f"({name})" if name.startswith("*") and rest.startswith("[") else name
    kind = " ".join([*_QUALIFIERS.findall(head), variable.type])
    stars = re.match(r"\**", before + inner)
    split = stars.end() if stars else 0
    return f"{kind}{(before + inner)[:split]} {(before + inner)[split:]}{rest}".replace(" [", "[").strip()


def is_array(variable: Declared) -> bool:
    return variable.name.parent is not None and variable.name.parent.type == "array_declarator"


def uses_of(names: Names, variable: Declared) -> list[Site]:
    """Of a variable at a namespace's scope."""
    name = variable.file.code[variable.name.start_byte : variable.name.end_byte]
    own = {(each.file, each.name.start_byte) for each in names.declarations(name)}
    return [site for site in names.of(name) if site not in own and names.means_global(name, *site)]
