"""What the passes write, leave and say, with no build."""

import pytest

from kb.platform import find_platform
from workers.translate.file import File
from workers.translate.passes import threads
from workers.translate.program import Program
from workers.translate.step import Plan
from workers.translate.translating import translate

PRELUDE = """\
#define TILE 16
#define CEIL_DIV(a, b) (((a) + (b) - 1) / (b))
#define EACH(i, n) for (int i = threadIdx.x; i < (n); i += blockDim.x)
#define SYNC() __syncthreads()
constexpr unsigned kAll = ~0u;
__device__ unsigned finished;
"""


def port(source):
    program = Program({"k.cu": File.of("k.cu", source)}, ("k.cu",))
    translated = translate(program, Plan(find_platform("a5")), threads.PASSES)
    return translated.program.files["k.cu"], translated.verdict


def kernel(body, before="", block="128"):
    return (
        f"{PRELUDE}{before}\n__global__ void k(float* x, int* m, int n) {{\n    __shared__ float s[128];\n"
        f"    const int tid = threadIdx.x;\n    {body}\n}}\n"
        f"void launch(float* x, int* m, int n, int block_size) {{ k<<<1, {block}>>>(x, m, n); }}\n"
    )


def test_a_tiled_product_reads_as_if_written_so_and_keeps_its_lines():
    file, verdict = port("""\
__global__ void product(const float* a, float* c, int n) {
  __shared__ float tile[16];
  const int row = blockIdx.x * 16 + threadIdx.x;
  if (row >= n) return;  // The last block is short.
  float sum = 0;
  const float* own = a + row * n;
  for (int base = 0; base < n; base += 16) {
    // One element each.
    tile[threadIdx.x] = own[base];
    __syncthreads();
    #pragma unroll
    for (int k = 0; k < 16; ++k) sum += tile[k];
    __syncthreads();
  }
  c[row] = sum;
}
""")
    expected = """\
__global__ void product(const float* a, float* c, int n) {
  __shared__ float tile[16];
  const int row = blockIdx.x * 16 + threadIdx.x;
  bool active = !(row >= n);  // The last block is short.
  float sum = 0;
  const float* own = a + row * n;
  for (int base = 0; base < n; base += 16) {
    if (active) {
      // One element each.
      tile[threadIdx.x] = own[base];
    }
    __syncthreads();
    if (active) {
      #pragma unroll
      for (int k = 0; k < 16; ++k) sum += tile[k];
    }
    __syncthreads();
  }
  if (!active) return;
  c[row] = sum;
}
"""
    assert (file.text, verdict.findings) == (expected, ())
    assert [file.place(file.text.index(code)).line for code in ("own[base]", "tile[k]", "c[row]")] == [9, 12, 15]


@pytest.mark.parametrize(
    "body",
    [
        "if (blockIdx.x >= n) return; SYNC();",
        "if (m[blockIdx.x] == 0) return; __syncthreads();",
        "int left = n - blockIdx.x * TILE; if (left <= 0) return; __syncthreads();",
        "__syncthreads(); if (tid >= n) return; x[tid] = 0;",
        "if (n > 4) { if (tid > n) return; x[tid] = 0; } else { __syncthreads(); }",
        "for (int d = blockDim.x / 2; d > 0; d /= 2) { if (tid < d) s[tid] += s[tid + d]; __syncthreads(); }",
        "while (__syncthreads_or(x[tid] > 0)) x[tid] -= 1;",
        "auto f = [&](int i) { if (i > tid) return; x[i] = 0; }; f(1); __syncthreads();",
        "auto warp = tiled_partition<32>(this_thread_block()); if (tid >= n) return; warp.sync();",
        "x[tid] = __shfl_xor_sync(kAll, x[tid], 1) + __shfl_sync(-1, 1.f, 0) + __shfl_up_sync((unsigned)~0, 1.f, 1);",
        "if (tid / 32 >= n) return; if (tid < 64) x[tid] = __shfl_down_sync(0xffffffff, x[tid], 1);",
        "if (tid >= n) return; m[tid] = __ballot_sync(kAll, x[tid] > 0) + __reduce_add_sync(kAll, tid);",
        "x[atomicAdd(m, 1)] = tid; if (atomicAdd(m + 1, 1) == 0) x[0] = 1;",
    ],
)
def test_what_is_the_same_on_a5_is_left(body):
    file, verdict = port(kernel(body))
    assert (file.text, verdict.findings) == (kernel(body), ())


