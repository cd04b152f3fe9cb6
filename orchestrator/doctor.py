"""`port doctor`: whether this machine can do the work, and what to install if it cannot."""

import platform
import tempfile
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from pydantic import BaseModel

from kb.platform import find_platform
from npuemu.compiler import find_compiler, find_program
from npuemu.emulate import Emulation, emulate
from npuemu.libraries import PACKAGE
from npuemu.toolchain import open_toolchain
from orchestrator.progress import Progress
from orchestrator.settings import Settings
from portio.errors import Unavailable
from portio.sandbox import why_unconfined


class Check(BaseModel, frozen=True):
    name: str
    ok: bool
    detail: str


def _writable(folder: Path) -> str:
    nearest = next(each for each in (folder, *folder.parents) if each.exists())
    Path(tempfile.mkdtemp(dir=nearest)).rmdir()
    return str(folder)


def examine(settings: Settings, progress: Progress) -> list[Check]:
    chip = find_platform(settings.target, settings.soc)

    def run_probe() -> str:
        toolchain = open_toolchain(settings.cache, settings.cxx, progress.tell)
        verdict = emulate(Emulation(PACKAGE / "probe.asc", chip), toolchain, tell=progress.tell).verdict
        if verdict.outcome != "passed":
            causes = [*(finding.message for finding in verdict.findings), *(gap.reason for gap in verdict.not_checked)]
            raise Unavailable("emulator", causes[0])
        return "a small kernel built, ran and gave the right result"

    memories = ", ".join(f"{name.upper()} {memory.size // 1024} KiB" for name, memory in chip.memories.items())
    probes: dict[str, Callable[[], object]] = {
        "port": lambda: f"{version('ascendc-port')} on Python {platform.python_version()}, {platform.machine()}",
        "target": lambda: f"{chip.title}; {memories}",
        "compiler": lambda: f"{(found := find_compiler(settings.cxx))} at {found.path}",
        "cmake": lambda: find_program("cmake"),
        "ninja": lambda: find_program("ninja"),
        "addr2line": lambda: find_program("addr2line"),
        "sandbox": lambda: (
            f"none, so reviewed code runs unconfined: {why}" if (why := why_unconfined()) else "bubblewrap"
        ),
        "runs": lambda: _writable(settings.home),
        "cache": lambda: _writable(settings.cache),
        "emulator": run_probe,
    }
    checks = []
    for name, probe in probes.items():
        try:
            checks.append(Check(name=name, ok=True, detail=str(probe())))
        except Unavailable as error:
            checks.append(Check(name=name, ok=False, detail=error.reason))
        except OSError as error:
            checks.append(Check(name=name, ok=False, detail=f"{error.filename}: {error.strerror}"))
    return checks
