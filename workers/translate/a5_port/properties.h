// What host code asks of the device. A vector core stands for a multiprocessor.
// Provides: DeviceProperties GetDeviceProperties DeviceAttribute DeviceGetAttribute RequestSharedBytes
// Provides: BlocksPerCore BestBlockSize GetVersion COMPUTE_MODE_DEFAULT COMPUTE_MODE_PROHIBITED
#pragma once

#include <stdio.h>

#include "allocation.h"

namespace A5Port {

constexpr int COMPUTE_MODE_DEFAULT = 0;
constexpr int COMPUTE_MODE_PROHIBITED = 2;

struct DeviceProperties {
    char name[256];
    int major, minor;
    int multiProcessorCount, maxThreadsPerMultiProcessor, maxBlocksPerMultiProcessor;
    int warpSize, maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3];
    int regsPerBlock, regsPerMultiprocessor, l2CacheSize;
    size_t totalGlobalMem, totalConstMem;
    size_t sharedMemPerBlock, sharedMemPerBlockOptin, sharedMemPerMultiprocessor;
    int concurrentKernels, deviceOverlap, asyncEngineCount, unifiedAddressing, managedMemory;
    // ACL does not give these, or A5 lacks them. They are zero.
    int clockRate, memoryClockRate, memoryBusWidth, pciDomainID, pciBusID, pciDeviceID;
    int computeMode, integrated, ECCEnabled, kernelExecTimeoutEnabled, isMultiGpuBoard;
    int canMapHostMemory, concurrentManagedAccess, cooperativeLaunch;
    size_t memPitch, textureAlignment, reservedSharedMemPerBlock;
};

inline aclError GetDeviceProperties(DeviceProperties* properties, int device) {
    int count = 0;
    if (const aclError status = GetDeviceCount(&count)) return status;
    if (device < 0 || device >= count) return Note(ERROR_INVALID_DEVICE);
    int64_t cores = 0;
    if (const aclError status = aclrtGetDeviceInfo(device, ACL_DEV_ATTR_VECTOR_CORE_NUM, &cores)) return Note(status);
    DeviceProperties& all = *properties = DeviceProperties{};
    const char* name = aclrtGetSocName();
    snprintf(all.name, sizeof(all.name), "%s", name ? name : "Ascend");
    // The source was ported as it is compiled for this capability.
    all.major = 8;
    all.multiProcessorCount = static_cast<int>(cores);
    all.maxThreadsPerMultiProcessor = 2048;
    all.maxBlocksPerMultiProcessor = 32;
    all.warpSize = 32;
    all.maxThreadsPerBlock = all.maxThreadsDim[0] = all.maxThreadsDim[1] = 1024;
    all.maxThreadsDim[2] = 64;
    // A grid that is too large for A5 is launched in parts.
    all.maxGridSize[0] = INT32_MAX;
    all.maxGridSize[1] = all.maxGridSize[2] = 65535;
    all.regsPerBlock = all.regsPerMultiprocessor = 65536;
    all.totalConstMem = 64 * 1024;
    all.sharedMemPerBlock = 48 * 1024;
    all.sharedMemPerBlockOptin = all.sharedMemPerMultiprocessor = MOST_SHARED_BYTES;
    all.concurrentKernels = all.deviceOverlap = all.asyncEngineCount = all.unifiedAddressing = all.managedMemory = 1;
    int64_t l2Bytes = 0;
    if (const aclError status = aclGetDeviceCapability(device, ACL_DEVICE_INFO_L2_SIZE, &l2Bytes)) return Note(status);
    all.l2CacheSize = static_cast<int>(l2Bytes);
    size_t available = 0;
    return MemGetInfo(&available, &all.totalGlobalMem);
}

enum class DeviceAttribute {
    ComputeCapabilityMajor,
    ComputeCapabilityMinor,
    MultiProcessorCount,
    MaxThreadsPerMultiProcessor,
    MaxBlocksPerMultiprocessor,
    WarpSize,
    MaxThreadsPerBlock,
    MaxBlockDimX,
    MaxBlockDimY,
    MaxBlockDimZ,
    MaxGridDimX,
    MaxGridDimY,
    MaxGridDimZ,
    MaxRegistersPerBlock,
    MaxRegistersPerMultiprocessor,
    L2CacheSize,
    TotalConstantMemory,
    MaxSharedMemoryPerBlock,
    MaxSharedMemoryPerBlockOptin,
    MaxSharedMemoryPerMultiprocessor,
    GpuOverlap,
    ConcurrentKernels,
    ManagedMemory,
    ConcurrentManagedAccess,
    ClockRate,
    MemoryClockRate,
    GlobalMemoryBusWidth,
    ComputeMode,
    CooperativeLaunch,
};

