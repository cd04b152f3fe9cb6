"""A function's variables, and where each is written."""

import re
from collections import defaultdict
from dataclasses import dataclass
from dataclasses import field as default
from functools import cached_property, lru_cache

from tree_sitter import Node

from kernelsrc.conditions import BadTest, read_test
from kernelsrc.syntax import declarators, parse_plain, text, walk
from workers.translate.passes.threads.nodes import (
    JUMPS,
    WORD,
    ancestors,
    arguments,
    callee,
    field,
    operator,
    receiver,
    words,
)
from workers.translate.program import Function, Program

_DECLARATIONS = ("declaration", "parameter_declaration", "optional_parameter_declaration", "for_range_loop")
_OWNERS = ("compound_statement", "lambda_expression", "function_definition")
_INTEGER = r"(?:(?:const|unsigned|int|long|(?:std::)?(?:u?int\d+_t|size_t)|uint)\b\s*)+"
_CAST = re.compile(rf"\(\s*{_INTEGER}\)|static_cast\s*<\s*{_INTEGER}>|\b{_INTEGER}(?=\()")
_CONSTANT = re.compile(r"\bconst(?:expr)?\s[\w\s:]*?\b(\w+)\s*=\s*([^;,{}]+);")
_KNOWN = {"warpSize": "32", "UINT_MAX": "0xffffffff", "UINT32_MAX": "0xffffffff"}
_READING = re.compile(r"Sum|Reduce|shfl\w*|ballot|any|all|sync|size|stride|data")
GROUP = re.compile(r"thread_block|thread_group|tiled_partition")


@dataclass(eq=False)
class Variable:
    """`writes` has the place of each later write, and its expression if that is known. `owner` bounds its scope."""

    name: str
    declaration: Node
    declarator: Node
    owner: Node
    value: Node | None
    qualifiers: set[str]
    shape: set[str]
    position: int | None
    writes: list[tuple[Node, Node | None]] = default(default_factory=list)

    @property
    def is_pointer(self) -> bool:
        return "pointer_declarator" in self.shape or (self.position is not None and "array_declarator" in self.shape)

    @property
    def is_array(self) -> bool:
        return "array_declarator" in self.shape and self.position is None

    @property
    def is_group(self) -> bool:
        return bool(GROUP.search(text(self.declaration)))

    @property
    def is_reference(self) -> bool:
        return "reference_declarator" in self.shape and not self.is_group

    @property
    def is_memory(self) -> bool:
        """Whether it lies outside the thread, or may."""
        is_static = "static" in self.qualifiers and self.qualifiers.isdisjoint(("const", "constexpr"))
        return self.is_reference or is_static or "__shared__" in self.qualifiers

    @property
    def only_value(self) -> Node | None:
        return None if self.writes or self.position is not None else self.value


@lru_cache(maxsize=512)
def _parsed(code: str) -> Node:
    body = field(parse_plain(f"void f() {{ {code}; }}".encode()).named_children[0], "body")
    if body and body.named_child_count == 1 and (only := body.named_children[0]).type == "expression_statement":
        return only.named_children[0] if only.named_children else body
    return body or parse_plain(b"@")


@lru_cache(maxsize=2)
def _constants(program: Program) -> dict[str, str]:
    values = defaultdict(set)
    for file, match in program.find(_CONSTANT):
        if not program.function_at(file, match.start()):
            values[match[1]].add(match[2])
    return _KNOWN | {name: min(each) for name, each in values.items() if len(each) == 1}


def evaluate(program: Program, code: str, scope: "Scope | None" = None, at: int = 0) -> int | None:
    """The value of an integer expression of literals, macros and constants."""

    def value_of(word: re.Match[str]) -> str:
        variable = scope.lookup(word[0], at) if scope else None
        found = text(variable.only_value).strip("{}") if variable else _constants(program).get(word[0])
        return f"({found or '?'})"

    for _ in range(8):
        code = _CAST.sub("", program.branches.expand(code))
        if "(?)" in code or len(code) > 2000:
            return None
        if not WORD.search(code):
            try:
                return read_test(code).value({})
            except (BadTest, RecursionError, ArithmeticError):
                return None
        code = WORD.sub(value_of, code)
    return None


