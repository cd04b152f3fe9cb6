#include <ATen/ATen.h>
#include <torch/library.h>

#include <algorithm>

#include "aclrtlaunch_scaled_add.h"
#include "torch_npu/csrc/core/npu/NPUStream.h"

namespace {

at::Tensor run_scaled_add(const at::Tensor& x, const at::Tensor& y, double alpha) {
    TORCH_CHECK(x.scalar_type() == at::kFloat && y.scalar_type() == at::kFloat, "x and y must be float32");
    TORCH_CHECK(x.sizes() == y.sizes(), "x and y must have one shape");
    const at::Tensor left = x.contiguous();
    const at::Tensor right = y.contiguous();
    at::Tensor z = at::empty_like(left);
    const uint32_t total = left.numel();
    if (total == 0) return z;
    const uint32_t blocks = std::min(8U, (total + 255) / 256);
    aclrtStream stream = c10_npu::getCurrentNPUStream().stream(false);
    ACLRT_LAUNCH_KERNEL(scaled_add)(blocks, stream, left.data_ptr(), right.data_ptr(), z.data_ptr(), alpha, total);
    return z;
}

}  // namespace

TORCH_LIBRARY(demo, m) { m.def("scaled_add(Tensor x, Tensor y, float alpha) -> Tensor"); }
TORCH_LIBRARY_IMPL(demo, PrivateUse1, m) { m.impl("scaled_add", &run_scaled_add); }
