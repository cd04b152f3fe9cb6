// The short vector types that A5's compiler knows. Three elements take the room of four.
#pragma once

#include "npuemu/numbers.h"

#define NPUEMU_SHORT_VECTORS(name, T)                     \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };    \
    struct alignas(4 * sizeof(T)) name##3 { T x, y, z; }; \
    struct alignas(4 * sizeof(T)) name##4 { T x, y, z, w; };

// The keyword reference gives long2 and its kin 32-bit elements.
#define NPUEMU_EACH_SHORT_VECTOR(apply)                                                                    \
    apply(char, signed char) apply(uchar, unsigned char) apply(short, short) apply(ushort, unsigned short) \
        apply(int, int) apply(uint, unsigned int) apply(long, int) apply(ulong, unsigned int)              \
            apply(longlong, long long) apply(ulonglong, unsigned long long) apply(float, float)

NPUEMU_EACH_SHORT_VECTOR(NPUEMU_SHORT_VECTORS)
#undef NPUEMU_SHORT_VECTORS

namespace npuemu::simt {

// Two 16-bit floats, with arithmetic on each.
template <typename T>
struct alignas(4) Pair {
    T x, y;

#define NPUEMU_PAIR_OPERATOR(op)                                                                            \
    friend Pair operator op(Pair left, Pair right) { return {T(left.x op right.x), T(left.y op right.y)}; } \
    Pair& operator op## = (Pair other) { return *this = *this op other; }
    NPUEMU_PAIR_OPERATOR(+)
    NPUEMU_PAIR_OPERATOR(-)
    NPUEMU_PAIR_OPERATOR(*)
    NPUEMU_PAIR_OPERATOR(/)
#undef NPUEMU_PAIR_OPERATOR
    Pair operator-() const { return {T(-x), T(-y)}; }
    Pair& operator++() { return *this += Pair{T(1), T(1)}; }
    Pair& operator--() { return *this -= Pair{T(1), T(1)}; }
    Pair operator++(int) { return std::exchange(*this, *this + Pair{T(1), T(1)}); }
    Pair operator--(int) { return std::exchange(*this, *this - Pair{T(1), T(1)}); }
};

template <typename T>
struct alignas(2) BytePair {
    T x, y;
};

}  // namespace npuemu::simt

using half2 = npuemu::simt::Pair<half>;
using bfloat16x2_t = npuemu::simt::Pair<bfloat16_t>;
using float8_e4m3x2_t = npuemu::simt::BytePair<float8_e4m3_t>;
using float8_e5m2x2_t = npuemu::simt::BytePair<float8_e5m2_t>;
using hifloat8x2_t = npuemu::simt::BytePair<hifloat8_t>;
