"""A tree of kernel and host source, with its entry point and content hash."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, StringConstraints, ValidationError

from portio.atomic import write_atomically
from portio.errors import InputError
from portio.text import read_text

MANIFEST = "bundle.json"
REPORT = "REPORT.md"

# These names are pasted into the C++ and CMake that drive a bundle, so they can only be identifiers.
Identifier = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class Parameter(BaseModel, frozen=True):
    """One parameter of the entry point. In C: `const OpTensor*`, `int64_t`, `double`, `bool` or `const char*`."""

    name: Identifier
    kind: Literal["input", "output", "int", "float", "bool", "str"]


class Manifest(BaseModel, frozen=True):
    """What `bundle.json` holds. The entry point takes `parameters`, then a stream, and returns 0 on success."""

    format: Literal[1] = 1
    op: str
    target: str
    cann: str
    library: Identifier
    entry: Identifier
    parameters: tuple[Parameter, ...]
    binding: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()


class Bundle(BaseModel, frozen=True):
    root: Path
    manifest: Manifest
    files: tuple[str, ...]
    sha256: str


def is_source(relative: Path) -> bool:
    """Whether a file in a bundle's folder belongs to its source, and so to its hash."""
    hidden = any(part.startswith(".") or part == "__pycache__" for part in relative.parts)
    return not hidden and relative.parts[0] not in (REPORT, "build")


def load_bundle(root: Path) -> Bundle:
    root = root.resolve()
    try:
        manifest = Manifest.model_validate_json(read_text(root / MANIFEST))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise InputError(f"{where}: {first['msg']}" if where else first["msg"], root / MANIFEST) from error
    found = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
    files = tuple(sorted(path.as_posix() for path in found if is_source(path)))
    digest = hashlib.sha256()
    for name in files:
        digest.update(name.encode(errors="surrogateescape") + b"\0")
        digest.update(hashlib.sha256((root / name).read_bytes()).digest())
    return Bundle(root=root, manifest=manifest, files=files, sha256=digest.hexdigest())


def write_bundle(root: Path, manifest: Manifest, files: Mapping[str, str]) -> Bundle:
    for name, text in files.items():
        write_atomically(root / name, text)
    write_atomically(root / MANIFEST, manifest.model_dump_json(indent=2) + "\n")
    return load_bundle(root)
