"""The matmul template, run on the emulator. Three builds serve every test: as it is, retuned, and with faults."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from kb.platform import find_platform
from kernelsrc.bundle import write_bundle
from kernelsrc.findings import Verdict
from npubox.emulator import EmulatorBox
from npuemu.timing.roofline import roofline
from opspec.call import TensorSpec
from opspec.matmul.cases import FORMS, make_case, practice_cases
from opspec.matmul.contract import BIAS_DTYPES
from opspec.task import Task
from orchestrator.judging import Judge, Round
from orchestrator.progress import Progress
from portio.errors import InputError
from templates.matmul import OP, Matmul
from tests.orchestrator.command import Port

pytestmark = pytest.mark.xdist_group("matmul")

PASSED = Verdict(evidence="emulated")
CUBE, STREAM, SUMS = (f"op_kernel/arch35/matmul_{part}.h" for part in ("cube", "stream", "sums"))
RETUNED = {"tile_m": "96", "tile_n": "32", "l1_steps": "1", "band_mib": "0", "stream_kib": "16", "stream_depth": "2"}

# A default case, the rule that must block it, and an edit that gives no other case here its rule.
FAULTS = {
    "tail-int8-tn-399x431x150": ("PRECISION", CUBE, "shape.mStartPosition += SQUARE;", ""),
    "tail-fp16-nn-17x33x15": ("PRECISION", CUBE, "done == 0 && !startsFromBias;", "done == 0;"),
    "tail-bf16-tt-100x113x2100": ("RACE", CUBE, "L0B_SLOT_BYTES, slot)", "L0B_SLOT_BYTES, 0)"),
    "special-row-fp16-nt-1x90x13": (
        "PRECISION",
        SUMS,
        "+ 1) * pitch + strip * LANES, wanted)",
        "+ 1) * pitch + strip * LANES, all)",
    ),
    "row-bf16-nn-1x2000x900": ("PRECISION", STREAM, "Wide(UB_WIDE_VECTOR) + part * height", "Wide(UB_WIDE_VECTOR)"),
}


class Product:
    def __init__(self, folder, cache, toolchain, soc=None, parameters=None, edits=()):
        self.task = Task(op=OP, platform=find_platform("a5", soc))
        rendered = Matmul().render(self.task.platform, parameters or {})
        files = dict(rendered.files)
        for file, old, new in edits:
            assert files[file].count(old) == 1, old
            files[file] = files[file].replace(old, new)
        self.bundle = write_bundle(folder / "bundle", rendered.manifest, files)
        self.box = EmulatorBox(self.task.platform, cache, str(toolchain.compiler.path), seconds=120)
        self.judge = Judge(self.task, self.box, folder / "cases", 1, Progress(quiet=True))

    def run(self, case, repeats=False):
        round_ = Round(phase="practice", cases=(case,), seed=0)
        ran = self.judge.run(self.bundle, round_, repeats=repeats)
        assert ran.build == Verdict()
        return self.judge.judge(ran, round_).verdict, ran.observations[0]


@pytest.fixture(scope="module")
def build(tmp_path_factory, cache, toolchain):
    return lambda **how: Product(tmp_path_factory.mktemp("matmul"), cache, toolchain, **how)


@pytest.fixture(scope="module")
def chips(build):
    return {32: build(), 28: build(soc="950pr-28")}


@pytest.fixture(scope="module")
def retuned(build):
    return build(parameters=RETUNED)


@pytest.fixture(scope="module")
def faulty(build):
    return build(edits=[fault[1:] for fault in FAULTS.values()])


kinds = st.sampled_from([(dtype, bias) for dtype, biases in BIAS_DTYPES.items() for bias in (None, *biases)])
forms = st.sampled_from(FORMS)
cores = st.sampled_from([28, 32])
edges = st.builds(int.__add__, st.sampled_from([16, 32, 64, 256]), st.integers(-1, 1))
sides = st.one_of(st.integers(2, 600), edges, st.integers(0, 3))
depths = st.one_of(sides, st.integers(1000, 2200))


@settings(max_examples=30)
@given(kind=kinds, form=forms, m=sides, n=sides, k=depths, cores=cores)
def test_one_build_serves_every_shape(chips, kind, form, m, n, k, cores):
    assert chips[cores].run(make_case("drawn", kind[0], form, m, n, k, kind[1]))[0] == PASSED


@settings(max_examples=8)
@given(kind=kinds, form=forms, m=st.one_of(st.just(1), sides), n=sides, k=depths)
@example(kind=("int8", "int32"), form="tn", m=1100, n=200, k=600)  # Three bands, the last of them lower.
@example(kind=("float16", "float32"), form="nt", m=1, n=40, k=9000)
def test_other_parameters_serve_every_shape(retuned, kind, form, m, n, k):
    assert retuned.run(make_case("drawn", kind[0], form, m, n, k, kind[1]))[0] == PASSED


lengths = st.one_of(st.integers(1, 70), st.integers(71, 1500), st.integers(2000, 5000))


@settings(max_examples=24)
@given(kind=kinds, form=forms, is_row=st.booleans(), outputs=lengths, k=lengths, cores=cores)
@example(kind=("float16", "float32"), form="nn", is_row=False, outputs=9000, k=1, cores=32)
@example(kind=("int8", None), form="nn", is_row=True, outputs=2, k=40_000, cores=32)
def test_gemv_moves_at_most_five_percent_more_than_each_tensor_once(chips, kind, form, is_row, outputs, k, cores):
    k = min(k, 2_000_000 // outputs)
    case = make_case("drawn", kind[0], form, *((1, outputs) if is_row else (outputs, 1)), k, kind[1])
    verdict, seen = chips[cores].run(case)
    assert verdict == PASSED
    tensors = [each for each in chips[cores].task.spec.draw(case, 0).arguments.values() if isinstance(each, np.ndarray)]
    least = sum(each.nbytes for each in tensors) + seen.outputs["c"].path.stat().st_size
    assert least <= seen.work.gm_read_bytes + seen.work.gm_written_bytes <= 1.05 * least
    assert seen.work.cube_macs == seen.work.atomic_bytes == 0


@pytest.mark.parametrize("cores", [28, 32])
@pytest.mark.parametrize(("form", "m", "k"), [("nn", 1792, 1024), ("tn", 1024, 3584), ("nn", 8, 229_376)])
def test_gemv_loads_every_vector_core_evenly(chips, cores, form, m, k):
    verdict, seen = chips[cores].run(make_case("even", "bfloat16", form, m, 1, k))
    assert (verdict, seen.work.busy_cores) == (PASSED, 2 * cores)
    assert seen.work.busiest_core_bytes <= 1.1 * (seen.work.gm_read_bytes + seen.work.gm_written_bytes) / (2 * cores)


@pytest.mark.parametrize(("m", "n"), [(256, 256), (16, 2048)])
def test_a_small_product_uses_most_cube_cores_and_wastes_no_work(chips, m, n):
    verdict, seen = chips[32].run(make_case("small", "float16", "nt", m, n, 512))
    assert (verdict, seen.work.cube_macs) == (PASSED, m * n * 512)
    assert seen.work.busy_cores >= 28


@pytest.mark.parametrize(("label", "most"), [("square-fp16-nt", 1.02), ("few-rows", 1.03), ("attention-out", 1.05)])
def test_the_modelled_time_is_near_the_roofline(chips, tmp_path, label, most):
    product, spec = chips[32], chips[32].task.spec
    (case,) = (each for each in spec.timed_cases() if each.name.startswith(label))
    estimate = product.box.estimate(product.box.build(product.bundle), spec, case, tmp_path)
    assert 1 < estimate.us / roofline(product.task.platform, spec.sketch(case, 0).demand).us < most


@pytest.mark.parametrize("k", [16, 512], ids=["mostly", "wholly"])
def test_a_result_that_is_nan_is_not_taken_for_a_decoy(chips, k):
    verdict, seen = chips[32].run(make_case("nan", "bfloat16", "nn", 32, 32, k, data="nan"), repeats=True)
    assert verdict == PASSED and "no_cube" in seen.repeats


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_blocked_by_a_default_case(faulty, name):
    (case,) = (each for each in practice_cases() if each.name == name)
    verdict, _ = faulty.run(case)
    assert FAULTS[name][0] in {finding.rule for finding in verdict.findings if finding.severity == "error"}


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"a": None}, "a tensor of two dimensions"),
        ({"b": np.zeros(5, np.float16)}, "a tensor of two dimensions"),
        ({"b": np.zeros((5, 4), np.int8)}, "must both be fp16, both bf16 or both int8"),
        ({"transpose_b": True}, "must have the same K"),
        ({"bias": np.zeros(4, np.int32)}, "bias must have the dtype of a or fp32"),
        ({"bias": np.zeros(3, np.float32)}, "bias must be [N]"),
        ({"c": TensorSpec(dtype="float32", shape=(3, 4))}, "c must be [M, N]"),
        ({"c": TensorSpec(dtype="float16", shape=(4, 3))}, "c must be [M, N]"),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else "",
)
def test_the_entry_point_refuses_a_bad_call_and_launches_nothing(chips, tmp_path, changes, says):
    product = chips[32]
    good = product.task.spec.draw(make_case("bad", "float16", "nn", 3, 4, 5), 0)
    arguments, outputs = (
        {name: changes.get(name, value) for name, value in part.items()} for part in (good.arguments, good.outputs)
    )
    call = replace(good, arguments=arguments, outputs=outputs)
    seen = product.box.run(product.box.build(product.bundle), call, tmp_path)
    (finding,) = seen.verdict.findings
    assert says in finding.message and (seen.finished, seen.work.launches) == (False, 0)


@pytest.mark.parametrize(
    ("parameters", "says"),
    [
        ({"tile_m": "288"}, "bytes of L0C"),
        ({"tile_m": "544", "tile_n": "32"}, "bytes of L0A"),
        ({"tile_m": "32", "tile_n": "544"}, "bytes of L0B"),
        ({"stream_kib": "48"}, "bytes of UB"),
        ({"band_mib": "129"}, "L2 holds at most 128 MiB"),
        ({"tile_n": "48"}, "multiple of 32"),
    ],
)
def test_parameters_that_do_not_fit_are_refused_before_rendering(parameters, says):
    with pytest.raises(InputError, match=says):
        Matmul().render(find_platform("a5"), parameters)


def test_a_case_that_was_cut_is_never_shown_as_passing_in_full(tmp_path):
    shapes = {"x1": [248_320, 5120], "x2": [5120, 1]}
    inputs = [{"name": name, "dtype": "int8", "shape": shape} for name, shape in shapes.items()]
    (tmp_path / "large.jsonl").write_text(json.dumps({"name": "head", "inputs": inputs}))
    port = Port(tmp_path)
    ended = port("run", "--op", OP, "--target", "a5", "--cases", "large.jsonl", "--out", "out")
    assert ended.status == 0, ended.err
    (stored,) = tmp_path.rglob("result.json")
    result = json.loads(stored.read_text())
    (reason,) = (gap["reason"] for gap in result["not_checked"] if gap["check"] == "full-size cases")
    assert reason.startswith("head (x1 [248320, 5120], x2 [5120, 1]) is too large") and "head-cut (x1 [1792" in reason
    assert {(case["name"], case["stands_for"][:9]) for case in result["cases"]} == {("head-cut", "head (x1 ")}
    report = (tmp_path / "out" / "REPORT.md").read_text()
    for text in (ended.out, report):
        assert reason in text and text.count("1 of 1 passed, 1 of them only at reduced size") == 2
    assert report.count("| head-cut | passed at reduced size |") == 2
