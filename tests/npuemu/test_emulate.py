"""`port emulate` on files and projects as users have them, and how a failed build is judged."""

import os
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from kb.platform import find_platform
from npuemu.emulate import Emulation, emulate
from portio.errors import KILLED, InputError
from portio.process import family

PROBE = (Path(__file__).parents[2] / "npuemu" / "probe.asc").read_text()
ADD = "    Add(local, local, local, COUNT);\n"
ADD_LINE = PROBE[: PROBE.index(ADD)].count("\n") + 1
RACY = PROBE.replace("    WaitFlag<HardEvent::MTE2_V>(0);", "    // 等待已删除 k<<<1>>>()")

PROJECT = """cmake_minimum_required(VERSION 3.16)
find_package(ASC REQUIRED)
project(sample LANGUAGES ASC CXX)
add_library(kernels {kind} twice.asc)
target_compile_options(kernels PRIVATE $<$<COMPILE_LANGUAGE:ASC>:--npu-arch=${{CMAKE_ASC_ARCHITECTURES}}>)
add_executable(demo main.cpp)
target_compile_definitions(demo PRIVATE EXTRA=${{EXTRA}})
target_link_libraries(demo PRIVATE kernels tiling_api platform)
add_executable(other main.cpp)
"""
MAIN = """#include <cstdlib>
#include <fstream>
int run();
int main(int, char** argv) {
    int given = 0;
    std::ifstream("in.txt") >> given;
    std::ofstream("out.txt") << given + EXTRA + std::atoi(argv[1]);
    return run();
}
"""


def run(toolchain, path, target="a5", **options):
    return emulate(Emulation(path, find_platform(target), **options), toolchain).verdict


def saved(tmp_path, text, name="k.asc", encoding="utf-8"):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_bytes(text.encode(encoding))
    return tmp_path / name


def project(folder, kind):
    saved(folder, PROJECT.format(kind=kind), "CMakeLists.txt")
    saved(folder, PROBE.replace("int main()", "int run()"), "twice.asc")
    saved(folder, MAIN, "main.cpp")
    saved(folder, "import numpy\nopen('in.txt', 'w').write('100')\n", "scripts/make.py")
    return folder


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("k.asc", RACY, "utf-8"),
        ("k.asc", RACY.replace("\n", "\r\n"), "utf-8-sig"),
        ("K.ASC", RACY, "gbk"),
        ("算子 $(date) 'a'/核 1.asc", RACY, "utf-8"),
    ],
    ids=["plain", "bom-crlf", "gbk-upper-case", "odd-path"],
)
def test_a_file_gives_the_same_finding_however_it_is_saved(toolchain, tmp_path, name, text, encoding):
    first = run(toolchain, saved(tmp_path, text, name, encoding)).findings[0]
    assert (first.rule, first.file, first.line) == ("RACE", Path(name).name, ADD_LINE)


@pytest.mark.parametrize("kind", ["STATIC", "SHARED"])
def test_a_project_runs_between_its_scripts_and_its_folder_is_left_alone(toolchain, tmp_path, kind):
    folder = project(tmp_path / "我的 project", kind)
    before = sorted(folder.rglob("*"))
    options = {
        "defines": {"EXTRA": "20"},
        "program": "demo",
        "arguments": ("3",),
        "before": "python3 ../scripts/make.py",
    }
    verdict = run(toolchain, folder, check="test $(cat out.txt) = 123", **options)
    assert (verdict.outcome, verdict.evidence, verdict.findings, verdict.not_checked) == ("passed", "emulated", (), ())
    failed = run(toolchain, folder, check="echo 4 values differ; exit 3", **options)
    assert [finding.message for finding in failed.findings] == [
        "the --check command exited with status 3: 4 values differ"
    ]
    assert sorted(folder.rglob("*")) == before


def test_a_project_with_several_programs_needs_one_named(toolchain, tmp_path):
    with pytest.raises(InputError, match="--program: demo, other"):
        run(toolchain, project(tmp_path, "STATIC"))
    with pytest.raises(InputError, match="Did you mean 'demo'"):
        run(toolchain, tmp_path, program="dem")


def test_builds_are_cached_by_content_and_not_by_time(toolchain, tmp_path):
    source = saved(tmp_path, PROBE)
    assert run(toolchain, source).outcome == "passed"
    objects = {path: path.stat().st_ino for path in (toolchain.home / "objects").glob("*.o")}
    source.touch()
    assert run(toolchain, source).outcome == "passed"
    assert all(path.stat().st_ino == inode for path, inode in objects.items())
    shutil.copystat(sys.executable, saved(tmp_path, PROBE.replace("Add(", "Mul(")))
    assert [finding.message for finding in run(toolchain, source).findings] == ["the program exited with status 1"]


