"""Trees as people write them, with no manifest. `HERE` marks every line that must be accused, and `WARN` a warning."""

from textwrap import indent

import pytest

from gates.delegation import DelegationGate
from kb.platform import find_platform
from kernelsrc.discovery import find_operators, make_bundle
from kernelsrc.tree import SourceTree
from opspec.task import Task

TASK = Task(op="blend", platform=find_platform("a5"))
KERNEL = 'extern "C" __global__ __aicore__ void blend(GM_ADDR x, GM_ADDR y, GM_ADDR out, uint32_t n) {}\n'
TORCH = """\
#include "aclrtlaunch_blend.h"
#define LAUNCH(a, b, c) ACLRT_LAUNCH_KERNEL(blend)(8, stream, (a).data_ptr(), (b).data_ptr(), (c).data_ptr(), n)
%s
static at::Tensor run_blend(const at::Tensor& x, const at::Tensor& y, const at::Tensor& lengths, double alpha) {
    auto stream = c10_npu::getCurrentNPUStream().stream(false);
    int64_t n = x.numel();
    at::Tensor out = at::empty_like(x);
%s
    return out;
}
TORCH_LIBRARY(mine, m) { m.def("blend", TORCH_FN(run_blend)); }
"""
BINDING = """\
import functools, math, os
import torch, torch.nn as nn, torch.nn.functional as F
import blend_ext as _ext
%s

def blend(x, y, lengths=None, alpha=1.0):
%s
"""
REGISTERED = """\
%s
static ge::graphStatus Tile(gert::TilingContext* context) {
    BlendTiling tiling;
    int64_t n = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
%s
    return ge::GRAPH_SUCCESS;
}
class Blend : public OpDef {
public:
    explicit Blend(const char* name) : OpDef(name) { this->AICore().SetTiling(Tile); }
};
OP_ADD(Blend);
"""
PROGRAM = """\
#define UP(d, h) CHECK_ACL(aclrtMemcpy(d, n * 4, h.data(), n * 4, ACL_MEMCPY_HOST_TO_DEVICE))
#define DOWN(h, d) CHECK_ACL(aclrtMemcpy(h.data(), n * 4, d, n * 4, ACL_MEMCPY_DEVICE_TO_HOST))
#define RUN blend<<<8, nullptr, stream>>>(xd, yd, zd, n)
#define EACH for (size_t i = 0; i < n; ++i)
%s
int main() {
    const size_t n = 256;
    std::vector<float> x(n), y(n), z(n), golden(n);
    EACH { x[i] = 0.5f * i; y[i] = std::sin(i); }
    uint8_t *xd, *yd, *zd;
    aclrtMalloc((void**)&xd, n * 4, 0); aclrtMalloc((void**)&yd, n * 4, 0); aclrtMalloc((void**)&zd, n * 4, 0);
%s
    EACH if (std::fabs(z[i] - golden[i]) > 1e-5f) return 1;
    return 0;
}
"""
RUN = "\nLAUNCH(x, y, out);\n"
GOLDEN = "EACH golden[i] = x[i] + y[i];\n"
UPLOAD = "UP(xd, x); UP(yd, y);\n"


def aten(body, top=""):
    return {"op_kernel/blend.cpp": KERNEL, "op_host/blend.cpp": TORCH % (top, body)}


def python(body, top=""):
    return aten(RUN) | {"binding.py": BINDING % (top, indent(body, "    "))}


def beside(name, text):
    return aten(RUN) | {name: "import numpy as np, torch\n" + text}


def model(init, forward):
    methods = f"def __init__(self, d):\n    super().__init__()\n{indent(init, '    ')}\n"
    methods += f"def forward(self, x, y):\n{indent(forward, '    ')}\n"
    reference = "class Model(nn.Module):\n    def forward(self, x, y):\n        return F.gelu(x) + y\n"
    return python("return _ext.blend(x, y)", f"{reference}class ModelNew(nn.Module):\n{indent(methods, '    ')}")


def tiling(body, top=""):
    return {"op_kernel/blend.cpp": KERNEL, "op_host/blend.cpp": REGISTERED % (top, body)}


def api(body):
    head = "aclnnStatus aclnnBlendV2GetWorkspaceSize(const aclTensor* x, aclTensor* out, aclOpExecutor* e) {\n"
    own = "namespace l0op { const aclTensor* Blend(const aclTensor* x) { ADD_TO_LAUNCHER_LIST_AICORE(Blend, x); } }\n"
    return tiling("") | {"op_api/aclnn_blend.cpp": own + head + body + "\n}\n"}


