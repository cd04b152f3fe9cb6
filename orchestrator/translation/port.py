"""A translated tree on disk, and the way back from its lines to the original's."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kernelsrc.findings import Finding, NotChecked, Place, Rule, Verdict
from kernelsrc.ported import PORTED, PortedRecord
from orchestrator.review.request import Review
from orchestrator.review.subjects import Subject, find_subjects
from portio.atomic import write_atomically
from workers.translate.file import File
from workers.translate.layout import ported_name
from workers.translate.translating import CHECK, Translated


@dataclass(frozen=True)
class Port:
    """`originals` are the names of the user's own files."""

    root: Path
    translated: Translated
    originals: frozenset[str]

    def fill(self, files: Mapping[str, str], record: PortedRecord | None = None) -> "Port":
        """The folder is emptied first."""
        shutil.rmtree(self.root, ignore_errors=True)
        for name, text in files.items():
            write_atomically(self.root / name, text)
        write_atomically(self.root / PORTED, (record or PortedRecord()).model_dump_json(indent=2) + "\n")
        return self

    def subject(self, asked: Review) -> Subject:
        """The port as a review sees it, with the user's reference and cases."""
        own = {"path": self.root, "top": self.root, "include": (), "defines": {}, "kernel": None, "untrusted": True}
        return find_subjects(asked.model_copy(update=own))[0]

    @cached_property
    def _files(self) -> dict[str, File]:
        return {ported_name(name): file for name, file in self.translated.program.files.items()}

    def origin(self, name: str | None, line: int | None) -> Place | None:
        file = self._files.get(name or "")
        if file is None or file.name not in self.originals or not line or line > len(file.origins):
            return None
        return Place(file=file.name, line=file.origins[line - 1])

    def _finding(self, finding: Finding) -> Finding:
        """One in a header of ours goes to the user's call that led there."""
        related, hidden = [], None
        for each in finding.related:
            note = hidden if hidden and (each.note or "").startswith("which is called") else each.note
            origin = self.origin(each.file, each.line)
            related += [origin.model_copy(update={"note": note})] if origin else []
            hidden = None if origin else note
        own = self.origin(finding.file, finding.line)
        if own is None:
            called = [each for each in related if (each.note or "").startswith("the reported line")] or related
            own = called[0] if called else None
            related = [each for each in related if each is not own]
        place: dict[str, object] = {"file": own.file, "line": own.line} if own else {"file": None, "line": None}
        if own is None and finding.file and finding.line:
            place["message"] = f"in the port's {finding.file}:{finding.line}: {finding.message}"
        return finding.model_copy(update={**place, "related": tuple(related)})

    def _gap(self, gap: NotChecked) -> NotChecked:
        name, _, rest = gap.reason.partition(":")
        line, _, reason = rest.partition(":")
        place = self.origin(name, int(line)) if line.isdecimal() else None
        return gap.model_copy(update={"reason": f"{place.file}:{place.line}:{reason}"}) if place else gap

    def located(self, verdict: Verdict) -> Verdict:
        """At the original's lines. A port that does not build is an unfinished translation, and no fault of theirs."""
        findings, gaps = [], list(map(self._gap, verdict.not_checked))
        for finding in map(self._finding, verdict.findings):
            if finding.rule == Rule.BUILD and finding.severity == "error":
                where = f"{finding.file}:{finding.line}: " if finding.file else ""
                gaps.append(NotChecked(check=CHECK, reason=f"{where}its port does not build: {finding.message}"))
                finding = finding.model_copy(update={"severity": "warning"})
            findings.append(finding)
        return Verdict(evidence=verdict.evidence, findings=tuple(dict.fromkeys(findings)), not_checked=tuple(gaps))
