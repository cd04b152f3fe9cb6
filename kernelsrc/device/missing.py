"""Whether a unit's kernels run code of a header that is not at hand."""

import re
from collections.abc import Sequence

from tree_sitter import Node

from kernelsrc.device.toolkit import plain_names
from kernelsrc.findings import Place
from kernelsrc.includes import is_supplied
from kernelsrc.pieces import Definition, Piece
from kernelsrc.shield import offsets, words
from kernelsrc.unit import Unit

# A name that is called, that has members or template arguments, or that is the type of a variable.
_USED = re.compile(rb"(?<![\w.>:])(?:(\w+)::)?([A-Za-z_]\w*)(?=\s*(?:\(|::|<[\w\s:,<>]*>)|[ \t]+[A-Za-z_]\w*\s*[;({])")
_DECLARES = re.compile(rb"(?:\b(?!return\b|else\b|do\b|case\b|new\b|const\b)\w+\s+|[\w>]\s*[&*]+\s*|>\s+)$")
_IN_A_LIST = re.compile(rb"[\w:<>,*&\s]+[\s*&]\w+\s*(?:[(=].*)?,[\s*&]*", re.DOTALL)
_LANGUAGE = re.compile(
    rb"if|else|for|while|do|switch|case|return|sizeof|decltype|alignas|constexpr|const|static|inline|auto|void|bool|char"
    rb"|int|long|short|unsigned|signed|float|double|template|typename|using|namespace|struct|class|operator|volatile|public|private|protected|enum|typedef|extern|friend|explicit"
    rb"|union|noexcept|new|delete|goto|virtual"
    rb"|\w+_cast|static_assert|assert|printf|PRINTF|ASSERT|(un)?likely|min|max|\w+_t|__\w+|std|AscendC|matmul|GM_ADDR"
    rb"|ASC(END)?_IS_\w+|DTYPE_\w+|(load|copy|set|get|wait|create)_\w+|v[a-z0-9_]+|icache_preload|ffts_cross_core_sync|mad|dcci|trap"
)


def missing_headers(unit: Unit) -> list[tuple[Place, str]]:
    return [
        (place, name)
        for place, name in unit.unresolved
        if not is_supplied(name) and not place.file.endswith(f"/{name}")
    ]


def first_foreign_name(unit: Unit, roots: Sequence[Definition]) -> tuple[Place, str] | None:
    """A name that code which `roots` may reach uses, and that neither the unit nor the toolkit declares."""
    by_name: dict[bytes, list[Definition]] = {}
    for definition in (each for piece in unit.pieces for each in piece.definitions if each.qualifiers):
        special = definition.name.startswith(("operator", "~")) and len(definition.path) > 1
        by_name.setdefault(definition.path[-2 if special else -1].encode(), []).append(definition)
    classes = {found.path[-1].encode(): found for piece in unit.pieces for found in piece.classes}
    functions = (each.name.encode() for piece in unit.pieces for each in piece.definitions)
    known = {*functions, *classes, *(name.encode() for piece in unit.pieces for name in piece.scope)}
    spans = [(root.piece, root.node.start_byte, root.node.end_byte) for root in roots]
    followed: set[bytes] = set()
    for piece, start, end in spans:
        for match in _USED.finditer(piece.code, start, end):
            name = match[1] or match[2]
            if name not in known and not _LANGUAGE.fullmatch(name) and name.decode() not in plain_names():
                if not _is_declared(name, unit.pieces):
                    return piece.place_at(match.start()), name.decode()
                known.add(name)
        for word in sorted(set(re.findall(rb"\w+", piece.code[start:end])) - followed):
            followed.add(word)
            nodes = [(each.piece, each.node) for each in (*by_name.get(word, ()), *filter(None, [classes.get(word)]))]
            nodes += _aliases(word, unit.pieces) if word[:1].isupper() else []
            spans += [(holder, node.start_byte, node.end_byte) for holder, node in nodes]
    return None


def _aliases(word: bytes, pieces: Sequence[Piece]) -> list[tuple[Piece, Node]]:
    nodes = ((piece, node) for piece in pieces if word in piece.words for node in piece.statements)
    aliases = ((piece, node) for piece, node in nodes if node.type in ("alias_declaration", "type_definition"))
    return [(piece, node) for piece, node in aliases if word in words(node.text or b"")]


def _is_declared(name: bytes, pieces: Sequence[Piece]) -> bool:
    """Whether a type or a keyword stands before it anywhere, and no scope follows it there."""
    for piece in (piece for piece in pieces if name in piece.words):
        for at in offsets(name, piece.spaced):
            before, after = piece.code[max(at - 60, 0) : at], piece.code[at + len(name) : at + len(name) + 2]
            if after != b"::" and _DECLARES.search(before) and not before.rstrip().endswith(b"namespace"):
                return True
            statement = piece.code[max(piece.code.rfind(sign, 0, at) for sign in (b";", b"{")) + 1 : at]
            if _IN_A_LIST.fullmatch(statement) and statement.count(b"(") == statement.count(b")"):
                return True
    return False
