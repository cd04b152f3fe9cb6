"""Killed, interrupted and edited runs."""

import os
import signal
import time
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

from kb.platform import find_platform
from kernelsrc.bundle import write_bundle
from orchestrator.delivery import claim_folder
from orchestrator.graph import NODES
from templates.flash_attention import FlashAttention
from tests.orchestrator.command import SMALL, contents, finish
from tests.templates.attention import CUBE, HOST, PARTS, VECTOR, case, line_of, replace_once, write_cases

KILLED = (str(Path(__file__).with_name("killed.py")),)
STAGES = [*(node for node in NODES if node not in ("tune", "on_box")), "report"]


@pytest.fixture
def rendered(tmp_path):
    family = FlashAttention().render(find_platform("a5"), {})
    return write_bundle(tmp_path / "rendered", family.manifest, family.files)


def stages(ended):
    return [line for line in ended.err.splitlines() if line in STAGES]


def assert_delivered(port, ended, rendered):
    out = port.folder / "out"
    assert (ended.status, ended.json["source_sha256"]) == (0, rendered.sha256), ended.err
    assert [(each["phase"], each["verdict"]) for each in ended.json["cases"]][-1] == ("final", "passed")
    assert contents(out, report=False) == contents(rendered.root)
    assert "REPORT.md" in claim_folder(out, port.folder / "home"), "the report's seal must hold"


def test_kill_9_at_each_node_and_in_delivery_then_resume_ends_with_the_same_bundle(port, rendered):
    """One run is killed at every moment in turn. Each start must take up the stage that was cut short."""
    moments = [*STAGES, f"/out/{CUBE}", "/out/REPORT.md", "/result.json"]
    moments.insert(moments.index("write") + 1, f"/draft/{CUBE}")
    arguments, cut_short = (*SMALL, "--out", "out"), "plan"
    for moment in moments:
        killed = port(moment, *arguments, program=KILLED)
        assert (killed.status, stages(killed)[0]) == (-signal.SIGKILL, cut_short), moment
        arguments, cut_short = ("resume", "last"), stages(killed)[-1]
    report = (port.folder / "out" / "REPORT.md").read_bytes()
    assert_delivered(port, port(*arguments, "--json"), rendered)
    assert (port.folder / "out" / "REPORT.md").read_bytes() == report


def test_kill_9_while_an_earlier_delivery_is_replaced(port, rendered):
    assert port(*SMALL, "--out", "out", "--set", "ring_depth=2").status == 0
    assert port(f"/out/{CUBE}", *SMALL, "--out", "out", program=KILLED).status == -signal.SIGKILL
    assert not (port.folder / "out" / "REPORT.md").exists(), "no report may vouch for half a bundle"
    shown = port("show")
    assert shown.status == 3 and "port resume" in shown.out
    assert_delivered(port, port("resume", "last", "--json"), rendered)


def processes():
    """The name, parent and session of each live process."""
    table = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, ValueError):
            name, _, rest = stat.read_text(errors="replace").partition("(")[2].rpartition(")")
            state, parent, _, session = rest.split()[:4]
            if state != "Z":
                table[int(stat.parent.name)] = (name, int(parent), int(session))
    return table


def sessions_once_running(process, program):
    """Wait until `process` has started this program, and return its children's sessions."""
    while process.poll() is None:
        table = processes()
        sessions = {session for pid, (_, parent, session) in table.items() if parent == process.pid and session == pid}
        if any(session in sessions and name == program for name, _, session in table.values()):
            return sessions
        time.sleep(0.02)
    pytest.fail(f"{program} never ran: {finish(process).err}")


def assert_ended(sessions):
    for _ in range(3000):
        if not (left := [row for row in processes().values() if row[2] in sessions]):
            return
        time.sleep(0.02)
    pytest.fail(f"still running: {left}")


def stored_bundle():
    (bundle,) = Path(os.environ["PORT_HOME"]).glob("runs/*/bundle")
    return bundle


def edit(file, old, new):
    path = stored_bundle() / file
    path.write_text(replace_once(path.read_text(), old, new))
    return path.read_text()


