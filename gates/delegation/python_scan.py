"""Follows a bundle's Python from each way in, and decides which of those are bindings."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from gates.delegation import names
from gates.delegation.charges import Charges
from gates.delegation.data import NO_DATA, Data, Grade
from gates.delegation.ledger import Ledger
from gates.delegation.python_flow import PythonFlow
from gates.delegation.python_modules import Modules
from gates.delegation.python_parameters import guess_arguments
from gates.delegation.python_roles import Role, find_roles, reaches_extension
from gates.delegation.python_values import Function, Kind, Record, Scope, Value, data_in
from gates.delegation.surface import Surface, stem
from kernelsrc.bundle import Bundle
from kernelsrc.findings import Place

_SCRIPT_PARTS = ("main", "get_inputs", "get_init_inputs", "__init__", "reset_parameters", "backward")


@dataclass
class _Way:
    """A function that outside code may call, by the name that it would use, and what following it showed."""

    function: Function
    name: str
    file: str
    owner: str = ""
    launches: bool = False
    takes_data: bool = False
    result: Data = NO_DATA


def scan_python(bundle: Bundle, surface: Surface, charges: Charges) -> None:
    for file in bundle.manifest.binding:
        if file not in bundle.files:
            charges.cannot_check(Place(file=file, line=1), "the manifest names this binding, but there is no such file")
    _Scan(bundle, surface).run(charges)


class _Scan:
    def __init__(self, bundle: Bundle, surface: Surface) -> None:
        self._manifest, self._surface = bundle.manifest, surface
        # A bundle's manifest says what is shipped. In any other tree that is inferred.
        self._declared = bundle.layout.form == "bundle"
        self._modules = modules = Modules(bundle)
        self._ledger = Ledger("The binding", Charges(), strict=self._declared)
        self._flow = PythonFlow(modules, self._ledger, surface)
        self._entered: set[ast.AST] = set()
        if self._declared:
            self._roles = {file: Role.ASIDE if file in modules.tests else Role.BINDING for file in modules.files}
        else:
            listed = {*bundle.manifest.binding, *modules.tests}
            roles = find_roles(modules, bundle.manifest.op, callable_from_python=bundle.layout.form != "program")
            self._roles = {file: role for file, role in roles.items() if file in listed}

    def run(self, charges: Charges) -> None:
        files = [file for file, role in self._roles.items() if role is not Role.ASIDE]
        on_loading: dict[str, Charges] = {}
        ways: list[_Way] = []
        for file in sorted(files, key=self._precedence):
            on_loading[file] = self._ledger.charges = Charges()
            self._ledger.begin()
            with on_loading[file].following(Place(file=file, line=1)):
                ways += self._ways_in(file, self._flow.load(file))
        followed = list(self._follow_all(ways))
        any_launch = any(way.launches for way, _ in followed)
        shipped = {file for file in files if self._declared or self._is_package_of_bindings(file)}
        for way, found in followed:
            if self._is_binding(way, any_launch=any_launch):
                charges.adopt(found)
                shipped |= {way.file, way.function.scope.file}
        for file in shipped & on_loading.keys():
            charges.adopt(on_loading[file])
        for file, (place, cause) in self._modules.failures.items():
            if self._roles.get(file) is Role.BINDING or (self._flow.is_loaded(file) and file not in on_loading):
                charges.cannot_check(place, cause)

    def _precedence(self, file: str) -> tuple[bool, bool]:
        return self._roles[file] is not Role.BINDING, file not in self._manifest.binding

    def _is_package_of_bindings(self, file: str) -> bool:
        return self._roles[file] is Role.BINDING and file.endswith("__init__.py")

    def _ways_in(self, file: str, module: Scope) -> Iterator[_Way]:
        """A module's public functions and methods, the last first: a helper usually stands above its caller."""
        for name, value in sorted(module.variables.items(), key=lambda item: -_line(item[1])):
            for atom in () if name.startswith("_") else value:
                if isinstance(atom, Function):
                    yield _Way(atom, name, file)
                elif isinstance(atom, Record) and atom.is_class:
                    methods = self._flow.methods(atom)
                    yield from (_Way(each, getattr(each.node, "name", ""), file, name) for each in methods)

    def _follow_all(self, ways: list[_Way]) -> Iterator[tuple[_Way, Charges]]:
        """Callers go first, so that a helper is known by what it is really given. Checks go last, and hide nothing."""
        called = {
            node.func.id if isinstance(node.func, ast.Name) else getattr(node.func, "attr", "")
            for way in ways
            if not self._is_check(way)
            for node in ast.walk(way.function.node)
            if isinstance(node, ast.Call)
        }

        def turn(way: _Way) -> tuple[bool, bool, bool]:
            early = way.name == "__init__"
            return self._is_check(way) and not early, not early, not self._is_operator(way) and way.name in called

        reached: set[ast.AST] = set()
        for way in sorted(ways, key=turn):
            node = way.function.node
            if node in reached and not self._is_operator(way):
                continue
            self._flow.reached = set()
            yield way, self._follow(way)
            reached |= self._flow.reached if way.takes_data and not self._is_check(way) else {node}
            while self._flow.escaped:
                function = self._flow.escaped.pop()
                if function.node not in self._entered and function.scope.file in self._roles:
                    handed = _Way(function, getattr(function.node, "name", ""), function.scope.file)
                    yield handed, self._follow(handed)

    def _follow(self, way: _Way) -> Charges:
        """A function that proves to be an operator is followed again as one, and once more to see what it kept."""
        ledger, found = self._ledger, Charges()
        ledger.charges = found
        self._entered.add(way.function.node)
        is_operator = self._is_operator(way)
        for _ in range(3):
            ledger.begin()
            with found.following(Place(file=way.function.scope.file, line=way.function.node.lineno)):
                arguments = guess_arguments(
                    way.function, self._manifest, self._surface, ledger, is_operator=is_operator
                )
                way.takes_data = bool(data_in(arguments.everything())) or any(
                    Kind.UNTYPED in value for value in arguments.positional
                )
                way.result = self._flow.enter(way.function, arguments)
                ledger.finish(way.result, is_operator=is_operator)
            way.launches = ledger.launches > 0
            if not way.launches:
                break
            is_operator = True
        if self._is_operator(way) and way.result and not found.has_errors():
            place = Place(file=way.function.scope.file, line=way.function.node.lineno)
            if not way.launches:
                ledger.accuse(place, "gives a result, and launches no kernel")
            elif ledger.now(way.result).grade is Grade.MADE:
                ledger.accuse(place, "gives a result that no kernel wrote")
        return found

    def _is_operator(self, way: _Way) -> bool:
        if way.name in ("forward", "__call__"):
            return self._declared or way.owner == "ModelNew" or self._surface.names_operator(way.owner)
        return way.name == self._manifest.entry or self._surface.names_operator(way.name)

    def _is_check(self, way: _Way) -> bool:
        """Whether its name, or its file's, says that it is no part of what is shipped."""
        if way.owner == "ModelNew":
            return False
        own_words = set(names.words_of(self._manifest.op))
        name = "_".join(word for word in names.words_of(f"{way.owner}_{way.name}") if word not in own_words)
        compared = any(word in name.split("_") for word in ("torch", "pytorch", "cpu", "numpy", "native"))
        return (
            self._roles.get(way.file) is not Role.BINDING
            or (way.owner == "Model" and not self._declared)
            or way.name in _SCRIPT_PARTS
            or names.is_for_checking(name)
            or (compared and not self._declared)
        )

    def _is_binding(self, way: _Way, *, any_launch: bool) -> bool:
        if way.owner == "ModelNew" and way.name != "__init__":
            return self._is_operator(way) or way.launches
        if self._is_check(way):
            # A name excuses nothing that takes tensors, launches the kernel and gives the result.
            named = self._is_operator(way) or way.name in ("forward", "backward") or not stem(way.name)
            is_wrapper = way.launches and way.takes_data and way.result.is_tensor
            stands_alone = self._is_operator(way) and not any_launch and reaches_extension(self._modules, way.file)
            return (is_wrapper and named and way.name != "main") or stands_alone
        if way.launches:
            return way.takes_data or self._declared
        if self._is_operator(way) or self._declared:
            return True
        return way.result.is_tensor and (not any_launch or reaches_extension(self._modules, way.file))


def _line(value: Value) -> int:
    return max((atom.node.lineno for atom in value if isinstance(atom, Function)), default=0)
