"""Tells what our stand-ins for a registered operator's host headers lack from a mistake in its code."""

import re

HEADER_FOLDERS = (
    *("register/", "graph/", "exe_graph/", "runtime/", "platform/", "base/", "toolchain/", "experiment/"),
    *("op_common/", "atvoss/", "opdev/", "hccl/", "error_manager/", "ascendc/"),
)

# No list of these libraries' names is at hand, so any name in their style may be real.
_SCOPE = re.compile(r"(ge|gert|fe|Ops::Base|ops::Op\w+|optiling::TilingDef|matmul_tiling)\b")
_NAME = re.compile(r"k?[A-Z]\w*")
_UNSCOPED = re.compile(
    r"(OPS?|GE|GELOG|IMPL_OP|REG|REPORT|DLOG|ASCENDC_TPL|C_DT|C_FORMAT)_?[A-Z_\d]+|\w+_INNER_ERR_\w+|dlog_\w+"
    r"|(mem|str|wcs|v?sn?printf|v?[sf]?scanf)\w*_s|matmul_tiling|Ops"
)
_FORM = re.compile(
    r"no matching function for call to '((?:gert|ge|fe|ops::Op\w+)::[\w:]+)"
    r"|too many arguments to function '.*?\b((?:gert|ge)::\w+)\("
)
# Classes that we have in every form, so that a call which does not fit is a mistake.
_WHOLE = ("gert::Shape::", "gert::TilingContext::", "gert::RuntimeAttrs::", "gert::InferShapeContext::")


def missing_name(name: str, scope: str | None) -> str | None:
    """What to call `name`, which the compiler did not find in `scope`, if the real headers may have it."""
    scope = re.sub(r"^((const|class|struct) )*(::)?|<.*", "", scope or "")
    if not scope:
        return name if _UNSCOPED.fullmatch(name) else None
    return f"{scope}::{name}" if _SCOPE.match(scope) and _NAME.fullmatch(name) else None


def missing_form(text: str) -> str | None:
    """The call that has no overload for its arguments here."""
    form = _FORM.search(text)
    name = form and (form[1] or form[2])
    return name if name and not name.startswith(_WHOLE) else None
