"""`port run`, from the command line to the delivered folder."""

import os
import re
import shutil
from pathlib import Path

import pytest

from kernelsrc.bundle import load_bundle
from tests.orchestrator.command import HEADLINE, ROOT, SMALL, contents
from tests.templates.attention import case, write_cases

TILING = "op_kernel/arch35/flash_attention_score_tiling.h"


def test_the_headline_command(port):
    ended = port(*HEADLINE, "--json")
    result = ended.json
    assert ended.status == 0, ended.err
    assert [result[key] for key in ("schema", "verdict", "evidence", "route", "findings")] == [
        *(1, "passed", "emulated", "template", [])
    ]
    assert result["gates"] == dict.fromkeys(
        (
            *("PRECISION", "ARCHITECTURAL_HACK", "DELEGATION", "ARCH35_WRAP_CHEAT", "NONDETERMINISM", "INPUT_MUTATION"),
            *("UNSUPPORTED_ON_TARGET", "BUILD", "memory and synchronisation", "PERFORMANCE"),
        ),
        "passed",
    )
    assert {"device build", "device run", "torch_npu binding"} <= {gap["check"] for gap in result["not_checked"]}
    assert result["speed"]["basis"] == "modelled" and 0.6 < result["speed"]["share"] < 1
    bundle = load_bundle(Path(result["bundle"]))
    assert bundle.root.is_relative_to(os.environ["PORT_HOME"]) and bundle.sha256 == result["source_sha256"]

    names = {
        phase: {each["name"] for each in result["cases"] if each["phase"] == phase} for phase in ("practice", "final")
    }
    assert names["practice"].isdisjoint(names["final"])
    for phase in names.values():
        assert len(phase) >= 24
        assert any(name.startswith("tail") for name in phase) and any(name.startswith("one-query") for name in phase)
    report = (bundle.root / "REPORT.md").read_text("utf-8")
    for each in result["cases"]:
        assert re.search(rf"^\| {each['name']} \| passed \| (bar [12]: |exact)", report, re.MULTILINE)
    assert "Evidence: **emulated**" in report and "| device build | no box is configured |" in report
    assert bundle.sha256 in report and str(port.folder.parent) not in report
    assert port("show", result["run"], "--json").json == result


def test_the_example_with_awkward_paths(port):
    folder = port.folder / "我的 cases $(touch ran) `x`"
    shutil.copytree(ROOT / "examples" / "attention", folder)
    out = folder / "输出 $(touch ran)"
    ended = port(
        *HEADLINE,
        *("--cases", str(folder / "cases.jsonl"), "--reference", str(folder / "reference.py"), "--out", str(out)),
        PORT_HOME=str(folder / "运行 $HOME"),
    )
    assert ended.status == 0, ended.err
    assert ended.out.startswith("passed: flash_attention_score on a5, evidence emulated\n")
    assert "final cases      4 of 4 passed" in ended.out
    assert "fp64, from reference.py;" in (out / "REPORT.md").read_text("utf-8")
    assert not list(port.folder.rglob("ran"))


def test_a_wrong_reference_blocks_and_nothing_is_delivered(port):
    (port.folder / "small.py").write_text("def reference(query, **others):\n    return query * 2\n")
    ended = port(*HEADLINE, "--reference", "small.py", "--out", "out", "--json")
    (finding,) = ended.json["findings"]
    assert (ended.status, finding["rule"], finding["case"]) == (1, "PRECISION", "small")
    assert "your reference differs from the contract" in finding["message"]
    assert not (port.folder / "out").exists()


def test_sparse_mode_without_a_mask_is_ignored_with_a_warning_at_its_line(port):
    cases = write_cases(port.folder / "small.jsonl", case(), case("unmasked", mode=3, masked=False))
    ended = port(*SMALL, "--soc", "950pr-28", "--json")
    (finding,) = ended.json["findings"]
    assert (ended.status, ended.json["soc"]) == (0, "950pr-28")
    assert (finding["severity"], finding["file"], finding["line"]) == ("warning", str(cases), 2)
    assert finding["message"].startswith("sparse_mode 3 is ignored")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--op", "flash_atention"), "unknown operator 'flash_atention'. Did you mean 'flash_attention_score'?"),
        (("--target", "a55"), "unknown target 'a55'. Did you mean 'a5'?"),
        (("--soc", "950p"), "Did you mean '950pr'?"),
        (("--cases", "absent.jsonl"), "absent.jsonl: cannot be read: No such file or directory"),
        (("--out", "small.jsonl/out"), "small.jsonl is not a folder"),
        (("--out", "/proc/self/out"), "/proc/self/out: --out cannot be written"),  # Not even by root.
        (("--set", "keytile=64"), "unknown parameter 'keytile'. Did you mean 'key_tile'?"),
        (("--set", "key_tile"), "--set takes KEY=VALUE, and was given 'key_tile'"),
        (("--set", "key_tile=256"), "needs 131,072 bytes of L0A, which holds 65,536"),
        (("--jobs", "0"), "--jobs is 0"),
        (("--bogus",), "No such option"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, tuple) else "",
)
def test_a_mistake_exits_2_with_its_cause_before_any_work(port, arguments, cause):
    ended = port(*SMALL, *arguments, "--json")
    assert ended.status == 2
    assert cause in ended.err and cause in ended.json["error"]["message"]
    assert not Path(os.environ["PORT_HOME"]).exists()


