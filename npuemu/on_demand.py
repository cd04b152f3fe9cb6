"""The API families that a source gets only if it names them, so that no other pays for them in compile time.

Such a header lists its names in comments that start with `// Provides:`. It is left out of the precompiled header.
Its code may lie in `runtime/parts/NAME/`, in the namespace `npuemu::NAME`, which is built when a program first uses it.
This module is loaded for each compilation, so it imports little.
"""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from npuemu.tokens import user_regions

EVERY_FAMILY = "NPUEMU_WITH_EVERYTHING"
LACKS_PARTS = "npuemu: the toolchain has not built these parts yet:"
# What the vendor's kernel_operator.h brings. Any other family has a public header, which tests its macro itself.
_IN_KERNEL_OPERATOR = ("npuemu/advanced/", "npuemu/builtins/")


def _macro(header: str) -> str:
    return "NPUEMU_WITH_" + re.sub(r"\W", "_", header.removeprefix("npuemu/").removesuffix(".h")).upper()


def families(include: Path) -> dict[str, list[str]]:
    """Each such header below `include`, with its names."""
    found = {}
    for file in sorted((include / "npuemu").rglob("*.h")):
        if lines := re.findall(r"^// Provides:(.*(?:\n//  .*)*)", file.read_text("utf-8"), re.MULTILINE):
            found[file.relative_to(include).as_posix()] = re.findall(r"\w+", " ".join(lines))
    return found


def macros_by_name(provided: Mapping[str, list[str]]) -> dict[str, list[str]]:
    macros: dict[str, list[str]] = {}
    for header, names in provided.items():
        for name in names:
            macros.setdefault(name, []).append(_macro(header))
    return macros


def index_header(provided: Mapping[str, list[str]]) -> str:
    return "".join(
        f'#if defined({_macro(header)}) || defined({EVERY_FAMILY})\n#include "{header}"\n#endif\n'
        for header in provided
        if header.startswith(_IN_KERNEL_OPERATOR)
    )


def macros_wanted(preprocessed: str, macros: Mapping[str, list[str]]) -> set[str]:
    words = {word for start, end in user_regions(preprocessed) for word in re.findall(r"\w+", preprocessed[start:end])}
    return {macro for name in words & macros.keys() for macro in macros[name]}


def library_of(part: str) -> str:
    return f"libnpuemu{'_' * bool(part)}{part}.so"


def parts_used(linked: Iterable[Path], parts: Iterable[str]) -> list[str]:
    """The parts whose namespace, as the compiler mangles it, stands in one of these objects or archives."""
    contents = [file.read_bytes() for file in linked]
    return [part for part in parts if any(f"6npuemu{len(part)}{part}".encode() in each for each in contents)]


def parts_lacked(output: str) -> list[str]:
    return [part for line in re.findall(f"{LACKS_PARTS}(.*)", output) for part in line.split()]
