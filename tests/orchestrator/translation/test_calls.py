"""`port run` on CUDA with no `main`, as a user runs it."""

import json
from pathlib import Path

from tests.orchestrator.command import ROOT

EXAMPLE, HERE = ROOT / "examples/cuda/add_rms_norm", Path(__file__).parent
LAUNCHERS = HERE / "launchers.cu"
ORACLE, REFERENCE = "the CUDA original, on the CPU", "the fp64 reference"


def tensor(name, *shape, **more):
    return {"name": name, "dtype": "float32", "shape": shape, **more}


def run(port, kernel, *cases, reference=None, flags=()):
    (port.folder / "cases.jsonl").write_text("".join(json.dumps({"inputs": case}) + "\n" for case in cases))
    (port.folder / "ref.py").write_text(f"import numpy as np\n\ndef reference{reference}\n")
    given = [*["--cases", "cases.jsonl"] * bool(cases), *["--reference", "ref.py"] * bool(reference)]
    return port("run", "--source", LAUNCHERS, "--kernel", kernel, *given, *flags, "--json").json


def notes(result):
    return " ".join(result["translation"]["notes"])


def gaps(result):
    return {gap["check"]: gap["reason"] for gap in result["not_checked"]}


def test_the_example_becomes_a_bundle_that_a_review_takes(port):
    result = port("run", "--source", EXAMPLE / "add_rms_norm.cu", "--no-edge-shapes", "--out", "out", "--json").json
    assert (result["verdict"], result["translation"]["compared_with"]) == ("passed", [ORACLE, REFERENCE])
    assert "`rows = prod(x.shape[:-1])`, `cols = x.shape[-1]`" in notes(result)
    assert (
        "void add_rms_norm(const bfloat16_t* x," in (port.folder / "out/op_kernel/arch35/add_rms_norm.asc").read_text()
    )
    assert (
        "out = torch.empty(x.shape, dtype=torch.bfloat16"
        in (port.folder / "out/python/add_rms_norm_npu.py").read_text()
    )
    assert port("review", "out", "--reference", EXAMPLE / "reference.py", "--no-edge-shapes").status == 0


def test_sizes_are_told_apart_though_the_case_is_square(port):
    case = [tensor("a", 16, 16), tensor("b", 16, 16)]
    result = run(port, "product", case, reference="(a, b): return a @ b", flags=["--no-edge-shapes"])
    assert result["verdict"] == "passed"
    assert "`k = b.shape[-1]`, `m = prod(a.shape[:-1])`, `n = a.shape[-1]`" in notes(result)
    assert [(each["rule"], each["severity"]) for each in result["findings"]] == [("PERFORMANCE", "warning")]
    assert result["gates"]["ARCHITECTURAL_HACK"] == "unchecked"


def test_atomics_an_output_that_is_added_to_and_shapes_that_the_original_fails(port):
    (port.folder / "launchers.cu").write_text(LAUNCHERS.read_text())
    (port.folder / "port.toml").write_text('[review.shapes]\nat_most = { "x[0]" = 600 }\n')
    (port.folder / "cases.jsonl").write_text(json.dumps({"inputs": [tensor("x", 512, range=[0, 1])]}))
    (port.folder / "reference.py").write_text("def reference(x):\n    return x.sum()\n")
    result = port("run", "--source", "launchers.cu", "--kernel", "total_kernel", "--json").json
    assert result["verdict"] == "passed" and "clears `output`" in notes(result)
    assert "one-element" in gaps(result)["added shapes"]
    assert any(case["phase"] == "added" for case in result["cases"])
    assert ("NONDETERMINISM", "warning") in {(each["rule"], each["severity"]) for each in result["findings"]}


def test_with_no_cases_inputs_are_made_up_and_a_fault_has_the_originals_line(port):
    result = run(port, "shift")
    assert (result["verdict"], result["translation"]["compared_with"]) == ("passed", [ORACLE])
    assert "made up" in notes(result) and "host memory" in notes(result)
    result = run(port, "shift", [tensor("values", 64), {"name": "steps", "value": -1}])
    fault = next(each for each in result["findings"] if each["severity"] == "error")
    assert (result["verdict"], fault["rule"], fault["file"]) == ("blocked", "OUT_OF_BOUNDS", "launchers.cu")
    assert "One too far" in LAUNCHERS.read_text().split("\n")[fault["line"] - 1]
    assert fault["message"].startswith("The original has this fault too")


def test_a_bare_kernel_is_built_and_left_unchecked(port):
    result = run(port, "lonely_kernel")
    assert result["verdict"] == "unchecked" and "Add a host function" in gaps(result)["run"]
    assert "translation" not in gaps(result)


def test_a_torch_extension_is_compared_with_its_original_in_each_dtype(port):
    source, cases = HERE / "extension/rows.cu", HERE / "extension/rows.jsonl"
    result = port("run", "--source", source, "--cases", cases, "--out", "out", "--json").json
    assert (result["verdict"], result["translation"]["compared_with"]) == ("passed", [ORACLE])
    assert [case["measures"]["against the original"] for case in result["cases"]] == ["the same bytes"] * 3
    (dropped,) = result["findings"]
    assert (dropped["file"], dropped["severity"]) == ("rows.cu", "warning") and "float64" in dropped["message"]
    assert "TORCH_LIBRARY_IMPL(rows, PrivateUse1, m)" in (port.folder / "out/op_kernel/arch35/binding.cpp").read_text()
