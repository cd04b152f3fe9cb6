// HiF8, which gives up mantissa bits as its exponent grows. A prefix after the sign says how wide the exponent is.
#include <cmath>
#include <cstdlib>

#include "machine/floats.h"

namespace npuemu {
namespace {

constexpr uint8_t kSign = 0x80, kNan = 0x80, kInfinity = 0x6F, kLargest = 0x6E;
constexpr int kLowestNormal = -15, kLowest = -22;

// By the width of the exponent.
constexpr uint8_t kPrefix[] = {0x08, 0x10, 0x20, 0x40, 0x60};
constexpr int kMantissaBits[] = {3, 3, 3, 2, 1};

int exponent_width(int exponent) { return exponent ? 32 - __builtin_clz(std::abs(exponent)) : 0; }

// The value decides, by comparing the bits that it loses with its own lowest bits (API reference, Reg::Cast).
bool hybrid_rounds_up(double magnitude, double lost, DType source) {
    const uint32_t bits = encode(source, magnitude);
    return source == DType::F16 ? lost * 4 >= (bits & 1) * 2 + 1 : lost * 0x4000 >= (bits & 0x3FFF);
}

// Of a magnitude that the format holds exactly.
uint8_t code_of(double magnitude) {
    if (magnitude == 0) return 0;
    const int exponent = std::ilogb(magnitude), width = exponent_width(exponent);
    if (exponent < kLowestNormal) return exponent - kLowest + 1;
    const int top = 1 << width >> 1, field = std::abs(exponent) - (exponent < 0 ? 0 : top), bits = kMantissaBits[width];
    return kPrefix[width] | field << bits | (static_cast<int>(std::ldexp(magnitude, bits - exponent)) - (1 << bits));
}

}  // namespace

double decode_hifloat(uint8_t bits) {
    const int code = bits & ~kSign, sign = bits & kSign ? -1 : 1;
    if (code == 0) return bits == kNan ? NAN : 0;
    if (code == kInfinity) return sign * INFINITY;
    if (code < kPrefix[0]) return std::ldexp(sign, code + kLowest - 1);
    int width = 4;
    while (code < kPrefix[width]) --width;
    const int unit = 1 << kMantissaBits[width], field = (code - kPrefix[width]) / unit, top = 1 << width >> 1;
    return std::ldexp(sign * (1 + static_cast<double>(code % unit) / unit), field & top ? -field : field + top);
}

uint8_t encode_hifloat(double value, DType source, Rounding rounding, bool saturate) {
    if (std::isnan(value)) return saturate ? 0 : kNan;
    const uint8_t sign = value < 0 ? kSign : 0;
    const double magnitude = std::fmin(std::fabs(value), 0x1p16);
    if (magnitude < std::ldexp(0.5, kLowest)) return 0;
    const int exponent = std::ilogb(magnitude), width = exponent_width(exponent);
    const double step = std::ldexp(1, exponent < kLowest ? kLowest
                                      : width > 4        ? exponent
                                                         : exponent - kMantissaBits[width]);
    const double kept = std::floor(magnitude / step), lost = magnitude / step - kept;
    const bool up = rounding == Rounding::Hybrid && width > 2 ? hybrid_rounds_up(magnitude, lost, source) : lost >= 0.5;
    const double rounded = (kept + up) * step;
    if (rounded > 0x1p15) return sign | (saturate ? kLargest : kInfinity);
    return rounded == 0 ? 0 : sign | code_of(rounded);
}

}  // namespace npuemu
