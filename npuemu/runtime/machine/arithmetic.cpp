// Lane-by-lane arithmetic and comparison.
#include <cmath>
#include <limits>

#include "machine/chip.h"
#include "machine/events.h"
#include "machine/lanes.h"
#include "machine/marks.h"
#include "machine/predicate.h"
#include "timing/vector.h"

namespace npuemu {
namespace {

constexpr float kSmallestFloat = std::numeric_limits<float>::min();
constexpr size_t kFloatLanes = kVectorBytes / sizeof(float);

// Within the card's stated error of one unit in the last place. Results below the normal range are zero.
__attribute__((always_inline)) inline Floats exponential(Floats argument) {
    constexpr float kRoundingShift = 0x1.8p23f, kLog2E = 1.44269504f, kLn2High = 0.693359375f,
                    kLn2Low = -2.12194440e-4f;
    const Floats above = argument < -100.0f ? Floats{} - 100.0f : argument,
                 x = above > 89.0f ? Floats{} + 89.0f : above;
    const Floats shifted = x * kLog2E + kRoundingShift, whole = shifted - kRoundingShift;
    const Floats rest = x - whole * kLn2High - whole * kLn2Low;
    Floats series = Floats{} + 1.0f / 5040;
    for (float term : {1.0f / 720, 1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f}) series = series * rest + term;
    // The power of two is applied in halves, since all of it may not be a float.
    const Words power = reinterpret_cast<Words>(shifted) - 0x4B400000, half_power = power >> 1;
    const Floats result = (1.0f + (rest + series * rest * rest)) * reinterpret_cast<Floats>((half_power + 127) << 23) *
                          reinterpret_cast<Floats>((power - half_power + 127) << 23);
    return argument < -87.3365478515625f + 0x1p-18f ? Floats{} : result;
}

Floats magnitude(Floats value) { return reinterpret_cast<Floats>(reinterpret_cast<Words>(value) & 0x7FFFFFFF); }

// NaN wins, and +0 is above -0.
Floats larger(Floats a, Floats b) {
    const Floats both = reinterpret_cast<Floats>(reinterpret_cast<Words>(a) & reinterpret_cast<Words>(b));
    return a == b ? both : ((a > b) | (a != a)) ? a : b;
}

template <typename Function>
[[maybe_unused]] Floats one_by_one(Function function) {
    Floats result;
    for (size_t lane = 0; lane < kHostBytes / sizeof(float); ++lane) result[lane] = function(lane);
    return result;
}

Floats fused(Floats a, Floats b, Floats c) {
#if defined(__FMA__) || defined(__aarch64__)
    return a * b + c;  // The runtime is built with -ffp-contract=fast.
#else
    return one_by_one([&](size_t lane) { return std::fma(a[lane], b[lane], c[lane]); });
#endif
}

// The operations that are rare enough to be left to the C library. `x` and the result are flushed by the caller.
__attribute__((noinline)) float compute_rare(Op op, float x) {
    switch (op) {
        case Op::Exp: return std::exp(x);
        case Op::Ln: return std::log(x);
        case Op::Log2: return std::log2(x);
        case Op::Log10: return std::log10(x);
        case Op::Rsqrt: return 1 / std::sqrt(double{x});
        case Op::Reciprocal: return 1 / x;
        default: return round_by(static_cast<Rounding>(static_cast<int>(op) - static_cast<int>(Op::Rint)), x);
    }
}

// A5's special-function unit takes anything below this as zero, and gives no such result.
float smallest_kept(DType type, Active active) {
    return active.subnormals || !chip().is_a5() ? 0 : type == DType::F16 ? 0x1p-14f : kSmallestFloat;
}

// `out` may be one of the operands. A `b_step` of zero uses the start of `b` throughout.
void compute_floats(Op op, DType type, Active active, size_t lanes, float* out, const float* a, const float* b,
                    size_t b_step, const float* c) {
    const auto at = [](const float* values) { return *reinterpret_cast<const Floats*>(values); };
    const auto each = [&](auto result) {
#pragma GCC unroll 4
        for (size_t lane = 0; lane < lanes; lane += kHostBytes / sizeof(float)) {
            *reinterpret_cast<Floats*>(out + lane) = result(at(a + lane), at(b + lane * b_step), at(c + lane));
        }
    };
    switch (op) {
        case Op::Abs: return each([](Floats x, Floats, Floats) { return magnitude(x); });
        case Op::Neg: return each([](Floats x, Floats, Floats) { return -x; });
        case Op::Relu: return each([](Floats x, Floats, Floats) { return larger(x, Floats{}); });
        case Op::ExpSub: return each([](Floats x, Floats y, Floats) { return exponential(x - y); });
        case Op::AbsSub: return each([](Floats x, Floats y, Floats) { return magnitude(x - y); });
        case Op::Prelu: return each([](Floats x, Floats y, Floats) { return x > 0 ? x : x * y; });
        case Op::Add: return each([](Floats x, Floats y, Floats) { return x + y; });
        case Op::Sub: return each([](Floats x, Floats y, Floats) { return x - y; });
        case Op::Mul: return each([](Floats x, Floats y, Floats) { return x * y; });
        case Op::Max: return each([](Floats x, Floats y, Floats) { return larger(x, y); });
        case Op::Min: return each([](Floats x, Floats y, Floats) { return -larger(-x, -y); });
        case Op::Fma: return each([](Floats x, Floats y, Floats z) { return fused(x, y, z); });
        default: break;
    }
    if (op > Op::Div) not_modelled("float operands");
    const float smallest = op >= Op::Rint && op <= Op::Trunc ? 0 : smallest_kept(type, active);
    const auto flushed = [=](Floats value) { return magnitude(value) < smallest ? value * 0.0f : value; };
    if (op == Op::Div) return each([=](Floats x, Floats y, Floats) { return flushed(flushed(x) / flushed(y)); });
    if (op == Op::Exp && (smallest > 0 || type == DType::F16)) {
        return each([=](Floats x, Floats, Floats) { return flushed(exponential(x)); });
    }
    const auto flush = [=](float value) { return std::fabs(value) < smallest ? value * 0.0f : value; };
    if (op == Op::Sqrt) {
        for (size_t lane = 0; lane < lanes; ++lane) out[lane] = std::sqrt(flush(a[lane]));
    } else {
        for (size_t lane = 0; lane < lanes; ++lane) out[lane] = flush(compute_rare(op, flush(a[lane])));
    }
}

// Each lane is a real part and then an imaginary one.
void compute_complex(Op op, size_t parts, float* out, const float* a, const float* b) {
    for (size_t part = 0; part < parts; part += 2, out += 2, a += 2, b += 2) {
        const double p = a[0], q = a[1], r = b[0], s = b[1], norm = r * r + s * s;
        switch (op) {
            case Op::Abs: out[0] = std::hypot(p, q), out[1] = 0; break;
            case Op::Neg: out[0] = -p, out[1] = -q; break;
            case Op::Add: out[0] = p + r, out[1] = q + s; break;
            case Op::Sub: out[0] = p - r, out[1] = q - s; break;
            case Op::Mul: out[0] = p * r - q * s, out[1] = p * s + q * r; break;
            case Op::Div: out[0] = (p * r + q * s) / norm, out[1] = (q * r - p * s) / norm; break;
            default: not_modelled("complex operands");
        }
    }
}

// For the types that are worked out in fp32 and then rounded.
void compute_widened(Op op, DType type, Active active, uint8_t* out, const Register& a, const Register& b,
                     const Register& c) {
    const DType part = type == DType::C32 ? DType::F16 : type == DType::C64 ? DType::F32 : type;
    if (size_of(part) != 2 && part != DType::F32) not_modelled(name_of(type));
    const size_t parts = kVectorBytes / size_of(part);
    float results[kVectorBytes / 2];
    uint32_t words[kVectorBytes / 2];
    const FloatLanes x(part, a), y(part, b);
    if (is_complex(type)) {
        compute_complex(op, parts, results, x.data(), y.data());
    } else if (op == Op::Fma) {
        compute_floats(op, type, active, parts, results, x.data(), y.data(), 1, FloatLanes(part, c).data());
    } else {
        compute_floats(op, type, active, parts, results, x.data(), y.data(), 1, x.data());
    }
    if (part == DType::F32) return copy_fixed<kVectorBytes>(out, results);
    narrow(part, results, words, parts, Rounding::Even, saturates_results(part));
    std::copy_n(words, parts, reinterpret_cast<uint16_t*>(out));
}

// Exact, but for the bits of a 64-bit product that no caller keeps.
Whole compute_integer(Op op, int bits, Whole a, Whole b, Whole c) {
    __extension__ typedef unsigned __int128 Unsigned;
    const int shift = b < 0 || b > bits ? bits + 1 : b;
    switch (op) {
        case Op::Abs: return a < 0 ? -a : a;
        case Op::Neg: return -a;
        case Op::Relu: return a < 0 ? 0 : a;
        case Op::Add: return a + b;
        case Op::Sub: return a - b;
        case Op::AbsSub: return a < b ? b - a : a - b;
        case Op::Mul: return static_cast<Unsigned>(a) * b;
        case Op::MulHigh: return static_cast<Whole>(static_cast<Unsigned>(a) * b) >> bits;
        case Op::Div: return b == 0 ? -1 : a / b;
        case Op::Max: return std::max(a, b);
        case Op::Min: return std::min(a, b);
        case Op::Prelu: return a > 0 ? a : static_cast<Whole>(static_cast<Unsigned>(a) * b);
        case Op::ShiftLeft: return static_cast<Unsigned>(a) << shift;
        case Op::ShiftRight: return a >> shift;
        case Op::ShiftRightRounded: return shift ? (a >> shift) + (a >> (shift - 1) & 1) : a;
        case Op::Fma: return static_cast<Unsigned>(a) * b + c;
        default: not_modelled("integer operands");
    }
}

template <typename T>
void compute_integers(Op op, T* __restrict out, const T* a, const T* b, const T* c) {
    using Limits = std::numeric_limits<T>;
    constexpr size_t kLanes = kVectorBytes / sizeof(T);
    const bool overflows =
        op == Op::Abs || op == Op::Neg || op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Fma;
    const bool saturate = overflows && sizeof(T) < 8 && settings().control & kSaturateIntegers;
    if (op == Op::Add && !saturate) {
        for (size_t lane = 0; lane < kLanes; ++lane) out[lane] = static_cast<uint64_t>(a[lane]) + b[lane];
        return;
    }
    for (size_t lane = 0; lane < kLanes; ++lane) {
        const Whole exact = compute_integer(op, 8 * sizeof(T), a[lane], b[lane], c[lane]);
        out[lane] = saturate ? std::clamp<Whole>(exact, Limits::min(), Limits::max()) : exact;
    }
}

// These do not depend on the type.
bool compute_bits(Op op, uint8_t* __restrict out, const uint8_t* a, const uint8_t* b) {
    const auto each = [&](auto result) {
        for (size_t byte = 0; byte < kVectorBytes; ++byte) out[byte] = result(byte);
        return true;
    };
    switch (op) {
        case Op::Copy: return each([=](size_t i) { return a[i]; });
        case Op::Not: return each([=](size_t i) { return ~a[i]; });
        case Op::And: return each([=](size_t i) { return a[i] & b[i]; });
        case Op::Or: return each([=](size_t i) { return a[i] | b[i]; });
        case Op::Xor: return each([=](size_t i) { return a[i] ^ b[i]; });
        default: return false;
    }
}

template <typename T>
Predicate compare_lanes(Comparison comparison, uint32_t width, const T* a, const T* b) {
    const bool on_less = comparison == Comparison::Lt || comparison == Comparison::Le;
    const bool on_more = comparison == Comparison::Gt || comparison == Comparison::Ge;
    const bool on_equal = comparison != Comparison::Lt && comparison != Comparison::Gt;
    const bool inverted = comparison == Comparison::Ne;
    Predicate holds;
    for (uint32_t word = 0; word < kPredicateWords; ++word, a += 64 / width, b += 64 / width) {
        uint64_t bits = 0;
        for (uint32_t lane = 0; lane < 64 / width; ++lane) {
            const bool met =
                (on_less & (a[lane] < b[lane])) | (on_more & (a[lane] > b[lane])) | (on_equal & (a[lane] == b[lane]));
            bits |= uint64_t{met != inverted} << lane * width;
        }
        holds.bits[word] = bits;
    }
    return holds;
}

void combine_marks(Mark* dst, const Register& a, const Register& b, const Register& c) {
#pragma GCC unroll 16
    for (size_t byte = 0; byte < kVectorBytes; byte += kHostBytes) {
        store_bytes(dst + byte,
                    lesser(lesser(load_bytes(a.marks + byte), load_bytes(b.marks + byte)), load_bytes(c.marks + byte)));
    }
}

// Float arithmetic on every lane is most of what kernels do, and can write its result in place.
bool is_plain(Op op, DType type, Active active) {
    return type == DType::F32 && op > Op::Xor && is_sure(active) && is_full(active_bytes(*active.lanes, sizeof(float)));
}

void compute_plain(Op op, Active active, Register& dst, const Register& a, const float* b, size_t b_step,
                   const Register& c) {
    vector_lanes += kFloatLanes;
    compute_floats(op, DType::F32, active, kFloatLanes, reinterpret_cast<float*>(dst.data), lanes_of<float>(a), b,
                   b_step, lanes_of<float>(c));
}

__attribute__((noinline)) void compute_any(Op op, DType type, Active active, Register& dst, const Register& a,
                                           const Register& b, const Register& c) {
    alignas(64) uint8_t data[kVectorBytes];
    Mark marks[kVectorBytes];
    if (compute_bits(op, data, a.data, b.data)) {
    } else if (is_float(type) || is_complex(type)) {
        compute_widened(op, type, active, data, a, b, c);
    } else {
        with_integer(type, [&](auto sample) {
            using T = decltype(sample);
            compute_integers(op, reinterpret_cast<T*>(data), lanes_of<T>(a), lanes_of<T>(b), lanes_of<T>(c));
        });
    }
    combine_marks(marks, a, b, c);
    const uint64_t lineage = a.lineage | b.lineage | c.lineage;
    commit(dst, data, marks, size_of(type), active);
    dst.lineage |= lineage;
}

}  // namespace

void lanewise(Op op, DType type, Active active, Register& dst, const Register& a, const Register* second,
              const Register* third) {
    NPUEMU_TIMED(lanewise(op, type, active, dst, a, second, third));
    const Register &b = second ? *second : a, &c = third ? *third : a;
    if (!is_plain(op, type, active)) return compute_any(op, type, active, dst, a, b, c);
    compute_plain(op, active, dst, a, lanes_of<float>(b), 1, c);
    combine_marks(dst.marks, a, b, c);
    dst.lineage = a.lineage | b.lineage | c.lineage | lineage_of(active);
}

void lanewise_scalar(Op op, DType type, Active active, Register& dst, const Register& a, uint64_t scalar) {
    NPUEMU_TIMED(lanewise(op, type, active, dst, a));
    if (is_plain(op, type, active)) {
        const Bytes values = splat(scalar, sizeof(float));
        compute_plain(op, active, dst, a, reinterpret_cast<const float*>(&values), 0, a);
        if (&dst != &a) copy_fixed<kVectorBytes>(dst.marks, a.marks);
        dst.lineage = a.lineage | lineage_of(active);
        return;
    }
    Register b;
    broadcast(b, size_of(type), scalar);
    compute_any(op, type, active, dst, a, b, a);
}

void compare(Comparison comparison, DType type, const Predicate& lanes, Predicate& dst, const Register& a,
             const Register& b) {
    Predicate holds;
    if (is_complex(type) || is_nibble(type) || type == DType::F64) not_modelled(name_of(type));
    if (is_float(type)) {
        holds = compare_lanes(comparison, size_of(type), FloatLanes(type, a).data(), FloatLanes(type, b).data());
    } else {
        with_integer(type, [&](auto sample) {
            using T = decltype(sample);
            holds = compare_lanes(comparison, sizeof(T), lanes_of<T>(a), lanes_of<T>(b));
        });
    }
    for (uint32_t word = 0; word < kPredicateWords; ++word) dst.bits[word] = holds.bits[word] & lanes.bits[word];
}

void count_from(Register& dst, DType type, double first, int step) {
    NPUEMU_TIMED(count(type, dst));
    const uint32_t width = size_of(type);
    for (uint32_t lane = 0; lane < kVectorBytes / width; ++lane) {
        const double value = first + static_cast<int>(lane) * step;
        const uint64_t bits = is_float(type) ? encode(type, value) : static_cast<int64_t>(value);
        std::memcpy(dst.data + lane * width, &bits, width);
    }
    std::memset(dst.marks, kDefined, kVectorBytes);
    dst.lineage = 0;
}

}  // namespace npuemu
