"""What a pass of the translation is given, and what it answers."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from kb.platform import Platform
from kernelsrc.findings import Rule
from workers.translate.cube.swap import Swap
from workers.translate.file import File
from workers.translate.program import Program


@dataclass(frozen=True)
class Plan:
    """Only `kernels` and what they need are kept, if they are given. Without `keeps_main`, `main` goes too.

    `shared_bytes` is the most shared memory that each kernel was seen to be launched with, static and dynamic.
    `arguments` are those with which `main` launches the kept kernels. `swaps` hand launches to the cube.
    """

    platform: Platform
    kernels: frozenset[str] | None = None
    keeps_main: bool = True
    shared_bytes: Mapping[str, int] = field(default_factory=dict)
    arguments: tuple[str, ...] = ()
    swaps: tuple[Swap, ...] = ()


@dataclass(frozen=True)
class Edit:
    """`text` takes the place of the span. One pass's edits must not overlap."""

    file: File
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Remark:
    """A warning. One that `stops` says what cannot be translated, and the port then ends as unchecked."""

    file: File
    at: int
    message: str
    stops: bool = False
    rule: Rule = Rule.UNSUPPORTED_ON_TARGET
    card: str | None = None


Answers = Iterable[Edit | Remark]


@dataclass(frozen=True)
class Pass:
    """`summary` tells a reader of the report what changed. A pass that `repeats` runs until it has no more edits."""

    name: str
    summary: str
    apply: Callable[[Program, Plan], Answers]
    repeats: bool = False
