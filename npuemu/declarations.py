"""The emulator's API as declarations without bodies, for whoever has to call it and cannot read the headers."""

import re
from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from kernelsrc.syntax import declarators, name_of, parse, text
from npuemu.build import Builder, Source
from npuemu.on_demand import EVERY_FAMILY
from portio.atomic import write_atomically

_HEADERS = ("kernel_operator.h", "simt_api/asc_simt.h", "tiling/platform/platform_ascendc.h")
_MARKER = re.compile(r'^# \d+ "(.*)".*\n', re.MULTILINE)
_SYSTEM = re.compile(r"^/usr/include/|/include/c\+\+/|/lib/(gcc|clang)/")
_TYPES = ("struct_specifier", "class_specifier", "enum_specifier", "union_specifier")
_FUNCTIONS = ("function_definition", "declaration", "field_declaration")


def _own_text(expanded: str) -> str:
    parts = _MARKER.split(expanded)
    return "".join(code for file, code in zip(parts[1::2], parts[2::2], strict=True) if not _SYSTEM.search(file))


def _tidy(code: str) -> str:
    return re.sub(r"(::)?\bnpuemu::(\w+::)*", "", " ".join(code.split()))


def _subject(node: Node) -> Node:
    return _subject(node.named_children[-1]) if node.type == "template_declaration" else node


def _head(node: Node) -> str:
    """Up to a function's body, or a constructor's initialisers."""
    ends = (each for each in _subject(node).children if each.type in ("compound_statement", "field_initializer_list"))
    end = next((each.start_byte for each in ends), node.end_byte)
    return _tidy((node.text or b"")[: end - node.start_byte].decode(errors="replace")).rstrip("; ") + ";"


def _name(node: Node) -> str:
    if node.type in (*_TYPES, "alias_declaration"):
        return name_of(node.child_by_field_name("name"))
    chain = declarators(node.child_by_field_name("declarator"))
    return name_of(chain[-1]) if chain and node.type in _FUNCTIONS else ""


def _public_members(body: Node, *, is_public: bool) -> Iterator[Node]:
    for member in body.named_children:
        if member.type == "access_specifier":
            is_public = text(member) == "public"
        elif is_public and _name(_subject(member)) and "npuemu" not in _name(_subject(member)).lower():
            yield member


def _declared(scope: Node, prefix: str) -> Iterator[tuple[str, str]]:
    for node in scope.named_children:
        subject = _subject(node)
        name, body = _name(subject), subject.child_by_field_name("body")
        if node.type == "namespace_definition" and body:
            inner = text(node.child_by_field_name("name"))
            if not inner.startswith(("npuemu", "std")):
                yield from _declared(body, re.sub(r"^AscendC::", "", f"{prefix}{inner}::"))
        elif node.type == "linkage_specification" and body:
            yield from _declared(body, prefix)
        elif name and body and subject.type in _TYPES and subject.type != "enum_specifier":
            members = list(_public_members(body, is_public=subject.type != "class_specifier"))
            opening = _tidy((node.text or b"")[: body.start_byte - node.start_byte].decode(errors="replace"))
            yield prefix + name, "\n".join([f"{opening} {{", *(f"    {_head(each)}" for each in members), "};"])
            yield from ((f"{prefix}{name}::{_name(_subject(each))}", _head(each)) for each in members)
        elif name and (body or subject.type not in _TYPES):
            yield prefix + name, _head(node)


def read_declarations(builder: Builder) -> dict[str, list[str]]:
    """By name below `AscendC::`, as the builder's platform sees them. Raises BuildFailed."""
    headers = _HEADERS if builder.platform.target == "a5" else (_HEADERS[0], _HEADERS[2])
    file = builder.tree.root / "declarations.asc"
    write_atomically(file, f"#define {EVERY_FAMILY}\n" + "".join(f'#include "{header}"\n' for header in headers))
    found: dict[str, list[str]] = defaultdict(list)
    for name, declaration in _declared(parse(_own_text(builder.preprocess(Source(file, is_kernel=True)))).root, ""):
        if "npuemu" not in name.lower() and declaration not in found[name]:
            found[name].append(declaration)
    return dict(found)
