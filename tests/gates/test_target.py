import codecs

import pytest

from gates.target import TargetGate, gate
from kb.platform import find_platform
from opspec.task import Task
from tests.gates.device_source import bundle_of, kernel, marked


def inspect(folder, files, target="a5", **options):
    task = Task(op="any", platform=find_platform(target))
    return TargetGate().inspect(task, bundle_of(folder, files, target, **options))


def lines(verdict, severity):
    return [(finding.file, finding.line) for finding in verdict.findings if finding.severity == severity]


def assert_as_marked(folder, files, target="a5"):
    verdict = inspect(folder, files, target)
    assert (lines(verdict, "error"), lines(verdict, "warning")) == (marked(files, "HERE"), marked(files, "WARN"))
    assert verdict.not_checked == ()
    return verdict


GATHER = """\
Nd2NzParams form; DataCopy(l1, gm, form);
for (int i = 0; i < 4; ++i) {
    LoadData2DParams p;
    p.repeatTimes = 2;
    p.srcStride = %d;
    LoadData(a[i * 512], l1[i * 256], p); %s
}"""
MATMUL = "Matmul<MatmulType<TPosition::GM, CubeFormat::ND, %s>, B, C> mm; mm.IterateAll(gm);"
SET = "CrossCoreSetFlag<%d, PIPE_FIX>(3);\n"

# Each fault, what its message must say, and its twin that is right for A5.
FAULTS = [
    ("LoadData(a, gm[n], p);", "Copy to L1", "LoadData(l1, gm, p); LoadData(a, l1, p);"),
    ("AscendC::LoadData<half>(b[n], gm, p);", "Copy to L1", "AscendC::LoadData<half>(b[n], l1, p);"),
    ("load_gm_to_ca((__ca__ half*)0, (__gm__ half*)x, 0, 1);", "Copy to L1", "int load_gm_to_ca = 0;"),
    ("DataCopy(gm[n], l1, n);", "through UB", "DataCopy(gm[n], ub, n); DataCopy(l1, gm, n);"),
    ("copy_cbuf_to_gm(x, 0, 0, 1, 1, 0, 0);", "through UB", 'printf("copy_cbuf_to_gm(x)"); // copy_cbuf_to_gm(x);'),
    ("Fill(a, {1, 1, 0, 1});", "Fill L1", "Fill(l1, {1, 1, 0, 1});"),
    (
        "InitConstValue(b.ReinterpretCast<int16_t>(), p);",
        "Fill L1",
        "InitConstValue(l1.ReinterpretCast<int16_t>(), p);",
    ),
    ("LoadDataWithTranspose(a, l1, p);", "ifTranspose", "LoadDataWithTranspose(b, l1, p);"),
    ("LoadData(a, l1, LoadData3DParamsV1<half>());", "LoadDataWithStride", "LoadDataWithStride(a, l1, p);"),
    ("SetLoadDataBoundary(0);", "Delete it", "SetLoadDataPaddingValue(0);"),
    ("GetReduceMaxMinCount<half>(v, i);", "Reg::Reduce", "ReduceMax(ub, ub, ub, n);"),
    ("CheckLocalMemoryIA({});", "Delete it", ""),
    ("MmadWithSparse(c, a, b, p);", "Expand the weights", "Mmad(c, a, b, p);"),
    ("Matmul<A, B, C> mm; mm.SetSparseIndex(gm);", "Expand the weights", "Matmul<A, B, C> mm; mm.SetBias(gm);"),
    ("Mmad(c, a.ReinterpretCast<int4b_t>(), b, p);", "int8", "Cast(ub, ub.ReinterpretCast<int4b_t>(), mode, n);"),
    (MATMUL % "int4b_t", "int8", MATMUL % "int8_t" + " LocalTensor<int4b_t> packed;"),
    ("Conv3dApi::Conv3D<A, B, C> conv; conv.IterateAll(gm);", "LoadData and Mmad", MATMUL % "half"),
    ("Hccl<TYPE> h; h.BatchWrite(x, 1);", "collective", "Hccl<TYPE> h; h.GetRankId();"),
    ("pipe_barrier(PIPE_V);", "PipeBarrier<PIPE_V>", "pipe_barrier(PIPE_ALL); PipeBarrier<PIPE_V>();"),
    ("constexpr pipe_t p = PIPE_V; pipe_barrier(p);", "PipeBarrier<PIPE_V>", "const auto p = PIPE_M; pipe_barrier(p);"),
    ("PipeBarrier<PIPE_S>();", "Delete it", "PipeBarrier<PIPE_ALL>(); CrossCoreWaitFlag<2, PIPE_S>(1);"),
    ("asc_brcb(p, q);", "exists on A3", "asc_add(p, q, r, m);"),
    (SET % 4 + "CrossCoreWaitFlag(3);", "CrossCoreWaitFlag<4,", SET % 2 + "CrossCoreWaitFlag(3);"),
    (SET % 2 + "CrossCoreWaitFlag<4, PIPE_V>(3);", "<2,", SET % 2 + SET % 4 + "CrossCoreWaitFlag<4, PIPE_V>(3);"),
    (
        "if ASCEND_IS_AIC { CrossCoreSetFlag<2, PIPE_MTE3>(1); }",
        "FIX",
        "if ASCEND_IS_AIC { return; } CrossCoreSetFlag<2, PIPE_MTE3>(1);",
    ),
    (
        "__VEC_SCOPE__ { for (uint16_t i = 0; i < 2; ++i)\nfor (int j = 0; j < 2; j++) {} }",
        "uint16_t",
        "for (int j = 0; j < 2; j++) { __VEC_SCOPE__ { for (uint16_t i = 0; i < 2; ++i) {} } } for (int k = 0; k; ) {}",
    ),
    (
        "uint32_t i; __VEC_SCOPE__ { for (i = 0; i < n; i += 1) {} }",
        "uint32_t",
        "using Small = uint16_t; __VEC_SCOPE__ { for (Small i = 0; i < n; i += 1) {} }",
    ),
]


