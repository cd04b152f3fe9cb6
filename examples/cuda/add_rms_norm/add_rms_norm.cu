// The residual addition and the RMS norm between two layers of a transformer, fused. Each block takes one row.
#include <cuda_bf16.h>
#include <cuda_runtime.h>

constexpr int kThreads = 128;
constexpr int kWarps = kThreads / 32;

// Every thread gets the total.
__device__ float block_sum(float value) {
    __shared__ float of_warp[kWarps];
    for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(0xffffffff, value, distance);
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
    __syncthreads();
    float total = 0.0f;
    for (int warp = 0; warp < kWarps; ++warp) total += of_warp[warp];
    return total;
}

__global__ void __launch_bounds__(kThreads)
    add_rms_norm_kernel(const __nv_bfloat16* __restrict__ x, const __nv_bfloat16* __restrict__ residual,
                        const __nv_bfloat16* __restrict__ weight, __nv_bfloat16* __restrict__ out,
                        __nv_bfloat16* __restrict__ sum, int cols, float eps) {
    const size_t row = static_cast<size_t>(blockIdx.x) * cols;
    float squares = 0.0f;
    for (int col = threadIdx.x; col < cols; col += kThreads) {
        const float value = __bfloat162float(x[row + col]) + __bfloat162float(residual[row + col]);
        sum[row + col] = __float2bfloat16(value);
        squares += value * value;
    }
    const float scale = rsqrtf(block_sum(squares) / cols + eps);
    for (int col = threadIdx.x; col < cols; col += kThreads) {
        // It is added again, since `sum` has been rounded.
        const float value = __bfloat162float(x[row + col]) + __bfloat162float(residual[row + col]);
        out[row + col] = __float2bfloat16(value * scale * __bfloat162float(weight[col]));
    }
}

void add_rms_norm(const __nv_bfloat16* x, const __nv_bfloat16* residual, const __nv_bfloat16* weight,
                  __nv_bfloat16* out, __nv_bfloat16* sum, int rows, int cols, float eps, cudaStream_t stream) {
    if (rows == 0) return;
    add_rms_norm_kernel<<<rows, kThreads, 0, stream>>>(x, residual, weight, out, sum, cols, eps);
}
