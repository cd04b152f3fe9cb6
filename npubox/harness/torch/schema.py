"""Reads a schema that is given to `m.def`, such as `scale(Tensor(a!) x, float by=1.0) -> ()`."""

import ast
import re
from dataclasses import dataclass
from typing import Any

from kernelsrc.bundle import Parameter, as_identifier

_SCHEMA = re.compile(r"\s*(?P<name>[\w:.]+)\s*\((?P<parameters>.*)\)\s*->\s*(?P<returns>.*?)\s*", re.DOTALL)
_PARAMETER = re.compile(
    r"(?P<type>[A-Za-z]\w*)(?P<marks>(?:\s*(?:\([^()]*\)|\[\d*\]|[!?]))*)\s*(?P<name>[A-Za-z_]\w*)?"
    r"\s*(?:=\s*(?P<default>.+))?",
    re.DOTALL | re.ASCII,
)
_KINDS = {
    **{"Tensor": "input", "int": "int", "SymInt": "int", "float": "float", "Scalar": "float", "bool": "bool"},
    **{"str": "str", "ScalarType": "str"},
}
_LISTS = {"input": "inputs", "int": "ints", "bool": "ints", "float": "floats"}


@dataclass(frozen=True)
class Schema:
    """`results` has each returned tensor's name, or "" where it has none. It is None if their number is open."""

    parameters: tuple[Parameter, ...]
    results: tuple[str, ...] | None


def operator_name(text: str) -> str:
    """`ns::add.out(...)` names `add_out`."""
    return as_identifier(text.partition("(")[0].strip().rpartition("::")[2])


def split_list(text: str) -> list[str]:
    """The parts between commas that are outside all brackets and quotes."""
    parts, depth, start = [], 0, 0
    for match in re.finditer(r""""[^"]*"|'[^']*'|->|[][(){}<>,]""", text):
        depth += (match[0] in ("(", "[", "{", "<")) - (match[0] in (")", "]", "}", ">"))
        if match[0] == "," and depth == 0:
            parts.append(text[start : match.start()].strip())
            start = match.end()
    return [part for part in (*parts, text[start:].strip()) if part]


def read_schema(text: str) -> Schema | None:
    """None unless `text` is a whole schema."""
    if not (schema := _SCHEMA.fullmatch(text)):
        return None
    returns = schema["returns"][1:-1] if schema["returns"].startswith("(") else schema["returns"]
    given = [_PARAMETER.fullmatch(part) for part in split_list(schema["parameters"]) if part != "*"]
    returned = [match for part in split_list(returns) if (match := _PARAMETER.fullmatch(part))]
    if not all(match and match["name"] for match in given):
        return None
    tensors = [match for match in returned if match["type"] == "Tensor"]
    is_open = any("[" in match["marks"] for match in tensors)
    return Schema(
        tuple(_parameter(match) for match in given if match),
        None if is_open else tuple(match["name"] or "" for match in tensors),
    )


def _parameter(match: re.Match[str]) -> Parameter:
    kind, marks = _KINDS.get(match["type"], "str"), match["marks"]
    default = _default(match["default"]) if match["default"] else None
    if length := re.search(r"\[(\d*)\]", marks):
        kind = _LISTS.get(kind, kind)
        default = [default] * int(length[1] or 1) if isinstance(default, int | float) else default
    required = not match["default"] and not marks.endswith("?")
    return Parameter.model_validate(
        {"name": match["name"], "kind": kind, "required": required, "default": default, "mutable": "!" in marks}
    )


def _default(text: str) -> Any:
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        return float(text) if text.lstrip("-") in ("inf", "nan") else text
