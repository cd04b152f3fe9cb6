import pytest

from kb.platform import find_platform
from kernelsrc.discovery import find_operators, make_bundle
from kernelsrc.parsed import Reader, parse_bundle
from kernelsrc.tree import SourceTree

KERNEL = """\
template <typename T>
__aicore__ inline void Step(__gm__ T* x, Pad pad = {0, 0}) {}
#define ENTRY(type) extern "C" __global__ __mix__(1, 2) void kernel_##type(__gm__ type* x) { Step(x); }
ENTRY(half)
namespace outer::inner { namespace {
void Launch(half* x, void* stream) { kernel_half<<<8, nullptr, stream>>>(x); }
} }
extern "C" {
int entry() { return 1'000; }
}
"""


def read(source, **headers):
    files = {"a.cpp": source, **{f"{name}.h": text for name, text in headers.items()}}
    reader = Reader(files, files.get, 3510)
    reader.add("a.cpp")
    return reader.parsed()


def functions(parsed):
    return [
        ("::".join(found.path), (place := unit.place(found.node)).file, place.line)
        for unit in parsed.units
        for found in unit.functions
    ]


def test_functions_are_told_apart():
    (unit,) = read(KERNEL).units
    assert [(found.path, found.on_device, found.exported, unit.place(found.node).line) for found in unit.functions] == [
        (("Step",), True, False, 2),
        (("kernel_half",), True, True, 4),
        (("outer", "inner", "Launch"), False, False, 6),
        (("entry",), False, True, 9),
    ]


def test_an_include_may_stand_inside_a_declaration():
    source = 'namespace n {\n#include "f.h"\nstruct S {\n#include "f.h"\nvoid g() {}\n};\n}\n'
    assert functions(read(source, f="\nvoid f() {}")) == [
        ("n::f", "f.h", 2),
        ("n::S::f", "f.h", 2),
        ("n::S::g", "a.cpp", 5),
    ]


def test_each_side_has_a_unit_and_they_share_what_is_the_same():
    source = "void f() {}\n#ifdef __DAV_CUBE__\nvoid c() {}\n#elif defined(__NPU_ARCH__)\nvoid v() {}\n#endif\n"
    units = read(source).units
    assert [(unit.sides, [found.name for found in unit.functions]) for unit in units] == [
        ({"vector"}, ["f", "v"]),
        ({"cube"}, ["f", "c"]),
        ({"host"}, ["f"]),
    ]
    assert len({unit.pieces[0] for unit in units}) == 1
    assert [unit.sides for unit in read("void f() {}").units] == [{"vector", "cube", "host"}]


@pytest.mark.parametrize(
    ("source", "on_device"),
    [
        ("#define __aicore__ [aicore]\n__aicore__ inline void f() {}", True),
        ("__forceinline__ [host, aicore] void f() {}", False),
        ("struct f { LIBRARY_DEVICE\nf() {} };", True),
        ("AICORE LIB_INLINE void f() {}", True),
        ("struct S { template <> LIB_DEVICE void operator()<1>(int a) {} };", True),
        ("class LIB_API S { LIB_EXPORT void f() {} };", False),
        ('void f() {\nCHECK(a, "b")\nint c;\nRETURN_IF(c, LOG(1), return 1); }', False),
        ("void f(const V& a = {}, int b = 1) { if (typeid(T) == typeid(float)) {} }", False),
        ("template <class T, typename enable_if<(A<T>::v)>::type* = nullptr> void f() {}", False),
        ("template <class T> struct S : decltype(g((T*)0)) { enum : int { A }; void f() {} };", False),
        ("template <class T> void S<T>::f(B<a, C<nullptr, nullptr>, P<m>::template R>& b) {}", False),
        ("ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_BOOL_SEL(A, 0, 1),),);\nvoid f() { int 长度 = 1; }", False),
    ],
)
def test_what_real_trees_write_is_read(source, on_device):
    parsed = read(source)
    assert parsed.failures == {}
    assert [found.on_device for found in parsed.units[0].functions] == [on_device]


