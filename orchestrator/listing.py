"""`port ops`: the operators, their contracts, and what can be set for each."""

from typing import Any

from opspec.operators import find_operator, operators
from opspec.spec import OperatorSpec
from templates.families import FAMILIES


def _describe(spec: OperatorSpec) -> dict[str, Any]:
    families = [family for family in FAMILIES if family.op == spec.name]
    return {
        "name": spec.name,
        "summary": spec.summary,
        "targets": [target for family in families for target in family.targets],
        **spec.contract.model_dump(mode="json"),
        "parameters": [
            {"name": name, "default": field.default, "description": field.description}
            for family in families
            for name, field in family.parameters.model_fields.items()
        ],
    }


def list_operators(name: str | None) -> list[dict[str, Any]]:
    return [_describe(spec) for spec in ([find_operator(name)] if name else operators())]


def as_lines(operator: dict[str, Any], *, in_full: bool) -> list[str]:
    lines = [f"{operator['name']}  [{', '.join(operator['targets'])}]  {operator['summary']}"]
    for heading, key in (("inputs", "inputs"), ("outputs", "outputs"), ("--set", "parameters")) if in_full else ():
        lines += ["", f"{heading}:"]
        for item in operator[key]:
            default = "" if item.get("required", key == "outputs") else f"={item['default']}"
            lines.append(f"  {item['name'] + default:<20}{item['description']}")
    return lines
