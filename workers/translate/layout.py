"""The files of a port: the translated source, the support headers that it uses, and its build."""

import posixpath
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import jinja2

from kb.platform import Platform
from kernelsrc.bundle import as_identifier
from workers.translate.branches import PREDEFINED
from workers.translate.cube.libraries import calls_in, library_for, targets_in
from workers.translate.file import File
from workers.translate.program import WORD, Program

FOLDER = "op_kernel/arch35"
SUPPORT, UMBRELLA = "a5_port", "a5_port/a5_port.h"
_CMAKES_OWN = ("all", "clean", "help", "install", "test", "package", "edit_cache", "rebuild_cache")
_HERE = Path(__file__).parent
_PROVIDES = re.compile(r"^// Provides: (.*)", re.MULTILINE)
_INCLUDES = re.compile(rf'^#include "(?:{SUPPORT}/)?(\w+\.h)"', re.MULTILINE)


@cache
def _headers() -> dict[str, str]:
    return {path.name: path.read_text("utf-8") for path in sorted((_HERE / SUPPORT).glob("*.h"))}


def provided_names() -> set[str]:
    return {name for text in _headers().values() for line in _PROVIDES.findall(text) for name in line.split()}


def _render(template: str, **values: object) -> str:
    loader, strict = jinja2.FileSystemLoader(_HERE), jinja2.StrictUndefined
    environment = jinja2.Environment(loader=loader, undefined=strict, trim_blocks=True, keep_trailing_newline=True)
    environment.filters["quoted"] = lambda text: '"' + re.sub(r'([\\"$;])', r"\\\1", text) + '"'
    return environment.get_template(template).render(values)


def ported_name(name: str) -> str:
    """Where a file of the original lies in the port."""
    stem, suffix = posixpath.splitext(name)
    return f"{FOLDER}/{stem}{'.asc' if suffix.lower() == '.cu' else suffix}"


def support_for(files: Iterable[File], platform: Platform) -> dict[str, str]:
    """A support header lists its names after `// Provides:`, and is delivered if the source uses one of them."""
    words = {word for file in files for word in WORD.findall(file.code)}
    used = [
        name for name, text in _headers().items() if not words.isdisjoint(" ".join(_PROVIDES.findall(text)).split())
    ]
    needed = list(used)
    for name in needed:
        needed += [each for each in _INCLUDES.findall(_headers()[name]) if each in _headers() and each not in needed]
    texts = {f"{SUPPORT}/{name}": re.sub(r"(?m)^// Provides: .*\n", "", _headers()[name]) for name in needed}
    return texts | {
        UMBRELLA: _render("a5_port.h.j2", headers=used, words=words, predefined=PREDEFINED, platform=platform)
    }


def lay_out(program: Program, platform: Platform, name: str) -> dict[str, str]:
    """Each file's text. The build makes a program if there is a `main`, and otherwise a library."""
    files = {ported_name(file.name): file.text for file in program.files.values()}
    files |= {f"{FOLDER}/{name}": text for name, text in support_for(program.files.values(), platform).items()}
    calls = calls_in(program.files.values())
    files |= {name: text for call in calls for name, text in library_for(call, platform).items()}
    files["CMakeLists.txt"] = _render(
        "CMakeLists.txt.j2",
        name=as_identifier(name) + "_a5" * (name.lower() in _CMAKES_OWN),
        libraries=targets_in(program.files.values()),
        has_main="main" in program.definitions,
        sources=[ported_name(source) for source in program.sources],
        folders=[posixpath.normpath(f"{FOLDER}/{folder}") for folder in dict.fromkeys((".", *program.folders))],
        defines=[f"{key}={value}" for key, value in program.defines],
        platform=platform,
    )
    return files