@pytest.mark.parametrize(("fault", "remedy", "twin"), FAULTS, ids=[" ".join(row[0].split())[:50] for row in FAULTS])
def test_a_fault_is_blocked_with_its_remedy_and_its_twin_is_not(tmp_path, fault, remedy, twin):
    (finding,) = assert_as_marked(tmp_path, kernel(f"{fault} // HERE")).findings
    assert remedy in finding.message
    assert_as_marked(tmp_path, kernel(twin))
    assert_as_marked(tmp_path, kernel(f"#if __NPU_ARCH__ == 2201\n{fault}\n#else\n{twin}\n#endif"))


def test_a3s_order_of_l0a_is_an_error_only_when_its_numbers_are_known(tmp_path):
    assert_as_marked(tmp_path, kernel(GATHER % (4, "// HERE")))
    assert_as_marked(tmp_path, kernel(GATHER % (1, "")))
    assert_as_marked(tmp_path, kernel((GATHER % (4, "// WARN")).replace("= 2", "= n")))
    assert_as_marked(tmp_path, kernel((GATHER % (4, "")).replace("(a[", "(b[")))


BAD = "pipe_barrier(PIPE_V);"
STEP = "template <bool kOld> __aicore__ inline void Step() {\nif constexpr (kOld) { " + BAD + " %s\n} }"
CLASS = """\
template <typename T, int kMode = 0> struct Op { __aicore__ void Run(); void Spare() { pipe_barrier(PIPE_V); } };
template <typename U, int kWay> __aicore__ void Op<U, kWay>::Run() {
    if constexpr (std::is_same_v<U, half> && kWay > 0) { SetLoadDataBoundary(0); %s
} }"""
SPECIAL = """\
enum class Kind { Old, New };
template <Kind k> struct Mover { __aicore__ Mover() {} __aicore__ void operator()(int) {} };
template <> struct Mover<Kind::Old> {
    __aicore__ Mover() { pipe_barrier(PIPE_V); %s
    }
};"""
FUNCTOR = """\
template <class F> struct Host { F f; __aicore__ void Run() { f(1); } };
struct Good { __aicore__ void operator()(int) {} };
struct Bad { __aicore__ void operator()(int) { pipe_barrier(PIPE_V); %s
} };"""
OVERLOADS = "__aicore__ void Put(LocalTensor<half> t) {}\n__aicore__ void Put(GlobalTensor<half> t) { " + BAD + " %s\n}"

