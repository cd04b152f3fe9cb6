// Between float and the 16-bit floats, which have 10 or 7 bits of fraction.
#pragma once

#include <cuda_runtime.h>

namespace cuda_oracle {

template <class Type>
inline constexpr bool kIsNarrow = false;

template <int kFractionBits>
CUDA_ORACLE_INLINE float widened(uint16_t bits) {
    if constexpr (kFractionBits == 7) return __uint_as_float(uint32_t(bits) << 16);
    const uint32_t magnitude = bits & 0x7fff, sign = uint32_t(bits & 0x8000) << 16;
    if (magnitude < 0x400) return __uint_as_float(sign | __float_as_uint(magnitude * 0x1p-24f));
    return __uint_as_float(sign | ((magnitude << 13) + ((magnitude < 0x7c00 ? 112 : 224) << 23)));
}

template <int kFractionBits>
CUDA_ORACLE_INLINE uint16_t nearest(float value) {
    const uint32_t bits = __float_as_uint(value), magnitude = bits & 0x7fffffff, sign = bits >> 16 & 0x8000;
    constexpr int kDropped = 23 - kFractionBits;
    const uint32_t kept = (magnitude + (1 << (kDropped - 1)) - 1 + (magnitude >> kDropped & 1)) >> kDropped;
    if (value != value) return 0x7fff;
    if constexpr (kFractionBits == 7) return sign | kept;
    // Adding one half leaves exactly the digits that a subnormal has.
    if (magnitude < 113 << 23) return sign | (__float_as_uint(fabsf(value) + 0.5f) - __float_as_uint(0.5f));
    return sign | min(kept - (112 << 10), 0x7c00u);
}

// A sum whose last bit is set if anything was lost, so that rounding it again gives what rounding once would.
inline float sum_to_odd(double left, double right) {
    const double sum = left + right, part = sum - left;
    const float result = sum;
    const double lost = (sum - result) + ((left - (sum - part)) + (right - part));
    if (!isfinite(result) || lost == 0 || __float_as_uint(result) & 1) return result;
    return nextafterf(result, lost > 0 ? INFINITY : -INFINITY);
}

}  // namespace cuda_oracle
