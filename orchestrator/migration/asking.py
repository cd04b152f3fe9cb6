"""Decides whether `--source` is an A3 operator to be migrated, and checks what was given with it."""

import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kb.platform import Platform, find_platform
from kernelsrc.bundle import MANIFEST, load_bundle
from kernelsrc.discovery import enclosing_operator, has_device_code
from kernelsrc.ported import PORTED
from kernelsrc.tree import SourceTree, is_cpp, project_top
from orchestrator.migration.request import Migration
from orchestrator.options import read_switches
from orchestrator.review.asking import located
from orchestrator.review.request import Review
from orchestrator.review.subjects import Subject, find_subjects
from portio.errors import InputError
from workers.migrate.choices import Choices

_ASCENDC = ("__aicore__", "__vector__", "__cube__", "__mix__", "AscendC", "kernel_operator")


def holds_ascendc(source: Path) -> bool:
    """A bundle of ours for A5 has nothing to migrate, and CUDA has kernels of another kind."""
    if (source / MANIFEST).is_file() and load_bundle(source).manifest.target != "a3":
        return False
    tree = SourceTree(enclosing_operator(source) or (source if source.is_dir() else source.parent))
    files = filter(is_cpp, tree.files if source.is_dir() else [str(source)])
    return any(has_device_code(tree, file) and any(word in tree.code(file) for word in _ASCENDC) for file in files)


def ask_migration(
    source: Path,
    platform: Platform,
    parameters: Mapping[str, str],
    *,
    apply: bool = False,
    only: bool = False,
    **options: Any,
) -> Migration:
    """`options` are the fields of a Review."""
    if platform.target != "a5":
        raise InputError(
            f"A3 source is ported to a5, and --target is {platform.target}. `port review` judges it as it is"
        )
    source = source.resolve()
    top = project_top(enclosing_operator(source) or (source if source.is_dir() else source.parent))
    options = {"seed": secrets.randbits(32)} | located(options)
    return Migration(
        source=Review(path=source, top=top, platform=platform, **options),
        choices=Choices(**read_switches(parameters, Choices.model_fields)),
        apply=apply,
        only=only,
    )


def _is_delivered(folder: Path, asked: Path) -> bool:
    return any((each / PORTED).is_file() for each in (folder, *folder.parents) if asked in each.parents)


def originals(review: Review) -> list[Subject]:
    """The operators as A3 builds them. A reference or a kernel's name chooses one.

    Ports that were delivered somewhere below the path are left out.
    """
    from orchestrator.review.reviewing import those_meant

    on_a3 = review.model_copy(update={"platform": find_platform("a3")})
    return those_meant(on_a3, [each for each in find_subjects(on_a3) if not _is_delivered(each.folder, review.path)])
