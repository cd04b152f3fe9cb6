// The older way to the address that a MIX kernel is given for its flags between cores.
#pragma once

#include "acl/acl.h"

typedef int32_t rtError_t;
static const rtError_t RT_ERROR_NONE = 0;

static inline rtError_t rtGetC2cCtrlAddr(uint64_t* addr, uint32_t* len) {
    void* address = 0;
    const rtError_t status = aclrtGetHardwareSyncAddr(&address);
    *addr = (uintptr_t)address;
    *len = 0;
    return status;
}
