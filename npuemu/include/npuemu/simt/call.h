// Starts a __simt_vf__ function from a vector core.
#pragma once

#include "npuemu/dialect.h"

namespace npuemu::simt {

// Arguments are converted and copied here, since the scalar unit reads them before any thread starts.
template <auto function, typename Result, typename... Parameters>
void call_with(dim3 threads, Result (*)(Parameters...), std::decay_t<Parameters>... args) {
    const auto body = [&] { function(args...); };
    call(threads, [](const void* each) { (*static_cast<decltype(&body)>(each))(); }, &body);
}

}  // namespace npuemu::simt

#if __NPU_ARCH__ == 3510
template <auto function, typename... Args>
void asc_vf_call(dim3 threadNums, Args&&... args) {
    npuemu::simt::call_with<function>(threadNums, function, args...);
}
#endif