def test_ctrl_c_leaves_no_process_and_the_run_goes_on(port, rendered):
    assert port("static_gates", *SMALL, "--out", "out", program=KILLED).status == -signal.SIGKILL
    spin = f"for (volatile bool never_cached_{uuid.uuid4().hex} = true;;) std::fflush(nullptr);\n"
    edit(HOST, "#include <cmath>\n", "#include <cmath>\n#include <cstdio>\n")
    edit(HOST, "    fa::Launch(", spin + "    fa::Launch(")
    for number, program in ((signal.SIGINT, "ninja"), (signal.SIGINT, "port_runner"), (signal.SIGHUP, "port_runner")):
        process = port.start("resume", "last")
        try:
            sessions = sessions_once_running(process, program)
            if number == signal.SIGHUP:
                assert "is still going in another process" in port("resume", "last").err
        finally:
            process.send_signal(number)
        ended = finish(process)
        assert ended.status == 130 and f"Go on with `port resume {stored_bundle().parent.name}`" in ended.err
        assert_ended(sessions)
    edit(HOST, "#include <cstdio>\n", "")
    edit(HOST, spin, "")
    assert_delivered(port, port("resume", "last", "--json"), rendered)


def test_a_build_that_was_killed_is_made_again(port):
    assert port("static_gates", *SMALL, program=KILLED).status == -signal.SIGKILL
    edit(HOST, "namespace {", f"namespace {{ constexpr int NEVER_CACHED_{uuid.uuid4().hex} = 0;")
    process = port.start("resume", "last")
    sessions = sessions_once_running(process, "ninja")
    process.kill()
    assert finish(process).status == -signal.SIGKILL
    resumed = port("resume", "last")
    assert (resumed.status, stages(resumed)[0]) == (0, "run"), resumed.out
    assert_ended(sessions)


def test_an_edited_bundle_is_judged_again_and_never_delivered_while_blocked(port, rendered):
    write_cases(port.folder / "small.jsonl", case(keys=700))
    assert_delivered(port, port(*SMALL, "--out", "out", "--json"), rendered)
    delivered = contents(port.folder / "out")

    wait = "        CrossCoreWaitFlag<CUBE_AND_VECTORS, PIPE_MTE1>(FLAG_PROBS + ringSlot);\n"
    edit(CUBE, wait, "\n\n\n")
    blocked = port("resume", "last", "--json")
    assert (blocked.status, blocked.json["verdict"], blocked.json["bundle"]) == (1, "blocked", str(stored_bundle()))
    race = next(finding for finding in blocked.json["findings"] if finding["rule"] == "RACE")
    assert {(race["file"], race["line"]), (race["related"][0]["file"], race["related"][0]["line"])} == {
        (PARTS, line_of(delivered[PARTS].decode(), "AscendC::LoadData(")),
        (VECTOR, line_of(delivered[VECTOR].decode(), "DataCopy(probs[")),
    }
    assert blocked.json["gates"]["memory and synchronisation"] == "blocked"
    assert "passed" not in blocked.json["gates"].values(), "no gate has seen the final cases"
    assert f"{race['file']}:{race['line']}: error: RACE" in blocked.err
    assert "then edited by hand" in (stored_bundle() / "REPORT.md").read_text()
    assert contents(port.folder / "out") == delivered
    assert port("show").status == 1

    edit(CUBE, "\n\n\n", "        // Repaired.\n" + wait)
    assert port("resume", "last").status == 0
    assert "// Repaired." in (port.folder / "out" / CUBE).read_text()


def test_files_that_appear_in_out_during_a_run_are_kept_and_so_is_the_result(port):
    assert port("finalize", *SMALL, "--out", "out", program=KILLED).status == -signal.SIGKILL
    (port.folder / "out").mkdir()
    (port.folder / "out" / "README.md").write_text("mine")
    refused = port("resume", "last")
    assert refused.status == 2 and f"The bundle passed, and is in {stored_bundle()}" in refused.err
    assert contents(port.folder / "out") == {"README.md": b"mine"}
    shown = port("show", "--json")
    assert (shown.status, shown.json["bundle"]) == (0, str(stored_bundle()))
