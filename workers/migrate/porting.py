"""Runs every rewrite over an operator, and gives the files that differ."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from kb.platform import Platform
from kernelsrc.bundle import Bundle
from kernelsrc.findings import Finding, Rule
from kernelsrc.tree import is_cpp
from workers.migrate import variants
from workers.migrate.branches import A3
from workers.migrate.branching import edited
from workers.migrate.choices import Change, Choices
from workers.migrate.operands import find_operands
from workers.migrate.rewrite import Edit, Operator, Remark, Rewrite
from workers.migrate.rewrites import REWRITES
from workers.migrate.source import Source
from workers.migrate.text import Text

SUPPORT = "a5_port"
_HEADERS = Path(__file__).with_name(SUPPORT)
_SCRIPTS = ("CMakeLists.txt", "CMakePresets.json", ".cmake")


@dataclass(frozen=True)
class Ported:
    """`files` are those that are changed or new. `copies` has the original of each file in a new `arch35`.

    `left` are the places that a rewrite could not be sure of, and `assumed` what those that it made take for granted.
    Both name the original's lines.
    """

    files: dict[str, bytes]
    copies: dict[str, str]
    changes: tuple[Change, ...]
    left: tuple[Finding, ...]
    assumed: tuple[Finding, ...]


def is_support(name: str) -> bool:
    return SUPPORT in name.split("/")[:-1]


def _is_editable(name: str, bundle: Bundle) -> bool:
    is_ours = is_support(name) or variants.is_for_a5(name) or variants.has_a5_twin(name, bundle.files)
    return not is_ours and not name.startswith("/") and name not in bundle.manifest.tests


def _read(bundle: Bundle, on_a5: Bundle, platform: Platform, choices: Choices) -> Operator:
    names = (name for name in bundle.files if (is_cpp(name) or name.endswith(_SCRIPTS)) and _is_editable(name, bundle))
    saved = {name: (bundle.root / name).read_bytes() for name in names}
    calls = {name for rewrite in REWRITES for name in rewrite.calls}
    operands = find_operands(bundle, A3, calls)
    # Where A5 has kernels of its own, what only A3's kernels call is no concern of a port.
    has_variant = any(variants.is_for_a5(name) for name in bundle.files if not name.startswith("/"))
    if has_variant and on_a5.root == bundle.root:
        shared = find_operands(on_a5, platform.npu_arch, calls)
        operands = {key: each for key, each in operands.items() if key in shared}
    return Operator(
        sources=tuple(Source(name, each, has_a5_variant=has_variant) for name, each in saved.items() if is_cpp(name)),
        scripts=tuple(Text(name, each) for name, each in saved.items() if name.endswith(_SCRIPTS)),
        folder=bundle.layout.folder,
        operands=operands,
        platform=platform,
        choices=choices,
    )


def _warning(rewrite: Rewrite, remark: Remark) -> Finding:
    return Finding(
        rule=Rule.UNSUPPORTED_ON_TARGET,
        severity="warning",
        file=remark.file,
        line=remark.line,
        message=remark.message,
        card=rewrite.card,
    )


def _support_folder(edits: Iterable[Edit], operator: Operator, *, on_host: bool) -> str:
    """Beside the operator's own files that need it. A build copies op_kernel and op_host each by itself."""
    needing = [each.file for each in edits if each.needs and (each.needs == "platform") == on_host]
    folders = [posixpath.dirname(variants.folder_of(each.name) or each.name) for each in needing if operator.owns(each)]
    return posixpath.normpath(posixpath.join(posixpath.commonpath(folders) if folders else operator.folder, SUPPORT))


def _support(needed: Iterable[str], folder: str) -> dict[str, bytes]:
    files, pending = {}, [f"{name}.h" for name in needed]
    for name in pending:
        files[f"{folder}/{name}"] = content = (_HEADERS / name).read_bytes()
        included = (each.decode() for each in re.findall(rb'#include "(\w+\.h)"', content))
        pending += [each for each in included if each not in pending and (_HEADERS / each).exists()]
    return files


def _write(
    operator: Operator, bundle: Bundle, edits: Mapping[Text, list[Edit]]
) -> tuple[dict[str, bytes], dict[str, str]]:
    every = [edit for some in edits.values() for edit in some]
    folders = {folder for file in edits if operator.owns(file) and (folder := variants.folder_of(file.name))}
    folders = {folder for folder in folders if variants.can_be_copied(folder, bundle.files)}
    copied = [name for name in bundle.files if variants.folder_of(name) in folders]
    files = {variants.a5_name(name): (bundle.root / name).read_bytes() for name in copied}
    for file in (*operator.sources, *operator.scripts):
        own, is_a_copy = edits.get(file, []), file.name in copied
        if isinstance(file, Source):
            own = [*own, *variants.redirected(file, copied, is_a_copy=is_a_copy)]
        if own:
            folder = _support_folder(every, operator, on_host=all(each.needs in (None, "platform") for each in own))
            name = variants.a5_name(file.name) if is_a_copy else file.name
            files[name] = edited(file, own, folder, is_a5_alone=is_a_copy)
            files |= _support({each.needs for each in own if each.needs}, folder)
    # A header that an earlier port left may have been edited since.
    new = {name: content for name, content in files.items() if not is_support(name) or name not in bundle.files}
    return new, {variants.a5_name(name): name for name in copied}


def port_operator(bundle: Bundle, on_a5: Bundle, platform: Platform, choices: Choices) -> Ported:
    """`bundle` is the operator as A3 builds it, and `on_a5` as the `platform` would."""
    operator = _read(bundle, on_a5, platform, choices)
    edits: dict[Text, list[Edit]] = defaultdict(list)
    changes, left, assumed = list[Change](), list[Finding](), list[Finding]()
    for rewrite in REWRITES:
        for answer in rewrite.find(operator):
            if isinstance(answer, Remark):
                (left if answer.is_left else assumed).append(_warning(rewrite, answer))
            elif not any(answer.start < each.end and each.start < answer.end for each in edits[answer.file]):
                edits[answer.file].append(answer)
                changes.append(
                    Change(rewrite=rewrite.name, file=answer.file.name, line=answer.file.line_at(answer.start))
                )
    files, copies = _write(operator, bundle, edits)
    return Ported(files, copies, tuple(dict.fromkeys(changes)), tuple(left), tuple(assumed))