HELPER = "template <int N> __device__ float f(float v);\n" + (
    "template <int N> __device__ float f(float v) { __syncthreads(); return v; }"
)
GENERIC = "template <typename Group> __device__ void meet(const Group& group) { group.sync(); }"
CUB = "using Sum = cub::BlockReduce<float, 128>; __shared__ Sum::TempStorage room;"


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        (kernel("int own = 0; if (tid > 3) own = 1; if (own) return; __syncthreads();"), "bool active = !(own);"),
        (
            kernel("int v = 0; put(v); if (v) return; SYNC();", "__device__ void put(int& v) { v = threadIdx.x; }"),
            "!(v)",
        ),
        (kernel("int active = 2; if (tid > active) return; __syncthreads();"), "bool active2 = !(tid > active);"),
        (
            kernel("if (tid > n) return; for (int t = 0; t < CEIL_DIV(n, TILE); ++t) SYNC();"),
            "t < CEIL_DIV(n, TILE); ++t) __s",
        ),
        (
            kernel("if (tid > n) return; for (int t = 0; t < 9; t += n) SYNC();"),
            "__syncthreads_or(looping = looping && t < 9)",
        ),
        (kernel("if (tid > n) return; int q = 9 / n; SYNC(); x[q] = 0;"), "int q = active ? 9 / n : 0;"),
        (kernel("if (tid > n) return; half h = x[0]; SYNC(); x[1] = h;"), "active ? static_cast<half>(x[0]) : half{};"),
        (kernel("if (tid > n) return; float* p = x + m[0]; SYNC(); *p = 0;"), "p = active ? x + m[0] : nullptr;"),
        (kernel("if (tid > n) return; x[0] = __syncthreads_and(x[1] > 0);"), "__syncthreads_and(!active || x[1] > 0)"),
        (
            kernel("if (tid > n) return; float* p = Room(); SYNC(); *p = 0;"),
            "static_cast<decltype(p)>(Room()) : nullptr",
        ),
        (kernel("if (tid > n) return; meet(this_thread_block());", GENERIC), "meet(this_thread_block(), active);"),
        (
            "template <class T> __global__ void k() { if (threadIdx.x) return; T v = T(0); __syncthreads(); v = 1; }",
            "T v = T(0);",
        ),
        (kernel("EACH(i, n) { x[i] = 0; __syncthreads(); }"), "__syncthreads_or(looping = looping && i < (n))"),
        (kernel("if (tid > n) return; f<2>(1);", HELPER), "f(float v, bool active = true);"),
        (kernel("if (tid > n) return; f<2>(1);", HELPER), "f(float v, bool active) {"),
        (kernel(f"{CUB} if (tid >= n) return; float t = Sum(room).Sum(x[tid], n);"), ".Sum(active ? x[tid] : A5Port::"),
        (
            "#define DEFINE(name) __global__ void name(int* x) { \\\n"
            "  if (threadIdx.x) return; \\\n  ++*x; \\\n  __syncthreads(); }\n",
            "  if (active) { ++*x; } \\\n",
        ),
        (
            kernel("x[tid] = __shfl_down(x[tid], 1) + __any(tid);"),
            "__shfl_down_sync(0xffffffff, x[tid], 1) + __any_sync(0x",
        ),
        (kernel("x[tid] = __shfl_sync(0xffff, 1.f, 0);"), "A5Port::MaskedShfl(0xffff"),
        (kernel("if (tid >= n) return; x[tid] = __shfl_sync(kAll, 1.f, 0);"), "A5Port::MaskedShfl(kAll"),
        (kernel("unsigned kAll = 15; m[tid] = __ballot_sync(kAll, 1);"), "A5Port::MaskedBallot(kAll"),
        (
            kernel("if (tid == 0 && atomicInc(&finished, gridDim.x) == gridDim.x - 1) *x = 0;"),
            "__threadfence();\n    if (tid",
        ),
        (kernel("while (m[0] == 0) __threadfence();"), "A5Port::Acquire(&m[0], A5Port::Latest(m[0])) == 0"),
    ],
    ids=lambda each: "" if "__global__" in each else each,
)
def test_what_differs_is_rewritten(source, wanted):
    file, verdict = port(source)
    assert wanted in file.text
    assert not verdict.findings


