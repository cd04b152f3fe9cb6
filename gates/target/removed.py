"""Calls that A5 lacks, whatever their arguments.

From asc-devkit: the 2201 to 3510 migration guide, impl/basic_api/dav_3510, and the API reference for HCCL.
"""

from collections.abc import Sequence

from gates.target.check import Check, each_call
from gates.target.paths import FILL_L0, GM_TO_L0, INT4, L1_TO_GM, TRANSPOSE_TO_L0A
from gates.target.report import Report
from kernelsrc.device.uses import Use
from kernelsrc.device.values import Named, Object

_SPARSE = "A5 has no 4:2 sparse product, so {name} does not build. Expand the weights, and use LoadData and Mmad."
_BOUNDARY = (
    "A5 drops {name}, and its loads never wrap. Delete it if the boundary is 0; otherwise split each load at the wrap."
)
_EXTREME = "A5 drops {name}, and leaves its outputs unwritten. Find the value and its index with Reg::Reduce."
_NO_UNIT = "A5's Fixpipe has no such stage, and drops {name}. Do that step on a vector core."

_FUNCTIONS = {
    name: message
    for names, message in (
        ("SetLoadDataBoundary set_l1_3d_size asc_set_l13d_size", _BOUNDARY),
        ("GetReduceMaxMinCount GetReduceRepeatMaxMinSpr get_max_min_cnt", _EXTREME),
        ("CheckLocalMemoryIA", "A5 drops {name}, so nothing is watched. Delete it."),
        ("SetFixPipeClipRelu SetFixPipeAddr", _NO_UNIT),
        ("LoadDataWithSparse MmadWithSparse load_cbuf_to_cb_sp mad_sp", _SPARSE),
        ("asc_copy_l12l0b_sparse asc_copy_l12l0b_sparse_sync asc_mmad_sparse asc_mmad_sparse_sync", _SPARSE),
        ("mad_s4 asc_mmad_s4 asc_mmad_s4_sync", INT4),
        ("load_gm_to_ca load_gm_to_cb asc_copy_gm2l0a asc_copy_gm2l0a_sync", GM_TO_L0),
        ("asc_copy_gm2l0b asc_copy_gm2l0b_sync", GM_TO_L0),
        ("copy_cbuf_to_gm asc_copy_l12gm", L1_TO_GM),
        ("create_ca_matrix create_cb_matrix create_ca_matrix_bf16 create_cb_matrix_bf16", FILL_L0),
        ("asc_fill_l0a asc_fill_l0b asc_fill_l0b_sync", FILL_L0),
        ("load_cbuf_to_ca_transpose asc_copy_l12l0a_trans asc_copy_l12l0a_trans_sync", TRANSPOSE_TO_L0A),
    )
    for name in names.split()
}
# The migration guide lists GetRankId and GetRankDim too, but their own pages and the 3510 headers have them.
_HCCL = (
    *("BatchWrite", "Iterate", "Query", "InterHcclGroupSync", "GetWindowsInAddr", "GetWindowsOutAddr"),
    *("QueueBarrier", "GetQueueNum"),
)
_CONVOLUTIONS = ("Conv3D", "Conv3DBackpropInput", "Conv3DBackpropFilter")
_MATMULS = ("Matmul", "MatmulImpl")
NAMES = frozenset(_FUNCTIONS)


def _function(use: Use, report: Report) -> None:
    report.fault(use, _FUNCTIONS[use.word].format(name=use.word))


def _methods(uses: Sequence[Use], report: Report) -> None:
    for use in (use for use in uses if use.site.arguments is not None):
        receiver = use.receiver
        kind = receiver.type if isinstance(receiver, Object) and receiver.type else Named("")
        if use.word == "SetSparseIndex" and use.site.is_member:
            report.fault(use, _SPARSE.format(name=use.word))
        elif kind.name == "Hccl" and use.word in _HCCL:
            report.fault(
                use, f"A5 does not support Hccl::{use.word}. Use a collective such as AlltoAllV, with Commit and Wait."
            )
        elif kind.name in _CONVOLUTIONS and use.word.startswith("Iterate"):
            report.fault(use, f"A5 does not support the {kind.name} API. Write the convolution with LoadData and Mmad.")
        elif kind.name in _MATMULS and use.word.startswith("Iterate") and any(map(_holds_int4, kind.arguments[:2])):
            report.fault(use, INT4.format(name="this Matmul"))
        elif not kind.name or (kind.name in _MATMULS and use.unit_says("int4b_t")):
            report.defer(use)


def _holds_int4(operand: object) -> bool:
    parts = operand.arguments if isinstance(operand, Named) else ()
    return any(isinstance(part, Named) and part.name == "int4b_t" for part in parts)


CHECKS = (
    Check(_FUNCTIONS, each_call(_function)),
    Check(("SetSparseIndex",), _methods),
    Check(_HCCL, _methods, needs=("Hccl",)),
    Check(("Iterate", "IterateAll", "IterateBatch", "IterateNBatch"), _methods, needs=(*_CONVOLUTIONS, "int4b_t")),
)
