"""Which parameters of a Python function are tensors, when outside code calls it."""

import ast

from gates.delegation import names
from gates.delegation.ledger import Ledger
from gates.delegation.python_library import Arguments
from gates.delegation.python_values import PLAIN, Function, Kind, Value, collection, one
from gates.delegation.surface import Surface
from kernelsrc.bundle import Manifest

_TENSOR_SIGNS = names.ADDRESSES - {"data"} | names.words(
    "shape dtype device contiguous is_contiguous numel dim ndim stride size softmax matmul transpose reshape view cpu"
    " npu numpy tolist item"
)
_TENSOR_WORDS = names.words("""
    x y z input inputs other tensor weight bias grad logits src hidden states residual lhs rhs mat data mask out output
    self cos sin
""")
# Names that mean a tensor only after this first parameter.
_COMPANIONS = {"a": ("b", "c"), "q": ("k", "v"), "query": ("key", "value"), "x": ("w",)}
_SCALAR_WORDS = names.words("""
    dim dims size sizes shape stride len num n count scale factor eps dtype type mode format max min limit head heads
    fill pad zero
""")


def guess_arguments(
    function: Function, manifest: Manifest, surface: Surface, ledger: Ledger, *, is_operator: bool
) -> Arguments:
    """By annotation, by the manifest, or by use. For an operator, also by name and by position."""
    node = function.node
    kinds = {parameter.name: parameter.kind for parameter in manifest.parameters}
    as_tensor, as_number = _uses(node)
    ordered = [*node.args.posonlyargs, *node.args.args][len(function.bound) :]
    given = [parameter.arg for parameter in ordered if parameter.arg != "ctx"]
    expected = [parameter.kind for parameter in manifest.parameters if parameter.kind != "output"]
    by_order = dict(zip(given, expected, strict=False)) if is_operator else {}
    companions = _COMPANIONS.get(given[0], ()) if given and "h" not in given else ()
    with_default = zip(ordered[::-1], node.args.defaults[::-1], strict=False)
    as_number |= {parameter.arg for parameter, default in with_default if ast.unparse(default) != "None"}

    def value(parameter: ast.arg) -> Value:
        name = parameter.arg
        tensor = one(ledger.parameter(name))
        annotation = ast.unparse(parameter.annotation) if parameter.annotation else ""
        if "Tensor" in annotation.replace("OpTensor", "") or "ndarray" in annotation:
            many = any(word in annotation.lower() for word in ("list[", "tuple[", "sequence[", "iterable["))
            return collection(tensor) if many else tensor
        if any(word in ("int", "float", "bool", "str") for word in names.words_of(annotation)):
            return tensor if kinds.get(name) in ("input", "output") else PLAIN
        if kind := kinds.get(name) or by_order.get(name):
            return tensor if kind in ("input", "output") else PLAIN
        if name in as_tensor:
            return tensor
        if is_operator and name not in as_number and name not in surface.scalars - surface.tensors:
            found = [word for word in names.words_of(name) if not word.isdigit()]
            first = name == given[0] if given else False
            by_name = _SCALAR_WORDS.isdisjoint(found) and (first or not _TENSOR_WORDS.isdisjoint(found))
            if name in surface.tensors or name in companions or (by_name and name not in ("m", "k", "rows", "batch")):
                return tensor
        return one(Kind.UNTYPED)

    rest = ledger.parameter("x") if is_operator and not given else Kind.UNTYPED
    named = {parameter.arg: value(parameter) for parameter in node.args.kwonlyargs}
    return Arguments([value(parameter) for parameter in ordered], named, one(rest))


def _uses(function: ast.AST) -> tuple[set[str], set[str]]:
    """The names that are used as only a tensor is, and those that are used as a number."""
    tensors, numbers = set(), set()
    for node in ast.walk(function):
        match node:
            case ast.Attribute(value=ast.Name(id=name)) if node.attr in _TENSOR_SIGNS:
                tensors.add(name)
            case ast.Call(func=ast.Name(id="int" | "float" | "range" | "bool")):
                numbers |= {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}
            case ast.BinOp(op=ast.FloorDiv() | ast.LShift() | ast.RShift()):
                numbers |= {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}
            case ast.If(test=ast.Compare(left=ast.Name(id=name), ops=[op, *_])) if not isinstance(
                op, ast.Is | ast.IsNot
            ):
                numbers.add(name)
    return tensors, numbers
