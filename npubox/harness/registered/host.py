"""Builds the program that holds an operator's host code."""

import re
from pathlib import Path

from kernelsrc.bundle import Bundle
from kernelsrc.findings import NotChecked, Verdict
from kernelsrc.tree import SourceTree
from npubox.harness.harness import PROGRAM
from npuemu.build import Builder, BuildFailed, Source
from npuemu.driver import OPERATOR_HEADER

_RUNNER = Path(__file__).with_name("runner.cpp")
_REGISTRATION = re.compile(r'\b(?:OP_ADD|\w*IMPL_OP\w*|REGISTER_\w*TILING_TEMPLATE\w*)\s*\(\s*"?(\w+)')
# Code that calls the operator, or that ties it to a framework. CANN builds it into other libraries.
_CALLER = re.compile(
    r"\bmain\s*\(|\b(?:aclOpExecutor|aclTensor|REGISTER_CUSTOM_OP|OpExecuteContext|TORCH_LIBRARY\w*|PYBIND11_MODULE)\b"
    r"|\b(?:at|torch)::Tensor\b"
)
_CALLERS_FOLDER = re.compile(r"(^|/)(op_api|op_graph|op_plugin|framework|op_kernel\w*|\w+_plugin)/")
_UNDEFINED = re.compile(r"undefined (?:reference to [`']|symbol: )([^'\n]+)")


def build_host(bundle: Bundle, builder: Builder) -> Path:
    """Units that register only other operators are left out, unless this one turns out to need them."""
    root, op = builder.tree.root, bundle.manifest.entry
    tree, inside = SourceTree(root), root / bundle.layout.folder
    own: list[Path] = []
    neutral: list[Path] = []
    others: list[Path] = []
    for path in (root / file for file in bundle.layout.host):
        code = tree.code(str(path))
        registered = _REGISTRATION.findall(code)
        if _CALLERS_FOLDER.search(str(path).removeprefix(str(inside))) or (
            _CALLER.search(code) and "TilingContext" not in code and "OpDef" not in code
        ):
            continue
        (own if op in registered else others if registered else neutral).append(path)
    options = (*builder.options_for(bundle.layout), "-include", OPERATOR_HEADER)
    objects = builder.compile([Source(_RUNNER, is_kernel=False)])
    # With several operators in a folder, a unit that registers nothing may be another's.
    for paths in (own, neutral, others) if others else (own + neutral,):
        objects += builder.compile(Source(path, is_kernel=False, options=options) for path in paths)
        try:
            return builder.link(objects, PROGRAM, ["-ldl", "-Wl,--gc-sections"])
        except BuildFailed as error:
            failure = error
    if (lacking := _UNDEFINED.findall(failure.output)) and bundle.layout.folder != ".":
        reason = f"{lacking[0]} is defined neither in the operator's folder, nor in a source that has its header's name"
        raise BuildFailed(Verdict(not_checked=(NotChecked(check=lacking[0], reason=reason),)), failure.output)
    raise failure
