// Errors, properties and streams.
#include "buffers.h"
#include "queue.h"
#include "report.h"

namespace cuda_oracle {

static thread_local cudaError_t last_error = cudaSuccess;

cudaError_t failed(cudaError_t error) { return last_error = error; }

int resident_blocks(int threads, size_t shared) {
    if (threads <= 0 || threads > 1024) return 0;
    return min(min(32, 2048 / ((threads + 31) / 32 * 32)), int((216 << 10) / max(shared, size_t(1))));
}

}  // namespace cuda_oracle

using namespace cuda_oracle;

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }

#define CUDA_ORACLE_TEXT(name, number, text) \
    if (error == number) return text;
#define CUDA_ORACLE_NAME(name, number, text) \
    if (error == number) return #name;
#define CUDA_ORACLE_ANSWER(name, number, property) \
    if (attribute == number) return *value = properties.property, cudaSuccess;

const char* cudaGetErrorString(cudaError_t error) {
    CUDA_ORACLE_ERRORS(CUDA_ORACLE_TEXT)
    return "unrecognized error code";
}

const char* cudaGetErrorName(cudaError_t error) {
    CUDA_ORACLE_ERRORS(CUDA_ORACLE_NAME)
    return "unrecognized error code";
}

cudaError_t cudaSetDevice(int device) { return device == 0 ? cudaSuccess : failed(cudaErrorInvalidDevice); }

// The figures that a port's host code is given too, so that both choose the same grids.
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
    if (device != 0) return failed(cudaErrorInvalidDevice);
    cudaDeviceProp& it = *properties = {};
    strcpy(it.name, "CUDA on the CPU");
    size_t available;
    cudaMemGetInfo(&available, &it.totalGlobalMem);
    it.sharedMemPerBlock = 48 << 10;
    it.sharedMemPerBlockOptin = it.sharedMemPerMultiprocessor = 216 << 10;
    it.totalConstMem = it.regsPerBlock = it.regsPerMultiprocessor = 64 << 10;
    it.memPitch = it.maxGridSize[0] = INT_MAX;
    it.maxGridSize[1] = it.maxGridSize[2] = 65535;
    it.textureAlignment = 512;
    it.major = 8;
    it.multiProcessorCount = plan().multiprocessors;
    it.l2CacheSize = plan().l2_bytes;
    it.warpSize = it.maxBlocksPerMultiProcessor = 32;
    it.maxThreadsPerBlock = it.maxThreadsDim[0] = it.maxThreadsDim[1] = 1024;
    it.maxThreadsDim[2] = 64;
    it.maxThreadsPerMultiProcessor = 2048;
    it.clockRate = it.memoryClockRate = 1000000;
    it.memoryBusWidth = 4096;
    it.asyncEngineCount = it.deviceOverlap = it.concurrentKernels = it.canMapHostMemory = it.unifiedAddressing = 1;
    it.managedMemory = it.concurrentManagedAccess = it.cooperativeLaunch = 1;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
    cudaDeviceProp properties;
    if (const cudaError_t error = cudaGetDeviceProperties(&properties, device)) return error;
    CUDA_ORACLE_ATTRIBUTES(CUDA_ORACLE_ANSWER)
    return failed(cudaErrorInvalidValue);
}

cudaError_t cudaDeviceSynchronize() {
    const auto lock = lock_device();
    if (kernels_print()) drain();
    return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
    const auto lock = lock_device();
    static uintptr_t last = 16;
    *stream = cudaStream_t(++last);
    return cudaSuccess;
}

// A callback cannot see device memory, and all that it can see is up to date.
cudaError_t cudaLaunchHostFunc(cudaStream_t, cudaHostFn_t function, void* data) { return function(data), cudaSuccess; }

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t function, void* data, unsigned) {
    return function(stream, cudaSuccess, data), cudaSuccess;
}

long long clock64() {
    static long long cycles = 0;
    return cycles += 1000;
}
