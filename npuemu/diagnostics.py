"""Reads a failed build's output, and tells the user's faults from the emulator's gaps."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from kb.catalogue import ApiName, look_up, vendor_headers
from kernelsrc.findings import Finding, NotChecked, Place, Rule, Verdict
from npuemu import operator_gaps, torch_gaps
from npuemu.places import Tree

MOST_ERRORS = 20

_LOCATED = re.compile(
    r"(?P<file>/.*?):(?P<line>\d+):(?:\d+:)? +(?:(?P<kind>(?:fatal )?error|note|warning): )?(?P<text>.*)"
)
_CMAKE = re.compile(
    r"^CMake Error(?: at (?P<file>.+?):(?P<line>\d+) \(\w+\)| in .+?)?:(?P<text>.*(?:\n(?: .*)?)*)", re.MULTILINE
)
_HEADER = re.compile(r"^'(.+)' file not found|^(.+): No such file or directory")
_UNDECLARED = [
    re.compile(pattern)
    for pattern in (
        r"'(?P<name>\w+)' is not a member of '(?P<scope>.+?)'",
        r"'(?P<name>\w+)' in (?:namespace )?'(?P<scope>.+?)'.* does not name a",
        r"'(?P<scope>.+?)'.* has no (?:non-static data )?member named '(?P<name>\w+)'",
        r"no (?:member|type|template) named '(?P<name>\w+)' in (?:namespace )?'(?P<scope>.+?)'",
        r"'(?:(?P<scope>[\w:]+)::)?(?P<name>\w+)' (?:(?:was not|has not been) declared|does not name a|is not a name)",
        r"incomplete type '(?:const |struct |class )*AscendC::(?:\w+::)*(?P<name>\w+)'",
        r"(?:undeclared identifier|unknown type name|no template named|no arguments to) '(?P<name>\w+)'",
    )
]
_NO_SUCH_FORM = re.compile(
    r"(?:no matching (?:member )?function for call to|no matching constructor for initialization of"
    r"|too (?:many|few) (?:template )?arguments (?:to function|for class template)|could not convert .* to) '(.+)'"
)
_A5_NAMESPACES = ("Reg", "MicroAPI", "Simt")
# The runtime's other calls come from headers that the catalogue does not cover.
_RUNTIME_NAME = re.compile(r"acl[a-z]*[A-Z]\w+|ACL_\w+")
_LIBRARY_SYMBOL = re.compile(r"undefined reference to [`']((?:aclnn|aclrtlaunch_|torch::|at::)[\w:]+)")


@dataclass(frozen=True)
class _Error:
    text: str
    place: Place | None
    notes: str = field(default="", compare=False)

    def finding(self, rule: Rule = Rule.BUILD, message: str | None = None) -> Finding:
        file, line = (self.place.file, self.place.line) if self.place else (None, None)
        return Finding(rule=rule, file=file, line=line, message=message or self.text)

    def gap(self, name: str, what: str) -> NotChecked:
        where = f"{self.place.file}:{self.place.line}: " if self.place else ""
        return NotChecked(check=name, reason=f"{where}the emulator does not model {what}")


def _compiler_errors(output: str, tree: Tree) -> Iterator[_Error]:
    """An error inside our headers is placed at the user's line that g++ names before it, or clang after it."""
    rows = [match for row in output.splitlines() if (match := _LOCATED.match(row))]
    places = [tree.place(row["file"], int(row["line"])) for row in rows]
    context = None
    for index, row in enumerate(rows):
        if row["kind"] is None and places[index] and (index == 0 or rows[index - 1]["kind"] or not places[index - 1]):
            context = places[index]
        if row["kind"] in ("error", "fatal error"):
            notes = index + 1
            while notes < len(rows) and rows[notes]["kind"] == "note" and not places[notes]:
                notes += 1
            after = places[notes] if notes < len(rows) and rows[notes]["kind"] == "note" else None
            following = takewhile(lambda each: "error" not in (each["kind"] or ""), rows[index + 1 :])
            yield _Error(row["text"], places[index] or context or after, " ".join(each[0] for each in following))


def _scopes(written: str) -> tuple[str, ...]:
    """`const class AscendC::LocalTensor<float>` is `LocalTensor` in the catalogue, and `AscendC` is its top level."""
    while (shorter := re.sub(r"<[^<>]*>", "", written)) != written:
        written = shorter
    scope = re.sub(r"^(AscendC|matmul\b)?(::)?", "", written.split("(")[0].split()[-1]).replace("MicroAPI", "Reg")
    return (scope, f"Reg::{scope}", *(["TQueBind"] if scope == "TQue" else [])) if scope else ("",)


