"""The project that a recording is played with: the kernels' sources, and a `<<<>>>` for each kernel that ran."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Literal

from kernelsrc.tree import is_cpp
from npubox.harness.compilation import Compilation
from npubox.harness.harness import FOLDER as HARNESS
from npubox.harness.harness import PROGRAM
from npubox.harness.registered.kernel import Wrapping
from npubox.job import Project
from npubox.packing.project import FOLDER, Unit, as_simt, cannot_go, render, with_build_files, wrap
from npubox.packing.recording import Launch
from npuemu.libraries import PACKAGE

_UNNAMED = re.compile(r"(\(anonymous namespace\)|\{anonymous\})::")
_ENUMERATOR = re.compile(r"\(((?:\w+::)*(\w+))\)-?\d")
_NUMBERS = {"bool", "char", "short", "int", "long", "float", "double"}
_WORKSPACE_MACROS = ("HAVE_WORKSPACE", "HAVE_TILING")
_FIXED = ("player.cpp", "port_launcher.h", "port_operator.h", "port_standard.h", "trial.asc")
_TYPE_QUALIFIERS = ("__vector__", "__cube__", "__mix__")


@dataclass(frozen=True)
class Origin:
    """A kernel's source, and how CANN enters it: as it is, or from an entry that a build of CANN's generates."""

    compilation: Compilation
    entered: Literal["directly", "from a stub", "as an operator"] = "directly"
    wrapping: Wrapping | None = None


@dataclass(frozen=True)
class Launcher:
    """`parameters` are types with their sizes. `qualifier` is the kernel's type, as the emulator ran it."""

    origin: Origin
    kernel: str
    parameters: tuple[tuple[str, int], ...]
    qualifier: str
    is_simt: bool

    @property
    def short_name(self) -> str:
        return self.kernel.partition("<")[0].rpartition("::")[2]


def launcher_of(launch: Launch, origin: Origin) -> Launcher:
    cubes, vectors = launch.cores
    qualifier = f"__mix__({cubes}, {vectors})" if launch.is_mixed else "__cube__" if cubes else "__vector__"
    parameters = tuple((_UNNAMED.sub("", each.type), each.data.size) for each in launch.arguments)
    kernel = origin.wrapping.instance if origin.wrapping else kernel_name(launch.instance, launch.signature)
    return Launcher(origin, kernel, parameters, qualifier, launch.is_simt)


def kernel_name(instance: str, signature: str) -> str:
    """`instance` is `ns::kernel<arguments>(parameters)::Local`, or `kernel::Local` where it has C's linkage."""
    function = _UNNAMED.sub("", instance).rpartition("::")[0].removeprefix("void ")
    if not function.endswith(")"):
        return "".join(re.findall(r"[\w:]+(?=\()", _UNNAMED.sub("", signature))[:1])
    depth = 0
    for at in reversed(range(len(function))):
        depth += (function[at] == ")") - (function[at] == "(")
        if depth == 0:
            return function[:at]
    return function


def _require_portable(launcher: Launcher, files: Mapping[str, bytes]) -> None:
    """An enumerator is known only by its number, which in one of the vendor's types need not be the emulator's."""
    spelled = " ".join([launcher.kernel, *(type_ for type_, _ in launcher.parameters)])
    foreign = re.findall(r"npuemu::\w+", spelled)
    for whole, name in _ENUMERATOR.findall(spelled):
        declared = re.compile(rf"\benum\s+((class|struct)\s+)?{name}\b|\}}\s*{name}\s*;".encode())
        is_own = not whole.startswith("AscendC::") and any(map(declared.search, files.values()))
        foreign += [] if is_own or name in _NUMBERS else [whole]
    if foreign:
        raise cannot_go(
            f"the launch of {launcher.short_name} depends on {foreign[0]}, which cannot be spelled for CANN"
        )


@cache
def _codes() -> list[tuple[str, str]]:
    header = (PACKAGE / "include" / "npuemu" / "operators" / "codes.h").read_text("utf-8")
    return re.findall(r"^#define C_((?:DT|FORMAT)_\w+) (\w+)$", header, re.MULTILINE)


def _unit(origin: Origin, launchers: Mapping[int, Launcher], files: Mapping[str, bytes]) -> Unit:
    is_simt = any(launcher.is_simt for launcher in launchers.values())
    compilation = as_simt(origin.compilation) if is_simt else origin.compilation
    if origin.entered == "directly":
        return wrap(compilation, "direct.asc.j2", launchers=launchers)
    code = [content for name, content in files.items() if is_cpp(name)]
    qualifiers = [word for word in _TYPE_QUALIFIERS if any(word.encode() in content for content in code)]
    if origin.wrapping:
        values = {"wrapping": origin.wrapping, "codes": _codes()}
        return wrap(compilation, "operator.asc.j2", launchers=launchers, qualifiers=qualifiers, **values)
    # Our entry does what these ask for, so the compiler must not do it again.
    names = [macro.partition("=")[0] for macro in compilation.macros]
    macros = tuple(
        macro for macro, name in zip(compilation.macros, names, strict=True) if name not in _WORKSPACE_MACROS
    )
    from_end = 0 if "HAVE_WORKSPACE" not in names else 2 if "HAVE_TILING" in names else 1
    compilation = compilation.model_copy(update={"macros": macros})
    return wrap(compilation, "stub.asc.j2", launchers=launchers, qualifiers=qualifiers, workspace_from_end=from_end)


def in_order(launchers: Iterable[Launcher]) -> list[Launcher]:
    """Cases that launch the same kernels get the same project, whatever the order of their launches."""
    return sorted(set(launchers), key=repr)


def player_project(launchers: list[Launcher], files: Mapping[str, bytes]) -> Project:
    """A launcher's number is its place in the list. Raises BuildFailed."""
    by_origin: dict[Origin, dict[int, Launcher]] = {}
    for number, launcher in enumerate(launchers):
        _require_portable(launcher, files)
        by_origin.setdefault(launcher.origin, {})[number] = launcher
    ours = {
        "case.h": (HARNESS / "case.h").read_bytes(),
        "launchers.cpp": render("launchers.cpp.j2", count=len(launchers)).encode(),
        **{name: (FOLDER / name).read_bytes() for name in _FIXED},
    }
    units = (_unit(origin, own, files) for origin, own in by_origin.items())
    has_trial = any(origin.wrapping for origin in by_origin)
    made = with_build_files(files, units, "player.cmake.j2", has_trial=has_trial)
    return Project(made | ours, target=PROGRAM, program=PROGRAM)
