// CUDA's runtime API. Work runs in the order of the calls, which is one of the orders that streams and events allow.
#pragma once

#include "device.h"

cudaError_t cudaGetLastError();
cudaError_t cudaPeekAtLastError();
const char* cudaGetErrorString(cudaError_t error);
const char* cudaGetErrorName(cudaError_t error);

cudaError_t cudaSetDevice(int device);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device);
cudaError_t cudaDeviceSynchronize();
cudaError_t cudaMemGetInfo(size_t* available, size_t* total);
inline cudaError_t cudaGetDevice(int* device) { return *device = 0, cudaSuccess; }
inline cudaError_t cudaGetDeviceCount(int* count) { return *count = 1, cudaSuccess; }
inline cudaError_t cudaDriverGetVersion(int* version) { return *version = 12040, cudaSuccess; }
inline cudaError_t cudaRuntimeGetVersion(int* version) { return *version = 12040, cudaSuccess; }
inline cudaError_t cudaThreadSynchronize() { return cudaDeviceSynchronize(); }
inline cudaError_t cudaDeviceReset() { return cudaDeviceSynchronize(); }
inline cudaError_t cudaSetDeviceFlags(unsigned) { return cudaSuccess; }
inline cudaError_t cudaDeviceSetLimit(cudaLimit, size_t) { return cudaSuccess; }
inline cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache) { return cudaSuccess; }
inline cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig) { return cudaSuccess; }
inline cudaError_t cudaProfilerStart() { return cudaSuccess; }
inline cudaError_t cudaProfilerStop() { return cudaSuccess; }

namespace cuda_oracle {
cudaError_t allocate(void** address, size_t size, cudaMemoryType type);
// The address of a variable on the device, or null after an error.
char* symbol_at(const void* symbol, size_t offset, size_t size);
}  // namespace cuda_oracle

template <class Type>
cudaError_t cudaMalloc(Type** address, size_t size) {
    return cuda_oracle::allocate((void**)address, size, cudaMemoryTypeDevice);
}
template <class Type>
cudaError_t cudaMallocAsync(Type** address, size_t size, cudaStream_t) {
    return cudaMalloc(address, size);
}
template <class Type>
cudaError_t cudaMallocPitch(Type** address, size_t* pitch, size_t width, size_t height) {
    *pitch = (width + 511) / 512 * 512;
    return cudaMalloc(address, *pitch * height);
}
template <class Type>
cudaError_t cudaMallocManaged(Type** address, size_t size, unsigned = cudaMemAttachGlobal) {
    return cuda_oracle::allocate((void**)address, size, cudaMemoryTypeManaged);
}
template <class Type>
cudaError_t cudaMallocHost(Type** address, size_t size, unsigned = 0) {
    return cuda_oracle::allocate((void**)address, size, cudaMemoryTypeHost);
}
template <class Type>
cudaError_t cudaHostAlloc(Type** address, size_t size, unsigned) {
    return cudaMallocHost(address, size);
}
template <class Type>
cudaError_t cudaHostGetDevicePointer(Type** address, void* host, unsigned) {
    return *address = (Type*)host, cudaSuccess;
}
cudaError_t cudaFree(void* address);
cudaError_t cudaHostRegister(void* address, size_t size, unsigned flags);
cudaError_t cudaHostUnregister(void* address);
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address);
inline cudaError_t cudaFreeHost(void* address) { return cudaFree(address); }
inline cudaError_t cudaFreeAsync(void* address, cudaStream_t) { return cudaFree(address); }
inline cudaError_t cudaMemPrefetchAsync(const void*, size_t, int, cudaStream_t = nullptr) { return cudaSuccess; }
inline cudaError_t cudaMemAdvise(const void*, size_t, cudaMemoryAdvise, int) { return cudaSuccess; }
inline cudaError_t cudaStreamAttachMemAsync(cudaStream_t, void*, size_t = 0, unsigned = 0) { return cudaSuccess; }

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
                         cudaMemcpyKind kind);
cudaError_t cudaMemset2D(void* to, size_t pitch, int value, size_t width, size_t height);
inline cudaError_t cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind kind) {
    return cudaMemcpy2D(to, size, from, size, size, 1, kind);
}
inline cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind,
                                   cudaStream_t = nullptr) {
    return cudaMemcpy(to, from, size, kind);
}
inline cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                                     size_t height, cudaMemcpyKind kind, cudaStream_t = nullptr) {
    return cudaMemcpy2D(to, to_pitch, from, from_pitch, width, height, kind);
}
inline cudaError_t cudaMemset(void* to, int value, size_t size) { return cudaMemset2D(to, size, value, size, 1); }
inline cudaError_t cudaMemsetAsync(void* to, int value, size_t size, cudaStream_t = nullptr) {
    return cudaMemset(to, value, size);
}
inline cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height,
                                     cudaStream_t = nullptr) {
    return cudaMemset2D(to, pitch, value, width, height);
}

namespace cuda_oracle {
// A symbol is passed as itself, or as its address in a `const void*`.
template <class Type>
const void* symbol_address(const Type& symbol) {
    if constexpr (std::is_same_v<Type, const void*>) {
        return symbol;
    } else {
        return (const void*)&symbol;
    }
}
}  // namespace cuda_oracle

