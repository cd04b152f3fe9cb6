// What a call of a template needs to know of device memory.
#pragma once

#include <acl/acl.h>

#include <cstdint>
#include <map>
#include <utility>

namespace {

inline bool Overlap(const void* first, int64_t firstBytes, const void* second, int64_t secondBytes) {
    const auto one = reinterpret_cast<uintptr_t>(first), other = reinterpret_cast<uintptr_t>(second);
    return one < other + secondBytes && other < one + firstBytes;
}

// Null if there is no room. Each host thread keeps one for each stream, so that no call waits for its kernel to end.
inline char* Workspace(uint64_t bytes, aclrtStream stream) {
    thread_local std::map<std::pair<int32_t, aclrtStream>, std::pair<void*, uint64_t>> kept;
    int32_t device = 0;
    aclrtGetDevice(&device);
    auto& [data, size] = kept[{device, stream}];
    if (size < bytes) {
        if (data != nullptr) {
            aclrtSynchronizeStream(stream);
            aclrtFree(data);
        }
        size = aclrtMalloc(&data, bytes, ACL_MEM_MALLOC_HUGE_FIRST) == ACL_SUCCESS ? bytes : 0;
        data = size == 0 ? nullptr : data;
    }
    return static_cast<char*>(data);
}

}  // namespace
