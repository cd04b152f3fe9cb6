"""Starts this checkout's command line as a user would."""

import atexit
import json
import os
import re
import select
import signal
import subprocess
import sys
import tempfile
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
HEADLINE = ("run", "--op", "flash_attention_score", "--target", "a5")
SMALL = (*HEADLINE, "--cases", "small.jsonl")
PROGRAM = ("-m", "orchestrator")
SECONDS = 1200


@dataclass
class Ended:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def _environment(variables):
    return {**os.environ, "PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "", **variables}


def _default_signals():
    """A shell's background jobs ignore Ctrl-C, and their children would inherit that."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def _read_at_start(environment):
    """The variables that Python and the C library read once, as they start."""
    early = re.compile(r"PYTHON.*|LC_.*|LANG|LD_.*|TZ|TMPDIR|.*_NUM_THREADS")
    return {name: value for name, value in environment.items() if early.fullmatch(name)}


class WarmStart:
    """Our end of warm_start.py."""

    environment = _environment({})
    process = None

    def run(self, words, folder, variables) -> Ended:
        if self.process is None:
            command = [sys.executable, Path(__file__).with_name("warm_start.py")]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
            self.process = subprocess.Popen(
                command, cwd=ROOT, env=self.environment, preexec_fn=_default_signals, **pipes
            )
            atexit.register(self.process.communicate)
        with tempfile.NamedTemporaryFile() as out, tempfile.NamedTemporaryFile() as err:
            asked = {"words": words, "folder": folder, "variables": variables}
            asked["streams"] = [os.devnull, out.name, err.name]
            self.process.stdin.write(json.dumps(asked, default=os.fspath).encode() + b"\n")
            child, has_ended = int(self.process.stdout.readline()), False
            try:
                has_ended = select.select([self.process.stdout], [], [], SECONDS)[0]
            finally:
                if not has_ended:
                    with suppress(ProcessLookupError):
                        os.kill(child, signal.SIGKILL)
                status = int(self.process.stdout.readline())
            assert has_ended, f"{words} did not end in {SECONDS} s"
            return _ended(status, Path(out.name).read_text("utf-8"), Path(err.name).read_text("utf-8"))


# Two take turns, so that one command and the next hash strings differently, as they do for a user.
_IDLE = deque([WarmStart(), WarmStart()])


@dataclass
class Port:
    """`start` always starts a new Python. A call does so if Python or a library might read what it is given."""

    folder: Path

    def start(self, *arguments, program=PROGRAM, **variables):
        return subprocess.Popen(
            [sys.executable, *program, *arguments],
            cwd=self.folder,
            env=_environment(variables),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            preexec_fn=_default_signals,
        )

    def __call__(self, *arguments, program=PROGRAM, **variables) -> Ended:
        environment, warm = _environment(variables), None
        is_plain = program == PROGRAM or not str(program[0]).startswith("-")
        is_plain &= all(name.startswith(("PORT_", "OPENAI_")) for name in variables)
        if is_plain and _read_at_start(environment) == _read_at_start(WarmStart.environment):
            with suppress(IndexError):
                warm = _IDLE.popleft()
        if warm is None:
            return finish(self.start(*arguments, program=program, **variables))
        try:
            return warm.run([*program, *arguments], self.folder, environment)
        finally:
            _IDLE.append(warm)


def _ended(status, out, err) -> Ended:
    assert "Traceback" not in err, err
    return Ended(status, out, err)


def finish(process) -> Ended:
    try:
        out, err = process.communicate(timeout=SECONDS)
    finally:
        process.kill()
    return _ended(process.returncode, out, err)


def contents(folder, *, report=True):
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    return {name: content for name, content in files.items() if report or not name.startswith("REPORT.")}
