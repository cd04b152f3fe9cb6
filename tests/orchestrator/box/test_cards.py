"""What happens only with a card. The emulator plays it, behind a runtime that is made to say `card` and mock tools."""

import contextlib
import shutil
import subprocess

import pytest

from kb.platform import find_platform
from npubox.remote import workshop
from npubox.remote.facts import Facts
from npubox.remote.site import platform_of
from orchestrator.progress import Progress
from orchestrator.report import _public
from orchestrator.request import Asked, make_request
from orchestrator.runs import create_run
from orchestrator.settings import load_settings
from orchestrator.starting import start, with_box
from tests.npubox.cann.mock_msprof import Kernel, MockMsprof
from tests.npubox.cann.mock_smi import HELD, Chip, MockSmi
from tests.orchestrator.box.lab import errors, eventually, gaps
from tests.orchestrator.test_tuning import lay_out
from tests.templates.attention import case, write_cases

pytestmark = pytest.mark.xdist_group("box")


def run_attention(lab):
    write_cases(lab.work / "small.jsonl", case(mode=3))  # Its mask of 4 MiB is never read.
    settings = load_settings(box="lab", jobs=1)
    request = make_request(settings, Asked("flash_attention_score", lab.work / "small.jsonl", out=lab.work / "out"))
    return start(create_run(settings.home, with_box(request, settings)), settings, Progress(quiet=True))


def test_a_card_gives_device_evidence_and_times(lab, card):
    MockMsprof(card.folder).set(Kernel("attention", 49))
    result = run_attention(lab)
    assert (result.verdict, result.evidence) == ("passed", "device")
    assert not {"device build", "device run", "speed"} & gaps(result).keys()
    assert "no torch_npu" in gaps(result)["torch_npu binding"]
    assert [case.measures["second run"] for case in result.box.cases] == ["same bits"] * 2
    (timing,) = result.box.timings
    moved = 2 * 64 * (40 + 150 + 150 + 40) + 2 * 4 * 8 * 40
    assert (timing.median_us, timing.gb_per_s.value) == (50, pytest.approx(moved / 50e3))
    assert timing.tflop_per_s.value == pytest.approx(2 * (2 * sum(range(111, 151)) * 64) / 50e6)
    report = (lab.work / "out" / "REPORT.md").read_text()
    for words in ("Evidence: **device**", "| Driver | 25.7.rc9 |", "## Speed", "| small | 50.00 |", "msprof --output"):
        assert words in report
    (kept,) = lab.work.parent.glob("port-home/runs/*/timing/*")
    assert {"case.sh", "query.in", "project"} <= {path.name for path in kept.iterdir()}
    assert str(lab.work.parent) not in report and "127.0.0.1" not in report


def test_a_box_with_no_card_checks_only_the_build(lab, card):
    card.say("bash: npu-smi: command not found\n")
    card.chip = {"runtime": "card", "devices": 0, "soc": None, "cube_cores": None, "vector_cores": None}
    result = run_attention(lab)
    assert (result.verdict, result.evidence, result.box.checked, result.box.cases) == (
        "passed",
        "emulated",
        "build",
        (),
    )
    assert "only the build was checked there" in gaps(result)["device run"] and "device build" not in gaps(result)
    assert "only the\nbuild was checked. It has not run on a card." in (lab.work / "out" / "REPORT.md").read_text()
    assert not lab.locks.exists()


def test_the_vendors_simulator_is_no_card(lab, card):
    card.chip = {"runtime": "simulator"}
    result = lab.review()
    assert (result.verdict, result.evidence, result.box.checked) == ("passed", "emulated", "build")


def test_a_card_that_the_runtime_cannot_find_is_a_fault_and_no_pass(lab, card):
    card.chip["devices"] = 0
    assert "the runtime finds none" in gaps(lab.review())["box"]
    card.say(HELD)
    lab.set(wait=0)
    assert "another container" in gaps(lab.review())["box"]


def test_a_free_and_healthy_card_is_chosen_and_no_other_process_is_touched(lab, card):
    lab.arrange(ON_CALL='echo "$ASCEND_RT_VISIBLE_DEVICES" >> "$NOTES"')
    with subprocess.Popen(["sleep", "600"]) as other:
        taken = (Chip(npu=0, processes=((other.pid, "python"),)), Chip(npu=1, health="Alarm"))
        card.set(*taken)
        lab.set(wait=0.2)
        result = lab.review()
        assert result.verdict == "unchecked" and f"card 0 is busy: process {other.pid}" in gaps(result)["box"]
        lab.set()
        with lab.reviewing() as review:
            eventually(lambda: lab.relay.connections == 2)
            card.set(*taken, Chip(npu=2))
        assert (review.result().evidence, review.result().box.card, set(lab.noted())) == ("device", 2, {"2"})
        assert other.poll() is None
        other.kill()


