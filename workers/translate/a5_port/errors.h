// CUDA's last error, over ACL's codes.
// Provides: GetLastError PeekAtLastError GetErrorString GetErrorName ERROR_INVALID_VALUE ERROR_MEMORY_ALLOCATION
// Provides: ERROR_INVALID_CONFIGURATION ERROR_NO_DEVICE ERROR_INVALID_DEVICE ERROR_NOT_READY ERROR_NOT_SUPPORTED
// Provides: ERROR_LAUNCH_FAILURE ERROR_UNKNOWN ERROR_INSUFFICIENT_DRIVER ERROR_RUNTIME_UNLOADING
#pragma once

#include <utility>

#include "acl/acl.h"

namespace A5Port {

// These keep CUDA's numbers. ACL's own begin at 100000.
constexpr aclError ERROR_INVALID_VALUE = 1;
constexpr aclError ERROR_MEMORY_ALLOCATION = 2;
constexpr aclError ERROR_RUNTIME_UNLOADING = 4;
constexpr aclError ERROR_INVALID_CONFIGURATION = 9;
constexpr aclError ERROR_INSUFFICIENT_DRIVER = 35;
constexpr aclError ERROR_NO_DEVICE = 100;
constexpr aclError ERROR_INVALID_DEVICE = 101;
constexpr aclError ERROR_NOT_READY = 600;
constexpr aclError ERROR_LAUNCH_FAILURE = 719;
constexpr aclError ERROR_NOT_SUPPORTED = 801;
constexpr aclError ERROR_UNKNOWN = 999;

inline thread_local aclError lastError = ACL_SUCCESS;

inline aclError Note(aclError status) {
    if (status != ACL_SUCCESS) lastError = status;
    return status;
}

// A launch returns nothing, so its failure is known only to ACL.
inline aclError PeekAtLastError() {
    const aclError fromAcl = aclrtGetLastError(ACL_RT_THREAD_LEVEL);
    if (lastError == ACL_SUCCESS) lastError = fromAcl;
    return lastError;
}

inline aclError GetLastError() {
    PeekAtLastError();
    return std::exchange(lastError, ACL_SUCCESS);
}

inline const char* GetErrorName(aclError status) {
    switch (status) {
        case ACL_SUCCESS: return "ACL_SUCCESS";
        case ERROR_INVALID_VALUE: return "ERROR_INVALID_VALUE";
        case ERROR_MEMORY_ALLOCATION: return "ERROR_MEMORY_ALLOCATION";
        case ERROR_INVALID_CONFIGURATION: return "ERROR_INVALID_CONFIGURATION";
        case ERROR_INVALID_DEVICE: return "ERROR_INVALID_DEVICE";
        default: return "ACL_ERROR";
    }
}

inline const char* GetErrorString(aclError status) {
    switch (status) {
        case ACL_SUCCESS: return "no error";
        case ERROR_INVALID_VALUE: return "invalid argument";
        case ERROR_MEMORY_ALLOCATION: return "out of memory";
        case ERROR_INVALID_CONFIGURATION: return "invalid configuration argument";
        case ERROR_INVALID_DEVICE: return "invalid device ordinal";
        default: break;
    }
    const char* message = aclGetRecentErrMsg();
    return message ? message : "an ACL call failed";
}

}  // namespace A5Port
