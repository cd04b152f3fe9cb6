"""Hand-written trees on a box, whose toolkit is the emulator. What comes back must be what the emulator gave."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from kb.platform import find_platform
from kernelsrc.discovery import find_operators, make_bundle
from kernelsrc.findings import Rule
from kernelsrc.tree import SourceTree
from npubox.emulator import EmulatorBox
from npubox.harness import HARNESSES
from npubox.job import Ended
from npubox.packing import PACKERS
from npubox.packing.own_check import run_own_check
from npubox.shell import BoxFault
from npuemu.build import BuildFailed
from opspec.call import Call, TensorSpec
from portio.atomic import write_atomically
from tests.npubox import test_program as program
from tests.npubox import test_registered as registered
from tests.npubox import test_torch as torch

pytestmark = pytest.mark.xdist_group("packing")

A5 = find_platform("a5")
X = np.arange(12, dtype=np.float32).reshape(3, 4) + 0.25
LIKE_X = TensorSpec(dtype="float32", shape=X.shape)


def bundle_of(root, files, include=()):
    for name, text in files.items():
        write_atomically(root / name, text)
    tree = SourceTree(root, include)
    return make_bundle(tree, find_operators(tree)[0], A5, {})


def build_of(box, bundle, name=None):
    entries = HARNESSES[bundle.layout.form].entries(bundle, A5)
    build = box.build(bundle.entered_at(next(each for each in entries if name in (None, each.name))))
    assert build.program, build.verdict
    return build


def pack(box, build, call, folder):
    folder.mkdir()
    return PACKERS[build.bundle.layout.form].pack(box, build, call, folder)


def refusal(box, build, call, folder):
    with pytest.raises(BuildFailed) as raised:
        pack(box, build, call, folder)
    assert raised.value.verdict.outcome == "unchecked"
    return raised.value.verdict.not_checked[0].reason


def played(workshop, job, name, dtype=np.float32):
    ended = workshop.run(job)
    assert ended.status == 0, ended.output
    return np.fromfile(job.folder / f"{name}.out", dtype)


@pytest.fixture(scope="module")
def box(cache, toolchain):
    return EmulatorBox(A5, cache, str(toolchain.compiler.path))


@pytest.fixture(scope="module")
def deeds(box, tmp_path_factory):
    files = {name: torch.SAMPLES[name] for name in ("deeds.asc", "shift.h")}
    return build_of(box, bundle_of(tmp_path_factory.mktemp("deeds"), files), "act")


def deed(name):
    arguments = {"x": X, "lengths": np.array([5, 7], np.int32), "state": np.zeros_like(X), "deed": name}
    return Call("one", arguments, {"out": LIKE_X})


@pytest.mark.parametrize("name", ["", "cast the result", "transpose", "pad", "put back", "sum lengths"])
def test_a_binding_is_repeated_without_torch_and_no_result_travels(box, workshop, deeds, name, tmp_path):
    job = pack(box, deeds, deed(name), tmp_path / "job")
    # Of the results, only the last is not among the inputs too.
    assert not any((X + 1)[-1, -1].tobytes() in file.read_bytes() for file in job.folder.iterdir())
    source = job.project.files["source/deeds.asc"].decode()
    assert "torch" not in source and source.count("\n") == torch.SAMPLES["deeds.asc"].count("\n")
    assert played(workshop, job, "out").tolist() == (X + 1).ravel().tolist()
    assert not list(job.folder.glob("*.changed"))


def test_a_rehearsal_leaves_the_result_of_one_call_and_timed_calls_leave_none(box, workshop, deeds, tmp_path):
    call = deed("start from the input")
    job = pack(box, deeds, replace(call, earlier=call.arguments | {"x": -X}), tmp_path / "job")
    assert (job.folder / "x.first").read_bytes() == (-X).tobytes()
    assert played(workshop, job, "out").tolist() == (X + 1).ravel().tolist()
    (job.folder / "out.out").unlink()
    timed = replace(job, variables={"PORT_TIMED": "3 1024"}, wanted=())
    assert workshop.run(timed).status == 0 and not (job.folder / "out.out").exists()
    assert (job.folder / "timed").read_text().split()[0] == "3"


def test_a_launch_that_depends_on_a_result_stays_here(box, deeds, tmp_path):
    assert "reads back what a kernel computed" in refusal(box, deeds, deed("read a count"), tmp_path / "job")


def test_kernels_behind_generated_stubs_get_their_workspace_and_their_structs(box, tmp_path):
    build = torch.build_of(box, tmp_path / "a project", torch.PROJECT, "shift", "shift")
    # Packing plays the job on the emulator, and refuses one that does not give the same bytes.
    job = pack(box, build, Call("one", {"x": X}, {"y": LIKE_X}), tmp_path / "job")
    assert b"__mix__(0, 1) void first_float_entry" in job.project.files["unit0.asc"]
    assert b"HAVE_WORKSPACE" not in job.project.files["CMakeLists.txt"]


def test_a_registered_operator_gets_its_tiling_and_its_macros(box, workshop, tmp_path):
    build = build_of(box, bundle_of(registered.copied("probe", tmp_path / "算子 a"), {}))
    job = pack(box, build, Call("one", {"x": registered.X, "deed": ""}, registered.SEEN), tmp_path / "job")
    assert played(workshop, job, "seen", np.float64).tolist() == registered.PLAIN
    other = {"x": registered.X[:1], "deed": "", "count": 9}
    assert pack(box, build, Call("two", other, registered.SEEN), tmp_path / "other").project == job.project


def test_a_list_of_tensors_is_given_the_addresses_of_the_box(box, tmp_path):
    bundle = bundle_of(registered.copied("row_ops", tmp_path / "tree"), {})
    arguments = {"rows": [np.arange(8, dtype="f4")] * 3, "calls": np.array([4], np.int32), "factor": 2}
    outputs = {"total": TensorSpec(dtype="float32", shape=(8,)), "calls": TensorSpec(dtype="int32", shape=(1,))}
    job = pack(box, build_of(box, bundle, "SumList"), Call("one", arguments, outputs), tmp_path / "job")
    assert b"sum_list<float, 8, 1>(" in job.project.files["unit0.asc"]
    call = Call("one", {"x": np.array([3, -1], np.int32)}, {"y": TensorSpec(dtype="int32", shape=(1,))})
    assert "gives an output its shape" in refusal(box, build_of(box, bundle, "Positives"), call, tmp_path / "shaped")


TEMPLATE = {
    "__global__ __vector__ void axpy(GM_ADDR z, GM_ADDR x, GM_ADDR y, float alpha, uint32_t count) {": """
        #include "places.h"
        namespace {
        template <typename T, Order order, typename... Counts>
        __global__ __vector__ void axpy(GM_ADDR __restrict z, Places places, int, half alpha, Counts... counts) {
            GM_ADDR x = order == Order::Plain ? places.x : nullptr;
            GM_ADDR y = places.y;
            const uint32_t count = (counts + ...) * SCALE;""",
    "left, alpha, count": "left, float(alpha), count",
    "using Values": "}\nusing Values",
    program.LAUNCH: "axpy<bfloat16_t, Order::Plain><<<1, 0, nullptr>>>"
    "(zDevice, {1, xDevice, yDevice}, 0, half(2.0f), count - 1, 1);",
}
PLACES = """#pragma pack(push, 1)
struct Places { char odd; GM_ADDR x; GM_ADDR y; };
#pragma pack(pop)
enum class Order { Other, Plain };
"""


def with_header_outside(folder, files):
    write_atomically(folder / "库 lib" / "places.h", PLACES)
    return bundle_of(folder / "我的 tree", files | {".git/HEAD": ""}, [folder / "库 lib"])


def test_a_programs_launch_is_spelled_with_its_template_arguments(cache, each_toolchain, tmp_path):
    box = EmulatorBox(A5, cache, str(each_toolchain.compiler.path))
    bundle = with_header_outside(tmp_path, {"算 子.asc": program.edited(TEMPLATE)})
    bundle = bundle.model_copy(update={"layout": bundle.layout.model_copy(update={"defines": {"SCALE": "(2 - 1)"}})})
    x = np.arange(64, dtype=np.float32)
    call = Call("one", {"y": -x, "x": x}, {"z": TensorSpec(dtype="float32", shape=x.shape)})
    job = pack(box, build_of(box, bundle), call, tmp_path / "job")
    assert b"axpy<bfloat16_t, (Order)1, unsigned int, int><<<" in job.project.files["unit0.asc"]
    assert job.project.files["source/算 子.asc"] == (bundle.root / "算 子.asc").read_bytes()
    assert job.project.files[f"outside{tmp_path}/库 lib/places.h"] == PLACES.encode()


class Spy:
    """Keeps what was sent, and may give another ending than the workshop's. The box lacks the folder `hidden`."""

    def __init__(self, workshop=None, ended=None, files=None, hidden=None):
        self.workshop, self.ended, self.files, self.hidden = workshop, ended, files or {}, hidden

    def run(self, job):
        self.job = job
        self.sent = sorted(str(file.relative_to(job.folder)) for file in job.folder.rglob("*") if file.is_file())
        for name, content in self.files.items():
            write_atomically(job.folder / name, content)
        if self.hidden is None:
            return self.ended or self.workshop.run(job)
        away = self.hidden.rename(self.hidden.with_name("away"))
        ended = self.workshop.run(job)
        away.rename(self.hidden)
        return ended


def test_a_programs_own_project_is_built_on_the_box_and_its_golden_stays_here(box, workshop, tmp_path):
    script = program.PROJECT["CMakeLists.txt"] + f'include_directories("{tmp_path}/库 lib")\n'
    source = program.edited(program.FILES, {"using Values": '#include "places.h"\nusing Values'})
    files = program.PROJECT | {"axpy.asc": source, "CMakeLists.txt": script, "old/golden.bin": "1"}
    bundle = with_header_outside(tmp_path, files)
    spy = Spy(workshop, hidden=tmp_path / "库 lib")
    assert run_own_check(box, spy, bundle, None, None, None).outcome == "passed"
    assert "build/input/x.bin" in spy.sent
    assert not [name for name in (*spy.sent, *spy.job.project.files) if "golden" in name]

    wrong = Spy(ended=Ended(0, ""), files={"build/output/z.bin": bytes(128)})
    (finding,) = run_own_check(box, wrong, bundle, None, None, None).findings
    assert (finding.rule, "verify_result.py" in finding.message) == (Rule.PRECISION, True)


def test_a_lone_source_is_judged_by_what_it_prints_on_the_box(box, workshop, tmp_path):
    bundle = bundle_of(tmp_path / "我的 tree", {"算 子.asc": program.edited(program.PRINTS_PASS)})

    def judged(workshop):
        verdict = run_own_check(box, workshop, bundle, None, None, None)
        return verdict.outcome, [finding.rule for finding in verdict.findings]

    assert judged(workshop) == ("passed", [])
    assert judged(Spy(ended=Ended(0, "[WARNING] failed to open a log\ntest pass!\n"))) == ("passed", [])
    assert judged(Spy(ended=Ended(0, "mismatch at 7\n"))) == ("blocked", [Rule.PRECISION])
    assert judged(Spy(ended=Ended(0, ""))) == ("unchecked", [])
    assert judged(Spy(ended=Ended(3, ""))) == ("blocked", [Rule.PRECISION])
    assert judged(Spy(ended=Ended(124, "", timed_out=True))) == ("blocked", [Rule.DEADLOCK])
    with pytest.raises(BoxFault):
        judged(Spy(ended=Ended(127, "cannot open libascendcl.so")))


def test_a_lone_simt_source_is_built_with_the_flag_that_cann_needs(box, tmp_path):
    source = Path(__file__).parents[1] / "corpus/sighted/column_sum/tree/column_sum.asc"
    spy = Spy(ended=Ended(0, ""))
    bundle = bundle_of(tmp_path / "tree", {source.name: source.read_text()})
    assert run_own_check(box, spy, bundle, None, None, None).outcome == "passed"
    assert b"--enable-simt" in spy.job.project.files["CMakeLists.txt"]
