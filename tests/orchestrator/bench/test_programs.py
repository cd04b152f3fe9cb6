"""`port bench` on programs. One build serves all, since its arguments choose the size, the cores and the fault."""

import json
import shutil
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.orchestrator.command import ROOT

SOURCE = Path(__file__).with_name("doubling.asc")
FLOATS = 1 << 18


def line_of(text):
    return next(at for at, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)


@pytest.fixture
def bench(port):
    shutil.copy(SOURCE, port.folder)

    def run(a, b, *flags):
        return port("bench", "doubling.asc", "doubling.asc", "--a", f"-- {a}", "--b", f"-- {b}", "--json", *flags)

    return run


def test_more_cores_are_faster_and_the_files_show_where_the_time_goes(port, bench):
    ended = bench(f"{FLOATS} 1", f"{FLOATS} 32", "--out", "report")
    result = ended.json
    assert (ended.status, result["basis"], result["difference"]["faster"]) == (0, "modelled", "b")
    assert result["a_us"] > 5 * result["b_us"] and "measured" not in ended.err.replace("no card measured", "")
    assert (result["a"]["kernels"], result["a"]["outputs_checked"]) == (["doubling"], "yes")
    speed = result["cases"][0]["a"]
    assert speed["roofline"]["bytes"] == 8 * FLOATS and "on 1 of 64 cores" in speed["kernels"][0]["bound"]
    assert f"doubling.asc:{line_of('WaitFlag')}: WaitFlag" in ended.err

    report = (port.folder / "report" / "REPORT.md").read_text()
    assert (
        "B is faster" in report and f"doubling.asc:{line_of('WaitFlag')} |" in report and str(port.folder) not in report
    )
    pictures = sorted((port.folder / "report").glob("*/*.svg"))
    assert [file.stem for file in pictures] == ["1-roofline", "1-timeline-a", "1-timeline-b"]
    assert all(
        f"/{file.name})" in report and "modelled" in "".join(ElementTree.parse(file).getroot().itertext())
        for file in pictures
    )

    events = [each for each in json.loads(Path(result["trace"]).read_text())["traceEvents"] if each["ph"] == "X"]
    launches = [each["dur"] for each in events if each["cat"] == "launch"]
    assert sum(launches) == pytest.approx(result["a_us"] + result["b_us"], abs=0.01) and len(events) > 100
    for one, following in pairwise(sorted(events, key=lambda each: (each["tid"], each["ts"]))):
        assert one["tid"] != following["tid"] or one["ts"] + one["dur"] <= following["ts"] + 1e-9


def test_repeats_count_once_and_launches_on_other_data_each_count(bench):
    result = bench(f"{FLOATS} 8 1", f"{FLOATS} 8 4", "--launches", "7").json
    assert result["a_us"] == result["b_us"] and len(result["cases"][0]["b"]["kernels"]) == 2
    assert result["difference"]["faster"] is None and result["difference"]["conclusion"].startswith(
        "no clear difference"
    )
    assert result["b"]["notes"][0] == "5 of its 7 launches repeat an earlier one, and are not counted"
    assert result["b"]["outputs_checked"] == "no" and "ended after 7 launches" in result["b"]["notes"][1]


def test_a_timing_loop_on_another_chip_keeps_its_name_its_repeats_and_its_doubt(port):
    # A host that reads one result makes the dry run unsound, so the time comes from a shorter run.
    shutil.copy(SOURCE, port.folder)
    (port.folder / "loop.asc").write_text(
        SOURCE.read_text().replace("(host.data(), bytes, y, bytes,", "(host.data(), 4, y, 4,")
    )
    sides = ("--a", f"-- {4 * FLOATS} 1", "--b", f"--soc 950dt -- {4 * FLOATS} 8 40")
    result = port("bench", "doubling.asc", "loop.asc", *sides, "--out", "report", "--json").json
    assert result["b"]["notes"][0] == "78 of its 80 launches repeat an earlier one, and are not counted"
    assert result["difference"]["conclusion"].endswith("but its outputs were not checked")
    assert "B: loop (modelled)" in Path(result["trace"]).read_text()
    assert "Part of the first core" in (port.folder / "report/REPORT.assets/1-timeline-a.svg").read_text()
    assert "for two chips" in Path(result["report"]).read_text() and not list(port.folder.glob("report/*/*roofline*"))


def test_programs_of_different_sizes_get_no_verdict_on_speed(bench):
    result = bench("16384", "65536", "--launches", "2").json
    assert result["b_us"] > 2 * result["a_us"] and result["difference"]["faster"] is None
    assert [
        each["severity"] for each in result["findings"] if "are given 65,536 and 262,144 bytes" in each["message"]
    ] == ["warning"]


def test_a_wrong_or_racing_side_is_blocked_and_gets_no_time(bench):
    ended = bench("16384 1 1 wrong", "16384 1 1 racing")
    result = ended.json
    assert (ended.status, result["a_us"], result["b_us"], result["difference"]) == (1, None, None, None)
    assert {(each["message"][0], each["rule"]) for each in result["findings"]} == {("A", "PRECISION"), ("B", "RACE")}
    assert {Path(each["file"]).name for each in result["findings"]} == {"doubling.asc"}


def test_a_review_times_a_large_program_and_a_floor_blocks_it(port):
    shutil.copy(SOURCE, port.folder)
    ended = port("review", "doubling.asc", "--min-roofline", "50%", "--json")
    (finding,) = ended.json["findings"]
    assert (ended.status, finding["rule"], finding["line"]) == (1, "PERFORMANCE", line_of("doubling<<<"))
    assert "The modelled time" in finding["message"] and "floor of 50%" in finding["message"]
    assert ended.json["gates"]["PERFORMANCE"] == "blocked" and "the program on the box" not in ended.json["gates"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("a", "b", "c"), "one path or two"),
        (("doubling.asc", "--b=-D X=1"), "there is none"),
        (("doubling.asc", "--a=--box lab"), "--a: unrecognized arguments"),
        (("doubling.asc", "--cases", "small.jsonl"), "fixes its sizes"),
        (("doubling.asc", "--out", "."), "another report"),
        (("doubling.asc", "--case", "all"), "--case is for an operator"),
        ((ROOT / "examples/cuda/softmax.cu",), "is CUDA. Port it"),
    ],
)
def test_a_mistake_is_named(port, words, said):
    shutil.copy(SOURCE, port.folder)
    (port.folder / "REPORT.md").write_text("mine")
    ended = port("bench", *words)
    assert ended.status == 2 and said in ended.err