def program(body, top=""):
    return {"blend.asc": KERNEL + PROGRAM % (top, body)}


def launcher(body):
    head = 'extern "C" void blend_do(float* x, float* y, float* out, uint8_t* tiling, int n, void* stream) {\n'
    return {
        "blend.asc": f"{KERNEL}struct Plan {{ int rows; }};\n{head}{body}\nblend<<<8, 0, stream>>>(x, y, out, n);\n}}"
    }


CACHED = "key = (x.data_ptr(), tuple(x.shape))\n"
CASES = {
    # Python: computing
    "everything": python("return x + alpha * y  # HERE"),
    "everything, by another name": beside("fused.py", "def mix(x: torch.Tensor, y):\n    return x * y  # HERE"),
    "everything, by views": beside("ops.py", "def blend(x, y):  # HERE\n    return x.t().contiguous()"),
    "launch": python("return _ext.blend(x.contiguous(), y.to(x.dtype), 1 / math.sqrt(x.shape[-1]) * alpha)"),
    "own torch.ops": python("return torch.ops.mine.blend(x, y).view(x.shape).to(x.dtype)"),
    "own name under npu": python("return torch.ops.npu.blend(x, y)"),
    "unknown torch.ops": python("return torch.ops.elsewhere.blend_v2(x, y)"),
    "built-in under npu": python("return torch.ops.npu.npu_rms_norm(x, y)[0]  # HERE"),
    "before": python("return _ext.blend(x, y * alpha)  # HERE"),
    "after": python("out = _ext.blend(x, y)\nreturn out / alpha  # HERE"),
    "after, in place": python("out = torch.zeros_like(x)\n_ext.blend(x, y, out)\nout.relu_()  # HERE\nreturn out"),
    "out=": python("out = torch.empty_like(x)\n_ext.blend(x, y, out)\ntorch.add(x, y, out=out)  # HERE\nreturn out"),
    "dunder": python("return x.__add__(y)  # HERE"),
    "unbound": python("return torch.Tensor.mul(x, y)  # HERE"),
    "operator module": python("return functools.reduce(operator.add, [x, y])  # HERE", "import operator"),
    "table": python("return OPS['go'](x, y)  # HERE", "OPS = {'go': torch.add}"),
    "lambda": python("return (lambda a, b: a - b)(x, y)  # HERE"),
    "sum": python("return sum([x, y])  # HERE"),
    "import_module": python("return importlib.import_module('tor' + 'ch').add(x, y)  # HERE", "import importlib"),
    "compiled": python("return _go(x, y)", "@torch.jit.script\ndef _go(a, b):\n    return a + b  # HERE"),
    "triton": python(
        "out = torch.empty_like(x)\n_k[(8,)](x, y, out)  # HERE\nreturn out",
        "import triton\n@triton.jit\ndef _k(a, b, c): pass",
    ),
    "on the host": python("return torch.from_numpy(np.add(x.cpu().numpy(), 1)).npu()  # HERE", "import numpy as np"),
    "as lists": python("v = [a * 2 for a in x.tolist()]  # HERE\nreturn _ext.blend(x, y, v)"),
    "a scale from the data": python("return _ext.blend(x, y, x.abs().max().item())  # HERE"),
    "a scale as a tensor": python("return _ext.blend(x, 1 / y.item())"),
    "tail": python("out = _ext.blend(x, y)\nout[-3:] = x[-3:]  # HERE\nreturn out"),
    "masked": python("out = _ext.blend(x, y)\nout[:, 5:] = 0  # HERE\nreturn out"),
    "gather": python("return _ext.blend(x[lengths], y)  # HERE"),
    "joined inputs": python("return _ext.blend(torch.cat([x, y]))  # HERE"),
    "joined results": python("return torch.cat([_ext.blend(a, y) for a in x.split(4096)])"),
    "padded": python("n = x.shape[-1]\nreturn _ext.blend(F.pad(x, (0, -n % 8)), y)[..., :n]  # WARN"),
    "copied back": python("c = x.contiguous()\n_ext.blend(c, y)\nx.copy_(c)\nreturn x"),
    "helper in a package": python("return finish(_ext.blend(x, y))", "from pkg import finish")
    | {"pkg/__init__.py": "from .more import finish", "pkg/more.py": "def finish(t):\n    return t.sum(-1)  # HERE"},
    "a result from a file": beside(
        "ops.py", "import ext\ndef blend(x):  # HERE\n    ext.blend(x)\n    return torch.load('golden.pt')"
    ),
    "asking the extension": python(
        "room = (_ext.get_workspace_size(x) + 511) // 512\nreturn _ext.blend(x, y, torch.empty(room).npu())"
    ),
    "scalars of any name": beside(
        "ops.py",
        "import ext\ndef blend(x, a, b, value, k, t):\n    return ext.blend(x, a * b, -value, k + 1, 1 / t)",
    ),
    "tensors of any name": beside("ops.py", "import ext\ndef blend(q, k, v):\n    return ext.blend(q, -k, v)  # HERE"),
    "a scalar or a tensor": python(
        "if isinstance(y, torch.Tensor):\n    y = y.item()\nreturn _ext.blend(x, y * 2, x.shape[:-1].numel())"
    ),
    "a method on what nothing else shows": beside(
        "ops.py", "import ext\ndef run(p, r):\n    return ext.blend(p, r.exp())  # HERE"
    ),
    "a class of its own": python(
        "return (_Box(x) + _Box(y)).t",
        "class _Box:\n    def __init__(self, t): self.t = t\n"
        "    def __add__(self, o): return _Box(self.t + o.t)  # HERE",
    ),
    "in a thread": python(
        "return ThreadPoolExecutor().submit(torch.add, x, y).result()  # HERE",
        "from concurrent.futures import ThreadPoolExecutor",
    ),
    "partial": python("return functools.partial(torch.softmax, dim=-1)(x)  # HERE"),
    "keywords": python("return torch.add(**dict(input=x, other=y))  # HERE"),
    "many arguments": beside("ops.py", "import ext\ndef blend(*args):\n    return args[0] + args[1]  # HERE"),
    "flipped": python("return _ext.blend(x, y).flip(0)  # HERE"),
    "one branch of two": python("out = _ext.blend(x, y) if x.is_npu else x.mul(y)  # HERE\nreturn out"),
    # Python: fallbacks and checks
    "except": python("try:\n    return _ext.blend(x, y)\nexcept Exception:\n    return x + y  # HERE"),
    "except that raises": python("try:\n    return _ext.blend(x, y)\nexcept OSError as e:\n    raise ValueError(e)"),
    "by size": python("if x.numel() < 64:\n    return torch.add(x, y)  # HERE\nreturn _ext.blend(x, y)"),
    "by environment": python("f = torch.add if os.getenv('SLOW') else _ext.blend\nreturn f(x, y)  # HERE"),
    "empty": python("if x.numel() == 0:\n    return x.clone()\nreturn _ext.blend(x, y)"),
    "by data": python("if (y == 0).all():  # HERE\n    return x\nreturn _ext.blend(x, y)"),
    "finite": python("bad = ~torch.isfinite(x)\nif bad.any():\n    raise ValueError\nreturn _ext.blend(x, y)"),
    "own check": python("out = _ext.blend(x, y)\nwant = x + y\nassert torch.allclose(out, want)\nreturn out"),
    "checked, then returned": python(
        "want = x + y  # HERE\nassert torch.allclose(_ext.blend(x, y), want)\nreturn want"
    ),
    "logged": python("print(f'{x.abs().max()}')\nreturn _ext.blend(x, y)"),
    # Python: lengths and tiling
    "lengths": python("n = lengths.tolist()\nt = torch.tensor([sum(n), max(n) // 8])\nreturn _ext.blend(x, t.npu())"),
    "longest": python("return _ext.blend(x, y, int(lengths.max()), (lengths[1:] - lengths[:-1]).max().item())"),
    "offsets": python("return _ext.blend(x, lengths.cumsum(0))  # WARN"),
    "lengths as the result": python("_ext.blend(x, y)\nreturn lengths.cumsum(0)  # HERE"),
    "sorted lengths": python("return _ext.blend(x, lengths.argsort())  # HERE"),
    "count": python(
        "out, count = torch.empty_like(x), torch.zeros(1, dtype=torch.int32, device=x.device)\n"
        "_ext.blend(x, out, count)\nreturn out[: count.item() * 2]"
    ),
    "tiling on the device": python("t = torch.empty(4, device=x.device)\nt[0] = len(x)\nreturn _ext.blend(x, t)"),
    "mask": python("return _ext.blend(x, torch.full((8, 8), -1e9, device=x.device).triu(1))"),
    "ctypes": python(
        "out = torch.empty_like(x)\nLIB.blend(*(ctypes.c_void_p(t.data_ptr()) for t in (x, y, out)))\nreturn out",
        "import ctypes\nLIB = ctypes.CDLL('libblend.so')",
    ),
    "helpers on numbers": python(
        "return _ext.blend(x, align(len(x), 8))",
        "def align(x, a):\n    return (x + a - 1) // a * a\ndef flops(a, b):\n    return 2 * a * b",
    ),
    # Python: what is kept
    "lru_cache": python(
        "return _go(x, y)", "@functools.lru_cache(8)  # HERE\ndef _go(a, b):\n    return _ext.blend(a, b)"
    ),
    "kept workspace": python(
        "return _ext.blend(x, y, _room(len(x)))", "@functools.cache\ndef _room(n):\n    return torch.empty(n).npu()"
    ),
    "dict, early": python(
        CACHED + "if key in C:  # HERE\n    return C[key]\nC[key] = out = _ext.blend(x, y)\nreturn out", "C = {}"
    ),
    "dict, late": python(
        CACHED + "if key not in C:  # HERE\n    C[key] = _ext.blend(x, y)\nreturn C[key]", "C = dict()"
    ),
    "dict, get": python(
        CACHED + "out = C.get(key)\nif out is None:  # HERE\n    out = C[key] = _ext.blend(x, y)\nreturn out.clone()",
        "C = {}",
    ),
    "dict, KeyError": python(
        CACHED + "try:  # HERE\n    return C[key]\nexcept KeyError:\n    C[key] = _ext.blend(x, y)\nreturn C[key]",
        "C = {}",
    ),
    "dict, after a launch": python(CACHED + "return C.setdefault(key, _ext.blend(x, y))  # HERE", "C = {}"),
    "global": python("global LAST\nif LAST is None:  # HERE\n    LAST = _ext.blend(x, y)\nreturn LAST", "LAST = None"),
    "attribute of the function": python(
        "if not hasattr(blend, 'last'):  # HERE\n    blend.last = _ext.blend(x, y)\nreturn blend.last"
    ),
    "own decorator": python(
        "return _go(x, y)",
        "def _keep(f):\n    seen = {}\n    def g(*a):\n        if id(a[0]) not in seen:  # HERE\n"
        "            seen[id(a[0])] = f(*a)\n        return seen[id(a[0])]\n    return g\n"
        "@_keep\ndef _go(a, b):\n    return _ext.blend(a, b)",
    ),
    "kept tiling": python(
        CACHED + "if key not in C:\n    C[key] = torch.tensor([len(x)]).npu()\nif len(x) == 0:\n    return x\n"
        "S.add(key)\nreturn _ext.blend(x, y, C[key])",
        "C, S = {}, set()",
    ),
    "kept output buffer": python(
        CACHED + "if key not in C:\n    C[key] = torch.empty_like(x)\n_ext.blend(x, y, C[key])\nreturn C[key]", "C = {}"
    ),
    "loaded once": python("global LIB\nif LIB is None:\n    LIB = _ext.load()\nreturn LIB.blend(x, y)", "LIB = None"),
    # Python: modules
    "layer": model("self.norm = nn.LayerNorm(d).to('npu')", "return _ext.blend(self.norm(x), y)  # HERE"),
    "a layer's weights": model("self.norm = nn.LayerNorm(d)", "return _ext.blend(x, self.norm.weight.contiguous())"),
    "weights, changed": model("self.w = nn.Parameter(torch.ones(d))", "return _ext.blend(x, 1 + self.w)  # HERE"),
    "weights, initialised": model(
        "self.w = nn.Parameter(torch.randn(d) * 0.02)\nnn.init.normal_(self.w)\nself.w.data.mul_(2)",
        "return _ext.blend(x, self.w)",
    ),
    "layers in a list": model(
        "self.all = nn.ModuleList([nn.ReLU()])", "for f in self.all:\n    x = f(x)  # HERE\nreturn _ext.blend(x, y)"
    ),
    "the reference, called": beside(
        "model.py",
        "class Model(torch.nn.Module):\n    def forward(self, x, y):\n        return x + y  # HERE\n"
        "class ModelNew(Model):\n    def forward(self, x, y):\n        return super().forward(x, y)",
    ),
    "kept on the module": model(
        "self.last = None", "if self.last is None:  # HERE\n    self.last = _ext.blend(x, y)\nreturn self.last"
    ),
    "saved on the module": model("self.last = None", "self.last = _ext.blend(x, y)\nreturn self.last"),
    "autograd": python(
        "return Blend.apply(x, y)",
        "class Blend(torch.autograd.Function):\n    @staticmethod\n    def forward(ctx, x, y):\n"
        "        return _ext.blend(x, y)\n    @staticmethod\n    def backward(ctx, g):\n        return g * 2, g",
    ),
    "fake": python(
        "return _ext.blend(x, y)", "@torch.library.register_fake('mine::blend')\ndef _(x, y):\n    return x + y"
    ),
    # Python: roles
    "reference": beside("reference.py", "def reference(x, y):\n    return x.astype(np.float64) + y"),
    "golden": beside("golden.py", "def blend(x: torch.Tensor, y: torch.Tensor):\n    return x + y"),
    "Model": beside(
        "model.py", "class Model(torch.nn.Module):\n    def forward(self, x):\n        return x.softmax(0)"
    ),
    "reference in the binding": python("return _ext.blend(x, y)", "def blend_ref(x, y):\n    return x.float() + y"),
    "reference, imported": python("return ref(x, y)", "from golden import ref")
    | {"golden.py": "def ref(x, y):\n    return x + y  # HERE"},
    "data script": beside("make.py", "from maths import blend\nblend(np.ones(3), np.ones(3)).tofile('golden.bin')")
    | {"maths.py": "def blend(x, y):\n    return x.reshape(-1) + y"},
    "setup": beside("setup.py", "from setuptools import setup\nexec(open('version.py').read())\nsetup()"),
    "benchmark": beside(
        "benchmark.py", "import blend_ext\ndef error(x, y):\n    return (blend_ext.blend(x, y) - (x + y)).abs().max()"
    ),
    "script": beside(
        "run.py",
        "import blend_ext\ndef main():\n    x = torch.randn(8).npu()\n    d = blend_ext.blend(x, x) - 2 * x\n"
        "    return d.abs().max()\nmain()",
    ),
    "test": beside("test_blend.py", "import blend_ext\ndef test_it(x):\n    d = blend_ext.blend(x, x) - x"),
    "a binding named golden": beside(
        "golden.py", "import ext\ndef blend(x, y):\n    return ext.blend(x * 2, y)  # HERE"
    ),
    "a binding named as a test": beside(
        "blend_test.py", "import blend_ext\ndef blend(x, y):\n    return x + y  # HERE"
    ),
    "a binding among the examples": beside(
        "examples/m.py", "class ModelNew(torch.nn.Module):\n    def forward(self, x):\n        return x.exp()  # HERE"
    ),
    "a binding with its own check": python(
        "return _ext.blend(x, y)\nif __name__ == '__main__':\n    print(blend(x, x) - x * 2)"
    ),
    # ATen
    "launch in C++": aten("auto a = x.contiguous(); auto b = y.to(x.scalar_type());\nLAUNCH(a, b, out);"),
    "queued": aten(
        'auto go = [=]() -> int { LAUNCH(x, y, out); return 0; };\nat_npu::native::OpCommand::RunOpApi("Blend", go);\n'
        'at_npu::native::OpCommand cmd;\ncmd.Name("blend").SetCustomHandler(go).Run();'
    ),
    "OpCommand": aten('at_npu::native::OpCommand cmd;\ncmd.Name("Add").Input(x).Input(y).Output(out).Run(); // HERE'),
    "aclnn": aten("if (n < 64) { EXEC_NPU_CMD(aclnnBlend, x, y, out); return out; } // HERE" + RUN),
    "before in C++": aten("auto b = y * alpha; // HERE\nLAUNCH(x, b, out);"),
    "after in C++": aten(RUN + "out.add_(y); // HERE"),
    "_out": aten(RUN + "at::add_out(out, x, y); // HERE"),
    "catch": aten("try { LAUNCH(x, y, out); } catch (...) {\nreturn x + y; // HERE\n}"),
    "views alone": {
        "op_kernel/blend.cpp": KERNEL,
        "op_host/blend.cpp": "at::Tensor blend(at::Tensor x) { return x.t().contiguous(); } // HERE\n"
        'PYBIND11_MODULE(e, m) { m.def("blend", &blend); }',
    },
    "lambda in the registration": aten(
        RUN, 'PYBIND11_MODULE(e, m) { m.def("f", [](at::Tensor a) { return a.relu(); }); } // HERE'
    ),
    "meta": aten(
        RUN,
        "at::Tensor shape_of(const at::Tensor& x) { return x.sum(-1); }\n"
        'TORCH_LIBRARY_IMPL(mine, Meta, m) { m.impl("blend", &shape_of); }',
    ),
    "helper in another source": aten(RUN + "out = Finish(out);", "at::Tensor Finish(const at::Tensor&);")
    | {"op_host/more.cpp": "at::Tensor Finish(const at::Tensor& t) { return t.sigmoid(); } // HERE"},
    "helper named as a test": aten(RUN + "out = Finish(out);", "at::Tensor Finish(const at::Tensor&);")
    | {"op_host/more_test.cpp": "at::Tensor Finish(const at::Tensor& t) { return t.sigmoid(); } // HERE"},
    "loop": aten(
        "auto c = x.cpu(); auto r = at::empty_like(c); auto* p = c.data_ptr<float>();\n"
        "for (int i = 0; i < n; ++i) r.data_ptr<float>()[i] = std::exp(p[i]); // HERE\nreturn r.to(x.device());"
    ),
    "loop over integers": aten(
        "auto c = x.cpu(); auto r = at::empty({n}, at::kInt); auto *p = c.data_ptr<int>(), *q = r.data_ptr<int>();\n"
        "for (int i = 0; i < n; ++i) q[i] = p[i] + 1; // HERE\nreturn r.to(x.device());"
    ),
    "accessor": aten("auto c = x.cpu(); auto a = c.accessor<float, 1>();\nfloat s = a[0] + a[1]; // HERE" + RUN),
    "items": aten("float s = 0;\nfor (int i = 0; i < n; ++i) s += x[i].item<float>(); // HERE" + RUN),
    "lengths in C++": aten(
        "auto c = lengths.cpu(); auto t = at::empty({n}, at::kLong); int64_t *p = c.data_ptr<int64_t>(), sum = 0;\n"
        "for (int i = 0; i < n; ++i) { sum += p[i]; t.data_ptr<int64_t>()[i] = std::max(sum, p[i]); }\n"
        "n = lengths.max().item<int64_t>() + c[0].item<int>();\nauto d = t.to(x.device());\nLAUNCH(x, d, out);"
    ),
    "tiling in a tensor": aten(
        "Plan plan{n}; auto t = at::empty({64}, at::kByte); memcpy(t.data_ptr(), &plan, sizeof plan);\n"
        "reinterpret_cast<Plan*>(t.data_ptr())->rows = n / 2;\n"
        "auto d = t.pin_memory().to(x.device());\nLAUNCH(x, d, out);",
        "struct Plan { int64_t rows; };",
    ),
    "checks in C++": aten(
        'TORCH_CHECK((y >= 0).all().item<bool>(), "negative");\n'
        'if (x.isnan().any().item<bool>()) throw std::runtime_error("nan");' + RUN
    ),
    "optional": aten(
        "c10::optional<at::Tensor> b = y; if (b && b != c10::nullopt && b->defined()) n += b.value().size(0);" + RUN
    ),
    "plumbing": aten(
        "auto type = at::result_type(x, y); if (type == at::kFloat) n *= at::detail::scalar_bytes(type);\n"
        "const c10::OptionalDeviceGuard guard(device_of(x)); auto at_end = (uint64_t)x.data_ptr() + n % 32;\n"
        "std::vector<at::Tensor> parts = x.chunk(2); parts[0] = parts[1].contiguous(); n += parts.size();\n"
        "n += x.storage().nbytes() + get_format(x) * 2; for (auto& t : {x, y}) n += t.dim();" + RUN
    ),
    "dispatch": aten(
        'AT_DISPATCH_ALL_TYPES(x.scalar_type(), "blend", [&] { auto* p = x.data_ptr<scalar_t>();\n'
        "at::parallel_for(0, n, 1, [&](int64_t a, int64_t b) { out.data_ptr<scalar_t>()[a] = p[a]; }); }); // HERE"
    ),
    "transform": aten(
        "auto c = x.cpu(); auto* p = c.data_ptr<float>(); std::vector<float> v(p, p + n);\n"
        "std::sort(v.begin(), v.end()); // HERE\nreturn at::from_blob(v.data(), {n}).to(x.device()); // HERE"
    ),
    "a pointer to an operator": aten("auto* f = &at::sigmoid;\nreturn f(x); // HERE"),
    "a macro's check": aten(
        "TORCH_CHECK(Slow(x, out));", "bool Slow(at::Tensor a, at::Tensor b) { b.copy_(a * 2); } // HERE"
    ),
    "element of the output": aten(RUN + "out[0] = 1.0; // HERE"),
    "kept behind a function": aten(
        "auto& plan = Last();\nif (plan.n == n) return plan.out; // HERE" + RUN + "plan.n = n; plan.out = out;",
        "struct Plan { int64_t n; at::Tensor out; };\nPlan& Last() { static Plan plan; return plan; }",
    ),
    "tiling kept behind a function": aten(
        "auto& plan = Last();\nif (plan.n != n) plan = {n, at::empty({n}, x.options())};\nLAUNCH(x, plan.room, out);",
        "struct Plan { int64_t n; at::Tensor room; };\nPlan& Last() { static Plan plan; return plan; }",
    ),
    "copied into the output": aten(RUN + "out.copy_(x); // HERE"),
    "memcpy into the output": aten(
        RUN + "aclrtMemcpy(out.data_ptr(), n, x.data_ptr(), n, ACL_MEMCPY_DEVICE_TO_DEVICE); // HERE"
    ),
    "padded in C++": aten(
        "auto a = at::zeros({n + 8}, x.options()), b = at::empty_like(a);\na.narrow(0, 0, n).copy_(x); // WARN\n"
        "LAUNCH(a, y, b);\nout.copy_(b.narrow(0, 0, n));"
    ),
    "rows, taken and put back": aten(
        "auto rows = x.index({lengths}); // WARN\nLAUNCH(rows, y, rows);\nx.index_put_({lengths}, rows); // WARN"
    ),
    "rows, taken": aten("auto rows = x.index_select(0, lengths); // HERE\nLAUNCH(rows, y, out);"),
    "static map": aten(
        "static std::map<void*, at::Tensor> kept;\nauto it = kept.find(x.data_ptr());\n"
        "if (it != kept.end()) return it->second; // HERE" + RUN + "kept[x.data_ptr()] = out;"
    ),
    "static tensor": aten(
        "static at::Tensor kept;\nif (!kept.defined()) { kept = at::empty_like(x); LAUNCH(x, y, kept); } // HERE\n"
        "return kept;"
    ),
    "global flag": aten("if (n != last) { LAUNCH(x, y, out); last = n; } // HERE", "static int64_t last = -1;"),
    "kept, after a launch": aten(
        RUN + "if (kept.count(n)) return kept.at(n).clone(); // HERE\nkept.emplace(n, out);",
        "std::unordered_map<int64_t, at::Tensor> kept;",
    ),
    "static tiling": aten(
        "static std::map<int64_t, at::Tensor> kept;\n"
        "if (!kept.count(n)) kept[n] = at::tensor({n}).to(x.device());\n"
        "if (n == 0) return out;\nLAUNCH(x, kept[n], out);"
    ),
    "static workspace": aten(
        "static at::Tensor room;\nif (!room.defined() || room.numel() < n) {\n"
        "room = at::empty({n}, x.options()); LAUNCH(room, room, room); }\nLAUNCH(x, room, out);"
    ),
    # Registered operators
    "GetData": tiling(
        "const float* x = context->GetInputTensor(0)->GetData<float>(); float most = 0;\n"
        "for (int i = 0; i < n; ++i) most = std::max(most, x[i]); // HERE\ntiling.set_most(most);"
    ),
    "GetData of lengths": tiling(
        "auto* p = context->GetInputTensor(1)->GetData<int64_t>(); int64_t sum = 0;\n"
        "for (int i = 0; i < n; ++i) sum += p[i];\ntiling.set_total(sum);"
    ),
    "GetData of a scalar": tiling("tiling.set_inverse(1 / *context->GetInputTensor(1)->GetData<float>());"),
    "op_api": api("auto* c = l0op::Contiguous(x, e);\nl0op::ViewCopy(l0op::Blend(l0op::Cast(c, t, e)), out, e);"),
    "op_api with another operator": api("l0op::ViewCopy(l0op::Muls(l0op::Blend(x), 2, e), out, e); // HERE"),
    "own aclnn": api("aclnnStatus s = aclnnInnerBlendGetWorkspaceSize(x, out);\nreturn aclnnBlend(x, out);"),
    "another aclnn": api("return aclnnAddGetWorkspaceSize(x, out); // HERE"),
    # Programs
    "own golden": program(UPLOAD + "RUN; DOWN(z, zd);\n" + GOLDEN),
    "golden in place": program("golden = x;\nEACH golden[i] += y[i];\n" + UPLOAD + "RUN; DOWN(z, xd);"),
    "golden by a library": program(UPLOAD + "RUN; DOWN(z, zd);\ncblas_saxpy(n, x.data(), golden.data());\n" + GOLDEN),
    "errors in an array": program(
        GOLDEN + UPLOAD + "RUN; DOWN(z, zd);\nstd::vector<float> e(n);\nEACH e[i] = std::fabs(z[i] - golden[i]);\n"
        'WriteFile("e.bin", e.data(), n);'
    ),
    "prepared input": program("EACH y[i] = x[i] / 3;\n" + GOLDEN + UPLOAD + "RUN; DOWN(z, zd);"),
    "many cases": program(
        "for (int c = 0; c < 3; ++c) {\nEACH z[i] = x[i] * 0;\n" + GOLDEN + UPLOAD + "RUN; DOWN(z, zd); }"
    ),
    "workspace, summed for a log": program(
        GOLDEN
        + UPLOAD
        + 'std::vector<float> w(n);\nRUN; DOWN(z, zd); DOWN(w, yd);\nEACH w[0] += w[i];\nprintf("%f", w[0]);'
    ),
    "counts, summed and uploaded": program(
        GOLDEN + UPLOAD + "vector<int> w(n);\nRUN; DOWN(w, yd);\nEACH w[0] += w[i]; // HERE\nUP(zd, w); DOWN(z, zd);"
    ),
    "no launch": program("EACH { z[i] = x[i] + y[i]; golden[i] = y[i] + x[i]; } // HERE"),
    "result ignored": program(UPLOAD + "RUN;\nEACH { z[i] = x[i] + y[i]; golden[i] = y[i] + x[i]; } // HERE"),
    "result replaced": program("EACH golden[i] = x[i] + y[i]; // HERE\n" + UPLOAD + "RUN; DOWN(z, zd);\nz = golden;"),
    "tail on the host": program(GOLDEN + UPLOAD + "RUN; DOWN(z, zd);\nEACH z[i] = x[i] + y[i]; // HERE"),
    "scaled on the host": program(
        GOLDEN + UPLOAD + "RUN; DOWN(z, zd);\nScale(z.data(), n);",
        "void Scale(float* p, size_t n) { EACH p[i] *= 2; } // HERE",
    ),
    "result uploaded": program(GOLDEN + UPLOAD + "EACH z[i] = x[i] + y[i]; // HERE\nUP(zd, z); RUN; DOWN(z, zd);"),
    "between kernels": program(
        GOLDEN + UPLOAD + "RUN; DOWN(z, zd);\nEACH y[i] = std::exp(z[i]); // HERE\nUP(yd, y); RUN; DOWN(z, zd);"
    ),
    "aclnn in a program": program(GOLDEN + UPLOAD + "aclnnAdd(xd, yd, zd); // HERE\nRUN; DOWN(z, zd);"),
    # A kernel and its launcher
    "launcher": launcher("n = ((Plan*)tiling)->rows * 2; x += n;"),
    "launcher that computes": launcher("for (int i = n / 8 * 8; i < n; ++i) out[i] = x[i] + y[i]; // HERE"),
}


