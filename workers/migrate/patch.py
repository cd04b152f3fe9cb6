"""A diff that `git apply` takes, whatever a file's encoding and line ends."""

import base64
import difflib
import hashlib
import os
import re
import zlib
from collections.abc import Iterator

_NO_NEWLINE = b"\n\\ No newline at end of file\n"
_LINE = re.compile(rb"[^\n]*\n|[^\n]+")
_BYTES_IN_A_LINE = 52


def _path(side: str, name: str) -> bytes:
    """Git reads a name with unusual bytes only in quotes."""
    spelled = os.fsencode(f"{side}/{name}")
    escaped = re.sub(rb'[^!-~]|["\\]', lambda match: b"\\%03o" % match[0][0], spelled)
    return spelled if escaped == spelled else b'"%s"' % escaped


def _hunks(old: bytes, new: bytes) -> Iterator[bytes]:
    lines = difflib.diff_bytes(difflib.unified_diff, _LINE.findall(old), _LINE.findall(new))
    for line in list(lines)[2:]:
        yield line if line.endswith(b"\n") else line + _NO_NEWLINE


def _blob(content: bytes | None) -> bytes:
    named = b"blob %d\0%s" % (len(content or b""), content or b"")
    return b"0" * 40 if content is None else hashlib.sha1(named, usedforsecurity=False).hexdigest().encode()


def _literal(content: bytes) -> Iterator[bytes]:
    """Git's form for a whole binary file: each line has a letter for its length, and then base 85."""
    packed = zlib.compress(content)
    yield b"literal %d\n" % len(content)
    for start in range(0, len(packed), _BYTES_IN_A_LINE):
        part = packed[start : start + _BYTES_IN_A_LINE]
        letter = ord("A") + len(part) - 1 if len(part) <= 26 else ord("a") + len(part) - 27
        yield bytes([letter]) + base64.b85encode(part, pad=True) + b"\n"
    yield b"\n"


def diff(name: str, old: bytes | None, new: bytes) -> bytes:
    """`old` is None for a new file. Git takes UTF-16 for binary."""
    parts = [b"diff --git %s %s\n" % (_path("a", name), _path("b", name)), b"new file mode 100644\n" * (old is None)]
    if b"\0" in new:
        parts += [b"index %s..%s\nGIT binary patch\n" % (_blob(old), _blob(new)), *_literal(new), *_literal(old or b"")]
    elif new or old:
        parts += [b"--- %s\n+++ %s\n" % (b"/dev/null" if old is None else _path("a", name), _path("b", name))]
        parts += _hunks(old or b"", new)
    return b"".join(parts)
