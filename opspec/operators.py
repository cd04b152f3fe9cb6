"""The built-in operators. A new one is a package beside `attention` and a line here."""

import re
from functools import cache

from opspec.attention.spec import FlashAttentionScore
from opspec.spec import OperatorSpec
from portio.errors import InputError, unknown_name


@cache
def operators() -> tuple[OperatorSpec, ...]:
    return (FlashAttentionScore(),)


def find_operator(name: str) -> OperatorSpec:
    """Resolve a name or an alias, whatever its letter case and word separators."""
    for spec in operators():
        if _folded(name) in map(_folded, (spec.name, *spec.aliases)):
            return spec
    raise InputError(unknown_name("operator", name, (spec.name for spec in operators())))


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()
