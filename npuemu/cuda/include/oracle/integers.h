// Integer intrinsics, and the overloads of min and max.
#pragma once

#include "vectors.h"

#define CUDA_ORACLE_MIN_MAX(Result, Left, Right)                                                    \
    constexpr Result min(Left a, Right b) { return (Result)a < (Result)b ? (Result)a : (Result)b; } \
    constexpr Result max(Left a, Right b) { return (Result)a > (Result)b ? (Result)a : (Result)b; }
#define CUDA_ORACLE_MINS_MAXES(Signed)                            \
    CUDA_ORACLE_MIN_MAX(Signed, Signed, Signed)                   \
    CUDA_ORACLE_MIN_MAX(unsigned Signed, unsigned Signed, Signed) \
    CUDA_ORACLE_MIN_MAX(unsigned Signed, Signed, unsigned Signed) \
    CUDA_ORACLE_MIN_MAX(unsigned Signed, unsigned Signed, unsigned Signed)
CUDA_ORACLE_MINS_MAXES(int)
CUDA_ORACLE_MINS_MAXES(long)
CUDA_ORACLE_MINS_MAXES(long long)
inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }
inline long long llmin(long long a, long long b) { return min(a, b); }
inline long long llmax(long long a, long long b) { return max(a, b); }
inline unsigned long long ullmin(unsigned long long a, unsigned long long b) { return min(a, b); }
inline unsigned long long ullmax(unsigned long long a, unsigned long long b) { return max(a, b); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned long long __brevll(unsigned long long x) {
    unsigned long long reversed = 0;
    for (int bit = 0; bit < 64; ++bit) reversed |= (x >> bit & 1) << (63 - bit);
    return reversed;
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }
inline unsigned __fns(unsigned mask, unsigned base, int offset) {
    if (offset == 0) return mask >> base & 1 ? base : ~0u;
    int left = abs(offset);
    for (unsigned bit = base; bit < 32; bit += offset > 0 ? 1 : -1) {
        if ((mask >> bit & 1) && --left == 0) return bit;
    }
    return ~0u;
}

inline int __mul24(int a, int b) { return (int(unsigned(a) << 8) >> 8) * (int(unsigned(b) << 8) >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline int __mulhi(int a, int b) { return int64_t(a) * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t(a) * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return __int128_t(a) * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __uint128_t(a) * b >> 64; }
inline int __hadd(int a, int b) { return (int64_t(a) + b) >> 1; }
inline int __rhadd(int a, int b) { return (int64_t(a) + b + 1) >> 1; }
inline unsigned __uhadd(unsigned a, unsigned b) { return (uint64_t(a) + b) >> 1; }
inline unsigned __urhadd(unsigned a, unsigned b) { return (uint64_t(a) + b + 1) >> 1; }
inline unsigned __sad(int a, int b, unsigned sum) { return sum + (max(a, b) - min(a, b)); }
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + (max(a, b) - min(a, b)); }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
    const uint64_t bytes = uint64_t(high) << 32 | low;
    unsigned result = 0;
    for (int at = 0; at < 4; ++at) result |= (bytes >> 8 * (selector >> 4 * at & 7) & 255) << 8 * at;
    return result;
}
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned by) {
    return (uint64_t(high) << 32 | low) << min(by, 32u) >> 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned by) {
    return (uint64_t(high) << 32 | low) >> min(by, 32u);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) {
    return __funnelshift_lc(low, high, by & 31);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) {
    return __funnelshift_rc(low, high, by & 31);
}

inline int __dp4a(char4 a, char4 b, int sum) { return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
inline unsigned __dp4a(uchar4 a, uchar4 b, unsigned sum) { return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
inline int __dp4a(int a, int b, int sum) {
    for (int at = 0; at < 32; at += 8) sum += int8_t(a >> at) * int8_t(b >> at);
    return sum;
}
inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
    for (int at = 0; at < 32; at += 8) sum += uint8_t(a >> at) * uint8_t(b >> at);
    return sum;
}