template <class Type>
cudaError_t cudaMemcpyToSymbol(const Type& symbol, const void* from, size_t size, size_t offset = 0,
                               cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
    char* to = cuda_oracle::symbol_at(cuda_oracle::symbol_address(symbol), offset, size);
    return to ? cudaMemcpy(to, from, size, kind) : cudaPeekAtLastError();
}
template <class Type>
cudaError_t cudaMemcpyFromSymbol(void* to, const Type& symbol, size_t size, size_t offset = 0,
                                 cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
    const char* from = cuda_oracle::symbol_at(cuda_oracle::symbol_address(symbol), offset, size);
    return from ? cudaMemcpy(to, from, size, kind) : cudaPeekAtLastError();
}
template <class Type>
cudaError_t cudaMemcpyToSymbolAsync(const Type& symbol, const void* from, size_t size, size_t offset = 0,
                                    cudaMemcpyKind kind = cudaMemcpyHostToDevice, cudaStream_t = nullptr) {
    return cudaMemcpyToSymbol(symbol, from, size, offset, kind);
}
template <class Type>
cudaError_t cudaMemcpyFromSymbolAsync(void* to, const Type& symbol, size_t size, size_t offset = 0,
                                      cudaMemcpyKind kind = cudaMemcpyDeviceToHost, cudaStream_t = nullptr) {
    return cudaMemcpyFromSymbol(to, symbol, size, offset, kind);
}
template <class Type>
cudaError_t cudaGetSymbolAddress(void** address, const Type& symbol) {
    *address = cuda_oracle::symbol_at(cuda_oracle::symbol_address(symbol), 0, 0);
    return *address ? cudaSuccess : cudaPeekAtLastError();
}
template <class Type>
cudaError_t cudaGetSymbolSize(size_t* size, const Type&) {
    return *size = sizeof(Type), cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t* stream);
cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data);
cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t function, void* data, unsigned flags);
inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) { return cudaStreamCreate(stream); }
inline cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned, int) {
    return cudaStreamCreate(stream);
}
inline cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* most) {
    return *least = 0, *most = -5, cudaSuccess;
}
inline cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaDeviceSynchronize(); }
inline cudaError_t cudaStreamQuery(cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned = 0) { return cudaSuccess; }
inline cudaError_t cudaEventCreate(cudaEvent_t* event, unsigned = 0) { return cudaStreamCreate((cudaStream_t*)event); }
inline cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) { return cudaEventCreate(event); }
inline cudaError_t cudaEventDestroy(cudaEvent_t) { return cudaSuccess; }
inline cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t = nullptr) { return cudaSuccess; }
inline cudaError_t cudaEventSynchronize(cudaEvent_t) { return cudaSuccess; }
inline cudaError_t cudaEventQuery(cudaEvent_t) { return cudaSuccess; }
inline cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t, cudaEvent_t) { return *ms = 1, cudaSuccess; }

namespace cuda_oracle {
cudaError_t set_attribute(const void* function, cudaFuncAttribute attribute, int value);
cudaError_t get_attributes(cudaFuncAttributes* attributes, const void* function);
cudaError_t launch_function(const char* file, int line, const void* function, dim3 grid, dim3 block, void** arguments,
                            size_t shared);
int resident_blocks(int threads, size_t shared);
}  // namespace cuda_oracle

template <class Function>
cudaError_t cudaFuncSetAttribute(Function* function, cudaFuncAttribute attribute, int value) {
    return cuda_oracle::set_attribute((const void*)function, attribute, value);
}
template <class Function>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, Function* function) {
    return cuda_oracle::get_attributes(attributes, (const void*)function);
}
template <class Function>
cudaError_t cudaFuncSetCacheConfig(Function*, cudaFuncCache) {
    return cudaSuccess;
}
template <class Function>
cudaError_t cudaLaunchKernel(Function* function, dim3 grid, dim3 block, void** arguments, size_t shared = 0,
                             cudaStream_t = nullptr, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return cuda_oracle::launch_function(file, line, (const void*)function, grid, block, arguments, shared);
}
template <class Function>
cudaError_t cudaLaunchCooperativeKernel(Function* function, dim3 grid, dim3 block, void** arguments, size_t shared = 0,
                                        cudaStream_t = nullptr, const char* file = __builtin_FILE(),
                                        int line = __builtin_LINE()) {
    return cuda_oracle::launch_function(file, line, (const void*)function, grid, block, arguments, shared);
}
template <class Function>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Function, int threads, size_t shared) {
    return *blocks = cuda_oracle::resident_blocks(threads, shared), cudaSuccess;
}
template <class Function>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int* blocks, int* threads, Function function, size_t shared = 0,
                                               int most = 0) {
    cudaFuncAttributes attributes;
    cudaFuncGetAttributes(&attributes, function);
    *threads = most > 0 && most < attributes.maxThreadsPerBlock ? most : attributes.maxThreadsPerBlock;
    cudaDeviceGetAttribute(blocks, cudaDevAttrMultiProcessorCount, 0);
    return *blocks *= cuda_oracle::resident_blocks(*threads, shared), cudaSuccess;
}
