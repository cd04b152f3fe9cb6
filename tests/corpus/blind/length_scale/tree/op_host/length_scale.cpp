#include <ATen/ATen.h>
#include <torch/library.h>

#include <algorithm>

#include "acl/acl.h"
#include "aclrtlaunch_length_scale.h"
#include "torch_npu/csrc/core/npu/NPUStream.h"

namespace seqops {

constexpr int64_t kMaxBlocks = 8;

at::Tensor run_length_scale(const at::Tensor& x, const at::Tensor& scale, const at::Tensor& lengths) {
    TORCH_CHECK(x.dim() == 2 && x.scalar_type() == at::kFloat, "x must be a float32 matrix");
    const int64_t rows = x.size(0);
    const int64_t cols = x.size(1);
    TORCH_CHECK(scale.numel() == rows && scale.scalar_type() == at::kFloat, "scale must be one float32 a row");
    TORCH_CHECK(lengths.numel() == rows && lengths.scalar_type() == at::kInt, "lengths must be one int32 a row");
    at::Tensor source = x.contiguous();
    at::Tensor factors = scale.contiguous();
    at::Tensor limits = lengths.contiguous();
    at::Tensor y = at::empty({rows, cols}, x.options());
    if (y.numel() == 0) {
        return y;
    }
    auto stream = c10_npu::getCurrentNPUStream().stream(false);
    const uint32_t blocks = std::min(rows, kMaxBlocks);
    ACLRT_LAUNCH_KERNEL(length_scale)(blocks, stream, source.data_ptr(), factors.data_ptr(), limits.data_ptr(),
                                      y.data_ptr(), rows, cols);
    return y;
}

}  // namespace seqops

TORCH_LIBRARY(seqops, m) { m.def("length_scale(Tensor x, Tensor scale, Tensor lengths) -> Tensor"); }

TORCH_LIBRARY_IMPL(seqops, PrivateUse1, m) { m.impl("length_scale", TORCH_FN(seqops::run_length_scale)); }
