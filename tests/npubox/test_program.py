"""Trees with their own `main`: judged by their own check, and run on a case's data."""

from pathlib import Path

import numpy as np
import pytest

from gates.delegation.run import judge_run
from kb.platform import find_platform
from kernelsrc.discovery import find_operators, make_bundle
from kernelsrc.tree import SourceTree
from npubox.emulator import EmulatorBox
from npubox.harness.program import run_own_check
from npubox.harness.program_scripts import check_command, data_command
from opspec.call import Call, TensorSpec
from portio.errors import InputError

A5 = find_platform("a5")
AXPY = (Path(__file__).parent / "program" / "axpy.asc").read_text()
MAIN = "int main() { return is_right(64) ? 0 : 1; }"
LAUNCH = "axpy<<<1, nullptr, nullptr>>>(zDevice, xDevice, yDevice, 2.0f, count);"
WRONG = {"left, alpha, count": "left, alpha + 1, count"}
PRINTS = {MAIN: 'int main() { std::printf(is_right(64) ? "0 failed\\n" : "1 failed\\n"); }'}
PRINTS_PASS = {MAIN: 'int main() { std::puts(is_right(64) ? "test pass!" : "test failed!"); }'}
FILES = {
    "// INPUTS": 'if (FILE* file = std::fopen("input/x.bin", "rb")) std::fread(x.data(), 4, count, file);',
    "// RESULTS": 'if (FILE* file = std::fopen("output/z.bin", "wb")) std::fwrite(z.data(), 4, count, file);',
    MAIN: "int main() { is_right(COUNT); }",
}
PROJECT = {
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.16)
set(COUNT 32 CACHE STRING "")
find_package(ASC REQUIRED)
project(sample LANGUAGES ASC CXX)
add_executable(demo axpy.asc)
target_compile_definitions(demo PRIVATE COUNT=${COUNT})
""",
    "README.md": "    python3 ../scripts/gen_data.py $COUNT  # first\n",
    "scripts/gen_data.py": """import os, sys, numpy as np
