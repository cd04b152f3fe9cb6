"""`port run` on A3 source, as a user runs it."""

import shutil
import subprocess

import pytest

from tests.orchestrator.command import ROOT, contents
from tests.orchestrator.model.script import variables
from tests.workers.model_server import ModelServer, says, text_of

FORMS = ROOT / "tests/workers/migrate/forms.asc"
KERNEL = "op_kernel/linear_sigmoid.cpp"
ORIGINAL, REFERENCE = "the original on A3", "the fp64 reference"


def lay_out(port, name, *edits):
    """An example in a repository of its own."""
    folder = port.folder / "repository" / "ops" / name
    shutil.copytree(ROOT / "examples/a3" / name, folder)
    for file, old, new in edits:
        assert old in (folder / file).read_text()
        (folder / file).write_text((folder / file).read_text().replace(old, new))
    subprocess.run(["git", "init", "-q"], cwd=folder.parents[1], check=True)
    return folder


def errors(result):
    return [finding for finding in result["findings"] if finding["severity"] == "error"]


def line_of(folder, finding):
    return (folder / finding["file"]).read_text().split("\n")[finding["line"] - 1]


def test_a_registered_mix_operator_comes_back_as_a_patch_that_merges(port):
    folder = lay_out(port, "linear_sigmoid")
    before = contents(folder)
    assert port("review", folder, "--static").status == 1
    result = port("run", "--source", folder, "--target", "a5", "--no-edge-shapes", "--out", "out", "--json").json
    migration = result["migration"]
    assert (result["verdict"], result["evidence"], result["route"]) == ("passed", "emulated", "migrate")
    assert migration["compared_with"] == [ORIGINAL, REFERENCE] and "the same bytes" in migration["on_a3"]
    assert contents(folder) == before and not migration["applied"]
    assert "| L0A layout |" in (port.folder / "out/REPORT.md").read_text()

    subprocess.run(["git", "apply", port.folder / "out/a5.patch"], cwd=migration["applies_in"], check=True)
    delivered = contents(port.folder / "out")
    assert contents(folder) == {
        name: delivered[name]
        for name in delivered.keys() - {"a5.patch", "ported.json"}
        if not name.startswith("REPORT.")
    }
    assert [each["state"] for each in port("survey", "repository", "--json").json["survey"]] == ["ready"]
    assert [each["state"] for each in port("survey", "out", "--json").json["survey"]] == ["ready"]


def test_with_no_reference_the_original_is_the_oracle(port):
    folder = lay_out(port, "linear_sigmoid")
    (folder / "tests/reference.py").unlink()
    ended = port("run", "--source", folder, "--json")
    assert ended.status == 3 and "Give --cases" in ended.err

    result = port("run", "--source", folder, "--cases", folder / "tests/cases.jsonl", "--json").json
    assert (result["verdict"], result["migration"]["compared_with"]) == ("passed", [ORIGINAL])
    assert {case["measures"]["against the original"] for case in result["cases"]} == {"the same bytes"}
    assert "precision against fp64" in [gap["check"] for gap in result["not_checked"]]

    # No rewrite can tell this loop's tile, so the port builds, runs, and is wrong.
    shutil.rmtree(port.folder / "repository")
    folder = lay_out(
        port, "linear_sigmoid", (KERNEL, "uint32_t i = 0; i < TILE_ROWS / SIDE; ++i", "int i = 1; i >= 0; --i")
    )
    (folder / "tests/reference.py").unlink()
    result = port("run", "--source", folder, "--cases", folder / "tests/cases.jsonl", "--apply", "--json").json
    assert [each["message"][:38] for each in errors(result)] == ["y differs from the original's on A3. A"] * 2
    (left,) = (each for each in result["findings"] if "left alone, since its loop" in each["message"])
    assert "NZ to ZZ" in line_of(port.folder / result["bundle"], left) and not (folder / "op_kernel/a5_port").exists()


def test_each_form_gives_the_bytes_that_it_gave_on_a3_and_a_flushed_one_does_not(port):
    result = port("run", "--source", FORMS, "--set", "renames=on", "--json").json
    assert (result["verdict"], result["migration"]["compared_with"]) == ("passed", [ORIGINAL])
    assert len({change["rewrite"] for change in result["migration"]["changes"]}) == 13

    result = port("run", "--source", FORMS, "--set", "subnormals=off", "--json").json
    assert [each["message"] for each in errors(result)] == ["The results are not the original's byte for byte"]


