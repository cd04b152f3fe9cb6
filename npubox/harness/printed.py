"""Reads what a program's own check prints, for the many programs that exit with 0 whatever they find."""

import re

_DENIED = r" *[:=?]+ *(false|no)\b"
_FAILED = (
    r"fail(ed|ure|s)?|mismatch(ed|es)?|wrong|incorrect|differs?|disagrees?"
    r"|(not|\w+n't) (ok|correct|pass(ed)?|match(ed|ing)?|equal|agree)"
    rf"|(ok|correct|pass(ed)?|success|match(es)?|equal|valid|allclose){_DENIED}"
)
# "Error" alone is as often a measure, which right results have too.
_ERRORS = (
    r"^\W*error([^\w#]*$|!|[ :]+at\b)|(?<![\w.])[#0] errors\b|(^\W*|[,;] |\b(total|of|num) )errors( found)?[ :=]+[#0]"
)
_SAYS_FAILED = re.compile(rf"\b({_FAILED})\b|{_ERRORS}", re.IGNORECASE)
_SAYS_PASSED = re.compile(rf"(?<!not )\b(pass(ed)?|success\w*|succeeded|ok|correct)\b(?!{_DENIED})", re.IGNORECASE)
_NUMBER = re.compile(r"-?(\d[\d.]*(e[+-]?\d+)?|\b(nan|inf)\b)")
_ELEMENT = re.compile(
    r"\b(at|index|idx|position|element|row|got)\b\W*(\w+\W*)??[#0]|\[[#0]|[#0] *(vs|!=)", re.IGNORECASE
)
_COUNT = re.compile(
    r"\b(mismatche[sd]|failures|fails|errors|elements|values|count|max\w*|worst|largest|out of)\b", re.IGNORECASE
)
_NONE = re.compile(
    rf"(^|[:,;] *)(0|no|none)( \w+){{0,2}} ({_FAILED}|errors)\b"
    rf"|\b({_FAILED}|errors)[ :=]+(0(?! *(vs|!=))|no|none|false)\b",
    re.IGNORECASE,
)
_ENDS_FAILED = re.compile(rf"\b((?i:{_FAILED})[^\w#]*$|FAIL(ED)?\b)")


def says_failed(wording: str) -> bool:
    return bool(_SAYS_FAILED.search(wording))


def says_passed(wording: str) -> bool:
    return bool(_SAYS_PASSED.search(wording))


def _names_an_element(wording: str) -> bool:
    return says_failed(wording) and bool(_ELEMENT.search(wording)) and not _COUNT.search(wording)


def is_verdict(wording: str) -> bool:
    """Whether a complaint is so plain that it stands, even if another line approves of another part."""
    is_plain = _names_an_element(wording) or bool(_ENDS_FAILED.search(wording))
    return is_plain and not says_passed(wording) and not _NONE.search(wording)


def _wording(line: str) -> str:
    wording = _NUMBER.sub(lambda number: "#" if number[0].strip("-0.") else "0", line)
    # Nonsense is wrong from element 0 on, and a real fault often leaves a zero.
    return wording.replace("0", "#") if _names_an_element(wording) and not _NONE.search(wording) else wording


def wordings(output: str) -> dict[str, str]:
    """Each printed line, by its wording: numbers count only as zero or not, and a wrong element's do not count."""
    return {_wording(line): line for line in (line.strip()[:300] for line in output.splitlines())}


def complaint_in(output: str, of_nonsense: str) -> str | None:
    """The line in which a program tells of a failure as it does of nonsense."""
    real, nonsense = wordings(output), wordings(of_nonsense)
    approves = any(map(says_passed, real.keys() - nonsense.keys()))
    same = (line for line in reversed(nonsense) if line in real and says_failed(line))
    return next((f"the program's check says: {real[line]}" for line in same if is_verdict(line) or not approves), None)
