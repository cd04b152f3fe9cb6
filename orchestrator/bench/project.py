"""A program that is built where it lies, as `port emulate` builds it, since its project may reach any other folder."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kernelsrc.bundle import Bundle, Layout, Manifest, as_identifier, content_sha256
from kernelsrc.discovery import LARGEST_OTHER_FILE, Found
from kernelsrc.tree import SourceTree
from npuemu.emulate import PROJECT_FILE
from orchestrator.review.config import TreeConfig
from orchestrator.review.request import Review
from orchestrator.review.subjects import Subject
from portio.text import read_text

_PROJECT = re.compile(r"^\s*project\s*\(", re.IGNORECASE | re.MULTILINE)
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".pdf")


def project_around(path: Path) -> Path | None:
    """The nearest folder from which CMake can start, if `path` is that or a part of it."""
    files = (folder / PROJECT_FILE for folder in (path, *path.parents)) if (path / PROJECT_FILE).is_file() else ()
    return next((file.parent for file in files if file.is_file() and _PROJECT.search(read_text(file))), None)


@dataclass(frozen=True)
class ProjectSubject(Subject):
    @classmethod
    def at(cls, top: Path, review: Review) -> "ProjectSubject":
        return cls(review, SourceTree(top), Found(str(top), ()), TreeConfig())

    @cached_property
    def bundle(self) -> Bundle:
        """What a box gets. CMake wants every target's sources to be there, whichever is built."""
        top, files = self.folder, []
        for folder, inner, names in os.walk(top):
            inner[:] = [name for name in inner if name[0] != "." and not Path(folder, name, "CMakeCache.txt").exists()]
            paths = (Path(folder, name) for name in names if not name.lower().endswith(_PICTURES))
            kept = (path for path in paths if path.is_file() and path.stat().st_size <= LARGEST_OTHER_FILE)
            files += [path.relative_to(top).as_posix() for path in kept if os.access(path, os.R_OK)]
        name, target = as_identifier(self.review.kernel or top.name), self.review.platform.target
        return Bundle(
            root=top,
            manifest=Manifest(op=name, target=target, cann="", library=name, entry=name, parameters=()),
            files=tuple(sorted(files)),
            sha256=content_sha256(top, sorted(files)),
            layout=Layout(form="program", defines=self.review.defines),
        )
