"""What a class, a namespace or a function declares, read from syntax alone and only when it is asked for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from tree_sitter import Node

from kernelsrc.pieces import Class, Definition, Piece
from kernelsrc.shield import offsets
from kernelsrc.syntax import declarators, name_of, text

_VARIABLES = ("declaration", "field_declaration")
PARAMETERS = ("parameter_declaration", "optional_parameter_declaration", "variadic_parameter_declaration")
_SCOPES = ("compound_statement", "for_statement", "if_statement", "while_statement", "lambda_expression")
_BEFORE_A_DECLARED_NAME = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_>&*,[)")

# A name's parts, each with its template arguments.
Parts = list[tuple[str, Node | None]]


@dataclass(frozen=True, eq=False)
class Entry:
    """A declared name. `node` is the declaration, and `part` the declarator, the aliased type or the enumerator."""

    kind: Literal["variable", "parameter", "alias", "enumerator"]
    piece: Piece
    scope: tuple[str, ...]
    node: Node
    part: Node | None
    template: Node | None = None

    @property
    def initialiser(self) -> Node | None:
        if self.part is None:
            return None
        if self.part.type == "init_declarator":
            return self.part.child_by_field_name("value")
        if self.part.type == "function_declarator":
            return self.part.child_by_field_name("parameters")  # The grammar reads `T x(a, b)` as a function.
        given = self.part.next_named_sibling if self.node.type == "field_declaration" else None
        given = given if given in self.node.children_by_field_name("default_value") else None
        return given or (self.node.child_by_field_name("value") if self.node.type == "declaration" else None)

    @property
    def head(self) -> bytes:
        """The specifiers and the type, with the qualifiers that were blanked before them."""
        code, start = self.piece.code, self.node.start_byte
        before = code[max(start - 40, 0) : start].rsplit(None, 1)[-1:]
        end = self.part.start_byte if self.part else start
        return b"".join(word for word in before if word.endswith(b"__")) + b" " + code[start:end].partition(b"=")[0]


@lru_cache(maxsize=1 << 14)
def parts_of(node: Node) -> Parts:
    found: Parts = []
    rest: Node | None = node
    while rest is not None:
        kind = rest.type
        if kind == "qualified_identifier":
            found += parts_of(scope) if (scope := rest.child_by_field_name("scope")) else []
            rest = rest.child_by_field_name("name")
        elif kind in ("dependent_name", "dependent_type"):
            rest = rest.named_children[-1]
        elif kind in ("template_type", "template_function", "template_method"):
            return [*found, (text(rest.child_by_field_name("name")), rest.child_by_field_name("arguments"))]
        else:
            return [*found, (name_of(rest), None)]
    return found or [("", None)]


@lru_cache(maxsize=1 << 12)
def declared_name(declarator: Node | None) -> str:
    return text(declarators(declarator)[-1]) if declarator else ""


@lru_cache(maxsize=1 << 12)
def template_parameters(listed: Node | None) -> list[tuple[str, Node | None]]:
    """Each parameter's name and default. A pack's name begins with dots."""
    found = []
    for node in listed.named_children if listed else ():
        default = node.child_by_field_name("default_type") or node.child_by_field_name("default_value")
        if node.type == "template_template_parameter_declaration":
            name = text(node.named_children[-1].named_child(0)) if node.named_children[-1].named_child_count else ""
        elif node.type.endswith("type_parameter_declaration"):
            first = next(iter(node.named_children), None)
            name = text(first) if first != default else ""
        else:
            name = declared_name(node.child_by_field_name("declarator"))
        found.append(("..." * node.type.startswith("variadic") + name, default))
    return found


def path_to(root: Node, offset: int) -> list[Node]:
    """The nodes from `root` down to the smallest that holds the byte at `offset`."""
    leaf = root.descendant_for_byte_range(offset, offset + 1)
    path = [root]
    while leaf is not None and path[-1] != leaf and (inner := path[-1].child_with_descendant(leaf)):
        path.append(inner)
    return path


def _entries(node: Node, piece: Piece, scope: tuple[str, ...]) -> Iterator[tuple[str, Entry]]:
    kind, parent = node.type, node.parent
    template = parent.child_by_field_name("parameters") if parent and parent.type == "template_declaration" else None
    declared = node if kind == "enum_specifier" else node.child_by_field_name("type")
    if declared and declared.type == "enum_specifier" and (body := declared.child_by_field_name("body")):
        inner = (*scope, text(declared.child_by_field_name("name")))
        for each in body.named_children:
            yield text(each.child_by_field_name("name")), Entry("enumerator", piece, inner, body, each)
    if kind == "alias_declaration":
        yield text(node.child_by_field_name("name")), Entry("alias", piece, scope, node, declared, template)
    elif kind == "type_definition":
        for declarator in node.children_by_field_name("declarator"):
            aliased = declared if declarator.type in ("type_identifier", "primitive_type") else None
            yield declared_name(declarator), Entry("alias", piece, scope, node, aliased)
    elif kind in _VARIABLES:
        for declarator in node.children_by_field_name("declarator"):
            chain = declarators(declarator)
            if all(part.type != "function_declarator" for part in chain):
                yield parts_of(chain[-1])[-1][0], Entry("variable", piece, scope, node, declarator, template)


class Declarations:
    """Shared by all of an operator's units, since they share their pieces."""

    def __init__(self) -> None:
        self._tables: dict[Piece | Class, dict[str, list[Entry]]] = {}
        self._locals: dict[tuple[Definition, str], list[tuple[range, Entry]]] = {}
        self._mentions: dict[tuple[Definition, str], list[list[Node]]] = {}

    def within(self, holder: Piece | Class) -> dict[str, list[Entry]]:
        if holder not in self._tables:
            table = self._tables[holder] = defaultdict(list)
            piece, scope = (holder, holder.scope) if isinstance(holder, Piece) else (holder.piece, holder.path)
            for node in holder.statements:
                for name, entry in _entries(node, piece, scope):
                    table[name].append(entry)
        return self._tables[holder]

    def mentions(self, definition: Definition, name: str) -> list[list[Node]]:
        """The path to each place where a function says `name`."""
        if (definition, name) not in self._mentions:
            found = _offsets(definition, name)
            self._mentions[definition, name] = [path_to(definition.node, offset) for offset in found]
        return self._mentions[definition, name]

    def local(self, definition: Definition, name: str, offset: int) -> Entry | None:
        """The parameter or the local declaration that `name` means at `offset`."""
        return next((entry for visible, entry in self.locals(definition, name) if offset in visible), None)

    def locals(self, definition: Definition, name: str) -> list[tuple[range, Entry]]:
        if name.encode() not in definition.words:
            return []
        if (definition, name) not in self._locals:
            code = definition.piece.code
            likely = (at for at in _offsets(definition, name) if _may_declare(code[max(at - 200, 0) : at].rstrip()))
            found = (_local(definition, path_to(definition.node, at)) for at in likely)
            self._locals[definition, name] = [each for each in found if each][::-1]
        return self._locals[definition, name]


