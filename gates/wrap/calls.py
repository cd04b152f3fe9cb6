"""Calls of the vendor's A5 operator that need no include: by a declaration, or through its binary."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from gates.wrap.vendor import VendorTree
from kb.catalogue import api_names
from kernelsrc.findings import Place
from kernelsrc.pieces import Definition
from kernelsrc.syntax import text
from kernelsrc.unit import Unit

_BINARY = re.compile(rb"op_impl/ai_core/tbe/kernel|opp/built-in[^\"]*\.(?:o|json)\"")
_A5_NAME = re.compile(rb"[Rr]eg_?[Bb]ase|[Aa]rch_?35(?!\d)|REGBASE")
_A5_PARTS = (b"egbase", b"egBase", b"eg_base", b"REGBASE", b"rch35", b"rch_35")
# Questions about the chip, and the launch stub's prefix.
_QUERY = re.compile(r"(is|get|check|use|support)", re.IGNORECASE)
_STUB = "aclrtlaunch_"
_WORD = re.compile(rb"[A-Za-z_]\w*")
# A shorter name, such as Process, is anyone's.
_SHORTEST_NAME = 10


@dataclass(frozen=True)
class Use:
    place: Place
    what: str
    original: tuple[str, int] | None = None


def find_calls(
    units: Sequence[Unit], vendor: VendorTree | None, is_own: Callable[[str], bool], *, complete: bool
) -> Iterator[Use]:
    """`complete` says that the tree holds every header but the toolkit's, so a name that it lacks is the vendor's."""
    pieces = dict.fromkeys(piece for unit in units for piece in unit.pieces)
    functions = [found for piece in pieces for found in piece.definitions if not found.node.has_error]
    defined = {found.path[-1] for piece in pieces for found in piece.classes}
    defined |= {name for function in functions for name in function.path}
    known = {name: at for name, at in vendor.definitions.items() if not is_own(at[0])} if vendor else {}
    for function in functions:
        code = function.node.text or b""
        if b'"' in code and (binary := _BINARY.search(code)):
            yield Use(function.piece.place(_node_at(function, binary)), "loads a kernel binary from the toolkit's opp")
        if not known and not (complete and any(part in code for part in _A5_PARTS)):
            continue
        for word in _WORD.finditer(code):
            name = word[0].decode().removeprefix(_STUB)
            marked = complete and _A5_NAME.search(word[0]) and not _QUERY.match(name)
            listed = name in known and len(name) >= _SHORTEST_NAME
            if (marked or listed) and name not in defined and name not in api_names():
                node = _node_at(function, word)
                if _is_called(node, function) and not _is_declared_otherwise(name, function):
                    yield Use(
                        function.piece.place(node), f"calls {name}, which this tree does not define", known.get(name)
                    )


def _node_at(function: Definition, match: re.Match[bytes]) -> Node:
    start = function.node.start_byte
    return function.node.descendant_for_byte_range(start + match.start(), start + match.end()) or function.node


def _is_called(node: Node, function: Definition) -> bool:
    """Whether the name is launched, or in device code is called or is the class of an object."""
    launch = text(node).startswith(_STUB)
    while node.parent and node.parent.type in ("qualified_identifier", "template_function", "template_type"):
        node = node.parent
    user = node.parent
    if user is None:
        return False
    launch = launch or any(child.type == "kernel_call_syntax" for child in user.children)
    if user.type == "argument_list":
        return text(user.prev_sibling) == "ACLRT_LAUNCH_KERNEL"
    used = node in (user.child_by_field_name("function"), user.child_by_field_name("type"))
    return used and user.type in ("call_expression", "declaration") and (launch or function.on_device)


def _is_declared_otherwise(name: str, function: Definition) -> bool:
    """As an alias, an enumeration or a template's parameter, none of which a unit lists."""
    root = function.node
    while root.parent:
        root = root.parent
    pattern = rf"\b(using|typename|class|enum|namespace)\s+{name}\s*[=,>{{:]|\btypedef\b[^;]*\b{name}\s*;"
    return bool(re.search(pattern, text(root)))
