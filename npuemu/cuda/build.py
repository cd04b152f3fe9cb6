"""Builds a CUDA program for the CPU."""

import os
import re
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from npuemu.compiler import vector_flags
from npuemu.cuda.declarations import declarations
from npuemu.cuda.excuses import Excuses
from npuemu.cuda.kit import FLAGS, PACKAGE, key_of
from npuemu.cuda.lowering import Lowering, render
from npuemu.cuda.original import NotBuilt, Original, Preprocessed, Workshop
from npuemu.libraries import digest
from npuemu.messages import compiler_errors
from npuemu.tokens import Source
from npuemu.toolchain import Toolchain
from portio.atomic import write_atomically

_MOST_TRIES = 8


def _flags(shop: Workshop, contracted: bool, exact: bool) -> list[str]:
    flags = [*FLAGS, *(vector_flags() if contracted else ()), *["-fsanitize=kernel-address"] * exact]
    flags += ["-ftrivial-auto-var-init=pattern"] * contracted
    # The sanitizer is to call our runtime for each access, and to do nothing else.
    settings = ("asan-instrumentation-with-call-threshold=0", "asan-stack=0", "asan-globals=0") * exact
    if shop.toolchain.compiler.is_clang:
        # A GPU saturates a float that is too large for an integer. Only clang can be told to.
        flags += [
            "-gdwarf-4",
            "-gline-tables-only",
            "-Wno-everything",
            "-ferror-limit=200",
            "-fno-strict-float-cast-overflow",
            "-fno-strict-return",
        ]
        # nvcc lets a shuffle take a variable that only one lane has set. Clang would drop the branch that sets it.
        flags += ["-Xclang", "-no-enable-noundef-analysis"] * (shop.toolchain.compiler.major >= 15)
        flags += [word for each in settings for word in ("-mllvm", f"-{each}")]
    else:
        flags += ["-gdwarf-4", "-g1", "-w", "-fpermissive", *(f"--param={each}" for each in settings)]
    return flags + [each for each in shop.original.options if each.startswith(("-f", "-m", "-O", "-std"))]


def _compile(shop: Workshop, unit: Preprocessed, contracted: bool, exact: bool) -> Path:
    compiler, flags = shop.toolchain.compiler, _flags(shop, contracted, exact)
    rules = digest(files=[*PACKAGE.glob("*.py"), PACKAGE.parent / "tokens.py"])
    cached = shop.kit.home / f"{key_of(compiler, flags, contracted, unit, rules)}.o"
    if cached.exists():
        os.utime(cached)
        return cached
    header = shop.kit.precompiled(unit.prelude, flags)
    flags += ["-include-pch", f"{header}.gch"] if compiler.is_clang else ["-include", str(header)]
    source = Source(unit.text)
    found = list(declarations(source))
    Lowering(source, found, ("clang" if compiler.is_clang else "gcc") if contracted else None).apply()
    note = f" (the oracle has no {', '.join(unit.missing)})" if unit.missing else ""
    excuses = Excuses(source, found, shop.tree, note)
    lowered, built = shop.folder / "lowered.cpp", shop.folder / "lowered.o"
    for tries in range(1, _MOST_TRIES + 1):
        write_atomically(lowered, render(source))
        done = shop.compile(*flags, "-c", lowered, "-o", built, cached=[header.parent])
        if done.status == 0:
            break
        if not (errors := list(compiler_errors(done.output, shop.tree))):
            raise NotBuilt(f"the compiler could not finish: {done.output[-2000:].strip()}")
        if (cause := excuses.excuse(errors)) or tries == _MOST_TRIES:
            raise NotBuilt(cause or excuses.cause(errors[0]))
    write_atomically(cached, built.read_bytes())
    return cached


def _link_failure(shop: Workshop, output: str) -> NotBuilt:
    if not (found := re.search(r"(?:(/[^:\n]+):(\d+).*)?undefined reference to [`'](.+)'", output)):
        return NotBuilt(f"the original does not link: {output[-2000:].strip()}")
    place = shop.tree.place(found[1], int(found[2])) if found[1] else None
    where = f"{place.file}:{place.line}: " if place else ""
    return NotBuilt(f"{where}{found[3]} is not defined in the sources, nor by the oracle")


def build_original(
    original: Original, toolchain: Toolchain, folder: Path, *, contracted: bool = False, exact: bool = False
) -> Path:
    """The program, in `folder`. `contracted` fuses the multiply-adds of device code as nvcc does, where the CPU can.
    It also fills unset variables with a pattern, which shows where a result comes from one.

    An `exact` program reports an access that misses its buffer by a single byte, at its line. It is slower.
    """
    folder.mkdir(parents=True, exist_ok=True)
    program = folder.absolute() / ("original" + "-contracted" * contracted + "-exact" * exact)
    with tempfile.TemporaryDirectory(dir=folder.absolute()) as scratch, ThreadPoolExecutor(1) as pool:
        shop = Workshop(original, toolchain, Path(scratch))
        runtime = pool.submit(shop.kit.runtime)
        objects = [_compile(shop, shop.preprocess(source), contracted, exact) for source in original.sources]
        if any(b"cublas_product" in each.read_bytes() for each in objects):
            objects.append(shop.kit.runtime("blas"))
        objects.append(runtime.result())
        done = shop.compile(*objects, *original.link, "-pthread", "-ldl", "-o", shop.folder / "program", cached=objects)
        if done.status != 0:
            raise _link_failure(shop, done.output)
        shutil.move(shop.folder / "program", program)
    return program
