"""The macros that the vendor's compiler defines in each of its passes over a source.

From asc-devkit: impl/utils/sys_macros.h, cmake/asc/legacy_modules and tools/build/asc_op_compile_base.
"""

import re
from collections.abc import Iterable
from typing import Literal

Side = Literal["vector", "cube", "host"]

_SERIES = {2201: 220, 3510: 310}
_EVERYWHERE = {"__cplusplus": "201703L", "__linux__": "1", "__GNUC__": "4"}
_NEVER = re.compile(rb"ASCENDC_CPU_DEBUG|__CCE_[KU]T_TEST__|_WIN(32|64)|_MSC_VER|__APPLE__|__CUDA(CC|_ARCH)__")
_CHIP = re.compile(rb"__DAV_C\d+\w*|__NPU_ARCH__|__CCE_AICORE__")
_BY_SIDE = re.compile(rb"__DAV_\w+|__NPU_(ARCH|DEVICE)__|__(ASC_)?NPU_HOST__|__CCE_(IS_)?AICORE__")


def predefined(npu_arch: int, side: Side) -> dict[str, str]:
    if side == "host":
        return _EVERYWHERE | {"__NPU_HOST__": "1", "__ASC_NPU_HOST__": "1"}
    series, core = _SERIES[npu_arch], "CUBE" if side == "cube" else "VEC"
    names = ("__CCE__", "__CCE_IS_AICORE__", "__NPU_DEVICE__", f"__DAV_{core}__", f"__DAV_C{series}_{core}__")
    numbers = {"__NPU_ARCH__": str(npu_arch), "__CCE_AICORE__": str(series)}
    return _EVERYWHERE | dict.fromkeys((*names, f"__DAV_C{series}__"), "1") | numbers


def is_the_compilers(name: bytes, npu_arch: int, side: Side) -> bool:
    """Whether a macro is undefined unless it is predefined. Any other may be a flag of the build."""
    if side == "host" and name == f"__DAV_C{_SERIES[npu_arch]}__".encode():
        return False  # Builds pass the chip's macro to host code themselves.
    return bool(_NEVER.fullmatch(name) or _BY_SIDE.fullmatch(name))


def chip_macro(names: Iterable[bytes]) -> str | None:
    """The first of `names` that tells one chip from another."""
    return min((name.decode() for name in names if _CHIP.fullmatch(name)), default=None)


def other_chip(npu_arch: int) -> int:
    return next(each for each in _SERIES if each != npu_arch)


def differs_by_side(name: bytes) -> bool:
    return bool(_BY_SIDE.fullmatch(name))
