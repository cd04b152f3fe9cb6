// Softmax over rows, in two versions, with a check against the CPU and a benchmark. `./softmax 2` runs the second.
#include <cuda_runtime.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define CHECK(call)                                                         \
    do {                                                                    \
        cudaError_t status = (call);                                        \
        if (status != cudaSuccess) {                                        \
            printf("line %d: %s\n", __LINE__, cudaGetErrorString(status));  \
            exit(2);                                                        \
        }                                                                   \
    } while (0)

constexpr int kThreads = 128;

// One thread takes a whole row.
__global__ void softmax_by_thread(float* y, const float* x, int rows, int columns) {
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float largest = -INFINITY, sum = 0.0f;
    for (int at = 0; at < columns; ++at) largest = fmaxf(largest, x[row * columns + at]);
    for (int at = 0; at < columns; ++at) sum += expf(x[row * columns + at] - largest);
    for (int at = 0; at < columns; ++at) y[row * columns + at] = expf(x[row * columns + at] - largest) / sum;
}

template <bool kLargest>
__device__ float across_warp(float value) {
    for (int step = 16; step > 0; step /= 2) {
        const float other = __shfl_xor_sync(0xffffffff, value, step);
        value = kLargest ? fmaxf(value, other) : value + other;
    }
    return value;
}

// One warp takes a row, so that its lanes read neighbouring elements.
__global__ void softmax_by_warp(float* __restrict__ y, const float* __restrict__ x, int rows, int columns) {
    const int row = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize, lane = threadIdx.x % warpSize;
    if (row >= rows) return;
    x += row * columns;
    float largest = -INFINITY, sum = 0.0f;
    for (int at = lane; at < columns; at += warpSize) largest = fmaxf(largest, __ldg(x + at));
    largest = across_warp<true>(largest);
    for (int at = lane; at < columns; at += warpSize) sum += __expf(x[at] - largest);
    const float scale = 1.0 / across_warp<false>(sum);
    for (int at = lane; at < columns; at += warpSize) y[row * columns + at] = __expf(x[at] - largest) * scale;
}

void softmax(int version, float* y, const float* x, int rows, int columns) {
    switch (version) {
        case 1:
            softmax_by_thread<<<(rows + kThreads - 1) / kThreads, kThreads>>>(y, x, rows, columns);
            break;
        case 2:
            softmax_by_warp<<<(rows * 32 + kThreads - 1) / kThreads, kThreads>>>(y, x, rows, columns);
            break;
    }
    CHECK(cudaGetLastError());
}

int main(int argc, char** argv) {
    const int version = argc > 1 ? atoi(argv[1]) : 1, rows = 130, columns = 333;
    const size_t bytes = sizeof(float) * rows * columns;
    std::vector<float> x(rows * columns), y(rows * columns);
    for (float& value : x) value = 12.0f * rand() / RAND_MAX - 6.0f;

    float *device_x, *device_y;
    CHECK(cudaMalloc(&device_x, bytes));
    CHECK(cudaMalloc(&device_y, bytes));
    CHECK(cudaMemcpy(device_x, x.data(), bytes, cudaMemcpyHostToDevice));
    softmax(version, device_y, device_x, rows, columns);
    CHECK(cudaMemcpy(y.data(), device_y, bytes, cudaMemcpyDeviceToHost));

    for (int row = 0; row < rows; ++row) {
        double sum = 0;
        for (int at = 0; at < columns; ++at) sum += std::exp(double(x[row * columns + at]));
        for (int at = row * columns; at < (row + 1) * columns; ++at) {
            const double expected = std::exp(double(x[at])) / sum;
            if (!(std::fabs(y[at] - expected) <= 1e-4 * expected)) {
                printf("mismatch at %d: %g, and the CPU has %g\n", at, y[at], expected);
                return 1;
            }
        }
    }
    printf("passed\n");

    cudaEvent_t start, stop;
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&stop));
    CHECK(cudaEventRecord(start));
    for (int repeat = 0; repeat < 10000; ++repeat) softmax(version, device_y, device_x, rows, columns);
    CHECK(cudaEventRecord(stop));
    CHECK(cudaEventSynchronize(stop));
    float milliseconds;
    CHECK(cudaEventElapsedTime(&milliseconds, start, stop));
    printf("%.1f us\n", milliseconds / 10);
    CHECK(cudaFree(device_x));
    CHECK(cudaFree(device_y));
}
