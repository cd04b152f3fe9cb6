"""Reads a bundle's C++, and follows its host code from each way in."""

from collections.abc import Iterator

from gates.delegation.charges import Charges
from gates.delegation.cpp_flow import CppFlow
from kernelsrc.bundle import MANIFEST, Bundle
from kernelsrc.findings import Place
from kernelsrc.parsed import parse_bundle
from kernelsrc.syntax import name_of, text, walk
from kernelsrc.unit import Function, Unit, parameters_of


def scan_cpp(bundle: Bundle, npu_arch: int, charges: Charges) -> set[str]:
    """Returns the `torch.ops` namespaces that the bundle registers."""
    manifest = bundle.manifest
    tests = set(manifest.tests) - set(manifest.binding)
    parsed = parse_bundle(bundle, npu_arch)
    units, failures = parsed.units, parsed.failures
    for file, failure in failures.items():
        if file not in tests:
            charges.cannot_check(failure.place, failure.cause)
    shipped = [unit for unit in units if unit.file not in tests]
    for place, included in (include for unit in shipped for include in unit.includes):
        if included in tests and place.file not in tests:
            charges.accuse(place, f"Shipped code includes the test {included}")

    flow = CppFlow(units, charges)
    entries = [function for unit in units for function in unit.functions if function.name == manifest.entry]
    for unit in shipped:
        with charges.following(Place(file=unit.file, line=1)):
            flow.load(unit)
    for function in (*entries, *(function for unit in shipped for function in _ways_in(unit))):
        with charges.following(function.unit.place(function.node)):
            flow.enter(function)
    if not entries and failures.keys() <= tests:
        charges.cannot_check(Place(file=MANIFEST, line=1), f"no C++ file defines the entry point {manifest.entry}")
    return {
        text(parameter)
        for unit in shipped
        for function in unit.functions
        if function.name in ("TORCH_LIBRARY", "TORCH_LIBRARY_FRAGMENT")
        for parameter in parameters_of(function.node)[:1]
    }


def _ways_in(unit: Unit) -> Iterator[Function]:
    """The host functions that outside code can call. `main` and what it calls are a program's own check."""
    own_check = set()
    pending = [function for function in unit.functions if function.path == ("main",)]
    while pending:
        function = pending.pop()
        if function not in own_check:
            own_check.add(function)
            named = {name_of(node) for node in walk(function.node) if node.type.endswith("identifier")}
            pending += [other for other in unit.functions if other.name in named]
    return (found for found in unit.functions if found.exported and not found.on_device and found not in own_check)
