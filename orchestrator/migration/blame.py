"""Tells the faults that the original has on A3 from those that came with the port."""

from collections.abc import Iterable

from kernelsrc.findings import Finding, Rule, Verdict, merge
from orchestrator.migration.tree import PortedTree
from workers.migrate.porting import is_support

INHERITED = "The original has this fault too, on A3: "
_ON_A3_ALONE = "The original has this fault on A3, and the port does not show it on A5: "
# A statement's A5 branch stands a few lines above it.
_NEAR = 8


def errors(verdict: Verdict) -> list[Finding]:
    return [finding for finding in verdict.findings if finding.severity == "error"]


def _is_same(ours: Finding, theirs: Finding, is_edited: bool) -> bool:
    if (ours.rule, ours.file, ours.line is None) != (theirs.rule, theirs.file, theirs.line is None):
        return False
    if ours.line is None or theirs.line is None:
        return ours.case == theirs.case and (ours.rule != Rule.PRECISION or ours.message[:12] == theirs.message[:12])
    return 0 <= theirs.line - ours.line <= _NEAR * is_edited


def _said(finding: Finding, prefix: str, *, blocks: bool) -> Finding:
    return finding.model_copy(
        update={"message": prefix + finding.message, "severity": "error" if blocks else "warning"}
    )


def at_the_users_lines(verdict: Verdict) -> Verdict:
    """A finding in a header of ours goes to the call that led there. Advice about such a header is no use."""
    findings = []
    for finding in verdict.findings:
        theirs = [place for place in finding.related if not is_support(place.file)]
        if not is_support(finding.file or ""):
            findings.append(finding)
        elif theirs:
            place = {"file": theirs[0].file, "line": theirs[0].line, "related": tuple(theirs[1:])}
            findings.append(finding.model_copy(update=place))
        elif finding.severity == "error":
            findings.append(finding)
    return verdict.model_copy(update={"findings": tuple(findings)})


def attributed(tree: PortedTree, port: Verdict, original: Iterable[Verdict], *, blocks: bool = True) -> Verdict:
    """The port's verdict. Unless it `blocks`, a fault that the original has too is only a warning."""
    theirs = [tree.moved(finding) for finding in errors(merge(original))]
    findings, matched = [], set()
    for ours in at_the_users_lines(port).findings:
        same = {
            each for each in theirs if ours.severity == "error" and _is_same(ours, each, ours.file in tree.ported.files)
        }
        findings.append(_said(ours, INHERITED, blocks=blocks) if same else ours)
        matched |= same
    findings += [_said(each, _ON_A3_ALONE, blocks=False) for each in theirs if each not in matched and each.line]
    return port.model_copy(update={"findings": tuple(findings)})
