// What all cores share: L2's contents, and the bandwidth of L2 and of HBM.
#pragma once

#include <cstdint>

#include "machine/site.h"

namespace npuemu::timing {

constexpr int64_t kSectorBytes = 128, kRequestBytes = 512, kPageBytes = 32 * kSectorBytes;

// Memory moves in whole sectors, so all but `bytes` count those.
struct Demand {
    double bytes = 0, port_bytes = 0, requests = 0;
    double fetched = 0, written_back = 0;  // From and to HBM.
    double fresh = 0;                      // Read, or written, for the first time in this launch.
    uint32_t awaited = 0;  // The ticket of the last to arrive of what it finds in L2, which may still be on its way.
    uint32_t ticket = 0;   // Under which others learn when its own fetches arrive.

    double miss_share() const { return port_bytes ? fetched / port_bytes : 0; }
};

// Calls `visit(page, mask)` with a bit for each sector that the bytes at `offset` touch.
template <typename Visit>
void for_each_page(uint64_t offset, int64_t bytes, Visit visit) {
    const uint64_t first = offset / kSectorBytes, last = (offset + bytes - 1) / kSectorBytes;
    for (uint64_t page = first / 32; page <= last / 32; ++page)
        visit(page,
              (page == first / 32 ? ~0U << first % 32 : ~0U) & (page == last / 32 ? ~0U >> (31 - last % 32) : ~0U));
}

// Takes one run of bytes through L2. With `past_l2` it uses what is there, and leaves nothing.
void touch_l2(Demand& traffic, const void* address, int64_t bytes, bool writes, bool past_l2);

// Learns how a line's traffic fares in L2. Once teams are left behind, it gives `traffic` that fate.
void apply_habit(Demand& traffic, Site site);

// Books the bandwidth for an operation that would take `cycles` alone, and returns when it ends. Other cores may
// run meanwhile.
double serve(const Demand& traffic, double start, double cycles);

// Frees all bandwidth. L2 keeps its contents.
void reset_traffic();

}  // namespace npuemu::timing
