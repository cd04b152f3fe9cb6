import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from npuemu.dialect import Options, rewrite

UB = "__npuemu_in_UB__"


def cpp(text, *, simt=False):
    rewritten = rewrite('# 1 "k.asc"\n' + text, Options(3510, auto_sync=True, simt=simt)).text
    rewritten = re.sub(r"::npuemu::simt::count\(\w+, \w+\);", "", rewritten)
    return " ".join(rewritten.partition('"k.asc"\n')[2].replace("::npuemu::", "").replace("__npuemu", "").split())


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("k<<<8, nullptr, s>>>(x);", "(configure(8, nullptr, s), k (x));"),
        ("ns::k<T, (1 > 2)><<<n>>>(f(x));", "(configure(n), ns::k<T, (1 > 2)>(f(x)));"),
        (
            "k<<<dim3(1, 2), max<int, int>(a), 0, s>>>();",
            "(simt::configure(dim3(1, 2), max<int, int>(a), 0, s), k ());",
        ),
        ("k<<<f<a, b>(1), 0, s>>>();", "(configure(f<a, b>(1), 0, s), k ());"),
        (
            "__global__ __mix__(1, 2) void k() { f(); }",
            'void k() { struct _here {}; keep_arguments({typeid(_here).name(), __PRETTY_FUNCTION__, "k.asc"}, {}); '
            "launch(Kernel{__func__, 3510, 1, 2, true, true, false}, [=]() mutable -> void { f(); }); }",
        ),
        ("__global__ __vector__ void k(int x);", "void k(int x);"),
        (
            "__simt_vf__ __launch_bounds__(N * 2) inline void f() { g(); }",
            'inline void f() { simt::require_at_most(N * 2, "__launch_bounds__"); g(); }',
        ),
        (
            f"void f() {{ static {UB} T<1, 2> a[N * 2]; }}",
            "void f() { typedef T<1, 2> _a[N * 2]; static char _a_key; "
            "_a& a = *static_cast<_a*>(static_storage(Space::UB, &_a_key, sizeof(_a))); }",
        ),
        (
            f"extern {UB} char a[]; int f() {{ return a[0]; }} int g(int a) {{ return a; }}",
            "typedef char _a[]; int f() { _a& a = *static_cast<_a*>(dynamic_storage(Space::UB)); { return a[0]; }} "
            "int g(int a) { return a; }",
        ),
        ("[[block_local]] int a = 1;", "int a = 1; static BlockLocal _a(&a, sizeof(a));"),
    ],
)
def test_rewrites(before, after):
    assert cpp(before) == after


@pytest.mark.parametrize(
    "text",
    [
        'puts("k<<<1>>>(x) __global__"); auto s = R"(k<<<1>>>(x))";',
        "friend S& operator<<<T>(S& s, V<V<V<T>>>(x));",
        f"void f({UB} float a[], {UB} int b); void g() {{ {UB} T* p[2]; x = ({UB} T*)y; h(static_cast<{UB} T*>(y)); }}",
        f"using A = {UB} float; typedef {UB} float B[4]; void g() {{ {UB} T& r = *p; V<{UB} T*> v; }}",
    ],
)
def test_what_only_looks_like_the_dialect_is_left(text):
    assert cpp(text) == " ".join(text.replace(UB, "").split())


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("__global__ void k() { Add(x); }", "0, 1, true, true, false"),
        ("__global__ void k() { Mmad(x); }", "1, 0, true, true, false"),
        ("__global__ void k() { Mmad(x); f(VECIN); }", "1, 2, true, true, false"),
        ("__global__ void k() { __npuemu_kernel_type__(KERNEL_TYPE_AIC_ONLY); }", "1, 0, false, true, false"),
        ("__global__ void k() { f(threadIdx.x); }", "0, 1, false, true, true"),
        ("__global__ void k() {} void f() { k<<<1, 32, 0, s>>>(); }", "0, 1, false, true, true"),
        ("__simt_vf__ void f() { g(threadIdx.x); } __global__ void k() {}", "0, 1, true, true, false"),
    ],
)
def test_the_kernel_type(text, kind):
    assert f"Kernel{{__func__, 3510, {kind}}}" in cpp(text)


def test_only_statements_that_reach_a_warp_call_are_marked():
    text = "int f() { a(); return asc_any(1); } void g() { while (x) if (y) f(); else b(); } void h() { c(); }"
    assert re.sub(r"simt::|(?<=at_statement)\(\d+\)", "", cpp(text, simt=True)) == (
        "int f() { Level _function; a(); at_statement; return asc_any(1); } "
        "void g() { Level _function; at_statement; { Level _loop; while (x) { Turn _turn; "
        "{ at_statement; if (y) { at_statement; f(); } else b(); } } } } void h() { c(); }"
    )


PROGRAM = f"""[ [ block_local ] ] int count ; __global__ __launch_bounds__ ( 64 ) void k ( int * x ) {{ m0 ;
    extern {UB} float a [ ] ; m1 ; for ( ; m2 ; ) if ( m3 ) asc_syncthreads ( ) ; m4 ; }}
    void f ( ) {{ m5 ; ns :: k < 1 > <<< 1 , g ( 2 , 3 ) , 0 , s >>> ( m6 ) ; m7 ; }} m8 ;""".split()


@given(
    st.lists(st.sampled_from([" ", "\n", "\n\n", "\n#pragma unroll\n"]), min_size=len(PROGRAM), max_size=len(PROGRAM))
)
def test_lines_stay_where_they_were(gaps):
    text = '# 1 "k.asc"\n' + "".join(word + gap for word, gap in zip(PROGRAM, gaps, strict=True))

    def lines(text):
        text = text.partition('"k.asc"\n')[2]
        return {match[0]: text.count("\n", 0, match.start()) for match in re.finditer(r"\bm\d\b|\Z", text)}

    rewritten = rewrite(text, Options(3510, auto_sync=True)).text
    assert "<<<" not in rewritten
    assert lines(rewritten) == lines(text)


@given(st.lists(st.sampled_from([*PROGRAM, "do", "else", "case", ":", "try", "volatile", "__simt_vf__"]), max_size=30))
def test_broken_source_is_left_for_the_compiler_to_refuse(words):
    assert "__npuemu_in_" not in rewrite(" ".join(words), Options(3510, auto_sync=True)).text


@pytest.mark.parametrize(
    ("kind", "expected"), [("__cube__", [7, 0, 0]), ("__vector__", [0, 7, 0]), ("__mix__(1,2)", [7, 7, 7])]
)
def test_each_kind_of_core_gets_its_own_macros(each_compilers_kernels, kind, expected):
    outcome = each_compilers_kernels("passes.asc", defines={"KIND": kind}, y=np.zeros((3, 16), np.int32))
    assert list(outcome["y"][:, 0]) == expected


def test_code_that_differs_between_host_and_device_is_unchecked(kernels):
    outcome = kernels("passes.asc", defines={"KIND": "__vector__", "BY_SIDE": "1"}, y=np.zeros((3, 16), np.int32))
    assert "__ASC_NPU_HOST__" in outcome.verdict.not_checked[0].reason


def test_an_attribute_before_a_kernels_name_is_not_its_parameter_list():
    assert '"rows"' in cpp("__global__ __attribute__((aligned(8))) void k(int rows) {}")
