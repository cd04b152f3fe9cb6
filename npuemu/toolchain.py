"""A folder that stands in for CANN: compiler driver, headers, libraries and CMake package. It is built once."""

import json
import os
import platform
import shlex
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import jinja2

from kb.catalogue import vendor_headers
from kb.platform import profiles
from npuemu import on_demand
from npuemu.compiler import Compiler, find_compiler, find_program, vector_flags
from npuemu.libraries import PACKAGE, build_library, digest, runtime_parts
from portio.atomic import locked, write_atomically
from portio.errors import Unavailable
from portio.sandbox import Sandbox, clean_environment

UNUSED_DAYS = 14
SHARED_CACHES = ("objects", "headers")
_INSTALLED = ("bin", "cmake", "include", "lib64", "driver.json")

# What CANN's CMake projects link with. Each is the emulator's runtime here.
_LIBRARIES = """acl_rt ascend_dump ascend_hal ascendalog ascendc_runtime ascendcl c_sec error_manager ge_common_base
    graph_base mmpa nnopbase platform profapi register runtime tiling_api unified_dlog""".split()  # noqa: SIM905
# The last is for benchmarks alone: a run with the checks off must never count as a pass.
_NOT_INHERITED = (
    "CXXFLAGS",
    "CFLAGS",
    "LDFLAGS",
    "NPUEMU_CHECKS",
    "NPUEMU_VARIATION",
    "NPUEMU_TIMING",
    "NPUEMU_OWN_CACHE",
    "NPUEMU_ALIASES",
    "NPUEMU_LAST_READBACK",
)


@dataclass(frozen=True)
class Toolchain:
    home: Path
    compiler: Compiler

    @property
    def driver(self) -> Path:
        return self.home / "bin" / "bisheng"

    def add_parts(self, parts: Iterable[str]) -> None:
        """Build these parts of the runtime, unless they are built."""
        for part in parts:
            with _writing(self.home, self.home / f"{part}.lock"):
                if not (self.home / "lib64" / on_demand.library_of(part)).exists():
                    build_library(self.compiler, self.home, part)

    def confine(self, readable: Iterable[Path], writable: Iterable[Path], tools: Iterable[str] = ()) -> Sandbox:
        """A sandbox in which the toolchain and `tools` work. It does not show what was built for other trees."""
        ours = [self.home / name for name in (*_INSTALLED, *SHARED_CACHES, f"{platform.machine()}-linux")]
        programs = (self.compiler.path, *map(find_program, ("addr2line", *tools)))
        prefixes = {folder for path in programs for folder in (path.parent, path.resolve().parent.parent)}
        code = [PACKAGE, PACKAGE.parent / "portio"]
        prefixes -= {Path("/"), Path.home()}
        return Sandbox((*ours, *code, *sorted(prefixes), *readable), tuple(writable))

    def environment(self, *, confined: bool = False) -> dict[str, str]:
        """What CANN's `set_env.sh` would set."""
        given = clean_environment() if confined else os.environ
        inherited = {name: value for name, value in given.items() if name not in _NOT_INHERITED}
        folders = [str(self.driver.parent), os.environ.get("PATH", os.defpath)]
        return inherited | {
            "ASCEND_HOME_PATH": str(self.home),
            "CMAKE_PREFIX_PATH": str(self.home),
            "LIBRARY_PATH": str(self.home / "lib64"),
            "LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(self.home / "lib64"), os.getenv("LD_LIBRARY_PATH")])),
            "PATH": os.pathsep.join(folders),
            "PYTHONDONTWRITEBYTECODE": "1",
        }


def _package_files(*patterns: str) -> list[Path]:
    return [file for pattern in patterns for file in PACKAGE.glob(pattern) if file.is_file()]


def open_toolchain(
    cache: Path, compiler_name: str | None = None, tell: Callable[[str], None] | None = None
) -> Toolchain:
    """Return the toolchain for this version of the emulator, building it if the cache lacks it."""
    compiler = find_compiler(compiler_name)
    find_program("addr2line")
    files = _package_files("*.py", "*.j2", "include/**/*", "runtime/**/*", "cmake/*")
    key = digest(compiler, vector_flags(), vendor_headers(), profiles(), sys.executable, PACKAGE, files=files)
    toolchain = Toolchain(cache.absolute() / "toolchains" / key, compiler)
    with _writing(toolchain.home, toolchain.home.with_suffix(".lock")):
        if not (toolchain.home / "driver.json").exists():
            _install(toolchain, tell or (lambda _: None))
            _evict(toolchain.home.parent)
        toolchain.home.touch()
    return toolchain


@contextmanager
def _writing(home: Path, lock: Path) -> Iterator[None]:
    try:
        with locked(lock):
            yield
    except OSError as error:
        cache = home.parent.parent
        reason = f"the build cache {cache} cannot be written: {error.strerror}. Set PORT_CACHE to another folder"
        raise Unavailable("emulation", reason) from error


def _capacities() -> str:
    """The header that gives kernels the profiles' sizes as constants."""
    template = jinja2.Template((PACKAGE / "capacities.h.j2").read_text("utf-8"), trim_blocks=True)
    return f"{template.render(profiles=profiles())}\n"


def _install(toolchain: Toolchain, tell: Callable[[str], None]) -> None:
    home, compiler = toolchain.home, toolchain.compiler
    shutil.rmtree(home, ignore_errors=True)
    for source, destination in (("include", "include"), ("cmake", "cmake")):
        for file in _package_files(f"{source}/**/*"):
            write_atomically(home / destination / file.relative_to(PACKAGE / source), file.read_bytes())
    for spelling, ours in vendor_headers().items():
        if ours and not (home / "include" / spelling).exists():
            write_atomically(home / "include" / spelling, f"#include <{ours}>\n")
    write_atomically(home / "include" / "npuemu" / "capacities.h", _capacities())
    families = on_demand.families(PACKAGE / "include")
    write_atomically(home / "include" / "npuemu" / "on_demand.h", on_demand.index_header(families))
    for name in ("lib64", *SHARED_CACHES):
        (home / name).mkdir()
    build_library(compiler, home, tell=tell)
    for name in _LIBRARIES:
        (home / "lib64" / f"lib{name}.so").symlink_to("libnpuemu.so")

    start = "import sys; sys.path.append(sys.argv[1]); from npuemu.driver import main; sys.exit(main(*sys.argv[2:]))"
    command = shlex.join([sys.executable, "-I", "-S", "-c", start, str(PACKAGE.parent), str(home)])
    write_atomically(toolchain.driver, f'#!/bin/sh\nexec {command} "$@"\n', executable=True)
    by_machine = home / f"{platform.machine()}-linux"
    (by_machine / "ccec_compiler").mkdir(parents=True)
    for link, target in (("include", "include"), ("lib64", "lib64"), ("ccec_compiler/bin", "bin")):
        (by_machine / link).symlink_to(home / target)
    settings = {"compiler": str(compiler.path), "is_clang": compiler.is_clang, "half_flags": compiler.half_flags}
    lazy = {"on_demand": on_demand.macros_by_name(families), "parts": runtime_parts()}
    write_atomically(home / "driver.json", json.dumps(settings | lazy))


def _evict(folder: Path) -> None:
    """Drop the toolchains of other versions, and their objects, once nothing has used them for a while."""
    for entry in [*folder.iterdir(), *(folder / "runtime").iterdir()]:
        with suppress(OSError):
            if entry.suffix != ".lock" and time.time() - entry.stat().st_mtime > UNUSED_DAYS * 86400:
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
