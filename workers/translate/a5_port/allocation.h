// Device memory and pinned memory. Unlike ACL's calls, these take a size of zero and a null pointer.
// Provides: Malloc MallocAsync MallocPitch MallocHost Free FreeAsync FreeHost MemGetInfo HOST_ALLOC_DEFAULT
#pragma once

#include "streams.h"

namespace A5Port {

constexpr unsigned HOST_ALLOC_DEFAULT = 0;

template <typename T>
aclError Malloc(T** pointer, size_t bytes) {
    if (const aclError status = Ready()) return status;
    void* address = nullptr;
    const bool failed = bytes != 0 && aclrtMalloc(&address, bytes, ACL_MEM_MALLOC_HUGE_FIRST) != ACL_SUCCESS;
    *pointer = static_cast<T*>(address);
    return Note(failed ? ERROR_MEMORY_ALLOCATION : ACL_SUCCESS);
}

template <typename T>
aclError MallocAsync(T** pointer, size_t bytes, aclrtStream) {
    return Malloc(pointer, bytes);
}

template <typename T>
aclError MallocPitch(T** pointer, size_t* pitch, size_t width, size_t height) {
    constexpr size_t ROW_ALIGNMENT = 512;
    *pitch = (width + ROW_ALIGNMENT - 1) / ROW_ALIGNMENT * ROW_ALIGNMENT;
    return Malloc(pointer, *pitch * height);
}

template <typename T>
aclError MallocHost(T** pointer, size_t bytes, unsigned /*flags*/ = HOST_ALLOC_DEFAULT) {
    if (const aclError status = Ready()) return status;
    void* address = nullptr;
    const bool failed = bytes != 0 && aclrtMallocHost(&address, bytes) != ACL_SUCCESS;
    *pointer = static_cast<T*>(address);
    return Note(failed ? ERROR_MEMORY_ALLOCATION : ACL_SUCCESS);
}

// ACL frees at once, even under a kernel that is still running.
inline aclError Free(void* address) {
    if (const aclError status = DeviceSynchronize()) return status;
    return address ? Note(aclrtFree(address)) : ACL_SUCCESS;
}

inline aclError FreeAsync(void* address, aclrtStream) { return Free(address); }

inline aclError FreeHost(void* address) {
    if (const aclError status = DeviceSynchronize()) return status;
    return address ? Note(aclrtFreeHost(address)) : ACL_SUCCESS;
}

inline aclError MemGetInfo(size_t* available, size_t* total) {
    if (const aclError status = Ready()) return status;
    return Note(aclrtGetMemInfo(ACL_HBM_MEM, available, total));
}

}  // namespace A5Port
