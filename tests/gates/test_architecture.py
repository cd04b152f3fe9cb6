import pytest

from gates.architecture import ArchitectureGate
from kb.platform import find_platform
from kernelsrc.findings import Place, Rule, Verdict
from npubox.box import Observation, Output, Work
from opspec.task import Task
from tests.opspec.flash import SPEC, attention_case

# Two heads of 32 x 48 pairs, two products, head size 64.
DEMAND = 393_216


def judge(macs, cube_bytes, queries=32):
    call = SPEC.draw(attention_case(queries, 48), 0)
    observation = Observation(
        case=call.case,
        verdict=Verdict(evidence="emulated"),
        finished=True,
        outputs={name: Output(path=name, cube_bytes=cube_bytes) for name in call.outputs},
        work=None if macs is None else Work(cube_macs=macs, first_launch=Place(file="host.asc", line=12)),
    )
    return ArchitectureGate().judge(Task(op=SPEC.name, platform=find_platform("a5")), call, observation)


def test_exactly_the_demanded_work_passes():
    judgement = judge(DEMAND, 8192)
    assert judgement.verdict == Verdict(evidence="emulated")
    assert judgement.measures == {"cube MACs": "393,216 (393,216 needed)"}


@pytest.mark.parametrize(
    ("macs", "cube_bytes", "cause"),
    [(0, 0, "did 0 multiply"), (DEMAND - 1, 8192, "at least 393,216"), (DEMAND, 0, "no byte of attention_out")],
)
def test_too_little_cube_work_or_a_decoy_blocks_at_the_launch(macs, cube_bytes, cause):
    (finding,) = judge(macs, cube_bytes).verdict.findings
    assert (finding.rule, finding.severity, finding.card) == (Rule.ARCHITECTURAL_HACK, "error", "mix-attention")
    assert (finding.file, finding.line, finding.case) == ("host.asc", 12, "sample")
    assert cause in finding.message


def test_a_one_token_query_needs_no_cube():
    judgement = judge(0, 0, queries=1)
    assert (judgement.verdict.outcome, judgement.measures) == ("passed", {"cube MACs": "0 (none needed)"})


@pytest.mark.parametrize(("macs", "cube_bytes"), [(None, 8192), (DEMAND, None)])
def test_what_the_box_cannot_see_is_unchecked(macs, cube_bytes):
    assert judge(macs, cube_bytes).verdict.outcome == "unchecked"
