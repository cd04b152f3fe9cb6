"""Confinement for code that came with a source tree: builds, kernels and references."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")
_CPU_FACTS = "/sys/devices/system/cpu"
_KEPT_VARIABLES = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "LD_LIBRARY_PATH", "OPENBLAS_NUM_THREADS")


@dataclass(frozen=True)
class Sandbox:
    """What a child may see besides the system's programs and this Python. It has no network and its own /tmp."""

    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    memory_bytes: int = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2

    def wrap(self, command: Sequence[str | Path], cwd: Path | None = None) -> list[str]:
        """`command` inside bubblewrap, or as it is where that does not work."""
        return [*(self._bubblewrap(cwd) if why_unconfined() is None else ()), *map(str, command)]

    def _bubblewrap(self, cwd: Path | None) -> list[str]:
        words = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
        words += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
        mounts = dict.fromkeys(_spellings((*_SYSTEM, _CPU_FACTS, *_python_folders(), *self.readable)), "--ro-bind-try")
        mounts |= dict.fromkeys(_spellings(self.writable), "--bind")
        # An inner folder is mounted after the one around it, and so keeps its own rights.
        for path in sorted(mounts, key=len):
            words += [mounts[path], path, path]
        return [*words, "--chdir", str(cwd or "/"), "--"]


def _spellings(paths: Iterable[str | Path]) -> list[str]:
    return [spelled for path in paths for spelled in (str(Path(path).absolute()), os.path.realpath(path))]


def _python_folders() -> list[str]:
    packages = (folder for folder in sys.path if Path(folder).name in ("site-packages", "dist-packages"))
    return [sys.prefix, sys.base_prefix, *packages]


def clean_environment() -> dict[str, str]:
    """Only what programs need in order to run, so that no key or token is passed on."""
    return {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ} | {"HOME": "/nonexistent"}


@cache
def why_unconfined() -> str | None:
    """None where bubblewrap works."""
    if shutil.which("bwrap") is None:
        return "bubblewrap is not installed"
    command = [*Sandbox()._bubblewrap(None), "true"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=30, env=clean_environment(), check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not start here: {error}"
    return f"bubblewrap does not work here: {done.stderr.strip()}" if done.returncode else None
