"""Text before and after, and what is said about it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kb.platform import find_platform
from workers.translate.file import File
from workers.translate.layout import lay_out
from workers.translate.passes import spelling
from workers.translate.program import Program
from workers.translate.step import Plan
from workers.translate.translating import MISREAD, translate

A5 = find_platform("a5")
INCLUDE = '#include "a5_port/a5_port.h"\n'
HEAD = "__global__ void k(float* f, const float* c, int* i, half* h, long long* l, float x, int n) {\n"


def ported(text, sources=("k.cu",), **others):
    texts = {"k.cu": text, **{name.replace("_", "."): each for name, each in others.items()}}
    program = Program({name: File.of(name, each) for name, each in texts.items()}, sources)
    return translate(program, Plan(A5), spelling.PASSES)


def text_of(translated, name="k.cu"):
    assert translated.verdict.not_checked == ()
    return translated.program.files[name].text.removeprefix(INCLUDE)


def said(translated):
    return [(finding.line, finding.message) for finding in translated.verdict.findings]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("x = __shfl_xor_sync(__activemask(), x, 1);", "x = asc_shfl_xor(x, 1);"),
        ("*l = __shfl_sync(~0u, l[1], 0, 8);", "*l = A5Port::Shfl(l[1], 0, 8);"),
        ("atomicAdd(f + n, x); atomicAdd(h, h[1]);", "asc_atomic_add(f + n, x); asc_atomic_add(h, h[1]);"),
        ("x = (float)atomicAdd(h, h[1]);", "x = (float)A5Port::AtomicAdd(h, h[1]);"),
        ("x = __ldcg(f) + __ldcg(c) + ::__ldg(c);", "x = asc_ldcg(f) + A5Port::LoadFresh(c) + A5Port::LoadCached(c);"),
        ("n = min(n, 4) + min(n, 4u); x = max(x, 0.f);", "n = min(n, 4) + A5Port::Min(n, 4u); x = fmaxf(x, 0.f);"),
        ("x = std::max(x, *c) + std::exp(x);", "x = A5Port::Larger(x, *c) + expf(x);"),
        ("float exp = 1, max = exp; p.log(max); A::pow(x);", None),
        ("int half = n / 2; f[half] = (float)h[half];", "int half_ = n / 2; f[half_] = (float)h[half_];"),
        ("{ int half = 1; } half y = *h;", "{ int half_ = 1; } half y = *h;"),
        ('// __syncthreads\nprintf("__expf 1.0 %d", n);', None),
        ("x *= 0.5; x += 1 / 3.0; n = 1e9 + 7;", "x *= 0.5f; x += static_cast<float>(1 / 3.0); n = 1e9 + 7;"),
        ("x = x * (2 * M_PI) + (float)M_E;", "x = x * static_cast<float>(2 * M_PI) + (float)M_E;"),
        ("static __shared__ alignas(8) float s[4];", "__ubuf__ __align__(8) float s[4];"),
        ("float __align__(16) a[4];", "float __attribute__((aligned(16))) a[4];"),
        ("__shared__ float* rows[2];", "__ubuf__ std::add_pointer_t<float> rows[2];"),
        ("auto g = [&] { return f[n]; };", "auto g = [&]() __attribute__((cce_aicore)) { return f[n]; };"),
        (
            "uint3 t = threadIdx; int3 u = make_int3(1, 2, 3);",
            "dim3 t = threadIdx; A5Port::Int3 u = A5Port::Int3::Make(1, 2, 3);",
        ),
        ("float4 v = make_float4(x, x, x, x);", None),
        ("if constexpr (std::is_same_v<decltype(x), double>) return;", None),
        (
            '#if __CUDA_ARCH__ < 700\nasm(""); __half y;\n#endif',
            '#if A5_PORT_CUDA_ARCH < 700\nasm(""); half y;\n#endif',
        ),
    ],
)
def test_in_a_kernel(before, after):
    assert text_of(ported(f"{HEAD}{before}\n}}")) == f"{HEAD}{after or before}\n}}"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("static inline __device__ __forceinline__ int f();", "static inline __aicore__ int f();"),
        ("#define BOTH __device__ __host__ __forceinline__", "#define BOTH __host__ __aicore__ inline"),
        ("float __device__ f(float x) { return exp(x); }", "__aicore__ float f(float x) { return expf(x); }"),
        ("void f(Tensor t) { dim3 a, b; t.half(); }", "void f(Tensor t) { dim3 a{1}, b{1}; t.half(); }"),
        (
            "template <> struct A<double> { using type = double; };\n__global__ void k(A<float>::type a) {}",
            None,
        ),
        (
            "V min(V a, V b) { return {min(a.x, b.x)}; }",
            "using A5Port::CudaOverloads::min;\nV min(V a, V b) { return {min(a.x, b.x)}; }",
        ),
        ("#include <omp.h>\nint f();", "int f();"),
        ("#include <omp.h>\nint f() { return omp_get_max_threads(); }", None),
        ("double f(double x) { return exp(x * 0.5); }", None),
        ("int f(int n) { return min(n, 4); }", "int f(int n) { return A5Port::Min(n, 4); }"),
        (
            "#define min(a, b) a\n__device__ float f(float x) { return min(x, x); }",
            "#define min(a, b) a\n__aicore__ float f(float x) { return min(x, x); }",
        ),
        (
            "#define Min 3\n__device__ int f(int n) { return min(n, 1u) + Min; }",
            "#define Min_ 3\n__aicore__ int f(int n) { return A5Port::Min(n, 1u) + Min_; }",
        ),
        ("typedef unsigned short half;\nhalf f(half);", "typedef unsigned short half_;\nhalf_ f(half_);"),
        ("__device__ int laneid() { return 1; }", "__aicore__ int laneid_() { return 1; }"),
        (
            "const double PI = 3.14;\n#define R (PI / 180)\n__device__ float f(float x) { return x * R; }",
            "const double PI = 3.14;\n#define R (PI / 180)\n"
            "__aicore__ float f(float x) { return x * static_cast<float>(R); }",
        ),
        (
            "#define A(x) exp(x * 0.5)\n#define B(x) exp(x * 0.5)\n__global__ void k() { A(1); }\nint main() { B(1); }",
            "#define A(x) expf(x * 0.5f)\n#define B(x) exp(x * 0.5)\n__global__ void k() { A(1); }\n"
            "int main() { B(1); }",
        ),
        (
            "constexpr int two() { return 2; }\n__global__ void k(int* n) { *n = two(); }",
            "__host__ __aicore__ constexpr int two() { return 2; }\n__global__ void k(int* n) { *n = two(); }",
        ),
        (
            "__host__ __device__ int f() {\n#ifdef __CUDA_ARCH__\nreturn 1;\n#endif\n}",
            "__host__ __aicore__ int f() {\n#ifdef __NPU_ARCH__\nreturn 1;\n#endif\n}",
        ),
        (
            "void f(__half* h, float x) { h[0] = x; x = (float)h[1] + __half2float(*h); }",
            "void f(half* h, float x) { h[0] = A5Port::Convert<half>(x); "
            "x = A5Port::Convert<float>(h[1]) + A5Port::Convert<float>(*h); }",
        ),
        ("void f(float4* p) { p[0].x = 1; }", "void f(A5Port::Float4* p) { p[0].x = 1; }"),
        ("void f(float* p) { launch((float4*)p, sizeof(float4)); }", None),
        (
            "using namespace cooperative_groups;\n__device__ int f(thread_block b, T t) { sync(b); "
            "return reduce(t, 1, plus<int>()); }",
            "using namespace cooperative_groups;\n__aicore__ int f(thread_block b, T t) { b.sync(); "
            "return A5Port::GroupReduce(t, 1, A5Port::Plus<int>()); }",
        ),
        (
            "using namespace cub;\ntypedef BlockReduce<int, 64> BlockReduce;",
            "typedef A5Port::BlockReduce<int, 64> BlockReduce;",
        ),
    ],
)
def test_in_a_file(before, after):
    assert text_of(ported(before)) == (after or before)


@pytest.mark.parametrize(
    ("outside", "inside", "words"),
    [
        ("", "double sum = 0;", "double precision"),
        ("typedef double real;", "real sum = 0;", "`real` is double"),
        ("struct P { double scale; };", "P p; x *= p.scale;", "member `scale`"),
        ("struct P { double x; };", "P p; x *= p.x;", "member `x`"),
        (
            "template <class T> struct A { typedef T type; }; template <> struct A<float> { typedef double type; };",
            "A<float>::type a;",
            "double",
        ),
        ("", "x *= 1e-60;", "no float can hold"),
        ("", 'asm volatile("exit;");', "inline PTX"),
        ("", "x = tex2D<float>(n, x, x);", "texture"),
        ("using namespace nvcuda;", "wmma::fill_fragment(a, 0);", "WMMA"),
        ("", "nvcuda::wmma::mma_sync(a, b, c, a);", "WMMA"),
        ("", "__pipeline_commit();", "asynchronous copy"),
        ("namespace cg = cooperative_groups;", "cg::this_grid().sync();", "spans blocks"),
        ("using namespace cooperative_groups;", "this_grid().sync();", "spans blocks"),
        ("namespace cg = cooperative_groups;", "cg::tiled_partition<64>(b);", "64 threads"),
        ("", "k<<<1, 1>>>();", "launches another"),
        ("", "f = (float*)malloc(4);", "memory on the device"),
        ("", "f = new float[4];", "memory on the device"),
        ("", "x = curand_uniform(&state);", "CUDA library"),
        ("", "cub::BlockRadixSort<int, 1, 1> sort;", "cub::BlockRadixSort"),
        ("", "thrust::sort(f, f + n);", "thrust::sort"),
        ("", "std::vector<int> v;", "std::vector"),
        ("", "n = rand();", "C library"),
        ("", "n = __vadd4(n, n);", "`__vadd4` has no A5 form"),
        ("", "__shared__ unsigned long long s; atomicAdd(&s, 1);", "only in global memory"),
        ("", "__shared__ float *a, *b;", "pointer on its own"),
        ("#define V(n) float##n", "V(3) v;", "pastes `float3`"),
    ],
)
def test_what_has_no_form_is_named_with_its_line(outside, inside, words):
    translated = ported(f"{outside}\n{HEAD}{inside}\n}}")
    assert [gap.reason for gap in translated.verdict.not_checked if "k.cu:3: " in gap.reason and words in gap.reason]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("template <class T> __global__ void k(T* p) {}\nvoid f(double* p) { k<<<1, 1>>>(p); }", "double"),
        (
            "template <class T> __global__ void k() {} template <class T> void f() { k<T><<<1, 1>>>(); }\n"
            "int main() { f<double>(); }",
            "double",
        ),
        ("__device__ int f(int n) {\nreturn n ? f(n - 1) : 0; } __global__ void k() { f(3); }", "recursion"),
        ("void f() {\nauto g = [] __device__ (int n) { return n; }; }", "lambda"),
        ("struct P { double s;\n__device__ float f() { return s; } }; __global__ void k(P p) { p.f(); }", "member `s`"),
        ("\n#define SHUFFLE __shfl_sync", "mask"),
        ("void f(half* h) {\n*h = __hadd(*h, *h); }", "on the host"),
    ],
)
def test_what_has_no_form_outside_a_kernel(text, words):
    assert [gap.reason for gap in ported(text).verdict.not_checked if "k.cu:2: " in gap.reason and words in gap.reason]


def test_a_function_that_no_kernel_uses_is_left_out():
    translated = ported(
        '__device__ int a() { asm("x"); }\n__device__ int b() { return a(); }\n'
        "__device__ double atomicAdd(double* p, double v) { return v; }\n"
        "__host__ __device__ double c() { return 1; }\n__global__ void k(float* p) { atomicAdd(p, 1); }"
    )
    assert text_of(translated).split("\n")[-2:] == [
        "__host__ double c() { return 1; }",
        "__global__ void k(float* p) { asc_atomic_add(p, 1); }",
    ]
    assert [line for line, message in said(translated) if "left out" in message] == [1, 2, 3]


def test_narrowing_is_said_only_where_it_can_change_a_result():
    translated = ported(f'{HEAD}float a = 0.1;\nx *= 0.1;\nx = sqrt(n);\nprintf("%d %.2f", n, x);\n}}')
    assert sorted(line for line, _ in said(translated)) == [3, 4, 5]


def test_one_header_stands_for_cudas():
    translated = ported(
        '// About.\n#include <stdio.h>\n#include <cuda.h>\n#include <cuda_fp16.h>\n#include "a.h"\n'
        '#include "b.cu"\n#include "c.h"\n',
        ("k.cu", "d.cpp"),
        a_h="#ifndef A\n#define A\n#ifdef __CUDACC__\n#include <cuda.h>\n#endif\n#endif\n",
        b_cu="#define N 1\n#include <cuda_runtime.h>\n",
        c_h="int plain();\n",
        d_cpp='#include "a.h"\n',
    )
    assert (
        text_of(translated)
        == f'// About.\n#include <stdio.h>\n{INCLUDE}#include "a.h"\n#include "b.asc"\n#include "c.h"\n'
    )
    assert text_of(translated, "a.h") == f"#ifndef A\n#define A\n{INCLUDE}#ifdef A5_PORT_CUDACC\n#endif\n#endif\n"
    assert translated.program.files["b.cu"].text == f"{INCLUDE}#define N 1\n"
    assert translated.program.files["c.h"].text == "int plain();\n"
    files = lay_out(translated.program, A5, "k")
    assert "#define A5_PORT_CUDACC 1\n" in files["op_kernel/arch35/a5_port/a5_port.h"]
    assert 'd.cpp" PROPERTIES LANGUAGE ASC' in files["CMakeLists.txt"]


PIECES = (
    *(
        "__device__",
        "__global__ void k()",
        "__shared__",
        "__align__(4)",
        "static",
        "float3",
        "half",
        "__half2",
        "double",
    ),
    *(
        "min(x, 1.0)",
        "__shfl_sync(__activemask(), x)",
        "atomicAdd()",
        "__popc(__clzll(1.))",
        "cub::Sum",
        "std::",
        "exp",
    ),
    *(
        "[&]",
        "(half)x",
        "struct {} s",
        "\n#define x",
        "\n",
        ";",
        "=",
        ",",
        "*",
        "x",
        "f()",
        "M_PI",
        "<",
        "__nanosleep(1.)",
    ),
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES), max_size=6), st.lists(st.sampled_from(PIECES), max_size=8))
def test_odd_source_is_never_misread(outside, inside):
    verdict = ported(f"{' '.join(outside)}\n{HEAD}{' '.join(inside)}\n}}").verdict
    assert [gap.reason for gap in verdict.not_checked if MISREAD in gap.reason] == []
