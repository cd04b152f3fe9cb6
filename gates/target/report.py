"""What the gate has found so far."""

from dataclasses import dataclass

from kernelsrc.device.sites import Site
from kernelsrc.device.uses import Use
from kernelsrc.findings import Finding, Place, Rule
from kernelsrc.pieces import Definition

CARD = "target-differences"
# What needs a redesign has a card of its own, by the words of its message.
_REDESIGNS = {
    "from L1 to global": "l1-to-gm",
    "no int4": "int4-matmul",
    "4:2 sparse": "sparse-matmul",
    "Hccl::": "hccl-calls",
}


@dataclass(frozen=True)
class Fault:
    place: Place
    message: str
    related: tuple[Place, ...]


class Report:
    """An error is kept for each line. A warning is kept once for each item and file, at its first line.

    A first look sees each function with unknown arguments. It leaves in `suspected` the faults that stand if their
    place can run, and in `undecided` the places that can be judged only with their arguments.
    """

    def __init__(self) -> None:
        self._errors: dict[tuple[str, int, str], Finding] = {}
        self._warnings: dict[tuple[str, str], Finding] = {}
        self.first_look = True
        self.suspected: dict[Site, list[Fault]] = {}
        self.undecided: set[Site] = set()
        self.warnings_given = self.remarks = 0
        self._blocked: set[tuple[Definition, int]] = set()

    def fault(self, use: Use, message: str, related: tuple[Place, ...] = ()) -> None:
        self.remarks += 1
        fault = Fault(use.place, message, related)
        if not self.first_look:
            self.confirm(use, fault)
        elif use.running and use.is_toolkits:
            self.suspected.setdefault(use.site, []).append(fault)

    def confirm(self, use: Use, fault: Fault) -> None:
        """An error, unless the source leaves it open whether `use` is ever reached."""
        if use.running and use.running.doubt:
            self.warn(fault.place, fault.message, f"If {use.running.doubt}: {fault.message}")
        else:
            self.error(fault.place, fault.message, fault.related)
            self._blocked.add((use.site.definition, use.site.offset))

    def blocks(self, site: Site) -> bool:
        return (site.definition, site.offset) in self._blocked

    def defer(self, use: Use) -> None:
        self.remarks += 1
        if self.first_look and use.running:
            self.undecided.add(use.site)

    def caution(self, use: Use, item: str, message: str) -> None:
        self.remarks += 1
        if use.running and use.is_toolkits:
            self.warnings_given += 1
            self.warn(use.place, item, message)

    def error(self, place: Place, message: str, related: tuple[Place, ...] = ()) -> None:
        finding = Finding(
            rule=Rule.UNSUPPORTED_ON_TARGET,
            file=place.file,
            line=place.line,
            message=message,
            related=related,
            card=next((card for words, card in _REDESIGNS.items() if words in message), CARD),
        )
        self._errors.setdefault((place.file, place.line, message), finding)

    def warn(self, place: Place, item: str, message: str) -> None:
        known = self._warnings.get((place.file, item))
        if known is None or place.line < (known.line or 0):
            self._warnings[place.file, item] = Finding(
                rule=Rule.UNSUPPORTED_ON_TARGET,
                severity="warning",
                file=place.file,
                line=place.line,
                message=message,
                card=CARD,
            )

    def findings(self) -> tuple[Finding, ...]:
        blocked = {(file, line) for file, line, _ in self._errors}
        warnings = (each for each in self._warnings.values() if (each.file, each.line) not in blocked)
        return tuple(sorted((*self._errors.values(), *warnings), key=lambda each: (each.file, each.line, each.message)))
