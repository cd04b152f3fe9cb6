// A product by cuBLAS, then a bias. Its argument plants a fault. Other kernels hold what A5 lacks.
#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>

constexpr int kSize = 24;

template <typename T>
__global__ void add_bias(T* y, const T* bias, int count, T slip) {
    const int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at < count) y[at] += bias[at % kSize] + slip;
}

__global__ void in_double(float* y) {
    double wide = y[threadIdx.x];
    y[threadIdx.x] = wide * wide;
}

__global__ void in_ptx(unsigned* y) { asm("mov.u32 %0, %%laneid;" : "=r"(y[threadIdx.x])); }

int main(int argc, char** argv) {
    static float x[kSize * kSize], y[kSize * kSize];
    for (float& value : x) value = 1.0f * rand() / RAND_MAX;
    float *device_x, *device_y, one = 1, zero = 0;
    cudaMalloc(&device_x, sizeof(x));
    cudaMalloc(&device_y, sizeof(y));
    cudaMemcpy(device_x, x, sizeof(x), cudaMemcpyHostToDevice);
    cublasHandle_t handle;
    cublasCreate(&handle);
    cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, kSize, kSize, kSize, &one, device_x, kSize, device_x, kSize, &zero,
                device_y, kSize);
    add_bias<float><<<5, 128>>>(device_y, device_x, kSize * kSize, argc > 1 ? atof(argv[1]) : 0);
    cudaMemcpy(y, device_y, sizeof(y), cudaMemcpyDeviceToHost);
    int wrong = 0;
    for (int at = 0; at < kSize * kSize; ++at) {
        float sum = x[at % kSize];
        for (int k = 0; k < kSize; ++k) sum += x[at / kSize * kSize + k] * x[k * kSize + at % kSize];
        wrong += std::fabs(sum - y[at]) > 1e-3f;
    }
    puts(wrong ? "FAILED" : "OK");
}
