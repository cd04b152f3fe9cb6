"""Calls that A5 drops or changes for some memories and types of their tensors.

From asc-devkit: the 2201 to 3510 migration guide, and impl/basic_api/dav_3510.
"""

from gates.target.check import Check, each_call
from gates.target.fractals import judge_order
from gates.target.report import Report
from kernelsrc.device.sites import Site
from kernelsrc.device.survey import Survey
from kernelsrc.device.uses import Use
from kernelsrc.device.values import Named, Object

GM_TO_L0 = (
    "A5 has no path from global memory to L0A or L0B, so this {name} does nothing. Copy to L1, wait with MTE2_MTE1,"
    " and load from there."
)
L1_TO_GM = (
    "A5 has no path from L1 to global memory, so this {name} does nothing. Go through UB, or multiply by the identity"
    " and use Fixpipe."
)
FILL_L0 = "A5 cannot fill L0A or L0B, so this {name} does nothing. Fill L1, and load from there."
TRANSPOSE_TO_L0A = "A5 drops {name} into L0A. Use LoadData with LoadData2DParamsV2 and ifTranspose."
INT4 = "A5's cube has no int4, so {name} does not build. Widen through half to int8 on a vector core first."

_L0 = ("L0A", "L0B")
_L1_WORDS = ("A1", "B1", "C1", "TSCM", "L1", "__cbuf__")
_L1_SPELLINGS = frozenset(word.encode() for word in _L1_WORDS)
_ON_REGISTERS = frozenset((b"RegTensor", b"MaskReg", b"__VEC_SCOPE__"))
_L0_WORDS = ("A2", "B2", "L0A", "L0B", "__ca__", "__cb__")


def _operand(use: Use, index: int) -> Object:
    return value if isinstance(value := use.argument(index), Object) else Object()


def _load(use: Use, report: Report) -> None:
    dst, src, form = _operand(use, 0), _operand(use, 1), _operand(use, 2).type or Named("")
    transposes, is_2d = use.word == "LoadDataWithTranspose", form.name in ("LoadData2DParams", "LoadData2dParams")
    if dst.memory in _L0 and src.memory == "GM":
        report.fault(use, GM_TO_L0.format(name=use.word))
    elif transposes and dst.memory == "L0A":
        report.fault(use, TRANSPOSE_TO_L0A.format(name=use.word))
    elif dst.element == "int4b_t":
        report.fault(use, INT4.format(name=f"this {use.word}"))
    elif form.name == "LoadData3DParamsV1":
        report.fault(
            use, "A5 drops a LoadData with LoadData3DParamsV1. Use LoadDataWithStride with LoadData3DParamsV2."
        )
    elif form.name.startswith("LoadData3DParamsV2") and not transposes:
        advice = "Use SetLoadDataRepeatWithStride and LoadDataWithStride."
        report.caution(use, "3D", f"The 3D form of LoadData is slower on A5. {advice}")
    elif is_2d and dst.memory in ("L0A", None):
        judge_order(use, report, into_l0a=dst.memory == "L0A")
    may_be_global = src.memory == "GM" or src.type is None
    if (
        (dst.memory is None and (transposes or may_be_global))
        or (dst.memory in _L0 and src.type is None)
        or (dst.element is None and use.unit_says("int4b_t"))
    ):
        report.defer(use)


def _fill(use: Use, report: Report) -> None:
    if (memory := _operand(use, 0).memory) in _L0:
        report.fault(use, FILL_L0.format(name=use.word))
    elif memory is None:
        report.defer(use)


def _copy(use: Use, report: Report) -> None:
    if (src := _operand(use, 1)).memory not in ("L1", None):
        return
    dst = _operand(use, 0)
    if dst.memory == "GM" and src.memory == "L1":
        report.fault(use, L1_TO_GM.format(name=use.word))
    elif dst.memory == "GM" or (dst.memory is None and dst.type is None):
        report.defer(use)


def _may_leave_l1(site: Site, survey: Survey) -> bool:
    """Most copies are a vector core's. One from L1 is in a class or a function that says so, or is called by one."""
    _, arguments = site.spelled
    if len(arguments) < 2 or not _ON_REGISTERS.isdisjoint(site.definition.words):
        return False
    return survey.is_near(site.definition, _L1_SPELLINGS)


def _dump(use: Use, report: Report) -> None:
    # The migration guide says that A5 cannot, but its header can, and an A5 example does.
    if (memory := _operand(use, 0).memory) == "L1":
        report.caution(use, "dump", f"On A5, {use.word} prints from L1 only with CANN 9.1 or later. Else delete it.")
    elif memory is None:
        report.defer(use)


def _product(use: Use, report: Report) -> None:
    elements = {_operand(use, index).element for index in (1, 2)}
    if "int4b_t" in elements:
        report.fault(use, INT4.format(name="this Mmad"))
    elif elements == {"float"} and not use.unit_says("SetHF32Mode"):
        message = "An fp32 Mmad takes four times as many cycles on A5. Call SetHF32Mode, if the precision allows it."
        report.caution(use, "fp32", message)
    elif None in elements and use.unit_says("int4b_t"):
        report.defer(use)


CHECKS = (
    Check(("LoadData", "LoadDataWithTranspose"), each_call(_load), on_cube=True),
    Check(("Fill", "InitConstValue"), each_call(_fill), needs=_L0_WORDS, on_cube=True),
    Check(("DataCopy", "DataCopyPad"), each_call(_copy), needs=_L1_WORDS, screen=_may_leave_l1, on_cube=True),
    Check(("DumpTensor", "DumpAccChkPoint"), each_call(_dump), needs=_L1_WORDS, on_cube=True),
    Check(("Mmad",), each_call(_product), on_cube=True),
)
