"""The probes on the emulator, on a box whose toolkit is the emulator, and on boxes whose answers are made up."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from kb.platform import find_platform
from kernelsrc.findings import Finding, NotChecked, Rule, Verdict
from npubox.harness.harness import CALLING
from npubox.job import Ended
from npubox.probes.catalogue import choose, probes
from npubox.probes.comparing import compare
from npubox.probes.program import ANSWER, FOLDER, MAIN
from npubox.probes.running import describe, run_probes
from npubox.probes.sides import RISKY_SECONDS, Answer, BoxSide, EmulatorSide
from npubox.shell import BoxFault
from npuemu.build import BuildFailed
from portio.errors import InputError, Unavailable

pytestmark = pytest.mark.xdist_group("probes")

A5 = find_platform("a5")
# Those that share a program, so that the tests share its build.
SHARED = [probe for probe in probes("a5") if not probe.alone]
FEW = ["looped-handshake", "mode-2", "flag-id-0"]

TIMED = ["l2-writes", "hbm-rate", "clock", "cube-peak", "vector-peak", "ub-banks"]
# Every other probe answers "works" on the emulator.
ANSWERS = {
    **dict.fromkeys(TIMED, "not measured"),
    "ssbuffer-alignment": "not modelled",
    **dict.fromkeys(["half-overflow", "half-cast-overflow"], "saturates"),
    **{"transposed-load": "dropped", "ub-l1-vector-only": "device error"},
}
SIZES = {
    "a5": {"cube-cores": 32, "vector-cores": 64, "ub-size": 248, "fixpipe-size": 4, "l2-size": 128},
    "a3": {"cube-cores": 24, "vector-cores": 48, "ub-size": 191.75, "fixpipe-size": 2, "l2-size": 192},
}


def answering(text):
    return Ended(0, f"{CALLING}\n{ANSWER}{text}\n")


def failing(code):
    return Ended(71, f"{CALLING}\nport: runtime error {code}\n")


class MadeUp:
    """A box where every probe works, but for `endings`. A program that holds `unbuildable` does not build."""

    def __init__(self, endings=None, unbuildable=None, verdict=None):
        self.endings, self.unbuildable, self.jobs, self.builds = endings or {}, unbuildable, [], 0
        self.verdict = verdict or Verdict(findings=(Finding(rule=Rule.BUILD, message="no such name"),))

    def build(self, project):
        self.builds += 1
        if self.unbuildable and self.unbuildable in project.files[MAIN].decode():
            raise BuildFailed(self.verdict, "")

    def run(self, job):
        self.jobs.append(job)
        ending = self.endings.get(job.command[1], answering("works"))
        if isinstance(ending, Exception):
            raise ending
        return ending


class Doctored:
    """A real workshop, on which halves seem to overflow to infinity."""

    def __init__(self, workshop):
        self.workshop, self.build = workshop, workshop.build

    def run(self, job):
        ended = self.workshop.run(job)
        return replace(ended, output=ended.output.replace("saturates", "gives infinity"))


@pytest.fixture
def run(toolchain):
    def run(chosen, workshop, *, is_card=True, platform=A5):
        results = run_probes(chosen, workshop, is_card=is_card, platform=platform, toolchain=toolchain, tell=print)
        return {result.name: result for result in results}

    return run


def with_outcome(results, outcome):
    return {name for name, result in results.items() if result.outcome == outcome}


def agreeing(result):
    return [claim.by for claim in result.claims if claim.holds]


@pytest.mark.parametrize("target", ["a5", "a3"])
def test_every_probe_gives_its_answer_on_the_emulator(target, toolchain, tmp_path):
    side, every = EmulatorSide(find_platform(target), toolchain, tmp_path), probes(target)
    side.build(every)
    answers = {probe.name: side.ask(probe) for probe in every}
    expected = ANSWERS | {name: f"{size:f}" for name, size in SIZES[target].items()}
    assert {name: each.text for name, each in answers.items()} == {
        name: expected.get(name, "works") for name in answers
    }
    assert target == "a3" or "does not model GetSsbufBaseAddr" in answers["ssbuffer-alignment"].note
    blocked = [probe for probe in every if answers[probe.name].is_alarming]
    assert [probe.name for probe in blocked] == (["ub-l1-vector-only", "transposed-load"] if target == "a5" else [])
    assert all(probe.risk for probe in blocked)


def test_a_box_that_is_the_emulator_differs_nowhere_and_shows_no_figure(run, workshop):
    results = run([*SHARED, *choose("a5", ["ssbuffer-alignment"])], workshop, is_card=False)
    figures = {probe.name for probe in SHARED if probe.unit}
    assert with_outcome(results, "not compared") == figures | {"ssbuffer-alignment", "ub-l1-vector-only"}
    assert with_outcome(results, "differs") == set()
    assert {results[name].box for name in figures} == {"not measured"}
    assert (results["ssbuffer-alignment"].box, results["ssbuffer-alignment"].expected) == (
        "does not build",
        "not modelled",
    )
    assert all(result.asked for result in results.values())
    assert {claim.holds for result in results.values() for claim in result.claims} == {None}
    assert json.loads(results["mode-4"].model_dump_json())["outcome"] == "same"


def test_a_box_with_other_cores_and_other_overflow_is_listed_as_differing(run, workshop):
    results = run(SHARED, Doctored(workshop), platform=find_platform("a5", "950pr-28"))
    assert with_outcome(results, "differs") == {"cube-cores", "vector-cores", "half-overflow", "half-cast-overflow"}
    assert {results[name].box for name in TIMED} == {"not measured"}
    listing = " ".join(describe(list(results.values())).split())
    assert (
        "differs vector-cores How many vector cores does the card have? box: 64 cores; profile: 56 cores "
        "the card agrees with the vendor's best-practice samples (64 cores) "
        "the card contradicts field reports (56 cores)"
    ) in listing
    assert agreeing(results["half-overflow"]) == ["the page of ReduceDataBlock"]


@pytest.mark.parametrize("hang", [Ended(124, CALLING, timed_out=True), failing(507014)])
def test_nothing_runs_after_a_hang(run, hang):
    box = MadeUp({"looped-handshake": hang})
    results = run(choose("a5", FEW), box)
    assert [job.command[1] for job in box.jobs] == ["mode-2", "looped-handshake"]
    assert box.jobs[1].seconds == RISKY_SECONDS < box.jobs[0].seconds
    assert [(result.outcome, result.box, result.asked) for result in results.values()] == [
        ("same", "works", True),
        ("differs", "hangs", True),
        ("not compared", "not run", False),
    ]
    assert "looped-handshake did not end" in results["flag-id-0"].note


def test_a_box_that_is_lost_keeps_its_answers(run):
    box = MadeUp({"looped-handshake": BoxFault("the connection was lost")})
    results = run(choose("a5", FEW), box)
    assert [(result.outcome, result.asked) for result in results.values()] == [
        ("same", True),
        *[("not compared", False)] * 2,
    ]
    assert (len(box.jobs), results["flag-id-0"].note) == (2, "the box was given up: the connection was lost")


def test_a_probe_that_is_listed_as_safe_and_is_blocked_stays_off_the_box(run):
    box = MadeUp()
    results = run([probe.model_copy(update={"risk": None}) for probe in SHARED], box)
    assert {name for name, result in results.items() if not result.asked} == {"ub-l1-vector-only", "transposed-load"}
    assert len(box.jobs) == len(SHARED) - 2


@pytest.mark.parametrize(
    ("ending", "text", "counts", "stops"),
    [
        (failing(507035), "device error", True, False),
        (failing(107000), "device error", True, False),
        (failing(207001), "no answer", False, False),
        (Ended(69, "port: runtime error 107000\nthe runner could not open the device"), "no answer", False, False),
        (Ended(139, CALLING), "no answer", False, False),
        (Ended(0, ""), "no answer", False, False),
        (Ended(124, "", timed_out=True), "no answer", False, True),
        (replace(answering("works"), status=124, timed_out=True), "works", True, True),
        (Ended(0, f"[INFO] 启动\r\n{CALLING}\r\n{ANSWER}works\r\n"), "works", True, False),
    ],
)
def test_the_boxs_own_trouble_is_no_answer(ending, text, counts, stops):
    side, (probe,) = BoxSide(MadeUp({"mode-2": ending})), choose("a5", ["mode-2"])
    side.build([probe])
    answer = side.ask(probe)
    assert (answer.text, answer.counts, answer.is_alarming) == (text, counts, stops)


def test_a_probe_that_does_not_build_does_not_stop_the_others():
    box = MadeUp(unbuildable="SetSaturationFlag<")
    side = BoxSide(box)
    side.build(SHARED)
    answers = {probe.name: side.ask(probe) for probe in SHARED}
    assert answers.pop("saturation-flag") == Answer("does not build", "no such name")
    assert {answer.text for answer in answers.values()} == {"works"}
    assert box.builds <= 12


def test_a_build_that_could_not_be_made_is_no_answer():
    late = Verdict(not_checked=(NotChecked(check="build", reason="the build did not end"),))
    side, (probe,) = BoxSide(MadeUp(unbuildable="CumSum<", verdict=late)), choose("a5", ["cumsum"])
    side.build([probe])
    assert side.ask(probe) == Answer("does not build", "the build did not end", counts=False)


@pytest.mark.parametrize("names", [[], ["cumsum"]])
def test_a_toolkit_that_builds_nothing_answers_nothing(names):
    box = MadeUp(unbuildable="int main")
    with pytest.raises(Unavailable, match="not even an empty probe builds: no such name"):
        BoxSide(box).build(choose("a5", names))
    assert box.builds == 2


@pytest.mark.parametrize(
    ("name", "soc", "figure", "outcome", "sources"),
    [
        ("cube-peak", "950pr", 426, "same", ["the vendor's attention sample"]),
        ("cube-peak", "950pr", 373, "differs", ["field reports"]),
        ("cube-peak", "950pr-28", 373, "same", ["field reports"]),
        ("clock", "950pr", 1.79, "differs", ["field reports"]),
        ("hbm-rate", "950pr", 2.9, "differs", ["a copy measured on 950DT"]),
        ("l2-size", "950pr", 128, "same", ["the vendor's best-practice samples"]),
        ("l2-size", "950pr-28", 48, "not compared", ["field reports"]),
        ("vector-peak", "950pr-28", 11.5, "same", ["the table of vector rates, at one instruction a cycle"]),
        ("vector-peak", "950pr-28", 23, "differs", ["the table of dual issue, at two"]),
        ("l2-writes", "950pr", 1.02, "not compared", ["field reports that L2 is read-only"]),
        ("ub-banks", "950pr", 3.4, "not compared", ["the published structure of the banks"]),
    ],
)
def test_a_figure_is_set_against_the_profile_and_the_sources(name, soc, figure, outcome, sources):
    (probe,), platform = choose("a5", [name]), find_platform("a5", soc)
    sides = Answer(f"{figure:f}"), Answer("not measured", counts=False)
    result = compare(probe, *sides, platform, is_card=True)
    assert (result.outcome, result.basis, agreeing(result)) == (outcome, "profile", sources)
    assert compare(probe, *sides, platform, is_card=False).box == "not measured"


def test_only_a_name_chooses_a_probe_with_a_risk():
    safe = choose("Ascend950", [])
    assert safe == [probe for probe in probes("a5") if probe.risk is None] != probes("a5")
    assert [probe.name for probe in choose("a5", [" Flag_ID_0", "mode-2", "flag-id-0"])] == ["flag-id-0", "mode-2"]
    listing = describe([], [probe for probe in probes("a5") if probe.name != "mode-2"])
    assert re.search(r"^  flag-id-0 +field reports saw it hang$", listing, re.MULTILINE) and "cumsum" not in listing


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("cumsun", r"unknown probe 'cumsun'\. Did you mean 'cumsum'\? Known: kernel-type-1-2, "),
        ("mode-4", r"the probe mode-4 is for a5 only\. For a3: kernel-type-1-2, "),
    ],
)
def test_a_wrong_name_gets_the_choices(name, cause):
    with pytest.raises(InputError, match=cause):
        choose("a3", [name])


def test_the_catalogue_the_kernels_and_the_page_name_the_same_probes():
    listed = {(probe.source, probe.name) for target in ("a5", "a3") for probe in probes(target)}
    written = {
        (file.stem, name.replace("_", "-"))
        for file in (FOLDER / "kernels").glob("*.asc")
        for name in re.findall(r"Answer probe_(\w+)", file.read_text())
    }
    page = (Path(__file__).parents[2] / "docs" / "probes.md").read_text()
    assert listed == written
    assert set(re.findall(r"^\| `([a-z0-9-]+)` \| A[35]", page, re.MULTILINE)) == {name for _, name in listed}
