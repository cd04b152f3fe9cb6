"""A template library that the user supplies, and what it takes from the vendor's compiler."""

from pathlib import Path

import pytest

from kb.platform import find_platform
from kernelsrc.findings import Finding, Rule, Verdict
from npuemu.clang_only import excuse_what_needs_clang
from npuemu.emulate import Emulation, emulate
from npuemu.extensions import accept_extensions
from portio.errors import InputError

pytestmark = pytest.mark.xdist_group("library")

FOLDER = Path(__file__).parent / "library"
PROGRAM = FOLDER / "program" / "sums.cpp"
LAUNCH = next(number for number, line in enumerate(PROGRAM.read_text().splitlines(), 1) if "<<<" in line)


def run(toolchain, offset=0, tiles=1, with_cube=1, folder=FOLDER / "include"):
    defines, arguments = {"WITH_CUBE": str(with_cube)}, (str(offset), str(tiles))
    request = Emulation(PROGRAM, find_platform("a3"), defines, arguments=arguments, include_folders=(folder,))
    return emulate(request, toolchain)


@pytest.mark.parametrize(("with_cube", "rows"), [(1, "7 2 2"), (0, "5 2 5")], ids=["mixed", "vector-only"])
def test_each_core_runs_its_specialisation_and_the_instructions_decide_the_type(toolchain, with_cube, rows):
    done = run(toolchain, with_cube=with_cube)
    assert (done.verdict.findings, done.run.process.output.strip()) == ((), rows)


def test_a_finding_in_the_library_names_the_users_launch(toolchain):
    first = run(toolchain, offset=64).verdict.findings[0]
    assert (first.rule, Path(first.file).name) == ("OUT_OF_BOUNDS", "sums.hpp")
    assert (first.related[-1].file, first.related[-1].line) == ("sums.cpp", LAUNCH)


def test_the_librarys_division_by_zero_does_not_block(toolchain):
    done = run(toolchain, tiles=0)
    assert [each for each in done.verdict.findings if each.severity == "error"] == []
    assert done.run.process.output.strip() == "7 2 2"


def test_a_missing_include_folder_is_bad_input(toolchain):
    with pytest.raises(InputError, match="no such include folder"):
        run(toolchain, folder=FOLDER / "absent")


@pytest.mark.parametrize(
    "text",
    [
        "int x = sizes[host] + sizes[aicore];",
        "auto [host, aicore] = sides();",
        "struct S { int* address_; int f() { return *this->address_; } };",
        "namespace n { template <int N> void f(); template <> void f<1>() {} }",
        "struct S { S() = default; S(int) {} ~S() = default; };",
    ],
)
def test_what_only_resembles_an_extension_is_left_alone(text):
    assert accept_extensions(text, is_clang=False) == text


def test_an_argument_that_is_deduced_does_not_take_the_primarys_default():
    text = "struct S { template <class T = float> void f(T x); template <> void f<int>(int x) {} };"
    assert "template <class __npuemu_f_0 = int> requires" in accept_extensions(text, is_clang=False)


@pytest.mark.parametrize(
    ("file", "message", "output", "is_excused"),
    [
        ("/lib/a.hpp", "expected primary-expression before '>' token", "", True),
        ("k.asc", "designator order for field 'S::a' does not match declaration order", "", True),
        ("k.asc", "expected primary-expression before '>' token", "", False),
        ("/lib/a.hpp", "static assertion failed: the tile exceeds L1", "", False),
        ("/lib/a.hpp", "expected expression", "1 error generated.", False),
    ],
)
def test_what_only_gcc_may_reject_is_unchecked(file, message, output, is_excused):
    blocked = Verdict(findings=(Finding(rule=Rule.BUILD, file=file, line=3, message=message),))
    verdict = excuse_what_needs_clang(blocked, output)
    assert (bool(verdict.findings), ["Install clang" in gap.reason for gap in verdict.not_checked]) == (
        (False, [True]) if is_excused else (True, [])
    )