# Code with a fault, a body that reaches it, and one that does not.
REACHED = {
    "function": ("__aicore__ void Old() { " + BAD + " %s\n}", "Old();", "// Old();"),
    "template argument": (STEP, "Step<1 + 1 == 2>();", "Step<false>();"),
    "class template": (CLASS, "Op<half, 1> op; op.Run();", "Op<half> op; op.Run(); Op<float, 1>().Run();"),
    "specialisation": (SPECIAL, "using M = Mover<Kind::Old>; M m;", "Mover<Kind::New> m; m(1);"),
    "functor": (FUNCTOR, "Host<Bad> h; h.Run();", "Host<Good> h; h.Run();"),
    "overload": (OVERLOADS, "Put(gm[1]);", "Put(ub[1]);"),
    "same name": (
        "struct A { __aicore__ void Run() {} };\nstruct B { __aicore__ void Run() { "
        + BAD
        + " %s\n} };\nstruct C : B {};",
        "C c; auto* p = &c; p->Run();",
        "A one; one.Run();",
    ),
    "namespace": (
        "namespace a5 { __aicore__ void Run() {} }\nnamespace a3 { __aicore__ void Run() { " + BAD + " %s\n} }",
        "a3::Run();",
        "a5::Run();",
    ),
    "argument": ("__aicore__ void Run(bool old) { if (old) { " + BAD + " %s\n} }", "Run(n > 1);", "Run(false);"),
    "function as a value": ("__simd_vf__ void Vf() { " + BAD + " %s\n}", "asc_vf_call<Vf>();", ""),
    "macro": ("#define SYNC(pipe) pipe_barrier(pipe)\n__aicore__ void Old() { SYNC(PIPE_V); %s\n}", "Old();", ""),
}


@pytest.mark.parametrize("name", REACHED)
def test_only_what_a_kernel_reaches_is_judged(tmp_path, name):
    code, reaching, avoiding = REACHED[name]
    assert_as_marked(tmp_path, kernel(reaching, code % "// HERE"))
    assert_as_marked(tmp_path, kernel(avoiding, code % ""))


@pytest.mark.parametrize(
    "dead",
    [
        "if (false) { @ }",
        "if (1) {} else { @ }",
        "constexpr int k = 2; if constexpr (k * 2 < 3) @",
        "bool old = false; if (old && n) { @ }",
        "if constexpr (__NPU_ARCH__ == 2201) { @ }",
        "if constexpr (sizeof(half) == 4 || SupportType<half, float, int>()) { @ }",
        "return; @",
        "if (true) return; @",
        "while (0) { @ }",
        "for (int i = 0; i < 0; ++i) { @ }",
        "auto never = [&] { @ }; (void)never;",
        "\n#if 0\n@\n#endif\n#ifdef ASCENDC_CPU_DEBUG\n@\n#endif\n#ifndef __NPU_ARCH__\n@\n#endif",
    ],
)
def test_dead_code_is_not_judged(tmp_path, dead):
    assert_as_marked(tmp_path, kernel(dead.replace("@", BAD)))


@pytest.mark.parametrize(
    "live",
    [
        "bool old = false; if (n) old = true; if (old) { @",
        "volatile bool old = false; if (old) { @",
        "if (n) return; { @",
        "switch (n) { case 0: break; default: @",
        "if constexpr (std::is_same_v<DTYPE_X, half>) { @",
        "auto step = [&] { @ }; step(); {",
        "{\n#ifdef SOME_FLAG\n@\n#endif",
    ],
)
def test_code_that_may_run_is_judged(tmp_path, live):
    head, _, rest = live.replace("@", BAD + "@").partition("@")
    assert_as_marked(tmp_path, kernel(f"{head} // HERE\n{rest}\n}}"))


OWNER = """\
template <TPosition kPlace> class Op {
public:
    __aicore__ void Init(TPipe& pipe) { held_ = buffer_.template Get<half>(); }
    __aicore__ void Run() { Write(%s); }
private:
    template <class T> __aicore__ void Write(const T& tile) { DataCopy(out_, tile, 16); %s
    }
    TQue<kPlace, 1> queue_;
    TBuf<kPlace> buffer_;
    LocalTensor<half> held_, slots_[2];
    GlobalTensor<half> out_;
    __aicore__ LocalTensor<half> Slot() { slots_[1].address_.logicPos = (uint8_t)kPlace; return slots_[1]; }
};"""


@pytest.mark.parametrize(
    "tensor",
    [
        *("queue_.template DeQue<half>()", "buffer_.template Get<half>()[16]", "held_", "this->held_", "Slot()"),
        "LocalTensor<half>(kPlace, 0, 16)",
    ],
)
def test_a_tensors_memory_is_followed(tmp_path, tensor):
    body = "TPipe pipe; Op<TPosition::%s> op; op.Init(pipe); op.Run();"
    assert_as_marked(tmp_path, kernel(body % "B1", OWNER % (tensor, "// HERE")))
    assert_as_marked(tmp_path, kernel(body % "VECOUT", OWNER % (tensor, "")))


