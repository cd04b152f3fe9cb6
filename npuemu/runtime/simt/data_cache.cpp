#include "simt/data_cache.h"

#include <algorithm>

#include "machine/memory.h"

namespace npuemu::simt {

template <typename Visit>
void DataCaches::visit_lines(const uint8_t* data, uint64_t bytes, Visit visit) {
    const uint32_t core = current_core->index;
    for (uint64_t at = arena_offset(data), end = at + bytes; at < end;) {
        const uint64_t count = std::min(end - at, kLineBytes - at % kLineBytes);
        Line& line = lines_[at / kLineBytes];
        const auto own =
            std::find_if(line.copies.rbegin(), line.copies.rend(), [=](const Copy& copy) { return copy.core == core; });
        Copy& copy = own == line.copies.rend() ? line.copies.emplace_back(Copy{core}) : *own;
        visit(line, copy, ~Bytes{0} >> (kLineBytes - count) << at % kLineBytes);
        at += count;
    }
}

uint32_t& DataCaches::own_round() {
    if (rounds_.size() <= current_core->index) rounds_.resize(current_core->index + 1, 1);
    return rounds_[current_core->index];
}

Site DataCaches::load(Site site, const uint8_t* data, uint64_t bytes) {
    const uint32_t round = own_round();
    Site culprit = kNoSite;
    visit_lines(data, bytes, [&](const Line& line, Copy& own, Bytes touched) {
        if (own.round == round) {
            if (own.stale & touched) culprit = own.loaded_at;
            return;
        }
        // Blocks run in turn here. On a card, a load before any hand-over may come ahead of the others' stores.
        const bool is_early = !current_block->has_polled_global;
        own.round = round;
        own.loaded_at = site;
        own.stale = is_early ? line.written & ~own.stored & ~touched : 0;
    });
    return culprit;
}

void DataCaches::store(const uint8_t* data, uint64_t bytes, bool is_atomic) {
    visit_lines(data, bytes, [&](Line& line, Copy& own, Bytes touched) {
        line.written |= touched;
        for (Copy& other : line.copies) {
            if (&other == &own) continue;
            other.stale |= touched;
            other.stored &= ~touched;
        }
        own.stored |= touched;
        // An atomic update builds on what others wrote, and the vendor does not say that it renews the core's copy.
        if (!is_atomic) own.stale &= ~touched;
    });
}

void DataCaches::drop(const void* address) {
    if (address)
        return visit_lines(static_cast<const uint8_t*>(address), 1, [](Line&, Copy& own, Bytes) { own.round = 0; });
    ++own_round();
}

}  // namespace npuemu::simt