inline int64_t AttributeOf(const DeviceProperties& all, DeviceAttribute attribute) {
    switch (attribute) {
        case DeviceAttribute::ComputeCapabilityMajor: return all.major;
        case DeviceAttribute::ComputeCapabilityMinor: return all.minor;
        case DeviceAttribute::MultiProcessorCount: return all.multiProcessorCount;
        case DeviceAttribute::MaxThreadsPerMultiProcessor: return all.maxThreadsPerMultiProcessor;
        case DeviceAttribute::MaxBlocksPerMultiprocessor: return all.maxBlocksPerMultiProcessor;
        case DeviceAttribute::WarpSize: return all.warpSize;
        case DeviceAttribute::MaxThreadsPerBlock: return all.maxThreadsPerBlock;
        case DeviceAttribute::MaxBlockDimX: return all.maxThreadsDim[0];
        case DeviceAttribute::MaxBlockDimY: return all.maxThreadsDim[1];
        case DeviceAttribute::MaxBlockDimZ: return all.maxThreadsDim[2];
        case DeviceAttribute::MaxGridDimX: return all.maxGridSize[0];
        case DeviceAttribute::MaxGridDimY: return all.maxGridSize[1];
        case DeviceAttribute::MaxGridDimZ: return all.maxGridSize[2];
        case DeviceAttribute::MaxRegistersPerBlock: return all.regsPerBlock;
        case DeviceAttribute::MaxRegistersPerMultiprocessor: return all.regsPerMultiprocessor;
        case DeviceAttribute::L2CacheSize: return all.l2CacheSize;
        case DeviceAttribute::TotalConstantMemory: return all.totalConstMem;
        case DeviceAttribute::MaxSharedMemoryPerBlock: return all.sharedMemPerBlock;
        case DeviceAttribute::MaxSharedMemoryPerBlockOptin: return all.sharedMemPerBlockOptin;
        case DeviceAttribute::MaxSharedMemoryPerMultiprocessor: return all.sharedMemPerMultiprocessor;
        case DeviceAttribute::GpuOverlap: return all.deviceOverlap;
        case DeviceAttribute::ConcurrentKernels: return all.concurrentKernels;
        case DeviceAttribute::ManagedMemory: return all.managedMemory;
        default: return 0;
    }
}

inline aclError DeviceGetAttribute(int* value, DeviceAttribute attribute, int device) {
    DeviceProperties all;
    if (const aclError status = GetDeviceProperties(&all, device)) return status;
    *value = static_cast<int>(AttributeOf(all, attribute));
    return ACL_SUCCESS;
}

// The version of CUDA that the source was read for.
inline aclError GetVersion(int* version) {
    *version = 12040;
    return ACL_SUCCESS;
}

// A5 needs no request. This fails where the launch would, so that the caller can fall back.
inline aclError RequestSharedBytes(size_t bytes) {
    return Note(bytes <= MOST_SHARED_BYTES ? ACL_SUCCESS : ERROR_INVALID_VALUE);
}

// What the properties above allow. A core runs one block at a time, so this is only a figure to size a grid by.
inline aclError BlocksPerCore(int* blocks, int threads, size_t sharedBytes, unsigned /*flags*/ = 0) {
    if (threads <= 0) return Note(ERROR_INVALID_VALUE);
    size_t most = threads > 1024 ? 0 : threads <= 64 ? 32 : 2048 / ((threads + 31) / 32 * 32);
    if (sharedBytes != 0 && MOST_SHARED_BYTES / sharedBytes < most) most = MOST_SHARED_BYTES / sharedBytes;
    *blocks = static_cast<int>(most);
    return ACL_SUCCESS;
}

// `bound` is the kernel's launch bound.
inline aclError BestBlockSize(int* blocks, int* threads, int bound, size_t sharedBytes = 0, int limit = 0) {
    int device = 0, cores = 0;
    *threads = limit > 0 && limit < bound ? limit : bound;
    if (const aclError status = GetDevice(&device)) return status;
    if (const aclError status = DeviceGetAttribute(&cores, DeviceAttribute::MultiProcessorCount, device)) return status;
    if (const aclError status = BlocksPerCore(blocks, *threads, sharedBytes)) return status;
    *blocks *= cores;
    return ACL_SUCCESS;
}

}  // namespace A5Port