def test_tensors_of_two_calls_are_not_mixed(tmp_path):
    copy = "template <class D, class S> __aicore__ void Move(D d, S s) { DataCopy(d, s, 16); %s\n}"
    assert_as_marked(tmp_path, kernel("Move(l1, gm); Move(gm, ub);", copy % ""))
    assert_as_marked(tmp_path, kernel("Move(l1, gm); Move(gm, l1);", copy % "// HERE"))
    assert_as_marked(
        tmp_path, kernel("auto t = l1; t = ub; DataCopy(gm, t, n); { auto l1 = ub; DataCopy(gm, l1, n); }")
    )


def test_what_the_compiler_rejects_in_a_template_is_blocked_even_if_it_never_runs(tmp_path):
    loop = (
        "template <class T> __aicore__ void Spare() { __VEC_SCOPE__ {\nfor (uint32_t i = 0; i < 2; i++) {} // HERE\n} }"
    )
    assert_as_marked(tmp_path, kernel("", loop))
    step = f"template <class T> __aicore__ void Step() {{ if constexpr (!std::is_same_v<T, float>) {BAD} }} // HERE"
    assert_as_marked(tmp_path, kernel("Step<float>();", step))


def test_a_users_own_function_may_have_the_toolkits_name(tmp_path):
    own = "struct Op { __aicore__ void SetLoadDataBoundary(int) {} __aicore__ void Run() { SetLoadDataBoundary(1); } };"
    own += "\nnamespace mine { __aicore__ void Fill(LocalTensor<half> t, int v) {} }"
    assert_as_marked(tmp_path, kernel("Op op; op.Run(); op.SetLoadDataBoundary(0); mine::Fill(a, 0);", own))
    assert_as_marked(tmp_path, kernel("Fill(a, p); // HERE\nAscendC::SetLoadDataBoundary(0); // HERE", own))


def test_a_fault_that_a_macro_of_the_build_selects_is_certain_once_that_is_set(tmp_path):
    files = kernel(f"if constexpr (SCENARIO == 4) {BAD} // WARN")
    assert "SCENARIO" in assert_as_marked(tmp_path, files).findings[0].message
    assert inspect(tmp_path, files, defines={"SCENARIO": "4"}).outcome == "blocked"
    assert inspect(tmp_path, files, defines={"SCENARIO": "1"}).findings == ()


def test_a_launch_gives_a_kernel_its_template_arguments(tmp_path):
    source = f"template <int k> __global__ void kernel() {{ if constexpr (k == 2) {BAD} %s\n}}\n"
    source += "int main() { kernel<%d><<<1, nullptr, 0>>>(); }"
    assert_as_marked(tmp_path, {"op.asc": source % ("// HERE", 2)})
    assert_as_marked(tmp_path, {"op.asc": source % ("", 1)})


@pytest.mark.parametrize(
    ("body", "before", "words"),
    [
        ("Exp(ub, ub, n); // WARN\nSqrt(ub, ub, n);", "", "subnormal"),
        ("Add(ub, ub, ub, n);\nAdd(ub, ub, ub, 64, 1, {1, 1, 1, 8, 8, 8}); // WARN", "", "slower"),
        ("Mmad(c, c, c, p); // WARN", "", "SetHF32Mode"),
        ("LoadData3DParamsV2<half> p; LoadData(a, l1, p); // WARN", "", "LoadDataWithStride"),
        ("vadd(p, q, r, 1, 1, 1, 1, 8, 8, 8); // WARN", "", "built-in"),
        ("SetSaturationFlag<mode>(true); // WARN", "", "Test it on a card"),
        ("DumpTensor(l1, 0, n); // WARN\nDumpTensor(ub, 0, n);", "", "CANN 9.1"),
        ("CrossCoreSetFlag<2, PIPE_FIX>(1); CrossCoreWaitFlag<0, PIPE_V>(1); // WARN", "", "setter's mode"),
        ("Use(UB_BYTES);", "constexpr uint32_t UB_BYTES = 192 * 1024; // WARN", "Ask the platform"),
        ("", '#include "impl/basic_api/kernel_utils.h" // WARN', "internal"),
        ("\n#ifdef __DAV_C220_VEC__ // WARN\nAbs(ub, ub, n);\n#endif", "", "__DAV_VEC__"),
        ("", 'void Register() { this->AICore().AddConfig("ascend910b"); } // WARN', "ascend950"),
    ],
)
def test_speed_subnormals_and_guarantees_are_warned_of_once(tmp_path, body, before, words):
    verdict = assert_as_marked(tmp_path, kernel(body, before))
    assert words in verdict.findings[0].message and verdict.outcome == "passed"


