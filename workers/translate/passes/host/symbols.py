"""Turns `__constant__` and `__device__` variables into constants, or into device memory that kernels are given."""

import re
from collections.abc import Iterator

from kernelsrc.syntax import text
from workers.translate.passes.host.carrying import Cargo, Carrier, Reach
from workers.translate.passes.host.constants import value_of
from workers.translate.passes.host.items import Item, items_of
from workers.translate.passes.host.scopes import (
    Declared,
    Site,
    ancestors,
    call_opener,
    names_of,
    next_sign,
    preceding,
    qualified_start,
)
from workers.translate.passes.host.variables import declared_in, is_array, spelled, uses_of
from workers.translate.program import WORD, Program
from workers.translate.step import Answers, Edit, Plan, Remark

_SPACES = re.compile(r"\b__(device|constant|managed)__\b")
_VARIABLE = re.compile(r"(?![^;(]*\boperator\b)[^;(){}=]*[;=]")
_ADDRESS = re.compile(r'[&"]|\([^()]*\*\s*\)')
_NUMBER = re.compile(r"(?:(?:unsigned|signed|char|short|int|long|float|bool|size_t|u?int\d+_t)\s*)+")
_LITERAL = re.compile(r"=(?:[\s()+*/<>|-]|\.?\d(?:[eE][+-]|[\w.])*|true|false)+")
_SYMBOL_CALL = re.compile(
    r"\bcuda(?:(?:MemcpyToSymbol(?:Async)?)|(MemcpyFromSymbol(?:Async)?|GetSymbol(?:Address|Size)))\b"
)


def spell_out_qualifiers(program: Program, _: Plan) -> Answers:
    """The grammar cannot read a variable whose qualifier is a macro."""
    names = names_of(program)
    for macro in program.macros:
        meaning = program.branches.expand(macro.name).strip()
        if _SPACES.search(meaning) and re.fullmatch(r"[\w\s]+", meaning):
            for file, at in names.of(macro.name):
                if not file.in_directive(at) and _VARIABLE.match(file.code, at):
                    yield Edit(file, at, at + len(macro.name), meaning)


def _head(item: Item) -> str:
    """Up to the first name."""
    declarator = item.node.child_by_field_name("declarator") if item.node else None
    return item.file.code[item.start : declarator.start_byte if declarator else item.start]


def _qualified(variable: Declared) -> str:
    spaces = [
        each.child_by_field_name("name")
        for each in ancestors(variable.declaration)
        if each.type == "namespace_definition"
    ]
    return "".join(f"::{text(each)}" for each in (*reversed(spaces), variable.name) if each)


def _never_changes(variable: Declared, head: str, reach: Reach) -> bool:
    """Whether it is a number that nothing can write, and whose address nothing needs."""
    file, names = variable.file, reach.names
    value = reach.program.branches.expand(file.code[variable.name.end_byte : variable.declarator.end_byte]).strip()
    is_number = variable.declarator.start_byte == variable.name.start_byte and _NUMBER.fullmatch(variable.type)
    is_known = _LITERAL.fullmatch(value) or value_of(names, value[1:], file, variable.name.start_byte) is not None
    uses = uses_of(names, variable)
    is_hosts_too = any(reach.is_hosts(*site) or site[0].in_directive(site[1]) for site in uses)
    is_fixed = re.search(r"\bconst\b", head) or ("__constant__" in head and not is_hosts_too)
    is_addressed = "extern" in head or any(re.search(r"[(,=]\s*&$", preceding(*site)) for site in uses)
    return bool(is_number and is_known and is_fixed) and not is_addressed


def _refusal(program: Program, item: Item, head: str, variables: list[Declared], symbols: set[str]) -> str | None:
    value = " ".join(item.file.code[each.name.end_byte : each.declarator.end_byte] for each in variables)
    device = {each.name for each in program.functions if each.space == "device"}
    if "__managed__" in head:
        return "A5 has no managed variables. Use __device__, and cudaMemcpyFromSymbol"
    if not variables or head.startswith("template") or "{" in variables[0].type:
        return "This device variable has no plain type that a kernel can be given. Name its type, with no template"
    if not (symbols | device).isdisjoint(WORD.findall(value)) and not re.search(
        r"\b(sizeof|constexpr)\b", head + value
    ):
        return "This device variable begins with a value that only the device knows. Set it in a kernel"
    return None


