"""What a project's includes, constants and registration say about the chip that it was written for."""

import re
from collections.abc import Collection, Sequence

from gates.target.report import Report
from kb.platform import find_platform
from kernelsrc.shield import unshield
from kernelsrc.unit import Unit

_INTERNAL = re.compile(r"(^|/)(impl|dav_\w+)/|^kernel_\w+_impl\.h$")
_CAPACITY = re.compile(rb"\b(\w*(?:UB|[uU]b)\w*)\s*=\s*(\d+)[uUlL]*(?:\s*\*\s*(\d+))?[uUlL]*\s*;")
_CONFIG = re.compile(rb'\.\s*AddConfig\s*\(\s*("[^"]*"|[^")])')
_A5 = re.compile(rb'"ascend(950|910_95)', re.IGNORECASE)


def judge_device(unit: Unit, said: Collection[bytes], report: Report) -> None:
    """`said` are the words of the functions that kernels may reach."""
    for place, name in unit.unresolved:
        if _INTERNAL.search(name) and (name.startswith(("impl/", "dav_", "kernel_")) or "/dav_" in name):
            message = f"{name} is internal to the toolkit, and has no guarantee between chips. Use the public headers."
            report.warn(place, "internals", message)
    a3_size = find_platform("a3").memories["ub"].size
    for piece in (piece for piece in unit.pieces if b"192" in piece.words or b"%d" % a3_size in piece.words):
        for match in _CAPACITY.finditer(piece.code):
            if int(match[2]) * int(match[3] or 1) == a3_size and match[1] in said:
                message = f"{match[1].decode()} is the size of A3's UB, and A5's is larger. Ask the platform for it."
                report.warn(piece.place_at(match.start()), "capacity", message)


def judge_registration(units: Sequence[Unit], report: Report) -> None:
    files = {
        unit.file: [piece for other in units if other.file == unit.file for piece in other.pieces] for unit in units
    }
    for pieces in files.values():
        calls = [
            (piece, call) for piece in pieces if b"AddConfig" in piece.words for call in _CONFIG.finditer(piece.code)
        ]
        if calls and all(call[1].startswith(b'"') and not _A5.match(unshield(call[1])) for _, call in calls):
            piece, call = calls[0]
            message = (
                'This operator is not registered for A5. Add AddConfig("ascend950"), and add it to ASCEND_COMPUTE_UNIT.'
            )
            report.warn(piece.place_at(call.start()), "registration", message)