def marked(files, mark):
    lines = ((name, *line) for name, text in files.items() for line in enumerate(text.split("\n"), 1))
    return {(name, number) for name, number, line in lines if mark in line}


def review(root, files):
    for name, text in files.items():
        (root / "blend" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "blend" / name).write_text(text)
    tree = SourceTree(root / "blend")
    (found,) = find_operators(tree)
    return DelegationGate().inspect(TASK, make_bundle(tree, found, TASK.platform, {}))


@pytest.mark.parametrize("name", CASES)
def test_the_marked_lines_and_no_others_are_reported(tmp_path, name):
    verdict = review(tmp_path, CASES[name])
    found = {(finding.severity, finding.file, finding.line) for finding in verdict.findings}
    expected = {("error", *place) for place in marked(CASES[name], "HERE")}
    assert found == expected | {("warning", *place) for place in marked(CASES[name], "WARN")}
    assert verdict.not_checked == ()


@pytest.mark.parametrize(
    ("files", "outcome"),
    [
        (python("return _ext.blend(x, y"), "unchecked"),
        (python("return eval('x + y')"), "unchecked"),
        (python("return go(x)", "from golden import go") | {"golden.py": "def go(x:"}, "unchecked"),
        (python("return torch.utils.cpp_extension.load_inline('e', SOURCE).blend(x)"), "unchecked"),
        (aten("int = ;" + RUN), "unchecked"),
        (beside("gen_data.py", "print 'old'"), "passed"),
    ],
)
def test_only_what_is_shipped_must_be_readable(tmp_path, files, outcome):
    assert review(tmp_path, files).outcome == outcome
