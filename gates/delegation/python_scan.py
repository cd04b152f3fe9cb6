"""Follows a bundle's Python from each way in."""

import ast
from collections.abc import Iterator
from functools import partial

from gates.delegation import names
from gates.delegation.charges import Charges
from gates.delegation.python_flow import PythonFlow
from gates.delegation.python_library import Arguments
from gates.delegation.python_modules import Modules
from gates.delegation.python_values import PLAIN, TENSOR, Function, Kind, Record, Scope, Value, collection, one
from kernelsrc.bundle import Bundle, Manifest
from kernelsrc.findings import Place

_TENSOR_SIGNS = names.ADDRESSES - {"data"} | names.words(
    "shape dtype device contiguous is_contiguous numel dim ndim stride softmax matmul transpose reshape cpu npu numpy"
)


def scan_python(bundle: Bundle, namespaces: set[str], charges: Charges) -> None:
    """`namespaces` are the bundle's own under `torch.ops`."""
    manifest = bundle.manifest
    for file in manifest.binding:
        if file not in bundle.files:
            charges.cannot_check(Place(file=file, line=1), "the manifest names this binding, but there is no such file")
    modules = Modules(bundle, charges)
    flow = PythonFlow(modules, namespaces | {manifest.library}, partial(_guess, manifest), charges)
    shipped = [file for file in modules.files if file not in modules.tests]
    entered: set[ast.AST] = set()

    def enter(function: Function) -> None:
        entered.add(function.node)
        with charges.following(Place(file=function.scope.file, line=function.node.lineno)):
            flow.enter(function)

    # The binding goes first, so that its helpers are known by what it really gives them.
    for file in sorted(shipped, key=lambda file: file not in manifest.binding):
        if flow.is_loaded(file) and file not in manifest.binding and not file.endswith("__init__.py"):
            continue
        with charges.following(Place(file=file, line=1)):
            for function in sorted(
                _ways_in(flow, flow.load(file)), key=lambda found: not _is_operator(manifest, found)
            ):
                if function.node not in flow.reached or _is_operator(manifest, function):
                    enter(function)
        while flow.escaped:
            if (function := flow.escaped.pop()).node not in entered:
                enter(function)


def _ways_in(flow: PythonFlow, module: Scope) -> Iterator[Function]:
    """A module's public functions and methods, the last first: a helper usually stands above its caller."""
    for name, value in sorted(module.variables.items(), key=lambda item: -_line(item[1])):
        for atom in () if name.startswith("_") else value:
            if isinstance(atom, Function):
                yield atom
            elif isinstance(atom, Record) and atom.is_class:
                yield from flow.methods(atom)


def _line(value: Value) -> int:
    return max((atom.node.lineno for atom in value if isinstance(atom, Function)), default=0)


def _is_operator(manifest: Manifest, function: Function) -> bool:
    name = getattr(function.node, "name", "").removeprefix("npu_")
    return name in (manifest.op, manifest.entry, manifest.library, "forward", "__call__")


def _guess(manifest: Manifest, function: Function) -> Arguments:
    """Which parameters are tensors: by annotation, by the manifest's names or order, or by how the body uses them."""
    node = function.node
    kinds = {parameter.name: parameter.kind for parameter in manifest.parameters}
    used_as_tensor = {
        ast.unparse(use.value) for use in ast.walk(node) if isinstance(use, ast.Attribute) and use.attr in _TENSOR_SIGNS
    }
    ordered = [*node.args.posonlyargs, *node.args.args][len(function.bound) :]
    given = [parameter.arg for parameter in ordered if parameter.arg != "ctx"]
    expected = [parameter.kind for parameter in manifest.parameters if parameter.kind != "output"]
    by_order = dict(zip(given, expected, strict=False)) if _is_operator(manifest, function) else {}

    def value(parameter: ast.arg) -> Value:
        annotation = ast.unparse(parameter.annotation) if parameter.annotation else ""
        if "Tensor" in annotation.replace("OpTensor", "") or "ndarray" in annotation:
            many = any(word in annotation.lower() for word in ("list[", "tuple[", "sequence[", "iterable["))
            return collection(TENSOR) if many else TENSOR
        if annotation.partition(" ")[0] in ("int", "float", "bool", "str"):
            return TENSOR if kinds.get(parameter.arg) in ("input", "output") else PLAIN
        if kind := kinds.get(parameter.arg) or by_order.get(parameter.arg):
            return TENSOR if kind in ("input", "output") else PLAIN
        return TENSOR if parameter.arg in used_as_tensor else one(Kind.UNTYPED)

    named = {parameter.arg: value(parameter) for parameter in node.args.kwonlyargs}
    return Arguments([value(parameter) for parameter in ordered], named, one(Kind.UNTYPED))
