"""The operators that a review covers, each with its settings."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kernelsrc.bundle import MANIFEST, Bundle
from kernelsrc.discovery import Found, enclosing_operator, find_operators, has_device_code, make_bundle
from kernelsrc.findings import Finding, Verdict
from kernelsrc.tree import SourceTree, is_cpp
from opspec.cases import read_cases
from opspec.operators import built_in, operator_named
from opspec.reference import default_cases
from opspec.task import Task
from orchestrator.review.config import TreeConfig, read_config
from orchestrator.review.request import Review
from orchestrator.review.waivers import Waiver, comment_waivers

# A small folder with no kernel may be an operator that delegates everything. A large one is some other project.
_MOST_FILES_WITHOUT_A_KERNEL = 40
_PLAIN_CASES = (".jsonl", ".json", ".yaml", ".yml")


def cases_beside(reference: Path) -> Path | None:
    plainly_named = reference.parent / "cases.jsonl"
    return default_cases(reference) or (plainly_named if plainly_named.is_file() else None)


@dataclass(frozen=True)
class Subject:
    review: Review
    tree: SourceTree
    found: Found
    config: TreeConfig

    @property
    def folder(self) -> Path:
        return Path(self.found.folder)

    @property
    def is_bundle(self) -> bool:
        return f"{self.found.folder}/{MANIFEST}" in self.found.files

    @cached_property
    def reference(self) -> Path | None:
        if self.review.reference or self.review.op or self.is_bundle or self.review.untrusted:
            return self.review.reference or self.config.reference
        usual = (self.folder / inner / "reference.py" for inner in ("", "tests", "test"))
        return self.config.reference or next((path for path in usual if path.is_file() and cases_beside(path)), None)

    @cached_property
    def cases(self) -> Path | None:
        configured = None if self.review.reference else self.config.cases
        return self.review.cases or configured or (self.reference and cases_beside(self.reference))

    @cached_property
    def bundle(self) -> Bundle:
        # A reference that the tree names for itself is still read, or a binding could hide under that name.
        judges = {str(path) for path in (self.review.reference, self.cases) if path}
        defines = self.config.defines | self.review.defines
        return make_bundle(self.tree, self.found, self.review.platform, defines, judges)

    @cached_property
    def task(self) -> Task:
        """With the cases. Reading them may run the reference."""
        return self.static_task.model_copy(update={"cases": read_cases(self.cases) if self.cases else ()})

    @cached_property
    def static_task(self) -> Task:
        """It has the cases only where their shapes bear on a named operator, and they are plain data."""
        named = self.review.op or self.config.op
        if not named and self.is_bundle and built_in(self.bundle.manifest.op):
            named = operator_named(self.bundle.manifest.op)
        shapes = self.config.shapes
        return Task(
            op=named or self.bundle.manifest.op,
            named_op=named,
            platform=self.review.platform,
            cases=read_cases(self.cases) if named and self.cases and self.cases.suffix.lower() in _PLAIN_CASES else (),
            reference=self.reference,
            shapes=shapes.model_copy(update={"edges": shapes.edges and self.review.edges}),
            vendor_tree=self.review.vendor_tree,
            deterministic=self.is_bundle or self.config.deterministic,
        )

    @cached_property
    def waivers(self) -> tuple[Waiver, ...]:
        """A bundle's source may be a model's, so its comments waive nothing."""
        if self.is_bundle or self.review.untrusted:
            return self.config.waivers
        sources = (self.bundle.root / file for file in self.bundle.files if is_cpp(file) or file.endswith(".py"))
        return (*comment_waivers(sources), *self.config.waivers)

    @cached_property
    def identity(self) -> str:
        """A hash of all that its result depends on."""
        named = (path for path in (self.reference, self.cases) if path)
        files = [file for path in named for file in (sorted(path.glob("*")) if path.is_dir() else [path])]
        contents = [file.read_bytes() for file in files if file.is_file()]
        parts = (self.found.folder, self.bundle.sha256, self.bundle.layout, self.static_task, self.config, contents)
        return hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:16]

    def locate(self, file: str | None) -> Path:
        """Where a finding's file lies. One with no file belongs to the operator's folder."""
        return Path(os.path.normpath(self.bundle.root / file)) if file else self.folder

    def waiver_for(self, finding: Finding) -> Waiver | None:
        path = self.locate(finding.file)
        return next((waiver for waiver in self.waivers if waiver.applies(finding.rule, path, finding.line)), None)

    def faults(self, verdict: Verdict) -> list[Finding]:
        """The errors that nobody has waived."""
        return [each for each in verdict.findings if each.severity == "error" and not self.waiver_for(each)]


def _find(tree: SourceTree, path: Path) -> list[Found]:
    if path.is_file() and is_cpp(str(path)) and enclosing_operator(path) is None and has_device_code(tree, str(path)):
        return [Found(tree.folder, (str(path),))]
    found = find_operators(tree)
    if path.is_file():
        found = [each for each in found if str(path) in each.files]
    if found:
        return found
    files = [str(path)] if path.is_file() else tree.files
    sources = [file for file in files if is_cpp(file) or file.endswith(".py")]
    return [Found(tree.folder, tuple(files))] if 0 < len(sources) <= _MOST_FILES_WITHOUT_A_KERNEL else []


def unread_python(subjects: Sequence[Subject]) -> list[str]:
    """The modules in the reviewed folder that lie beside no kernel."""
    if not subjects or not subjects[0].review.path.is_dir():
        return []
    tree, owned = subjects[0].tree, {file for subject in subjects for file in subject.found.files}
    return [os.path.relpath(file, tree.folder) for file in tree.files if file.endswith(".py") and file not in owned]


def find_subjects(review: Review) -> list[Subject]:
    tree = SourceTree(enclosing_operator(review.path) or review.base)
    trees: dict[tuple[Path, ...], SourceTree] = {(): tree}
    subjects = []
    for found in _find(tree, review.path):
        config = TreeConfig() if review.untrusted else read_config(Path(found.folder), Path(tree.top))
        include = (*review.include, *config.include)
        if include not in trees:
            trees[include] = SourceTree(Path(tree.folder), include)
        subjects.append(Subject(review, trees[include], found, config))
    if review.touching is None:
        return subjects
    touched = set(map(str, review.touching))
    return [
        subject
        for subject in subjects
        if not touched.isdisjoint(os.path.normpath(subject.bundle.root / file) for file in subject.bundle.files)
    ]
