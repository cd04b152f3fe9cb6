"""Build files that name their chips. With no new option, each still builds what it did."""

import re
from collections.abc import Iterator

from workers.migrate.rewrite import Answer, Edit, Operator, Rewrite
from workers.migrate.text import Text

_UNITS = re.compile(
    rb'"ASCEND_COMPUTE_UNIT"\s*:\s*(?:\{[^{}]*?"value"\s*:\s*)?"(?P<listed>[^"]*)"'
    rb'|^[ \t]*set\s*\(\s*ASCEND_COMPUTE_UNIT\s+(?P<set>"[^"]*"|\w+(?:[ ;]+ascend\w+)*)',
    re.IGNORECASE | re.MULTILINE,
)
_FIXED = re.compile(
    rb'^[ \t]*set\s*\(\s*(?:CMAKE_ASC_ARCHITECTURES|NPU_ARCH|SOC_VERSION)\s+"?(?:dav-2201|Ascend910\w+)"?(?=\s*\))',
    re.IGNORECASE | re.MULTILINE,
)
_FLAG = re.compile(rb"^[^#\r\n]*?--npu-arch=(dav-2201)", re.MULTILINE)
_COMMAND = re.compile(rb"^\w+[ \t]*\(", re.MULTILINE)
_PROJECT = re.compile(rb"^project[ \t]*\(", re.MULTILINE | re.IGNORECASE)
_CHOICE = 'set(NPU_ARCH "dav-2201" CACHE STRING "dav-2201 for A2 and A3, or dav-3510 for A5")\n'


def _units(script: Text) -> Iterator[Edit]:
    for match in _UNITS.finditer(script.data):
        part = "listed" if match["listed"] is not None else "set"
        if re.search(rb"910(b|_93)", match[part], re.IGNORECASE) and not re.search(rb"950|910_95", match[part]):
            end = match.end(part) - match[part].endswith(b'"')
            yield Edit(script, end, end, ";ascend950")


def _flags(script: Text) -> Iterator[Edit]:
    if b"dav-3510" in script.data or not (flags := list(_FLAG.finditer(script.data))):
        return
    yield from (Edit(script, *flag.span(1), "${NPU_ARCH}") for flag in flags)
    if not re.search(rb"set\s*\(\s*NPU_ARCH\b", script.data):
        first = _PROJECT.search(script.data, 0, flags[0].start()) or _COMMAND.search(script.data)
        start = first.start() if first else 0
        yield Edit(script, start, start, _CHOICE)


def _find(operator: Operator) -> Iterator[Answer]:
    for script in filter(operator.owns, operator.scripts):
        yield from _units(script)
        if not script.name.endswith(".json"):
            for match in _FIXED.finditer(script.data):
                yield Edit(script, match.end(), match.end(), ' CACHE STRING "The chip to build for"')
            yield from _flags(script)


REWRITE = Rewrite("build files", "lets the build choose A5", "building-with-cann", _find)
