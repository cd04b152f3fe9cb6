// The ACL runtime. A kernel has run by the time that its launch returns, so streams have nothing to wait for.
#include "acl/acl.h"

#include <cstdlib>
#include <cstring>

#include "host/calls.h"
#include "machine/chip.h"
#include "machine/events.h"
#include "machine/marks.h"
#include "machine/report.h"
#include "npuemu/watch.h"
#include "observers/readbacks.h"
#include "observers/recording.h"
#include "timing/hooks.h"

using namespace npuemu;

namespace {

int handle;  // Streams and contexts need only be told from null.

aclError refuse(const std::string& message) {
    const Site site = unwound_site();
    if (is_new(Rule::OutOfBounds, site)) report(Rule::OutOfBounds, Severity::Error, site, message);
    return ACL_ERROR_INVALID_PARAM;
}

template <typename T>
aclError give(T* result, T value) {
    if (!result) return ACL_ERROR_INVALID_PARAM;
    *result = value;
    return ACL_SUCCESS;
}

// Checks one side of a transfer, and announces it if it is on the device.
aclError transfer(const char* call, Touch touch, const void* address, size_t bytes) {
    if (!address) return refuse(format("%s is given a null address", call));
    if (!in_arena(address)) return ACL_SUCCESS;
    const auto* data = static_cast<const uint8_t*>(address);
    Allocation* owner = allocation_near(address);
    if (!owner || data < owner->data || data + bytes > owner->data + owner->bytes) {
        return refuse(
            format("%s: %zu bytes at %s do not lie inside an allocation", call, bytes, describe(address).c_str()));
    }
    current_host_call = call;
    for (Observer* observer : observers()) observer->on_transfer({touch, *owner, data, bytes});
    return ACL_SUCCESS;
}

}  // namespace

aclError aclInit(const char*) { return ACL_SUCCESS; }
aclError aclFinalize() { return ACL_SUCCESS; }
const char* aclGetRecentErrMsg() { return nullptr; }

aclError aclrtGetDeviceCount(uint32_t* count) { return give(count, 1U); }
aclError aclrtGetDevice(int32_t* deviceId) { return give(deviceId, 0); }
aclError aclrtSetDevice(int32_t deviceId) { return deviceId >= 0 ? ACL_SUCCESS : ACL_ERROR_INVALID_PARAM; }
aclError aclrtResetDevice(int32_t) { return ACL_SUCCESS; }
aclError aclrtSynchronizeDevice() { return ACL_SUCCESS; }
const char* aclrtGetSocName() { return chip().soc; }

aclError aclrtGetRunMode(aclrtRunMode* runMode) { return give(runMode, ACL_HOST); }
aclError aclrtGetHardwareSyncAddr(void** addr) { return give<void*>(addr, &handle); }
aclError aclrtGetLastError(aclrtLastErrLevel) { return ACL_SUCCESS; }

aclError aclrtGetDeviceInfo(uint32_t, aclrtDevAttr attr, int64_t* value) {
    return give<int64_t>(value, attr == ACL_DEV_ATTR_VECTOR_CORE_NUM ? chip().vector_cores : chip().cube_cores);
}

aclError aclGetDeviceCapability(uint32_t, aclDeviceInfo deviceInfo, int64_t* value) {
    if (deviceInfo == ACL_DEVICE_INFO_L2_SIZE) return give<int64_t>(value, l2_size("aclGetDeviceCapability"));
    return give<int64_t>(value, deviceInfo == ACL_DEVICE_INFO_AI_CORE_NUM ? chip().cube_cores : chip().vector_cores);
}

aclError aclrtCreateEvent(aclrtEvent* event) { return give<void*>(event, &handle); }
aclError aclrtCreateEventExWithFlag(aclrtEvent* event, uint32_t) { return aclrtCreateEvent(event); }
aclError aclrtDestroyEvent(aclrtEvent) { return ACL_SUCCESS; }
aclError aclrtRecordEvent(aclrtEvent, aclrtStream) { return ACL_SUCCESS; }
aclError aclrtSynchronizeEvent(aclrtEvent) { return ACL_SUCCESS; }
aclError aclrtStreamWaitEvent(aclrtStream, aclrtEvent) { return ACL_SUCCESS; }

// NaN, so that a program can never print an emulated time as if a card had given it.
aclError aclrtEventElapsedTime(float* ms, aclrtEvent, aclrtEvent) { return give(ms, __builtin_nanf("")); }

aclError aclrtSetCurrentContext(aclrtContext) { return ACL_SUCCESS; }
aclError aclrtSynchronizeStreamWithTimeout(aclrtStream, int32_t) { return ACL_SUCCESS; }
aclError aclrtCreateContext(aclrtContext* context, int32_t) { return give<void*>(context, &handle); }
aclError aclrtDestroyContext(aclrtContext) { return ACL_SUCCESS; }
aclError aclrtCreateStream(aclrtStream* stream) { return give<void*>(stream, &handle); }
aclError aclrtCtxGetCurrentDefaultStream(aclrtStream* stream) { return give<void*>(stream, &handle); }
aclError aclrtDestroyStream(aclrtStream) { return ACL_SUCCESS; }
aclError aclrtSynchronizeStream(aclrtStream) { return ACL_SUCCESS; }

// No graph is ever being captured.
aclError aclmdlRICaptureGetInfo(aclrtStream, aclmdlRICaptureStatus* status, aclmdlRI*) {
    return give(status, ACL_MODEL_RI_CAPTURE_STATUS_NONE);
}

