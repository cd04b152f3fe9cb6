"""Reads parameters and results from the C++ of a function on at::Tensor."""

import ast
import re
from typing import Any

from tree_sitter import Node

from kernelsrc.bundle import Parameter
from kernelsrc.syntax import declarators, text, walk
from kernelsrc.unit import parameters_of
from npubox.harness.torch.schema import split_list

_INTEGER = r"u?int\d+_t|size_t|(?:(?:unsigned|signed|int|long|short) ?)+|SymInt"
_LIST = r"(?:vector|ArrayRef|List|SmallVector|array)<(?:{})(?:,.*)?>"
_KINDS = {
    "Tensor|TensorBase": "input",
    f"I?TensorList(?:Ref)?|{_LIST.format('Tensor')}": "inputs",
    _INTEGER: "int",
    "float|double|Scalar": "float",
    "bool": "bool",
    r"string|string_view|char ?\*|ScalarType|Dtype": "str",
    f"(?:Sym)?IntArrayRef|{_LIST.format(f'{_INTEGER}|bool')}": "ints",
    _LIST.format("float|double"): "floats",
}
_NOTHING = re.compile(r"(\w+::)*(nullopt|none\(\)|nullptr|Tensor\(\))|\{\s*\}")
_NUMBER = re.compile(r"(?<![\w.])((?:0[xX][\da-fA-F]+|[\d.]+(?:[eE][+-]?\d+)?))[fFuUlL]*\b")


def declared_parameters(function: Node) -> list[Node]:
    return [node for node in parameters_of(function) if node.type != "comment" and text(node) != "void"]


def name_and_type(parameter: Node) -> tuple[str, str]:
    """The name is empty if there is none."""
    chain = declarators(parameter.child_by_field_name("declarator"))
    source, start = parameter.text or b"", parameter.start_byte
    if chain and chain[-1].type == "identifier":
        return text(chain[-1]), source[: chain[-1].start_byte - start].decode(errors="replace").strip()
    return "", text(parameter).partition("=")[0].strip()


def _plain(spelled: str) -> str:
    words = re.sub(r"\[\[.*?\]\]|\bconst\b|(?:::)?(?:\w+\s*::\s*)+|&", " ", spelled).split()
    return re.sub(r" ?([<>,]) ?", r"\1", " ".join(words))


def literal(node: Node | None) -> tuple[bool, Any]:
    """Whether a default argument's value is plain from its text, and that value."""
    spelled = text(node).strip()
    if _NOTHING.fullmatch(spelled):
        return True, None
    if not spelled.startswith('"'):
        spelled = _NUMBER.sub(r"\1", re.sub(r"^[\w:<>]*\{(.*)\}$", r"[\1]", spelled))
    try:
        return True, ast.literal_eval({"true": "True", "false": "False"}.get(spelled, spelled))
    except (ValueError, SyntaxError):
        return False, None


def _has_braced_default(parameter: Node) -> bool:
    """The grammar has none, so the parser is shown a 0 and blanks in its place."""
    after = parameter.next_sibling
    is_zero = text(parameter.child_by_field_name("default_value")) == "0"
    return is_zero and after is not None and after.start_byte > parameter.end_byte


def read_parameter(node: Node, index: int) -> Parameter | None:
    """None for a type that a case cannot give."""
    name, spelled = name_and_type(node)
    plain = re.sub(r"^Optional(\w*ArrayRef.*)", r"optional<\1>", _plain(spelled))
    optional = re.fullmatch(r"optional<(.*)>", plain)
    kind = next((kind for form, kind in _KINDS.items() if re.fullmatch(form, optional[1] if optional else plain)), None)
    if kind is None:
        return None
    has_default, default = literal(node.child_by_field_name("default_value"))
    if _has_braced_default(node):
        has_default, default = bool(optional) or kind == "input", None
    is_reference = spelled.endswith("&") and not spelled.endswith("&&") and not re.search(r"\bconst\b", spelled)
    return Parameter.model_validate(
        {
            "name": name if name.isascii() and name.isidentifier() else f"argument_{index}",
            "kind": kind,
            "required": not (optional or has_default),
            "default": default,
            "mutable": is_reference and kind in ("input", "inputs"),
        }
    )


def returned(function: Node) -> list[Node]:
    """What a function's own `return` statements give."""
    found, pending = [], [function.child_by_field_name("body") or function]
    while pending:
        node = pending.pop()
        if node.type == "return_statement":
            found += node.named_children[:1]
        elif node.type != "lambda_expression":
            pending += node.named_children
    return found


def count_results(function: Node) -> int | None:
    """How many tensors it returns. None if that depends on the type of a single expression."""
    chain = declarators(function.child_by_field_name("declarator"))
    arrow = (text(child)[2:] for part in chain for child in part.children if child.type == "trailing_return_type")
    plain = _plain(next(arrow, "") or text(function.child_by_field_name("type")) or "auto")
    if several := re.fullmatch(r"(?:tuple|pair)<(.*)>", plain):
        return sum(bool(re.search(r"\bTensor\b", part)) for part in split_list(several[1]))
    if length := re.fullmatch(r"array<Tensor,(\d+)>", plain):
        return int(length[1])
    if re.fullmatch(r"Tensor|optional<Tensor>", plain):
        return 1
    if plain == "auto":
        return (max(map(_members, returned(function))) or None) if returned(function) else 0
    if re.search(r"\bTensor\b|^(variable|tensor)_list$", plain):
        additions = sum(text(node) in ("push_back", "emplace_back") for node in walk(function))
        return max(map(_members, returned(function)), default=0) or additions or 1
    return 0


def _members(value: Node) -> int:
    """The length of `{a, b}`, `T{a, b}` or `make_tuple(a, b)`, and 0 for anything else."""
    if re.search(r"\bmake_(tuple|pair)$", text(value.child_by_field_name("function"))):
        return sum(part.named_child_count for part in value.children_by_field_name("arguments"))
    value = value.child_by_field_name("value") or value
    return value.named_child_count if value.type == "initializer_list" else 0
