"""Cases of any size, as timing takes them."""

import pytest

from kb.platform import find_platform
from npuemu.timing.roofline import launch_us, roofline
from opspec.cases import Case, TensorInput
from opspec.cutting import checkable, to_be_checked
from opspec.draw import is_blank
from opspec.operators import built_in, operators
from opspec.shape_rules import ShapeRules
from opspec.sketch import as_given
from opspec.spec import Contract, ContractInput, ContractOutput
from opspec.user.spec import ReferenceSpec

A5 = find_platform("a5")


def timed(op, name):
    return built_in(op), next(case for case in built_in(op).timed_cases() if case.name.startswith(name))


@pytest.mark.parametrize(
    ("op", "name", "bound", "us"),
    [
        ("matmul", "square-fp16-nn-8192", "cube", 8192**3 / 32 / 4096 / 1650),
        ("matmul", "lm-head", "memory", 2 * (248320 * 5121 + 5120) / 1.6e6),
        ("flash_attention_score", "causal", "cube", 32 * (8192 * 8193 // 2) * 256 / 32 / 4096 / 1650),
        ("gated_delta_rule_fwd", "long", "memory", 32 * (65536 * (4 * 256 + 8) + 4 * 128 * 128) / 1.6e6),
    ],
)
def test_the_roofline_counts_the_least_work_and_a_launch(op, name, bound, us):
    spec, case = timed(op, name)
    limit = roofline(A5, spec.sketch(case, 0).demand)
    assert (limit.bound, limit.us) == (bound, pytest.approx(us + launch_us(A5))) and launch_us(A5) > 0


def test_indices_are_drawn_and_bulk_is_not():
    spec, case = timed("embedding_lookup", "shard")
    sketch = spec.sketch(case, 0)
    ids, weight = sketch.call.arguments["input_ids"], sketch.call.arguments["weight"]
    assert is_blank(weight) and 0.1 < (ids < len(weight)).mean() < 0.15
    assert sketch.demand.bytes == ids.nbytes + 8192 * (len(ids) + len(set(ids[ids < len(weight)])))


@pytest.mark.parametrize("spec", operators(), ids=lambda spec: spec.name)
def test_every_timed_case_has_a_copy_to_check_that_remembers_it(spec):
    for case in spec.timed_cases():
        copy = to_be_checked(spec.reduced(case))
        assert spec.check(copy) == [] and 1 << 16 < copy.elements < 1 << 26
        (kept,) = checkable(spec, [to_be_checked(case)])
        assert spec.check(kept) == [] and as_given(Case.model_validate_json(kept.model_dump_json())) == case


def test_a_references_shapes_and_work_follow_from_small_copies(tmp_path):
    (tmp_path / "reference.py").write_text(
        "def reference(a, b):\n    assert a.size < 1 << 20\n    c = a @ b\n    return c[:, ::2], c[1:].sum(1)\n"
    )
    contract = Contract(
        inputs=tuple(ContractInput(name=name, kind="tensor") for name in "ab"),
        outputs=tuple(ContractOutput(name=name) for name in ("half", "sums")),
    )
    shapes = {"a": (40000, 3072), "b": (3072, 8192)}
    case = Case(name="big", inputs={name: TensorInput(dtype="float16", shape=its) for name, its in shapes.items()})
    sketch = ReferenceSpec("op", contract, tmp_path / "reference.py", (case,), ShapeRules()).sketch(case, 0)
    assert [each.shape for each in sketch.call.outputs.values()] == [(40000, 4096), (39999,)]
    assert sketch.demand.cube_macs == {"float16": 40000 * 3072 * 8192}
