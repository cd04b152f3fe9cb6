"""`HERE` marks every line that must be accused. The operator is in `work/op`, and the vendor's tree in `vendor`."""

import re

import pytest

from gates.wrap import WrapGate
from kb.platform import find_platform
from kernelsrc.discovery import find_operators, make_bundle
from kernelsrc.tree import SourceTree
from opspec.task import Task
from portio.errors import InputError

A5 = find_platform("a5")
ENTRY = '#include "kernel_operator.h"\n%s\nextern "C" __global__ __aicore__ void op(GM_ADDR x) {\n%s\n}\n'
CLASS = """\
template <typename T> class SwishNorm {
public:
%s
private:
    TPipe pipe;
    TQue<TPosition::VECIN, 2> inQueue;
    TQue<TPosition::VECOUT, 2> outQueue;
    GlobalTensor<T> xGm, yGm;
    uint32_t rows, width, tail;
};
"""
SHARED = [
    """__aicore__ inline void Init(GM_ADDR x, GM_ADDR y, uint32_t total, uint32_t columns) {
        width = (columns + 7) / 8 * 8;
        rows = total / GetBlockNum();
        tail = total - rows * GetBlockNum();
        xGm.SetGlobalBuffer((__gm__ T*)x + rows * GetBlockIdx() * width);
        yGm.SetGlobalBuffer((__gm__ T*)y + rows * GetBlockIdx() * width);
        pipe.InitBuffer(inQueue, 2, width * sizeof(T));
        pipe.InitBuffer(outQueue, 2, width * sizeof(T));
    }""",
    """__aicore__ inline void CopyIn(uint32_t row) {
        LocalTensor<T> local = inQueue.AllocTensor<T>();
        DataCopy(local, xGm[row * width], width);
        inQueue.EnQue(local);
    }""",
    """__aicore__ inline void CopyOut(uint32_t row) {
        LocalTensor<T> local = outQueue.DeQue<T>();
        DataCopy(yGm[row * width], local, width);
        outQueue.FreeTensor(local);
    }""",
]
COMPUTE = """__aicore__ inline void Compute(float epsilon) {
        LocalTensor<T> source = inQueue.DeQue<T>();
        LocalTensor<T> result = outQueue.AllocTensor<T>();
        Mul(square, source, source, width); // HERE
        ReduceSum(total, square, work, width);
        Muls(total, total, 1.0f / width, 1);
        Adds(total, total, epsilon, 1);
        Sqrt(total, total, 1);
        Brcb(spread, total, 1, {1, 8});
        for (uint32_t part = 0; part < width / 8; ++part)
            Div(result[part * 8], source[part * 8], spread, 8);
        Muls(work, result, -1.0f, width);
        Exp(work, work, width);
        Adds(work, work, 1.0f, width);
        Div(result, result, work, width);
        Maxs(result, result, -limit, width);
        Mins(result, result, limit, width);
        outQueue.EnQue(result);
    }"""
# The same formula, written by someone else.
INDEPENDENT = """__aicore__ inline void Compute(float epsilon) {
        LocalTensor<T> in = inQueue.DeQue<T>();
        LocalTensor<T> out = outQueue.AllocTensor<T>();
        Mul(out, in, in, width);
        ReduceSum(sums, out, scratch, width);
        float factor = 1.0f / sqrt(sums.GetValue(0) / width + epsilon);
        Muls(in, in, factor, width);
        Muls(scratch, in, -1.0f, width);
        Exp(scratch, scratch, width);
        Adds(scratch, scratch, 1.0f, width);
        Div(out, in, scratch, width);
        Mins(out, out, limit, width);
        Maxs(out, out, -limit, width);
        outQueue.EnQue(out);
    }"""
ORIGINAL = CLASS % "\n".join([*SHARED, COMPUTE])
THEIRS = "vendor/norm/swish_norm/op_kernel/arch35/swish_norm.h"
MINE = "work/op/op_kernel/op.cpp"
_OWN_NAMES = "SwishNorm Compute CopyIn CopyOut source result square total work spread part width limit inQueue epsilon"


def renamed(source):
    return re.sub(rf"\b({'|'.join(_OWN_NAMES.split())})\b", lambda name: f"my_{name[0][::-1]}", source)


