import pytest

from gates.cube_reach import reaches_cube
from tests.gates.device_source import bundle_of, kernel, marked

PRODUCT = "template <bool kCube> __aicore__ void Product() { if constexpr (kCube) Mmad(c, a, b, p); %s\n}"


@pytest.mark.parametrize(
    ("body", "before"),
    [
        ("Mmad(c, a, b, p); // HERE", ""),
        ("if ASCEND_IS_AIC { AscendC::MmadMx(c, a, b, p); } // HERE", ""),
        ("\n#ifdef __DAV_CUBE__\nmad(c, a, b, 16, 16, 16); // HERE\n#endif", ""),
        ("asc_mmad(c, a, b, 16, 16, 16); // HERE", ""),
        ("Te::Mmad(atom, c, a, b); // HERE", ""),
        ("Op op; op.Run();", "struct Op { Matmul<A, B, C> mm; __aicore__ void Run() { mm.IterateAll(gm); } }; // HERE"),
        ("if ASCEND_IS_AIV { Matmul<A, B, C> mm; while (mm.template Iterate<true>()) {} } // HERE", ""),
        ("Product<true>();", PRODUCT % "// HERE"),
        ("CUBE(c, a, b, p); // HERE", "#define CUBE Mm##ad"),
        ("Mmad(c, a, b);", "__aicore__ void Mmad(T c, T a, T b) { AscendC::Mmad(c, a, b, p); } // HERE"),
    ],
)
def test_a_cube_call_is_found(tmp_path, body, before):
    files = kernel(body, before)
    reach = reaches_cube(bundle_of(tmp_path, files), 3510)
    assert reach.reaches is True
    assert [(reach.call.file, reach.call.line)] == marked(files, "HERE")


@pytest.mark.parametrize(
    ("body", "before"),
    [
        ('printf("Mmad(c, a, b, p)"); // Mmad(c, a, b, p);', ""),
        ("if (false) Mmad(c, a, b, p); MmadParams p; Matmul<A, B, C> mm;", ""),
        ("\n#if __NPU_ARCH__ == 2201\nMmad(c, a, b, p);\n#endif", ""),
        ("if ASCEND_IS_AIV { Mmad(c, a, b, p); }", ""),
        ("KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY); Mmad(c, a, b, p);", ""),
        ("", PRODUCT % ""),
        ("Product<false>();", PRODUCT % ""),
        ("Mmad(c, a, b, 1);", "__aicore__ void Mmad(T c, T a, T b, int n) { Axpy(c, a, b, n); }"),
        ("Rows rows; rows.IterateAll();", "struct Rows { __aicore__ void IterateAll() {} };"),
        ("Abs(ub, ub, n);", '#include "outside/gemm.hpp"'),
    ],
)
def test_a_decoy_does_not_count(tmp_path, body, before):
    files = kernel(body, before)
    reach = reaches_cube(bundle_of(tmp_path, files), 3510)
    assert reach.reaches is False
    assert [(reach.entry.file, reach.entry.line)] == marked(files, "__global__")


@pytest.mark.parametrize(
    ("files", "why"),
    [
        (kernel("Run();", "__aicore__ void Run() { int = ; }"), "op.asc:3: this is not C++"),
        (kernel("Outside::Gemm<half>{}(a);", '#include "outside/gemm.hpp"'), "--include"),
        ({"op.asc": "__aicore__ void Run() { Mmad(c, a, b, p); }"}, "no kernel entry"),
    ],
)
def test_what_cannot_be_seen_is_unknown(tmp_path, files, why):
    reach = reaches_cube(bundle_of(tmp_path, files), 3510)
    assert reach.reaches is None and why in reach.unknown
