"""Builds the programs of a tree that has its own `main`: by its CMake project, or else from its sources."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from kernelsrc.bundle import Bundle
from kernelsrc.findings import NotChecked, Verdict
from kernelsrc.tree import SOURCES, SourceTree
from npubox.harness.program_scripts import documented_variables
from npuemu.build import Builder, BuildFailed, Source
from npuemu.emulate import PROJECT_FILE
from portio.errors import InputError, unknown_name
from portio.text import read_text

_MAIN = re.compile(r"\bmain\s*\(")
_KERNEL = re.compile(r"\b__global__\b|<<<")
_PROJECT = re.compile(r"^\s*project\s*\(", re.IGNORECASE | re.MULTILINE)
_REFUSES = re.compile(r"CMake Error at .* \(message\)")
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
        targets, gaps = _configure(builder, project, bundle.layout.defines)
    except BuildFailed as failure:
        reason = f"the CMake project could not be configured: {_cause(failure)}"
        # A project may lean on CMake files of the toolkit or of its repository, which is no fault of its kernels.
        with suppress(BuildFailed):
            if not _REFUSES.search(failure.output):
                gap = NotChecked(check="CMake", reason=f"{reason}. Its sources were built without it", required=False)
                return Programs(_from_sources(bundle, builder, wanted), dict(bundle.layout.defines), (gap,))
        gap = NotChecked(check="build", reason=f"{reason}. `defines` in port.toml sets a project's variables")
        raise BuildFailed(Verdict(not_checked=(gap,)), failure.output) from None
    if not targets:
        return Programs(_from_sources(bundle, builder, wanted), dict(bundle.layout.defines))
    chosen = _chosen(targets, wanted, bundle)
    builder.make(project, list(chosen))
    cache = builder.folder / "CMakeCache.txt"
    settings = (
        _CACHED.findall(cache.read_text("utf-8", "replace")) if cache.is_file() and not cache.is_symlink() else []
    )
    return Programs(tuple(chosen.values()), dict(settings) | bundle.layout.defines, gaps)


def _configure(
    builder: Builder, project: Path, defines: dict[str, str]
) -> tuple[dict[str, Path], tuple[NotChecked, ...]]:
    """A project that insists on a variable, such as a scenario, gets the value that its README gives first."""
    try:
        return builder.configure(project, defines), ()
    except BuildFailed as failure:
        asked = set(re.findall(r"\w+", _cause(failure))) - defines.keys()
        assumed = {name: value for name, value in documented_variables(project).items() if name in asked}
        if not assumed or not _REFUSES.search(failure.output):
            raise
    settings = ", ".join(f"{name}={value}" for name, value in assumed.items())
    reason = f"the project was built only with {settings}, from its README. `defines` in port.toml gives other values"
    return builder.configure(project, assumed | defines), (NotChecked(check="CMake", reason=reason, required=False),)


def _cause(failure: BuildFailed) -> str:
    verdict = failure.verdict
    said = [*(each.message for each in verdict.findings), *(gap.reason for gap in verdict.not_checked)]
    return said[0].removeprefix("CMake: ").rstrip(".")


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
