import pytest

from kb.platform import find_platform
from workers.translate.file import File
from workers.translate.passes import binding
from workers.translate.program import Program
from workers.translate.step import Plan
from workers.translate.translating import translate

TORCH = "#include <torch/extension.h>\n"


def ported(text, kernels=None):
    program = Program({"op.cu": File.of("op.cu", text)}, ("op.cu",))
    return translate(program, Plan(find_platform("a5"), kernels), (*binding.SELECTING, *binding.PASSES))


def text_of(translated):
    return translated.program.files["op.cu"].text.removeprefix(TORCH)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("x.type().is_cuda() && y.device().is_cuda()", "x.is_privateuseone() && y.device().is_privateuseone()"),
        ('o.device(at::kCUDA).device("cuda:0")', 'o.device(at::kPrivateUse1).device("npu:0")'),
        ("at::cuda::getCurrentCUDAStream().stream()", "c10_npu::getCurrentNPUStream().stream()"),
        ("c10::cuda::CUDAGuard g(x.device())", "c10::DeviceGuard g(x.device())"),
        ("at::cuda::CUDAGuard g(x.get_device())", "c10::DeviceGuard g(c10::Device(c10::kPrivateUse1, x.get_device()))"),
        ("C10_CUDA_CHECK(f(a, b))", 'TORCH_CHECK(f(a, b) == cudaSuccess, "a call of the runtime failed")'),
        ("k<<<g, b>>>(x)", "k<<<g, b, 0, A5Port::LaunchStream()>>>(x)"),
        ("k<<<f(a, b), b, 4, s>>>(x)", "k<<<f(a, b), b, 4, A5Port::LaunchStream(s)>>>(x)"),
        ("g(x.data<float>(), x.item<at::Half>())", "g(x.data_ptr<float>(), x.item<at::Half>())"),
        ("return (T*)a[0].to(t).data_ptr<scalar_t>()", "return (T*)A5Port::DataOf<scalar_t>(a[0].to(t))"),
        ("p = bias->const_data_ptr<at::Half>()", "p = A5Port::DataOf<const A5Port::TorchHalf>(*bias)"),
        ("x.packed_accessor64<T, 3, at::RestrictPtrTraits>()", "A5Port::Packed64<T, 3>(x)"),
        ("at::PackedTensorAccessor32<at::Half, 2> a", "A5Port::PackedAccessor32<A5Port::TorchHalf, 2> a"),
        ('AT_DISPATCH_INTEGRAL_TYPES(x.type(), "f", g)', 'A5_PORT_DISPATCH_INTEGRAL_TYPES(x.scalar_type(), "f", g)'),
        ('puts("kCUDA") /* is_cuda() */', 'puts("kCUDA") /* is_cuda() */'),
    ],
)
def test_a_statement_of_a_binding(before, after):
    translated = ported(f"{TORCH}void f() {{ {before}; }}")
    assert text_of(translated) == f"void f() {{ {after}; }}"
    assert not translated.verdict.findings


def test_the_case_for_double_is_dropped_with_a_warning():
    translated = ported(f"{TORCH}#define CASES(f) AT_DISPATCH_CASE(at::kDouble, f) AT_DISPATCH_CASE(at::kFloat, f)\n")
    assert text_of(translated).split() == ["#define", "CASES(f)", "A5_PORT_DISPATCH_CASE(at::kFloat,", "f)"]
    assert [(each.severity, each.line) for each in translated.verdict.findings] == [("warning", 2)]
    assert translated.verdict.outcome == "passed"


@pytest.mark.parametrize("call", ["at::cuda::getCurrentCUDABlasHandle()", 'AT_DISPATCH_COMPLEX_TYPES(t, "f", g)'])
def test_what_has_no_equivalent_stops_the_port_at_its_line(call):
    (gap,) = ported(f"{TORCH}void f() {{\n    {call};\n}}").verdict.not_checked
    assert gap.reason.startswith(f"op.cu:3: {call.partition('(')[0]} ")


def test_only_the_chosen_operator_stays_registered():
    text = "".join(
        f"__global__ void {each}_kernel() {{}}\nvoid {each}() {{ {each}_kernel<<<1, 1>>>(); }}\n" for each in "ab"
    )
    text += 'TORCH_LIBRARY_IMPL(ops, CUDA, m) {\n    m.impl("a", &a);\n    m.impl("b", &b);\n}\n'
    after = text_of(ported(TORCH + text, frozenset({"b_kernel"})))
    assert after.endswith('TORCH_LIBRARY_IMPL(ops, PrivateUse1, m) {\n    m.impl("b", &b);\n}\n')


def test_source_without_torch_is_left_alone():
    text = "#if 0\n#include <torch/extension.h>\n#endif\nvoid f() { k<<<g, b>>>(x.data<T>(), kCUDA); }"
    assert not ported(text).changes
