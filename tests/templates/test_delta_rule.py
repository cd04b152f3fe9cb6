"""The delta rule's two templates, run on the emulator."""

import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelsrc.findings import Verdict
from npubox.box import Build
from npubox.packing.binding import binding_job
from npubox.packing.bundle import BundlePacker
from npuemu.emulate import Emulation, emulate
from npuemu.timing.roofline import roofline
from opspec.call import TensorSpec
from opspec.delta_rule.contract import DTYPES
from opspec.delta_rule.data import GATES, KEYS
from portio.errors import InputError
from templates.delta_rule import DeltaRuleBackward, DeltaRuleForward
from tests.npubox.conftest import workshop  # noqa: F401
from tests.templates.delta_rule import A5, Built

pytestmark = pytest.mark.xdist_group("delta_rule")

FORWARD, BACKWARD = DeltaRuleForward(), DeltaRuleBackward()
TRAINING = "python/training.py"
STAND_INS = Path(__file__).parent.parent / "npubox" / "stand_ins"


@pytest.fixture(scope="module")
def bundles(tmp_path_factory, cache, toolchain):
    """Every family's default cases cover the backward's default parameters, so this one has others."""
    parameters = {"chains": "3", "fetch_depth": "1", "ring_depth": "2"}
    more = {TRAINING: Path(__file__).with_name("delta_rule_training.py").read_text()}
    return {
        "forward": Built(FORWARD, tmp_path_factory.mktemp("forward"), cache, toolchain),
        "backward": Built(BACKWARD, tmp_path_factory.mktemp("backward"), cache, toolchain, parameters, more=more),
    }


@pytest.fixture(scope="module", params=["forward", "backward"])
def built(bundles, request):
    return bundles[request.param]


@st.composite
def drawn_calls(draw):
    lengths = st.sampled_from([1, 31, 33, 63, 64, 65, 128, 129]) | st.integers(1, 200)
    packed, key_heads = draw(st.booleans()), draw(st.integers(1, 2))
    others = draw(st.lists(st.just(0) | lengths, max_size=2))
    first = draw(lengths)
    return {
        "lengths": draw(st.permutations([first, *others])) if packed else [first] * draw(st.integers(1, 2)),
        "packed": packed,
        "heads": (key_heads, key_heads * draw(st.integers(1, 3))),
        "sizes": draw(st.tuples(*[st.sampled_from([64, 128])] * 2)),
        "dtype": draw(st.sampled_from(DTYPES)),
        "states": draw(st.booleans()),
        "narrow": draw(st.sets(st.sampled_from(["g", "beta", "initial_state", "dht"]))),
        "scale": draw(st.sampled_from([0.125, 1.0, -0.3])),
        "output_final_state": draw(st.booleans()),
        "use_qk_l2norm_in_kernel": draw(st.booleans()),
        "draw_gates": draw(st.sampled_from(list(GATES))),
        "draw_keys": draw(st.sampled_from(list(KEYS))),
    }


@settings(max_examples=12, deadline=None, derandomize=True)
@given(drawn=drawn_calls())
def test_drawn_shapes_and_data_meet_the_precision_rule(built, drawn):
    assert built.misses(built.call(**drawn)) == []


def test_every_ring_and_chain_is_used_again(built):
    """Each core gets three rounds of chunks and more scans than it has chains, some of them empty."""
    assert built.misses(built.call([65, 0, 3, 9], heads=(33, 33), packed=True, draw_gates="weak")) == []


def test_slices_that_share_a_core_pass_from_sequence_to_sequence(bundles):
    """A core's second sequence starts within a round or between two, and some come after an empty one."""
    built = bundles["forward"]
    lengths = [330, 70, 0, *[1] * 29, 65, 130, 9, 0]
    call = built.call(lengths, sizes=(64, 128), packed=True, draw_gates="weak", use_qk_l2norm_in_kernel=True)
    assert built.misses(call) == []


@pytest.mark.parametrize(
    "hard",
    [
        {"lengths": [1500], "dtype": "bfloat16", "draw_keys": "cosine-1", "ranges": {"g": (0, 0)}, "states": False},
        {"lengths": [3], "narrow": ["initial_state"], "ranges": {"beta": (0, 0)}},
        {"lengths": [70], "ranges": {"beta": (0, 0.001)}, "states": False},
        {"lengths": [70], "ranges": {"q": (-0.01, 0.01), "k": (-0.01, 0.01)}, "states": False},
    ],
    ids=["equal keys for long", "an exact state", "small betas", "small scores"],
)
def test_data_that_an_early_rounding_would_spoil(bundles, hard):
    assert bundles["forward"].misses(bundles["forward"].call(**hard)) == []


