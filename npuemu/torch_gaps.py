"""Tells what our stand-ins for torch lack from a mistake in a binding, by the compiler's message."""

import re

from kb.catalogue import is_torch_name

HEADER_FOLDERS = ("ATen/", "c10/", "torch", "pybind11/", "op_plugin/", "third_party/acl/", "aclrtlaunch_", "Python.h")

_LISTED = re.compile(r"(at|c10|torch|caffe2)\b")
# No list of these libraries' names is at hand, so any of their names may be real.
_UNLISTED = re.compile(r"(at_npu|c10_npu|torch_npu|op_plugin|op_api|acl_op|py|pybind11|(at|c10|torch)::[a-z_]+)\b")
_MACRO = re.compile(r"(AT|C10|TORCH|PYBIND11|NPU|EXEC_NPU|ASCEND_LOG)_?[A-Z_\d]+|RECORD_FUNCTION")
_FORM = re.compile(
    r"(?:no matching (?:member )?function for call to|no matching constructor for initialization of"
    r"|too many arguments to function|call of overloaded|call to (?:member function )?)\s*'(?P<call>[^']+)'"
)
_CLANG_ARITY = re.compile(r"too many arguments to function call.*?note: '(?P<call>[\w:]+)' declared here")
_OPERATOR = re.compile(r"no match for 'operator(\S+)'|invalid (?:operands|argument type)|no viable overloaded")
# Calls that we have in every form, so that one which does not fit is a mistake.
_WHOLE = ("size", "sizes", "stride", "strides", "dim", "numel", "scalar_type", "data_ptr", "options", "element_size")


def missing_name(name: str, scope: str | None) -> str | None:
    """What to call `name`, which the compiler did not find in `scope`, if the real headers may have it."""
    scope = re.sub(r"^((const|class|struct) |using \w+ = )*(::)?|<.*", "", scope or "")
    if not scope:
        return name if _MACRO.fullmatch(name) or _UNLISTED.fullmatch(name) else None
    # Types and constants are too many to list.
    is_real = is_torch_name(name) or bool(re.match(r"k?[A-Z]", name))
    return f"{scope}::{name}" if _UNLISTED.match(scope) or (_LISTED.match(scope) and is_real) else None


def missing_form(text: str, notes: str) -> str | None:
    """The call or the operator that has no overload for its arguments here. `notes` name the candidates."""
    if (operator := _OPERATOR.search(text)) and re.search(r"'(const )?(at|torch)::Tensor'", text):
        return f"operator{operator[1] or ''} of at::Tensor"
    if not (form := _FORM.search(text) or _CLANG_ARITY.match(f"{text} {notes}")):
        return None
    name = re.sub(r"<.*", "", form["call"].partition("(")[0].split()[-1]).rpartition("::")[2]
    return f"this form of {name}" if name not in _WHOLE and "/npuemu/torch/" in notes else None
