#include "machine/floats.h"

#if defined(__F16C__)
#include <immintrin.h>
#endif

#include <algorithm>
#include <cmath>
#include <cstring>

namespace npuemu {
namespace {

// Sign, exponent and mantissa, with subnormals. The last three are the magnitudes that stand for those results.
struct Format {
    int exponent_bits, mantissa_bits, bias;
    uint32_t largest, infinity, nan;

    uint32_t sign() const { return 1U << (exponent_bits + mantissa_bits); }
};

Format format_of(DType type) {
    switch (type) {
        case DType::F16: return {5, 10, 15, 0x7BFF, 0x7C00, 0x7FFF};
        case DType::BF16: return {8, 7, 127, 0x7F7F, 0x7F80, 0x7FFF};
        case DType::E5M2: return {5, 2, 15, 0x7B, 0x7C, 0x7F};
        case DType::E4M3: return {4, 3, 7, 0x7E, 0x7F, 0x7F};
        case DType::E2M1: return {2, 1, 1, 7, 7, 0};
        case DType::E1M2: return {1, 2, 1, 7, 7, 0};
        default: return {8, 23, 127, 0x7F7FFFFF, 0x7F800000, 0x7FFFFFFF};
    }
}

double decode_small(const Format& format, uint32_t bits) {
    const uint32_t magnitude = bits & (format.sign() - 1), unit = 1U << format.mantissa_bits;
    const int exponent = magnitude / unit;
    const double value = magnitude <= format.largest
                             ? std::ldexp(exponent ? unit + magnitude % unit : magnitude,
                                          std::max(exponent, 1) - format.bias - format.mantissa_bits)
                         : magnitude == format.nan || magnitude != format.infinity ? NAN
                                                                                   : INFINITY;
    return bits & format.sign() ? -value : value;
}

// E8M0 is a float's exponent field alone.
uint32_t encode_power(double value, Rounding rounding) {
    if (std::isnan(value)) return 0xFF;
    const double magnitude = std::clamp(std::fabs(value), 0x1p-127, 0x1p127);
    const int exponent = std::ilogb(magnitude);
    return exponent + 127 + (rounding == Rounding::Up && magnitude != std::ldexp(1, exponent));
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

// Every value of a format of at most 8 bits.
const float* values_of(DType type) {
    static float tables[static_cast<int>(DType::E1M2) + 1][256];
    float* table = tables[static_cast<int>(type)];
    if (table[1] != 0) return table;
    for (uint32_t bits = 0; bits < 256; ++bits) table[bits] = decode(type, bits);
    return table;
}

}  // namespace

const char* name_of(DType type) {
    static const char* const names[] = {
        "int8_t",   "uint8_t",      "int16_t",    "uint16_t",   "int32_t",    "uint32_t",     "int64_t",
        "uint64_t", "int4x2_t",     "complex32",  "complex64",  "half",       "bfloat16_t",   "float",
        "double",   "fp8_e4m3fn_t", "fp8_e5m2_t", "fp8_e8m0_t", "hifloat8_t", "fp4x2_e2m1_t", "fp4x2_e1m2_t"};
    return names[static_cast<int>(type)];
}

double round_by(Rounding rounding, double value) {
    switch (rounding) {
        case Rounding::Even: return std::nearbyint(value);
        case Rounding::Down: return std::floor(value);
        case Rounding::Up: return std::ceil(value);
        case Rounding::Hybrid:
        case Rounding::Away: return std::round(value);
        case Rounding::Zero: return std::trunc(value);
        case Rounding::Odd: break;
    }
    const double whole = std::trunc(value);
    return whole == value || std::fmod(whole, 2) != 0 ? whole : whole + std::copysign(1, value);
}

double decode(DType type, uint32_t bits) {
    switch (type) {
        case DType::F32: return as_float(bits);
        case DType::F16: return from_half(bits);
        case DType::BF16: return as_float(bits << 16);
        case DType::HiF8: return decode_hifloat(bits);
        case DType::E8M0: return (bits & 0xFF) == 0xFF ? NAN : std::ldexp(1, static_cast<int>(bits & 0xFF) - 127);
        case DType::U8: return static_cast<uint8_t>(bits);
        case DType::U16: return static_cast<uint16_t>(bits);
        case DType::U32: return bits;
        default: break;
    }
    if (is_float(type)) return decode_small(format_of(type), bits);
    return static_cast<int32_t>(bits << (32 - bits_in(type))) >> (32 - bits_in(type));
}

uint32_t encode(DType type, double value, Rounding rounding, bool saturate) {
    if (type == DType::HiF8) return encode_hifloat(value, DType::F32, rounding, saturate);
    if (type == DType::E8M0) return encode_power(value, rounding);
    const Format format = format_of(type);
    const uint32_t sign = std::signbit(value) ? format.sign() : 0;
    if (std::isnan(value)) return saturate ? 0 : format.nan;
    if (std::isinf(value)) return sign | (saturate ? format.largest : format.infinity);
    const int lowest = 1 - format.bias, exponent = value == 0 ? lowest : std::max(std::ilogb(value), lowest);
    const double steps = std::fabs(round_by(rounding, std::ldexp(value, format.mantissa_bits - exponent)));
    const uint64_t magnitude =
        (static_cast<uint64_t>(exponent - lowest) << format.mantissa_bits) + static_cast<uint64_t>(steps);
    if (magnitude <= format.largest) return sign | magnitude;
    const bool toward_zero =
        rounding == Rounding::Zero || rounding == Rounding::Odd || rounding == (sign ? Rounding::Up : Rounding::Down);
    return sign | (saturate || toward_zero ? format.largest : format.infinity);
}

void widen(DType type, const void* src, float* dst, size_t count) {
    const auto* bytes = static_cast<const uint8_t*>(src);
    const auto* halves = static_cast<const uint16_t*>(src);
    size_t index = 0;
    if (type == DType::F32) {
        std::memcpy(dst, src, count * sizeof(float));
    } else if (type == DType::F16) {
#if defined(__F16C__)
        for (; index + 8 <= count; index += 8) {
            _mm256_storeu_ps(dst + index,
                             _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(halves + index))));
        }
#endif
        for (; index < count; ++index) dst[index] = from_half(halves[index]);
    } else if (type == DType::BF16) {
        for (; index < count; ++index) dst[index] = as_float(uint32_t{halves[index]} << 16);
    } else if (is_nibble(type)) {
        for (const float* values = values_of(type); index < count; ++index)
            dst[index] = values[bytes[index / 2] >> index % 2 * 4 & 0xF];
    } else if (size_of(type) == 1) {
        for (const float* values = values_of(type); index < count; ++index) dst[index] = values[bytes[index]];
    } else {
        for (; index < count; ++index) {
            uint64_t bits = 0;
            std::memcpy(&bits, bytes + index * size_of(type), size_of(type));
            dst[index] = as_float(convert_value(DType::F32, type, bits));
        }
    }
}

void narrow(DType type, const float* src, uint32_t* dst, size_t count, Rounding rounding, bool saturate) {
    const bool away = rounding == Rounding::Away, nearest = away || rounding == Rounding::Even;
    const uint32_t nan = saturate ? 0 : 0x7FFF;
    if (type == DType::F32) {
        std::memcpy(dst, src, count * sizeof(float));
    } else if (nearest && type == DType::F16) {
#if defined(__F16C__)
        for (; !away && count >= 8; count -= 8, src += 8, dst += 8) {
            __m256 values = _mm256_loadu_ps(src);
            if (saturate) {
                values = _mm256_and_ps(values, _mm256_cmp_ps(values, values, _CMP_ORD_Q));
                values = _mm256_min_ps(_mm256_max_ps(values, _mm256_set1_ps(-65504)), _mm256_set1_ps(65504));
            }
            const __m128i halves = _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT);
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
