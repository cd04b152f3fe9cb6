"""The ported tree on disk: a copy of the operator's files with the edits made, and the patch that makes them."""

import difflib
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from kb.platform import Platform
from kernelsrc.bundle import ASSETS, REPORT
from kernelsrc.findings import Finding
from kernelsrc.ported import PATCH, PORTED, PortedRecord
from kernelsrc.tree import SourceTree
from orchestrator.review.subjects import Subject, find_subjects
from orchestrator.review.waivers import Waiver
from portio.atomic import write_atomically
from portio.text import decode
from workers.migrate.choices import Choices
from workers.migrate.patch import diff
from workers.migrate.porting import Ported, port_operator

_OURS = (PATCH, PORTED, REPORT)


def _judges(original: Subject) -> set[str]:
    """The reference and the cases that lie with the operator. They travel with it, and are no part of its source."""
    own = (path for path in (original.reference, original.cases) if path and str(path) in original.found.files)
    return {os.path.relpath(path, original.bundle.root) for path in own} - set(original.bundle.files)


@dataclass(frozen=True)
class PortedTree:
    """`before` has the original's files as they were read. Names are from the root of either tree."""

    original: Subject
    root: Path
    platform: Platform
    ported: Ported
    before: Mapping[str, bytes]

    @property
    def top(self) -> Path:
        """Where the patch applies: the repository, or else the folder that holds all the operator's files."""
        top = Path(self.original.tree.top)
        return (
            top
            if (top / ".git").exists() and self.original.bundle.root.is_relative_to(top)
            else self.original.bundle.root
        )

    def in_the_patch(self, name: str) -> str:
        return name if name.startswith("/") else os.path.relpath(self.original.bundle.root / name, self.top)

    def patch(self) -> bytes:
        changed = sorted(self.ported.files.items())
        return b"".join(diff(self.in_the_patch(name), self.before.get(name), new) for name, new in changed)

    @cached_property
    def _lines(self) -> dict[str, dict[int, int]]:
        """For each edited file and each copy, where the original's lines now are."""
        lines = {}
        for name, new in self.ported.files.items():
            old, now = (
                decode(each).split("\n") for each in (self.before.get(self.ported.copies.get(name, name), b""), new)
            )
            blocks = difflib.SequenceMatcher(None, old, now, autojunk=False).get_opcodes()
            lines[name] = {
                first + at + 1: start + min(at, max(stop - start - 1, 0)) + 1
                for _, first, last, start, stop in blocks
                for at in range(last - first)
            }
        return lines

    def place_of(self, file: str, line: int) -> tuple[str, int]:
        """Where A5 finds a line of the original."""
        name = next((copy for copy, source in self.ported.copies.items() if source == file), file)
        return name, self._lines.get(name, {}).get(line, line)

    def moved(self, finding: Finding) -> Finding:
        """A finding about the original, at the ported tree's lines."""
        places = [self.place_of(each.file, each.line) for each in finding.related]
        related = tuple(
            each.model_copy(update={"file": file, "line": line})
            for each, (file, line) in zip(finding.related, places, strict=True)
        )
        file, line = (
            self.place_of(finding.file, finding.line) if finding.file and finding.line else (finding.file, finding.line)
        )
        return finding.model_copy(update={"file": file, "line": line, "related": related})

    def _waiver(self, waiver: Waiver) -> Waiver:
        root = self.original.bundle.root
        if root.is_relative_to(os.path.normpath(waiver.covers)):
            return waiver.model_copy(update={"covers": self.root})
        name = os.path.relpath(waiver.covers, root)
        lines = tuple(self.place_of(name, line)[1] for line in waiver.lines)
        return waiver.model_copy(update={"covers": self.root / self.place_of(name, 1)[0], "lines": lines})

    def subject(self, platform: Platform) -> Subject:
        """The ported operator, with the original's settings."""
        original, source = self.original, self.original.bundle.root
        path = original.review.path if original.review.path.is_file() else original.folder
        given = (*original.review.include, *original.config.include)
        include = tuple(
            inner if each.is_relative_to(source) and (inner := self.root / each.relative_to(source)).is_dir() else each
            for each in given
        )
        places = {"path": self.root / path.relative_to(source), "top": self.root, "include": include}
        judges = {"reference": original.reference, "cases": original.cases, "platform": platform}
        review = original.review.model_copy(update=places | judges)
        folder = str(self.root / original.bundle.layout.folder)
        found = find_subjects(review.model_copy(update={"untrusted": True}))
        chosen = next((each for each in found if each.found.folder == folder), found[0])
        config = original.config.model_copy(update={"waivers": tuple(map(self._waiver, original.config.waivers))})
        left_out = {*_OURS, *_judges(original)}
        files = tuple(file for file in chosen.found.files if os.path.relpath(file, self.root) not in left_out)
        return Subject(
            review, SourceTree(Path(chosen.tree.folder), include), replace(chosen.found, files=files), config
        )


def write_port(original: Subject, platform: Platform, choices: Choices, root: Path) -> PortedTree:
    """`root` is emptied first."""
    bundle = original.bundle
    on_a5 = replace(original, review=original.review.model_copy(update={"platform": platform})).bundle
    names = {*bundle.files, *(on_a5.files if on_a5.root == bundle.root else ()), *_judges(original)}
    is_a_port = (bundle.root / PORTED).is_file()
    before = {
        name: (bundle.root / name).read_bytes()
        for name in sorted(names)
        if not name.startswith(("/", f"{ASSETS}/")) and not (name in _OURS and (is_a_port or name == REPORT))
    }
    tree = PortedTree(original, root, platform, port_operator(bundle, on_a5, platform, choices), before)
    shutil.rmtree(root, ignore_errors=True)
    for name, content in (before | tree.ported.files).items():
        write_atomically(root / name, content, executable=name in before and os.access(bundle.root / name, os.X_OK))
    record = PortedRecord(operator=bundle.layout.folder, defines=bundle.layout.defines)
    write_atomically(root / PORTED, record.model_dump_json(indent=2) + "\n")
    write_atomically(root / PATCH, tree.patch())
    return tree
