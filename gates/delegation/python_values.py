"""What is known of a Python value while data is followed through a binding."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import count
from typing import Any

from gates.delegation.data import Data, merged
from gates.delegation.ledger import Shortcut

_serials = count()


def next_serial() -> int:
    """Scopes and records are numbered as they are made, which tells those that outlive a call."""
    return next(_serials)


class Kind(Enum):
    ADDRESS = auto()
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
class Kept:
    """Goes with a value that call number `call` stored for later ones."""

    call: int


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
    serial: int = field(default_factory=next_serial)
    # Early returns that were chosen by what an earlier call left.
    shortcuts: list[Shortcut] = field(default_factory=list)


@dataclass(frozen=True)
class Function:
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    scope: Scope
    bound: tuple["Value", ...] = ()
    memoised: bool = False


@dataclass(eq=False)
class Record:
    """A container, a class or an instance. `parts` has what is known by index, key or attribute; `rest` the others."""

    parts: dict[Any, "Value"] = field(default_factory=dict)
    rest: "Value" = frozenset()
    is_mapping: bool = False
    is_class: bool = False
    bases: "Value" = frozenset()
    fields: tuple[str, ...] = ()
    serial: int = field(default_factory=next_serial)

    def everything(self) -> "Value":
        return self.rest.union(*self.parts.values())

    def is_tuple_like(self) -> bool:
        """Whether this is an instance of a dataclass or a named tuple."""
        return not self.is_class and any(isinstance(base, Record) and base.fields for base in self.bases)


Atom = Kind | Data | Kept | Outside | Literal | Method | Scope | Function | Record
# Everything that an expression may be.
Value = frozenset[Atom]


def one(atom: Atom) -> Value:
    return frozenset([atom])


NOTHING: Value = frozenset()
PLAIN = one(Kind.PLAIN)


def holding(data: Data) -> Value:
    return one(data) if data else PLAIN


def data_in(value: Value) -> Data:
    return merged(atom for atom in flattened(value) if isinstance(atom, Data))


def tensors_in(value: Value) -> Data:
    """Those in an object's attributes too, as a function may return them."""
    instances = (atom.everything() for atom in flattened(value) if isinstance(atom, Record) and atom.is_tuple_like())
    return merged(atom for atom in flattened(value | union(instances)) if isinstance(atom, Data) and atom.is_tensor)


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
        elif isinstance(atom, Data):
            found |= one(atom.part())
        else:
            found |= one(atom) if isinstance(atom, Kind | Kept | Outside) else PLAIN
    return found


def flattened(value: Value, depth: int = 3) -> Value:
    """A value, and what its containers hold."""
    inner = [atom.everything() for atom in value if isinstance(atom, Record) and not atom.bases and not atom.is_class]
    return value | flattened(union(inner), depth - 1) if inner and depth else value


def strings(value: Value) -> list[str]:
    return sorted(atom.value for atom in value if isinstance(atom, Literal) and isinstance(atom.value, str))
