import os
import subprocess
from pathlib import Path

import pytest

from npuemu.compiler import find_compiler
from npuemu.libraries import PACKAGE, RUNTIME_FLAGS, WARNINGS, runtime_parts
from npuemu.on_demand import EVERY_FAMILY
from npuemu.toolchain import open_toolchain
from portio.errors import Unavailable


def warnings_of(command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stderr


def test_the_runtime_has_no_warning(each_toolchain):
    assert {"-Wall", "-Wextra"} <= set(RUNTIME_FLAGS)
    each_toolchain.add_parts(runtime_parts())
    said = [file.read_text() for file in (each_toolchain.home / WARNINGS).iterdir()]
    assert said == [""] * (1 + len(runtime_parts()))


@pytest.mark.parametrize("arch", [2201, 3510])
def test_the_kernel_headers_have_no_warning(each_toolchain, arch):
    options = [
        "-std=c++17",
        "-Wall",
        "-Wextra",
        "-fsyntax-only",
        f"-D{EVERY_FAMILY}",
        f"-D__NPU_ARCH__={arch}",
        f"-I{each_toolchain.home / 'include'}",
    ]
    assert (
        warnings_of([each_toolchain.compiler.path, *options, "-include", "kernel_operator.h", "-x", "c++", os.devnull])
        == ""
    )


def test_a_missing_compiler_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Unavailable, match=r"no C\+\+ compiler was found\. Install g\+\+ .*apt install g\+\+"):
        find_compiler.__wrapped__()


def test_a_program_that_is_no_compiler_is_refused():
    with pytest.raises(Unavailable, match=r"cannot compile C\+\+17"):
        find_compiler("true")


def test_an_unwritable_cache_says_what_to_set():
    with pytest.raises(Unavailable, match="Set PORT_CACHE"):
        open_toolchain(Path(PACKAGE / "probe.asc" / "cache"), "g++")
