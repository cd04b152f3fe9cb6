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


def located(options: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a Review that were given, with their paths and names checked."""
    given = {key: value for key, value in options.items() if value is not None}
    for key in given.keys() & {"reference", "cases", "vendor_tree"}:
        given[key] = _existing(given[key], is_folder=key == "vendor_tree")
    given["include"] = tuple(_existing(folder, is_folder=True) for folder in given.get("include", ()))
    if "op" in given:
        given["op"] = operator_named(given["op"])
    return given


def ask(path: Path, flags: Mapping[str, Any], **options: Any) -> tuple[Review, Settings]:
    """`flags` are settings, and `options` the fields of a Review."""
    path = _existing(path)
    top = project_top(enclosing_operator(path) or (path if path.is_dir() else path.parent))
    settings = load_settings(top, **flags)
    options = {"seed": secrets.randbits(32)} | located(options)
    return Review(path=path, top=top, platform=find_platform(settings.target, settings.soc), **options), settings
