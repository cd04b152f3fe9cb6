"""Binds template parameters, and chooses among the specialisations of a template."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from tree_sitter import Node

from kernelsrc.device.declared import parts_of, template_parameters
from kernelsrc.device.values import Bindings, Named, Value, same

_Choice = TypeVar("_Choice")
Evaluate = Callable[[Node, Bindings], Value]

_NAMES = ("identifier", "type_identifier", "qualified_identifier", "template_type", "template_function")


def unbound(lists: Sequence[Node]) -> Bindings:
    return {name.lstrip("."): None for listed in lists for name, _ in template_parameters(listed)}


def bind(listed: Node | None, given: Sequence[Value], evaluate: Evaluate) -> Bindings:
    bindings: Bindings = {}
    for index, (name, default) in enumerate(template_parameters(listed)):
        if name.startswith("..."):
            bindings[name[3:]] = None
        else:
            value = given[index] if index < len(given) else evaluate(default, bindings) if default else None
            bindings[name or str(index)] = value
    return bindings


def match(patterns: Node | None, values: Sequence[Value], bindings: Bindings, evaluate: Evaluate) -> bool | None:
    """Whether template arguments as they are written fit `values`. Fills in the parameters that they name."""
    listed = patterns.named_children if patterns else []
    fits = [unify(pattern, value, bindings, evaluate) for pattern, value in zip(listed, values, strict=False)]
    return False if False in fits else True if all(fits) and len(listed) <= len(values) else None


def unify(pattern: Node, value: Value, bindings: Bindings, evaluate: Evaluate) -> bool | None:
    if pattern.type == "type_descriptor" and not pattern.child_by_field_name("declarator"):
        pattern = pattern.child_by_field_name("type") or pattern
    if pattern.type not in _NAMES:
        return same(evaluate(pattern, bindings), value)
    *scopes, (name, arguments) = parts_of(pattern)
    if not scopes and name in bindings and arguments is None:
        if bindings[name] is None:
            bindings[name] = value
            return True
        return same(bindings[name], value)
    if arguments and isinstance(value, Named) and value.name == name:
        return match(arguments, value.arguments, bindings, evaluate)
    return same(evaluate(pattern, bindings), value)


def most_special(choices: Sequence[tuple[_Choice, bool | None, int]]) -> list[_Choice]:
    """Each choice comes with whether it fits, and how many parameters it leaves open. Gives those that may be taken."""
    fewest = min((left for _, fits, left in choices if fits), default=None)
    return [choice for choice, fits, left in choices if fits is not False and (fewest is None or left <= fewest)]
