"""A unit, cut into pieces that are parsed apart: each is parsed once for all units, and an error stays within it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from tree_sitter import Node

from kernelsrc.directives import Run, Unreadable
from kernelsrc.findings import Place
from kernelsrc.repairs import repair
from kernelsrc.shield import spaced, unshield, words
from kernelsrc.syntax import (
    DEVICE_QUALIFIERS,
    blank_dialect,
    declarators,
    first_error,
    meanings,
    name_of,
    parse_plain,
    text,
)

MAX_NESTING = 256
MAX_PIECE_BYTES = 4 << 20
# Recovery from errors is slow, so the parser is given nothing larger whose brackets do not even match.
_LARGEST_UNBALANCED = 100_000
_NOT_CPP = "this is not C++ that can be parsed"

CLASSES = ("struct_specifier", "class_specifier", "union_specifier")
_ENCLOSING = ("translation_unit", "declaration_list", "field_declaration_list", "linkage_specification", "ERROR")
_BRACE = re.compile(rb"[{}]")
# Whole blocks, as deep as most code goes, which saves counting their braces one by one.
_BLOCKS = re.compile(rb"(?:[^{}]++|\{" * 12 + rb"[^{}]*+" + rb"\})*+" * 12)
_BRACKET = re.compile(rb"[][(){}]")
_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in b"()[]{}")
_NAMESPACE = re.compile(rb'(?:\binline\s+)?\bnamespace\b\s*(?P<name>[\w:\s]*)$|\bextern\s*"[^"]*"\s*$')
_BEFORE_BODY = re.compile(rb"\)\s*(?:(?:const|noexcept|override)\s*)*$")
_SEMICOLON = re.compile(rb"\s*;")
_GOES_ON = re.compile(rb"\s*(?:[^\w\s}\[]|catch\b)")

# The file and the line at which each stretch of rows begins.
Origins = tuple[tuple[int, str, int], ...]


@dataclass(frozen=True, eq=False)
class Class:
    """`templates` are the parameter lists of the templates around it, outermost first."""

    piece: "Piece"
    node: Node
    path: tuple[str, ...]
    templates: tuple[Node, ...]
    outer: "Class | None"
    statements: list[Node] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Definition:
    """A function with its body. `templates` are its own parameter lists, and `inside` the class that holds its text."""

    piece: "Piece"
    node: Node
    path: tuple[str, ...]
    qualifiers: frozenset[str]
    exported: bool
    templates: tuple[Node, ...]
    inside: Class | None

    @property
    def name(self) -> str:
        return self.path[-1]

    @property
    def on_device(self) -> bool:
        return bool(self.qualifiers & DEVICE_QUALIFIERS) and "__host__" not in self.qualifiers

    @cached_property
    def is_constexpr(self) -> bool:
        declarator = self.node.child_by_field_name("declarator") or self.node
        return b"constexpr" in self.piece.code[self.node.start_byte : declarator.start_byte]

    @cached_property
    def words(self) -> frozenset[bytes]:
        return words(self.piece.code[self.node.start_byte : self.node.end_byte])


class Piece:
    """Whole declarations of one namespace. `code` is shielded, and its offsets are those of the nodes."""

    def __init__(self, code: bytes, scope: tuple[str, ...], hidden: bool, origins: Origins, first_row: int) -> None:
        self.code, self.scope, self._origins, self._first_row = code, scope, origins, first_row
        self.files = {file for _, file, _ in origins}
        self.definitions: list[Definition] = []
        self.classes: list[Class] = []
        self.statements: list[Node] = []
        self.failure: Unreadable | None = None
        if refusal := _refusal(code):
            self.failure = Unreadable(self.place_at(refusal[0]), refusal[1])
            return
        plain, self._qualifiers = blank_dialect(code, code)
        root = parse_plain(unshield(plain), first_row)
        if root.has_error and (repaired := repair(code, plain)) != code:
            self.code = repaired
            plain, self._qualifiers = blank_dialect(repaired, repaired)
            root = parse_plain(unshield(plain), first_row)
        if error := first_error(root):
            self.failure = Unreadable(self.place(error), _NOT_CPP)
        self._collect(root, scope, hidden, 0, (), None)

    @cached_property
    def words(self) -> frozenset[bytes]:
        return words(self.code)

    @cached_property
    def stated(self) -> frozenset[bytes]:
        """The words of `statements`."""
        return words(b" ".join(self.code[node.start_byte : node.end_byte] for node in self.statements))

    @cached_property
    def spaced(self) -> bytes:
        return spaced(self.code)

    @cached_property
    def members(self) -> list[tuple[str, list[str]]]:
        """Each class's name, and its data members in order."""

        def data(found: Class) -> Iterator[str]:
            for node in (node for node in found.statements if node.type == "field_declaration"):
                for chain in map(declarators, node.children_by_field_name("declarator")):
                    if all(part.type != "function_declarator" for part in chain):
                        yield text(chain[-1])

        return [(found.path[-1], list(data(found))) for found in self.classes]

    @cached_property
    def outside_functions(self) -> list[Node]:
        """The sound declarations that are neither functions nor members."""
        inner = (node for found in self.classes for node in found.statements if node.type != "field_declaration")
        return [node for node in (*self.statements, *inner) if not node.has_error]

    def place(self, node: Node) -> Place:
        return self._place(node.start_point[0] - self._first_row)

    def place_at(self, offset: int) -> Place:
        return self._place(self.code.count(b"\n", 0, offset))

    def offset_of(self, place: Place) -> int | None:
        """Where a line of the source begins, if it lies within this piece. It may be one that was left out."""
        rows = self.code.split(b"\n")
        ends = (*(row for row, _, _ in self._origins[1:]), len(rows))
        for (first, file, line), end in zip(self._origins, ends, strict=True):
            if file == place.file and first <= (row := first + place.line - line) < end:
                return sum(map(len, rows[:row])) + row
        return None

    @cached_property
    def lines(self) -> set[tuple[str, int]]:
        """The file and line of each row that holds code."""
        return {self._origin(row) for row, line in enumerate(self.code.split(b"\n")) if line.strip()}

    def _place(self, row: int) -> Place:
        file, line = self._origin(min(row, self.code.rstrip().count(b"\n")))
        return Place(file=file, line=line)

    def _origin(self, row: int) -> tuple[str, int]:
        first, file, line = self._origins[bisect_right(self._origins, row, key=lambda origin: origin[0]) - 1]
        return file, line + row - first

    def _collect(
        self, node: Node, scope: tuple[str, ...], hidden: bool, start: int, lists: tuple[Node, ...], outer: Class | None
    ) -> None:
        """`start` is where the previous declaration ended: blanked qualifiers lie between there and the node."""
        kind = node.type
        if kind in _ENCLOSING:
            for child in node.named_children:
                self._collect(child, scope, hidden, start, (), outer)
                start = start if child.type == "string_literal" else child.end_byte
        elif kind == "function_definition":
            if body := node.child_by_field_name("body"):
                self._define(node, scope, hidden, range(start, body.start_byte), lists, outer)
        elif kind in ("template_declaration", "friend_declaration"):
            inner = node.named_children[-1]
            own = (parameters,) if (parameters := node.child_by_field_name("parameters")) else ()
            self._collect(inner, scope, True, start, (*lists, *own), outer)
        elif kind == "namespace_definition" and (body := node.child_by_field_name("body")):
            name = name_of(node.child_by_field_name("name"))
            inner_scope = (*scope, *name.split("::")) if name else scope
            self._collect(body, inner_scope, hidden or not name, body.start_byte, (), None)
        elif kind in CLASSES and (body := node.child_by_field_name("body")):
            path = (*scope, name_of(node.child_by_field_name("name")).rpartition("::")[2])
            self.classes.append(found := Class(self, node, path, lists, outer))
            self._collect(body, path, True, body.start_byte, (), found)
        else:
            declared = node.child_by_field_name("type")
            if declared and declared.type in CLASSES and declared.child_by_field_name("body"):
                self._collect(declared, scope, hidden, start, lists, outer)
            (outer.statements if outer else self.statements).append(node)

    def _define(
        self,
        node: Node,
        scope: tuple[str, ...],
        hidden: bool,
        head: range,
        lists: tuple[Node, ...],
        outer: Class | None,
    ) -> None:
        first, last = (bisect_left(self._qualifiers, (offset, "")) for offset in (head.start, head.stop))
        qualifiers = frozenset(each for _, word in self._qualifiers[first:last] for each in meanings(word))
        chain = declarators(declarator := node.child_by_field_name("declarator"))
        if declarator is None:
            return
        before = words(self.code[node.start_byte : declarator.start_byte])
        local = hidden or not before.isdisjoint((b"static", b"inline", b"constexpr"))
        at_load = any(word.startswith("__attribute__") and "structor" in word for word in qualifiers)
        path = (*scope, *name_of(chain[-1]).split("::"))
        self.definitions.append(Definition(self, node, path, qualifiers, at_load or not local, lists, outer))


