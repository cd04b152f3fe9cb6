// Narrow floats by their bits: for the host, where the vendor's 16-bit types can only be named, and for 8-bit floats,
// whose conversions pure SIMT code lacks.
// Provides: Convert Fp8E4M3 Fp8E5M2
#pragma once

#include "bits.h"
#include "simt_api/asc_bf16.h"

namespace A5Port {

// `Largest` is the code of the largest number. The next code is infinity, if there is one.
template <int Exponent, int Fraction, uint32_t Largest, bool HasInfinity>
struct FloatFormat {
    static constexpr int kBias = (1 << (Exponent - 1)) - 1, kSign = Exponent + Fraction;
    static constexpr uint32_t kNan = (1U << kSign) - 1;

    // To the nearest, and to even in a tie.
    __host__ __aicore__ static uint32_t Encode(float value, bool saturate) {
        const uint32_t bits = BitCast<uint32_t>(value), magnitude = bits & 0x7FFFFFFFU;
        if (magnitude > 0x7F800000U) return kNan;
        const int field = static_cast<int>(magnitude >> 23), exponent = (field ? field : 1) - 127 + kBias;
        const uint32_t digits = (magnitude & 0x7FFFFFU) | (field ? 0x800000U : 0);
        const int dropped = 23 - Fraction + (exponent < 1 ? 1 - exponent : 0);
        uint32_t code = exponent > 1 ? static_cast<uint32_t>(exponent - 1) << Fraction : 0;
        if (dropped < 25) code += (digits + (1U << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped;
        return (code <= Largest ? code : Largest + !saturate) | bits >> 31 << kSign;
    }

    __host__ __aicore__ static float Decode(uint32_t bits) {
        const uint32_t code = bits & kNan, sign = bits >> kSign << 31;
        if (code > Largest) return BitCast<float>(HasInfinity && code == Largest + 1 ? sign | 0x7F800000U : ~0U >> 1);
        if (Exponent == 8 || code >> Fraction)
            return BitCast<float>(sign | ((code << (23 - Fraction)) + ((127 - kBias) << 23)));
        const float step = BitCast<float>(sign | static_cast<uint32_t>(128 - kBias - Fraction) << 23);
        return static_cast<float>(code) * step;
    }
};

template <typename T>
using FormatOf =
    std::conditional_t<std::is_same_v<T, half>, FloatFormat<5, 10, 0x7BFF, true>, FloatFormat<8, 7, 0x7F7F, true>>;

// A cast that also works for half and bfloat16_t on the host.
template <typename To, typename From>
__host__ __aicore__ inline To Convert(const From& value) {
    if constexpr (std::is_same_v<Like<To>, From>) {
        return value;
    } else if constexpr (kIsOneOf<From, half, bfloat16_t>) {
        return Convert<To>(FormatOf<From>::Decode(BitCast<uint16_t>(value)));
    } else if constexpr (kIsOneOf<Like<To>, half, bfloat16_t>) {
        return BitCast<Like<To>>(static_cast<uint16_t>(FormatOf<Like<To>>::Encode(static_cast<float>(value), false)));
    } else {
        return (To)value;
    }
}

// As in CUDA, a conversion saturates, and `__x` holds the bits.
template <typename Format>
struct Fp8 {
    uint8_t __x;

    __host__ __aicore__ Fp8() = default;
    template <typename T>
    __host__ __aicore__ explicit Fp8(T value)
        : __x(static_cast<uint8_t>(Format::Encode(Convert<float>(value), true))) {}
    template <typename T, typename = std::enable_if_t<kIsOneOf<T, float, double, int, half, bfloat16_t>>>
    __host__ __aicore__ explicit operator T() const {
        return Convert<T>(Format::Decode(__x));
    }
};

using Fp8E4M3 = Fp8<FloatFormat<4, 3, 0x7E, false>>;
using Fp8E5M2 = Fp8<FloatFormat<5, 2, 0x7B, true>>;

}  // namespace A5Port
