// The vector types, with CUDA's sizes and alignments.
#pragma once

#define CUDA_ORACLE_VECTORS(name, Lane)                                                    \
    struct name##1 { Lane x; };                                                            \
    struct alignas(2 * sizeof(Lane)) name##2 { Lane x, y; };                               \
    struct name##3 { Lane x, y, z; };                                                      \
    struct alignas(sizeof(Lane) < 4 ? 4 * sizeof(Lane) : 16) name##4 { Lane x, y, z, w; }; \
    constexpr name##1 make_##name##1(Lane x) { return {x}; }                               \
    constexpr name##2 make_##name##2(Lane x, Lane y) { return {x, y}; }                    \
    constexpr name##3 make_##name##3(Lane x, Lane y, Lane z) { return {x, y, z}; }         \
    constexpr name##4 make_##name##4(Lane x, Lane y, Lane z, Lane w) { return {x, y, z, w}; }

CUDA_ORACLE_VECTORS(char, signed char)
CUDA_ORACLE_VECTORS(uchar, unsigned char)
CUDA_ORACLE_VECTORS(short, short)
CUDA_ORACLE_VECTORS(ushort, unsigned short)
CUDA_ORACLE_VECTORS(int, int)
CUDA_ORACLE_VECTORS(uint, unsigned)
CUDA_ORACLE_VECTORS(long, long)
CUDA_ORACLE_VECTORS(ulong, unsigned long)
CUDA_ORACLE_VECTORS(longlong, long long)
CUDA_ORACLE_VECTORS(ulonglong, unsigned long long)
CUDA_ORACLE_VECTORS(float, float)
CUDA_ORACLE_VECTORS(double, double)

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 other) : x(other.x), y(other.y), z(other.z) {}
    constexpr operator uint3() const { return {x, y, z}; }
};
