"""How a launcher is read, and how a port's results are weighed against its original's. Nothing is built."""

import numpy as np
import pytest

from kb.platform import find_platform
from kernelsrc.findings import Verdict
from npubox.box import Observation, Output
from opspec.call import Call, TensorSpec
from opspec.cases import AttributeInput, Case, TensorInput
from opspec.spec import Contract
from opspec.task import Task
from orchestrator.translation.calls.matching import match, variant_for
from orchestrator.translation.calls.precisions import BothPrecisions
from orchestrator.translation.calls.signature import NotCallable, read_launcher
from orchestrator.translation.calls.sizes import assignments
from portio.errors import InputError
from workers.translate.file import File
from workers.translate.program import Program


def launcher(text):
    program = Program({"op.cu": File.of("op.cu", text)}, ("op.cu",))
    return read_launcher(program, [each for each in program.functions if each.body][-1])


def test_types_are_read_behind_macros_and_aliases():
    head = "#define REAL __nv_bfloat16\ntypedef REAL floatX;\nusing Out = float4*;\nenum class Mode { kSum };\n"
    found = launcher(
        head + "namespace a { void f(const floatX* __restrict__ x, Out y, long z[], Mode m, float e = 1e-5f) {} }"
    )
    tensors = [(each.type.element, each.type.is_const) for each in found.tensors]
    assert tensors == [("bfloat16", True), ("float32", False), ("int64", False)]
    assert [(each.kind, each.default) for each in found.scalars] == [("int", None), ("float", 1e-5)]
    assert found.qualified == "a::f"


def test_host_memory_is_known_by_how_it_is_used():
    found = launcher(
        "void up(void* to, const void* from) { cudaMemcpy(to, from, 4, cudaMemcpyHostToDevice); }\n"
        "float f(const float* h, float* d, int* n, float* e) { up(d, h); *n = 1; k<<<1, 1>>>(&e[1]); return 0; }"
    )
    assert [each.name for each in found.tensors if each.on_host] == ["h", "n", "returned"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("void f(float* x, Shape shape) {}", "`Shape shape`"),
        ("void f(float** x) {}", "`float\\*\\* x`"),
        ("template <int TILE> void f(float* x) {}", "template parameter TILE"),
        ("struct A { void f(float* x) {} };", "member"),
    ],
)
def test_what_a_case_cannot_give_is_named(text, cause):
    with pytest.raises(NotCallable, match=cause):
        launcher(text)


def test_a_template_takes_the_cases_dtypes_and_a_plain_launcher_refuses_others():
    generic = launcher(
        "template <class T, int N> void f(T* x, float* y) {}\ntemplate void f<float, 4>(float*, float*);"
    )
    assert variant_for([generic], {"x": "float16"}).arguments == ("__half", "4")
    with pytest.raises(InputError, match="takes y as float32, and the case gives float16"):
        variant_for([generic], {"y": "float16"})


def test_inputs_match_by_name_and_then_by_order():
    found = launcher("void f(float* y, const float* p, const float* gamma, int n, int c, float alpha) {}")
    given = TensorInput(dtype="float32", shape=(4,))
    inputs = {"weight": given, "x": given, "scale": AttributeInput(value=0.5), "dim": AttributeInput(value=1)}
    pairs, warnings = match(found, [Case(name="case", inputs=inputs)])
    assert pairs == {"gamma": "weight", "p": "x", "alpha": "scale"} and "x as p" in warnings[0]


@pytest.mark.parametrize(
    ("names", "sizes"),
    [("n", [210]), ("rows cols", [30, 7]), ("cols rows", [7, 30]), ("B T C", [5, 6, 7]), ("hidden tokens", [7, 30])],
)
def test_the_likeliest_sizes(names, sizes):
    shapes = {"x": (5, 6, 7), "weight": (7,)}
    assert [each.of(shapes) for each in assignments(names.split(), [shapes])[0].extents] == sizes


def test_sizes_come_from_the_inputs_where_the_output_has_other_lengths():
    shapes = {"image": (20, 30), "taps": (3, 5), "out": (18, 26)}
    best = assignments(["taps_cols", "taps_rows", "h", "w"], [shapes], outputs={"out"})[0]
    assert [each.of(shapes) for each in best.extents] == [5, 3, 20, 30]


@pytest.mark.parametrize(("ours", "outcome"), [([1, 2], "passed"), ([1, 2.01], "blocked"), ([1], "blocked")])
def test_with_no_reference_the_original_decides(tmp_path, ours, outcome):
    def seen(name, values):
        np.float32(values).tofile(tmp_path / name)
        return Observation(case="case", verdict=Verdict(), finished=True, outputs={"y": Output(path=tmp_path / name)})

    task = Task(op="f", platform=find_platform("a5"), contract=Contract(inputs=(), outputs=()))
    call, original = Call("case", {}, {"y": TensorSpec(dtype="float32", shape=(2,))}), seen("theirs", [1, 2])
    judgement = BothPrecisions(original, lambda call, varied: original).judge(task, call, seen("ours", ours))
    assert judgement.verdict.outcome == outcome
