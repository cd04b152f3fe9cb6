"""The vendor's compiler is a clang. What only g++ rejects is no fault of the source."""

import re

from kernelsrc.findings import Finding, NotChecked, Rule, Verdict
from npuemu.places import in_library

_CLANG_TAKES = re.compile(
    "explicit specialization in non-namespace scope|explicit template argument list not allowed"
    "|designator order for field|non-trivial designated initializers|duplicate 'inline'"
    "|attributes are not allowed on a function-definition"
)
# A library rejects its own misuse in these ways under any compiler.
_ANY_COMPILER = re.compile("static assertion failed|No such file or directory|#error")


def _may_build_with_clang(finding: Finding) -> bool:
    if finding.rule != Rule.BUILD:
        return False
    is_librarys = finding.file is not None and in_library(finding.file) and not _ANY_COMPILER.search(finding.message)
    return is_librarys or bool(_CLANG_TAKES.search(finding.message))


def excuse_what_needs_clang(verdict: Verdict, output: str) -> Verdict:
    """`output` is the failed build's. Errors after the first such one may only follow from it."""
    first = next((at for at, each in enumerate(verdict.findings) if _may_build_with_clang(each)), None)
    if first is None or re.search(r"\d errors? generated", output):
        return verdict
    error = verdict.findings[first]
    reason = (
        f"{error.file}:{error.line}: g++ rejects this, and the vendor's compiler, which is a clang, may not: "
        f"{error.message[:300]}. Install clang 15 or later (`apt install clang`), and unset PORT_CXX if it names g++"
    )
    gaps = (NotChecked(check="build", reason=reason), *verdict.not_checked)
    return Verdict(findings=verdict.findings[:first], not_checked=gaps)