def test_code_for_a5_gets_no_advice_about_a3(tmp_path):
    assert_as_marked(tmp_path, kernel("Exp<half, kExact>(ub, ub, n); if (false) Ln(ub, ub, n);"))
    assert_as_marked(tmp_path, kernel("Exp(ub, ub, n); __VEC_SCOPE__ { Reg::RegTensor<half> r; Reg::Exp(r, r, m); }"))
    assert_as_marked(tmp_path, kernel("asc_copy_gm2ub_align(p, q, n); asc_loadalign(r, p);"))


def test_a3_lacks_what_a5_added(tmp_path):
    body = f"{BAD} DataCopy(gm, l1, n);\nReg::RegTensor<half> r; // HERE\n"
    body += "asc_vf_call<F>(); // HERE\nn = threadIdx.x; // HERE"
    assert_as_marked(tmp_path, kernel(body), "a3")
    own = "namespace Simt { __aicore__ void Mine() {} }\n__aicore__ void asc_syncthreads() {}"
    assert_as_marked(
        tmp_path, kernel("int threadIdx = 0; Simt::Mine(); asc_syncthreads(); Div(ub, ub, ub, n);", own), "a3"
    )


def test_an_error_directive_for_the_target_blocks(tmp_path):
    assert_as_marked(tmp_path, kernel("", '#if __NPU_ARCH__ != 2201\n#error "A3 only" // HERE\n#endif'))


def test_what_was_not_parsed_is_unchecked_and_the_rest_is_judged(tmp_path):
    files = kernel(f"{BAD} // HERE", "void broken() { int = ; }")
    verdict = inspect(tmp_path, files)
    assert lines(verdict, "error") == marked(files, "HERE")
    assert [(gap.reason, gap.required) for gap in verdict.not_checked] == [
        ("op.asc:3: this is not C++ that can be parsed", True)
    ]


@pytest.mark.parametrize("source", [b"", b"\0\1\2" * 99, b"not a kernel", kernel("")["op.asc"][:-20].encode()])
def test_a_file_with_no_readable_kernel_is_unchecked(tmp_path, source):
    assert inspect(tmp_path, {"op.asc": source}).outcome == "unchecked"


def test_a_missing_header_is_required_when_a_kernel_needs_it(tmp_path):
    include = '#include "outside/gemm.hpp"\n#include "outside/tile.hpp"'
    unused, used = (
        inspect(tmp_path, kernel(body, include))
        for body in ("int i, f, *p, *g; f(i); g(p);", "Outside::Gemm<half> g; g(a);")
    )
    assert (unused.outcome, used.outcome) == ("passed", "unchecked")
    for (gap,) in (unused.not_checked, used.not_checked):
        assert gap.reason.startswith("op.asc:3: outside/gemm.hpp") and "--include" in gap.reason


WORK = "DataCopy(ub, gm, n); Abs(ub, ub, n); DataCopy(gm, ub, n);"
PRODUCT = "LoadData(a, l1, p); Mmad(c, a, b, p); Fixpipe(gm, c, p);"
WRITER = """template <class T> struct Write { __aicore__ Write(GlobalTensor<T> to, LocalTensor<float> from) {} };
#ifdef __DAV_C220_CUBE__ %s
template <> struct Write<half> { __aicore__ Write(GlobalTensor<half> t, LocalTensor<float> f) { Fixpipe(t, f, p); } };
#endif"""


