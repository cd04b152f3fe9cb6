// Brings a kernel's argument to device code that cannot be given one more parameter, such as an operator.
// Provides: Keep Kept
#pragma once

#include "simt_api/asc_simt.h"

namespace A5Port {

// `SLOT` tells apart the values of one type.
template <typename T, int SLOT = 0>
__aicore__ inline T& Kept() {
    __ubuf__ uint64_t words[(sizeof(T) + 7) / 8];
    return *reinterpret_cast<T*>(words);
}

// Every thread of the block must call this.
template <int SLOT = 0, typename T>
__aicore__ inline void Keep(T value) {
    if (threadIdx.x == 0 && threadIdx.y == 0 && threadIdx.z == 0) Kept<T, SLOT>() = value;
    asc_syncthreads();
}

}  // namespace A5Port