def _rewritten(carrier: Carrier, cargo: Cargo, variable: Declared, site: Site) -> Edit:
    (file, at), value = site, carrier.value_at(cargo, *site)
    start, end = qualified_start(file, at), at + len(text(variable.name))
    before = preceding(file, start)
    if re.search(r"(?:[(,=]|\*\s*\))\s*&$", before) and next_sign(file, end) not in "[.-":
        return Edit(file, file.code.rindex("&", 0, start), end, value)
    return Edit(file, start, end, value if is_array(variable) else f"(*{value})")


def _is_measured(site: Site, name: str) -> bool:
    """`sizeof` must still see the whole array."""
    file, at = site
    return (
        bool(re.search(r"\b(sizeof|decltype)\s*\(?$", preceding(file, at))) and next_sign(file, at + len(name)) != "["
    )


def _given(carrier: Carrier, variable: Declared, slot: int) -> Iterator[Edit | Remark]:
    names, name, reach = carrier.reach.names, text(variable.name), carrier.reach
    is_hidden = any(each.scope for each in names.declarations(name))
    whole = _qualified(variable)
    argument = f"A5Port::OnDevice({whole if is_hidden or whole != f'::{name}' else name})"
    cargo = Cargo(
        names.fresh(f"{name}Gm") if is_hidden else name, spelled(variable, "*{}", decays=True), argument, slot
    )
    sites = []
    for site in (each for each in uses_of(names, variable) if not reach.is_hosts(*each)):
        owner = reach.owner(*site)
        if _is_measured(site, name):
            yield Edit(site[0], qualified_start(*site), site[1] + len(name), whole)
        elif not isinstance(owner, str) or not any(reach.is_hosts(*each) for each in reach.uses(owner)):
            sites.append(site)
        elif reach.kernels_over([site]):
            yield Remark(
                *site, f"{owner} names {name} both on the host and on the device. Write a macro for each.", stops=True
            )
    carrier.carry(cargo, sites)
    yield from (_rewritten(carrier, cargo, variable, site) for site in sites)


def _unported(program: Program, items: list[Item]) -> Iterator[Remark]:
    names = names_of(program)
    for file, found in program.find(r"\b__(constant|managed)__\b|\bstatic\s+__device__\b[^;(){}]*[;=]"):
        macro = names.macro_at(file, found.start())
        is_spelling = macro and not re.search(r"[;=\[]", file.code[macro.start : macro.end])
        is_known = any(item.file is file and item.start <= found.start() < item.end for item in items)
        if not is_known and not is_spelling and (macro or not file.in_directive(found.start())):
            message = "A device variable inside a macro or a function cannot be ported. Declare it outside."
            yield Remark(file, found.start(), message, stops=True)
    for file, found in program.find(_SYMBOL_CALL):
        opener = call_opener(file, found.end())
        symbol = file.split(opener + 1, file.closer(opener))[bool(found[1]) :] if opener else []
        if symbol and _ADDRESS.match(file.code, symbol[0][0]):
            message = f"{found[0]} must be given the variable itself, and not its address or its name."
            yield Remark(file, found.start(), message, stops=True)


def place_symbols(program: Program, _: Plan) -> Answers:
    names = names_of(program)
    heads = {item: _head(item) for item in items_of(program) if item.kind == "variable"}
    heads = {item: head for item, head in heads.items() if _SPACES.search(head) and "__shared__" not in head}
    yield from _unported(program, list(heads))
    carrier, symbols = Carrier(program), {name for item in heads for name in item.names}
    in_memory: dict[str, Declared] = {}
    for item, head in heads.items():
        variables = declared_in(names, item.file, item.start + len(head))
        if refusal := _refusal(program, item, head, variables, symbols):
            yield Remark(item.file, item.start, f"{refusal}.", stops=True)
            continue
        was_constant = "constexpr" in head
        is_constant = was_constant or all(_never_changes(each, head, carrier.reach) for each in variables)
        new = "constexpr " * (is_constant and not was_constant)
        for word in re.finditer(rf"{_SPACES.pattern} ?", head):
            yield Edit(item.file, item.start + word.start(), item.start + word.end(), new)
            new = ""
        in_memory |= {text(each.name): each for each in variables if not is_constant}
    for slot, (name, variable) in enumerate(in_memory.items(), 1):
        if len({_qualified(each) for each in names.declarations(name) if not each.scope}) > 1:
            message = f"Two namespaces have a {name}, and a kernel can be given only one. Rename the other."
            yield Remark(variable.file, variable.name.start_byte, message, stops=True)
        else:
            yield from _given(carrier, variable, slot)
    yield from carrier.edits()
