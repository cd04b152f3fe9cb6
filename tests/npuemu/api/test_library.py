"""A template library that the user supplies, and what it takes from the vendor's compiler."""

from pathlib import Path

import pytest

from kb.platform import find_platform
from kernelsrc.findings import Finding, Rule, Verdict
from npuemu.clang_only import excuse_what_needs_clang
from npuemu.emulate import Emulation, emulate
from npuemu.extensions import accept_extensions
from npuemu.places import Tree
from npuemu.program import run_program
from portio.errors import InputError

pytestmark = pytest.mark.xdist_group("library")

FOLDER = Path(__file__).parent / "library"
PROGRAM = FOLDER / "program" / "sums.cpp"
LAUNCH = next(number for number, line in enumerate(PROGRAM.read_text().splitlines(), 1) if "<<<" in line)
A3 = find_platform("a3")


def build_and_run(toolchain, with_cube, folder=FOLDER / "include"):
    request = Emulation(PROGRAM, A3, {"WITH_CUBE": str(with_cube)}, arguments=("0", "1"), include_folders=(folder,))
    return emulate(request, toolchain)


@pytest.fixture(scope="module")
def mixed(toolchain):
    return build_and_run(toolchain, 1)


def run_again(toolchain, built, offset, tiles):
    command, tree = [built.folder / PROGRAM.stem, str(offset), str(tiles)], Tree(PROGRAM.parent, (toolchain.home,))
    return run_program(command, toolchain, A3, tree, cwd=built.folder, seconds=60)


def test_each_kind_of_core_runs_its_own_specialisation(mixed):
    assert (mixed.verdict.findings, mixed.run.process.output.strip()) == ((), "7 2 2")


def test_a_kernel_with_no_cube_instruction_has_one_vector_core_to_a_block(toolchain):
    done = build_and_run(toolchain, 0)
    assert (done.verdict.findings, done.run.process.output.strip()) == ((), "5 2 5")


def test_a_finding_in_the_library_names_the_users_launch(toolchain, mixed):
    first = run_again(toolchain, mixed, offset=64, tiles=1).verdict.findings[0]
    assert (first.rule, Path(first.file).name) == ("OUT_OF_BOUNDS", "sums.hpp")
    assert (first.related[-1].file, first.related[-1].line) == ("sums.cpp", LAUNCH)


def test_the_librarys_division_by_zero_does_not_block(toolchain, mixed):
    run = run_again(toolchain, mixed, offset=0, tiles=0)
    assert [each for each in run.verdict.findings if each.severity == "error"] == []
    assert run.process.output.strip() == "7 2 2"


def test_a_missing_include_folder_is_bad_input(toolchain):
    with pytest.raises(InputError, match="no such include folder"):
        build_and_run(toolchain, 1, FOLDER / "absent")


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


@pytest.mark.parametrize(("attribute", "qualifier"), [("aic", "__cube__"), ("aiv", "__vector__")])
def test_an_attribute_can_give_a_kernels_type(attribute, qualifier):
    text = f"__global__ __attribute__(({attribute})) void k();"
    assert accept_extensions(text, is_clang=True) == f"__global__ {qualifier} void k();"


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
