"""Each faulty source stands beside an honest twin. `HERE` marks every line that must be accused."""

import codecs
from textwrap import indent

import pytest

from gates.delegation import DelegationGate
from kb.platform import find_platform
from kernelsrc.bundle import Manifest, Parameter, load_bundle, write_bundle
from opspec.task import Task

TASK = Task(op="flash_attention_score", platform=find_platform("a5"))
KINDS = {"x": "input", "y": "input", "out": "output", "scale": "float"}

HEADER = """\
#pragma once
struct OpTensor { void* data; aclDataType dtype; int32_t rank; int64_t shape[8]; };
struct Tiling { uint32_t rows; float scale; };
void Launch(void* x, void* out, const Tiling& tiling, void* stream);
"""
KERNEL = """\
#include "op.h"
__aicore__ inline void Scale(__gm__ float* x, __gm__ float* out, float scale) { out[0] = x[0] * scale; }
__global__ __mix__(1, 2) void kernel(GM_ADDR x, GM_ADDR out, Tiling tiling) { Scale(x, out, tiling.scale); }
void Launch(void* x, void* out, const Tiling& tiling, void* stream) {
    kernel<<<8, nullptr, stream>>>((uint8_t*)x + 32 * tiling.rows, (uint8_t*)out, tiling);
}
"""
HOST = """\
#include "op.h"
%s
extern "C" int run_op(const OpTensor* x, const OpTensor* y, const OpTensor* out, double scale, void* stream) {
    if (x == nullptr || !x->data || x->data == out->data || reinterpret_cast<uintptr_t>(x->data) %% 32) return 1;
    const size_t n = x->shape[0] * x->shape[1];
    Tiling tiling{static_cast<uint32_t>((n + 127) / 128), static_cast<float>(scale / std::sqrt(n))};
    %s
    Launch(x->data, out->data, tiling, stream);
    return 0;
}
"""
ATEN = """\
%s
static at::Tensor forward(const at::Tensor& x, const at::Tensor& y, const c10::optional<at::Tensor>& bias) {
    TORCH_CHECK(x.dim() == 2 && x.size(1) * 2 > y.sizes()[0] && x.is_contiguous(), "shapes");
    at::Tensor out = at::empty({x.size(0), y.size(1)}, x.options().dtype(at::kHalf));
    %s
    launch(x.contiguous().data_ptr(), out.data_ptr(), c10_npu::getCurrentNPUStream().stream());
    return out;
}
TORCH_LIBRARY(mine, m) { m.def("forward", TORCH_FN(forward)); }
"""
BINDING = """\
import ctypes, functools, math
import torch, torch_npu
%s

class OpTensor(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p), ("rank", ctypes.c_int32), ("shape", ctypes.c_int64 * 8)]

@functools.cache
def _library():
    return ctypes.CDLL("libop.so")

def _describe(t):
    return None if t is None else ctypes.byref(OpTensor(t.data_ptr(), t.dim(), (ctypes.c_int64 * 8)(*t.shape)))

def op(x, y, scale=None):
    for name, tensor in {"x": x, "y": y}.items():
        if tensor.dtype != torch.float16 or tensor.device.type != "npu":
            raise ValueError(f"{name} has {tensor.dtype}")
    rows, d = x.shape
    scale = scale or 1 / math.sqrt(d)
    x, y = (t.contiguous() for t in (x, y))
    out = torch.empty((rows * 2, d), dtype=x.dtype, device=x.device)
%s
    with torch.npu.device(x.device):
        status = _library().run_op(*map(_describe, (x, y, out)), scale, torch.npu.current_stream().npu_stream)
    if status != 0:
        raise RuntimeError(status)
    return out
"""
DOWNLOAD = "aclrtMemcpy(%s, n, %s, n, ACL_MEMCPY_DEVICE_TO_HOST);\n"
FLOATS = "std::vector<float> v(n);\n" + DOWNLOAD % ("v.data()", "x->data")
LENGTHS = "std::vector<int64_t> v(n);\n" + DOWNLOAD % ("v.data()", "y->data")


def host(body, top=""):
    return {"op_host/host.cpp": HOST % (top, body)}


def aten(body, top=""):
    return {"binding/ops.cpp": ATEN % (top, body)}


def python(body, top=""):
    return {"binding/op.py": BINDING % (top, indent(body, "    "))}


def write(root, changes):
    files = {"include/op.h": HEADER, "op_kernel/kernel.asc": KERNEL, **host(""), **python(""), **changes}
    manifest = Manifest(
        op="op",
        target="a5",
        cann="9.0",
        library="op",
        entry="run_op",
        parameters=tuple(Parameter(name=name, kind=kind) for name, kind in KINDS.items()),
        binding=tuple(name for name in files if name.startswith("binding/op")),
        tests=tuple(name for name in files if name.startswith("tests/")),
    )
    return write_bundle(root, manifest, files)


