"""Loads that lay L0A out in A3's order, ZZ, where A5 reads NZ.

A3 turns an NZ matrix in L1 into ZZ by a loop whose every round gathers one row of fractals, with a stride.
"""

from tree_sitter import Node

from gates.target.report import Report
from kernelsrc.device.uses import Use
from kernelsrc.device.values import Value, agreed
from kernelsrc.shield import words
from kernelsrc.syntax import text

_FIELDS = ("startIndex", "repeatTimes", "srcStride", "sid", "dstGap", "ifTranspose")
_LOOPS = ("for_statement", "while_statement")
_REMEDY = "Load the tile with one LoadData2DParamsV2, and give each slice of L0A its NZ offset."


def judge_order(use: Use, report: Report, *, into_l0a: bool) -> None:
    """`into_l0a` is false if the memory of the load's target is not known."""
    dst, _, parameters, *_ = use.site.arguments or []
    loop = next((node for node in reversed(use.site.path) if node.type in _LOOPS), None)
    if loop is None or dst.type != "subscript_expression" or b"Mmad" in words(loop.text or b""):
        return
    fields = _fields(use, parameters)
    count, stride = fields.get("repeatTimes", 0), fields.get("srcStride", 0)
    if count in (0, 1) or stride in (0, 1) or fields.get("dstGap", 0) != 0 or fields.get("ifTranspose", 0) != 0:
        return
    if not into_l0a:
        report.defer(use)
    elif isinstance(count, int) and isinstance(stride, int) and _repeats(use, loop) and use.unit_says("Nd2NzParams"):
        report.fault(
            use, f"This loop lays L0A out in ZZ order, and A5 reads it as NZ, so Mmad gives wrong numbers. {_REMEDY}"
        )
    else:
        report.defer(use)
        report.caution(use, "ZZ", f"This loop seems to lay L0A out in ZZ order, and A5 reads it as NZ. {_REMEDY}")


def _repeats(use: Use, loop: Node) -> bool:
    """Whether a loop of the form `for (...; i < n; ++i)` has a constant n above 1."""
    condition, step = loop.child_by_field_name("condition"), loop.child_by_field_name("update")
    if not condition or not step or step.type != "update_expression" or condition.type != "binary_expression":
        return False
    limit = use.value(condition.child_by_field_name("right"))
    return condition.children[1].type == "<" and isinstance(limit, int) and limit > 1


def _fields(use: Use, parameters: Node) -> dict[str, Value]:
    """What a LoadData2DParams was made with, and what was assigned to its members since."""
    given = parameters.child_by_field_name("arguments") or parameters.child_by_field_name("value")
    assigned: dict[str, list[Value]] = {}
    if parameters.type == "identifier":
        entry = use.evaluator.local(text(parameters), parameters.start_byte, use.frame)
        if entry is None or entry.kind != "variable":
            return {}
        given = entry.initialiser
        for path in use.evaluator.live(text(parameters), use.frame):
            ours = use.evaluator.local(text(parameters), path[-1].start_byte, use.frame) is entry
            if ours and path[-2].type == "field_expression" and path[-3].type == "assignment_expression":
                member, value = path[-2].child_by_field_name("field"), path[-3].child_by_field_name("right")
                assigned.setdefault(text(member), []).append(use.value(value))
    made = dict(zip(_FIELDS, use.evaluator.values(given, use.frame), strict=False))
    return made | {name: agreed(values) for name, values in assigned.items()}
