"""Starts this checkout's command line as a user would."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
HEADLINE = ("run", "--op", "flash_attention_score", "--target", "a5")
SMALL = (*HEADLINE, "--cases", "small.jsonl")


@dataclass
class Ended:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@dataclass
class Port:
    folder: Path

    def start(self, *arguments, program=("-m", "orchestrator"), **variables):
        return subprocess.Popen(
            [sys.executable, *program, *arguments],
            cwd=self.folder,
            env={**os.environ, "PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "", **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            # A shell's background jobs ignore Ctrl-C, and their children would inherit that.
            preexec_fn=lambda: [signal.signal(number, signal.SIG_DFL) for number in (signal.SIGINT, signal.SIGHUP)],
        )

    def __call__(self, *arguments, **options) -> Ended:
        return finish(self.start(*arguments, **options))


def finish(process) -> Ended:
    try:
        out, err = process.communicate(timeout=1200)
    finally:
        process.kill()
    assert "Traceback" not in err, err
    return Ended(process.returncode, out, err)


def contents(folder, *, report=True):
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    return {name: content for name, content in files.items() if report or name != "REPORT.md"}
