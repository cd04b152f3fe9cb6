"""Fingerprints of C++ that survive renaming, reformatting, reordering and added statements.

A statement's shape is its operators and API calls, with each other name replaced by its order of appearance. Its
fingerprint is that shape together with the shapes of the statements that last wrote its operands. So it describes a
piece of the data flow, which neither a name nor an unrelated statement in between can change.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache

from kb.catalogue import api_names
from kernelsrc.syntax import COMMENT, STRING


class Role(Enum):
    BOILERPLATE = auto()  # queues, copies, flags and plain assignments, which all kernels have
    SCALAR = auto()
    COMPUTE = auto()  # a call to the vector unit or the cube


@dataclass(frozen=True, slots=True)
class Statement:
    fingerprint: int
    line: int
    role: Role


@dataclass(eq=False)
class Body:
    """A function or a macro. `for_a5` is set if it uses what only A5 has."""

    line: int
    is_macro: bool = False
    for_a5: bool = False
    statements: list[Statement] = field(default_factory=list)


_NOT_CODE = re.compile(rf"{COMMENT}|{STRING}|(?<!\w)\'(?:\\.|[^\'\\\n])\'", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(define[ \t]+\w+(?:\([^)]*\))?)?((?:\\\n|[^\n])*)", re.MULTILINE)
_PIECE = re.compile(r"(\s*)([^;{}]*)([;{}]|\Z)")
_LOOP = re.compile(r"\b(for\s*\([^;{}]*);([^;{}]*);")
_HEAD = re.compile(r"\)[\s\w]*(?:->[^()]*)?\Z")
_ONLY_A5 = re.compile(r"\b(?:RegTensor|MaskReg|MicroAPI|__VEC_SCOPE__|__sim[dt]_(?:vf|callee)__|Simt|asc_vf_call)\b")
_CONDITION = re.compile(r"(?:else\s+)?(?:if|for|while)\b[\s\w]*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)\s*")
_NOISE = re.compile(r"this\s*->|\w+\s*::|\+\+|--|<[\w\s:,*]*(?:<[\w\s:,*]*>[\w\s:,*]*)*>|\*\s*(?=\))")
_TOKEN = re.compile(r"[A-Za-z_]\w*|\d[\w.']*|->|[-+*/%&|^<>=!]=|&&|\|\||<<|>>|[-+*/%&|^<>=!~?\[,.]")
_DECLARES = re.compile(r"(?!(?:return|else|case|if|for|while|do)\b)(?:[A-Za-z_]\w*[\s*&]+)+(?=[A-Za-z_]\w*\s*(.?))")
_IGNORED = re.compile(
    r"__\w+__|\w+_cast|u?int\d+_t|b?float\w*|half|size_t|int|long|short|char|bool|unsigned|auto|const|constexpr|static"
    r"|volatile|template|typename|void|else|likely|unlikely"
)
_KEYWORDS = frozenset(["if", "for", "while", "return", "sizeof", "switch", "case", "break", "continue"])
_ARITHMETIC = frozenset(["+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^", "?", "+=", "-=", "*=", "/=", "|=", "&="])
_PLUMBING = re.compile(
    r"(Init|Set|Get|Wait|Alloc|Free|Fetch|Release|Reset|Reinterpret|CrossCore|DataCopy|Load|Store|Fixpipe)\w*"
    r"|\w*(Params\w*|Tensor|Que|Barrier|MemBar)|SyncAll|(Create|Update)Mask|asc_(sync|copy|load|store|get|set|init)\w*"
    r"|asc_(create|update)_mask\w*"
)
_SCALAR_CALLS = re.compile(r"\w*(Ceil|Align)\w*|[GS]etValue")
_MEMBER_CALLS = ("TPipe::", "TQue", "TBuf::", "LocalTensor::", "GlobalTensor::")


@cache
def _api_roles() -> dict[str, Role]:
    """The toolkit's names, which a copy cannot change."""
    roles = {}
    for name in api_names():
        scope, _, last = name.rpartition("::")
        if (scope in ("", "Reg", "Simt") or name.startswith(_MEMBER_CALLS)) and re.match(r"[A-Z][a-z]|asc_", last):
            plain = Role.BOILERPLATE if _PLUMBING.fullmatch(last) or name.startswith(_MEMBER_CALLS) else Role.COMPUTE
            roles[last] = Role.SCALAR if _SCALAR_CALLS.fullmatch(last) else plain
    return {name: role for name, role in roles.items() if name not in ("Init", "Process")}


