"""Which Python conditions are settled by the source alone."""

import ast
from collections import Counter


def fixed_names(module: ast.Module) -> dict[str, ast.Constant]:
    """The module's constants: names given a literal at the top level, and bound nowhere else in the file."""
    bound: Counter[str] = Counter()
    for node in ast.walk(module):
        match node:
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name) | ast.Attribute(attr=name, ctx=ast.Store()):
                bound[name] += 1
            case ast.alias():
                bound[node.asname or node.name] += 1
    fixed = {}
    for statement in module.body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant() as value) if bound[name] == 1:
                fixed[name] = value
    return fixed


def truth(node: ast.expr, fixed: dict[str, ast.Constant]) -> bool | None:
    """None when it depends on the run. What runs only as a script is the program's own check, and counts as dead."""
    match node:
        case ast.Constant():
            return bool(node.value)
        case ast.Name(id="TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING"):
            return False
        case ast.Name() if node.id in fixed:
            return bool(fixed[node.id].value)
        case ast.Compare() if ast.unparse(node) in ("__name__ == '__main__'", "'__main__' == __name__"):
            return False
        case ast.UnaryOp(op=ast.Not()):
            inner = truth(node.operand, fixed)
            return None if inner is None else not inner
        case ast.BoolOp():
            parts, decisive = [truth(part, fixed) for part in node.values], isinstance(node.op, ast.Or)
            return decisive if decisive in parts else None if None in parts else not decisive
    return None
