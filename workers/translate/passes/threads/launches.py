"""The kernels whose blocks may end in a warp of fewer than 32 lanes."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from kernelsrc.syntax import text
from workers.translate.passes.threads.nodes import arguments, bare, callee, field, operator
from workers.translate.passes.threads.scope import Scope
from workers.translate.passes.threads.uniformity import LANES
from workers.translate.program import Program

_BLOCK_SIZE = re.compile(r"block|thread|warp|tpb", re.IGNORECASE)


def _is_whole(scope: Scope, node: Node, depth: int = 0) -> bool:
    """A size that the caller chooses is trusted if it is named as a block's. One that comes from the data is not."""
    node, at = bare(node), node.start_byte
    if (value := scope.constant(node, at)) is not None:
        return value % LANES == 0
    if depth > 8:
        return False
    if (variable := scope.named(node)) and (variable.value or variable.writes) and variable.position is None:
        writes = [field(write, "right") for _, write in variable.writes if operator(write) == "="]
        return all(_is_whole(scope, each, depth + 1) for each in (variable.value, *writes) if each)
    is_shape = node.type.endswith("_list") or "dim3" in (callee(node), text(field(node, "type")))
    if is_shape or operator(node) == "*":
        parts = (field(node, "arguments") or field(node, "value") or node).named_children
        parts = [each.named_children[0] if each.type == "parameter_declaration" else each for each in parts]
        product = 1
        for each in parts:
            product *= scope.constant(each, at) or 1
        return product % LANES == 0 or any(_is_whole(scope, each, depth + 1) for each in parts)
    if node.type == "conditional_expression" or callee(node) in ("min", "max"):
        return all(_is_whole(scope, each, depth + 1) for each in arguments(node) or node.named_children[1:])
    if operator(node) == "&":
        return (scope.constant(field(node, "right"), at) or 1) % LANES == 0
    return bool(_BLOCK_SIZE.search(callee(node) or text(node)))


def _through_macros(program: Program) -> Iterator[str]:
    """A macro's launch names a variable of the function that uses the macro."""
    for macro in program.macros:
        sizes = re.search(r"<<<[^,]*,[\s\\]*(\w+)[\s\\]*[,>]", macro.file.code[macro.start : macro.end])
        users = program.users([macro.name]) if sizes else set()
        for function in (each for each in program.functions if each.name in users and each.space == "host"):
            scope = Scope(program, function, function.body) if function.body else None
            values = [each.value for each in scope.variables.get(sizes[1], ())] if scope and sizes else []
            if scope and not all(_is_whole(scope, each) for each in values if each):
                yield from program.reach([function.name]) & {each.name for each in program.kernels}


def with_short_warps(program: Program) -> set[str]:
    found = set(_through_macros(program))
    for function in program.functions:
        if function.body and function.space == "host" and b"<<<" in (function.body.text or b""):
            scope = Scope(program, function, function.body)
            for call in scope.calls:
                sizes = next((each.named_children for each in call.children if each.type == "kernel_call_syntax"), [])
                if len(sizes) > 1 and not _is_whole(scope, sizes[1]):
                    found.add(callee(call))
    return found
