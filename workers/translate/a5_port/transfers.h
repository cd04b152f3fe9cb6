// Copies and fills, in CUDA's order. ACL's blocking calls do not wait for earlier launches.
// Provides: Memcpy MemcpyAsync Memcpy2D Memcpy2DAsync Memset MemsetAsync Memset2D
#pragma once

#include "streams.h"

namespace A5Port {

// How many copies may have brought results to the host.
inline std::atomic<uint64_t> readBacks{0};

inline void CountReadBack(aclrtMemcpyKind kind) {
    if (kind == ACL_MEMCPY_DEVICE_TO_HOST || kind == ACL_MEMCPY_DEFAULT) ++readBacks;
}

inline aclError Memcpy(void* to, const void* from, size_t bytes, aclrtMemcpyKind kind) {
    if (const aclError status = DeviceSynchronize()) return status;
    CountReadBack(kind);
    return bytes == 0 ? ACL_SUCCESS : Note(aclrtMemcpy(to, bytes, from, bytes, kind));
}

inline aclError MemcpyAsync(void* to, const void* from, size_t bytes, aclrtMemcpyKind kind,
                            aclrtStream stream = nullptr) {
    // ACL queues no copy within the host.
    if (kind == ACL_MEMCPY_HOST_TO_HOST || kind == ACL_MEMCPY_DEFAULT) return Memcpy(to, from, bytes, kind);
    CountReadBack(kind);
    return bytes == 0 ? ACL_SUCCESS : Note(aclrtMemcpyAsync(to, bytes, from, bytes, kind, OnStream(stream)));
}

inline aclError Memcpy2D(void* to, size_t toPitch, const void* from, size_t fromPitch, size_t width, size_t height,
                         aclrtMemcpyKind kind) {
    if (width > toPitch || width > fromPitch) return Note(ERROR_INVALID_VALUE);
    if (width == 0 || height == 0) return ACL_SUCCESS;
    if (width == toPitch && width == fromPitch) return Memcpy(to, from, width * height, kind);
    if (const aclError status = DeviceSynchronize()) return status;
    CountReadBack(kind);
    // ACL's own takes only these two kinds.
    if (kind == ACL_MEMCPY_HOST_TO_DEVICE || kind == ACL_MEMCPY_DEVICE_TO_HOST) {
        return Note(aclrtMemcpy2d(to, toPitch, from, fromPitch, width, height, kind));
    }
    for (size_t row = 0; row < height; ++row) {
        void* target = static_cast<char*>(to) + row * toPitch;
        const void* source = static_cast<const char*>(from) + row * fromPitch;
        if (const aclError status = aclrtMemcpy(target, width, source, width, kind)) return Note(status);
    }
    return ACL_SUCCESS;
}

inline aclError Memcpy2DAsync(void* to, size_t toPitch, const void* from, size_t fromPitch, size_t width, size_t height,
                              aclrtMemcpyKind kind, aclrtStream = nullptr) {
    return Memcpy2D(to, toPitch, from, fromPitch, width, height, kind);
}

inline aclError Memset(void* address, int value, size_t bytes) {
    if (const aclError status = DeviceSynchronize()) return status;
    return bytes == 0 ? ACL_SUCCESS : Note(aclrtMemset(address, bytes, value, bytes));
}

inline aclError MemsetAsync(void* address, int value, size_t bytes, aclrtStream stream = nullptr) {
    return bytes == 0 ? ACL_SUCCESS : Note(aclrtMemsetAsync(address, bytes, value, bytes, OnStream(stream)));
}

inline aclError Memset2D(void* address, size_t pitch, int value, size_t width, size_t height,
                         aclrtStream stream = nullptr) {
    for (size_t row = 0; row < height; ++row) {
        void* target = static_cast<char*>(address) + row * pitch;
        if (const aclError status = MemsetAsync(target, value, width, stream)) return status;
    }
    return ACL_SUCCESS;
}

}  // namespace A5Port
