"""Refuses source whose brackets do not pair, or nest too deeply, before a pass relies on them."""

import re

from workers.translate.file import blanked
from workers.translate.program import Program
from workers.translate.step import Remark

MOST_NESTING = 120
_OPENERS = {")": "(", "]": "[", "}": "{"}


def misshapen(program: Program) -> Remark | None:
    for file in (file for name, file in program.files.items() if name in program.branches.dead):
        code = blanked(program.live(file), [(each.start, each.end) for each in file.directives])
        opened: list[re.Match[str]] = []
        for found in re.finditer(r"[()\[\]{}]", code):
            if found[0] not in _OPENERS:
                opened.append(found)
            elif not opened or opened.pop()[0] != _OPENERS[found[0]]:
                return Remark(file, found.start(), f"this `{found[0]}` closes no `{_OPENERS[found[0]]}`", stops=True)
            if len(opened) > MOST_NESTING:
                return Remark(file, found.start(), f"brackets nest deeper than the limit of {MOST_NESTING}", stops=True)
        if opened:
            return Remark(file, opened[-1].start(), f"this `{opened[-1][0]}` is not closed", stops=True)
    return None
