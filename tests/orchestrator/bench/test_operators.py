"""`port bench` and the PERFORMANCE gate on what is called with cases."""

import json
import shutil
from pathlib import Path

import pytest

from kernelsrc.bundle import load_bundle
from orchestrator.bench import comparing
from orchestrator.options import read_share


def write_case(file, **inputs):
    def item(name, given):
        is_tensor = isinstance(given, tuple)
        return {"name": name} | ({"dtype": given[0], "shape": given[1]} if is_tensor else {"value": given})

    file.write_text(json.dumps({"name": "given", "inputs": [item(*pair) for pair in inputs.items()]}))


def gaps(result):
    return {gap["check"]: gap for gap in result["not_checked"]}


def test_a_case_of_gigabytes_is_timed_as_given_and_its_pictures_are_sealed_beside_the_source(port):
    rows = {"vocab_start_index": 0, "vocab_end_index": 500_000}
    write_case(port.folder / "big.jsonl", input_ids=("int32", [64]), weight=("bfloat16", [500_000, 4096]), **rows)
    run = ("run", "--op", "embedding_lookup", "--cases", "big.jsonl", "--out", "out", "--json")
    result = port(*run).json
    speed, out = result["speed"], port.folder / "out"
    assert (result["gates"]["PERFORMANCE"], speed["basis"], speed["case"]) == ("passed", "modelled", "given")
    assert "[500000, 4096]" in speed["inputs"] and speed["roofline"]["bytes"] <= 2 * 64 * 8192 + 256
    assert "speed" in gaps(result) and "](REPORT.assets/timeline.svg)" in (out / "REPORT.md").read_text()
    assert load_bundle(out).sha256 == result["source_sha256"] and (out / "REPORT.assets" / "roofline.svg").is_file()

    blocked = port("resume", result["run"], "--min-roofline", "1", "--json")
    assert (blocked.status, blocked.json["gates"]["PERFORMANCE"]) == (1, "blocked")
    assert port("resume", result["run"]).status == 1, "the floor stays with the run"
    (out / "REPORT.assets" / "roofline.svg").write_text("mine")
    assert "not an untouched delivery" in port(*run).err


@pytest.fixture
def twice(port):
    shutil.copytree(Path(__file__).parents[1] / "box" / "twice", port.folder / "twice")
    (port.folder / "reference.py").write_text("def reference(x, note):\n    return 2 * x\n")

    def review(floats, *flags):
        write_case(port.folder / "reference.jsonl", x=("float32", [floats]), note="plain")
        return port("review", "twice", "--reference", "reference.py", "--no-edge-shapes", "--json", *flags)

    return review


def test_the_gate_warns_of_a_slow_kernel_only_on_a_case_that_means_something(twice):
    small, large = twice(64).json, twice(1 << 16).json
    assert not small["findings"] and small["speed"] is None and "PERFORMANCE" in gaps(small).keys() - small["gates"]
    (finding,) = large["findings"]
    assert (large["verdict"], finding["rule"], finding["severity"]) == ("passed", "PERFORMANCE", "warning")
    assert large["speed"]["share"] < 0.05 and large["speed"]["roofline"]["bytes"] == 8 << 16


def test_a_floor_with_no_estimate_is_unchecked(twice):
    ended = twice(64, "--min-roofline", "0.1", "--soc", "950pr-28")
    assert (ended.status, ended.json["gates"]["PERFORMANCE"], gaps(ended.json)["PERFORMANCE"]["required"]) == (
        3,
        "unchecked",
        True,
    )


def test_two_operators_need_the_same_shapes(port, twice):
    write_case(port.folder / "reference.jsonl", x=("float32", [64]), note="plain")
    write_case(port.folder / "other.jsonl", x=("float32", [128]), note="plain")
    ended = port("bench", "twice", "twice", "--reference", "reference.py", "--b=--cases other.jsonl")
    assert ended.status == 2 and "the same shapes and types" in ended.err


@pytest.mark.parametrize(
    ("a", "b", "faster"),
    [
        ((92.5, 111.9, 101.2), (100, 100, 100), None),
        ((104, 110, 107), (100, 106, 103), None),
        ((100.6, 100.6, 100.6), (100, 100, 100), None),
        ((104, 104.5, 104), (100, 100.4, 100), "b"),
    ],
)
def test_a_difference_within_the_noise_is_no_difference(a, b, faster):
    difference = comparing.measured(a, b, spread=0.002)
    assert difference.faster == faster and difference.conclusion.startswith("no difference") == (faster is None)


def test_a_floor_may_be_a_share_or_a_percentage():
    assert {read_share(text) for text in ("0.8", ".8", "0,8", "80%", " 80 %", "80")} == {0.8}
    for text in ("0", "-0.5", "1.5", "101", "nan", "True", ""):
        with pytest.raises(ValueError, match="takes a share"):
            read_share(text)
