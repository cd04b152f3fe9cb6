"""Source as ASCII bytes in which a plain search finds only code.

Comments and indentation are gone, and each byte inside a literal has its top bit set. A line end that does not end
a logical line, as after a backslash or inside a comment, is `SPLICE`.
"""

import re

SPLICE = b"\x01"

_RAISE = bytes(byte | 0x80 for byte in range(256))
_LOWER = bytes(byte & 0x7F for byte in range(256))
_WORD_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
_ONLY_WORDS = bytes(byte if byte in _WORD_BYTES else 0x20 for byte in range(256))
_CONTROL = bytes([*range(9), *range(14, 26), *range(28, 32)])
_WIDE = re.compile(r"[^\x00-\x7f]")
_NOT_CODE = re.compile(
    rb"//[^\n]*|/\*(?:.*?\*/|(?P<open>.*))"
    rb'|"(?<=R")(?P<fence>[^\s()\\"]{0,16})\((?:(?P<raw>.*?)\)(?P=fence)"|(?P<endless>.*))'
    rb'|"(?:[^"\\\n]++|\\.)*+(?:"|(?P<cut>))'
    # After a digit, an apostrophe separates thousands.
    rb"|'(?:(?<![0-9]')|(?<=u8'))(?:[^'\\\n]{1,4}|\\.[^'\n]{0,9})'",
    re.DOTALL,
)
_INDENT = re.compile(rb"\n[ \t]+")
_SPLICED = re.compile(rb"\x01[\x01\w]*")


class NotText(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


def shield(source: str) -> bytes:
    """Raises NotText."""
    data = source.encode(errors="replace").replace(b"\x01", b"\0").replace(b"\\\n", SPLICE)

    def replace(match: re.Match[bytes]) -> bytes:
        found = match[0]
        if found.startswith(b"//") and SPLICE not in found:
            return b" "
        if match["open"] is not None:
            raise NotText(count_lines(data[: match.start()]) + 1, "this comment is not closed")
        if match["endless"] is not None:
            raise NotText(count_lines(data[: match.start()]) + 1, "this raw string is not closed")
        if match["cut"] is not None:
            return _narrow(found)  # The parser refuses it, unless it is in a dead branch.
        splices = SPLICE * count_lines(found)
        if found[0] == 0x2F:
            return b" " + splices + b" " if splices else b" "
        if match["raw"] is not None:
            # The R stays, so the literal must stay raw.
            found = b'"(' + match["raw"].replace(b"\n", b"\\n").replace(b')"', b") ") + b')"'
        inside = found[1:-1].replace(SPLICE, b"").decode(errors="replace").encode("ascii", "backslashreplace")
        return found[:1] + inside.translate(_RAISE) + found[:1] + splices

    if data.isascii():
        code = _NOT_CODE.sub(replace, data)
    else:
        parts, at = [], 0
        for match in _NOT_CODE.finditer(data):
            parts += [_narrow(data[at : match.start()]), replace(match)]
            at = match.end()
        code = b"".join([*parts, _narrow(data[at:])])
    if b"\0" in data or len(code.translate(None, _CONTROL)) + code.count(SPLICE) != len(code):
        raise NotText(1, "this is binary data, and not source")
    return _INDENT.sub(b"\n", code.replace(b"\x1a", b" "))


def _narrow(code: bytes) -> bytes:
    """Names in other scripts stay names. Other signs become one that C++ does not have."""
    if code.isascii():
        return code

    def spell(match: re.Match[str]) -> str:
        sign = match[0]
        return " " if sign.isspace() or sign == "\ufeff" else f"_u{ord(sign):06x}" if sign.isalnum() else "@"

    return _WIDE.sub(spell, code.decode(errors="replace")).encode()


def unshield(code: bytes) -> bytes:
    return code.translate(_LOWER)


def quote(code: bytes) -> bytes:
    """The string literal that spells `code`."""
    spelled = unshield(b" ".join(code.split())).replace(b"\\", b"\\\\").replace(b'"', b'\\"')
    return b'"' + spelled.translate(_RAISE) + b'"'


def join_splices(code: bytes) -> bytes:
    """Put each line end back, after the word that it split."""
    return _SPLICED.sub(lambda match: match[0].replace(SPLICE, b"") + b"\n" * match[0].count(SPLICE), code)


def count_lines(code: bytes) -> int:
    return code.count(b"\n") + code.count(SPLICE)


def words(code: bytes) -> frozenset[bytes]:
    return frozenset(code.translate(_ONLY_WORDS).split())


def spaced(code: bytes) -> bytes:
    """`code` between two spaces, with a space for each byte that is no part of a word."""
    return b" " + code.translate(_ONLY_WORDS) + b" "


def offsets(word: bytes, spaced_code: bytes, start: int = 0, end: int | None = None) -> list[int]:
    """Where `word` stands whole, between two offsets of the code that `spaced` was given."""
    found, wanted = [], b" " + word + b" "
    stop = len(spaced_code) if end is None else end + 2
    while (start := spaced_code.find(wanted, start, stop)) >= 0:
        found.append(start)
        start += len(word) + 1
    return found
