// The register operations in which a lane's result depends on other lanes.
#include <cmath>
#include <limits>

#include "machine/events.h"
#include "machine/lanes.h"
#include "machine/marks.h"
#include "machine/predicate.h"
#include "npuemu/register_unit.h"
#include "timing/vector.h"

namespace npuemu {
namespace {

uint64_t bits_at(const Register& source, uint32_t byte, uint32_t width) {
    uint64_t bits = 0;
    std::memcpy(&bits, source.data + byte, width);
    return bits;
}

Mark mark_at(const Register& source, uint32_t byte, uint32_t width) {
    return *std::min_element(source.marks + byte, source.marks + byte + width);
}

void put(Register& dst, uint32_t byte, uint32_t width, uint64_t bits, Mark mark) {
    std::memcpy(dst.data + byte, &bits, width);
    std::memset(dst.marks + byte, mark, width);
}

Register zeroes(uint64_t lineage) {
    Register result;
    broadcast(result, 1, 0);
    result.lineage = lineage;
    return result;
}

// The lowest mark among the active lanes from byte `begin` to `end`.
Mark lowest_active(const Register& source, const Mask& lanes, uint32_t width, uint32_t begin, uint32_t end) {
    if (lanes.mark == kDefined && range_of(source.marks + begin, end - begin).lowest == kDefined) return kDefined;
    Mark lowest = kDefined;
    for (uint32_t byte = begin; byte < end; byte += width) {
        if (test(lanes, byte)) lowest = std::min(lowest, mark_at(source, byte, width));
        if (test(lanes.unsure, byte)) lowest = std::min(lowest, lanes.mark);
    }
    return lowest;
}

// Adds neighbours, then their sums, and so on, rounding to `type` each time.
void sum_in_pairs(DType type, float* values, uint32_t count, uint32_t results) {
    const bool saturate = saturates_results(type);
    while (count > results) {
        count /= 2;
        for (uint32_t index = 0; index < count; ++index) values[index] = values[2 * index] + values[2 * index + 1];
        if (type == DType::F32) continue;
        uint32_t words[kVectorBytes / 4];
        uint16_t halves[kVectorBytes / 4];
        narrow(type, values, words, count, Rounding::Even, saturate);
        std::copy_n(words, count, halves);
        widen(type, halves, values, count);
    }
}

// NaN beats everything, and +0 is above -0.
template <typename T>
bool beats(Op op, T challenger, T holder) {
    if constexpr (std::is_floating_point_v<T>) {
        if (holder != holder || challenger != challenger) return holder == holder;
        if (challenger == holder)
            return std::signbit(holder) != std::signbit(challenger) && std::signbit(holder) == (op == Op::Max);
    }
    return op == Op::Max ? challenger > holder : challenger < holder;
}

// The first of the best active lanes in `first` to `last`, or -1.
template <typename T>
int best_lane(Op op, const T* values, const Mask& lanes, uint32_t width, int first, int last) {
    int best = -1;
    for (int lane = first; lane < last; ++lane) {
        if (test(lanes, lane * width) && (best < 0 || beats(op, values[lane], values[best]))) best = lane;
    }
    return best;
}

struct Folded {
    uint64_t bits;
    int lane;
};

void fold_floats(Op op, DType type, uint32_t groups, const Mask& lanes, const Register& src, Folded* results) {
    const uint32_t width = size_of(type), count = kVectorBytes / width, size = count / groups;
    float values[kVectorBytes / 2];
    widen(type, src.data, values, count);
    if (op == Op::Add) {
        for (uint32_t lane = 0; lane < count; ++lane) values[lane] = test(lanes, lane * width) ? values[lane] : 0;
        sum_in_pairs(type, values, count, groups);
    }
    for (uint32_t group = 0; group < groups; ++group) {
        const int lane = op == Op::Add ? group : best_lane(op, values, lanes, width, group * size, (group + 1) * size);
        const float value = lane >= 0 ? values[lane] : op == Op::Max ? -INFINITY : INFINITY;
        results[group] = {
            type == DType::F32 ? bits_of(value) : encode(type, value, Rounding::Even, saturates_results(type)), lane};
    }
}

template <typename T>
void fold_integers(Op op, uint32_t groups, const Mask& lanes, const T* values, Folded* results) {
    using Limits = std::numeric_limits<T>;
    const uint32_t size = kVectorBytes / sizeof(T) / groups;
    for (uint32_t group = 0; group < groups; ++group) {
        const uint32_t first = group * size;
        const int lane = op == Op::Add ? 0 : best_lane(op, values, lanes, sizeof(T), first, first + size);
        uint64_t bits = op == Op::Add ? 0 : lane >= 0 ? values[lane] : op == Op::Max ? Limits::min() : Limits::max();
        for (uint32_t each = first; op == Op::Add && each < first + size; ++each) {
            if (test(lanes, each * sizeof(T))) bits += values[each];
        }
        results[group] = {bits, lane};
    }
}

}  // namespace

void fold(Op op, DType to, DType from, uint32_t group, const Mask& lanes, Register& dst, const Register& src) {
    NPUEMU_TIMED(compute(timing::work_of_fold(op, from, group), dst, {src.maker, lanes.maker}));
    const uint32_t width = size_of(from), result_width = size_of(to), groups = kVectorBytes / group;
    Folded folded[kVectorBytes / 4];
    if (is_float(from)) {
        fold_floats(op, from, groups, lanes, src, folded);
    } else {
        with_integer(from,
                     [&](auto sample) { fold_integers(op, groups, lanes, lanes_of<decltype(sample)>(src), folded); });
    }
    Register result = zeroes(src.lineage | lanes.lineage);
    for (uint32_t index = 0; index < groups; ++index) {
        const Mark mark = lowest_active(src, lanes, width, index * group, (index + 1) * group);
        put(result, index * result_width, result_width, folded[index].bits, mark);
        if (groups == 1 && op != Op::Add && width < 8) put(result, width, width, std::max(folded[0].lane, 0), mark);
    }
    vector_lanes += kVectorBytes / width;
    dst = result;
}

void add_with_carry(bool subtract, Mask& carry, Register& dst, const Register& a, const Register& b,
                    const Mask* carry_in, const Mask& lanes) {
    NPUEMU_TIMED(carry(dst, carry, {a.maker, b.maker, lanes.maker, carry_in ? carry_in->maker : 0}));
    Register result = zeroes(a.lineage | b.lineage | lanes.lineage | (carry_in ? carry_in->lineage : 0));
    Mask carries;
    carries.lineage = result.lineage;
    for (uint32_t byte = 0; byte < kVectorBytes; byte += 4) {
        if (!test(lanes, byte)) continue;
        const uint64_t sum = bits_at(a, byte, 4) + (bits_at(b, byte, 4) ^ (subtract ? 0xFFFFFFFF : 0)) +
                             (carry_in ? test(*carry_in, byte) : subtract);
        const Mark mark = std::min(mark_at(a, byte, 4), mark_at(b, byte, 4));
        put(result, byte, 4, sum, mark);
        if (sum >> 32) set(carries, byte);
        if (is_undefined(mark)) set(carries.unsure, byte), carries.mark = std::min(carries.mark, mark);
    }
    if (carry_in) mark_unsure(result.marks, *carry_in, 4);
    vector_lanes += kVectorBytes / 4;
    dst = result;
    carry = carries;
}

void squeeze(uint32_t width, const Mask& lanes, Register& dst, const Register& src, bool counted) {
    NPUEMU_TIMED(squeeze(counted, dst, {src.maker, lanes.maker}));
    Register result = zeroes(src.lineage | lanes.lineage);
    uint32_t filled = 0;
    Mark doubt = kDefined;  // One unsure lane puts the place of every later one in doubt.
    for (uint32_t byte = 0; byte < kVectorBytes; byte += width) {
        if (test(lanes.unsure, byte)) doubt = lanes.mark;
        if (!test(lanes, byte)) continue;
        put(result, filled, width, bits_at(src, byte, width), std::min(doubt, mark_at(src, byte, width)));
        filled += width;
    }
    dst = result;
    if (!counted) return;
    SqueezedBytes& squeezed = special_registers<SqueezedBytes>();
    squeezed = {squeezed.total + filled, filled};
}

void count_active(uint32_t width, const Mask& lanes, Register& dst) {
    NPUEMU_TIMED(compute(timing::kPermute, dst, {lanes.maker}));
    Mark doubt = kDefined;
    for (uint32_t byte = 0, before = 0; byte < kVectorBytes; before += test(lanes, byte), byte += width) {
        put(dst, byte, width, before, doubt);
        if (test(lanes.unsure, byte)) doubt = lanes.mark;
    }
    dst.lineage = lanes.lineage;
}

void permute(uint32_t width, Register& dst, const Register& src, const Register& index) {
    NPUEMU_TIMED(compute(timing::kPermute, dst, {src.maker, index.maker}));
    Register result = zeroes(src.lineage | index.lineage);
    for (uint32_t byte = 0; byte < kVectorBytes; byte += width) {
        const uint32_t from = bits_at(index, byte, width) * width % kVectorBytes;
        put(result, byte, width, bits_at(src, from, width),
            std::min(mark_at(src, from, width), mark_at(index, byte, width)));
    }
    dst = result;
}

void extend(DType from, Register& dst, const Register& src, bool high) {
    NPUEMU_TIMED(compute(timing::kShuffle, dst, {src.maker}));
    const uint32_t width = size_of(from);
    Register result = zeroes(src.lineage);
    for (uint32_t byte = 0; byte < kVectorBytes / 2; byte += width) {
        const uint32_t at = byte + high * kVectorBytes / 2;
        put(result, 2 * byte, 2 * width, convert_value(DType::I64, from, bits_at(src, at, width)),
            mark_at(src, at, width));
    }
    dst = result;
}

void count_values(uint32_t first, bool cumulative, const Mask& lanes, Register& dst, const Register& src) {
    NPUEMU_TIMED(compute(timing::kHistogram, dst, {src.maker, dst.maker, lanes.maker}));
    uint32_t counts[256] = {};
    for (uint32_t byte = 0; byte < kVectorBytes; ++byte) counts[src.data[byte]] += test(lanes, byte);
    for (uint32_t value = 1; cumulative && value < 256; ++value) counts[value] += counts[value - 1];
    const Mark mark = lowest_active(src, lanes, 1, 0, kVectorBytes);
    for (uint32_t byte = 0; byte < kVectorBytes; byte += 2) {
        put(dst, byte, 2, bits_at(dst, byte, 2) + counts[first + byte / 2], std::min(mark, mark_at(dst, byte, 2)));
    }
    vector_lanes += kVectorBytes;
    dst.lineage |= src.lineage | lanes.lineage;
}

}  // namespace npuemu
