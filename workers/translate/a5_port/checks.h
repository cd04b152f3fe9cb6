// Stands for the calls of `helper_cuda.h`.
// Provides: A5_PORT_CHECK A5_PORT_CHECK_LAST ChooseDevice LanesPerCore
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "streams.h"

#define A5_PORT_CHECK(call) A5Port::Require((call), #call, __FILE__, __LINE__)
#define A5_PORT_CHECK_LAST(what) A5Port::Require(A5Port::GetLastError(), (what), __FILE__, __LINE__)

namespace A5Port {

inline void Require(aclError status, const char* what, const char* file, int line) {
    if (status == ACL_SUCCESS) return;
    fprintf(stderr, "%s:%d: %s: %s (%d)\n", file, line, what, GetErrorString(status), status);
    exit(EXIT_FAILURE);
}

// As for the capability that the properties give. The samples only scale their work by it.
inline int LanesPerCore(int /*major*/, int /*minor*/) { return 64; }

// The first device, or the one that `-device=N` names.
inline int ChooseDevice(int argc = 0, const char* const* argv = nullptr) {
    int device = 0;
    for (int i = 1; i < argc; ++i) sscanf(argv[i], "%*[-]device=%d", &device);
    A5_PORT_CHECK(SetDevice(device));
    return device;
}

}  // namespace A5Port
