"""What the host's passes make of a text."""

import re
from pathlib import Path

import pytest

from kb.platform import find_platform
from workers.translate.file import File
from workers.translate.passes import host
from workers.translate.program import Program
from workers.translate.step import Plan
from workers.translate.translating import translate

A5 = find_platform("a5")
CHOICES = (Path(__file__).parent / "choices.cu").read_text()
KERNEL = "__global__ void k(int* p) { p[blockIdx.x] = 1; }\n"
LOOP = "for (const auto& launch : A5Port::Launches("
CHEVRONS = "<<<launch.blocks, launch.threads, launch.sharedBytes, launch.stream>>>("


def program_of(text, others=None, sources=("k.cu",)):
    return Program({name: File.of(name, each) for name, each in {"k.cu": text, **(others or {})}.items()}, sources)


def ported(text, kernels=None, others=None, sources=("k.cu",), **plan):
    plan = Plan(A5, frozenset(kernels.split()) if kernels else None, **plan)
    return translate(program_of(text, others, sources), plan, (*host.SELECTING, *host.LAUNCHING))


def text_of(*args, **more):
    """On one line."""
    result = ported(*args, **more)
    assert not result.verdict.not_checked
    return " ".join(result.program.files["k.cu"].text.replace("\\\n", " ").split()).replace("( ", "(")


def in_main(body, before=KERNEL):
    return f"{before}int main() {{\n    int* p;\n    {body}\n}}\n"


def test_a_chosen_kernel_keeps_what_runs_with_it():
    text = text_of(CHOICES, "add")
    assert all(each in text for each in ("void fill(", "Only the second way", "The second way adds", "is_right"))
    assert not re.search(r"first way|void multiply|void with_blas|cublas[A-Z]|BLAS_OK", text)
    assert 'case 1: A5Port::LeftOut("multiply"); break;' in text


def test_without_main_only_launchers_that_need_nothing_else_stay():
    result = ported(CHOICES, "multiply", keeps_main=False)
    assert [(each.name, each.space) for each in result.program.functions] == [
        ("multiply", "kernel"),
        ("multiply", "host"),
    ]
    assert "COUNT = 32" in result.program.files["k.cu"].text


def test_a_replay_keeps_its_main_and_sets_no_bound():
    replay = {"k_replay.cu": '#include "k.cu"\nint main() { add<<<1, 32>>>(nullptr); }\n'}
    program = ported(CHOICES, "add", replay, ("k_replay.cu",), keeps_main=False).program
    assert [each.file.name for each in program.functions if each.name == "main"] == ["k_replay.cu"]
    assert "__global__ void add(" in program.files["k.cu"].text


def test_launchers_and_their_kernels():
    program = program_of(CHOICES)
    assert [each.name for each in host.launchers_of(program, "add")] == ["run"]
    assert host.kernels_of(program, "multiply") == {"multiply"}
    assert host.kernels_of(program, "main") == {"fill", "multiply", "add"}


OTHER = KERNEL + "__global__ void other(int* p) {}\nvoid run(int* p) { other<<<1, 1>>>(p); }\n"


