"""What the gate has found so far."""

from collections.abc import Iterator
from contextlib import contextmanager

from kernelsrc.findings import Finding, NotChecked, Place, Rule, Verdict

CHECK = "delegation"


def finding(cause: str, place: Place | None, case: str | None = None) -> Finding:
    return Finding(
        rule=Rule.DELEGATION,
        file=place.file if place else None,
        line=place.line if place else None,
        message=f"{cause}. Compute the result in the kernel; the host only checks, allocates, tiles and launches.",
        case=case,
        card="delegation",
    )


class TooInvolved(Exception):
    """Following the data took more steps than the gate allows."""


class Charges:
    """Keeps the first finding of each line, which is its innermost expression."""

    def __init__(self) -> None:
        self._findings: dict[tuple[str, int], Finding] = {}
        self._gaps: dict[NotChecked, None] = {}

    def accuse(self, place: Place, cause: str) -> None:
        self._findings.setdefault((place.file, place.line), finding(cause, place))

    def cannot_check(self, place: Place, reason: str) -> None:
        self._gaps[NotChecked(check=CHECK, reason=f"{place.file}:{place.line}: {reason}")] = None

    @contextmanager
    def following(self, place: Place) -> Iterator[None]:
        """Report the code at `place` as not checked if its data cannot be followed to the end."""
        try:
            yield
        except (TooInvolved, RecursionError):
            self.cannot_check(place, "this code is too involved to follow its data")

    def verdict(self) -> Verdict:
        findings = tuple(found for _, found in sorted(self._findings.items()))
        return Verdict(findings=findings, not_checked=tuple(self._gaps))