@pytest.mark.parametrize(
    ("second", "cause"), [('{"inputs": [}', "JSON"), (case(size=257), "head size 257")], ids=["json", "case"]
)
def test_a_malformed_cases_file_exits_2_with_its_line(port, second, cause):
    cases = write_cases(port.folder / "small.jsonl", case("first"), *([second] if isinstance(second, dict) else []))
    cases.write_text(cases.read_text() + (second if isinstance(second, str) else ""))
    ended = port(*SMALL, "--json")
    assert (ended.status, Path(ended.json["error"]["file"]).name, ended.json["error"]["line"]) == (2, "small.jsonl", 2)
    assert "small.jsonl:2: " in ended.err and cause in ended.err


def test_out_with_someones_files_is_untouched(port):
    out = port.folder / "out"
    out.mkdir()
    (out / "CMakeLists.txt").write_text("mine")
    ended = port(*SMALL, "--out", "out")
    assert ended.status == 2 and "not an untouched delivery (CMakeLists.txt)" in ended.err
    assert (contents(out), len(list(out.iterdir()))) == ({"CMakeLists.txt": b"mine"}, 1)


def test_an_earlier_delivery_is_replaced_until_someone_edits_it(port):
    tiling = port.folder / "out" / TILING
    assert port(*SMALL, "--out", "out", "--set", "ring_depth=2").status == 0
    assert "RING_DEPTH = 2;" in tiling.read_text()
    assert "--set ring_depth=2" in (port.folder / "out" / "REPORT.md").read_text("utf-8")
    assert port(*SMALL, "--out", "out").status == 0
    assert "RING_DEPTH = 4;" in tiling.read_text()
    tiling.write_text(tiling.read_text() + "// Mine.\n")
    before = contents(port.folder / "out")
    assert port(*SMALL, "--out", "out").status == 2
    assert contents(port.folder / "out") == before


def test_without_an_operator_it_says_what_to_name(port):
    bare = port("run", "--target", "a5")
    asked, _, known = bare.err.partition(" Known: ")
    assert (bare.status, asked) == (2, "error: name the operator with --op.")
    assert {"flash_attention_score", "matmul"} <= set(known.removesuffix(".\n").split(", "))
    alone = port("run", "--reference", str(ROOT / "examples" / "attention" / "reference.py"), "--json")
    (gap,) = alone.json["not_checked"]
    assert (alone.status, alone.json["verdict"], gap["check"]) == (3, "unchecked", "route")
    assert "add --op" in gap["reason"]


def test_a_target_with_no_route_is_unchecked(port):
    ended = port(*SMALL, "--target", "a3", "--json")
    assert (ended.status, ended.json["bundle"], ended.json["not_checked"][0]["check"]) == (3, None, "route")


def test_a_missing_compiler_says_what_to_install_and_the_run_goes_on_later(port):
    ended = port(*SMALL, PATH=str(port.folder), PORT_CXX="")
    assert ended.status == 3 and "no C++ compiler was found" in ended.out and "apt install g++" in ended.out
    doctor = port("doctor", "--json", PATH=str(port.folder), PORT_CXX="")
    assert doctor.status == 3
    assert {"compiler", "emulator"} <= {check["name"] for check in doctor.json["checks"] if not check["ok"]}
    assert port("resume", re.search(r"port resume (\S+)`", ended.out)[1]).status == 0


def test_doctor_and_ops(port):
    doctor = port("doctor")
    assert doctor.status == 0 and "a small kernel built, ran and gave the right result" in doctor.out
    (listed,) = port("ops", "npu_fusion_attention", "--json").json["ops"]
    assert (listed["name"], listed["targets"]) == ("flash_attention_score", ["a5"])
    assert {each["name"]: each["default"] for each in listed["parameters"]}["key_tile"] == 128


def test_help_loads_nothing_heavy(port):
    ended = port("--help", program=("-X", "importtime", "-m", "orchestrator"))
    loaded = {line.rpartition("|")[2].strip() for line in ended.err.splitlines()}
    assert ended.status == 0 and "typer" in loaded
    assert loaded.isdisjoint({"numpy", "pydantic", "langgraph", "jinja2", "rich"})
