"""Checks everything that the user gave for a review, before any work starts."""

import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kb.platform import find_platform
from kernelsrc.discovery import enclosing_operator
from kernelsrc.tree import project_top
from opspec.operators import operator_named
from orchestrator.review.request import Review
from orchestrator.settings import Settings, load_settings
from portio.errors import InputError


def _existing(path: Path, *, is_folder: bool = False) -> Path:
    if not path.exists():
        raise InputError("no such file or folder", path)
    if is_folder and not path.is_dir():
        raise InputError("is not a folder", path)
    return path.resolve()


def ask(path: Path, flags: Mapping[str, Any], **options: Any) -> tuple[Review, Settings]:
    """`flags` are settings, and `options` the fields of a Review."""
    path = _existing(path)
    top = project_top(enclosing_operator(path) or (path if path.is_dir() else path.parent))
    settings = load_settings(top, **flags)
    options = {key: value for key, value in options.items() if value is not None}
    for key in options.keys() & {"reference", "cases", "vendor_tree"}:
        options[key] = _existing(options[key], is_folder=key == "vendor_tree")
    options["include"] = tuple(_existing(folder, is_folder=True) for folder in options.get("include", ()))
    if "op" in options:
        options["op"] = operator_named(options["op"])
    options.setdefault("seed", secrets.randbits(32))
    return Review(path=path, top=top, platform=find_platform(settings.target, settings.soc), **options), settings
