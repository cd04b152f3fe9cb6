"""What is known of an expression or a type. None stands for anything."""

from dataclasses import dataclass, field
from typing import Literal

from kernelsrc.pieces import Class, Definition, Piece

Memory = Literal["GM", "UB", "L1", "L0A", "L0B", "L0C", "Bias"]
Core = Literal["cube", "vector"]


@dataclass(frozen=True)
class Named:
    """A type, or a name of the toolkit's. `path` is set for the user's own class, and `outer` for one in a class.

    `settled` means that it is known not to be another name in disguise, as a macro of the build may be.
    """

    name: str
    arguments: tuple["Value", ...] = ()
    path: tuple[str, ...] = ()
    outer: "Named | None" = None
    settled: bool = field(default=False, compare=False)
    _hash: int = field(init=False, compare=False, repr=False)

    def __hash__(self) -> int:
        return self._hash

    def __post_init__(self) -> None:
        # Types nest deeply, and each is hashed many times.
        object.__setattr__(self, "_hash", hash((self.name, self.arguments)))


@dataclass(frozen=True)
class Object:
    """`memory` is where a tensor lies, or where a queue or an allocator puts the tensors that it gives."""

    type: Named | None = None
    memory: Memory | None = None

    @property
    def element(self) -> str | None:
        first = self.type.arguments[0] if self.type and self.type.arguments else None
        return first.name if isinstance(first, Named) else None


Value = int | Named | Object | None
Bindings = dict[str, Value]


@dataclass(eq=False)
class Instance:
    """One of the user's classes, with its template parameters bound."""

    type: Named
    found: Class
    bindings: Bindings
    sure: bool = True


@dataclass(eq=False)
class Frame:
    """Where names are looked up: a call of a function, or the inside of a class or a namespace.

    `doubt` says what must also be so for the call to happen, if the source leaves that open.
    """

    piece: Piece
    scope: tuple[str, ...]
    bindings: Bindings = field(default_factory=dict)
    owner: Instance | None = None
    definition: Definition | None = None
    arguments: Bindings = field(default_factory=dict)
    core: Core | None = None
    doubt: str | None = None
    known: dict[int, Value] = field(default_factory=dict)

    def binding(self, more: Bindings) -> "Frame":
        bindings = self.bindings | more
        return Frame(
            self.piece, self.scope, bindings, self.owner, self.definition, self.arguments, self.core, self.doubt
        )

    @property
    def key(self) -> tuple[object, ...]:
        owner = self.owner and self.owner.type
        return self.definition, owner, self.core, self.doubt, *self.bindings.items(), *self.arguments.items()


@dataclass(frozen=True)
class Running:
    """A place can run: on `core`, if only on one kind, and for certain unless there is a `doubt`."""

    core: Core | None
    doubt: str | None


def same(left: Value, right: Value) -> bool | None:
    """None when it is not known."""
    if isinstance(left, int) and isinstance(right, int):
        return left == right
    if not isinstance(left, Named) or not isinstance(right, Named):
        return None
    if left.name != right.name:
        return False if left.settled and right.settled else None
    inner = [same(*pair) for pair in zip(left.arguments, right.arguments, strict=False)]
    if False in inner:
        return False
    return True if all(inner) and len(left.arguments) == len(right.arguments) else None


def agreed(values: list[Value]) -> Value:
    """What all of `values` have in common."""
    if not values or all(value == values[0] for value in values):
        return next(iter(values), None)
    objects = [value for value in values if isinstance(value, Object)]
    if len(objects) < len(values):
        return None
    kinds, memories = {each.type for each in objects}, {each.memory for each in objects}
    return Object(kinds.pop() if len(kinds) == 1 else None, memories.pop() if len(memories) == 1 else None)
