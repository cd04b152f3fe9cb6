"""Syntax trees of C++ and AscendC."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import tree_sitter_cuda
from tree_sitter import Language, Node, Parser

DEVICE_QUALIFIERS = frozenset(
    f"__{name}__"
    for name in ("aicore", "aicpu", "device", "global", "simd_callee", "simd_vf", "simt_callee", "simt_vf")
)
_OTHER_QUALIFIERS = (
    "BLOCK_LOCAL|VEC_SCOPE|biasbuf|ca|cb|cbuf|cc|cube|fbuf|force_inline|forceinline|gm|host|host_aicore|inline"
    "|kfc_workspace|local_mem|no_simd_vf_fusion|noinline|ssbuf|ubuf|vector"
)

# Numbers are matched too, so that the separator in 1'000 does not open a character literal.
LITERAL = (
    r'(?:u8|[uUL])?R"(?P<fence>[^\s()\\]{0,16})\(.*?\)(?P=fence)"'
    r'|"(?:\\.|[^"\\\n])*"'
    r"|'(?:\\.|[^'\\\n])*'"
    r"|\d(?:[eEpP][+-]|'\w|[\w.])*"
)
COMMENT = r"//(?:\\\n|[^\n])*|/\*.*?\*/"

_DIALECT = re.compile(
    (
        rf"{COMMENT}|{LITERAL}"
        rf"|(?P<qualifier>(?:{'|'.join(sorted(DEVICE_QUALIFIERS))}|__(?:{_OTHER_QUALIFIERS})__)\b"
        r"|(?:__mix__|__launch_bounds__|__maxnreg__|__schedmode__|LAUNCH_BOUND|__attribute__|_Pragma)"
        r"\s*\((?:[^()]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))*\))"
        r"|(?:\.|->|::)\s*(?P<keyword>template)\b"
        r"|(?P<default>=\s*\{[\w\s,.]*\})(?=\s*\))"  # The grammar has no braced default argument.
        r"|if\s+(?:constexpr\s+)?(?P<core>ASC(?:END)?_IS_(?:NOT_)?AI[CV])\b"
        r"|\w+"
    ).encode(),
    re.DOTALL,
)


@dataclass(frozen=True)
class Syntax:
    """`qualifiers` holds what was blanked, in order, each with its byte offset."""

    root: Node
    qualifiers: tuple[tuple[int, str], ...]

    def first_error(self) -> Node | None:
        if not self.root.has_error:
            return None
        node = self.root
        while inner := next((child for child in node.children if child.has_error or child.is_missing), None):
            node = inner
        return node


def blank_dialect(source: bytes) -> tuple[bytes, tuple[tuple[int, str], ...]]:
    """Turn AscendC into C++ that the grammar knows. Every byte keeps its offset and its line."""
    plain = bytearray(source)
    qualifiers = []
    for match in _DIALECT.finditer(source):
        kind = match.lastgroup
        if kind not in ("qualifier", "keyword", "default", "core"):
            continue
        start, end = match.span(kind)
        found = match[kind]
        if kind == "core":
            # The vendor's macro supplies the parentheses; dropping "IS_" makes room for them.
            plain[start:end] = b"(" + found.replace(b"IS_", b"") + b") "
        else:
            plain[start:end] = re.sub(rb"[^\n]", b" ", found)
        if kind == "qualifier":
            qualifiers.append((start, found.decode(errors="replace")))
    return bytes(plain), tuple(qualifiers)


@cache
def _language() -> Language:
    return Language(tree_sitter_cuda.language())


def parse(source: str) -> Syntax:
    plain, qualifiers = blank_dialect(source.encode(errors="replace"))
    return Syntax(Parser(_language()).parse(plain).root_node, qualifiers)


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def walk(node: Node) -> Iterator[Node]:
    """The node and every named node below it, in source order."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.named_children)


def name_of(node: Node | None) -> str:
    """A name with its scopes and without template arguments: `::a::B<int>::f<2>` gives `a::B::f`."""
    if node is None:
        return ""
    if node.type == "qualified_identifier":
        parts = (name_of(node.child_by_field_name(field)) for field in ("scope", "name"))
        return "::".join(part for part in parts if part)
    if node.type.startswith("template_") or node.type in ("struct_specifier", "class_specifier"):
        return name_of(node.child_by_field_name("name"))
    if node.type == "type_descriptor":
        return name_of(node.child_by_field_name("type"))
    return "".join(text(node).split())


def declarators(node: Node | None) -> list[Node]:
    """A declarator and those inside it. The last is the declared name, if there is one."""
    chain = []
    while node is not None:
        chain.append(node)
        wraps = node.type in ("reference_declarator", "parenthesized_declarator", "variadic_declarator")
        inner = node.named_children[-1] if wraps and node.named_children else None
        node = node.child_by_field_name("declarator") or inner
    return chain