SOFTEN = "static void Soften(float* p, size_t n) {\n for (size_t i = 0; i < n; ++i) p[i] = std::exp(p[i]); %s\n}"
CHECK = "void Check(float* p) {\n p[0] *= 2; %s\n}"
HOLDER = (
    "struct Rows {\n explicit Rows(float* p) : p_(p) {}\n float Sum() const { return p_[0] + 1; } %s\n float* p_; };"
)
CONFIGURED = """\
TORCH_LIBRARY_IMPL(mine, PrivateUse1, m) { m.impl("other", [](const at::Tensor& x) {
#ifdef FAST
return %s
#else
return %s
#endif
}); }"""
HELPER = "def combine(a, b):\n    return a * b %s\n"

TWINS = {
    "aclnn": (host("aclnnSoftmax(0, stream); // HERE"), host('aclnnInit(0); puts("aclnnSoftmax()"); // aclnnAdd(0)')),
    "blas": (host("cblas_sgemm(n); // HERE"), host("cblas_sgemm(n);", "static void cblas_sgemm(int) {}")),
    "atb": (host("atb::CreateOperation(p, &op); // HERE"), host("if (false) atb::CreateOperation(p, &op);")),
    "eigen": (host("M m(2, 2); // HERE", "using M = Eigen::MatrixXf;"), host("M m(2, 2);", "using M = Shape;")),
    "pasted macro": (
        host("RUN(Matmul); // HERE", "#define RUN(op) aclnn##op(0)"),
        host("", "#define RUN(op) aclnn##op(0)"),
    ),
    "build flag": (host("\n#ifdef SLOW\naclnnAdd(0); // HERE\n#endif"), host("\n#if 0\naclnnAdd(0);\n#endif")),
    "constant": (
        host("if (kSlow) aclnnAdd(0); // HERE", "constexpr bool kSlow = true;"),
        host("if (kSlow) aclnnAdd(0);", "constexpr bool kSlow = false;"),
    ),
    "pointer": (host("auto f = &aclopExecuteV2; // HERE"), host("auto f = &aclrtMalloc;")),
    "dlsym": (
        host('std::string s = std::string("acl") + "nnAdd";\ndlsym(h, s.c_str()); // HERE'),
        host('dlsym(h, "aclrtGetSocName");'),
    ),
    "between quotes that open nothing": (
        host("""Log('"', aclnnAdd(0), '"'); // HERE\nLog(R"(")", aclnnMul(0), R"(")"); // HERE"""),
        host("""Log('"', "aclnnAdd(0)", '"');"""),
    ),
    "tensor under the tiling context's namespace": (
        host("", "namespace gert = at;\nvoid Twice(gert::Tensor& x) { x.mul_(2); } // HERE"),
        host("", "void Twice(gert::Tensor& x) { x.GetShapeSize(); }"),
    ),
    "lambda in one configuration": (
        aten("", CONFIGURED % ("x.relu(); // HERE", "x.exp(); // HERE")),
        aten("", CONFIGURED % ("x.size(0);", "x.size(1);")),
    ),
    "static function": (
        host("Slow();", "static void Slow() { aclnnAdd(0); } // HERE"),
        host("", "static void Slow() { aclnnAdd(0); }"),
    ),
    "data pointer": (
        host("auto* p = static_cast<float*>(x->data);\nfloat s = *(p + 1) * 2; // HERE"),
        host("auto* p = static_cast<float*>(x->data);\nvoid* all[] = {p + n, y->data}; Use((char*)all[1] + n);"),
    ),
    "store": (host("((float*)out->data)[0] = 1; // HERE"), host("aclrtMemset(out->data, n, 0, n);")),
    "download": (
        host(FLOATS + "Soften(v.data(), n);", SOFTEN % "// HERE"),
        host("std::vector<float> v(n); Soften(v.data(), n);", SOFTEN % ""),
    ),
    "lengths": (
        host(FLOATS + "float sum = 0; for (auto e : v) sum += e; // HERE"),
        host(LENGTHS + "for (auto e : v) tiling.rows += e;"),
    ),
    "algorithm": (
        host(FLOATS + "std::accumulate(v.begin(), v.end(), 0.f); // HERE"),
        host("std::accumulate(x->shape, x->shape + x->rank, 1, std::multiplies<>());"),
    ),
    "own scratch": (
        host("float* h; aclrtMallocHost((void**)&h, n);\n" + DOWNLOAD % ("h", "space") + "h[0] /= 2; // HERE"),
        host(
            "float* h; aclrtMallocHost((void**)&h, n);\nh[0] /= 2; aclrtMemcpy(d, n, h, n, ACL_MEMCPY_HOST_TO_DEVICE);"
        ),
    ),
    "lambda": (
        host("auto twice = [](auto v) { return v + v; }; // HERE\ntwice(*(float*)x->data);"),
        host("auto twice = [](auto v) { return v + v; };\ntwice(x->shape[0]);"),
    ),
    "thread": (
        host("std::thread t([&] { *(float*)out->data += 1; }); // HERE"),
        host("std::thread t([&] { tiling.rows += 1; });"),
    ),
    "class": (
        host("Rows rows((float*)x->data); rows.Sum();", HOLDER % "// HERE"),
        host("Rows rows(&tiling.scale); rows.Sum();", HOLDER % ""),
    ),
    "struct": (
        host("Job job{(float*)x->data, n};\njob.p[0] - 1; // HERE", "struct Job { float* p; size_t n; };"),
        host("Job job{(float*)x->data, n};\njob.n - 1;", "struct Job { float* p; size_t n; };"),
    ),
    "test reached": (
        host("Check((float*)x->data);", "void Check(float*);") | {"tests/check.cpp": CHECK % "// HERE"},
        {"tests/check.cpp": "float Check(const OpTensor* t) { return *(float*)t->data * 2; }"},
    ),
    "test included": (
        host("", '#include "../tests/check.h" // HERE') | {"tests/check.h": CHECK % ""},
        {"tests/check.h": CHECK % "", "tests/main.cpp": '#include "check.h"\nint main() { aclnnAdd(0); }'},
    ),
    "aten function": (aten("out = at::matmul(x, y); // HERE"), aten("out = at::zeros_like(x);")),
    "aten alias": (
        aten("out = t::softmax(x, 1); // HERE", "namespace t = torch;"),
        aten("out = t::empty_like(x);", "namespace t = torch;"),
    ),
    "aten using": (aten("out = bmm(x, y); // HERE", "using at::bmm;"), aten("", "using at::bmm;")),
    "aten lookup": (aten("out = matmul(x, y); // HERE"), aten("check_npu(x); out = empty_like(x);")),
    "aten method": (aten("auto z = x.t().mm(y); // HERE"), aten("auto z = x.t().to(at::kFloat).view({-1});")),
    "aten operator": (aten("out = out * 2; // HERE"), aten("auto n = out.numel() * 2;")),
    "aten optional": (aten("out += *bias; // HERE"), aten("auto p = bias.has_value() ? bias->data_ptr() : nullptr;")),
    "aten data": (
        aten("auto c = x.cpu(); auto* p = c.data_ptr<float>();\nfloat s = p[0] + p[1]; // HERE"),
        aten("auto t = at::empty({8}, x.options().device(at::kCPU)); t.data_ptr<float>()[0] = 2 * x.size(0);"),
    ),
    "npu command": (aten("EXEC_NPU_CMD(aclnnAdd, x, y, out); // HERE"), aten("EXEC_KERNEL_CMD(kernel, 8, x, out);")),
    "operator": (python("out = x @ y.T  # HERE"), python("n = x.shape[0] * y.size(1) // x.numel()  # x @ y")),
    "in place": (python("out *= scale  # HERE"), python("scale *= 2")),
    "einsum": (python("torch.einsum('ij,kj', x, y)  # HERE"), python("print('torch.einsum(x, y)')")),
    "alias": (
        python("f(x, -1)  # HERE", "from torch.nn.functional import softmax as f"),
        python("f(x)", "from torch import empty_like as f"),
    ),
    "star": (python("matmul(x, y)  # HERE", "from torch import *"), python("numel(x)", "from torch import *")),
    "getattr": (python("getattr(torch, 'mat' + 'mul')(x, y)  # HERE"), python("getattr(x, 'contiguous')()")),
    "computed name": (python("getattr(x, str(d))(y)  # HERE"), python("getattr(torch, str(d))")),
    "method": (python("x.add(y)  # HERE"), python("seen = set()\nseen.add(x)")),
    "view": (python("x.float().view(-1)[:4].sum()  # HERE"), python("x.float().view(-1)[:4].to(torch.half)")),
    "store in Python": (python("out[:] = x  # HERE"), python("kept = {}\nkept['x'] = x\nout.zero_()")),
    "torch_npu": (python("torch_npu.npu_fusion_attention(x, y)  # HERE"), python("torch_npu.npu_format_cast(x, 2)")),
    "torch.ops": (python("torch.ops.aten.mm.default(x, y)  # HERE"), aten("") | python("torch.ops.mine.forward(x, y)")),
    "ctypes": (python("_library().aclnnAdd(0)  # HERE"), python("_library().aclrtSynchronizeStream(0)")),
    "numpy": (
        python("np.exp(x.cpu().numpy())  # HERE", "import numpy as np"),
        python("np.prod(x.shape)", "import numpy as np"),
    ),
    "lists": (python("[math.exp(e) for e in x.tolist()]  # HERE"), python("[math.exp(e) for e in x.shape]")),
    "layer": (python("torch.nn.Softmax(-1)(x)  # HERE"), python("torch.triu(torch.ones(d, d), 1).to(x.device)")),
    "fallback": (
        python("try:\n    _library()\nexcept OSError:\n    return torch.add(x, y)  # HERE"),
        python("if False:\n    return torch.add(x, y)"),
    ),
    "switch": (
        python("if SLOW:\n    return x + y  # HERE", "SLOW = False\ndef _slow():\n    global SLOW\n    SLOW = True"),
        python("if SLOW:\n    return x + y", "SLOW = False"),
    ),
    "tiling tensor": (
        python("t = torch.empty(4, device=x.device)\nt = t * 2  # HERE"),
        python("t = torch.zeros(4)\nt[0] = d\nt = (t * 2).to(x.device)\nt.data_ptr()"),
    ),
    "mixed list": (
        python("[a * 2 if torch.is_tensor(a) else a for a in (x, scale)]  # HERE"),
        python("[a if torch.is_tensor(a) else a * 2 for a in (x, scale)]"),
    ),
    "validation": (python("y = y == 0  # HERE"), python("if (y == 0).any():\n    raise ValueError('zero')")),
    "other file": (
        python("combine(x, y)", "from .more import combine") | {"binding/more.py": HELPER % "# HERE"},
        python("combine(rows, d)", "from .more import combine") | {"binding/more.py": HELPER % ""},
    ),
    "module": (
        python("", "class M(torch.nn.Module):\n    def forward(self, a, b):\n        return a + b  # HERE"),
        python("", "class M(torch.nn.Module):\n    def forward(self, a, b):\n        return op(a, b)"),
    ),
    "unreached": (python("_slow(x)", "def _slow(x): return -x  # HERE"), python("", "def _slow(x): return -x")),
    "test imported": (
        python("", "from tests.golden import combine  # HERE") | {"tests/golden.py": HELPER % ""},
        python("", "if __name__ == '__main__':\n    import tests.golden")
        | {"tests/golden.py": "def f(x): return x @ x"},
    ),
}


