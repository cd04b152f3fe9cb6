// Arithmetic that CUDA has for every type, and A5 for some or for none.
// Provides: Min Max Abs Smaller Larger Clamp NumericLimits Reciprocal Rsqrt
// Provides: AddFloats SubtractFloats MultiplyFloats DivideFloats
// Provides: Dp4a FunnelShiftLeft FunnelShiftRight
#pragma once

#include <math.h>

#include <limits>

#include "bits.h"
#include "simt_api/asc_simt.h"

namespace A5Port {

// CUDA's min and max: the operands meet in one type, and a NaN gives way to a number.
template <typename A, typename B>
__host__ __aicore__ constexpr auto Min(A a, B b) {
    const std::common_type_t<A, B> x = a, y = b;
    return y < x || x != x ? y : x;
}

template <typename A, typename B>
__host__ __aicore__ constexpr auto Max(A a, B b) {
    const std::common_type_t<A, B> x = a, y = b;
    return x < y || x != x ? y : x;
}

// The standard library's, which keep the first operand beside a NaN.
template <typename T>
__host__ __aicore__ constexpr T Smaller(T a, T b) {
    return b < a ? b : a;
}

template <typename T>
__host__ __aicore__ constexpr T Larger(T a, T b) {
    return a < b ? b : a;
}

template <typename T>
__host__ __aicore__ constexpr T Clamp(T value, T low, T high) {
    return Smaller(Larger(value, low), high);
}

template <typename T>
__host__ __aicore__ inline T Abs(T value) {
    if constexpr (std::is_same_v<T, float>) {
        return fabsf(value);
    } else {
        return value <= T(0) ? T(T(0) - value) : value;
    }
}

// A class brings limits of its own, which device code can call.
template <typename T, bool = std::is_arithmetic_v<T>>
struct NumericLimits : std::numeric_limits<T> {
    static_assert(std::numeric_limits<T>::is_specialized, "the limits of this type are not known");
};

// Device code may not call the standard library, so the compiler works these out beforehand.
template <typename T>
struct NumericLimits<T, true> : std::numeric_limits<T> {
#define A5_PORT_LIMIT(name)                                           \
    static constexpr T name##_value = std::numeric_limits<T>::name(); \
    __host__ __aicore__ static constexpr T name() { return name##_value; }
    A5_PORT_LIMIT(min)
    A5_PORT_LIMIT(max)
    A5_PORT_LIMIT(lowest)
    A5_PORT_LIMIT(epsilon)
    A5_PORT_LIMIT(infinity)
    A5_PORT_LIMIT(quiet_NaN)
    A5_PORT_LIMIT(denorm_min)
#undef A5_PORT_LIMIT
};

// One float operation, rounded to the nearest.
__aicore__ inline float AddFloats(float a, float b) { return a + b; }
__aicore__ inline float SubtractFloats(float a, float b) { return a - b; }
__aicore__ inline float MultiplyFloats(float a, float b) { return a * b; }
__aicore__ inline float DivideFloats(float a, float b) { return a / b; }
__aicore__ inline float Reciprocal(float value) { return 1.0f / value; }

// The host's C library has no rsqrtf.
__host__ __aicore__ inline float Rsqrt(float value) { return 1.0f / sqrtf(value); }

// `sum` plus the dot product of four bytes, which have the sign of their word.
template <typename T, typename Total>
__aicore__ inline Total Dp4a(T a, T b, Total sum) {
    using Byte = std::conditional_t<std::is_unsigned_v<T>, uint8_t, int8_t>;
    const uint32_t left = BitCast<uint32_t>(a), right = BitCast<uint32_t>(b);
    for (int shift = 0; shift < 32; shift += 8)
        sum += static_cast<Byte>(left >> shift) * static_cast<Byte>(right >> shift);
    return sum;
}

__aicore__ inline uint32_t FunnelShiftLeft(uint32_t low, uint32_t high, uint32_t shift) {
    return static_cast<uint32_t>((static_cast<uint64_t>(high) << 32 | low) << (shift & 31) >> 32);
}

__aicore__ inline uint32_t FunnelShiftRight(uint32_t low, uint32_t high, uint32_t shift) {
    return static_cast<uint32_t>((static_cast<uint64_t>(high) << 32 | low) >> (shift & 31));
}

}  // namespace A5Port
