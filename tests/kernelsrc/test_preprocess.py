import pytest

from kernelsrc.includes import Includes
from kernelsrc.preprocess import Preprocessor
from kernelsrc.shield import unshield


def expansions(source, side="vector", arch=3510, defines=None, **headers):
    files = {"src/a.cpp": source, **{f"include/{name}.h": text for name, text in headers.items()}}
    return list(Preprocessor(Includes(files), files.get, arch, defines or {}).expansions("src/a.cpp", side))


def preprocessed(source, **options):
    return [
        [
            (run.file, run.line + offset, "".join(line.split()))
            for run in found.runs
            for offset, line in enumerate(unshield(run.code).decode().split("\n"))
            if line.strip()
        ]
        for found in expansions(source, **options)
    ]


def builds(source, **options):
    return ["".join(line for *_, line in found) for found in preprocessed(source, **options)]


@pytest.mark.parametrize(
    ("definitions", "use", "expected"),
    [
        ("#define A B\n#define B 2", "A", "2"),
        ("#define A A + 1", "A", "A+1"),
        ("#define A A + 1\n#define F(x) x", "F(F(A))", "A+1"),
        ("#define A B\n#define B A", "A B", "AB"),
        ("#define JOIN(a, b) a ## b", "JOIN(acl, nn)", "aclnn"),
        ("#define J(a, b) a##b\n#define N 2\n#define K(a, b) J(a, b)\n#define f2 g", "J(f, N) K(f, N)", "fNg"),
        ("#define NAME(a) #a", 'NAME(x) NAME("y")', r'"x""\"y\""'),
        ("#define LOG(f, ...) p(f, ##__VA_ARGS__)", "LOG(a) LOG(a, (b, c), d)", "p(a)p(a,(b,c),d)"),
        ("#define LOG(f, ...) p(f __VA_OPT__(,) __VA_ARGS__)", "LOG(a) LOG(a, b)", "p(a)p(a,b)"),
        ("#define F(x) [x]\n#define G F", "G(F(1)) F", "[[1]]F"),
        ("#define F(x) [x]", "F(\"),\") F(',')", "[\"),\"][',']"),
        ('#define F(x) "x" x', "F(1)", '"x"1'),
        ("#define A 1 /* two\nlines */ + \\\n 2", 'A "A"', '1+2"A"'),
        ("#define A 1\n#undef A", "A", "A"),
        ("#define A 2", "f(1'000, A, 3'000)", "f(1'000,2,3'000)"),
        ("#define A 2", 'R"x(A)")x" A', 'R"(A))"2'),
    ],
)
def test_macros_expand(definitions, use, expected):
    assert preprocessed(f"{definitions}\n{use}\n") == [[("src/a.cpp", definitions.count("\n") + 2, expected)]]


def test_lines_hold_through_includes_comments_and_long_macro_calls():
    header = "#ifndef B_H\n#define B_H\n#define F(a, b) a b\nint b;\n#endif\n"
    source = '#include "b.h"\n#include <b.h>\n/* one\n#error two */\nF(int,\n  c);\nin\\\nt d;\nint e;'
    assert [line[1:] for line in preprocessed(source, b=header)[0]] == [
        *((4, "intb;"), (5, "intc"), (6, ";"), (7, "int"), (8, "d;"), (9, "inte;"))
    ]


def test_a_header_means_what_the_macros_of_each_inclusion_make_it():
    source = '#include "b.h"\n#define T 1\n#include "b.h"\n#undef T\n#define T U\n#define U 2\n#include "b.h"\n'
    assert builds(source, b="T;") == ["T;1;2;"]


def test_directives_may_stand_among_a_macros_arguments():
    assert builds("#define F(...) [__VA_ARGS__]\nF(a,\n#ifdef X\nb,\n#endif\nc) d") == ["[a,c]d", "[a,b,c]d"]


def test_settled_branches_are_dropped_and_open_ones_are_each_entered():
    source = "#if 0 && X\na\n#elif ARCH == 2201\nb\n#elif defined(FLAG)\nc\n#ifndef OTHER\nd\n#endif\n#else\ne\n#endif"
    assert builds(source, defines={"ARCH": "3510"}) == ["e", "cd", "c"]


def test_flags_that_do_not_exclude_each_other_share_a_build():
    source = "".join(f"#ifdef FLAG{n}\na\n#else\nb\n#endif\n" for n in range(200))
    assert builds(source) == ["b" * 200, "a" * 200]


def test_a_flag_has_one_value_in_a_build():
    source = "#if KEY == 10000000000220130943UL\na\n#endif\n#if KEY == 2\nb\n#endif\n#if !defined(KEY)\nc\n#endif"
    assert sorted(builds(source)) == ["a", "b", "c"]
    assert sorted(builds("#if DTYPE == DT_HALF\na\n#elif DTYPE == DT_FLOAT\nb\n#else\nc\n#endif")) == ["a", "b", "c"]


def test_a_default_may_be_replaced_by_the_build_unless_the_settings_fix_it():
    source = "#ifndef FAST\n#define FAST 0\n#endif\n#if FAST\na\n#else\nb\n#endif"
    assert builds(source) == ["b", "a"]
    assert builds(source, defines={"FAST": "0"}) == ["b"]


@pytest.mark.parametrize(
    ("test", "arch", "side", "holds"),
    [
        ("__NPU_ARCH__ == 3510 && __CCE_AICORE__ == 310 && defined(__DAV_C310__)", 3510, "vector", True),
        ("__NPU_ARCH__ == 2201 && __CCE_AICORE__ == 220 && defined __DAV_C220_CUBE__", 2201, "cube", True),
        ("defined(__DAV_C220_VEC__) || defined(__DAV_M200__) || defined(__DAV_CUBE__)", 3510, "vector", False),
        ("defined(__DAV_CUBE__) && __DAV_C310_CUBE__ && !__DAV_VEC__", 3510, "cube", True),
        ("defined(ASCENDC_CPU_DEBUG) || __CCE_KT_TEST__", 3510, "vector", False),
        ("defined(__NPU_ARCH__) || !defined(__NPU_HOST__)", 3510, "host", False),
        ('__has_include("b.h") ? 1 << 2 == 4 : 0', 3510, "host", True),
    ],
)
def test_the_compilers_macros_settle_a_branch(test, arch, side, holds):
    assert builds(f"#if {test}\nyes\n#else\nno\n#endif", arch=arch, side=side, b="") == ["yes" if holds else "no"]


def test_only_an_error_that_no_flag_avoids_is_a_refusal():
    source = '#ifndef FLAG\n#error set FLAG\n#endif\n#if __NPU_ARCH__ != 2201\n#error "A3 only"\n#endif'
    assert {(place.line, why) for found in expansions(source) for place, why in found.refusals} == {(5, "A3 only")}


def test_an_include_means_the_nearest_file():
    files = ["a/kernel/k.cpp", "a/include/x.h", "b/include/x.h", "a/include/算子 1.h", "/far/lib/y.hpp"]
    includes = Includes(files)
    assert includes.resolve("x.h", "a/kernel/k.cpp") == "a/include/x.h"
    assert includes.resolve("../../b/include/x.h", "a/kernel/k.cpp") == "b/include/x.h"
    assert includes.resolve("lib/y.hpp", "a/kernel/k.cpp") == "/far/lib/y.hpp"
    assert includes.resolve("other/x.h", "a/kernel/k.cpp") is None
    assert builds('#include "算子 1.h"', **{"算子 1": "found"}) == ["found"]
