// The float functions of SIMT code that the C library lacks. Each is worked out in double, and rounded once.
#pragma once

#include "npuemu/dialect.h"

namespace npuemu::simt {

float sinpif(float x);
float cospif(float x);
float tanpif(float x);
float erfinvf(float x);
float erfcinvf(float x);
float erfcxf(float x);
float normcdff(float x);
float normcdfinvf(float x);
float cyl_bessel_i0f(float x);
float cyl_bessel_i1f(float x);
float bessel_j(int order, float x);
float bessel_y(int order, float x);
float power_of_tenf(float x);
float rsqrtf(float x);
float rcbrtf(float x);
float rhypotf(float x, float y);
float norm3df(float a, float b, float c);
float rnorm3df(float a, float b, float c);
float norm4df(float a, float b, float c, float d);
float rnorm4df(float a, float b, float c, float d);

// `x * y + z`, with one rounding to a 16-bit format.
uint16_t fused(DType type, float x, float y, float z);

// Positive zero is the greater zero, and a NaN gives way to a number.
float greater(float x, float y);
float lesser(float x, float y);

inline double length_of(int count, const float* values) {
    double length = 0;
    for (int index = 0; index < count; ++index) length = __builtin_hypot(length, values[index]);
    return length;
}

template <typename T>
T high_product(T x, T y) {
    using Wide = std::conditional_t<std::is_signed_v<T>, __int128, unsigned __int128>;
    return static_cast<T>(Wide{x} * y >> 8 * sizeof(T));
}

template <typename T>
T reversed(T x) {
    uint64_t result = 0;
    for (size_t bit = 0; bit < 8 * sizeof(T); ++bit) result = result << 1 | (x >> bit & 1);
    return static_cast<T>(result);
}

template <typename T>
int leading_zeros(T x) {
    return x ? __builtin_clzll(bits_of(x)) - 8 * (8 - sizeof(T)) : 8 * sizeof(T);
}

inline uint32_t permuted(uint32_t low, uint32_t high, uint32_t selectors) {
    const uint64_t bytes = uint64_t{high} << 32 | low;
    uint32_t result = 0;
    for (int byte = 0; byte < 4; ++byte) result |= (bytes >> 8 * (selectors >> 4 * byte & 7) & 0xFF) << 8 * byte;
    return result;
}

}  // namespace npuemu::simt
