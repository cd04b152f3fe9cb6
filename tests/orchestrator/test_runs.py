"""Stored runs. The format 1 below is what users have on disk: never edit it to suit a later version."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.sqlite import SqliteSaver

from orchestrator.runs import find_run
from portio.errors import InputError

NAME = "20260101-120000-abcd"
TENSOR = {
    "type": "tensor",
    "dtype": "float16",
    "shape": [1, 1, 20, 64],
    "range": [-1.0, 1.0],
    "file": None,
    "sha256": None,
}
CASE = {
    "name": "stored",
    "inputs": {
        **{"query": TENSOR, "key": TENSOR, "value": TENSOR},
        **{"head_num": {"type": "attr", "value": 1}, "input_layout": {"type": "attr", "value": "BNSD"}},
    },
    "file": "/gone/cases.jsonl",
    "line": 1,
}
PLATFORM = {
    **{"title": "Ascend 950PR, 32 cube cores", "soc_version": "Ascend950PR_9599", "cube_cores": 32, "vector_cores": 64},
    **{"target": "a5", "soc": "950pr", "npu_arch": 3510},
    "memories": {
        "ub": {"size": 253952, "alignment": 32},
        "l1": {"size": 524288, "alignment": 32},
        "l0a": {"size": 65536, "alignment": 512},
        "l0b": {"size": 65536, "alignment": 512},
        "l0c": {"size": 262144, "alignment": 64},
        "bias": {"size": 4096, "alignment": 64},
        "fixpipe": {"size": 4096, "alignment": 64},
    },
}
TASK = {"op": "flash_attention_score", "platform": PLATFORM, "cases": [CASE], "reference": None, "parameters": {}}
REQUEST = {"format": 1, "task": TASK, "out": None, "replaceable": {}}
RESULT = {
    **{"schema": 1, "verdict": "blocked", "evidence": "emulated", "route": "template", "bundle": "/gone/bundle"},
    "findings": [
        {
            **{"rule": "RACE", "severity": "error", "file": "k.asc", "line": 41, "message": "too early"},
            **{"related": [{"file": "k.asc", "line": 37, "note": None}], "case": "stored", "card": "synchronisation"},
        }
    ],
    "not_checked": [{"check": "device build", "reason": "no box is configured", "required": False}],
    **{"run": NAME, "op": "flash_attention_score", "target": "a5", "soc": "950pr"},
    **{"source_sha256": "0" * 64, "cases_sha256": "1" * 64, "gates": {"PRECISION": "unchecked"}},
    "cases": [{"name": "stored", "phase": "practice", "inputs": "", "verdict": "blocked", "measures": {}, "gates": {}}],
}
PLANNED = {
    "plan": {
        "route": "template",
        "cards": ["mix-attention", "a-card-that-was-withdrawn"],
        "practice": {"phase": "practice", "cases": [CASE | {"name": "planned"}], "seed": 0},
        "verdict": {"evidence": "static", "findings": [], "not_checked": []},
    },
    **{"attempts": 0, "gave_up": False, "edited": False},
    **dict.fromkeys(("source_sha256", "box", "inspected", "ran", "practised", "final_round", "final")),
}


@pytest.fixture
def home():
    return Path(os.environ["PORT_HOME"])


def store(home, name=NAME, **files):
    folder = home / "runs" / name
    folder.mkdir(parents=True)
    for stem, content in ({"run": REQUEST} | files).items():
        (folder / f"{stem}.json").write_text(json.dumps(content))
    return folder


def test_a_finished_run_of_format_1_is_shown(port, home):
    store(home, result=RESULT)
    shown = port("show", NAME, "--json")
    assert shown.status == 1
    assert [shown.json[key] for key in ("verdict", "run", "bundle")] == ["blocked", NAME, "/gone/bundle"]
    assert "/gone/bundle/k.asc:41: error: RACE: too early (case stored)\n/gone/bundle/k.asc:37: note" in shown.err


def test_a_stopped_run_of_format_1_goes_on_from_its_checkpoint(port, home):
    values = {"record": json.dumps(PLANNED), "branch:to:write": None}
    versions = dict.fromkeys(values, f"{3:032}.0")
    checkpoint = empty_checkpoint() | {"v": 4, "channel_values": values, "channel_versions": versions}
    with closing(sqlite3.connect(store(home) / "checkpoints.sqlite")) as connection:
        config = {"configurable": {"thread_id": "run", "checkpoint_ns": ""}}
        SqliteSaver(connection).put(config, checkpoint, {"source": "loop", "step": 1, "parents": {}}, versions)
    resumed = port("resume", "2026", "--json")
    assert resumed.status == 0, resumed.err
    assert [(case["phase"], case["name"]) for case in resumed.json["cases"]] == [
        ("practice", "planned"),
        ("final", "stored"),
    ]


def test_damaged_checkpoints_are_named(port, home):
    (store(home) / "checkpoints.sqlite").write_text("not a database, though long enough to have been one" * 20)
    resumed = port("resume", "last")
    assert resumed.status == 2 and "checkpoints.sqlite: the run's checkpoints cannot be used" in resumed.err


def test_a_later_format_is_refused(home):
    store(home, run=REQUEST | {"format": 2})
    with pytest.raises(InputError, match="written by a later version"):
        find_run(home, NAME).request()


def test_finding_a_run(home):
    with pytest.raises(InputError, match="holds none"):
        find_run(home, "last")
    first, second = store(home), store(home, "20260101-130000-ef01")
    os.utime(first / "run.json", (1, 1))
    assert [find_run(home, name).folder for name in ("last", "20260101-12", str(first))] == [second, first, first]
    assert find_run(home, "last").standing().verdict == "unchecked"
    with pytest.raises(InputError, match="starts the names of several runs"):
        find_run(home, "2026")
    with pytest.raises(InputError, match=f"Did you mean '{NAME}'"):
        find_run(home, "20260101-120000-abce")
