"""Warnings about A3 code that runs on A5, but more slowly, without subnormals, or without a guarantee."""

from collections.abc import Sequence

from gates.target.check import Check, each_call
from gates.target.report import Report
from kb.catalogue import api_names
from kernelsrc.device.sites import Site
from kernelsrc.device.survey import Survey
from kernelsrc.device.uses import Use
from kernelsrc.device.values import Object

# A file that says one of these was written for A5, and its author needs no word about how A3 differs.
WRITTEN_FOR_A5 = frozenset(
    (
        b"RegTensor",
        b"MaskReg",
        b"MicroAPI",
        b"__VEC_SCOPE__",
        b"__simd_vf__",
        b"__simt_vf__",
        b"asc_vf_call",
        b"threadIdx",
        b"Te",
        *(
            name.encode()
            for name, row in api_names().items()
            if row.family == "c" and name.startswith("asc_") and row.targets == ("a5",)
        ),
    )
)

_FLUSHING = ("Exp", "Ln", "Sqrt", "Rsqrt", "Div", "Reciprocal")
# How many arguments each has in its form with a count. The form with repeats and strides has two more.
_COUNTED = {
    **dict.fromkeys(("Add", "Sub", "Mul", "Div", "Max", "Min", "Adds", "Muls", "Maxs", "Mins", "Axpy", "Cast"), 4),
    **dict.fromkeys(("Exp", "Ln", "Sqrt", "Rsqrt", "Reciprocal", "Abs", "Relu"), 3),
}
_BUILT_INS = (
    *("copy_gm_to_ubuf", "copy_ubuf_to_gm", "copy_ubuf_to_ubuf", "copy_gm_to_cbuf", "copy_matrix_cc_to_gm"),
    *("load_cbuf_to_ca", "load_cbuf_to_cb", "load_gm_to_cbuf", "mad", "set_vector_mask", "vector_dup", "wait_flag_dev"),
    *(
        "ffts_cross_core_sync",
        "vadd",
        "vsub",
        "vmul",
        "vdiv",
        "vmax",
        "vmin",
        "vadds",
        "vmuls",
        "vexp",
        "vcadd",
        "vcmax",
    ),
)
_UNDOCUMENTED = ("SetSaturationFlag", "GetSaturationFlag", "ListTensorDesc", "TensorDesc", "MakeLayout")


def _subnormals(use: Use, report: Report) -> None:
    if (
        len(use.types) < 2
        and isinstance(first := use.argument(0), Object)
        and first.element not in ("int16_t", "int32_t")
    ):
        report.caution(
            use,
            "subnormals",
            f"On A5, {use.word} takes subnormal numbers for zero. If they matter, give it a config with"
            " PRECISION_1ULP_FTZ_FALSE.",
        )


def _repeats(use: Use, report: Report) -> None:
    if len(use.site.arguments or ()) == _COUNTED[use.word] + 2:
        message = f"{use.word} with repeats and strides is slower on A5. Where it is hot, write it with the Reg API."
        report.caution(use, "repeats", message)


def _has_strides(site: Site, survey: Survey) -> bool:
    return len(site.spelled[1]) >= _COUNTED[site.word] + 2


def _images(use: Use, report: Report) -> None:
    report.caution(use, "AIPP", f"A5 runs {use.word} in software, so it is slower. Measure it again.")


def _built_in(use: Use, report: Report) -> None:
    report.caution(
        use,
        "built-ins",
        f"{use.word} is a built-in of the compiler, and those change between chips. Use the AscendC API.",
    )


def _c_api(use: Use, report: Report) -> None:
    message = f"The SIMD C API, as in {use.word}, has no guarantee between chips. Check each call's A5 page."
    report.caution(use, "C API", message)


def _undocumented(uses: Sequence[Use], report: Report) -> None:
    for use in uses:
        if not use.site.is_member and set(use.scopes) <= {"AscendC"} and (use.scopes or use.word != "MakeLayout"):
            message = f"The API reference denies {use.word} to A5, though its headers have it. Test it on a card."
            report.caution(use, use.word, message)


def checks() -> tuple[Check, ...]:
    c_api = [name for name, row in api_names().items() if row.family == "c" and name.startswith("asc_copy_")]
    return (
        Check(_FLUSHING, each_call(_subnormals), once=True),
        Check(_COUNTED, each_call(_repeats), screen=_has_strides, once=True),
        Check(("LoadImageToLocal", "SetAippFunctions"), each_call(_images)),
        Check(_BUILT_INS, each_call(_built_in), once=True),
        Check([name for name in c_api if "a3" in api_names()[name].targets], each_call(_c_api), once=True),
        Check(_UNDOCUMENTED, _undocumented),
    )
