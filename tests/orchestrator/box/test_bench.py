"""`port bench` and the PERFORMANCE gate with a box, and with a card that the emulator and a mock profiler play."""

import shutil

import numpy as np
import pytest

from kb.platform import find_platform
from kernelsrc.bundle import load_bundle
from npubox.emulator import EmulatorBox
from opspec.call import Call, TensorSpec
from opspec.draw import blank
from opspec.sketch import Demand, Sketch
from orchestrator.bench.asking import Options, Plan, ask_sides
from orchestrator.bench.benching import carry_out
from orchestrator.boxes import opening
from orchestrator.progress import Progress
from orchestrator.settings import load_settings
from orchestrator.speed.judging import Stopwatch
from tests.npubox.cann.mock_msprof import Kernel, MockMsprof
from tests.orchestrator.bench.test_programs import SOURCE

pytestmark = pytest.mark.xdist_group("box")


def bench(lab, *paths, **options):
    sides, settings = ask_sides([(lab.work / path, Options(**options)) for path in paths], box="lab")
    return carry_out(sides, Plan(pairs=2), settings, Progress(quiet=True))[0]


def test_a_stand_in_box_checks_the_outputs_and_measures_nothing(lab):
    lab.add_to_path(MockMsprof(lab.script.parent / "tools").folder)
    lab.arrange(ON_CALL='echo called >> "$NOTES"')
    result = bench(lab, "twice", reference=lab.work / "reference.py")
    assert (result.verdict, result.basis, result.evidence) == ("passed", "modelled", "emulated")
    assert lab.noted() == ["called"]


def test_a_card_measures_the_sides_in_turns(lab, card):
    MockMsprof(card.folder).set(Kernel("of_a", 199))
    # The profiler reads its table when the program has ended, so each turn sets its own.
    turn = '[ -z "$PORT_TIMED" ] || echo >> "$NOTES"; n=$(cat "$NOTES" | wc -l); n=$(((n - 1) / 15))'
    choice = (
        f'case $n in 1|2) row=of_b,99;; *) row=of_a,199;; esac; sed -i "s/^of_.,[0-9]*/$row/" {card.folder}/kernels.csv'
    )
    lab.arrange(ON_CALL=f"{turn}; {choice}")
    result = bench(lab, "twice", "twice", reference=lab.work / "reference.py")
    assert (result.basis, result.evidence, result.a_us, result.b_us) == ("measured", "device", 200, 100)
    assert (result.difference.faster, result.difference.pairs) == ("b", (2, 2))
    assert (result.a.kernels, result.b.kernels, result.model_error) == (("of_a",), ("of_b",), None)


def test_a_program_on_a_card_counts_each_launch_once_and_leaves_out_its_warm_up(lab, card):
    MockMsprof(card.folder).set(Kernel("doubling", 100))
    shutil.copy(SOURCE, lab.work)
    result = bench(lab, "doubling.asc", arguments=["16384", "1", "4"])
    assert (result.basis, result.a_us, result.a.outputs_checked) == ("measured", 202, "yes")


def test_a_floor_is_judged_on_the_cards_time(lab, card):
    MockMsprof(card.folder).set(Kernel("twice", 999))
    result = lab.review(min_roofline=0.01)
    (finding,) = result.findings
    assert (result.verdict, result.speed.basis, result.speed.us) == ("blocked", "measured", 1000)
    assert "The measured time" in finding.message and result.speed.modelled_us < 10


def test_the_gate_measures_a_case_that_was_not_run_on_data_that_the_box_fills_in(lab, card, tmp_path):
    MockMsprof(card.folder).set(Kernel("twice", 49))
    settings, platform, quiet = load_settings(), find_platform("a5"), Progress(quiet=True)
    box, floats = EmulatorBox(platform, settings.cache, settings.cxx), 8192
    call = Call(
        "big", {"x": blank("float32", (floats,)), "note": ""}, {"y": TensorSpec(dtype="float32", shape=(floats,))}
    )
    build = box.build(load_bundle(lab.work / "twice"))
    filled = np.frombuffer(box.run(build, call, tmp_path / "wet").outputs["y"].read(), np.float32)
    assert 1.8 < filled.std() < 2.2 and (filled[4099:] == filled[: floats - 4099]).all()
    with opening("lab", settings, platform, quiet) as site:
        site.admit()
        timing, verdict = Stopwatch(box, tmp_path / "speed", None, quiet, site).on_the_card(
            build, Sketch(call, Demand(8 * floats, {}))
        )
    assert (timing.median_us, verdict.not_checked) == (50, ()) and not list(tmp_path.glob("speed/card/*.in"))