aclError aclrtMalloc(void** devPtr, size_t size, aclrtMemMallocPolicy) {
    if (!devPtr || size == 0) return ACL_ERROR_INVALID_PARAM;
    *devPtr = allocate(size);
    note_allocation(*devPtr, size);
    return *devPtr ? ACL_SUCCESS : ACL_ERROR_BAD_ALLOC;
}

aclError aclrtFree(void* devPtr) {
    if (!devPtr) return ACL_ERROR_INVALID_PARAM;
    Allocation* owner = allocation_near(devPtr);
    if (!owner || owner->data != devPtr)
        return refuse("aclrtFree is given memory that aclrtMalloc did not return, or that is already freed");
    for (Observer* observer : observers()) observer->on_free(*owner);
    release(*owner);
    return ACL_SUCCESS;
}

// A fixed figure that is small enough for the host to back. It is not a card's.
aclError aclrtGetMemInfo(aclrtMemAttr, size_t* free, size_t* total) {
    constexpr size_t kBytes = 16ULL << 30;
    if (aclError error = give(free, kBytes)) return error;
    return give(total, kBytes);
}

aclError aclrtMallocHost(void** hostPtr, size_t size) {
    if (!hostPtr || size == 0) return ACL_ERROR_INVALID_PARAM;
    *hostPtr = std::calloc(round_up(size, 64), 1);
    return *hostPtr ? ACL_SUCCESS : ACL_ERROR_BAD_ALLOC;
}

aclError aclrtFreeHost(void* hostPtr) {
    std::free(hostPtr);
    return ACL_SUCCESS;
}

aclError aclrtMemcpy(void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind) {
    if (count == 0) return ACL_SUCCESS;
    if (count > destMax) return refuse(format("aclrtMemcpy copies %zu bytes to a destination of %zu", count, destMax));
    if (aclError error = transfer("aclrtMemcpy", Touch::Read, src, count)) return error;
    if (aclError error = transfer("aclrtMemcpy", Touch::Write, dst, count)) return error;
    record_move({static_cast<int64_t>(count)}, {dst, {1}}, {src, {1}});
    if (in_arena(src) && !in_arena(dst)) note_readback(src, count);
    GlobalAccess open;
    if (timing::is_dry && timing::skips_transfer(dst, src, count)) return ACL_SUCCESS;
    std::memmove(dst, src, count);
    if (timing::is_dry) return ACL_SUCCESS;
    if (in_arena(dst) && in_arena(src)) std::memmove(marks_of(dst), marks_of(src), count);
    if (in_arena(dst) && !in_arena(src)) std::memset(marks_of(dst), kDefined, count);
    return ACL_SUCCESS;
}

aclError aclrtMemcpyAsync(void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind kind, aclrtStream) {
    return aclrtMemcpy(dst, destMax, src, count, kind);
}

aclError aclrtMemcpy2d(void* dst, size_t dpitch, const void* src, size_t spitch, size_t width, size_t height,
                       aclrtMemcpyKind kind) {
    if (kind != ACL_MEMCPY_HOST_TO_DEVICE && kind != ACL_MEMCPY_DEVICE_TO_HOST) return ACL_ERROR_INVALID_PARAM;
    if (width > dpitch || width > spitch) return ACL_ERROR_INVALID_PARAM;
    for (size_t row = 0; row < height; ++row) {
        const void* from = static_cast<const uint8_t*>(src) + row * spitch;
        if (aclError error = aclrtMemcpy(static_cast<uint8_t*>(dst) + row * dpitch, width, from, width, kind))
            return error;
    }
    return ACL_SUCCESS;
}

aclError aclrtMemset(void* devPtr, size_t maxCount, int32_t value, size_t count) {
    if (count > maxCount) return refuse(format("aclrtMemset sets %zu bytes of a destination of %zu", count, maxCount));
    if (in_arena(devPtr) && is_past_results()) return ACL_SUCCESS;
    if (aclError error = transfer("aclrtMemset", Touch::Write, devPtr, count)) return error;
    const uint8_t byte = value;
    record_move({static_cast<int64_t>(count)}, {devPtr, {1}}, {&byte, {0}});
    GlobalAccess open;
    if (timing::is_dry && timing::skips_transfer(devPtr, nullptr, count)) return ACL_SUCCESS;
    std::memset(devPtr, value, count);
    if (in_arena(devPtr) && !timing::is_dry) std::memset(marks_of(devPtr), kDefined, count);
    return ACL_SUCCESS;
}

aclError aclrtMemsetAsync(void* devPtr, size_t maxCount, int32_t value, size_t count, aclrtStream) {
    return aclrtMemset(devPtr, maxCount, value, count);
}

float aclFloat16ToFloat(aclFloat16 value) { return decode(DType::F16, value); }
aclFloat16 aclFloatToFloat16(float value) { return encode(DType::F16, value); }

void npuemu_watch(const char* name, void* data, bool is_input, bool is_writable) {
    Allocation* owner = allocation_near(data);
    if (!owner) return;
    record_name(name, owner->data, is_input);
    owner->name = name;
    owner->is_read_only = !is_writable;
    owner->kernel_bytes = 0;
    owner->site = kNoSite;
    if (!is_input && !timing::is_dry) std::memset(marks_of(owner->data), kNeverWritten, owner->bytes);
}

void npuemu_begin_operator() {
    for (Observer* observer : observers()) observer->on_operator_begin();
}

void npuemu_end_operator() {
    for (Observer* observer : observers()) observer->on_operator_end();
}