@pytest.mark.parametrize(
    ("text", "present", "absent"),
    [
        (
            in_main("void (*table[])(int*) = {run};\nk<<<1, 1>>>(p);", OTHER),
            '(int* p) { A5Port::LeftOut("run"); }',
            "other",
        ),
        (in_main("int other = 1; other += 2;\nk<<<1, 1>>>(p);", OTHER), "other += 2;", "LeftOut"),
        (
            in_main("if (p) GO(other); else GO(k);", OTHER + "#define GO(f) f<<<1, 1>>>(p)\n"),
            'LeftOut("other"); else',
            "run",
        ),
        (in_main("k<<<1, 1>>>(p);", 'struct Odd { __device__ void f() { asm(""); } };\n' + KERNEL), "void k", "asm"),
        (in_main("k<<<1, 1>>>(p + N);", KERNEL + "__global__ void o() {\n#define N 2\n}\n"), "#define N 2", "void o"),
        (
            KERNEL + "template <class T> __global__ void o(T) {}\ntemplate __global__ void o<int>(int);\n",
            "void k",
            "template",
        ),
        (KERNEL + "__constant__ float table[4];\n__global__ void o(float* p) { *p = table[0]; }\n", "void k", "table"),
        (OTHER + 'PYBIND11_MODULE(x, m) {\n    m.def("run", &run);\n}\n', 'm.def("run", &run);', "other"),
        (
            "#define OF(x) get_##x()\n__device__ int get_a() { return 1; }\n"
            "__global__ void k(int* p) { *p = OF(a); }\n",
            "int get_a()",
            "LeftOut",
        ),
        (
            "__device__ int twice(int a) { return 2 * a; }\nstruct V { int a; };\n"
            "__device__ V operator+(V x, V) { return {twice(x.a)}; }\n__global__ void k(V* p) { *p = *p + *p; }\n",
            "int twice(",
            "LeftOut",
        ),
    ],
)
def test_selection(text, present, absent):
    result = text_of(text, "k")
    assert present in result
    assert absent not in result


def test_a_source_with_nothing_left_is_dropped():
    others = {"o.cu": '#include "o.h"\n__global__ void o() {}\n', "o.h": "#define O 1\n"}
    program = host.without_leftovers(ported(KERNEL, "k", others, ("k.cu", "o.cu")).program)
    assert (program.sources, list(program.files)) == (("k.cu",), ["k.cu"])


def test_set_up_is_removed():
    text = """cudnnHandle_t dnn;
void check(cudnnStatus_t status) { if (status != CUDNN_STATUS_SUCCESS) puts(cudnnGetErrorString(status)); }
#define check(call) check((call))
int main(int count, char**) {
    // The library.
    check(cudnnCreate(&dnn));

    cublasHandle_t blas;
    cublasStatus_t status = cublasCreate(&blas);
    if (status != CUBLAS_STATUS_SUCCESS) return 1;
    if (count) nvtxRangePushA("all");
    cublasMath_t mode = count ? CUBLAS_DEFAULT_MATH : CUBLAS_TF32_TENSOR_OP_MATH;
    cublasSetMathMode(blas, mode);
    float cublas_time = 0;
    cudaProfilerStop();
}
"""
    assert text_of(text) == "int main(int count, char**) { if (count) {} float cublas_time = 0; }"


def test_the_samples_header():
    text = '#include <helper_cuda.h>\nint main() { checkCudaErrors(cudaFree(0)); getLastCudaError("k"); }\n'
    expected = 'int main() { A5_PORT_CHECK(A5Port::Free(0)); A5_PORT_CHECK_LAST("k"); }'
    assert text_of(text) == expected
    copy = "#include <stdio.h>\nconst char* _cudaGetErrorEnum(CUresult);\n#define checkCudaErrors(x) x\n"
    assert text_of(text, others={"helper_cuda.h": copy}).endswith(expected)


