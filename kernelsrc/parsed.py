"""A bundle's C++ as syntax trees, read once for all the gates."""

from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from kernelsrc.bundle import Bundle
from kernelsrc.findings import Place
from kernelsrc.preprocess import Unreadable
from kernelsrc.tree import HEADERS, SOURCES
from kernelsrc.unit import Unit, read_units
from portio.errors import InputError
from portio.text import read_text


@dataclass(frozen=True)
class Parsed:
    """`failures` holds the first thing that could not be read in each file. The rest of that file may be in `units`."""

    units: list[Unit]
    failures: dict[str, Unreadable]


def parse_bundle(bundle: Bundle, npu_arch: int) -> Parsed:
    """Each source file, then each header that none of them includes."""
    layout = bundle.layout
    roots = bundle.files if layout.form == "bundle" else (*layout.kernels, *layout.host)
    return _parse(bundle.root, bundle.sha256, bundle.files, roots, npu_arch)


@lru_cache(maxsize=4)
def _parse(root: Path, sha256: str, files: tuple[str, ...], roots: tuple[str, ...], npu_arch: int) -> Parsed:
    @cache
    def read(file: str) -> str:
        try:
            return read_text(root / file)
        except InputError as error:
            raise Unreadable(Place(file=file, line=1), error.cause) from error

    units: list[Unit] = []
    failures = {}
    for suffixes in (SOURCES, HEADERS):
        included = {file for unit in units if suffixes is HEADERS for _, file in unit.includes}
        for file in roots:
            if file.lower().endswith(suffixes) and file not in included:
                try:
                    units += read_units(file, files, read, npu_arch)
                except Unreadable as failure:
                    failures[file] = failure
    return Parsed(units, failures)
