"""The lookup template, run on the emulator."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.roofline import Copy, streamed_bytes
from gates.precision import PrecisionGate
from kb.platform import find_platform
from kernelsrc.bundle import write_bundle
from kernelsrc.findings import Verdict
from npubox.emulator import EmulatorBox
from npuemu.emulate import Emulation, emulate
from npuemu.timing.running import read_estimate, timing_environment
from opspec.call import Call, TensorSpec
from opspec.cases import AttributeInput, Case, TensorInput
from opspec.lookup.contract import DTYPES, ID_DTYPES
from opspec.task import Task
from portio.errors import InputError
from templates.lookup import OP, Lookup
from tests.templates.attention import replace_once

pytestmark = pytest.mark.xdist_group("lookup")

A5 = find_platform("a5")
TASK = Task(op=OP, platform=A5)
PASSED = Verdict(evidence="emulated")
CORE, VECTOR = (f"op_kernel/arch35/{OP}_{part}.h" for part in ("core", "vector"))
# Small cases wrap every ring of this one many times.
CRAMPED = {"tile_bytes": "1024", "ring_depth": "2", "id_batch": "8", "narrow_bytes": "100", "cached_mib": "0"}


class Built:
    def __init__(self, folder, cache, toolchain, settings, edits=()):
        rendered = Lookup().render(A5, settings)
        files = dict(rendered.files)
        for file, old, new in edits:
            files[file] = replace_once(files[file], old, new)
        self.folder, self.box = folder, EmulatorBox(A5, cache, str(toolchain.compiler.path), seconds=120)
        self.build = self.box.build(write_bundle(folder / "bundle", rendered.manifest, files))
        assert self.build.verdict == Verdict()
        self.runs = 0

    def run(self, call):
        self.runs += 1
        return self.box.run(self.build, call, self.folder / str(self.runs))

    def exact_run(self, call):
        observation = self.run(call)
        assert observation.verdict == PASSED
        assert observation.outputs["out"].read() == TASK.spec.plain(call)["out"].tobytes()
        return observation


@pytest.fixture(scope="module")
def usual(tmp_path_factory, cache, toolchain):
    return Built(tmp_path_factory.mktemp("usual"), cache, toolchain, {})


@pytest.fixture(scope="module")
def cramped(tmp_path_factory, cache, toolchain):
    return Built(tmp_path_factory.mktemp("cramped"), cache, toolchain, CRAMPED)


def lookup(shape, width, dtype="float16", id_dtype="int64", rows=5, start=10, span=None):
    inputs = {
        "input_ids": TensorInput(dtype=id_dtype, shape=shape, range=span),
        "weight": TensorInput(dtype=dtype, shape=(rows, width), special="nan"),
        "vocab_start_index": AttributeInput(value=start),
        "vocab_end_index": AttributeInput(value=start + rows),
    }
    return TASK.spec.draw(Case(name="own", inputs=inputs), 0)


def least_reads(call):
    ids, weight, start, end = call.arguments.values()
    return ids.nbytes + np.count_nonzero((ids >= start) & (ids < end)) * weight[0].nbytes


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    shape=st.lists(st.integers(1, 12), max_size=3).map(tuple),
    width=st.integers(1, 70) | st.integers(240, 270) | st.integers(500, 1100),
    dtype=st.sampled_from(DTYPES),
    id_dtype=st.sampled_from(ID_DTYPES),
    start=st.sampled_from([0, 10, 2**31 - 3, 2**63 - 6]),
)
def test_one_build_serves_every_shape(usual, cramped, **shape):
    for built in (usual, cramped):
        built.exact_run(lookup(**shape))


@pytest.mark.parametrize(
    ("tokens", "width", "dtype"),
    [(9000, 1, "float16"), (3000, 7, "bfloat16"), (300, 255, "float16"), (700, 257, "float16"), (3, 70001, "float32")],
)
def test_it_moves_at_most_5_percent_over_the_minimum(usual, tokens, width, dtype):
    call = lookup((tokens,), width, dtype, rows=tokens)
    # No id comes twice, since what threads read twice is counted once. A third of them miss.
    call.arguments["input_ids"][:] = 10 + tokens // 3 + np.random.default_rng(0).permutation(tokens)
    observation = usual.exact_run(call)
    work, written = observation.work, len(observation.outputs["out"].read())
    assert work.gm_written_bytes == written
    assert least_reads(call) <= work.gm_read_bytes <= 1.05 * least_reads(call)


@pytest.mark.parametrize("width", [3, 1024])
def test_a_miss_reads_no_weight(usual, width):
    call = lookup((128,), width, span=(-9, 9))
    beyond_ids = usual.exact_run(call).work.gm_read_bytes - call.arguments["input_ids"].nbytes
    assert 0 <= beyond_ids < call.arguments["weight"][0].nbytes


def modelled(built, case):
    return built.box.estimate(built.build, TASK.spec, case, built.folder)


def test_a_shards_lookup_takes_about_as_long_as_a_copy_of_its_bytes(usual, toolchain, tmp_path):
    case = TASK.spec.timed_cases()[0]
    copy = Copy(toolchain, A5, tmp_path)
    for sizes in ((1_000_000, 1_000_000), (200_000, 1_500_064), (7_000_000, 992)):
        (work,) = copy.run(*sizes, 4, 1, 16, 3, "check", env={}).all("work")
        assert (work["gm_read_bytes"], work["gm_written_bytes"]) == sizes
    sizes = streamed_bytes(OP, TASK.spec.sketch(case, 0).call)
    copied = read_estimate(copy.run(*sizes, 32, 1, 32, 3, env=timing_environment(A5, dry=True)))
    assert 0.95 * copied.us < modelled(usual, case).us < 1.05 * copied.us


def test_a_large_table_is_read_past_l2_unless_its_ids_repeat(usual):
    def hbm_rows(span):
        inputs = {
            "input_ids": TensorInput(dtype="int64", shape=(8192,), range=span),
            "weight": TensorInput(dtype="bfloat16", shape=(65536, 1024)),
            "vocab_start_index": AttributeInput(value=0),
            "vocab_end_index": AttributeInput(value=65536),
        }
        (kernel,) = modelled(usual, Case(name="own", inputs=inputs)).kernels
        return kernel.hbm_bytes / 2048

    # About 7,700 of the first ids differ.
    assert hbm_rows((0, 65535)) > 8100
    assert hbm_rows((0, 199)) < 1500


def test_one_wide_row_keeps_every_core_busy(usual):
    assert usual.exact_run(lookup((), 65536, "float32")).work.most_blocks == A5.vector_cores


@pytest.mark.parametrize(("shape", "width"), [((2, 0), 8), ((3,), 0)])
def test_an_empty_result_launches_nothing(usual, shape, width):
    assert usual.exact_run(lookup(shape, width)).work.launches == 0


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"weight": None}, "must not be null"),
        ({"input_ids": np.zeros(4, np.int16)}, "input_ids must be int32 or int64"),
        ({"input_ids": np.zeros([1] * 8, np.int32)}, "from 0 to 7"),
        ({"weight": np.zeros((5, 8), np.int16)}, "weight must be fp16, bf16 or fp32"),
        ({"weight": np.zeros(5, np.float16)}, "two dimensions"),
        ({"vocab_start_index": -2, "vocab_end_index": 3}, "0 <= vocab_start_index <= vocab_end_index"),
        ({"vocab_end_index": 5}, "0 <= vocab_start_index <= vocab_end_index"),
        ({"vocab_end_index": 16}, "the number of rows in weight"),
        ({"out": TensorSpec(dtype="bfloat16", shape=(4, 8))}, "out must have the dtype"),
        ({"out": TensorSpec(dtype="float16", shape=(8, 4))}, "out must have the shape"),
    ],
)
def test_a_bad_call_is_refused_with_its_reason_and_launches_nothing(usual, changes, says):
    good = lookup((4,), 8)
    parts = (
        {name: changes.get(name, value) for name, value in part.items()} for part in (good.arguments, good.outputs)
    )
    observation = usual.run(Call("bad", *parts))
    (finding,) = observation.verdict.findings
    assert says in finding.message
    assert (observation.finished, observation.work.launches) == (False, 0)


def test_the_bundles_own_test_passes(usual, toolchain):
    emulated = emulate(Emulation(usual.build.bundle.root, A5), toolchain)
    assert (emulated.verdict.outcome, emulated.verdict.findings) == ("passed", ())
    assert emulated.run.process.output.count(": 0 wrong values") == 4
    assert "out must not overlap" in emulated.run.process.output


def test_the_practice_cases_block_planted_faults(tmp_path, cache, toolchain):
    """Each fault is on a path of its own, so that one build holds them all."""
    edits = [
        (VECTOR, "zeros, static_cast<uint32_t>(0)", "zeros, 0x80000000U"),
        (VECTOR, "if (place < shardRows) {", "if (static_cast<uint32_t>(place) < shardRows) {"),
        (VECTOR, "word = weight[place * words", "word = weight[static_cast<uint32_t>(place) * words"),
        (
            VECTOR,
            "x] = word;",
            "x] = sizeof(Id) == 4 && sizeof(Word) == 2 && (word & 0x7FFF) > 0x7C00 ? 0x7E00 : word;",
        ),
    ]
    built = Built(tmp_path, cache, toolchain, {}, edits)
    for label, says in (
        ("aligned-int32-fp32", "has 0x80000000 for 0x0"),
        ("far-shard-int64-fp16", "for 0x0"),
        ("one-element-int32-fp16", "has 0x7e00 for"),
    ):
        call = TASK.spec.draw(next(each for each in TASK.spec.practice_cases() if each.name.startswith(label)), 0)
        (finding,) = PrecisionGate().judge(TASK, call, built.run(call)).verdict.findings
        assert "must be bit-exact" in finding.message and says in finding.message


def test_a_users_reference_must_give_the_same_values(usual, tmp_path):
    call = lookup((9,), 8)
    observation = usual.run(call)
    findings = []
    for factor in ("1", "1.0009765625"):
        reference = tmp_path / f"times_{len(factor)}.py"
        reference.write_text(
            "import numpy as np\n"
            "def reference(input_ids, weight, vocab_start_index, vocab_end_index):\n"
            "    hit = (input_ids >= vocab_start_index) & (input_ids < vocab_end_index)\n"
            "    rows = weight[np.where(hit, input_ids - vocab_start_index, 0)]\n"
            f"    return np.where(hit[..., None], rows, 0) * {factor}\n"
        )
        task = Task(op=OP, platform=A5, reference=reference)
        findings.append(PrecisionGate().judge(task, call, observation).verdict.findings)
    assert findings[0] == ()
    assert "your reference differs from the contract" in findings[1][0].message


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"ring_depth": "11"}, "needs 262,144 bytes of UB, which holds 253,952"),
        ({"ring_depth": "1"}, "greater than or equal to 2"),
        ({"tile_bytes": "1100"}, "multiple of 256"),
        ({"id_batch": "4096"}, "less than or equal to 4088"),
        ({"narrow_bytes": "2048"}, "less than or equal to 1024"),
    ],
)
def test_parameters_that_do_not_fit_are_refused(settings, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        Lookup().render(A5, settings)
