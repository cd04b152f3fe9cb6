// Conversion between types, lane by lane.
#include <cmath>
#include <optional>

#include "machine/events.h"
#include "machine/lanes.h"
#include "machine/marks.h"
#include "machine/predicate.h"
#include "timing/vector.h"

namespace npuemu {
namespace {

bool is_signed(DType type) { return type == DType::I4 || static_cast<int>(type) % 2 == 0; }

Whole read_integer(DType type, uint64_t bits) {
    const int spare = 64 - bits_in(type);
    return is_signed(type) ? Whole{static_cast<int64_t>(bits << spare) >> spare} : Whole{bits << spare >> spare};
}

uint64_t write_integer(DType type, Whole value, bool saturate) {
    const Whole values = Whole{1} << bits_in(type), lowest = is_signed(type) ? -values / 2 : 0;
    return (saturate ? std::clamp(value, lowest, lowest + values - 1) : value) & (values - 1);
}

// To the 53 bits of a double.
double shorten(Whole value, Rounding rounding) {
    const uint64_t magnitude = value < 0 ? -value : value;
    const int spare = magnitude >> 53 ? 11 - __builtin_clzll(magnitude) : 0;
    if (spare == 0) return static_cast<int64_t>(value);
    const Whole kept = magnitude >> spare & ~1ULL;
    const double rest = std::ldexp(static_cast<double>(magnitude - (kept << spare)), -spare), sign = value < 0 ? -1 : 1;
    return std::ldexp(sign * static_cast<uint64_t>(kept) + round_by(rounding, sign * rest), spare);
}

bool keeps_nan(DType type) {
    return (type == DType::E4M3 || type == DType::E5M2) && current_core && current_core->settings.control & kKeepFp8Nan;
}

// From fp32 to a 16-bit float: the one conversion that attention spends time in.
void narrow_floats(const Conversion& conversion, const Register& src, uint32_t* data, uint32_t* marks) {
    constexpr uint32_t kLanes = kVectorBytes / 4;
    const uint32_t shift = 16 * conversion.part;
    narrow(conversion.to, lanes_of<float>(src), data, kLanes, conversion.rounding, conversion.saturate);
    for (uint32_t lane = 0; shift != 0 && lane < kLanes; ++lane) data[lane] <<= shift;
    const auto folded = [](Words word, int bits) {
        return reinterpret_cast<Words>(lesser(reinterpret_cast<Bytes>(word), reinterpret_cast<Bytes>(word >> bits)));
    };
    const int32_t gap = kDefined * 0x0101U << (16 - shift);
    for (uint32_t byte = 0; byte < kVectorBytes; byte += kHostBytes) {
        const Words lowest = folded(folded(reinterpret_cast<Words>(load_bytes(src.marks + byte)), 16), 8) & 0xFF;
        store_bytes(marks + byte / 4, reinterpret_cast<Bytes>((lowest | lowest << 8) << shift | gap));
    }
}

// From a 16-bit float to fp32.
void widen_floats(const Conversion& conversion, const Register& src, float* data, uint32_t* marks) {
    constexpr uint32_t kLanes = kVectorBytes / 4;
    const uint32_t shift = 16 * conversion.part;
    uint16_t values[kLanes];
    for (uint32_t lane = 0; lane < kLanes; ++lane) {
        const uint32_t word = reinterpret_cast<const uint32_t*>(src.marks)[lane] >> shift;
        values[lane] = lanes_of<uint32_t>(src)[lane] >> shift;
        marks[lane] = std::min(word & 0xFF, word >> 8 & 0xFF) * 0x01010101;
    }
    widen(conversion.from, values, data, kLanes);
}

}  // namespace

uint64_t convert_value(DType to, DType from, uint64_t bits, Rounding rounding, bool saturate) {
    if (is_complex(to) || is_complex(from)) not_modelled("complex operands");
    if (!is_float(from) && !is_float(to)) {
        return write_integer(to, read_integer(from, bits), saturate || bits_in(to) > bits_in(from));
    }
    // Rounding to odd first makes the second rounding as good as a single one.
    const double value = from == DType::F64 ? from_bits<double>(bits)
                         : is_float(from)
                             ? decode(from, bits)
                             : shorten(read_integer(from, bits), to == DType::F64 ? rounding : Rounding::Odd);
    if (to == DType::F64) return bits_of(value);
    if (to == DType::HiF8) return encode_hifloat(value, from == DType::F16 ? from : DType::F32, rounding, saturate);
    if (is_float(to)) {
        return encode(to, value, rounding,
                      std::isnan(value) ? saturate && !keeps_nan(to) : saturate || !is_float(from));
    }
    if (std::isnan(value)) return 0;
    if (std::fabs(value) < 0x1p62) return write_integer(to, static_cast<int64_t>(round_by(rounding, value)), saturate);
    return write_integer(to, static_cast<Whole>(std::clamp(value, -0x1p120, 0x1p120)), saturate || std::isinf(value));
}

void convert(const Conversion& conversion, Active active, Register& dst, const Register& src) {
    NPUEMU_TIMED(convert(conversion, active, dst, src));
    const uint32_t to = size_of(conversion.to), from = size_of(conversion.from);
    const uint32_t values = is_nibble(conversion.to) || is_nibble(conversion.from) ? 2 : 1;
    const uint32_t lane_bytes = std::max(to, from) * values;
    alignas(64) uint8_t data[kVectorBytes];
    alignas(64) Mark marks[kVectorBytes];
    // The mask selects source values, so when they are the narrower its bit is the one at their place in the lane.
    const uint32_t src_at = from < to ? conversion.part * from : 0, dst_at = to < from ? conversion.part * to : 0;
    std::optional<Mask> shifted;
    if (src_at != 0) {
        shifted.emplace();
        if (active.is_mask) *shifted = *static_cast<const Mask*>(active.lanes);
        for (uint32_t word = 0; word < kPredicateWords; ++word) {
            shifted->bits[word] = active.lanes->bits[word] >> src_at;
            shifted->unsure.bits[word] >>= src_at;
        }
        active.lanes = &*shifted;
    }
    const Predicate& lanes = *active.lanes;
    const uint64_t lineage = src.lineage;
    if (conversion.from == DType::F32 && is_float(conversion.to) && to == 2) {
        if (&dst != &src && is_sure(active) && is_full(active_bytes(lanes, from))) {
            vector_lanes += kVectorBytes / from;
            dst.lineage = lineage | lineage_of(active);
            return narrow_floats(conversion, src, reinterpret_cast<uint32_t*>(dst.data),
                                 reinterpret_cast<uint32_t*>(dst.marks));
        }
        narrow_floats(conversion, src, reinterpret_cast<uint32_t*>(data), reinterpret_cast<uint32_t*>(marks));
    } else if (conversion.to == DType::F32 && is_float(conversion.from) && from == 2) {
        widen_floats(conversion, src, reinterpret_cast<float*>(data), reinterpret_cast<uint32_t*>(marks));
    } else {
        const uint32_t to_bits = bits_in(conversion.to), from_bits = bits_in(conversion.from);
        const uint32_t read = from_bits * values / 8, written = to_bits * values / 8;
        std::memset(data, 0, kVectorBytes);
        std::memset(marks, kDefined, kVectorBytes);
        for (uint32_t lane = 0; lane < kVectorBytes; lane += lane_bytes) {
            if (!test(lanes, lane)) continue;
            uint64_t bits = 0, result = 0;
            std::memcpy(&bits, src.data + lane + src_at, read);
            for (uint32_t value = 0; value < values; ++value) {
                result |= convert_value(conversion.to, conversion.from, bits >> value * from_bits, conversion.rounding,
                                        conversion.saturate)
                          << value * to_bits;
            }
            std::memcpy(data + lane + dst_at, &result, written);
            std::memset(marks + lane + dst_at, range_of(src.marks + lane + src_at, read).lowest, written);
        }
    }
    commit(dst, data, marks, lane_bytes, active);
    dst.lineage |= lineage;
}

}  // namespace npuemu
