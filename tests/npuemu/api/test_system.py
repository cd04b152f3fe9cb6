from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.xdist_group("system")

SOURCE = "api/system.asc"


def line_with(text):
    lines = (Path(__file__).parent / "system.asc").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ("backwards", [4321]),
        ("polling", [4321]),
        ("turns", [12341234]),
        ("atomics", [6, 9, -3, 9, 1]),
        ("scalars", [8, 3, 55, 55, -3, 3, 65504, 248 * 1024]),
    ],
)
def test_results(kernels, choice, expected):
    assert kernels(SOURCE, choice, out=np.zeros(8, np.int32))["out"][: len(expected)].tolist() == expected


def test_printf_and_dump(kernels):
    outcome = kernels(SOURCE, "printing", 1, out=np.arange(-1, 7, dtype=np.int32))
    assert outcome.status == 0
    assert outcome.output.splitlines() == [
        "block -1 7 ff 1.50 100%",
        "DumpTensor: desc=5, addr=0x0, data_type=int32, position=GM, dump_size=5",
        "[[-1,0,1],",
        "[2,3,-]]",
    ]


def test_a_failed_assertion_is_a_finding_with_its_message_printed(kernels):
    outcome = kernels(SOURCE, "printing", 0, out=np.zeros(8, np.int32))
    assert [finding.line for finding in outcome.verdict.findings] == [line_with("ascendc_assert")]
    assert "the count is 3" in outcome.output


@pytest.mark.parametrize(("seconds", "words"), [(1, "time limit"), (600, "never to end")])
def test_an_endless_loop_is_stopped_and_located(kernels, seconds, words):
    (finding,) = kernels(SOURCE, "endless", seconds=seconds, out=np.zeros(8, np.int32)).verdict.findings
    assert (finding.rule, words in finding.message) == ("DEADLOCK", True)
    assert finding.line == line_with("turn <= 255")
