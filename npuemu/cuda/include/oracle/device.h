// The types and constants of CUDA's runtime API.
#pragma once

#include "vectors.h"

#define CUDA_ORACLE_ERRORS(each)                                                                                      \
    each(cudaSuccess, 0, "no error") each(cudaErrorInvalidValue, 1, "invalid argument") each(                         \
        cudaErrorMemoryAllocation, 2, "out of memory") each(cudaErrorInitializationError, 3, "initialization error")  \
        each(cudaErrorCudartUnloading, 4, "driver shutting down")                                                     \
            each(cudaErrorInvalidConfiguration, 9, "invalid configuration argument")                                  \
                each(cudaErrorInvalidPitchValue, 12, "invalid pitch argument")                                        \
                    each(cudaErrorInvalidSymbol, 13, "invalid device symbol")                                         \
                        each(cudaErrorInvalidDevicePointer, 17, "invalid device pointer")                             \
                            each(cudaErrorInvalidMemcpyDirection, 21, "invalid copy direction for memcpy") each(      \
                                cudaErrorInsufficientDriver, 35, "insufficient driver")                               \
                                each(cudaErrorInvalidDeviceFunction, 98, "invalid device function") each(             \
                                    cudaErrorNoDevice, 100, "no CUDA-capable device is detected")                     \
                                    each(cudaErrorInvalidDevice, 101, "invalid device ordinal") each(                 \
                                        cudaErrorInvalidResourceHandle, 400, "invalid resource handle")               \
                                        each(cudaErrorNotReady, 600, "device not ready") each(                        \
                                            cudaErrorIllegalAddress, 700, "an illegal memory access was encountered") \
                                            each(cudaErrorLaunchOutOfResources, 701,                                  \
                                                 "too many resources requested for launch")                           \
                                                each(cudaErrorAssert, 710, "device-side assert triggered") each(      \
                                                    cudaErrorLaunchFailure, 719, "unspecified launch failure")        \
                                                    each(cudaErrorCooperativeLaunchTooLarge, 720,                     \
                                                         "too many blocks in cooperative launch")                     \
                                                        each(cudaErrorNotSupported, 801, "operation not supported")   \
                                                            each(cudaErrorUnknown, 999, "unknown error")
#define CUDA_ORACLE_ENUMERATOR(name, number, text) name = number,
enum cudaError { CUDA_ORACLE_ERRORS(CUDA_ORACLE_ENUMERATOR) };
using cudaError_t = cudaError;

using cudaStream_t = struct CUstream_st*;
using cudaEvent_t = struct CUevent_st*;
using cudaHostFn_t = void (*)(void*);
using cudaStreamCallback_t = void (*)(cudaStream_t, cudaError_t, void*);
#define cudaStreamLegacy ((cudaStream_t)1)
#define cudaStreamPerThread ((cudaStream_t)2)

enum : unsigned {
    cudaStreamDefault = 0,
    cudaStreamNonBlocking = 1,
    cudaEventDefault = 0,
    cudaEventBlockingSync = 1,
    cudaEventDisableTiming = 2,
    cudaHostAllocDefault = 0,
    cudaHostAllocPortable = 1,
    cudaHostAllocMapped = 2,
    cudaHostAllocWriteCombined = 4,
    cudaHostRegisterDefault = 0,
    cudaHostRegisterPortable = 1,
    cudaHostRegisterMapped = 2,
    cudaMemAttachGlobal = 1,
    cudaMemAttachHost = 2,
    cudaMemAttachSingle = 4,
    cudaDeviceScheduleAuto = 0,
    cudaDeviceScheduleSpin = 1,
    cudaDeviceScheduleYield = 2,
    cudaDeviceScheduleBlockingSync = 4,
    cudaDeviceMapHost = 8,
};
constexpr int cudaCpuDeviceId = -1;

enum cudaMemcpyKind {
    cudaMemcpyHostToHost,
    cudaMemcpyHostToDevice,
    cudaMemcpyDeviceToHost,
    cudaMemcpyDeviceToDevice,
    cudaMemcpyDefault
};
enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeHost, cudaMemoryTypeDevice, cudaMemoryTypeManaged };
enum cudaMemoryAdvise {
    cudaMemAdviseSetReadMostly = 1,
    cudaMemAdviseSetPreferredLocation = 3,
    cudaMemAdviseSetAccessedBy = 5
};
enum cudaFuncAttribute {
    cudaFuncAttributeMaxDynamicSharedMemorySize = 8,
    cudaFuncAttributePreferredSharedMemoryCarveout
};
enum cudaSharedCarveout {
    cudaSharedmemCarveoutDefault = -1,
    cudaSharedmemCarveoutMaxL1,
    cudaSharedmemCarveoutMaxShared = 100
};
enum cudaFuncCache {
    cudaFuncCachePreferNone,
    cudaFuncCachePreferShared,
    cudaFuncCachePreferL1,
    cudaFuncCachePreferEqual
};
enum cudaSharedMemConfig {
    cudaSharedMemBankSizeDefault,
    cudaSharedMemBankSizeFourByte,
    cudaSharedMemBankSizeEightByte
};
enum cudaLimit { cudaLimitStackSize, cudaLimitPrintfFifoSize, cudaLimitMallocHeapSize };
enum cudaComputeMode { cudaComputeModeDefault, cudaComputeModeExclusive, cudaComputeModeProhibited };
enum cudaDataType_t {
    CUDA_R_32F = 0,
    CUDA_R_64F = 1,
    CUDA_R_16F = 2,
    CUDA_R_8I = 3,
    CUDA_R_32I = 10,
    CUDA_R_16BF = 14
};
using cudaDataType = cudaDataType_t;

