// Stands where the original calls something that is not a part of this port.
// Provides: LeftOut LeftOutUnlessTimed
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "no_library.h"
#include "transfers.h"

namespace A5Port {

[[noreturn]] inline void LeftOut(const char* name) {
    fprintf(stderr, "%s is left out of this port.\n", name);
    fflush(nullptr);
    _Exit(EXIT_FAILURE);
}

// For a library's call. Once results have been read, the call is taken for a benchmark's and skipped. The program
// still fails if it goes on to read more.
inline NoLibrary LeftOutUnlessTimed(const char* name) {
    static const char* const first = name;
    static const uint64_t readsBefore = readBacks;
    if (readsBefore == 0 || readBacks != readsBefore) LeftOut(first);
    static bool isNoted = false;
    if (std::exchange(isNoted, true)) return {};
    fprintf(stderr, "%s is left out of this port, and is skipped. Its times mean nothing.\n", name);
    atexit([] {
        if (readBacks != readsBefore) LeftOut(first);
    });
    return {};
}

}  // namespace A5Port
