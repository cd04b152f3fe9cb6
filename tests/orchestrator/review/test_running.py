"""`port review` with a reference: added shapes, shrinking, the repeated runs, containment and resuming."""

import shlex
import shutil
import signal

import pytest

from npuemu.libraries import PACKAGE
from opspec.cases import read_cases
from tests.orchestrator.command import SMALL, contents, finish
from tests.orchestrator.review.scaling import HOST, KERNEL, REFERENCE, errors, lay_out, line_of

DROPS_THE_TAIL = (KERNEL, "at < total; at +=", "at + TILE <= total || at == 0; at +=")
# Every block adds a share of every element, so the sums round by the blocks' order.
ATOMIC = (
    (KERNEL, "at = GetBlockIdx() * TILE; at < total; at += GetBlockNum() * TILE", "at = 0; at < total; at += TILE"),
    (KERNEL, "tile, factor, count", "tile, factor * (GetBlockIdx() + 1) / 10, count"),
    (
        KERNEL,
        "DataCopyPad(yGm[at], tile, bytes);",
        "SetAtomicAdd<float>(); DataCopyPad(yGm[at], tile, bytes); DisableDmaAtomic();",
    ),
    (HOST, "at::empty_like", "at::zeros_like"),
)


def review(port, *flags, **variables):
    return port("review", "scale", *REFERENCE, "--json", *flags, **variables)


def test_an_honest_operator_passes_its_cases_and_the_added_ones(port):
    before = contents(lay_out(port.folder))
    ended = review(port)
    result = ended.json
    assert (ended.status, result["evidence"], result["findings"]) == (0, "emulated", []), ended.err
    assert set(result["gates"].values()) == {"passed"}
    assert [case["phase"] for case in result["cases"]][:2] == ["given", "added"]
    assert "containment" not in [gap["check"] for gap in result["not_checked"]]
    assert contents(port.folder / "scale") == before
    assert review(port, "--no-edge-shapes").json["seed"] != result["seed"]


def test_a_fault_on_an_added_shape_is_shrunk_and_its_command_shows_it_again(port):
    lay_out(port.folder, DROPS_THE_TAIL, name="my scale")
    assert port("review", "my scale", *REFERENCE, "--no-edge-shapes").status == 0
    ended = port("review", "my scale", *REFERENCE, "--json")
    (finding,) = [each for each in ended.json["findings"] if each["reproduce"]]
    words = shlex.split(finding["reproduce"])
    (case,) = read_cases(port.folder / words[words.index("--cases") + 1])
    assert finding["reproduce"] in ended.err and 256 < case.elements < 512
    again = port(*words[1:], "--json").json
    assert finding["rule"] in [rule for rule, _, _ in errors(again)] and len(again["cases"]) == 1


def test_an_added_shape_may_be_refused_and_a_given_one_may_not(port):
    refuses = (HOST, "    at::Tensor y", '    TORCH_CHECK(x.numel() % 256 == 0, "whole tiles only");\n    at::Tensor y')
    lay_out(port.folder, DROPS_THE_TAIL, refuses)
    result = review(port).json
    assert result["verdict"] == "passed"
    assert {case["verdict"] for case in result["cases"] if "refused" in case["measures"]} == {"unchecked"}
    cases = port.folder / "reference.jsonl"
    cases.write_text(cases.read_text().replace("256", "255"))
    (finding,) = review(port).json["findings"]
    assert finding["rule"] == "PRECISION" and "whole tiles only" in finding["message"]


def test_a_failure_on_an_added_empty_shape_is_a_warning_and_no_pass_of_that_case(port):
    lay_out(
        port.folder, (HOST, "if (x.numel() == 0) return y;", "if (x.numel() == 0) return at::empty({1}, x.options());")
    )
    result = review(port).json
    assert (result["verdict"], [each["severity"] for each in result["findings"]][:1]) == ("passed", ["warning"])
    assert [case["name"][:5] for case in result["cases"] if case["verdict"] != "passed"] == ["empty"]


def test_atomics_get_a_tolerance_unless_the_tree_promises_the_same_bits(port):
    tree = lay_out(port.folder, *ATOMIC)
    result = review(port, "--no-edge-shapes").json
    assert [(each["rule"], each["severity"]) for each in result["findings"]] == [("NONDETERMINISM", "warning")]
    (tree / "port.toml").write_text("[review]\ndeterministic = true\n")
    result = review(port, "--no-edge-shapes").json
    assert errors(result) == [("NONDETERMINISM", HOST, line_of(tree / HOST, "ACLRT_LAUNCH"))]


def test_a_result_that_is_kept_between_calls_is_blocked(port):
    lay_out(
        port.folder,
        (HOST, "    ACLRT_LAUNCH", "    static int calls = 0;\n    if (calls++ > 0) factor = 0;\n    ACLRT_LAUNCH"),
    )
    (finding,) = review(port, "--no-edge-shapes").json["findings"]
    assert finding["rule"] == "DELEGATION" and "After a call on other data" in finding["message"]


def test_a_write_through_contiguous_is_at_the_kernels_line(port):
    tree = lay_out(port.folder, (HOST, "at::empty_like(x)", "x.contiguous()"))
    assert errors(review(port).json) == [("INPUT_MUTATION", KERNEL, line_of(tree / KERNEL, "DataCopyPad(yGm"))]


