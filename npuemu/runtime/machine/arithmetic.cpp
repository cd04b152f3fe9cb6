// Lane-by-lane arithmetic and comparison.
#include <cmath>
#include <limits>

#include "machine/events.h"
#include "machine/lanes.h"
#include "machine/marks.h"
#include "machine/predicate.h"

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
Floats one_by_one(Function function) {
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

// `out` may be one of the operands. A `b_step` of zero uses the start of `b` throughout.
void compute_floats(Op op, size_t lanes, float* out, const float* a, const float* b, size_t b_step, const float* c,
                    float smallest) {
    const auto at = [](const float* values) { return *reinterpret_cast<const Floats*>(values); };
    const auto each = [&](auto result) {
#pragma GCC unroll 4
        for (size_t lane = 0; lane < lanes; lane += kHostBytes / sizeof(float)) {
            *reinterpret_cast<Floats*>(out + lane) = result(at(a + lane), at(b + lane * b_step), at(c + lane));
        }
    };
    // The special-function unit takes subnormals as zero, and gives none.
    const auto flushed = [=](Floats value) { return magnitude(value) < smallest ? value * 0.0f : value; };
    switch (op) {
        case Op::Abs: return each([](Floats x, Floats, Floats) { return magnitude(x); });
        case Op::Neg: return each([](Floats x, Floats, Floats) { return -x; });
        case Op::Relu: return each([](Floats x, Floats, Floats) { return larger(x, Floats{}); });
        case Op::Exp: return each([=](Floats x, Floats, Floats) { return flushed(exponential(x)); });
        case Op::ExpSub: return each([](Floats x, Floats y, Floats) { return exponential(x - y); });
        case Op::Ln:
            return each([=](Floats x, Floats, Floats) {
                return one_by_one([&](size_t lane) { return std::log(flushed(x)[lane]); });
            });
        case Op::Sqrt:
            return each([=](Floats x, Floats, Floats) {
                return one_by_one([&](size_t lane) { return std::sqrt(flushed(x)[lane]); });
            });
        case Op::Add: return each([](Floats x, Floats y, Floats) { return x + y; });
        case Op::Sub: return each([](Floats x, Floats y, Floats) { return x - y; });
        case Op::Mul: return each([](Floats x, Floats y, Floats) { return x * y; });
        case Op::Div: return each([=](Floats x, Floats y, Floats) { return flushed(flushed(x) / flushed(y)); });
        case Op::Max: return each([](Floats x, Floats y, Floats) { return larger(x, y); });
        case Op::Min: return each([](Floats x, Floats y, Floats) { return -larger(-x, -y); });
        case Op::Fma: return each([](Floats x, Floats y, Floats z) { return fused(x, y, z); });
        default: not_modelled("float operands");
    }
}

void compute_narrow_floats(Op op, DType type, uint8_t* out, const Register& a, const Register& b, const Register& c) {
    constexpr size_t kLanes = kVectorBytes / 2;
    float results[kLanes];
    uint32_t words[kLanes];
    const bool is_half = type == DType::F16;
    compute_floats(op, kLanes, results, FloatLanes(type, a).data(), FloatLanes(type, b).data(), 1,
                   FloatLanes(type, c).data(), is_half ? 0x1p-14f : kSmallestFloat);
    narrow(type, results, words, kLanes, Rounding::Even, is_half && !(settings().control & Settings::kKeepInfNan));
    std::copy_n(words, kLanes, reinterpret_cast<uint16_t*>(out));
}

// Results wrap, so they are worked out without a sign.
template <typename T>
T compute_integer(Op op, T a, T b, T c) {
    const uint64_t x = a, y = b;
    switch (op) {
        case Op::Abs: return a > 0 ? x : -x;
        case Op::Neg: return -x;
        case Op::Relu: return std::max(a, T{0});
        case Op::Add: return x + y;
        case Op::Sub: return x - y;
        case Op::Mul: return x * y;
        case Op::Div: return b == 0 ? ~0ULL : std::is_signed_v<T> && y == ~0ULL ? -x : a / b;
        case Op::Max: return std::max(a, b);
        case Op::Min: return std::min(a, b);
        case Op::Fma: return x * y + c;
        default: not_modelled("integer operands");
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
    const bool on_bits = op == Op::Copy || op == Op::Not || op == Op::And || op == Op::Or || op == Op::Xor;
    return type == DType::F32 && !on_bits && is_full(active_bytes(*active.lanes, sizeof(float)));
}

void compute_plain(Op op, Register& dst, const Register& a, const float* b, size_t b_step, const Register& c) {
    vector_lanes += kFloatLanes;
    compute_floats(op, kFloatLanes, reinterpret_cast<float*>(dst.data), lanes_of<float>(a), b, b_step,
                   lanes_of<float>(c), kSmallestFloat);
}

__attribute__((noinline)) void compute_any(Op op, DType type, Active active, Register& dst, const Register& a,
                                           const Register& b, const Register& c) {
    alignas(64) uint8_t data[kVectorBytes];
    Mark marks[kVectorBytes];
    if (compute_bits(op, data, a.data, b.data)) {
    } else if (type == DType::F32) {
        compute_floats(op, kFloatLanes, reinterpret_cast<float*>(data), lanes_of<float>(a), lanes_of<float>(b), 1,
                       lanes_of<float>(c), kSmallestFloat);
    } else if (is_float(type)) {
        compute_narrow_floats(op, type, data, a, b, c);
    } else {
        with_integer(type, [&](auto sample) {
            using T = decltype(sample);
            for (size_t lane = 0; lane < kVectorBytes / sizeof(T); ++lane) {
                reinterpret_cast<T*>(data)[lane] =
                    compute_integer(op, lanes_of<T>(a)[lane], lanes_of<T>(b)[lane], lanes_of<T>(c)[lane]);
            }
        });
    }
    combine_marks(marks, a, b, c);
    commit(dst, data, marks, size_of(type), active);
}

}  // namespace

void lanewise(Op op, DType type, Active active, Register& dst, const Register& a, const Register* second,
              const Register* third) {
    const Register &b = second ? *second : a, &c = third ? *third : a;
    if (!is_plain(op, type, active)) return compute_any(op, type, active, dst, a, b, c);
    compute_plain(op, dst, a, lanes_of<float>(b), 1, c);
    combine_marks(dst.marks, a, b, c);
}

void lanewise_scalar(Op op, DType type, Active active, Register& dst, const Register& a, uint64_t scalar) {
    if (is_plain(op, type, active)) {
        const Bytes values = splat(scalar, sizeof(float));
        compute_plain(op, dst, a, reinterpret_cast<const float*>(&values), 0, a);
        if (&dst != &a) copy_fixed<kVectorBytes>(dst.marks, a.marks);
        return;
    }
    Register b;
    broadcast(b, size_of(type), scalar);
    compute_any(op, type, active, dst, a, b, a);
}

void compare(Comparison comparison, DType type, const Predicate& lanes, Predicate& dst, const Register& a,
             const Register& b) {
    Predicate holds;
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
    const uint32_t width = size_of(type);
    for (uint32_t lane = 0; lane < kVectorBytes / width; ++lane) {
        const double value = first + static_cast<int>(lane) * step;
        const uint64_t bits = is_float(type) ? encode(type, value) : static_cast<int64_t>(value);
        std::memcpy(dst.data + lane * width, &bits, width);
    }
    std::memset(dst.marks, kDefined, kVectorBytes);
}

}  // namespace npuemu
