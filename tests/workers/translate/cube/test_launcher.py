import pytest

from kb.platform import find_platform
from workers.translate.cube.launcher import CUBE
from workers.translate.cube.signature import signature_of
from workers.translate.cube.swap import Size, Swap, Tie
from workers.translate.file import File
from workers.translate.program import Program
from workers.translate.step import Plan
from workers.translate.translating import translate

SIDE = Tie("n", 1, ("k",))
SIZES = (Size("k", 16, 512, 16, SIDE), Size("m", 0, source="k"), Size("n", 0, source="k"))
TIES = (SIDE, Tie("grid.x", 1, ("k", "k"), 256, "covers"), Tie("block.x", 256))


def program(source):
    return Program({"k.cu": File.of("k.cu", source)}, ("k.cu",))


def handed(source, spelled="gemm"):
    swap = Swap("gemm", spelled, "CubeProduct", (("a", "a"),), SIZES, TIES, types=(("n", "int"),))
    translated = translate(program(source), Plan(find_platform("a5"), swaps=(swap,)), [CUBE])
    assert translated.verdict.outcome == "passed"
    return " ".join(translated.program.files["k.cu"].text.split())


def test_each_launch_becomes_one_call_and_the_kernel_is_the_other_branch():
    text = handed("""__global__ void gemm(const half* a, int n) {}  // Stays.
        #define GO(n) gemm<<<1, 256>>>(a, n)
        void run() { if (x) gemm<<<dim3(1, 2), f(3, 4), 0, s>>>(next(), n++); /* gemm<<<1, 1>>>(a, 1) */ }""")
    assert "{} // Stays. // gemm computes" in text and "/* gemm<<<1, 1>>>(a, 1) */" in text
    assert "GO(n) gemm_on_cube(1, 256, 0, nullptr, a, n)" in text
    assert "if (x) gemm_on_cube(dim3(1, 2), f(3, 4), 0, s, next(), n++);" in text
    assert "problem.k >= 16 && problem.k <= 512 && problem.k % 16 == 0 &&" in text
    assert "grid.x >= (problem.k * problem.k + 255) / 256 && block.x == 256;" in text
    assert "return; gemm<<<grid, block, shared, stream>>>(a, n); }" in text


def test_only_the_instance_that_ran_goes_to_the_cube():
    source = """template <typename T, int TILE = 8> __global__ void gemm(const T* a, int n) {}
        void run() { gemm<half, 16><<<1, 256>>>(a, 1); gemm<<<1, 256>>>(b, 1); }"""
    text = handed(source, "gemm<__half, 16>")
    assert "template <typename T, int TILE = 8> static inline void gemm_on_cube(" in text
    assert "if constexpr (std::is_same<T, __half>::value && TILE == 16) {" in text
    assert "gemm<T, TILE><<<grid" in text and "gemm_on_cube<half, 16>(1, 256, 0, nullptr, a, 1)" in text


def test_the_launcher_follows_a_declaration_and_avoids_the_kernels_names():
    text = handed("""__global__ void gemm(const half*, int, int = 3);
        void run() { gemm<<<1, 256>>>(a, 1); }
        __global__ void gemm(const half* a, int n, int grid) {}""")
    assert text.index("void gemm_on_cube(") < text.index("void run")
    assert "dim3 grid_," in text and "int grid = 3)" in text and "grid_.x >=" in text


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ("__global__ void gemm(half* a) {}\n__global__ void gemm(float* a) {}", "overloaded"),
        ("__global__ void gemm(half* a, int) {}", "named"),
        ("template <int... N> __global__ void gemm(half* a) {}", "plain"),
        ("#define K(T) __global__ void gemm(T* a) {}\nK(half)", "macro"),
    ],
)
def test_a_kernel_that_no_launcher_can_stand_in_for_is_named(source, why):
    assert why in signature_of(program(source), "gemm")


def test_managed_memory_is_lent_to_the_launcher():
    text = handed("""__global__ void gemm(const half* a, int n) {}
        void run() { cudaMallocManaged(&a, 8); gemm<<<1, 256>>>(a + 1, n); }""")
    assert "gemm_on_cube(1, 256, 0, nullptr, A5Port::Reachable(a + 1), n);" in text
