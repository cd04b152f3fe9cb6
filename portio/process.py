"""Child processes with a time limit, which end with everything that they started."""

import os
import resource
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

KEPT_OUTPUT_BYTES = 1 << 20
_GRACE_SECONDS = 3

_running: set[int] = set()
_starting = threading.Lock()


@dataclass(frozen=True)
class Finished:
    """`status` is negative for a signal. `output` is the start and the end of both streams together."""

    status: int
    output: str
    timed_out: bool


def cpu_count() -> int:
    return len(os.sched_getaffinity(0))


def end_children(*, for_good: bool = False) -> None:
    """For Ctrl-C, which reaches only the main thread. With `for_good`, no thread can start another child."""
    _starting.acquire()
    try:
        for leader in list(_running):
            _end_session(leader)
    finally:
        if not for_good:
            _starting.release()


def run_child(
    command: Sequence[str | Path],
    *,
    seconds: float,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    echo: int | None = None,
) -> Finished:
    """Run `command`, copying its output to the descriptor `echo`. At the limit it gets SIGXCPU, then SIGKILL."""
    with _starting:
        child = subprocess.Popen(
            command,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        _running.add(child.pid)
    output = bytearray()
    reader = threading.Thread(target=_collect, args=(child, output, echo), daemon=True)
    reader.start()
    timed_out = False
    try:
        # The kernel keeps this limit even if this process is killed.
        budget = int(seconds * cpu_count()) + _GRACE_SECONDS
        with suppress(OSError, ValueError):
            resource.prlimit(child.pid, resource.RLIMIT_CPU, (budget, budget))
            resource.prlimit(child.pid, resource.RLIMIT_CORE, (0, 0))
        child.wait(seconds)
    except subprocess.TimeoutExpired:
        timed_out = True
        _signal_group(child.pid, signal.SIGXCPU)
        with suppress(subprocess.TimeoutExpired):
            child.wait(_GRACE_SECONDS)
    finally:
        _end_session(child.pid)
        _running.discard(child.pid)
        child.wait()
        reader.join(_GRACE_SECONDS)
    return Finished(child.returncode, output.decode(errors="replace"), timed_out)


def _signal_group(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


def _end_session(leader: int) -> None:
    """Ninja gives each compiler a process group of its own, so killing the child's group is not enough."""
    _signal_group(leader, signal.SIGKILL)
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getsid(int(entry.name)) == leader:
                _signal_group(os.getpgid(int(entry.name)), signal.SIGKILL)


def _collect(child: "subprocess.Popen[bytes]", output: bytearray, echo: int | None) -> None:
    assert child.stdout is not None
    with child.stdout:
        while chunk := os.read(child.stdout.fileno(), 1 << 16):
            output += chunk
            del output[KEPT_OUTPUT_BYTES // 2 : -KEPT_OUTPUT_BYTES // 2]
            with suppress(OSError):
                while echo is not None and chunk:
                    chunk = chunk[os.write(echo, chunk) :]