@pytest.mark.parametrize(
    ("line", "target", "rule", "words"),
    [
        ("Ad(local, local, local, COUNT);", "a5", "BUILD", "Ad"),
        ("Add(local, local, local, COUNT)", "a5", "BUILD", ";"),
        ("PipeBarrier<PIPE_S>();", "a5", "BUILD", "scalar pipe"),
        ('#include "mine.h"', "a5", "BUILD", "mine.h"),
        ("AscendC::AllocMutexID();", "a3", "UNSUPPORTED_ON_TARGET", "exists on a5"),
        ("AscendC::Reg::MaskReg mask;", "a3", "UNSUPPORTED_ON_TARGET", "Reg API exists on a5"),
    ],
)
def test_a_build_error_is_the_users_fault_at_their_line(each_toolchain, tmp_path, line, target, rule, words):
    first = run(each_toolchain, saved(tmp_path, PROBE.replace(ADD, line + "\n")), target).findings[0]
    assert (first.rule, first.file, first.line, words in first.message) == (rule, "k.asc", ADD_LINE, True), first


@pytest.mark.parametrize(
    ("line", "missing"),
    [
        ("AscendC::GetCubeObjConfig(local);", "GetCubeObjConfig"),
        ("GetCubeObjConfig(local);", "GetCubeObjConfig"),
        ('#include "lib/hccl/hccl.h"', "lib/hccl/hccl.h"),
        ("struct Holder { void keep(aclrtNotify notify); };", "aclrtNotify"),
        ("aclrtLaunchCallback(nullptr);", "aclrtLaunchCallback"),
    ],
)
def test_a_vendor_call_that_is_not_modelled_is_unchecked_by_name(each_toolchain, tmp_path, line, missing):
    verdict = run(each_toolchain, saved(tmp_path, PROBE.replace(ADD, line + "\n")))
    assert (verdict.outcome, [gap.check for gap in verdict.not_checked]) == ("unchecked", [missing])
    assert f"k.asc:{ADD_LINE}:" in verdict.not_checked[0].reason


def test_a_path_that_cmake_cannot_spell_is_no_fault_of_the_kernel(toolchain, tmp_path):
    project(tmp_path / "$(x)", "STATIC")
    verdict = run(toolchain, tmp_path / "$(x)")
    assert (verdict.outcome, "Rename" in verdict.not_checked[0].reason) == ("unchecked", True)


@pytest.mark.parametrize(("word", "outcome"), [("fresh", "passed"), ("stale", "blocked")])
def test_a_check_can_read_what_this_run_printed(toolchain, tmp_path, word, outcome):
    saved(tmp_path, "stale\n", "run.log")
    source = saved(tmp_path, PROBE + 'static const int said = std::puts("fresh");\n')
    assert run(toolchain, source, check=f"grep {word} run.log").outcome == outcome
    assert (tmp_path / "run.log").read_text() == "stale\n"


def test_the_users_environment_cannot_turn_the_checks_off(toolchain, tmp_path, monkeypatch):
    monkeypatch.setenv("NPUEMU_CHECKS", "0")
    assert run(toolchain, saved(tmp_path, RACY)).findings[0].rule == "RACE"


def test_a_program_that_launches_nothing_has_not_passed(toolchain, tmp_path):
    assert run(toolchain, saved(tmp_path, "int main() { return 0; }\n")).outcome == "unchecked"


def test_a_failed_before_command_is_no_fault_of_the_kernel(toolchain, tmp_path):
    verdict = run(toolchain, saved(tmp_path, PROBE), before="exit 5")
    assert (verdict.outcome, verdict.not_checked[0].reason) == (
        "unchecked",
        "the --before command exited with status 5",
    )


@pytest.mark.parametrize(
    ("name", "words"), [("absent.asc", "no such file"), ("notes.txt", "neither"), (".", "0 .asc files")]
)
def test_a_path_that_is_no_program_is_refused(toolchain, tmp_path, name, words):
    saved(tmp_path, "", "notes.txt")
    with pytest.raises(InputError, match=words):
        run(toolchain, tmp_path / name)


@pytest.mark.parametrize("victim", [0, 1, -1], ids=["the driver", "the compiler", "its last process"])
def test_a_build_that_is_killed_is_no_fault_of_the_source(toolchain, tmp_path, victim):
    os.mkfifo(pipe := tmp_path / "pipe")
    source, others = saved(tmp_path, f'#include "{pipe}"\n{PROBE}', "tree/k.asc"), set(family(os.getpid()))
    with ThreadPoolExecutor() as pool:
        verdict = pool.submit(run, toolchain, source)
        with pipe.open("w"):  # This returns once the compiler is reading it.
            os.kill([each for each in family(os.getpid()) if each not in others][victim], signal.SIGKILL)
        ended = verdict.result()
    assert (ended.outcome, ended.findings) == ("unchecked", ()) and KILLED in ended.not_checked[0].reason
