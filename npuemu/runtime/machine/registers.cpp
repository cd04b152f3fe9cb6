// Predicates, and the movement of values among registers.
#include <cstring>

#include "machine/events.h"
#include "machine/marks.h"
#include "machine/predicate.h"
#include "timing/vector.h"

namespace npuemu {
namespace {

// dst = bytes ? a : b
void blend(uint8_t* dst, const uint8_t* a, const uint8_t* b, const Predicate& bytes) {
    const auto* bits = reinterpret_cast<const uint8_t*>(bytes.bits);
    for (uint32_t word = 0; word < kVectorBytes / 8; ++word) {
        const uint64_t apart = bits[word] * 0x0101010101010101ULL & 0x8040201008040201ULL;
        const uint64_t take = ((apart + 0x7F7F7F7F7F7F7F7FULL) >> 7 & 0x0101010101010101ULL) * 0xFF;
        uint64_t first, second;
        std::memcpy(&first, a + 8 * word, 8);
        std::memcpy(&second, b + 8 * word, 8);
        first = (first & take) | (second & ~take);
        std::memcpy(dst + 8 * word, &first, 8);
    }
}

const Register& zeroes() {
    static const Register all = [] {
        Register made;
        broadcast(made, 1, 0);
        return made;
    }();
    return all;
}

template <typename Word>
void copy_words(const Shuffle& pattern, uint8_t* dst, const uint8_t* src) {
    auto* to = reinterpret_cast<Word*>(dst + pattern.dst_offset);
    const auto* from = reinterpret_cast<const Word*>(src + pattern.src_offset);
    const uint32_t count = pattern.count, to_step = pattern.dst_stride / sizeof(Word),
                   from_step = pattern.src_stride / sizeof(Word);
    if (to_step == 1 && from_step == 2) {
        for (size_t index = 0; index < count; ++index) to[index] = from[2 * index];
    } else if (to_step == 2 && from_step == 1) {
        for (size_t index = 0; index < count; ++index) to[2 * index] = from[index];
    } else if (to_step == 1 && from_step == 0) {
        std::fill_n(to, count, *from);
    } else {
        for (size_t index = 0; index < count; ++index) to[index * to_step] = from[index * from_step];
    }
}

// The one shuffle that attention spends time in.
void pack_low_halves(uint8_t* __restrict dst, const uint8_t* __restrict src) {
    for (size_t lane = 0; lane < kVectorBytes / 4; ++lane) {
        reinterpret_cast<uint16_t*>(dst)[lane] = reinterpret_cast<const uint32_t*>(src)[lane];
    }
}

void copy_pieces(const Shuffle& pattern, Register& dst, const Register& src) {
    for (auto plane : {&Register::data, &Register::marks}) {
        switch (pattern.width) {
            case 1: copy_words<uint8_t>(pattern, dst.*plane, src.*plane); break;
            case 2: copy_words<uint16_t>(pattern, dst.*plane, src.*plane); break;
            case 4: copy_words<uint32_t>(pattern, dst.*plane, src.*plane); break;
            default:
                for (uint32_t index = 0; index < pattern.count; ++index) {
                    std::memcpy(dst.*plane + pattern.dst_offset + index * pattern.dst_stride,
                                src.*plane + pattern.src_offset + index * pattern.src_stride, pattern.width);
                }
        }
    }
}

}  // namespace

int Staging::depth = 0;

Register::Register() { fill_fixed<kVectorBytes>(marks, Bytes{} + kNeverWritten); }

Predicate first_lanes(uint32_t width, uint32_t count, uint32_t step) {
    Predicate lanes{};
    const uint32_t bytes = std::min<uint64_t>(uint64_t{count} * width, kVectorBytes);
    if (step != 1) {
        for (uint32_t byte = 0; byte < bytes; byte += step * width) set(lanes, byte);
        return lanes;
    }
    for (uint32_t word = 0; 64 * word < bytes; ++word) {
        lanes.bits[word] = lane_starts(width) & (bytes - 64 * word >= 64 ? ~0ULL : (1ULL << bytes % 64) - 1);
    }
    return lanes;
}

Predicate narrowed(const Predicate& lanes, uint32_t from, uint32_t to) {
    if (is_full(active_bytes(lanes, from))) return first_lanes(to, kVectorBytes / from);
    Predicate result{};
    for (uint32_t lane = 0; lane < kVectorBytes / from; ++lane) {
        if (test(lanes, lane * from)) set(result, lane * to);
    }
    return result;
}

void mark_unsure(uint8_t* marks, const Mask& mask, uint32_t width) {
    if (mask.mark == kDefined) return;
    const Predicate bytes = active_bytes(mask.unsure, width);
    for (uint32_t byte = 0; byte < kVectorBytes; ++byte) {
        if (test(bytes, byte)) marks[byte] = std::min(marks[byte], mask.mark);
    }
}

void commit(Register& dst, const uint8_t* data, const uint8_t* marks, uint32_t width, Active active) {
    const Predicate bytes = active_bytes(*active.lanes, width);
    vector_lanes += kVectorBytes / width;
    if (is_full(bytes)) {
        copy_fixed<kVectorBytes>(dst.data, data);
        copy_fixed<kVectorBytes>(dst.marks, marks);
    } else {
        const Register& rest = active.merge ? dst : zeroes();
        blend(dst.data, data, rest.data, bytes);
        blend(dst.marks, marks, rest.marks, bytes);
    }
    dst.lineage = (active.merge ? dst.lineage : 0) | lineage_of(active);
    if (!is_sure(active)) mark_unsure(dst.marks, *static_cast<const Mask*>(active.lanes), width);
}

void broadcast(Register& dst, uint32_t width, uint64_t bits) {
    NPUEMU_TIMED(compute(timing::kMove, dst, {}));
    fill_fixed<kVectorBytes>(dst.data, splat(bits, width));
    fill_fixed<kVectorBytes>(dst.marks, Bytes{} + kDefined);
    dst.lineage = 0;
}

void select(uint32_t width, const Predicate& take_a, Register& dst, const Register& a, const Register& b) {
    const Predicate bytes = active_bytes(take_a, width);
    blend(dst.data, a.data, b.data, bytes);
    blend(dst.marks, a.marks, b.marks, bytes);
    dst.lineage = a.lineage | b.lineage;
}

void shuffle(const Shuffle& pattern, Register& dst, const Register& src) {
    NPUEMU_TIMED(compute(timing::kShuffle, dst, {src.maker}));
    if (&dst == &src) return shuffle(pattern, dst, Register(src));
    if (pattern.width == 2 && pattern.count == kVectorBytes / 4 && pattern.dst_stride == 2 && pattern.src_stride == 4 &&
        (pattern.dst_offset | pattern.src_offset) == 0) {
        pack_low_halves(dst.data, src.data);
        pack_low_halves(dst.marks, src.marks);
        fill_fixed<kVectorBytes / 2>(dst.data + kVectorBytes / 2, Bytes{});
        fill_fixed<kVectorBytes / 2>(dst.marks + kVectorBytes / 2, Bytes{} + kDefined);
    } else {
        broadcast(dst, 1, 0);
        copy_pieces(pattern, dst, src);
    }
    dst.lineage = src.lineage;
}

void spread(Register& dst, const Register& src, uint32_t width, uint32_t count) {
    NPUEMU_TIMED(compute(timing::kShuffle, dst, {src.maker}));
    dst.lineage = src.lineage;
    if (count == 1 && width <= sizeof(uint64_t)) {
        const uint64_t value = *reinterpret_cast<const uint64_t*>(src.data),
                       marks = *reinterpret_cast<const uint64_t*>(src.marks);
        fill_fixed<kVectorBytes>(dst.data, splat(value, width));
        return fill_fixed<kVectorBytes>(dst.marks, splat(marks, width));
    }
    const uint32_t share = kVectorBytes / count;
    const Register values = src;
    for (uint32_t value = 0; value < count; ++value) {
        copy_pieces({width, share / width, value * share, width, value * width, 0}, dst, values);
    }
}

void deinterleave(uint32_t width, Register& even, Register& odd, const Register& low, const Register& high) {
    NPUEMU_TIMED(compute_two(timing::kShuffle, even, odd, {low.maker, high.maker}));
    constexpr uint32_t kHalf = kVectorBytes / 2;
    const Register sources[] = {low, high};
    for (uint32_t side = 0; side < 2; ++side) {
        copy_pieces({width, kHalf / width, side * kHalf, width, 0, 2 * width}, even, sources[side]);
        copy_pieces({width, kHalf / width, side * kHalf, width, width, 2 * width}, odd, sources[side]);
    }
    even.lineage = odd.lineage = sources[0].lineage | sources[1].lineage;
}

void interleave(uint32_t width, Register& low, Register& high, const Register& even, const Register& odd) {
    NPUEMU_TIMED(compute_two(timing::kShuffle, low, high, {even.maker, odd.maker}));
    constexpr uint32_t kHalf = kVectorBytes / 2;
    const Register sources[] = {even, odd};
    for (uint32_t side = 0; side < 2; ++side) {
        copy_pieces({width, kHalf / width, side * width, 2 * width, 0, width}, low, sources[side]);
        copy_pieces({width, kHalf / width, side * width, 2 * width, kHalf, width}, high, sources[side]);
    }
    low.lineage = high.lineage = sources[0].lineage | sources[1].lineage;
}

}  // namespace npuemu
