// Lane-by-lane arithmetic and comparison.
#include <cmath>
#include <limits>

#include "machine/lanes.h"
#include "machine/marks.h"
#include "machine/predicate.h"

namespace npuemu {
namespace {

// Within the card's stated error of one unit in the last place, and with no branch, so that its loop is vectorised.
float exponential(float argument) {
    constexpr double kRoundingShift = 0x1.8p52, kLog2E = 1.4426950408889634, kLn2 = 0.6931471805599453;
    const double x = argument < -110 ? -110 : argument > 90 ? 90 : argument;
    const double shifted = x * kLog2E + kRoundingShift, rest = x - (shifted - kRoundingShift) * kLn2;
    double series = 1.0 / 40320;
    for (double term : {1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5, 1.0, 1.0})
        series = series * rest + term;
    const double result = series * from_bits<double>((bits_of(shifted) + 1023) << 52);
    return result < std::numeric_limits<float>::min() ? 0 : result;
}

// NaN wins, and +0 is above -0.
float larger(float a, float b) {
    return a == b ? from_bits<float>(static_cast<uint32_t>(bits_of(a)) & static_cast<uint32_t>(bits_of(b)))
           : (a > b) | (a != a) ? a
                                : b;
}

template <size_t Lanes>
void compute_floats(Op op, float* __restrict out, const float* a, const float* b, const float* c, float smallest) {
    const auto each = [&](auto result) {
        for (size_t lane = 0; lane < Lanes; ++lane) out[lane] = result(lane);
    };
    // The special-function unit takes subnormals as zero, and gives none.
    const auto flushed = [=](float value) { return std::fabs(value) < smallest ? std::copysign(0.0f, value) : value; };
    switch (op) {
        case Op::Abs: return each([=](size_t i) { return std::fabs(a[i]); });
        case Op::Neg: return each([=](size_t i) { return -a[i]; });
        case Op::Relu: return each([=](size_t i) { return larger(a[i], 0); });
        case Op::Exp: return each([=](size_t i) { return flushed(exponential(a[i])); });
        case Op::ExpSub: return each([=](size_t i) { return exponential(a[i] - b[i]); });
        case Op::Ln: return each([=](size_t i) { return std::log(flushed(a[i])); });
        case Op::Sqrt: return each([=](size_t i) { return std::sqrt(flushed(a[i])); });
        case Op::Add: return each([=](size_t i) { return a[i] + b[i]; });
        case Op::Sub: return each([=](size_t i) { return a[i] - b[i]; });
        case Op::Mul: return each([=](size_t i) { return a[i] * b[i]; });
        case Op::Div: return each([=](size_t i) { return flushed(flushed(a[i]) / flushed(b[i])); });
        case Op::Max: return each([=](size_t i) { return larger(a[i], b[i]); });
        case Op::Min: return each([=](size_t i) { return -larger(-a[i], -b[i]); });
        case Op::Fma: return each([=](size_t i) { return std::fma(a[i], b[i], c[i]); });
        default: not_modelled("float operands");
    }
}

void compute_narrow_floats(Op op, DType type, uint8_t* out, const Register& a, const Register& b, const Register& c) {
    constexpr size_t kLanes = kVectorBytes / 2;
    float results[kLanes];
    uint32_t words[kLanes];
    const bool is_half = type == DType::F16;
    compute_floats<kLanes>(op, results, FloatLanes(type, a).data(), FloatLanes(type, b).data(),
                           FloatLanes(type, c).data(), is_half ? 0x1p-14f : std::numeric_limits<float>::min());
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

}  // namespace

void lanewise(Op op, DType type, Active active, Register& dst, const Register& a, const Register* second,
              const Register* third) {
    const Register &b = second ? *second : a, &c = third ? *third : a;
    alignas(64) uint8_t data[kVectorBytes];
    Mark marks[kVectorBytes];
    if (compute_bits(op, data, a.data, b.data)) {
    } else if (type == DType::F32) {
        compute_floats<kVectorBytes / 4>(op, reinterpret_cast<float*>(data), lanes_of<float>(a), lanes_of<float>(b),
                                         lanes_of<float>(c), std::numeric_limits<float>::min());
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
    for (size_t byte = 0; byte < kVectorBytes; ++byte)
        marks[byte] = std::min(std::min(a.marks[byte], b.marks[byte]), c.marks[byte]);
    commit(dst, data, marks, size_of(type), active);
}

void lanewise_scalar(Op op, DType type, Active active, Register& dst, const Register& a, uint64_t scalar) {
    Register b;
    broadcast(b, size_of(type), scalar);
    lanewise(op, type, active, dst, a, &b);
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
