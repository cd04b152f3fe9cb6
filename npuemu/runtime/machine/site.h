// Places in the user's program. A site is a short chain of return addresses, which `port` later turns into lines.
#pragma once

#include <array>
#include <cstdint>

namespace npuemu {

using Site = uint32_t;
constexpr Site kNoSite = 0;

struct Trace {
    const char* call = nullptr;
    std::array<uintptr_t, 9> returns = {};
};

Site intern(const Trace& trace);
const Trace& trace_of(Site site);

// The API call that a kernel is in, or else the host's call stack.
Site current_site();

// The kernel's call stack, outside any API call.
Site site_of_caller(const char* call);

// The call stack by the unwinder: slow, but it needs no frame pointers and sees through a signal.
Site unwound_site();

// The executable or shared library that some code is in. The executable's path is empty.
struct Module {
    const char* path = nullptr;
    uintptr_t base = 0;
};

Module module_holding(uintptr_t address);

}  // namespace npuemu