@pytest.mark.parametrize("gates", GATES)
def test_one_head_has_dg_far_inside_the_bar_with_dht_and_a_short_last_chunk(bundles, gates):
    built = bundles["backward"]
    call = built.call([150], dtype="bfloat16", draw_gates=gates)
    dg = np.frombuffer(built.run(call).outputs["dg"].read(), np.float32)
    golden, plain = (method(call)["dg"].ravel() for method in (built.task.spec.golden, built.task.spec.plain))
    assert np.linalg.norm(dg - golden) < np.linalg.norm(plain - golden) / 10


def test_a_gate_of_minus_infinity_clears_the_state(bundles):
    built = bundles["forward"]
    call = built.call([100], draw_gates="weak")
    call.arguments["g"][0, 70] = -np.inf
    o = np.frombuffer(built.run(call).outputs["o"].read(), np.float16)
    np.testing.assert_allclose(o, built.task.spec.golden(call)["o"].ravel(), atol=1e-3)


def test_a_sequence_of_nan_leaves_the_others_alone(built):
    """The short chunks take the on-chip slots that the first sequence's chunks had."""
    call = built.call([128, 5, 5], heads=(33, 33), packed=True, states=False)
    for name in call.arguments.keys() & {"q", "k", "v", "do"}:
        call.arguments[name][0, :128] = np.nan
    outputs = built.run(call).outputs
    for name in outputs.keys() - {"final_state"}:
        tensor = call.outputs[name]
        values = np.frombuffer(outputs[name].read(), tensor.dtype).reshape(tensor.shape)
        assert np.isnan(values[0, :128]).all() and np.isfinite(values[0, 128:]).all(), name


def test_wrong_offsets_stay_inside_the_tensors(built):
    call = built.call([70, 10, 20], packed=True)
    offsets = np.array([-5, 70, 2**40, 2**40], np.int64)
    observation = built.run(replace(call, arguments=call.arguments | {"cu_seqlens": offsets}))
    assert observation.verdict == Verdict(evidence="emulated")


def test_the_cube_does_the_recurrences_products(built):
    tokens, heads, size = 128, 2, 128
    work = built.run(built.call([tokens], heads=(1, heads), sizes=(size, size))).work
    products, launches = (3, 1) if built.task.op == FORWARD.op else (8, 3)
    assert work.cube_macs >= products * tokens * heads * size * size
    assert work.launches == launches


def test_the_forward_moves_each_byte_once_and_hides_its_round_trips(bundles):
    built = bundles["forward"]
    case = built.task.spec.timed_cases()[0]
    estimate = built.box.estimate(built.build, built.task.spec, case, built.folder)
    (kernel,) = estimate.kernels
    assert kernel.touched_bytes < 1.05 * 4 * 2048 * 32 * 128 * 2
    assert roofline(A5, built.task.spec.sketch(case, 0).demand, estimate).share(estimate.us) > 0.65


def zeros(*shape, dtype=np.float16):
    return np.zeros(shape, dtype)


def test_a_bad_call_is_refused_with_its_reason_and_launches_nothing(built):
    good = built.call([8, 8], heads=(2, 4))
    half = TensorSpec(dtype="float16", shape=(2, 4, 64, 64))
    refusals = [
        ({"q": None}, "neither may be empty"),
        ({"v": zeros(2, 0, 4, 64)}, "neither may be empty"),
        ({"v": zeros(2, 8, 4, 96)}, "must each be 64 or 128"),
        ({"q": zeros(2, 8, 2, 64, dtype=np.float32)}, "must both be fp16, or both bf16"),
        ({"k": zeros(2, 8, 2, 128)}, "k must have the dtype and the shape of q"),
        ({"v": zeros(2, 8, 3, 64)}, "a multiple of its heads"),
        ({"beta": zeros(2, 8, 2)}, "g and beta must be [B, T, HV]"),
        ({"scale": float("nan")}, "scale must be finite"),
        ({"initial_state": zeros(1, 4, 64, 64)}, "initial_state must be [N, HV, K, V]"),
        ({"cu_seqlens": zeros(3)}, "cu_seqlens must be int32 or int64"),
        ({"cu_seqlens": zeros(3, dtype=np.int32)}, "B must be 1"),
        ({"o": half}, "o must have the dtype and the shape of v"),
        ({"final_state": half}, "final_state must be fp32"),
        ({"do": None}, "do must have the dtype and the shape of v"),
        ({"dht": zeros(2, 4, 64, 128)}, "dht must be [N, HV, K, V]"),
        ({"dg": TensorSpec(dtype="float16", shape=(2, 8, 4))}, "the dtype and the shape of its input"),
        ({"dh0": half}, "dh0 must be fp32"),
    ]
    for changes, says in refusals:
        if changes.keys() <= good.arguments.keys() | good.outputs.keys():
            arguments, outputs = (
                {name: changes.get(name, value) for name, value in part.items()}
                for part in (good.arguments, good.outputs)
            )
            observation = built.run(replace(good, arguments=arguments, outputs=outputs))
            (finding,) = observation.verdict.findings
            assert says in finding.message and observation.work.launches == 0


