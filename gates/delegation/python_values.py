"""What is known of a Python value while data is followed through a binding."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any


class Kind(Enum):
    TENSOR = auto()  # a tensor of the operator, or one that a kernel may fill
    ELEMENTS = auto()  # numbers read from a tensor, alone or in a list
    ADDRESS = auto()
    BLANK = auto()  # an allocation on the host, which a kernel may fill once it is moved
    UNTYPED = auto()  # given by outside code, with no sign of what it is
    PLAIN = auto()


@dataclass(frozen=True)
class Outside:
    """A dotted name from a module that is not in the bundle."""

    name: str


@dataclass(frozen=True)
class Literal:
    value: object


@dataclass(frozen=True)
class Method:
    """An attribute of something that is not the bundle's own, to be called."""

    receiver: "Atom"
    name: str


@dataclass(eq=False)
class Scope:
    """A module's or a call's variables."""

    file: str
    outer: "Scope | None" = None
    variables: dict[str, "Value"] = field(default_factory=dict)
    result: "Value" = frozenset()
    # Modules imported with `*`, and names declared global or nonlocal.
    starred: "Value" = frozenset()
    shared: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Function:
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    scope: Scope
    bound: tuple["Value", ...] = ()


@dataclass(eq=False)
class Record:
    """A container, a class or an instance. `parts` has what is known by index, key or attribute; `rest` the others."""

    parts: dict[Any, "Value"] = field(default_factory=dict)
    rest: "Value" = frozenset()
    is_mapping: bool = False
    is_class: bool = False
    bases: "Value" = frozenset()
    fields: tuple[str, ...] = ()

    def everything(self) -> "Value":
        return self.rest.union(*self.parts.values())


Atom = Kind | Outside | Literal | Method | Scope | Function | Record
# Everything that an expression may be.
Value = frozenset[Atom]


def one(atom: Atom) -> Value:
    return frozenset([atom])


NOTHING: Value = frozenset()
PLAIN = one(Kind.PLAIN)
TENSOR = one(Kind.TENSOR)
DATA: Value = frozenset([Kind.TENSOR, Kind.ELEMENTS])


def union(values: Iterable[Value]) -> Value:
    return NOTHING.union(*values)


def sequence(items: Iterable[Value]) -> Value:
    return one(Record(dict(enumerate(items))))


def collection(items: Value) -> Value:
    return one(Record(rest=items))


def items_of(value: Value) -> Value:
    """What iterating over a value gives."""
    found = NOTHING
    for atom in value:
        if isinstance(atom, Record):
            found |= PLAIN if atom.is_mapping else atom.everything()
        else:
            found |= one(atom) if isinstance(atom, Kind) else PLAIN
    return found


def flattened(value: Value, depth: int = 3) -> Value:
    """A value, and what its containers hold."""
    inner = [atom.everything() for atom in value if isinstance(atom, Record) and not atom.bases and not atom.is_class]
    return value | flattened(union(inner), depth - 1) if inner and depth else value


def strings(value: Value) -> list[str]:
    return sorted(atom.value for atom in value if isinstance(atom, Literal) and isinstance(atom.value, str))
