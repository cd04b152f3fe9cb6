"""Real bubblewrap, around small shell and Python programs."""

import signal
import socket
import sys

import pytest

from portio import sandbox
from portio.process import run_child
from portio.sandbox import Sandbox, why_unconfined


def shell(script, box, **options):
    return run_child(["/bin/sh", "-c", script], seconds=60, sandbox=box, **options)


@pytest.fixture
def without_bubblewrap(monkeypatch):
    monkeypatch.setattr(sandbox.shutil, "which", lambda name: None)
    why_unconfined.cache_clear()
    yield
    why_unconfined.cache_clear()


def test_only_the_named_folders_are_seen_and_only_some_are_writable(tmp_path):
    assert why_unconfined() is None
    for name in ("shown", "shown/work", "hidden"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").write_text(name)
    box = Sandbox(readable=(tmp_path / "shown",), writable=(tmp_path / "shown" / "work",))
    done = shell("cat ../file ../../hidden/file; echo new > file; echo new > ../file", box, cwd=tmp_path / "shown/work")
    assert done.output.startswith("shown") and "No such file" in done.output
    assert [(tmp_path / name / "file").read_text() for name in ("shown", "shown/work")] == ["shown", "new\n"]


def test_a_server_on_this_machine_is_out_of_reach():
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = [sys.executable, "-c", f"import socket; socket.create_connection({server.getsockname()}, 5)"]
        assert run_child(connect, seconds=60).status == 0
        assert run_child(connect, seconds=60, sandbox=Sandbox()).status == 1


def test_no_secret_is_inherited(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-hush")
    output = shell("env; cat /proc/*/environ", Sandbox()).output
    assert "PATH=" in output and "hush" not in output


def test_without_bubblewrap_the_reason_is_known_and_secrets_still_stay_out(monkeypatch, without_bubblewrap):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-hush")
    output = shell("env", Sandbox()).output
    assert why_unconfined() == "bubblewrap is not installed"
    assert "PATH=" in output and "hush" not in output


def test_a_signal_is_reported_as_one():
    assert shell("kill -SEGV $$", Sandbox()).status == -signal.SIGSEGV
    assert shell("exit 69", Sandbox()).status == 69


def test_a_child_that_outgrows_its_memory_is_ended():
    hoard = "import time; held = b'x' * (200 << 20); time.sleep(600)"
    done = run_child([sys.executable, "-c", hoard], seconds=500, sandbox=Sandbox(memory_bytes=100 << 20))
    assert (done.out_of_memory, done.timed_out) == (True, False)


def test_at_the_time_limit_the_program_can_still_say_where_it_is():
    done = run_child(["/bin/sh", "-c", "trap 'echo here; exit' XCPU; sleep 600 & wait"], seconds=2, sandbox=Sandbox())
    assert done.timed_out and "here" in done.output
