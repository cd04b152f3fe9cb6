"""Each kernel of traps.cu fails on the emulator when it is only renamed, and gives CUDA's numbers when it is ported."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

from kb.platform import find_platform
from npuemu.build import Builder
from npuemu.places import Tree
from npuemu.program import run_program
from workers.translate.file import File
from workers.translate.layout import FOLDER, lay_out
from workers.translate.passes import PASSES, threads
from workers.translate.program import Program
from workers.translate.step import Plan
from workers.translate.translating import translate

pytestmark = pytest.mark.xdist_group("thread-traps")

A5, COUNT = find_platform("a5"), 45
VALUES = np.arange(1, COUNT + 1)


def called():
    totals = VALUES + VALUES.sum()
    return totals + 3 * (totals % 2).sum() + COUNT


def nested():
    out = np.full(64, 6)
    early = [1, 2, 3, 11, 12, 13]
    out[early] = range(6)
    alive, arrivals = np.setdiff1d(np.arange(64), early), 0
    for limit in (45, 37, 29):
        out[alive[alive >= limit]] += 1000
        alive = alive[alive < limit]
        arrivals += len(alive)
        out[alive] += arrivals
    return out


def halves():
    lanes = np.arange(32)
    values = lanes + 1
    groups = [values[:16] if lane < 16 else values[16:] for lane in lanes]
    below = np.where(lanes % 8 >= 3, values - 3, values)
    return [
        *(group.sum() + 1000 * (group % 3 == 0).sum() for group in groups),
        *((1 if lane < 16 else 2) + 4 * group.max() for lane, group in enumerate(groups)),
        *(group[1] + 100 * below[lane] for lane, group in enumerate(groups)),
        *(
            (group // 5 == (lane + 1) // 5).sum() + 100 * np.bitwise_xor.reduce(group)
            for lane, group in enumerate(groups)
        ),
    ]


# The start of each kernel's output, and how plain renaming fails: by a rule, or by wrong numbers.
TRAPS = {
    "reverse": (VALUES[::-1] + 100 * VALUES, "DEADLOCK"),
    "called": (called(), "DEADLOCK"),
    "nested": (nested(), "DEADLOCK"),
    "strided": ((VALUES - 1) // 16 * 16 + 1, "DEADLOCK"),
    "broken_off": ([0 if own % 2 else 51 if own < 13 else 18 for own in range(16)], "DEADLOCK"),
    "enclosed": ([COUNT + 23] * COUNT + [-1] * 19, "DEADLOCK"),
    "tail_sum": ([VALUES[:32].sum(), VALUES[32:].sum()], None),
    "short_block": ([VALUES[:32].sum(), VALUES[32:].sum()], None),
    "halves": (halves(), None),
    "in_step": ([2 * VALUES[:32].sum()], "RACE"),
    "locked": ([2 * VALUES[:40].sum(), 0], "DEADLOCK"),
    "last_block": ([3, 7], "RACE"),
    "no_fence": ([4 * VALUES[:32].sum()], "RACE"),
    "look_back": ([1, 3, 6, 10], "RACE"),
    "swapped": ([3 * VALUES[:32].sum()], "RACE"),
}


@pytest.fixture(scope="module")
def run(toolchain, tmp_path_factory):
    @cache
    def build(*, is_plain):
        text = Path(__file__).with_name("traps.cu").read_text()
        if is_plain:
            # These have no name on A5, so renaming alone would not even build.
            text = text.replace("__syncwarp();", "").replace("__match_any_sync", "__ballot_sync")
            text = text.replace("__reduce_xor_sync", "__reduce_add_sync")
        passes = [each for each in PASSES if not is_plain or each not in threads.PASSES]
        translated = translate(Program({"traps.cu": File.of("traps.cu", text)}, ("traps.cu",)), Plan(A5), passes)
        assert is_plain or not translated.verdict.findings
        folder = tmp_path_factory.mktemp("traps")
        for name, content in lay_out(translated.program, A5, "traps").items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(content)
        tree = Tree(folder, (toolchain.home,))
        builder = Builder(toolchain, A5, tree, tmp_path_factory.mktemp("build"))
        return builder.source_file(folder / FOLDER / "traps.asc", {}), tree, folder

    def run_kernel(name, *, is_plain):
        program, tree, folder = build(is_plain=is_plain)
        done = run_program([program, name], toolchain, A5, tree, cwd=folder, seconds=60)
        return done.verdict.findings, [int(word) for word in done.process.output.split() if word.lstrip("-").isdigit()]

    return run_kernel


@pytest.mark.parametrize("name", TRAPS)
def test_the_port_gives_cudas_numbers(run, name):
    findings, numbers = run(name, is_plain=False)
    expected = list(TRAPS[name][0])
    assert (findings, numbers[: len(expected)]) == ((), expected)


@pytest.mark.parametrize("name", TRAPS)
def test_renaming_alone_fails(run, name):
    findings, numbers = run(name, is_plain=True)
    expected, rule = TRAPS[name]
    if rule:
        assert rule in {each.rule for each in findings if each.severity == "error"}
    else:
        assert numbers and numbers[: len(expected)] != list(expected)
