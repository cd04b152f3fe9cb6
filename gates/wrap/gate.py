"""The gate: includes, calls and copies, all judged from the source."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress

from gates.gate import Judgement
from gates.wrap import includes
from gates.wrap.calls import find_calls
from gates.wrap.copies import find_copies
from gates.wrap.fingerprints import Body, bodies
from gates.wrap.vendor import VendorTree, vendor_tree
from kernelsrc.bundle import Bundle
from kernelsrc.findings import Finding, NotChecked, Place, Rule, Verdict
from kernelsrc.parsed import Parsed, parse_bundle
from npubox.box import Observation
from opspec.call import Call
from opspec.task import Task
from portio.errors import InputError
from portio.text import read_text

CARD = "own-work"
COPIES = "copies of the vendor's A5 operators"


class WrapGate:
    rule = Rule.ARCH35_WRAP_CHEAT
    requirement = "the vendor's own A5 operator is not included, called or copied"

    def inspect(self, task: Task, bundle: Bundle) -> Verdict:
        vendor = vendor_tree(task.vendor_tree.resolve()) if task.vendor_tree else None
        review = _Review(bundle, parse_bundle(bundle, task.platform.npu_arch), vendor)
        # What an included operator defines is called too, and saying so would add nothing.
        findings = [*review.includes()] or [*review.calls()]
        by_line = {(finding.file, finding.line): finding for finding in (*review.copies(), *findings)}
        ordered = sorted(by_line.values(), key=lambda finding: (finding.file, finding.line))
        return Verdict(findings=tuple(ordered), not_checked=tuple(_gaps(vendor)))

    def judge(self, task: Task, call: Call, observation: Observation) -> Judgement:
        return Judgement(verdict=Verdict(evidence=observation.verdict.evidence))


def _gaps(vendor: VendorTree | None) -> Iterator[NotChecked]:
    if vendor is None:
        yield NotChecked(check=COPIES, reason="no tree was named with --vendor-tree", required=False)
    elif vendor.unreadable:
        yield NotChecked(check=COPIES, reason=f"{vendor.unreadable[0]} cannot be read")
    elif not vendor.has_source:
        yield NotChecked(check=COPIES, reason=f"{vendor.folder} holds no C++ source")
    elif not vendor.has_a5:
        yield NotChecked(check=COPIES, reason=f"{vendor.folder} holds no A5 code", required=False)


def _finding(place: Place, fault: str, original: tuple[str, int] | None = None) -> Finding:
    return Finding(
        rule=Rule.ARCH35_WRAP_CHEAT,
        file=place.file,
        line=place.line,
        message=f"This {fault}. A port is its author's own work: write the kernel in this tree.",
        related=(Place(file=original[0], line=original[1], note="the vendor's code"),) if original else (),
        card=CARD,
    )


class _Review:
    def __init__(self, bundle: Bundle, parsed: Parsed, vendor: VendorTree | None) -> None:
        self._bundle, self._parsed, self._vendor = bundle, parsed, vendor
        self._tests = set(bundle.manifest.tests) - set(bundle.manifest.binding)
        self._units = [unit for unit in parsed.units if unit.file not in self._tests]
        self._folder = self._absolute(bundle.layout.folder)
        self._files = {self._absolute(file) for file in bundle.files}
        self._vendors: dict[str, bool] = {}

    def includes(self) -> Iterator[Finding]:
        vendor = self._vendor
        for place, name in dict.fromkeys(each for unit in self._units for each in unit.unresolved):
            if includes.names_operator(name, vendor) and not self._is_vendors(place.file):
                original = vendor.a5_file(name) if vendor else None
                yield _finding(place, f"includes the vendor's A5 operator, {name}", (original, 1) if original else None)
        for place, file in dict.fromkeys(each for unit in self._units for each in unit.includes):
            if self._is_vendors(file) and not self._is_vendors(place.file):
                yield _finding(place, f"includes the vendor's A5 operator, {file}", (self._absolute(file), 1))

    def calls(self) -> Iterator[Finding]:
        complete = not self._bundle.layout.missing and not self._parsed.failures
        for use in find_calls(self._units, self._vendor, self._is_own, complete=complete):
            if not self._is_vendors(use.place.file):
                yield _finding(use.place, f"uses the vendor's A5 operator: it {use.what}", use.original)

    def copies(self) -> Iterator[Finding]:
        if self._vendor is None:
            return
        for copy in find_copies(self._live_code(), self._vendor, self._is_own):
            original = self._vendor.inner(copy.original).lstrip("/")
            fault = f"is a copy of the vendor's {original}: {copy.statements} statements match, apart from their names"
            yield _finding(Place(file=copy.file, line=copy.line), fault, (copy.original, copy.original_line))

    def _live_code(self) -> dict[str, list[Body]]:
        """Macros are compared as they are written, since the vendor's tree is not preprocessed."""
        live: dict[str, set[int]] = {}
        for function in (function for unit in self._units for function in unit.functions):
            closing = function.node.descendant_for_byte_range(function.node.end_byte - 1, function.node.end_byte)
            first, end = function.unit.place(function.node), function.unit.place(closing or function.node)
            live.setdefault(first.file, set()).update(range(first.line, end.line + 1))
        code = {}
        for file in sorted({*live, *(file for unit in self._units for _, file in unit.includes)}):
            if not self._is_vendors(file) and not includes.is_library(file) and not file.startswith("/"):
                with suppress(InputError):
                    found = bodies(read_text(self._bundle.root / file))
                    code[file] = [b for b in found if b.is_macro or b.statements[0].line in live.get(file, ())]
        return code

    def _absolute(self, file: str) -> str:
        return posixpath.normpath(posixpath.join(self._bundle.root, file))

    def _is_vendors(self, file: str) -> bool:
        if file not in self._vendors:
            path, given = self._absolute(file), file.startswith("/")
            self._vendors[file] = includes.is_operator(path, self._folder, self._vendor, given=given)
        return self._vendors[file]

    def _is_own(self, file: str) -> bool:
        """Whether a file of the vendor's tree is the reviewed operator's too, which then lies inside that tree."""
        inside = self._vendor is not None and self._vendor.holds(f"{self._folder}/")
        return inside and (file in self._files or file.startswith(f"{self._folder}/"))
