"""The types of expressions, where declarations make them plain. None means that the type is not known."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from tree_sitter import Node

from kernelsrc.syntax import declarators, name_of, text
from workers.translate.passes.spelling.tables import MATHS, SHUFFLES, TYPES, words
from workers.translate.program import Program

INTEGERS = ("bool", "char", "short", "int", "unsigned", "long", "unsigned long", "long long", "unsigned long long")
NARROW = words("half bfloat16_t")
_SPELLINGS = {
    **TYPES,
    **dict.fromkeys(("int32_t", "signed", "signed int"), "int"),
    **dict.fromkeys(("uint32_t", "unsigned int", "uint"), "unsigned"),
    **dict.fromkeys(("int64_t", "long int", "ptrdiff_t"), "long"),
    **dict.fromkeys(("uint64_t", "size_t", "unsigned long int"), "unsigned long"),
    "long long int": "long long",
    "unsigned long long int": "unsigned long long",
}
_DECLARATIONS = words("declaration parameter_declaration optional_parameter_declaration field_declaration")
_HOLDERS = words("template_parameter_list parameter_list condition_clause init_statement")
_VECTOR = re.compile(r"(float|int|uint|double)[1-4]|dim3")
_INDICES = words("threadIdx blockIdx blockDim gridDim")
_COMPARISONS = words("< > <= >= == != && ||")
_FLOAT_FUNCTIONS = {f"{prefix}{name}f" for name in MATHS for prefix in ("", "__")} - words(
    "ilogbf lrintf llrintf lroundf llroundf"
) | words("__half2float __bfloat162float")
_MOST_DEPTH = 60

# A declaration, and one of its declarators.
Declared = tuple[Node, Node]


@dataclass(frozen=True)
class Kind:
    """`base` has A5's spelling, and an alias is not followed. `depth` counts pointers and extents."""

    base: str
    depth: int = 0
    qualifiers: frozenset[str] = frozenset()

    def deeper(self, by: int) -> "Kind | None":
        return replace(self, depth=self.depth + by) if self.depth + by >= 0 else None


def number_kind(literal: str) -> Kind | None:
    digits = literal.lower().lstrip("+-")
    if re.search(r"[.p]" if digits.startswith("0x") else r"[.e]", digits):
        return Kind("float" if digits.endswith("f") else "double")
    found = re.fullmatch(r"(\d{1,9}|0x[\da-f]{1,7})(u?)(l{0,2})", digits)
    return Kind(INTEGERS[3 + bool(found[2]) + 2 * len(found[3])]) if found else None


def common(left: Kind | None, right: Kind | None) -> Kind | None:
    """What arithmetic on the two gives."""
    order = (*INTEGERS, "float", "double")
    if not (left and right) or left.depth or right.depth or not {left.base, right.base} <= set(order):
        return None
    return Kind(max(left.base, right.base, "int", key=order.index))


def _declared(declaration: Node) -> Iterator[tuple[Node, Node]]:
    """Each declared name, with its whole declarator."""
    for declarator in declaration.children_by_field_name("declarator"):
        chain = declarators(declarator)
        is_function = any(each.type == "function_declarator" for each in chain)
        if not is_function or (declaration.parent and declaration.parent.type == "compound_statement"):
            yield chain[-1], declarator


