#include "machine/floats.h"

#if defined(__F16C__)
#include <immintrin.h>
#endif

#include <cmath>
#include <cstring>

namespace npuemu {
namespace {

// A format in the IEEE manner: sign, exponent, mantissa, with subnormals, infinities and NaN.
struct Format {
    int exponent_bits, mantissa_bits;

    int bias() const { return (1 << (exponent_bits - 1)) - 1; }
    uint32_t sign() const { return 1U << (exponent_bits + mantissa_bits); }
    uint32_t infinity() const { return sign() - (1U << mantissa_bits); }
};

Format format_of(DType type) {
    return type == DType::F16 ? Format{5, 10} : type == DType::BF16 ? Format{8, 7} : Format{8, 23};
}

float as_float(uint32_t bits) { return from_bits<float>(bits); }
uint32_t as_bits(float value) { return bits_of(value); }

// The three below have no branch, so that the compiler vectorises the loops over them.
float from_half(uint32_t bits) {
    const uint32_t magnitude = bits & 0x7FFF;
    const uint32_t normal = (magnitude << 13) + (magnitude >= 0x7C00 ? 0x70000000 : 0x38000000);
    const uint32_t subnormal = as_bits(static_cast<int32_t>(magnitude) * 0x1p-24f);
    return as_float((magnitude < 0x400 ? subnormal : normal) | (bits & 0x8000) << 16);
}

uint32_t to_half(uint32_t magnitude, uint32_t away) {
    const uint32_t normal = (magnitude - 0x38000000 + 0xFFF + ((magnitude >> 13 & 1) | away)) >> 13;
    const float steps = as_float(magnitude < 0x38800000 ? magnitude : 0) * 0x1p24f;
    const int32_t whole = static_cast<int32_t>(steps);
    const float rest = steps - whole;
    const uint32_t subnormal = whole + ((rest > 0.5f) | ((rest == 0.5f) & ((whole & 1) | away)));
    return magnitude < 0x38800000 ? subnormal : normal < 0x7C00 ? normal : 0x7C00;
}

uint32_t to_bfloat(uint32_t magnitude, uint32_t away) {
    return (magnitude + 0x7FFF + ((magnitude >> 16 & 1) | away)) >> 16;
}

template <uint32_t (*Round)(uint32_t, uint32_t)>
void narrow_to_nearest(const float* src, uint32_t* dst, size_t count, uint32_t away, uint32_t largest, uint32_t nan) {
    for (size_t index = 0; index < count; ++index) {
        const uint32_t bits = as_bits(src[index]), magnitude = bits & 0x7FFFFFFF, rounded = Round(magnitude, away);
        dst[index] = magnitude > 0x7F800000 ? nan : (rounded < largest ? rounded : largest) | (bits >> 16 & 0x8000);
    }
}

}  // namespace

double round_by(Rounding rounding, double value) {
    switch (rounding) {
        case Rounding::Even: return std::nearbyint(value);
        case Rounding::Down: return std::floor(value);
        case Rounding::Up: return std::ceil(value);
        case Rounding::Away: return std::round(value);
        case Rounding::Zero: return std::trunc(value);
        case Rounding::Odd: break;
    }
    const double whole = std::trunc(value);
    return whole == value || std::fmod(whole, 2) != 0 ? whole : whole + std::copysign(1, value);
}

double decode(DType type, uint32_t bits) {
    return type == DType::F16 ? from_half(bits) : as_float(type == DType::BF16 ? bits << 16 : bits);
}

uint32_t encode(DType type, double value, Rounding rounding, bool saturate) {
    const Format format = format_of(type);
    const uint32_t sign = std::signbit(value) ? format.sign() : 0, largest = format.infinity() - 1;
    if (std::isnan(value)) return saturate ? 0 : format.sign() - 1;
    if (std::isinf(value)) return sign | (largest + !saturate);
    const int lowest = 1 - format.bias(), exponent = value == 0 ? lowest : std::max(std::ilogb(value), lowest);
    const double steps = std::fabs(round_by(rounding, std::ldexp(value, format.mantissa_bits - exponent)));
    const uint64_t magnitude =
        (static_cast<uint64_t>(exponent - lowest) << format.mantissa_bits) + static_cast<uint64_t>(steps);
    if (magnitude <= largest) return sign | magnitude;
    const bool toward_zero =
        rounding == Rounding::Zero || rounding == Rounding::Odd || rounding == (sign ? Rounding::Up : Rounding::Down);
    return sign | (largest + !(saturate || toward_zero));
}

void widen(DType type, const void* src, float* dst, size_t count) {
    const auto* halves = static_cast<const uint16_t*>(src);
    if (type == DType::F32) {
        std::memcpy(dst, src, count * sizeof(float));
    } else if (type == DType::F16) {
        size_t index = 0;
#if defined(__F16C__)
        for (; index + 8 <= count; index += 8) {
            _mm256_storeu_ps(dst + index,
                             _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(halves + index))));
        }
#endif
        for (; index < count; ++index) dst[index] = from_half(halves[index]);
    } else {
        for (size_t index = 0; index < count; ++index) dst[index] = as_float(uint32_t{halves[index]} << 16);
    }
}

void narrow(DType type, const float* src, uint32_t* dst, size_t count, Rounding rounding, bool saturate) {
    const bool away = rounding == Rounding::Away, nearest = away || rounding == Rounding::Even;
    const uint32_t nan = saturate ? 0 : 0x7FFF;
    if (type == DType::F32) {
        std::memcpy(dst, src, count * sizeof(float));
    } else if (nearest && type == DType::F16) {
#if defined(__F16C__)
        for (; !away && !saturate && count >= 8; count -= 8, src += 8, dst += 8) {
            const __m128i halves = _mm256_cvtps_ph(_mm256_loadu_ps(src), _MM_FROUND_TO_NEAREST_INT);
            _mm256_storeu_si256(reinterpret_cast<__m256i*>(dst), _mm256_cvtepu16_epi32(halves));
        }
#endif
        narrow_to_nearest<to_half>(src, dst, count, away, 0x7C00 - saturate, nan);
    } else if (nearest && type == DType::BF16) {
        narrow_to_nearest<to_bfloat>(src, dst, count, away, 0x7F80 - saturate, nan);
    } else {
        for (size_t index = 0; index < count; ++index) dst[index] = encode(type, src[index], rounding, saturate);
    }
}

}  // namespace npuemu
