"""Builds the emulator's runtime, and those parts of it that only some kernels need."""

import hashlib
import re
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from npuemu.compiler import Compiler, vector_flags, was_killed
from npuemu.on_demand import library_of
from portio.atomic import write_atomically
from portio.errors import KILLED, Unavailable
from portio.process import cpu_count, run_child

PACKAGE = Path(__file__).parent
RUNTIME_FLAGS = [
    *("-std=c++17", "-fPIC", "-fno-strict-aliasing", "-ffp-contract=fast", "-fno-trapping-math"),
    *("-fno-math-errno", "-fno-omit-frame-pointer", "-fno-semantic-interposition", "-Wall", "-Wextra"),
]
INCLUDE_FOLDERS = (PACKAGE / "include", PACKAGE / "runtime")
WARNINGS = "warnings"  # What the compiler said of each library.
_PARTS = PACKAGE / "runtime" / "parts"


def runtime_parts() -> list[str]:
    return sorted({source.relative_to(_PARTS).parts[0] for source in _PARTS.rglob("*.cpp")})


def _sources(part: str) -> list[Path]:
    """The largest come first, so that no core is left idle at the end."""
    folder = _PARTS / part if part else PACKAGE / "runtime"
    found = [source for source in folder.rglob("*.cpp") if part or not source.is_relative_to(_PARTS)]
    return sorted(found, key=lambda source: -source.stat().st_size)


def digest(*parts: object, files: list[Path]) -> str:
    summed = hashlib.sha256(repr(parts).encode())
    for file in sorted(files):
        summed.update(file.name.encode() + file.read_bytes())
    return summed.hexdigest()[:16]


def _with_includes(file: Path, found: set[Path]) -> set[Path]:
    found.add(file)
    for name in re.findall(r'^#include "(.+)"', file.read_text("utf-8"), re.MULTILINE):
        for header in {folder / name for folder in INCLUDE_FOLDERS} - found:
            if header.exists():
                _with_includes(header, found)
    return found


def build_library(compiler: Compiler, home: Path, part: str = "", tell: Callable[[str], None] = lambda _: None) -> None:
    """Objects are cached by content apart from the toolchain, so a change to one source rebuilds only that."""
    objects = home.parent / "runtime"
    objects.mkdir(exist_ok=True)

    def compile_with(*arguments: str | Path) -> str:
        done = run_child([compiler.path, *arguments], seconds=600)
        if was_killed(done):
            raise Unavailable("emulation", f"{compiler} {KILLED}, while it built the emulator")
        if done.status != 0:
            raise Unavailable("emulation", f"{compiler} could not build the emulator:\n{done.output[:2000]}")
        return done.output

    def build(source: Path) -> Path:
        # The API's tables are many and never hot, so they are optimised only lightly.
        flags = [*RUNTIME_FLAGS, *vector_flags(), "-O1" if part or source.parent.name in ("api", "torch") else "-O3"]
        key = digest(compiler, flags, files=list(_with_includes(source, set())))
        built = objects / f"{source.stem}-{key}.o"
        if not (built.exists() and built.with_suffix(".log").exists()):
            with tempfile.TemporaryDirectory(dir=objects) as scratch:
                warnings = compile_with(
                    *flags, *(f"-I{folder}" for folder in INCLUDE_FOLDERS), "-c", source, "-o", Path(scratch, "draft.o")
                )
                write_atomically(built.with_suffix(".log"), warnings)
                Path(scratch, "draft.o").replace(built)
        built.touch()
        built.with_suffix(".log").touch()
        return built

    sources, built = _sources(part), []
    pool = ThreadPoolExecutor(cpu_count())
    try:
        for done in pool.map(build, sources):
            built.append(done)
            tell(f"building the emulator, once: {len(built)} of {len(sources)} files")
    finally:
        pool.shutdown(cancel_futures=True)
    name = library_of(part)
    write_atomically(home / WARNINGS / name, b"".join(each.with_suffix(".log").read_bytes() for each in built))
    with tempfile.TemporaryDirectory(dir=home) as scratch:
        needs = [f"-L{home / 'lib64'}", "-lnpuemu", "-Wl,-rpath,$ORIGIN"] if part else ["-ldl"]
        draft = Path(scratch, name)
        compile_with("-shared", f"-Wl,-soname,{name}", "-Wl,-Bsymbolic-functions", *built, *needs, "-o", draft)
        draft.replace(home / "lib64" / name)
