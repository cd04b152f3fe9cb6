// A5 runs the lanes of a warp in step. They need no barrier among themselves, and cannot wait for each other.
// Provides: SyncWarp LaneTurns
#pragma once

#include <cstdint>

#include "simt_api/device_functions.h"
#include "simt_api/device_sync_functions.h"
#include "simt_api/device_warp_functions.h"

namespace A5Port {

// The fence is all that CANN's own thread_block_tile::sync does.
__aicore__ inline void SyncWarp(uint32_t /* mask */ = ~0U) { asc_threadfence_block(); }

// A loop with a turn for each active lane, so that no two of them try for a lock at once.
class LaneTurns {
public:
    __aicore__ LaneTurns() {}

    // The vote keeps the compiler from folding the turns into one.
    __aicore__ bool Next() {
        const uint32_t waiting = asc_ballot(laneid() > lane_);
        lane_ = __ffs(static_cast<int32_t>(waiting)) - 1;
        return waiting != 0;
    }

    __aicore__ bool IsOwn() const { return laneid() == lane_; }

private:
    int32_t lane_ = -1;
};

}  // namespace A5Port
