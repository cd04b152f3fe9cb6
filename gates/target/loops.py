"""The counter of a loop in `__VEC_SCOPE__`, which A5's compiler takes only as uint16_t.

It refuses the loop even in a template that nothing calls, as in sgl-kernel-npu before its commit 574a514c.
"""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from gates.target.check import Check
from gates.target.report import Fault, Report
from kernelsrc.device.declared import declared_name, path_to
from kernelsrc.device.sites import Site
from kernelsrc.device.survey import Survey
from kernelsrc.device.toolkit import SIZES
from kernelsrc.device.uses import Use
from kernelsrc.device.values import Named
from kernelsrc.shield import offsets
from kernelsrc.syntax import text

_OTHER_LOOP = re.compile(rb"for\s*\((?!\s*uint16_t\b)")
_SUFFIXES = {"": "int32_t", "u": "uint32_t", "l": "int64_t", "ll": "int64_t", "ul": "uint64_t", "ull": "uint64_t"}


def _scopes(uses: Sequence[Use], report: Report) -> None:
    for use in (use for use in uses if use.running):
        for loop in _loops(use):
            kind = _counter_type(use, loop)
            if kind in SIZES and kind != "uint16_t":
                message = f"A loop in __VEC_SCOPE__ does not build for A5 with a counter of {kind}. Make it uint16_t."
                report.confirm(use, Fault(use.frame.piece.place(loop), message, ()))
            elif kind is None:
                report.defer(use)


def _loops(use: Use) -> Iterator[Node]:
    definition, evaluator = use.frame.definition, use.evaluator
    assert definition
    block = use.site.path[-2]
    for offset in offsets(b"for", definition.piece.spaced, block.start_byte, block.end_byte):
        path = path_to(definition.node, offset)
        if path[-2].type == "for_statement" and evaluator.runs(evaluator.guards.along(definition, path), use.frame):
            yield path[-2]


def _counter_type(use: Use, loop: Node) -> str | None:
    """The counter is what the condition compares, wherever it is declared. None is a template parameter."""
    condition = loop.child_by_field_name("condition")
    sides = condition.named_children if condition and condition.type == "binary_expression" else []
    stepped = text(loop.child_by_field_name("update")).replace("+", " ").replace("-", " ").replace(",", " ").split()
    counter = next((side for side in sides if side.type == "identifier" and text(side) in stepped), None)
    entry = use.evaluator.local(text(counter), counter.start_byte, use.frame) if counter else None
    if entry is None or entry.part is None or not text(entry.part).startswith(declared_name(entry.part)):
        return ""
    declared, start = entry.node.child_by_field_name("type"), entry.initialiser
    if text(declared) == "auto" and start and start.type == "number_literal":
        return _SUFFIXES.get(text(start).lower().lstrip("0123456789"), "")
    kind = use.value(declared)
    return kind.name if isinstance(kind, Named) else None


def _has_other_loops(site: Site, survey: Survey) -> bool:
    return bool(_OTHER_LOOP.search(site.definition.piece.code, site.offset, site.definition.node.end_byte))


CHECKS = (Check(("__VEC_SCOPE__",), _scopes, screen=_has_other_loops, uncalled_too=True),)
