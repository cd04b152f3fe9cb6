import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

from portio.atomic import locked
from portio.process import KEPT_OUTPUT_BYTES, end_children, run_child

# Leaves a process in a group of its own, as Ninja does. That one holds a lock for as long as it lives.
LEAVE_ONE = """
import fcntl, subprocess, sys, time
lock = open(sys.argv[1], "a")
fcntl.flock(lock, fcntl.LOCK_EX)
linger = f"import time; time.sleep(120); open({sys.argv[1]!r}, 'a').write('lived on')"
subprocess.Popen([sys.executable, "-c", linger], process_group=0, pass_fds=[lock.fileno()])
print("started", flush=True)
time.sleep(float(sys.argv[2]))
"""


def assert_ended(lock):
    with locked(lock):
        assert lock.read_text() == ""


def test_status_and_both_streams(tmp_path):
    done = run_child(
        ["/bin/sh", "-c", "cat; echo $WORD; pwd >&2; exit 7"], seconds=600, cwd=tmp_path, env={"WORD": "hi"}
    )
    assert (done.status, done.output, done.timed_out) == (7, f"hi\n{tmp_path}\n", False)


def test_a_flood_keeps_its_start_and_end_and_is_echoed_whole(tmp_path):
    with (tmp_path / "echo").open("wb") as echo:
        done = run_child([sys.executable, "-c", "print('<' + 'x' * 5_000_000 + '>')"], seconds=600, echo=echo.fileno())
    assert (len(done.output), done.output[:2], done.output[-3:]) == (KEPT_OUTPUT_BYTES, "<x", "x>\n")
    assert (tmp_path / "echo").stat().st_size == 5_000_003


def test_the_time_limit():
    done = run_child(["sleep", "600"], seconds=0.1)
    assert (done.status, done.timed_out) == (-signal.SIGXCPU, True)


def test_what_a_child_leaves_behind_is_ended(tmp_path):
    assert run_child([sys.executable, "-c", LEAVE_ONE, tmp_path / "lock", "0"], seconds=600).output == "started\n"
    assert_ended(tmp_path / "lock")


def test_another_thread_can_end_every_child(tmp_path):
    reading, writing = os.pipe()
    with ThreadPoolExecutor(1) as pool, os.fdopen(reading) as lines, os.fdopen(writing, "w"):
        command = [sys.executable, "-c", LEAVE_ONE, tmp_path / "lock", "600"]
        running = pool.submit(run_child, command, seconds=600, echo=writing)
        assert lines.readline() == "started\n"
        end_children()
        assert running.result().status == -signal.SIGKILL
    assert_ended(tmp_path / "lock")