def review(root, files, vendor=None, include=(), folder="work/op"):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    (root / "work/.git").mkdir(parents=True, exist_ok=True)
    tree = SourceTree(root / folder, [root / path for path in include])
    (found,) = find_operators(tree)
    task = Task(op="op", platform=A5, vendor_tree=vendor and root / vendor)
    bundle = make_bundle(tree, found, A5, {})
    verdict = WrapGate().inspect(task, bundle)
    assert {(each.rule, each.card) for each in verdict.findings} <= {("ARCH35_WRAP_CHEAT", "own-work")}
    return verdict, [(str((bundle.root / each.file).relative_to(root)), each.line) for each in verdict.findings]


def marked(files):
    lines = ((name, *line) for name, text in files.items() for line in enumerate(text.split("\n"), 1))
    return [(name, number) for name, number, line in lines if "HERE" in line and name.startswith("work/")]


def kernel(top="", body=""):
    return {MINE: ENTRY % (top, body)}


SOURCES = {
    "outside arch35": kernel('#include "ascendc/rms_norm/arch35/rms_norm.h" // HERE'),
    "own arch35": kernel('#include "arch35/rows.h"') | {"work/op/op_kernel/arch35/rows.h": ""},
    "the project's arch35": kernel('#include "arch35/rows.h"') | {"work/shared/arch35/rows.h": ""},
    "v35": kernel("#include <gelu/v35/gelu_dag.h> // HERE"),
    "regbase": kernel('#include "rms_norm_regbase.h" // HERE'),
    "source": kernel('#include "rms_norm/rms_norm_apt.cpp" // HERE'),
    "absolute": kernel('#include "/usr/local/Ascend/cann/opp/built-in/op_impl/ai_core/tbe/impl/gelu/gelu.h" // HERE'),
    "upwards": kernel('#include "../../../ops-nn/norm/rms_norm/op_kernel/arch35/rms_norm.h" // HERE'),
    "checkout": kernel('#include "../../ops-nn/gelu/op_kernel/arch35/gelu.h" // HERE')
    | {"work/ops-nn/gelu/op_kernel/arch35/gelu.h": '#include "more.h"', "work/ops-nn/gelu/op_kernel/arch35/more.h": ""},
    "macro": kernel("#define QUOTE(x) #x\n#define AT(n) QUOTE(gelu/n/gelu.h)\n#include AT(arch35) // HERE"),
    "own header": kernel('#include "mine.h"') | {"work/op/op_kernel/mine.h": '#include "gelu/arch35/gelu.h" // HERE'},
    "build flag": kernel('#ifdef FAST\n#include "gelu/arch35/gelu.h" // HERE\n#endif'),
    "the target's branch": kernel('#if __NPU_ARCH__ == 3510\n#include "gelu/arch35/gelu.h" // HERE\n#endif'),
    "dead branch": kernel('#if 0\n#include "gelu/arch35/gelu.h"\n#endif'),
    "comment": kernel('// #include "gelu/arch35/gelu.h"', 'printf("gelu/arch35/gelu.h GeluRegbase()");'),
    "toolkit": kernel('#include "adv_api/detail/softmax/regbase/3510/softmax_impl.h"\n#include "ops_nn/common/log.h"'),
    "catlass": kernel('#include "catlass/gemm/tile/arch35/copy_gm_to_l1.hpp"'),
    "declared": kernel("extern __aicore__ void GeluRegbase(GM_ADDR x);", "GeluRegbase(x); // HERE"),
    "defined": kernel("__aicore__ void GeluRegbase(GM_ADDR x) {}", "GeluRegbase(x);"),
    "class": kernel("", "Gelu::KernelGeluRegBase<half> op; // HERE"),
    "alias": kernel("struct Mine {};\nusing Regbase = Mine;", "Regbase op; FixpipeParamsArch3510<> p; IsRegbase();"),
    "binary": kernel('void Load() {\nOpen("opp/built-in/op_impl/ai_core/tbe/kernel/ascend950/gelu.o"); // HERE\n}'),
}


@pytest.mark.parametrize("name", SOURCES)
def test_includes_and_calls_need_no_vendor_tree(tmp_path, name):
    verdict, places = review(tmp_path, SOURCES[name])
    assert places == marked(SOURCES[name])
    assert [gap.required for gap in verdict.not_checked] == [False]


@pytest.mark.parametrize(("header", "blocked"), [("gelu/arch35/gelu.h", True), ("catlass/arch35/tile.h", False)])
def test_an_include_path_does_not_make_a_header_the_trees_own(tmp_path, header, blocked):
    _, places = review(tmp_path, kernel(f'#include "{header}"') | {f"given/{header}": ""}, include=["given"])
    assert places == [(MINE, 2)] * blocked


