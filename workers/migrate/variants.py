"""A tree that keeps each chip's kernels in a folder gets an `arch35` beside its `arch22` or `arch32`."""

import re
from collections.abc import Collection, Iterator

from kernelsrc.tree import SOURCES
from workers.migrate.branches import ON_A5
from workers.migrate.rewrite import Edit
from workers.migrate.source import Source

_OLDER = re.compile(r"(?:^|(?<=/))arch(?:22|32)(?=/)")
_NEWER = re.compile(r"(?:^|/)(?:arch|v)35/")


def is_for_a5(name: str) -> bool:
    return bool(_NEWER.search(name))


def folder_of(name: str) -> str | None:
    """The `arch22` or `arch32` folder that a file lies in."""
    found = _OLDER.search(name)
    return name[: found.end()] if found else None


def a5_name(name: str) -> str:
    return _OLDER.sub("arch35", name, count=1)


def has_a5_twin(name: str, files: Collection[str]) -> bool:
    folder = folder_of(name)
    return folder is not None and any(file.startswith(a5_name(f"{folder}/")) for file in files)


def can_be_copied(folder: str, files: Collection[str]) -> bool:
    """A source file of its own would have to be added to a build that is not known, so only headers are copied."""
    inside = (file for file in files if file.startswith(f"{folder}/"))
    return "op_host/" not in folder and not any(file.lower().endswith(SOURCES) for file in inside)


def redirected(source: Source, copied: Collection[str], *, is_a_copy: bool) -> Iterator[Edit]:
    """The includes that must lead A5 to a copy. `copied` are the files that have one."""
    for directive in (each for each in source.directives if each.keyword == "include"):
        header = re.sub(r"^(\.\.?/)+", "", directive.rest.strip().strip('"<>'))
        if _OLDER.search(header) and any(f"/{file}".endswith(f"/{header}") for file in copied):
            line = source.data[directive.start : directive.end].decode()
            new = re.sub(r"\barch(22|32)/", "arch35/", line, count=1)
            if is_a_copy:
                yield Edit(source, directive.start, directive.end, new)
            else:
                start, end = source.start_of_line(directive.start), source.end_of_line(directive.end)
                yield Edit(source, start, start, f"#if {ON_A5}\n{new}\n#else\n")
                yield Edit(source, end, end, "\n#endif")
