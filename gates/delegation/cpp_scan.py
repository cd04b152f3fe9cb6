"""Reads a bundle's C++, and follows its host code from each way in."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from tree_sitter import Node

from gates.delegation import names
from gates.delegation.charges import Charges
from gates.delegation.cpp_cells import Closure
from gates.delegation.cpp_flow import TENSOR_TYPE, Callee, CppFlow
from gates.delegation.cpp_library import Library
from gates.delegation.cpp_names import Linked
from gates.delegation.cpp_program import Program
from gates.delegation.cpp_relevance import Relevance
from gates.delegation.cpp_syntax import per_node
from gates.delegation.ledger import Ledger
from gates.delegation.surface import Surface, stem
from kernelsrc.bundle import MANIFEST, Bundle
from kernelsrc.findings import Place
from kernelsrc.parsed import Parsed, Reader, parse_bundle
from kernelsrc.pieces import Definition
from kernelsrc.syntax import declarators, text
from kernelsrc.tree import SOURCES
from kernelsrc.unit import parameters_of
from portio.errors import InputError
from portio.text import read_text

_REGISTERS = ("TORCH_LIBRARY", "TORCH_LIBRARY_FRAGMENT", "TORCH_LIBRARY_IMPL", "PYBIND11_MODULE", "NB_MODULE")
_RUNS_BY_ITSELF = re.compile(r"\b(main|TEST\w*)\s*\(")
_LOOPS = frozenset([b"for", b"while", b"transform", b"partial_sum", b"for_each"])
_STORES = re.compile(
    rb"(\]|\.at\([^;]*\))\s*[-+*/]?=(?!=|\s*[\d.]+[fuUL]*;|\s*[{\"'])|[;{)]\s*\*[\w(][^;=]*=[^=]"
    rb"|for\s*\(\s*(?!const|char)\w+\s*&|transform|for_each|_back\([^;]*\[|partial_sum"
)
_SCHEMA = re.compile(r'"(?:\w+::)?(\w+)[("]')


def scan_cpp(bundle: Bundle, npu_arch: int, charges: Charges) -> Surface:
    manifest = bundle.manifest
    tests = set(manifest.tests) - set(manifest.binding)
    parsed = parse_bundle(bundle, npu_arch)
    for file, failure in parsed.failures.items():
        if file not in tests:
            charges.cannot_read(failure)
    for unit in (unit for unit in parsed.units if unit.file not in tests):
        for place, included in unit.includes:
            if included in tests and place.file not in tests and bundle.layout.form == "bundle":
                charges.accuse(place, f"Shipped code includes the test {included}")
    linked = Linked([*parsed.units, *_misnamed(bundle, tests, npu_arch).units])
    if bundle.layout.form == "bundle" and not linked.named(manifest.entry) and parsed.failures.keys() <= tests:
        charges.cannot_check(Place(file=MANIFEST, line=1), f"no C++ file defines the entry point {manifest.entry}")
    surface = _surface(bundle, linked, parsed)
    _Scan(bundle, linked, surface, charges, tests).run()
    return surface


def _misnamed(bundle: Bundle, tests: set[str], npu_arch: int) -> Parsed:
    """Sources that are named as tests and hold none. Shipped code may call them, or they may be the binding."""
    texts = {}
    for file in sorted(tests) if bundle.layout.form != "bundle" else ():
        with suppress(InputError):
            if file.lower().endswith(SOURCES) and not _RUNS_BY_ITSELF.search(code := read_text(bundle.root / file)):
                texts[file] = code

    def read(file: str) -> str:
        with suppress(InputError):
            return texts.get(file) or read_text(bundle.root / file)
        return ""

    if not texts:
        return Parsed([], {})
    reader = Reader(bundle.files, read, npu_arch, bundle.layout.defines, bundle.layout.include_folders)
    for file in texts:
        reader.add(file, ("host",))
    return reader.parsed()


def _surface(bundle: Bundle, linked: Linked, parsed: Parsed) -> Surface:
    surface = Surface()
    kernels = [found.name for found in linked.definitions if "__global__" in found.qualifiers]
    for piece in (piece for piece in linked.pieces if b"OpDef" in piece.code):
        surface.registered |= {
            found.path[-1].lower() for found in piece.classes if b"OpDef" in (found.node.text or b"")
        }
    if bundle.layout.form == "registered":
        surface.registered |= {kernel.replace("_", "").lower() for kernel in kernels}
    # The toolkit's header declares the toolkit's operator, whatever this tree calls its own.
    included = (name for unit in parsed.units for _, name in unit.unresolved if name.startswith("aclnnop/aclnn_"))
    surface.registered -= {name[14:].partition(".")[0].replace("_", "") for name in included}
    for found in (found for found in linked.definitions if not found.on_device):
        if found.name in _REGISTERS:
            surface.schemas |= set(_SCHEMA.findall(text(found.node)))
        elif b"Tensor" in (found.node.text or b"") and b"Tensor" in found.words:
            for parameter in parameters_of(found.node):
                if chain := declarators(parameter.child_by_field_name("declarator")):
                    (surface.tensors if TENSOR_TYPE.search(text(parameter)) else surface.scalars).add(text(chain[-1]))
    own = (bundle.manifest.op, bundle.manifest.library, *kernels, *surface.schemas, *surface.registered)
    surface.operators = set(map(stem, own))
    return surface


class _Scan:
    def __init__(self, bundle: Bundle, linked: Linked, surface: Surface, charges: Charges, tests: set[str]) -> None:
        self._bundle, self._linked, self._surface, self._charges, self._tests = bundle, linked, surface, charges, tests
        self._host = {found: source for found, source in linked.definitions.items() if not found.on_device}
        self._relevance = Relevance(linked, self._host)
        self._matter = self._relevance.functions
        self._ledger = Ledger("Host code", charges, strict=bundle.layout.form == "bundle")
        self._library = Library(self._ledger, surface)
        self._flow = CppFlow(self._ledger, self._library, self._relevance)
        self._entered: set[object] = set()
        self._any_launch = False
        self._idle: list[Place] = []

    def run(self) -> None:
        mains = [(source, found) for found, source in self._host.items() if found.path == ("main",)]
        mains = [main for main in mains if main[0].file not in self._tests]
        entry = self._bundle.manifest.entry if self._bundle.layout.form == "bundle" else None
        for callee in self._linked.named(entry or ""):
            self._enter(callee)
        self._load()
        checks = self._called_by([found for _, found in mains])
        for main in mains if self._bundle.layout.form != "bundle" else ():
            self._run_program(main, checks)
        for callee in self._ways_in(checks):
            if callee[1] not in self._flow.reached and self._identity(callee) not in self._entered:
                self._enter(callee)
        for place in () if self._any_launch or self._charges.has_errors() else self._idle:
            self._ledger.accuse(place, "gives a result, and launches no kernel")

    def _load(self) -> None:
        """What runs when the library is loaded: initialisers, and registrations with torch."""
        shipped = (source for source in self._linked.sources if source.file not in self._tests)
        for piece, source in {piece: each for each in shipped for piece in each.pieces}.items():
            for statement in piece.outside_functions:
                code = statement.text or b""
                calls = statement.type == "expression_statement" or (b"=" in code and b"constexpr" not in code)
                if calls and (b"(" in code or b"&" in code) and self._relevance.is_named_in(statement):
                    with self._charges.following(source.place(statement)):
                        self._flow.run_statement(source, statement)
        self._enter_escaped(registered=False)
        for found, source in self._host.items():
            if found.name in _REGISTERS:
                self._follow((source, found), registered=False)
                if "Meta" in text(found.node.child_by_field_name("declarator")):
                    # Such a function only finds the shape of the result.
                    self._flow.reached |= {each[1] for each in self._flow.escaped if not isinstance(each, Closure)}
                    self._flow.escaped.clear()
                self._enter_escaped(registered=True)

    def _called_by(self, functions: list[Definition]) -> set[Definition]:
        by_name = defaultdict(list)
        for found in self._host if functions else ():
            by_name[found.name.encode()].append(found)
        unnamed = (found for found in self._host if found.inside and found.name.startswith(("~", "operator")))
        pending = [*functions, *unnamed] if functions else []
        for function in pending:
            pending += [found for name in function.words & by_name.keys() for found in by_name.pop(name)]
        return set(pending)

    def _ways_in(self, checks: set[Definition]) -> Iterator[Callee]:
        """Those that nothing calls go first, so that a helper is known by what it is really given."""
        called = frozenset[bytes]().union(*(found.words - {found.name.encode()} for found in self._matter))
        for found in sorted(self._host, key=lambda found: found.name.encode() in called):
            source = self._host[found]
            if found in self._matter and found not in checks and source.file not in self._tests:
                is_tiling = b"TilingContext" in found.words or b"GetData" in found.words
                is_check = names.is_for_checking(found.name) and self._bundle.layout.form != "bundle"
                if (found.exported and not is_check) or is_tiling:
                    yield source, found

    def _enter(self, callee: Callee) -> None:
        self._follow(callee, registered=False)
        self._enter_escaped(registered=False)

    def _enter_escaped(self, *, registered: bool) -> None:
        while self._flow.escaped:
            callee = self._flow.escaped.pop(0)
            if self._identity(callee) not in self._entered:
                self._follow(callee, registered=registered)

    def _identity(self, callee: Callee | Closure) -> object:
        """The same text at one place is followed once, however many configurations have it."""
        if not isinstance(callee, Closure):
            source, found = callee
            return source, source.place(found.node), found.node.text, found.path, found.qualifiers
        node, frame = callee.node, callee.frame
        if frame.this or any(not self._relevance.words(node).isdisjoint(scope) for scope in frame.scopes):
            return node  # What it captures may differ.
        return frame.source, frame.source.place(node), node.text

    def _follow(self, callee: Callee | Closure, *, registered: bool) -> None:
        """One that keeps something is followed twice, to see what the second call does with that."""
        ledger, flow = self._ledger, self._flow
        source, node = (
            (callee.frame.source, callee.node) if isinstance(callee, Closure) else (callee[0], callee[1].node)
        )
        self._entered.add(self._identity(callee))
        signature = text(node.child_by_field_name("declarator"))
        launches_here = any(word in (node.text or b"") for word in (b"<<<", b"aclrtlaunch_", b"ACLRT_LAUNCH_KERNEL"))
        raw = (launches_here or "tream" in signature) and "Tensor" not in signature and not isinstance(callee, Closure)
        for _ in range(2):
            ledger.begin()
            with self._charges.following(source.place(node)):
                result = flow.enter(callee, raw_memory=raw and self._bundle.layout.form != "bundle")
                ledger.finish(result, is_operator=registered)
                if registered and not ledger.launches and any(origin.given for origin in result.origins):
                    self._idle.append(source.place(node))
            self._any_launch |= ledger.launches > 0
            if not (ledger.launches and flow.has_lasting_state()):
                break

    def _run_program(self, main: Callee, called: set[Definition]) -> None:
        """Most programs read their data from files and store nothing, and then there is nothing to follow."""
        words = frozenset[bytes]().union(*(found.words for found in called))
        vendor = any(names.is_vendor_operator(word.decode(errors="replace")) or word == b"atb" for word in words)
        looping = (found.node for found in called if not _LOOPS.isdisjoint(found.words))
        if not vendor and not any(map(_stores_in_loop, looping)):
            return
        self._library.program = program = Program(self._charges)
        self._ledger.begin()
        with self._charges.following(main[0].place(main[1].node)):
            self._flow.enter(main)
            program.finish(launches=self._ledger.launches > 0)
        self._library.program = None
        self._flow.escaped.clear()


@per_node
def _stores_in_loop(function: Node) -> bool:
    """A loop that only fills one array, from no other, computes nothing of the operator."""
    code = function.text or b""
    if not (store := _STORES.search(code)):
        return False
    return code.count(b"[") > 1 or not re.fullmatch(rb"\]\s*=", store[0]) or b"*" in code
