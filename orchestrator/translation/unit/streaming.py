"""Says when a kernel would be faster as SIMD, by the rules of thumb in the card `simt-or-simd`."""

import re

from kernelsrc.syntax import text
from orchestrator.translation.unit.accesses import Access, Accesses
from orchestrator.translation.unit.code import Code
from orchestrator.translation.unit.sample import Sample
from workers.translate.program import WORD, Function

_LEAST_GROUP = 256  # Below this, a vector loop for each group costs more than threads do.
_LEAST_ROW_BYTES = 256
_BULK = 4  # A tensor counts as streamed if it has at least a quarter of the elements of the largest.


def _pitches(accesses: Accesses, seen: Sample) -> list[int]:
    """The scalars by which a pointer to a row is found."""
    values = (node.child_by_field_name("value") for node in accesses.nodes if node.type == "init_declarator")
    lasts = (WORD.findall(text(each))[-1] for each in values if each and accesses.tensor_of(each))
    return [seen.scalars[name] for name in lasts if name in seen.scalars]


def _group(accesses: Accesses, found: list[Access], seen: Sample) -> int | None:
    """The fewest elements that share one value, such as a row's mean or a group's scale."""
    largest = max(data.size for data in seen.before.values())
    shared = {each.tensor for each in found if not each.is_dense or each.tensor in seen.after}
    groups = [largest // size for name in shared if 1 < (size := seen.before[name].size) <= largest // _BULK]
    for loop in (node for node in accesses.nodes if node.type == "for_statement"):
        if re.search(r"\b\w+\s*\+=|\bf?maxf?\s*\(", text(loop.child_by_field_name("body"))):
            bounds = WORD.findall(text(loop.child_by_field_name("condition")))
            own = [seen.scalars[name] for name in bounds if name in seen.scalars]
            groups += own or _pitches(accesses, seen)
    return min(groups, default=None)


def _branches_on_data(accesses: Accesses) -> bool:
    tests = [
        node
        for node in accesses.nodes
        if node.type in ("if_statement", "while_statement", "switch_statement")
        and (condition := node.child_by_field_name("condition"))
        and accesses.is_loaded(condition)
    ]
    return len(tests) > 2 or any(node.type != "if_statement" for node in tests)


def advice_for(code: Code, function: Function, seen: Sample) -> str | None:
    """A sentence for the report, or None where the source shows too little."""
    kernel, accesses = function.name, Accesses(function, seen.before.keys())
    if not (found := list(accesses)):
        return None
    largest = max(data.size for data in seen.before.values())
    bulk = [each for each in found if each.is_indexed or seen.before[each.tensor].size * _BULK >= largest]
    group, gathered = _group(accesses, found, seen), [each for each in bulk if each.is_indexed]
    row_bytes = min((seen.before[each.tensor].itemsize for each in gathered), default=0) * (group or _LEAST_GROUP)
    stays = {
        "it uses atomics": any(word.startswith("atomic") for word in code.reach),
        "it scatters its results by index": any(each.is_store and not each.is_dense for each in gathered),
        "it reads single elements by index": all(not each.is_dense for each in gathered)
        and bool(gathered)
        and not any(each.is_dense and each.tensor in {one.tensor for one in gathered} for each in bulk),
        "it gathers short rows": bool(gathered) and row_bytes < _LEAST_ROW_BYTES,
        "its threads branch on their data": _branches_on_data(accesses),
        f"it works in groups of {group} elements, and SIMD needs {_LEAST_GROUP}": not gathered
        and (group or _LEAST_GROUP) < _LEAST_GROUP,
    }
    if why := next((reason for reason, holds in stays.items() if holds), None):
        return f"`{kernel}` suits SIMT: {why}."
    if not bulk or not all(each.is_dense or each.is_indexed for each in bulk):
        return None
    if any(each.is_dense for each in gathered):
        how, card = "it moves whole rows by index, and one copy can take each", "indexed-access"
    elif group:
        how, card = f"it streams contiguous rows of {group:,} elements", "row-reductions"
    else:
        how, card = "it streams contiguous data, with the same arithmetic on each element", "simd-elementwise"
    return f"`{kernel}` would likely be faster as SIMD: {how}. See `port kb show {card}`."
