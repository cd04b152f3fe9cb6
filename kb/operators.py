"""Operators that are known by name alone."""

import re
import tomllib
from functools import cache
from pathlib import Path

from portio.errors import InputError, unknown_name


def folded(name: str) -> str:
    """A name without its letter case and word separators."""
    return re.sub(r"[\s_-]", "", name).casefold()


@cache
def _uses_cube() -> dict[str, bool]:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return dict.fromkeys(table["matrix"], True) | dict.fromkeys(table["other"], False)


def known_operator(name: str) -> str:
    found = next((known for known in _uses_cube() if folded(known) == folded(name)), None)
    if found is None:
        raise InputError(unknown_name("operator", name, sorted(_uses_cube())))
    return found


def is_matrix_operator(name: str) -> bool:
    return _uses_cube()[known_operator(name)]
