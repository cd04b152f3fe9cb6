"""Searches that were made before, by source, shapes and chip."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from portio.atomic import write_atomically


class Searched(BaseModel, frozen=True):
    """`faster` are settings, the fastest first."""

    format: Literal[1] = 1
    faster: tuple[dict[str, str], ...]
    candidates: int


def file_for(cache: Path, *identity: object) -> Path:
    return cache / "tuning" / f"{hashlib.sha256(repr(identity).encode(errors='replace')).hexdigest()[:32]}.json"


def recall(file: Path) -> Searched | None:
    try:
        return Searched.model_validate_json(file.read_bytes())
    except (OSError, ValidationError):
        return None


def remember(file: Path, searched: Searched) -> None:
    with suppress(OSError):
        write_atomically(file, searched.model_dump_json(indent=2) + "\n")