@pytest.mark.parametrize(
    ("body", "before", "words"),
    [
        (f"\n#ifdef __DAV_C220_VEC__ // HERE\n{WORK}\n#endif", "", "__DAV_VEC__"),
        (f"\n#if __CCE_AICORE__ == 220 // HERE\n{WORK}\n#else\n#endif", "", "writes no output"),
        (f"\n#if ON_A3 // HERE\n{WORK}\n#endif", "#define ON_A3 (__NPU_ARCH__ < 3000)", "3510"),
        (
            f"if ASCEND_IS_AIV {{ {WORK} }}\n#ifdef __DAV_C220_CUBE__ // HERE\n{PRODUCT}\n#endif",
            "",
            "multiplies nothing",
        ),
        (f"if ASCEND_IS_AIC {{ {PRODUCT} }}\n#ifdef __DAV_C220_VEC__ // HERE\n{WORK}\n#endif", "", "compute nothing"),
        (
            "Op op; op.Run();",
            f"__aicore__ void Work() {{ {WORK} }}\nstruct Op {{ __aicore__ void Run() {{\n"
            "#if defined(__DAV_C220_VEC__) // HERE\nWork();\n#endif\n} };",
            "writes no output",
        ),
        (
            "\n#if __NPU_ARCH__ == 2201 // HERE\nWork();\n#endif",
            f"#if __NPU_ARCH__ == 2201\n__aicore__ void Work() {{ {WORK} }}\n#endif",
            "writes no output",
        ),
        ("Mmad(c, a, b, p); Write<half>(gm, c);", WRITER % "// HERE", "empty template"),
    ],
)
def test_work_that_a5_leaves_out_is_an_error_at_its_guard(tmp_path, body, before, words):
    verdict = assert_as_marked(tmp_path, kernel(body, before))
    assert words in verdict.findings[0].message and verdict.outcome == "blocked"


@pytest.mark.parametrize(
    ("body", "before"),
    [
        (f"{WORK}\n#if __CCE_AICORE__ == 220\nPipeBarrier<PIPE_V>(); DataCopy(ub, gm, n);\n#endif", ""),
        (f"\n#if __CCE_AICORE__ == 220\n{PRODUCT}\n#else\n{WORK}\n#endif", ""),
        (f"\n#if __CCE_AICORE__ == 220\n{PRODUCT}\n#endif\n#if __CCE_AICORE__ == 310\n{WORK}\n#endif", ""),
        (f"\n#if __CCE_AICORE__ == 220\n{PRODUCT} return;\n#endif\n{WORK}", ""),
        (f"\n#if __CCE_AICORE__ == 220\n{WORK} return;\n#endif\nx[0] = 1;", ""),
        (f"\n#if defined(__DAV_C220_VEC__) || defined(__DAV_C310_VEC__)\n{WORK}\n#endif", ""),
        (f"\n#if defined(__DAV_C220_VEC__) || defined(FOR_A5)\n{WORK}\n#endif", ""),
        (f"\n#if __CCE_AICORE__ == 200\n{WORK}\n#endif", ""),
        (f"if constexpr (false) {{\n#if __CCE_AICORE__ == 220\n{WORK}\n#endif\n}}", ""),
        ("", f"__aicore__ void Unused() {{\n#if __CCE_AICORE__ == 220\n{WORK}\n#endif\n}}"),
        ("GlobalTensor<float> wide; Write<float>(wide, c);", WRITER % "// WARN"),
    ],
)
def test_extras_for_a3_and_work_with_another_branch_are_no_error(tmp_path, body, before):
    assert assert_as_marked(tmp_path, kernel(body, before)).outcome == "passed"


def test_tensors_that_are_not_followed_to_the_end_leave_it_unchecked(tmp_path, monkeypatch):
    files = kernel("Clear(l1);", "__aicore__ void Clear(LocalTensor<half> t) { Fill(t, p); }")
    assert inspect(tmp_path, files).outcome == "passed"
    monkeypatch.setattr(gate, "STEPS_TO_DECIDE", 1)
    assert inspect(tmp_path, files).outcome == "unchecked"


def test_a_walk_that_runs_out_of_steps_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(gate, "STEPS_TO_CONFIRM", 1)
    assert inspect(tmp_path, kernel("Step<false>(); Step<true>();", STEP % "")).not_checked[0].required


@pytest.mark.parametrize(
    "save",
    [lambda s: codecs.BOM_UTF8 + s.encode(), lambda s: s.replace("\n", "\r\n").encode(), lambda s: s.encode("gbk")],
    ids=["bom", "crlf", "gbk"],
)
def test_how_a_file_was_saved_changes_nothing(tmp_path, save):
    files = kernel("Step<true>();", '#include "算子 一/step.h"') | {"算子 一/step.h": "// 计算錦\n" + STEP % "// HERE"}
    clean = assert_as_marked(tmp_path, files)
    assert inspect(tmp_path, {name: save(source) for name, source in files.items()}) == clean
