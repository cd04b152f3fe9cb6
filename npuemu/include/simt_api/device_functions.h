// Conversions, loads and stores with a cache hint, and integer intrinsics.
#pragma once

#include "npuemu/simt/maths.h"
#include "simt_api/device_atomic_functions.h"
#include "simt_api/device_sync_functions.h"
#include "simt_api/device_warp_functions.h"

// ---- Conversions ----

NPUEMU_EACH_ROUNDING(NPUEMU_WHOLE, __float2float, float)
NPUEMU_TO_INTEGERS(__float, float)
NPUEMU_CONVERSIONS(__int2float, float, int)
NPUEMU_CONVERSIONS(__uint2float, float, unsigned int)
NPUEMU_CONVERSIONS(__ll2float, float, long long)
NPUEMU_CONVERSIONS(__ull2float, float, unsigned long long)

inline float __int_as_float(int x) { return npuemu::from_bits<float>(x); }
inline float __uint_as_float(unsigned int x) { return npuemu::from_bits<float>(x); }
inline int __float_as_int(float x) { return npuemu::bits_of(x); }
inline unsigned int __float_as_uint(float x) { return npuemu::bits_of(x); }

// ---- Memory ----

#define NPUEMU_HINTS_FOR_VECTORS(name, T) NPUEMU_CACHE_HINTS(name##2) NPUEMU_CACHE_HINTS(name##4)
NPUEMU_EACH_SHORT_VECTOR(NPUEMU_HINTS_FOR_VECTORS)
#undef NPUEMU_HINTS_FOR_VECTORS
NPUEMU_CACHE_HINTS(signed char)
NPUEMU_CACHE_HINTS(unsigned char)
NPUEMU_CACHE_HINTS(short)
NPUEMU_CACHE_HINTS(unsigned short)
NPUEMU_CACHE_HINTS(int)
NPUEMU_CACHE_HINTS(unsigned int)
NPUEMU_CACHE_HINTS(long)
NPUEMU_CACHE_HINTS(unsigned long)
NPUEMU_CACHE_HINTS(long long)
NPUEMU_CACHE_HINTS(unsigned long long)
NPUEMU_CACHE_HINTS(float)

inline void asc_dcci_entire(void*) { npuemu::simt::refresh_cache(); }
inline void asc_dcci_single(void* dst) { npuemu::simt::refresh_line(dst); }
inline void asc_nop() {}

inline unsigned int __isGlobal(const void* ptr) { return npuemu::space_of(ptr) == npuemu::Space::GM; }
inline unsigned int __isUbuf(const void* ptr) { return npuemu::space_of(ptr) == npuemu::Space::UB; }
inline unsigned int __isLocal(const void* ptr) { return npuemu::space_of(ptr) == npuemu::Space::Host; }
inline size_t __cvta_generic_to_global(const void* ptr) { return reinterpret_cast<size_t>(ptr); }
inline size_t __cvta_generic_to_ubuf(const void* ptr) { return npuemu::offset_of(ptr); }
inline size_t __cvta_generic_to_local(const void* ptr) { return reinterpret_cast<size_t>(ptr); }
inline void* __cvta_global_to_generic(size_t rawbits) { return reinterpret_cast<void*>(rawbits); }
inline void* __cvta_ubuf_to_generic(size_t rawbits) { return npuemu::reserve(npuemu::Space::UB, 0, 0) + rawbits; }
inline void* __cvta_local_to_generic(size_t rawbits) { return reinterpret_cast<void*>(rawbits); }

// ---- Integers ----

inline int __mulhi(int x, int y) { return npuemu::simt::high_product(x, y); }
inline unsigned int __umulhi(unsigned int x, unsigned int y) { return npuemu::simt::high_product(x, y); }
inline long long __mul64hi(long long x, long long y) { return npuemu::simt::high_product(x, y); }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
    return npuemu::simt::high_product(x, y);
}
inline long long __mul_i32toi64(int x, int y) { return 1LL * x * y; }
inline unsigned long long __mul_i32toi64(unsigned int x, unsigned int y) { return 1ULL * x * y; }
inline int __mul24(int x, int y) {
    return int64_t{static_cast<int>(x * 256U) >> 8} * (static_cast<int>(y * 256U) >> 8);
}
inline unsigned int __umul24(unsigned int x, unsigned int y) { return (x & 0xFFFFFF) * (y & 0xFFFFFF); }

#define NPUEMU_BIT_FUNCTIONS(T)                                                  \
    inline unsigned T __brev(unsigned T x) { return npuemu::simt::reversed(x); } \
    inline int __clz(T x) { return npuemu::simt::leading_zeros(x); }             \
    inline int __ffs(T x) { return __builtin_ffsll(x); }                         \
    inline int __popc(unsigned T x) { return __builtin_popcountll(x); }
NPUEMU_BIT_FUNCTIONS(int)
NPUEMU_BIT_FUNCTIONS(long)
NPUEMU_BIT_FUNCTIONS(long long)
#undef NPUEMU_BIT_FUNCTIONS

inline unsigned int __byte_perm(unsigned int x, unsigned int y, unsigned int s) {
    return npuemu::simt::permuted(x, y, s);
}
inline unsigned int __sad(int x, int y, unsigned int z) { return x > y ? z + x - y : z + y - x; }
inline unsigned int __usad(unsigned int x, unsigned int y, unsigned int z) { return x > y ? z + x - y : z + y - x; }
inline int __hadd(int x, int y) { return (int64_t{x} + y) >> 1; }
inline int __rhadd(int x, int y) { return (int64_t{x} + y + 1) >> 1; }
inline unsigned int __uhadd(unsigned int x, unsigned int y) { return (uint64_t{x} + y) >> 1; }
inline unsigned int __urhadd(unsigned int x, unsigned int y) { return (uint64_t{x} + y + 1) >> 1; }

inline float __saturatef(float x) { return x > 1 ? 1 : x > 0 ? x : 0; }
inline float __fdividef(float x, float y) { return x / y; }

// ---- Lanes ----

inline int32_t laneid() { return npuemu::simt::lane(); }
inline int32_t lanemask_eq() { return 1U << laneid(); }
inline int32_t lanemask_lt() { return (1U << laneid()) - 1; }
inline int32_t lanemask_le() { return (2U << laneid()) - 1; }
inline int32_t lanemask_ge() { return ~lanemask_lt(); }
inline int32_t lanemask_gt() { return ~lanemask_le(); }
