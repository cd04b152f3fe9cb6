// The float maths library. What the C library has is taken from it, so last bits may differ from a card's.
#pragma once

#include "npuemu/simt/maths.h"
#include "simt_api/math_constants.h"

// Not <cmath>: that would also declare the double forms, which a card lacks.
extern "C" {
#define NPUEMU_ONE(name) float name(float) noexcept
#define NPUEMU_TWO(name) float name(float, float) noexcept
// clang-format off
NPUEMU_ONE(acosf); NPUEMU_ONE(acoshf); NPUEMU_ONE(asinf); NPUEMU_ONE(asinhf); NPUEMU_ONE(atanf); NPUEMU_ONE(atanhf);
NPUEMU_ONE(cosf); NPUEMU_ONE(coshf); NPUEMU_ONE(sinf); NPUEMU_ONE(sinhf); NPUEMU_ONE(tanf); NPUEMU_ONE(tanhf);
NPUEMU_ONE(expf); NPUEMU_ONE(exp2f); NPUEMU_ONE(exp10f); NPUEMU_ONE(expm1f); NPUEMU_ONE(sqrtf); NPUEMU_ONE(cbrtf);
NPUEMU_ONE(logf); NPUEMU_ONE(log2f); NPUEMU_ONE(log10f); NPUEMU_ONE(log1pf); NPUEMU_ONE(logbf); NPUEMU_ONE(fabsf);
NPUEMU_ONE(ceilf); NPUEMU_ONE(floorf); NPUEMU_ONE(truncf); NPUEMU_ONE(roundf); NPUEMU_ONE(rintf);
NPUEMU_ONE(nearbyintf); NPUEMU_ONE(erff); NPUEMU_ONE(erfcf); NPUEMU_ONE(tgammaf); NPUEMU_ONE(lgammaf);
NPUEMU_ONE(j0f); NPUEMU_ONE(j1f); NPUEMU_ONE(y0f); NPUEMU_ONE(y1f);
NPUEMU_TWO(atan2f); NPUEMU_TWO(copysignf); NPUEMU_TWO(fdimf); NPUEMU_TWO(fmaxf); NPUEMU_TWO(fminf); NPUEMU_TWO(fmodf);
NPUEMU_TWO(hypotf); NPUEMU_TWO(nextafterf); NPUEMU_TWO(powf); NPUEMU_TWO(remainderf);
// clang-format on
#undef NPUEMU_ONE
#undef NPUEMU_TWO
float fmaf(float, float, float) noexcept;
float ldexpf(float, int) noexcept;
float scalbnf(float, int) noexcept;
float scalblnf(float, long) noexcept;
float jnf(int, float) noexcept;
float ynf(int, float) noexcept;
int ilogbf(float) noexcept;
long lrintf(float) noexcept;
long lroundf(float) noexcept;
long long llrintf(float) noexcept;
long long llroundf(float) noexcept;
long labs(long) noexcept;
long long llabs(long long) noexcept;

// These store through a pointer, which the C library's own would do unseen.
inline void npuemu_sincosf(float x, float* s, float* c) noexcept { *s = sinf(x), *c = cosf(x); }
#define NPUEMU_SECOND_RESULT(T, ...) \
    T second;                        \
    const float first = __VA_ARGS__; \
    *out = second;                   \
    return first
inline float npuemu_frexpf(float x, int* out) noexcept { NPUEMU_SECOND_RESULT(int, __builtin_frexpf(x, &second)); }
inline float npuemu_modff(float x, float* out) noexcept { NPUEMU_SECOND_RESULT(float, __builtin_modff(x, &second)); }
inline float npuemu_remquof(float x, float y, int* out) noexcept {
    NPUEMU_SECOND_RESULT(int, __builtin_remquof(x, y, &second));
}
#undef NPUEMU_SECOND_RESULT
}
#define sincosf npuemu_sincosf
#define frexpf npuemu_frexpf
#define modff npuemu_modff
#define remquof npuemu_remquof

// Templates, so that they give way where a newer C library has the name.
#define NPUEMU_OURS(name)                                              \
    template <typename... Args>                                        \
    auto name(Args... args) -> decltype(npuemu::simt::name(args...)) { \
        return npuemu::simt::name(args...);                            \
    }
NPUEMU_OURS(sinpif)
NPUEMU_OURS(cospif)
NPUEMU_OURS(tanpif)
NPUEMU_OURS(rsqrtf)
#undef NPUEMU_OURS
using npuemu::simt::cyl_bessel_i0f, npuemu::simt::cyl_bessel_i1f, npuemu::simt::erfcinvf, npuemu::simt::erfcxf,
    npuemu::simt::erfinvf, npuemu::simt::norm3df, npuemu::simt::norm4df, npuemu::simt::normcdff,
    npuemu::simt::normcdfinvf, npuemu::simt::rcbrtf, npuemu::simt::rhypotf, npuemu::simt::rnorm3df,
    npuemu::simt::rnorm4df;

inline void sincospif(float x, float* s, float* c) { *s = sinpif(x), *c = cospif(x); }
inline float normf(int n, float* a) { return npuemu::simt::length_of(n, a); }
inline float rnormf(int n, float* a) { return 1 / npuemu::simt::length_of(n, a); }
inline float fdividef(float x, float y) { return x / y; }

// Likewise, these give way to <math.h>.
#define NPUEMU_CLASSIFY(name)                                                  \
    template <typename T, std::enable_if_t<std::is_same_v<T, float>, int> = 0> \
    bool name(T x) {                                                           \
        return __builtin_##name(x);                                            \
    }
NPUEMU_CLASSIFY(isnan)
NPUEMU_CLASSIFY(isinf)
NPUEMU_CLASSIFY(isfinite)
NPUEMU_CLASSIFY(signbit)
#undef NPUEMU_CLASSIFY

#define NPUEMU_EXTREMES(greater, lesser, T)              \
    inline T greater(T x, T y) { return x > y ? x : y; } \
    inline T lesser(T x, T y) { return x < y ? x : y; }
#define NPUEMU_BOTH_SIGNS(T) NPUEMU_EXTREMES(max, min, T) NPUEMU_EXTREMES(max, min, unsigned T)
NPUEMU_BOTH_SIGNS(char)
NPUEMU_BOTH_SIGNS(short)
NPUEMU_BOTH_SIGNS(int)
NPUEMU_BOTH_SIGNS(long)
NPUEMU_BOTH_SIGNS(long long)
NPUEMU_EXTREMES(umax, umin, unsigned int)
NPUEMU_EXTREMES(llmax, llmin, long long)
NPUEMU_EXTREMES(ullmax, ullmin, unsigned long long)
#undef NPUEMU_BOTH_SIGNS
#undef NPUEMU_EXTREMES
