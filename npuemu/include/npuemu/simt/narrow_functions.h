// The intrinsics that half and bfloat16 share, as a table over the type `T` and its pair `P`.
#pragma once

#include "simt_api/asc_simt.h"

#define NPUEMU_NARROW_UNARY(T, P, name, pair_name, result) \
    inline T name(T value) {                               \
        const float x = value;                             \
        return T(result);                                  \
    }                                                      \
    inline P pair_name(P x) { return {name(x.x), name(x.y)}; }

#define NPUEMU_NARROW_BINARY(T, P, name, pair_name, result) \
    inline T name(T left, T right) {                        \
        const float x = left, y = right;                    \
        return T(result);                                   \
    }                                                       \
    inline P pair_name(P x, P y) { return {name(x.x, y.x), name(x.y, y.y)}; }

#define NPUEMU_NARROW_TEST(T, P, name, result)                                                    \
    inline bool __h##name(T left, T right) {                                                      \
        const float x = left, y = right;                                                          \
        return result;                                                                            \
    }                                                                                             \
    inline bool __hb##name##x2(P x, P y) { return __h##name(x.x, y.x) && __h##name(x.y, y.y); }   \
    inline P __h##name##x2(P x, P y) { return {T(__h##name(x.x, y.x)), T(__h##name(x.y, y.y))}; } \
    inline unsigned int __h##name##x2_mask(P x, P y) {                                            \
        return __h##name(x.x, y.x) * 0xFFFFU | __h##name(x.y, y.y) * 0xFFFF0000U;                 \
    }

