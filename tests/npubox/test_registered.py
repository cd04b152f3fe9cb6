"""Registered operators on the emulator, through their own definitions, inference and tiling."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from kb.platform import find_platform
from kernelsrc.discovery import find_operators, make_bundle
from kernelsrc.tree import SourceTree
from npubox.emulator import EmulatorBox
from npubox.harness import HARNESSES
from opspec.call import Call, TensorSpec
from portio.errors import Unavailable

TREES = Path(__file__).parent / "registered"
A5 = find_platform("a5")
HOST, KERNEL = "op_host/probe.cpp", "op_kernel/probe.cpp"
SEEN = {"seen": TensorSpec(dtype="float64", shape=(12,))}
X = np.full((2, 5), 3, np.float16)
PLAIN = [64, 2, 5, 4, 0.5, 1, -1, -1, 0, 3, 2, 1]


def bundle_of(folder):
    tree = SourceTree(folder)
    (found,) = find_operators(tree)
    return make_bundle(tree, found, A5, {})


def entries_of(folder):
    return {entry.name: entry for entry in HARNESSES["registered"].entries(bundle_of(folder), A5)}


def signature(entry):
    return [(each.name, each.kind, each.required, each.default) for each in entry.parameters]


def place(file, fragment, tree="probe"):
    source = (TREES / tree / file).read_text()
    return file, source[: source.index(fragment)].count("\n") + 1


def copied(tree, folder, *changes):
    shutil.copytree(TREES / tree, folder, dirs_exist_ok=True)
    for file, old, new in changes:
        source = (folder / file).read_text()
        assert old in source
        (folder / file).write_text(source.replace(old, new))
    return folder


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def values(observation, name, dtype=np.float64):
    assert (observation.finished, observation.verdict.outcome) == (True, "passed"), observation.verdict
    return np.fromfile(observation.outputs[name].path, dtype).tolist()


@pytest.fixture
def box(cache, toolchain):
    return EmulatorBox(A5, cache, str(toolchain.compiler.path))


@pytest.fixture
def built(box, tmp_path):
    def build(folder, name):
        # A copy has no repository around it, in which a header could be sought.
        folder = copied(folder, tmp_path / folder) if isinstance(folder, str) else folder
        return box.build(bundle_of(folder).entered_at(entries_of(folder)[name]))

    return build


@pytest.fixture
def probe(box, built, tmp_path):
    def run(deed="", tree="probe", earlier=None, **arguments):
        arguments = {"x": X, "deed": deed} | arguments
        return box.run(built(tree, "Probe"), Call("one", arguments, SEEN, earlier), tmp_path / "case")

    return run


@pytest.fixture
def sum_list(box, built, tmp_path):
    build = built("row_ops", "SumList")

    def run(dtype, width=8, factor=1, case="case"):
        rows = [np.arange(width, dtype=dtype) * scale for scale in (1, 2, 3)]
        outputs = {"total": TensorSpec(dtype=dtype, shape=(width,)), "calls": TensorSpec(dtype="int32", shape=(1,))}
        arguments = {"rows": rows, "calls": np.array([4], np.int32), "factor": factor}
        return box.run(build, Call("one", arguments, outputs), tmp_path / case)

    return run


def test_an_entry_is_read_from_each_op_def():
    entries = entries_of(TREES / "row_ops")
    assert sorted(entries) == ["Positives", "SumList"]
    assert "sum_list" in entries["SumList"].aliases
    kinds = [(each.name, each.kind, each.mutable) for each in entries["SumList"].parameters]
    assert kinds == [
        ("rows", "inputs", False),
        ("calls", "input", True),
        ("total", "output", False),
        ("factor", "int", False),
    ]


def test_attributes_have_their_defaults():
    assert signature(entries_of(TREES / "probe")["Probe"])[1:] == [
        *(("bias", "input", False, None), ("limit", "input", False, None), ("seen", "output", True, None)),
        *(("deed", "str", True, None), ("count", "int", False, None), ("ratio", "float", False, 0.5)),
        *(("flag", "bool", False, True), ("axes", "ints", False, [0, -1])),
    ]


ENTRY = "__global__ __aicore__ void blend(GM_ADDR a, GM_ADDR b, GM_ADDR out, GM_ADDR workspace, GM_ADDR tiling) {}\n"
BLEND = [("a", "input", True, None), ("b", "input", True, None), ("out", "output", True, None)]
INDIRECT = """
constexpr float kWeight = 1e-2f;
static void Declare(ops::OpDef& op, const char* name) { op.Output(name).ParamType(ops::REQUIRED); }
struct Binary : ops::OpDef {
    Binary(const char* name) : ops::OpDef(name) {
        for (const char* each : {"a", "b"}) this->Input(each);
    }
};
class Blend : public Binary {
public:
    explicit Blend(const char* name);
};
Blend::Blend(const char* name) : Binary(name) {
    // this->Input("commented");
    Declare(*this, "out");
    this->Attr("weight").AttrType(ops::OPTIONAL).Float(kWeight);
    ops::OpAICoreConfig config;
    config.Input("restated");
}
"""
TILING = "int Tile(gert::TilingContext* context) { return %s; }\nIMPL_OP_OPTILING(Blend).Tiling(Tile);\n"
PROTOTYPE = """REG_OP(Blend)
    .INPUT(a, TensorType({DT_FLOAT}))
    .INPUT(b, TensorType({DT_FLOAT}))
    .OUTPUT(out, TensorType({DT_FLOAT}))
    .ATTR(weight, Float, 1e-2f)
    .OP_END_FACTORY_REG(Blend)