def _undeclared(text: str) -> tuple[str, ApiName | None, str | None] | None:
    for pattern in _UNDECLARED:
        if match := pattern.search(text):
            scope = match.groupdict().get("scope")
            return match["name"], look_up(match["name"], _scopes(scope) if scope else ()), scope
    return None


def _judge(error: _Error, target: str) -> Finding | NotChecked:
    if header := _HEADER.search(error.text):
        name = header[1] or header[2]
        is_vendors = name in vendor_headers() or name.startswith(
            ("acl/", "aclnn", *operator_gaps.HEADER_FOLDERS, *torch_gaps.HEADER_FOLDERS)
        )
        return error.gap(name, f"the header {name}") if is_vendors else error.finding()
    if undeclared := _undeclared(error.text):
        name, known, scope = undeclared
        if missing := torch_gaps.missing_name(name, scope) or operator_gaps.missing_name(name, scope):
            return error.gap(missing, missing)
        if name in _A5_NAMESPACES and target != "a5":
            return error.finding(Rule.UNSUPPORTED_ON_TARGET, f"the {name} API exists on a5, and not on {target}")
        if known and target not in known.targets:
            return error.finding(
                Rule.UNSUPPORTED_ON_TARGET, f"{known.name} exists on {', '.join(known.targets)}, and not on {target}"
            )
        # A name that is missing from the very scope where the vendor has it is our gap, whatever its row says.
        if known and (known.modelled == "no" or scope):
            return error.gap(known.name, known.name)
        if _RUNTIME_NAME.fullmatch(name):
            return error.gap(name, name)
    if form := torch_gaps.missing_form(error.text, error.notes):
        return error.gap(form.removeprefix("this form of "), f"{form}, if torch has it: {error.text}")
    if form := operator_gaps.missing_form(error.text):
        return error.gap(form, f"this form of {form}, if the vendor's headers have it: {error.text}")
    if symbol := _LIBRARY_SYMBOL.search(error.text):
        return error.gap(symbol[1], symbol[1])
    if call := _NO_SUCH_FORM.search(error.text):
        written = _scopes(call[1].split("'")[0])[0]
        forms = (look_up(name, (scope,)) for name in (written, written.rpartition("::")[0]) for scope in ("", "Reg"))
        partial = next((form for form in forms if form and form.modelled == "part"), None)
        given = re.search(r"(\d+) (?:was |were )?provided", error.notes)
        if partial and not (given and int(given[1]) < partial.fewest_arguments):
            return error.gap(
                partial.name, f"this form of {partial.name}, if the vendor's headers have it: {error.text}"
            )
    return error.finding()


def read_failure(output: str, tree: Tree, target: str, project: Path | None = None) -> Verdict:
    """`project` is the folder that CMake names its files from."""
    errors = list(dict.fromkeys(_compiler_errors(output, tree)))
    for match in _CMAKE.finditer(output):
        place = tree.place(str((project or tree.root) / match["file"]), int(match["line"])) if match["file"] else None
        errors.append(_Error("CMake: " + " ".join(match["text"].split()), place))
    if not errors:
        linker = [row for row in output.splitlines() if re.search("undefined|multiple definition|cannot find", row)]
        text = "\n".join(linker[:MOST_ERRORS]) or output[-2000:].strip() or "the build failed with no message"
        if re.search("No space left on device|Killed signal|internal compiler error|out of memory", output):
            return Verdict(not_checked=(NotChecked(check="build", reason=f"the compiler could not finish: {text}"),))
        errors = [_Error(text, None)]
    judged = [(error.place, _judge(error, target)) for error in errors]
    gaps = {each.check: each for _, each in reversed(judged) if isinstance(each, NotChecked)}
    # From the first line that uses a name we lack, other errors may only follow from that.
    first_gap = [place for place, each in judged if isinstance(each, NotChecked)][:1]
    certain = takewhile(lambda pair: pair[0] not in first_gap, judged)
    findings = [each for _, each in certain if isinstance(each, Finding)]
    if any((known := look_up(name)) and known.family == "matmul" for name in gaps):
        # Its header declares much that the catalogue does not list.
        findings = [finding for finding in findings if finding.rule != Rule.BUILD]
    return Verdict(findings=tuple(findings[:MOST_ERRORS]), not_checked=tuple(reversed(gaps.values()))[:MOST_ERRORS])