def without_comments(source: str) -> str:
    """Strings go too. Every line stays where it was."""
    return _NOT_CODE.sub(lambda match: " " + "\\\n" * match[0].count("\n"), source)


def bodies(source: str) -> list[Body]:
    code = without_comments(source)
    found = list(_functions(_DIRECTIVE.sub(lambda match: "\n" * match[0].count("\n"), code), 1))
    line, position = 1, 0
    for match in _DIRECTIVE.finditer(code):
        if match[1] and ";" in match[2]:
            line, position = line + code.count("\n", position, match.start(2)), match.start(2)
            for body in _functions(f"(){{{match[2]};}}", line):
                body.is_macro = True
                found.append(body)
    return [body for body in found if body.statements]


def _functions(code: str, line: int) -> Iterator[Body]:
    body, depth = None, 0
    writers: dict[str, int] = {}
    for space, piece, end in _PIECE.findall(_LOOP.sub(r"\1,\2,", code.replace("\\\n", " \n"))):
        line += space.count("\n")
        if body is None and end == "{" and _HEAD.search(piece[-200:]):
            body, writers = Body(line), {}
        elif body is not None and piece:
            # Braces around a single statement are a matter of format.
            condition = _CONDITION.match(piece)
            cut = condition.end() if condition else 0
            _add(body, piece[:cut], line, writers)
            _add(body, piece[cut:], line + piece.count("\n", 0, cut), writers)
        if body is not None:
            body.for_a5 = body.for_a5 or bool(_ONLY_A5.search(piece))
            depth += (end == "{") - (end == "}")
            if depth == 0:
                yield body
                body = None
        line += piece.count("\n")
    if body is not None:
        yield body


def _add(body: Body, statement: str, line: int, writers: dict[str, int]) -> None:
    if not (shaped := _shape(statement)):
        return
    shape, names, written, role = shaped
    fingerprint = hash((shape, *[writers.get(name, 0) for name in names]))
    if written:
        writers[written] = shape
    if role is not Role.BOILERPLATE:
        body.statements.append(Statement(fingerprint, line, role))


def _shape(statement: str) -> tuple[int, list[str], str | None, Role] | None:
    """The shape, the names in it, the one that it writes, and its role. None for a bare declaration."""
    statement = _NOISE.sub(" ", statement).strip()
    if declared := _DECLARES.match(statement):
        if declared[1] not in ("=", "("):
            return None
        statement = statement[declared.end() :]
    roles, order, parts = _api_roles(), dict[str, int](), list[int | str]()
    calls, written, before = set(), None, ""
    for token in _TOKEN.findall(statement):
        if token in roles:
            calls.add(roles[token])
            parts.append(token)
        elif token in _KEYWORDS or not (token[0].isalnum() or token[0] == "_"):
            parts.append("." if token == "->" else token)
            if token == "=" or (token[-1] == "=" and token in _ARITHMETIC):
                written = written or before
        elif token[0].isdigit():
            # A constant may have been given a name, or lost one.
            parts.append(order.setdefault(f"{len(parts)}", len(order)))
        elif not _is_ignored(token):
            parts.append(order.setdefault(token, len(order)))
            before = token if "[" not in parts else before
    if not parts:
        return None
    names = list(order)
    if Role.COMPUTE in calls:
        role = Role.COMPUTE
    elif Role.BOILERPLATE in calls or _ARITHMETIC.isdisjoint(parts):
        role = Role.BOILERPLATE
    else:
        role = Role.SCALAR
    return hash(tuple(parts)), names, written or (names[0] if calls and names else None), role


@cache
def _is_ignored(word: str) -> bool:
    return bool(_IGNORED.fullmatch(word))