@pytest.mark.parametrize(
    ("body", "is_small"),
    [
        ("k<<<65535, 32>>>(p);", True),
        ("k << <4, 32>> > (p);", True),
        ("k<<<65536, 32>>>(p);", False),
        ("k<<<dim3(256, 256), 32>>>(p);", False),
        ("const int n = 1 << 20; int t = 256; dim3 g((n + t - 1) / t, 2); k<<<g, t>>>(p);", True),
        ("dim3 g{2, 2}; g.y = *p; k<<<g, 32>>>(p);", False),
        ("int n = 2; grow(n); k<<<n, 32>>>(p);", False),
        ("int n = 2; std::cin >> n; k<<<n, 32>>>(p);", False),
        ("int n = 2; int& same = n; k<<<n, 32>>>(p);", False),
        ("for (int n = 2; n; n *= 2) k<<<n, 32>>>(p);", False),
        ("const int n = 2; { int n = *p; k<<<n, 32>>>(p); }", False),
        ("k<<<1.5e5, 32>>>(p);", False),
    ],
)
def test_only_a_grid_that_may_be_large_is_split(body, is_small):
    text = text_of(in_main(body, KERNEL + "void grow(int& n);\n"))
    assert ("p[blockIdx.x]" in text, ", 0, A5Port::OnStream(nullptr)>>>" in text) == (is_small, is_small)
    assert ("p[part.BlockIdx().x]" in text, LOOP in text) == (not is_small, not is_small)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            in_main("if (p) k<<<*p, 1, 8, s>>>(p); else return 1;"),
            f"{LOOP}*p, 1, 8, s)) {{ k{CHEVRONS}launch.part, p); }} else",
        ),
        (in_main("k<<<*p, 1>>>(next());"), f"{CHEVRONS}launch.part, argument2); }} }}(next());"),
        (in_main("return k<<<*p, 1>>>(p), 0;"), f"return [&] {{ {LOOP}"),
        (in_main("int launch; ns::t<(1 > 2), A<int>><<<*p, 1>>>();"), "{ ns::t<(1 > 2), A<int>><<<piece.blocks"),
        (in_main("void (*f)(int*) = k; f<<<*p, 1>>>(p);"), "void (*f)(A5Port::GridPart, int*) = k;"),
        (
            in_main("F f[] = {k}; f[0]<<<*p, 1>>>(p);", KERNEL + "using F = void (*)(int*);\n"),
            "(*)(A5Port::GridPart, int*)",
        ),
        (in_main("dim3 gridDim(*p); k<<<gridDim, 1>>>(p);"), f"dim3 gridDim(*p); {LOOP}gridDim, 1))"),
        (in_main("k<<<*p, 1>>>();", "__global__ void k(void);\n" + KERNEL), "void k(A5Port::GridPart part);"),
        (
            in_main("t<<<*p, 1>>>(p);", "template <class T> __global__ void t(T* p) { *p = gridDim.x; }\n")
            + "template __global__ void t<float>(float*);\n",
            "t<float>(A5Port::GridPart part, float*);",
        ),
        (
            in_main(
                "each<<<*p, 1>>>([=] __device__ () { p[blockIdx.x] = 0; });",
                "template <class F> __global__ void each(F f) { f(); }\n",
            ),
            "A5Port::Keep(part); f();",
        ),
        (
            in_main(
                "m<<<*p, 1>>>(p);",
                "struct S { __device__ int at() { return blockIdx.x; } };\n"
                "__global__ void m(int* p) { p[S{}.at()] = 0; }\n",
            ),
            "return A5Port::Kept<A5Port::GridPart>().BlockIdx().x;",
        ),
        (in_main("k<<<1, dim3(16, 16)>>>(p); k<<<1, 64>>>(p);"), "__global__ __launch_bounds__(256) void k"),
        (in_main("k<<<1, 64>>>(p); k<<<1, *p>>>(p);"), "__global__ void k"),
        (
            in_main("b<<<1, 128>>>();", "__global__ void __launch_bounds__(1024, 2) b() {}\n"),
            "__launch_bounds__(128) b",
        ),
        ("#define BOUND(n) __launch_bounds__(n, 2)\n", "__launch_bounds__(n)"),
        (in_main("k<<<1, 1, 220 * 1024>>>(p);"), "k<<<1, 1, 0, A5Port"),
        (
            "__constant__ float scale = -1.5f;\n__global__ void k(float* p) { *p = scale; }",
            "constexpr float scale = -1.5f;",
        ),
        (
            in_main(
                "cudaMemcpyToSymbol(n, p, 4); s<<<1, 1>>>(p);",
                "__constant__ int n = 1;\n__global__ void s(int* p) { *p = n; }\n",
            ),
            "s(int* n, int* p) { *p = (*n); }",
        ),
        (
            "#define FIXED __constant__\nFIXED int t[2];\n__global__ void k(int* p) { *p = t[*p]; }",
            "int t[2]; __global__ void k(int* t,",
        ),
        ("void cudaCheck(enum cudaError e);\n#if 0\ncudaGraph_t g;\n#endif", "void cudaCheck(aclError e);"),
    ],
)
def test_forms(text, expected):
    assert expected in text_of(text)


