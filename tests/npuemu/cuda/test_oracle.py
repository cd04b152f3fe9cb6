"""What a run on the oracle records, skips and reports."""

from pathlib import Path

import numpy as np
import pytest

from kernelsrc.findings import Place, Rule
from npuemu.compiler import vector_flags
from npuemu.cuda.kit import Kit
from npuemu.cuda.oracle import PREDEFINED, NotBuilt
from npuemu.cuda.spelling import source_kernel
from npuemu.cuda.trace import Buffer, Pointer
from workers.translate import branches

pytestmark = pytest.mark.xdist_group("oracle")

SOURCE = "programs.cu"


def line_of(mark):
    lines = Path(__file__).with_name(SOURCE).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"// {mark}"))


def floats(file):
    return np.fromfile(file, np.float32).tolist()


def test_the_translator_reads_the_same_branches():
    compilers_own = ("__cplusplus", "__linux__", "__GNUC__")
    assert {name: value for name, value in branches.PREDEFINED.items() if name not in compilers_own} == PREDEFINED


def test_a_trace_describes_launches_and_buffers(oracle):
    trace = oracle(SOURCE, "traced", capture={"mapped"})
    assert (trace.process.output, trace.verdict.outcome) == ("41 60 80 ", "passed")
    assert trace.buffers == (
        Buffer(0, 8, "float32", "shapes::scale"),
        Buffer(1, 32, "float32"),
        Buffer(2, 10, "float16"),
        Buffer(3, 16, "float32"),
    )
    first, second, _ = trace.launches
    assert (first.kernel, first.spelled) == ("mapped", "mapped<__half, &twice, true>")
    assert first.place == Place(file=SOURCE, line=line_of("launch"))
    assert (first.grid, first.block, first.shared, first.static_shared) == ((1, 1, 1), (4, 1, 1), 16, 20)
    assert [(each.type, each.pointers) for each in first.arguments] == [
        ("__half const*", (Pointer(0, 2, 2),)),
        ("Span", (Pointer(8, 1, 0),)),
        ("Point*", (Pointer(0, 3, 0),)),
        ("int", ()),
    ]
    assert first.arguments[3].data == (7).to_bytes(4, "little")
    assert (set(first.before), set(first.after), second.before) == ({0, 1, 2, 3}, {1}, {})
    assert (floats(first.before[1]), floats(first.after[1])[:4]) == ([0] * 8, [20, 40, 60, 80])
    assert [(each.buffer, each.offset, floats(each.file)) for each in trace.readbacks] == [(1, 4, [41, 60, 80])]
    assert [(each.buffer, floats(each.file)[0]) for each in trace.finals] == [(1, 22)]


def test_given_results_take_the_place_of_a_launchs(oracle, tmp_path):
    np.arange(8, dtype=np.float32).tofile(tmp_path / "given")
    assert oracle(SOURCE, "traced", results={0: {1: tmp_path / "given"}}).process.output == "2 2 3 "
    assert oracle(SOURCE, "traced", results={0: {2: tmp_path / "given"}}).verdict.outcome == "unchecked"


def test_a_dry_run_only_lists_launches(oracle):
    trace = oracle(SOURCE, "traced", dry=True)
    assert ([each.kernel for each in trace.launches], trace.process.output) == (["mapped", "add_one"], "")
    assert oracle(SOURCE, "trap", dry=True).verdict.outcome == "passed"


def test_reverse_turns_blocks_and_threads_round(oracle):
    assert [oracle(SOURCE, "order", reverse=reverse).process.output for reverse in (False, True)] == ["239 ", "0 "]


def test_warps_keep_abreast(oracle):
    assert [oracle(SOURCE, "abreast", reverse=reverse).process.output for reverse in (False, True)] == ["1 1 "] * 2


@pytest.mark.parametrize(("repeats", "eager", "unread"), [(32, False, 0), (33, False, 33), (33, True, 0)])
def test_a_benchmark_that_nothing_reads_is_dropped(oracle, repeats, eager, unread):
    trace = oracle(SOURCE, "benchmark", str(repeats), eager=eager)
    ran = 1 + repeats - unread
    assert (trace.unread, len(trace.launches), floats(trace.finals[0].file)[0]) == (unread, ran, ran)


def test_queued_work_runs_before_anything_sees_it(oracle):
    assert oracle(SOURCE, "queued").process.output == "1 51 50 "
    trace = oracle(SOURCE, "managed")
    assert trace.process.output == "1 5"
    assert [(each.on_host, each.holds_pointers) for each in trace.buffers[2:]] == [(True, False), (False, True)]


def test_library_calls_are_computed_and_listed(oracle):
    trace = oracle(SOURCE, "products")
    assert trace.process.output == "11 25 17 39 34 27 45 39 8 12 16 24 "
    assert [each.name for each in trace.library_calls] == [
        "cublasSgemm",
        "cublasSgemv",
        "cublasSaxpy",
        "cublasLtMatmul",
    ]
    assert trace.library_calls[0].place == Place(file=SOURCE, line=line_of("gemm"))


def test_contraction_fuses_all_but_what_asks_to_be_rounded(oracle):
    assert oracle(SOURCE, "fused").process.output == "8192 8192"
    assert oracle(SOURCE, "fused", strict=True).process.output == ("8193 8192" if vector_flags() else "8192 8192")


