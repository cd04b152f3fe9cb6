#include <ATen/ATen.h>
#include <torch/library.h>

#include "aclrtlaunch_scale.h"
#include "torch_npu/csrc/core/npu/NPUStream.h"

at::Tensor scale_npu(const at::Tensor& x, double factor) {
    TORCH_CHECK(x.scalar_type() == at::kFloat, "x must be fp32");
    at::Tensor y = at::empty_like(x);
    if (x.numel() == 0) return y;
    ACLRT_LAUNCH_KERNEL(scale)(4, c10_npu::getCurrentNPUStream().stream(), x.data_ptr(), y.data_ptr(), x.numel(),
                               factor);
    return y;
}

TORCH_LIBRARY(demo, m) { m.def("scale(Tensor x, float factor) -> Tensor", &scale_npu); }
