"""What the kernels of one program turn out to be, by running them on the oracle."""

from dataclasses import replace
from pathlib import Path

import pytest

from kb.platform import find_platform
from kernelsrc.findings import Verdict
from orchestrator.progress import Progress
from orchestrator.review.request import Review
from orchestrator.settings import Settings
from orchestrator.translation.job import Job, Outcome
from orchestrator.translation.original import OriginalProgram
from orchestrator.translation.port import Port
from orchestrator.translation.request import Choices, Translation
from orchestrator.translation.unit.choosing import choose, on_the_right_unit
from orchestrator.translation.unit.swapping import limits_of
from tests.conftest import CACHE, COMPILERS
from workers.translate.cube.guard import Guard
from workers.translate.reading import read_program
from workers.translate.translating import Translated

pytestmark = pytest.mark.xdist_group("choosing a unit")
SOURCE = Path(__file__).with_name("kernels.cu")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root, program = read_program([SOURCE])
    request = Translation(source=Review(path=SOURCE, top=root, platform=find_platform("a5")), files=(SOURCE,))
    settings, scratch = Settings(cache=CACHE, cxx=COMPILERS[0]), tmp_path_factory.mktemp("unit")
    job = Job(None, request, root, program, settings, Progress(quiet=True), scratch)
    return job, OriginalProgram(job).run((), capture={each.name for each in program.kernels})


@pytest.fixture(scope="module")
def choice(original):
    job, trace = original
    return choose(job, [trace])


def call_of(choice, kernel):
    """The call's fields and its guard, as the port spells them."""
    (swap,) = (each for each in choice.swaps if each.kernel == kernel)
    guard = Guard(swap, "it", {"grid": "grid", "block": "block"})
    fields = dict(swap.fields) | {size.name: guard.value(size) for size in swap.sizes}
    return swap, fields, {test for group in guard.conditions() for test in group}


def test_equal_sizes_are_told_apart_whatever_the_names_say(choice):
    swap, fields, tests = call_of(choice, "misnamed")
    assert fields == {"dtype": "ACL_FLOAT16", "a": "x", "b": "y", "c": "z", "m": "K", "n": "M", "k": "N"}
    assert {"grid.x >= (it.n + 15) / 16", "grid.y >= (it.m + 15) / 16", "block.x == 16"} <= tests
    assert limits_of(swap) == "M from 16 up, N from 16 up, K from 16 up"


def test_a_kernel_with_no_test_at_its_edges_is_replaced_for_whole_tiles_only(choice):
    swap, fields, tests = call_of(choice, "tiled")
    assert (swap.call, swap.spelled, fields["dtype"]) == ("CubeWideProduct", "tiled<16>", "ACL_BF16")
    assert (fields["k"], fields["m"], fields["n"]) == ("side", "it.k", "it.k")
    assert "it.k % 16 == 0" in tests


def test_a_flag_stays_as_it_was_seen(choice):
    _, fields, tests = call_of(choice, "linear")
    assert {"batch": "grid.z", "bias": "bias", "transposeB": "true"}.items() <= fields.items()
    assert {"relu == 0", "bias != nullptr"} <= tests


def test_a_vector_and_whole_numbers_have_templates_too(choice):
    assert {"m": "1", "n": "rows", "k": "columns", "b": "matrix"}.items() <= call_of(choice, "gemv")[1].items()
    assert {"dtype": "ACL_INT8", "transposeA": "true"}.items() <= call_of(choice, "whole")[1].items()


def test_attention_is_found_with_its_layout_its_groups_and_its_scale(choice):
    _, fields, tests = call_of(choice, "grouped")
    assert {"headsFirst": "false", "keys": "length", "queries": "it.keys", "headSize": "16"}.items() <= fields.items()
    assert (fields["batch"], fields["keyHeads"]) == ("grid.z", "keyHeads")
    assert fields["group"].startswith("heads / ") and "TOP_LEFT" in fields["causal"] and "scale" in fields["scale"]
    assert "heads == it.keyHeads * it.group" in tests


@pytest.mark.parametrize(("kernel", "size", "limit"), [("truncated", "k", 300), ("windowed", "keys", 100)])
def test_what_differs_only_at_other_sizes_is_not_replaced_there(choice, kernel, size, limit):
    (found,) = (each for each in call_of(choice, kernel)[0].sizes if each.name == size)
    assert found.most <= limit


@pytest.mark.parametrize(
    ("kernel", "why"),
    [
        ("single", "its operands are fp32"),
        ("padded", "not contiguous"),
        ("rectified", "only a part"),
        ("clamped", "on large values"),
        ("accumulating", "adds to what `c` held"),
        ("triangular", "only a part"),
        ("capped", "on scores"),
        ("rescaled", "on random data"),
        ("packed", "packed in one tensor"),
    ],
)
def test_a_near_miss_stays_threads_with_a_warning_at_its_line(choice, kernel, why):
    assert kernel not in {swap.kernel for swap in choice.swaps}
    (finding,) = (each for each in choice.findings if each.message.startswith(f"{kernel} "))
    assert (finding.rule, finding.severity) == ("PERFORMANCE", "warning") and why in finding.message
    assert f"void {kernel}(" in SOURCE.read_text().split("\n")[finding.line - 1]


def test_a_kernel_that_is_plainly_neither_costs_no_build(original, tmp_path):
    job, trace = original
    only = replace(trace, launches=tuple(each for each in trace.launches if each.kernel == "scaled_sum"))
    choice = choose(replace(job, scratch=tmp_path), [only])
    assert not (choice.handed or choice.findings or list(tmp_path.iterdir()))
    assert "faster as SIMD" in choice.notes[0] and "not on a measurement" in choice.notes[1]


def test_cube_off_keeps_the_threads_and_says_so(original):
    job, trace = original
    job = replace(job, request=job.request.model_copy(update={"choices": Choices(cube=False)}))
    choice = choose(job, [trace])
    assert not choice.handed and "cube=off" in choice.findings[0].message


@pytest.mark.parametrize(("macs", "route"), [(1 << 30, "template"), (1000, "translate")])
def test_a_port_whose_cube_stays_idle_is_made_again_without_it(original, choice, macs, route):
    job, asked = original[0], []

    def port(job):
        asked.append(bool(job.choice.swaps))
        written = Port(job.scratch, Translated(job.program, {}, Verdict()), frozenset())
        return Outcome(written, work=({"cube_macs": macs, "vector_lanes": 0},))

    outcome = on_the_right_unit(job, choice, port)
    said = " ".join(each.message for part in outcome.parts for each in part.verdict.findings)
    assert outcome.route == route and asked == [True] + [False] * (route == "translate")
    assert ("did not reach it" in said) == (route == "translate")
