import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelsrc.preprocess import Unreadable, expansions
from kernelsrc.syntax import blank_dialect, line_of, name_of, parse, walk
from kernelsrc.unit import read_units

KERNEL = """\
template <typename T>
__aicore__ inline void Step(__gm__ T* x, Queue<T>& queue, Pad pad = {0, 0}) {
    if ASCEND_IS_AIV {
        auto tile = queue.template DeQue<T>();
        __VEC_SCOPE__ { Scale((__ubuf__ T*)tile.Address()); }
    }
}
extern "C" __global__ __mix__(1,
                              2) void kernel(__gm__ half* x) { Step(x); }
static void Launch(half* x, void* stream) { kernel<<<8, nullptr, stream>>>(x); }
int entry() { return 1'000; }
"""

PIECES = [
    *("__aicore__", "__gm__", "__mix__(1,\n2)", "__launch_bounds__((核))", "if ASCEND_IS_AIC", ".template", "x__gm__"),
    *("__mix__(", ")", '"', "'", "/*", "*/", "//", "\\", "\n", " ", "1'0", 'R"(', "名", "{"),
]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25))
def test_blanking_keeps_positions(pieces):
    source = "".join(pieces).encode()
    plain, qualifiers = blank_dialect(source)
    assert [len(line) for line in plain.split(b"\n")] == [len(line) for line in source.split(b"\n")]
    for offset, word in qualifiers:
        assert source.startswith(word.encode(), offset)
        assert plain[offset : offset + len(word.encode())].isspace()


def test_only_whole_qualifiers_in_code_are_blanked():
    source = b'my__gm__ x = "__gm__"; // __aicore__\n'
    assert blank_dialect(source) == (source, ())


def test_a_kernel_parses_with_its_lines():
    syntax = parse(KERNEL)
    calls = [node.child_by_field_name("function") for node in walk(syntax.root) if node.type == "call_expression"]
    assert syntax.first_error() is None
    assert [(name_of(call), line_of(call)) for call in calls][-2:] == [("Step", 9), ("kernel", 10)]


def test_functions_are_told_apart():
    (unit,) = read_units("k.asc", ["k.asc"], lambda _: KERNEL, 3510)
    assert [(found.name, found.on_device, found.exported) for found in unit.functions] == [
        ("Step", True, False),
        ("kernel", True, True),
        ("Launch", False, False),
        ("entry", False, True),
    ]


def preprocessed(source, **headers):
    files = {"src/a.cpp": source, **{f"include/{name}.h": text for name, text in headers.items()}}
    return [
        [(*origin, "".join(line.split())) for origin, line in zip(found.origins, found.lines, strict=True)]
        for found in expansions("src/a.cpp", files, files.get, {"ARCH": "3510"})
    ]


@pytest.mark.parametrize(
    ("definitions", "use", "expected"),
    [
        ("#define A B\n#define B 2", "A", "2"),
        ("#define A A + 1", "A", "A+1"),
        ("#define JOIN(a, b) a ## b", "JOIN(acl, nn)", "aclnn"),
        ("#define NAME(a) #a", "NAME(x)", '"x"'),
        ("#define LOG(f, ...) p(f, ##__VA_ARGS__)", "LOG(a) LOG(a, (b, c), d)", "p(a)p(a,(b,c),d)"),
        ("#define F(x) [x]\n#define G F", "G(F(1)) F", "[[1]]F"),
        ("#define A 1 /* two\nlines */ + \\\n 2", 'A "A"', '1+2"A"'),
        ("#define A 1\n#undef A", "A", "A"),
    ],
)
def test_macros_expand(definitions, use, expected):
    assert preprocessed(f"{definitions}\n{use}\n") == [[("src/a.cpp", definitions.count("\n") + 2, expected)]]


def test_lines_hold_through_includes_comments_and_long_macro_calls():
    header = "#ifndef B_H\n#define B_H\n#define F(a, b) a b\nint b;\n#endif\n"
    source = '#include "b.h"\n#include <b.h>\n/* one\n#error two */\nF(int,\n  c);\nint d;\n'
    assert preprocessed(source, b=header) == [
        [("include/b.h", 4, "intb;"), ("src/a.cpp", 5, "intc"), ("src/a.cpp", 6, ";"), ("src/a.cpp", 7, "intd;")]
    ]


def test_settled_branches_are_dropped_and_open_ones_are_each_entered():
    source = "#if 0 && X\na\n#elif ARCH == 2201\nb\n#elif defined(FLAG)\nc\n#ifndef OTHER\nd\n#endif\n#else\ne\n#endif"
    assert ["".join(line for *_, line in found) for found in preprocessed(source)] == ["e", "cd", "c"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("int a;\nint f( {\n", "a.cpp:2: this is not C"),
        ("#if 1\nint a;\n", "#if has no #endif"),
        ("\n#endif\n", "a.cpp:2: #endif has no #if"),
        ("#define F(x) x\nint a = F(1;\n", "not closed"),
        ('#include "../../elsewhere.h"\n', "not among the source files"),
        ('#include "b.h"\n', "nested too deeply"),
    ],
)
def test_unreadable_source_names_its_cause(source, message):
    files = {"a.cpp": source, "b.h": '#include "a.cpp"\n'}
    with pytest.raises(Unreadable, match=message):
        read_units("a.cpp", files, files.get, 3510)
