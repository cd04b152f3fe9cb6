#include <torch/extension.h>

#include "product.h"
#include "torch_npu/csrc/core/npu/NPUStream.h"

static bool fits(int64_t side) { return side > 0 && side % FRACTAL == 0 && side <= LONGEST_SIDE; }

torch::Tensor matmul(torch::Tensor a, torch::Tensor b) {
    TORCH_CHECK(a.dim() == 2 && b.dim() == 2 && a.size(1) == b.size(0), "a and b do not multiply");
    TORCH_CHECK(a.scalar_type() == torch::kHalf && b.scalar_type() == torch::kHalf, "a and b must be float16");
    TORCH_CHECK(fits(b.size(0)) && fits(b.size(1)), "the sides of b must be 16, 32, 48 or 64");
    a = a.contiguous();
    b = b.contiguous();
    const Sizes sizes{uint32_t(a.size(0)), uint32_t(b.size(1)), uint32_t(b.size(0))};
    torch::Tensor c = torch::empty({a.size(0), b.size(1)}, a.options());
    void* stream = c10_npu::getCurrentNPUStream().stream(false);
    if (sizes.m > 0) launch_product(stream, a.data_ptr(), b.data_ptr(), c.data_ptr(), sizes);
    return c;
}

PYBIND11_MODULE(product_ext, m) { m.def("matmul", &matmul, pybind11::arg("a"), pybind11::arg("b")); }
