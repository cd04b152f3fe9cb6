// Which bytes of a register a predicate covers.
#pragma once

#include <cstdint>

#include "npuemu/registers.h"

namespace npuemu {

constexpr uint32_t kPredicateWords = kVectorBytes / 64;

// The bit of the first byte of each lane.
constexpr uint64_t lane_starts(uint32_t width) {
    return width == 1 ? ~0ULL : width == 2 ? 0x5555555555555555 : width == 4 ? 0x1111111111111111 : 0x0101010101010101;
}

// A bit for every byte of every active lane.
inline Predicate active_bytes(const Predicate& lanes, uint32_t width) {
    Predicate bytes;
    for (uint32_t word = 0; word < kPredicateWords; ++word) {
        bytes.bits[word] = (lanes.bits[word] & lane_starts(width)) * ((1U << width) - 1);
    }
    return bytes;
}

inline bool is_full(const Predicate& bytes) {
    return !~(bytes.bits[0] & bytes.bits[1] & bytes.bits[2] & bytes.bits[3]);
}
inline bool test(const Predicate& lanes, uint32_t byte) { return lanes.bits[byte / 64] >> byte % 64 & 1; }
inline void set(Predicate& lanes, uint32_t byte) { lanes.bits[byte / 64] |= 1ULL << byte % 64; }

// Gives the lanes that `mask` is unsure of its mark.
void mark_unsure(uint8_t* marks, const Mask& mask, uint32_t width);

inline uint64_t lineage_of(Active active) {
    return active.is_mask ? static_cast<const Mask*>(active.lanes)->lineage : 0;
}
inline bool is_sure(Active active) { return !active.is_mask || static_cast<const Mask*>(active.lanes)->mark == 255; }

// Writes the active lanes of a result into `dst`, and zeroes or keeps the others.
void commit(Register& dst, const uint8_t* data, const uint8_t* marks, uint32_t width, Active active);

}  // namespace npuemu
