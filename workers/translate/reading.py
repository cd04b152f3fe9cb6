"""Finds the files of a CUDA source."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from kernelsrc.tree import SourceTree
from portio.errors import InputError
from portio.text import read_text
from workers.translate.file import File
from workers.translate.program import Program

MOST_CHARACTERS = 8 << 20


def read_program(
    sources: Sequence[Path], include: Iterable[Path] = (), defines: Mapping[str, str] | None = None
) -> tuple[Path, Program]:
    """The sources with the local headers that they include, and the folder from which all are named."""
    tree = SourceTree(sources[0].parent, include)
    closure = tree.closure(map(str, sources))
    root = Path(os.path.commonpath([*(Path(file).parent for file in closure.files), *closure.folders]))

    def named(path: str | Path) -> str:
        return Path(path).relative_to(root).as_posix()

    files = {named(path): File.of(named(path), read_text(Path(path))) for path in sorted(closure.files)}
    if sum(len(file.text) for file in files.values()) > MOST_CHARACTERS:
        raise InputError(f"is larger with its headers than the limit of {MOST_CHARACTERS >> 20} MiB", sources[0])
    folders = tuple(map(named, closure.folders))
    return root, Program(files, tuple(map(named, sources)), folders, tuple((defines or {}).items()))
