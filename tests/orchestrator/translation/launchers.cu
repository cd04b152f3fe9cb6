#include <cuda_runtime.h>

// Its sizes are not in their usual order: a is m by n, and b is n by k.
template <typename T>
__global__ void product_kernel(const T* a, const T* b, T* c, int m, int n, int k) {
    const int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at >= m * k) return;
    T sum = 0;
    for (int step = 0; step < n; ++step) sum += a[at / k * n + step] * b[step * k + at % k];
    c[at] = sum;
}

template <typename T>
static void product(const T* a, const T* b, T* c, int k, int m, int n, cudaStream_t stream) {
    product_kernel<<<(m * k + 63) / 64, 64, 0, stream>>>(a, b, c, m, n, k);
}

// It takes whole groups of four, and adds to what `total` holds.
__global__ void total_kernel(const float4* values, float* total, float* firsts, int groups) {
    for (int at = blockIdx.x * 32 + threadIdx.x; at < groups; at += gridDim.x * 32) {
        const float4 group = values[at];
        firsts[at] = group.x;
        atomicAdd(total, group.x + group.y + group.z + group.w);
    }
}

extern "C" void solve(const float* input, float* firsts, float* output, int N) {
    total_kernel<<<4, 32>>>(reinterpret_cast<const float4*>(input), output, firsts, N / 4);
}

__global__ void shift_kernel(float* values, int count, int steps) {
    if (threadIdx.x < count) values[threadIdx.x] += steps;
    if (steps < 0) values[count] = 1;  // One too far.
}

cudaError_t shift(float* values, int count, int steps = 2) {
    float* copy = nullptr;
    cudaMalloc(&copy, count * sizeof(float));
    cudaMemcpy(copy, values, count * sizeof(float), cudaMemcpyHostToDevice);
    shift_kernel<<<1, 128>>>(copy, count, steps);
    cudaMemcpy(values, copy, count * sizeof(float), cudaMemcpyDeviceToHost);
    return cudaFree(copy);
}

__global__ void lonely_kernel(float* values) { values[threadIdx.x] = 1; }