struct cudaDeviceProp {
    char name[256];
    size_t totalGlobalMem, sharedMemPerBlock, sharedMemPerBlockOptin, sharedMemPerMultiprocessor, totalConstMem;
    size_t memPitch, textureAlignment, reservedSharedMemPerBlock;
    int major, minor, multiProcessorCount, warpSize, l2CacheSize, regsPerBlock, regsPerMultiprocessor;
    int maxThreadsPerBlock, maxThreadsPerMultiProcessor, maxBlocksPerMultiProcessor, maxThreadsDim[3], maxGridSize[3];
    int clockRate, memoryClockRate, memoryBusWidth, asyncEngineCount, deviceOverlap, concurrentKernels;
    int canMapHostMemory, unifiedAddressing, managedMemory, concurrentManagedAccess, cooperativeLaunch;
    int computeMode, integrated, kernelExecTimeoutEnabled, ECCEnabled, pciBusID, pciDeviceID, pciDomainID;
};

// Each attribute, and the property that answers it.
#define CUDA_ORACLE_ATTRIBUTES(each)                                                                                  \
    each(MaxThreadsPerBlock, 1, maxThreadsPerBlock) each(MaxBlockDimX, 2, maxThreadsDim[0])                           \
        each(MaxBlockDimY, 3, maxThreadsDim[1]) each(MaxBlockDimZ, 4, maxThreadsDim[2]) each(                         \
            MaxGridDimX, 5, maxGridSize[0]) each(MaxGridDimY, 6, maxGridSize[1]) each(MaxGridDimZ, 7, maxGridSize[2]) \
            each(MaxSharedMemoryPerBlock, 8, sharedMemPerBlock) each(TotalConstantMemory, 9, totalConstMem) each(     \
                WarpSize, 10, warpSize) each(MaxRegistersPerBlock, 12, regsPerBlock) each(ClockRate, 13, clockRate)   \
                each(MultiProcessorCount, 16, multiProcessorCount) each(Integrated, 18, integrated)                   \
                    each(CanMapHostMemory, 19, canMapHostMemory) each(ComputeMode, 20, computeMode)                   \
                        each(ConcurrentKernels, 31, concurrentKernels) each(MemoryClockRate, 36, memoryClockRate)     \
                            each(GlobalMemoryBusWidth, 37, memoryBusWidth) each(L2CacheSize, 38, l2CacheSize)         \
                                each(MaxThreadsPerMultiProcessor, 39, maxThreadsPerMultiProcessor) each(              \
                                    UnifiedAddressing, 41, unifiedAddressing) each(ComputeCapabilityMajor, 75, major) \
                                    each(ComputeCapabilityMinor, 76, minor)                                           \
                                        each(MaxSharedMemoryPerMultiprocessor, 81, sharedMemPerMultiprocessor)        \
                                            each(MaxRegistersPerMultiprocessor, 82, regsPerMultiprocessor)            \
                                                each(ManagedMemory, 83, managedMemory)                                \
                                                    each(ConcurrentManagedAccess, 89, concurrentManagedAccess)        \
                                                        each(CooperativeLaunch, 95, cooperativeLaunch) each(          \
                                                            MaxSharedMemoryPerBlockOptin, 97, sharedMemPerBlockOptin) \
                                                            each(MaxBlocksPerMultiprocessor, 106,                     \
                                                                 maxBlocksPerMultiProcessor)
#define CUDA_ORACLE_ATTRIBUTE(name, number, property) cudaDevAttr##name = number,
enum cudaDeviceAttr { CUDA_ORACLE_ATTRIBUTES(CUDA_ORACLE_ATTRIBUTE) };

struct cudaFuncAttributes {
    size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
    int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion, maxDynamicSharedSizeBytes;
};

struct cudaPointerAttributes {
    cudaMemoryType type;
    int device;
    void *devicePointer, *hostPointer;
};

// Only so that a kernel's signature can name them.
using cudaTextureObject_t = unsigned long long;
using cudaSurfaceObject_t = unsigned long long;
