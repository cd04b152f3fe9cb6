"""Names that the catalogue gives to other targets only."""

from collections.abc import Sequence
from functools import cache, partial

from gates.target import removed
from gates.target.check import Check
from gates.target.report import Report
from kb.catalogue import api_names
from kernelsrc.device.uses import Use

# These are judged wherever they stand. Any other name must be called, or be a type.
_A5_WORDS = ("__VEC_SCOPE__", "threadIdx", "blockDim", "gridDim", "asc_vf_call")
_A5_NAMESPACES = ("Reg", "MicroAPI", "Simt")
_REMEDIES = {
    "a3": "Use the calls on LocalTensor, or put this under #if __NPU_ARCH__ == 3510.",
    "a5": "Use the AscendC API, or the C API's form on registers.",
}
# The catalogue has these for A3 alone, but the 3510 headers declare them too.
_DECLARED_ANYWAY = ("asc_set_atomic_",)


@cache
def _lacking(target: str) -> frozenset[str]:
    """Names that no scope has on the target. Those in lower case may be the C library's, unless they are marked."""
    present = {name.rpartition("::")[2] for name, row in api_names().items() if target in row.targets}
    rows = [row for row in api_names().values() if target not in row.targets]
    rows = [row for row in rows if row.name.rpartition("::")[2] not in present]
    if target == "a5":
        calls = {row.name for row in rows if row.name.startswith("asc_") and not row.name.startswith(_DECLARED_ANYWAY)}
        return frozenset(calls - removed.NAMES)
    names = (row.name.removeprefix("Reg::") for row in rows)
    marked = (name for name in names if name.startswith("asc_") or (name[0].isupper() and not name.isupper()))
    return frozenset((*(name for name in marked if "::" not in name), *_A5_WORDS, *_A5_NAMESPACES))


def _judge(target: str, uses: Sequence[Use], report: Report) -> None:
    lines = set()
    for use in uses:
        site = use.site
        is_type = site.user.type == "declaration" and site.user.child_by_field_name("type") == site.name
        is_own = any(use.word in piece.scope for piece in use.evaluator.symbols.unit.pieces)
        is_marked = use.word in _A5_WORDS or (use.word in _A5_NAMESPACES and not site.is_last and not is_own)
        named = site.arguments is not None or is_type or is_marked
        outer = [scope for scope in use.scopes if scope not in ("AscendC", *_A5_NAMESPACES)]
        if named and not site.is_member and not outer and use.place not in lines:
            lines.add(use.place)
            other = "A3" if target == "a5" else "A5"
            report.fault(use, f"{use.word} exists on {other}, and not on {target.upper()}. {_REMEDIES[target]}")


def check(target: str) -> Check:
    return Check(_lacking(target), partial(_judge, target), together=True)
