"""The installed package runs the main job with no checkout in sight. Nothing here needs a network."""

import json
import os
import shutil
import subprocess
import sysconfig
import venv
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.templates.attention import case, write_cases

ROOT = Path(__file__).parent.parent


def run(*command, cwd, **variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "PYTHON"))}
    done = subprocess.run(command, cwd=cwd, env=inherited | variables, capture_output=True, text=True, timeout=1200)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def make_venv(folder):
    """It sees our dependencies. A folder named in a .pth file has its own .pth files ignored, and so the checkout."""
    venv.create(folder, symlinks=True)
    shared = dict.fromkeys(str(Path(find_spec(name).origin).parents[1]) for name in ("numpy", "pip", "hatchling"))
    (packages,) = folder.glob("lib/python*/site-packages")
    (packages / "dependencies.pth").write_text("\n".join(shared))
    return folder / "bin"


@pytest.mark.parametrize(("origin", "command"), [("wheel", "port"), ("git", "ascendc-port")])
def test_the_installed_copy_runs_the_job(tmp_path, toolchain, origin, command):
    source, work, scripts = tmp_path / "source", tmp_path / "work", make_venv(tmp_path / "venv")
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "out", "dist"))
    shutil.copy(ROOT / ".gitignore", source)
    pip = (scripts / "python", "-m", "pip", "--disable-pip-version-check", "--no-cache-dir")
    offline = ("--no-index", "--no-deps", "--no-build-isolation")
    if origin == "wheel":
        run(*pip, "wheel", *offline, "--wheel-dir", tmp_path, source, cwd=tmp_path)
        (requirement,) = tmp_path.glob("ascendc_port-*-py3-none-any.whl")
    else:
        git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
        for arguments in (("init",), ("add", "."), ("commit", "--no-verify", "-m", "All")):
            run(*git, *arguments, cwd=source)
        requirement = f"git+{source.as_uri()}"
    run(*pip, "install", *offline, "--ignore-installed", "--no-compile", requirement, cwd=tmp_path)
    shutil.rmtree(source)

    # Compiled objects are keyed by content. Sharing them saves building the emulator again.
    cache = tmp_path / "cache"
    (cache / "toolchains").mkdir(parents=True)
    (cache / "toolchains" / "runtime").symlink_to(toolchain.home.parent / "runtime")
    write_cases(work / "small.jsonl", case())
    printed = run(
        *(scripts / command, "run", "--op", "flash_attention_score", "--target", "a5"),
        *("--cases", "small.jsonl", "--out", "out", "--json"),
        cwd=work,
        PORT_CACHE=str(cache),
        PATH=os.pathsep.join([os.environ["PATH"], sysconfig.get_path("scripts")]),  # For CMake and Ninja.
    )
    assert (json.loads(printed)["verdict"], json.loads(printed)["evidence"]) == ("passed", "emulated")
    assert (work / "out" / "op_kernel" / "arch35" / "flash_attention_score.asc").is_file()

    (packages,) = (tmp_path / "venv").glob("lib/python*/site-packages")
    (driver,) = cache.glob("toolchains/*/bin/bisheng")
    assert str(packages) in driver.read_text() and str(ROOT) not in driver.read_text().split()
    loaded = run(scripts / "python", "-c", "import orchestrator; print(orchestrator.__file__)", cwd=work)
    assert Path(loaded.strip()).is_relative_to(packages)
    shutil.rmtree(cache)
