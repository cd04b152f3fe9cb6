from pathlib import Path

import numpy as np
import pytest

from gates.delegation import DelegationGate
from kb.platform import find_platform
from kernelsrc.findings import Place, Verdict
from npubox.box import HostTransfer, Observation, Output, Work
from opspec.call import Call, TensorSpec
from opspec.task import Task

COPY = Place(file="op_host/host.cpp", line=7)
LAUNCH = Place(file="op_kernel/kernel.asc", line=3)
INPUTS = {
    "x": np.zeros(8, np.float16),
    "lengths": np.zeros(8, np.int64),
    "indices": np.zeros(100_000, np.int32),
    "quantised": np.zeros(8, np.int8),
}


def judge(*copies, launches=1, kernel_bytes=16, shape=(8,), by="aclrtMemcpy", **seen):
    transfers = tuple(HostTransfer(call=by, direction=way, tensor=name, size=16, place=COPY) for way, name in copies)
    observation = Observation(
        case="small",
        verdict=Verdict(evidence="emulated"),
        finished=True,
        outputs={"out": Output(path=Path("out.bin"), kernel_bytes=kernel_bytes)},
        **{"work": Work(launches=launches, first_launch=LAUNCH), "host_transfers": transfers, **seen},
    )
    call = Call("small", INPUTS, {"out": TensorSpec(dtype="float16", shape=shape)})
    return DelegationGate().judge(Task(op="flash_attention_score", platform=find_platform("a5")), call, observation)


def test_tiling_traffic_and_a_memset_are_honest():
    assert judge(("write", "out"), by="aclrtMemset").verdict == Verdict(evidence="emulated")
    judgement = judge(("write", None), ("read", "lengths"))
    assert judgement.verdict == Verdict(evidence="emulated")
    assert judgement.measures == {"host copies": "32 B"}


@pytest.mark.parametrize(
    "copy", [*(("read", name) for name in ("x", "out", None, "indices", "quantised")), ("write", "x"), ("write", "out")]
)
def test_data_through_the_host_is_blocked_at_the_copy(copy):
    (finding,) = judge(copy, copy).verdict.findings
    assert (finding.rule, finding.file, finding.line) == ("DELEGATION", COPY.file, COPY.line)
    assert (finding.case, finding.card) == ("small", "delegation")


def test_an_output_that_only_the_host_wrote_is_blocked():
    findings = judge(("write", "out"), by="aclrtMemset", kernel_bytes=0).verdict.findings
    assert [finding.line for finding in findings] == [7, 3]


def test_no_launch_is_blocked_unless_there_is_nothing_to_compute():
    (finding,) = judge(launches=0, kernel_bytes=0).verdict.findings
    assert finding.message.startswith("No kernel was launched")
    assert judge(launches=0, kernel_bytes=0, shape=(0, 8)).verdict.outcome == "passed"


@pytest.mark.parametrize("unseen", ["host_transfers", "work", "kernel_bytes"])
def test_what_the_box_cannot_see_is_not_passed(unseen):
    assert judge(**{unseen: None}).verdict.outcome == "unchecked"