@pytest.mark.parametrize(
    ("block", "is_short"),
    [("block_size", False), ("dim3(16, 4)", False), ("(n + 31) / 32 * 32", False), ("48", True), ("min(n, 256)", True)],
)
def test_a_block_that_may_end_in_a_short_warp_gets_checked_shuffles(block, is_short):
    file, _ = port(kernel("x[tid] = __shfl_down_sync(kAll, 1.f, 1);", block=block))
    assert ("MaskedShflDown" in file.text) == is_short


def test_a_launch_in_a_macro_is_seen():
    launcher = "#define GO(T) k<<<1, shape>>>(x, m, n)\nvoid go(float* x, int* m, int n) { dim3 shape(n); GO(int); }\n"
    file, _ = port(kernel("x[tid] = __shfl_down_sync(kAll, 1.f, 1);") + launcher)
    assert "MaskedShflDown" in file.text


def test_a_lock_that_one_lane_takes_needs_no_turns():
    file, verdict = port(kernel("if (tid == 0) { while (atomicCAS(m, 0, 1)); ++*x; atomicExch(m, 0); }"))
    assert "while (A5Port::Acquire(m, atomicCAS(m, 0, 1))); ++*x; __threadfence(); atomicExch(m, 0);" in file.text
    assert "LaneTurns" not in file.text and not verdict.findings


@pytest.mark.parametrize(
    ("body", "before", "words"),
    [
        ("if (tid > n) return; if (n) goto end; __syncthreads(); end: *x = 0;", "", "goto"),
        ("if (tid > n) return; switch (n) { case 1: __syncthreads(); }", "", "kind of statement"),
        ("auto wait = [] { __syncthreads(); }; if (tid > n) return; wait();", "", "lambda"),
        (
            "if (tid > n) return; Box box = make(x); SYNC(); box.put();",
            "struct Box { __device__ Box(int) {} };",
            "constructor",
        ),
        ("if (tid > n) return; g(); auto p = &g;", "__device__ void g() { __syncthreads(); }", "address of `g`"),
        (f"{CUB} if (tid > n) return; Sum(room).Reduce(x[tid], cub::Max());", "", "neutral value"),
        ("if (tid < n) __syncthreads(); __syncthreads();", "", "may disagree"),
        ("if (tid < n) { __syncthreads(); } else { s[tid] = 0; }", "", "may disagree"),
    ],
)
def test_what_cannot_be_done_soundly_is_left_with_a_warning(body, before, words):
    source = kernel(body, before)
    file, verdict = port(source)
    (finding,) = verdict.findings
    assert (file.text, verdict.not_checked) == (source, ())
    assert (finding.rule, finding.severity, finding.line) == ("DEADLOCK", "warning", 11)
    assert words in finding.message


def test_a_lock_that_lanes_cannot_take_in_turn_stops_the_port():
    _, verdict = port(kernel("while (atomicExch(m, 1)); if (*x) return; atomicExch(m, 0);"))
    assert "k.cu:11: several lanes of a warp may spin" in verdict.not_checked[0].reason


def test_a_full_mask_on_both_sides_of_a_branch_is_a_warning():
    _, verdict = port(kernel("if (tid & 1) *x = __shfl_sync(kAll, 1.f, 0); else x[1] = __shfl_sync(kAll, 2.f, 1);"))
    assert "both sides" in verdict.findings[0].message
