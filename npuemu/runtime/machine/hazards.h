// Inside a vector function, loads and stores of the same bytes may overtake each other. LocalMemBar orders them, and so
// does the use of one register for both (API reference, LocalMemBar). A store also follows the loads that its value
// comes from: a register's `lineage` has a bit for each of those, by its serial number modulo 64.
//
// A load fills the whole register even when a kernel wants a few lanes. So only its first block counts here, since the
// rest may well be a neighbouring buffer's.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "machine/site.h"
#include "npuemu/register_unit.h"

namespace npuemu {

class Hazards {
public:
    void begin_function();
    void end_function() { --depth_; }
    bool in_function() const { return depth_ > 0; }
    void order(Traffic earlier, Traffic later);

    // Offsets are in UB. Returns the lineage of the loaded value.
    uint64_t load(uint32_t offset, uint32_t bytes, const void* named, Site site) {
        if (depth_ == 0) return 0;
        const uint32_t block = offset / kBlockBytes % kBlocks, serial = next_serial();
        log_.push_back({offset, std::min(offset + bytes, (offset | (kBlockBytes - 1)) + 1), named, site});
        if (stores_[block] >= stores_before_loads_) check_load(block);
        loads_[block] = serial;
        return 1ULL << serial % 64;
    }

    // `rows` runs of `bytes` bytes, `stride` apart. Several rows are whole blocks.
    void store(uint32_t offset, uint32_t bytes, uint32_t rows, uint32_t stride, const void* named, uint64_t lineage,
               Site site);

private:
    static constexpr uint32_t kBlocks = 8192;

    struct Entry {
        uint32_t begin, end;
        const void* named;
        Site site;
    };

    uint32_t next_serial() const { return first_serial_ + log_.size(); }
    const Entry& entry(uint32_t serial) const { return log_[serial - first_serial_]; }
    void check_load(uint32_t block) const;
    void check_store(uint32_t block, uint64_t lineage) const;

    int depth_ = 0;
    std::vector<Entry> log_;  // The running function's accesses.
    uint32_t first_serial_ = 1;
    // By the last barrier of each kind, the lowest serial number that is not yet ordered.
    uint32_t stores_before_loads_ = 1, loads_before_stores_ = 1, stores_before_stores_ = 1;
    uint32_t loads_[kBlocks] = {}, stores_[kBlocks] = {};  // The last of each to touch a block.
};

// One is enough, since a vector function runs to its end before another core has a turn.
extern Hazards hazards;

}  // namespace npuemu
