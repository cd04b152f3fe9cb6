// A `__constant__` or `__device__` variable is now a host variable that holds its first value. Its copy in device
// memory is made at the first use, and kernels are given that copy's address.
// Provides: OnDevice MemcpyToSymbol MemcpyFromSymbol MemcpyToSymbolAsync MemcpyFromSymbolAsync GetSymbolAddress
// Provides: GetSymbolSize
#pragma once

#include <map>
#include <mutex>
#include <type_traits>

#include "allocation.h"
#include "transfers.h"

namespace A5Port {

inline char* DeviceCopyOf(const volatile void* variable, size_t bytes) {
    static std::mutex mutex;
    static std::map<std::pair<int, const volatile void*>, char*> copies;
    int device = 0;
    GetDevice(&device);
    const std::lock_guard<std::mutex> lock(mutex);
    char*& copy = copies[{device, variable}];
    if (!copy && Malloc(&copy, bytes) == ACL_SUCCESS) {
        Memcpy(copy, const_cast<const void*>(variable), bytes, ACL_MEMCPY_HOST_TO_DEVICE);
    }
    return copy;
}

// For an array, the address of its first element.
template <typename T>
std::remove_extent_t<T>* OnDevice(T& symbol) {
    return reinterpret_cast<std::remove_extent_t<T>*>(DeviceCopyOf(&symbol, sizeof(T)));
}

template <typename T>
aclError GetSymbolAddress(void** address, T& symbol) {
    *address = DeviceCopyOf(&symbol, sizeof(T));
    return *address ? ACL_SUCCESS : ERROR_MEMORY_ALLOCATION;
}

template <typename T>
aclError GetSymbolSize(size_t* bytes, T&) {
    *bytes = sizeof(T);
    return ACL_SUCCESS;
}

template <typename T>
aclError MemcpyToSymbol(T& symbol, const void* from, size_t bytes, size_t offset = 0,
                        aclrtMemcpyKind kind = ACL_MEMCPY_HOST_TO_DEVICE) {
    if (offset > sizeof(T) || bytes > sizeof(T) - offset) return Note(ERROR_INVALID_VALUE);
    char* copy = DeviceCopyOf(&symbol, sizeof(T));
    return copy ? Memcpy(copy + offset, from, bytes, kind) : ERROR_MEMORY_ALLOCATION;
}

template <typename T>
aclError MemcpyFromSymbol(void* to, T& symbol, size_t bytes, size_t offset = 0,
                          aclrtMemcpyKind kind = ACL_MEMCPY_DEVICE_TO_HOST) {
    if (offset > sizeof(T) || bytes > sizeof(T) - offset) return Note(ERROR_INVALID_VALUE);
    const char* copy = DeviceCopyOf(&symbol, sizeof(T));
    return copy ? Memcpy(to, copy + offset, bytes, kind) : ERROR_MEMORY_ALLOCATION;
}

template <typename T>
aclError MemcpyToSymbolAsync(T& symbol, const void* from, size_t bytes, size_t offset = 0,
                             aclrtMemcpyKind kind = ACL_MEMCPY_HOST_TO_DEVICE, aclrtStream = nullptr) {
    return MemcpyToSymbol(symbol, from, bytes, offset, kind);
}

template <typename T>
aclError MemcpyFromSymbolAsync(void* to, T& symbol, size_t bytes, size_t offset = 0,
                               aclrtMemcpyKind kind = ACL_MEMCPY_DEVICE_TO_HOST, aclrtStream = nullptr) {
    return MemcpyFromSymbol(to, symbol, bytes, offset, kind);
}

}  // namespace A5Port
