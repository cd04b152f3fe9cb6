"""A3's built-ins on pointers into UB. A5 lacks them, or has the same names for registers."""

from collections.abc import Iterator

from workers.migrate.rewrite import Answer, Operator, Remark, Rewrite, call_instead, leave
from workers.migrate.source import Call
from workers.migrate.values import number

# `a5_port/built_ins.h` has each of these under its own name, by how many arguments it takes on A3.
_WRAPPED = {
    **dict.fromkeys(("vadd", "vsub", "vmul", "vdiv", "vmax", "vmin"), 10),
    **dict.fromkeys(("vadds", "vmuls", "vmaxs", "vmins"), 8),
    **dict.fromkeys(("vexp", "vln", "vsqrt", "vrsqrt", "vrec", "vabs", "vrelu", "vector_dup"), 7),
    **dict.fromkeys(("vconv_f162f32", "vconv_f322f16", "vconv_f322f16r", "vconv_bf162f32", "vconv_f322bf16r"), 7),
    **dict.fromkeys(("copy_gm_to_ubuf", "copy_ubuf_to_gm", "copy_ubuf_to_ubuf"), 7),
}
_IN_THE_API = {
    "set_mask_norm": ("SetMaskNorm", 0),
    "set_mask_count": ("SetMaskCount", 0),
    "set_vector_mask": ("SetVectorMask<half>", 2),
    "wait_flag_dev": ("CrossCoreWaitFlag", 1),
}
_LONGEST_STRIDE = 255
_CALLS = (*_WRAPPED, *_IN_THE_API)


def _wrap(call: Call) -> Iterator[Answer]:
    """With one source, a built-in takes 16 bits for each repeat stride, and the API takes 8."""
    is_wider = len(call.arguments) < 10 and not call.name.startswith("copy_")
    strides = [number(call.source, each) for each in call.arguments[-2:]] if is_wider else []
    if any(stride is not None and stride > _LONGEST_STRIDE for stride in strides):
        yield leave(
            call, f"This {call.name} was left alone, since the API takes no repeat stride above {_LONGEST_STRIDE}."
        )
        return
    yield call_instead(call, f"A5Port::{call.name}", "built_ins")
    if None in strides:
        message = f"The A5 branch takes each repeat stride to be {_LONGEST_STRIDE} at most. Only the cases show that."
        yield Remark(call.source.name, call.line, message, is_left=False)


def _find(operator: Operator) -> Iterator[Answer]:
    for call, _ in operator.calls(_CALLS):
        if _WRAPPED.get(call.name) == len(call.arguments):
            yield from _wrap(call)
        elif call.name in _IN_THE_API and _IN_THE_API[call.name][1] == len(call.arguments):
            yield call_instead(call, f"AscendC::{_IN_THE_API[call.name][0]}")


REWRITE = Rewrite("built-ins", "calls the AscendC API in place of A3's built-ins", "target-differences", _find, _CALLS)