def _refusal(code: bytes) -> tuple[int, str] | None:
    """Where and why code is not worth parsing."""
    if len(code) > MAX_PIECE_BYTES:
        return 0, f"this declaration is larger than the limit of {MAX_PIECE_BYTES >> 20} MiB"
    if too_deep := _too_deep(code):
        return too_deep, f"brackets are nested more than {MAX_NESTING} deep"
    pairs = (b"()", b"{}") if len(code) > _LARGEST_UNBALANCED else ()
    return (0, _NOT_CPP) if any(code.count(left) != code.count(right) for left, right in pairs) else None


def _too_deep(code: bytes) -> int:
    """The offset at which brackets are nested beyond the limit, or 0."""
    brackets, allowed = code.translate(None, _NOT_BRACKETS), MAX_NESTING
    while allowed > 0:
        if len(brackets) <= allowed:
            return 0
        # This takes off three levels at most, and is much faster than counting.
        brackets, allowed = brackets.replace(b"()", b"").replace(b"[]", b"").replace(b"{}", b""), allowed - 3
    depth = 0
    for match in _BRACKET.finditer(code):
        depth += 1 if match[0] in b"([{" else -1
        if depth > MAX_NESTING:
            return match.start()
    return 0


class Pieces:
    """The pieces of many units. `size` is how many bytes they hold."""

    def __init__(self) -> None:
        self._of_runs: dict[tuple[Run, ...], list[Piece]] = {}
        self._known: dict[tuple[bytes, tuple[str, ...], bool, Origins], Piece] = {}
        self._in_order: list[Piece] = []
        self._first_rows = [1]
        self.size = 0

    def cut(self, runs: Sequence[Run]) -> list[Piece]:
        found = []
        for group in _groups(runs):
            if group not in self._of_runs:
                self._of_runs[group] = self._cut_group(group)
            found += self._of_runs[group]
        return found

    def holding(self, node: Node) -> Piece:
        return self._in_order[bisect_right(self._first_rows, node.start_point[0]) - 1]

    def _cut_group(self, group: Sequence[Run]) -> list[Piece]:
        code, origins = _join(group)
        rows = [row for row, _, _ in origins]
        found = []
        row = at = 0
        for start, end, scope, hidden in _declarations(code):
            row += code.count(b"\n", at, start) - code.count(b"\n", start, at)
            at, part = start, code[start:end]
            height = part.count(b"\n") + 1
            (first, file, line), *later = origins[bisect_right(rows, row) - 1 : bisect_left(rows, row + height)]
            own = ((0, file, line + row - first), *((begin - row, file, line) for begin, file, line in later))
            if (key := (part, scope, hidden, own)) not in self._known:
                self._known[key] = Piece(*key, self._first_rows[-1])
                self.size += len(part)
                self._in_order.append(self._known[key])
                self._first_rows.append(self._first_rows[-1] + height + 1)
            found.append(self._known[key])
        return found


