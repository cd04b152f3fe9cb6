#include <cuda_runtime.h>
#include <torch/library.h>
#include <torch/types.h>

torch::Tensor square_rows_cuda(torch::Tensor x, torch::Tensor totals, double gain);

torch::Tensor forward(torch::Tensor x, torch::Tensor totals, double gain) {
    TORCH_CHECK(x.is_cuda() && totals.device().is_cuda(), "the tensors must be on the device");
    return square_rows_cuda(x, totals, gain);
}

TORCH_LIBRARY(rows, m) { m.def("square(Tensor x, Tensor totals, float gain) -> Tensor"); }
TORCH_LIBRARY_IMPL(rows, CUDA, m) { m.impl("square", &forward); }