class Scope:
    """A node may come from a macro's expansion, so `at` says where in the function its names are looked up."""

    def __init__(self, program: Program, function: Function, body: Node) -> None:
        self.program, self.function, self.body = program, function, body

    @cached_property
    def nodes(self) -> list[Node]:
        return list(walk(self.body))

    @cached_property
    def calls(self) -> list[Node]:
        return [node for node in self.nodes if node.type == "call_expression"]

    @cached_property
    def jumps(self) -> list[Node]:
        return [node for node in self.nodes if node.type in JUMPS]

    @cached_property
    def variables(self) -> dict[str, list[Variable]]:
        found: dict[str, list[Variable]] = defaultdict(list)
        parameters = self.function.parameters.named_children
        for node in (node for node in (*parameters, *self.nodes) if node.type in _DECLARATIONS):
            around = (node,) if node.type == "for_range_loop" else ancestors(node)
            owner = next(
                (each for each in around if each.type in _OWNERS or field(each, "body") or field(each, "condition")),
                self.body,
            )
            declared = node.children_by_field_name("declarator")
            head = text(node)[: declared[0].start_byte - node.start_byte] if declared else ""
            for declarator in declared:
                chain = declarators(declarator)
                value = field(declarator, "value") or field(node, "value") or field(node, "right")
                if chain[0].type == "function_declarator":  # The grammar takes `T x(y);` for a function.
                    value = field(declarator, "parameters")
                about = (set(WORD.findall(self.program.branches.expand(head))), {each.type for each in chain})
                position = parameters.index(node) if node in parameters else None
                for name in WORD.findall(text(chain[-1])):
                    found[name].append(Variable(name, node, declarator, owner, value, *about, position))
        self.__dict__["variables"] = found
        for node in self.nodes:
            self._note_writes(node, node)
        return found

    def lookup(self, name: str, at: int) -> Variable | None:
        visible = reversed(self.variables.get(name, ()))
        return next((each for each in visible if each.declarator.start_byte <= at < each.owner.end_byte), None)

    def named(self, node: Node | None, at: int | None = None) -> Variable | None:
        if node is None or node.type not in ("identifier", "type_identifier"):
            return None
        return self.lookup(text(node), node.start_byte if at is None else at)

    def expansion(self, node: Node) -> Node | None:
        """The tree of what a use of a macro stands for."""
        name = field(node, "function") if node.type == "call_expression" else node
        if name is None or name.type != "identifier" or name.text not in self.program.branches.macros:
            return None
        expanded = self.program.branches.expand(text(node))
        return None if text(name) in WORD.findall(expanded) else _parsed(expanded)

    def constant(self, node: Node | None, at: int) -> int | None:
        return evaluate(self.program, text(node), self, at) if node else None

    def holder(self, node: Node | None, at: int) -> Variable | None:
        """The variable of which `node` is the whole, a member or an element. What a pointer points to is none."""
        depth = 0
        while node and (node.type in ("subscript_expression", "parenthesized_expression") or operator(node) == "."):
            depth += node.type == "subscript_expression"
            node = field(node, "argument") or (node.named_children[0] if node.named_children else None)
        variable = self.named(node, at)
        return None if variable and depth and variable.is_pointer and not variable.is_array else variable

    def _note_writes(self, node: Node, site: Node) -> None:
        kind, at = node.type, site.start_byte
        if kind in ("assignment_expression", "update_expression"):
            if variable := self.holder(field(node, "left") or field(node, "argument"), at):
                in_lambda = any(each.type == "lambda_expression" for each in ancestors(site, variable.owner))
                variable.writes.append((site, None if in_lambda else node))
            return
        if node is site and kind in ("identifier", "call_expression") and (expansion := self.expansion(node)):
            for inner in walk(expansion):
                self._note_writes(inner, site)
        for lent in self._lent(node, at):
            variable = self.holder(lent, at)
            if variable and not variable.is_group and (variable.is_pointer or "const" not in variable.qualifiers):
                variable.writes.append((site, None))

    def _lent(self, node: Node, at: int) -> list[Node | None]:
        """What `node` hands out in such a way that it may be written later."""
        if node.type == "pointer_expression" and operator(node) == "&":
            return [field(node, "argument")]
        if node.type == "init_declarator" and text(node).startswith("&"):
            return [field(node, "value")]
        if node.type == "identifier" and (variable := self.named(node, at)) and variable.is_array:
            is_indexed = node.parent and node.parent.type in ("subscript_expression", "array_declarator")
            return [] if is_indexed else [node]
        if node.type != "call_expression":
            return []
        name, given = callee(node), arguments(node)
        if name not in self.program.definitions and _READING.fullmatch(name):
            return []
        owner = [receiver(node)] if operator(field(node, "function")) == "." else []
        if name not in self.program.definitions:
            return [*owner, *given] if owner or name in ("swap", "tie") else []
        return [*owner, *(each for index, each in enumerate(given) if self.is_output(name, index))]

    def is_output(self, function: str, index: int) -> bool:
        lists = (each.parameters.named_children for each in self.program.functions if each.name == function)
        return any(
            index < len(each) and "&" in text(each[index]) and "const" not in words(each[index]) for each in lists
        )

    def is_shared(self, variable: Variable | None, depth: int = 0) -> bool:
        """Whether it is in shared memory, or points there."""
        if variable is None or "__shared__" in variable.qualifiers:
            return variable is not None
        is_address = variable.is_pointer or variable.is_reference or "auto" in variable.qualifiers
        sources = (self.lookup(word, variable.declarator.start_byte) for word in words(variable.value))
        return is_address and depth < 8 and any(self.is_shared(each, depth + 1) for each in sources)
