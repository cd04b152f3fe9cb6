"""Respellings of valid C++ that the grammar does not know, and of the macros of headers that are not at hand.

They are tried only on code that failed to parse. Each keeps every line where it was, and every call and condition.
"""

import re

from kernelsrc.syntax import blank

_MACRO = rb"(?:[A-Z][A-Z0-9]*_[A-Z0-9_]+|[A-Z]{5,}|__\w+__)"
_GROUP = rb"\((?:[^()]++|\((?:[^()]++|\((?:[^()]++|\((?:[^()]++|\([^()]*+\))*+\))*+\))*+\))*+\)"

# Where the group `at` matches, the text beside the pattern takes its place.
_RULES = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        # `API void f()`
        (
            rb"(?:^|[;{}>:\"]|\b(?:static|inline|constexpr|extern|explicit|friend))\s*+(?P<at>" + _MACRO + rb")"
            rb"(?=\s+(?:~|const\s+\w|(?!const\b|operator\b)[A-Za-z_][\w:]*+(?:\s*[<&*]|\s+[A-Za-z_])))",
            b"",
        ),
        # `class API Name {`
        (rb"\b(?:class|struct)\s+(?P<at>" + _MACRO + rb")\s+(?!final\b)\w+\s*[{:]", b""),
        # `CHECK(x)` with no semicolon
        (
            rb"(?:^|(?<=[;{})]))\s*+(?:else\s+)?"
            + _MACRO
            + rb"\s*"
            + _GROUP
            + rb"(?P<at>)(?=[ \t]*\n\s*[\w}]|\s*\}|\s*$)",
            b";",
        ),
        # `f(Pad pad = {0, 0}, int n = 1)`
        (rb"[\w&]\s*=\s*(?P<at>\{[^(){};]*\})(?=\s*[,)])", b"0"),
        # `template <class T, typename enable_if<...>::type* = nullptr>`
        (rb"(?:>|::type)\s*(?P<at>\*)\s*=\s*(?:nullptr|0)\s*[>,]", b" unnamed"),
        # `CHECK(x, LOG(y), return z)`
        (rb",\s*(?P<at>return)\b(?!\s*[,)])", b""),
        (rb",\s*(?P<at>return|continue|break)\s*[,)]", b"0"),
        # `template <> void operator()<AIC>(...)`
        (rb"\boperator\s*\(\s*\)\s*(?P<at><[^;{}()]*>)\s*\(", b""),
        # `struct Is : decltype(test(0)) {`
        (rb"[^:]:\s*(?:public\s+)?(?P<at>decltype\s*" + _GROUP + rb")\s*\{", b"Deduced"),
        # `decltype(a, b)`
        (rb"\bdecltype\s*(?=\((?:[^(),]|" + _GROUP + rb")*+,)(?P<at>" + _GROUP + rb")", b"(0)"),
        # `typeid(float)`
        (rb"\b(?P<at>typeid\s*" + _GROUP + rb")", b"typeid(0)"),
        # `template <class F = int (*)(int)>`
        (rb"=\s*[\w:]+\s*(?P<at>\(\s*\*\s*\)\s*" + _GROUP + rb")\s*[>,]", b""),
        # `-> enum Kind`
        (rb"->\s*(?P<at>enum|struct)\b", b""),
        # `Policy<P<mode>::template Result>`, whose keyword is blank by now
        (rb"\w(?P<at><[\w\s,:]*>)::\s{9,}\w+\s*[>,]", b""),
        # `enum : uint32_t {`
        (rb"\benum(?P<at>\s*):", b" Unnamed "),
    )
)


def repair(code: bytes, plain: bytes) -> bytes:
    """`plain` is the shielded `code` with its dialect blanked."""
    edits = {match.span("at"): new for pattern, new in _RULES for match in pattern.finditer(plain)}
    parts, at = [], 0
    for (start, end), new in sorted(edits.items()):
        if start >= at:
            parts += [code[at:start], new, blank(code[start:end])]
            at = end
    return b"".join([*parts, code[at:]])
