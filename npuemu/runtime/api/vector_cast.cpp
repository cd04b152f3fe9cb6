// The basic vector calls that change the element type.
#include <cmath>
#include <cstring>
#include <limits>

#include "api/vector_walk.h"
#include "machine/chip.h"
#include "machine/lanes.h"
#include "timing/vector_calls.h"

namespace npuemu::vec {
namespace {

// A bit for each RoundMode, in its order.
using Modes = uint8_t;
constexpr Modes kNone = 1, kRint = 2, kRound = 16, kTrunc = 32, kOdd = 64, kHybrid = 128, kFive = 62, kSix = 63;
constexpr const char* kModeNames[] = {"NONE", "RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD", "HYBRID"};

struct Route {
    DType from;
    Types to;
    Modes a5, a3;
};

constexpr Types kI4 = types(DType::I4), kFp4 = types(DType::E2M1, DType::E1M2), kHiF8 = types(DType::HiF8);

constexpr Route kRoutes[] = {
    {DType::I4, kF16, kNone, kNone},
    {DType::I4, kI16 | kBF16, kNone, 0},
    {DType::I8, kF16, kNone, kNone},
    {DType::I8, kI16 | kI32, kNone, 0},
    {DType::U8, kF16, kNone, kNone},
    {DType::U8, kU16 | kU32, kNone, 0},
    {DType::E2M1, kBF16, kNone, 0},
    {DType::E1M2, kBF16, kNone, 0},
    {DType::HiF8, kFloats, kNone, 0},
    {DType::E5M2, kF32, kNone, 0},
    {DType::E4M3, kF32, kNone, 0},
    {DType::I16, kF16, kSix, kSix},
    {DType::I16, kF32, kNone, kNone},
    {DType::I16, kI4 | kU8 | kInt32s, kNone, 0},
    {DType::U16, kU8 | kU32, kNone, 0},
    {DType::F16, kI4 | kInt8s, kSix, kSix},
    {DType::F16, kI16 | kI32, kFive, kFive},
    {DType::F16, kF32, kNone, kNone},
    {DType::F16, kBF16, kFive, 0},
    {DType::F16, kHiF8, kRound | kHybrid, 0},
    {DType::BF16, kI32, kFive, kFive},
    {DType::BF16, kF32, kNone, kNone},
    {DType::BF16, kFp4 | kF16, kFive, 0},
    {DType::I32, kI16 | kI64, kNone, kNone},
    {DType::I32, kU8 | kU16, kNone, 0},
    {DType::I32, kF16, 0xFF, 0xFF},
    {DType::I32, kF32, kSix, kSix},
    {DType::U32, kU8 | kInt16s, kNone, 0},
    {DType::F32, kF16, kSix | kOdd, kSix | kOdd},
    {DType::F32, kI16 | kI32 | kI64 | kBF16 | kF32, kFive, kFive},
    {DType::F32, types(DType::E4M3, DType::E5M2), kRint, 0},
    {DType::F32, kHiF8, kRound | kHybrid, 0},
    {DType::I64, kI32, kNone, kNone},
    {DType::I64, kF32, kFive, kFive},
    {DType::I64, types(DType::F64), kFive, 0},
    {DType::F64, kBF16 | kF32, kFive, 0},
    {DType::F64, kI32 | kI64, kTrunc, 0},
    {DType::C32, types(DType::C64), kNone, 0},
    {DType::C64, types(DType::C32), kSix | kOdd, 0},
    {DType::C64, types(DType::C64), kFive, 0},
};

void require_mode(Modes listed, uint32_t mode, DType to, DType from) {
    if (!listed) {
        fatal(Rule::UnsupportedOnTarget, "%s has no conversion from %s to %s. Go through half or float", target_name(),
              name_of(from), name_of(to));
    }
    if (mode < 8 && listed >> mode & 1) return;
    std::string choices;
    for (uint32_t each = 0; each < 8; ++each) {
        if (listed >> each & 1) choices += (choices.empty() ? "CAST_" : ", CAST_") + std::string(kModeNames[each]);
    }
    fatal(Rule::UnsupportedOnTarget, "%s drops a conversion from %s to %s with CAST_%s. Use one of: %s", target_name(),
          name_of(from), name_of(to), mode < 8 ? kModeNames[mode] : "UNKNOWN", choices.c_str());
}

Modes modes_of(DType to, DType from) {
    for (const Route& route : kRoutes) {
        if (route.from == from && route.to & types(to)) return chip().is_a5() ? route.a5 : route.a3;
    }
    return 0;
}

Rounding rounding_in(uint32_t mode) { return static_cast<Rounding>(mode ? mode - 1 : 0); }

// The DEQSCALE register, which holds either a value or the place of a table.
struct Dequantiser {
    uint64_t bits = 0;
    Operand table;
    bool set = false;
};

const Dequantiser& dequantiser() {
    const Dequantiser& kept = special_registers<Dequantiser>();
    if (!kept.set) fatal(Rule::Uninitialized, "this conversion applies a scale, so call SetDeqScale before it");
    return kept;
}

// int32 to half, by way of float.
void scale_down(Register& dst, const Register& src) {
    constexpr uint32_t kLanes = kVectorBytes / 4;
    Register floats;
    convert_densely(DType::F32, DType::I32, Rounding::Even, kLanes, floats, src);
    const float scale = decode(DType::F16, dequantiser().bits & 0xFFFF);
    lanewise_scalar(Op::Mul, DType::F32, every_lane(), floats, floats, bits_of(scale));
    convert_densely(DType::F16, DType::F32, Rounding::Even, kLanes, dst, floats);
}

void convert_marks(uint32_t to_bits, uint32_t from_bits, uint32_t lanes, Register& dst, const Register& src) {
    const MarkRange range = range_of(src.marks, lanes * from_bits / 8);
    if (range.lowest == range.highest) return fill_fixed<kVectorBytes>(dst.marks, Bytes{} + range.lowest);
    const uint32_t step = std::min(to_bits, from_bits) < 8 ? 2 : 1;
    for (uint32_t lane = 0; lane < lanes; lane += step) {
        const Mark mark = range_of(src.marks + lane * from_bits / 8, step * from_bits / 8).lowest;
        std::memset(dst.marks + lane * to_bits / 8, mark, step * to_bits / 8);
    }
}

uint64_t lane_bits(const Register& values, uint32_t bits, uint32_t lane) {
    const uint8_t* at = values.data + lane * bits / 8;
    switch (bits) {
        case 4: return *at >> lane % 2 * 4 & 0xF;
        case 8: return *at;
        case 16: return *reinterpret_cast<const uint16_t*>(at);
        case 32: return *reinterpret_cast<const uint32_t*>(at);
        default: return *reinterpret_cast<const uint64_t*>(at);
    }
}

void put_lane_bits(Register& values, uint32_t bits, uint32_t lane, uint64_t value) {
    uint8_t* at = values.data + lane * bits / 8;
    switch (bits) {
        case 4: *at = lane % 2 ? (*at & 0xF) | value << 4 : value & 0xF; break;
        case 8: *at = value; break;
        case 16: *reinterpret_cast<uint16_t*>(at) = value; break;
        case 32: *reinterpret_cast<uint32_t*>(at) = value; break;
        default: *reinterpret_cast<uint64_t*>(at) = value;
    }
}

// False if a float would change how a lane is rounded. `is_final` says that float is the type that is wanted.
bool read_as_floats(DType type, Rounding rounding, bool is_final, uint32_t lanes, const Register& src, float* values) {
    if (is_float(type) && type != DType::F64) {
        widen(type, src.data, values, lanes);
        return true;
    }
    const bool exact = type == DType::I8 || type == DType::U8 || type == DType::I16;
    if (!exact && !(type == DType::I32 && is_final && rounding == Rounding::Even)) return false;
    with_integer(type, [&](auto sample) { std::copy_n(lanes_of<decltype(sample)>(src), lanes, values); });
    return true;
}

// The conversions that kernels do in bulk, which go through float. False for any other.
bool convert_in_bulk(DType to, DType from, Rounding rounding, uint32_t lanes, Register& dst, const Register& src) {
    const bool saturate = saturating(to), to_integer = types(to) & (kInt8s | kI16 | kI32) && is_float(from) && saturate;
    float values[kVectorBytes];
    if (!to_integer && !(types(to) & (kFloats | kBF16))) return false;
    if (!read_as_floats(from, rounding, to == DType::F32, lanes, src, values)) return false;
    if (to == DType::F32) {
        std::memcpy(dst.data, values, lanes * sizeof(float));
    } else if (to_integer) {
        with_integer(to, [&](auto sample) {
            using Limits = std::numeric_limits<decltype(sample)>;
            const auto lowest = static_cast<double>(Limits::min()), highest = static_cast<double>(Limits::max());
            for (uint32_t lane = 0; lane < lanes; ++lane) {
                const double value = std::isnan(values[lane]) ? 0 : values[lane];
                const double whole = rounding == Rounding::Even ? __builtin_rint(value) : round_by(rounding, value);
                reinterpret_cast<decltype(sample)*>(dst.data)[lane] = std::clamp(whole, lowest, highest);
            }
        });
    } else {
        uint32_t words[kVectorBytes / 2];
        narrow(to, values, words, lanes, rounding, saturate);
        std::copy_n(words, lanes, reinterpret_cast<uint16_t*>(dst.data));
    }
    return true;
}

// The scale has a mantissa of ten bits; the product and the offset are each held in nine.
uint8_t quantise(int16_t value, uint64_t quantiser) {
    const float product = value * from_bits<float>(quantiser & 0xFFFFE000);
    const int64_t offset = static_cast<int64_t>(quantiser << 18) >> 55;
    const int64_t sum = offset + (std::isnan(product) ? 0 : std::clamp(std::nearbyint(product), -256.0f, 255.0f));
    return quantiser >> 46 & 1 ? std::clamp<int64_t>(sum, -128, 127) : std::clamp<int64_t>(sum, 0, 255);
}

// Reads each source, and stores what `compute` makes of them.
template <typename Compute>
void sweep_over(const Sweep& sweep, const Vector& dst, const Vector& a, const Vector& b, Compute compute) {
    const Walk walk(sweep, std::max(size_of(dst.type), size_of(a.type)));
    if ((is_nibble(dst.type) || is_nibble(a.type)) && !sweep.mask.bits && sweep.sets_mask) {
        require_multiple("with a 4-bit type, the number of elements", sweep.mask.number, 2);
    }
    if (timing::is_on) {
        const timing::Work first =
            b.kind == Vector::Kind::Absent ? timing::Work{timing::Port::Staged} : timing::work_of(Op::Mul, a.type);
        if (timing::time_lanes(sweep, walk, dst, {&a, &b}, {first, timing::work_of_cast(dst.type, a.type)})) return;
    }
    Strand first("src", walk, a, Touch::Read), second("src1", walk, b, Touch::Read);
    const Strand to("dst", walk, dst, Touch::Write);
    to.check_overlap(first);
    to.check_overlap(second);
    Register result;
    for (int64_t repeat = 0; repeat < walk.repeats; ++repeat) {
        compute(walk.lanes, result, first.load(repeat), second.load(repeat));
        to.store(repeat, result);
    }
}

}  // namespace

bool saturating(DType type) {
    const uint64_t control = settings().control;
    if (type == DType::F32 || type == DType::F64) return false;
    if (chip().is_a5() && !(control & Settings::kGlobalSaturation)) return true;
    return !(control & (is_float(type) ? Settings::kKeepInfNan : kWrapConversions));
}

void convert_densely(DType to, DType from, Rounding rounding, uint32_t lanes, Register& dst, const Register& src) {
    const uint32_t to_bits = bits_in(to), from_bits = bits_in(from);
    const bool saturate = saturating(to);
    vector_lanes += lanes;
    convert_marks(to_bits, from_bits, lanes, dst, src);
    if (convert_in_bulk(to, from, rounding, lanes, dst, src)) return;
    for (uint32_t lane = 0; lane < lanes; ++lane) {
        put_lane_bits(dst, to_bits, lane, convert_value(to, from, lane_bits(src, from_bits, lane), rounding, saturate));
    }
}

void cast_lanes(const char* call, const Sweep& sweep, const Vector& dst, const Vector& src, uint32_t mode) {
    const Call scope(call);
    if (on_cube()) return;
    require_mode(modes_of(dst.type, src.type), mode, dst.type, src.type);
    for (DType type : {dst.type, src.type}) {
        if (is_complex(type) || type == DType::F64) require_type("an operand", type, {kEveryType, 0}, sweep);
    }
    const auto real = [](DType type) {
        return !is_complex(type) ? type : type == DType::C32 ? DType::F16 : DType::F32;
    };
    const DType to = real(dst.type), from = real(src.type);
    sweep_over(sweep, dst, src, {}, [&](uint32_t lanes, Register& result, const Register& x, const Register&) {
        if (to == from) return lanewise(whole_number_op(rounding_in(mode)), to, every_lane(), result, x);
        if (to == DType::F16 && from == DType::I32) return scale_down(result, x);
        convert_densely(to, from, rounding_in(mode), lanes << is_complex(dst.type), result, x);
    });
}

void round_lanes(const char* call, const Sweep& sweep, const Vector& dst, const Vector& src, uint32_t mode) {
    const Call scope(call);
    if (on_cube()) return;
    require_type("dst", dst.type, {kFloats | kBF16, 0});
    require_mode(kFive, mode, dst.type, src.type);
    sweep_over(sweep, dst, src, {}, [&](uint32_t, Register& result, const Register& x, const Register&) {
        lanewise(whole_number_op(rounding_in(mode)), dst.type, every_lane(), result, x);
    });
}

void map_and_cast(const char* call, Fusion fusion, const Sweep& sweep, const Vector& dst, const Vector& a,
                  const Vector& b) {
    const Call scope(call);
    if (on_cube()) return;
    const bool multiplies = fusion == Fusion::MulCast || fusion == Fusion::MulsCast;
    const Support sources = fusion == Fusion::MulCast      ? Support{kF16 | kI64, kF16}
                            : fusion == Fusion::MulsCast   ? Support{kF32, 0}
                            : fusion == Fusion::AddDeqRelu ? Support{kI32, kI32}
                                                           : Support{kFloats | kI16 | kI64, kFloats | kI16};
    require_type("src0", a.type, sources);
    const Types results = a.type == DType::I64 ? kF32 | kI32 : size_of(a.type) == 4 ? kF16 : multiplies ? kInt8s : kI8;
    require_type("dst", dst.type, {results, results});
    const Op op = multiplies ? Op::Mul : fusion == Fusion::SubReluCast ? Op::Sub : Op::Add;
    const Rounding rounding = fusion == Fusion::MulsCast ? Rounding::Away : Rounding::Even;
    Register exact;
    sweep_over(sweep, dst, a, b, [&](uint32_t lanes, Register& result, const Register& x, const Register& y) {
        lanewise(op, a.type, every_lane(), exact, x, &y);
        if (fusion == Fusion::AddDeqRelu) {
            scale_down(result, exact);
            return lanewise(Op::Relu, dst.type, every_lane(), result, result);
        }
        if (!multiplies) lanewise(Op::Relu, a.type, every_lane(), exact, exact);
        convert_densely(dst.type, a.type, rounding, lanes, result, exact);
    });
}

uint64_t quantiser_of(float scale, int16_t offset, bool is_signed) {
    return bits_of(scale) | (offset & 0x1FFULL) << 37 | uint64_t{is_signed} << 46;
}

void set_dequantiser(uint64_t bits) { special_registers<Dequantiser>() = {bits, {}, true}; }

void set_dequantisers(const Vector& table, const uint64_t* quantisers) {
    const Call scope("SetDeqScale");
    if (on_cube()) return;
    require_in_ub("vdeq", table.operand);
    for (int lane = 0; lane < 16; ++lane) store_scalar(table.operand + 8 * lane, quantisers[lane], 8);
    running_core().acquire(Pipe::V, running_core().release(Pipe::S));
    special_registers<Dequantiser>() = {0, table.operand, true};
}

void dequantise(const char* call, const Sweep& sweep, const Vector& dst, const Vector& src, bool by_lane,
                bool upper_half) {
    constexpr uint32_t kInBlock = kBlockBytes / 2;
    const Call scope(call);
    if (on_cube()) return;
    require_type("src", src.type, {kI16 | kI32, kI16 | kI32});
    const Types results = src.type == DType::I32 ? kF16 : kInt8s;
    require_type("dst", dst.type, {results, results});
    if (src.type == DType::I32) return cast_lanes(call, sweep, dst, src, 0);

    const Dequantiser& kept = dequantiser();
    if (by_lane != (kept.table.data != nullptr)) {
        fatal(Rule::Uninitialized, "isVecDeq is %s, so SetDeqScale must be given %s", by_lane ? "true" : "false",
              by_lane ? "a tensor and a VdeqInfo" : "a scale, an offset and a sign");
    }
    if (by_lane) announce(Pipe::V, Touch::Read, kept.table, kept.table.data, 8 * kInBlock);

    // Each block of results fills half a block of dst.
    const auto place = [&](uint32_t lane) {
        return lane / kInBlock * kBlockBytes + upper_half * kInBlock + lane % kInBlock;
    };
    const Walk walk(sweep, 2);
    if (timing::is_on && timing::time_lanes(sweep, walk, dst, {&src},
                                            {timing::Work{timing::Port::Either, 1, timing::Latency::Add, 1, 10}}))
        return;
    Predicate body{}, tail{};
    for (uint32_t lane = 0; lane < walk.lanes; ++lane) {
        if (test(walk.body, lane)) set(body, place(lane));
        if (test(walk.tail, lane)) set(tail, place(lane));
    }
    const Walk bytes(kVectorBytes, walk.whole, body, tail);
    Strand from("src", walk, src, Touch::Read);
    const Strand to("dst", bytes, dst, Touch::Write);
    to.check_overlap(from);
    Register result;
    for (int64_t repeat = 0; repeat < walk.repeats; ++repeat) {
        const Register& x = from.load(repeat);
        for (uint32_t lane = 0; lane < walk.lanes; ++lane) {
            const uint64_t quantiser =
                by_lane ? reinterpret_cast<uint64_t*>(kept.table.data)[lane % kInBlock] : kept.bits;
            result.data[place(lane)] = quantise(lane_bits(x, 16, lane), quantiser);
            result.marks[place(lane)] = range_of(x.marks + 2 * lane, 2).lowest;
        }
        to.store(repeat, result);
    }
}

}  // namespace npuemu::vec
