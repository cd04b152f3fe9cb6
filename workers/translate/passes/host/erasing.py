"""Deletes code with its lines and its comments."""

import re
from collections.abc import Iterable, Iterator

from kernelsrc.syntax import COMMENT
from workers.translate.file import File, Span
from workers.translate.step import Edit

_COMMENT = re.compile(COMMENT, re.DOTALL)
_RULE = re.compile(r"//\s*[-=*/]{8,}")


def _comments_above(file: File, start: int) -> int:
    """Where the comments begin that touch a line. A section's heading and a file's opening comment are not its own."""
    first = start
    for comment in reversed(list(_COMMENT.finditer(file.text, len(file.code[:start].rstrip()), start))):
        line = file.line_start(comment.start())
        if file.text.count("\n", comment.end(), first) > 1 or file.text[line : comment.start()].strip() or not line:
            break
        if _RULE.match(comment[0]):
            return min(file.line_end(first) + 1, start)
        first = line
    return first


def _whole_lines(file: File, start: int, end: int) -> Span:
    first, last = file.line_start(start), file.line_end(end)
    after = file.text[end:last]
    if file.text[first:start].strip() or file.code[end:last].strip() or after.count("/*") > after.count("*/"):
        return start, end + len(after) - len(after.lstrip(" "))
    return first, min(last + 1, len(file.text))


def _joined(file: File, spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and not file.text[joined[-1][1] : start].strip():
            start, before = joined.pop()
            end = max(end, before)
        joined.append((start, end))
    return joined


def _kept_directives(file: File, start: int, end: int, own: set[int]) -> str:
    """Later code may need a macro that is defined inside, and an `#if` that is open at either end."""
    inside = [each for each in file.directives if start <= each.start < end and each.start not in own]
    depths = [0]
    for each in inside:
        depths.append(depths[-1] + each.word.startswith("if") - (each.word == "endif"))
    is_open = (
        min(depths) < 0 or depths[-1] or any(e.word[:2] == "el" and not d for e, d in zip(inside, depths, strict=False))
    )
    defined = [
        file.code[each.rest : each.end].replace("(", " ").split()[:1] for each in inside if each.word == "define"
    ]
    if not is_open and not any(re.search(rf"\b{re.escape(name[0])}\b", file.code[end:]) for name in defined if name):
        return ""
    return "".join(file.text[each.start : each.end] + "\n" for each in inside if each.word != "pragma")


def erasures(file: File, spans: list[Span]) -> Iterator[Edit]:
    """A comment above goes too, unless it may also speak of statements that follow."""
    lines = _joined(file, (_whole_lines(file, *span) for span in spans))
    own = {each.start for each in file.directives if any(start == each.start for start, _ in spans)}
    wide = []
    for start, end in lines:
        is_last = file.code[end : file.line_end(end)].strip() in ("", "}") or not file.indent(start)
        ends_paragraph = is_last or "\n\n" in file.text[start:end]
        wide.append(
            (_comments_above(file, start) if ends_paragraph and start == file.line_start(start) else start, end)
        )
    for start, end in _joined(file, wide):
        kept = _kept_directives(file, start, end, own)
        has_gap = file.text[:start].endswith(("\n\n", "{\n"))
        if not kept and has_gap and (gap := re.compile(r"(?:[ \t]*\n)+").match(file.text, end)):
            end = gap.end()
        if not kept and file.text[:start].endswith("\n\n") and file.text[end : file.line_end(end)].strip() in ("}", ""):
            start -= 1
        yield Edit(file, start, end, "\n" * bool(kept and file.text[start - 1 : start] not in "\n") + kept)
