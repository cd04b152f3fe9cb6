"""`port run --tune`, on a small family whose default tile is far too short."""

import json
import shutil
from pathlib import Path

import pytest

from tests.orchestrator.command import ROOT
from tests.orchestrator.model.script import variables
from tests.workers.model_server import ModelServer, call, says, text_of

KERNEL = "op_kernel/arch35/scaled_add.asc"
TUNE = ("run", "--op", "scaled_add", "--families", "family", "--no-edge-shapes", "--tune", "--json")


def lay_out(folder, tiles="[64, 2048, 4096]"):
    """With tiles of 4,096, it subtracts."""
    family = shutil.copytree(ROOT / "examples/families/scaled_add", folder / "family")
    table, kernel = family / "family.toml", family / "bundle" / f"{KERNEL}.j2"
    table.write_text(table.read_text().replace("default = 4096", f"default = 64\nchoices = {tiles}"))
    kernel.write_text(kernel.read_text().replace("Add(outTile", '{{ "Sub" if tile == 4096 else "Add" }}(outTile'))
    tensors = [{"name": name, "type": "tensor", "dtype": "float32", "shape": [1 << 19]} for name in "xy"]
    (family / "cases.jsonl").write_text(json.dumps({"name": "long", "inputs": tensors}))


@pytest.mark.xdist_group("tuning")
def test_the_fastest_that_passes_is_delivered_and_the_search_is_kept(port, tmp_path):
    lay_out(port.folder)
    (port.folder / "family/bundle/own.txt").write_text(str(tmp_path))  # No earlier search is for this source.
    result = port(*TUNE, "--out", "out").json
    tuned = result["tuned"]
    assert result["verdict"] == "passed" and tuned["settings"] == {"tile": "2048"}
    assert (tuned["candidates"], tuned["cached"], tuned["chosen_by"]) == (3, False, "modelled")
    assert tuned["cases"][0]["after_us"] < tuned["cases"][0]["before_us"] / 2
    assert "TILE = 2048" in (port.folder / "out" / KERNEL).read_text()
    assert "| Tuning | kept tile=2048" in (port.folder / "out/REPORT.md").read_text()
    timed = port("bench", "out", "--families", "family", "--json").json
    assert timed["a"]["outputs_checked"] == "yes"
    assert timed["a_us"] == pytest.approx(tuned["cases"][0]["after_us"], abs=0.01)
    assert port("resume", result["run"], "--json").json["source_sha256"] == result["source_sha256"]
    again = port(*TUNE).json
    assert again["tuned"]["cached"] and again["source_sha256"] == result["source_sha256"]


@pytest.mark.xdist_group("tuning")
def test_a_faster_version_that_is_wrong_is_not_kept(port):
    lay_out(port.folder, "[64, 4096]")
    result = port(*TUNE).json
    assert (result["verdict"], result["tuned"]["settings"], result["tuned"]["rejected"]) == ("passed", {}, 1)
    assert "1 faster did not pass the gates" in (Path(result["bundle"]) / "REPORT.md").read_text()


@pytest.mark.xdist_group("tuning")
def test_a_model_is_shown_the_stalls_and_only_its_faster_edit_is_kept(port):
    def edit(old, new):
        return says(call("edit_file", path=KERNEL, old=old, new=new), call("build_and_time", note=""))

    lay_out(port.folder, "[64]")
    with ModelServer(
        edit("TILE = 64", "TILE = 2048"), edit("TILE = 2048", "TILE = 128"), says(call("finish", summary=""))
    ) as server:
        result = port(*TUNE, "--model", "m", "--out", "out", **variables(server)).json
    assert f"{KERNEL}:" in text_of(server.requests[0]) and "of the roofline" in text_of(server.requests[0])
    assert "is not kept" in text_of(server.requests[2])
    assert result["verdict"] == "passed" and result["tuned"]["edited_by_a_model"]
    assert "TILE = 2048" in (port.folder / "out" / KERNEL).read_text()


@pytest.mark.xdist_group("tuning")
def test_a_faster_version_that_fails_only_a_final_case_gives_way_to_the_untuned_one(port):
    lay_out(port.folder, "[64, 1024]")
    kernel = port.folder / "family/bundle" / f"{KERNEL}.j2"
    dropping_tails = 'xTile, {{ "length - length % 8" if tile == 1024 else "length" }});'
    kernel.write_text(kernel.read_text().replace("xTile, length);", dropping_tails))
    result = port(*(word for word in TUNE if word != "--no-edge-shapes"), "--out", "out").json
    assert (result["verdict"], result["tuned"]["settings"], result["tuned"]["rejected"]) == ("passed", {}, 1)
    assert "TILE = 64" in (port.folder / "out" / KERNEL).read_text()
