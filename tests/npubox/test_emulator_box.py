"""The emulator as a box, with a bundle that is all host code."""

from pathlib import Path

import numpy as np
import pytest

from kb.platform import find_platform
from kernelsrc.bundle import Manifest, Parameter, write_bundle
from npubox.emulator import EmulatorBox
from opspec.call import Call, TensorSpec
from portio.errors import InputError

SOURCE = (Path(__file__).parent / "echo.cpp").read_text()
PROJECT = "add_library(echo STATIC echo.cpp)\n"
KINDS = {
    "x": "input",
    "absent": "input",
    "count": "int",
    "ratio": "float",
    "flag": "bool",
    "deed": "str",
    "y": "output",
}
MANIFEST = Manifest(
    **{"op": "echo", "target": "a5", "cann": "9.0.0", "library": "echo", "entry": "echo"},
    parameters=tuple(Parameter(name=name, kind=kind) for name, kind in KINDS.items()),
)
ARGUMENTS = {"x": np.ones((2, 3), np.int32), "absent": None, "count": -(2**40), "ratio": 0.1, "flag": True}
OUTPUTS = {"y": TensorSpec(dtype="float64", shape=(7,))}


def line_of(fragment):
    return SOURCE[: SOURCE.index(fragment)].count("\n") + 1


@pytest.fixture
def box(cache, toolchain):
    return EmulatorBox(find_platform("a5"), cache, str(toolchain.compiler.path))


@pytest.fixture
def build(box, tmp_path):
    return box.build(write_bundle(tmp_path / "bundle", MANIFEST, {"CMakeLists.txt": PROJECT, "echo.cpp": SOURCE}))


@pytest.fixture
def run(box, build, tmp_path):
    return lambda deed: box.run(build, Call("one", ARGUMENTS | {"deed": deed}, OUTPUTS), tmp_path / "case")


def test_every_kind_of_argument_arrives_exactly(run):
    observation = run("")
    assert (observation.finished, observation.changed_inputs, observation.work.launches) == (True, (), 0)
    assert np.fromfile(observation.outputs["y"].path).tolist() == [2, 3, 3, 1, -(2**40), 0.1, 1]
    (copy,) = observation.host_transfers
    assert (copy.call, copy.direction, copy.tensor, copy.size) == ("aclrtMemcpy", "write", "y", 56)
    assert (copy.place.file, copy.place.line) == ("echo.cpp", line_of("aclrtMemcpy("))


def test_a_changed_input_is_seen(run):
    observation = run("clear")
    assert observation.changed_inputs == ("x",)
    assert (observation.host_transfers[0].call, observation.host_transfers[0].tensor) == ("aclrtMemset", "x")


def test_a_crash_is_a_finding_of_its_case(run):
    observation = run("crash")
    (finding,) = observation.verdict.findings
    assert (observation.finished, finding.case, finding.severity) == (False, "one", "error")


def test_the_same_source_elsewhere_is_not_built_again(box, build, tmp_path):
    elsewhere = write_bundle(tmp_path / "elsewhere", MANIFEST, {"CMakeLists.txt": PROJECT, "echo.cpp": SOURCE})
    assert box.build(elsewhere).program == build.program is not None


def test_a_build_error_is_at_its_line_in_the_bundle(box, tmp_path):
    files = {"CMakeLists.txt": PROJECT, "echo.cpp": SOURCE.replace("return 0;", "return nought;")}
    build = box.build(write_bundle(tmp_path, MANIFEST, files))
    (finding,) = build.verdict.findings
    assert (build.program, finding.rule, finding.file, finding.line) == (None, "BUILD", "echo.cpp", line_of("return 0"))


def test_a_parameter_that_the_operator_lacks_is_named(box, build, tmp_path):
    with pytest.raises(InputError, match=r"bundle\.json: the operator has no str parameter 'deed'"):
        box.run(build, Call("one", ARGUMENTS, OUTPUTS), tmp_path / "case")
