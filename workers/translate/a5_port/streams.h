// Starts ACL at its first use, and orders streams as CUDA does.
// Provides: OnStream SetDevice GetDevice GetDeviceCount DeviceSynchronize StreamCreate StreamDestroy StreamSynchronize
// Provides: STREAM_NON_BLOCKING STREAM_DEFAULT StreamPriorityRange defaultStream AcceptHint
#pragma once

#include <atomic>

#include "errors.h"

namespace A5Port {

// A framework that has a current stream of its own sets this. Work that names no stream then goes there.
inline aclrtStream (*defaultStream)() = nullptr;

inline void InitAcl() {
    // It fails if the process has done this already, which does no harm.
    [[maybe_unused]] static const aclError status = aclInit(nullptr);
}

inline aclError Ready() {
    static thread_local bool isReady = false;
    if (isReady) return ACL_SUCCESS;
    int32_t device = 0;
    if (aclrtGetDevice(&device) != ACL_SUCCESS) {
        InitAcl();
        aclrtGetLastError(ACL_RT_THREAD_LEVEL);
        if (const aclError status = aclrtSetDevice(0)) return Note(status);
    }
    isReady = true;
    return ACL_SUCCESS;
}

inline aclError GetDeviceCount(int* count) {
    uint32_t found = 0;
    const aclError status = Ready() ? ERROR_NO_DEVICE : aclrtGetDeviceCount(&found);
    *count = static_cast<int>(found);
    return Note(status);
}

inline aclError SetDevice(int device) {
    int count = 0;
    if (const aclError status = GetDeviceCount(&count)) return status;
    return Note(device < 0 || device >= count ? ERROR_INVALID_DEVICE : aclrtSetDevice(device));
}

inline aclError GetDevice(int* device) {
    if (const aclError status = Ready()) return status;
    return Note(aclrtGetDevice(device));
}

inline aclError DeviceSynchronize() {
    if (const aclError status = Ready()) return status;
    if (defaultStream) Note(aclrtSynchronizeStream(defaultStream()));
    return Note(aclrtSynchronizeDevice());
}

inline aclrtStream Resolved(aclrtStream stream) {
    if (Ready() != ACL_SUCCESS || stream) return stream;
    if (defaultStream) return defaultStream();
    Note(aclrtCtxGetCurrentDefaultStream(&stream));
    return stream;
}

// The stream to queue work on. CUDA's default stream and the others wait for each other, and ACL's do not, so the
// host waits whenever work changes sides.
inline aclrtStream OnStream(aclrtStream stream) {
    enum Side { NEITHER, UNNAMED, NAMED };
    static std::atomic<Side> last{NEITHER};
    const Side side = stream ? NAMED : UNNAMED;
    const Side before = last.exchange(side);
    if (before != NEITHER && before != side) DeviceSynchronize();
    return Resolved(stream);
}

constexpr unsigned STREAM_DEFAULT = 0;
constexpr unsigned STREAM_NON_BLOCKING = 1;

// Flags and priorities only allow more overlap.
inline aclError StreamCreate(aclrtStream* stream, unsigned /*flags*/ = 0, int /*priority*/ = 0) {
    if (const aclError status = Ready()) return status;
    return Note(aclrtCreateStream(stream));
}

inline aclError StreamPriorityRange(int* least, int* greatest) {
    if (least) *least = 0;
    if (greatest) *greatest = 0;
    return ACL_SUCCESS;
}

inline aclError StreamSynchronize(aclrtStream stream) {
    return stream ? Note(aclrtSynchronizeStream(stream)) : DeviceSynchronize();
}

// ACL destroys only a stream that is idle.
inline aclError StreamDestroy(aclrtStream stream) {
    if (const aclError status = StreamSynchronize(stream)) return status;
    return Note(aclrtDestroyStream(stream));
}

// Stands where the original tuned something that A5 does not have.
inline aclError AcceptHint() { return ACL_SUCCESS; }

}  // namespace A5Port
