"""What the gate has found so far."""

from collections.abc import Iterator
from contextlib import contextmanager

from kernelsrc.directives import Unreadable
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
    """Keeps the first finding of each line, which is its innermost expression. An error displaces a warning."""

    def __init__(self) -> None:
        self._errors: dict[tuple[str, int], Finding] = {}
        self._warnings: dict[tuple[str, int], Finding] = {}
        self._gaps: dict[NotChecked, None] = {}

    def accuse(self, place: Place, cause: str) -> None:
        if (place.file, place.line) not in self._errors:
            self._errors[place.file, place.line] = finding(cause, place)

    def warn(self, place: Place, cause: str) -> None:
        message = f"{cause}. The kernel still computes the result, but it could do this step too."
        warning = finding(cause, place).model_copy(update={"severity": "warning", "message": message})
        self._warnings.setdefault((place.file, place.line), warning)

    def cannot_check(self, place: Place, reason: str) -> None:
        self._gaps[NotChecked(check=CHECK, reason=f"{place.file}:{place.line}: {reason}")] = None

    def cannot_read(self, failure: Unreadable) -> None:
        """In the words of the other gates that read C++, so that a report says it once."""
        self._gaps[NotChecked(check="source", reason=str(failure))] = None

    def has_errors(self) -> bool:
        return bool(self._errors)

    def adopt(self, other: "Charges") -> None:
        self._errors = other._errors | self._errors
        self._warnings = other._warnings | self._warnings
        self._gaps |= other._gaps

    @contextmanager
    def following(self, place: Place) -> Iterator[None]:
        """Report the code at `place` as not checked if its data cannot be followed to the end."""
        try:
            yield
        except (TooInvolved, RecursionError):
            self.cannot_check(place, "this code is too involved to follow its data")

    def verdict(self) -> Verdict:
        findings = tuple(found for _, found in sorted((self._warnings | self._errors).items()))
        return Verdict(findings=findings, not_checked=tuple(self._gaps))
