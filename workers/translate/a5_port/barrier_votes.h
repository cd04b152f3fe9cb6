// Barriers that also count a predicate over the block.
// Provides: SyncThreadsCount SyncThreadsAnd SyncThreadsOr
#pragma once

#include "simt_api/asc_simt.h"

namespace A5Port {

__aicore__ inline int SyncThreadsCount(int predicate) {
    __ubuf__ int32_t count[1];
    if (threadIdx.x == 0 && threadIdx.y == 0 && threadIdx.z == 0) count[0] = 0;
    asc_syncthreads();
    if (predicate) asc_atomic_add(&count[0], 1);
    asc_syncthreads();
    const int result = count[0];
    asc_syncthreads();  // The next call clears the count.
    return result;
}

__aicore__ inline int SyncThreadsOr(int predicate) { return SyncThreadsCount(predicate) != 0; }
__aicore__ inline int SyncThreadsAnd(int predicate) { return SyncThreadsCount(!predicate) == 0; }

}  // namespace A5Port
