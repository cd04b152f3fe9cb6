"""Turns `__constant__` and `__device__` variables into constants, or into device memory that kernels are given."""

import re
from collections import defaultdict
from collections.abc import Iterator

from kernelsrc.syntax import text
from workers.translate.passes.host.carrying import Cargo, Carrier
from workers.translate.passes.host.items import Item, items_of
from workers.translate.passes.host.scopes import (
    Declared,
    Names,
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
_NUMBER = re.compile(r"(?:(?:unsigned|signed|char|short|int|long|float|bool|size_t|u?int\d+_t)\s*)+")
_LITERAL = re.compile(r"=(?:[\s()+*/<>|-]|\.?\d(?:[eE][+-]|[\w.])*|true|false)+")
_SYMBOL_CALL = re.compile(
    r"\bcuda(?:(?:MemcpyToSymbol(?:Async)?)|(MemcpyFromSymbol(?:Async)?|GetSymbol(?:Address|Size)))\b"
)


def _head_words(program: Program, item: Item) -> list[re.Match[str]]:
    """The words before the first name that are, or stand for, a memory qualifier."""
    declarator = item.node.child_by_field_name("declarator") if item.node else None
    words = WORD.finditer(item.file.code, item.start, declarator.start_byte if declarator else item.start)
    macros = names_of(program).macro_names
    return [
        each for each in words if _SPACES.search(program.branches.expand(each[0]) if each[0] in macros else each[0])
    ]


def _qualified(variable: Declared) -> str:
    spaces = [
        each.child_by_field_name("name")
        for each in ancestors(variable.declaration)
        if each.type == "namespace_definition"
    ]
    return "".join(f"::{text(each)}" for each in (*reversed(spaces), variable.name) if each)


def _never_changes(names: Names, variable: Declared, head: str, carrier: Carrier) -> bool:
    """Whether it is a number that only device code reads, and nothing can write."""
    value = variable.file.code[variable.name.end_byte : variable.declarator.end_byte].strip()
    is_number = variable.declarator.start_byte == variable.name.start_byte and _NUMBER.fullmatch(variable.type)
    if (
        not is_number
        or not _LITERAL.fullmatch(value)
        or "extern" in head
        or not re.search(r"__constant__|\bconst\b", head)
    ):
        return False
    uses = uses_of(names, variable)
    return not any(
        carrier.reach.is_hosts(*site) or site[0].in_directive(site[1]) or preceding(*site).endswith("&")
        for site in uses
    )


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
    if not is_array(variable):
        return Edit(file, start, end, f"(*{value})")
    if re.search(r"[(,=]\s*&$|\)&$", before) and next_sign(file, end) != "[":
        return Edit(file, file.code.rindex("&", 0, start), end, value)
    return Edit(file, start, end, value)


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
            message = "A device variable that a macro or a function declares cannot be ported. Declare it at the file's level."
            yield Remark(file, found.start(), message, stops=True)
    for file, found in program.find(_SYMBOL_CALL):
        opener = call_opener(file, found.end())
        symbol = file.split(opener + 1, file.closer(opener))[bool(found[1]) :] if opener else []
        if (
            (symbol
            and file.code[symbol[0][0]] in '&"')
            or (symbol
            and re.match(r"\([^()]*\*\s*\)", file.code[slice(*symbol[0])]))
        ):
            yield Remark(
                file,
                found.start(),
                f"{found[0]} must be given the variable itself, and not its address or its name.",
                stops=True,
            )


def place_symbols(program: Program, _: Plan) -> Answers:
    names = names_of(program)
    heads = {
        item: words for item in items_of(program) if item.kind == "variable" and (words := _head_words(program, item))
    }
    heads = {item: words for item, words in heads.items() if "__shared__" not in item.file.code[item.start : item.end]}
    yield from _unported(program, list(heads))
    if not heads:
        return
    carrier, symbols = Carrier(program), {name for item in heads for name in item.names}
    in_memory: dict[str, list[Declared]] = defaultdict(list)
    for item, words in heads.items():
        file = item.file
        variables = declared_in(names, file, (item.node.end_byte if item.node else item.end) - 1)
        head = program.branches.expand(
            file.code[item.start : variables[0].declarator.start_byte if variables else item.end]
        )
        if refusal := _refusal(program, item, head, variables, symbols):
            yield Remark(file, item.start, f"{refusal}.", stops=True)
            continue
        is_constant = all(_never_changes(names, each, head, carrier) for each in variables) and "constexpr" not in head
        for word in words:
            rest = _SPACES.sub("", program.branches.expand(word[0])).strip()
            rest = f"constexpr {rest}".strip() if is_constant and word is words[0] else rest
            yield Edit(file, word.start(), word.end() + (not rest and file.text[word.end()] == " "), rest)
        for each in variables if not is_constant and "constexpr" not in head else ():
            in_memory[text(each.name)].append(each)
    for slot, (name, variables) in enumerate(in_memory.items(), 1):
        if len({_qualified(each) for each in names.declarations(name) if not each.scope}) > 1:
            yield Remark(
                variables[0].file,
                variables[0].name.start_byte,
                f"Two namespaces have a {name}. Rename one.",
                stops=True,
            )
        else:
            yield from _given(carrier, variables[-1], slot)
    yield from carrier.edits()
