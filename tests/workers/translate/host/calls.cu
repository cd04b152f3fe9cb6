// The runtime's calls, and device variables. The first argument names the case, which checks its own results.
#include <cuda_runtime.h>
#include <stdio.h>
#include <string.h>

#define EXPECT(test) \
    if (!(test)) return printf("line %d: %s\n", __LINE__, #test), 1
#define WEIGHT(i) weights[i]

__constant__ float weights[4];
__constant__ int offset = 10;
namespace tables {
__device__ const int squares[2][2] = {{0, 1}, {4, 9}};
}
__device__ unsigned calls;

struct Square {
    __device__ int operator()(int i) const { return tables::squares[i / 2][i % 2]; }
};

__device__ float weighted(int i) {
    atomicAdd(&calls, 1);
    return WEIGHT(i) * sizeof(weights);
}

__global__ void __launch_bounds__(128, 2) weigh(float* out) {
    out[threadIdx.x] = weighted(threadIdx.x) + Square()(threadIdx.x) + offset;
}

__global__ void hide(float* out, float weights) { out[threadIdx.x] = weights + weighted(threadIdx.x); }

struct Span {
    int count;
    float* data;
};

__global__ void add(Span to, const float* from) {
    if (threadIdx.x < to.count) to.data[threadIdx.x] += from[threadIdx.x];
}

static int symbols(float* out) {
    const float given[4] = {1, 2, 3, 4};
    float got[4];
    unsigned count = 0;
    EXPECT(cudaMemcpyToSymbol(weights, given, sizeof(weights)) == cudaSuccess);
    weigh<<<1, 4>>>(out);
    cudaMemcpy(got, out, sizeof(got), cudaMemcpyDeviceToHost);
    EXPECT(got[0] == 26 && got[3] == 83);
    cudaMemcpyToSymbol(weights, given, sizeof(float), 3 * sizeof(float));
    hide<<<1, 4>>>(out, 0.5f);
    cudaMemcpy(got, out, sizeof(got), cudaMemcpyDeviceToHost);
    cudaMemcpyFromSymbol(&count, calls, sizeof(count));
    EXPECT(got[2] == 48.5f && got[3] == 16.5f && count == 8);
    EXPECT(cudaMemcpyToSymbol(weights, given, sizeof(given), 4) == cudaErrorInvalidValue);
    return 0;
}

static int copies(float* out) {
    float *rows, *none, *pinned;
    size_t pitch;
    cudaStream_t stream;
    cudaEvent_t done;
    const float given[2][2] = {{1, 2}, {3, 4}};
    EXPECT(cudaMalloc(&none, 0) == cudaSuccess && cudaFree(nullptr) == cudaSuccess);
    cudaMallocHost(&pinned, sizeof(given));
    cudaMallocPitch(&rows, &pitch, 8, 2);
    cudaMemcpy2D(rows, pitch, given, 8, 8, 2, cudaMemcpyHostToDevice);
    cudaMemcpy2D(out, 8, rows, pitch, 8, 2, cudaMemcpyDeviceToDevice);
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&done, cudaEventDisableTiming);
    cudaMemsetAsync(out, 0, 4, stream);
    add<<<1, 32, 0, stream>>>(Span{2, out + 2}, out);
    cudaMemcpyAsync(pinned, out, sizeof(given), cudaMemcpyDeviceToHost, stream);
    cudaEventRecord(done, stream);
    while (cudaEventQuery(done) == cudaErrorNotReady) continue;
    EXPECT(pinned[0] == 0 && pinned[1] == 2 && pinned[2] == 3 && pinned[3] == 6);
    EXPECT(cudaStreamDestroy(stream) == cudaSuccess && cudaGetLastError() == cudaSuccess);
    return 0;
}

static int managed(float*) {
    float* both;
    cudaMallocManaged(&both, 4 * sizeof(float));
    for (int i = 0; i < 4; ++i) both[i] = i;
    add<<<1, 32>>>(Span{2, both}, both + 2);
    cudaDeviceSynchronize();
    EXPECT(both[0] == 2 && both[1] == 4 && both[3] == 3);
    return cudaFree(both);
}

static int device(float*) {
    cudaDeviceProp properties;
    int most = 0, blocks = 0, threads = 0;
    cudaGetDeviceProperties(&properties, 0);
    cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0);
    cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, weigh);
    printf("%d cores, %d bytes, %d blocks of %d\n", properties.multiProcessorCount, most, blocks, threads);
    EXPECT(cudaFuncSetAttribute(hide, cudaFuncAttributeMaxDynamicSharedMemorySize, most) == cudaSuccess);
    EXPECT(cudaFuncSetAttribute(hide, cudaFuncAttributeMaxDynamicSharedMemorySize, most + 1) == cudaErrorInvalidValue);
    EXPECT(cudaSetDevice(99) == cudaErrorInvalidDevice);
    return 0;
}

int main(int, char** argv) {
    const auto is = [&](const char* name) { return !strcmp(argv[1], name); };
    float* out;
    cudaMalloc(&out, 4 * sizeof(float));
    return is("symbols") ? symbols(out) : is("copies") ? copies(out) : is("managed") ? managed(out) : device(out);
}
