"""What a run of a CUDA program showed."""

from dataclasses import dataclass
from pathlib import Path

from kernelsrc.findings import Place, Verdict
from portio.process import Finished


@dataclass(frozen=True)
class Buffer:
    """Device memory, numbered as it was allocated. A `symbol` is a `__constant__` or `__device__` variable.

    `dtype` is NumPy's name for the scalars that kernels' parameters point to, if they agree on one.
    `holds_pointers` says that a kernel found addresses of buffers in it. `on_host` is for managed and mapped memory.
    """

    number: int
    size: int
    dtype: str | None = None
    symbol: str | None = None
    holds_pointers: bool = False
    on_host: bool = False


@dataclass(frozen=True)
class Pointer:
    """The eight bytes from `at` in an argument hold the address of `offset` in a buffer."""

    at: int
    buffer: int
    offset: int


@dataclass(frozen=True)
class Argument:
    """`type` is the parameter's, as CUDA source spells it. `dtype` is that of a scalar, or of what is pointed to."""

    type: str
    data: bytes
    dtype: str | None = None
    pointers: tuple[Pointer, ...] = ()


@dataclass(frozen=True)
class Launch:
    """`spelled` has the template arguments, as CUDA source can name the kernel. `shared` counts dynamic bytes.

    A captured launch has a file for each buffer that it can reach in `before`, and for each that it changed in `after`.
    """

    number: int
    kernel: str
    spelled: str
    place: Place | None
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    shared: int
    static_shared: int
    arguments: tuple[Argument, ...]
    before: dict[int, Path]
    after: dict[int, Path]


@dataclass(frozen=True)
class Contents:
    """Bytes of a buffer, from `offset`. They are in `file`.

    A copy of several rows has their `width` and their `pitch` in the buffer, and the file holds them without gaps.
    """

    buffer: int
    offset: int
    file: Path
    width: int = 0
    pitch: int = 0


@dataclass(frozen=True)
class LibraryCall:
    """One that `is_read` has a copy to the host after it. Any other is a benchmark's."""

    name: str
    place: Place | None
    is_read: bool


@dataclass(frozen=True)
class Trace:
    """`launches` and `library_calls` are those that ran. Calls that only set a library up are not listed.

    `readbacks` are the copies to the host, in order. `finals` are the buffers that kernels changed, as they were when
    freed or at the end. `unread` counts the launches after the last copy that were not run, as a benchmark's.
    `verdict` holds the original's own faults, and what the oracle does not model.
    """

    process: Finished
    verdict: Verdict
    buffers: tuple[Buffer, ...] = ()
    launches: tuple[Launch, ...] = ()
    readbacks: tuple[Contents, ...] = ()
    finals: tuple[Contents, ...] = ()
    library_calls: tuple[LibraryCall, ...] = ()
    unread: int = 0
