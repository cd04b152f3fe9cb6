"""What the source alone tells of a Python condition."""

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


def only_reports(block: list[ast.stmt]) -> bool:
    """Whether a block ends by raising, or does nothing but print."""
    if block and isinstance(block[-1], ast.Raise):
        return True
    calls = [ast.unparse(s.value.func) for s in block if isinstance(s, ast.Expr) and isinstance(s.value, ast.Call)]
    return 0 < len(block) == len(calls) and all(call.endswith(("print", "warn", "warning", "error")) for call in calls)


def compares_with_number(test: ast.expr) -> bool:
    """As a test of kept tiling data for an empty case does."""
    sides = [test.left, *test.comparators] if isinstance(test, ast.Compare) else []
    return any(isinstance(side, ast.Constant) and type(side.value) is int for side in sides)
