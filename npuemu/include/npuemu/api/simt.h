// AscendC::Simt, the C++ names for what a SIMT thread can do. The C names are in simt_api/.
#pragma once

#if __NPU_ARCH__ == 3510
#include "npuemu/api/debug.h"
#include "npuemu/api/modes.h"
#include "npuemu/simt/call.h"
#include "npuemu/simt/maths.h"
#include "npuemu/simt/typed.h"

namespace AscendC::Simt {

// ---- Threads ----

using Dim3 = dim3;

template <auto funcPtr, typename... Args>
void VF_CALL(Dim3 threadNums, Args&&... args) {
    npuemu::simt::call_with<funcPtr>(threadNums, funcPtr, args...);
}

#define NPUEMU_ALONG(name, variable)                              \
    template <int32_t dim = 0>                                    \
    uint32_t name() {                                             \
        static_assert(0 <= dim && dim <= 2, "dim is 0, 1 or 2");  \
        const dim3& value = npuemu::simt::builtins::variable;     \
        return dim == 0 ? value.x : dim == 1 ? value.y : value.z; \
    }
NPUEMU_ALONG(GetThreadNum, blockDim)
NPUEMU_ALONG(GetThreadIdx, threadIdx)
#undef NPUEMU_ALONG

inline int32_t GetWarpSize() { return npuemu::simt::kLanes; }
inline uint32_t GetBlockIdx() { return npuemu::simt::builtins::blockIdx.x; }
inline uint32_t GetBlockNum() { return npuemu::simt::builtins::gridDim.x; }
inline void ThreadBarrier() { npuemu::simt::barrier("ThreadBarrier"); }
inline void ThreadFence() { npuemu::simt::fence("ThreadFence", true); }

using AscendC::printf, AscendC::PRINTF;

// ---- Warps ----

inline int32_t WarpAllSync(int32_t predicate) { return npuemu::simt::ballot("WarpAllSync", !predicate) == 0; }
inline int32_t WarpAnySync(int32_t predicate) { return npuemu::simt::ballot("WarpAnySync", predicate) != 0; }
inline uint32_t WarpBallotSync(int32_t predicate) { return npuemu::simt::ballot("WarpBallotSync", predicate); }
inline uint32_t WarpActiveMask() { return npuemu::simt::ballot("WarpActiveMask", true); }

inline int32_t Uni(int32_t predicate) {
    const uint32_t votes = npuemu::simt::ballot("Uni", predicate);
    return WarpActiveMask() == votes || votes == 0;
}

#define NPUEMU_WARP_SHUFFLE(name, kind, Operand)                                                \
    template <typename T>                                                                       \
    T name(T var, Operand operand, int32_t width = npuemu::simt::kLanes) {                      \
        return npuemu::simt::shuffled(#name, var, npuemu::simt::Shuffle::kind, operand, width); \
    }
NPUEMU_WARP_SHUFFLE(WarpShflSync, Index, int32_t)
NPUEMU_WARP_SHUFFLE(WarpShflUpSync, Up, uint32_t)
NPUEMU_WARP_SHUFFLE(WarpShflDownSync, Down, uint32_t)
NPUEMU_WARP_SHUFFLE(WarpShflXorSync, Xor, int32_t)
#undef NPUEMU_WARP_SHUFFLE

#define NPUEMU_WARP_REDUCTION(update)                                                                          \
    template <typename T>                                                                                      \
    T WarpReduce##update##Sync(T val) {                                                                        \
        static_assert(npuemu::is_one_of<T, int32_t, uint32_t, half, float>, "a warp cannot reduce this type"); \
        return npuemu::simt::reduced("WarpReduce" #update "Sync", npuemu::simt::Update::update, val);          \
    }
NPUEMU_WARP_REDUCTION(Add)
NPUEMU_WARP_REDUCTION(Max)
NPUEMU_WARP_REDUCTION(Min)
#undef NPUEMU_WARP_REDUCTION

// ---- Atomics ----

#define NPUEMU_SIMT_ATOMIC(name, update, holds)                                          \
    template <typename T>                                                                \
    NPUEMU_IN_PLACE T name(T* address, T val) {                                          \
        static_assert(sizeof(T) >= 2 && (holds), #name " does not take this type");      \
        return npuemu::simt::updated(#name, npuemu::simt::Update::update, address, val); \
    }
NPUEMU_SIMT_ATOMIC(AtomicAdd, Add, sizeof(T) >= 4 || !std::is_integral_v<T>)
NPUEMU_SIMT_ATOMIC(AtomicMax, Max, sizeof(T) >= 4 || !std::is_integral_v<T>)
NPUEMU_SIMT_ATOMIC(AtomicMin, Min, sizeof(T) >= 4 || !std::is_integral_v<T>)
NPUEMU_SIMT_ATOMIC(AtomicSub, Subtract, sizeof(T) >= 4)
NPUEMU_SIMT_ATOMIC(AtomicExch, Exchange, sizeof(T) >= 4)
NPUEMU_SIMT_ATOMIC(AtomicInc, Increment, sizeof(T) >= 4 && std::is_unsigned_v<T>)
NPUEMU_SIMT_ATOMIC(AtomicDec, Decrement, sizeof(T) >= 4 && std::is_unsigned_v<T>)
NPUEMU_SIMT_ATOMIC(AtomicAnd, And, sizeof(T) >= 4 && std::is_integral_v<T>)
NPUEMU_SIMT_ATOMIC(AtomicOr, Or, sizeof(T) >= 4 && std::is_integral_v<T>)
NPUEMU_SIMT_ATOMIC(AtomicXor, Xor, sizeof(T) >= 4 && std::is_integral_v<T>)
#undef NPUEMU_SIMT_ATOMIC

template <typename T>
NPUEMU_IN_PLACE T AtomicCas(T* address, T compare, T val) {
    static_assert(sizeof(T) >= 4, "AtomicCas does not take this type");
    return npuemu::simt::updated("AtomicCas", npuemu::simt::Update::Swap, address, val, compare);
}

// ---- Numbers ----

enum class SatMode { NO_SAT, SAT };

template <typename T, typename U, RoundMode roundMode, SatMode satMode = SatMode::NO_SAT>
T Cast(U x) {
    if constexpr (std::is_same_v<T, U>) {
        return T(npuemu::simt::whole(x, npuemu::rounding_of(roundMode)));
    } else {
        return npuemu::simt::converted<T>(x, npuemu::rounding_of(roundMode), satMode == SatMode::SAT);
    }
}

// The narrow formats are widened to float, and the result is rounded back.
#define NPUEMU_IN_FLOAT(name, function)                                                            \
    template <typename T, typename... Same>                                                        \
    T name(T x, Same... others) {                                                                  \
        static_assert(npuemu::is_one_of<T, float, half, bfloat16_t>, #name " takes a float type"); \
        static_assert((std::is_same_v<T, Same> && ...), #name " takes operands of one type");      \
        return T(function(float(x), float(others)...));                                            \
    }
#define NPUEMU_LIBRARY(name, function) NPUEMU_IN_FLOAT(name, __builtin_##function##f)
#define NPUEMU_OURS(name, function) NPUEMU_IN_FLOAT(name, npuemu::simt::function##f)
// clang-format off
NPUEMU_LIBRARY(Acos, acos)   NPUEMU_LIBRARY(Acosh, acosh) NPUEMU_LIBRARY(Asin, asin)     NPUEMU_LIBRARY(Asinh, asinh)
NPUEMU_LIBRARY(Atan, atan)   NPUEMU_LIBRARY(Atanh, atanh) NPUEMU_LIBRARY(Atan2, atan2)   NPUEMU_LIBRARY(Cbrt, cbrt)
NPUEMU_LIBRARY(Cos, cos)     NPUEMU_LIBRARY(Cosh, cosh)   NPUEMU_LIBRARY(Sin, sin)       NPUEMU_LIBRARY(Sinh, sinh)
NPUEMU_LIBRARY(Tan, tan)     NPUEMU_LIBRARY(Tanh, tanh)   NPUEMU_LIBRARY(Erf, erf)       NPUEMU_LIBRARY(Erfc, erfc)
NPUEMU_LIBRARY(Exp, exp)     NPUEMU_LIBRARY(Exp2, exp2)   NPUEMU_LIBRARY(Expm1, expm1)   NPUEMU_LIBRARY(Pow, pow)
NPUEMU_LIBRARY(Log, log)     NPUEMU_LIBRARY(Log2, log2)   NPUEMU_LIBRARY(Log10, log10)   NPUEMU_LIBRARY(Log1p, log1p)
NPUEMU_LIBRARY(Logb, logb)   NPUEMU_LIBRARY(Sqrt, sqrt)   NPUEMU_LIBRARY(Hypot, hypot)   NPUEMU_LIBRARY(Fdim, fdim)
NPUEMU_LIBRARY(Ceil, ceil)   NPUEMU_LIBRARY(Floor, floor) NPUEMU_LIBRARY(Round, round)   NPUEMU_LIBRARY(Rint, rint)
NPUEMU_LIBRARY(Trunc, trunc) NPUEMU_LIBRARY(Mod, fmod)    NPUEMU_LIBRARY(Lgamma, lgamma) NPUEMU_LIBRARY(Tgamma, tgamma)
NPUEMU_LIBRARY(NearbyInt, nearbyint) NPUEMU_LIBRARY(NextAfter, nextafter)
NPUEMU_LIBRARY(CopySign, copysign)   NPUEMU_LIBRARY(Remainder, remainder)
NPUEMU_OURS(Sinpi, sinpi)     NPUEMU_OURS(Cospi, cospi)     NPUEMU_OURS(Tanpi, tanpi)     NPUEMU_OURS(Rsqrt, rsqrt)
NPUEMU_OURS(Rcbrt, rcbrt)     NPUEMU_OURS(Rhypot, rhypot)   NPUEMU_OURS(Erfinv, erfinv)   NPUEMU_OURS(Erfcinv, erfcinv)
NPUEMU_OURS(Erfcx, erfcx)     NPUEMU_OURS(Norm3d, norm3d)   NPUEMU_OURS(Rnorm3d, rnorm3d) NPUEMU_OURS(Norm4d, norm4d)
NPUEMU_OURS(Rnorm4d, rnorm4d) NPUEMU_OURS(Normcdf, normcdf) NPUEMU_OURS(Exp10, power_of_ten)
NPUEMU_OURS(CylBesselI0, cyl_bessel_i0) NPUEMU_OURS(CylBesselI1, cyl_bessel_i1)

template <typename T> T J0(T x) { return npuemu::simt::bessel_j(0, x); }
template <typename T> T J1(T x) { return npuemu::simt::bessel_j(1, x); }
template <typename T> T Y0(T x) { return npuemu::simt::bessel_y(0, x); }
template <typename T> T Y1(T x) { return npuemu::simt::bessel_y(1, x); }
template <typename T, typename U> U Jn(T n, U x) { return npuemu::simt::bessel_j(n, x); }
template <typename T, typename U> U Yn(T n, U x) { return npuemu::simt::bessel_y(n, x); }
template <typename T, typename U> U Norm(T n, U* a) { return npuemu::simt::length_of(n, a); }
template <typename T, typename U> U Rnorm(T n, U* a) { return 1 / npuemu::simt::length_of(n, a); }
template <typename T, typename U> T Ldexp(T x, U exp) { return __builtin_ldexpf(x, exp); }
template <typename T, typename U> T ScaLbn(T x, U n) { return __builtin_scalblnf(x, n); }
template <typename T> void Sincos(T x, T& s, T& c) { s = Sin(x), c = Cos(x); }
template <typename T> void Sincospi(T x, T& s, T& c) { s = Sinpi(x), c = Cospi(x); }
template <typename T> int Ilogb(T x) { return __builtin_ilogbf(x); }
template <typename T> bool IsNan(T x) { return __builtin_isnan(float(x)); }
template <typename T> bool IsInf(T x) { return __builtin_isinf(float(x)); }
template <typename T> bool IsFinite(T x) { return __builtin_isfinite(float(x)); }
template <typename T> T Abs(T x) { return std::is_integral_v<T> ? T(x < 0 ? -x : x) : T(__builtin_fabsf(x)); }
template <typename T> T Max(T x, T y) { return std::is_integral_v<T> ? (x > y ? x : y) : T(npuemu::simt::greater(x, y)); }
template <typename T> T Min(T x, T y) { return std::is_integral_v<T> ? (x < y ? x : y) : T(npuemu::simt::lesser(x, y)); }
template <typename T> T Brev(T x) { return npuemu::simt::reversed(x); }
template <typename T> int32_t Clz(T x) { return npuemu::simt::leading_zeros(x); }
template <typename T> int32_t Ffs(T x) { return __builtin_ffsll(x); }
template <typename T> int32_t Popc(T x) { return __builtin_popcountll(npuemu::bits_of(x)); }
template <typename T> T BytePerm(T x, T y, T s) { return npuemu::simt::permuted(x, y, s); }
template <typename T> T MulHi(T x, T y) { return npuemu::simt::high_product(x, y); }
template <typename T> T UintDiv(T dividend, T magic, T shift) { return (MulHi(dividend, magic) + dividend) >> shift; }
// clang-format on
#undef NPUEMU_OURS
#undef NPUEMU_LIBRARY
#undef NPUEMU_IN_FLOAT

template <typename T>
T Fma(T x, T y, T z) {
    if constexpr (std::is_same_v<T, float>) {
        return __builtin_fmaf(x, y, z);
    } else {
        static_assert(npuemu::is_one_of<T, half, bfloat16_t>, "Fma takes a float type");
        return npuemu::from_bits<T>(npuemu::simt::fused(npuemu::dtype_of<T>(), x, y, z));
    }
}

template <typename T, typename U>
T Frexp(T x, U& exp) {
    int exponent;
    const T fraction = __builtin_frexpf(x, &exponent);
    exp = exponent;
    return fraction;
}

template <typename T, typename U>
T RemQuo(T x, T y, U* quo) {
    int quotient;
    const T remainder = __builtin_remquof(x, y, &quotient);
    *quo = quotient;
    return remainder;
}

}  // namespace AscendC::Simt
#endif