os.mkdir("input"), os.mkdir("output")
x = np.random.randint(9, size=int(sys.argv[1]))
x.astype("f4").tofile("input/x.bin")
(2 * x + 1000 - np.arange(x.size)).astype("f4").tofile("output/golden.bin")
""",
    "scripts/verify_result.py": "import filecmp, sys\nsys.exit(not filecmp.cmp(*sys.argv[1:], shallow=False))\n",
}


def edited(*edits):
    text = AXPY
    for old, new in (pair for each in edits for pair in each.items()):
        assert text.count(old) == 1
        text = text.replace(old, new)
    return text


def bundle_of(folder, files, defines=None):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    tree = SourceTree(folder)
    return make_bundle(tree, find_operators(tree)[0], A5, defines or {})


@pytest.fixture
def box(cache, toolchain):
    return EmulatorBox(A5, cache, str(toolchain.compiler.path))


@pytest.fixture
def own_check(box, tmp_path_factory):
    def check(files, defines=None, **options):
        bundle = bundle_of(tmp_path_factory.mktemp("我的 tree"), files, defines)
        return run_own_check(bundle, box.workshop(bundle, tmp_path_factory.mktemp("work")), 60, **options)

    return check


def said(verdict):
    return " ".join([*(each.message for each in verdict.findings), *(gap.reason for gap in verdict.not_checked)])


@pytest.mark.parametrize(
    ("edits", "outcome", "words"),
    [
        ((), "passed", ""),
        ((WRONG,), "blocked", "exited with status 1"),
        ((PRINTS,), "passed", ""),
        ((PRINTS_PASS, WRONG), "blocked", "test failed!"),
        (({MAIN: "int main() { is_right(64); }"},), "unchecked", "nothing judges"),
        (({"// INPUTS": 'if (!std::fopen("x.bin", "rb")) return false;'},), "unchecked", "did not find x.bin"),
    ],
    ids=["right", "wrong", "prints-a-count", "prints-a-failure", "no-comparison", "no-data"],
)
def test_a_program_is_judged_by_a_check_that_can_fail(own_check, edits, outcome, words):
    verdict = own_check({"axpy.asc": edited(*edits)})
    assert (verdict.outcome, words in said(verdict), bool(said(verdict))) == (outcome, True, bool(words)), verdict


def test_the_vendors_scripts_run_with_no_flag(own_check):
    assert own_check(PROJECT | {"axpy.asc": edited(FILES)}, {"COUNT": "48"}).outcome == "passed"
    assert said(own_check(PROJECT | {"axpy.asc": edited(FILES, WRONG)})) == "verify_result.py exited with status 1"


def test_a_variable_that_a_project_insists_on_comes_from_its_readme_or_is_asked_for(own_check):
    insists = 'if(NOT COUNT)\nmessage(FATAL_ERROR "set COUNT")\nendif()'
    project = PROJECT["CMakeLists.txt"].replace('set(COUNT 32 CACHE STRING "")', insists)
    files = PROJECT | {"axpy.asc": edited(FILES), "CMakeLists.txt": project}
    verdict = own_check(files)
    assert (verdict.outcome, "set COUNT. `defines`" in said(verdict)) == ("unchecked", True)
    verdict = own_check(files | {"README.md": "    COUNT=16\n" + PROJECT["README.md"]})
    assert (verdict.outcome, "only with COUNT=16" in said(verdict)) == ("passed", True)


def test_data_that_was_never_made_is_no_fault_until_the_user_makes_it(own_check):
    files = {"axpy.asc": edited(FILES), "make.py": PROJECT["scripts/gen_data.py"]}
    verdict = own_check(files, {"COUNT": "32"})
    assert (verdict.outcome, "input/x.bin" in said(verdict), "--before" in said(verdict)) == ("unchecked", True, True)
    made = {"before": "python3 make.py 32", "defines": {"COUNT": "32"}}
    assert own_check(files, check="cmp output/z.bin output/golden.bin", **made).outcome == "passed"
    assert own_check(files, check="cmp output/z.bin input/x.bin", **made).outcome == "blocked"
    assert own_check(files, check="true", **made).outcome == "unchecked"


def test_each_program_of_a_tree_is_run(own_check):
    files = {"axpy.asc": AXPY, "fast.asc": edited(WRONG)}
    assert said(own_check(files)) == "fast: the program exited with status 1"
    assert own_check(files, program="axpy").outcome == "passed"
    with pytest.raises(InputError, match="Did you mean 'fast'"):
        own_check(files, program="fas")


def test_a_guide_gives_a_script_its_arguments_and_never_a_command(tmp_path):
    for name in ("gen_data.py", "verify_result.py"):
        (tmp_path / name).touch()
    (tmp_path / "run.sh").write_text(
        "python3 gen_data.py $UNKNOWN\npython3 gen_data.py -n=${N} dav-2201; touch x\npython verify_result.py a `id`\n"
    )
    variables = {"N": "2 3", "NPU_ARCH": "dav-3510"}
    assert data_command(tmp_path, variables) == ["python3", "../gen_data.py", "-n=2 3", "dav-3510"]
    assert check_command(tmp_path, tmp_path, variables) == ["python3", "../verify_result.py", "a"]


@pytest.fixture
def run_case(box, tmp_path_factory):
    def run(source, count=64, names=("x", "y", "out"), alpha=2.0):
        x, y = np.random.default_rng(1).integers(-99, 99, (2, count)).astype(np.float32)
        arguments = {names[0]: x, names[1]: y, "alpha": alpha}
        call = Call("case", arguments, {names[2]: TensorSpec(dtype="float32", shape=(count,))})
        build = box.build(bundle_of(tmp_path_factory.mktemp("tree"), {"axpy.asc": source}))
        assert build.program, build.verdict
        seen = box.run(build, call, tmp_path_factory.mktemp("case"))
        if not seen.finished:
            return seen.verdict, None, None
        right = np.array_equal(np.fromfile(seen.outputs[names[2]].path, np.float32), 2 * x + y)
        return seen.verdict, right, said(judge_run(call, seen).verdict)

    return run


@pytest.mark.parametrize("names", [("x", "y", "z"), ("a", "b", "y")], ids=["by-name", "by-order"])
def test_a_cases_data_takes_the_place_of_the_programs_own(run_case, names):
    verdict, right, delegation = run_case(AXPY, names=names)
    assert (verdict.outcome, right, delegation) == ("passed", True, "")
    assert run_case(edited(WRONG), names=names)[1] is False


@pytest.mark.parametrize(
    ("change", "words"),
    [({"count": 32}, "x has 128 bytes, and the program uploads 256 for x"), ({"alpha": 3.0}, "the program passes 2")],
)
def test_a_case_that_main_does_not_run_is_unchecked(run_case, change, words):
    verdict = run_case(AXPY, **change)[0]
    assert (verdict.outcome, words in said(verdict)) == ("unchecked", True), verdict


def test_a_program_may_try_several_sizes_and_time_its_kernel(run_case):
    timed = f"upload(xDevice, x); for (int n = 0; n < 3; ++n) {LAUNCH} z = download(zDevice, count);"
    source = edited({MAIN: "int main() { return !is_right(32) || !is_right(64); }", "// RESULTS": timed})
    for count in (32, 64):
        verdict, right, delegation = run_case(source, count)
        assert (verdict.outcome, right, delegation) == ("passed", True, "")


@pytest.mark.parametrize(
    ("host", "words"),
    [
        ("for (float& value : z) value *= 1.5f; upload(zDevice, z); z = download(zDevice, count);", "copies data into"),
        (f"for (float& value : z) value *= 1.5f; upload(yDevice, z); {LAUNCH} z = download(zDevice, count);", "reads"),
        ("z = download(upload(zDevice, x), count);", "copies data into the output"),
    ],
    ids=["finishes-the-result", "works-between-kernels", "uploads-its-own"],
)
def test_host_code_that_takes_part_in_the_result_is_seen(run_case, host, words):
    assert words in run_case(edited({"// RESULTS": host}))[2]


def test_a_kernel_may_not_write_an_input_unless_that_is_its_result(run_case):
    store = "DataCopy(zGm, right, count);"
    verdict = run_case(edited({store: f"{store} DataCopy(yGm, right, count);"}))[0]
    assert [each.rule for each in verdict.findings] == ["INPUT_MUTATION"]
    verdict, right, delegation = run_case(edited({"*zDevice = allocate(count)": "*zDevice = yDevice"}))
    assert (verdict.outcome, right, delegation) == ("passed", True, "")


def test_the_size_of_an_outputs_buffer_tells_its_width(box, tmp_path):
    x = np.ones(64, np.float32)
    call = Call("case", {"x": x, "y": x}, {"out": TensorSpec(dtype="float16", shape=(64,))})
    seen = box.run(box.build(bundle_of(tmp_path / "tree", {"axpy.asc": AXPY})), call, tmp_path / "case")
    assert seen.outputs["out"].chosen == TensorSpec(dtype="float32", shape=(64,))
    assert np.array_equal(np.fromfile(seen.outputs["out"].path, np.float32), 3 * x)


def test_a_missing_file_matters_only_if_the_case_does_not_replace_its_data(run_case):
    reads = {"// INPUTS": FILES["// INPUTS"]}
    assert run_case(edited(reads))[1] is True
    verdict = run_case(edited(reads, {LAUNCH: f"upload(allocate(count), x); {LAUNCH}"}))[0]
    assert (verdict.outcome, "did not find input/x.bin" in said(verdict)) == ("unchecked", True)
