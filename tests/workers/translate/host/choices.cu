// Several ways to double a vector, of which one needs a library. The first argument chooses.
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>

#define BLAS_OK(call)                                   \
    do {                                                \
        cublasStatus_t status = (call);                 \
        if (status != CUBLAS_STATUS_SUCCESS) exit(EXIT_FAILURE); \
    } while (0)

constexpr int COUNT = 32;

// The library's state.
static cublasHandle_t blas;

// Only the second way needs this.
__device__ float doubled(float value) { return value + value; }

__global__ void fill(float* data) { data[threadIdx.x] = threadIdx.x; }

// The first way multiplies.
__global__ void multiply(float* data) { data[threadIdx.x] *= 2; }

// The second way adds.
__global__ void add(float* data) { data[threadIdx.x] = doubled(data[threadIdx.x]); }

void multiply(float* data, int count) { multiply<<<1, count>>>(data); }

void with_blas(float* data) {
    const float two = 2;
    BLAS_OK(cublasSscal(blas, COUNT, &two, data, 1));
}

void run(int way, float* data, cublasHandle_t) {
    fill<<<1, COUNT>>>(data);
    switch (way) {
        case 1: multiply(data, COUNT); break;
        case 2: add<<<1, COUNT>>>(data); break;
        default: with_blas(data);
    }
}

bool is_right(const float* data) {
    float got[COUNT];
    cudaMemcpy(got, data, sizeof(got), cudaMemcpyDeviceToHost);
    return got[COUNT - 1] == 2 * (COUNT - 1);
}

int main(int argc, char** argv) {
    float* data;
    cudaMalloc(&data, COUNT * sizeof(float));
    BLAS_OK(cublasCreate(&blas));
    run(atoi(argv[1]), data, blas);
    if (!is_right(data)) return 2;
    for (int turn = 0; turn < 3; ++turn) run(3, data, blas);
    if (argc > 2) is_right(data);
    cublasDestroy(blas);
    return 0;
}
