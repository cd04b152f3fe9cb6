// What CUDA's maths has beyond the C library's. The C library declares some of these names, hence their linkage.
#pragma once

#include "threads.h"

namespace cuda_oracle {

enum class Round { rn, rz, ru, rd };
// The result of `a op b`, where `f` is a * b + c and `s` is the root of a.
float rounded(Round mode, char op, float a, float b = 0, float c = 0);
double rounded(Round mode, char op, double a, double b = 0, double c = 0);
float to_float(Round mode, long double exact);
double to_double(Round mode, long double exact);
// The bits of a 16-bit float.
uint16_t narrow(Round mode, long double exact, int fraction_bits);
double inverse_erfc(double y);

// Keeps a result from being fused into the next operation.
template <class Real>
CUDA_ORACLE_INLINE Real unfused(Real value) {
    volatile Real kept = value;
    return kept;
}

// Saturates. A NaN gives 0, or the top bit alone if the source or the result has 64 bits.
template <class Integer, class Real>
inline Integer to_integer(Round mode, Real x) {
    using Unsigned = std::make_unsigned_t<Integer>;
    constexpr Unsigned kTop = Unsigned(1) << (8 * sizeof(Integer) - 1);
    constexpr Integer kLeast = std::is_signed_v<Integer> ? kTop : 0, kMost = ~kLeast;
    if (x != x) return sizeof(Integer) == 8 || sizeof(Real) == 8 ? kTop : 0;
    x = mode == Round::rn ? rint(x) : mode == Round::rz ? trunc(x) : mode == Round::ru ? ceil(x) : floor(x);
    return x <= Real(kLeast) ? kLeast : x >= Real(kMost) ? kMost : Integer(x);
}

}  // namespace cuda_oracle

inline float min(float a, float b) { return fminf(a, b); }
inline float max(float a, float b) { return fmaxf(a, b); }
inline double min(double a, double b) { return fmin(a, b); }
inline double max(double a, double b) { return fmax(a, b); }
inline double min(float a, double b) { return fmin(double(a), b); }
inline double max(float a, double b) { return fmax(double(a), b); }
inline double min(double a, float b) { return fmin(a, double(b)); }
inline double max(double a, float b) { return fmax(a, double(b)); }

#define CUDA_ORACLE_FUNCTION(name, result)                                        \
    extern "C" inline double name(double x) noexcept { return result; }           \
    extern "C" inline float name##f(float x) noexcept { return name(double(x)); } \
    inline float name(float x) { return name##f(x); }
CUDA_ORACLE_FUNCTION(rsqrt, 1 / sqrt(x))
CUDA_ORACLE_FUNCTION(rcbrt, 1 / cbrt(x))
CUDA_ORACLE_FUNCTION(sinpi, x == rint(x) ? 0 * x : double(sinl(M_PIl * remainder(x, 2))))
CUDA_ORACLE_FUNCTION(cospi, sinpi(0.5 - fabs(remainder(x, 2))))
CUDA_ORACLE_FUNCTION(normcdf, erfc(-x* M_SQRT1_2) / 2)
CUDA_ORACLE_FUNCTION(erfcinv, cuda_oracle::inverse_erfc(x))
CUDA_ORACLE_FUNCTION(erfinv,
                     fabs(x) < 1e-5 ? x / M_2_SQRTPI * (1 + M_PI / 12 * x * x) : copysign(erfcinv(1 - fabs(x)), x))
CUDA_ORACLE_FUNCTION(normcdfinv, -M_SQRT2* erfcinv(2 * x))
CUDA_ORACLE_FUNCTION(erfcx, x > 100 ? M_2_SQRTPI / 2 / x * (1 - 0.5 / (x * x) + 0.75 / (x * x * x * x))
                                    : double(expl(1.0L * x * x) * erfcl(x)))
inline float exp10(float x) { return exp10f(x); }
inline void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
inline void sincospi(double x, double* sine, double* cosine) { *sine = sinpi(x), *cosine = cospi(x); }
inline void sincospif(float x, float* sine, float* cosine) { *sine = sinpif(x), *cosine = cospif(x); }
inline double rhypot(double x, double y) { return 1 / hypot(x, y); }
inline double norm3d(double x, double y, double z) { return hypot(hypot(x, y), z); }
inline double norm4d(double x, double y, double z, double w) { return hypot(hypot(x, y), hypot(z, w)); }
inline double rnorm3d(double x, double y, double z) { return 1 / norm3d(x, y, z); }
inline float rhypotf(float x, float y) { return rhypot(x, y); }
inline float norm3df(float x, float y, float z) { return norm3d(x, y, z); }
inline float norm4df(float x, float y, float z, float w) { return norm4d(x, y, z, w); }
inline float rnorm3df(float x, float y, float z) { return rnorm3d(x, y, z); }
inline float rnorm4df(float x, float y, float z, float w) { return 1 / norm4d(x, y, z, w); }
inline float fdividef(float x, float y) { return x / y; }

// The fast forms go through base 2, as on a GPU, and so lose accuracy in the same places.
extern "C" {
inline float __expf(float x) noexcept { return exp2f(x * float(M_LOG2E)); }
inline float __exp10f(float x) noexcept { return exp2f(x * float(M_LN10 / M_LN2)); }
inline float __log2f(float x) noexcept { return log2f(x); }
inline float __logf(float x) noexcept { return log2f(x) * float(M_LN2); }
inline float __log10f(float x) noexcept { return log2f(x) * float(M_LN2 / M_LN10); }
inline float __powf(float x, float y) noexcept { return exp2f(y * log2f(x)); }
inline float __sinf(float x) noexcept { return sinf(x); }
inline float __cosf(float x) noexcept { return cosf(x); }
inline float __tanf(float x) noexcept { return tanf(x); }
inline float __tanhf(float x) noexcept { return tanhf(x); }
inline void __sincosf(float x, float* sine, float* cosine) noexcept { sincosf(x, sine, cosine); }
}
inline float __fdividef(float x, float y) { return fabsf(y) > 0x1p126f ? x * copysignf(0, y) : x / y; }
inline float __saturatef(float x) { return x > 0 ? (x < 1 ? x : 1) : 0; }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }

