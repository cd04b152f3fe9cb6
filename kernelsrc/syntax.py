"""Syntax trees of C++ and AscendC."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import tree_sitter_cuda
from tree_sitter import Language, Node, Parser, Range

DEVICE_QUALIFIERS = frozenset(
    f"__{name}__"
    for name in ("aicore", "aicpu", "device", "global", "simd_callee", "simd_vf", "simt_callee", "simt_vf")
)
_OTHER_QUALIFIERS = (
    "BLOCK_LOCAL|VEC_SCOPE|biasbuf|ca|callee|cb|cbuf|cc|cube|fbuf|force_inline|forceinline|gm|host|host_aicore|inline"
    "|kfc_workspace|local_mem|no_simd_vf_fusion|noinline|ssbuf|ubuf|vector|sk|spk|extension"
)
_WITH_ARGUMENTS = "align|mix|launch_bounds|maxnreg|schedmode|attribute|(?:in|out|inout)_pipe|core_ratio"

# What is not closed runs on to the end of its line or file. A search that failed there would start again inside it.
STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
COMMENT = r"//(?:[^\\\n]++|\\\n?)*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?"
# Numbers are matched too, so that the separator in 1'000 does not open a character literal.
LITERAL = (
    r'(?:u8|[uUL])?R"(?P<fence>[^\s()\\]{0,16})\(.*?(?:\)(?P=fence)"|\Z)'
    rf"|{STRING}"
    r"|'(?:\\.|[^'\\\n]){0,16}'"
    r"|\d(?:[eEpP][+-]|'\w|[\w.])*"
)

_NOT_CODE = re.compile(rf"{COMMENT}|{LITERAL}".encode(), re.DOTALL)
_ARGUMENTS = r"\s*\((?:[^()]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))*\)"
# Each of these begins with fixed text, which makes the search for it many times faster.
_QUALIFIERS = (
    re.compile(
        (
            rf"__(?<!\w__)(?:(?:{'|'.join(name.strip('_') for name in sorted(DEVICE_QUALIFIERS))}|{_OTHER_QUALIFIERS})"
            rf"__\b|(?:{_WITH_ARGUMENTS})__{_ARGUMENTS})"
        ).encode()
    ),
    re.compile(rf"LAUNCH_BOUND(?<!\wLAUNCH_BOUND){_ARGUMENTS}".encode()),
    re.compile(rb"\[\s*(?:host\s*,\s*aicore|aicore(?:\s*,\s*host)?|host)\s*\](?=\s*[A-Za-z_~\[])"),
    re.compile(rf"_Pragma(?<!\w_Pragma){_ARGUMENTS}".encode()),
)
# A library's own spelling of a qualifier, such as CATLASS_DEVICE, where its header is not at hand.
_LIBRARY_QUALIFIERS = tuple(re.compile(rb"%s(?=\s+[A-Za-z_~])" % end) for end in (b"DEVICE", b"AICORE", b"_INLINE"))
_CAPITALS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
_TEMPLATE = re.compile(rb"template(?<!\wtemplate)\b(?!\s*<)")
_BRACED_DEFAULT = re.compile(rb"=\s*(\{[\w\s,.]*\})(?=\s*\))")
_CORE_TEST = re.compile(rb"ASC(?<!\wASC)(?:END)?_IS_(?:NOT_)?AI[CV]\b")
_AFTER_IF = re.compile(rb"\bif\s+(?:constexpr\s+)?$")
_BLANK = bytes(byte if byte == 0x0A else 0x20 for byte in range(256))

Qualifiers = tuple[tuple[int, str], ...]


@dataclass(frozen=True)
class Syntax:
    """`qualifiers` holds what was blanked, in order, each with its byte offset."""

    root: Node
    qualifiers: Qualifiers

    def first_error(self) -> Node | None:
        return first_error(self.root)


def first_error(node: Node) -> Node | None:
    if not node.has_error:
        return None
    while inner := next((child for child in node.children if child.has_error or child.is_missing), None):
        node = inner
    return node


def meanings(qualifier: str) -> tuple[str, ...]:
    """A qualifier in the compiler's usual spelling."""
    if not qualifier.startswith("[") and not qualifier.isupper():
        return (qualifier,)
    spelled = qualifier.lower()
    on_device = ("__aicore__",) if "aicore" in spelled or "device" in spelled else ()
    return on_device + (("__host__",) if "host" in spelled else ())


def blank(source: bytes) -> bytes:
    return source.translate(_BLANK)


def blank_dialect(source: bytes, code: bytes | None = None) -> tuple[bytes, Qualifiers]:
    """Turn AscendC into C++ that the grammar knows. Every byte keeps its offset and its line.

    `code` is `source` with its comments and literals hidden, if the caller has that already.
    """
    if code is None:
        code = _NOT_CODE.sub(lambda match: b"\xff" * len(match[0]) if not match[0][:1].isdigit() else match[0], source)
    plain = bytearray(source)
    spans = [match.span() for pattern in _QUALIFIERS for match in pattern.finditer(code)]
    for match in (match for pattern in _LIBRARY_QUALIFIERS for match in pattern.finditer(code)):
        before = code[max(match.start() - 80, 0) : match.start()]
        rest = before.rstrip(_CAPITALS)
        if not rest[-1:].islower() and not rest.rstrip().endswith((b"(", b",", b"=", b"::", b"<")):
            spans.append((match.start() - len(before) + len(rest), match.end()))
    spans.sort()
    for start, end in spans:
        plain[start:end] = blank(source[start:end])
    for match in _TEMPLATE.finditer(code):
        if code[max(match.start() - 80, 0) : match.start()].rstrip().endswith((b".", b"->", b"::")):
            plain[match.start() : match.end()] = blank(match[0])
    for match in _BRACED_DEFAULT.finditer(code):
        plain[match.start(1) : match.end(1)] = b"0" + blank(match[1][1:])  # The grammar has no braced default argument.
    for match in _CORE_TEST.finditer(code):
        if _AFTER_IF.search(code[max(match.start() - 80, 0) : match.start()]):
            # The vendor's macro supplies the parentheses; dropping "IS_" makes room for them.
            plain[match.start() : match.end()] = b"(" + match[0].replace(b"IS_", b"") + b") "
    return bytes(plain), tuple((start, source[start:end].decode(errors="replace")) for start, end in spans)


@cache
def _language() -> Language:
    return Language(tree_sitter_cuda.language())


def parse_plain(plain: bytes, first_row: int = 0) -> Node:
    """Rows count from `first_row`, so that a node's row can say which of many trees it belongs to."""
    whole = Range((first_row, 0), (first_row + plain.count(b"\n") + 1, 0), 0, len(plain))
    return Parser(_language(), included_ranges=[whole] if first_row else None).parse(plain).root_node


def parse(source: str) -> Syntax:
    plain, qualifiers = blank_dialect(source.encode(errors="replace"))
    return Syntax(parse_plain(plain), qualifiers)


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