def test_an_error_leaves_the_rest_of_its_file():
    parsed = read("namespace n {\nvoid f() {}\nvoid g() {\n int = ; }\nvoid h() {}\n}")
    assert str(parsed.failures["a.cpp"]).startswith("a.cpp:4: this is not C++")
    assert functions(parsed) == [("n::f", "a.cpp", 2), ("n::h", "a.cpp", 5)]


def test_a_mix_of_flags_that_nobody_builds_need_not_parse():
    heads = "#if MODE == 1\nvoid f(int a)\n#elif MODE == 2\nvoid f(long a)\n#endif\n"
    assert read(heads + "{ return; } )").failures
    assert not read(heads.replace("a)", "a) {") + "return; }").failures


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("int a;\nint f( {\n", "a.cpp:2: this is not C"),
        ("namespace n {\nvoid f() {}\n", "a.cpp:1: this is not C"),
        ("void f() {} int = ;", "a.cpp:1: this is not C"),
        ("void f() {}\n}\n", "a.cpp:2: this is not C"),
        ("void f() {\n g();\n", "this is not C"),
        ("void f() { g()； }", "this is not C"),
        ("These are notes, and not a program.", "this is not C"),
        ('int a;\nauto s = "' + '\\"' * 9, "a.cpp:2: this is not C"),
        ("noise ) (more)" * 20_000, "a.cpp:1: this is not C"),
        ("int a;\n/* cut off", "a.cpp:2: this comment is not closed"),
        ("\x7fELF\x02\x01\x01\0\0", "binary data"),
        ("#if 1\nint a;\n", "#if has no #endif"),
        ("\n#endif\n", "a.cpp:2: #endif has no #if"),
        ("#if 1 +\n#endif\n", "a.cpp:1: this #if cannot be evaluated"),
        ("#define F(x) x\nint a = F(1;\n", "a.cpp:2: the arguments of F are not closed"),
        ('#include "b.h"\n', "nested too deeply"),
        ("int a = " + "(" * 300 + "1" + ")" * 300 + ";", "nested more than 256 deep"),
        ("".join(f"#define M{n} M{n + 1} M{n + 1}\n" for n in range(40)) + "M0", "macros expand to more than"),
        ("".join(f"#if K == {n}\n#endif\n" for n in range(600)), "more than 512 builds"),
        ("int a;" * (2 << 20), "larger than the limit"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_unreadable_source_names_its_cause(source, message):
    (failure,) = read(source, b='#include "a.cpp"\n').failures.values()
    assert message in str(failure)


def test_a_tree_is_read_as_its_build_would_read_it(tmp_path):
    files = {
        "op_kernel/op.cpp": '#if __CCE_AICORE__ == 310\n#include "arch35/k.cpp"\n#else\n#include "arch22/k.h"\n#endif',
        "op_kernel/arch35/k.cpp": "__global__ void op() { GET_TILING_DATA(t, p); }\n#if N\nvoid n() {}\n#endif",
        "op_kernel/arch22/k.h": "__global__ not for this chip",
        "op_host/tiling.cpp": "#ifdef __NPU_ARCH__\nvoid never() {}\n#endif\nvoid tile() {}",
    }
    for name, source in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(source)
    tree = SourceTree(tmp_path)
    bundle = make_bundle(tree, find_operators(tree)[0], find_platform("a5"), {"N": "0"})
    parsed = parse_bundle(bundle, 3510)
    assert parsed.failures == {}
    assert functions(parsed) == [("op", "op_kernel/arch35/k.cpp", 1), ("tile", "op_host/tiling.cpp", 4)]
    assert parse_bundle(bundle, 3510) is parsed
    assert list(parse_bundle(bundle, 2201).failures) == ["op_kernel/arch22/k.h"]