#define CUDA_ORACLE_BITS(name, To, From) \
    CUDA_ORACLE_INLINE To name(From x) { return cuda_oracle::bits_as<To>(x); }
CUDA_ORACLE_BITS(__float_as_int, int, float)
CUDA_ORACLE_BITS(__float_as_uint, unsigned, float)
CUDA_ORACLE_BITS(__int_as_float, float, int)
CUDA_ORACLE_BITS(__uint_as_float, float, unsigned)
CUDA_ORACLE_BITS(__double_as_longlong, long long, double)
CUDA_ORACLE_BITS(__longlong_as_double, double, long long)
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline double __hiloint2double(int high, int low) { return __longlong_as_double(uint64_t(high) << 32 | unsigned(low)); }
inline double __int2double_rn(int x) { return x; }
inline double __uint2double_rn(unsigned x) { return x; }

#define CUDA_ORACLE_OPERATOR(name, Real, mode, op)                                              \
    inline Real name(Real a, Real b) {                                                          \
        using namespace cuda_oracle;                                                            \
        return Round::mode == Round::rn ? unfused(a op b) : rounded(Round::mode, #op[0], a, b); \
    }
#define CUDA_ORACLE_CONVERSIONS(mode, Real, name, Integer)                    \
    inline Integer __##Real##2##name##_##mode(Real x) {                       \
        return cuda_oracle::to_integer<Integer>(cuda_oracle::Round::mode, x); \
    }
#define CUDA_ORACLE_FROM(mode, Real, name, From) \
    inline Real __##name##2##Real##_##mode(From x) { return cuda_oracle::to_##Real(cuda_oracle::Round::mode, x); }
#define CUDA_ORACLE_ROUNDED_AS(mode, letter, Real, fused)                                                              \
    CUDA_ORACLE_OPERATOR(__##letter##add_##mode, Real, mode, +)                                                        \
    CUDA_ORACLE_OPERATOR(__##letter##sub_##mode, Real, mode, -)                                                        \
    CUDA_ORACLE_OPERATOR(__##letter##mul_##mode, Real, mode, *)                                                        \
    CUDA_ORACLE_OPERATOR(__##letter##div_##mode, Real, mode, /)                                                        \
    inline Real __##letter##rcp_##mode(Real x) { return __##letter##div_##mode(1, x); }                                \
    inline Real __##letter##sqrt_##mode(Real x) { return cuda_oracle::rounded(cuda_oracle::Round::mode, 's', x); }     \
    inline Real fused(Real a, Real b, Real c) { return cuda_oracle::rounded(cuda_oracle::Round::mode, 'f', a, b, c); } \
    CUDA_ORACLE_CONVERSIONS(mode, Real, int, int)                                                                      \
    CUDA_ORACLE_CONVERSIONS(mode, Real, uint, unsigned)                                                                \
    CUDA_ORACLE_CONVERSIONS(mode, Real, ll, long long)                                                                 \
    CUDA_ORACLE_CONVERSIONS(mode, Real, ull, unsigned long long)                                                       \
    CUDA_ORACLE_FROM(mode, Real, ll, long long)                                                                        \
    CUDA_ORACLE_FROM(mode, Real, ull, unsigned long long)
#define CUDA_ORACLE_ROUNDED(mode)                         \
    CUDA_ORACLE_ROUNDED_AS(mode, f, float, __fmaf_##mode) \
    CUDA_ORACLE_ROUNDED_AS(mode, d, double, __fma_##mode) \
    CUDA_ORACLE_FROM(mode, float, int, int)               \
    CUDA_ORACLE_FROM(mode, float, uint, unsigned)         \
    CUDA_ORACLE_FROM(mode, float, double, double)
CUDA_ORACLE_ROUNDED(rn)
CUDA_ORACLE_ROUNDED(rz)
CUDA_ORACLE_ROUNDED(ru)
CUDA_ORACLE_ROUNDED(rd)
