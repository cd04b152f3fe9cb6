"""A bundle's C++ as syntax trees, read once for all the gates."""

import gc
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from kernelsrc.bundle import Bundle
from kernelsrc.compilers import Side, differs_by_side
from kernelsrc.directives import Directive, Run, Unreadable
from kernelsrc.findings import Place
from kernelsrc.includes import Includes
from kernelsrc.pieces import Piece, Pieces
from kernelsrc.preprocess import Memo, Preprocessor
from kernelsrc.shield import words
from kernelsrc.syntax import DEVICE_QUALIFIERS
from kernelsrc.tree import HEADERS, SOURCES
from kernelsrc.unit import Unit
from portio.errors import InputError
from portio.text import read_text

_KEPT = 2
_SHARED_BYTES = 4 << 20
_DEVICE: tuple[Side, ...] = ("vector", "cube")
_EVERY_SIDE: tuple[Side, ...] = (*_DEVICE, "host")
_DEVICE_WORDS = frozenset(word.encode() for word in DEVICE_QUALIFIERS)


@dataclass(frozen=True, eq=False)
class Parsed:
    """`failures` holds the first thing that could not be read in each file. The rest of that file may be in `units`."""

    units: list[Unit]
    failures: dict[str, Unreadable]


@dataclass
class Shared:
    """What has been read, for the next operator that includes the same headers."""

    memo: Memo = field(default_factory=Memo)
    pieces: Pieces = field(default_factory=Pieces)


_recent: dict[tuple[object, ...], Parsed] = {}
_shared = [Shared()]
_lock = threading.Lock()


def parse_bundle(bundle: Bundle, npu_arch: int) -> Parsed:
    """Each source file, then each header that stands alone. The same bundle gives the same object."""
    key = (bundle.root, bundle.sha256, bundle.layout.model_dump_json(), bundle.manifest.tests, npu_arch)
    with _lock:
        if key not in _recent:
            if _shared[0].pieces.size > _SHARED_BYTES:
                _shared[0] = Shared()
            for old in list(_recent)[: 1 - _KEPT]:
                del _recent[old]
            with _without_collection():
                _recent[key] = _parse(bundle, npu_arch)
        return _recent[key]


@contextmanager
def _without_collection() -> Iterator[None]:
    """Parsing makes many objects and no garbage, so the collector would only spend time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _parse(bundle: Bundle, npu_arch: int) -> Parsed:
    def read(file: str) -> str:
        try:
            return read_text(bundle.root / file)
        except InputError as error:
            raise Unreadable(Place(file=file, line=1), error.cause) from error

    layout, tests = bundle.layout, set(bundle.manifest.tests)
    reader = Reader(bundle.files, read, npu_arch, layout.defines, layout.include_folders, _shared[0])
    headers = [file for file in bundle.files if file.lower().endswith(HEADERS)]
    if layout.form == "bundle":
        sources = [file for file in bundle.files if file.lower().endswith(SOURCES)]
        included = reader.named_by([file for file in sources if file not in tests])
        for file in (file for file in sources if file not in included or file in reader.named_by([file])):
            reader.add(file, _EVERY_SIDE)
    else:
        sources = [*layout.kernels, *layout.host]
        for file in layout.kernels:
            # A registered operator's kernel never goes through the host's compiler.
            reader.add(file, _DEVICE if layout.form == "registered" and "op_kernel/" in file else _EVERY_SIDE)
        for file in layout.host:
            reader.add(file, _EVERY_SIDE if reader.mentions(file, _DEVICE_WORDS) else ("host",))
        own = "" if layout.folder == "." else f"{layout.folder}/"
        headers = [file for file in headers if file.startswith(own) and not file.startswith("/") and file not in tests]
    named = reader.named_by(sources)
    headers = [file for file in headers if file not in named]
    if layout.kernels:
        headers = [file for file in headers if reader.mentions(file, {b"__global__"}) and not _is_variant(file)]
    inner = reader.named_by(headers)
    for file in (file for file in headers if file not in inner or file in reader.named_by([file])):
        reader.add(file, _EVERY_SIDE)
    return reader.parsed()


def _is_variant(file: str) -> bool:
    """A header in one chip's folder, which no source includes, is for a build of another chip."""
    return any(folder[:4] == "arch" or folder[:1] == "v" for folder in file.split("/")[:-1] if folder[-2:].isdigit())


