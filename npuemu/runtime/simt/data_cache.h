// Which lines of global memory each core's SIMT data cache may hold, and which of their bytes are out of date.
//
// The vendor's page on the memory hierarchy of hybrid kernels gives the rules: a store goes through at once, and a
// plain load takes what the cache has. Nothing is evicted here, since no program can count on that.
#pragma once

#include <unordered_map>
#include <vector>

#include "simt/threads.h"

namespace npuemu::simt {

class DataCaches {
public:
    // Gives the load that brought in the line, if the running core's copy of these bytes may be old, or else kNoSite.
    Site load(Site site, const uint8_t* data, uint64_t bytes);
    void store(const uint8_t* data, uint64_t bytes, bool is_atomic);

    // The line at `address`, or with none, all of the running core's.
    void drop(const void* address);

private:
    using Bytes = unsigned __int128;  // A bit for each byte of a line.
    static constexpr uint64_t kLineBytes = 128;

    struct Copy {
        uint32_t core;
        uint32_t round = 0;  // The line is held while this is its core's round.
        Site loaded_at = kNoSite;
        Bytes stale = 0, stored = 0;
    };

    struct Line {
        Bytes written = 0;
        std::vector<Copy> copies;
    };

    template <typename Visit>
    void visit_lines(const uint8_t* data, uint64_t bytes, Visit visit);
    uint32_t& own_round();

    std::unordered_map<uint64_t, Line> lines_;
    std::vector<uint32_t> rounds_;  // Of each core: one more than the times that it has emptied its cache.
};

}  // namespace npuemu::simt
