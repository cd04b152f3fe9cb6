"""Reads a failed build's output, and tells the user's faults from the emulator's gaps."""

import re
from itertools import takewhile
from pathlib import Path

from kb.catalogue import look_up, vendor_headers
from kernelsrc.findings import Finding, NotChecked, Rule, Verdict
from npuemu import operator_gaps, torch_gaps
from npuemu.clang_only import excuse_what_needs_clang
from npuemu.messages import MOST_ERRORS, Error, cmake_errors, compiler_errors, missing_header, scopes, undeclared
from npuemu.places import Tree

_NO_SUCH_FORM = re.compile(
    r"(?:no matching (?:member )?function for call to|no matching constructor for initialization of"
    r"|too (?:many|few) (?:template )?arguments (?:to function|for class template)|could not convert .* to) '(.+)'"
)
_A5_NAMESPACES = ("Reg", "MicroAPI", "Simt")
# The runtime's other calls come from headers that the catalogue does not cover.
_RUNTIME_NAME = re.compile(r"acl[a-z]*[A-Z]\w+|ACL_\w+")
_LIBRARY_SYMBOL = re.compile(r"undefined reference to [`']((?:acl|[AD]log|rt[A-Z]|torch::|at::)[\w:]+)")


def _gap(error: Error, name: str, what: str) -> NotChecked:
    where = f"{error.place.file}:{error.place.line}: " if error.place else ""
    return NotChecked(check=name, reason=f"{where}the emulator does not model {what}")


def _judge(error: Error, target: str) -> Finding | NotChecked:
    if name := missing_header(error.text):
        is_vendors = name in vendor_headers() or name.startswith(
            ("acl/", "aclnn", *operator_gaps.HEADER_FOLDERS, *torch_gaps.HEADER_FOLDERS)
        )
        return _gap(error, name, f"the header {name}") if is_vendors else error.finding()
    if unknown := undeclared(error.text):
        name, known, scope = unknown
        if missing := torch_gaps.missing_name(name, scope) or operator_gaps.missing_name(name, scope):
            return _gap(error, missing, missing)
        if name in _A5_NAMESPACES and target != "a5":
            return error.finding(Rule.UNSUPPORTED_ON_TARGET, f"the {name} API exists on a5, and not on {target}")
        if known and target not in known.targets:
            return error.finding(
                Rule.UNSUPPORTED_ON_TARGET, f"{known.name} exists on {', '.join(known.targets)}, and not on {target}"
            )
        # A name that is missing from the very scope where the vendor has it is our gap, whatever its row says.
        if known and (known.modelled == "no" or scope):
            return _gap(error, known.name, known.name)
        if _RUNTIME_NAME.fullmatch(name):
            return _gap(error, name, name)
    if form := torch_gaps.missing_form(error.text, error.notes):
        return _gap(error, form.removeprefix("this form of "), f"{form}, if torch has it: {error.text}")
    if form := operator_gaps.missing_form(error.text):
        return _gap(error, form, f"this form of {form}, if the vendor's headers have it: {error.text}")
    if symbol := _LIBRARY_SYMBOL.search(error.text):
        return _gap(error, symbol[1], symbol[1])
    if call := _NO_SUCH_FORM.search(error.text):
        written = scopes(call[1].split("'")[0])[0]
        forms = (look_up(name, (scope,)) for name in (written, written.rpartition("::")[0]) for scope in ("", "Reg"))
        partial = next((form for form in forms if form and form.modelled == "part"), None)
        given = re.search(r"(\d+) (?:was |were )?provided", error.notes)
        if partial and not (given and int(given[1]) < partial.fewest_arguments):
            return _gap(
                error, partial.name, f"this form of {partial.name}, if the vendor's headers have it: {error.text}"
            )
    return error.finding()


def read_failure(output: str, tree: Tree, target: str, project: Path | None = None) -> Verdict:
    """`project` is the folder that CMake names its files from."""
    errors = [*dict.fromkeys(compiler_errors(output, tree)), *cmake_errors(output, tree, project or tree.root)]
    if not errors:
        linker = [row for row in output.splitlines() if re.search("undefined|multiple definition|cannot find", row)]
        text = "\n".join(linker[:MOST_ERRORS]) or output[-2000:].strip() or "the build failed with no message"
        if re.search("No space left on device|internal compiler error|frontend command failed|out of memory", output):
            if "internal compiler error" in output:
                text += "\nThis is a crash of g++. Install clang 15 or later, and unset PORT_CXX if it names g++"
            return Verdict(not_checked=(NotChecked(check="build", reason=f"the compiler could not finish: {text}"),))
        errors = [Error(text, None)]
    judged = [(error.place, _judge(error, target)) for error in errors]
    gaps = {each.check: each for _, each in reversed(judged) if isinstance(each, NotChecked)}
    # From the first line that uses a name we lack, other errors may only follow from that.
    first_gap = [place for place, each in judged if isinstance(each, NotChecked)][:1]
    certain = takewhile(lambda pair: pair[0] not in first_gap, judged)
    findings = [each for _, each in certain if isinstance(each, Finding)]
    if any((known := look_up(name)) and known.family == "matmul" for name in gaps):
        # Code that reaches into Matmul's parts meets much that the catalogue does not list.
        findings = [finding for finding in findings if finding.rule != Rule.BUILD]
    verdict = Verdict(findings=tuple(findings[:MOST_ERRORS]), not_checked=tuple(reversed(gaps.values()))[:MOST_ERRORS])
    return excuse_what_needs_clang(verdict, output)
