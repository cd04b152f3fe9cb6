"""A review's result as SARIF 2.1.0, which code hosts and editors show at the lines."""

import os
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from kernelsrc.findings import Finding, Rule
from kernelsrc.tree import project_top
from orchestrator.result import Result

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

_SUMMARIES = {
    Rule.ARCHITECTURAL_HACK: "Matrix work is not done on the cube.",
    Rule.ARCH35_WRAP_CHEAT: "The vendor's own A5 operator is included, called or copied.",
    Rule.DELEGATION: "Host code or a binding computes, or calls a ready-made operator.",
    Rule.PRECISION: "A result differs from its golden.",
    Rule.NONDETERMINISM: "A result depends on the schedule.",
    Rule.INPUT_MUTATION: "An input is written without that being declared.",
    Rule.UNSUPPORTED_ON_TARGET: "The target lacks this, or drops it in silence.",
    Rule.BUILD: "The source does not build.",
    Rule.RACE: "Two accesses are not ordered.",
    Rule.DEADLOCK: "A core can wait for ever.",
    Rule.OUT_OF_BOUNDS: "An access or a parameter is out of range.",
    Rule.MISALIGNED: "An operand or a count is off its boundary.",
    Rule.UNINITIALIZED: "Memory is used before it is written.",
    Rule.CAPACITY: "Buffers do not fit their memory.",
    Rule.PERFORMANCE: "The kernel is slower than it should be.",
}


def _text(words: str) -> dict[str, str]:
    """Square brackets would make a link, and braces a placeholder."""
    escapes = {"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"}
    return {"text": words.translate(str.maketrans(escapes))}


def to_sarif(result: Result, base: Path) -> dict[str, Any]:
    """Findings name their files from `base`. A code host wants them from the repository's root."""
    top = project_top(base)

    def location(file: str | None, line: int | None) -> dict[str, Any]:
        path = Path(os.path.normpath(base / (file or "")))
        inside = path.is_relative_to(top)
        artifact = {"uri": quote(os.fsencode(path.relative_to(top))), "uriBaseId": "SRCROOT"} if inside else {}
        region = {"region": {"startLine": line}} if line else {}
        return {"physicalLocation": {"artifactLocation": artifact or {"uri": path.as_uri()}, **region}}

    def reported(finding: Finding) -> dict[str, Any]:
        return {
            "ruleId": finding.rule.value,
            "ruleIndex": list(Rule).index(finding.rule),
            "level": finding.severity,
            "message": _text(finding.message),
            "locations": [location(finding.file, finding.line)],
            "relatedLocations": [
                location(place.file, place.line) | {"id": number, "message": _text(place.note or "related")}
                for number, place in enumerate(finding.related)
            ],
            "properties": finding.model_dump(include={"case", "card", "smallest", "reproduce"}, exclude_none=True),
        }

    results = [reported(finding) for finding in result.findings]
    for waived in result.waived:
        kind = "external" if waived.waiver.file.endswith(".toml") else "inSource"
        where = location(waived.waiver.file, waived.waiver.line)
        suppression = {"kind": kind, "status": "accepted", "justification": waived.reason, "location": where}
        results.append(reported(waived.finding) | {"suppressions": [suppression]})
    gaps = [
        {"level": "error" if gap.required else "note", "message": _text(f"not checked: {gap.check}: {gap.reason}")}
        for gap in result.not_checked
    ]
    rules = [{"id": rule.value, "shortDescription": {"text": _SUMMARIES[rule]}} for rule in Rule]
    is_whole = not any(gap.required for gap in result.not_checked)
    run = {
        "tool": {"driver": {"name": "ascendc-port", "version": version("ascendc-port"), "rules": rules}},
        "originalUriBaseIds": {"SRCROOT": {"uri": top.as_uri().rstrip("/") + "/"}},
        "invocations": [{"executionSuccessful": is_whole, "toolExecutionNotifications": gaps}],
        "results": results,
        "properties": {"verdict": result.verdict, "evidence": result.evidence, "target": result.target},
    }
    return {"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}