def test_the_backward_bundles_own_test_passes_in_both_directions(bundles, toolchain):
    emulated = emulate(Emulation(bundles["backward"].build.bundle.root, A5), toolchain)
    assert (emulated.verdict.outcome, emulated.verdict.findings) == ("passed", ())
    assert len(re.findall(r" o \S+ final_state \S+ dq .* dh0 ", emulated.run.process.output)) == 4


def test_autograd_through_the_binding_gives_the_entry_points_bits(bundles, workshop, tmp_path):  # noqa: F811
    built = bundles["backward"]
    call = built.call([70, 0, 9], heads=(1, 2), packed=True, narrow=["beta"], use_qk_l2norm_in_kernel=True, scale=0.3)
    bundle = built.build.bundle
    job = BundlePacker().pack(None, Build(bundle=bundle, program=None, verdict=Verdict()), call, tmp_path)
    job = replace(job, variables={"PYTHONPATH": str(STAND_INS)})
    training = bundle.model_copy(update={"manifest": bundle.manifest.model_copy(update={"binding": (TRAINING,)})})
    ended = workshop.run(binding_job(job, training, call, sys.executable))
    assert ended.status == 0, ended.output
    for name, output in built.run(call).outputs.items():
        assert (job.folder / f"{name}.out").read_bytes() == output.read(), name

    forward = bundles["forward"]
    arguments = {name: value for name, value in call.arguments.items() if name not in ("do", "dht")}
    outputs = {"o": call.outputs["dv"], "final_state": call.outputs["dh0"]}
    for name, output in forward.run(replace(call, arguments=arguments, outputs=outputs)).outputs.items():
        assert (job.folder / f"{name}.forward").read_bytes() == output.read(), name


def test_the_forward_bundle_holds_nothing_of_the_backward_pass():
    for name, text in FORWARD.render(A5, {}).files.items():
        assert name == "README.md" or not re.search(r"(?i)backward|gradient|bwd", name + text), name


@pytest.mark.parametrize(
    ("family", "parameters", "says"),
    [
        (FORWARD, {"chains": "3"}, "less than or equal to 2"),
        (FORWARD, {"fetch_depth": "5"}, "bytes of L1"),
        (FORWARD, {"chains": "0"}, "greater than or equal to 1"),
        (FORWARD, {"ring_depth": "2"}, "ring_depth"),
        (BACKWARD, {"chains": "4"}, "bytes of"),
        (BACKWARD, {"fetch_depth": "3"}, "bytes of L1"),
        (BACKWARD, {"ring_depth": "4"}, "bytes of UB"),
        (BACKWARD, {"ring_depth": "1"}, "greater than or equal to 2"),
    ],
)
def test_parameters_that_do_not_fit_are_refused(family, parameters, says):
    with pytest.raises(InputError, match=says):
        family.render(A5, parameters)


@settings(max_examples=16, deadline=None, derandomize=True)
@given(
    family=st.sampled_from([FORWARD, BACKWARD]),
    chains=st.integers(1, 4),
    fetch_depth=st.integers(1, 6),
    ring_depth=st.integers(2, 4),
)
def test_the_parameter_model_agrees_with_the_headers_assertions(family, chains, fetch_depth, ring_depth):
    """The header's constants are plain arithmetic, which Python can follow with the drawn parameters put in."""
    drawn = {"fetch_depth": fetch_depth} | ({"chains": chains, "ring_depth": ring_depth} if family is BACKWARD else {})
    files = family.render(A5, {}).files
    text = files["op_kernel/arch35/delta_rule_tiling.h"] + files["op_kernel/arch35/delta_rule_buffers.h"]
    known, fits = {"BLOCK_BYTES": 32, "FRACTAL": 16}, True
    for name, value, limit in re.findall(r'constexpr uint32_t (\w+) = (.*?);|assert\((.*), "\w+ is too small', text):
        result = eval((value or limit).replace("/", "//").replace("&&", "and"), known)
        known[name] = drawn.get(name.lower(), result)
        fits &= bool(name or result)
    try:
        family.configure(A5, {name: str(value) for name, value in drawn.items()})
    except InputError:
        assert not fits
    else:
        assert fits
