#include <ATen/AccumulateType.h>
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/types.h>

#include <ATen/cuda/Atomic.cuh>

template <typename scalar_t>
__global__ void square_rows(const torch::PackedTensorAccessor32<scalar_t, 2, torch::RestrictPtrTraits> x,
                            scalar_t* out, float* totals, scalar_t gain) {
    using sum_t = at::acc_type<scalar_t, true>;
    sum_t total = 0;
    for (int col = threadIdx.x; col < x.size(1); col += blockDim.x) {
        const scalar_t value = x[blockIdx.x][col];
        out[blockIdx.x * x.size(1) + col] += value > 0 ? value * value * gain + 1 : -value;
        total += value;
    }
    for (int distance = 16; distance > 0; distance /= 2) total += __shfl_down_sync(0xffffffff, total, distance);
    if (threadIdx.x == 0) gpuAtomicAdd(totals + blockIdx.x, total);
}

torch::Tensor square_rows_cuda(torch::Tensor x, torch::Tensor totals, double gain) {
    const at::cuda::OptionalCUDAGuard guard(device_of(x));
    auto out = torch::ones(x.sizes(), torch::dtype(x.scalar_type()).device(torch::kCUDA));
    const cudaStream_t stream = at::cuda::getCurrentCUDAStream();
    AT_DISPATCH_FLOATING_TYPES_AND2(at::ScalarType::Half, at::kBFloat16, x.scalar_type(), "square_rows", ([&] {
        square_rows<scalar_t><<<x.size(0), 32, 0, stream>>>(
            x.packed_accessor32<scalar_t, 2, torch::RestrictPtrTraits>(), out.data_ptr<scalar_t>(),
            totals.data_ptr<float>(), static_cast<scalar_t>(gain));
    }));
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return out;
}
