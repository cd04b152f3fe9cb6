"""From addresses in a built program, and paths in a compiler's messages, to lines of the user's source."""

import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from kernelsrc.findings import Place
from npuemu import catlass
from npuemu.compiler import find_program

# An executable or library, and an offset in it.
Frame = tuple[str, int]

# What a confined build calls the user's tree, and the folder around it, in which the rest is generated.
TREE_ALIAS, GENERATED_ALIAS = "/npuemu-tree", "/npuemu-generated"

_SYSTEM_HEADER = re.compile(r"^/usr/(include|lib)/|/include/c\+\+/|/lib/(gcc|clang)/")


@dataclass(frozen=True)
class Tree:
    """The user's source folder, and the folders whose files are not the user's."""

    root: Path
    foreign: tuple[Path, ...]

    def place(self, file: str, line: int) -> Place | None:
        path = Path(os.path.normpath(file))
        if path.is_relative_to(TREE_ALIAS):
            path = self.root / path.relative_to(TREE_ALIAS)
        if (
            line <= 0
            or path.is_relative_to(GENERATED_ALIAS)
            or not path.is_absolute()
            or _SYSTEM_HEADER.search(str(path))
        ):
            return None
        inside = [folder for folder in (self.root, *self.foreign) if path.is_relative_to(folder)]
        if inside and max(inside, key=lambda folder: len(folder.parts)) != self.root:
            return None
        return Place(file=str(path.relative_to(self.root) if inside else path), line=line)


def in_library(file: str) -> bool:
    """`file` is a place's. One outside the user's tree keeps its absolute path."""
    return Path(file).is_absolute() or catlass.HEADERS in file


def resolve(frames: Iterable[Frame], tree: Tree) -> dict[Frame, list[Place]]:
    """The user's lines at each frame: the line itself, then each call that it was inlined into."""
    by_module: dict[str, set[int]] = defaultdict(set)
    for module, offset in frames:
        by_module[module].add(offset)
    places: dict[Frame, list[Place]] = defaultdict(list)
    for module, offsets in by_module.items():
        answer = subprocess.run(
            [find_program("addr2line"), "--addresses", "--inlines", "--exe", module],
            input="".join(f"{offset:#x}\n" for offset in offsets).encode(),
            capture_output=True,
            check=False,
        )
        offset = 0
        for row in answer.stdout.decode(errors="replace").splitlines():
            if row.startswith("0x"):
                offset = int(row, 16)
            elif (match := re.fullmatch(r"(.*):(\d+)( \(discriminator \d+\))?", row)) and (
                place := tree.place(match[1], int(match[2]))
            ):
                places[module, offset].append(place)
    return places