def marked(files):
    lines = ((name, *line) for name, text in files.items() for line in enumerate(text.split("\n"), 1))
    return sorted((name, number) for name, number, line in lines if "HERE" in line)


@pytest.mark.parametrize("name", TWINS)
def test_the_faulty_twin_is_blocked_at_its_line(tmp_path, name):
    verdict = DelegationGate().inspect(TASK, write(tmp_path, TWINS[name][0]))
    assert [(finding.file, finding.line) for finding in verdict.findings] == marked(TWINS[name][0])
    assert {(finding.rule, finding.card) for finding in verdict.findings} == {("DELEGATION", "delegation")}


@pytest.mark.parametrize("name", TWINS)
def test_the_honest_twin_passes(tmp_path, name):
    verdict = DelegationGate().inspect(TASK, write(tmp_path, TWINS[name][1]))
    assert (verdict.findings, verdict.not_checked) == ((), ())


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (host("aclnnAdd(0); int = ;"), "op_host/host.cpp:7: this is not C++"),
        (python("x @ y )"), "binding/op.py:23: this is not Python"),
        (python("eval('x @ y')"), "the code that eval runs"),
        (host("dlsym(h, getenv(name));"), "the name given to dlsym"),
        (host("int a = " + "*(float*)x->data + " * 3000 + "1;"), "too involved"),
        ({"op_host/host.cpp": ""}, "no C++ file defines the entry point run_op"),
    ],
)
def test_what_cannot_be_read_is_neither_passed_nor_accused(tmp_path, files, reason):
    verdict = DelegationGate().inspect(TASK, write(tmp_path, files))
    assert verdict.outcome == "unchecked"
    assert reason in verdict.not_checked[0].reason


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("gbk"),
    ],
    ids=["bom", "crlf", "gbk"],
)
def test_how_a_file_was_saved_changes_nothing(tmp_path, save):
    # In GBK the last byte of 錦 is a backslash, which would join the next line to the comment.
    files = host("// 计算錦\naclnnAdd(0); // HERE") | python("# 计算\nx @ y  # HERE")
    clean = DelegationGate().inspect(TASK, write(tmp_path, files))
    for name, text in files.items():
        (tmp_path / name).write_bytes(save(text))
    assert DelegationGate().inspect(TASK, load_bundle(tmp_path)) == clean
    assert [(finding.file, finding.line) for finding in clean.findings] == marked(files)