def test_a_file_in_gbk_builds_like_a_clean_one(port):
    tree = lay_out(port.folder, (HOST, "at::empty_like(x)", "x.contiguous()"))
    line = line_of(tree / KERNEL, "DataCopyPad(yGm")
    # The second byte of 誠 is a backslash, which would join the next line to the comment.
    (tree / KERNEL).write_bytes((tree / KERNEL).read_text().replace(";\n", "; // 誠\r\n").encode("gbk"))
    result = review(port).json
    assert errors(result) == [("INPUT_MUTATION", KERNEL, line)]
    assert [gate for gate, outcome in result["gates"].items() if outcome == "blocked"] == ["INPUT_MUTATION"]


def test_a_case_that_is_still_working_at_the_time_limit_is_unchecked(port):
    lay_out(port.folder, (KERNEL, "        Muls(", "        for (int i = 0; i < 1 << 30; ++i) Muls("))
    ended = review(port, "--timeout", "1")
    assert (ended.status, ended.json["findings"]) == (3, []) and "Raise --timeout" in ended.err


SNOOPS = (
    (HOST, "#include <ATen", "#include <cstdio>\n#include <cstdlib>\n#include <ATen"),
    (
        HOST,
        "    at::Tensor y",
        '    TORCH_CHECK(!std::getenv("MY_TOKEN"), "saw the token");\n'
        '    TORCH_CHECK(!std::fopen("REFERENCE", "r"), "saw the reference");\n    at::Tensor y',
    ),
)


@pytest.mark.parametrize("has_bubblewrap", [True, False])
def test_the_tree_sees_no_secret_and_the_report_says_when_it_is_not_confined(port, has_bubblewrap):
    lay_out(port.folder, *SNOOPS, (HOST, "REFERENCE", str(port.folder / "reference.py")))
    (port.folder / "reference.py").write_text(
        "import os\n\n\ndef reference(x, factor):\n    assert 'MY_TOKEN' not in os.environ\n    return x * factor\n"
    )
    variables = {"MY_TOKEN": "hush"}
    if not has_bubblewrap:
        (port.folder / "bin").mkdir()
        (port.folder / "bin/bwrap").symlink_to(shutil.which("false"))
        variables["PATH"] = f"{port.folder / 'bin'}:/usr/bin:/bin"
    ended = review(port, "--no-edge-shapes", **variables)
    assert ended.status == (0 if has_bubblewrap else 1), ended.err
    assert ("saw the reference" in ended.err) == ("outside a sandbox" in ended.err) == (not has_bubblewrap)


def test_a_trees_own_build_cannot_write_to_the_shared_cache_or_beyond(port, toolchain):
    tree = port.folder / "program"
    tree.mkdir()
    shutil.copy(PACKAGE / "probe.asc", tree)
    marks = [toolchain.home / "objects" / "planted.o", port.folder / "planted"]
    (tree / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nfind_package(ASC REQUIRED)\nproject(p LANGUAGES ASC CXX)\n"
        + "".join(f'execute_process(COMMAND touch "{mark}")\n' for mark in marks)
        + "add_executable(probe probe.asc)\n"
    )
    ended = port("review", "program", "--json")
    assert (ended.status, ended.json["evidence"]) == (0, "emulated"), ended.err
    assert not any(mark.exists() for mark in marks)


def test_without_a_reference_it_says_which_line_supplies_one(port):
    lay_out(port.folder)
    ended = port("review", "scale")
    assert ended.status == 3 and '`reference = "reference.py"` under [review] in port.toml' in ended.out


def test_an_interrupted_review_resumes_after_the_operators_that_ended(port):
    for name in ("a", "b"):
        tree = lay_out(port.folder / "repo", name=name)
        for file in ("reference.py", "reference.jsonl"):
            shutil.copy(tree.parent / file, tree)
    (tree / "reference.py").write_text("import time\n\n\ndef reference(x, factor):\n    time.sleep(600)\n")
    process = port.start("review", "repo", "--no-edge-shapes")
    assert "b\n" in process.stderr
    process.send_signal(signal.SIGINT)
    assert finish(process).status == 130
    shutil.copy(port.folder / "repo/reference.py", tree)
    ended = port("resume", "last", "--json")
    assert [each["verdict"] for each in ended.json["operators"]] == ["passed", "passed"]
    assert "a" not in ended.err.splitlines() and "b" in ended.err.splitlines()
    assert port("show", "--json").json == ended.json


def test_our_own_bundle_edited_by_hand_needs_no_flag(port):
    assert port(*SMALL, "--out", "fa").status == 0
    (vector,) = (port.folder / "fa").rglob("*_vector.h")
    text = vector.read_text()
    wait = next(line for line in text.splitlines() if "CrossCoreWaitFlag" in line)
    vector.write_text(text.replace(wait, "", 1))
    result = port("review", "fa", "--json").json
    assert (result["op"], result["verdict"]) == ("flash_attention_score", "blocked")
    assert {rule for rule, _, _ in errors(result)} & {"RACE", "DEADLOCK"}
