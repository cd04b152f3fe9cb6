// Starts a __simt_vf__ function from a vector core.
#pragma once

#include "npuemu/dialect.h"

namespace npuemu::simt {

// The arguments come by value, since the scalar unit reads them before any thread starts.
template <auto function, typename... Args>
void call_with(dim3 threads, Args... args) {
    const auto body = [&] { function(args...); };
    call(threads, [](const void* each) { (*static_cast<decltype(&body)>(each))(); }, &body);
}

}  // namespace npuemu::simt

#if __NPU_ARCH__ == 3510
template <auto function, typename... Args>
void asc_vf_call(dim3 threadNums, Args&&... args) {
    npuemu::simt::call_with<function, std::decay_t<Args>...>(threadNums, args...);
}
#endif
