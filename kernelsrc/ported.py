"""The marks of a tree that `port run` has ported from A3 or from CUDA."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from kernelsrc.bundle import ASSETS, REPORT, Bundle, Manifest, content_sha256, load_bundle
from portio.errors import InputError
from portio.text import read_text

PORTED, PATCH = "ported.json", "a5.patch"


class PortedRecord(BaseModel, frozen=True):
    """`operator` is its folder in the tree, and `defines` are those that it was judged with.

    `last_readback` has, by its arguments, how many bytes a program reads back before a benchmark that nothing reads.
    """

    format: Literal[1] = 1
    operator: str = "."
    defines: dict[str, str] = {}
    last_readback: dict[str, int] = {}

    def environment(self, arguments: Sequence[str]) -> dict[str, str]:
        """What lets the emulator leave that benchmark out."""
        count = self.last_readback.get(shlex.join(arguments))
        return {"NPUEMU_LAST_READBACK": str(count)} if count else {}


def read_ported(root: Path) -> PortedRecord | None:
    if not (root / PORTED).is_file():
        return None
    try:
        record = PortedRecord.model_validate_json(read_text(root / PORTED))
    except ValidationError as error:
        raise InputError("is damaged, or was written by a later version of port", root / PORTED) from error
    if not (root / record.operator).resolve().is_relative_to(root.resolve()):
        raise InputError(f"names the folder {record.operator!r}, which is not in this tree", root / PORTED)
    return record


def load_delivery(root: Path) -> Bundle:
    """A bundle, or every file of a ported tree."""
    if not (root / PORTED).is_file():
        return load_bundle(root)
    found = (path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file())
    files = tuple(sorted(name for name in found if name.partition("/")[0] not in (REPORT, ASSETS)))
    manifest = Manifest(op=root.name, target="a5", cann="", library="ported", entry="ported", parameters=())
    return Bundle(root=root, manifest=manifest, files=files, sha256=content_sha256(root, files))
