"""The spellings of an operator's name: CamelCase for its type, and snake_case for its kernel and files."""

import re


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def folded(name: str) -> str:
    """What all the spellings share."""
    return re.sub(r"[\W_]", "", name).lower()
