"""A tree of kernel and host source, with its entry point and content hash."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, StringConstraints, ValidationError

from portio.atomic import write_atomically
from portio.errors import InputError
from portio.text import read_text

MANIFEST = "bundle.json"
# The report, and the folder of its pictures.
REPORT, ASSETS = "REPORT.md", "REPORT.assets"

# These names are pasted into the C++ and CMake that drive a bundle, so they can only be identifiers.
Identifier = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


Form = Literal["bundle", "registered", "torch", "program", "kernel"]
_C_KINDS = ("input", "output", "int", "float", "bool", "str", "ints")


def as_identifier(name: str) -> str:
    return re.sub(r"^(?=\d|$)|\W", "_", name, flags=re.ASCII)


class Parameter(BaseModel, frozen=True):
    """One parameter of an entry point. An `output` is the caller's to allocate, and a `result` the operator's.

    `mutable` marks an input that the operator declares it may write. `default` applies unless it is `required`.
    """

    name: Identifier
    kind: Literal["input", "inputs", "output", "result", "int", "float", "bool", "str", "ints", "floats"]
    required: bool = True
    default: Any = None
    mutable: bool = False


class Entry(BaseModel, frozen=True):
    """One way to call an operator. `aliases` are its other names in the source."""

    name: Identifier
    parameters: tuple[Parameter, ...]
    aliases: tuple[str, ...] = ()


class Manifest(BaseModel, frozen=True):
    """What `bundle.json` holds, or what was inferred of a tree that has none.

    A bundle's entry point takes `parameters`, then a stream, and returns 0 on success. In C they are
    `const OpTensor*`, `int64_t`, `double`, `bool`, `const char*` or `const OpInts*`. With `workspace`, an address and a
    size come before the stream, and ENTRY_workspace takes the same parameters and says what that size must be.
    """

    format: Literal[1] = 1
    op: str
    target: str
    cann: str
    library: Identifier
    entry: Identifier
    parameters: tuple[Parameter, ...]
    workspace: bool = False
    binding: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()


class Layout(BaseModel, frozen=True):
    """How an operator's files are built. Names are relative to the bundle's root, or absolute if they lie outside it.

    `folder` is the operator's own, and files elsewhere are shared with others. `kernels` are the translation units
    that define kernels, and `host` the rest; both leave out tests and other architectures' folders. `missing` holds
    the headers that are included, and are neither found nor known as the toolkit's or the system's.
    """

    form: Form = "bundle"
    folder: str = "."
    kernels: tuple[str, ...] = ()
    host: tuple[str, ...] = ()
    include_folders: tuple[str, ...] = ()
    defines: dict[str, str] = {}
    missing: tuple[str, ...] = ()


class Bundle(BaseModel, frozen=True):
    root: Path
    manifest: Manifest
    files: tuple[str, ...]
    sha256: str
    layout: Layout = Layout()

    def entered_at(self, entry: Entry) -> Self:
        manifest = self.manifest.model_copy(update={"entry": entry.name, "parameters": entry.parameters})
        return self.model_copy(update={"manifest": manifest})


def is_source(relative: Path) -> bool:
    """Whether a file in a bundle's folder belongs to its source, and so to its hash."""
    hidden = any(part.startswith(".") or part == "__pycache__" for part in relative.parts)
    return not hidden and relative.parts[0] not in (REPORT, ASSETS, "build")


def load_bundle(root: Path) -> Bundle:
    root = root.resolve()
    try:
        manifest = Manifest.model_validate_json(read_text(root / MANIFEST))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise InputError(f"{where}: {first['msg']}" if where else first["msg"], root / MANIFEST) from error
    if odd := next((parameter for parameter in manifest.parameters if parameter.kind not in _C_KINDS), None):
        raise InputError(f"the kind of {odd.name} must be one of {', '.join(_C_KINDS)}", root / MANIFEST)
    found = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
    files = tuple(sorted(path.as_posix() for path in found if is_source(path)))
    return Bundle(root=root, manifest=manifest, files=files, sha256=content_sha256(root, files))


def content_sha256(root: Path, files: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for name in files:
        digest.update(name.encode(errors="surrogateescape") + b"\0")
        digest.update(hashlib.sha256((root / name).read_bytes()).digest())
    return digest.hexdigest()


def write_bundle(root: Path, manifest: Manifest, files: Mapping[str, str]) -> Bundle:
    for name, text in files.items():
        write_atomically(root / name, text)
    stated = {"format": manifest.format} | manifest.model_dump(exclude_defaults=True)
    write_atomically(root / MANIFEST, json.dumps(stated, indent=2, ensure_ascii=False) + "\n")
    return load_bundle(root)