// The form with a `u` is also true when an operand is NaN.
#define NPUEMU_NARROW_COMPARISON(T, P, name, result) \
    NPUEMU_NARROW_TEST(T, P, name, result) NPUEMU_NARROW_TEST(T, P, name##u, __builtin_isunordered(x, y) || (result))

#define NPUEMU_PAIR_FORM(name, rounding, P, T, saturate)                                                           \
    inline P name(float2 x) {                                                                                      \
        constexpr auto mode = npuemu::Rounding::rounding;                                                          \
        return {npuemu::simt::converted<T>(x.x, mode, saturate), npuemu::simt::converted<T>(x.y, mode, saturate)}; \
    }
#define NPUEMU_PAIR_CONVERSION(name, rounding, P, T) \
    NPUEMU_PAIR_FORM(name, rounding, P, T, false) NPUEMU_PAIR_FORM(name##_sat, rounding, P, T, true)

// `word` is how the names spell the type.
// clang-format off
#define NPUEMU_NARROW_FUNCTIONS(T, P, word)                                                                            \
    NPUEMU_NARROW_UNARY(T, P, hcos, h2cos, cosf(x))          NPUEMU_NARROW_UNARY(T, P, hsin, h2sin, sinf(x))           \
    NPUEMU_NARROW_UNARY(T, P, htanh, h2tanh, tanhf(x))       NPUEMU_NARROW_UNARY(T, P, hexp, h2exp, expf(x))           \
    NPUEMU_NARROW_UNARY(T, P, hexp2, h2exp2, exp2f(x))       NPUEMU_NARROW_UNARY(T, P, hexp10, h2exp10, exp10f(x))     \
    NPUEMU_NARROW_UNARY(T, P, hlog, h2log, logf(x))          NPUEMU_NARROW_UNARY(T, P, hlog2, h2log2, log2f(x))        \
    NPUEMU_NARROW_UNARY(T, P, hlog10, h2log10, log10f(x))    NPUEMU_NARROW_UNARY(T, P, hsqrt, h2sqrt, sqrtf(x))        \
    NPUEMU_NARROW_UNARY(T, P, hrsqrt, h2rsqrt, rsqrtf(x))    NPUEMU_NARROW_UNARY(T, P, hrcp, h2rcp, 1 / x)             \
    NPUEMU_NARROW_UNARY(T, P, hfloor, h2floor, floorf(x))    NPUEMU_NARROW_UNARY(T, P, hceil, h2ceil, ceilf(x))        \
    NPUEMU_NARROW_UNARY(T, P, hrint, h2rint, rintf(x))       NPUEMU_NARROW_UNARY(T, P, htrunc, h2trunc, truncf(x))     \
    NPUEMU_NARROW_UNARY(T, P, __habs, __habsx2, fabsf(x))    NPUEMU_NARROW_UNARY(T, P, __hneg, __hnegx2, -x)           \
    NPUEMU_NARROW_BINARY(T, P, __hadd, __haddx2, x + y)      NPUEMU_NARROW_BINARY(T, P, __hsub, __hsubx2, x - y)       \
    NPUEMU_NARROW_BINARY(T, P, __hmul, __hmulx2, x * y)      NPUEMU_NARROW_BINARY(T, P, __hdiv, __hdivx2, x / y)       \
    NPUEMU_NARROW_BINARY(T, P, __hmax, __hmaxx2, npuemu::simt::greater(x, y))                                          \
    NPUEMU_NARROW_BINARY(T, P, __hmin, __hminx2, npuemu::simt::lesser(x, y))                                           \
    NPUEMU_NARROW_BINARY(T, P, __hmax_nan, __hmaxx2_nan, x != x || y != y ? x + y : npuemu::simt::greater(x, y))       \
    NPUEMU_NARROW_BINARY(T, P, __hmin_nan, __hminx2_nan, x != x || y != y ? x + y : npuemu::simt::lesser(x, y))        \
    NPUEMU_NARROW_COMPARISON(T, P, eq, x == y)               NPUEMU_NARROW_COMPARISON(T, P, ne, x < y || x > y)        \
    NPUEMU_NARROW_COMPARISON(T, P, lt, x < y)                NPUEMU_NARROW_COMPARISON(T, P, le, x <= y)                \
    NPUEMU_NARROW_COMPARISON(T, P, gt, x > y)                NPUEMU_NARROW_COMPARISON(T, P, ge, x >= y)                \
    inline bool __hisnan(T x) { return __builtin_isnan(float(x)); }                                                    \
    inline bool __hisinf(T x) { return __builtin_isinf(float(x)); }                                                    \
    inline P __isnanx2(P x) { return {T(__hisnan(x.x)), T(__hisnan(x.y))}; }                                           \
    inline T __hfma(T x, T y, T z) {                                                                                   \
        return npuemu::from_bits<T>(npuemu::simt::fused(npuemu::dtype_of<T>(), x, y, z));                              \
    }                                                                                                                  \
    inline T __hfma_relu(T x, T y, T z) { return __hmax_nan(__hfma(x, y, z), T(0)); }                                  \
    inline P __hfmax2(P x, P y, P z) { return {__hfma(x.x, y.x, z.x), __hfma(x.y, y.y, z.y)}; }                        \
    inline P __hfmax2_relu(P x, P y, P z) { return {__hfma_relu(x.x, y.x, z.x), __hfma_relu(x.y, y.y, z.y)}; }         \
    inline P __hcmadd(P x, P y, P z) {                                                                                 \
        return {__hfma(__hneg(x.y), y.y, __hfma(x.x, y.x, z.x)), __hfma(x.y, y.x, __hfma(x.x, y.y, z.y))};             \
    }                                                                                                                  \
    inline P make_##word##2(T x, T y) { return {x, y}; }                                                               \
    inline P __halves2##word##2(T x, T y) { return {x, y}; }                                                           \
    inline T __low2##word(P x) { return x.x; }                                                                         \
    inline T __high2##word(P x) { return x.y; }                                                                        \
    inline float __low2float(P x) { return x.x; }                                                                      \
    inline float __high2float(P x) { return x.y; }                                                                     \
    inline P __low2##word##2(P x) { return {x.x, x.x}; }                                                               \
    inline P __high2##word##2(P x) { return {x.y, x.y}; }                                                              \
    inline P __lows2##word##2(P x, P y) { return {x.x, y.x}; }                                                         \
    inline P __highs2##word##2(P x, P y) { return {x.y, y.y}; }                                                        \
    inline P __lowhigh2highlow(P x) { return {x.y, x.x}; }                                                             \
    inline T __ushort_as_##word(unsigned short x) { return npuemu::from_bits<T>(x); }                                  \
    inline float __##word##2float(T x) { return x; }                                                                   \
    NPUEMU_CONVERSION(__float2##word, Even, T, float)                                                                  \
    inline P __floats2##word##2_rn(float x, float y) { return {__float2##word(x), __float2##word(y)}; }                \
    NPUEMU_SATURATING_CONVERSIONS(__float2##word, T, float)                                                            \
    NPUEMU_EACH_ROUNDING(NPUEMU_WHOLE, __##word##2##word, T)                                                           \
    NPUEMU_TO_INTEGERS(__##word, T)                                                                                    \
    NPUEMU_CONVERSIONS(__ll2##word, T, long long)            NPUEMU_CONVERSIONS(__ull2##word, T, unsigned long long)   \
    NPUEMU_ORDERED_ATOMICS(T) NPUEMU_WORD_ATOMICS(P) NPUEMU_CACHE_HINTS(T) NPUEMU_CACHE_HINTS(P)                       \
    NPUEMU_SHUFFLES(T) NPUEMU_SHUFFLES(P)
// clang-format on
