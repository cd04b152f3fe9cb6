// What case.h calls, on CUDA's runtime. So one program takes a case through a binding on either side.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

using aclError = int;
using aclrtStream = cudaStream_t;

// clang-format off
enum aclDataType {
    ACL_FLOAT = 0, ACL_FLOAT16 = 1, ACL_INT8 = 2, ACL_INT32 = 3, ACL_UINT8 = 4, ACL_INT16 = 6, ACL_UINT16 = 7,
    ACL_UINT32 = 8, ACL_INT64 = 9, ACL_UINT64 = 10, ACL_DOUBLE = 11, ACL_BOOL = 12, ACL_BF16 = 27
};
// clang-format on

constexpr int ACL_SUCCESS = 0, ACL_MEM_MALLOC_HUGE_FIRST = 0;
constexpr cudaMemcpyKind ACL_MEMCPY_HOST_TO_DEVICE = cudaMemcpyHostToDevice;
constexpr cudaMemcpyKind ACL_MEMCPY_DEVICE_TO_HOST = cudaMemcpyDeviceToHost;

inline const char* aclGetRecentErrMsg() { return cudaGetErrorString(cudaGetLastError()); }
inline aclError aclInit(const char*) { return ACL_SUCCESS; }
inline aclError aclFinalize() { return ACL_SUCCESS; }
inline aclError aclrtSetDevice(int device) { return cudaSetDevice(device); }
inline aclError aclrtResetDevice(int) { return ACL_SUCCESS; }
inline aclError aclrtCreateStream(aclrtStream* stream) { return cudaStreamCreate(stream); }
inline aclError aclrtDestroyStream(aclrtStream stream) { return cudaStreamDestroy(stream); }
inline aclError aclrtSynchronizeStream(aclrtStream stream) { return cudaStreamSynchronize(stream); }
inline aclError aclrtMalloc(void** data, size_t bytes, int) { return cudaMalloc(data, bytes); }

inline aclError aclrtMemcpy(void* to, size_t, const void* from, size_t bytes, cudaMemcpyKind kind) {
    return cudaMemcpy(to, from, bytes, kind);
}
