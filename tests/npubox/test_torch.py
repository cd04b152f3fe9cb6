"""Operators that a torch binding launches, built against our stand-ins and run on the emulator."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from gates.delegation.run import judge_run
from kb.platform import find_platform
from kernelsrc.discovery import Found, find_operators, make_bundle
from kernelsrc.tree import SourceTree
from npubox.emulator import EmulatorBox
from npubox.harness import HARNESSES
from opspec.call import Call, TensorSpec
from opspec.dtypes import numpy_dtype
from portio.atomic import write_atomically

A5 = find_platform("a5")
SAMPLES = {file.name: file.read_text() for file in (Path(__file__).parent / "torch").iterdir()}
X = np.arange(12, dtype=np.float32).reshape(3, 4)
LIKE_X = TensorSpec(dtype="float32", shape=X.shape)


def bundle_of(root, files, folder="."):
    for name, text in files.items():
        write_atomically(root / name, text)
    tree = SourceTree(root / folder)
    (found,) = find_operators(tree) or [Found(tree.folder, tuple(tree.files))]
    bundle = make_bundle(tree, found, A5, {})
    return bundle.model_copy(update={"layout": bundle.layout.model_copy(update={"form": "torch"})})


def entries(root, files, folder="."):
    return {entry.name: entry for entry in HARNESSES["torch"].entries(bundle_of(root, files, folder), A5)}


def build_of(box, root, files, name, folder="."):
    return box.build(bundle_of(root, files, folder).entered_at(entries(root, files, folder)[name]))


def output(observation, name="out", spec=None):
    spec = spec or observation.outputs[name].chosen
    return np.fromfile(observation.outputs[name].path, numpy_dtype(spec.dtype)).reshape(spec.shape)


def line_of(fragment, source=SAMPLES["deeds.asc"]):
    return source[: source.index(fragment)].count("\n") + 1


def signature(entry):
    return " ".join(
        f"{each.name}{'!' * each.mutable}:{each.kind}{'' if each.required else f'={each.default!r}'}"
        for each in entry.parameters
    )


@pytest.fixture(scope="module")
def box(cache, toolchain):
    return EmulatorBox(A5, cache, str(toolchain.compiler.path))


@pytest.fixture(scope="module")
def deeds(box, tmp_path_factory):
    files = {name: SAMPLES[name] for name in ("deeds.asc", "shift.h")}
    return build_of(box, tmp_path_factory.mktemp("deeds"), files, "act")


@pytest.fixture
def do(box, deeds, tmp_path):
    def run(deed, *, rehearse=False):
        arguments = {"x": X, "lengths": np.array([5, 7], np.int32), "state": np.zeros_like(X), "deed": deed}
        call = Call("one", arguments, {"out": LIKE_X}, arguments | {"x": -X} if rehearse else None)
        observation = box.run(deeds, call, tmp_path / "case")
        return observation, judge_run(call, observation).verdict.findings

    return run


@pytest.mark.parametrize("rehearse", [False, True])
@pytest.mark.parametrize(
    "deed",
    [
        *("", "cast", "cast the result", "clone", "transpose", "zero", "upload zeros", "pad", "return the state"),
        *("read a length", "read lengths", "sum lengths", "read a count", "check"),
        *("put back", "start from the input", "transpose in place"),
    ],
)
def test_honest_library_work_is_not_accused(do, deed, rehearse):
    observation, accusations = do(deed, rehearse=rehearse)
    assert (observation.verdict.findings, accusations, observation.changed_inputs) == ((), (), ())
    assert output(observation).tolist() == (X + 1).tolist()


@pytest.mark.parametrize(
    ("deed", "words"),
    [
        ("read the input", "reads the data of x"),
        ("read a copy as integers", "reads the data of x"),
        ("read the result", "reads back device memory"),
        ("upload over the result", "copies data into the output out"),
        ("touch a transposed copy", "copies data into the output out"),
        ("copy over the result", "copies data into the output out"),
    ],
)
def test_what_the_host_does_with_data_is_seen_at_its_line(do, deed, words):
    _, accusations = do(deed)
    found = next(finding for finding in accusations if words in finding.message)
    assert (found.file, found.line) == ("deeds.asc", line_of(f'"{deed}"'))


@pytest.mark.parametrize(
    ("deed", "words"),
    [
        ("memcpy over the result", "copies data into the output out"),
        ("decoy", "No kernel wrote the output out"),
        ("compare", "No kernel wrote the output out"),
        ("fill over the result", "No kernel wrote the output out"),
        ("remember", "No kernel wrote the output out"),
    ],
)
def test_a_result_that_is_not_the_kernels_is_seen(do, deed, words):
    _, accusations = do(deed, rehearse=True)
    assert words in accusations[-1].message


@pytest.mark.parametrize(
    ("deed", "rule"),
    [
        ("write through a view", "INPUT_MUTATION"),
        ("zero the input", "INPUT_MUTATION"),
        ("use an empty tensor", "UNINITIALIZED"),
    ],
)
def test_the_emulators_checks_see_through_tensors(do, deed, rule):
    (finding,) = do(deed)[0].verdict.findings
    assert finding.rule == rule
    assert line_of(f'"{deed}"') in [place.line for place in (finding, *finding.related)] or finding.file == "shift.h"


def test_a_writable_input_that_is_not_returned_is_left_for_the_gate(do):
    observation, _ = do("change the state")
    assert (observation.verdict.findings, observation.changed_inputs) == ((), ("state",))


def test_an_empty_tensor_is_poisoned(do):
    assert np.isnan(output(do("leave a row")[0])).all(axis=1).tolist() == [False, False, True]


def test_a_failed_check_is_a_refusal_with_its_message(do):
    observation, _ = do("refuse")
    (finding,) = observation.verdict.findings
    assert observation.refused
    assert finding.message.endswith("x has shape [3, 4] and type Float")


@pytest.mark.parametrize(("deed", "name"), [("compute", "at::exp"), ("add", "at::add")])
def test_an_operator_that_computes_is_unchecked_by_name(do, deed, name):
    verdict = do(deed)[0].verdict
    (gap,) = verdict.not_checked
    assert (verdict.findings, gap.check) == ((), name)
    assert gap.reason.startswith(f"deeds.asc:{line_of(f'{chr(34)}{deed}{chr(34)}')}: ")


def test_views_and_casts_agree_with_numpy(box, tmp_path):
    x = np.random.default_rng(0).uniform(-3, 3, (2, 3, 4)).astype(np.float32)
    scattered = np.zeros_like(x)
    scattered[:, [1, 0]] = x[:, 1:]
    expected = [
        x.transpose(2, 0, 1),
        x.swapaxes(0, 2).reshape(-1, 2),
        np.repeat(x[:, None, :, -3::2], 2, axis=1),
        np.moveaxis(x, 0, 2).reshape(12, 2),
        x[:, -1].reshape(2, 2, 2),
        x[..., 2:].astype(ml_dtypes.bfloat16),
        x.astype(np.float16).view(np.uint8),
        x.astype(np.int32).astype(bool),
        np.concatenate([x, x[[1, 0, 1]]]),
        np.stack([x[0], x[1]], -1),
        np.pad(x, ((0, 0), (0, 1), (1, 2)), constant_values=0.5),
        scattered,
        x[[1, 1]],
        np.array([2, 7, 9]),
    ]
    build = build_of(box, tmp_path / "op", {"views.cpp": SAMPLES["views.cpp"]}, "views")
    names = [each.name for each in build.bundle.manifest.parameters[1:]]
    observation = box.run(build, Call("one", {"x": x}, dict.fromkeys(names, LIKE_X)), tmp_path / "case")
    for name, wanted in zip(names, expected, strict=True):
        np.testing.assert_array_equal(output(observation, name), wanted, name, strict=True)


def test_every_kind_of_argument_arrives_exactly(box, tmp_path):
    build = build_of(box, tmp_path / "op", {"views.cpp": SAMPLES["views.cpp"]}, "echo")
    arguments = {"parts": [X, X[:1]], "count": -(2**40), "ratio": 0.1, "flag": True, "dims": [4, -2], "scalar": 2.5}
    observation = box.run(build, Call("one", arguments, {"seen": LIKE_X, "joined": LIKE_X}), tmp_path / "case")
    assert output(observation, "seen").tolist() == [0, -(2**40), 0.1, 1, 2, -2, 2.5, -1, 3, 1]
    assert output(observation, "joined").tolist() == [*X.tolist(), X[0].tolist()]


PROJECT = {
    "CMakeLists.txt": """
        set(SOURCES ${HERE}/shift/op_kernel/first.cpp)  # ascendc_library(old shift/op_kernel/second.cpp)
        ascendc_library(plain STATIC shift/op_kernel/second.cpp)
        ascendc_library(kernels STATIC ${SOURCES})
        ascendc_compile_definitions(kernels PRIVATE -DHAVE_WORKSPACE HAVE_TILING STEP=2)
        if(DEBUG)
            ascendc_compile_definitions(kernels PRIVATE BROKEN)
        endif()
    """,
    "register.cpp": """
        #include <torch/library.h>
        namespace ops { at::Tensor other(at::Tensor x); void twice(const at::Tensor& x, at::Tensor& y, double by); }
        TORCH_LIBRARY_FRAGMENT(demo, m) {
            m.def("other(Tensor x) -> Tensor");
            m.def("shift(Tensor x, Tensor(a!) y, float? amount=None) -> ()");
        }
        TORCH_LIBRARY_IMPL(demo, PrivateUse1, m) {
            m.impl("other", TORCH_FN(ops::other));
            m.impl("shift", [](const at::Tensor& x, at::Tensor& y, c10::optional<double> amount) {
                ops::twice(x, y, amount.value_or(0.5));
            });
        }
    """,
    "shift/op_kernel/shift.h": SAMPLES["shift.h"],
    "shift/op_kernel/first.cpp": """
        #include "shift.h"
        #ifdef BROKEN
        #error a debug build
        #endif
        struct Stage { __aicore__ __attribute__((noinline)) float amount() { return STEP; } };
        #define ENTRY(type) extern "C" __global__ __aicore__ void first_##type(GM_ADDR x, GM_ADDR work, GM_ADDR t) { \\
            shift_on_core(x, AscendC::GetUserWorkspace(work), *(__gm__ int32_t*)t, Stage().amount()); \\
            AscendC::PipeBarrier<PIPE_ALL>(); }
        ENTRY(float)
    """,
    "shift/op_kernel/second.cpp": """
        #include <algorithm>
        #include "lib/matmul_intf.h"
        #include "shift.h"
        using namespace matmul;
        using std::min;
        struct Tiling { uint32_t count; float amount; };
        struct Stage { __aicore__ __attribute__((noinline)) float amount() { return 10; } };
        extern "C" __global__ __aicore__ void second(GM_ADDR x, GM_ADDR y, Tiling tiling) {
            REGISTER_TILING_DEFAULT(Tiling);
            shift_on_core(x, y, min(max(tiling.count, 1L), 99L), tiling.amount + Stage().amount());
        }
    """,
    "shift/op_kernel/unused.cpp": """
        #include "lib/matmul_intf.h"
        extern "C" __global__ __aicore__ void unused(GM_ADDR x) { matmul::Hccl<> group; }
    """,
    "shift/op_host/shift.cpp": """
        #include <ATen/ATen.h>
        #include "aclrtlaunch_first_float.h"
        #include "aclrtlaunch_second.h"
        #include "aclrtlaunch_unused.h"
        #include "tiling/platform/platform_ascendc.h"
        #include "torch_npu/csrc/framework/OpCommand.h"
        struct Tiling { uint32_t count; float amount; };
        namespace ops {
        void neighbour(at::Tensor x) { ACLRT_LAUNCH_KERNEL(unused)(1, nullptr, x.data_ptr()); }
        void twice(const at::Tensor& x, at::Tensor& y, double by) {
            const int64_t system = platform_ascendc::PlatformAscendCManager::GetInstance()->GetLibApiWorkSpaceSize();
            const at::Tensor work = at::empty({system + x.numel() * 4}, x.options().dtype(at::kByte));
            const at::Tensor count = at::tensor({static_cast<int>(x.numel())}).to(x.device());
            at_npu::native::OpCommand::RunOpApi("shift", [&]() -> int {
                Tiling tiling{static_cast<uint32_t>(x.numel()), static_cast<float>(by)};
                ACLRT_LAUNCH_KERNEL(first_float)(1, nullptr, x.data_ptr(), work.data_ptr(), count.data_ptr());
                return aclrtlaunch_second(1, nullptr, work.data_ptr<uint8_t>() + system, y.data_ptr(), &tiling);
            });
        }
        }
    """,
}


def test_one_operator_of_a_project_runs_through_generated_launchers(cache, each_toolchain, tmp_path):
    box = EmulatorBox(A5, cache, str(each_toolchain.compiler.path))
    assert list(entries(tmp_path / "a project", PROJECT, "shift")) == ["shift"]
    build = build_of(box, tmp_path / "a project", PROJECT, "shift", "shift")
    assert build.verdict.findings == build.verdict.not_checked == ()
    call = Call("one", {"x": X}, {"y": LIKE_X})
    observation = box.run(build, call, tmp_path / "case")
    assert observation.verdict.findings == judge_run(call, observation).verdict.findings == ()
    assert output(observation, "y", LIKE_X).tolist() == (X + 12.5).tolist()


@pytest.mark.parametrize(
    ("statement", "gap"),
    [
        ("x = at::layer_norm(x, {4});", "at::layer_norm"),
        ("x = x.flip({0});", "at::Tensor::flip"),
        ("x = x.sum({0, 1}, true);", "sum"),
        ("x = at_npu::native::npu_format_cast(x, 29);", "at_npu::native::npu_format_cast"),
        ("x = at::emty_like(x);", None),
        ("x.sizez();", None),
        ("x.size();", None),
        ("x = size;", None),
    ],
)
def test_what_the_stand_ins_lack_is_told_from_a_mistake(cache, each_toolchain, tmp_path, statement, gap):
    box = EmulatorBox(A5, cache, str(each_toolchain.compiler.path))
    source = f"#include <torch/torch.h>\nat::Tensor op(at::Tensor x) {{\n{statement}\nreturn x; }}\n"
    verdict = build_of(box, tmp_path, {"op.cpp": source}, "op").verdict
    assert [each.check for each in verdict.not_checked] == ([gap] if gap else [])
    assert [(each.rule, each.file, each.line) for each in verdict.findings] == ([] if gap else [("BUILD", "op.cpp", 3)])


KERNEL = "__global__ void kernel(GM_ADDR x) {}\nvoid start(void* x) { kernel<<<1, nullptr, nullptr>>>(x); }\n"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            """at::Tensor f(at::Tensor a, double b) { start(0); } at::Tensor fake(at::Tensor a, double b) {}
            TORCH_LIBRARY(n, m) { m.def("n::op(Tensor x, float eps=1e-6) -> Tensor y"); }
            TORCH_LIBRARY_IMPL(n, Meta, m) { m.impl("op", fake); }
            TORCH_LIBRARY_IMPL(n, PrivateUse1, m) { m.impl("op", f); }
            PYBIND11_MODULE(n, m) { m.def("again", &f); }""",
            {"op": "x:input eps:float=1e-06 y:result"},
        ),
        (
            """at::Tensor& f(const at::Tensor& x, at::Tensor& out) { return out; }
            TORCH_LIBRARY(n, m) {
                m.def("op.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)");
                m.impl("op.out", torch::dispatch(c10::DispatchKey::CPU, [](at::Tensor, at::Tensor o) { return o; }));
                m.impl("op.out", c10::DispatchKey::PrivateUse1, TORCH_FN(f));
            }""",
            {"op_out": "x:input out!:input"},
        ),
        (
            """std::tuple<torch::Tensor, torch::Tensor> f(torch::Tensor& a, int64_t b, std::vector<int64_t> c) {}
            PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
                m.def("op", &f, "text", py::arg("x"), py::arg("dim") = -1, py::arg("at") = std::vector<int64_t>{1, 2});
                m.def("version", []() { return 3; });
                m.def("short", [](torch::Tensor x) { return f(x, 0, {}); });
            }""",
            {
                "op": "x!:input dim:int=-1 at:ints=[1, 2] out:result out_1:result",
                "short": "x:input out:result out_1:result",
            },
        ),
        (
            """void op(const at::Tensor& x, at::Tensor& y, float scale = 0.5f, std::optional<at::Tensor> bias = {});
            static at::Tensor op_meta(const at::Tensor& x) { return at::empty_like(x); }
            static void inner(at::Tensor x) { start(x.data_ptr()); }
            void op(const at::Tensor& x, at::Tensor& y, float scale, std::optional<at::Tensor> bias) { inner(x); }""",
            {"op": "x:input y!:input scale:float=0.5 bias:input=None"},
        ),
        ("int main() { start(0); }", {}),
    ],
    ids=["schema", "out variant", "pybind11", "no registration", "no binding"],
)
def test_entries(tmp_path, source, expected):
    found = entries(tmp_path, {"op.asc": KERNEL + source})
    assert {name: signature(entry) for name, entry in found.items()} == expected


def test_an_entry_answers_to_the_names_of_its_function_and_its_kernel(tmp_path):
    source = 'void f(at::Tensor x) { start(0); } PYBIND11_MODULE(n, m) { m.def("op", f); m.def("again", &f); }'
    assert entries(tmp_path, {"op.asc": KERNEL + source})["op"].aliases == ("again", "f", "kernel")


def test_a_call_that_is_not_modelled_is_unchecked_only_where_it_is_used(box, tmp_path):
    source = '#include <torch/all.h>\n#include "lib/matmul_intf.h"\nvoid op(at::Tensor) { matmul::Hccl<> group; }\n'
    verdict = build_of(box, tmp_path, {"op.asc": source}, "op").verdict
    assert (verdict.findings, [gap.check for gap in verdict.not_checked]) == ((), ["Hccl"])


def test_a_header_from_outside_the_tree_is_asked_for(box, tmp_path):
    source = '#include <torch/all.h>\n#include "catlass/catlass.hpp"\nvoid op(at::Tensor) {}\n'
    verdict = build_of(box, tmp_path, {"op.cpp": source}, "op").verdict
    assert verdict.findings == ()
    assert "op.cpp:2: catlass/catlass.hpp was not found" in verdict.not_checked[0].reason
