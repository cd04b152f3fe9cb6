"""`port bench` and the PERFORMANCE gate with a box, and with a card that the emulator and a mock profiler play."""

import shutil

import pytest

from orchestrator.bench.asking import Options, Plan, ask_sides
from orchestrator.bench.benching import carry_out
from orchestrator.progress import Progress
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