class Reader:
    """Reads the sources of one operator. `read` gives the text of one of `files`, or raises Unreadable."""

    def __init__(
        self,
        files: Collection[str],
        read: Callable[[str], str],
        npu_arch: int,
        defines: Mapping[str, str] | None = None,
        include_folders: Sequence[str] = (),
        shared: Shared | None = None,
    ) -> None:
        shared = shared or Shared()
        self._source = Preprocessor(Includes(files, include_folders), read, npu_arch, defines or {}, shared.memo)
        self._pieces = shared.pieces
        self._units: list[Unit] = []
        self._failures: list[Unreadable] = []

    def add(self, file: str, sides: Sequence[Side] = _EVERY_SIDE) -> None:
        """Parse `file` in each configuration that differs."""
        units: dict[tuple[object, ...], Unit] = {}
        tested: set[bytes] = set()
        try:
            for side in sides:
                if units and not any(_separates(name, side) for name in tested):
                    for unit in (unit for unit in units.values() if sides[0] in unit.sides):
                        unit.sides.add(side)
                    continue
                for expansion in self._source.expansions(file, side):
                    self._failures += expansion.failures
                    tested |= expansion.tested
                    pieces = self._pieces.cut(expansion.runs)
                    key = (*pieces, *expansion.unresolved, *expansion.refusals)
                    unit = units.setdefault(key, Unit(file, expansion, pieces, self._pieces))
                    unit.sides.add(side)
                    unit.skipped = [*dict.fromkeys((*unit.skipped, *expansion.skipped))]
                    unit.own = [*dict.fromkeys((*unit.own, *expansion.own))]
        except RecursionError:
            self._failures.append(Unreadable(Place(file=file, line=1), "the source is nested too deeply"))
        self._units += units.values()

    def parsed(self) -> Parsed:
        broken = [(unit, piece, piece.failure) for unit in self._units for piece in unit.pieces if piece.failure]
        real = [failure for unit, piece, failure in broken if not self._is_read_otherwise(unit, piece)]
        failures: dict[str, Unreadable] = {}
        for failure in (*self._failures, *sorted(real, key=lambda failure: failure.place.line)):
            failures.setdefault(failure.place.file, failure)
        return Parsed(self._units, failures)

    def _is_read_otherwise(self, unit: Unit, broken: Piece) -> bool:
        """A mix of flags that nobody builds may not parse. That is no failure if other mixes read all its lines."""
        left = set(broken.lines)
        for other in (other for other in self._units if other.file == unit.file and other.sides & unit.sides):
            if broken in other.pieces:
                continue
            near = [piece for piece in other.pieces if piece.files & broken.files and piece.lines & broken.lines]
            if not any(piece.failure for piece in near):
                left.difference_update(*(piece.lines for piece in near))
        return not left

    def named_by(self, files: Collection[str]) -> set[str]:
        """What `files` include, in any branch and at any depth."""
        found: set[str] = set()
        pending = list(files)
        for file in pending:
            for item in self._items(file):
                if isinstance(item, Directive) and item.keyword == "include":
                    name = item.rest.strip(b'"<>').decode(errors="surrogateescape")
                    if (included := self._source.includes.resolve(name, file)) and included not in found:
                        found.add(included)
                        pending.append(included)
        return found | {included for unit in self._units if unit.file in files for _, included in unit.includes}

    def mentions(self, file: str, wanted: Collection[bytes]) -> bool:
        return any(not words(item.code).isdisjoint(wanted) for item in self._items(file) if isinstance(item, Run))

    def _items(self, file: str) -> list[Run | Directive]:
        with suppress(Unreadable):
            return self._source.items(file)
        return []


def _separates(name: bytes, side: Side) -> bool:
    """Whether a test of this macro may come out differently on `side` than on a vector core."""
    return differs_by_side(name) and (side == "host" or name.endswith((b"CUBE__", b"VEC__")))