class Kinds:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._scopes: dict[Node, dict[str, Declared]] = {}

    @cached_property
    def aliases(self) -> dict[str, list[str]]:
        """What each typedef, `using` and macro without parameters stands for."""
        found = defaultdict(list)
        for _, each in self.program.find(r"\btypedef\b([^;{}()]+?)\b(\w+)\s*(?:\[[^;]*\])?;"):
            found[each[2]].append(each[1].strip())
        for _, each in self.program.find(r"\busing\s+(\w+)\s*=([^;{}]+);"):
            found[each[1]].append(each[2].strip())
        for macro in self.program.macros:
            if macro.file.code[macro.start - 1] != ")":
                found[macro.name].append(macro.file.code[macro.start : macro.end].replace("\\", " ").strip())
        return dict(found)

    def names_for(self, bases: frozenset[str]) -> set[str]:
        """These types, and the aliases that can only be one of them."""
        names = {name for name, spelled in _SPELLINGS.items() if spelled in bases} | bases
        while new := {name for name, each in self.aliases.items() if name not in names and names.issuperset(each)}:
            names |= new
        return names

    @cached_property
    def types(self) -> set[str]:
        """The names of the source's own types."""
        pattern = r"\b(?:struct|class|union|enum)\s+(?:\w+\s*\([^()]*\)\s*)?(\w+)\s*[{:]|\}\s*(\w+)\s*;"
        return {each[1] or each[2] for _, each in self.program.find(pattern)} | set(self.aliases)

    @cached_property
    def _outside(self) -> tuple[dict[str, list[Declared]], dict[str, list[Declared]]]:
        """The variables of namespaces, and the members of classes."""
        variables: dict[str, list[Declared]] = defaultdict(list)
        members: dict[str, list[Declared]] = defaultdict(list)
        pending = [self.program.root(file) for file in self.program.files.values()]
        for node in pending:
            if node.type in ("declaration", "field_declaration"):
                for name, declarator in _declared(node):
                    (variables if node.type == "declaration" else members)[text(name)].append((node, declarator))
            if node.type != "function_definition" and not node.type.endswith(("declarator", "expression")):
                pending += node.named_children
        return dict(variables), dict(members)

    @property
    def variables(self) -> dict[str, list[Declared]]:
        return self._outside[0]

    @property
    def members(self) -> dict[str, list[Declared]]:
        return self._outside[1]

    def _names_in(self, scope: Node) -> dict[str, Declared]:
        if scope not in self._scopes:
            found: dict[str, Declared] = {}
            pending = [scope] * (scope.type == "for_range_loop") + scope.named_children
            for node in pending:
                if node.type in _DECLARATIONS or node is scope:
                    found |= {text(name): (node, declarator) for name, declarator in _declared(node)}
                elif node.type in _HOLDERS or (node.type.endswith("declarator") and scope.type not in _DECLARATIONS):
                    pending += node.named_children
            self._scopes[scope] = found
        return self._scopes[scope]

    def declaration_of(self, identifier: Node) -> Declared | None:
        name, scope = text(identifier), identifier.parent
        while scope and scope.parent:
            found = self._names_in(scope).get(name)
            if found and (found[1].start_byte <= identifier.start_byte or found[0].type == "field_declaration"):
                return found
            scope = scope.parent
        variables, members = self._outside
        return variables[name][0] if len(variables.get(name, ())) == 1 and name not in members else None

    def is_variable(self, node: Node) -> bool:
        return node.type == "field_identifier" or (node.type == "identifier" and bool(self.declaration_of(node)))

    def written(self, holder: Node | None, declarator: Node | None = None) -> Kind | None:
        """The type in a declaration, or in a cast."""
        spelled = holder and holder.child_by_field_name("type")
        if not (holder and spelled):
            return None
        chain = [each.type for each in declarators(declarator or holder.child_by_field_name("declarator"))]
        base = " ".join(text(spelled).split()).removeprefix("std::")
        qualifiers = frozenset(text(each) for each in holder.children if each.type == "type_qualifier")
        depth = sum(each.endswith(("pointer_declarator", "array_declarator")) for each in chain)
        return Kind(_SPELLINGS.get(base, base), depth, qualifiers)

    def _of_declared(self, found: Declared, depth: int) -> Kind | None:
        kind = self.written(*found)
        return self.of(found[1].child_by_field_name("value"), depth) if kind and kind.base == "auto" else kind

    def member(self, name: str) -> Kind | None:
        """Known if every member of this name has one type."""
        kinds = {self.written(*each) for each in self.members.get(name, ())}
        return kinds.pop() if len(kinds) == 1 else None

    def of(self, node: Node | None, depth: int = 0) -> Kind | None:
        if node is None or depth > _MOST_DEPTH:
            return None

        def part(field: str) -> Kind | None:
            return self.of(node.child_by_field_name(field), depth + 1)

        operator = text(node.child_by_field_name("operator"))
        match node.type:
            case "number_literal":
                return number_kind(text(node))
            case "identifier":
                return self._of_name(node, depth + 1)
            case "parenthesized_expression" if node.named_children:
                return self.of(node.named_children[-1], depth + 1)
            case "cast_expression":
                return self.written(node.child_by_field_name("type"))
            case "subscript_expression" | "pointer_expression":
                return (kind := part("argument")) and kind.deeper(1 if operator == "&" else -1)
            case "unary_expression":
                return Kind("bool") if operator == "!" else common(part("argument"), Kind("int"))
            case "conditional_expression":
                return common(part("consequence"), part("alternative"))
            case "binary_expression":
                return _of_operation(operator, part("left"), part("right"))
            case "field_expression":
                return self._of_member(node, part("argument"))
            case "call_expression":
                return self._of_call(node, depth + 1)
        return None

    def _of_name(self, node: Node, depth: int) -> Kind | None:
        name = text(node)
        if name.encode() in self.program.branches.macros:
            bodies = self.aliases.get(name, ())
            return number_kind(bodies[0].strip("()")) if len(bodies) == 1 and _is_number(bodies[0]) else None
        if found := self.declaration_of(node):
            return self._of_declared(found, depth)
        builtin = "dim3" if name in _INDICES else "int" if name == "warpSize" else None
        return Kind("float") if name in ("INFINITY", "FLT_MAX") else Kind(builtin) if builtin else None

    def _of_member(self, node: Node, owner: Kind | None) -> Kind | None:
        name = text(node.child_by_field_name("field"))
        if owner and (vector := _VECTOR.fullmatch(owner.base)):
            return Kind(_SPELLINGS.get(element := vector[1] or "uint", element), 0, owner.qualifiers)
        kind = None if name in ("x", "y", "z", "w") and not (owner and owner.base in self.types) else self.member(name)
        # Whether a member may be written depends on its owner too.
        return kind and replace(kind, qualifiers=kind.qualifiers | (owner.qualifiers if owner else {"const"}))

    def _of_call(self, node: Node, depth: int) -> Kind | None:
        callee, listed = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        name, arguments = name_of(callee), listed.named_children if listed else []
        if name.endswith("_cast") and callee and (types := callee.child_by_field_name("arguments")):
            return self.written(types.named_child(0))
        if name in self.program.definitions:
            kinds = {self._returned(each.node) for each in self.program.functions if each.name == name}
            return kinds.pop() if len(kinds) == 1 else None
        if name in ("min", "max") and len(arguments) == 2:
            return common(self.of(arguments[0], depth), self.of(arguments[1], depth))
        if name in SHUFFLES and len(arguments) > 1:
            return common(self.of(arguments[name.endswith("_sync")], depth), Kind("int"))
        if name in _FLOAT_FUNCTIONS or name == "__ballot_sync":
            return Kind("unsigned" if name == "__ballot_sync" else "float")
        return Kind(name) if name in ("float", "double", *INTEGERS) else None

    def _returned(self, function: Node) -> Kind | None:
        kind = self.written(function)
        return kind if kind and kind.base in ("float", *INTEGERS) else None


def _is_number(body: str) -> bool:
    return bool(re.fullmatch(r"\(?-?\.?\d[\w.]*([+-]\d+f?)?\)?", body))


def _of_operation(operator: str, left: Kind | None, right: Kind | None) -> Kind | None:
    if operator in _COMPARISONS:
        return Kind("bool")
    if left and left.depth:
        return left if operator == "+" or (right and not right.depth) else None
    return common(left, Kind("int") if operator in ("<<", ">>") else right)
