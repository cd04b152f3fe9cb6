"""Files, branches and functions, as every pass sees them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kb.platform import find_platform
from workers.translate.file import File
from workers.translate.program import Program
from workers.translate.step import Plan
from workers.translate.translating import MISREAD, translate


def program_of(text, **defines):
    return Program({"k.cu": File.of("k.cu", text)}, ("k.cu",), (), tuple(defines.items()))


def test_comments_and_literals_are_no_code():
    file = File.of("k.cu", 'a /* b 中 */ "c // d" \'"\' // e\nR"x(f\n)x" g')
    assert len(file.code) == len(file.text)
    assert [word for word in "abcdefg" if word in file.code] == ["a", "g"]


@pytest.mark.parametrize(
    ("defines", "kernel"), [({}, "last"), ({"A": "1"}, "first"), ({"B": "2"}, "second"), ({"B": "3"}, "last")]
)
def test_only_the_compiled_branch_has_functions(defines, kernel):
    text = """#define TWICE(x) (2 * (x))
#ifdef A
__global__ void first() {}
#elif TWICE(B) == 4 && __CUDA_ARCH__ >= 800
#if 0
__global__ void never() {}
#endif
__global__ void second() {}
#else
__global__ void last() {}
#endif
"""
    assert [each.name for each in program_of(text, **defines).kernels] == [kernel]


def test_functions_are_found_in_classes_and_macros_and_through_a_qualifiers_macro():
    program = program_of("""#define HD __host__ __device__
#define KERNEL(T) __global__ void made(T* x) { \\
    x[0] = Box<T>().get(); }
KERNEL(float)
template <class T> struct Box { HD T get() { return inner(); } };
namespace n { static __device__ int inner(); }
int main() {}
""")
    assert {each.name: each.space for each in program.functions} == {
        **{"made": "kernel", "get": "both", "inner": "device", "main": "host"}
    }
    assert "inner" in program.reach(["made"]) and "made" in program.users(["inner"])


def test_a_list_is_split_outside_brackets_and_template_arguments():
    file = File.of("k.cu", "f<a, b>(c, d), {e, g}, h < i, j > k")
    assert [file.text[start:end] for start, end in file.split(0, len(file.text))] == [
        *("f<a, b>(c, d)", "{e, g}", "h < i", "j > k")
    ]


@given(st.data())
def test_a_line_that_no_edit_touches_keeps_its_origin(data):
    file = File.of("k.cu", "".join(f"line{number};\n" for number in range(1, 13)))
    ends = sorted(data.draw(st.lists(st.integers(0, len(file.text)), unique=True, max_size=8)))
    splices = [
        (*span, data.draw(st.sampled_from(["", "x", "x\n", "\nx\ny"])))
        for span in zip(ends[::2], ends[1::2], strict=False)
    ]
    edited = file.edited(splices)
    touched = {row + 1 for start, end, _ in splices for row in range(file.row(start), file.row(end) + 1)}
    lines = edited.text.split("\n")
    assert len(edited.origins) == len(lines)
    for number in set(range(1, 13)) - touched:
        assert edited.origins[lines.index(f"line{number};")] == number


@pytest.mark.parametrize(
    ("text", "said"),
    [("void f() {\n g(1];\n}", "k.cu:2: this `]`"), ("\nvoid f() {", "k.cu:2: this `{`"), ("(" * 9999, "limit")],
)
def test_brackets_that_do_not_pair_are_named(text, said):
    (gap,) = translate(program_of(text), Plan(find_platform("a5"))).verdict.not_checked
    assert said in gap.reason


_WORDS = """__global__ __device__ __shared__ __constant__ void float double k ; ; <<< >>> , x 1.0 return if for main asm
    __syncthreads() __shfl_sync blockIdx.x threadIdx.x cudaMalloc cublasSgemm template< > = ; extern atomicAdd"""
_SOUP = st.recursive(
    st.sampled_from([*_WORDS.split(), "\n", "\n#define M x\n"]),
    lambda inner: st.builds(
        lambda ends, parts: f"{ends[0]}{' '.join(parts)}{ends[1]}",
        st.sampled_from(["()", "{}", "[]", "  "]),
        st.lists(inner, max_size=8),
    ),
    max_leaves=40,
)


@settings(max_examples=150)
@given(_SOUP, _SOUP)
def test_every_pass_gets_through_any_source_whose_brackets_pair(inside, outside):
    program = program_of(f"__global__ void k(float* x) {{ {inside} }}\n{outside}")
    verdict = translate(program, Plan(find_platform("a5"))).verdict
    assert not [gap.reason for gap in verdict.not_checked if MISREAD in gap.reason]
    assert all(1 <= each.line <= len(program.files["k.cu"].origins) for each in verdict.findings)