@pytest.mark.parametrize(
    ("text", "seen", "expected"),
    [
        (
            "__shared__ float a[56][1024], b[8];",
            0,
            "auto& a = slices.Static<float[56][1024], 0, 229376>(); __shared__ float b[8];",
        ),
        ("extern __shared__ __align__(16) volatile float a[];", 222000, "auto* a = slices.Dynamic<volatile float>();"),
        ("__shared__ Odd a[9];", 222000, "slices.Static<Odd[9], 0, 222000>()"),
        ("__shared__ float a[54][1024];", 221184, None),
        ("\n#if 0\n__shared__ float a[56][1024];\n#endif\n", 0, None),
    ],
)
def test_shared_memory_moves_only_if_it_does_not_fit(text, seen, expected):
    source = in_main("k<<<1, 1>>>(p);", f"__global__ void k(int* p) {{ {text} }}\n")
    assert [each.rule for each in ported(source, shared_bytes={"k": seen}).verdict.findings] == ["PERFORMANCE"] * bool(
        expected
    )
    assert (expected or "__shared__ float a[5") in text_of(source, shared_bytes={"k": seen})


@pytest.mark.parametrize(("threads", "warns"), [(1024, True), (256, False)])
def test_arrays_that_pass_the_registers(threads, warns):
    text = in_main(f"k<<<1, {threads}>>>();", "#define T 8\n__global__ void k() { float sums[T][T] = {}; }\n")
    messages = [each.message for each in ported(text).verdict.findings]
    assert ["need 64 registers, and a bound of 1024 threads leaves 32" in each for each in messages] == [True] * warns


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("void f() { cublasSgemm(h, CUBLAS_OP_N); }", "cublasSgemm is a part of cuBLAS"),
        ("void f() { thrust::device_vector<int> v(4); }", "thrust::device_vector is a part of Thrust"),
        ("void f() { cub::DeviceReduce::Sum(a, b); }", "cub::DeviceReduce::Sum is a part of CUB"),
        ("__global__ void k(float* p, State* s) { *p = curand_uniform(s); }", "cuRAND"),
        ("__global__ void k(cufftComplex* p) {}", "cufftComplex"),
        ("void f() { cudaGraphLaunch(g, 0); }", "graphs"),
        ("void f() { cudaTextureObject_t t; }", "textures"),
        ("void f() { cuInit(0); }", "driver"),
        ("void f() { cudaNewCall(); }", "cudaNewCall cannot be ported"),
        ("__global__ void k(int* p) { cudaMalloc(&p, 4); }", "device code"),
        ("__global__ void k(int n) { k<<<1, 1>>>(n); }", "from device code"),
        ("__global__ void k(const int& n) {}", "a reference"),
        ("typedef int (*Op)(int); __global__ void k(Op op) {}", "a pointer to a function"),
        ("struct S { virtual void f(); }; __global__ void k(S s) {}", "virtual"),
        ("__managed__ int n;", "managed variables"),
        ("__device__ int a; __device__ int* b = &a;", "only the device knows"),
        ("__global__ void k() { static __device__ int n; }", "inside a macro or a function"),
        ('void f() { cudaMemcpyToSymbol("t", p, 4); }', "the variable itself"),
    ],
)
def test_what_cannot_be_ported_is_named_with_its_line(text, words):
    gaps = ported(f"// One.\n\n{text}\n").verdict.not_checked
    assert [gap.reason.startswith("k.cu:3: ") and words in gap.reason for gap in gaps] == [True]