def test_a_card_needs_npu_smi_and_keeps_to_those_that_a_login_allots(lab, card):
    card.set(Chip(npu=0), Chip(npu=1))
    (lab.sshd.home / ".bash_profile").write_text("export ASCEND_RT_VISIBLE_DEVICES=1\n")
    assert lab.review().box.card == 1
    (card.folder / "npu-smi").unlink()
    lab.set(cards=[0])
    assert "npu-smi: it shows no card" in gaps(lab.review())["box"]


def test_a_card_on_which_a_kernel_hung_gets_no_more_work(lab, card):
    (lab.work / "all").mkdir()
    for name in ("first", "second"):
        shutil.copytree(lab.work / "twice", lab.work / "all" / name)
    (lab.work / "port.toml").write_text('[review]\nreference = "reference.py"\n')
    lab.arrange(ON_CALL='echo >> "$NOTES"; sleep 600')
    lab.set(timeout=1)
    with contextlib.chdir(lab.work):
        result = lab.review("all", None)
    assert ([each.verdict for each in result.operators], len(lab.noted())) == (["blocked", "unchecked"], 1)
    assert "a kernel hung on it" in gaps(result)["box"]


@pytest.mark.parametrize(
    ("deed", "verdict", "check"),
    [
        ('echo "port: runtime error 507015"; false', "blocked", None),
        ("kill -SEGV $PPID", "unchecked", "repeated calls"),
        ('cp "$NOTES.busy/"*.txt "$NOTES.busy/.."', "passed", "speed"),
    ],
)
def test_what_goes_wrong_while_a_case_is_timed(lab, card, monkeypatch, deed, verdict, check):
    monkeypatch.setattr(workshop, "_SETTLING_SECONDS", 0)
    MockMsprof(card.folder)
    MockSmi(card.folder / "other.busy").set(Chip(processes=((77, "python"),)))
    lab.arrange(ON_CALL=f'[ -z "$PORT_TIMED" ] || {{ {deed}; }}', NOTES=card.folder / "other")
    result = lab.review()
    assert (result.verdict, result.box.timings) == (verdict, ())
    assert check in gaps(result) if check else "507015" in errors(result)[0].message


def test_a_report_keeps_a_boxs_words_to_itself():
    said = "msprof failed in /home/me/box/x.log. It printed: cannot write on npu-7"
    assert _public(said) == "msprof failed in .../x.log."
    assert _public("1/2 of op_kernel/a.h") == "1/2 of op_kernel/a.h"


def test_a_result_that_changes_on_the_card_is_blocked(lab, card):
    lab.arrange(ON_EXIT='echo >> "$NOTES"; [ "$(wc -l < "$NOTES")" = 1 ] || head -c 256 /dev/zero > y.out')
    result = lab.review()
    assert ([finding.rule for finding in errors(result)], result.evidence) == (["NONDETERMINISM"], "device")


def test_another_chip_or_an_old_toolkit_is_refused(lab, card, toolchain, tmp_path):
    card.chip["soc"] = "Ascend910B3"
    assert "its chip is Ascend910B3, and the target is a5" in gaps(lab.review())["box"]
    del card.chip["soc"]
    home = tmp_path / "old"
    (home / "compiler").mkdir(parents=True)
    (home / "compiler" / "version.info").write_text("Version=8.5.0\n")
    for entry in toolchain.home.iterdir():
        (home / entry.name).symlink_to(entry)
    lab.arrange(ASCEND_HOME_PATH=home)
    result = lab.review()
    assert result.verdict == "unchecked" and "it has CANN 8.5.0, and the bundle needs 9.0.0" in gaps(result)["box"]


@pytest.mark.parametrize(
    ("soc", "cores", "profile", "has_rates"),
    [
        ("Ascend950PR_9589", 32, "950pr", True),
        ("Ascend950PR_957b", 28, "950pr-28", True),
        ("Ascend950DT_9571", 28, "950dt", True),
        ("Ascend950DT_9581", 32, "Ascend950DT_9581", False),
    ],
)
def test_a_chip_gets_its_profile_or_else_its_own_cores(soc, cores, profile, has_rates):
    facts = Facts(system="Linux", runtime="card", soc=soc, cube_cores=cores, vector_cores=2 * cores)
    platform = platform_of(facts, find_platform("a5"))
    assert (platform.soc, platform.cube_cores, bool(platform.clock_mhz)) == (profile, cores, has_rates)


def test_a_card_that_shows_no_gain_overrules_the_timing_model(lab, card):
    MockMsprof(card.folder).set(Kernel("scaled_add_kernel", 49))
    lay_out(lab.work, "[64, 2048]")
    settings = load_settings(box="lab", jobs=1, families=[lab.work / "family"])
    request = make_request(settings, Asked("scaled_add", edges=False)).model_copy(update={"tune": True})
    result = start(create_run(settings.home, with_box(request, settings)), settings, Progress(quiet=True))
    assert (result.verdict, result.tuned.chosen_by, result.tuned.settings) == ("passed", "measured", {})
    assert result.tuned.measured_us == (50, 50)