def _may_declare(before: bytes) -> bool:
    return bool(before) and before[-1] in _BEFORE_A_DECLARED_NAME


def _offsets(definition: Definition, name: str) -> list[int]:
    word, node = name.encode(), definition.node
    return offsets(word, definition.piece.spaced, node.start_byte, node.end_byte) if word in definition.words else []


def _local(definition: Definition, path: Sequence[Node]) -> tuple[range, Entry] | None:
    at, leaf = len(path) - 2, path[-1]
    while at > 0 and path[at].type.endswith("declarator") and path[at].child_by_field_name("value") != path[at + 1]:
        if path[at].child_by_field_name("size") == path[at + 1]:
            return None
        at -= 1
    if at < 1:
        return None
    node, part, piece = path[at], path[at + 1], definition.piece
    holder = next((each for each in reversed(path[:at]) if each.type in _SCOPES), path[0])
    visible = range(leaf.start_byte, holder.end_byte)
    if node.type == "alias_declaration" and node.child_by_field_name("name") == leaf:
        return visible, Entry("alias", piece, (), node, node.child_by_field_name("type"))
    if part not in node.children_by_field_name("declarator"):
        return None
    if node.type == "type_definition":
        return visible, Entry("alias", piece, (), node, node.child_by_field_name("type") if part == leaf else None)
    if node.type in PARAMETERS:
        return visible, Entry("parameter" if holder == path[0] else "variable", piece, (), node, part)
    if node.type == "for_range_loop":
        return range(leaf.start_byte, node.end_byte), Entry("variable", piece, (), node, part)
    return (visible, Entry("variable", piece, (), node, part)) if node.type in _VARIABLES else None
