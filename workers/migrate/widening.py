"""Makes a test for A3 hold on A5 too."""

import re

from workers.migrate.branches import A3, Directive, can_hold

_DEFINED = re.compile(r"\bdefined\s*(?:\(\s*__DAV_C220(\w*__)\s*\)|__DAV_C220(\w*__))")
_COMPARED = re.compile(
    r"\b(?P<macro>__NPU_ARCH__|__CCE_AICORE__)\s*(?P<sign>[=!]=)\s*(?:2201|220)\b"
    r"|\b(?:2201|220)\s*(?P<turned>[=!]=)\s*(?P<last>__NPU_ARCH__|__CCE_AICORE__)"
)
_ON_A5 = {"__NPU_ARCH__": 3510, "__CCE_AICORE__": 310}


def _either(match: re.Match[str], more: str) -> str:
    before, after = match.string[: match.start()].strip(), match.string[match.end() :].strip()
    is_enclosed = (not before and not after) or (before.endswith("(") and after.startswith(")"))
    return f"{match[0]} {more}" if is_enclosed else f"({match[0]} {more})"


def _compared(match: re.Match[str]) -> str:
    macro, sign = match["macro"] or match["last"], match["sign"] or match["turned"]
    return _either(match, f"{'||' if sign == '==' else '&&'} {macro} {sign} {_ON_A5[macro]}")


def widened(directive: Directive) -> str:
    """The directive's test, with A5 wherever it names A3. One that only a debugging build passes is left alone."""
    test = directive.test or ""
    if directive.keyword in ("ifdef", "ifndef"):
        test = re.sub(r"defined (\w+)", r"defined(\1)", test)
    new = _DEFINED.sub(lambda match: _either(match, f"|| defined(__DAV_C310{match[1] or match[2]})"), test)
    new = _COMPARED.sub(_compared, new)
    is_for_debugging = "CPU_DEBUG" in test and not can_hold(test, A3)
    return (directive.test or "") if new == test or is_for_debugging else new
