"""Drops the files that have nothing left in them."""

from dataclasses import replace

from workers.translate.branches import included_name
from workers.translate.file import File, blanked
from workers.translate.program import Program


def _included(program: Program, names: list[str]) -> list[str]:
    """In any branch, since the port may be built with other flags."""
    found = list(names)
    for file in (program.files[name] for name in found):
        wanted = filter(None, (included_name(file, each) for each in file.directives))
        resolved = (program.branches.resolve(name, file.name) or _as_ported(program, name, file) for name in wanted)
        found += [name for name in dict.fromkeys(resolved) if name and name not in found]
    return found


def _as_ported(program: Program, name: str, includer: File) -> str | None:
    return program.branches.resolve(name.removesuffix(".asc") + ".cu", includer.name)


def _has_code(program: Program, source: str) -> bool:
    """A source that only includes headers defines nothing that another file needs."""
    file = program.files[source]
    own = blanked(file.code, [(each.start, each.end) for each in file.directives])
    others = set(_included(program, [source])) - set(
        _included(program, [each for each in program.sources if each != source])
    )
    return bool(own.strip()) or any(each.body and each.file.name in others for each in program.functions)


def without_leftovers(program: Program) -> Program:
    if len(program.sources) < 2:
        return program
    sources = [each for each in program.sources if _has_code(program, each)] or list(program.sources)
    if len(program.sources) == len(sources):
        return program
    kept = set(_included(program, sources))
    return replace(
        program, files={name: file for name, file in program.files.items() if name in kept}, sources=tuple(sources)
    )