def _groups(runs: Sequence[Run]) -> Iterator[tuple[Run, ...]]:
    """Cut between files, unless an include stands inside a declaration."""
    start = depth = 0
    for index, run in enumerate(runs):
        between = depth <= 0 and index > start and run.file != runs[index - 1].file
        if between and (depth or runs[index - 1].code.rstrip()[-1:] in (b";", b"}", b")", b"")):
            yield tuple(runs[start:index])
            start, depth = index, 0
        depth += run.opened
    if start < len(runs):
        yield tuple(runs[start:])


def _join(runs: Sequence[Run]) -> tuple[bytes, list[tuple[int, str, int]]]:
    """Lines that were left out stay as empty ones, so that a declaration's text says where its lines are."""
    parts: list[bytes] = []
    origins: list[tuple[int, str, int]] = []
    row, file, line = 0, "", 0
    for run in runs:
        if run.file == file and run.line >= line:
            parts.append(b"\n" * (run.line - line))
            row += run.line - line
        else:
            origins.append((row, run.file, run.line))
        parts.append(run.code)
        height = run.code.count(b"\n")
        row, file, line = row + height, run.file, run.line + height
    return b"".join(parts), origins


def _declarations(code: bytes) -> Iterator[tuple[int, int, tuple[str, ...], bool]]:
    """Spans of whole declarations, each with its namespace and whether that is unnamed. In doubt, there is no cut."""
    spaces: list[tuple[int, list[str] | None]] = []
    start = depth = opened = 0

    def span(end: int) -> Iterator[tuple[int, int, tuple[str, ...], bool]]:
        if inside := code[start:end].lstrip(b" \t\n;"):
            scope = tuple(name for _, names in spaces for name in names or ())
            yield end - len(inside), end, scope, any(names == [] for _, names in spaces)

    resume = 0
    while match := _BRACE.search(code, resume):
        at, resume = match.span()
        if code[at] == 0x7B:
            if depth:
                depth += 1
                continue
            head = max(code.rfind(b";", start, at), code.rfind(b"}", start, at), at - 400, start)
            named = code.find(b"namespace", head, at) >= 0 or code.find(b"extern", head, at) >= 0
            if named and (space := _NAMESPACE.search(code, head, at)):
                yield from span(space.start())
                names = (
                    None if space["name"] is None else [word.decode() for word in re.findall(rb"\w+", space["name"])]
                )
                spaces.append((space.start(), names))
                start = at + 1
            else:
                depth, opened = 1, at
                if inside := _BLOCKS.match(code, resume):
                    resume = inside.end()
        elif depth > 1:
            depth -= 1
        elif depth:
            depth, end = 0, at + 1
            if semicolon := _SEMICOLON.match(code, end):
                end = semicolon.end()
            elif _GOES_ON.match(code, end) or not _BEFORE_BODY.search(code[max(start, opened - 200) : opened]):
                continue
            if code.count(b"(", start, end) == code.count(b")", start, end) or not semicolon:
                yield from span(end)
                start = end
        elif spaces:
            yield from span(at)
            spaces.pop()
            start = at + 1
    yield from span(len(code))
    if spaces and not depth:
        # A namespace that is never closed is left for the parser to refuse.
        yield spaces[-1][0], code.index(b"{", spaces[-1][0]) + 1, (), False
