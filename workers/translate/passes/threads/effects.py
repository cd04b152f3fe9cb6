"""What a thread that has left may still evaluate: whatever touches no memory, changes nothing and cannot trap."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from tree_sitter import Node

from kernelsrc.syntax import text, walk
from workers.translate.passes.threads.device import Device
from workers.translate.passes.threads.nodes import arguments, callee, field, is_cast, operator, receiver
from workers.translate.passes.threads.scope import Scope, Variable
from workers.translate.passes.threads.uniformity import GROUP_FIGURES

_LEAVES = re.compile(
    r"\w+_literal|true|false|null|(size|align)of_expression|qualified_identifier|template_function|lambda_expression"
    r"|type_descriptor|primitive_type|template_type"
)
_COMPOUNDS = re.compile(
    r"(unary|conditional|cast|parenthesized|comma|compound_literal)_expression|(initializer|argument|parameter)_list"
    r"|parameter_declaration"
)
_PURE = re.compile(
    r"f?(min|max|abs)f?|(r?sqrt|ceil|floor|(__)?exp2?|(__)?log2?)f?|make_\w+[1-4]|__(float|half|bfloat16)2\w+|__u?mul24"
    r"|this_thread_block|tiled_partition|lowest|infinity"
)
_OF_GROUPS = (*GROUP_FIGURES, "thread_rank", "thread_index", "meta_group_rank")


@dataclass(frozen=True)
class Effects:
    """`passed` are calls that every thread makes anyway. `allows` may narrow the variables that can be read."""

    device: Device
    scope: Scope
    passed: Collection[Node] = ()
    allows: Callable[[Variable], bool] = lambda _: True

    def is_harmless(self, node: Node | None, at: int | None = None) -> bool:
        if node is None or node in self.passed:
            return True
        at = node.start_byte if at is None else at
        if expansion := self.scope.expansion(node):
            return self.is_harmless(expansion, at)
        if variable := self.scope.named(node, at):
            return (variable.is_array or not variable.is_memory) and self.allows(variable)
        if node.type in ("identifier", "type_identifier"):
            return "[" in self.device.globals.get(text(node), "[") and not self._may_be_member(node)
        if node.type == "field_expression":
            return operator(node) == "." and self.is_harmless(field(node, "argument"), at)
        if node.type == "pointer_expression":
            return operator(node) == "&" and self.has_harmless_address(field(node, "argument"), at)
        if node.type == "call_expression":
            return self._is_pure(node, at) and all(self.is_harmless(each, at) for each in arguments(node))
        if node.type == "binary_expression":
            right = field(node, "right")
            # The grammar reads `(T)*p` as a product.
            is_load = operator(node) == "*" and (variable := self.scope.named(right, at)) and variable.is_pointer
            if is_load or (operator(node) in ("/", "%") and not self.is_fixed(right, at)):
                return False
        elif not _COMPOUNDS.fullmatch(node.type):
            return bool(_LEAVES.fullmatch(node.type))
        return all(self.is_harmless(each, at) for each in node.named_children)

    def _may_be_member(self, name: Node) -> bool:
        parent = self.scope.function.node.parent
        parent = parent.parent if parent and parent.type == "template_declaration" else parent
        in_class = parent is not None and parent.type == "field_declaration_list"
        return (
            in_class
            and text(name)[0].islower()
            and not re.fullmatch(r"(thread|block|grid)(Idx|Dim)|warpSize", text(name))
        )

    def has_harmless_address(self, node: Node | None, at: int) -> bool:
        if node is None:
            return False
        inner = field(node, "argument")
        if node.type == "subscript_expression":
            indices = field(node, "indices")
            variable = self.scope.holder(inner, at)
            # A row of an array is an address, where an element of a table of pointers is a load.
            is_row = variable is not None and variable.is_array and not variable.is_pointer
            base = self.has_harmless_address(inner, at) if is_row else self.is_harmless(inner, at)
            return base and all(self.is_harmless(each, at) for each in (indices.named_children if indices else ()))
        if operator(node) == ".":
            return self.has_harmless_address(inner, at)
        if node.type in ("pointer_expression", "field_expression"):
            return self.is_harmless(inner, at)
        variable = self.scope.named(node, at)
        return self.allows(variable) if variable else node.type == "identifier" and not self.scope.expansion(node)

    def _is_pure(self, call: Node, at: int) -> bool:
        name, function = callee(call), field(call, "function")
        if owner := receiver(call):
            variable = self.scope.named(owner, at)
            return name in _OF_GROUPS and variable is not None and variable.is_group
        if is_cast(call) or (function and re.fullmatch(r"\(\w+\)", text(function))):
            return "&" not in text(function) and name.strip("()") not in self.scope.variables
        own = self.scope.function
        if re.search(
            rf"\b(typename|class)\s+{re.escape(name)}\s*[,=>]", own.file.code[own.start : own.node.start_byte]
        ):
            return all(each.type == "number_literal" for each in arguments(call))
        return bool(_PURE.fullmatch(name)) and name not in self.scope.program.definitions

    def is_fixed(self, node: Node | None, at: int, depth: int = 0) -> bool:
        """Whether it comes from constants and the launch's shape alone, so that no argument can make it zero."""
        if node is None or depth > 8:
            return False
        for each in walk(node):
            variable = self.scope.named(each, at)
            if variable and not variable.is_group and not self.is_fixed(variable.only_value, at, depth + 1):
                return False
            if (expansion := self.scope.expansion(each)) and not self.is_fixed(expansion, at, depth + 1):
                return False
            if each.type.endswith("identifier") and re.search("(thread|block)Idx|_rank|_index", text(each)):
                return False
        return True