@pytest.mark.parametrize(
    ("arguments", "strict", "rule", "mark", "words"),
    [
        ("read 64", False, Rule.OUT_OF_BOUNDS, "read", "byte 256 of a buffer of 32 bytes"),
        ("read 8", True, Rule.OUT_OF_BOUNDS, "read", "byte 32 of a buffer of 32 bytes"),
        ("read -1", True, Rule.OUT_OF_BOUNDS, "read", "byte -4 of a buffer"),
        ("write 8", False, Rule.OUT_OF_BOUNDS, "write", "just outside a buffer"),
        ("shared 5", True, Rule.OUT_OF_BOUNDS, "shared", "byte 20 of 20 bytes of shared memory"),
        ("freed", False, Rule.OUT_OF_BOUNDS, "read", "was freed"),
        ("host", False, Rule.OUT_OF_BOUNDS, "read", "the host's memory"),
        ("stuck", False, Rule.DEADLOCK, "stuck", "lanes 0xffff0000"),
    ],
)
def test_a_fault_is_found_at_its_line(oracle, arguments, strict, rule, mark, words):
    (finding,) = oracle(SOURCE, *arguments.split(), strict=strict).verdict.findings
    assert (finding.rule, finding.file, finding.line) == (rule, SOURCE, line_of(mark))
    assert words in finding.message


@pytest.mark.parametrize("arguments", ["read 7", "write 7", "shared 4", "traced"])
def test_the_last_element_is_no_fault(oracle, arguments):
    assert oracle(SOURCE, *arguments.split(), strict=True).verdict.outcome == "passed"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("trap", "traps"),
        ("assert", "assertion"),
        ("assembly", "inline PTX"),
        ("wmma", "wmma"),
        ("thrust", "thrust"),
        ("endless", "did not end in 1 s"),
    ],
)
def test_what_stops_a_run_is_named_with_its_line(oracle, name, words):
    (gap,) = oracle(SOURCE, name, seconds=1 if name == "endless" else 60).verdict.not_checked
    assert gap.required and gap.reason.startswith(f"{SOURCE}:{line_of(name)}: ") and words in gap.reason


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('\n#include "absent.h"\nint main() {}', "the header absent.h was not found"),
        ("__global__ void unused(int* x) {\n*x = 1 }\nint main() {}", "does not compile"),
        ("#include <cufft.h>\nint main() { cufftHandle plan; }", "cufftHandle"),
        ("void elsewhere();\nint main() { elsewhere(); }", "elsewhere() is not defined"),
    ],
)
def test_what_does_not_build_is_named_with_its_line(oracle, tmp_path, text, words):
    (tmp_path / "bad.cu").write_text(text)
    with pytest.raises(NotBuilt) as caught:
        oracle(tmp_path / "bad.cu")
    (gap,) = caught.value.verdict.not_checked
    assert gap.reason.startswith("bad.cu:2: ") and words in gap.reason


def test_sources_are_read_as_people_save_them(oracle, tmp_path):
    # The last byte of this character is a backslash, which would join the next line to the comment.
    (tmp_path / "value.h").write_bytes("// 乗\r\n#define VALUE 3\r\n".encode("gbk"))
    text = '#include "value.h"\r\n__global__ void k() { __trap(); }\r\nint main() { k<<<VALUE, 1>>>(); }\r\n'
    (tmp_path / "saved.cu").write_bytes(text.encode("utf-16"))
    trace = oracle(tmp_path / "saved.cu")
    assert (trace.launches[0].grid, trace.verdict.not_checked[0].reason[:11]) == ((3, 1, 1), "saved.cu:2:")


def test_plain_cpp_can_lend_its_own_memory_to_a_kernel(oracle, tmp_path):
    (tmp_path / "kernel.cu").write_text(
        "__global__ void k(int* x, float (*)(float), int[]) { *x = 4; }\n"
        "void run(int* x) { cuda_oracle::adopt(x, 4); k<<<1, 1>>>(x, nullptr, nullptr); cuda_oracle::disown(x); }"
    )
    (tmp_path / "main.cpp").write_text(
        "int max(int a, int) { return a; }\nvoid run(int*);\nint main() { int x; run(&x); return max(x, 9); }"
    )
    trace = oracle(tmp_path / "kernel.cu", others=(tmp_path / "main.cpp",))
    assert (trace.process.status, [each.buffer for each in trace.finals]) == (4, [0])


def test_the_runtime_builds_without_warnings(oracle):
    assert [Kit(oracle.toolchain).runtime(part).with_name("warnings").read_text() for part in ("", "blas")] == ["", ""]


@pytest.mark.parametrize(
    ("demangled", "spelled"),
    [
        ("k", "k"),
        ("a::(anonymous namespace)::k(void (*)(int))", "a::k"),
        ("k<unsigned int, (Mode)1, 4u>(float*)", "k<unsigned int, (Mode)1, 4u>"),
        ("k<&(float f<float, &(g(int))>(float)), &(h())>(int)", "k<&f<float, &g>, &h>"),
    ],
)
def test_a_kernel_is_spelled_as_source_can_name_it(demangled, spelled):
    assert source_kernel(f"{demangled}::CudaOracleTag", "k") == spelled