def test_a_program_is_applied_only_to_the_files_that_were_judged(port, monkeypatch):
    from typer.testing import CliRunner

    from orchestrator.cli import app
    from orchestrator.migration import migrating

    folder = lay_out(port, "tile_matmul")
    source, judge = folder / "tile_matmul.asc", migrating._judge

    def judge_and_edit(*arguments):
        source.write_text(source.read_text() + "// Edited meanwhile.\n")
        return judge(*arguments)

    monkeypatch.setattr(migrating, "_judge", judge_and_edit)
    refusal = CliRunner().invoke(app, ["run", "--source", str(folder), "--apply"]).exception
    assert "has changed since it was ported, so nothing was applied" in str(refusal) and refusal.file == source
    assert not (folder / "a5_port").exists()

    result = port("resume", "last", "--apply", "--json").json
    assert result["migration"]["applied"] and result["migration"]["compared_with"] == [
        ORIGINAL,
        "the program's own check",
    ]
    assert "A5Port::LoadTileA" in source.read_text() and "Edited meanwhile" in source.read_text()
    assert "0 of 1536 results are wrong" in port("emulate", result["bundle"]).out


def test_a_fault_of_the_original_is_called_that_and_is_not_given_to_a_model(port):
    lost = ("tile_matmul.asc", "    WaitFlag<HardEvent::M_FIX>(EVENT_ID0);\n", "")
    folder = lay_out(port, "tile_matmul", lost, ("tile_matmul.asc", "    SetFlag<HardEvent::M_FIX>(EVENT_ID0);\n", ""))
    result = port("run", "--source", folder, "--out", "out", "--json").json
    (race,) = errors(result)
    assert race["rule"] == "RACE" and race["message"].startswith("The original has this fault too, on A3: ")
    assert "Fixpipe(" in line_of(port.folder / result["bundle"], race) and not (port.folder / "out").exists()


REDESIGN = (KERNEL, "    Order<HardEvent::MTE2_MTE1>();\n    LoadData(w2", "    DataCopy(w, w1, n);\n    LoadData(w2")


def test_what_needs_a_redesign_has_its_line_and_goes_to_the_agents(port):
    folder = lay_out(port, "linear_sigmoid", REDESIGN)
    result = port("run", "--source", folder, "--json").json
    (fault,) = errors(result)
    assert "no path from L1 to global memory" in fault["message"] and fault["card"] == "l1-to-gm"
    assert "DataCopy(w, w1, n)" in line_of(port.folder / result["bundle"], fault)

    with ModelServer(says()) as server:
        result = port(
            "run", "--source", folder, "--model", "m", "--max-requests", "1", "--json", **variables(server)
        ).json
    assert result["route"] == "model" and "A5Port::LoadTileA" in text_of(server.requests[0])


def test_a_survey_sorts_a_repository_and_its_batch_ports_it(port):
    lay_out(port, "linear_sigmoid", REDESIGN)
    operators = lay_out(port, "tile_matmul").parent
    for name, text in {"plain": "", "torn": "if ("}.items():
        (operators / name).mkdir()
        (operators / name / "op.asc").write_text(f"__global__ __aicore__ void kernel() {{ {text} }}\n")
    found = {
        each["name"]: each for each in port("survey", "repository", "--batch", "all.yaml", "--json").json["survey"]
    }
    states = {"linear_sigmoid": "redesign", "plain": "ready", "tile_matmul": "mechanical", "torn": "not readable"}
    assert {name: each["state"] for name, each in found.items()} == states
    assert found["linear_sigmoid"]["reasons"][0].startswith(f"ops/linear_sigmoid/{KERNEL}:23: A5 has no path")
    assert port("survey", "repository", "--batch", "all.yaml").status == 2

    jobs = port("batch", "all.yaml", "--json").json["jobs"]
    assert {job["name"]: job["verdict"] for job in jobs} == {"plain": "unchecked", "tile_matmul": "passed"}
    assert b"A5Port::LoadTileA" in (port.folder / "a5/tile_matmul/a5.patch").read_bytes()
    shutil.copytree(port.folder / "a5", port.folder / "repository/delivered")
    ended = port("run", "--source", "repository", "--json")
    assert ended.status == 3 and len(ended.json["survey"]) == 4 and "port batch" in ended.err


@pytest.mark.parametrize("owner", ["this->", "config."])
def test_a_template_in_place_of_the_source_says_what_it_lacks(tmp_path, owner):
    from kb.platform import find_platform
    from opspec.task import Task
    from orchestrator.migration.replacement import replacement

    shutil.copytree(ROOT / "examples/a3/linear_sigmoid", tmp_path / "op")
    host = tmp_path / "op/op_host/linear_sigmoid.cpp"
    host.write_text(host.read_text().replace('Input("x")', 'Input("query")').replace('Input("w")', 'Input("sinks")'))
    host.write_text(host.read_text().replace("this->Input", f"{owner}Input").replace("this->Output", f"{owner}Output"))
    reason = replacement(Task(op="flash_attention_score", platform=find_platform("a5"), source=tmp_path / "op")).reason
    assert "no port of it. It lacks these parts of the source's contract: sinks, y." in reason


def test_flags_of_a_migration_are_refused_elsewhere(port):
    assert "--apply is for a port of your own A3 kernels" in port("run", "--op", "matmul", "--apply").err
    assert "Did you mean 'subnormals'" in port("run", "--source", FORMS, "--set", "subnormal=off").err
    assert port("run", "--source", FORMS, "--target", "a3").status == 2
