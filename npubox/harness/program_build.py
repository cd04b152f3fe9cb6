"""Builds the programs of a tree that has its own `main`: by its CMake project, or else from its sources."""

import re
from dataclasses import dataclass
from pathlib import Path

from kernelsrc.bundle import Bundle
from kernelsrc.findings import NotChecked, Verdict
from kernelsrc.tree import SOURCES, SourceTree
from npuemu.build import Builder, BuildFailed, Source
from npuemu.emulate import PROJECT_FILE
from portio.errors import InputError, unknown_name
from portio.text import read_text

_MAIN = re.compile(r"\bmain\s*\(")
_KERNEL = re.compile(r"\b__global__\b|<<<")
_PROJECT = re.compile(r"^\s*project\s*\(", re.IGNORECASE | re.MULTILINE)
_CACHED = re.compile(r"^(\w+):\w+=(.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Programs:
    """`variables` are the build's settings, which a tree's scripts often must be told too."""

    paths: tuple[Path, ...]
    variables: dict[str, str]
    gaps: tuple[NotChecked, ...] = ()


def build_programs(bundle: Bundle, builder: Builder, wanted: str | None = None) -> Programs:
    """Raises BuildFailed."""
    project = builder.tree.root / bundle.layout.folder
    if not (project / PROJECT_FILE).is_file() or not _PROJECT.search(read_text(project / PROJECT_FILE)):
        return Programs(_from_sources(bundle, builder, wanted), dict(bundle.layout.defines))
    try:
        targets = builder.configure(project, bundle.layout.defines)
    except BuildFailed as failure:
        # A project may lean on CMake files of the toolkit or of its repository, which is no fault of its kernels.
        try:
            paths = _from_sources(bundle, builder, wanted)
        except BuildFailed:
            raise failure from None
        said = [*(each.message for each in failure.verdict.findings), *(g.reason for g in failure.verdict.not_checked)]
        reason = f"the project could not be configured, so its sources were built without it: {said[0]}"
        return Programs(paths, dict(bundle.layout.defines), (NotChecked(check="CMake", reason=reason, required=False),))
    if not targets:
        return Programs(_from_sources(bundle, builder, wanted), dict(bundle.layout.defines))
    chosen = _chosen(targets, wanted, bundle)
    builder.make(project, list(chosen))
    cache = builder.folder / "CMakeCache.txt"
    settings = (
        _CACHED.findall(cache.read_text("utf-8", "replace")) if cache.is_file() and not cache.is_symlink() else []
    )
    return Programs(tuple(chosen.values()), dict(settings) | bundle.layout.defines)


def _chosen(programs: dict[str, Path], wanted: str | None, bundle: Bundle) -> dict[str, Path]:
    if wanted is not None and wanted not in programs:
        raise InputError(unknown_name("program", wanted, programs), bundle.root / bundle.layout.folder)
    return programs if wanted is None else {wanted: programs[wanted]}


def _from_sources(bundle: Bundle, builder: Builder, wanted: str | None) -> tuple[Path, ...]:
    """Each source with a `main` is a program, and is linked with all that have none."""
    layout, root, tree = bundle.layout, builder.tree.root, SourceTree(bundle.root)

    def has(pattern: re.Pattern[str], name: str) -> bool:
        return any(pattern.search(tree.code(file)) for file in tree.closure([str(bundle.root / name)]).files)

    shipped = (*layout.kernels, *layout.host)
    tests = [name for name in bundle.manifest.tests if name.lower().endswith(SOURCES)]
    mains = [name for name in shipped if has(_MAIN, name)] or [name for name in tests if has(_MAIN, name)]
    if not mains:
        gap = NotChecked(check="emulation", reason="no program with a `main` launches these kernels")
        raise BuildFailed(Verdict(not_checked=(gap,)), "")
    mains = [str(main) for main in _chosen({Path(name).stem: Path(name) for name in mains}, wanted, bundle).values()]
    included = tree.closure([str(bundle.root / name) for name in mains])
    shared = [name for name in shipped if not has(_MAIN, name) and str(bundle.root / name) not in included.files]
    folders = (Path(folder) for folder in included.folders if Path(folder).is_relative_to(bundle.root))
    options = (*builder.options_for(layout), *(f"-I{root / folder.relative_to(bundle.root)}" for folder in folders))
    objects = builder.compile(
        Source(root / name, name in layout.kernels or has(_KERNEL, name), options) for name in (*mains, *shared)
    )
    return tuple(
        builder.link([compiled, *objects[len(mains) :]], f"{Path(name).stem}.run")
        for name, compiled in zip(mains, objects, strict=False)
    )