"""
DESCRIPTION = {
    **{"op": "Blend", "input_desc": [{"name": "a"}, {"name": "b"}], "output_desc": [{"name": "out"}]},
    "attr": [{"name": "weight", "type": "float", "param_type": "optional", "default_value": "0.01"}],
}


@pytest.mark.parametrize(
    "files",
    [
        {"op_host/def.cpp": INDIRECT},
        {"op_graph/blend_proto.h": PROTOTYPE},
        {"blend.json": json.dumps([DESCRIPTION]), "other.json": "[1, {"},
    ],
    ids=["op_def", "prototype", "json"],
)
def test_parameters_are_read_from_whatever_declares_them(files, tmp_path):
    write(tmp_path, {"op_kernel/blend.cpp": ENTRY, "op_host/tiling.cpp": TILING % "context->GetAttrs()"} | files)
    assert signature(entries_of(tmp_path)["Blend"]) == [*BLEND, ("weight", "float", False, 0.01)]


def test_a_kernels_signature_serves_only_if_there_are_no_attributes(tmp_path):
    write(tmp_path, {"op_kernel/blend.cpp": ENTRY, "op_host/tiling.cpp": TILING % "0"})
    assert signature(entries_of(tmp_path)["Blend"]) == BLEND
    write(tmp_path, {"op_host/tiling.cpp": TILING % "context->GetAttrs()"})
    with pytest.raises(Unavailable, match="Add its OpDef"):
        entries_of(tmp_path)


def test_defaults_and_the_chip_reach_the_kernel(probe):
    observation = probe()
    assert values(observation, "seen") == PLAIN
    assert (observation.verdict.findings, observation.host_transfers, observation.work.launches) == ((), (), 1)


def test_every_kind_of_argument_reaches_the_kernel(probe):
    x = np.full((1, 9, 2), 70000, np.int32)
    given = {"x": x, "bias": x, "limit": [11], "count": -(2**40), "ratio": 0.25, "flag": False, "axes": [1, 2, 6]}
    assert values(probe(**given), "seen") == [64, 3, 9, -(2**40), 0.25, 0, 6, 11, 1, 70000, 4, 1]


def test_a_key_has_its_own_struct_and_kernel_type(probe):
    assert values(probe("second key"), "seen") == [77, 77] + [2] * 10


def test_the_rehearsal_has_its_own_data(probe):
    observation = probe(limit=np.array([5]), earlier={"x": X + 1, "limit": np.array([6])})
    assert values(observation, "seen")[7:10] == [5, 0, 3]


def test_reading_a_large_value_dependent_input_is_a_transfer(probe):
    assert probe(limit=np.full(4096, 5)).host_transfers == ()
    observation = probe(limit=np.full(4097, 5))
    (read,) = observation.host_transfers
    assert (values(observation, "seen")[7], read.direction, read.tensor) == (5, "read", "limit")
    assert (read.place.file, read.place.line) == place(HOST, "limit->GetData")
    crash = probe("peek", limit=np.full(4097, 5)).verdict.findings[0]
    assert (crash.file, crash.line) == place(HOST, '"peek"')


def test_the_inferred_shape_is_reported(probe):
    assert probe("other shape").outputs["seen"].chosen == TensorSpec(dtype="float64", shape=(2, 8))


def test_nothing_is_launched_for_empty_outputs(probe):
    observation = probe("empty")
    assert (values(observation, "seen"), observation.work.launches) == ([], 0)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"deed": "refuse"}, "the tiling function returned GRAPH_FAILED: 3 is too few"),
        ({"x": X.astype(np.float32)}, "no combination of types with x as DT_FLOAT"),
        ({"bias": X.astype(np.int32)}, "x as DT_FLOAT16, bias as DT_INT32"),
        ({"x": None}, "requires the input x"),
    ],
)
def test_a_refusal_gives_its_reason(probe, arguments, reason):
    observation = probe(**arguments)
    assert observation.refused
    assert observation.verdict.findings[0].message.endswith(reason)


@pytest.mark.parametrize(
    ("deed", "severity", "rule", "where"),
    [
        ("short workspace", "error", "OUT_OF_BOUNDS", place(KERNEL, "scratch.SetValue")),
        ("no size", "error", "OUT_OF_BOUNDS", place(KERNEL, "GET_TILING_DATA(")),
        ("no blocks", "error", "OUT_OF_BOUNDS", place(HOST, "SetBlockDim")),
        ("peek", "error", "OUT_OF_BOUNDS", place(HOST, '"peek"')),
        ("no system part", "warning", "OUT_OF_BOUNDS", place(HOST, "GetWorkspaceSizes")),
        ("stray key", "warning", "UNSUPPORTED_ON_TARGET", place(HOST, '"stray key"')),
    ],
)
def test_a_fault_is_found_at_the_users_line(probe, deed, severity, rule, where):
    finding = probe(deed).verdict.findings[0]
    assert (finding.severity, finding.rule, (finding.file, finding.line)) == (severity, rule, where)


def test_template_keys_lists_and_initial_values_from_two_threads(sum_list):
    with ThreadPoolExecutor(3) as pool:
        runs = pool.map(sum_list, ["float32", "int32", "int32"], [8] * 3, [1, 2, 3], "abc")
    floats, doubled, tripled = runs
    assert values(floats, "total", np.float32) == [0.5 + 6 * at for at in range(8)]
    assert values(doubled, "total", np.int32) == [7 + 12 * at for at in range(8)]
    assert values(tripled, "total", np.int32) == [7 + 18 * at for at in range(8)]
    assert (values(floats, "calls", np.int32), floats.verdict.findings) == ([5], ())


def test_a_template_key_that_is_not_selected_has_no_kernel(sum_list):
    (finding,) = sum_list("float32", width=16).verdict.findings
    assert (finding.file, finding.line) == place("op_host/sum_list.cpp", "ASCENDC_TPL_SEL_PARAM", "row_ops")
    assert (finding.rule, "T = float, WIDTH = 16, SCALED = 0" in finding.message) == ("BUILD", True)


def test_a_kernel_may_give_the_shape_and_an_unregistered_chip_is_a_warning(box, built, tmp_path):
    call = Call("one", {"x": np.array([3, -1, 0, 8], np.int32)}, {"y": TensorSpec(dtype="int32", shape=(1,))})
    observation = box.run(built("row_ops", "Positives"), call, tmp_path / "case")
    assert (values(observation, "y", np.int32), observation.outputs["y"].chosen.shape) == ([3, 8], (2,))
    (warning,) = observation.verdict.findings
    assert (warning.file, warning.line) == place("op_host/positives.cpp", "AddConfig", "row_ops")
    assert 'Add AddConfig("ascend950")' in warning.message
    assert warning.related == ()


def test_a_shared_source_is_built_with_the_operator(box, built, tmp_path):
    changes = [("#include", '#include "shared/blocks.h"\n#include'), ("SetBlockDim(1)", "SetBlockDim(Blocks())")]
    folder = copied("row_ops", tmp_path / "project/ops/rows", *(("op_host/positives.cpp", *each) for each in changes))
    source = '#include "shared/blocks.h"\nint Blocks() { return 0; }\n'
    write(tmp_path / "project", {".git/HEAD": "", "inc/shared/blocks.h": "int Blocks();\n", "src/blocks.cpp": source})
    call = Call("one", {"x": np.ones(4, np.int32)}, {"y": TensorSpec(dtype="int32", shape=(4,))})
    findings = box.run(built(folder, "Positives"), call, tmp_path / "case").verdict.findings
    assert any("asks for 0 blocks" in finding.message for finding in findings)


def test_an_operator_with_no_op_def_runs_from_any_folder(probe, tmp_path):
    source = (TREES / "probe" / HOST).read_text()
    folder = copied("probe", tmp_path / "算子 a", (HOST, source[source.index("namespace ops {") :], ""))
    attributes = {"deed": "str", "count": "int", "ratio": "float", "flag": "bool", "axes": "list_int"}
    description = {
        **{"op": "Probe", "input_desc": [{"name": name} for name in ("x", "bias", "limit")]},
        **{
            "output_desc": [{"name": "seen"}],
            "attr": [{"name": name, "type": kind} for name, kind in attributes.items()],
        },
    }
    write(folder, {"probe.json": json.dumps([description])})
    assert values(probe(tree=folder, count=4, ratio=0.5, flag=True, axes=[-1]), "seen") == PLAIN


@pytest.mark.parametrize(
    ("old", "new", "fragment"),
    [("GM_ADDR workspace,", "", "void probe("), ("data.lastAxis", "data.last_axis", "data.lastAxis")],
)
def test_a_kernel_that_does_not_fit_its_host_does_not_build(probe, tmp_path, old, new, fragment):
    (finding,) = probe(tree=copied("probe", tmp_path / "tree", (KERNEL, old, new))).verdict.findings
    assert (finding.rule, (finding.file, finding.line)) == ("BUILD", place(KERNEL, fragment))


@pytest.mark.parametrize(
    ("new", "outcome", "name"),
    [
        ("context->SetAicpuBlockDim(1);", "unchecked", "SetAicpuBlockDim"),
        ('OP_LOGE_FOR_INVALID_DTYPE(context, "x");', "unchecked", "OP_LOGE_FOR_INVALID_DTYPE"),
        ('\n#include "elsewhere/shared.h"\n', "unchecked", "elsewhere/shared.h"),
        ("context->SetBlockDim(blocks);", "blocked", "blocks"),
    ],
)
def test_what_the_stand_ins_lack_is_unchecked_and_a_mistake_is_not(built, tmp_path, new, outcome, name):
    folder = copied(
        "row_ops", tmp_path / "tree", ("op_host/positives.cpp", "    return context->", f"{new} return context->")
    )
    verdict = built(folder, "Positives").verdict
    assert verdict.outcome == outcome
    assert name in (verdict.findings[0].message if verdict.findings else verdict.not_checked[0].check)