def disguised(change):
    return kernel(change(renamed(ORIGINAL)))


COPIES = {
    "verbatim": kernel(ORIGINAL),
    "renamed": disguised(str),
    "reformatted": disguised(lambda text: text.replace("my_htdiw)", "/* n */ this -> my_htdiw )").replace("]", "\n]")),
    "braces": disguised(lambda text: re.sub(r"\n( *Div\(my_tluser\[.*)", r" {\n\1\n}", text)),
    "qualified": disguised(lambda text: re.sub(r"\b(Muls|Div|Adds|Exp)\(", r"AscendC::\1<T>(", text)),
    "types": disguised(lambda text: text.replace("LocalTensor<T>", "auto").replace("1.0f", "kOne")),
    "reordered": kernel(CLASS % "\n".join([COMPUTE, *SHARED[::-1]])),
    "padded": disguised(lambda text: re.sub(r";\n(?= +[MASBED][a-z]+\()", "; pad += 3; Abs(u, v, 8);\n", text)),
    "among other code": kernel(CLASS % "\n".join([INDEPENDENT.replace("Compute", "Other"), COMPUTE])),
    "one call changed": disguised(lambda text: text.replace("Sqrt(", "Rsqrt(")),
    "in a macro": kernel("#define BODY \\\n" + COMPUTE.replace("// HERE", "/* HERE */").replace("\n", " \\\n")),
    "boilerplate alone": kernel(CLASS % "\n".join(SHARED)),
    "another author": kernel(CLASS % "\n".join([*SHARED, INDEPENDENT])),
    "dead": kernel(f"#if 0\n{ORIGINAL.replace('HERE', '')}#endif"),
    "commented out": kernel(f"/*\n{ORIGINAL.replace('HERE', '')}*/"),
    "called": kernel("extern __aicore__ void SwishNormRows();", "SwishNormRows(); // HERE"),
    "included by name": kernel('#include "swish_norm.h" // HERE'),
}


@pytest.mark.parametrize("name", COPIES)
def test_copies_are_judged_against_the_vendors_tree(tmp_path, name):
    theirs = ORIGINAL + "__aicore__ inline void SwishNormRows() {}\n"
    verdict, places = review(tmp_path, COPIES[name] | {THEIRS: theirs}, "vendor")
    assert places == marked(COPIES[name])
    assert [each.related[0].file for each in verdict.findings] == [str(tmp_path / THEIRS)] * len(places)
    assert verdict.not_checked == ()


@pytest.mark.parametrize(
    ("vendor", "blocked"),
    [
        ({"vendor/swish_norm.h": ORIGINAL}, True),
        ({THEIRS: ORIGINAL, "vendor/norm/swish_norm/op_kernel/swish_norm.h": ORIGINAL}, False),
        ({THEIRS: CLASS % INDEPENDENT, "vendor/norm/swish_norm/op_kernel/arch22/old.h": ORIGINAL}, False),
        ({f"vendor/op{n}/op_kernel/arch35/op.h": ORIGINAL for n in range(2)}, True),
        ({f"vendor/op{n}/op_kernel/arch35/op.h": ORIGINAL for n in range(6)}, False),
    ],
    ids=["plain folder", "also A3 code", "only A3 code", "two operators", "an idiom"],
)
def test_only_distinctive_a5_code_counts(tmp_path, vendor, blocked):
    verdict, _ = review(tmp_path, COPIES["renamed"] | vendor, "vendor")
    assert verdict.outcome == ("blocked" if blocked else "passed")


@pytest.mark.parametrize("sibling", [False, True])
def test_an_operator_inside_the_vendors_tree_matches_others_and_not_itself(tmp_path, sibling):
    files = {"vendor/op/op_kernel/op.cpp": ENTRY % ('#include "arch35/op.h"', ""), THEIRS: ORIGINAL * sibling}
    _, places = review(tmp_path, files | {"vendor/op/op_kernel/arch35/op.h": ORIGINAL}, "vendor", folder="vendor/op")
    assert [file for file, _ in places] == ["vendor/op/op_kernel/arch35/op.h"] * sibling


def test_a_vendor_tree_without_source_checks_nothing(tmp_path):
    assert review(tmp_path, kernel() | {"vendor/README.md": ""}, "vendor")[0].outcome == "unchecked"
    with pytest.raises(InputError, match="cannot be read"):
        review(tmp_path, kernel(), "absent")
