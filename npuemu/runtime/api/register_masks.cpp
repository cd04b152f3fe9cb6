// Mask registers. Each bit is either sure, or computed from unwritten memory, and operations carry that along.
#include <cstring>

#include "api/vector_walk.h"
#include "machine/marks.h"
#include "machine/predicate.h"
#include "machine/streams.h"
#include "npuemu/register_unit.h"
#include "timing/vector.h"

namespace npuemu {
namespace {

constexpr uint32_t kBits = kVectorBytes, kNowhere = 2 * kBits;

void inherit(Mask& dst, std::initializer_list<const Mask*> sources) {
    uint64_t unsure = 0;
    for (uint64_t word : dst.unsure.bits) unsure |= word;
    for (const Mask* source : sources) {
        dst.lineage |= source->lineage;
        if (unsure) dst.mark = std::min(dst.mark, source->mark);
    }
}

// Each bit comes from the place that `source` gives for it, in `low` and `high` laid end to end.
template <typename Source>
Mask rearranged(const Mask& low, const Mask& high, Source source) {
    Mask result;
    for (uint32_t bit = 0; bit < kBits; ++bit) {
        const uint32_t from = source(bit);
        if (from == kNowhere) continue;
        const Mask& side = from < kBits ? low : high;
        if (test(side, from % kBits)) set(result, bit);
        if (test(side.unsure, from % kBits)) set(result.unsure, bit);
    }
    inherit(result, {&low, &high});
    return result;
}

}  // namespace

Mask::Mask() : Predicate{}, unsure{}, mark(kDefined), lineage(0) {}

void make_mask(Mask& dst, uint32_t width, uint32_t count, uint32_t step) {
    NPUEMU_TIMED(compute(timing::kMakeMask, dst, {}));
    dst = Mask();
    static_cast<Predicate&>(dst) = first_lanes(width, count, step);
    has_idle_lanes |= count < kVectorBytes / width;
}

void combine_masks(Op op, Mask& dst, const Mask& a, const Mask& b, const Mask& enabled) {
    NPUEMU_TIMED(compute(timing::kMove, dst, {a.maker, b.maker, enabled.maker}));
    Mask result;
    for (uint32_t word = 0; word < kPredicateWords; ++word) {
        const uint64_t x = a.bits[word], y = b.bits[word], x_unsure = a.unsure.bits[word],
                       y_unsure = b.unsure.bits[word];
        const uint64_t bits = op == Op::And   ? x & y
                              : op == Op::Or  ? x | y
                              : op == Op::Xor ? x ^ y
                              : op == Op::Not ? ~x
                                              : x;
        // A sure zero settles And, and a sure one settles Or.
        const uint64_t settled = op == Op::And  ? (~x & ~x_unsure) | (~y & ~y_unsure)
                                 : op == Op::Or ? (x & ~x_unsure) | (y & ~y_unsure)
                                                : 0;
        const uint64_t unsure = (x_unsure | y_unsure) & ~settled;
        result.bits[word] = bits & enabled.bits[word];
        result.unsure.bits[word] = (unsure & enabled.bits[word]) | (enabled.unsure.bits[word] & (bits | unsure));
    }
    inherit(result, {&a, &b, &enabled});
    dst = result;
}

void select_masks(Mask& dst, const Mask& a, const Mask& b, const Mask& take_a) {
    NPUEMU_TIMED(compute(timing::kMove, dst, {a.maker, b.maker, take_a.maker}));
    Mask result;
    for (uint32_t word = 0; word < kPredicateWords; ++word) {
        const uint64_t take = take_a.bits[word];
        result.bits[word] = (a.bits[word] & take) | (b.bits[word] & ~take);
        result.unsure.bits[word] =
            (a.unsure.bits[word] & take) | (b.unsure.bits[word] & ~take) | take_a.unsure.bits[word];
    }
    inherit(result, {&a, &b, &take_a});
    dst = result;
}

void pack_mask(Mask& dst, const Mask& src, bool high) {
    NPUEMU_TIMED(compute(timing::kShuffleMask, dst, {src.maker}));
    dst = rearranged(src, src, [=](uint32_t bit) { return (bit >= kBits / 2) == high ? 2 * bit % kBits : kNowhere; });
}

void unpack_mask(Mask& dst, const Mask& src, bool high) {
    NPUEMU_TIMED(compute(timing::kShuffleMask, dst, {src.maker}));
    dst = rearranged(src, src, [=](uint32_t bit) { return bit % 2 ? kNowhere : (bit + high * kBits) / 2; });
}

void interleave_masks(uint32_t width, Mask& low, Mask& high, const Mask& even, const Mask& odd) {
    NPUEMU_TIMED(compute_two(timing::kShuffleMask, low, high, {even.maker, odd.maker}));
    const auto half = [&](uint32_t first) {
        return rearranged(even, odd, [=](uint32_t bit) {
            return bit / width % 2 * kBits + first + bit / width / 2 * width + bit % width;
        });
    };
    const Mask results[] = {half(0), half(kBits / 2)};
    low = results[0];
    high = results[1];
}

void deinterleave_masks(uint32_t width, Mask& even, Mask& odd, const Mask& low, const Mask& high) {
    NPUEMU_TIMED(compute_two(timing::kShuffleMask, even, odd, {low.maker, high.maker}));
    const auto side = [&](uint32_t first) {
        return rearranged(low, high, [=](uint32_t bit) { return bit / width * 2 * width + first + bit % width; });
    };
    const Mask results[] = {side(0), side(width)};
    even = results[0];
    odd = results[1];
}

void mask_from_bits(Mask& dst, const Register& src, uint32_t offset, uint32_t width) {
    NPUEMU_TIMED(compute(timing::kPermute, dst, {src.maker}));
    has_idle_lanes = true;
    dst = Mask();
    dst.lineage = src.lineage;
    for (uint32_t bit = 0; bit < kBits; ++bit) {
        const uint32_t from = bit / width, byte = offset + from / 8;
        if (src.data[byte] >> from % 8 & 1) set(dst, bit);
        if (!is_undefined(src.marks[byte])) continue;
        set(dst.unsure, bit);
        dst.mark = std::min(dst.mark, src.marks[byte]);
    }
}

void bits_from_mask(Register& dst, const Mask& src, uint32_t width) {
    NPUEMU_TIMED(compute(timing::Work{timing::Port::Staged}, dst, {src.maker}));
    broadcast(dst, 1, 0);
    dst.lineage = src.lineage;
    for (uint32_t byte = 0; byte < kBits / width / 8; ++byte) {
        // A byte with only some unsure bits is the end of the data, and the rest of it is padding.
        bool unsure = true;
        for (uint32_t bit = 0; bit < 8; ++bit) {
            dst.data[byte] |= test(src, (8 * byte + bit) * width) << bit;
            unsure &= test(src.unsure, (8 * byte + bit) * width);
        }
        if (unsure) dst.marks[byte] = src.mark;
    }
}

void mask_from_vector_mask(Mask& dst, uint32_t width) {
    NPUEMU_TIMED(compute(timing::kMakeMask, dst, {}));
    Register bits;
    broadcast(bits, 1, 0);
    const auto& kept = special_registers<vec::MaskRegisters>().bits;
    std::memcpy(bits.data, kept, sizeof(kept));
    mask_from_bits(dst, bits, 0, width);
}

void compare_into(Mask& dst, Comparison comparison, DType type, const Mask& lanes, const Register& a,
                  const Register& b) {
    NPUEMU_TIMED(compute(timing::work_of_comparison(type), dst, {a.maker, b.maker, lanes.maker}));
    const uint32_t width = size_of(type);
    Mask result = lanes;
    compare(comparison, type, lanes, result, a, b);
    result.lineage |= a.lineage | b.lineage;
    if (any_undefined(a.marks, kVectorBytes) || any_undefined(b.marks, kVectorBytes)) {
        for (uint32_t byte = 0; byte < kVectorBytes; byte += width) {
            const Mark mark = std::min(range_of(a.marks + byte, width).lowest, range_of(b.marks + byte, width).lowest);
            if (!is_undefined(mark) || !test(lanes, byte)) continue;
            set(result.unsure, byte);
            result.mark = std::min(result.mark, mark);
        }
    }
    dst = result;
}

void select_by(const Mask& take_a, uint32_t width, Register& dst, const Register& a, const Register& b) {
    NPUEMU_TIMED(compute(timing::kMove, dst, {a.maker, b.maker, take_a.maker}));
    select(width, take_a, dst, a, b);
    mark_unsure(dst.marks, take_a, width);
    dst.lineage |= take_a.lineage;
}

}  // namespace npuemu
