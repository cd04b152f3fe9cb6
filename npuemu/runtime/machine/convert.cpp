// Conversion between types, lane by lane.
#include <cmath>
#include <limits>

#include "machine/lanes.h"
#include "machine/marks.h"
#include "machine/predicate.h"

namespace npuemu {
namespace {

// Wide enough for every integer type, with a sign.
__extension__ typedef __int128 Whole;

Whole read_integer(DType type, uint64_t bits) {
    Whole value = 0;
    with_integer(type, [&](auto sample) { value = static_cast<decltype(sample)>(bits); });
    return value;
}

uint64_t write_integer(DType type, Whole value, bool saturate) {
    if (!saturate) return value;
    with_integer(type, [&](auto sample) {
        using Limits = std::numeric_limits<decltype(sample)>;
        value = std::clamp<Whole>(value, Limits::min(), Limits::max());
    });
    return value;
}

uint64_t convert_value(const Conversion& conversion, uint64_t bits) {
    const auto [to, from, rounding, saturate, part] = conversion;
    if (!is_float(from) && !is_float(to)) return write_integer(to, read_integer(from, bits), saturate);
    const double value = is_float(from) ? decode(from, bits) : static_cast<double>(read_integer(from, bits));
    if (is_float(to)) return encode(to, value, rounding, saturate);
    if (std::isnan(value)) return 0;
    const double whole = std::clamp(round_by(rounding, value), -0x1p100, 0x1p100);
    return write_integer(to, static_cast<Whole>(whole), saturate || std::isinf(value));
}

// From fp32 to a 16-bit float: the one conversion that attention spends time in.
void narrow_floats(const Conversion& conversion, const Register& src, uint32_t* data, uint32_t* marks) {
    constexpr uint32_t kLanes = kVectorBytes / 4;
    const uint32_t shift = 16 * conversion.part;
    narrow(conversion.to, lanes_of<float>(src), data, kLanes, conversion.rounding, conversion.saturate);
    for (uint32_t lane = 0; lane < kLanes; ++lane) {
        const uint32_t word = reinterpret_cast<const uint32_t*>(src.marks)[lane];
        const uint32_t lowest =
            std::min(std::min(word & 0xFF, word >> 8 & 0xFF), std::min(word >> 16 & 0xFF, word >> 24));
        data[lane] <<= shift;
        marks[lane] = (lowest * 0x0101) << shift | (kDefined * 0x0101U) << (16 - shift);
    }
}

}  // namespace

void convert(const Conversion& conversion, Active active, Register& dst, const Register& src) {
    const uint32_t to = size_of(conversion.to), from = size_of(conversion.from), lane_bytes = std::max(to, from);
    alignas(64) uint8_t data[kVectorBytes];
    alignas(64) Mark marks[kVectorBytes];
    // The mask selects source values, so when they are the narrower its bit is the one at their place in the lane.
    const uint32_t src_at = from < to ? conversion.part * from : 0, dst_at = to < from ? conversion.part * to : 0;
    Predicate lanes = *active.lanes;
    for (uint64_t& word : lanes.bits) word >>= src_at;
    if (conversion.from == DType::F32 && is_float(conversion.to) && to == 2) {
        narrow_floats(conversion, src, reinterpret_cast<uint32_t*>(data), reinterpret_cast<uint32_t*>(marks));
    } else {
        std::memset(data, 0, kVectorBytes);
        std::memset(marks, kDefined, kVectorBytes);
        for (uint32_t lane = 0; lane < kVectorBytes; lane += lane_bytes) {
            uint64_t bits = 0;
            std::memcpy(&bits, src.data + lane + src_at, from);
            bits = convert_value(conversion, bits);
            std::memcpy(data + lane + dst_at, &bits, to);
            std::memset(marks + lane + dst_at, range_of(src.marks + lane + src_at, from).lowest, to);
        }
    }
    commit(dst, data, marks, lane_bytes, {&lanes, active.merge});
}

}  // namespace npuemu
