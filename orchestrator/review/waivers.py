"""Waivers: a person's reason why a finding need not block. They are in `port.toml`, or in a comment at the line."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel

from kernelsrc.findings import Rule
from portio.errors import InputError, unknown_name
from portio.text import read_text

_COMMENT = re.compile(r"(?://|/\*|#)\s*port:\s*waive\s+([A-Za-z0-9_-]+)\s*[:：]?(.*?)(?:\*/\s*)?$", re.IGNORECASE)
_STRING = re.compile(r'"(?:\\.|[^"\\])*"' r"|'(?:\\.|[^'\\])*'")


class Waiver(BaseModel, frozen=True):
    """`covers` is a file, a folder or a pattern; no `lines` means all of them. `file` and `line` are its own place."""

    rule: Rule
    reason: str
    covers: Path
    lines: tuple[int, ...] = ()
    file: Path
    line: int

    def applies(self, rule: Rule, path: Path, line: int | None) -> bool:
        covers = Path(os.path.normpath(self.covers))
        inside = path.is_relative_to(covers) or path.match(str(covers))
        return rule == self.rule and inside and (not self.lines or line in self.lines)


def read_rule(name: str, reason: str, file: Path, line: int) -> Rule:
    spelled = name.strip().upper().replace("-", "_")
    if spelled not in Rule.__members__:
        raise InputError(unknown_name("rule", name, Rule.__members__), file, line)
    if not re.search(r"\w", reason):
        raise InputError(f"the waiver of {spelled} has no reason. Say why the finding is harmless", file, line)
    return Rule[spelled]


def comment_waivers(files: Iterable[Path]) -> list[Waiver]:
    """A comment after code waives its own line, and one that stands alone waives the next."""
    waivers = []
    for path in files:
        try:
            text = read_text(path)
        except InputError:
            continue
        for number, row in enumerate(text.split("\n") if "waive" in text.lower() else (), 1):
            found = _COMMENT.search(row)
            before = row[: found.start()] if found else ""
            if found and not re.search("[\"']", _STRING.sub("", before)):
                rule, lines = read_rule(found[1], found[2], path, number), (number if before.strip() else number + 1,)
                reason = found[2].strip(" -\t")
                waivers.append(Waiver(rule=rule, reason=reason, covers=path, lines=lines, file=path, line=number))
    return waivers
